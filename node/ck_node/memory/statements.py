"""Storing what someone said: redacted, with its reasons, and set against what memory already holds.

The entries go to `store/store.py`.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ck_crdt.drafts import ending, known_tombstones, linking, meeting, spaces
from ck_crdt.entries import LOCAL, ME, Draft, Entry, Space, narrowest
from ck_crdt.thoughts import Reason, Replacement, Retraction, Statement, derived_id, normalise, thought_id
from ck_crdt.view import Signed, Thought
from ck_extraction.redaction import redact, without_user_names
from ck_extraction.remarks import is_passing
from ck_node.memory import scopes
from ck_node.memory.audiences import KEPT, is_preference
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.memory.deferring import Deferrals
from ck_node.memory.models import Models
from ck_node.projects import Project
from ck_node.store import Store
from ck_retrieval.vectors import restore

JUDGED_KINDS = ("decision", "hard_constraint", "soft_constraint", "dead_end", "fact", "assumption", "danger_zone")
COMPARED_KINDS = (*JUDGED_KINDS, "task")
NEIGHBOURS = 4, 0.4  # the most thoughts that a new one is compared with, and the least cosine
OVERHEARD_NEIGHBOURS = 2, 0.5  # for an agent's captured words, which are many
RESTATES = "restates"  # the words of a `relates` reason between two wordings of one thing
_CURRENT = Filters(COMPARED_KINDS)


@dataclass(frozen=True)
class NewStatement:
    statement: Statement
    audience: str
    reasons: Sequence[tuple[str, str]] = ()  # (relation, words)
    replaces: Sequence[Thought] = ()
    quotes: tuple[bytes, ...] = ()  # thoughts whose text it repeats
    rewords: Sequence[tuple[Thought, Signed[Statement]]] = ()  # what was captured before from the same words
    is_overtaken: Callable[[], bool] | None = None  # asked under the store's lock; if so, nothing is stored


@dataclass
class Outcome:
    id: bytes  # empty if the statement was overtaken
    new: bool = False  # the thought was not there before
    replaced: list[Thought] = field(default_factory=list)
    contradicts: list[Thought] = field(default_factory=list)
    related: list[Thought] = field(default_factory=list)


def clean(text: str) -> str:
    """Text as it may be stored, embedded or sent."""
    return without_user_names(without_secrets(text))


def without_secrets(text: str) -> str:
    """For a path or a command that is still to be opened, matched or run, and so keeps its home folder."""
    return normalise(redact(text.encode(errors="replace").decode()))


def cleaned(statement: Statement) -> Statement:
    """Every field that holds words, redacted."""
    detail = without_secrets if statement.kind == "claim" else clean  # its proof
    texts = {name: getattr(statement, name) for name in ("text", "author", "agent", "conversation", "branch", "ref")}
    return replace(
        statement,
        **{name: clean(text) for name, text in texts.items() if text},  # type: ignore[arg-type]
        commit=statement.commit and clean(statement.commit),
        files=tuple(filter(None, map(clean, statement.files))),
        symbols=tuple(filter(None, map(clean, statement.symbols))),
        details={clean(name): detail(value) for name, value in statement.details.items()},
    )


def reason_for(statement: Statement, relation: str, words: str) -> Reason:
    """An edge to the thought that `words` would be, which connects by itself if anyone ever states it."""
    source, target = thought_id(statement.text), thought_id(words)
    return Reason(derived_id(statement.id, relation, target), source, target, relation, words, statement.at)


class StatementWriter:
    def __init__(self, store: Store, models: Models, deferrals: Deferrals) -> None:
        self._store, self._models, self._deferrals = store, models, deferrals

    def is_mine(self, signed: Signed[Statement]) -> bool:
        return any(self._is_own(entry) for entry in signed.entries)

    def _is_own(self, entry: Entry) -> bool:
        return self._store.circles[entry.space.audience].same_person(self._store.own, entry.author)

    def state(self, project: Project, new_statement: NewStatement) -> Outcome:
        """The models work outside the store's lock. What was not captured is explicit, and overrides a forget."""
        statement = cleaned(new_statement.statement)
        thought = self._store.thought(project.ids, thought_id(statement.text))
        if any(said.body.id == statement.id for said in thought.statements):
            return Outcome(thought.id)
        vectors = self._models.vectors([statement.text])
        known = thought.current and scopes.may_restate(statement, thought.lead.body)
        reworded = [old for old, _ in new_statement.rewords]
        named = [*new_statement.replaces, *reworded]
        verdicts = [] if known else self._judge(project, statement, vectors.get(thought.id), named)
        verdicts = [(o, r) for o, r in verdicts if r != "restates" or scopes.may_restate(statement, o.lead.body)]

        reasons = [(relation, words) for relation, said in new_statement.reasons if (words := clean(said))]
        audience, same = new_statement.audience, None
        if statement.captured:
            repeated = [other for other, relation in verdicts if relation == "restates"]
            for earlier in (self._store.thought(project.readable, thought.id), *repeated, *reworded):
                audience = _as_kept(earlier, audience)
            if same := _visible(repeated, audience):
                statement, thought, verdicts = replace(statement, text=same.text), same, []
                if any(said.body.id == statement.id for said in same.statements):
                    return Outcome(same.id)
        outcome = Outcome(thought.id, new=not thought.statements)
        overtaken, informed = self._overtaken(statement, thought, verdicts)
        if statement.captured and not overtaken and not thought.current:
            overtaken, informed = self._overtaken_by_ended(project, statement, vectors.get(thought.id))
        # To those who cannot hear of its end, an old choice would look current.
        (space,) = meeting([Space(project.id, audience)], informed)

        def after(*thoughts: bytes) -> tuple[bytes, ...]:
            entries = (e for one in thoughts for e in self._store.concerning(project.ids, one))
            return () if statement.captured else known_tombstones(entries)

        (entry,) = self._store.seal(
            [Draft(space, statement, after(thought.id, *new_statement.quotes), new_statement.quotes)]
        )
        said = Signed(statement, [entry])
        drafts = [
            Draft(space, reason, after(reason.source, reason.target))
            for reason in (reason_for(statement, *given) for given in reasons)
            if reason.source != reason.target
        ]
        for old in (old for old in new_statement.replaces if old.id != thought.id):
            if old.current or all(earlier.body.by != thought.id for earlier in old.replaced_by):
                # Replacing what was already replaced is a conflict with its other successor.
                act = _replacement(old.id, thought.id, statement, judged=False)
                drafts += ending(act, old.standing or old.statements, {space.audience})
            outcome.replaced.append(old)
        if overtaken:
            drafts += ending(overtaken, [said], informed)
        for other, relation in verdicts:
            older = not self._said_after(other, statement)
            if relation == "finishes":
                drafts += self._finishing(project, other, statement, outcome) if older else []
            elif relation != "replaces" or not (self._undone_since(project, other, statement) if older else overtaken):
                drafts += self._consolidate(said, other, relation, after(thought.id, other.id), outcome)
        drafts = self._deferrals.applied(project, statement, drafts)
        drafts += self._deferrals.going_back(project, said, thought)
        for old, worse in new_statement.rewords:
            if old.id != thought.id and worse in old.standing:
                drafts += ending(_replacement(old.id, thought.id, statement, judged=True), [worse], {space.audience})
        entries = [entry, *self._store.seal(drafts)]
        with self._store.transaction():
            if new_statement.is_overtaken and new_statement.is_overtaken():
                return Outcome(b"")
            if not same or self._store.thought(project.ids, same.id).statements:
                self._store.merge(entries, vectors)
                return outcome
        return self.state(project, new_statement)  # the wording that it took has been forgotten meanwhile

    def finish(self, project: Project, old: Thought, cause: Statement) -> bool:
        """End what I said before `cause`, which is not stored. Returns whether the thought is now over."""
        outcome = Outcome(b"")
        if drafts := self._finishing(project, old, cause, outcome):
            self._store.write(self._deferrals.applied(project, cause, drafts))
        return bool(outcome.replaced)

    def overturn(self, project: Project, old: bytes, by: bytes, cause: bytes) -> bool:
        """Have the stored statement `cause` of the thought `by` replace `old`. Returns whether that is now over."""
        other, outcome = self._store.thought(project.ids, old), Outcome(by)
        for said in self._store.thought(project.ids, by).statements if other.current and old != by else ():
            if said.body.id == cause and not self._undone_since(project, other, said.body):
                drafts = self._consolidate(said, other, "replaces", (), outcome)
                self._store.write(self._deferrals.applied(project, said.body, drafts))
        return bool(outcome.replaced)

    def _finishing(self, project: Project, old: Thought, cause: Statement, outcome: Outcome) -> list[Draft]:
        """Nothing takes its place. Anyone's words may tell that my work is done."""
        later = self._said_after(old, cause)
        over = [
            said
            for said in old.standing
            if said.body not in later and self.is_mine(said) and not scopes.are_apart(cause, said.body)
            if _outranks(cause, said.body) or is_passing(said.body.kind, said.body.text)
        ]
        if not over or self._undone_since(project, old, cause):
            return []
        outcome.replaced += [old] * (len(over) == len(old.standing))
        return ending(_replacement(old.id, b"", cause, judged=True), over, ())

    def _undone_since(self, project: Project, old: Thought, cause: Statement) -> bool:
        """Whoever undid an ending knew all that was said before, so none of that ends the thought again."""
        bodies = [entry.body for entry in self._store.concerning(project.ids, old.id)]
        endings = {body.id for body in bodies if isinstance(body, Replacement) and body.thought == old.id}
        undone = (body.at for body in bodies if isinstance(body, Retraction) and body.act in endings)
        return cause.captured and any(at > cause.at for at in undone)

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
            if later.body.at > statement.at and not later.body.is_rewind:
                return later.body, later.audiences
        for other, relation in verdicts:
            for cause in self._said_after(other, statement) if relation in ("replaces", "finishes") else ():
                if relation == "finishes":
                    return _replacement(thought.id, b"", cause, judged=True), set()
                if _outranks(cause, statement):
                    return _replacement(thought.id, other.id, cause, judged=True), other.audiences
        return None, set()

    def _overtaken_by_ended(
        self, project: Project, statement: Statement, vector: bytes | None
    ) -> tuple[Replacement | None, set[str]]:
        """The choice that replaced an old one may have been replaced in its turn, by one that resembles neither."""
        own, later = thought_id(statement.text), Filters(JUDGED_KINDS, since=statement.at, past=True)
        near = self.neighbours(project, statement.text, vector, later) if statement.kind in JUDGED_KINDS else []
        for other in (self._store.thought(project.ids, one) for one in near if one != own):
            ends = [act for act in other.replaced_by if act.body.by and act.body.at > statement.at]
            if other.current or not ends or not _outranks(cause := other.lead.body, statement):
                continue
            (verdict,) = self._models.judge.compare([(statement.text, other.text)])
            if verdict.relation == "replaces":
                return _replacement(own, other.id, cause, judged=True), other.audiences
            if verdict.relation == "restates" and (end := ends[0]).body.by != own:
                return replace(end.body, id=derived_id(end.body.id, own), thought=own), end.audiences
        return None, set()

    def _judge(
        self, project: Project, statement: Statement, vector: bytes | None, named: Sequence[Thought]
    ) -> list[tuple[Thought, str]]:
        if statement.kind not in (COMPARED_KINDS if statement.captured else JUDGED_KINDS):
            return []
        skipped = {thought_id(statement.text), *(thought.id for thought in named)}
        reach = OVERHEARD_NEIGHBOURS if statement.captured and not statement.by_user else NEIGHBOURS
        ids = [other for other in self.neighbours(project, statement.text, vector, reach=reach) if other not in skipped]
        others = [thought for other in ids if (thought := self._store.thought(project.ids, other)).current]
        pairs = [
            (statement, other.lead.body) if self._said_after(other, statement) else (other.lead.body, statement)
            for other in others
        ]
        verdicts = self._models.judge.compare([(older.text, newer.text) for older, newer in pairs]) if pairs else []
        judged = (verdict.relation if statement.captured else verdict.if_stated for verdict in verdicts)
        relations = (_meaning(relation, *pair) for relation, pair in zip(judged, pairs, strict=True))
        return [(other, relation) for other, relation in zip(others, relations, strict=True) if relation != "unrelated"]

    def neighbours(
        self,
        project: Project,
        text: str,
        vector: bytes | None,
        among: Filters = _CURRENT,
        reach: tuple[int, float] = NEIGHBOURS,
    ) -> list[bytes]:
        """The ids of the thoughts nearest to a text, by meaning if there is a vector and else by words."""
        store, corpus = self._store, StoreCorpus(self._store, project.ids, among)
        if vector and store.vectors:
            numbers = corpus.nearest(restore([vector], store.encoding.dimension)[0], *reach)
        else:
            numbers = [number for number, _ in store.words.search(text, corpus.scopes(), reach[0])]
        return [corpus.stored[item.number].record.id for item in corpus.items(numbers)]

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
        pairs = [(s, (statement, s.body) if newer else (s.body, statement)) for s in other.standing]
        if not (reached := [s for s, pair in pairs if scopes.reaches(*pair)]):
            if all(
                scopes.are_apart(*pair) or (self.is_mine(s) and _outranks(*pair, anywhere=True)) for s, pair in pairs
            ):
                outcome.related.append(other)
                return link("refines", scopes.EXCEPTS)
            reached = other.standing
        mine = [s for s in reached if newer and self.is_mine(s) and _outranks(statement, s.body)]
        drafts = ending(_replacement(other.id, thought, statement, judged=True), mine, said.audiences)
        if len(mine) == len(reached):
            outcome.replaced += [other] * (len(mine) == len(other.standing))
            return drafts
        outcome.contradicts.append(other)
        return drafts + link("contradicts")


def _meaning(relation: str, older: Statement, newer: Statement) -> str:
    """Only a passing state can be finished. Work that is yet to be done ends nothing, and is no decision."""
    if relation == "restates" and (older.kind == "task") != (newer.kind == "task"):
        return relation if all(is_passing(one.kind, one.text) for one in (older, newer)) else "unsure"
    if relation not in ("replaces", "finishes"):
        return relation
    if newer.kind == "task" or (relation == "finishes" and not is_passing(older.kind, older.text)):
        return "unsure"
    return "finishes" if older.kind == "task" else relation


def _replacement(old: bytes, by: bytes, cause: Statement, judged: bool) -> Replacement:
    act = derived_id(cause.id, "replaces", old) if cause.captured else secrets.token_bytes(16)
    commit = "" if cause.text else cause.commit  # no words of a commit are kept
    return Replacement(act, old, (), by, cause.at, judged, cause.conversation, commit=commit)


def _outranks(newer: Statement, older: Statement, anywhere: bool = False) -> bool:
    """An agent's passing remark never ends what a person said, nor what is said of one place what holds in another."""
    return (newer.by_user or not newer.captured or not older.by_user) and (anywhere or scopes.reaches(newer, older))


def _as_kept(earlier: Thought, audience: str) -> str:
    """What was kept private is often also said aloud, in asking an agent to keep it. Its capture goes no further."""
    if earlier.audiences == {LOCAL}:
        return LOCAL
    kept = any(KEPT in said.body.details or is_preference(said.body.text) for said in earlier.statements)
    return narrowest(audience, ME) if kept and audience not in earlier.audiences else audience


def _visible(thoughts: list[Thought], audience: str) -> Thought | None:
    """The first whose wording an audience may already see."""
    return next((one for one in thoughts if any(narrowest(audience, held) == audience for held in one.audiences)), None)
