from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_crdt import removals
from ck_crdt.circle import evaluate
from ck_crdt.entries import ME
from ck_crdt.members import Founding, Purge, Rank, Removal
from crdt.circles import TEAM, Ledger, team

EVERYONE = {"founder", "ada", "max", "mia"}


def test_any_member_admits_and_a_stranger_does_not():
    ledger = team()
    ledger.admit("max", "new")
    ledger.admit("stranger", "friend")
    ledger.sign("stranger", Founding("shop", b"recovery"))
    assert ledger.active() == EVERYONE | {"new"}


@pytest.mark.parametrize(
    ("signer", "rank", "result"),
    [
        ("founder", Rank.ADMIN, Rank.ADMIN),
        ("recovery", Rank.FOUNDER, Rank.FOUNDER),
        ("founder", Rank.FOUNDER, Rank.MEMBER),
        ("ada", Rank.ADMIN, Rank.MEMBER),
        ("recovery", Rank.RECOVERY, Rank.MEMBER),
    ],
)
def test_only_a_higher_rank_grants(signer, rank, result):
    ledger = team()
    ledger.grant(signer, "max", rank)
    assert ledger.member("max").rank == result


@pytest.mark.parametrize("signer", [*sorted(EVERYONE), "recovery", "stranger"])
@pytest.mark.parametrize("node", sorted(EVERYONE))
def test_one_removes_lower_ranks_and_oneself(signer, node):
    height = {"stranger": 0, "max": 1, "mia": 1, "ada": 2, "founder": 3, "recovery": 4}
    allowed = signer == node or height[signer] > height[node]
    ledger = team()
    assert ledger.circle().may_remove(signer.encode(), node.encode()) == allowed
    ledger.revoke(signer, node)
    assert ledger.active() == EVERYONE - ({node} if allowed else set())


def test_a_removed_key_cannot_backdate_and_what_it_did_before_stands():
    ledger = team()
    ledger.admit("ada", "before")
    ledger.revoke("ada", "mia")
    ledger.revoke("founder", "ada")
    ledger.admit("ada", "after")
    ledger.revoke("ada", "max")
    ledger.sign("ada", Removal(b"ada", ()))
    assert ledger.active() == {"founder", "max", "before"}
    assert b"after" not in ledger.circle().members


def test_devices_that_remove_each_other_are_both_out_and_a_third_stays():
    ledger = team()
    ledger.enrol("max", "laptop")
    ledger.enrol("max", "desktop")
    unaware = [ledger.removal("laptop", node) for node in ("max", "desktop")]
    ledger.revoke("max", "laptop")
    for removal in unaware:
        ledger.sign("laptop", removal)
    assert ledger.active() == EVERYONE - {"max"} | {"desktop"}


def test_puppets_fall_with_the_stolen_device_and_so_do_their_removals():
    ledger = team()
    ledger.enrol("ada", "stolen")
    revocation = ledger.removal("ada", "stolen")
    ledger.enrol("stolen", "puppet")
    ledger.enrol("puppet", "second puppet")
    ledger.revoke("second puppet", "max")
    assert "max" not in ledger.active()
    ledger.sign("ada", revocation)
    assert ledger.active() == EVERYONE


@pytest.mark.parametrize("agreed", [True, False])
def test_a_stolen_device_cannot_shed_the_person_who_may_revoke_it(agreed):
    ledger = team()
    ledger.admit("max", "stolen", own=True)
    if agreed:
        ledger.agree("stolen", "max")
    ledger.admit("stolen", "puppet")
    ledger.admit("puppet", "stolen", own=True)
    ledger.agree("stolen", "puppet", version=9)
    assert ledger.circle().may_remove(b"max", b"stolen")
    ledger.revoke("max", "stolen")
    assert ledger.member("stolen").revoked


def test_a_claim_on_someone_elses_device_gives_nothing():
    ledger = team()
    ledger.admit("max", "laptop", own=True)
    for node in "laptop", "ada", "founder":
        ledger.admit("mia", node, own=True)
        ledger.revoke("mia", node)
        assert not ledger.circle().reaches(b"mia", node.encode())
    assert ledger.active() == EVERYONE | {"laptop"}
    assert ledger.member("mia").rank == Rank.MEMBER


def test_an_inviter_cannot_take_the_rank_of_its_invitee():
    ledger = team()
    ledger.admit("max", "guest")
    ledger.grant("founder", "guest")
    ledger.admit("max", "guest", own=True)
    ledger.revoke("max", "guest")
    assert ledger.member("max").rank == Rank.MEMBER
    assert ledger.member("guest").active


def test_agreeing_to_a_claim_that_was_never_made_gives_nothing():
    ledger = team()
    ledger.agree("max", "founder")
    assert ledger.member("max").rank == Rank.MEMBER


def test_an_inviter_cannot_void_an_admin_by_leaving():
    ledger = team()
    ledger.admit("max", "guest")
    ledger.grant("founder", "guest")
    ledger.admit("guest", "friend")
    ledger.sign("max", replace(ledger.removal("max", "max", departure=True), keeps=()))
    assert ledger.active() == EVERYONE - {"max"} | {"guest", "friend"}
    ledger.leave("guest")
    assert ledger.active() == EVERYONE - {"max"} | {"friend"}


def test_a_key_that_left_cannot_undo_that_by_removing_its_inviter():
    ledger = team()
    ledger.admit("max", "guest")
    ledger.enrol("guest", "laptop")
    ledger.grant("founder", "guest")
    ledger.leave("laptop")
    ledger.sign("laptop", Removal(b"max", ()))
    ledger.sign("laptop", Removal(b"guest", ()))
    assert ledger.active() == EVERYONE | {"guest"}


@pytest.mark.parametrize("node", ["max", "founder"])
def test_leaving_ends_an_admission_and_revoking_ends_the_key(node):
    ledger = team()
    for _ in range(2):
        ledger.leave(node)
        ledger.admit(node, node)
        assert ledger.active() == EVERYONE - {node}
        ledger.admit("mia", node)
        assert ledger.active() == EVERYONE
    ledger.revoke("recovery", node)
    ledger.admit("mia", node)
    assert ledger.active() == EVERYONE - {node}


def test_a_founder_who_left_cannot_found_the_team_again():
    ledger = team()
    ledger.leave("founder")
    ledger.entries.append(replace(ledger.entries[0], id=bytes(32)))
    assert ledger.active() == EVERYONE - {"founder"}


def test_the_recovery_key_replaces_the_founders_lost_laptop():
    ledger = team()
    ledger.revoke("recovery", "founder")
    ledger.admit("recovery", "new laptop")
    ledger.grant("recovery", "new laptop", Rank.FOUNDER)
    for node in "new laptop", "ada", "recovery", "founder":
        ledger.sign("founder", Removal(node.encode(), ()))
    ledger.grant("new laptop", "max")
    assert ledger.active() == EVERYONE - {"founder"} | {"new laptop"}
    assert ledger.member("ada").rank == ledger.member("max").rank == Rank.ADMIN


def test_the_founders_second_device_revokes_the_first():
    ledger = team()
    ledger.enrol("founder", "desktop")
    ledger.revoke("desktop", "founder")
    ledger.revoke("founder", "ada")
    ledger.grant("founder", "mia")
    assert ledger.active() == EVERYONE - {"founder"} | {"desktop"}
    assert [ledger.member(node).rank for node in ("desktop", "mia")] == [Rank.FOUNDER, Rank.MEMBER]


def test_a_revocation_holds_when_a_void_key_is_admitted_again():
    ledger = team()
    revocation = ledger.removal("founder", "max")
    ledger.admit("max", "puppet")
    ledger.revoke("ada", "puppet")
    ledger.sign("founder", revocation)
    ledger.admit("mia", "puppet")
    assert ledger.member("puppet").revoked


def test_a_lower_rank_cannot_lift_a_purge():
    ledger = team()
    ledger.enrol("max", "laptop")
    ledger.sign("mia", Purge(b"max", 0, 1))
    ledger.sign("ada", Purge(b"laptop", 5, 1))
    ledger.sign("max", Purge(b"laptop", 5, 99, lifted=True))
    assert ledger.circle().purged == {b"laptop": 5}
    ledger.sign("ada", Purge(b"laptop", 5, 100, lifted=True))
    assert ledger.circle().purged == {}


def test_two_me_circles_become_one_from_every_side():
    ledger = Ledger(ME)
    ledger.pair("a", "b")
    ledger.pair("c", "d")
    assert (ledger.active("a"), ledger.active("d"), ledger.active("e")) == ({"a", "b"}, {"c", "d"}, {"e"})
    ledger.pair("b", "c")
    assert all(ledger.active(own) == set("abcd") for own in "abcd")


def test_revoking_the_device_through_which_others_joined_keeps_them():
    ledger = Ledger(ME)
    for node in "abc":
        ledger.pair("hub", node)
    unaware = ledger.removal("hub", "a")
    ledger.revoke("a", "hub")
    ledger.pair("hub", "puppet")
    assert all(ledger.active(own) == set("abc") for own in ("a", "b", "c", "hub"))
    ledger.sign("hub", unaware)
    assert all(ledger.active(own) == set("bc") for own in "abc")


def test_honest_removals_cost_a_roster_for_each_rank_however_many_they_are(monkeypatch):
    ledger = team()
    for index in range(200):
        ledger.enrol(f"p{index - 1}", f"p{index}") if index % 2 else ledger.admit("max", f"p{index}")
    circle = ledger.circle()
    for index in range(0, 60, 2):
        signer = ["founder", "ada", f"p{index}", f"p{index + 1}"][index // 2 % 4]
        ledger.sign(signer, circle.removal(f"p{index}".encode(), departure=signer == f"p{index}"))
    built, roster = [], removals.Roster
    monkeypatch.setattr(removals, "Roster", lambda *arguments: built.append(1) or roster(*arguments))
    members = evaluate(TEAM, b"", ledger.entries).members
    assert sum(not member.active for member in members.values()) == 30
    assert len(built) <= len(Rank)


NODES = st.sampled_from([*sorted(EVERYONE), "x", "y"])
MOVES = st.lists(st.tuples(st.sampled_from(["admit", "enrol", "grant", "honest", "bare"]), NODES, NODES), max_size=14)


def play(ledger, moves):
    for move, signer, node in moves:
        if move == "honest":
            ledger.revoke(signer, node)
        elif move == "bare":
            ledger.sign(signer, Removal(node.encode(), ()))
        else:
            getattr(ledger, move)(signer, node)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(MOVES, st.randoms(use_true_random=False))
def test_any_tangle_settles_to_one_circle_in_any_order(moves, random):
    ledger = team()
    play(ledger, moves)
    assert evaluate(TEAM, b"x", random.sample(ledger.entries, len(ledger.entries))) == ledger.circle("y")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(MOVES)
def test_nothing_that_revoked_keys_and_their_puppets_sign_changes_who_is_in(moves):
    ledger = team()
    ledger.revoke("founder", "ada")
    ledger.revoke("founder", "max")
    play(ledger, [(move, signer, node) for move, signer, node in moves if signer not in ("founder", "mia")])
    assert ledger.active() == {"founder", "mia"}
    assert ledger.member("mia").rank == Rank.MEMBER
