"""A quick share of the seeds (CK_SIMULATION_SEEDS sets how many), and proof that the simulation notices a bad merge."""

import os
from collections import Counter
from dataclasses import replace

import pytest

from ck_crdt import merge
from ck_crdt.circle import Circle
from ck_crdt.entries import ME
from ck_crdt.members import Rank
from ck_crdt.merge import Replica
from ck_crdt.roster import Roster
from ck_crdt.view import Thought, acceptance_prefix
from crdt.simulation import events
from crdt.simulation.checks import Violation
from crdt.simulation.run import run
from crdt.simulation.world import World

SEEDS = int(os.environ.get("CK_SIMULATION_SEEDS", 40 if os.environ.get("CK_TEST_FULL") else 10))
SEEDS_TO_CATCH_A_BREAK = 60


def test_every_seed_keeps_every_promise():
    seen = Counter()
    for seed in range(SEEDS):
        world = World(seed)
        try:
            run(world)
        except AssertionError as error:
            pytest.fail(f"{error}; see `python -m tests.crdt.simulation --trace {seed}`")
        seen += world.seen
    if SEEDS >= 40:
        assert all(seen[event.__name__] for event in events.WEIGHTS), "some event never happened"
        outcomes = "erased", "set_aside", "remembered again", "accepted", "pairs that share a team"
        assert all(seen[outcome] for outcome in outcomes)


def test_a_seed_always_tells_the_same_story():
    first, second = World(1), World(1)
    run(first)
    run(second)
    assert (first.story, first.seen) == (second.story, second.seen)


def with_change(edit):
    def broken(replica, entries, planned=Replica.merge):
        change = planned(replica, entries)
        edit(change)
        return change

    return Replica, "merge", broken


def unknown_types_are_dropped(change):
    change.added = [entry for entry in change.added if entry.body is not None]


def held_entries_are_never_erased(change):
    change.erased = []


def void_members_keep_their_entries(change):
    change.set_aside = []


def ignoring_after(tombstone, entry, circle, removes=merge.removes):
    return removes(tombstone, replace(entry, after=()), circle)


def without_held_tombstones(replica, before, after, change, reconsider=Replica._reconsider):
    reconsider(replica, before, after, change)
    return []


def by_any_mark(thought, said):
    return any(mark.body.id.startswith(acceptance_prefix(said)) for mark in thought.marks)


def nothing_is_recast(change):
    change.recast = set()


def keeping_a_demoted_rank(roster, entry):
    return max(roster.rank(entry.author), Rank.ADMIN if roster.charter.ended_grants else Rank.MEMBER)


BREAKS = {
    "a teammate accepts for me": ((Thought, "accepted", by_any_mark), {"reading"}),
    "a purge or a `share` changes no record": (with_change(nothing_is_recast), {"reading"}),
    "a demoted admin still removes": ((Roster, "signing_rank", keeping_a_demoted_rank), {"membership"}),
    "unknown types are dropped": (with_change(unknown_types_are_dropped), {"traffic", "durability"}),
    "held entries are never erased": (with_change(held_entries_are_never_erased), {"traffic", "forgetting"}),
    "void members keep their entries": (with_change(void_members_keep_their_entries), {"traffic", "membership"}),
    "tombstones remove nothing": ((merge, "removes", lambda *_: False), {"forgetting"}),
    "a forgotten thought cannot be said again": ((merge, "removes", ignoring_after), {"durability"}),
    "every member's tombstone reaches everyone": ((Circle, "reaches", lambda *_: True), {"durability"}),
    "a tombstone's reach never grows": ((Replica, "_reconsider", without_held_tombstones), {"traffic", "forgetting"}),
    "`me` goes to anyone": ((Replica, "shares", lambda _, audience, peer: audience == ME), {"audience"}),
}


@pytest.mark.parametrize("name", BREAKS)
@pytest.mark.slow
def test_breaking_merge_fails_the_simulation(name, monkeypatch):
    patch, promises = BREAKS[name]
    monkeypatch.setattr(*patch)
    with pytest.raises(Violation) as caught:
        for seed in range(SEEDS_TO_CATCH_A_BREAK):
            run(World(seed))
    assert caught.value.promise in promises
