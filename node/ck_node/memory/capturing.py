"""Capture: from a chunk of a transcript to statements and evidence. Nothing is stored or embedded unredacted."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ck_crdt.drafts import ending
from ck_crdt.entries import LAST_TIME, LOCAL, ME
from ck_crdt.thoughts import Replacement, Statement, derived_id, thought_id
from ck_extraction.dialogue import Action, Event, Header, Turn, Usage
from ck_extraction.extract import Extraction, Finding, closed_tasks
from ck_node import git, settings
from ck_node.memory import evidence
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.models import Models
from ck_node.memory.stating import Saying, Stater, clean, default_audience
from ck_node.projects import Project
from ck_node.store.catalog import Flag
from ck_node.store.database import Batch
from ck_node.store.keys import project_key
from ck_node.store.records import Record
from ck_node.store.store import Store

CONTEXT_TURNS = 6  # remembered from one reading of a conversation to the next, in memory only
CONTEXT_CONVERSATIONS = 32
LIVE_SECONDS = 600  # a turn this recent was said at the checkout's present commit
MAX_OPEN_TASKS = 200  # the latest, checked for being done
AWAITS_REVIEW = "review"  # a statement's detail: the team that it is held back from

Observer = Callable[[Project, Header, Sequence[Event]], None]


@dataclass
class Captured:
    turns: int = 0
    thoughts: int = 0  # new ones
    replaced: int = 0
    skipped: list[str] = field(default_factory=list)  # the latest records that could not be read
    found: list[Finding] = field(default_factory=list)  # in a dry run


class Capturer:
    def __init__(
        self, store: Store, models: Models, stater: Stater, forgetter: Forgetter, person: Callable[[Path | None], str]
    ) -> None:
        self._store, self._models, self._stater, self._forgetter = store, models, stater, forgetter
        self._person = person
        self.seen = store.table("turns")  # hashes of the turns that were read, so that a fork's copies add nothing
        self._recent: OrderedDict[str, list[Turn]] = OrderedDict()
        self._lock = threading.Lock()
        # Told of each chunk's redacted events, after its thoughts are stored. An event may come more than once.
        self.observers: list[Observer] = []
        self.previews: list[Observer] = []  # the same, before any thought is stored
        self.annotators: list[Callable[[Header, Turn], dict[str, str]]] = []  # add details to a turn's statements
        # What capture reads of the turns: it leaves out what an agent only repeats from memory.
        self.sift: Callable[[Project, Header, Sequence[Turn]], list[Turn]] = lambda project, header, turns: list(turns)

    def has_read(self, conversation: str, reply: str) -> bool:
        said = " ".join(turn.text for turn in self._recent.get(conversation, ()))
        return "".join(clean(reply).split())[-200:] in "".join(said.split())

    def take(
        self,
        project: Project,
        header: Header,
        events: Sequence[Event],
        result: Captured,
        again: bool = False,
        dry_run: bool = False,
    ) -> None:
        """Safe to repeat: a turn is marked as read only after all that came from it is stored."""
        with self._lock:
            header = replace(header, branch=clean(header.branch), commit=clean(header.commit))
            events = [self._redacted(event) for event in events]
            for preview in () if dry_run else self.previews:
                preview(project, header, events)
            said = [event for event in events if isinstance(event, Turn) and event.text]
            turns = [turn for turn in said if again or dry_run or not self._was_read(project, header, turn)]
            before = self._recent.get(header.conversation, [])
            if (again or dry_run) and said:  # read anew, a conversation's latest turns are no context for its first
                before = [turn for turn in before if turn.at <= said[0].at and turn not in said]
            before = before + said[: said.index(turns[0]) if turns else 0]
            if turns:
                sifted = self.sift(project, header, [*before[-CONTEXT_TURNS:], *turns])
                earlier, fresh = sifted[: -len(turns)], sifted[-len(turns) :]
                extraction = self._models.extractor.extract(fresh, earlier, self._models.embed)
                result.turns += len(turns)
                if dry_run:
                    result.found += extraction.findings
                    return
                self._store_extraction(project, header, sifted, extraction, result)
                self._close_tasks(project, header, fresh)
            if dry_run:
                return
            self._recent[header.conversation] = (self._recent.pop(header.conversation, []) + said)[-CONTEXT_TURNS:]
            while len(self._recent) > CONTEXT_CONVERSATIONS:
                self._recent.popitem(last=False)
            for observe in self.observers:
                observe(project, header, events)
            batch = Batch()
            for turn in turns:
                self.seen.put(self._keys(project, header, turn)[not turn.id], True, batch)
            self._store.database.write(batch)

    def _redacted(self, event: Event) -> Event:
        if isinstance(event, Turn):
            at = event.at if 0 < event.at < LAST_TIME else self._store.clock()
            return replace(event, text=clean(event.text), branch=clean(event.branch), at=at)
        if isinstance(event, Action):
            return replace(event, command=clean(event.command), paths=tuple(map(clean, event.paths)))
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

    def _store_extraction(
        self, project: Project, header: Header, turns: list[Turn], extraction: Extraction, result: Captured
    ) -> None:
        by_id, person = {turn.id: turn for turn in turns}, self._person(project.root)
        chosen = settings.load(self._store.home, project.root)
        live = project.root and extraction.findings and self._store.clock() - turns[-1].at < LIVE_SECONDS
        here = git.position(project.root) if project.root and live else git.Position(header.branch, header.commit[:12])
        sources: dict[bytes, list[bytes]] = {}
        refused: set[bytes] = set()
        for finding in extraction.findings:
            spans = [span for at, i in finding.spans if at in by_id for span in evidence.spans_of(by_id[at], [i])]
            if self._forgetter.covers(spans) or self._repeats_forgotten(project, finding):
                refused.update(spans)
                continue
            audience = default_audience(project, finding.text)
            details = {name: value for add in self.annotators for name, value in add(header, finding.turn).items()}
            if chosen.review and audience not in (ME, LOCAL):
                details[AWAITS_REVIEW], audience = audience, ME
            statement = _statement(finding, header, person, here, details)
            outcome = self._stater.state(project, Saying(statement, audience, finding.reasons))
            sources.setdefault(outcome.id, []).extend(spans)
            result.thoughts += outcome.new
            result.replaced += len(outcome.replaced)

        found = extraction.passages if chosen.evidence else []
        vectors = self._models.vectors([passage.text for passage in found])
        with self._store.lock:  # or a forget between the check and the write would miss them
            passages = [
                (passage, _speaker(passage.turn, passage.first, header, person))
                for passage in found
                if refused.isdisjoint(spans := evidence.passage_spans(passage))
                and not self._forgetter.refuses_passage(project.ids, passage.text, spans, passage.turn.at)
            ]
            evidence.keep(self._store, project.id, passages, vectors)
        evidence.connect(self._store, project.id, header.conversation, sources, len(passages) + 200)

    def _repeats_forgotten(self, project: Project, finding: Finding) -> bool:
        texts = finding.text, *(words for relation, words in finding.reasons if relation == "because")
        return any(self._forgetter.quotes_forgotten(project.ids, text, finding.turn.at) for text in texts)

    def _close_tasks(self, project: Project, header: Header, turns: list[Turn]) -> None:
        numbers = self._store.caches.catalog.numbers(
            self._store.shelf.project_numbers(project.ids), Flag.LIVE, Flag.FOREIGN, ["task"]
        )
        tasks = [stored.record for stored in self._store.records.each(numbers[-MAX_OPEN_TASKS:])]
        for index, turn in closed_tasks(turns, [t.text for t in tasks], self._models.embed) if tasks else ():
            task = self._store.thought(project.ids, tasks[index].id)
            done = [said for said in task.standing if said.body.at < turn.at and self._stater.is_mine(said)]
            act = derived_id(turn.id, "closes", task.id)
            self._store.write(ending(Replacement(act, task.id, (), b"", turn.at, True, header.conversation), done, ()))


def _speaker(turn: Turn, sentence: int, header: Header, person: str) -> Record:
    return Record(
        author=person,
        by_user=turn.role == "user",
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
        branch=turn.branch or here.branch,
        commit=here.commit,
        dirty=here.dirty,
        confidence=round(finding.confidence, 4),
        salience=round(finding.salience, 4),
        captured=True,
        files=finding.files,
        symbols=finding.symbols,
        details=details,
    )
