"""What each hook means to the record of a conversation. A hook only queues work for the worker."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ck_extraction.dialogue import Event, Header
from ck_node.agents.events import HookEvent
from ck_node.agents.windows import Windows
from ck_node.conversations.context_usage import ADVICE, CHECKPOINT, KEPT_CONVERSATIONS, NUDGE, ContextUsage
from ck_node.conversations.erasing import Eraser
from ck_node.conversations.handoffs import Handoffs
from ck_node.conversations.journals import Journals
from ck_node.conversations.ledger import Ledger
from ck_node.conversations.recording import place
from ck_node.machine import git
from ck_node.machine.errors import CkError
from ck_node.machine.system import native_path
from ck_node.machine.worker import Worker
from ck_node.memory.statements import clean
from ck_node.memory.transcripts import Job, Transcripts
from ck_node.projects import Project, Projects
from ck_node.store import Batch, Store, Write, project_key

IDLE_SECONDS = 600  # after which a conversation that no hook has ended gets its handoff
CAPTURE_WAIT_SECONDS = 5  # of a checkpoint, for the transcript to be read
MAX_WAITING = 1_000
WARNINGS = {
    CHECKPOINT: "A checkpoint is being saved for you. Add a summary and the open tasks with `checkpoint`, then "
    "suggest compacting or a new conversation.",
    ADVICE: "Finish the step in hand and call `checkpoint`. Decisions made from here on are flagged for a second look.",
    NUDGE: "This is a good time to `remember` what has been decided.",
}


class Conversations:
    def __init__(
        self,
        store: Store,
        projects: Projects,
        transcripts: Transcripts,
        windows: Windows,
        ledger: Ledger,
        context_usage: ContextUsage,
        eraser: Eraser,
        journals: Journals,
        handoffs: Handoffs,
    ) -> None:
        self._store, self._projects, self._transcripts, self._windows = store, projects, transcripts, windows
        self._ledger, self._context_usage, self._eraser = ledger, context_usage, eraser
        self._journals, self._handoffs = journals, handoffs
        self.worker = Worker("conversations", self.flush)
        self._waiting: deque[Callable[[], object]] = deque(maxlen=MAX_WAITING)
        self._flushing = threading.Lock()
        self._jobs: dict[str, Job] = {}  # by conversation: its transcript, as its last hook named it

    def observe(self, project: Project, header: Header, events: Sequence[Event]) -> None:
        self.worker.wake()

    def after_write(self, write: Write) -> None:
        if write.change.added and not write.source:
            self.worker.wake()

    def flush(self) -> None:
        """Do what hooks have queued, and bring the journals up to date."""
        with self._flushing:
            while self._waiting:
                self._waiting.popleft()()
            self._journals.write()

    def catch_up(self, conversation: str) -> bool:
        """Read what the conversation has done in the turn that is under way. False if that failed or took too long."""
        is_read = True
        if job := self._jobs.get(conversation):
            read = threading.Event()
            self._transcripts.soon(job, then=read.set)
            is_read = read.wait(CAPTURE_WAIT_SECONDS) and not self._transcripts.is_unreadable(job)
        self.flush()
        return is_read

    def details_now(self, project: Project, conversation: str) -> dict[str, str]:
        """For an explicit statement that is made in a conversation."""
        if job := self._jobs.get(conversation):
            self._context_usage.glance(project.id, conversation, job.agent, native_path(job.transcript))
        return self._context_usage.flag(project.id, conversation) if conversation else {}

    def tick(self) -> None:
        for opted_in in self._projects.opted_in:
            project = self._projects.named(opted_in)
            roots, conversations = self._projects.roots(project), self._ledger.of(project)
            self._journals.bound(conversations)
            for root in roots:
                self._eraser.drop_prompts(self._projects.named(opted_in, root), conversations)
            for one in conversations:
                if one.live and one.unsaved and (one.ended or self._store.clock() - one.updated > IDLE_SECONDS):
                    self._handoffs.write(self._projects.named(one.project), one.id)
        self.worker.wake()

    def clear(self, project: str, batch: Batch) -> None:
        self._ledger.drop(project_key(project), batch)

    def _soon(self, work: Callable[[], object]) -> None:
        self._waiting.append(work)
        self.worker.wake()

    def hear(self, event: HookEvent) -> None:
        if not event.conversation or event.subagent:
            return
        said = event.payload.get("context_window")
        size = said.get("context_window_size") if isinstance(said, dict) else None
        if isinstance(size, int) and size > 0:
            self._context_usage.reading(event.project.id, event.conversation).window = size
        if event.name == "SessionStart" or event.conversation not in self._jobs:
            self._soon(partial(self._open, event.project, event.conversation, event.agent, self._store.clock()))
        if len(self._jobs) >= KEPT_CONVERSATIONS:
            self._jobs = {}
        self._jobs[event.conversation] = event.job

    def _open(self, project: Project, conversation_id: str, agent: str, at: float, ended: bool = False) -> None:
        here = place(git.position(project.root)) if project.root else ""
        with self._ledger.editing(project.id, clean(conversation_id)) as (conversation, _):
            conversation.agent, conversation.where, conversation.live, conversation.ended = (
                agent,
                here,
                True,
                at * ended,
            )
            conversation.saw(at if not conversation.started else conversation.updated)

    def warn(self, event: HookEvent) -> list[str]:
        """Each warning comes once for each filling of the window. A leap past several gives only the last."""
        if not event.conversation or event.subagent:
            return []
        self._context_usage.glance(event.project.id, event.conversation, event.agent, native_path(event.job.transcript))
        reading = self._context_usage.reading(event.project.id, event.conversation)
        percent = self._context_usage.percent(reading.tokens, reading.window)
        if percent < NUDGE:
            return []
        with self._windows.edit(event.conversation) as window:
            new = [level for level in WARNINGS if percent >= level and window.first(f"context {level}")]
        if CHECKPOINT in new:
            self._hand_off(event)
        return [f"The context window is {percent:.0f}% full. {WARNINGS[level]}" for level in new[:1]]

    def on_compaction(self, event: HookEvent) -> None:
        if event.conversation and not event.subagent:
            self.hear(event)
            self._hand_off(event)
            reading = self._context_usage.reading(event.project.id, event.conversation)
            reading.tokens, reading.at = 0, self._store.clock()
            with suppress(CkError), self._windows.edit(event.conversation) as window:
                window.once = [what for what in window.once if not what.startswith("context ")]

    def on_end(self, event: HookEvent) -> None:
        if event.conversation:
            self._jobs.pop(event.conversation, None)
            self._soon(partial(self._open, event.project, event.conversation, event.agent, self._store.clock(), True))
            self._hand_off(event)

    def _hand_off(self, event: HookEvent) -> None:
        write = partial(self._handoffs.write, event.project, clean(event.conversation))
        self._transcripts.soon(event.job, then=partial(self._soon, write))
