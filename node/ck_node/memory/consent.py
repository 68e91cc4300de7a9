"""Consent follows the turn: its own folder and time decide whether it may be captured, and for whom.

A transcript may be read long after it was written. So the node keeps the times during which capture was off, and the
audience that each project had when. That is a file beside the store, since a repaired store reads transcripts again.
"""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ck_crdt.entries import ME, narrowest
from ck_node.machine import settings
from ck_node.machine.errors import CkError
from ck_node.machine.home import write_atomically
from ck_node.machine.system import native_path
from ck_node.projects import Project, Projects
from ck_node.store import Batch, Store, Write, project_key

UNINSTALLED, VARIABLE = "uninstalled", "CK_CAPTURE"  # switches; the others are named by a project's id or a file's path


class Request(Enum):
    """Why a transcript is being read."""

    UNASKED = auto()  # by a hook or a scan
    HISTORY = auto()  # by a bare `capture`, which also takes what was said before the project's first `init`
    FILE = auto()  # a person named it, so all of it is read into this project


class _Switch(NamedTuple):
    """One way to turn capture off, as it is now."""

    name: str
    off: bool
    changed: float  # when it was last touched, which is no earlier than when it was turned


class Consent:
    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects, self._home = store, projects, store.home
        self._notes = store.table("consent")
        self._lock = threading.RLock()
        self._seen_on: dict[str, float] = {}
        self._unsaved = False
        try:
            saved = json.loads(self._home.consent.read_bytes()) if self._home.consent.exists() else {}
            self._pauses: dict[str, list[tuple[float, float | None]]] = saved.get("pauses", {})  # by switch
            self._audiences: dict[str, list[tuple[float, str]]] = saved.get("audiences", {})  # by project: since when
        except (ValueError, AttributeError) as error:
            raise CkError(f"{self._home.consent} is damaged; restore it from a backup, or delete it") from error

    def permit(
        self, reader: Project, request: Request, conversation: str, folder: str, earliest: float, at: float
    ) -> Project | None:
        """The project that may hold what was said there, between those times, with the audience that it may reach."""
        there = self._projects.at(native_path(folder), note=False) if is_folder(folder) else reader
        is_here = there.id in reader.ids
        if request is Request.FILE:
            if not is_here and not os.path.isdir(there.root or ""):  # the transcript comes from another machine
                there, is_here = replace(reader, root=None), True
            meant = is_here and not self._was_paused(there, earliest, at) and not there.private
            return self._as_of(reader, earliest) if meant else self._as_of(reader, earliest).kept_private()
        if not there.on or self._was_paused(there, earliest, at):
            return None
        is_history = at < self._notes.get(project_key(there.id, conversation), 0)
        return None if is_history and not (request is Request.HISTORY and is_here) else self._as_of(there, earliest)

    def pause(self, project: Project) -> str:
        """Why nothing that is said now is captured. Raises CkError while a setting cannot be obeyed."""
        files = [self._home.config, *settings.project_files(project.root)]
        self._observe(list(map(self._file_switch, files)))  # a prompt's hook asks, so a pause ends before that turn
        if not settings.load(self._home, project.root).capture:
            return "the `capture` setting is off"
        return "ck-node was uninstalled; `ck-node init` turns it on again" * self._home.uninstalled.exists()

    def note_history(self, project: Project, conversations: Iterable[str]) -> None:
        """At a project's first `init`: these began before it, and what they hold so far waits for a bare `capture`."""
        if project.id not in self._pauses:
            batch = Batch()
            for conversation in conversations:
                self._notes.put(project_key(project.id, conversation), self._projects.opted_in[project.id], batch)
            self._store.commit(batch)

    def _was_paused(self, project: Project, earliest: float, at: float) -> bool:
        files = settings.project_files(project.root)
        self._observe(list(map(self._file_switch, files)))
        names = [UNINSTALLED, VARIABLE, str(self._home.config), project.id, *map(str, files)]
        pauses = (pause for name in names for pause in self._pauses.get(name, ()))
        return any(start <= at and (end is None or earliest < end) for start, end in pauses)

    def _as_of(self, project: Project, at: float) -> Project:
        """Neither wider than its audience was then, nor than it is now."""
        history = self._audiences.get(project.id, [(0.0, ME)])
        then = next((audience for since, audience in reversed(history) if since <= at), history[0][1])
        return replace(project, audience=narrowest(then, project.audience))

    def look(self) -> None:
        """Note every switch and audience as it is now. Raises CkError while the user's settings cannot be obeyed."""
        self.note_audiences()
        now, opted_in = self._store.clock(), self._projects.opted_in
        known = {row["project"] for row in self._projects.checkouts.values()}
        self._observe(
            [
                *(_Switch(project, project not in opted_in, opted_in.get(project, now)) for project in known),
                _Switch(UNINSTALLED, self._home.uninstalled.exists(), _changed(self._home.uninstalled, now)),
                _Switch(VARIABLE, settings.turns_capture_off(None), now),
            ]
        )
        self._observe([self._file_switch(self._home.config), *self._project_files()])
        with suppress(CkError):  # on a full disk a later pause only counts from earlier
            self._notes.put("looked", now, sync=False)

    def _project_files(self) -> Iterator[_Switch]:
        for root in self._projects.checkouts:
            with suppress(CkError):  # it holds up that checkout alone, when a turn from there is read
                yield self._file_switch(Path(root, settings.PROJECT_FILE))

    def _file_switch(self, path: Path) -> _Switch:
        """A file that was deleted last changed when its folder did."""
        changed = _changed(path, _changed(path.parent, self._store.clock()))
        return _Switch(str(path), settings.turns_capture_off(path), changed)

    def _observe(self, switches: Iterable[_Switch]) -> None:
        """Nobody watches a switch being turned, so a pause runs from when it was last seen on until its last change."""
        with self._lock:
            now = self._store.clock()
            for name, off, changed in switches:
                pauses = self._pauses.get(name, [])
                is_open = bool(pauses) and pauses[-1][1] is None
                if off and not is_open:
                    unknown = changed if name == UNINSTALLED or os.path.isabs(name) else 0
                    seen_on = self._seen_on.get(name) or self._notes.get("looked", unknown)
                    self._pauses[name], self._unsaved = [*pauses, (min(seen_on, changed), None)], True
                elif is_open and not off:
                    self._pauses[name], self._unsaved = [*pauses[:-1], (pauses[-1][0], min(changed, now))], True
                if not off:
                    self._seen_on[name] = now
            self._save()

    def after_write(self, write: Write) -> None:
        if write.change.circles or any(entry.type == "setting" for entry in write.change.added):
            self.note_audiences()

    def note_audiences(self) -> None:
        """What was said before this node knew of a project's team was not said to that team."""
        with self._lock:
            for project in map(self._projects.named, self._projects.opted_in):
                known = self._audiences.get(project.id, [])
                history = known or [(0.0, narrowest(project.audience, ME))]
                if history[-1][1] != project.audience:
                    history = [*history, (self._store.clock(), project.audience)]
                if history != known:
                    self._audiences[project.id], self._unsaved = history, True
            self._save()

    def _save(self) -> None:
        """On a full disk it holds in memory, and is saved at a later look."""
        if self._unsaved:
            with suppress(OSError):
                saved = {"pauses": self._pauses, "audiences": self._audiences}
                write_atomically(self._home.consent, json.dumps(saved).encode())
                self._unsaved = False


def is_folder(text: str) -> bool:
    return (os.path.isabs(text) or text[1:2] == ":") and "\0" not in text


def _changed(path: Path, otherwise: float) -> float:
    """Not its mtime, which a copy or a move keeps."""
    try:
        return path.stat().st_ctime
    except OSError:
        return otherwise
