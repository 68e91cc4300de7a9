"""The catalog, the word index and the vector index: caches of the records, saved together under one stamp.

Every write notes its records in the journal, in the same batch. Saving the caches empties the journal, and opening
them replays it. Caches that are missing, damaged or stamped by another store are rebuilt.
"""

import json
import logging
import secrets
import shutil
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ck_node.machine.errors import CkError
from ck_node.machine.home import write_atomically
from ck_node.machine.priority import give_way
from ck_node.store.catalog import Catalog, Flag, name_hash
from ck_node.store.database import JOURNAL, META, Batch, Database, StoreDamaged
from ck_node.store.records import EVIDENCE, Record, Records, Stored
from ck_retrieval.vectors import VectorIndex, restore
from ck_retrieval.words import MERGED_FROM_SEGMENTS, IndexDamaged, WordIndex

log = logging.getLogger(__name__)

LAYOUT = 2  # raise it when terms, scopes or columns change, and every node rebuilds
PAGE_RECORDS = 1000
SQUEEZED_FROM_RECORDS = 300  # fewer are indexed anew sooner
_STAMP = b"caches"

Update = tuple[int, Stored | None, Stored | None]  # a number, and its record before and after


@dataclass(frozen=True)
class Encoding:
    """The encoder whose vectors are indexed. Records name it by `number`."""

    number: int = 0
    fingerprint: str = ""
    dimension: int = 0


@lru_cache(256)
def scope(project: int, facet: str = "", value: str = "") -> str:
    """A word-index scope: a project's live thoughts, or one facet of its records."""
    return f"{project}/{facet}/{name_hash(value) if value else ''}"


def _words(record: Record) -> tuple[list[str], str]:
    """A record's scopes, and the text by which it is found."""
    give_way()  # every loop that indexes records passes here
    project = record.project
    if record.kind == EVIDENCE:
        return [scope(project, EVIDENCE)], record.text
    text = "\n".join((record.text, record.reasons, *record.files))
    if record.kind == "handoff":  # it repeats file names and commands, which would crowd out what recall is for
        return [scope(project, "kind", record.kind)], text
    if not record.current or record.archived:
        return [scope(project, "past")], text
    scopes = [scope(project), scope(project, "kind", record.kind), scope(project, "author", record.author)]
    scopes += [scope(project, "file", file.rpartition("/")[2]) for file in record.files]
    return [*scopes, scope(project, "branch", record.branch)], text


class Caches:
    """All but reading is for the holder of the store's lock."""

    def __init__(self, folder: Path, database: Database, encoding: Encoding, next_number: int) -> None:
        self._folder, self._database, self._records = folder, database, Records(database)
        self.encoding = encoding
        self.unsaved = 0  # updates since the last save
        self.broken = False  # an update failed, so the indexes lag behind the store
        self._words_folder: Path | None = None
        self._touched: set[int] | None = None  # numbers updated while the word index is being rewritten
        try:
            self._open(next_number)
        except (IndexDamaged, OSError, ValueError, KeyError, TypeError) as error:
            if next_number > 1:
                log.warning("rebuilding the indexes: %s", error)
            self.rebuild(next_number)

    def _open(self, next_number: int) -> None:
        stamp = json.loads((self._folder / "stamp.json").read_bytes())
        # A crash between writing the stamp and noting it leaves the one before it, and the whole journal, in the store.
        if (self._database.get(META, _STAMP) or b"?").decode() not in stamp["stamps"] or stamp["layout"] != LAYOUT:
            raise IndexDamaged("they belong to another store or version")
        if stamp["encoder"] != self.encoding.fingerprint:
            raise IndexDamaged("they belong to another encoder")
        self._words_folder = self._folder / Path(stamp["words"]).name
        self.catalog, self.words = Catalog.open(self._folder / "catalog.npz"), WordIndex(self._words_folder)
        dimension = self.encoding.dimension
        self.vectors = VectorIndex.open(self._folder / "vectors.npz", dimension) if dimension else None
        self._reindex([int.from_bytes(key) for key, _ in self._database.scan(JOURNAL)], new=False)
        present = self.catalog.mask(evidence=True)
        if self.words.count() != present.sum() or present[next_number:].any():
            raise IndexDamaged("they disagree with the store")

    def rebuild(self, next_number: int) -> None:
        """On a full disk they are built in memory, so that reading goes on."""
        if not self._database.failed:
            shutil.rmtree(self._folder, ignore_errors=True)
            try:
                self._build(self._new_words_folder(), next_number)
                return self.save()
            except (IndexDamaged, OSError, CkError) as error:
                if isinstance(error, StoreDamaged):
                    raise
                log.warning("the indexes are kept in memory: %s", error)
        self._build(None, next_number)

    def _build(self, words_folder: Path | None, next_number: int) -> None:
        self.close()
        self.broken, self._words_folder = True, words_folder
        self.catalog, self.words = Catalog(), WordIndex(words_folder)
        self.vectors = VectorIndex(self.encoding.dimension) if self.encoding.dimension else None
        self._reindex(range(1, next_number), new=True)
        self.words.commit()
        self.broken = False

    @property
    def in_memory(self) -> bool:
        return self._words_folder is None

    def close(self) -> None:
        with suppress(AttributeError, IndexDamaged):  # it may never have opened
            self.words.close()

    def _new_words_folder(self) -> Path:
        return self._folder / f"words-{secrets.token_hex(4)}"

    def _reindex(self, numbers: Sequence[int], new: bool) -> None:
        for start in range(0, len(numbers), PAGE_RECORDS):
            found = self._records.many(page := numbers[start : start + PAGE_RECORDS])
            if not new:
                for number in page:
                    self.words.remove(number)
            self._apply([(number, None, found.get(number)) for number in page if not new or number in found])

    def apply(self, updates: Sequence[Update]) -> None:
        """Never fails a write that is already stored: the next reader rebuilds instead."""
        try:
            self._apply(updates)
        except IndexDamaged as error:
            log.warning("%s", error)
            self.broken = True

    def _apply(self, updates: Sequence[Update]) -> None:
        self.unsaved += len(updates)
        if self._touched is not None:
            self._touched.update(number for number, _, _ in updates)
        try:
            self._apply_vectors(updates)
            self._apply_words(updates)
        finally:  # last, so that what it lists can be found
            self.catalog.put({number: new for number, _, new in updates}, self.encoding.number)

    def _apply_words(self, updates: Iterable[Update]) -> None:
        for number, old, new in updates:
            before, after = old and _words(old.record), new and _words(new.record)
            if after and after != before:
                self.words.put(number, *after, new=old is None)
            elif before and not after:
                self.words.remove(number)

    def _apply_vectors(self, updates: Iterable[Update]) -> None:
        if self.vectors is None:
            return
        gone, tiers = [], {False: list[Stored](), True: list[Stored]()}
        for number, old, new in updates:
            if new is None or new.record.encoder != self.encoding.number:
                gone.append(number)
            elif old is None or (old.cold, old.record.encoder) != (new.cold, new.record.encoder):
                tiers[new.cold].append(new)
        self.vectors.remove(gone)
        for cold, moved in tiers.items():
            vectors = restore([stored.record.vector for stored in moved], self.encoding.dimension)
            self.vectors.put([stored.number for stored in moved], vectors, cold)

    def switch(self, encoding: Encoding, reused: bool) -> None:
        """Start over with another encoder. If it was used before, records that still hold its vectors keep them."""
        self.encoding, self.vectors = encoding, VectorIndex(encoding.dimension)
        self.catalog.columns["flags"] &= 0xFF ^ int(Flag.VECTOR)
        if reused:
            numbers = self.catalog.numbers(evidence=True)
            for stored in self._records.each(numbers):
                if stored.record.encoder == encoding.number:
                    self.catalog.put({stored.number: stored}, encoding.number)
                    self._apply_vectors([(stored.number, None, stored)])
        self.save()

    def rewrite_words(self, lock: AbstractContextManager[bool]) -> None:
        """Leave no term of a removed record on disk. Reads and writes go on meanwhile; call it without the lock."""
        with lock:
            if self.in_memory:
                shutil.rmtree(self._folder, ignore_errors=True)
            if self.words.purge():
                return self.save()
            folder, numbers = self._new_words_folder(), self.catalog.numbers(evidence=True)
            latest = [(s.number, *_words(s.record)) for s in self._records.each(numbers[1 - MERGED_FROM_SEGMENTS :])]
            words = self.words.copy_to(folder) if len(numbers) >= SQUEEZED_FROM_RECORDS else None
            self._touched = set()
        try:
            if not (words and words.squeeze(latest)):
                words = WordIndex(folder := self._new_words_folder())
                for stored in self._records.each(numbers):
                    words.put(stored.number, *_words(stored.record), new=True)
            self._replace_words(words, folder, lock)
        finally:
            self._touched = None

    def _replace_words(self, words: WordIndex, folder: Path, lock: AbstractContextManager[bool]) -> None:
        with lock:
            touched, self._touched = sorted(self._touched or ()), None
            for number in touched:
                words.remove(number)
            for stored in self._records.each(touched):
                words.put(stored.number, *_words(stored.record), new=True)
            words.commit()
            old, self.words, self._words_folder = self.words, words, folder
            old.close()
            del old  # Windows deletes no file that is still mapped
            self.save()

    def save(self) -> None:
        if self.broken or self._words_folder is None:
            return
        self._database.write(Batch())  # or a power cut could leave the caches ahead of the store
        self.words.commit()
        self.catalog.save(self._folder / "catalog.npz")
        if self.vectors:
            self.vectors.save(self._folder / "vectors.npz")
        previous, stamp = (self._database.get(META, _STAMP) or b"").decode(), secrets.token_hex(8)
        described = {
            "layout": LAYOUT,
            "stamps": [previous, stamp],
            "encoder": self.encoding.fingerprint,
            "words": self._words_folder.name,
        }
        write_atomically(self._folder / "stamp.json", json.dumps(described).encode())
        batch = Batch()
        batch.put(META, _STAMP, stamp.encode())
        for key, _ in self._database.scan(JOURNAL):
            give_way()
            batch.delete(JOURNAL, key)
        self._database.write(batch)
        self.unsaved = 0
        if self._touched is None:
            for stale in set(self._folder.glob("words-*")) - {self._words_folder}:
                shutil.rmtree(stale, ignore_errors=True)
