"""`telemetry` and `doctor`."""

import json
import os
import signal
import subprocess
from datetime import UTC, datetime

import pytest

from agents.talking import context
from ck_node.agents.configs.launchers import refresh_launchers
from ck_node.assembly.node import Node
from ck_node.machine.home import Home
from ck_node.operations.table import Call, load, perform
from machines import until
from patience.launchers import stretch_launchers


def conversation(machine, name, tools, ids=None):
    """A Claude Code transcript with one response for each tool call, and each response on two lines."""
    path, session = machine.root / f"{name}.jsonl", f"{machine.project.parent.name}-{name}"
    head = {"sessionId": session, "cwd": str(machine.project), "timestamp": datetime.now(UTC).isoformat()}
    records = [head | {"type": "user", "uuid": f"{ids or name}-u", "message": {"content": "Go on."}}]
    for n, tool in enumerate(tools):
        key, usage = f"{ids or name}-{n}", {"input_tokens": 100, "output_tokens": 7, "cache_read_input_tokens": 1000}
        call = {"type": "tool_use", "id": key, "name": tool, "input": {"file_path": f"{n}.py"}}
        for part, block in enumerate(({"type": "thinking"}, call)):
            message = {"id": key, "usage": usage, "content": [block]}
            records.append(head | {"type": "assistant", "uuid": f"{key}-{part}", "message": message})
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    machine.call("capture", files=[str(path)], again=True)


def test_telemetry_counts_each_response_once_and_compares_reads(node):
    assert "Nothing is counted yet" in node.run("telemetry")
    for name in ("before", "before", "fork"):
        conversation(node, name, ["Read"] * 5 + ["Edit", "Read"], ids="before")
    node.remember("Totals are computed in cart.py.", kind="fact")
    block = context(node, "SessionStart", "after")
    conversation(node, "after", ["Read", "Edit"])

    report = node.json("telemetry")
    claude = report["agents"]["claude"]
    assert claude["responses"] == 9
    assert claude["tokens"] == {"input": 900, "output": 63, "cache_read": 9000, "cache_write": 0}
    assert claude["injected"]["start"] == {"times": 1, "bytes": len(block.encode())}
    assert report["reads_before_first_edit"] == {
        "with_memory": {"conversations": 1, "median": 1},
        "without_memory": {"conversations": 1, "median": 5},
    }
    assert "9,000" in node.run("telemetry") and node.json("telemetry", "--since", "2999-01-01")["agents"] == {}


def states(done):
    checks = json.loads(done.stdout)["checks"]
    assert all(check["remedy"] for check in checks if check["state"] != "ok")
    return {check["name"]: check["state"] for check in checks}


def test_doctor_finds_an_index_that_lags_and_a_head_that_failed(machine, monkeypatch):
    a = machine()
    a.remember("Totals are computed in cart.py.")
    a.stop()
    monkeypatch.setattr(os, "environ", a.env)
    load()
    node = Node(Home(a.state))
    try:
        node.store.words.remove(node.store.catalog.numbers()[0])
        node.models.reranker_problem = "its file is damaged"
        checks = {check["name"]: check for check in perform(Call(node, a.project), "doctor", {})["checks"]}
        monkeypatch.setattr("ck_node.operations.doctor.SMALL_STORE_RECORDS", 0)
        quick, thorough = (
            str(perform(Call(node, a.project), "doctor", {"thorough": asked})) for asked in (False, True)
        )
    finally:
        node.store.close()
    assert checks["indexes"]["state"] == "fail" and "delete" in checks["indexes"]["remedy"]
    assert (checks["reranker model"]["state"], checks["store"]["state"]) == ("warn", "ok")
    assert "are whole" in checks["checksums"]["detail"] and "are whole" in thorough and "are whole" not in quick
    assert "which is then rebuilt" in quick


@pytest.mark.slow
def test_doctor_passes_a_sound_node_and_names_each_fault(encoder_cached, machine):
    a = machine(init=False)
    a.env["PATH"] = os.defpath
    a.run("init", "--agent", "claude")
    a.remember("Totals are computed in cart.py.")
    sound = states(a.attempt("doctor", "--json"))
    expected = ("daemon", "store", "indexes", "encoder", "queue", "capture", "claude hooks", "peers", "settings")
    assert [sound[name] for name in expected] == ["ok"] * len(expected)

    a.run("init", "--agent", "codex")
    (a.project / ".ck-node.toml").write_text('listen = "0.0.0.0:1"\n')
    warned = a.attempt("doctor", "--json")
    assert warned.returncode == 0 and states(warned)["codex trust"] == states(warned)["settings"] == "warn"
    a.fails("doctor", "--strict")

    pid = a.call("status")["pid"]
    stop = {"hook_event_name": "Stop", "session_id": "s1", "cwd": str(a.project)}
    stop["transcript_path"] = str(a.transcript(["The quokka exporter runs daily."]))
    stretch_launchers(a.state, names=["MIN_FALLBACK_SECONDS"])
    os.kill(pid, signal.SIGSTOP)
    try:
        launcher = [a.state / "bin/ck-hook", "claude"]
        assert subprocess.check_output(launcher, input=json.dumps(stop), text=True, env=a.env) == ""
        refresh_launchers(a.state)
        frozen = states(a.attempt("doctor", "--json"))
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (frozen["daemon"], frozen["hook calls"]) == ("fail", "warn")
    until(lambda: a.recall("quokka exporter"))

    a.stop()
    (a.state / "store/FORMAT").write_text("99\n")
    broken = a.attempt("doctor", "--json")
    assert broken.returncode == 1 and states(broken)["daemon"] == "fail" and states(broken)["claude hooks"] == "ok"
    assert "upgrade ck-node" in broken.stderr


def test_uninstall_removes_the_service_of_this_node_alone(machine):
    a, other = machine(init=False), machine("b", init=False)
    for name in ("systemctl", "launchctl"):
        (a.root / name).write_text(f'#!/bin/sh\necho "$@" >> "{a.root}/told"\n')
        (a.root / name).chmod(0o700)
    a.env["PATH"] = other.env["PATH"] = f"{a.root}:{os.defpath}"
    other.env["HOME"] = a.env["HOME"]
    files = [a.json("service", "install", "--manager", name, "--no-start")["file"] for name in ("systemd", "launchd")]
    assert other.json("uninstall")["changes"] == [] and all(map(os.path.exists, files))
    assert len(a.json("uninstall")["changes"]) == 2 and not any(map(os.path.exists, files))
    assert "disable" in (a.root / "told").read_text()
