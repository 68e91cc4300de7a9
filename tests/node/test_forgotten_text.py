"""What counts as repeating a forgotten text, in each of the places that a forget searches."""

from pathlib import Path

import pytest

from ck_node.memory.forgotten_text import Forgotten

RULE = "Never deploy the billing service on a Friday after lunch"


@pytest.mark.parametrize(
    ("forgotten", "text", "found_as"),
    [
        (RULE, f"She said: **{RULE.upper()}**, twice.", "held shown quoted cut"),
        (RULE, RULE.replace("Never", "Do not"), "quoted cut"),
        (RULE, "Never deploy the billing service", "shown cut"),
        (RULE, "the billing service", ""),
        ("订单导出必须通过消息队列", "他说订单导出必须通过消息队列处理", "held shown quoted cut"),
        ("hunter2", "It is hunter2 now", "held shown quoted cut"),
        ("test", "Test.", "held shown quoted cut"),
        ("test", "Run the test again", ""),
        ("--", "--", "held shown quoted cut"),
        ("--", "pytest --quiet", ""),
        ("--", "", ""),
    ],
)
def test_what_each_way_of_looking_finds(forgotten, text, found_as):
    gone = Forgotten([forgotten])
    found = {
        "held": gone.held_by(text),
        "shown": gone.shown_by(text),
        "quoted": gone.quoted_by(text),
        "cut": gone.quoted_by(text, cut=True),
    }
    assert [way for way in found if found[way]] == found_as.split()


@pytest.mark.parametrize(("word", "stays"), [("test", True), ("--", True), ("hunter2", False)])
def test_forgetting_a_short_common_word_takes_nothing_along(member, capture, word, stays):
    ana, said = member("ana"), "The hunter2 test -- is it there?"
    ana.node.drop_folder.worker.stop()  # or the file would be imported
    capture(ana, [said])
    ana.call("checkpoint", summary=said)
    other = ana.remember(f"{said} Yes.", kind="document")
    page = Path(ana.call("edit_open")["path"])
    page.write_text(page.read_text().replace("## Facts", f"## Facts\n- Typed: {said}"))
    (dropped := Path(ana.call("drop")["path"]) / "notes.md").write_text(said)
    (ana.clone / "output").write_text(said)
    ana.call("claim_record", text="It prints nothing", command="cat output", expect="0")
    ana.call("allow", command="cat output")
    ana.node.claims.worker.stop()  # or the proof would run again
    thought = ana.remember(word, kind="document")

    result = ana.call("forget", thought=thought)
    left = {
        "evidence": bool(ana.call("status")["evidence"]),
        "handoff": bool(ana.call("show", kinds=["handoff"])["thoughts"]),
        "focus": bool(ana.call("conversation", id="s1")["focus"]),
        "edit": "Typed" in page.read_text(),
        "drop": said in dropped.read_text(),
        "proof's output": bool(list(ana.store.table("claim results").items())),
        "unlisted": other not in [one["id"] for one in result["similar"]],
    }
    assert left == dict.fromkeys(left, stays)
