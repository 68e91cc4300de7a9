"""A few bytes about every record, in memory, as columns by number: enough to filter, count and cool without reading."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from enum import IntFlag
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ck_crdt.thoughts import KINDS
from ck_node.machine.home import write_atomically
from ck_node.store.records import EVIDENCE, Stored
from ck_retrieval.words import IndexDamaged

Mask = NDArray[np.bool_]
KIND_CODES = {kind: code for code, kind in enumerate((EVIDENCE, *KINDS), 1)}  # 0 is a kind of a later version
COLUMNS = {
    "project": np.uint32,
    "kind": np.uint8,
    "flags": np.uint8,
    "at": np.float64,
    "first_said": np.float64,
    "arrived": np.float64,
    "heat": np.float32,
    "heat_at": np.float64,
    "confidence": np.float16,
    "author": np.uint16,  # hashes: they narrow a search, and the record decides
    "branch": np.uint16,
    "files": np.uint16,  # one bit for each file's name
}


class Flag(IntFlag):
    PRESENT = 1
    LIVE = 2  # current and not archived
    COLD = 4
    PINNED = 8
    VECTOR = 16  # it has one from the encoder in use
    DISPUTED = 32
    FOREIGN = 64
    BY_USER = 128


@lru_cache(256)
def name_hash(name: str) -> int:
    return zlib.crc32(name.casefold().encode(errors="replace")) & 0xFFFF


def file_bit(path: str) -> int:
    return 1 << name_hash(path.rpartition("/")[2]) % 16


class Catalog:
    """One thread writes. Readers take `columns` once, and so see columns of one length."""

    def __init__(self, columns: dict[str, NDArray[Any]] | None = None) -> None:
        self.columns = columns or {name: np.zeros(1024, kind) for name, kind in COLUMNS.items()}

    def put(self, records: Mapping[int, Stored | None], encoder: int) -> None:
        """By number. None stands for a record that is gone."""
        if not records:
            return
        size, numbers = len(self.columns["flags"]), np.fromiter(records, np.intp, len(records))
        if (last := max(records)) >= size:
            extra = max(last + 1 - size, size // 4)
            self.columns = {name: np.pad(column, (0, extra)) for name, column in self.columns.items()}
        rows = [dict.fromkeys(COLUMNS, 0) if stored is None else _row(stored, encoder) for stored in records.values()]
        for name, column in self.columns.items():
            column[numbers] = [row[name] for row in rows]

    def mask(
        self,
        projects: Iterable[int] | None = None,
        flags: int = Flag.PRESENT,
        without: int = 0,
        kinds: Iterable[str] | None = None,
        evidence: bool = False,
    ) -> Mask:
        """The records that have all of `flags` and none of `without`: thoughts, and evidence only if asked."""
        columns = self.columns
        mask: Mask = columns["flags"] & np.uint8(flags | without) == np.uint8(flags)
        if kinds is not None:
            mask &= _among(columns["kind"], [KIND_CODES[kind] for kind in kinds])
        elif not evidence:
            mask &= columns["kind"] != KIND_CODES[EVIDENCE]
        if projects is not None:
            mask &= _among(columns["project"], projects)
        return mask

    def numbers(self, *args: Any, **filters: Any) -> list[int]:
        """The numbers that `mask` selects."""
        found: list[int] = np.flatnonzero(self.mask(*args, **filters)).tolist()
        return found

    def count(self, *args: Any, **filters: Any) -> int:
        return int(np.count_nonzero(self.mask(*args, **filters)))

    def save(self, path: Path) -> None:
        data = io.BytesIO()
        np.savez(data, allow_pickle=False, **self.columns)
        write_atomically(path, data.getbuffer())

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.load(file) as saved:
                return cls({name: saved[name] for name in COLUMNS})
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise IndexDamaged(f"the catalog {path} is unusable ({error})") from error


def _among(column: NDArray[Any], values: Iterable[int]) -> Mask:
    found = np.zeros(len(column), np.bool_)
    for value in values:
        found |= column == value
    return found


def _row(stored: Stored, encoder: int) -> dict[str, Any]:
    record, files = stored.record, 0
    for file in record.files:
        files |= file_bit(file)
    bits = (  # in the order of Flag
        True,
        record.current and not record.archived,
        stored.cold,
        record.pinned,
        0 < encoder == record.encoder,
        record.disputed,
        record.foreign,
        record.by_user,
    )
    return {
        "project": record.project,
        "kind": KIND_CODES.get(record.kind, 0),
        "flags": sum(bit << place for place, bit in enumerate(bits)),
        "at": record.at,
        "first_said": record.first_said,
        "arrived": record.arrived,
        "heat": record.heat,
        "heat_at": record.heat_at,
        "confidence": record.confidence,
        "author": name_hash(record.author),
        "branch": name_hash(record.branch),
        "files": files,
    }
