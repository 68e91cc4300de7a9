"""A restored choice does not simply stand beside its successor."""


def test_a_restored_choice_is_in_conflict_with_what_now_stands_in_its_place(ana):
    mysql = ana.member.remember("Orders live in MySQL")
    postgres = ana.member.remember("Postgres holds the orders", replaces=[mysql])
    sqlite = ana.member.remember("One SQLite file is the shop's database", replaces=[postgres])
    assert [rival["id"] for rival in ana.call("undo", thought=mysql)["conflicts"]] == [sqlite]
    assert len(ana.call("conflicts")["conflicts"]) == 1
    assert ana.call("undo", thought=mysql, what="link")["conflicts"] == [] and len(ana.current()) == 2


def test_a_restored_wording_ends_its_correction(ana):
    first = ana.member.remember("Orders live in MySQL")
    ana.call("correct", thought=first, text="Orders live in MySQL 8")
    ana.call("undo", thought=first)
    assert ana.current() == {"Orders live in MySQL"}
