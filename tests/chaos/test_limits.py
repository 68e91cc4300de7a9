"""Far past each stated limit, under a cap on memory and processor time. tests/federation has the peers' limits."""

import json
import shutil
import socket
from contextlib import suppress

import pytest

from ck_node.machine import system
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home

HUGE = "x" * (3 << 20)  # as much as a request holds


@pytest.mark.slow
def test_each_limit_is_a_clear_refusal_and_the_daemon_goes_on(machine, tmp_path):
    if not shutil.which("prlimit"):
        pytest.skip("the caps need prlimit (util-linux)")
    a = machine(prefix=["prlimit", f"--data={1 << 30}", "--cpu=60"])
    pid, kept = a.call("status")["pid"], a.remember("Exports go through a queue")
    line, endless = tmp_path / "line.jsonl", tmp_path / "endless.jsonl"
    line.write_text(json.dumps({"text": HUGE}) + "\n")
    with endless.open("wb") as file:
        file.truncate(2 << 30)
    refused = [
        ("remember", {"text": HUGE}, "longer than"),
        ("remember", {"text": "a", "why": HUGE}, "longer than"),
        ("remember", {"text": "a", "files": ["f"] * 100_000}, "at most"),
        ("remember", {"text": 2 * HUGE}, "larger than"),
        ("remember", {"text": "a", "files": [HUGE]}, "too long"),
        ("show", {"limit": -1}, "at least"),
        ("recall", {"query": HUGE}, "longer than"),
        ("recall", {"query": "a", "k": 10**9}, "k must"),
        ("link", {"source": kept, "target": HUGE}, "no id"),
        ("import", {"file": str(line)}, "line 1"),
        ("import", {"file": str(endless)}, "endless"),
        ("join", {"token": "ck1-me-" + HUGE}, "invite"),
        ("team_create", {"name": HUGE}, "name"),
        ("skill_add", {"text": HUGE, "name": "big"}, "bytes"),
        ("checkpoint", {"summary": HUGE}, "bytes|characters"),
        ("claim_record", {"text": "a", "file": "f", "pattern": HUGE}, "bytes|characters"),
    ]
    for operation, arguments, cause in refused:
        with pytest.raises(CkError, match=cause) as refusal:
            a.call(operation, **arguments)
        assert len(str(refusal.value)) < 400, operation
    assert "no backup" in a.fails("restore", endless)
    transcript = a.transcript(["Good morning.", 20 * HUGE, "Good night."])
    assert a.call("capture", files=[str(transcript)])["turns"] == 2
    assert transcript.name in a.call("status")["capture"]["skipped"][0]
    for header in (b"call 0.1.0\n", b"hook claude\n"):
        with system.connect(Home(a.state)) as connection, suppress(BrokenPipeError, ConnectionResetError):
            connection.sendall(header + bytes(200 << 20))
            connection.shutdown(socket.SHUT_WR)
    (a.project / ".ck-node.toml").write_text(f"# {HUGE}")
    assert "larger than" in a.fails("init")
    assert a.call("status")["pid"] == pid and list(a.thoughts()) == ["Exports go through a queue"]
