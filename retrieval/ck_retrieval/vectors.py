"""Vectors as they are stored, and the FAISS indexes that find candidates among them.

Both tiers are 4-bit fast-scan product quantisers (André et al., 2015) with a fixed codebook: the Lloyd-Max levels for
a coordinate of a random unit vector. So there is nothing to train, and a first vector is coded like a millionth. Their
scores are rough, and recall scores the candidates again from the stored vectors.
"""

import os
import threading
import zipfile
from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from ck_retrieval.corpus import Vectors
from ck_retrieval.words import IndexDamaged

__all__ = ["IndexDamaged", "VectorIndex", "quantize", "restore"]

HOT_LEVELS = (-1.510, -0.453, 0.453, 1.510)  # two bits a coordinate: 96 bytes for 384
COLD_LEVELS = (-0.798, 0.798)  # one bit: 48 bytes
HOT_SHRINKAGE, COLD_SHRINKAGE = 0.883, 0.637  # what coding does to an inner product; undone, so that tiers compare
CODED_AT_ONCE = 4096  # vectors


def quantize(vectors: Vectors) -> list[bytes]:
    """The stored and wire form: a little-endian float32 scale, then one signed byte for each coordinate."""
    rows = np.zeros(len(vectors), _stored(vectors.shape[1]))
    rows["scale"] = np.abs(vectors).max(axis=1) / 127
    rows["levels"] = np.rint(vectors / np.maximum(rows["scale"], 1e-12)[:, None])
    return [row.tobytes() for row in rows]


def restore(stored: Sequence[bytes], dimension: int) -> Vectors:
    """Unit vectors again. Peers send these bytes, so any that are malformed or empty give a row of zeros."""
    layout = _stored(dimension)
    blank = bytes(layout.itemsize)
    rows = np.frombuffer(b"".join(row if len(row) == len(blank) else blank for row in stored), layout)
    vectors: Vectors = rows["levels"].astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors *= ((rows["scale"] > 0) / np.maximum(lengths, 1))[:, None]
    return vectors


@cache
def _stored(dimension: int) -> np.dtype[np.void]:
    return np.dtype([("scale", "<f4"), ("levels", "i1", (dimension,))])


class _Selection(NamedTuple):
    """Which slots a search may return."""

    allowed: NDArray[np.bool_]  # by number, as it was given
    bits: NDArray[np.uint8]  # by slot, packed for FAISS
    size: int


class _Tier:
    """One FAISS index with no holes: the last code moves into a removed one's slot, so a removal takes microseconds.

    It is an inverted file with a single list, whose ids are the slots. A plain fast scan cannot be filtered in the last
    release for macOS 14.
    """

    def __init__(self, dimension: int, levels: tuple[float, ...], shrinkage: float) -> None:
        width = 2 if len(levels) == 4 else 4  # coordinates in one 4-bit code
        self._padding = -dimension % 8
        padded = dimension + self._padding
        centre = faiss.IndexFlatIP(padded)
        centre.add(np.zeros((1, padded), np.float32))
        self.index: Any = faiss.IndexIVFPQFastScan(centre, padded, 1, padded // width, 4, faiss.METRIC_INNER_PRODUCT)
        self.index.by_residual = False
        self._list: Any = faiss.downcast_InvertedLists(self.index.invlists)
        codebook = np.array(list(product(levels, repeat=width)), np.float32) / np.float32(dimension**0.5)
        faiss.copy_array_to_vector(np.tile(codebook.ravel(), padded // width), self.index.pq.centroids)
        self.index.is_trained = True
        self._packer = self.index.get_CodePacker()
        self._shrinkage = shrinkage
        self._numbers = np.zeros(0, np.int32)  # by slot
        self._slots = np.zeros(0, np.int32)  # by number; -1 where absent
        self._selection: _Selection | None = None  # the last, until a slot changes: most searches allow the same

    @property
    def numbers(self) -> NDArray[np.int32]:
        return self._numbers[: self.index.ntotal]

    def add(self, numbers: NDArray[np.int64], vectors: Vectors) -> None:
        first = self.index.ntotal
        self.index.add(self._padded(vectors))
        self._place(numbers, first)

    def remove(self, numbers: NDArray[np.int64]) -> None:
        numbers = numbers[numbers < len(self._slots)]
        present = np.unique(numbers[self._slots[numbers] >= 0]).tolist()
        if not present:
            return
        packer, blocks = self._packer, self.codes().reshape(-1, self._packer.block_size)
        blank = np.zeros(self.index.code_size, np.uint8)

        def at(slot: int) -> tuple[int, NDArray[np.uint8]]:
            block, offset = divmod(slot, packer.nvec)
            return offset, blocks[block : block + 1]

        size = self.index.ntotal
        for number in present:
            size -= 1
            slot, last = int(self._slots[number]), self._numbers[size]
            offset, block = at(size)
            packer.pack_1(packer.unpack_1(block, offset), *at(slot))
            packer.pack_1(blank, offset, block)  # FAISS adds by OR, and nothing removed may be saved
            self._numbers[slot], self._slots[last] = last, slot
            self._slots[number] = -1
        self._resize(size)

    def search(self, vector: Vectors, k: int, allowed: NDArray[np.bool_]) -> list[tuple[float, int]]:
        if not self.index.ntotal:
            return []
        _, bits, size = self._select(allowed)
        if (k := min(k, size)) < 1:
            return []
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        scores, slots = self.index.search(self._padded(vector), k, params=faiss.SearchParametersIVF(sel=selector))
        found = slots >= 0
        return list(zip((scores[found] / self._shrinkage).tolist(), self._numbers[slots[found]].tolist(), strict=True))

    def _select(self, allowed: NDArray[np.bool_]) -> _Selection:
        if self._selection is None or not np.array_equal(self._selection.allowed, allowed):
            wanted = np.append(allowed, False).take(self.numbers, mode="clip")
            bits = np.packbits(wanted, bitorder="little")
            self._selection = _Selection(allowed.copy(), bits, int(np.count_nonzero(wanted)))
        return self._selection

    def codes(self) -> NDArray[np.uint8]:
        """A view of FAISS's own memory, valid until the next change."""
        size = -(-self.index.ntotal // self._list.n_per_block) * self._list.block_size
        view: NDArray[np.uint8] = faiss.rev_swig_ptr(self._list.get_codes(0), size) if size else np.zeros(0, np.uint8)
        return view

    def load(self, numbers: NDArray[np.int64], codes: NDArray[np.uint8]) -> None:
        self._resize(len(numbers))
        if codes.shape != self.codes().shape:
            raise ValueError("its codes do not match its numbers")
        self.codes()[:] = codes
        if len(numbers):
            faiss.rev_swig_ptr(self._list.get_ids(0), len(numbers))[:] = np.arange(len(numbers))
        self._place(numbers, 0)

    def _resize(self, size: int) -> None:
        self.index.ntotal, self._selection = size, None
        self._list.resize(0, size)

    def _place(self, numbers: NDArray[np.int64], first: int) -> None:
        end, self._selection = first + len(numbers), None
        self._numbers = _grown(self._numbers, end)
        self._slots = _grown(self._slots, int(numbers.max(initial=-1)) + 1)
        self._numbers[first:end] = numbers
        self._slots[numbers] = np.arange(first, end)

    def _padded(self, vectors: Vectors) -> Vectors:
        faiss.omp_set_num_threads(1)  # holds for the calling thread only
        return np.pad(vectors, ((0, 0), (0, self._padding))) if self._padding else vectors


def _grown(column: NDArray[np.int32], size: int) -> NDArray[np.int32]:
    if size <= len(column):
        return column
    return np.concatenate([column, np.full(size + size // 4 - len(column), -1, np.int32)])


class VectorIndex:
    """The hot and the cold index. A number is in at most one. Locked, since adding during a search crashes FAISS."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self._lock = threading.Lock()
        self._hot = _Tier(dimension, HOT_LEVELS, HOT_SHRINKAGE)
        self._cold = _Tier(dimension, COLD_LEVELS, COLD_SHRINKAGE)

    def put(self, numbers: Sequence[int], vectors: Vectors, cold: bool = False) -> None:
        """Add, replace, or move to the other tier."""
        if len(numbers) and vectors.shape != (len(numbers), self.dimension):
            raise ValueError(f"expected {len(numbers)} vectors of {self.dimension} coordinates, got {vectors.shape}")
        for start in range(0, len(numbers), CODED_AT_ONCE):
            batch = np.asarray(numbers[start : start + CODED_AT_ONCE], np.int64)
            distinct, from_end = np.unique(batch[::-1], return_index=True)  # of a repeated number, the last counts
            with self._lock:
                self._hot.remove(distinct)
                self._cold.remove(distinct)
                (self._cold if cold else self._hot).add(distinct, vectors[start + len(batch) - 1 - from_end])

    def remove(self, numbers: Sequence[int]) -> None:
        with self._lock:
            self._hot.remove(np.asarray(numbers, np.int64))
            self._cold.remove(np.asarray(numbers, np.int64))

    def search(self, vector: Vectors, k: int, allowed: NDArray[np.bool_]) -> list[int]:
        """Up to `k` candidates, best first. `allowed` is indexed by number; numbers past its end are not allowed."""
        with self._lock:
            found = [hit for tier in (self._hot, self._cold) for hit in tier.search(vector.reshape(1, -1), k, allowed)]
        return [number for _, number in sorted(found, reverse=True)[:k]]

    def count(self, cold: bool = False) -> int:
        return len((self._cold if cold else self._hot).numbers)

    def save(self, path: Path) -> None:
        """Replace `path` atomically. The file holds no trace of a removed vector."""
        draft = path.with_name(path.name + ".draft")
        with draft.open("wb") as file:
            with self._lock:
                np.savez(
                    file,
                    dimension=self.dimension,
                    hot_numbers=self._hot.numbers,
                    hot_codes=self._hot.codes(),
                    cold_numbers=self._cold.numbers,
                    cold_codes=self._cold.codes(),
                )
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)

    @classmethod
    def open(cls, path: Path, dimension: int) -> Self:
        index = cls(dimension)
        try:
            with path.open("rb") as file, np.load(file) as saved:  # a zip file, so each part has a checksum
                if saved["dimension"] != dimension:
                    raise ValueError("it is from another encoder")
                index._hot.load(saved["hot_numbers"], saved["hot_codes"])
                index._cold.load(saved["cold_numbers"], saved["cold_codes"])
        except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
            raise IndexDamaged(f"the vector index {path} is unusable ({error}); rebuild it") from error
        return index
