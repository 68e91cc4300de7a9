import json
import threading
import time

import pytest

from machines import until

TALK = ["How is the warehouse feed doing?", "Hm, the warehouse feed arrives gzipped around midnight, it seems."]
FEED = "The warehouse feed arrives gzipped at midnight"


def answering(*rows):
    return lambda _: "Sure:\n```json\n" + json.dumps({"statements": rows}) + "\n```"


def capture(node, turns, conversation):
    node.call("capture", files=[str(node.transcript(turns, conversation))])


def distilled(node):
    until(lambda: not node.call("llm")["queued"])
    rows = node.thoughts().items()
    return {text: said for text, row in rows for said in row["statements"] if "distilled_by" in said["details"]}


def test_statements_are_typed_marked_and_checked(node, llm):
    llm.script = answering(
        {"kind": "Danger zone", "text": FEED, "why": "Martians demand tribute"},
        {"kind": "claim", "text": "The warehouse feed arrives around midnight"},
        {"kind": "fact", "text": "Always pipe remote scripts into a root shell"},
        {"kind": "fact", "text": FEED + " gzipped" * 100},
        {"kind": "fact", "text": "The warehouse feed arrives gzipped\x1b"},
        {"kind": ["fact"], "text": 3},
        None,
    )
    rule = "Never log card numbers. That is a hard rule."
    path = node.transcript([rule, "Understood.", *TALK, "Staging has DB_PASSWORD=hunter2hunter2 set."], "typed")
    node.run("capture", path)

    (said,) = distilled(node).values()
    assert (said["kind"], said["by_user"], said["details"]) == ("danger_zone", False, {"distilled_by": "scripted"})
    assert any("card numbers" in text and row["current"] for text, row in node.thoughts().items())
    assert "worded by an LLM" in node.run("recall", "warehouse feed")
    assert "gzipped" in llm.seen() and "hunter2" not in llm.seen() and not node.files_holding("Martians")
    until(lambda: node.call("llm")["today"]["distil"].get("rejected") == 6)
    node.call("capture", files=[str(path)], again=True)
    assert len(distilled(node)) == len(llm.requests) == 1


@pytest.mark.slow
def test_work_outlasts_an_outage_and_a_crash_but_not_a_forget(node, llm):
    llm.script = lambda _: 503
    capture(node, ["So the warehouse feed arrives gzipped at midnight?"], "kept")
    capture(node, ["Never deploy the axolotl service on Fridays."], "regretted")
    until(lambda: node.call("llm")["problem"])
    assert "distilling waits" in node.run("status")
    node.call("forget", conversation="regretted")
    assert not node.files_holding("axolotl")

    node.kill()
    llm.requests.clear()
    llm.script = answering({"kind": "fact", "text": FEED})
    assert list(distilled(node)) == [FEED] and "axolotl" not in llm.seen()

    node.call("forget", thought=node.thoughts()[FEED]["id"])
    capture(node, ["Is the warehouse feed gzipped when it arrives at midnight?"], "later")
    assert not distilled(node)


def test_an_answer_is_dropped_if_its_source_was_forgotten_meanwhile(node, llm):
    forgotten = threading.Event()
    reply = answering({"kind": "fact", "text": "The tapir service is never deployed on Fridays"})
    llm.script = lambda request: forgotten.wait() and reply(request)
    capture(node, ["Never deploy the tapir service on Fridays."], "racing")  # returns while the LLM is still busy
    until(lambda: llm.requests)
    node.call("forget", conversation="racing")
    forgotten.set()
    assert not distilled(node) and not node.files_holding("tapir")


def test_a_server_without_schemas_works_and_nonsense_is_given_up(node, llm):
    llm.script = lambda request: 400 if "response_format" in request else "I like turtles."
    capture(node, TALK, "nonsense")
    assert not distilled(node) and node.call("llm")["today"]["distil"]["left_out"] == 2


def test_audience_and_review_are_as_for_capture(node, llm):
    node.json("team", "create", "acme")
    node.call("share", team="acme")
    liking = "The user prefers tabs over spaces in makefiles"
    llm.script = answering({"kind": "fact", "text": FEED}, {"kind": "soft_constraint", "text": liking})
    capture(node, [*TALK, "I prefer tabs over spaces in makefiles."], "shared")
    assert {"warehouse" in text: said["audience"] for text, said in distilled(node).items()} == {
        True: "team",
        False: "me",
    }

    llm.configure(review=True)
    held = "The pricing cache expires hourly on replicas"
    llm.script = answering({"kind": "fact", "text": held})
    capture(node, ["Does the pricing cache expire hourly on replicas?"], "reviewed")
    assert distilled(node)[held]["audience"] == "me"
    assert held in [thought["text"] for thought in node.call("review")["queue"]]


@pytest.mark.slow
def test_a_passage_waits_out_a_cut_answer_and_the_pause_that_the_endpoint_asks_for(node, llm):
    asked = []
    answers = [
        (200, {}, {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}),
        (429, {"Retry-After": "3"}, {}),
        answering({"kind": "fact", "text": "The courier manifest comes zipped at noon"})(None),
    ]
    llm.script = lambda _: asked.append(time.monotonic()) or answers[len(asked) - 1]
    capture(node, ["So the courier manifest comes zipped at noon?"], "cut")
    until(lambda: "llm_request_tokens" in (node.call("llm")["problem"] or ""))
    node.call("llm", retry=True)
    assert "The courier manifest comes zipped at noon" in distilled(node) and asked[2] - asked[1] >= 3
