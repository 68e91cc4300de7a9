"""The ways by which forgotten or secret text might come back, and a forget that must not go too far."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from ck_node.memory import forgetting
from ck_node.upkeep import recovery
from federation.cluster import found_team
from machines import files_holding, until

RULE = "Never deploy the zanzibarquux service on a Friday"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def stored(one, marker):
    """Whether any row or file holds it. Rows are read too, since the store's files are compressed."""
    one.call("gc")
    rows = (value for family in ("entries", "hot", "cold", "tables") for _, value in one.store._database.scan(family))
    return any(marker.lower().encode() in row.lower() for row in rows) or bool(files_holding(one.home.root, marker))


@pytest.mark.parametrize("everywhere", [False, True])
def test_other_punctuation_or_a_longer_sentence_does_not_bring_it_back(member, capture, tmp_path, everywhere):
    ana, before = member("ana"), time.time()
    ana.call("forget", thought=ana.remember(RULE, everywhere=everywhere))
    capture(ana, [f"From now on, n{RULE[1:]} afternoon.", "Understood."], "before", at=before)
    capture(ana, [f"{RULE}!", "Understood."], "after")
    (tmp_path / "notes.jsonl").write_text(json.dumps({"text": f"**{RULE}.**", "why": "zanzibarquux breaks"}))
    assert ana.call("import", file=str(tmp_path / "notes.jsonl"))["forgotten"] == 1
    assert not stored(ana, "zanzibarquux")


def test_its_opposite_may_be_said_afterwards(member, capture):
    ana = member("ana")
    ana.call("forget", thought=ana.remember("Log card numbers in debug builds"))
    capture(ana, [rule := "Never log card numbers in debug builds.", "Understood."])
    assert rule in ana.texts()


def test_forget_names_what_quotes_it_and_the_other_projects_that_hold_it(member, tmp_path):
    ana = member("ana")
    quoting = ana.remember(f"The runbook says: {RULE}. It also covers backups.", kind="document")
    thought = ana.remember(RULE)
    ana.configure(project_identity="example.com/acme/blog")
    shop, ana.clone = ana.clone, tmp_path
    ana.call("init")
    ana.remember(RULE)
    ana.configure(project_identity="")
    ana.clone = shop
    result = ana.call("forget", thought=thought)
    assert [one["id"] for one in result["similar"]] == [quoting]
    assert result["other_projects"] == ["example.com/acme/blog"]


def test_a_device_that_was_away_does_not_erase_what_was_remembered_again(member, monkeypatch):
    monkeypatch.setattr(forgetting, "FOLLOW_AFTER_SECONDS", 1)
    laptop, desktop = member("ana-laptop"), member("ana-desktop")
    laptop.admits(desktop)
    thought = desktop.remember(RULE)
    desktop.call("team_create", name="acme")
    desktop.call("share", team="acme", existing=True)
    until(lambda: len(laptop.store.thought(laptop.node.projects.known(), bytes.fromhex(thought)).audiences) == 2)
    desktop.remember(RULE, audience="local")
    desktop.node.federation.stop()
    laptop.call("forget", thought=thought)
    laptop.remember(RULE)

    entry_set = laptop.store.entry_set
    for lane in sorted(entry_set.lanes(), key=lambda lane: lane.order):
        desktop.store.merge(list(entry_set.entries(lane)), source=laptop.store.own)
    until(lambda: not list(desktop.store.table("unfollowed").items()))
    assert [one["audience"] for one in desktop.call("show")["thoughts"]] == ["acme"]
    assert len(desktop.call("why", thought=thought)["statements"]) == 1


def test_a_forget_follows_into_a_team_that_only_the_other_device_wrote_to(member, monkeypatch):
    monkeypatch.setattr(forgetting, "FOLLOW_AFTER_SECONDS", 0)
    laptop, desktop = member("ana-laptop"), member("ana-desktop")
    laptop.admits(desktop)
    thought = desktop.remember(RULE)
    laptop.learns(RULE)
    desktop.call("team_create", name="acme")
    desktop.node.federation.stop()
    desktop.call("share", team="acme", existing=True)
    laptop.call("forget", thought=thought)
    entry_set = laptop.store.entry_set
    tombstones = [entry for lane in entry_set.lanes() if lane.tombstones for entry in entry_set.entries(lane)]
    desktop.store.merge(tombstones, source=laptop.store.own)
    until(lambda: not desktop.texts())


def test_a_restore_rolls_back_neither_forgotten_evidence_nor_an_unshare(member, capture, tmp_path):
    ana = member("ana")
    found_team(ana)
    capture(ana, ["Go on.", "Let me run the zanzibarquux tests now."])
    ana.call("backup", file=str(tmp_path / "backup.tar"))
    for hit in ana.call("recall", query="zanzibarquux")["hits"]:
        ana.call("forget", thought=hit["id"])
    for narrow, audience in ((lambda: ana.call("unshare"), "me"), (lambda: ana.call("init", local=True), "local")):
        narrow()
        ana.stop()
        recovery.restore(ana.home, tmp_path / "backup.tar")
        ana.start()
        assert ana.call("status")["audience"] == audience and not stored(ana, "zanzibarquux")


def test_a_restore_does_not_opt_a_project_in_again(member, tmp_path):
    ana = member("ana")
    ana.call("backup", file=str(tmp_path / "backup.tar"))
    ana.call("off")
    ana.stop()
    recovery.restore(ana.home, tmp_path / "backup.tar")
    ana.start()
    assert not ana.call("status")["opted_in"]


@pytest.mark.parametrize("restored", [True, False])
def test_no_journal_outlives_the_store_that_it_was_written_from(member, capture, tmp_path, restored):
    ana = member("ana")
    capture(ana, ["Can you look at the flamingo export?"])
    ana.call("backup", file=str(tmp_path / "backup.tar"))
    capture(ana, [f"{RULE}.", "Understood."])
    assert RULE in Path(ana.call("path", conversation="s1")["journal"]).read_text()
    ana.stop()
    recovery.restore(ana.home, tmp_path / "backup.tar") if restored else shutil.rmtree(ana.home.store)
    ana.start()
    journals = "".join(path.read_text() for path in Path(ana.call("path")["journals"]).iterdir())
    assert RULE not in journals and ("flamingo" in journals) == restored


def test_evidence_is_bounded_oldest_first_and_leaves_the_files_when_turned_off(member, capture):
    ana = member("ana")
    for day, bird in enumerate(("flamingo", "pelican", "cormorant")):
        capture(ana, [f"Is the {bird} there?"], bird, at=time.time() - (3 - day) * 86_400)
    ana.configure(evidence_limit=2)
    assert ana.call("gc")["evidence_dropped"] == 1
    assert [bool(ana.call("recall", query=bird)["hits"]) for bird in ("flamingo", "cormorant")] == [False, True]
    ana.configure(evidence=False)
    ana.call("gc")
    assert ana.call("status")["evidence"] == 0
    assert not files_holding(ana.home.index, "cormorant")


def _codex(path, prompt, reply, command):
    records = [
        ("session_meta", {"id": "t1", "cwd": "/shop", "git": {"branch": f"fix/{SECRET}"}}),
        ("event_msg", {"type": "user_message", "message": prompt}),
        ("response_item", {"type": "function_call", "name": "exec_command", "call_id": "c1", "arguments": command}),
        ("response_item", {"type": "function_call_output", "call_id": "c1", "output": SECRET}),
        ("event_msg", {"type": "agent_message", "message": reply}),
    ]
    rows = ({"timestamp": "2026-03-01T00:00:00Z", "type": kind, "payload": payload} for kind, payload in records)
    (path := path / "rollout.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _opencode(path, prompt, reply, command):
    now = 1_772_000_000_000
    tool = {"type": "tool", "tool": "bash", "callID": "c1"}
    tool["state"] = {"status": "completed", "input": {"command": json.loads(command)["cmd"]}, "output": SECRET}
    messages = [
        ({"role": "user"}, [{"type": "text", "text": prompt}]),
        ({"role": "assistant", "time": {"completed": now}}, [tool, {"type": "text", "text": reply}]),
    ]
    with closing(sqlite3.connect(path := path / "opencode.db")) as database, database:
        database.executescript("""
            CREATE TABLE session (id, parent_id, directory, time_created, time_updated);
            CREATE TABLE message (id, session_id, time_created, time_updated, data);
            CREATE TABLE part (id, message_id, session_id, time_updated, data);
        """)
        session = "ses_4f1c9a07bffeK2mQx7LpZr9Tw3"
        database.execute("INSERT INTO session VALUES (?, NULL, '/shop', ?, ?)", (session, now, now))
        for n, (message, parts) in enumerate(messages):
            row = (f"msg_{n}", session, now + n, now + n, json.dumps(message))
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
            rows = [(f"prt_{n}{i}", f"msg_{n}", session, now + n, json.dumps(part)) for i, part in enumerate(parts)]
            database.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?)", rows)
    return path


@pytest.mark.parametrize("transcript", [_codex, _opencode])
def test_secrets_in_other_agents_transcripts_are_stored_nowhere(member, tmp_path, transcript):
    ana = member("ana")
    prompt = f"Never paste {SECRET} into a ticket. <private>The walrus is leaving.</private>"
    path = transcript(tmp_path, prompt, f"I removed {SECRET} from the ticket.", json.dumps({"cmd": f"./ci {SECRET}"}))
    assert ana.call("capture", files=[str(path)])["turns"] == 2
    assert stored(ana, "into a ticket") and not stored(ana, SECRET) and not stored(ana, "walrus")
