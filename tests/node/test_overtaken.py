"""Work that a forget or an `unshare` overtakes. Each test has that happen at the worst moment."""

import json
import threading
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

from ck_extraction.extract import Extraction, Finding
from ck_node.claims import shell
from ck_node.conversations import handlers
from ck_node.machine.errors import CkError
from ck_node.memory import drop_folder, importing, publishing
from ck_node.memory.transcripts import Job
from ck_node.operations import table
from federation.cluster import found_team
from machines import append_turns, files_holding, until

RULE = "Never deploy the zanzibarquux service on a Friday"


@pytest.fixture
def meanwhile(monkeypatch):
    """Has `overtake` run once, just after the next call of a function."""

    def arrange(owner, name, overtake):
        original = getattr(owner, name)

        def overtaken(*arguments, **options):
            setattr(owner, name, original)
            result = original(*arguments, **options)
            overtake()
            return result

        monkeypatch.setattr(owner, name, overtaken)

    return arrange


@pytest.fixture
def ana(member, monkeypatch):
    """In a team, which gets each of her prompts as a thought."""

    def extract(turns, *_):
        said = (turn for turn in turns if turn.role == "user")
        sure = {"kind": "decision", "confidence": 1, "salience": 1, "by_user": True, "files": (), "symbols": ()}
        return Extraction([Finding(text=one.text, turn=one, spans=((one.id, 0),), **sure) for one in said], [])

    found_team(one := member("ana"))
    monkeypatch.setattr(one.node.models.extractor, "extract", extract)
    monkeypatch.setattr(one.node.audiences, "judge", lambda _: "project")
    return one


def audiences(one):
    return {thought["text"]: thought["audience"] for thought in one.call("show")["thoughts"]}


def notes(folder, *texts):
    (path := folder / "notes.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return str(path)


def test_a_capture_under_way_does_not_bring_back_what_is_forgotten(ana, capture, meanwhile):
    ana.call("unshare")
    thought = ana.remember(RULE)  # so that its tombstone does not go to the team
    ana.call("share", team="acme")
    meanwhile(ana.node.deferrals, "applied", lambda: ana.call("forget", thought=thought))
    capture(ana, [RULE])
    assert not ana.texts() and not files_holding(ana.home.root, "zanzibarquux")


def test_a_capture_under_way_does_not_take_the_wording_of_what_is_forgotten(ana, capture, meanwhile, monkeypatch):
    thought, said = ana.remember(RULE), "That service is not released at the end of the week"
    ana.call("unshare")
    writer, known = ana.node.statement_writer, ana.store.thought(ana.node.projects.known(), bytes.fromhex(thought))
    monkeypatch.setattr(writer, "_judge", lambda *_: [(known, "restates")] * (RULE in ana.texts()))
    meanwhile(ana.node.deferrals, "applied", lambda: ana.call("forget", thought=thought))
    capture(ana, [said])
    assert ana.texts() == {said}


def test_a_capture_under_way_gives_the_team_nothing_after_an_unshare(ana, capture, meanwhile):
    capture(ana, ["Prices are stored in cents"])
    meanwhile(ana.node.deferrals, "applied", lambda: ana.call("unshare"))
    capture(ana, ["Exports go through a queue", "Understood.", RULE], "s2")
    assert audiences(ana) == {"Prices are stored in cents": "acme", "Exports go through a queue": "me", RULE: "me"}


def test_an_import_under_way_does_not_bring_back_what_is_forgotten(ana, meanwhile, tmp_path):
    thought = ana.remember(RULE, audience="me")
    meanwhile(ana.node.models, "vectors", lambda: ana.call("forget", thought=thought))
    assert ana.call("import", file=notes(tmp_path, RULE))["forgotten"] == 1
    assert not ana.texts()


def test_an_import_under_way_gives_the_team_nothing_after_an_unshare(ana, meanwhile, monkeypatch, tmp_path):
    monkeypatch.setattr(importing, "WRITTEN_AT_ONCE", 1)
    meanwhile(ana.node.importer, "_write", lambda: ana.call("unshare"))
    ana.call("import", file=notes(tmp_path, "Prices are stored in cents", RULE))
    assert audiences(ana) == {"Prices are stored in cents": "acme", RULE: "me"}


def test_sharing_what_exists_does_not_publish_what_is_forgotten(ana, meanwhile):
    ana.call("unshare")
    thought = ana.remember(RULE)
    forgetting = threading.Thread(target=lambda: ana.call("forget", thought=thought))
    meanwhile(ana.node.publisher, "_bridges", lambda: (forgetting.start(), forgetting.join(1)))
    ana.call("share", team="acme", existing=True)
    forgetting.join()
    assert not ana.texts()


def test_an_unshare_ends_the_sharing_of_what_exists(ana, monkeypatch):
    monkeypatch.setattr(publishing, "WRITTEN_AT_ONCE", 1)
    ana.call("unshare")
    ana.remember(RULE), ana.remember("Prices are stored in cents")
    call = table.Call(ana.node, ana.clone, emit=lambda _progress: ana.call("unshare"))
    with pytest.raises(CkError, match="1 of 2"):
        table.perform(call, "share", {"team": "acme", "existing": True})
    assert sorted(audiences(ana).values()) == ["acme", "me"]


@pytest.mark.parametrize("reading", ["is late", "fails"])
def test_what_an_agent_stores_waits_for_review_while_its_exchange_is_unread(ana, monkeypatch, reading):
    if reading == "is late":
        monkeypatch.setattr(handlers, "CAPTURE_WAIT_SECONDS", 0)
        ana.node.transcripts.worker.stop()
    else:
        monkeypatch.setattr(ana.node.capturer, "take", Mock(side_effect=OSError))
    path = append_turns(ana.clone.parent / "s1.jsonl", ana.clone, ["<private>They are leaving us.</private> Note it."])
    ana.node.conversations._jobs["s1"] = Job("claude", "s1", str(path), str(ana.clone))
    call = table.Call(ana.node, ana.clone, "claude", "s1")
    stored = table.perform(call, "remember", {"text": "The SOAP adapter will be dropped"})
    assert (stored["audience"], stored["awaits_review"]) == ("me", True)


def test_a_proof_under_way_leaves_no_result_of_a_forgotten_claim(member, meanwhile):
    claims = (ana := member("ana")).node.claims
    claims.worker.stop()
    claims.worker.stopping.clear()
    thought = ana.call("claim_record", text=RULE, command="echo zanzibarquux; false")["id"]
    meanwhile(shell, "run", lambda: ana.call("forget", thought=thought))
    ana.call("allow", command="echo zanzibarquux; false")
    assert not list(ana.store.table("claim results").items())


def test_a_file_that_a_forget_is_rewriting_is_not_imported_again(member, monkeypatch):
    monkeypatch.setattr(drop_folder, "LOOK_SECONDS", 0.01)
    ana, loaded, load = member("ana"), [], drop_folder._load
    (Path(ana.call("drop")["path"]) / "rows.jsonl").write_text(
        json.dumps({"text": RULE}) + '\n{"text": "Good row", "mood": "fine"}\n'
    )
    until(lambda: ana.call("drop")["refused"])
    monkeypatch.setattr(drop_folder, "_load", lambda path, state: loaded.append(path) or load(path, state))
    purge = drop_folder.purge
    monkeypatch.setattr(drop_folder, "purge", lambda *given, **options: (purge(*given, **options), time.sleep(0.3)))
    ana.call("forget", thought=ana.remember(RULE))
    assert not loaded
