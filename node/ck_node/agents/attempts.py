"""A tool call that is about to run, in one form for every agent."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ck_extraction.readers.records import as_record, as_records, as_text
from ck_extraction.readers.tools import KINDS, PATCHED
from ck_node.agents import shell
from ck_node.agents.events import HookEvent
from ck_node.system import native_path

MAX_ADDED_CHARACTERS = 6000  # of an edit, that are held against the rules
MAX_PATHS = 50
PROSE_SUFFIXES = (".md", ".mdx", ".rst", ".txt", ".adoc")  # writing about a thing is not using it


@dataclass(frozen=True, slots=True)
class Attempt:
    changed: tuple[str, ...] = ()  # paths from the checkout's root; one outside it stays absolute
    text: str = ""  # the command, or the lines that the edit adds
    context: str = ""  # all the code that an edit touches
    is_command: bool = False


def attempt_of(event: HookEvent) -> Attempt:
    """Empty for a tool that changes nothing."""
    kind, given = KINDS.get(event.text("tool_name").lower()), as_record(event.payload.get("tool_input"))
    command = as_text(given.get("command"))
    if kind == "command" and not command.startswith("apply_patch"):
        understood = shell.understand(command)
        return Attempt(_from_root(event, understood.changed), understood.acting, understood.acting, is_command=True)
    if kind not in ("edit", "command"):
        return Attempt()
    paths, old, new = _patch(command) if command else _edit(given)
    before = set(map(str.strip, old))
    added = "\n".join(line for line in new if line.strip() not in before)
    is_prose = all(path.endswith(PROSE_SUFFIXES) for path in paths)
    context = "\n".join([*old, *new])[: 4 * MAX_ADDED_CHARACTERS]
    return Attempt(_from_root(event, paths), *(("", "") if is_prose else (added[:MAX_ADDED_CHARACTERS], context)))


def resolved(event: HookEvent, path: str) -> Path:
    return native_path(path if path[1:2] == ":" else os.path.join(native_path(event.text("cwd")), path))


def _patch(patch: str) -> tuple[tuple[str, ...], list[str], list[str]]:
    rows = patch.split("\n")
    old, new = ([row[1:] for row in rows if row.startswith(marks)] for marks in (("-", " ", "@"), "+"))
    return tuple(map(str.strip, PATCHED.findall(patch))), old, new


def _edit(given: dict[str, Any]) -> tuple[tuple[str, ...], list[str], list[str]]:
    edits = [given, *as_records(given.get("edits"))]
    old, new = (
        [line for edit in edits for key in keys for line in as_text(edit.get(key)).splitlines()]
        for keys in (("old_string",), ("new_string", "content", "new_source"))
    )
    return (as_text(given.get("file_path") or given.get("notebook_path")),), old, new


def _from_root(event: HookEvent, paths: tuple[str, ...]) -> tuple[str, ...]:
    root, found = event.project.root, (resolved(event, p) for p in paths[:MAX_PATHS] if p and p.isprintable())
    return tuple(str(path.relative_to(root) if root and path.is_relative_to(root) else path) for path in found)
