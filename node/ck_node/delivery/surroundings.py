"""What a checkout adds to the choice of thoughts: its branch, its changed files, and what its agents read anyway."""

import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ck_extraction.readers.speech import without_injections
from ck_extraction.text import text_of
from ck_node.machine import git
from ck_node.machine.worker import Worker
from ck_retrieval.offers.repeats import Gist, gists

MAX_CHANGED = 200
MAX_FILES = 20  # of instructions
MAX_INSTRUCTION_BYTES = 200_000
WAIT_SECONDS = 0.05  # for git, once HEAD or the index has moved; a large checkout's changes come too late for the start

_IMPORT = re.compile(r"(?<!\S)@([\w./-]{1,200}\.md)\b")


@dataclass(frozen=True)
class Work:
    branch: str = ""
    changed: tuple[str, ...] = ()  # since the branch left the trunk, committed or not


class Surroundings:
    def __init__(self, instruction_files: Sequence[str]) -> None:
        self._instruction_files = instruction_files
        self._instructions: dict[Path, tuple[list[Path], object, list[Gist]]] = {}
        self._work: dict[Path, tuple[object, Work]] = {}
        self._due: dict[Path, threading.Event] = {}
        self.worker = Worker("surroundings", self._look)

    def instructions(self, root: Path | None) -> list[Gist]:
        """What the project's instruction files say, with the files that they import as `@path`."""
        if not root:
            return []
        known = self._instructions.get(root)
        if not known or known[1] != _stamps(known[0]):
            paths, stamps, said = [root / name for name in self._instruction_files], [], []
            for path in paths:  # which grows
                stamps += _stamps([path])
                said += gists(text := _text(path))
                named = (Path(os.path.normpath(path.parent / name)) for name in _IMPORT.findall(text))
                unread = [one for one in named if one.is_relative_to(root) and one not in paths]
                paths += unread[: MAX_FILES - len(paths)]
            known = self._instructions[root] = paths, stamps, said
        return known[2]

    def work(self, root: Path | None) -> Work:
        """The changes are as git last gave them for this branch."""
        if not root:
            return Work()
        branch, known = git.branch(root), self._work.get(root)
        return known[1] if known and known[1].branch == branch else Work(branch)

    def look_again(self, root: Path | None, wait: bool = False) -> None:
        if root:
            moved, done = root not in self._work or self._work[root][0] != _head(root), threading.Event()
            done = self._due.setdefault(root, done)
            self.worker.wake()
            done.wait(WAIT_SECONDS * (wait and moved))

    def _look(self) -> None:
        while self._due:
            root, done = self._due.popitem()
            self._work[root] = _head(root), Work(git.branch(root), tuple(git.changed_files(root)[:MAX_CHANGED]))
            done.set()


def _head(root: Path) -> object:
    folder = git.own_folder(root)
    return _stamps([folder / "HEAD", folder / "index"])


def _stamps(paths: Sequence[Path]) -> list[tuple[int, int] | None]:
    found: list[tuple[int, int] | None] = [None] * len(paths)
    for place, path in enumerate(paths):
        with suppress(OSError):
            found[place] = (status := os.stat(path)).st_mtime_ns, status.st_size
    return found


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_INSTRUCTION_BYTES:
            return without_injections(text_of(path.read_bytes()))
    return ""
