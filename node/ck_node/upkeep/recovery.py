"""Restoring a backup and repairing a damaged store. Both set the old store aside, and the next start salvages it.

A restore salvages only what must never be rolled back: the circles, the tombstones, the record of what was
forgotten, and where each project's writes go. A repair salvages every entry that can still be read, and peers send the
rest.
"""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from rocksdict import AccessType, Options, Rdict

from ck_crdt.entries import CIRCLE, Entry
from ck_node import codec, system
from ck_node.client import Connection
from ck_node.errors import CkError
from ck_node.home import Home, write_atomically
from ck_node.store.database import ENTRIES, TABLES, Batch, StoreDamaged, check_format
from ck_node.store.store import Store
from ck_node.store.write import Write
from ck_node.upkeep import backup

log = logging.getLogger(__name__)

EVERYTHING, FORGETS = "everything", "forgets"
MERGED_AT_ONCE = 500
MAX_FAILED_SEEKS = 20_000  # in a row, before the rest of a damaged family is given up


@contextmanager
def _stopped(home: Home) -> Iterator[None]:
    """Hold the daemon's lock, so that no hook starts one meanwhile."""
    for _ in range(5):
        Connection("/", home).stop()
        if (lock := system.take_lock(home)) is not None:
            try:
                yield
                return
            finally:
                os.close(lock)
    raise CkError("the daemon keeps starting; close your agents and try again")


def _set_aside(home: Home, paths: list[Path], salvage: str) -> None:
    shutil.rmtree(home.set_aside, ignore_errors=True)
    write_atomically(home.set_aside / "salvage", salvage.encode())
    for path in paths:
        path.rename(home.set_aside / path.name)
    for rebuilt in (home.index, home.journals):
        shutil.rmtree(rebuilt, ignore_errors=True)


def restore(home: Home, source: Path) -> None:
    """Nothing is touched until the whole backup has been read and checked."""
    home.create()
    with suppress(StoreDamaged):
        check_format(home.store)  # a newer store is refused, not replaced
    with tempfile.TemporaryDirectory(prefix=".restore-", dir=home.root) as name:
        backup.unpack(source, Path(name))
        with _stopped(home):
            _set_aside(home, backup.backed_up(home), FORGETS)
            for path in backup.backed_up(Home(Path(name))):
                path.rename(home.root / path.name)
            _keep_private(home)


def _keep_private(home: Home) -> None:
    """A project that was made local or opted out since the backup stays so."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        before = json.loads((home.set_aside / home.checkouts.name).read_bytes())
        restored = json.loads(home.checkouts.read_bytes())
        restored["local"] = sorted({*restored["local"], *before["local"]})
        for project in {row["project"] for row in before["checkouts"].values()} - before["projects"].keys():
            restored["projects"].pop(project, None)
        write_atomically(home.checkouts, json.dumps(restored).encode())


def repair(home: Home) -> bool:
    """Returns whether the store was damaged."""
    home.create()
    with _stopped(home):
        try:
            if check_format(home.store):
                backup.count_rows(home.store)
        except StoreDamaged:
            _set_aside(home, [home.store], EVERYTHING)
            return True
    return False


class Salvager:
    """Finishes a restore or a repair. What was set aside is kept until a forget, whose text it might hold."""

    def __init__(self, store: Store, sweep: Callable[[], None]) -> None:
        """`sweep` drops the evidence that the record of what was forgotten rules out."""
        self._store, self._folder, self._sweep = store, store.home.set_aside, sweep
        store.before_write.append(self._notice)
        store.scrubbers.append(self._discard)

    def _notice(self, write: Write) -> None:
        if any(entry.lane.tombstones for entry in write.change.added) and self._folder.exists():
            write.needs_scrub |= not (self._folder / "salvage").exists()

    def _discard(self) -> None:
        if not (self._folder / "salvage").exists():
            shutil.rmtree(self._folder, ignore_errors=True)
        for stale in self._store.home.root.glob(".backup-*"):  # left by a crash
            shutil.rmtree(stale, ignore_errors=True)

    def start(self) -> None:
        if not (marker := self._folder / "salvage").exists():
            return
        if (self._folder / "store").is_dir():
            self._salvage(self._folder / "store", marker.read_text() == EVERYTHING)
        self._sweep()
        self._store.scrub()
        marker.unlink()

    def stop(self) -> None:
        """It works only at the start."""

    def _salvage(self, folder: Path, everything: bool) -> None:
        if (old := _open(folder)) is None:
            return log.warning("nothing could be read from the store that was set aside")
        batch = Batch()
        for key, value in _readable_rows(old, TABLES):
            if key.startswith(b"forgotten\0"):
                batch.put(TABLES, key, value)
        self._store.database.write(batch)
        first = list(_entries(old, only_first=True))
        self._store.merge(first)
        entries = _entries(old, only_first=False) if everything else iter(())
        while page := list(islice(entries, MERGED_AT_ONCE)):
            self._store.merge(page)


def _open(folder: Path) -> Rdict | None:
    options = Options(raw_mode=True)
    for repaired in (False, True):
        with suppress(Exception):  # the binding raises nothing more specific
            if repaired:
                Rdict.repair(str(folder), options)
            families = dict.fromkeys(Rdict.list_cf(str(folder), options), options)
            return Rdict(str(folder), options, families, AccessType.read_only(False))
    return None


def _entries(old: Rdict, only_first: bool) -> Iterator[Entry]:
    """The circles, tombstones and settings, or all. Each is verified again, since the store cannot be trusted."""
    for key, signed in _readable_rows(old, ENTRIES):
        with suppress(Exception):
            entry = codec.decode(key, signed)
            if not only_first or entry.type in ("tombstone", "setting") or entry.space.project == CIRCLE:
                yield codec.verify(signed)


def _readable_rows(old: Rdict, family: str) -> Iterator[tuple[bytes, bytes]]:
    """Steps over a corrupt block by seeking a little further each time."""
    try:
        table = old.get_column_family(family)
    except Exception:
        return
    start, failures = bytes(6), 0
    while failures < MAX_FAILED_SEEKS:
        rows = table.iter()
        rows.seek(start)
        while rows.valid():
            start, failures = rows.key(), 0
            yield start, rows.value()
            rows.next()
        with suppress(Exception):
            return rows.status()
        start, failures = (int.from_bytes(start[:6].ljust(6, b"\0")) + 4).to_bytes(6), failures + 1
