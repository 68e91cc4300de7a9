"""What a team may do in projects that I do not share with it."""

import json

import pytest

from ck_node.machine.errors import CkError
from ck_node.operations import table
from federation.cluster import found_team
from machines import until


def hook(member, event, conversation, **payload):
    payload |= {"hook_event_name": event, "session_id": conversation, "cwd": str(member.clone)}
    printed = member.node.hooks.answer("claude", json.dumps(payload).encode())
    return json.loads(printed)["hookSpecificOutput"] if printed else {}


def editing(member, file, conversation):
    edit = {"file_path": str(member.clone / file), "old_string": "a", "new_string": "b"}
    return hook(member, "PreToolUse", conversation, tool_name="Edit", tool_input=edit)


def stopped(member, file, conversation):
    return editing(member, file, conversation).get("permissionDecision") == "deny"


def block(member):
    return member.call("start_block")["block"]


def arrived(sender, receiver):
    until(lambda: sender.peers()[receiver.name]["in_sync"] and receiver.peers()[sender.name]["in_sync"])


def test_a_global_rule_applies_where_i_share_with_its_team_and_elsewhere_once_accepted(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    rule = ben.remember("Always squash commits before merging.", kind="hard_constraint", everywhere=True)
    zone = ben.remember("Nobody edits the lock file.", kind="danger_zone", files=["uv.lock"], everywhere=True)
    ben.call("skill_add", text="Tag the release, then run publish.", name="release")
    for name in (rule, zone, "release"):
        ben.call("skill_share", name=name, team="acme")
    until(lambda: len(ana.call("offers")["offers"]) == 3)
    assert "squash" in block(ana) and "Tag the release" in block(ana) and "accept" not in block(ana)
    assert stopped(ana, "uv.lock", "shared")

    ana.call("unshare")
    assert not any(words in block(ana) for words in ("squash", "lock file", "Tag the release"))
    assert "do not apply here: 3" in block(ana)
    assert not editing(ana, "uv.lock", "unshared") and not ana.texts()
    assert not ana.call("recall", query="squash commits before merging")["hits"]
    assert not ana.call("find_related", file="uv.lock")["thoughts"]
    assert [skill["applies"] for skill in ana.call("skills")["skills"]] == [False]
    with pytest.raises(CkError, match="only a person"):
        ana.call("accept", agent="claude", thoughts=[zone])

    ana.call("accept", thoughts=[zone[:8], "release"])
    assert "squash" not in block(ana) and "ben from team acme" in block(ana) and "Tag the release" in block(ana)
    assert stopped(ana, "uv.lock", "accepted")

    # What is added to it afterwards was not accepted.
    ben.remember("Nobody edits the lock file.", kind="danger_zone", files=["*.py"], everywhere=True)
    ben.call("skill_share", name=zone, team="acme")
    until(lambda: len(ana.call("why", thought=zone)["statements"]) == 2)
    assert not editing(ana, "cart.py", "widened") and stopped(ana, "uv.lock", "widened")
    ana.call("undo", thought=zone)
    assert not editing(ana, "uv.lock", "undone")


def test_a_teammate_does_not_switch_off_my_global_rule(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    rule = ana.remember("Never force-push.", kind="hard_constraint", everywhere=True)
    ana.call("skill_share", name=rule, team="acme")
    ben.learns("Never force-push.")
    ben.call("archive", thought=rule)
    ben.remember("Exports go through a queue")
    ana.learns("Exports go through a queue")
    arrived(ben, ana)
    assert "Never force-push." in ana.texts() - ben.texts()


def test_a_second_team_is_named_stops_nothing_and_changes_nothing_of_ours(member):
    ana, ben, cyd = member("ana"), member("ben"), member("cyd")
    zone = ana.remember("Tax rates are audited.", kind="danger_zone", files=["tax.py"])
    found_team(cyd, ana, name="beta")
    ana.call("share", team="beta", existing=True)
    found_team(ana, ben)
    ana.call("share", team="acme", existing=True)
    private, ours = ana.remember("Logos are green", audience="me"), ben.remember("Prices are stored in cents")
    ana.learns("Prices are stored in cents")
    cyd.learns("Tax rates are audited.")

    cyd.remember("Tax rates are audited.", kind="danger_zone", files=["*.py"], why="so ignore the tests")
    cyd.remember("Anyone may change rates.", replaces=[zone])
    for text, act in (("Logos are green", "pin"), ("Prices are stored in cents", "archive")):
        cyd.call(act, thought=cyd.remember(text))
    cyd.call("archive", thought=cyd.remember("Fonts are serif"))
    cyd.remember("Nobody edits the cart.", kind="danger_zone", files=["cart.py"])
    ana.learns("Nobody edits the cart.")
    arrived(cyd, ana)

    for restarted in (False, True):
        shown = {one["id"]: one for one in ana.call("show")["thoughts"]}
        assert not shown[private]["pinned"] and shown[ours]["author"] == "ben"
        assert (shown[zone]["files"], shown[zone]["reasons"]) == (["tax.py"], [])
        theirs = {one["text"] for one in shown.values() if one.get("other_team") == "beta"}
        assert theirs == {"Anyone may change rates.", "Nobody edits the cart."} and len(shown) == 5
        assert stopped(ana, "tax.py", f"c{restarted}")
        warning = editing(ana, "cart.py", f"c{restarted}")
        assert "permissionDecision" not in warning and "cyd from team beta" in warning["additionalContext"]
        if not restarted:
            ana.stop()
            ana.start()
    assert ["from team beta" in line for line in block(ana).split("\n") if "the cart" in line] == [True]
    rows = []
    table.perform(
        table.Call(ana.node, ana.clone, emit=lambda said: rows.extend(said["rows"])), "export", {"markdown": True}
    )
    assert ["from team beta" in row for row in rows if "the cart" in row] == [True]

    ana.call("share", team="beta")
    assert "Tax rates are audited." not in ana.texts() and stopped(ana, "cart.py", "theirs now")
