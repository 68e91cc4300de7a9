"""Through the command line, with real daemons."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from machines import until

MARKER = "zanzibar77"
SAID = f"Never deploy the {MARKER} service on a Friday."
CONVERSATIONS = Path(__file__).parents[2] / "../shared/data/conversations"


def in_sync(machine):
    return until(lambda: (peers := machine.call("peers")["peers"]) and all(peer["in_sync"] for peer in peers))


@pytest.mark.slow
def test_forget_reaches_a_node_that_was_away_and_outlasts_an_old_copy(machine, tmp_path):
    a, b = machine("a"), machine("b")
    transcript = a.transcript([SAID, "Understood."])
    a.run("capture", transcript)
    assert "service install" in b.run("join", "-", stdin=a.run("invite"))
    (thought,) = [row["id"] for text, row in until(b.thoughts).items() if MARKER in text]
    assert "online" in b.run("peers")
    b.stop()
    shutil.copytree(b.state, tmp_path / "old")

    a.run("forget", thought)
    for _ in ("it was away", "it was restored"):
        in_sync(b)
        until(lambda: not b.files_holding(MARKER))
        b.run("capture", transcript, "--again")
        in_sync(a)
        assert MARKER not in json.dumps(a.export() + b.export())
        assert not a.files_holding(MARKER) and not b.files_holding(MARKER)
        b.stop()
        shutil.rmtree(b.state)
        shutil.copytree(tmp_path / "old", b.state)


@pytest.mark.slow
def test_a_team_from_the_command_line(machine):
    ana, ben = machine("a"), machine("b", person="ben")
    key = next(word for word in ana.run("team", "create", "acme").split() if word.startswith("ck1-recovery-"))
    if sys.platform == "linux":  # federation is still off
        assert "cygrpc" not in Path(f"/proc/{ana.call('status')['pid']}/maps").read_text()
    assert "No peers yet" in ana.run("peers")
    token = ana.json("invite", "--team", "acme", "--expires", "10m")["token"]
    assert "mistyped" in ben.fails("join", token[:-3])
    assert "ck-node share acme" in ben.run("join", token)
    assert "admin" in ana.run("team", "admin", "ben")
    assert "ask an admin or a founder" in ben.fails("revoke", "a")
    recovered = ben.run("team", "recover", "--revoke", "a", "--purge", "--founder", "ben", stdin=key)
    assert "Revoked and purged a (ana" in recovered and "ben now ranks as founder" in recovered
    assert "revoked, purged" in ben.run("team", "list")
    until(lambda: "trust: it refuses this node, which was revoked" in ana.run("peers"))
    assert "Left acme" in ben.run("leave")


@pytest.mark.parametrize("transcript", ["the sample", "a real one"])
def test_the_demo_recalls_on_b_what_a_captured(machine, transcript):
    real = sorted(CONVERSATIONS.glob("entire/*.jsonl"), key=lambda path: path.stat().st_size)
    if transcript == "a real one" and not real:
        pytest.skip("the shared conversations are not on this machine")
    outside = machine(init=False)
    with tempfile.TemporaryDirectory() as scratch:
        outside.env["TMPDIR"] = scratch
        shown = outside.json("demo", *[real[len(real) // 2]] if transcript == "a real one" else [])
        assert list(Path(scratch).iterdir()) == [] and not outside.state.exists()
    assert shown["hits"][0]["id"] in {thought["id"] for thought in shown["captured"]}
    assert [(peer["name"], peer["state"], peer["in_sync"]) for peer in shown["peers"]] == [("A", "online", True)]
