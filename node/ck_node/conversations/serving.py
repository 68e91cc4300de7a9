"""The parts that follow conversations, and what each hook means to them. A hook only queues work for the worker."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ck_node import git
from ck_node.agents.events import HookEvent
from ck_node.agents.serving import Agents
from ck_node.conversations.erasing import Eraser
from ck_node.conversations.gauge import ADVICE, CHECKPOINT, KEPT_CONVERSATIONS, NUDGE, Gauge
from ck_node.conversations.handoffs import Handoffs
from ck_node.conversations.journals import Journals
from ck_node.conversations.ledger import Ledger
from ck_node.conversations.recording import Recorder, place
from ck_node.conversations.telling import Teller
from ck_node.errors import CkError
from ck_node.memory.capturing import Capturer
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.stating import Stater, clean
from ck_node.memory.transcripts import Job, Transcripts
from ck_node.projects import Project, Projects
from ck_node.store.database import Batch
from ck_node.store.keys import project_key
from ck_node.store.store import Store
from ck_node.system import native_path
from ck_node.worker import Worker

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
        stater: Stater,
        forgetter: Forgetter,
        capturer: Capturer,
        transcripts: Transcripts,
        agents: Agents,
        person: Callable[[Path | None], str],
    ) -> None:
        self._store, self._projects, self._transcripts, self._windows = store, projects, transcripts, agents.windows
        self.ledger = ledger = Ledger(store)
        self.gauge = Gauge(store.home, ledger)
        self.eraser = Eraser(store, ledger, forgetter)
        self.journals = Journals(store, projects, ledger)
        self.handoffs = Handoffs(store, ledger, stater, forgetter, person)
        self.worker = Worker("conversations", self.flush)
        self._waiting: deque[Callable[[], object]] = deque(maxlen=MAX_WAITING)
        self._flushing = threading.Lock()
        self._jobs: dict[str, Job] = {}  # by conversation: its transcript, as its last hook named it

        capturer.previews.append(self.gauge.preview)
        capturer.annotators.append(self.gauge.annotate)
        capturer.observers += [Recorder(store, ledger, self.gauge, forgetter).observe, lambda *_: self.worker.wake()]
        store.after_write.append(lambda write: self.worker.wake() if write.change.added and not write.source else None)
        teller = Teller(store, ledger, self.gauge, self.handoffs)
        agents.blocks.sections.append(teller.sections)
        agents.files.warmers.append(lambda project: teller.sections(project, ""))
        for name in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"):
            agents.hooks.on(name, self._hear)
        agents.hooks.on("UserPromptSubmit", self._warn)
        agents.hooks.on("PostToolUse", self._warn)
        agents.hooks.on("PreCompact", self._on_compaction)
        agents.hooks.on("SessionEnd", self._on_end)

    def flush(self) -> None:
        """Do what hooks have queued, and bring the journals up to date."""
        with self._flushing:
            while self._waiting:
                self._waiting.popleft()()
            self.journals.write()

    def catch_up(self, conversation: str) -> None:
        """Read what the conversation has done in the turn that is under way."""
        if job := self._jobs.get(conversation):
            read = threading.Event()
            self._transcripts.soon(job, then=read.set)
            read.wait(CAPTURE_WAIT_SECONDS)
        self.flush()

    def details_now(self, project: Project, conversation: str) -> dict[str, str]:
        """For an explicit statement that is made in a conversation."""
        if job := self._jobs.get(conversation):
            self.gauge.glance(project.id, conversation, job.agent, native_path(job.transcript))
        return self.gauge.flag(project.id, conversation) if conversation else {}

    def tick(self) -> None:
        for opted_in in self._projects.opted_in:
            project = self._projects.named(opted_in)
            roots, conversations = self._projects.roots(project), self.ledger.of(project)
            self.journals.bound(conversations)
            for root in roots:
                self.eraser.drop_prompts(self._projects.named(opted_in, root), conversations)
            for one in conversations:
                if one.live and one.unsaved and (one.ended or self._store.clock() - one.updated > IDLE_SECONDS):
                    self.handoffs.write(self._projects.named(one.project), one.id)
        self.worker.wake()

    def clear(self, project: str, batch: Batch) -> None:
        self.ledger.drop(project_key(project), batch)

    def _soon(self, work: Callable[[], object]) -> None:
        self._waiting.append(work)
        self.worker.wake()

    def _hear(self, event: HookEvent) -> None:
        if not event.conversation or event.subagent:
            return
        said = event.payload.get("context_window")
        size = said.get("context_window_size") if isinstance(said, dict) else None
        if isinstance(size, int) and size > 0:
            self.gauge.reading(event.project.id, event.conversation).window = size
        if event.name == "SessionStart" or event.conversation not in self._jobs:
            self._soon(partial(self._open, event.project, event.conversation, event.agent, self._store.clock()))
        if len(self._jobs) >= KEPT_CONVERSATIONS:
            self._jobs = {}
        self._jobs[event.conversation] = event.job

    def _open(self, project: Project, conversation_id: str, agent: str, at: float, ended: bool = False) -> None:
        here = place(git.position(project.root)) if project.root else ""
        with self.ledger.editing(project.id, clean(conversation_id)) as (conversation, _):
            conversation.agent, conversation.where, conversation.live, conversation.ended = (
                agent,
                here,
                True,
                at * ended,
            )
            conversation.saw(at if not conversation.started else conversation.updated)

    def _warn(self, event: HookEvent) -> list[str]:
        """Each warning comes once for each filling of the window. A leap past several gives only the last."""
        if not event.conversation or event.subagent:
            return []
        self.gauge.glance(event.project.id, event.conversation, event.agent, native_path(event.job.transcript))
        reading = self.gauge.reading(event.project.id, event.conversation)
        percent = self.gauge.percent(reading.tokens, reading.window)
        if percent < NUDGE:
            return []
        with self._windows.edit(event.conversation) as window:
            new = [level for level in WARNINGS if percent >= level and window.first(f"context {level}")]
        if CHECKPOINT in new:
            self._hand_off(event)
        return [f"The context window is {percent:.0f}% full. {WARNINGS[level]}" for level in new[:1]]

    def _on_compaction(self, event: HookEvent) -> None:
        if event.conversation and not event.subagent:
            self._hear(event)
            self._hand_off(event)
            reading = self.gauge.reading(event.project.id, event.conversation)
            reading.tokens, reading.at = 0, self._store.clock()
            with suppress(CkError), self._windows.edit(event.conversation) as window:
                window.once = [what for what in window.once if not what.startswith("context ")]

    def _on_end(self, event: HookEvent) -> None:
        if event.conversation:
            self._jobs.pop(event.conversation, None)
            self._soon(partial(self._open, event.project, event.conversation, event.agent, self._store.clock(), True))
            self._hand_off(event)

    def _hand_off(self, event: HookEvent) -> None:
        write = partial(self.handoffs.write, event.project, clean(event.conversation))
        self._transcripts.soon(event.job, then=partial(self._soon, write))
