"""Projects held in memory, with questions and their answers, for training and measuring the reranker."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from ck_models.encoder import Encoder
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


@dataclass
class Project:
    """A `Corpus` whose items are numbered from 0, and stand in the order said."""

    name: str
    shape: str  # "captured", "imported", "chat" or "linked"
    held: list[Item]
    queries: list[Query]
    prompts: list[str] = field(default_factory=list)  # what its users typed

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
    """Keeps what the encoder and the salience model said, which is most of a run's cost, in a folder of one's own."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.encoder = Encoder.load()
        self._folder = folder
        self._log = folder / f"vectors-{self.encoder.fingerprint}"
        self._known: dict[str, Vectors] = {}
        with self._log.open("a+b") as log:
            log.seek(0)
            while log.peek(1):
                self._known |= pickle.load(log)

    def embed(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            found = dict(zip(new, self.encoder.embed(new), strict=True))
            self._known |= found
            with self._log.open("ab") as log:
                log.write(pickle.dumps(found))
        return np.array([self._known[text] for text in texts], np.float32).reshape(-1, self.encoder.dimension)

    def once(self, key: str, compute: Callable[[], T]) -> T:
        path = self._folder / hashlib.sha256(key.encode()).hexdigest()
        if not path.exists():
            path.write_bytes(pickle.dumps(compute()))
        value: T = pickle.loads(path.read_bytes())
        return value
