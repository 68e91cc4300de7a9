"""A tool call that is about to run, in one form for every agent."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ck_extraction.readers.records import as_record, as_records, as_text
from ck_extraction.readers.tools import KINDS
from ck_node.agents import programs, shell
from ck_node.agents.adapters import adapters
from ck_node.agents.events import HookEvent, is_path
from ck_node.agents.programs import Act, Run
from ck_node.machine.system import native_path

MAX_EDIT_CHARACTERS = 40_000  # of each side of an edit, that are held against the rules
MAX_PATHS = 50

_SECTION = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_PATCH_ACTS = {"Add File": Act.CREATE, "Update File": Act.CHANGE, "Delete File": Act.DELETE, "Move to": Act.CREATE}


@dataclass(frozen=True, slots=True)
class Edit:
    path: str
    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Attempt:
    """Paths and the folders of runs are from the checkout's root, with `/`. One outside it stays absolute."""

    runs: tuple[Run, ...] = ()
    edits: tuple[Edit, ...] = ()
    touched: tuple[tuple[Act, str], ...] = ()

    @property
    def changed(self) -> list[str]:
        return [path for act, path in self.touched if act not in (Act.READ, Act.COMMIT)]

    @property
    def places(self) -> list[str]:
        """Where it is at work. An empty one is the root."""
        folders = dict.fromkeys(run.folder for run in self.runs if run.program not in ("cd", "pushd", "set-location"))
        return self.changed or list(folders) or [p for _, p in self.touched]


def attempt_of(event: HookEvent) -> Attempt:
    """Empty for a tool that neither runs, reads nor changes anything."""
    tool, given = event.text("tool_name").lower(), as_record(event.payload.get("tool_input"))
    kind, command = KINDS.get(tool), as_text(given.get("command"))
    runs = list[Run]()
    if kind == "command" and not command.startswith("apply_patch"):
        has_bash = sys.platform != "win32" or adapters()[event.agent].has_bash_on_windows
        runs = shell.runs(command, is_powershell=tool == "powershell" or not has_bash)
        written = [one for run in runs for one in _of_run(run)]
    elif kind == "read":
        written = [(Act.READ, Edit(_named(given), "", ""))]
    else:
        written = [] if not kind else list(_of_patch(command)) if command else [_of_edit(given)]
    edits, touched = [], []
    for act, edit in written[:MAX_PATHS]:
        if not _is_plain(edit.path):
            continue
        path, old = resolved(event, edit.path), edit.old
        if act == Act.CREATE and os.path.exists(path):
            act, old = Act.CHANGE, _held(path) if edit.new else ""
        touched.append((act, _from_root(event, path)))
        if old or edit.new:
            edits.append(Edit(touched[-1][1], old[:MAX_EDIT_CHARACTERS], edit.new[:MAX_EDIT_CHARACTERS]))
    folders = {folder: _folder(event, folder) for folder in {run.folder for run in runs}}
    return Attempt(
        tuple(replace(run, folder=folders[run.folder]) for run in runs), tuple(edits), tuple(dict.fromkeys(touched))
    )


def files_of(event: HookEvent) -> tuple[str, ...]:
    """The files that a call reads or edits by name, from the checkout's root."""
    given = as_record(event.payload.get("tool_input"))
    command = as_text(given.get("command"))
    if KINDS.get(event.text("tool_name").lower()) == "command" and not command.startswith("apply_patch"):
        named = [read[0]] if (read := shell.range_read(command)) else []
    else:
        named = [edit.path for _, edit in _of_patch(command)] if command else [_named(given)]
    return tuple(_from_root(event, resolved(event, path)) for path in named[:MAX_PATHS] if _is_plain(path))


def resolved(event: HookEvent, path: str) -> Path:
    """From the folder that the call runs in."""
    folder = native_path(event.text("cwd"))
    for step in (as_text(as_record(event.payload.get("tool_input")).get("workdir")), path):
        if step and is_path(step):
            step = os.path.expanduser(re.sub(r"^\$\{?HOME\b\}?", "~", step))
            folder = native_path(step if step[1:2] == ":" else os.path.join(folder, step.replace("\\", "/")))
    return folder


def _is_plain(path: str) -> bool:
    """Where a path starts with another variable, nobody can tell where it leads."""
    return bool(path) and is_path(path) and path.isprintable() and not re.match(r"\$(?!\{?HOME\b)", path)


def _from_root(event: HookEvent, path: Path) -> str:
    root = event.project.root
    return (path.relative_to(root) if root and path.is_relative_to(root) else path).as_posix()


def _folder(event: HookEvent, folder: str) -> str:
    found = _from_root(event, resolved(event, folder)) if not folder or _is_plain(folder) else "$"
    return "" if found == "." else found


def _held(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return file.read(MAX_EDIT_CHARACTERS)
    return ""


def _named(given: dict[str, Any]) -> str:
    return as_text(given.get("file_path") or given.get("notebook_path"))


def _of_run(run: Run) -> Iterator[tuple[Act, Edit]]:
    found = [(act, Edit(path, "", programs.output(run) * (act == Act.CREATE))) for act, path in programs.touched(run)]
    if run.program == "apply_patch":
        found += _of_patch("\n".join([run.fed, *run.arguments]))
    for act, edit in found:
        yield act, Edit(programs.moved(run.folder, edit.path) if edit.path else "", edit.old, edit.new)


def _of_patch(patch: str) -> Iterator[tuple[Act, Edit]]:
    parts = _SECTION.split(patch)
    for what, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        rows = body.split("\n")
        old, new = ("\n".join(row[1:] for row in rows if row.startswith((mark, " ", "@"))) for mark in "-+")
        yield _PATCH_ACTS[what], Edit(path.strip(), old, new)


def _of_edit(given: dict[str, Any]) -> tuple[Act, Edit]:
    edits = [given, *as_records(given.get("edits"))]
    old, new = (
        "\n".join(filter(None, (as_text(edit.get(key)) for edit in edits for key in keys)))
        for keys in (("old_string",), ("new_string", "content", "new_source"))
    )
    return Act.CREATE if "content" in given else Act.CHANGE, Edit(_named(given), old, new)
