"""A query's own subgraph: seeds by words and by meaning, fused, then grown along the edges between thoughts.

Fusion is by reciprocal rank (Cormack et al., 2009), and PageRank restarts at the seeds (Haveliwala, 2002).
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ck_models.language import language
from ck_models.multilingual import as_if_english
from ck_retrieval.corpus import Corpus, Item, Vectors
from ck_retrieval.question import Question
from ck_retrieval.terms import tokens
from ck_retrieval.vectors import VectorIndex
from ck_retrieval.wording import wording
from ck_retrieval.words import WordIndex

Column = NDArray[np.float32]  # one value for each candidate

LISTED = 60  # by each of the two searches
RESCORED = 64  # rough neighbours whose stored vectors are read; twice as many if some may be cold, and so rougher
MAX_WIDENED = 4096  # word hits looked through when a filter turns most away
FUSION_OFFSET = 20
SEEDS = 24  # and one more for each document among them: the searches order raw turns worse than thoughts
NAMED_SEEDS = 12  # kept from the search with an author's name in it
NEIGHBOURS = 50  # that may join the seeds
EXPANDED_SEEDS = 24  # the best seeds, whose neighbours join
# A turn of dialogue is often answered by the next. A thought stands alone, so only the very best bring those beside it.
DIALOGUE_KINDS, EXPANDED_THOUGHTS = ("evidence", "document"), 3
LINKS_PER_SEED = 4
ANCHORS = 3  # the very best seeds, whose files and symbols are searched for
FOUND_BY_ANCHORS = 5
SIMILAR_EDGES, SIMILAR_COSINE = 4, 0.5
RESTART, PAGERANK_ROUNDS = 0.4, 8

RELATIONS = ("previous", "next", "conversation", "reason", "source", "file", "similar")
_PAGERANK_WEIGHTS = np.array([1.0, 1.0, 0.0, 2.0, 1.0, 0.3, 0.5], np.float32)


@dataclass(slots=True)
class Seeds:
    """What the two searches found. Each dictionary maps a number to its score, best first."""

    words: dict[int, float]
    meaning: dict[int, float]
    fused: dict[int, float] = field(init=False)

    def __post_init__(self) -> None:
        scores: dict[int, float] = defaultdict(float)
        for listed in (self.words, self.meaning):
            for rank, number in enumerate(listed):
                scores[number] += FUSION_OFFSET / 2 / (FUSION_OFFSET + rank)
        self.fused = dict(sorted(scores.items(), key=lambda pair: -pair[1]))


@dataclass(slots=True)
class Subgraph:
    seeds: Seeds
    items: list[Item]
    vectors: Vectors  # no columns when the question has no vector
    meaning: Column  # cosine to the question
    subject_meaning: Column  # cosine to the question without the authors that it names
    fused: Column
    edges: NDArray[np.float32]  # edges[r, i, j] is 1 where j is i's RELATIONS[r]
    opens: NDArray[np.bool_]  # nothing was said before it in its conversation

    def pagerank(self) -> Column:
        weights = np.tensordot(_PAGERANK_WEIGHTS, self.edges, 1)
        weights /= np.maximum(weights.sum(axis=0), 1.0)
        start = self.fused**2 / max(float((self.fused**2).sum()), 1e-9)
        rank: Column = start
        for _ in range(PAGERANK_ROUNDS):
            rank = RESTART * start + (1 - RESTART) * (weights @ rank)
        return rank


@dataclass(slots=True)
class Search:
    """One query's reach: the indexes, and the part of them that it may see."""

    words: WordIndex
    vectors: VectorIndex | None
    corpus: Corpus
    scopes: Sequence[str]
    allowed: NDArray[np.bool_]
    read: Callable[[str], Question]
    _listed: dict[tuple[int, tuple[str, ...]], dict[int, float]] = field(init=False, default_factory=dict)
    _items: dict[int, Item | None] = field(init=False, default_factory=dict)
    _beside: dict[int, tuple[int | None, int | None]] = field(init=False, default_factory=dict)

    def begin(self, terms: Sequence[str], k: int) -> list[Item]:
        """Do the part of `subgraph` that needs no vector. Returns the best by words, which are likely seeds."""
        return self._load(list(self._by_words(terms, LISTED + _extra(k)))[: SEEDS // 2])

    def subgraph(self, question: Question, k: int) -> Subgraph:
        extra = _extra(k)
        seeds, items = self._seeds(question, extra)
        subject = question
        # A name draws in every greeting that holds it. Who spoke is left to the reranker, and the rest is searched for.
        if rest := question.subject(item.author for item in items):
            subject = self.read(rest)
            seeds, found = self._seeds(subject, extra)
            items = found + [item for item in items[:NAMED_SEEDS] if item not in found]
        seeded = {item.number for item in items}
        fresh = [n for n in dict.fromkeys(self._reached(items)) if n not in seeded and self.allows(n)]
        items += self._load(fresh[:NEIGHBOURS])

        numbers, beside = [item.number for item in items], self._beside
        by_meaning = question.vector is not None and items
        vectors = self.corpus.vectors(numbers) if by_meaning else np.zeros((len(items), 0), np.float32)
        meaning = _meaning(question, items, vectors)
        subject_meaning = (
            meaning if subject is question or subject.vector is None else _meaning(subject, items, vectors)
        )
        fused = np.array([seeds.fused.get(number, 0.0) for number in numbers], np.float32)
        opens = np.array([bool(item.conversation) and beside[item.number][0] is None for item in items], np.bool_)
        return Subgraph(seeds, items, vectors, meaning, subject_meaning, fused, _edges(items, beside, vectors), opens)

    def allows(self, number: int) -> bool:
        return 0 <= number < len(self.allowed) and bool(self.allowed[number])

    def _load(self, numbers: Sequence[int]) -> list[Item]:
        """`Corpus.items`, with each item and its place in its conversation read once."""
        if unread := [number for number in numbers if number not in self._items]:
            self._items |= dict.fromkeys(unread)
            for item in self.corpus.items(unread):
                self._items[item.number], self._beside[item.number] = item, self.corpus.beside(item)
        return [found for number in numbers if (found := self._items[number])]

    def _seeds(self, question: Question, extra: int) -> tuple[Seeds, list[Item]]:
        seeds = Seeds(self._by_words(question.terms, LISTED + extra), self._by_meaning(question.vector, extra))
        waiting = iter(seeds.fused)
        items = self._take(waiting, SEEDS + extra)
        return seeds, items + self._take(waiting, sum(item.kind == "document" for item in items[:SEEDS]))

    def _take(self, waiting: Iterator[int], count: int) -> list[Item]:
        items: list[Item] = []
        while batch := list(islice(waiting, count - len(items))):
            items += self._load(batch)
        return items

    def _by_words(self, terms: Sequence[str], count: int) -> dict[int, float]:
        key, asked = (count, tuple(terms)), count + count // 4
        while key not in self._listed:
            hits = self.words.search_terms(terms, self.scopes, asked)
            kept = [hit for hit in hits if self.allows(hit[0])]
            if len(kept) >= count or len(hits) < asked or asked >= MAX_WIDENED:
                self._listed[key] = dict(kept[:count])
            asked *= 6
        return self._listed[key]

    def _by_meaning(self, vector: Vectors | None, extra: int) -> dict[int, float]:
        if vector is None or self.vectors is None:
            return {}
        rescored = 2 * RESCORED if self.vectors.count(cold=True) else RESCORED
        numbers = self.vectors.search(vector, rescored + extra, self.allowed)
        if not numbers:
            return {}
        cosines = self.corpus.vectors(numbers) @ vector
        return dict(sorted(zip(numbers, cosines.tolist(), strict=True), key=lambda pair: -pair[1])[: LISTED + extra])

    def _reached(self, seeds: list[Item]) -> Iterator[int]:
        """Neighbours of the seeds, the most promising first."""
        for place, seed in enumerate(seeds[:EXPANDED_SEEDS]):
            yield from (number for _, number in seed.links[:LINKS_PER_SEED])
            if seed.kind in DIALOGUE_KINDS or place < EXPANDED_THOUGHTS:
                yield from (number for number in reversed(self._beside[seed.number]) if number is not None)
            if place == min(len(seeds), EXPANDED_SEEDS // 2) - 1:
                yield from self._naming_the_same(seeds[:ANCHORS])

    def _naming_the_same(self, anchors: list[Item]) -> Iterator[int]:
        if names := [tokens(name)[0] for item in anchors for name in _names(item)[:LINKS_PER_SEED]]:
            yield from self._by_words(names, FOUND_BY_ANCHORS)


def _meaning(question: Question, items: list[Item], vectors: Vectors) -> Column:
    if question.vector is None or not vectors.size:
        return np.zeros(len(items), np.float32)
    cosines: Column = vectors @ question.vector
    if not question.bridges:
        return cosines
    bridged = np.array([not wording(item.text).english for item in items], np.intp) + (language(question.text) != "en")
    return as_if_english(cosines, bridged * vectors.any(axis=1))


def _extra(k: int) -> int:
    """A long answer needs more of everything."""
    return max(0, 2 * k - SEEDS)


def _names(item: Item) -> list[str]:
    return [name for name in (*item.files, *item.symbols) if name.strip()]


def _edges(
    items: list[Item], beside: dict[int, tuple[int | None, int | None]], vectors: Vectors
) -> NDArray[np.float32]:
    size = len(items)
    edges = np.zeros((len(RELATIONS), size, size), np.float32)
    previous, following, conversation, reason, source, file, similar = edges
    place = {item.number: i for i, item in enumerate(items)}
    naming: dict[str, list[int]] = defaultdict(list)
    for i, item in enumerate(items):
        for matrix, number in zip((previous, following), beside[item.number], strict=True):
            if number in place:
                matrix[i, place[number]] = 1
        for relation, number in item.links:
            if number in place:
                matrix = source if relation == "source" else reason
                matrix[i, place[number]] = matrix[place[number], i] = 1
        for name in _names(item):
            naming[name].append(i)
    for group in naming.values():
        if len(group) > 1:
            file[np.ix_(group, group)] = 1
    first = {item.conversation: i for i, item in enumerate(items) if item.conversation}
    threads = np.array([first.get(item.conversation, i) for i, item in enumerate(items)])
    conversation[:] = threads[:, None] == threads
    if size > 1 and vectors.size:
        cosines = vectors @ vectors.T
        nearest = np.sort(cosines, axis=1)[:, -min(size, SIMILAR_EDGES + 1)]  # each is nearest to itself
        similar[:] = cosines >= np.maximum(nearest, SIMILAR_COSINE)[:, None]
    edges[:, np.arange(size), np.arange(size)] = 0
    return edges
