"""Before a call: a rule that it certainly breaks, or a danger zone, stops it. What it may break is brought up."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ck_crdt.thoughts import derived_id
from ck_extraction.readers.records import as_record
from ck_node.agents import lines
from ck_node.agents.attempts import Attempt, attempt_of
from ck_node.agents.events import HookEvent, Refusal
from ck_node.agents.windows import Window, Windows
from ck_node.guards.calls import Call
from ck_node.guards.prohibitions import Match
from ck_node.guards.rulebook import MISFILED_KINDS, Rulebook
from ck_node.guards.stops import Stops
from ck_node.machine import git, settings
from ck_node.machine.rows import Json
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project, Projects
from ck_node.store import Record, Store, Stored

MAX_SHOWN = 3
MAX_WEIGHED = 12  # of the thoughts that one call matches
SHOWN_CHARACTERS = 700
MAX_PROMPTS, PROMPT_CHARACTERS = 256, 1000  # the latest of each conversation, in memory only

STOPPED = "ck-node stopped this call, once, because of what follows. If it is still right, make the same call again."
WARNED = "This call may go against what follows."

_ASIDES = ("description", "timeout", "run_in_background")  # a repeat may give these otherwise


class Guards:
    def __init__(
        self,
        store: Store,
        projects: Projects,
        windows: Windows,
        rulebook: Rulebook,
        stops: Stops,
        line: Callable[[Project, Record, Json], str],
        bears_on: Callable[[Project, Record, Sequence[str]], bool],
        silenced: Callable[[HookEvent, Record], bool],
    ) -> None:
        """`bears_on` tells whether a current thought holds in a checkout, for a call in these places.

        `silenced` tells whether a person has said "not here" of it, for this very call.
        """
        self._silenced = silenced
        self._store, self._projects, self._windows = store, projects, windows
        self._rulebook, self._stops, self._line_of, self._bears_on = rulebook, stops, line, bears_on
        self._prompts: dict[str, str] = {}

    def on_prompt(self, event: HookEvent) -> None:
        """For rules that hold "unless I ask"."""
        others = [pair for pair in self._prompts.items() if pair[0] != event.conversation]
        self._prompts = dict([*others, (event.conversation, event.text("prompt")[:PROMPT_CHARACTERS])][-MAX_PROMPTS:])

    def on_tool(self, event: HookEvent) -> list[str] | Refusal:
        """An agent's folder follows `cd`, so a call is also held against each project whose files it changes."""
        if not settings.load(self._store.home).guards or (attempt := attempt_of(event)) == Attempt():
            return []
        here, said, stopped = event.project, list[str](), False
        paths = [Path(here.root or "/", path) for path in attempt.changed]
        others = [project for project in self._projects.holding(paths) if project.root != here.root]
        for project in [here] * here.on + others:  # all at once, so that one repeat is enough
            there = replace(event, project=project)
            found, stops = self._check(there, attempt if project is here else attempt_of(there))
            said, stopped = said + [self._line(project, stored) for stored in found], stopped or stops
        if stopped:
            return Refusal([STOPPED, *said])
        return [WARNED, *said] if said else []

    def _check(self, event: HookEvent, attempt: Attempt) -> tuple[list[Stored], bool]:
        """The thoughts to show, those that stop the call first, and whether any does."""
        project = event.project
        call = Call(attempt, partial(_branch, event), self._prompts.get(event.conversation, ""))
        matched = sorted(self._rulebook.matching(project, call), key=lambda pair: -pair[1])
        stopping, warning = list[Stored](), list[tuple[Stored, Match]]()
        for number, how in matched[:MAX_WEIGHED]:
            stored = self._store.records.get(number)
            if not stored or not self._bears_on(project, stored.record, attempt.places):
                continue
            if self._silenced(event, stored.record):
                continue
            guard, kind = self._rulebook.ours(project, stored.record.id), stored.record.kind
            if guard.stops and guard.match(call) >= (Match.LIKELY if kind == "danger_zone" else Match.CERTAIN):
                stopping.append(stored)
            elif kind not in MISFILED_KINDS:
                warning.append((stored, how))
        if not stopping and not warning:
            return [], False
        # A stop counts only once it is stored, or a full disk would stop every attempt.
        with self._windows.edit(event.conversation, event.subagent) as window:
            found = [stored for stored in stopping if self._turns_back(event, window, stored.record)]
            stops = bool(found)
            for stored, how in warning:
                # A doubtful match must not use up the warning that a certain one deserves.
                is_told = _mark(stored.record, Match.CERTAIN) in window.once
                if len(found) < MAX_SHOWN and not is_told and window.first(_mark(stored.record, how)):
                    found.append(stored)
        return found, stops

    def _turns_back(self, event: HookEvent, window: Window, record: Record) -> bool:
        """A rule stops each different call once, until one is repeated. A zone stops only the first."""
        given = {
            name: value for name, value in as_record(event.payload.get("tool_input")).items() if name not in _ASIDES
        }
        call = derived_id(json.dumps(given, sort_keys=True)).hex()[:16]
        if _mark(record, "overridden") in window.once:
            return False
        if _mark(record, call) in window.once or (
            record.kind == "danger_zone" and not window.first(_mark(record, "met"))
        ):
            window.first(_mark(record, "overridden"))
            self._stops.overridden(event, record.id, call)
            return False
        self._stops.stopped(event, record.id, call)
        return window.first(_mark(record, call))

    def _line(self, project: Project, stored: Stored) -> str:
        shown = Presenter(self._store, project.readable).present(stored)
        return self._line_of(project, stored.record, lines.shortened(shown, SHOWN_CHARACTERS))


def _branch(event: HookEvent, folder: str) -> str:
    root = "$" not in folder and git.top(Path(event.project.root or "/", folder))
    return git.branch(root) if root else ""


def _mark(record: Record, what: object) -> str:
    """For `Window.once`, which takes it back by the short id if the reply is lost."""
    return f"guard {record.id.hex()[: lines.SHORT_ID]} {what}"
