"""A checkout's skeleton, kept up to date file by file.

A refresh builds a new Graph and swaps it in with one assignment, so readers take no lock and see one whole view.
"""

import os
import stat
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from ck_retrieval.skeleton import rendering
from ck_retrieval.skeleton.graph import Graph
from ck_retrieval.skeleton.listing import source_files
from ck_retrieval.skeleton.parsing import Source, parse, symbols_of

MAX_RELATED = 20

_Stamp = tuple[int, int, int]


class Skeleton:
    """Paths are relative to the root, or absolute. One that leads outside the root is treated as unknown."""

    def __init__(self, root: Path, ask_git: Callable[[Path], list[str] | None] = lambda _: None) -> None:
        """`ask_git` gives the files that git tracks or would add, or None outside a repository."""
        self.root, self._ask_git = root.resolve(), ask_git
        self.ready = False  # whether a refresh has been through every file
        self._graph = Graph({})
        self._parsed: dict[str, tuple[_Stamp, Source]] = {}
        self._refreshing = threading.Lock()

    def refresh(self, budget_seconds: float | None = None) -> None:
        """Parse what has changed. Out of time, it publishes what it has, and the next call goes on from there."""
        with self._refreshing:
            stamps = self._stamps()
            deadline = None if budget_seconds is None else time.monotonic() + budget_seconds
            parsed = {path: entry for path, entry in self._parsed.items() if path in stamps}
            stale = [path for path, stamp in stamps.items() if path not in parsed or parsed[path][0] != stamp]
            changed = bool(stale) or len(parsed) != len(self._parsed)
            while stale:
                path = stale.pop(0)
                parsed[path] = stamps[path], parse(self.root / path)
                if deadline is not None and time.monotonic() >= deadline:
                    break
            if changed:
                self._graph = Graph({path: source for path, (_, source) in parsed.items()})
                self._parsed = parsed
            self.ready = self.ready or not stale

    def outline(self, path: str = "", budget: int = 4000) -> str:
        """At most `budget` UTF-8 bytes: ranked files with their main names, or one file's symbols as they are now."""
        relative, graph = self._relative(path), self._graph
        if relative is None:
            return ""
        if os.path.isfile(self.root / relative):
            return rendering.outline_of_symbols(relative, symbols_of(self.root / relative), budget)
        return rendering.outline_of_files(graph, graph.under(relative), budget)

    def diagram(self, path: str = "") -> str:
        """A Mermaid flowchart, with arrows from each user to what it uses."""
        relative = self._relative(path)
        return rendering.diagram(Graph({}) if relative is None else self._graph, relative or "")

    def related(self, path: str) -> list[str]:
        """The files that this one uses or is used by, the most important first."""
        relative, graph = self._relative(path) or "", self._graph
        neighbours = {*graph.uses.get(relative, ()), *graph.used_by.get(relative, ())}
        return sorted(neighbours, key=lambda other: (-graph.rank[other], other))[:MAX_RELATED]

    def _relative(self, path: str) -> str | None:
        if not path.isprintable():
            return None
        target = Path(os.path.realpath(self.root / path))
        return "/".join(target.relative_to(self.root).parts) if target.is_relative_to(self.root) else None

    def _stamps(self) -> dict[str, _Stamp]:
        """What tells that each file has changed. Files that are links, or lie behind one, are left out."""

        @cache
        def is_direct(folder: str) -> bool:
            return os.path.realpath(folder) == folder

        stamps = {}
        for path in source_files(self.root, self._ask_git(self.root)):
            file = os.path.join(self.root, path)
            try:
                status = os.lstat(file)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode) and is_direct(os.path.dirname(file)):
                stamps[path] = status.st_mtime_ns, status.st_ctime_ns, status.st_size
        return stamps
