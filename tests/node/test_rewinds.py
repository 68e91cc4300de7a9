"""Undone turns and backfill, on whole nodes. Every prompt that ends in "!" counts as a decision, whatever the model."""

import json
import os
import time
import uuid
from datetime import UTC, datetime

import pytest

from ck_extraction.extract import Extraction, Finding, Passage
from ck_node.operations import table
from federation.cluster import found_team
from machines import append_turns, until

POSTGRES, REDIS, VALKEY = "Sessions live in Postgres!", "Sessions live in Redis!", "Sessions live in Valkey!"
TASK, DONE = "We still need to add retries to the mail sender!", "I added retries to the mail sender, that is done."
DAY = 86_400


@pytest.fixture
def ana(member, monkeypatch):
    def extract(turns, *_, **__):
        said = [turn for turn in turns if turn.text.endswith("!")]
        kinds = ["task" if turn.text == TASK else "decision" for turn in said]
        found = [
            Finding(text=turn.text, kind=kind, confidence=1, salience=1, turn=turn, spans=((turn.id, 0),), by_user=True,
                    reasons=(), files=(), symbols=())
            for turn, kind in zip(said, kinds, strict=True)
        ]  # fmt: skip
        return Extraction(found, [Passage(turn=turn, first=0, last=0, text=turn.text, salience=1) for turn in said])

    one = member("ana")
    monkeypatch.setattr(one.node.models.extractor, "extract", extract)
    monkeypatch.setattr(one.node.audiences, "route", lambda project, *_, **__: (project.audience, {}))
    return one


class Talk:
    def __init__(self, one, name="s1"):
        self.one, self.path, self.leaf = one, one.clone.parent / f"{name}.jsonl", None

    def say(self, words, after=None, reply="Understood.", during=lambda: None):
        """An exchange, captured. Returns its last record, `after` which a later one can be said."""
        self.leaf = after or self.leaf
        for role, text in (("user", words), ("assistant", reply)):
            time.sleep(0.003)
            record = {"type": role, "uuid": str(uuid.uuid4()), "parentUuid": self.leaf, "sessionId": self.path.stem}
            record |= {"cwd": str(self.one.clone), "timestamp": datetime.now(UTC).isoformat()}
            with self.path.open("a") as file:
                print(json.dumps(record | {"message": {"content": text}}), file=file)
            self.leaf = record["uuid"]
            if role == "user":
                during()
        self.capture()
        return self.leaf

    def capture(self, **options):
        self.one.call("capture", files=[str(self.path)], **options)


def test_a_rewind_ends_what_was_shared_and_what_it_replaced_stands_again(ana, member, judging):
    found_team(ana, bob := member("bob"))
    judging(ana, "replaces", (POSTGRES, REDIS))
    talk = Talk(ana)
    start = talk.say(POSTGRES)
    talk.say(REDIS)
    until(lambda: bob.texts() == {REDIS})
    redis = bob.call("why", thought="Redis")["id"]

    talk.say("Fix the footer.", after=start)
    until(lambda: bob.texts() == {POSTGRES})
    for one in (ana, bob):
        story = one.call("why", thought=redis)
        assert not story["current"] and [end["rewound"] for end in story["replaced_by"]] == [True]
    assert ana.call("why", thought=redis)["passages"]
    assert not [hit for hit in ana.call("recall", query="Redis sessions")["hits"] if "Redis" in hit["text"]]

    ana.call("undo", thought=redis)
    talk.capture(again=True)
    assert REDIS in ana.texts()


def test_an_agents_own_note_and_a_closed_task_are_undone_but_not_a_persons_note(ana):
    def remember():
        call = table.Call(ana.node, ana.clone, "claude", "s1")
        table.perform(call, "remember", {"text": "The mail sender retries twice"})
        ana.remember("Invoices are rounded last")

    talk = Talk(ana)
    start = talk.say(TASK)
    talk.say("Go on.", reply=DONE, during=remember)
    assert ana.texts() == {"The mail sender retries twice", "Invoices are rounded last"}
    talk.say("Wait.", after=start)
    assert ana.texts() == {TASK, "Invoices are rounded last"}


@pytest.mark.parametrize("later", [REDIS, VALKEY], ids=["said again", "replaced in its turn"])
def test_a_replacement_holds_for_as_long_as_a_turn_that_stands_bears_it_out(ana, judging, later):
    judging(ana, "replaces", (POSTGRES, REDIS), (REDIS, VALKEY))
    one, other = Talk(ana), Talk(ana, "s2")
    starts = one.say(POSTGRES), other.say("Hello.")
    one.say(REDIS)
    other.say(later)
    one.say("Wait.", after=starts[0])
    assert ana.texts() == {later}
    other.say("Wait.", after=starts[1])
    assert ana.texts() == {POSTGRES}


def test_turns_that_are_brought_back_replace_again_and_can_be_undone_again(ana, judging):
    judging(ana, "replaces", (POSTGRES, REDIS))
    talk = Talk(ana)
    start = talk.say(POSTGRES)
    undone = talk.say(REDIS)
    talk.say("Wait.", after=start)
    talk.say("Go on.", after=undone)
    assert ana.texts() == {REDIS}
    talk.capture(again=True)
    assert ana.texts() == {REDIS}
    talk.say("No, wait.", after=start)
    assert ana.texts() == {POSTGRES}


def test_a_rewind_does_not_end_what_an_older_transcript_says(ana, capture):
    talk = Talk(ana)
    start = talk.say("Hello.")
    talk.say(REDIS)
    talk.say("Wait.", after=start)
    capture(ana, [REDIS, "Understood."], "old", at=time.time() - DAY)
    assert ana.texts() == {REDIS}


def test_a_message_in_mid_turn_is_as_private_as_its_prompt(ana):
    found_team(ana)
    path = append_turns(ana.clone.parent / "s1.jsonl", ana.clone, ["Go on. <private>I am ill.</private>", "I see."])
    with path.open("a") as file:
        print(json.dumps({"type": "queue-operation", "operation": "remove", "content": REDIS}), file=file)
    append_turns(path, ana.clone, [TASK, "Understood."])
    ana.call("capture", files=[str(path)])
    assert {one["text"]: one["audience"] for one in ana.call("show")["thoughts"]} == {REDIS: "me", TASK: "acme"}


def past(one, name, days_ago, *turns):
    path = one.clone.parents[1] / ".claude/projects/shop" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    at = time.time() - days_ago * DAY
    os.utime(append_turns(path, one.clone, turns, at), (at, at))
    return path


@pytest.mark.parametrize("stop_at", [2, 5])
def test_backfill_takes_the_newest_first_goes_on_after_a_stop_and_revives_nothing(ana, judging, stop_at):
    judging(ana, "replaces", (POSTGRES, REDIS), (REDIS, VALKEY), (TASK, DONE))
    past(ana, "a", 9, POSTGRES, "Understood.", TASK, "Later.")
    past(ana, "b", 5, REDIS, "Understood.")
    past(ana, "c", 2, VALKEY, DONE)
    shown = []

    def emit(message):
        shown.append((*message["progress"], ana.texts()))
        if len(shown) == stop_at:
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        table.perform(table.Call(ana.node, ana.clone, emit=emit), "capture", {})
    assert shown[:2] == [("Capturing", 0, 3, set()), ("Capturing", 1, 3, {VALKEY})]
    assert ana.call("capture")["turns"] == (6 if stop_at == 2 else 0)
    assert ana.texts() == {VALKEY}
    assert {one["text"] for one in ana.call("show", past=True)["thoughts"]} >= {POSTGRES, REDIS, TASK}


def test_backfill_reads_a_parent_before_its_fork(ana):
    parent = past(ana, "parent", 5, POSTGRES, "Understood.")
    parent.with_name("fork.jsonl").write_text(parent.read_text().replace('"parent"', '"fork"'))
    ana.call("capture")
    assert [said["conversation"] for said in ana.call("why", thought="Postgres")["statements"]] == ["parent"]


def test_a_rewound_choice_that_is_restored_conflicts_with_what_it_had_replaced(ana, judging):
    judging(ana, "replaces", (POSTGRES, REDIS))
    talk = Talk(ana)
    start = talk.say(POSTGRES)
    talk.say(REDIS)
    redis = ana.call("why", thought="Redis")["id"]
    talk.say("Fix the footer.", after=start)
    assert [rival["text"] for rival in ana.call("undo", thought=redis)["conflicts"]] == [POSTGRES]
