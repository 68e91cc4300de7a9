"""A project's topics: spherical k-means over its vectors, named by the words that set each cluster apart."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ck_retrieval.corpus import Corpus, Vectors
from ck_retrieval.terms import STOP_WORDS, tokens

MAX_SAMPLE = 2000  # thoughts read, however many the project holds
MAX_TOPICS = 24
ROUNDS = 12
NAME_WORDS = 3
NAMING_CHARACTERS = 600  # of each text
_NAME_WORD = re.compile(r"[^\W\d_][\w-]{2,23}")


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    size: int  # an estimate when the project was sampled
    members: tuple[int, ...]  # numbers from the sample, the most central first

    @property
    def central(self) -> int:
        return self.members[0]


def find_topics(numbers: Sequence[int], corpus: Corpus) -> list[Topic]:
    """Group `numbers` into topics, the largest first. The same input gives the same topics."""
    step = max(1.0, len(numbers) / MAX_SAMPLE)
    items = corpus.items([int(numbers[int(i * step)]) for i in range(min(len(numbers), MAX_SAMPLE))])
    if not items:
        return []
    vectors = corpus.vectors([item.number for item in items])
    embedded = np.flatnonzero(vectors.any(axis=1))
    items, vectors = [items[i] for i in embedded], vectors[embedded]
    if not items:
        return []
    labels, closeness = _cluster(vectors, min(MAX_TOPICS, math.ceil(math.sqrt(len(items) / 2))))
    words = [_words(item.text) for item in items]
    everywhere = Counter(stem for found in words for stem in found)
    topics = []
    for label in np.unique(labels):
        members = sorted(np.flatnonzero(labels == label).tolist(), key=lambda i: -closeness[i])
        name = _name([words[i] for i in members], everywhere, len(items)) or items[members[0]].text[:24]
        topics.append(Topic(name, round(len(members) * step), tuple(items[i].number for i in members)))
    return sorted(topics, key=lambda topic: -topic.size)


def _cluster(vectors: Vectors, count: int) -> tuple[NDArray[np.intp], Vectors]:
    """Each vector's cluster, and its cosine to that cluster's centre. Starts from points far from each other."""
    chosen = [int(np.argmax(vectors @ vectors.mean(axis=0)))]
    nearest = vectors @ vectors[chosen[0]]
    while len(chosen) < count:
        chosen.append(int(np.argsort(nearest)[len(vectors) // 20]))  # not the farthest, which is usually a stray
        nearest = np.maximum(nearest, vectors @ vectors[chosen[-1]])
    cosines = vectors @ vectors[chosen].T
    for _ in range(ROUNDS):
        centres = np.eye(count, dtype=np.float32)[cosines.argmax(axis=1)].T @ vectors
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
        cosines = vectors @ centres.T
    return cosines.argmax(axis=1), cosines.max(axis=1)


def _words(text: str) -> dict[str, str]:
    """Each stem, with a spelling of it that a person can read."""
    found = _NAME_WORD.findall(text[:NAMING_CHARACTERS])
    return {tokens(word)[0]: word.lower() for word in found if word.lower() not in STOP_WORDS}


def _name(members: list[dict[str, str]], everywhere: Counter[str], total: int) -> str:
    here = Counter(stem for found in members for stem in found)
    spelling = {stem: word for found in reversed(members) for stem, word in found.items()}
    best = sorted(here, key=lambda stem: -here[stem] * math.log((total + 1) / everywhere[stem]))
    return ", ".join(spelling[stem] for stem in best[:NAME_WORDS])
