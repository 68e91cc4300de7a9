"""Capture: from a chunk of a transcript to statements and evidence. Nothing is stored or embedded unredacted.

`memory/exchanges.py` says who may hear each turn, and `ck_extraction/extract.py` finds what is worth keeping.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ck_crdt.entries import LAST_TIME
from ck_crdt.thoughts import PROPOSED_BY, Statement, derived_id, normalise, thought_id
from ck_extraction.context import CONTEXT_TURNS, context
from ck_extraction.dialogue import Action, Event, Header, Turn, Usage
from ck_extraction.extract import Finding, Passage
from ck_extraction.later_work import Exchange, exchanges
from ck_extraction.redaction import from_root, redact_dialogue
from ck_node.machine import git, merges, settings
from ck_node.memory import evidence, scopes
from ck_node.memory.audiences import Audiences
from ck_node.memory.endings import Ending, Endings
from ck_node.memory.exchanges import Exchanges, Reading, Run
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.models import Models
from ck_node.memory.rewinds import Rewinds, up_to_each_rewind
from ck_node.memory.rewording import Wording, earlier_wordings, may_reword
from ck_node.memory.statements import NewStatement, StatementWriter, clean, without_secrets
from ck_node.projects import Project, Projects
from ck_node.store import Batch, Record, Store, project_key

LIVE_SECONDS = 600  # a turn this recent was said at the checkout's present commit

Observer = Callable[[Project, Header, Sequence[Event]], None]


@dataclass
class Captured:
    turns: int = 0
    thoughts: int = 0  # new ones
    replaced: int = 0
    skipped: list[str] = field(default_factory=list)  # the latest records that could not be read
    found: list[Finding] = field(default_factory=list)  # in a dry run


@dataclass
class _Keeping:
    """What is known while the thoughts of one run of turns are stored."""

    run: Run
    header: Header
    turns: dict[str, Turn]  # by id, with their context
    person: str
    result: Captured
    here: git.Position | None = None
    sources: dict[bytes, list[bytes]] = field(default_factory=dict)  # by thought: the spans that it came from
    refused: set[bytes] = field(default_factory=set)  # spans that were forgotten
    stated: dict[tuple[str, int], tuple[bytes, bytes]] = field(default_factory=dict)  # sentence: thought and statement


class Capturer:
    def __init__(
        self,
        store: Store,
        projects: Projects,
        models: Models,
        statement_writer: StatementWriter,
        forgetter: Forgetter,
        exchanges: Exchanges,
        audiences: Audiences,
        rewinds: Rewinds,
        person: Callable[[Path | None], str],
        sift: Callable[[Project, Header, Sequence[Turn]], list[Turn]],
    ) -> None:
        """`sift` gives what capture reads of the turns: it leaves out what an agent only repeats from memory."""
        self._store, self._models, self._statement_writer, self._forgetter = store, models, statement_writer, forgetter
        self._projects, self._exchanges, self._audiences, self._person = projects, exchanges, audiences, person
        self.seen = store.table("turns")  # hashes of the turns that were read, so that a fork's copies add nothing
        self._locks = defaultdict[str, threading.Lock](threading.Lock)  # by project
        # Told of each chunk's redacted events, after its thoughts are stored. An event may come more than once.
        self.observers: Sequence[Observer] = ()
        self.previews: Sequence[Observer] = ()  # the same, before any thought is stored
        self.annotators: Sequence[Callable[[Header, Turn], dict[str, str]]] = ()  # add details to a turn's statements
        self._sift, self._rewinds, self._endings = sift, rewinds, Endings(store, models)

    def take(
        self,
        reading: Reading,
        header: Header,
        events: Sequence[Event],
        result: Captured,
        again: bool = False,
        dry_run: bool = False,
    ) -> None:
        """Safe to repeat: a turn is marked as read only after all that came from it is stored."""
        header = replace(header, branch=clean(header.branch), commit=clean(header.commit))
        for stretch, rewind in up_to_each_rewind(events):
            for run in self._exchanges.runs(reading, header, self._redacted_all(reading, stretch)):
                with self._locks[run.project.id]:
                    self._take(run, header, result, again, dry_run)
            if rewind and not dry_run:
                self._rewinds.follow(reading.project, header.conversation, rewind)
            if rewind and not rewind.restores:
                reading.recent = [heard for heard in reading.recent if heard.turn.id not in rewind.turns]
                result.found = [found for found in result.found if found.turn.id not in rewind.turns]

    def end_earlier(self, reading: Reading, header: Header, events: Sequence[Event]) -> None:
        """Let turns that were captured before end what has since been captured of earlier conversations."""
        done = [event for event in events if isinstance(event, Turn | Action)]
        for run in self._exchanges.runs(reading, header, self._redacted_all(reading, done)):
            with self._locks[run.project.id]:
                if said := self._standing(header, run.events):
                    keeping = self._keeping(run, header, said := self._sift(run.project, header, said), Captured())
                    work = _work(header, run, said)
                    self._end(keeping, self._endings.found(run.project, said, work, but_of=header.conversation))
                    self._keep_evidence(keeping, ())

    def _standing(self, header: Header, events: Sequence[Event]) -> list[Turn]:
        said = (event for event in events if isinstance(event, Turn) and event.text)
        return [turn for turn in said if not self._rewinds.is_undone(header.conversation, turn)]

    def resume(self, reading: Reading, header: Header, turns: Sequence[Turn]) -> None:
        """Hear again the last turns that were captured before a restart, as context for the next."""
        for _ in self._exchanges.runs(reading, header, self._redacted_all(reading, turns)):
            pass
        reading.recent = [heard for heard in reading.recent if self._standing(header, [heard.turn])]

    def _take(self, run: Run, header: Header, result: Captured, again: bool, dry_run: bool) -> None:
        project, events = run.project, run.events
        for preview in () if dry_run else self.previews:
            preview(project, header, events)
        said = self._standing(header, events)
        if not dry_run:
            self._rewinds.note_turns(project, header.conversation, run.context, said)
        if turns := [turn for turn in said if again or dry_run or not self._was_read(project, header, turn)]:
            before = run.context + said[: said.index(turns[0])]
            sifted = self._sift(project, header, [*context(before), *turns])
            earlier, fresh = sifted[: -len(turns)], sifted[-len(turns) :]
            extraction = self._models.extractor.extract(fresh, earlier, self._models.embed)
            result.turns += len(turns)
            if dry_run:
                result.found += extraction.findings
                return
            keeping = self._keeping(run, header, sifted, result)
            self._keep_findings(keeping, extraction.findings, again)
            self._end(keeping, self._endings.found(project, fresh, _work(header, run, fresh)))
            self._keep_evidence(keeping, extraction.passages)
        if dry_run:
            return
        for observe in self.observers:
            observe(project, header, events)
        batch = Batch()
        for turn in turns:
            self.seen.put(self._keys(project, header, turn)[not turn.id], True, batch)
        self._store.commit(batch)

    def _redacted_all(self, reading: Reading, events: Sequence[Event]) -> list[Event]:
        """Turns are redacted together, since a secret may be given in answer to the turn before."""
        redacted = list(map(self._redacted, events))
        earlier = [heard.turn.text for heard in reading.recent[-CONTEXT_TURNS:]]
        root = reading.project.root
        said = [from_root(e.text.encode(errors="replace").decode(), root) for e in events if isinstance(e, Turn)]
        texts = iter(redact_dialogue([*earlier, *said])[len(earlier) :])
        return [replace(one, text=normalise(next(texts))) if isinstance(one, Turn) else one for one in redacted]

    def _redacted(self, event: Event) -> Event:
        if isinstance(event, Turn):
            at = event.at if 0 < event.at < LAST_TIME else self._store.clock()
            return replace(event, branch=clean(event.branch), at=at)
        if isinstance(event, Action):
            return replace(
                event, command=without_secrets(event.command), paths=tuple(map(without_secrets, event.paths))
            )
        if isinstance(event, Usage):
            return replace(event, id=clean(event.id), model=clean(event.model))
        return event

    def _keys(self, project: Project, header: Header, turn: Turn) -> tuple[str, str]:
        """A turn's key, and the one that it had if a hook brought it, without an id, before the file did."""
        prefix = project_key(project.id)
        return prefix + derived_id(turn.id, turn.text).hex(), prefix + derived_id(header.conversation, turn.text).hex()

    def _was_read(self, project: Project, header: Header, turn: Turn) -> bool:
        return any(self.seen.get(key) for key in self._keys(project, header, turn))

    def unread(self, project: str, batch: Batch) -> None:
        """Let a project's transcripts be captured anew."""
        for key, _ in self.seen.items(project_key(project)):
            self.seen.put(key, None, batch)

    def _keeping(self, run: Run, header: Header, turns: Sequence[Turn], result: Captured) -> _Keeping:
        return _Keeping(run, header, {turn.id: turn for turn in turns}, self._person(run.project.root), result)

    def _here(self, keeping: _Keeping) -> git.Position:
        if not keeping.here:
            root, header = keeping.run.project.root, keeping.header
            live = self._store.clock() - max(turn.at for turn in keeping.turns.values()) < LIVE_SECONDS
            keeping.here = merges.position(root) if root and live else git.Position(header.branch, header.commit[:12])
        return keeping.here

    def _keep_findings(self, keeping: _Keeping, findings: Sequence[Finding], again: bool) -> None:
        project, conversation = keeping.run.project, keeping.header.conversation
        older = earlier_wordings(self._store, project, conversation, keeping.turns, findings) if again else {}
        for finding in findings:
            if may_reword(finding, rewords := older.get(finding, [])):
                self._keep(keeping, finding, rewords)

    def _keep(self, keeping: _Keeping, finding: Finding, rewords: Sequence[Wording] = ()) -> None:
        run, header, turns, project = (
            keeping.run,
            keeping.header,
            keeping.turns,
            self._projects.as_now(keeping.run.project),
        )
        quoted = (*finding.spans, *finding.cited)
        spans = [span for at, i in quoted if at in turns for span in evidence.spans_of(turns[at], [i])]

        def is_refused() -> bool:
            return self._forgetter.covers(spans) or self._repeats_forgotten(project, finding)

        def is_overtaken() -> bool:
            """By a forget or an `unshare`, while the models worked."""
            return is_refused() or self._projects.as_now(project) != project

        if is_refused():
            keeping.refused.update(spans)
            return
        texts = [finding.text, *(words for _, words in finding.reasons)]
        prompts = [turns[at].text for at, _ in finding.cited if at in turns and turns[at].role == "user"]
        typed = finding.turn.role == "user" and not finding.accepted
        review = any(
            self._audiences.follows_wish(one, finding.turn.at, typed)
            for one in (header.conversation, header.parent)
            if one
        )
        audience, details = self._audiences.route(project, texts, [_prompt_of(finding.turn, run), *prompts], review)
        details |= {name: value for add in self.annotators for name, value in add(header, finding.turn).items()}
        statement = _statement(finding, header, keeping.person, self._here(keeping), details | _scope(keeping, finding))
        new_statement = NewStatement(statement, audience, finding.reasons, rewords=rewords, is_overtaken=is_overtaken)
        if not (outcome := self._statement_writer.state(project, new_statement)).id:
            return self._keep(keeping, finding, rewords)
        keeping.sources.setdefault(outcome.id, []).extend(spans)
        keeping.stated.update(dict.fromkeys(finding.spans if finding.by_user else (), (outcome.id, statement.id)))
        keeping.result.thoughts += outcome.new
        keeping.result.replaced += len(outcome.replaced)

    def _end(self, keeping: _Keeping, endings: Iterable[Ending]) -> None:
        """A change of mind is kept, unless it was already, so that something takes the old choice's place."""
        project, writer = keeping.run.project, self._statement_writer
        for ending in endings:
            told = ending.remark.finding(ending.turn)
            if not ending.succeeds:
                cause = _statement(told, keeping.header, keeping.person, self._here(keeping), _scope(keeping, told))
                keeping.result.replaced += writer.finish(project, ending.thought, cause)
                continue
            if keeping.stated.keys().isdisjoint(told.spans):
                self._keep(keeping, told)
            if successor := next(filter(None, map(keeping.stated.get, told.spans)), None):
                keeping.result.replaced += writer.overturn(project, ending.thought.id, *successor)

    def _keep_evidence(self, keeping: _Keeping, found: Sequence[Passage]) -> None:
        project, header = keeping.run.project, keeping.header
        found = found if settings.load(self._store.home, project.root).evidence else []
        vectors = self._models.vectors([passage.text for passage in found], hurried=True)
        with self._store.transaction():  # or a forget between the check and the write would miss them
            passages = [
                (passage, _speaker(passage.turn, passage.first, header, keeping.person))
                for passage in found
                if keeping.refused.isdisjoint(spans := evidence.passage_spans(passage))
                and not self._forgetter.refuses_passage(project.ids, passage.text, spans, passage.turn.at)
            ]
            evidence.keep(self._store, project.id, passages, vectors)
        evidence.connect(self._store, project.id, header.conversation, keeping.sources, len(passages) + 200)

    def _repeats_forgotten(self, project: Project, finding: Finding) -> bool:
        texts = finding.text, *(words for relation, words in finding.reasons if relation == "because")
        return any(self._forgetter.quotes_forgotten(project.ids, text, finding.turn.at) for text in texts)


def _work(header: Header, run: Run, turns: Sequence[Turn]) -> list[Exchange]:
    """The run's exchanges, with `turns` as all that is said in them. A subagent's work counts when it is reported."""
    heard = {turn.id: turn for turn in turns}
    events = (heard.get(event.id) if isinstance(event, Turn) else event for event in run.events)
    return [] if header.relation == "subagent" else list(exchanges(header.conversation, list(filter(None, events))))


def _scope(keeping: _Keeping, finding: Finding) -> dict[str, str]:
    header = keeping.header
    return scopes.details_for(finding.text, keeping.run.project.root, finding.turn.cwd or header.cwd, header.cwd)


def _prompt_of(turn: Turn, run: Run) -> str:
    prompts = [one for one in run.events if isinstance(one, Turn) and one.role == "user" and one.at <= turn.at]
    return prompts[-1].text if prompts else run.prompt


def _speaker(turn: Turn, sentence: int, header: Header, person: str) -> Record:
    return Record(
        author=person,
        by_user=turn.role == "user" and not turn.approved,
        at=turn.at,
        conversation=header.conversation,
        position=sentence,
        branch=turn.branch or header.branch,
    )


def _statement(finding: Finding, header: Header, person: str, here: git.Position, details: dict[str, str]) -> Statement:
    turn = finding.turn
    return Statement(
        id=derived_id(header.conversation, turn.id, thought_id(finding.text)),
        text=finding.text,
        kind=finding.kind,
        at=turn.at,
        author=person,
        by_user=finding.by_user,
        agent=header.agent,
        conversation=header.conversation,
        position=finding.spans[0][1] if finding.spans else 0,
        branch=here.branch if turn.branch in ("", "HEAD") else turn.branch,  # Claude Code's name for a detached one
        commit=here.commit,
        dirty=here.dirty,
        confidence=round(finding.confidence, 4),
        salience=round(finding.salience, 4),
        captured=True,
        files=finding.files,
        symbols=finding.symbols,
        details=details | ({PROPOSED_BY: "agent"} if finding.accepted or turn.approved else {}),
    )
