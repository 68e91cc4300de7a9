"""Storing what someone said: redacted, with its reasons, and set against what memory already holds."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ck_crdt.drafts import ending, known_tombstones, linking, meeting, spaces
from ck_crdt.entries import LOCAL, ME, Draft, Entry, Space, narrowest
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
        audience = saying.audience
        if statement.captured:
            repeated = [other for other, relation in verdicts if relation == "restates"]
            for earlier in (self._store.thought(project.readable, thought.id), *repeated):
                audience = _as_kept(earlier, audience)
            if same := _visible(repeated, audience):
                statement, thought, verdicts = replace(statement, text=same.text), same, []
                if any(said.body.id == statement.id for said in same.statements):
                    return Outcome(same.id)
        outcome = Outcome(thought.id, new=not thought.statements)
        overtaken, informed = self._overtaken(statement, thought, verdicts)
        # To those who cannot hear of its end, an old choice would look current.
        (space,) = meeting([Space(project.id, audience)], informed)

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
        for old in (old for old in saying.replaces if old.id != thought.id):
            if old.current or all(earlier.body.by != thought.id for earlier in old.replaced_by):
                # Replacing what was already replaced is a conflict with its other successor.
                act = _replacement(old.id, thought.id, statement, judged=False)
                drafts += ending(act, old.standing or old.statements, {space.audience})
            outcome.replaced.append(old)
        if overtaken:
            drafts += ending(overtaken, [said], informed)
        for other, relation in verdicts:
            if not (overtaken and relation == "replaces" and self._said_after(other, statement)):
                drafts += self._consolidate(said, other, relation, after(thought.id, other.id), outcome)
        self._store.merge([entry, *self._store.seal(drafts)], vectors)
        return outcome

    def _said_after(self, other: Thought, statement: Statement) -> list[Statement]:
        """What was not captured is said now, after all that is known. A teammate's clock may be far ahead."""
        now = self._store.clock()
        later = (said for said in other.standing if statement.captured and said.body.at > statement.at)
        return [said.body for said in later if said.body.at <= now or self.is_mine(said)]

    def _overtaken(
        self, statement: Statement, thought: Thought, verdicts: list[tuple[Thought, str]]
    ) -> tuple[Replacement | None, set[str]]:
        """An old transcript never revives an old choice: the act that ends it at once, and who may hear of that.

        There is only one, since two would set their successors in conflict.
        """
        for later in thought.replaced_by if statement.captured else ():
            if later.body.at > statement.at:
                return later.body, later.audiences
        for other, relation in verdicts:
            for cause in self._said_after(other, statement) if relation == "replaces" else ():
                if _outranks(cause, statement):
                    return _replacement(thought.id, other.id, cause, judged=True), other.audiences
        return None, set()

    def _judge(
        self, project: Project, statement: Statement, vector: bytes | None, named: Sequence[Thought]
    ) -> list[tuple[Thought, str]]:
        if statement.kind not in JUDGED_KINDS:
            return []
        skipped = {thought_id(statement.text), *(thought.id for thought in named)}
        ids = [other for other in self.neighbours(project, statement.text, vector) if other not in skipped]
        others = [thought for other in ids if (thought := self._store.thought(project.ids, other)).current]
        pairs = [
            (statement.text, other.text) if self._said_after(other, statement) else (other.text, statement.text)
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
        statement, thought, newer = said.body, outcome.id, not self._said_after(other, said.body)

        def link(name: str, words: str = "") -> list[Draft]:
            ends = (thought, other.id) if newer else (other.id, thought)
            reason = Reason(derived_id(statement.id, name, other.id), *ends, name, words, statement.at)
            return linking(reason, spaces([said]), other.audiences, after)

        if relation != "replaces":
            outcome.related.append(other)
            return link("refines") if relation == "refines" else link("relates", RESTATES * (relation == "restates"))
        mine = [s for s in other.standing if newer and self.is_mine(s) and _outranks(statement, s.body)]
        drafts = ending(_replacement(other.id, thought, statement, judged=True), mine, said.audiences)
        if len(mine) == len(other.standing):
            outcome.replaced.append(other)
            return drafts
        outcome.contradicts.append(other)
        return drafts + link("contradicts")


def _replacement(old: bytes, by: bytes, cause: Statement, judged: bool) -> Replacement:
    act = derived_id(cause.id, "replaces", old) if cause.captured else secrets.token_bytes(16)
    return Replacement(act, old, (), by, cause.at, judged, cause.conversation)


def _outranks(newer: Statement, older: Statement) -> bool:
    """An agent's passing remark never ends what a person said."""
    return newer.by_user or not newer.captured or not older.by_user


def _as_kept(earlier: Thought, audience: str) -> str:
    """What was kept private is often also said aloud, in asking an agent to keep it. Its capture goes no further."""
    if earlier.audiences == {LOCAL}:
        return LOCAL
    kept = any(KEPT in said.body.details or is_personal(said.body.text) for said in earlier.statements)
    return narrowest(audience, ME) if kept and audience not in earlier.audiences else audience


def _visible(thoughts: list[Thought], audience: str) -> Thought | None:
    """The first whose wording an audience may already see."""
    return next((one for one in thoughts if any(narrowest(audience, held) == audience for held in one.audiences)), None)
