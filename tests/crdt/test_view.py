from hypothesis import given, settings
from hypothesis import strategies as st

from ck_crdt import drafts
from ck_crdt.entries import LOCAL, ME, Draft, Space, subjects
from ck_crdt.members import Purge
from ck_crdt.thoughts import Mark, Reason, Replacement, Setting, Statement, Tombstone, thought_id
from ck_crdt.view import settings as latest_settings
from ck_crdt.view import view
from crdt.circles import TEAM, Ledger, team
from crdt.simulation.disk import seal

TEXTS = ["Use Postgres.", "Use SQLite.", "Use MySQL."]
A, B, C = map(thought_id, TEXTS)
TEXT_OF = dict(zip((A, B, C), TEXTS, strict=True))
SPACE = Space("shop", TEAM)


class Memory:
    """Entries, written one second apart."""

    def __init__(self):
        self.entries, self.now = [], 0
        self.circles = {TEAM: team().circle(), ME: Ledger(ME).circle("mia"), LOCAL: Ledger(LOCAL).circle("mia")}

    def tick(self):
        self.now += 1
        return self.now.to_bytes(2)

    def write(self, written, author=b"mia"):
        self.entries += [seal(draft, author) for draft in written]

    def view(self, thought, as_of=None):
        return view(thought, (entry for entry in self.entries if thought in subjects(entry)), self.circles, as_of)

    def current(self, as_of=None):
        return {thought for thought in TEXT_OF if self.view(thought, as_of).current}

    def say(self, thought, audience=TEAM, author=b"mia"):
        self.write([Draft(Space("shop", audience), Statement(self.tick(), TEXT_OF[thought], at=self.now))], author)

    def ending(self, old, new):
        replacement = Replacement(self.tick(), old, (), new, self.now)
        return drafts.ending(replacement, self.view(old).standing, self.view(new).audiences)

    def undo(self, act):
        self.tick()
        self.write(drafts.retracting(act, self.now))


def test_a_thought_has_one_id_however_its_text_is_encoded():
    assert thought_id(" café\r\nau lait\n") == thought_id("cafe\u0301\nau lait") != thought_id("Café\nau lait")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from([A, B, C]), min_size=1, max_size=8), st.randoms(use_true_random=False))
def test_the_last_choice_is_current_and_as_of_shows_each_earlier_one(choices, random):
    memory, history = Memory(), []
    for choice in choices:
        memory.say(choice)
        for old in memory.current() - {choice}:
            memory.write(memory.ending(old, choice))
        history.append((memory.now, choice))
    views = [memory.view(thought) for thought in TEXT_OF]
    random.shuffle(memory.entries)
    assert [memory.view(thought) for thought in TEXT_OF] == views
    assert memory.current() == {choices[-1]}
    assert memory.current(as_of=0) == set()
    assert all(memory.current(as_of=time) == {choice} for time, choice in history)
    assert not any(thought.disputes for thought in views)


def test_a_replacement_spares_a_statement_that_it_did_not_know():
    memory = Memory()
    memory.say(A)
    memory.say(B)
    replacement = memory.ending(A, B)
    memory.say(A, author=b"max")
    memory.write(replacement)
    assert memory.current() == {A, B}


def test_two_replacements_of_one_statement_conflict_until_one_is_undone():
    memory = Memory()
    for thought in A, B, C:
        memory.say(thought)
    memory.write(memory.ending(A, B) + memory.ending(A, C))
    assert (memory.current(), memory.view(A).disputes) == ({B, C}, [(min(B, C), max(B, C))])
    memory.undo(memory.view(C).replaces[0])
    assert (memory.current(), memory.view(A).disputes) == ({B, C}, [])
    before = memory.now
    memory.undo(memory.view(A).replaced_by[0])
    assert (memory.current(), memory.current(as_of=before)) == ({A, B, C}, {B, C})


def test_undoing_a_reason_that_quotes_a_third_thought_clears_both_of_its_ends():
    memory = Memory()
    reason = Reason(b"r", A, B, "contradicts")
    memory.write([Draft(SPACE, reason, quotes=(bytes(32),))])
    assert memory.view(A).disputes == memory.view(B).disputes == [(min(A, B), max(A, B))]
    memory.undo(memory.view(A).reasons[0])
    assert memory.view(A).reasons == memory.view(B).reasons == []


def test_a_mark_goes_to_every_audience_and_one_undo_lifts_it():
    memory = Memory()
    memory.say(A, ME)
    memory.say(A, TEAM)
    memory.write(drafts.marking(Mark(b"m", A, "archive"), memory.view(A)))
    (mark,) = memory.view(A).marks
    assert mark.audiences == {ME, TEAM}
    memory.undo(mark)
    assert not memory.view(A).marked("archive")
    assert {entry.space.audience for entry in memory.entries if entry.type == "retraction"} == {ME, TEAM}


def test_a_team_hears_nothing_of_a_private_replacement_or_statement():
    memory = Memory()
    memory.say(A, TEAM)
    memory.say(A, LOCAL)
    memory.say(B, ME)
    memory.say(C, TEAM)
    shared, local = (signed.body.id for signed in memory.view(A).statements)
    assert {d.space.audience: d.body.ends for d in memory.ending(A, B)} == {ME: (shared,), LOCAL: (local,)}
    assert {d.space.audience: d.body.ends for d in memory.ending(A, C)} == {TEAM: (shared,), LOCAL: (local,)}


def test_a_purge_hides_from_its_date_on():
    memory, ledger = Memory(), team()
    memory.say(A, author=b"max")
    memory.say(B, author=b"max")
    memory.say(C)
    ledger.sign("ada", Purge(b"max", 2, 1))
    memory.circles[TEAM] = ledger.circle()
    assert memory.current() == {A, C}


def test_tombstones_go_only_where_they_remove_something():
    memory = Memory()
    memory.say(A, ME)
    memory.say(A, TEAM, author=b"max")
    written, beyond = drafts.forgetting(Tombstone(A, b""), memory.entries, b"mia", memory.circles)
    assert [draft.space.audience for draft in written] == [ME]
    assert [entry.author for entry in beyond] == [b"max"]


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.permutations([(TEAM, 1), (TEAM, 2), (ME, 2)]))
def test_the_highest_version_of_a_setting_counts_and_a_tie_stays_private(values):
    entries = [seal(Draft(SPACE, Setting("audience", value, version)), b"mia") for value, version in values]
    assert latest_settings(entries)["audience"].value == ME
