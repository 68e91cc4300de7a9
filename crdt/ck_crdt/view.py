"""What a thought's entries add up to. The result depends on the set alone, never on its order or on a clock."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from ck_crdt.circle import Circle
from ck_crdt.entries import GLOBAL, LOCAL, ME, Entry
from ck_crdt.thoughts import (
    ACCEPT,
    BACKS,
    Act,
    Mark,
    Reason,
    Replacement,
    Retraction,
    Setting,
    Statement,
    derived_id,
    thought_id,
)

B = TypeVar("B", bound=Statement | Act, covariant=True)


@dataclass(frozen=True)
class Signed(Generic[B]):
    """A statement or an act, and the entries that carry it: one for each audience and signer.

    Where they differ, `body` is the earliest, and ours before another team's.
    """

    body: B
    entries: list[Entry]

    @property
    def audiences(self) -> set[str]:
        return {entry.space.audience for entry in self.entries}


@dataclass(slots=True)
class Thought:
    """Every list is oldest first, and leaves out what was retracted or purged."""

    id: bytes
    statements: list[Signed[Statement]] = field(default_factory=list)
    reasons: list[Signed[Reason]] = field(default_factory=list)  # from it and to it
    replaced_by: list[Signed[Replacement]] = field(default_factory=list)
    replaces: list[Signed[Replacement]] = field(default_factory=list)
    marks: list[Signed[Mark]] = field(default_factory=list)
    deferred: list[Signed[Replacement]] = field(default_factory=list)  # of it and by it: they await a merge
    undone: list[tuple[Replacement, Retraction]] = field(default_factory=list)  # replacements of it and by it
    outside: set[bytes] = field(default_factory=set)  # the statements that only other teams hold, and I did not accept

    @property
    def standing(self) -> list[Signed[Statement]]:
        if not self.replaced_by:
            return self.statements
        ended = {statement for replacement in self.replaced_by for statement in replacement.body.ends}
        return [statement for statement in self.statements if statement.body.id not in ended]

    @property
    def current(self) -> bool:
        return bool(self.standing)

    @property
    def lead(self) -> Signed[Statement]:
        """The statement that speaks for it: ours, a person's over an agent's, a stated over a captured, the latest.

        Backing a thought does not make it one's own, even where nothing else of it stands.
        """
        if len(self.statements) == 1:
            return self.statements[0]
        standing = self.standing

        def rank(said: Signed[Statement]) -> tuple[bool, bool, bool, bool, float]:
            body = said.body
            return body.id not in self.outside, BACKS not in body.details, body.by_user, not body.captured, body.at

        return max(standing if any(BACKS not in s.body.details for s in standing) else self.statements, key=rank)

    @property
    def describing(self) -> list[Signed[Statement]]:
        """The statements whose files and symbols are the thought's. Another team adds none to a thought of ours."""
        if not self.outside or self.lead.body.id in self.outside:
            return self.statements
        return [said for said in self.statements if said.body.id not in self.outside]

    def accepted(self, said: Signed[Statement | Reason]) -> bool:
        mine = (mark.body for mark in self.marks if mark.body.mark == ACCEPT and mark.audiences <= {ME, LOCAL})
        return any(mark.id.startswith(acceptance_prefix(said)) for mark in mine)

    @property
    def text(self) -> str:
        return self.statements[0].body.text

    @property
    def audiences(self) -> set[str]:
        return {audience for statement in self.statements for audience in statement.audiences}

    def marked(self, mark: str) -> bool:
        return any(signed.body.mark == mark for signed in self.marks)

    @property
    def acts(self) -> list[Signed[Act]]:
        acts: list[Signed[Act]] = [*self.reasons, *self.replaced_by, *self.replaces, *self.deferred, *self.marks]
        return sorted(acts, key=lambda act: (act.body.at, act.body.id))

    @property
    def disputes(self) -> list[tuple[bytes, bytes]]:
        """Pairs of thoughts that are in conflict for as long as both are current."""
        pairs = {(r.body.source, r.body.target) for r in self.reasons if r.body.relation == "contradicts"}
        for index, first in enumerate(self.replaced_by):
            for second in self.replaced_by[:index]:
                if first.body.by and second.body.by and set(first.body.ends) & set(second.body.ends):
                    pairs.add((first.body.by, second.body.by))
        return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})


def acceptance_prefix(said: Signed[Statement | Reason]) -> bytes:
    """How the id of a mark that accepts this starts. The same words with other files are another offer."""
    body = said.body
    return derived_id(body.id, *([body.words] if isinstance(body, Reason) else [body.kind, *body.files]))


@dataclass(frozen=True, slots=True)
class _Bounds:
    """Keeps other teams to what was shared with them. In the global project, every team is another team."""

    team: str | None

    def _is_home(self, entry: Entry) -> bool:
        return entry.space.audience == (ME if entry.space.project == GLOBAL else self.team)

    def inside(self, entry: Entry) -> bool:
        return self.team is None or entry.space.audience in (ME, LOCAL) or self._is_home(entry)

    def may_change(self, entry: Entry, signed: Signed[Statement | Act]) -> bool:
        """Another team changes what it holds itself, unless my own team holds it too, or it is my global memory."""
        if self.inside(entry):
            return True
        ours = (e for e in signed.entries if e.space.project == GLOBAL or e.space.audience != ME)
        return entry.space.audience in signed.audiences and not any(map(self._is_home, ours))

    def permitted(self, thought: bytes, entry: Entry, act: Act, statements: list[Signed[Statement]]) -> Act | None:
        """As much of an act as takes effect."""
        if self.inside(entry) or not (barred := {s.body.id for s in statements if not self.may_change(entry, s)}):
            return act
        if isinstance(act, Replacement):
            ends = tuple(end for end in act.ends if end not in barred)
            return replace(act, ends=ends, awaits=()) if ends else None
        if isinstance(act, Reason) and not (act.words and act.source == thought):
            return act
        return None


def view(
    thought: bytes,
    entries: Iterable[Entry],
    circles: Mapping[str, Circle],
    as_of: float | None = None,
    team: str | None = None,
) -> Thought:
    """The state of `thought`, from the entries that concern it, now or as of a time.

    `team` is the one that the reader shares the project with, or `me`. Without it, all audiences count alike.
    """
    bounds, stated = _Bounds(team), dict[bytes, Signed[Statement]]()
    acting, retractions = list[tuple[Entry, Act]](), dict[bytes, list[Entry]]()
    for entry in sorted(entries, key=lambda e: (not bounds.inside(e), getattr(e.body, "at", 0), e.id)):
        body = entry.body
        if not isinstance(body, Statement | Reason | Replacement | Mark | Retraction):
            continue
        if (as_of is not None and body.at > as_of) or circles[entry.space.audience].hides(entry.author, body.at):
            continue
        if isinstance(body, Retraction):
            retractions.setdefault(body.act, []).append(entry)
        elif not isinstance(body, Statement):
            acting.append((entry, body))
        elif entry.about == (thought,) or thought_id(body.text) == thought:
            stated.setdefault(body.id, Signed(body, [])).entries.append(entry)
    result = Thought(thought, sorted(stated.values(), key=_oldest_first))

    carriers: dict[tuple[str, bytes, bytes], Signed[Act]] = {}
    for entry, written in acting:
        if act := bounds.permitted(thought, entry, written, result.statements):
            key = entry.type, act.id, act.thought if isinstance(act, Replacement) else b""
            signed = carriers.setdefault(key, Signed(act, []))
            signed.entries.append(entry)
            if isinstance(act, Replacement) and isinstance(first := signed.body, Replacement):
                # Each space heard only of the statements that it may see.
                ends, awaits = {*first.ends, *act.ends}, {*first.awaits, *act.awaits}
                whole = replace(first, ends=tuple(sorted(ends)), awaits=tuple(sorted(awaits)))
                carriers[key] = Signed(whole, signed.entries)

    for carrier in sorted(carriers.values(), key=_oldest_first):
        act, held = carrier.body, carrier.entries
        if undoing := [entry.body for entry in retractions.get(act.id, ()) if bounds.may_change(entry, carrier)]:
            if isinstance(act, Replacement) and isinstance(undoing[0], Retraction) and thought in (act.thought, act.by):
                result.undone += [(act, undoing[0])] * (not act.awaits)  # a merge retracts those too
            continue
        if isinstance(act, Reason) and thought in (act.source, act.target):
            result.reasons.append(Signed(act, held))
        elif isinstance(act, Replacement) and thought in (act.thought, act.by):
            side = result.replaced_by if act.thought == thought else result.replaces
            (result.deferred if act.awaits and not act.ends else side).append(Signed(act, held))
        elif isinstance(act, Mark) and act.thought == thought:
            result.marks.append(Signed(act, held))
    others = (said for said in result.statements if not bounds.inside(said.entries[0]))
    result.outside = {said.body.id for said in others if not result.accepted(said)}
    return result


def _oldest_first(signed: Signed[Statement | Act]) -> tuple[float, bytes]:
    return signed.body.at, signed.entries[0].id


def settings(entries: Iterable[Entry]) -> dict[str, Setting]:
    """Each setting's highest version. A tie goes to the lower value, which puts `me` before any team."""
    found: dict[str, Setting] = {}
    for entry in entries:
        if isinstance(new := entry.body, Setting):
            old = found.get(new.name)
            if old is None or (-new.version, new.value) < (-old.version, old.value):
                found[new.name] = new
    return found
