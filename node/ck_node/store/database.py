"""RocksDB behind a few calls that avoid its binding's traps, and that report a full disk or damage plainly.

Keys never hold a thought's text: a deleted key can outlive compaction in the MANIFEST.
"""

import gc
import json
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from rocksdict import (
    AccessType,
    BlockBasedOptions,
    BottommostLevelCompaction,
    Cache,
    Checkpoint,
    CompactOptions,
    DBCompressionType,
    DBRecoveryMode,
    Options,
    Rdict,
    WriteBatch,
)

from ck_node.machine.errors import CkError
from ck_node.machine.home import flush_drive, write_atomically

FORMAT = 1
META, ENTRIES, SUBJECTS, HOT, COLD, THREADS, JOURNAL, TABLES = FAMILIES = (
    "default",
    "entries",  # lane number, entry id: the signed entry
    "subjects",  # project number, thought id: the thought's number, then the keys of the entries that concern it
    "hot",  # number: Record
    "cold",
    "threads",  # a conversation's records, in the order said
    "journal",  # numbers whose records changed since the caches were saved
    "tables",  # this node's own JSON rows
)
_WITH_TEXT = ENTRIES, HOT, COLD, TABLES, META  # the others hold only numbers and hashes
BLOCK_CACHE_BYTES = 8 << 20  # the system caches the files too, and few blocks are read twice
WRITE_BUFFER_BYTES = 8 << 20
HEALING_FREE_BYTES = 4 << 20
PAGE_ROWS = 1000
SYNCED = "SYNCED"  # a file: the sequence number of the last synced write or, after a power cut, of an earlier one
# It follows each synced write in the log, so that what was acknowledged is in no sector that a later write can tear.
_PADDING = b"padding", b"." * 512


class StoreDamaged(CkError):
    pass


class Batch:
    """Writes that are stored together or not at all. A value of None deletes."""

    def __init__(self) -> None:
        self.rows: dict[tuple[str, bytes], bytes | None] = {}

    def put(self, family: str, key: bytes, value: bytes) -> None:
        self.rows[family, key] = value

    def delete(self, family: str, key: bytes) -> None:
        self.rows[family, key] = None


def check_format(folder: Path) -> bool:
    """Whether a store exists. The version is a plain file, so that a newer store is refused without being opened."""
    try:
        found = int((folder / "FORMAT").read_text())
    except FileNotFoundError:
        return False
    except ValueError as error:
        raise _damaged(folder, "its FORMAT file is unreadable") from error
    if found > FORMAT:
        raise CkError(f"the store in {folder} has format {found}, and this version reads {FORMAT}; upgrade ck-node")
    return True


def _damaged(folder: Path, cause: str) -> StoreDamaged:
    return StoreDamaged(
        f"the store in {folder} is damaged ({cause}); run `ck-node restore FILE`, or `ck-node repair` to refill it"
    )


class Database:
    """Safe to call from several threads. No iterator or handle outlives a query, so it can be reopened at any time."""

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        self.folder = folder
        self._failure: str | None = None  # why a write failed; RocksDB then refuses all until it is reopened
        self._ready = threading.Event()
        self._families: dict[str, Rdict] = {}
        self._handles: dict[str, Any] = {}
        self._cache = Cache(BLOCK_CACHE_BYTES)
        self._open_or_read(read_only)

    @property
    def failed(self) -> bool:
        return self._failure is not None

    @property
    def is_full(self) -> bool:
        return _is_full(self._failure)

    def _open_or_read(self, read_only: bool = False) -> None:
        exists = check_format(self.folder)
        try:
            self._open(exists or read_only, read_only)
            self._failure = None
            if not exists and not read_only:
                write_atomically(self.folder / "FORMAT", b"%d\n" % FORMAT)
        except Exception as error:  # the binding raises nothing more specific
            if not (exists and _is_full(error)):
                raise self._explained(error) from error
            self._open(exists, read_only=True)
            self._failure = str(error)
        finally:
            self._ready.set()

    def _open(self, exists: bool, read_only: bool) -> None:
        tolerant = DBRecoveryMode.tolerate_corrupted_tail_records()
        try:
            database = _opened(self.folder, self._cache, exists, read_only, tolerant)
        except Exception as error:
            if "Corruption" not in str(error) or not _is_only_torn(self.folder):
                raise
            database = _opened(self.folder, self._cache, exists, read_only, DBRecoveryMode.point_in_time())
        self._families = {family: database.get_column_family(family) for family in FAMILIES}
        self._handles = {family: database.get_column_family_handle(family) for family in FAMILIES}

    def _family(self, family: str) -> Rdict:
        while (found := self._families.get(family)) is None:
            if self._ready.is_set() or not self._ready.wait(30):
                raise CkError("the store is closed; run the command again")
        return found

    def _explained(self, error: Exception) -> CkError:
        if isinstance(error, CkError):
            return error
        cause = " ".join(str(error).split())[:200]
        if _is_full(error):
            return CkError(f"the disk that holds {self.folder} is full, so this was not stored; free some space")
        if any(sign in cause for sign in ("Corruption", "No such file", "does not exist", "Column family not found")):
            return _damaged(self.folder, cause)
        return CkError(f"the store in {self.folder} failed ({cause}); run `ck-node doctor`")

    def get(self, family: str, key: bytes) -> bytes | None:
        try:
            value: bytes | None = self._family(family).get(key)
        except Exception as error:
            raise self._explained(error) from error
        return value

    def get_many(self, family: str, keys: Sequence[bytes]) -> list[bytes | None]:
        try:
            return list(self._family(family).get(list(keys)) or ()) if keys else []
        except Exception as error:
            raise self._explained(error) from error

    def scan(self, family: str, prefix: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """The rows under `prefix`, from `start` on. A corrupt block raises, and never passes for the end."""
        start, size = start or prefix, 64
        while True:
            page = self._page(family, prefix, start, size)
            yield from page
            if len(page) < size:
                return
            start, size = page[-1][0] + b"\0", PAGE_ROWS

    def _page(self, family: str, prefix: bytes, start: bytes, size: int) -> list[tuple[bytes, bytes]]:
        page: list[tuple[bytes, bytes]] = []
        try:
            rows = self._family(family).iter()
            rows.seek(start)
            while len(page) < size and rows.valid() and (key := rows.key()).startswith(prefix):
                page.append((key, rows.value()))
                rows.next()
            rows.status()
        except Exception as error:
            raise self._explained(error) from error
        return page

    def around(self, family: str) -> Callable[[bytes], tuple[bytes, bytes]]:
        """A function that gives the keys before and after a key, or empty ones. Keep it for one query at most."""
        rows = self._family(family).iter()

        def keys_around(key: bytes) -> tuple[bytes, bytes]:
            rows.seek(key + b"\0")
            if after := rows.key() if rows.valid() else b"":
                rows.prev()
            else:
                rows.seek_to_last()
            if rows.valid() and rows.key() == key:
                rows.prev()
            return rows.key() if rows.valid() else b"", after

        return keys_around

    def write(self, batch: Batch, sync: bool = True) -> None:
        if (failure := self._failure) is not None:
            raise self._explained(OSError(failure))
        native = WriteBatch(raw_mode=True)
        database, handles = self._family(META), self._handles
        for (family, key), value in batch.rows.items():
            if value is None:
                native.delete(key, handles[family])
            else:
                native.put(key, value, handles[family])
        try:
            database.write(native)
            if sync:
                self._sync(database)
        except Exception as error:
            self._failure = str(error)
            del database, handles, native  # or the traceback would keep the store locked
            raise self._explained(error) from None

    def _sync(self, database: Rdict) -> None:
        last = database.latest_sequence_number()
        database.put(*_PADDING)
        database.flush_wal(True)  # unlike a synced write, this lets other threads run
        with open(os.open(self.folder / SYNCED, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file:
            flush_drive(file.fileno())
            with suppress(OSError):
                file.write(last.to_bytes(8))

    def empty_cache(self) -> None:
        self._cache.set_capacity(0)
        self._cache.set_capacity(BLOCK_CACHE_BYTES)

    def has_room(self, size: int = 0) -> bool:
        return shutil.disk_usage(self.folder).free >= HEALING_FREE_BYTES + size

    def heal(self) -> bool:
        """Reopen after a failed write, if there is room again. What that write held may or may not be there."""
        if not self.failed or not self.has_room():
            return False
        self._ready.clear()
        self._families, self._handles = {}, {}
        for attempt in range(50):  # readers in flight keep the old handle, and its lock, for a moment
            try:
                self._open_or_read()
                break
            except CkError as error:
                if "lock" not in str(error).lower() or attempt == 49:
                    raise
                self._ready.clear()
                gc.collect()  # a failed query's traceback may be all that holds it
                time.sleep(0.1)
        return True

    def scrub(self) -> None:
        """Rewrite every file that can hold text, so that what was deleted or overwritten is in no log and no table.

        The last level must be forced: RocksDB may move a row and its deletion there in two files, and merge neither.
        """
        options = CompactOptions()
        options.set_bottommost_level_compaction(BottommostLevelCompaction.force_optimized())
        try:
            for family in FAMILIES:
                self._family(family).flush()
            with ThreadPoolExecutor(2, "scrub") as threads:
                list(threads.map(lambda family: self._family(family).compact_range(None, None, options), _WITH_TEXT))
        except Exception as error:
            raise self._explained(error) from error

    def verify(self) -> int:
        """Read every row, which checks every block's checksum. Returns how many there are."""
        return sum(1 for family in FAMILIES for _ in self.scan(family))

    def checkpoint(self, folder: Path) -> None:
        """A consistent copy, of hard links where it can be."""
        try:
            Checkpoint(self._family(META)).create_checkpoint(str(folder))
        except Exception as error:
            raise self._explained(error) from error
        shutil.copy(self.folder / "FORMAT", folder)

    def close(self) -> None:
        self._families, self._handles = {}, {}  # the last reference closes it


def _is_full(error: Exception | str | None) -> bool:
    return any(sign in str(error) for sign in ("No space left", "quota exceeded", "File too large", "not enough space"))


def _opened(folder: Path, cache: Cache, exists: bool, read_only: bool, recovery: DBRecoveryMode) -> Rdict:
    options = {family: _options(family, cache, exists) for family in FAMILIES}
    options[META].set_wal_recovery_mode(recovery)
    access = AccessType.read_only(False) if read_only else AccessType.read_write()
    return Rdict(str(folder), options[META], options, access)


def _is_only_torn(folder: Path) -> bool:
    """Whether the log is whole up to the last synced write, as after a power cut. Earlier damage is for `repair`."""
    synced = int.from_bytes((folder / SYNCED).read_bytes()[:8]) if (folder / SYNCED).exists() else 0
    return _opened(folder, Cache(0), True, True, DBRecoveryMode.point_in_time()).latest_sequence_number() >= synced


def _options(family: str, cache: Cache, exists: bool) -> Options:
    options = Options(raw_mode=True)
    options.create_if_missing(not exists)  # a store that lost its files must not come back as an empty one
    options.create_missing_column_families(not exists)
    options.set_write_buffer_size(WRITE_BUFFER_BYTES)
    options.set_db_write_buffer_size(3 * WRITE_BUFFER_BYTES)
    options.set_max_total_wal_size(2 * WRITE_BUFFER_BYTES)
    options.set_manifest_preallocation_size(1 << 16)
    options.set_arena_block_size(1 << 16)  # each family holds one from its first write on
    options.set_max_background_jobs(2)
    options.set_keep_log_file_num(2)
    options.set_max_log_file_size(1 << 20)
    options.set_stats_dump_period_sec(0)
    options.set_compression_type(DBCompressionType.zstd() if family in (COLD, ENTRIES) else DBCompressionType.lz4())
    table = BlockBasedOptions()
    table.set_block_cache(cache)
    table.set_bloom_filter(10, False)
    options.set_block_based_table_factory(table)
    return options


class Table:
    """This node's own JSON rows under one name. A key is an id or a hash, never text."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._prefix = database, name.encode() + b"\0"

    def _key(self, key: str) -> bytes:
        return self._prefix + key.encode(errors="replace")

    def get(self, key: str, default: Any = None) -> Any:
        value = self._database.get(TABLES, self._key(key))
        return default if value is None else json.loads(value)

    def put(self, key: str, value: Any, batch: Batch | None = None, sync: bool = True) -> None:
        """Write now, or as a part of `batch`. A value of None deletes the row."""
        own = batch or Batch()
        own.rows[TABLES, self._key(key)] = None if value is None else json.dumps(value, ensure_ascii=False).encode()
        if batch is None:
            self._database.write(own, sync)

    def items(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        for key, value in self._database.scan(TABLES, self._key(prefix)):
            yield key[len(self._prefix) :].decode(), json.loads(value)
