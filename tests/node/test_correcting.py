from pathlib import Path

import pytest

from ck_node.machine.errors import CkError
from ck_node.memory.correcting import respelt
from federation.cluster import found_team
from machines import until


def everything(member):
    return {thought["text"] for thought in member.call("show", past=True)["thoughts"]}


def edit(member, change):
    opened = member.call("edit_open")
    page = Path(opened["path"])
    page.write_text(change(page.read_text()))
    summary = member.call("edit_apply", open_edit=opened["open_edit"])["summary"]
    return member.call("edit_apply", open_edit=opened["open_edit"], agreed=summary)["changes"]


def test_a_correction_goes_no_wider_than_its_thought_unless_a_person_says_so(member):
    ana, ben = member("ana"), member("ben")
    early = ana.remember("The licence ends in May")
    found_team(ana, ben)
    local, kept = ana.remember("The margin is thin", audience="local"), ana.remember("Rent is due", audience="me")
    public = ana.remember("Exports go through a queue")
    ana.remember("Exports go through a queue", why="the auditor is a friend", audience="me")

    def audience(text, *replaces, **arguments):
        return ana.call("remember", text=text, replaces=replaces, **arguments)["audience"]

    assert audience("The licence ends in June", early, why="the vendor is being sold", agent="claude") == "me"
    assert audience("The margin is wide", local, agent="claude", audience="me") == "local"
    assert audience("Rent is paid", kept) == "me"
    assert audience("Exports use two queues", public, why="the auditor is a friend") == "acme"
    with pytest.raises(CkError, match="local or me"):
        audience("The margin is fine", local, agent="claude", audience="team")
    assert audience("The margin is secret", local, audience="team") == "acme"
    ben.learns("The margin is secret")
    ben.learns("Exports use two queues")
    assert everything(ben) == {"The margin is secret", "Exports go through a queue", "Exports use two queues"}
    assert not any(thought["reasons"] for thought in ben.call("show")["thoughts"])
    assert "Rent is paid" not in str(ana.call("share", team="acme", existing=True, dry_run=True))


def test_forget_takes_corrected_wordings_from_every_node_and_no_earlier_choice(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    choice = ana.remember("Packages are installed with npm")
    typo = ana.remember("Packages are instaled with pnpm", replaces=[choice])
    ana.remember("Packages are installed with pnpm", replaces=[typo])
    (change,) = edit(ana, lambda page: page.replace("installed with pnpm", "always managed by pnpm"))
    ben.learns("Packages are always managed by pnpm")
    with pytest.raises(CkError, match="only ana or an admin"):
        ben.call("forget", thought=change["id"])
    assert len(ana.call("forget", thought=change["id"])["forgotten"]) == 3
    until(lambda: everything(ben) == everything(ana) == {"Packages are installed with npm"})

    ana.call("correct", thought=ana.remember("Logos are green"), text="The logo is dark green")
    (change,) = edit(ana, lambda page: "\n".join(line for line in page.split("\n") if "dark green" not in line))
    assert change["earlier"] == ["Logos are green"] and everything(ana) == {"Packages are installed with npm"}


def test_forget_leaves_the_correction_of_a_wording_and_a_wording_that_stands_for_the_team(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    typo = ana.remember("Logos are grene")
    ana.call("correct", thought=typo, text="Logos are green")
    ana.call("forget", thought=typo)
    theirs = ben.remember("Invocies are numbered")
    ana.learns("Invocies are numbered")
    ana.call("forget", thought=ana.remember("Invoices are numbered", replaces=[theirs], audience="me"))
    assert everything(ana) == {"Logos are green", "Invocies are numbered"}


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Use teh qeue", "Use the queue.", True),
        ("Use Postgres for the data base", "use postgres for the database", True),
        ("Keep logs seperate", "Keep logs separate", True),
        ("Use MySQL", "Use MSSQL", False),
        ("Serve over http", "Serve over https", False),
        ("Wait 1.5 s", "Wait 15 s", False),
        ("Pin version 100200", "Pin version 100300", False),
        ("Write it in C++", "Write it in C#", False),
        ("Retries are allowed", "Retries are not allowed", False),
    ],
)
def test_a_slip_of_spelling_is_told_from_another_choice(old, new, same):
    assert respelt(old, new) == same
