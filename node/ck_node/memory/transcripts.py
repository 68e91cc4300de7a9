"""Which transcripts to read, and how far each has been read: on request, after a hook, from the spool, or by a scan."""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ck_crdt.thoughts import derived_id
from ck_extraction.dialogue import Header, Turn
from ck_extraction.readers import Source, TranscriptError, discover, folders_in, read
from ck_extraction.readers.speech import spoken
from ck_node import settings
from ck_node.errors import CkError
from ck_node.memory.capturing import Captured, Capturer
from ck_node.projects import Project, Projects
from ck_node.rows import from_row
from ck_node.store.database import Batch
from ck_node.store.keys import project_key
from ck_node.store.store import Store
from ck_node.system import native_path
from ck_node.worker import Worker

log = logging.getLogger(__name__)

REPLY_WAIT_SECONDS = 1.0  # for a last reply to reach the file, before the hook's own copy is used
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 5, 3600
MISSING_FILE_ATTEMPTS = 4  # a conversation in which nothing was said never gets a file
SCAN_SECONDS = 300
MAX_SKIPPED_SHOWN = 5


@dataclass(frozen=True)
class Job:
    agent: str
    conversation: str
    transcript: str
    cwd: str
    attempts: int = 0
    due: float = 0.0
    error: str = ""

    @property
    def key(self) -> str:
        return derived_id(self.transcript, self.conversation).hex()


class Transcripts:
    """The queue is stored, so that a failed or interrupted capture is tried again."""

    def __init__(self, store: Store, projects: Projects, capturer: Capturer) -> None:
        self._store, self._projects, self._capturer = store, projects, capturer
        self._cursors, self._queue = store.table("cursors"), store.table("capture queue")
        self._state = store.table("capture")
        self._lock = threading.Lock()
        self._jobs = {key: from_row(Job, row) for key, row in self._queue.items()}
        self._replies: dict[str, tuple[str, float]] = {}  # by job: a hook's last reply, and when to stop waiting
        self._waiting: dict[str, list[Callable[[], None]]] = {}
        self._next_scan = time.monotonic() + 5
        self.worker = Worker("capture", self._work)

    def capture(
        self,
        project: Project,
        path: Path,
        result: Captured,
        conversation: str = "",
        again: bool = False,
        dry_run: bool = False,
    ) -> Header | None:
        """Read what is new in a transcript, and return when it is searchable. Raises TranscriptError."""
        key = project_key(project.id) + derived_id(os.fsencode(path), conversation).hex()
        header = None
        for chunk in read(path, "" if again or dry_run else self._cursors.get(key, ""), conversation):
            header = chunk.header
            self._capturer.take(project, header, chunk.events, result, again, dry_run)
            notes = [f"{path.name}: {why}" for why in chunk.skipped]
            result.skipped = [*result.skipped, *notes][-MAX_SKIPPED_SHOWN:]
            if dry_run:
                continue
            batch = Batch()
            self._cursors.put(key, chunk.cursor, batch)
            self._state.put("last", self._store.clock(), batch)
            if notes:
                self._state.put("skipped", [*self._state.get("skipped", ()), *notes][-MAX_SKIPPED_SHOWN:], batch)
            self._store.database.write(batch, sync=False)
        return header

    def conversations_in(self, project: Project, path: Path) -> list[str]:
        """What to `capture` of a file that a person names. Raises TranscriptError.

        OpenCode keeps every project's conversations in one store, and the others' must not join this one's memory.
        A store that holds one project alone is taken for this one, as any transcript from another machine is.
        """
        if not (folders := folders_in(path)):
            return [""]
        owners = {cwd: self._owner(cwd, note=False) for cwd in set(folders.values())}
        if own := [name for name, cwd in folders.items() if (owner := owners[cwd]) and owner.id in project.ids]:
            return own
        if len({owner and owner.id for owner in owners.values()}) > 1:
            raise TranscriptError(f"{path} holds conversations of several other projects; run the command in each")
        return list(folders)

    def unread(self, project: str, batch: Batch) -> None:
        self._capturer.unread(project, batch)
        for key, _ in self._cursors.items(project_key(project)):
            self._cursors.put(key, None, batch)

    def past(self, project: Project) -> list[Source]:
        """The project's conversations on this machine, oldest first."""
        found = [source for source, owner in self._sources(0) if owner.id in project.ids]
        return sorted(found, key=lambda source: source.modified)

    def _sources(self, since: float) -> Iterator[tuple[Source, Project]]:
        for source in discover(Path.home(), os.environ, since):
            if owner := self._owner(source.cwd):
                yield source, owner

    def _owner(self, cwd: str, note: bool = True) -> Project | None:
        return self._projects.at(native_path(cwd), note) if os.path.isabs(cwd) or cwd[1:2] == ":" else None

    def soon(self, job: Job, reply: str = "", then: Callable[[], None] | None = None) -> None:
        """Queue a transcript and return at once. `then` runs on the worker, once the reading has been tried."""
        with self._lock:
            self._jobs[job.key] = job
            if reply:
                self._replies[job.key] = reply, time.monotonic() + REPLY_WAIT_SECONDS
            if then:
                self._waiting.setdefault(job.key, []).append(then)
            self._note(job.key, job)
        self.worker.wake()

    def _note(self, key: str, job: Job | None) -> None:
        try:
            self._queue.put(key, job and vars(job), sync=False)
        except CkError as error:  # it stays queued in memory, and a scan finds it after a restart
            log.warning("%s", error)

    def _scan(self) -> None:
        """Queue the conversations whose hooks never fired. Those from before a project's opt-in are left alone."""
        opted_in, now = self._projects.opted_in, time.time()
        if opted_in:
            since = max(min(opted_in.values()), self._state.get("scanned", 0) - 60)
            for source, project in self._sources(since):
                if project.on and source.modified >= opted_in.get(project.id, now):
                    self.soon(Job(source.agent, source.conversation, str(source.path), source.cwd))
            self._state.put("scanned", now, sync=False)

    def status(self) -> dict[str, Any]:
        jobs = list(self._jobs.values())
        return {
            "last": self._state.get("last"),
            "queued": sum(not job.error for job in jobs),
            "failed": [{"transcript": j.transcript, "error": j.error, "attempts": j.attempts} for j in jobs if j.error],
            "skipped": self._state.get("skipped", []),
        }

    def _work(self) -> float:
        self._drain_spool()
        if time.monotonic() >= self._next_scan:
            self._next_scan = time.monotonic() + SCAN_SECONDS
            self._scan()
        for job in list(self._jobs.values()):
            if job.due <= time.time() and not self.worker.stopping.is_set():
                self._run(job)
        waits = [job.due - time.time() for job in list(self._jobs.values())]
        period = max(1, settings.load(self._store.home).tick_seconds)
        return max(0.0, min(*waits, period, self._next_scan - time.monotonic()))

    def _drain_spool(self) -> None:
        for path in self._store.home.spool.glob("*.json"):
            taken = path.rename(path.with_name(f"{path.stem}.taken.json"))  # a hook may write the first name again
            try:
                note = json.loads(taken.read_bytes())
                self.soon(Job(str(note["agent"]), str(note["conversation"]), str(note["transcript"]), str(note["cwd"])))
            except (ValueError, KeyError, TypeError):
                log.warning("an unreadable note in the spool was dropped")
            taken.unlink()

    def _run(self, job: Job) -> None:
        following: Job | None = None
        try:
            if self._attempt(job):
                following = replace(job, due=time.time() + REPLY_WAIT_SECONDS / 4)
        except Exception as error:
            if not isinstance(error, TranscriptError | CkError):
                log.exception("a capture failed")
            cause = str(error) if isinstance(error, TranscriptError | CkError) else type(error).__name__
            pause = min(FIRST_RETRY_SECONDS * 2 ** min(job.attempts, 20), LONGEST_RETRY_SECONDS)
            if os.path.exists(job.transcript) or job.attempts < MISSING_FILE_ATTEMPTS:
                following = replace(job, attempts=job.attempts + 1, due=time.time() + pause, error=cause)
        with self._lock:
            if self._jobs.get(job.key) is not job:
                return  # a hook queued it again meanwhile
            del self._jobs[job.key]
            if following:
                self._jobs[job.key] = following
            self._note(job.key, following)
            waiting = [] if following and not following.error else self._waiting.pop(job.key, [])
        for then in waiting:
            then()

    def _attempt(self, job: Job) -> bool:
        """Returns whether to read again shortly, for a last reply that is not yet in the file."""
        project = self._projects.at(native_path(job.cwd))
        if not project.on or not settings.load(self._store.home, project.root).capture:
            self._replies.pop(job.key, None)
            return False
        path, header = native_path(job.transcript), None
        named = job.conversation or job.agent != "opencode"  # or its whole store would be read
        if job.transcript and named and (path.exists() or job.key not in self._replies):
            header = self.capture(project, path, Captured(), job.conversation if job.agent == "opencode" else "")
        reply, deadline = self._replies.get(job.key, ("", 0))
        if reply and not self._capturer.has_read(job.conversation, reply):
            if time.monotonic() < deadline:
                return True
            header = header or Header(job.agent, job.conversation, job.cwd)  # type: ignore[arg-type]
            self._capturer.take(project, header, [Turn("", "assistant", spoken(reply), 0)], Captured())
        self._replies.pop(job.key, None)
        return False
