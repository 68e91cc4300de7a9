"""The log of what agents were told, verdicts on its lines, and the inbox."""

import json

import pytest

from agents.talking import context
from ck_node.delivery import told as told_module
from ck_node.machine.errors import CkError
from viewer.tending import edit, hook, in_conflict, run, story

RULE, ZONE = "Never force-push to main.", "The rounding in tax.py is fragile."
FACT = "Totals in cart.py are kept in cents."


def lines(member, conversation=""):
    blocks = member.call("told", conversation=conversation)["blocks"]
    return [(part["why"], one["text"]) for block in blocks for part in block["sections"] for one in part["thoughts"]]


def rows(member):
    return str([list(member.store.table(name).items()) for name in ("told", "mutes", "verdicts", "upheld")])


def test_each_line_and_stop_is_logged_with_its_cause_and_without_its_text(member):
    ana = member("ana")
    assert ana.call("told")["conversation"] is None
    ana.remember(RULE, kind="hard_constraint")
    hook(ana, "SessionStart", "first-talk")
    ana.remember(ZONE, kind="danger_zone", files=["tax.py"])
    ana.remember(FACT, kind="fact")
    assert "cents" in edit(ana, "first-talk", "cart.py") and "deny" in edit(ana, "first-talk", "tax.py")
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    assert RULE in run(ana, "second-talk", f"GITHUB_TOKEN={secret} git push --force origin main")

    assert lines(ana, "first") == [
        ("Hard rules", RULE),
        ("Related to cart.py", FACT),
        ("A rule stopped the call", ZONE),
    ]
    blocks = ana.call("told", conversation="first")["blocks"]
    assert [(one["stopped"], one["call"]) for one in blocks] == [(False, ""), (False, ""), (True, "Edit tax.py")]
    assert ana.call("told")["blocks"][0]["call"].endswith("git push --force origin main")
    assert [one["id"] for one in ana.call("told_list")["conversations"]] == ["second-talk", "first-talk"]
    assert not any(text in rows(ana) for text in (RULE, ZONE, FACT, secret))
    with pytest.raises(CkError, match="nothing is logged"):
        ana.call("told", conversation="third")

    ana.configure(capture=False)
    assert "deny" in edit(ana, "paused-talk", "tax.py")
    ana.stop()
    ana.start()
    assert [(one["stopped"], one["call"]) for one in ana.call("told")["blocks"]] == [(True, "")]


def test_a_block_that_never_arrived_is_not_logged_and_the_log_is_bounded(member, monkeypatch):
    monkeypatch.setattr(told_module, "MAX_CONVERSATIONS", 3)
    monkeypatch.setattr(told_module, "MAX_BLOCKS", 3)
    ana = member("ana")
    ana.remember(RULE, kind="hard_constraint")
    payload = {"hook_event_name": "SessionStart", "session_id": "late", "cwd": str(ana.clone)}
    ana.node.hooks.lost(*ana.node.hooks.answer("claude", json.dumps(payload).encode()).told)
    assert ana.call("told_list")["conversations"] == []
    for conversation in "abcddddd":
        hook(ana, "SessionStart", conversation, source="compact")
    assert [(one["id"], one["lines"]) for one in ana.call("told_list")["conversations"]] == [
        ("d", 3),
        ("c", 1),
        ("b", 1),
    ]
    assert ana.call("told")["dropped"] == 2


def test_not_here_silences_one_occasion_on_this_node_and_can_be_undone(team):
    ana, ben = team
    fact = ben.remember(FACT, kind="fact", files=["cart.py", "till.py"])
    ana.learns(FACT)
    with pytest.raises(CkError, match="no agent was told"):
        ana.call("mark", verdict="not-here", thoughts=[fact])
    assert FACT in hook(ana, "SessionStart", "s1")
    assert ana.call("mark", verdict="not-here", thoughts=[fact])["thoughts"][0]["here"] == "at the start"
    assert FACT not in hook(ana, "SessionStart", "s2") and FACT in edit(ana, "s2", "cart.py")
    assert FACT not in "".join(ana.node.blocks.cached(ana.node.projects.at(ana.clone)))
    ana.call("mark", verdict="not_here", thoughts=[fact], conversation="s2")
    assert FACT not in edit(ana, "s3", "cart.py") and FACT in edit(ana, "s3", "till.py")
    assert story(ana, fact)["not_told"] == ["at the start", "with the file cart.py"]
    assert FACT in str(ana.call("recall", query="totals cents")) and FACT in hook(ben, "SessionStart", "b1")

    ana.call("review_undo")
    assert FACT in edit(ana, "s4", "cart.py") and FACT not in hook(ana, "SessionStart", "s5")
    ana.call("mark", verdict="here", thoughts=[fact])
    assert FACT in hook(ana, "SessionStart", "s6")
    ana.call("review_undo")
    assert FACT not in hook(ana, "SessionStart", "s7")


def test_wrong_archives_and_stale_ends_and_undo_takes_back_a_whole_verdict(member):
    ana = member("ana")
    one, two, three = (ana.remember(f"Shelf {name} is in use.", kind="document") for name in "ABC")
    ana.call("archive", thought=one)
    ana.call("mark", verdict="wrong", thoughts=[one, two])
    ana.call("mark", verdict="stale", thoughts=[three[:8]])
    assert not ana.texts() and story(ana, two)["archived"] and not story(ana, three)["current"]
    assert ana.call("review_undo")["verdict"] == "stale" and ana.texts() == {"Shelf C is in use."}
    assert ana.call("review_undo")["verdict"] == "wrong" and len(ana.texts()) == 2 and story(ana, one)["archived"]
    for arguments, problem in (
        ({"verdict": "bad", "thoughts": [two]}, "no verdict"),
        ({"verdict": "wrong", "thoughts": [two, "ffffffff"]}, "no thought"),
        ({"verdict": "stale", "thoughts": [two], "agent": "claude"}, "only a person"),
    ):
        with pytest.raises(CkError, match=problem):
            ana.call("mark", **arguments)
    with pytest.raises(CkError, match="no verdict to undo"):
        ana.call("review_undo")
    assert len(ana.texts()) == 2


def test_forget_and_reset_erase_the_log_and_the_verdicts(member):
    ana = member("ana")
    zone, fact = ana.remember(ZONE, kind="danger_zone", files=["tax.py"]), ana.remember(FACT, kind="fact")
    quoted = ana.remember("Quokka launches in May", kind="fact")
    for conversation in ("first-talk", "second-talk"):
        hook(ana, "SessionStart", conversation)
    run(ana, "first-talk", "echo Quokka launches in May > tax.py")
    for verdict in ("not_here", "holds"):
        ana.call("mark", verdict=verdict, thoughts=[zone, fact])
    assert all(part in rows(ana) for part in (fact, "Quokka", "second-talk"))
    ana.call("forget", thought=fact)
    ana.call("forget", thought=quoted)
    ana.call("forget", conversation="second-talk")
    assert not any(part in rows(ana) for part in (fact[:8], "Quokka", "second-talk")) and zone in rows(ana)
    ana.call("reset")
    assert rows(ana) == "[[], [], [], []]"
    ana.remember(ZONE, kind="danger_zone", files=["tax.py"])
    assert story(ana, zone)["not_told"] == []


def test_the_inbox_puts_first_what_agents_are_told_most(member):
    ana = member("ana")
    pairs = [
        [ana.remember(f"{what} is {side}.", kind="document", files=[f"{what}.py"]) for side in ("on", "off")]
        for what in ("cache", "queue", "mail")
    ]
    for pair in pairs:
        in_conflict(ana, *pair)
    for conversation, file in (("a", "queue.py"), ("b", "queue.py"), ("b", "cache.py")):
        assert "CONFLICTS" in edit(ana, conversation, file)
    first = ana.call("inbox", limit=2)
    items = first["items"] + ana.call("inbox", after=first["next"])["items"]
    assert [(one["thoughts"][0]["files"], one["reach"]) for one in items] == [
        (["queue.py"], 2),
        (["cache.py"], 1),
        (["mail.py"], 0),
    ]
    ana.call("keep", thought=pairs[1][0])
    assert ana.call("review")["inbox"]["total"] == 2
    assert ana.call("review_undo")["verdict"] == "keep"
    assert ana.call("inbox")["counts"]["conflict"] == 3 and not story(ana, pairs[1][0])["settled_by"]


def test_a_rule_that_keeps_being_overridden_waits_until_a_person_upholds_it(member):
    ana, push = member("ana"), "git push --force origin main"
    rule = ana.remember(RULE, kind="hard_constraint")

    def overridden_in(*conversations):
        for conversation in conversations:
            assert "deny" in run(ana, conversation, push) and "deny" not in run(ana, conversation, push)
        return [(one["kind"], one["note"]) for one in ana.call("inbox")["items"]]

    assert "deny" in run(ana, "first", "git push -f origin main") and overridden_in("first") == []
    assert [one["overridden"] for one in ana.call("told")["blocks"] if one["stopped"]] == [False, True]
    assert overridden_in("second") == [("overridden", "Agents repeated 2 of the 3 calls that it stopped.")]
    ana.call("mark", verdict="holds", thoughts=[rule])
    assert overridden_in("third") == [] and len(overridden_in("fourth")) == 1

    assert ana.call("mark", verdict="not_here", thoughts=[rule])["thoughts"][0]["here"] == "before this very call"
    assert "deny" not in run(ana, "fifth", push) and "deny" in run(ana, "fifth", "git push -f origin main")
    ana.call("mark", verdict="stale", thoughts=[rule])
    assert overridden_in() == []


def test_the_commands(node):
    rule = node.remember(RULE, kind="hard_constraint")
    node.remember(ZONE, kind="danger_zone", files=["tax.py"])
    node.call("link", source=rule, target=node.remember("Rebase freely.", kind="document"), relation="contradicts")
    assert "No agent has been told" in node.run("told")
    context(node, "SessionStart")
    context(node, "PreToolUse", tool_name="Bash", tool_input={"command": "rm tax.py"})
    assert "Conflict, told in 1 conversation" in node.run("review")
    assert "No longer told at the start" in node.run("mark", "not-here", rule[:8])
    said = node.run("told")
    assert f"{rule[:8]} [not here] {RULE}" in said and "Stopped: rm tax.py" in said
    assert node.json("told", "--list")["conversations"][0]["stops"] == 1
    assert "Undid `not-here` on 1 thought" in node.run("review", "undo")
