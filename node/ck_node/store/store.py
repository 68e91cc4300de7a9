"""The store: the one path by which anything is written, whether it comes from this node or from a peer.

A write returns once it is synced to disk, and is then visible to the next read. Writers take turns; readers never
wait for them.
"""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict

from ck_crdt.circle import Circle
from ck_crdt.entries import Draft, Entry, Lane, subjects
from ck_crdt.merge import Change, Replica
from ck_crdt.reconcile import Probe, Step, respond
from ck_crdt.thoughts import Statement
from ck_crdt.view import Thought, view
from ck_node import codec
from ck_node.errors import CkError
from ck_node.home import Home
from ck_node.identity import Identity
from ck_node.store.caches import Caches, Encoding
from ck_node.store.database import META, Batch, Database, Table
from ck_node.store.records import Records
from ck_node.store.shelf import StoredShelf
from ck_node.store.write import Write
from ck_retrieval.words import IndexDamaged

log = logging.getLogger(__name__)

SAVE_EVERY_UPDATES = 20_000  # bounds what a start after a crash replays
INDEX_ROOM_BYTES = 1000  # free for each record, before indexes that a full disk drove into memory go back
FLOOD_ENTRIES, FLOOD_SECONDS = 200, 3.0  # a peer's batch this large is likely to be followed by another this soon
_ENCODING, _ENCODERS, _SCRUB = b"encoding", b"encoders", b"scrub"


class Store:
    def __init__(self, home: Home, identity: Identity, clock: Callable[[], float] = time.time) -> None:
        self.home, self.identity, self.own, self.clock = home, identity, identity.node, clock
        self.lock = threading.RLock()
        self.scrubbing = threading.Lock()  # also held by whoever has a copy of the files under CK_HOME
        # Called with each write: before it is stored, to add to it, and after, to learn of it. Both run under the
        # lock, so they must be quick.
        self.before_write: list[Callable[[Write], None]] = []
        self.after_write: list[Callable[[Write], None]] = []
        self.scrubbers: list[Callable[[], None]] = []  # rewrite files outside the store that may hold forgotten text
        self._imports = set[int]()  # their threads
        self._flood_until = 0.0
        self.database = Database(home.store)
        self.records = Records(self.database)
        self._load()

    def _load(self) -> None:
        self.shelf = StoredShelf(self.database)
        self.replica = Replica(self.own, self.shelf)
        encoding = Encoding(**json.loads(self.database.get(META, _ENCODING) or "{}"))
        self.caches = Caches(self.home.index, self.database, encoding, self.shelf.next_number)

    @property
    def circles(self) -> Mapping[str, Circle]:
        return self.replica.circles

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
        return Table(self.database, name)

    def thought(self, projects: Iterable[str], thought: bytes, as_of: float | None = None) -> Thought:
        return view(thought, self.concerning(projects, thought), self.circles, as_of)

    def concerning(self, projects: Iterable[str], thought: bytes) -> list[Entry]:
        return [entry for project in projects for entry in self.shelf.concerning(project, thought)]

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
        with self.lock:
            self.heal()
            change = self.replica.merge(entries)
            write = Write(self.shelf, self.records, self.clock(), change, source)
            try:
                moves = self.shelf.stage(change, dropped, write.batch)
                touched = change.touched() | {(e.space.project, thought) for e in dropped for thought in subjects(e)}
                write.refresh(touched, self.replica.circles | change.circles, self.own)
                self._attach(write, vectors or {})
                yield write
                for add_to in self.before_write:
                    add_to(write)
                if write.needs_scrub or change.erased or dropped:
                    write.batch.put(META, _SCRUB, str(time.time_ns()).encode())
                updates = write.stage()
                if write.batch.rows:
                    self.database.write(write.batch, sync)
            except BaseException:
                self.shelf = self.replica.shelf = StoredShelf(self.database)  # it has numbered what was not stored
                raise
            self.shelf.settle(moves)
            self.replica.adopt(change)
            self.caches.apply(updates)
            if source and len(change.added) >= FLOOD_ENTRIES:
                self._flood_until = time.monotonic() + FLOOD_SECONDS
            for learn_of in self.after_write:
                try:
                    learn_of(write)
                except Exception:
                    log.exception("a listener failed")
            if self.caches.unsaved >= max(SAVE_EVERY_UPDATES, self.shelf.next_number // 10):
                self.save()

    def _attach(self, write: Write, vectors: Mapping[bytes, bytes]) -> None:
        encoding = self.caches.encoding
        for entry in write.change.added if vectors and encoding.number else ():
            for thought in entry.about if isinstance(entry.body, Statement) else ():
                if len(vectors.get(thought, b"")) == encoding.dimension + 4:
                    stored = write.edit(self.shelf.assign(entry.space.project, thought, write.batch))
                    if stored and stored.record.encoder != encoding.number:
                        stored.record.vector, stored.record.encoder = vectors[thought], encoding.number

    def vectors_of(self, entries: Iterable[Entry]) -> dict[bytes, bytes]:
        """The vectors that travel beside these entries, by thought id."""
        statements = [entry for entry in entries if isinstance(entry.body, Statement)]
        found = self.records.many([self.shelf.number(entry.space.project, entry.about[0]) for entry in statements])
        encoder = self.caches.encoding.number
        return {s.record.id: s.record.vector for s in found.values() if 0 < encoder == s.record.encoder}

    def reconcile(self, lane: Lane, probes: Iterable[Probe]) -> Step:
        with self.lock:  # the tallies must not be read while a write moves them
            return respond(self.shelf.ranges(lane), probes)

    def use_encoder(self, fingerprint: str, dimension: int) -> None:
        with self.lock:
            if fingerprint == self.caches.encoding.fingerprint:
                return
            known = json.loads(self.database.get(META, _ENCODERS) or "[]")
            known += [] if fingerprint in known else [fingerprint]
            encoding = Encoding(known.index(fingerprint) + 1, fingerprint, dimension)
            batch = Batch()
            batch.put(META, _ENCODERS, json.dumps(known).encode())
            batch.put(META, _ENCODING, json.dumps(asdict(encoding)).encode())
            self.database.write(batch)
            self.caches.switch(encoding, reused=encoding.number < len(known))

    def heal(self) -> None:
        """Recover from a full disk once there is room, and from a failed index."""
        if self.database.failed or self.caches.broken:
            with self.lock:
                if self.database.heal():
                    self.caches.close()
                    self._load()
                elif self.caches.broken:
                    self.caches.rebuild(self.shelf.next_number)

    @property
    def needs_scrub(self) -> bool:
        return self.database.get(META, _SCRUB) is not None

    def scrub(self) -> None:
        """Make sure that what was forgotten is in no file. The need is stored, so a crash only delays this."""
        with self.scrubbing:
            while mark := self.database.get(META, _SCRUB):
                self.heal()
                for scrubber in self.scrubbers:
                    scrubber()
                self.caches.rewrite_words(self.lock)
                self.database.scrub()
                with self.lock:
                    if self.database.get(META, _SCRUB) == mark:
                        batch = Batch()
                        batch.delete(META, _SCRUB)
                        self.database.write(batch)

    def save(self) -> None:
        """Save the caches. If that fails they are replayed or rebuilt later, and nothing is lost."""
        with self.lock:
            try:
                if self.caches.in_memory and self.database.has_room(INDEX_ROOM_BYTES * self.shelf.next_number):
                    self.caches.rebuild(self.shelf.next_number)
                if self.caches.unsaved:
                    self.caches.save()
            except (IndexDamaged, OSError, CkError) as error:
                log.warning("the indexes were not saved: %s", error)
                self.caches.broken |= isinstance(error, IndexDamaged)

    def close(self) -> None:
        with self.lock:
            self.save()
            self.caches.close()
            self.database.close()
