"""A project's topics: spherical k-means over its vectors, named by the words that set each cluster apart."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ck_retrieval.corpus import Corpus, Vectors
from ck_retrieval.terms import STOP_WORDS, tokens

MAX_SAMPLE = 2000  # thoughts read, however many the project holds
MAX_TOPICS = 24
REGROUP_FROM_SHARE, REGROUP_FROM = 0.2, 3  # of the thoughts, and as a number: those that have come or gone
ROUNDS = 12
NAME_WORDS = 3
NAMING_CHARACTERS = 600  # of each text
_NAME_WORD = re.compile(r"[^\W\d_][\w-]{2,23}")


@dataclass(frozen=True, slots=True)
class Topic:
    name: str  # no other topic of the project has it
    size: int  # an estimate when the project was sampled
    members: tuple[int, ...]  # numbers from the sample, the most central first

    @property
    def central(self) -> int:
        return self.members[0]


@dataclass(frozen=True, eq=False)
class Grouping:
    """Topics as they were found. They keep their names and their order while a few thoughts come and go."""

    topics: list[Topic]
    centres: Vectors  # one for each topic
    numbers: NDArray[np.intp]  # all that were grouped, sampled or not

    def fits(self, numbers: NDArray[np.intp]) -> bool:
        changed = len(np.setxor1d(numbers, self.numbers, assume_unique=True))
        return bool(self.topics) and changed < max(REGROUP_FROM, REGROUP_FROM_SHARE * len(self.numbers))

    def places(self, numbers: Sequence[int], corpus: Corpus) -> list[int]:
        """For each thought, the place of its topic."""
        found: list[int] = (corpus.vectors(numbers) @ self.centres.T).argmax(axis=1).tolist() if numbers else []
        return found

    def over(self, numbers: NDArray[np.intp], corpus: Corpus) -> list[Topic]:
        """The same topics, of these thoughts. One may be left with none."""
        step = max(1.0, len(self.numbers) / MAX_SAMPLE)
        new = np.setdiff1d(numbers, self.numbers, assume_unique=True)[:: round(step)].tolist()
        gone = set(np.setdiff1d(self.numbers, numbers, assume_unique=True).tolist())
        members = [[number for number in topic.members if number not in gone] for topic in self.topics]
        for number, place in zip(new, self.places(new, corpus), strict=True):
            members[place].append(number)
        pairs = zip(self.topics, members, strict=True)
        return [replace(topic, size=round(len(held) * step), members=tuple(held)) for topic, held in pairs]


def find_topics(numbers: Sequence[int], corpus: Corpus) -> Grouping:
    """Group `numbers` into topics, the largest first. The same input gives the same topics."""
    nothing = Grouping([], np.zeros((0, 1), np.float32), np.array(numbers, np.intp))
    step = max(1.0, len(numbers) / MAX_SAMPLE)
    items = corpus.items([int(numbers[int(i * step)]) for i in range(min(len(numbers), MAX_SAMPLE))])
    if not items:
        return nothing
    vectors = corpus.vectors([item.number for item in items])
    embedded = np.flatnonzero(vectors.any(axis=1))
    items, vectors = [items[i] for i in embedded], vectors[embedded]
    if not items:
        return nothing
    labels, closeness, centres = _cluster(vectors, min(MAX_TOPICS, math.ceil(math.sqrt(len(items) / 2))))
    words = [_words(item.text) for item in items]
    everywhere = Counter(stem for found in words for stem in found)
    topics, named = [], Counter[str]()
    order = [label for label, _ in Counter(labels.tolist()).most_common()]
    for label in order:
        members = sorted(np.flatnonzero(labels == label).tolist(), key=lambda i: -closeness[i])
        name = _name([words[i] for i in members], everywhere, len(items)) or items[members[0]].text[:24]
        named[name] += 1
        name += f" ({named[name]})" * (named[name] > 1)
        topics.append(Topic(name, round(len(members) * step), tuple(items[i].number for i in members)))
    return Grouping(topics, centres[order], nothing.numbers)


def _cluster(vectors: Vectors, count: int) -> tuple[NDArray[np.intp], Vectors, Vectors]:
    """Each vector's cluster, its cosine to the centre of that, and the centres. Starts from points far apart."""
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
    return cosines.argmax(axis=1), cosines.max(axis=1), centres


def _words(text: str) -> dict[str, str]:
    """Each stem, with a spelling of it that a person can read."""
    found = _NAME_WORD.findall(text[:NAMING_CHARACTERS])
    return {tokens(word)[0]: word.lower() for word in found if word.lower() not in STOP_WORDS}


def _name(members: list[dict[str, str]], everywhere: Counter[str], total: int) -> str:
    here = Counter(stem for found in members for stem in found)
    spelling = {stem: word for found in reversed(members) for stem, word in found.items()}
    best = sorted(here, key=lambda stem: -here[stem] * math.log((total + 1) / everywhere[stem]))
    return ", ".join(spelling[stem] for stem in best[:NAME_WORDS])
