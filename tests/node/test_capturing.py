import json
import os
import shutil
import time

import pytest

from ck_node.memory import transcripts
from extraction.test_readers_opencode import USER, Database, text
from machines import append_turns, until

RULE = "Never log card numbers, not even in debug builds."
DECISION = "We'll use Postgres instead of MySQL for the orders, because we need transactional DDL."
DAY = 86_400


def capture(node, path, **options):
    return node.call("capture", files=[str(path)], **options)


def test_decisions_are_captured_once_with_reasons_and_evidence(node):
    path = node.transcript([f"{DECISION} {RULE}", "Let me look at the schema first."])
    assert capture(node, path, dry_run=True)["found"] and node.export() == []
    assert capture(node, path)["thoughts"] == 2
    before = node.export()
    assert node.thoughts()[RULE]["kind"] == "hard_constraint"
    assert {row["relation"] for row in before if row["type"] == "reason"} >= {"because"}
    assert RULE in node.call("why", thought="card numbers")["passages"][0]["text"]

    fork = shutil.copy(path, path.with_name("copy.jsonl"))
    assert capture(node, path)["turns"] == capture(node, fork)["turns"] == 0
    assert capture(node, path, again=True)["thoughts"] == 0
    assert node.export() == before


def test_a_growing_transcript_is_read_from_where_it_ended(node):
    path = node.transcript([RULE, "Understood."], "growing")
    capture(node, path)
    node.transcript([DECISION, "Understood."], "growing")
    assert capture(node, path)["turns"] == 2
    assert node.thoughts().keys() == {RULE, DECISION}


def test_an_old_transcript_never_revives_an_old_choice(node):
    old = node.remember(DECISION)
    node.remember("Orders are kept in DynamoDB", replaces=[old])
    capture(node, node.transcript([DECISION, "Understood."], "old", at=time.time() - 30 * DAY))
    assert len(node.thoughts()[DECISION]["statements"]) == 2
    assert not node.thoughts()[DECISION]["current"]


def test_evidence_is_marked_is_not_exported_and_can_be_turned_off(node):
    chatter = "Let me run the flamingo tests now."
    capture(node, node.transcript(["Please go on.", chatter], "on"))
    hit = node.call("recall", query="flamingo tests")["hits"][0]
    assert hit["evidence"] and node.recall("flamingo tests", evidence=False) == [] and node.export() == []
    (node.project / ".ck-node.toml").write_text("evidence = false\n")
    capture(node, node.transcript(["Go on again.", "Let me run the pelican tests now."], "off"))
    assert node.files_holding("pelican") == []


def test_capture_with_no_file_reads_this_projects_past_only(node):
    node.transcript([RULE, "Understood."], "here", at=time.time() - DAY)
    elsewhere = node.transcript([DECISION, "Understood."], "elsewhere")
    elsewhere.write_text(elsewhere.read_text().replace(str(node.project), str(node.root)))
    assert node.json("capture")["transcripts"] == 1
    assert list(node.thoughts()) == [RULE]


@pytest.mark.slow
def test_a_spooled_capture_that_fails_is_shown_and_retried(machine):
    a = machine()
    a.stop()
    path = a.transcript([RULE, "Understood."])
    good = path.read_bytes()
    path.unlink()
    path.mkdir()
    (a.state / "spool").mkdir(exist_ok=True)
    note = {"agent": "claude", "event": "Stop", "conversation": "s1", "transcript": str(path), "cwd": str(a.project)}
    (a.state / "spool/note.json").write_text(json.dumps(note))
    until(lambda: a.call("status")["capture"]["failed"])
    assert "will be retried" in a.run("status")
    a.kill()
    path.rmdir()
    path.write_bytes(good)
    until(lambda: RULE in a.thoughts())
    until(lambda: not a.call("status")["capture"]["failed"])


def test_of_opencodes_store_only_this_projects_conversations_are_taken_and_a_fork_adds_nothing(node, tmp_path):
    store = Database(tmp_path)
    for number, folder in enumerate(("/elsewhere/blog", "/elsewhere/diary"), 2):
        store.session(f"ses_{number}", folder=folder)
        store.message(f"ses_{number}", number, USER, text(DECISION))
    assert "several other projects" in node.fails("capture", store.path)

    for session, number in (("ses_here", 1), ("ses_fork", 101)):
        store.session(session, folder=str(node.project))
        store.message(session, number, USER, text(RULE))
    assert capture(node, store.path)["turns"] == 1
    assert {said: len(row["statements"]) for said, row in node.thoughts().items()} == {RULE: 1}


def test_capturing_again_with_the_same_models_adds_nothing(machine):
    a = machine()
    path = a.transcript(["That is why we must never deploy from a laptop.", "We could use a bastion host for deploys."])
    a.call("capture", files=[str(path)])
    before = set(a.thoughts())
    a.call("capture", files=[str(path)], again=True)
    assert before and set(a.thoughts()) == before


def test_names_are_redacted_too(machine):
    a, key = machine(), "gh" + "p_" + "q7ZkR2vX" * 5
    a.run("init")
    (a.project / f"{key}.py").write_text("def main(): ...\n")
    a.call("skeleton")
    assert "[REDACTED].py" in a.run("show", "--block")
    assert "secret" in a.fails("team", "create", key)
    assert not a.files_holding(key)


def test_capture_names_what_it_could_not_read(node):
    path = node.transcript(["Good morning."], "damaged")
    path.write_text(path.read_text() + "{damaged\n")
    assert "Skipped damaged.jsonl: line 2" in node.run("capture", path)


def test_a_conversation_whose_hooks_never_fired_is_found_after_a_start(member, tmp_path, monkeypatch):
    ana, path = member("ana"), tmp_path / ".claude/projects/shop/unhooked.jsonl"
    ana.stop()
    path.parent.mkdir(parents=True)
    os.utime(append_turns(path, ana.clone, [RULE, "Understood."]), (now := time.time(), now))  # not the coarse clock's
    monkeypatch.setattr(transcripts, "FIRST_SCAN_SECONDS", 0)
    ana.start()
    ana.learns(RULE)
