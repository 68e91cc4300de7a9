"""Reading a store that is not the one in use: a copy, or one that was set aside and may be damaged."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rocksdict import AccessType, Options, Rdict

from ck_crdt.entries import CIRCLE, Entry
from ck_node.store import codec
from ck_node.store.database import ENTRIES, TABLES, Batch, Database

MAX_FAILED_SEEKS = 20_000  # in a row, before the rest of a damaged family is given up


def count_rows(folder: Path) -> int:
    """Read a store whole. Damage raises."""
    database = Database(folder, read_only=True)
    try:
        return database.verify()
    finally:
        database.close()


def forgotten_rows(old: Rdict) -> Batch:
    batch = Batch()
    for key, value in _readable_rows(old, TABLES):
        if key.startswith(b"forgotten\0"):
            batch.put(TABLES, key, value)
    return batch


def open_old(folder: Path) -> Rdict | None:
    options = Options(raw_mode=True)
    for repaired in (False, True):
        with suppress(Exception):  # the binding raises nothing more specific
            if repaired:
                Rdict.repair(str(folder), options)
            families = dict.fromkeys(Rdict.list_cf(str(folder), options), options)
            return Rdict(str(folder), options, families, AccessType.read_only(False))
    return None


def readable_entries(old: Rdict, only_first: bool) -> Iterator[Entry]:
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
