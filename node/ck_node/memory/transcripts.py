"""Which transcripts to read, and how far each has been read: on request, after a hook, from the spool, or by a scan.

Each chunk goes to `memory/capturing.py`.
"""

import json
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ck_crdt.thoughts import derived_id
from ck_extraction.context import CONTEXT_TURNS, context
from ck_extraction.dialogue import Header, Turn
from ck_extraction.readers import Source, TranscriptError, discover, folders_in, has_one_store, read
from ck_extraction.readers.speech import spoken
from ck_extraction.redaction import from_root, redact_dialogue
from ck_node.machine import settings
from ck_node.machine.errors import CkError
from ck_node.machine.rows import from_row
from ck_node.machine.system import native_path
from ck_node.machine.worker import Worker
from ck_node.memory.capturing import Captured, Capturer
from ck_node.memory.consent import Consent, Request, is_folder
from ck_node.memory.exchanges import Reading
from ck_node.memory.statements import clean
from ck_node.projects import Project, Projects
from ck_node.store import Batch, Store, project_key

log = logging.getLogger(__name__)

REPLY_WAIT_SECONDS = 1.0  # for a last reply to reach the file, before the hook's own copy is used
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 5, 3600
MISSING_FILE_ATTEMPTS = 4  # a conversation in which nothing was said never gets a file
FIRST_SCAN_SECONDS = 5
SCAN_SECONDS = 300
MAX_SKIPPED_SHOWN = 5
KEPT_READINGS = 32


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

    def __init__(self, store: Store, projects: Projects, consent: Consent, capturer: Capturer) -> None:
        self._store, self._projects, self._consent, self._capturer = store, projects, consent, capturer
        self._readings: dict[str, Reading] = {}  # by cursor, the latest last
        self._latest: dict[str, Reading] = {}  # the same, by conversation
        self._cursors, self._queue = store.table("cursors"), store.table("capture queue")
        self._state = store.table("capture")
        self._lock = threading.Lock()
        self._jobs = {key: from_row(Job, row) for key, row in self._queue.items()}
        self._replies: dict[str, tuple[str, float]] = {}  # by job: a hook's last reply, and when to stop waiting
        self._waiting: dict[str, list[Callable[[], None]]] = {}
        self._next_scan = time.monotonic() + FIRST_SCAN_SECONDS
        self.worker = Worker("capture", self._work)

    def capture(
        self,
        project: Project,
        path: Path,
        result: Captured,
        request: Request,
        conversation: str = "",
        again: bool = False,
        dry_run: bool = False,
    ) -> tuple[Header | None, Reading]:
        """Read what is new in a transcript, and return when it is searchable. Raises TranscriptError."""
        self._consent.look()
        key = project_key(project.id) + derived_id(os.fsencode(path), conversation).hex()
        last, passed_over = self._cursors.get(f"{key}/turns", ("", False))
        anew = again or dry_run or (passed_over and request is not Request.UNASKED)
        cursor, header = "" if anew else self._cursors.get(key, ""), None
        reading = self._readings.pop(key, None) if cursor else None  # a failure leaves it to be made again
        if reading and reading.request is request:
            reading.project = project
        else:
            reading = Reading(project, request)
            if cursor and last:
                self._resume(reading, path, conversation, last)
        for chunk in read(path, cursor, conversation):
            header = chunk.header
            reading.parent = self._latest.get(header.parent) if header.relation == "subagent" else None
            self._capturer.take(reading, header, chunk.events, result, again, dry_run)
            last = next((event.id for event in reversed(chunk.events) if isinstance(event, Turn)), last)
            notes = [f"{path.name}: {why}" for why in chunk.skipped]
            result.skipped = [*result.skipped, *notes][-MAX_SKIPPED_SHOWN:]
            if dry_run:
                continue
            batch = Batch()
            self._cursors.put(key, chunk.cursor, batch)
            self._cursors.put(f"{key}/turns", (last, passed_over or reading.passed_over), batch)
            self._state.put("last", self._store.clock(), batch)
            if notes:
                self._state.put("skipped", [*self._state.get("skipped", ()), *notes][-MAX_SKIPPED_SHOWN:], batch)
            self._store.commit(batch, sync=False)
        if not dry_run:
            self._readings = _keeping(self._readings, key, reading)
            self._latest = _keeping(self._latest, header.conversation, reading) if header else self._latest
        return header, reading

    def end_earlier(self, project: Project, path: Path, request: Request, conversation: str) -> None:
        """Read a captured transcript again, only for what it ends. Raises TranscriptError."""
        reading = Reading(project, request)
        for chunk in read(path, "", conversation):
            self._capturer.end_earlier(reading, chunk.header, chunk.events)

    def _resume(self, reading: Reading, path: Path, conversation: str, last: str) -> None:
        """Dialogue is not stored for this, so the turns up to the `last` one that was captured are read again."""
        turns, prompt, older = deque[Turn](maxlen=2 * CONTEXT_TURNS), list[Turn](), list[Turn]()
        for chunk in read(path, "", conversation):
            for turn in (event for event in chunk.events if isinstance(event, Turn)):
                turns.append(turn)
                prompt = [*(prompt if turn.midway else ()), turn] if turn.role == "user" else prompt
                older = context([*older, turn]) if turn.role == "user" and not turn.midway else older
                if turn.id == last:
                    opening = [one for one in dict.fromkeys([*older, *prompt]) if one not in turns]
                    return self._capturer.resume(reading, chunk.header, [*opening, *turns])

    def is_discreet(self, conversation: str) -> bool:
        """Whether the exchange under way, as far as it was read, is kept from teams or not captured at all."""
        prompt = (reading := self._latest.get(conversation)) and reading.prompt
        return bool(prompt and (not prompt.project or prompt.project.private))

    def is_unwanted(self, conversation: str) -> bool:
        """Whether the user has asked that the exchange under way not be remembered."""
        return bool((reading := self._latest.get(conversation)) and reading.unwanted)

    def is_unreadable(self, job: Job) -> bool:
        """Whether its transcript is there, and the last reading of it failed."""
        return bool((queued := self._jobs.get(job.key)) and queued.error) and native_path(job.transcript).exists()

    def conversations_in(self, project: Project, path: Path) -> list[str]:
        """What to `capture` of a file that a person names. Raises TranscriptError.

        An agent may keep every project's conversations in one store, and the others' must not join this one's memory.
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
        return self._projects.at(native_path(cwd), note) if is_folder(cwd) else None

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
            taken = path.replace(path.with_name(f"{path.stem}.taken.json"))  # a hook may write the first name again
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
        self._consent.look()
        if not project.on or self._consent.pause(project):
            self._replies.pop(job.key, None)
            return False
        path, header, reading = native_path(job.transcript), None, Reading(project, Request.UNASKED)
        named = job.conversation or not has_one_store(job.agent)  # or its whole store would be read
        if job.transcript and named and (path.exists() or job.key not in self._replies):
            conversation = job.conversation if has_one_store(job.agent) else ""
            header, reading = self.capture(project, path, Captured(), Request.UNASKED, conversation)
        reply, deadline = self._replies.get(job.key, ("", 0))
        if reply and not _has_heard(reading, clean(from_root(reply, project.root))):
            if time.monotonic() < deadline:
                return True
            header = header or Header(job.agent, job.conversation, job.cwd)
            self._capturer.take(reading, header, [Turn("", "assistant", spoken(reply), 0, cwd=job.cwd)], Captured())
        self._replies.pop(job.key, None)
        return False


def _has_heard(reading: Reading, reply: str) -> bool:
    earlier = [heard.turn.text for heard in reading.recent[-CONTEXT_TURNS:]]
    return "".join(redact_dialogue([*earlier, reply])[-1].split())[-200:] in "".join("".join(earlier).split())


def _keeping(readings: dict[str, Reading], key: str, latest: Reading) -> dict[str, Reading]:
    others = [(name, reading) for name, reading in readings.copy().items() if name != key]
    return dict([*others, (key, latest)][-KEPT_READINGS:])
