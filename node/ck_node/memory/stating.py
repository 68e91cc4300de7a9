"""Storing what someone said: redacted, with its reasons, and set against what memory already holds."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ck_crdt.drafts import ending, known_tombstones, linking, spaces
from ck_crdt.entries import ME, Draft, Entry, Space, narrowest
from ck_crdt.thoughts import Reason, Replacement, Statement, derived_id, normalise, thought_id
from ck_crdt.view import Signed, Thought
from ck_extraction.redaction import redact
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.memory.models import Models
from ck_node.projects import Project
from ck_node.store.store import Store
from ck_retrieval.vectors import restore

JUDGED_KINDS = ("decision", "hard_constraint", "soft_constraint", "dead_end", "fact", "assumption", "danger_zone")
NEIGHBOURS = 4  # thoughts that a new one is compared with
NEIGHBOUR_FROM_COSINE = 0.4
KEPT = "kept"  # a statement's detail: its author chose `me` for it, so `share --existing` leaves it out
RESTATES = "restates"  # the words of a `relates` reason between two wordings of one thing
_PERSONAL = re.compile(
    r"\bi(?:'d| would)?(?: \w+)? (?:prefer|like|hate|dislike|rather)\b|\bmy (?:own )?preference", re.I
)


@dataclass(frozen=True)
class Saying:
    statement: Statement
    audience: str
    reasons: Sequence[tuple[str, str]] = ()  # (relation, words)
    replaces: Sequence[Thought] = ()
    quotes: tuple[bytes, ...] = ()  # thoughts whose text it repeats


@dataclass
class Outcome:
    id: bytes
    new: bool = False  # the thought was not there before
    replaced: list[Thought] = field(default_factory=list)
    contradicts: list[Thought] = field(default_factory=list)
    related: list[Thought] = field(default_factory=list)


def clean(text: str) -> str:
    """Text as it may be stored, embedded or sent."""
    return normalise(redact(text.encode(errors="replace").decode()))


def cleaned(statement: Statement) -> Statement:
    """Every field that holds words, redacted."""
    texts = {name: getattr(statement, name) for name in ("text", "author", "agent", "conversation", "branch", "ref")}
    return replace(
        statement,
        **{name: clean(text) for name, text in texts.items() if text},  # type: ignore[arg-type]
        commit=statement.commit and clean(statement.commit),
        files=tuple(filter(None, map(clean, statement.files))),
        symbols=tuple(filter(None, map(clean, statement.symbols))),
        details={clean(name): clean(value) for name, value in statement.details.items()},
    )


def is_personal(text: str) -> bool:
    return _PERSONAL.search(text) is not None


def default_audience(project: Project, text: str) -> str:
    """A personal preference stays with `me`."""
    return narrowest(project.audience, ME) if is_personal(text) else project.audience


def reason_for(statement: Statement, relation: str, words: str) -> Reason:
    """An edge to the thought that `words` would be, which connects by itself if anyone ever states it."""
    source, target = thought_id(statement.text), thought_id(words)
    return Reason(derived_id(statement.id, relation, target), source, target, relation, words, statement.at)


class Stater:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models

    def is_mine(self, signed: Signed[Statement]) -> bool:
        return any(self._is_own(entry) for entry in signed.entries)

    def _is_own(self, entry: Entry) -> bool:
        return self._store.circles[entry.space.audience].same_person(self._store.own, entry.author)

    def state(self, project: Project, saying: Saying) -> Outcome:
        """The models work outside the store's lock. What was not captured is explicit, and overrides a forget."""
        statement = cleaned(saying.statement)
        thought = self._store.thought(project.ids, thought_id(statement.text))
        if any(said.body.id == statement.id for said in thought.statements):
            return Outcome(thought.id)
        vectors = self._models.vectors([statement.text])
        verdicts = [] if thought.current else self._judge(project, statement, vectors.get(thought.id), saying.replaces)

        reasons = [(relation, words) for relation, said in saying.reasons if (words := clean(said))]
        if statement.captured and (same := _restated(verdicts, saying.audience)):
            statement, thought, verdicts = replace(statement, text=same.text), same, []
            if any(said.body.id == statement.id for said in same.statements):
                return Outcome(same.id)
        outcome = Outcome(thought.id, new=not thought.statements)
        space = Space(project.id, saying.audience)

        def after(*thoughts: bytes) -> tuple[bytes, ...]:
            entries = (e for one in thoughts for e in self._store.concerning(project.ids, one))
            return () if statement.captured else known_tombstones(entries)

        (entry,) = self._store.seal([Draft(space, statement, after(thought.id, *saying.quotes), saying.quotes)])
        said = Signed(statement, [entry])
        drafts = [
            Draft(space, reason, after(reason.source, reason.target))
            for reason in (reason_for(statement, *given) for given in reasons)
            if reason.source != reason.target
        ]
        for old in saying.replaces:
            if old.id != thought.id:
                drafts += self._replace(old, old.standing, thought.id, {space.audience}, statement, judged=False)
                outcome.replaced.append(old)
        for later in (r.body for r in thought.replaced_by if r.body.at > statement.at and statement.captured):
            # An old transcript never revives an old choice.
            audiences = self._store.thought(project.ids, later.by).audiences if later.by else ()
            drafts += ending(later, [said], audiences)
        for other, relation in verdicts:
            drafts += self._consolidate(said, other, relation, after(thought.id, other.id), outcome)
        self._store.merge([entry, *self._store.seal(drafts)], vectors)
        return outcome

    def _judge(
        self, project: Project, statement: Statement, vector: bytes | None, named: Sequence[Thought]
    ) -> list[tuple[Thought, str]]:
        if statement.kind not in JUDGED_KINDS:
            return []
        skipped = {thought_id(statement.text), *(thought.id for thought in named)}
        ids = [other for other in self.neighbours(project, statement.text, vector) if other not in skipped]
        others = [thought for other in ids if (thought := self._store.thought(project.ids, other)).current]
        pairs = [
            (other.text, statement.text) if _last_said(other) <= statement.at else (statement.text, other.text)
            for other in others
        ]
        verdicts = self._models.judge.compare(pairs) if pairs else []
        return [(o, v.relation) for o, v in zip(others, verdicts, strict=True) if v.relation != "unrelated"]

    def neighbours(self, project: Project, text: str, vector: bytes | None) -> list[bytes]:
        """The ids of the current thoughts nearest to a text, by meaning if there is a vector and else by words."""
        caches, corpus = self._store.caches, StoreCorpus(self._store, project.ids, Filters(JUDGED_KINDS))
        if vector and caches.vectors:
            query = restore([vector], caches.encoding.dimension)[0]
            numbers = caches.vectors.search(query, 8 * NEIGHBOURS, corpus.mask())
            cosines = zip((corpus.vectors(numbers) @ query).tolist(), numbers, strict=True)
            numbers = [number for cosine, number in sorted(cosines, reverse=True) if cosine >= NEIGHBOUR_FROM_COSINE]
        else:
            numbers = [number for number, _ in caches.words.search(text, corpus.scopes(), NEIGHBOURS)]
        return [corpus.stored[item.number].record.id for item in corpus.items(numbers[:NEIGHBOURS])]

    def _consolidate(
        self, said: Signed[Statement], other: Thought, relation: str, after: tuple[bytes, ...], outcome: Outcome
    ) -> list[Draft]:
        """Direction follows when things were said, not when they were captured."""
        statement, thought, newer = said.body, outcome.id, _last_said(other) <= said.body.at

        def link(name: str, words: str = "") -> list[Draft]:
            ends = (thought, other.id) if newer else (other.id, thought)
            reason = Reason(derived_id(statement.id, name, other.id), *ends, name, words, statement.at)
            return linking(reason, spaces([said]), other.audiences, after)

        if relation != "replaces":
            outcome.related.append(other)
            return link("refines") if relation == "refines" else link("relates", RESTATES * (relation == "restates"))
        if not newer and _outranks(other.lead.body, statement):
            return self._replace(Thought(thought), [said], other.id, other.audiences, other.lead.body, judged=True)
        mine = [s for s in other.standing if newer and self.is_mine(s) and _outranks(statement, s.body)]
        drafts = self._replace(other, mine, thought, said.audiences, statement, judged=True)
        if len(mine) == len(other.standing):
            outcome.replaced.append(other)
            return drafts
        outcome.contradicts.append(other)
        return drafts + link("contradicts")

    def _replace(
        self,
        old: Thought,
        statements: Sequence[Signed[Statement]],
        by: bytes,
        audiences: set[str],
        cause: Statement,
        judged: bool,
    ) -> list[Draft]:
        act = derived_id(cause.id, "replaces", old.id) if cause.captured else secrets.token_bytes(16)
        return ending(Replacement(act, old.id, (), by, cause.at, judged, cause.conversation), statements, audiences)


def _last_said(thought: Thought) -> float:
    return thought.standing[-1].body.at


def _outranks(newer: Statement, older: Statement) -> bool:
    """An agent's passing remark never ends what a person said."""
    return newer.by_user or not newer.captured or not older.by_user


def _restated(verdicts: list[tuple[Thought, str]], audience: str) -> Thought | None:
    """The thought that a captured statement says again, if its audience may already see that wording."""
    return next(
        (
            other
            for other, relation in verdicts
            if relation == "restates" and any(narrowest(audience, held) == audience for held in other.audiences)
        ),
        None,
    )
