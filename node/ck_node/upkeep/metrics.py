"""Prometheus metrics, served only if `metrics_listen` is set. They are counts: no text, project or person."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ck_node import settings
from ck_node.errors import CkError
from ck_node.operations.table import Call, perform
from ck_node.store.catalog import Flag
from ck_node.store.records import EVIDENCE

if TYPE_CHECKING:
    from ck_node.daemon.node import Node


class Metrics:
    def __init__(self, node: "Node") -> None:
        self._node = node
        self._served: dict[str, tuple[int, float]] = {}  # by operation: how many, and their seconds
        self._server: Any = None

    def observe(self, operation: str, seconds: float) -> None:
        count, total = self._served.get(operation, (0, 0.0))
        self._served[operation] = count + 1, total + seconds

    def start(self) -> None:
        if not (address := settings.load(self._node.home).metrics_listen):
            return
        from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

        registry = CollectorRegistry()
        registry.register(self)  # type: ignore[arg-type,unused-ignore]
        ProcessCollector(registry=registry)
        host, _, port = address.rpartition(":")
        try:
            self._server, _ = start_http_server(int(port), host.strip("[]") or "127.0.0.1", registry)
        except (OSError, ValueError, OverflowError) as error:
            raise CkError(f"cannot serve metrics on {address} ({error}); change metrics_listen") from error

    def stop(self) -> None:
        if self._server:
            self._server.shutdown()

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily

        node = self._node
        catalog, capture = node.store.caches.catalog, node.transcripts.status()
        peers = perform(Call(node, node.home.root), "peers", {})["peers"]
        gauges = {
            "hot_thoughts": ("Thoughts in the hot set", catalog.count(without=Flag.COLD)),
            "cold_thoughts": ("Thoughts in the cold tier", catalog.count(flags=Flag.COLD)),
            "evidence_passages": ("Passages of evidence", catalog.count(kinds=[EVIDENCE])),
            "missing_vectors": ("Records still to embed", catalog.count(without=Flag.VECTOR, evidence=True)),
            "encoder_loaded": ("Whether the encoder is loaded", node.models.encoder is not None),
            "captures_queued": ("Transcripts waiting to be read", capture["queued"]),
            "captures_failed": ("Transcripts that failed and will be retried", len(capture["failed"])),
            "disk_full": ("Whether a full disk refuses writes", node.store.database.is_full),
            "peers": ("Known peers", len(peers)),
            "peers_online": ("Peers that are online", sum(peer["state"] == "online" for peer in peers)),
            "peers_in_sync": ("Peers that are in sync", sum(bool(peer["in_sync"]) for peer in peers)),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"ck_{name}", meaning, float(value))
        served = SummaryMetricFamily("ck_request_seconds", "Requests at the socket", labels=["operation"])
        for operation, (count, seconds) in list(self._served.items()):
            served.add_metric([operation], count, seconds)
        yield served
