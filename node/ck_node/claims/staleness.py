"""Thoughts whose file or symbol has gone from a checkout.

Only what was once there can go: a name counts from when it is sighted, in the checkout or at the commit where the
thought was said. So a file that is only planned, or a symbol of another code base, never makes a thought stale.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from ck_crdt.thoughts import KINDS, Statement
from ck_node.claims import checkout
from ck_node.claims.checking import checkout_key
from ck_node.claims.proofs import MAX_FILE_BYTES, has_word
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project, Projects
from ck_node.store.catalog import Flag
from ck_node.store.database import Batch
from ck_node.store.records import Record
from ck_node.store.store import Store
from ck_node.store.write import Write
from ck_node.worker import Worker

WATCHED_KINDS = tuple(kind for kind in KINDS if kind not in ("claim", "handoff", "skill"))
MAX_WATCHED = 5_000  # the latest thoughts of a project
MAX_NAMES = 24  # of each sort, for one thought
COMMITS_AT_ONCE = 10  # looked into by one survey; the next takes the rest
AWAITED = 200  # the latest thoughts, whose names are still looked for though they were never sighted
REST = 4  # times as long as a survey took, before the next
FILE, SYMBOL = "f", "s"  # the first letter of a name says which it is


class Staleness:
    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects = store, projects
        self._sightings = store.table("sightings")  # by checkout and thought: the file in which each name was last seen
        self._gone: dict[Path, set[str]] = defaultdict(set)  # names that a search of the whole checkout did not find
        self._due: dict[str, bool] = {}  # by project: whether to look at all its thoughts, or only at new ones
        self._indexes: dict[Path, object] = {}
        self.worker = Worker("staleness", self._work)
        store.before_write.append(self._erase)
        store.after_write.append(self._learn)

    def missing(self, project: Project, record: Record, search: bool = True) -> list[str]:
        """What the thought names that has gone. A hook cannot wait for a `search`, and leaves it to the worker."""
        root = project.root
        if root is None or not (record.files or record.symbols):
            return []
        places = self._sightings.get(checkout_key(project.id, root) + record.id.hex(), {})
        moved = [name for name, place in places.items() if not _is_at(root, name, place)]
        unsure = [name for name in moved if name not in self._gone[root] and name != FILE + places[name]]
        if unsure:
            self.soon(project)
        if unsure and search and (found := _find(root, unsure)) is not None:
            self._gone[root] |= {name for name in unsure if name not in found}
        return [name[1:] for name in moved if name not in unsure or name in self._gone[root]]

    def soon(self, project: Project) -> None:
        """The checkout may have changed."""
        self._due[project.id] = True
        self.worker.wake()

    def tick(self) -> None:
        """A commit, a merge and a change of branch all rewrite git's index."""
        for project in map(self._projects.named, self._projects.opted_in):
            for root in self._projects.roots(project):
                if self._indexes.get(root, ()) != (version := checkout.version(root / ".git/index")):
                    self._indexes[root] = version
                    self.soon(project)

    def _learn(self, write: Write) -> None:
        for entry in write.change.added:
            if isinstance(entry.body, Statement) and (entry.body.files or entry.body.symbols):
                self._due.setdefault(entry.space.project, False)
                self.worker.wake()

    def _work(self) -> None:
        while self._due and not self.worker.stopping.is_set():
            (due, whole), began = self._due.popitem(), time.monotonic()
            for opted_in in set(self._projects.named(due).ids) & set(self._projects.opted_in):
                for root in self._projects.roots(self._projects.named(opted_in)):
                    self._survey(self._projects.named(opted_in, root), root, whole)
            self.worker.stopping.wait(REST * (time.monotonic() - began))

    def _survey(self, project: Project, root: Path, whole: bool) -> None:
        prefix, mine = checkout_key(project.id, root), Presenter(self._store, project.ids).numbers()
        rows = {bytes.fromhex(key[len(prefix) :]): row for key, row in self._sightings.items(prefix)}
        numbers = self._store.caches.catalog.numbers(mine, Flag.LIVE, kinds=WATCHED_KINDS)[-MAX_WATCHED:]
        records = (stored.record for stored in self._store.records.each(numbers))
        named = {r.id: names for r in records if (whole or r.id not in rows) and (names := _names(r))}
        places = {name: place for one in named for name, place in rows.get(one, {}).items()}
        held = {name: place for name, place in places.items() if _is_at(root, name, place)}
        awaited = {*list(named)[-AWAITED:], *(one for one in named if one not in rows)}
        found = _find(root, {*places, *(name for one in awaited for name in named[one])} - set(held))
        if found is None:
            return
        found |= held
        self._gone[root] = (self._gone[root] - set(found)) | (set(places) - set(found))
        sighted = {one: rows.get(one, {}) | {n: found[n] for n in names if n in found} for one, names in named.items()}
        self._look_back(project, root, {one: names for one, names in named.items() if one not in rows}, sighted)
        with self._store.lock:
            batch = Batch()
            for one, row in sighted.items():
                if row != rows.get(one) and self._store.thought(project.ids, one).statements:  # else forgotten since
                    self._sightings.put(prefix + one.hex(), row, batch)
            if batch.rows:
                self._store.database.write(batch, sync=False)

    def _look_back(
        self, project: Project, root: Path, new: dict[bytes, list[str]], sighted: dict[bytes, dict[str, str]]
    ) -> None:
        """Add what a new thought names that is not here now, but was at its commit."""
        by_commit: dict[str, list[bytes]] = defaultdict(list)
        for one, names in new.items():
            if len(sighted[one]) < len(names) and (thought := self._store.thought(project.ids, one)).statements:
                said = thought.lead.body
                # What was said of a dirty checkout may be about the very removal.
                if re.fullmatch("[0-9a-f]{7,64}", said.commit) and not (said.dirty and said.captured):
                    by_commit[said.commit].append(one)
        for index, (commit, thoughts) in enumerate(by_commit.items()):
            if index >= COMMITS_AT_ONCE:
                self._due.setdefault(project.id, False)
                for one in thoughts:
                    del sighted[one]
                continue
            then = (
                _find(root, {name for one in thoughts for name in new[one] if name not in sighted[one]}, commit) or {}
            )
            self._gone[root] |= set(then)
            for one in thoughts:
                sighted[one] |= {name: then[name] for name in new[one] if name in then}

    def _erase(self, write: Write) -> None:
        gone = {erased.record.id.hex() for erased in write.erased}
        for key, _ in self._sightings.items() if gone else ():
            if key[-64:] in gone:
                self._sightings.put(key, None, write.batch)

    def clear(self, project: str, batch: Batch) -> None:
        for key, _ in self._sightings.items(checkout_key(project, None)):
            self._sightings.put(key, None, batch)


def _names(record: Record) -> list[str]:
    """A qualified symbol is known by its last part."""
    words = (re.split(r"[.:]", symbol)[-1] for symbol in record.symbols[:MAX_NAMES])
    symbols = [SYMBOL + word for word in words if re.fullmatch(r"\w{3,200}", word, re.ASCII)]
    return list(dict.fromkeys([*(FILE + file for file in record.files[:MAX_NAMES]), *symbols]))


def _find(root: Path, names: Iterable[str], commit: str = "") -> dict[str, str] | None:
    ordered: Sequence[str] = sorted(names)
    symbols = checkout.find_symbols(root, [name[1:] for name in ordered if name[0] == SYMBOL], commit)
    if symbols is None:
        return None
    files = checkout.find_files(root, [name[1:] for name in ordered if name[0] == FILE], commit)
    return {FILE + name: at for name, at in files.items()} | {SYMBOL + name: at for name, at in symbols.items()}


def _is_at(root: Path, name: str, place: str) -> bool:
    path = root / place
    return os.path.lexists(path) if name[0] == FILE else _holds(path, checkout.version(path), name[1:])


@lru_cache(maxsize=4096)
def _holds(path: Path, _version: object, word: str) -> bool:
    try:
        return path.is_file() and (path.stat().st_size > MAX_FILE_BYTES or has_word(path.read_bytes(), word))
    except OSError:
        return False
