"""What a thought's entries add up to. The result depends on the set alone, never on its order or on a clock."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from ck_crdt.circle import Circle
from ck_crdt.entries import Entry
from ck_crdt.thoughts import Act, Mark, Reason, Replacement, Retraction, Setting, Statement, thought_id

B = TypeVar("B", bound=Statement | Act, covariant=True)


@dataclass(frozen=True)
class Signed(Generic[B]):
    """A statement or an act, and the entries that carry it: one for each audience and signer.

    Where they differ, `body` is the earliest.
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
        """The statement that speaks for it: a person's over an agent's, a stated over a captured, the latest."""
        return max(self.standing or self.statements, key=lambda s: (s.body.by_user, not s.body.captured, s.body.at))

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
        acts: list[Signed[Act]] = [*self.reasons, *self.replaced_by, *self.replaces, *self.marks]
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


def view(
    thought: bytes, entries: Iterable[Entry], circles: Mapping[str, Circle], as_of: float | None = None
) -> Thought:
    """The state of `thought`, from the entries that concern it, now or as of a time."""
    carriers: dict[tuple[str, bytes, bytes], Signed[Statement | Act]] = {}
    retracted = set()
    for entry in sorted(entries, key=lambda entry: (getattr(entry.body, "at", 0), entry.id)):
        body = entry.body
        if not isinstance(body, Statement | Reason | Replacement | Mark | Retraction):
            continue
        if (as_of is not None and body.at > as_of) or circles[entry.space.audience].hides(entry.author, body.at):
            continue
        if isinstance(body, Retraction):
            retracted.add(body.act)
        elif not isinstance(body, Statement) or entry.about == (thought,) or thought_id(body.text) == thought:
            key = entry.type, body.id, body.thought if isinstance(body, Replacement) else b""
            signed = carriers.setdefault(key, Signed(body, []))
            signed.entries.append(entry)
            if isinstance(body, Replacement) and isinstance(first := signed.body, Replacement):
                # Each space heard only of the statements that it may see.
                carriers[key] = Signed(replace(first, ends=tuple(sorted({*first.ends, *body.ends}))), signed.entries)

    result = Thought(thought)
    for carrier in carriers.values():
        body, held = carrier.body, carrier.entries
        if isinstance(body, Statement):
            result.statements.append(Signed(body, held))
        elif body.id in retracted:
            continue
        elif isinstance(body, Reason) and thought in (body.source, body.target):
            result.reasons.append(Signed(body, held))
        elif isinstance(body, Replacement) and thought in (body.thought, body.by):
            (result.replaced_by if body.thought == thought else result.replaces).append(Signed(body, held))
        elif isinstance(body, Mark) and body.thought == thought:
            result.marks.append(Signed(body, held))
    return result


def settings(entries: Iterable[Entry]) -> dict[str, Setting]:
    """Each setting's highest version. A tie goes to the lower value, which puts `me` before any team."""
    found: dict[str, Setting] = {}
    for entry in entries:
        if isinstance(new := entry.body, Setting):
            old = found.get(new.name)
            if old is None or (-new.version, new.value) < (-old.version, old.value):
                found[new.name] = new
    return found
