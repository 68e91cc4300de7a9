"""Which entries a write consists of, and which space each goes to.

An entry goes only where everyone who gets it may see all that it refers to.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ck_crdt.circle import Circle
from ck_crdt.entries import LOCAL, ME, Draft, Entry, Space, narrowest, subjects
from ck_crdt.merge import removes
from ck_crdt.thoughts import Act, Mark, Reason, Replacement, Retraction, Statement, Tombstone
from ck_crdt.view import Signed, Thought


def known_tombstones(entries: Iterable[Entry]) -> tuple[bytes, ...]:
    """The `after` of an explicit write about thoughts that these entries concern."""
    return tuple(sorted({entry.id for entry in entries if isinstance(entry.body, Tombstone)}))


def spaces(statements: Iterable[Signed[Statement]]) -> set[Space]:
    return {entry.space for statement in statements for entry in statement.entries}


def meeting(held: Iterable[Space], audiences: Iterable[str]) -> set[Space]:
    """Where to write about something held in `held` and something known to `audiences`."""
    audiences = set(audiences)
    found = set()
    for space in held:
        options = {narrowest(space.audience, other) for other in audiences} or {space.audience}
        widest = next(audience for audience in (space.audience, ME, LOCAL) if audience in options)
        found.add(Space(space.project, widest))
    return found


def ending(replacement: Replacement, statements: Sequence[Signed[Statement]], audiences: Iterable[str]) -> list[Draft]:
    """End `statements` in favour of a thought that `audiences` know (none, if nothing takes their place).

    Each space hears only of the statements that it may see. The drafts share an id, so one retraction undoes them all.
    """
    audiences, ends = set(audiences), defaultdict(list)
    for statement in statements:
        for space in meeting(spaces([statement]), audiences):
            ends[space].append(statement.body.id)
    return [Draft(space, replace(replacement, ends=tuple(ids))) for space, ids in sorted(ends.items())]


def linking(reason: Reason, source: Iterable[Space], audiences: Iterable[str], after: tuple[bytes, ...]) -> list[Draft]:
    return [Draft(space, reason, after) for space in sorted(meeting(source, audiences))]


def marking(mark: Mark, thought: Thought) -> list[Draft]:
    return [Draft(space, mark) for space in sorted(spaces(thought.statements))]


def retracting(act: Signed[Act], at: float) -> list[Draft]:
    body = act.body
    # A reason's subjects include the thoughts that it merely quotes; it is shown under its two ends.
    thoughts = {body.source, body.target} if isinstance(body, Reason) else subjects(replace(act.entries[0], about=()))
    retraction = Retraction(body.id, tuple(sorted(thoughts)), at)
    return [Draft(space, retraction) for space in sorted({entry.space for entry in act.entries})]


def forgetting(
    tombstone: Tombstone, entries: Iterable[Entry], own: bytes, circles: Mapping[str, Circle]
) -> tuple[list[Draft], list[Entry]]:
    """Tombstones for the spaces that hold the thought, and the entries that they cannot reach.

    No other space gets one, since a guess at the text can be tested against its hash. A demoted admin's would still
    erase anyone's statement, so none is written where another person has one.
    """
    held = [entry for entry in entries if tombstone.thought in entry.about]
    spared = {
        entry.space
        for entry in held
        if isinstance(entry.body, Statement) and entry.about[0] == tombstone.thought
        if (circle := circles[entry.space.audience]).is_demoted(own) and not circle.same_person(own, entry.author)
    }
    reached, beyond = set(), []
    for entry in held:
        trial = Entry(b"", entry.space, own, "", (), (), tombstone)
        if entry.space not in spared and removes(trial, entry, circles[entry.space.audience]):
            reached.add(entry.space)
        else:
            beyond.append(entry)
    return [Draft(space, tombstone) for space in sorted(reached)], beyond
