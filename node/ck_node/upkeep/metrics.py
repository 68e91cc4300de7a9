"""Prometheus metrics, served only if `metrics_listen` is set. They are counts: no text, project or person."""

from collections.abc import Callable, Iterator
from typing import Any

from ck_node.machine import settings
from ck_node.machine.errors import CkError
from ck_node.memory.models import Models
from ck_node.memory.transcripts import Transcripts
from ck_node.results import Peers
from ck_node.store import EVIDENCE, Flag, Store


class Metrics:
    def __init__(self, store: Store, models: Models, transcripts: Transcripts, peers: Callable[[], Peers]) -> None:
        self._store, self._models, self._transcripts, self._peers = store, models, transcripts, peers
        self._served: dict[str, tuple[int, float]] = {}  # by operation: how many, and their seconds
        self._server: Any = None

    def observe(self, operation: str, seconds: float) -> None:
        count, total = self._served.get(operation, (0, 0.0))
        self._served[operation] = count + 1, total + seconds

    def start(self) -> None:
        if not (address := settings.load(self._store.home).metrics_listen):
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

        catalog, capture, peers = self._store.catalog, self._transcripts.status(), self._peers()["peers"]
        gauges = {
            "hot_thoughts": ("Thoughts in the hot set", catalog.count(without=Flag.COLD)),
            "cold_thoughts": ("Thoughts in the cold tier", catalog.count(flags=Flag.COLD)),
            "evidence_passages": ("Passages of evidence", catalog.count(kinds=[EVIDENCE])),
            "missing_vectors": ("Records still to embed", catalog.count(without=Flag.VECTOR, evidence=True)),
            "encoder_loaded": ("Whether the encoder is loaded", self._models.encoder is not None),
            "captures_queued": ("Transcripts waiting to be read", capture["queued"]),
            "captures_failed": ("Transcripts that failed and will be retried", len(capture["failed"])),
            "disk_full": ("Whether a full disk refuses writes", self._store.is_full),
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
