"""Thoughts as callers get them: plain JSON values, with the same fields everywhere."""

import re
from collections.abc import Callable, Iterator, Sequence

from ck_crdt.entries import GLOBAL, LOCAL, ME, Entry
from ck_crdt.thoughts import BACKS, SETTLES, Statement
from ck_crdt.view import Signed, Thought
from ck_node import results
from ck_node.machine.errors import CkError
from ck_node.machine.times import iso
from ck_node.memory.bounds import Bounds
from ck_node.memory.footing import PLAIN, Footing
from ck_node.store import EVIDENCE, Flag, Store, Stored

MIN_PREFIX = 4  # hexadecimal digits that may stand for an id


def is_id(text: str) -> bool:
    return re.fullmatch(f"[0-9a-fA-F]{{{MIN_PREFIX},64}}", text) is not None


def where(statement: Statement) -> str:
    """`branch@commit+dirty`."""
    return statement.branch + f"@{statement.commit}" * bool(statement.commit) + "+dirty" * statement.dirty


class Presenter:
    """`projects` are the ids that a caller reads: a project, its aliases and the global one."""

    def __init__(
        self, store: Store, projects: Sequence[str], footing: Callable[[bytes], Footing] = lambda _: PLAIN
    ) -> None:
        """`footing` says how a thought stands in the caller's checkout."""
        self._store, self._projects, self.footing = store, projects, footing
        self.bounds = Bounds(store, projects)

    def thought(self, thought: bytes, as_of: float | None = None) -> Thought:
        return self._store.thought(self._projects, thought, as_of)

    def find(self, prefix: str) -> Stored:
        """The thought or passage that an id, or the start of one, names."""
        if not is_id(prefix):
            raise CkError(f"{prefix[:40]!r} is no id; give at least {MIN_PREFIX} of the digits that `recall` shows")
        numbers = [n for project in self._projects for _, n in self._store.entry_set.matching(project, prefix.lower())]
        found = {stored.record.id: stored for stored in self._store.records.each(numbers[::-1])}
        if len(found) > 1:
            raise CkError(f"{len(found)} thoughts have an id that starts with {prefix}; give more of it")
        if not found:
            raise CkError(f"this project has no thought with the id {prefix}; find it with `ck-node recall WORDS`")
        return found.popitem()[1]

    def by_prefixes(self, prefixes: Sequence[str]) -> Iterator[Stored]:
        """Every record whose id starts with one of these."""
        matching = self._store.entry_set.matching
        return self._store.records.each(
            [number for project in self._projects for prefix in prefixes for _, number in matching(project, prefix)]
        )

    def find_thought(self, prefix: str) -> Thought:
        record = self.find(prefix).record
        if record.kind == EVIDENCE:
            raise CkError(f"{prefix} is a passage of evidence, not a thought; store it with `ck-node remember` first")
        return self.thought(record.id)

    def numbers(self) -> list[int]:
        """The projects' local numbers, for the catalog."""
        return self._store.entry_set.project_numbers(self._projects)

    def audience_name(self, audience: str) -> str:
        return self._store.circles[audience].name

    def signer(self, entry: Entry) -> str:
        """The other person who vouches for an entry; empty for my own."""
        circle = self._store.circles[entry.space.audience]
        if circle.same_person(self._store.own, entry.author):
            return ""
        member = circle.members.get(entry.author)
        return (member and (member.person or member.name)) or entry.author.hex()[:12]

    def statement(self, signed: Signed[Statement]) -> results.Said:
        statement = signed.body
        signer = self.signer(signed.entries[0])
        said: results.Said = {
            "kind": statement.kind,
            "author": statement.author or signer,
            "signer": signer,
            "by_user": statement.by_user,
            "agent": statement.agent,
            "at": iso(statement.at),
            "conversation": statement.conversation,
            "where": where(statement),
            "confidence": round(statement.confidence, 3),
            "captured": statement.captured,
            "details": dict(statement.details),
        }
        if statement.is_accepted_proposal:
            said["accepted_proposal"] = True
        return said | {"other_team": team} if (team := self.bounds.other_team(signed)) else said

    def brief(self, thought: Thought) -> results.Brief:
        return {
            "id": thought.id.hex(),
            "text": thought.text,
            "current": thought.current,
            "labels": self.footing(thought.id).labels,
            **self.statement(thought.lead),
        }

    def present(self, stored: Stored, as_of: float | None = None) -> results.Shown:
        record = stored.record
        thought = self.thought(record.id, as_of)
        if not thought.statements:  # a passage, or a thought that was forgotten a moment ago
            return {
                "id": record.id.hex(),
                "text": record.text,
                "kind": record.kind,
                "at": iso(record.at),
                "author": record.author,
                "by_user": record.by_user,
                "conversation": record.conversation,
                "cold": False,
                "evidence": record.kind == EVIDENCE,
                "refs": [],
                "conflicts": [],
            }
        audiences = sorted(thought.audiences, key=lambda audience: (audience == LOCAL, audience == ME))
        parts = [said.audiences for said in thought.statements] + [reason.audiences for reason in thought.reasons]
        return {
            **self.brief(thought),
            "cold": stored.cold,
            "evidence": False,
            "refs": list(dict.fromkeys(said.body.ref for said in thought.statements if said.body.ref)),
            "audience": self.audience_name(audiences[0]),
            # Some of its reasons, files or details are known to a narrower audience only.
            "partly_private": any(audiences[0] not in known for known in parts),
            "global": thought.lead.entries[0].space.project == GLOBAL,
            "pinned": thought.marked("pin"),
            "archived": thought.marked("archive"),
            "files": list(record.files),
            "stale": bool((footing := self.footing(thought.id)).gone),
            "missing": list(footing.gone),
            "doubt": footing.doubt,
            "reasons": self._reasons(thought),
            "settled_by": self._settled_by(thought),
            "conflicts": [self.brief(rival) for rival in self.rivals(thought, as_of)],
        }

    def _settled_by(self, thought: Thought) -> str:
        last = next((said for said in thought.standing[::-1] if said.body.details.get(BACKS) == SETTLES), None)
        return (self.signer(last.entries[0]) or last.body.author) if last else ""

    def _reasons(self, thought: Thought) -> list[results.Reason]:
        """A reason has `by` if only a teammate other than the thought's own signer gave it."""
        lead, givers = self.signer(thought.lead.entries[0]), dict[tuple[str, str], set[str]]()
        for signed in thought.reasons:
            reason = signed.body
            if self.bounds.withholds(thought, signed) and self.bounds.applies(thought):
                continue  # it was added after I accepted the thought
            if reason.source == thought.id and reason.words and reason.relation in ("because", "instead_of"):
                givers.setdefault((reason.relation, reason.words), set()).add(self.signer(signed.entries[0]))
        return [
            {"relation": relation, "words": words}
            if signers & {"", lead}
            else {"relation": relation, "words": words, "by": min(signers)}
            for (relation, words), signers in givers.items()
        ]

    def rivals(self, thought: Thought, as_of: float | None = None) -> list[Thought]:
        """The current thoughts that a current thought is in conflict with."""
        if not self._stands(thought):
            return []
        pairs = list(thought.disputes)
        for older in {replacement.body.thought for replacement in thought.replaces}:
            pairs += self.thought(older, as_of).disputes
        others = sorted({other for pair in pairs if thought.id in pair for other in pair} - {thought.id})
        rivals = (self.thought(other, as_of) for other in others)
        return [rival for rival in rivals if self._stands(rival) and self.bounds.applies(rival)]

    def _stands(self, thought: Thought) -> bool:
        return is_live(thought) and not self.footing(thought.id).is_over

    def conflicts(self) -> Iterator[tuple[Thought, Thought]]:
        disputed = self._store.records.each(self._store.catalog.numbers(self.numbers(), Flag.DISPUTED))
        for pair in sorted({pair for stored in disputed for pair in self.thought(stored.record.id).disputes}):
            first, second = map(self.thought, pair)
            if all(self._stands(side) and self.bounds.applies(side) for side in (first, second)):
                yield first, second


def is_live(thought: Thought) -> bool:
    return thought.current and not thought.marked("archive")
