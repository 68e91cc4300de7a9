"""Putting memory right, against whole nodes: settling, correcting and reviewing."""

import pytest

from ck_node.machine.errors import CkError
from machines import until
from viewer.tending import capture, in_conflict, story, waiting


def test_keeping_a_waiting_capture_says_that_it_is_private_and_approval_settles_it_for_all(team):
    ana, ben = team
    theirs = ben.remember("Receipts live in a spreadsheet.", kind="document")
    mine = capture(ana, text := "We decided to store invoices in Postgres.")
    in_conflict(ana, mine, theirs)
    kept = ana.call("keep", thought=mine)
    assert (kept["unsettled_for"], kept["awaits_review"]) == (["acme"], True)
    assert text in waiting(ana) and story(ana, mine)["awaited_by"] == "acme" and story(ben, theirs)["current"]
    ana.call("review_settle", approve=True, thoughts=[mine])
    until(lambda: text in ben.texts() and not story(ben, theirs)["current"])
    assert not story(ana, mine)["awaited_by"]


def test_a_teammates_decision_stays_theirs_when_i_keep_it(team):
    ana, ben = team
    theirs = ben.remember("Indent with tabs.", kind="document", why="screen readers")
    mine = ana.remember("Indent with spaces.", kind="document")
    in_conflict(ana, mine, theirs)
    assert ana.call("keep", thought=theirs)["unsettled_for"] == []
    for member in team:
        told = until(lambda member=member: (one := story(member, theirs))["settled_by"] and one)
        assert (told["author"], told["settled_by"]) == ("ben", "ana")
        assert told["reasons"] == [{"relation": "because", "words": "screen readers"}]

    ana.call("undo", thought=mine)
    told = story(ana, theirs)
    assert (told["settled_by"], told["replaced_by"], told["conflicts"][0]["id"]) == ("", [], mine)
    for thought, other, was_replaced in ((mine, theirs, True), (theirs, mine, False)):
        (undone,) = story(ana, thought)["undone"]
        assert (undone["other"]["id"], undone["was_replaced"]) == (other, was_replaced)


def test_opposite_settlements_leave_both_sides_with_their_authors(team):
    ana, ben = team
    theirs, mine = ben.remember("Wrap at 80.", kind="document"), ana.remember("Wrap at 120.", kind="document")
    in_conflict(ana, mine, theirs)
    until(lambda: story(ben, theirs)["conflicts"])
    ben.stop()
    ana.call("keep", thought=theirs)
    ana.stop()
    ben.start()
    ben.call("keep", thought=mine)
    ana.start()
    until(lambda: story(ana, mine)["settled_by"] == "ben" and story(ana, theirs)["replaced_by"])
    assert [(one["author"], one["current"]) for one in (story(ana, mine), story(ana, theirs))] == [
        ("ana", True),
        ("ben", True),
    ]


def test_a_corrected_capture_goes_on_waiting_and_keeps_its_evidence(team):
    ana, ben = team
    old = capture(ana, "We decided to render charts with D3.")
    new = ana.call("correct", thought=old, text=(text := "Charts are rendered with D3."))["id"]
    assert text in waiting(ana) and "We decided to render charts with D3." not in waiting(ana)
    assert story(ana, new)["passages"] == story(ana, old)["passages"] != []
    ana.call("correct", thought=new, text=text, why="it draws maps too")
    assert text in waiting(ana)
    ana.call("review_settle", approve=True, thoughts=[new])
    ben.learns(text)
    assert until(lambda: story(ben, new)["reasons"]) == [{"relation": "because", "words": "it draws maps too"}]
    assert "We decided to render" not in str(ben.call("show", past=True))


def test_keeping_private_can_be_undone_but_not_what_was_private_from_the_start(team):
    ana, _ = team
    held = capture(ana, text := "We decided to deploy the API with Helm.")
    for _ in range(2):
        ana.call("review_settle", approve=False, thoughts=[held])
        assert text not in waiting(ana) and story(ana, held)["rejected"]
        with pytest.raises(CkError, match="only a person"):
            ana.call("undo", thought=held, agent="claude")
        assert ana.call("undo", thought=held)["undone"] == "reject"
        assert text in waiting(ana) and len(story(ana, held)["statements"]) == 1
    ana.call("review_settle", approve=False, thoughts=[held])
    ana.remember(text, audience="me")
    with pytest.raises(CkError, match="no reject to undo"):
        ana.call("undo", thought=held, what="reject")


def test_a_reason_can_be_corrected_alone_and_the_thought_stays_its_authors(team):
    ana, ben = team
    text = "Logos are green."
    theirs = ben.remember(text, kind="document", why="the brand book")
    ana.learns(text)
    until(lambda: story(ana, theirs)["reasons"])
    with pytest.raises(CkError, match="nothing is changed"):
        ana.call("correct", thought=theirs, text=text, why="the brand book", was="the brand book")
    for was, why in (("the brand book", "contrast"), ("contrast", "the brand book"), ("the brand book", "print")):
        ana.call("correct", thought=theirs, text=text, why=why, was=was)
        assert [reason["words"] for reason in story(ana, theirs)["reasons"]] == [why]
    until(lambda: [reason["words"] for reason in story(ben, theirs)["reasons"]] == ["print"])
    assert story(ana, theirs)["author"] == "ben"


def test_a_dry_run_of_forget_says_what_it_would_not_reach(team):
    ana, ben = team
    hers = ana.remember("The fax machine stays.", kind="document")
    ben.learns("The fax machine stays.")
    assert ben.call("forget", thought=hers, dry_run=True)["refusal"] == "only ana or an admin can forget this"
    ben.remember("The fax machine stays.", kind="document")
    planned = ben.call("forget", thought=hers, dry_run=True)
    assert not planned["refusal"] and [one["id"] for one in planned["unreached"]] == [hers]
    assert not ana.call("forget", thought=hers, dry_run=True)["unreached"]
