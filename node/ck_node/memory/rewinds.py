"""Turns that the user took back: what came of them ends, and what they had ended stands again. Nothing is deleted.

Both are ordinary entries, a replacement with no successor and a retraction, so they reach every node that heard of the
turn. What came of a turn is told by its statement's id, or else by its conversation and its time.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ck_crdt.drafts import ending, retracting
from ck_crdt.entries import Draft
from ck_crdt.thoughts import REWIND_PREFIX, Replacement, Statement, derived_id
from ck_crdt.view import Signed, Thought
from ck_extraction.dialogue import Event, Rewind, Turn
from ck_node.projects import Project, Projects
from ck_node.store import Batch, Store, Write, project_key

SLACK_SECONDS = 5  # by which a hook's copy of a reply, dated on arrival, may be later than the transcript's
LEAD_SECONDS = 0.01  # by which something may be dated before the prompt that it came from


class _Read(NamedTuple):
    """A turn that was captured. What was stored from `since` to `at` came of it."""

    project: str = ""
    since: float = math.inf  # stays so if its time does not set it apart from the turn before
    at: float = 0.0
    undone: bool = False


@dataclass(frozen=True)
class _Stretch:
    conversation: str
    turns: Sequence[str]
    since: float
    until: float
    rewound_at: float

    def holds(self, act: Replacement) -> bool:
        return act.conversation == self.conversation and self.since <= act.at <= self.until

    def gave(self, said: Statement, thought: bytes) -> bool:
        if said.conversation != self.conversation or said.kind == "handoff":
            return False
        if said.id == derived_id(self.conversation, "", thought):
            return self.since <= said.at <= max(self.until + SLACK_SECONDS, self.rewound_at)
        named = (derived_id(self.conversation, turn, thought) for turn in self.turns)
        return self.since <= said.at <= self.until or said.id in named


class Rewinds:
    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects = store, projects
        self._turns = store.table("turn times")  # by conversation, since one may move between projects
        self._touched = store.table("touched thoughts")  # by project and conversation: those it stated or ended
        self._retracted = store.table("retracted by rewinds")  # as opposed to by a person

    def note_turns(self, project: Project, conversation: str, before: Sequence[Turn], turns: Sequence[Turn]) -> None:
        """Before anything is stored of `turns`, which follow `before`."""
        batch, previous = Batch(), before[-1].at if before else 0
        for turn in turns:
            if turn.id and not self._turns.get(key := _key(conversation, turn.id)):
                opens = (turn.role == "user" and not turn.midway) or not previous
                since = max(turn.at - LEAD_SECONDS, (previous + turn.at) / 2) if opens else previous
                since = math.nextafter(since, math.inf) if turn.at > previous else math.inf
                self._turns.put(key, _Read(project.id, since, turn.at), batch)
            previous = turn.at
        self._store.commit(batch, sync=False)

    def note_thoughts(self, write: Write) -> None:
        for entry in () if write.source else write.change.added:
            body = entry.body
            if isinstance(body, Replacement) or (isinstance(body, Statement) and body.agent):
                thought = body.thought if isinstance(body, Replacement) else entry.about[0]
                if body.conversation and entry.author == self._store.own:
                    key = project_key(entry.space.project, body.conversation) + thought.hex()[:16]
                    self._touched.put(key, True, write.batch)

    def is_undone(self, conversation: str, turn: Turn) -> bool:
        return self._read(conversation, turn.id).undone

    def clear(self, project: str, batch: Batch) -> None:
        for table in (self._touched, self._retracted):
            for key, _ in table.items(project_key(project)):
                table.put(key, None, batch)
        for key, row in self._turns.items():
            if _Read(*row).project == project:
                self._turns.put(key, None, batch)

    def follow(self, reader: Project, conversation: str, rewind: Rewind) -> None:
        """Safe to repeat, and a second reading leaves alone what a person has changed since the first."""
        by_project = defaultdict[str, dict[str, _Read]](dict)
        for turn in rewind.turns:
            if (read := self._read(conversation, turn)).undone == rewind.restores:
                by_project[read.project or reader.id][turn] = read
        now, batch = self._store.clock(), Batch()
        for name, reads in by_project.items():
            project, at = self._projects.named(name), min(rewind.at, now) or now
            since, until = min(one.since for one in reads.values()), max(one.at for one in reads.values())
            stretch = _Stretch(conversation, list(reads), since, until, at)
            with self._store.transaction():
                (self._restore if rewind.restores else self._undo)(project, stretch)
            self._mark_evidence(project, stretch, rewind.restores)
            for turn, read in reads.items():
                marked = read._replace(project=name, undone=not rewind.restores)
                self._turns.put(_key(conversation, turn), marked, batch)
        self._store.commit(batch)

    def _read(self, conversation: str, turn: str) -> _Read:
        return _Read(*self._turns.get(_key(conversation, turn), ()))

    def _undo(self, project: Project, stretch: _Stretch) -> None:
        thoughts, endings = list(self._thoughts(project, stretch.conversation)), list[Draft]()
        for thought in thoughts:
            for said in thought.statements:
                if self._is_own(said) and stretch.gave(said.body, thought.id) and not _is_rewound(thought, said):
                    at = max(stretch.rewound_at, said.body.at)
                    name = REWIND_PREFIX + secrets.token_bytes(10)
                    endings += ending(
                        Replacement(name, thought.id, (), b"", at, False, stretch.conversation), [said], ()
                    )
        self._store.write(endings)
        waiting = [act for one in thoughts for act in (*one.replaces, *one.replaced_by, *one.deferred)]
        done = set[bytes]()
        for act in waiting:  # grows while it is read
            if act.body.id not in done and self._has_lost_its_cause(project, act, stretch):
                done.add(act.body.id)
                self._retracted.put(project_key(project.id) + act.body.id.hex(), True, sync=False)
                self._store.write(retracting(act, max(stretch.rewound_at, act.body.at)))
                waiting += self._store.thought(project.ids, act.body.thought).replaces

    def _has_lost_its_cause(self, project: Project, act: Signed[Replacement], stretch: _Stretch) -> bool:
        """It holds on while its successor was also said in a turn that stands, or was itself replaced in one."""
        body = act.body
        if body.is_rewind or not self._is_own(act):
            return False
        successor = self._store.thought(project.ids, body.by) if body.by else Thought(b"")
        causes = [s for s in successor.statements if (s.body.conversation, s.body.at) == (body.conversation, body.at)]
        if not (all(_is_rewound(successor, said) for said in causes) if causes else stretch.holds(body)):
            return False
        passed_on = {end for later in successor.replaced_by if later.body.by for end in later.body.ends}
        since = (said for said in successor.statements if causes and said.body.at >= body.at)
        return all(_is_rewound(successor, said) and said.body.id not in passed_on for said in since)

    def _restore(self, project: Project, stretch: _Stretch) -> None:
        """A retraction is final, so a replacement is written again under a new id."""
        drafts, now = list[Draft](), self._store.clock()
        for thought in self._thoughts(project, stretch.conversation):
            back = {said.body.id for said in thought.statements if stretch.gave(said.body, thought.id)}
            for act in thought.replaced_by:
                drafts += retracting(act, now) if act.body.is_rewind and back.intersection(act.body.ends) else []
            for entry in self._store.concerning(project.ids, thought.id):
                body = entry.body
                if not (isinstance(body, Replacement) and body.thought == thought.id and stretch.holds(body)):
                    continue
                if self._retracted.get(project_key(project.id) + body.id.hex()):
                    drafts.append(Draft(entry.space, replace(body, id=derived_id(body.id, "again"))))
        self._store.write(drafts)

    def _thoughts(self, project: Project, conversation: str) -> Iterator[Thought]:
        """Those that a conversation stated or ended. Of an older release's, those for which it still speaks."""
        store, found = self._store, set[bytes]()
        for name in project.ids:
            for key, _ in self._touched.items(project_key(name, conversation)):
                found.update(thought for thought, _ in store.entry_set.matching(name, key[-16:]))
        for number in store.entry_set.project_numbers(project.ids):
            found.update(one.record.id for one in store.records.each(store.records.thread(number, conversation)))
        return (store.thought(project.ids, thought) for thought in sorted(found))

    def _mark_evidence(self, project: Project, stretch: _Stretch, current: bool) -> None:
        """`why` still quotes it, but `recall` no longer offers it."""
        store = self._store
        for number in store.entry_set.project_numbers(project.ids):
            passages = store.records.each(store.records.thread(number, stretch.conversation, evidence=True))
            numbers = [one.number for one in passages if stretch.since <= one.record.at <= stretch.until]
            with store.writing(sync=False) as write:
                for passage in filter(None, map(write.edit, numbers)):
                    passage.record.current = current

    def _is_own(self, signed: Signed[Statement | Replacement]) -> bool:
        circles, own = self._store.circles, self._store.own
        return any(circles[entry.space.audience].same_person(own, entry.author) for entry in signed.entries)


def up_to_each_rewind(events: Sequence[Event]) -> Iterator[tuple[Sequence[Event], Rewind | None]]:
    start = 0
    for index, event in enumerate(events):
        if isinstance(event, Rewind):
            yield events[start:index], event
            start = index + 1
    yield events[start:], None


def _key(conversation: str, turn: str) -> str:
    return derived_id(conversation, turn).hex()


def _is_rewound(thought: Thought, said: Signed[Statement]) -> bool:
    return any(act.body.is_rewind and said.body.id in act.body.ends for act in thought.replaced_by)
