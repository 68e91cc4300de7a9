"""Restoring a backup and repairing a damaged store. Both set the old store aside, and the next start salvages it.

A restore salvages only what must never be rolled back: the circles, the tombstones, the record of what was
forgotten, and where each project's writes go. A repair salvages every entry that can still be read, and peers send the
rest.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ck_node.machine import system
from ck_node.machine.client import Connection
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home, patiently, write_atomically
from ck_node.store import Store, StoreDamaged, Write, check_format, count_rows
from ck_node.upkeep import backup

EVERYTHING, FORGETS = "everything", "forgets"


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
        patiently(path.rename, home.set_aside / path.name)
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
                patiently(path.rename, home.root / path.name)
            _keep_private(home)


def _keep_private(home: Home) -> None:
    """A project that was made local or opted out since the backup stays so, and no pause of capture is forgotten."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        consent = json.loads((home.set_aside / home.consent.name).read_bytes())
        if home.consent.exists():
            consent["pauses"] = json.loads(home.consent.read_bytes())["pauses"] | consent["pauses"]
        write_atomically(home.consent, json.dumps(consent).encode())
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
                count_rows(home.store)
        except StoreDamaged:
            _set_aside(home, [home.store], EVERYTHING)
            return True
    return False


class Salvager:
    """Finishes a restore or a repair. What was set aside is kept until a forget, whose text it might hold."""

    def __init__(self, store: Store, sweep: Callable[[], None]) -> None:
        """`sweep` drops the evidence that the record of what was forgotten rules out."""
        self._store, self._folder, self._sweep = store, store.home.set_aside, sweep

    def before_write(self, write: Write) -> None:
        if any(entry.lane.tombstones for entry in write.change.added) and self._folder.exists():
            write.needs_scrub |= not (self._folder / "salvage").exists()

    def discard(self) -> None:
        if not (self._folder / "salvage").exists():
            shutil.rmtree(self._folder, ignore_errors=True)
        for stale in self._store.home.root.glob(".backup-*"):  # left by a crash
            shutil.rmtree(stale, ignore_errors=True)

    def start(self) -> None:
        if not (marker := self._folder / "salvage").exists():
            return
        if (self._folder / "store").is_dir():
            self._store.salvage(self._folder / "store", marker.read_text() == EVERYTHING)
        self._sweep()
        self._store.scrub()
        marker.unlink()

    def stop(self) -> None:
        """It works only at the start."""
