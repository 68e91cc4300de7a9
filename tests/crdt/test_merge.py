from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from ck_crdt.entries import CIRCLE, LOCAL, ME, Draft, Lane, Space
from ck_crdt.members import Purge, Removal
from ck_crdt.merge import Replica
from ck_crdt.thoughts import AUDIENCE, Setting, Statement, Tombstone, thought_id
from crdt.circles import TEAM, Ledger, team
from crdt.simulation.disk import MemoryEntrySet, seal

SPACE = Space("shop", TEAM)
TEXT = "Use Postgres."


def say(author, text=TEXT, after=(), space=SPACE):
    return seal(Draft(space, Statement(author.encode(), text), tuple(entry.id for entry in after)), author.encode())


def forget(author, text=TEXT, nonce=b"", space=SPACE):
    return seal(Draft(space, Tombstone(thought_id(text), nonce)), author.encode())


def merge(replica, *entries):
    change = replica.merge(entries)
    replica.entry_set.store(change)
    replica.adopt(change)
    return change


def holding(*entries, own="mia"):
    replica = Replica(own.encode(), MemoryEntrySet())
    merge(replica, *entries)
    return replica


def sayers(replica):
    return {entry.author.decode() for entry in replica.entry_set.entries(Lane(SPACE))}


def test_planning_a_merge_changes_nothing():
    replica = holding()
    assert replica.merge([*team().entries, say("max")]).added
    assert not replica.entry_set.held
    assert TEAM not in replica.circles


def test_a_strangers_entry_is_refused_until_its_admission_arrives():
    ledger = team()
    replica = holding(*ledger.entries)
    assert merge(replica, say("new")).refused == [say("new")]
    merge(replica, say("new"), ledger.admit("max", "new"))
    assert sayers(replica) == {"new"}


def test_a_members_tombstone_reaches_its_person_and_an_admins_everyone_even_when_revoked():
    ledger = team()
    ledger.enrol("max", "laptop")
    ledger.revoke("founder", "ada")
    replica = holding(*ledger.entries, say("max"), say("laptop"), say("mia"))
    merge(replica, forget("max"))
    assert sayers(replica) == {"mia"}
    assert merge(replica, forget("ada")).erased == [(say("mia"), forget("ada"))]


def test_only_an_entry_that_lists_every_tombstone_comes_back():
    first, second = forget("ada"), forget("ada", nonce=b"again")
    replica = holding(*team().entries, first, say("max"), say("mia", after=[first]))
    assert sayers(replica) == {"mia"}
    merge(replica, second, say("max", after=[first, second]))
    assert sayers(replica) == {"max"}


def test_a_tombstone_stays_in_its_space():
    replica = holding(*team().entries, say("mia"), forget("mia", space=Space("shop", ME)))
    assert sayers(replica) == {"mia"}


def test_an_unknown_type_is_kept_and_forgotten_by_its_envelope():
    poem = replace(say("max"), type="poem", body=None)
    replica = holding(*team().entries, poem)
    assert replica.entry_set.holds(poem)
    assert merge(replica, forget("max")).erased == [(poem, forget("max"))]


def test_a_held_tombstone_reaches_further_when_its_signer_is_promoted():
    ledger = team()
    replica = holding(*ledger.entries, say("mia"), forget("max"))
    assert merge(replica, ledger.grant("founder", "max")).erased == [(say("mia"), forget("max"))]


def test_what_a_void_admin_erased_is_taken_back_from_a_peer():
    ledger = team()
    ledger.enrol("ada", "stolen")
    revocation = ledger.removal("ada", "stolen")
    ledger.enrol("stolen", "puppet")
    replica = holding(*ledger.entries, say("max"), forget("puppet"))
    assert not sayers(replica)
    merge(replica, ledger.sign("ada", revocation), say("max"))
    assert sayers(replica) == {"max"}


def test_a_void_members_entries_sleep_until_it_is_admitted_again_or_they_are_forgotten():
    ledger = team()
    ledger.admit("max", "guest")
    kept, forgotten = say("guest", "Use Redis."), say("guest")
    replica = holding(*ledger.entries, kept, forgotten)
    merge(replica, ledger.sign("ada", Removal(b"max", ())))
    assert not sayers(replica)
    merge(replica, forget("ada"))
    assert replica.entry_set.dormant() == [kept]
    merge(replica, ledger.admit("mia", "guest"))
    assert list(replica.entry_set.entries(Lane(SPACE))) == [kept]
    assert not replica.entry_set.dormant()


def test_a_purge_keeps_the_entries_and_names_the_thoughts_to_view_again():
    ledger = team()
    replica = holding(*ledger.entries, say("max"))
    assert merge(replica, ledger.sign("ada", Purge(b"max", 0, 1))).touched() == {("shop", thought_id(TEXT))}
    assert sayers(replica) == {"max"}


def test_lanes_are_shared_by_audience_with_circles_and_tombstones_first():
    private = [say("mia", space=Space("shop", audience)) for audience in (LOCAL, ME)]
    replica = holding(*team().entries, say("mia"), forget("max"), *private)
    assert replica.shared_lanes(b"max") == [Lane(Space(CIRCLE, TEAM)), Lane(SPACE, tombstones=True), Lane(SPACE)]
    assert replica.shared_lanes(b"stranger") == []


def test_a_node_that_left_offers_the_circle_and_nothing_else():
    ledger = team()
    ledger.leave("mia")
    assert holding(*ledger.entries, say("mia")).shared_lanes(b"max") == [Lane(Space(CIRCLE, TEAM))]
    assert holding(*ledger.entries, say("mia"), own="max").shared_lanes(b"mia") == []


def test_an_unknown_teams_circle_is_taken_from_my_own_device_alone():
    me = Ledger(ME)
    me.pair("mia", "laptop")
    replica = holding(*me.entries, own="laptop")
    assert replica.shares_lane(Lane(Space(CIRCLE, TEAM)), b"mia")
    assert not replica.shares_lane(Lane(Space(CIRCLE, TEAM)), b"max")
    assert not replica.shares_lane(Lane(SPACE), b"mia")


NODES = st.sampled_from(["founder", "ada", "max", "mia", "x"])
TEXTS = st.sampled_from([TEXT, "Use Redis."])


@st.composite
def histories(draw, circle_moves):
    ledger, entries = team(), []
    for move, signer, node in draw(st.lists(st.tuples(st.sampled_from(circle_moves), NODES, NODES), max_size=6)):
        ledger.sign(signer, Removal(node.encode(), ())) if move == "bare" else getattr(ledger, move)(signer, node)
    tombstones = [forget(author, text) for author, text in draw(st.lists(st.tuples(NODES, TEXTS), max_size=4))]
    for author, text in draw(st.lists(st.tuples(NODES, TEXTS), min_size=2, max_size=8)):
        entries.append(say(author, text, [tombstone for tombstone in tombstones if draw(st.booleans())]))
    return ledger.entries, tombstones + entries


def delivered(replica, entries, random):
    """In any order, some twice, in groups of any size."""
    queue = entries + random.choices(entries, k=random.randrange(4))
    random.shuffle(queue)
    while queue:
        size = random.randint(1, 4)
        merge(replica, *queue[:size])
        queue = queue[size:]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(histories(["admit", "enrol", "grant", "revoke"]), st.randoms(use_true_random=True))
def test_within_one_circle_a_single_delivery_in_any_order_gives_one_state(history, random):
    circle, entries = history
    replica = holding(*circle)
    delivered(replica, entries, random)
    assert replica.entry_set.held == holding(*circle, *entries).entry_set.held


@settings(derandomize=True, deadline=None, max_examples=150)
@given(histories(["admit", "enrol", "grant", "revoke", "bare"]), st.randoms(use_true_random=True))
def test_while_the_circle_changes_any_order_and_one_reconciliation_give_one_state(history, random):
    circle, entries = history
    replica, at_once = holding(), holding(*circle, *entries)
    delivered(replica, circle + entries, random)
    # A peer offers again what came before its author's admission, or fell to a tombstone that turned out void.
    merge(replica, *(entry for entry in at_once.entry_set.held.values() if entry.space.project == CIRCLE))
    delivered(replica, list(at_once.entry_set.held.values()), random)
    assert replica.entry_set.held == at_once.entry_set.held
    assert replica.circles == at_once.circles == Replica(b"mia", replica.entry_set).circles


def test_a_share_is_set_aside_with_the_device_that_signed_it():
    ledger = Ledger(ME)
    ledger.pair("mia", "lost")
    removal = ledger.removal("mia", "lost")
    ledger.pair("lost", "stranger")
    share = seal(Draft(Space("shop", ME), Setting(AUDIENCE, TEAM, 1)), b"stranger")
    replica = holding(*ledger.entries, share, say("mia", space=Space("shop", ME)))
    assert replica.shared == {"shop": TEAM}
    assert merge(replica, ledger.sign("mia", removal)).set_aside == [share]
    assert replica.shared == Replica(b"mia", replica.entry_set).shared == {"shop": ME}
