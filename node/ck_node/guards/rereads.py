"""Reads that would tell the agent nothing new are turned back, once. Asking again always works."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ck_crdt.thoughts import derived_id
from ck_extraction.readers.records import as_count, as_record, as_text
from ck_node.agents import lines, shell
from ck_node.agents.attempts import resolved
from ck_node.agents.events import HookEvent, Refusal
from ck_node.agents.windows import Window, Windows
from ck_node.machine import settings
from ck_node.machine.home import Home
from ck_retrieval.skeleton import Skeleton

DEFAULT_LINES = 2000  # that a read tool gives when it is not told how many
UNCUT_BYTES = 8000  # from a file no larger, no client shortens what it returns
MAX_RANGES = 20  # remembered for each file
MAX_COUNTED_BYTES = 1 << 20
OUTLINE_BYTES = 6000


@dataclass(frozen=True, slots=True)
class _Read:
    tool: str  # Claude Code edits only what its Read tool has read, so a `cat` does not stand in for that
    path: Path
    first: int
    last: int
    whole: bool  # no range was asked for
    stamp: list[int]  # changes when the file does; the last is its size

    @property
    def key(self) -> str:
        return derived_id(self.tool, os.fsencode(self.path)).hex()[:16]

    def known(self, window: Window) -> dict[str, Any]:
        """The ranges that were asked for, received whole and turned back, since the file last changed."""
        if window.reads.get(self.key, {}).get("stamp") != self.stamp:
            window.reads[self.key] = {"stamp": self.stamp, "asked": [], "held": [], "refused": []}
        known: dict[str, Any] = window.reads[self.key]
        return known


class Rereads:
    def __init__(
        self,
        home: Home,
        windows: Windows,
        skeleton: Callable[[Path], Skeleton],
        saved: Callable[[HookEvent, int], None],
    ) -> None:
        self._home, self._windows, self._skeleton, self._saved = home, windows, skeleton, saved

    def before(self, event: HookEvent) -> Refusal | None:
        chosen = settings.load(self._home, event.project.root)
        if not chosen.guards or not (read := _read_of(event)):
            return None
        with self._windows.edit(event.conversation, event.subagent) as window:
            is_new = read.key not in window.reads
            known, asked = read.known(window), [read.first, read.last]
            held = asked in known["asked"] or any(a <= read.first and read.last <= b for a, b in known["held"])
            if again := held and asked not in known["refused"]:
                known["refused"] = [*known["refused"], asked][-MAX_RANGES:]
        if again:
            self._saved(event, _size(read))
            what = "this file" if read.whole else f"lines {read.first}-{read.last} of this file"
            return Refusal(
                [f"This conversation has already read {what}, and it is unchanged. If you need it, ask again."]
            )
        if chosen.strict and is_new and read.whole and (outline := self._outline(event, read)):
            advice = "Here is the file's skeleton, with line numbers. Read the lines you need, or ask again for it all."
            return Refusal([advice, *lines.quoted(outline)])
        if read.tool != "Read":  # no hook follows a command
            self.after(event)
        return None

    def after(self, event: HookEvent) -> None:
        """A range covers others only where it is known that the agent got all of it."""
        if not (read := _read_of(event)):
            return
        got = as_record(as_record(event.payload.get("tool_response")).get("file"))
        first, count, total = (as_count(got.get(key)) for key in ("startLine", "numLines", "totalLines"))
        held = [[read.first, read.last]] if read.stamp[-1] <= UNCUT_BYTES else []
        if first and count:
            held = [[first, shell.END_OF_FILE if 0 < total < first + count else first + count - 1]]
        with self._windows.edit(event.conversation, event.subagent) as window:
            known = read.known(window)
            for name, ranges in (("asked", [[read.first, read.last]]), ("held", held)):
                known[name] = [*known[name], *(one for one in ranges if one not in known[name])][-MAX_RANGES:]

    def on_compaction(self, event: HookEvent) -> None:
        """Also at a start: what a resumed or cleared conversation still holds is not known."""
        with self._windows.edit(event.conversation, event.subagent) as window:
            window.reads = {}

    def _outline(self, event: HookEvent, read: _Read) -> str:
        root = event.project.root
        return self._skeleton(root).outline(str(read.path), OUTLINE_BYTES) if root else ""


def _read_of(event: HookEvent) -> _Read | None:
    tool, given = event.text("tool_name"), as_record(event.payload.get("tool_input"))
    if tool == "Read" and not given.get("pages"):
        file, offset, limit = as_text(given.get("file_path")), *(as_count(given.get(k)) for k in ("offset", "limit"))
        first, whole = max(offset, 1), not offset and not limit
        last = first + (limit or DEFAULT_LINES) - 1
    elif tool == "Bash" and (found := shell.range_read(as_text(given.get("command")))):
        file, first, last = found
        whole = last == shell.END_OF_FILE
    else:
        return None
    try:
        path = resolved(event, file)
        status = path.stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode) or not status.st_size:  # such as /proc, which changes without a sign
        return None
    return _Read(tool, path, first, last, whole, [status.st_mtime_ns, status.st_ctime_ns, status.st_size])


def _size(read: _Read) -> int:
    with read.path.open("rb") as file:
        return sum(map(len, file.read(MAX_COUNTED_BYTES).splitlines(keepends=True)[read.first - 1 : read.last]))
