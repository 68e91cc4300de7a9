"""The digests as files, which the hook client serves while the daemon is away.

`digests/index` has a line for each checkout that is opted in: its root, a tab, and the name of its digest.
"""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ck_crdt.thoughts import derived_id
from ck_node.agents import lines
from ck_node.agents.fallback import spool_name
from ck_node.delivery.blocks import Blocks
from ck_node.machine.errors import CkError
from ck_node.machine.home import patiently, write_atomically
from ck_node.machine.worker import Worker
from ck_node.projects import Project, Projects
from ck_node.store import Store
from ck_retrieval.words import IndexDamaged

INDEX = "index"
QUIET_SECONDS = 0.25  # writes come in runs
LONGEST_WAIT_SECONDS = 10.0


class DigestFiles:
    def __init__(self, store: Store, projects: Projects, blocks: Blocks) -> None:
        self._store, self._projects, self._blocks, self._folder = store, projects, blocks, store.home.digests
        self._lock = threading.Lock()
        self._first_change, self._last_change = time.monotonic(), time.monotonic()
        self._unnoted: set[Path] = set()
        self._texts: dict[Path | None, tuple[object, bytes]] = {}
        self._spooled: set[str] = set()  # the notes that were waiting at the start, before capture takes them
        self._served = {path.name: _ids_in(path) for path in self._files()}
        self.warmers: Sequence[Callable[[Project], object]] = ()  # fill other caches, so that no hook has to
        self.worker = Worker("digests", self._work)

    def served(self, project: Project) -> list[str]:
        """The thoughts in the digest that was served before this daemon started."""
        return self._served.get(digest_name(project.root), []) if project.root else []

    def serving(self, project: Project) -> list[str]:
        """The thoughts in the digest that a hook would serve now."""
        return _ids_in(self._folder / digest_name(project.root)) if project.root else []

    def went_unanswered(self, agent: str, conversation: str) -> bool:
        """Whether the hook client has had to do without the daemon in this conversation."""
        name = spool_name(agent, conversation)
        return name in self._spooled or (self._store.home.spool / f"{name}.json").exists()

    def locate(self, folder: Path) -> Project:
        """A hook's project. Noting a new checkout is a synced write, so that is left to the background."""
        project = self._projects.at(folder, note=False)
        if project.on and project.root and str(project.root) not in self._projects.checkouts:
            self._unnoted.add(project.root)
            self.changed()
        return project

    def changed(self) -> None:
        self._last_change = time.monotonic()
        if not self._first_change:
            self._first_change = self._last_change
            self.worker.wake()

    def write(self) -> None:
        """Bring every file up to date. A digest that cannot be rebuilt is removed: it may hold forgotten text."""
        with self._lock:
            files, index = {}, b""
            for root, row in self._projects.checkouts.items():
                project = self._projects.named(row["project"], Path(root))
                if project.on and "\n" not in root and os.path.isdir(root):
                    with suppress(CkError):  # such as a bad setting in that checkout
                        files[digest_name(Path(root))] = self._text(project)
                        index += b"%s\t%s\n" % (os.fsencode(root), digest_name(Path(root)).encode())
            if self._projects.opted_in:
                files[INDEX] = index
            for path in self._files():
                if path.name not in files:
                    patiently(path.unlink, True)
            for name, data in files.items():
                if not (path := self._folder / name).exists() or _read(path) != data:
                    write_atomically(path, data, sync=False)

    def _text(self, project: Project) -> bytes:
        version, known = self._blocks.version(project), self._texts.get(project.root)
        if not known or known[0] != version:
            known = self._texts[project.root] = version, lines.block(self._blocks.cached(project)).encode()
        return known[1]

    def start(self) -> None:
        self._spooled = {path.name.partition(".")[0] for path in self._store.home.spool.glob("*.json")}
        self.worker.start()

    def stop(self) -> None:
        self.worker.stop()
        with suppress(CkError, OSError):
            self.write()

    def _files(self) -> list[Path]:
        return list(self._folder.iterdir()) if self._folder.is_dir() else []

    def _work(self) -> float | None:
        if not self._first_change:
            return None
        due = min(self._last_change + QUIET_SECONDS, self._first_change + LONGEST_WAIT_SECONDS)
        if time.monotonic() < due:
            return due - time.monotonic()
        self._first_change = 0.0
        while self._unnoted:
            self._projects.at(self._unnoted.pop())
        with suppress(IndexDamaged):  # or the next search would commit it, perhaps while a hook waits
            self._store.words.commit()
        self.write()
        if self._store.flooded:  # what is warmed now would be outdated at once
            self.changed()
            return None
        for project in map(self._projects.named, self._projects.opted_in):
            for warm in self.warmers:
                warm(project)
        return None


def digest_name(root: Path) -> str:
    return f"{derived_id(os.fsencode(root)).hex()}.md"


def _ids_in(path: Path) -> list[str]:
    return lines.ids_in(_read(path).decode(errors="replace"))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
