"""Federation between real daemons on loopback: intake, push latency, the bytes of reconciliation, and idle CPU.

    python bench/federation.py [THOUGHTS] [WORK_FOLDER]

Bytes are those of the frames in both directions, without gRPC's and TLS's own. Linux only, since it reads /proc.
"""

import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from stores import Text, build, fill, open_store, serving
from timing import await_quiet, cpu_seconds, milliseconds, resident_mb, spread

from ck_node.machine import system
from ck_node.machine.client import Connection

Figures = dict[str, Any]
DATA = Path(__file__).parents[1] / "../shared/data"
IMPORTED_SAMPLE = 1000
PUSHES = 31
DIFFERENCES = 10
IDLE_PEERS, IDLE_SECONDS = 11, 60
PATIENCE_SECONDS = 3600


def wait(holds: Callable[[], object], pause: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise SystemExit("the nodes did not converge")
        time.sleep(pause)


def held(node: Connection) -> int:
    thoughts = node.call("status")["thoughts"]
    return int(thoughts["hot"] + thoughts["cold"])


def traffic(node: Connection) -> int:
    """So far, on the node's one link. Asking costs one check."""
    (peer,) = node.call("peers")["peers"]
    return int(peer["sent_bytes"] + peer["received_bytes"])


def import_costs(root: Path, text: Text) -> tuple[float, float]:
    """The seconds, and the daemon's CPU seconds, that importing takes for each thought."""
    with serving(root) as node:
        rows = (json.dumps({"text": said}) + "\n" for said in text.thoughts(0, IMPORTED_SAMPLE)[0])
        (file := root / "sample.jsonl").write_text("".join(rows))
        pid = node.call("status")["pid"]
        began, used = time.perf_counter(), cpu_seconds(pid)
        node.call("import", file=str(file))
        return (time.perf_counter() - began) / IMPORTED_SAMPLE, (cpu_seconds(pid) - used) / IMPORTED_SAMPLE


def intake(full: Connection, new: Connection, thoughts: int, importing: tuple[float, float]) -> Figures:
    """From `join` until all is stored, indexed and has its vector, against importing a sample of the same texts."""
    token, pid = full.call("invite")["token"], new.call("status")["pid"]
    await_quiet(full.call("status")["pid"])
    began, used = time.perf_counter(), cpu_seconds(pid)
    new.call("join", token=token)
    wait(lambda: held(new) >= thoughts, pause=0.25)
    seconds, used = time.perf_counter() - began, cpu_seconds(pid) - used
    assert new.call("status")["without_vectors"] == 0
    return {
        "seconds": round(seconds, 1),
        "times_the_import_rate": round(importing[0] * thoughts / seconds, 1),
        "the_same_in_cpu_time": round(importing[1] * thoughts / used, 1),
        "peak_resident_mb": resident_mb(pid, "VmHWM"),
    }


def hook_during_intake(full: Connection, new: Connection, text: Text, thoughts: int) -> Figures:
    """The prompt hook at the socket of a node that is taking everything in."""
    full_token, taken = full.call("invite")["token"], []
    new.call("join", token=full_token)
    while not taken or held(new) < thoughts:
        prompt = text.questions[len(taken) % len(text.questions)]
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(new.cwd), "prompt": prompt}
        began, connection = time.perf_counter(), system.connect(new.home)
        assert connection
        with connection:
            connection.sendall(b"hook claude\n" + json.dumps(payload).encode())
            connection.shutdown(1)
            assert connection.makefile("rb").read().startswith(b"ok ")
        taken.append((time.perf_counter() - began) * 1000)
        time.sleep(0.05)
    return spread(taken) | {"prompts": len(taken)}


def push(writer: Connection, reader: Connection, text: Text) -> Figures:
    """From the write's acknowledgement until the peer's first recall has found it, beside an ordinary recall there.

    The peer's count is polled until then because it is cheap: a recall that came too early would delay the right one.
    """
    pid, searchable, recalled, usual = reader.call("status")["pid"], [], [], []
    await_quiet(pid)
    for number, question in enumerate(text.questions[:PUSHES]):
        sentence = f"The service wombat{number}x keeps its ledger in the table quoll{number}x"
        before = held(reader)
        thought, began = writer.call("remember", text=sentence, kind="fact")["id"], time.perf_counter()
        wait(lambda before=before: held(reader) > before, pause=0.003)
        searchable.append((time.perf_counter() - began) * 1000)
        assert any(hit["id"] == thought for hit in reader.call("recall", query=sentence)["hits"])
        recalled.append((time.perf_counter() - began) * 1000)
        time.sleep(1)  # for the digest
        usual += milliseconds(lambda query: reader.call("recall", query=query), [question])
    return spread(searchable) | {
        "with_the_first_recall": spread(recalled),
        "in_recalls": round(statistics.median(recalled) / statistics.median(usual), 2),
    }


def catch_up(work: Path, node: Path, text: Text, thoughts: int) -> Figures:
    """`node` is a copy of a built one."""
    with tempfile.TemporaryDirectory(dir=work) as folder:
        importing = import_costs(Path(folder, "importer"), text)
        with serving(node) as full, serving(Path(folder, "new")) as new:
            return {"intake": intake(full, new, thoughts, importing), "write_to_a_peer": push(full, new, text)}


def idle_check(node: Connection) -> Figures:
    wait(lambda: node.call("peers")["peers"][0]["in_sync"])
    spaces = len(node.call("peers")["peers"][0]["projects"]) + 1  # and the circle
    readings = [traffic(node) for _ in range(10)]
    cost = min(after - before for before, after in itertools.pairwise(readings))
    return {"spaces": spaces, "bytes_per_space": round(cost / spaces)}


def differences(roots: tuple[Path, Path], text: Text, first: int) -> Figures:
    """All bytes of a new link until it is in sync, when each side holds half of the differences."""
    for index, root in enumerate(roots):
        store = open_store(root, text)
        fill(store, text, first + index * DIFFERENCES, DIFFERENCES // 2)
        store.close()
    with serving(roots[0]) as one:
        expected = held(one) + DIFFERENCES // 2
        with serving(roots[1]) as other:
            wait(lambda: held(one) == held(other) == expected)
            return {"differences": DIFFERENCES, "bytes": traffic(other)}


def idle(work: Path) -> Figures:
    """A team whose members are all linked to each other and share one project."""
    with ExitStack() as running:
        founder, *others = (running.enter_context(serving(work / f"idle-{n}")) for n in range(IDLE_PEERS + 1))
        founder.call("team_create", name="acme")
        founder.call("share", team="acme")
        founder.call("remember", text="Exports go through a queue")
        for other in others:
            other.call("join", token=founder.call("invite", team="acme")["token"])
        for node in (founder, *others):
            wait(lambda node=node: sum(peer["in_sync"] for peer in node.call("peers")["peers"]) == IDLE_PEERS)
        pids = [node.call("status")["pid"] for node in (founder, *others)]
        time.sleep(10)
        before = list(map(cpu_seconds, pids))
        time.sleep(IDLE_SECONDS)
        shares = sorted(100 * (cpu_seconds(p) - b) / IDLE_SECONDS for p, b in zip(pids, before, strict=True))
    return {
        "peers": IDLE_PEERS,
        "median_percent": round(shares[len(shares) // 2], 2),
        "worst_percent": round(shares[-1], 2),
    }


def measure(thoughts: int, text: Text | None = None) -> Figures:
    with tempfile.TemporaryDirectory(prefix="ck-node-bench-") as folder:
        work = Path(folder)
        text = text or Text(DATA, work)
        roots, figures = (build(work / "full", text, thoughts), work / "new"), dict[str, Any](thoughts=thoughts)
        importing = import_costs(work / "importer", text)
        with serving(roots[0]) as full, serving(roots[1]) as new:
            figures["intake"] = intake(full, new, thoughts, importing)
            figures["write_to_a_peer"] = push(full, new, text)
            figures["idle_check"] = idle_check(new)
        figures["reconciliation"] = differences(roots, text, thoughts)
        with serving(roots[0]) as full, serving(work / "third") as third:
            figures["prompt_hook_during_intake"] = hook_during_intake(full, third, text, thoughts)
        return figures | {"idle_cpu": idle(work)}


if __name__ == "__main__":
    cached = Text(DATA, Path(sys.argv[2])) if sys.argv[2:] else None
    print(json.dumps(measure(int(sys.argv[1]) if sys.argv[1:] else 100_000, cached), indent=2))
