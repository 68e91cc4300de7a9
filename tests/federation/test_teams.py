import time

import pytest

from ck_node.machine import times
from ck_node.machine.errors import CkError
from federation.cluster import cause, found_team
from machines import until

FOUNDER, ADMIN, MEMBER = (("active", rank) for rank in ("founder", "admin", "member"))


def test_devices_follow_their_person_into_a_team_and_out_of_it(member):
    ana, ben, desk, phone = member("ana"), member("ben"), member("ben-desk"), member("ben-late")
    ben.admits(desk)
    ben.remember("I prefer short commit messages")
    found_team(ana, ben)
    desk.admits(phone)
    ana.remember("Exports go through a queue")
    phone.learns("Exports go through a queue")
    ana.call("team_admin", who="ben")
    until(lambda: ana.members() == {"ana": FOUNDER, "ben": ADMIN, "ben-desk": ADMIN, "ben-late": ADMIN})
    ana.syncs_with(ben, desk, phone)
    assert ana.texts() == {"Exports go through a queue"}

    left = desk.call("leave")
    assert left["delivered"] and len(left["devices"]) == 3
    for one in (ana, ben, phone):
        until(lambda one=one: [state for state, _ in one.members().values()].count("left") == 3)
    ana.remember("Prices are stored in cents")
    ben.remember("Invoices are rendered by WeasyPrint")
    phone.learns("Invoices are rendered by WeasyPrint")
    until(lambda: set(phone.peers()) == {"ben", "ben-desk"})
    assert ana.peers() == {} and "Prices are stored in cents" not in phone.texts()

    ana.admits(ben, "acme")
    phone.learns("Prices are stored in cents")
    assert "Invoices are rendered by WeasyPrint" not in ana.texts()


@pytest.mark.slow
def test_a_departure_is_delivered_when_a_member_comes_back(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    ana.stop()
    ben.sees(ana, lambda peer: peer["state"] == "offline")
    assert not ben.call("leave", team="acme")["delivered"]
    assert "has not heard" in ben.peers()["ana"]["problem"]["cause"]
    ana.start()
    until(lambda: ana.members()["ben"] == ("left", "member"))
    until(lambda: not ben.peers())


def test_teams_do_not_see_each_other(member):
    ana, ben, cem = member("ana"), member("ben"), member("cem")
    found_team(ana, ben)
    ana.remember("Exports go through a queue")
    found_team(ana, cem, name="other")
    ana.remember("Prices are stored in cents")
    ana.syncs_with(ben, cem)
    assert (ben.texts(), cem.texts()) == ({"Exports go through a queue"}, {"Prices are stored in cents"})
    assert (set(ben.peers()), set(cem.peers())) == ({"ana"}, {"ana"})
    assert ben.node.federation.address_book.addresses(cem.store.own) == {}

    ana.admits(ben, "other")
    ana.call("revoke", node="ben", team="acme")
    until(lambda: ben.members()["ben"] == ("revoked", "member"))
    assert ben.members("other")["ben"] == MEMBER
    ben.syncs_with(ana)


def test_a_lost_device_is_revoked_everywhere_and_learns_why(member):
    ana, ben, lost = member("ana"), member("ben"), member("ben-lost")
    ben.admits(lost)
    found_team(ana, ben)
    until(lambda: lost.call("status")["audience"] == "acme")
    lost.remember("Exports go through a queue")
    ana.learns("Exports go through a queue")
    with pytest.raises(CkError, match="ask an admin"):
        ben.call("revoke", node="ana")

    assert ben.call("revoke", node=lost.id[:8])["circles"] == ["me", "acme"]
    for other in (ana, ben):
        assert lost.sees(other, lambda peer: peer["problem"] and peer["problem"]["stage"] == "trust")
    assert "revoked" in lost.peers()["ana"]["problem"]["cause"]
    lost.remember("Deploy straight to production")
    ana.remember("Prices are stored in cents")
    ben.learns("Prices are stored in cents")
    assert ana.texts() == ben.texts() == {"Exports go through a queue", "Prices are stored in cents"}
    assert "Prices are stored in cents" not in lost.texts()
    with pytest.raises(CkError, match="revoked"):
        ana.admits(lost, "acme")

    ana.call("revoke", node="ben-lost", purge=True, since="2999-01-01")
    assert "Exports go through a queue" in ana.texts()
    ana.call("revoke", node="ben-lost", purge=True)
    until(lambda: "Exports go through a queue" not in ben.texts())
    with pytest.raises(CkError, match="higher rank"):
        ben.call("revoke", node="ben-lost", lift_purge=True)
    ana.call("revoke", node="ben-lost", lift_purge=True)
    ben.learns("Exports go through a queue")


def test_a_person_is_revoked_with_all_devices_and_those_whom_they_invited_stay(member):
    ana, ben, desk, cem = member("ana"), member("ben"), member("ben-desk"), member("cem")
    found_team(ana, ben)
    ben.admits(desk)
    ben.admits(cem, "acme")
    ana.syncs_with(ben, desk, cem)
    assert [other["name"] for other in ana.call("revoke", node="ben", dry_run=True)["other_devices"]] == ["ben-desk"]
    ana.call("revoke", node="ben", person=True)
    until(lambda: set(cem.peers()) == {"ana"})
    assert cem.members()["cem"] == MEMBER


def test_a_team_survives_the_loss_of_its_founders_only_laptop(member):
    lost, ben, new = member("ana-lost"), member("ben"), member("ana-new")
    key = found_team(lost, ben)["recovery_key"]
    lost.stop()
    assert not any(key.encode() in file.read_bytes() for file in lost.home.root.rglob("*") if file.is_file())
    ben.admits(new, "acme")
    with pytest.raises(CkError, match="only a founder"):
        new.call("team_admin", who="ben")
    with pytest.raises(CkError, match="no team that this node is in"):
        new.call("team_recover", key=ben.call("team_create", name="other")["recovery_key"], founder="ana-new")
    with pytest.raises(CkError, match="several members"):
        new.call("team_recover", key=key, founder="ana")

    new.call("team_recover", key=key, revoke=["ana-lost"], founder="ana-new")
    new.call("team_admin", who="ben")
    until(lambda: ben.members() == {"ana-lost": ("revoked", "founder"), "ana-new": FOUNDER, "ben": ADMIN})
    lost.start()
    lost.sees(ben, lambda peer: "revoked" in cause(peer))


def invited(result):
    return {(one["name"], one["circle"]): one["ended"] for one in result["invited"]}


def test_a_purge_ends_the_admissions_made_since_its_date_however_they_are_dated(member):
    ana, ben, old, thief, friend = (member(name) for name in ("ana", "ben", "old", "thief", "friend"))
    found_team(ana, ben)
    ben.admits(old, "acme")
    until(lambda: "old" in ana.members())
    ana.node.federation.membership.enrol()
    since = times.iso(time.time())
    ben.stop()
    ben.start(clock=lambda: time.time() - 400 * 86_400)
    ben.admits(thief, "acme")
    thief.admits(friend, "acme")
    friend.call("share", team="acme")
    friend.remember("Deploy straight to production")
    ana.learns("Deploy straight to production")

    plain = ana.call("revoke", node="ben", dry_run=True)
    assert invited(plain) == {("old", "acme"): False, ("thief", "acme"): False}
    done = ana.call("revoke", node="ben", purge=True, since=since)
    assert invited(done) == {("old", "acme"): False, ("thief", "acme"): True, ("friend", "acme"): True}
    until(lambda: set(old.members()) == {"ana", "ben", "old"})
    ana.remember("Prices are stored in cents")
    old.learns("Prices are stored in cents")
    assert ana.texts() == {"Prices are stored in cents"} and set(ana.peers()) == {"old"}
    assert "Prices are stored in cents" not in thief.texts() | friend.texts()

    ana.admits(friend, "acme")
    friend.learns("Prices are stored in cents")
    ana.learns("Deploy straight to production")


def test_purging_the_device_that_let_me_in_keeps_me_in_and_ends_what_it_paired_with(member):
    ana, lost, desk, thief = member("ana"), member("ben-lost"), member("ben-desk"), member("ben-thief")
    found_team(ana, lost)
    lost.admits(desk)
    until(lambda: "ben-desk" in ana.members())
    lost.admits(thief)
    until(lambda: "ben-thief" in desk.members() and "ben-thief" in ana.members())
    desk.syncs_with(ana, lost, thief)
    lost.stop()
    thief.stop()
    done = desk.call("revoke", node="ben-lost", purge=True)
    assert invited(done) == {("ben-thief", "me"): True, ("ben-thief", "acme"): True}
    until(lambda: {name for name, (state, _) in ana.members().items() if state == "active"} == {"ana", "ben-desk"})
    assert ana.members()["ben-lost"][0] == "revoked"


def test_an_admin_is_demoted_and_raised_again(member):
    ana, ben, cem, dan = member("ana"), member("ben"), member("cem"), member("dan")
    found_team(ana, ben, cem, dan)
    ana.call("team_admin", who="ben")
    until(lambda: ben.members().get("ben") == ADMIN and "dan" in ben.members())
    with pytest.raises(CkError, match="only a founder"):
        ben.call("team_demote", who="ben")
    ben.call("revoke", node="dan")
    until(lambda: ana.members()["dan"][0] == "revoked")
    said = cem.remember("Exports go through a queue")
    ben.learns("Exports go through a queue")

    assert ana.call("team_demote", who="ben")["rank"] == "member"
    until(lambda: ben.members()["ben"] == MEMBER)
    assert ana.members()["dan"][0] == "revoked"
    with pytest.raises(CkError, match="ask an admin"):
        ben.call("revoke", node="cem")
    with pytest.raises(CkError, match="only cem or an admin"):
        ben.call("forget", thought=said)
    assert "Exports go through a queue" in ben.texts()
    ana.call("team_admin", who="ben")
    until(lambda: cem.members()["ben"] == ADMIN)
