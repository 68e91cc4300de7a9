"""Projects held in memory, with questions and their answers, for training and measuring the reranker."""

import hashlib
import json
import pickle
import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ck_models.encoder import Encoder
from ck_models.reranker import RECORD
from ck_retrieval.corpus import Item, Vectors
from ck_retrieval.recall import Recall
from ck_retrieval.vectors import VectorIndex, quantize, restore
from ck_retrieval.words import WordIndex

SCOPES = ["project"]
T = TypeVar("T")


@dataclass(frozen=True)
class Query:
    text: str
    answers: frozenset[int]  # numbers of the items, any of which answers it
    split: str  # "train", "development" or "test"


@dataclass(frozen=True)
class Example:
    """One query's subgraph."""

    project: str
    shape: str
    split: str
    features: NDArray[np.float32]
    edges: NDArray[np.uint8]  # packed to bits along the last axis
    answers: NDArray[np.bool_]


@dataclass
class Project:
    """A `Corpus` whose items are numbered from 0, and stand in the order said."""

    name: str
    shape: str  # "captured", "imported", "chat" or "linked"
    held: list[Item]
    queries: list[Query]

    def index(self, cache: "Cache", folder: Path) -> Recall:
        encoder = cache.encoder
        self.allowed = np.ones(len(self.held), np.bool_)
        self._vectors = restore(quantize(cache.embed([item.text for item in self.held])), encoder.dimension)
        self._beside: dict[int, list[int | None]] = {item.number: [None, None] for item in self.held}
        words, vectors = WordIndex(folder), VectorIndex(encoder.dimension)
        vectors.put(range(len(self.held)), self._vectors)
        latest: dict[tuple[str, bool], int] = {}
        for item in self.held:
            words.put(item.number, SCOPES, " ".join([item.text, *item.files]), new=True)
            thread = item.conversation, item.kind == "evidence"
            if item.conversation and thread in latest:
                self._beside[item.number][0], self._beside[latest[thread]][1] = latest[thread], item.number
            latest[thread] = item.number
        words.close()
        return Recall(words, vectors, encoder)

    def items(self, numbers: Sequence[int]) -> list[Item]:
        return [self.held[number] for number in numbers]

    def vectors(self, numbers: Sequence[int]) -> Vectors:
        return self._vectors[list(numbers)]

    def beside(self, item: Item) -> tuple[int | None, int | None]:
        before, after = self._beside[item.number]
        return before, after


class Cache:
    """Keeps each finished piece of work in a folder of one's own, so that a run goes on where the last stopped."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.encoder = Encoder.load()
        self._kept = sqlite3.connect(folder / "kept.sqlite", isolation_level=None)
        self._kept.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value BLOB)"
        )

    def embed(self, texts: Sequence[str]) -> Vectors:
        encoder = self.encoder
        rows = [self.once(encoder.fingerprint + text, lambda text=text: encoder.embed([text])) for text in texts]
        return np.array(rows, np.float32).reshape(-1, encoder.dimension)

    def once(self, key: str, compute: Callable[[], T]) -> T:
        name = hashlib.sha256(key.encode(errors="replace")).digest()
        if row := self._kept.execute("SELECT value FROM kept WHERE key = ?", [name]).fetchone():
            return pickle.loads(row[0])
        value = compute()
        self._kept.execute("INSERT OR REPLACE INTO kept VALUES (?, ?)", [name, pickle.dumps(value)])
        return value

    @staticmethod
    def digest(files: Iterable[Path]) -> str:
        """For a key, so that work is done again when what made it changes."""
        return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files) if path.is_file())).hexdigest()


def write_record(record: dict[str, object]) -> None:
    """With each list on one line."""
    text = re.sub(r"\[[^][]*\]", lambda found: json.dumps(json.loads(found[0])), json.dumps(record, indent=1))
    RECORD.write_text(text + "\n", encoding="utf-8")
