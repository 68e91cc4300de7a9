"""The store: the one path by which anything is written, whether it comes from this node or from a peer.

A write returns once it is synced to disk, and is then visible to the next read. Writers take turns; readers never
wait for them.

`assembly/order.py` lists what follows a write. New entries reach peers through `federation/links.py`.
"""

import json
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from ck_crdt.circle import Circle
from ck_crdt.entries import ME, Draft, Entry, Lane, subjects
from ck_crdt.merge import Change, Replica
from ck_crdt.reconcile import Probe, Step, respond
from ck_crdt.thoughts import Statement
from ck_crdt.view import Thought, view
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home
from ck_node.store import codec
from ck_node.store.caches import Caches, Encoding
from ck_node.store.catalog import Catalog, Flag
from ck_node.store.database import COLD, HOT, META, Batch, Database, Table
from ck_node.store.entry_set import StoredEntrySet
from ck_node.store.identity import Identity
from ck_node.store.records import Records
from ck_node.store.salvage import forgotten_rows, open_old, readable_entries
from ck_node.store.write import Write
from ck_retrieval.terms import drop_cached_text
from ck_retrieval.vectors import VectorIndex
from ck_retrieval.words import IndexDamaged, WordIndex

log = logging.getLogger(__name__)

SAVE_EVERY_UPDATES = 20_000  # bounds what a start after a crash replays
INDEX_ROOM_BYTES = 1000  # free for each record, before indexes that a full disk drove into memory go back
FLOOD_ENTRIES, FLOOD_SECONDS = 200, 3.0  # a peer's batch this large is likely to be followed by another this soon
SALVAGED_AT_ONCE = 500
_ENCODING, _ENCODERS, _SCRUB = b"encoding", b"encoders", b"scrub"


class Store:
    def __init__(self, home: Home, identity: Identity, clock: Callable[[], float] = time.time) -> None:
        self.home, self.identity, self.own, self.clock = home, identity, identity.node, clock
        self._lock = threading.RLock()
        self._scrubbing = threading.Lock()
        # `assembly/order.py` fills these. All but the scrubbers run under the lock, so they must be quick.
        self.before_write: Sequence[Callable[[Write], object]] = ()  # may add to it
        self.after_write: Sequence[Callable[[Write], object]] = ()
        self.after_use: Sequence[Callable[[Write], object]] = ()  # in place of both, if it only warms thoughts
        self.scrubbers: Sequence[Callable[[], object]] = ()  # rewrite other files that may hold forgotten text
        self._imports = set[int]()  # their threads
        self._flood_until = 0.0
        self._database = Database(home.store)
        self.records = Records(self._database)
        self._load()

    def _load(self) -> None:
        self.entry_set = StoredEntrySet(self._database)
        self.replica = Replica(self.own, self.entry_set)
        encoding = Encoding(**json.loads(self._database.get(META, _ENCODING) or "{}"))
        self._caches = Caches(self.home.index, self._database, encoding, self.entry_set.next_number)

    @property
    def circles(self) -> Mapping[str, Circle]:
        return self.replica.circles

    @property
    def catalog(self) -> Catalog:
        return self._caches.catalog

    @property
    def words(self) -> WordIndex:
        return self._caches.words

    @property
    def vectors(self) -> VectorIndex | None:
        return self._caches.vectors

    @property
    def encoding(self) -> Encoding:
        return self._caches.encoding

    @property
    def is_full(self) -> bool:
        return self._database.is_full

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other thread's write comes between what the block reads and what it writes. It does not roll back."""
        with self._lock:
            yield

    def if_idle(self, work: Callable[[], None]) -> None:
        """Do `work` as a transaction, unless another is under way."""
        if self._lock.acquire(blocking=False):
            try:
                work()
            finally:
                self._lock.release()

    def commit(self, batch: Batch, sync: bool = True) -> None:
        """Store rows of tables, which are this node's own and wait for no transaction."""
        self._database.write(batch, sync)

    @property
    def flooded(self) -> bool:
        """Whether a long import or sync is under way. Hooks then go by what was indexed before, and do not catch up."""
        return bool(self._imports) or time.monotonic() < self._flood_until

    @contextmanager
    def importing(self) -> Iterator[None]:
        self._imports.add(threading.get_ident())
        try:
            yield
        finally:
            self._imports.discard(threading.get_ident())

    def table(self, name: str) -> Table:
        return Table(self._database, name)

    def thought(self, projects: Sequence[str], thought: bytes, as_of: float | None = None) -> Thought:
        return view(thought, self.concerning(projects, thought), self.circles, as_of, self.shared_with(projects))

    def shared_with(self, projects: Sequence[str]) -> str:
        """The team chosen for the first of a reader's projects, which is its own and no alias; else `me`."""
        return self.replica.shared.get(projects[0], ME) if projects else ME

    def concerning(self, projects: Iterable[str], thought: bytes) -> list[Entry]:
        return [entry for project in projects for entry in self.entry_set.concerning(project, thought)]

    def seal(self, drafts: Iterable[Draft]) -> list[Entry]:
        return [codec.seal(draft, self.identity.key) for draft in drafts]

    def write(self, drafts: Iterable[Draft], vectors: Mapping[bytes, bytes] | None = None) -> Change:
        """Sign and store this node's own entries."""
        return self.merge(self.seal(drafts), vectors)

    def merge(
        self, entries: Sequence[Entry], vectors: Mapping[bytes, bytes] | None = None, source: bytes = b""
    ) -> Change:
        """Store verified entries. `vectors` are by thought id, and from the encoder in use."""
        with self.writing(entries, vectors, source) as write:
            return write.change

    @contextmanager
    def writing(
        self,
        entries: Sequence[Entry] = (),
        vectors: Mapping[bytes, bytes] | None = None,
        source: bytes = b"",
        dropped: Sequence[Entry] = (),
        sync: bool = True,
    ) -> Iterator[Write]:
        """Merge `entries`, and store them with all that the block adds. `dropped` leave this node alone."""
        with self._lock:
            self.heal()
            change = self.replica.merge(entries)
            write = Write(self.entry_set, self.records, self.clock(), change, source)
            try:
                moves = self.entry_set.stage(change, dropped, write.batch)
                touched = change.touched() | {(e.space.project, thought) for e in dropped for thought in subjects(e)}
                write.refresh(
                    touched, self.replica.circles | change.circles, self.own, self.replica.shared | change.shared
                )
                self._attach(write, vectors or {})
                yield write
                for add_to in () if write.only_use else self.before_write:
                    add_to(write)
                if write.needs_scrub or change.erased or dropped:
                    write.batch.put(META, _SCRUB, secrets.token_hex(8).encode())  # a clock may repeat itself
                updates = write.stage()
                if write.batch.rows:
                    self._database.write(write.batch, sync)
            except BaseException:
                self.entry_set = self.replica.entry_set = StoredEntrySet(
                    self._database
                )  # it has numbered what was not stored
                raise
            self.entry_set.settle(moves)
            self.replica.adopt(change)
            self._caches.apply(updates)
            if source and len(change.added) >= FLOOD_ENTRIES:
                self._flood_until = time.monotonic() + FLOOD_SECONDS
            for learn_of in self.after_use if write.only_use else self.after_write:
                try:
                    learn_of(write)
                except Exception:
                    log.exception("a listener failed")
            if self._caches.unsaved >= max(SAVE_EVERY_UPDATES, self.entry_set.next_number // 10):
                self.save()

    def _attach(self, write: Write, vectors: Mapping[bytes, bytes]) -> None:
        encoding = self._caches.encoding
        for entry in write.change.added if vectors and encoding.number else ():
            for thought in entry.about if isinstance(entry.body, Statement) else ():
                if len(vectors.get(thought, b"")) == encoding.dimension + 4:
                    stored = write.edit(self.entry_set.assign(entry.space.project, thought, write.batch))
                    if stored and stored.record.encoder != encoding.number:
                        stored.record.vector, stored.record.encoder = vectors[thought], encoding.number

    def vectors_of(self, entries: Iterable[Entry]) -> dict[bytes, bytes]:
        """The vectors that travel beside these entries, by thought id."""
        statements = [entry for entry in entries if isinstance(entry.body, Statement)]
        found = self.records.many([self.entry_set.number(entry.space.project, entry.about[0]) for entry in statements])
        encoder = self._caches.encoding.number
        return {s.record.id: s.record.vector for s in found.values() if 0 < encoder == s.record.encoder}

    def reconcile(self, lane: Lane, probes: Iterable[Probe]) -> Step:
        with self._lock:  # the tallies must not be read while a write moves them
            return respond(self.entry_set.ranges(lane), probes)

    def use_encoder(self, fingerprint: str, dimension: int) -> None:
        with self._lock:
            if fingerprint == self._caches.encoding.fingerprint:
                return
            known = json.loads(self._database.get(META, _ENCODERS) or "[]")
            known += [] if fingerprint in known else [fingerprint]
            encoding = Encoding(known.index(fingerprint) + 1, fingerprint, dimension)
            batch = Batch()
            batch.put(META, _ENCODERS, json.dumps(known).encode())
            batch.put(META, _ENCODING, json.dumps(asdict(encoding)).encode())
            self._database.write(batch)
            self._caches.switch(encoding, reused=encoding.number < len(known))

    def heal(self, index_damaged: bool = False) -> None:
        """Recover from a full disk once there is room, and from a failed index."""
        if index_damaged:
            self._caches.broken = True
        if self._database.failed or self._caches.broken:
            with self._lock:
                if self._database.heal():
                    self._caches.close()
                    self._load()
                elif self._caches.broken:
                    self._caches.rebuild(self.entry_set.next_number)

    @property
    def needs_scrub(self) -> bool:
        return self._database.get(META, _SCRUB) is not None

    def scrub(self) -> None:
        """Make sure that what was forgotten is in no file. The need is stored, so a crash only delays this."""
        with self._scrubbing:
            while mark := self._scrub_mark():
                self.heal()
                for scrubber in self.scrubbers:
                    scrubber()
                with ThreadPoolExecutor(1, "scrub") as meanwhile:
                    compacted = meanwhile.submit(self._database.scrub)
                    self._caches.rewrite_words(self._lock)
                    compacted.result()
                with self._lock:
                    if self._database.get(META, _SCRUB) == mark:
                        batch = Batch()
                        batch.delete(META, _SCRUB)
                        self._database.write(batch)

    def _scrub_mark(self) -> bytes | None:
        with self._lock:  # the write that set it has then outdated every cache that a scrubber reads
            return self._database.get(META, _SCRUB)

    @contextmanager
    def keeping_copy(self) -> Iterator[None]:
        """While a copy of the files lies under CK_HOME, no scrub may report that forgotten text is gone."""
        with self._scrubbing:
            yield

    def checkpoint(self, folder: Path) -> None:
        self._database.checkpoint(folder)

    def verify(self) -> int:
        """Read every row against its checksum. Returns how many there are."""
        return self._database.verify()

    def tally(self, thorough: bool) -> tuple[set[int], set[int], int, int, int]:
        """The records stored and listed; how many are indexed by words, have a vector, and are indexed by it."""
        with self._lock:
            listed = set(self.catalog.numbers(evidence=True))
            keys = (key for family in (HOT, COLD) for key, _ in self._database.scan(family))
            embedded = self.catalog.count(flags=Flag.VECTOR, evidence=True)
            indexed = sum(map(self.vectors.count, (False, True))) if self.vectors else 0
            return set(map(int.from_bytes, keys)) if thorough else listed, listed, self.words.count(), embedded, indexed

    def salvage(self, folder: Path, everything: bool) -> None:
        """Take from an old store what must never be rolled back, or every entry that can be read."""
        if (old := open_old(folder)) is None:
            return log.warning("nothing could be read from the store that was set aside")
        self.commit(forgotten_rows(old))
        self.merge(list(readable_entries(old, only_first=True)))
        entries = readable_entries(old, only_first=False) if everything else iter(())
        while page := list(islice(entries, SALVAGED_AT_ONCE)):
            self.merge(page)

    def save(self) -> None:
        """Save the caches. If that fails they are replayed or rebuilt later, and nothing is lost."""
        with self._lock:
            try:
                if self._caches.in_memory and self._database.has_room(INDEX_ROOM_BYTES * self.entry_set.next_number):
                    self._caches.rebuild(self.entry_set.next_number)
                if self._caches.unsaved:
                    self._caches.save()
            except (IndexDamaged, OSError, CkError) as error:
                log.warning("the indexes were not saved: %s", error)
                self._caches.broken |= isinstance(error, IndexDamaged)

    def rest(self) -> None:
        """If nothing was written or used since the last save, give up the memory that only work needs."""
        with self._lock:
            if not self._caches.unsaved:
                self._caches.close()
                self._database.empty_cache()
                drop_cached_text()

    def close(self) -> None:
        with self._lock:
            self.save()
            self._caches.close()
            self._database.close()
