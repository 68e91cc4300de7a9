"""Recall: build the query's subgraph, score it, turn away what is not about the query, and drop repeats."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ck_models.encoder import Encoder
from ck_models.reranker import Reranker, load_reranker
from ck_retrieval import relevance
from ck_retrieval.corpus import Corpus, Item, Vectors
from ck_retrieval.features import describe
from ck_retrieval.question import MAX_QUERY_CHARACTERS, Question
from ck_retrieval.subgraph import RELATIONS, Column, Search, Subgraph
from ck_retrieval.terms import tokens
from ck_retrieval.vectors import VectorIndex
from ck_retrieval.wording import wording
from ck_retrieval.words import WordIndex

__all__ = ["Hit", "Ranking", "Recall", "load_reranker"]

MAX_HITS = 200

# Scores are log-odds, and use is added to them outside the model, so that it can only ever raise a thought.
PIN_BONUS = 1.0
HEAT_BONUS = 0.3  # for each e-fold of heat
USE_BONUS = 0.15  # for each e-fold of uses
MAX_USE_BONUS = 1.5  # habit breaks near ties, and never buries a clearly better answer

REPEAT_SHARE = 0.8  # of an item's terms, already in a better hit
STAND_IN_MARGIN = 0.1  # how much less support than its passage a thought may have, and still stand for it

_STAGES = ("meaning", "cover", "fused", "pagerank")

# The encoder runs without the interpreter's lock, so another core can search by words while a query is embedded.
_MEANWHILE = ThreadPoolExecutor(4, "words")


@dataclass(frozen=True, slots=True)
class Hit:
    item: Item
    score: float  # from 0 to 1, falling down the list
    stages: dict[str, float]


@dataclass(slots=True)
class Ranking:
    hits: list[Hit]
    _search: Search
    _graph: Subgraph
    _dropped: dict[int, str] = field(default_factory=dict)

    def leave_out(self, is_outdated: Callable[[Item], bool], k: int) -> None:
        kept = [hit for hit in self.hits if not is_outdated(hit.item)][:k]
        for place, hit in enumerate(self.hits, 1):
            below = f"It was ranked {place}, below the {k} asked for."
            self._dropped[hit.item.number] = "What it says has ended." if is_outdated(hit.item) else below
        self.hits = kept

    def missed(self, number: int) -> str:
        """One sentence on the stage at which the item fell out."""
        for place, hit in enumerate(self.hits, 1):
            if hit.item.number == number:
                return f"It was not missed: it is hit {place}."
        if number in self._dropped:
            return self._dropped[number]
        if not self._search.allows(number) or not self._search.corpus.items([number]):
            return "It was filtered out: it is not current, not in this project, or excluded by a filter."
        if number in self._graph.seeds.fused:
            place = list(self._graph.seeds.fused).index(number) + 1
            return f"It fell out at fusion: words and meaning together put it at place {place}, too low for a seed."
        return "It was never a candidate: neither words nor meaning found it, and no edge led to it from a seed."


@dataclass(slots=True)
class Recall:
    """Each part but `words` may be None, or be set later; recall then does without that stage."""

    words: WordIndex
    vectors: VectorIndex | None = None
    encoder: Encoder | None = None
    reranker: Reranker | None = None

    def search(
        self,
        query: str,
        corpus: Corpus,
        scopes: Sequence[str],
        allowed: NDArray[np.bool_],
        k: int,
        now: float,
        vector: Vectors | None = None,
    ) -> Ranking:
        """The best `k` items, or none if memory holds nothing on the query.

        `allowed` is indexed by number, and `vector` stands in for the query's embedding.
        """
        k = max(0, min(k, MAX_HITS))
        search = Search(self.words, self.vectors, corpus, scopes, allowed, self.read)
        if vector is None and self.encoder:
            begun = _MEANWHILE.submit(self._begin, search, query, k, now)
            vector = self._embed(query)
            question = replace(begun.result(), vector=vector)
        else:
            question = self.read(query, vector, now)
        graph = search.subgraph(question, k)
        ranking = Ranking([], search, graph)
        if not graph.items:
            return ranking

        reranker = self.reranker
        columns = describe(question, graph, reranker.lexicon if reranker else None)
        stages = {name: columns[name] for name in _STAGES} | {"support": relevance.support(columns)}
        if reranker:
            odds = stages["reranker"] = reranker.score(columns, graph.edges)
        else:
            odds = _fused_odds(columns)
        stages["use"] = _use_bonus(graph.items)
        odds = odds + stages["use"]

        admitted = relevance.relevant(columns, graph)
        for i in np.flatnonzero(~admitted).tolist():
            ranking._dropped[graph.items[i].number] = (
                f"It was turned away as unrelated: its meaning scored {columns['meaning'][i]:.2f}, "
                f"and it holds {columns['cover'][i]:.0%} of the query's words."
            )
        for i, best in diversify(graph, odds, stages["support"], admitted, k, ranking._dropped):
            item = graph.items[i]
            scores = {"words": graph.seeds.words.get(item.number, 0.0)} | {name: stages[name][i] for name in stages}
            chance = float(1 + np.tanh(best / 2)) / 2
            ranking.hits.append(Hit(item, chance, {name: round(float(x), 4) for name, x in scores.items()}))
        return ranking

    def read(self, query: str, vector: Vectors | None = None, now: float = 0.0) -> Question:
        vector = self._embed(query) if vector is None else vector.reshape(-1)
        return replace(self._read_words(query, now), vector=vector)

    def _begin(self, search: Search, query: str, k: int, now: float) -> Question:
        question = self._read_words(query, now)
        for item in search.begin(question.terms, k):
            wording(item.text)  # which is cached
        return question

    def _read_words(self, query: str, now: float) -> Question:
        terms = tokens(query := _trimmed(query))
        return Question(query, terms, self.words.rarity(terms), None, now, bool(self.encoder and self.encoder.bridges))

    def _embed(self, query: str) -> Vectors | None:
        encoder, query = self.encoder, _trimmed(query)
        return encoder.embed([query]).reshape(-1) if encoder and self.vectors and encoder.reads(query) else None


def _trimmed(query: str) -> str:
    return query.strip()[:MAX_QUERY_CHARACTERS]


def _fused_odds(columns: dict[str, Column]) -> Column:
    """The ranking without a reranker: fusion, PageRank for what only an edge reached, and salience as a prior."""
    odds: Column = 4 * columns["fused"] + columns["pagerank"] + columns["cover"] + columns["salience"] - 5
    return odds


def _use_bonus(items: list[Item]) -> Column:
    heat, uses, pinned = np.array([(item.heat, item.uses, item.pinned) for item in items], np.float32).T
    bonus: Column = np.minimum(HEAT_BONUS * np.log1p(heat) + USE_BONUS * np.log1p(uses), MAX_USE_BONUS)
    bonus += PIN_BONUS * pinned
    return bonus


def diversify(
    graph: Subgraph, odds: Column, support: Column, admitted: NDArray[np.bool_], k: int, dropped: dict[int, str]
) -> list[tuple[int, float]]:
    """The `k` best distinct candidates, as (position, odds). `dropped` gains the reason for each that is left out.

    A passage and a thought that came from it take one place, the better of their two, and the thought fills it,
    unless the query is about something else that the passage says.
    """
    items, sources = graph.items, graph.edges[RELATIONS.index("source")]
    chosen: dict[int, float] = {}
    order = [i for i in np.argsort(-odds, kind="stable").tolist() if admitted[i]]
    for place, i in enumerate(order, 1):
        if i in chosen:
            continue
        number, shown = items[i].number, i
        if len(chosen) >= k:
            dropped[number] = f"It was ranked {place} of {len(order)}, below the {k} asked for."
            continue
        kin = [j for j in order if sources[i, j]]
        if items[i].kind != "evidence":
            if any(j in chosen and _repeats(items[i], items[j]) for j in kin):
                dropped[number] = "It was dropped as a repeat of a passage that answers more of the query."
                continue
        elif any(_repeats(items[i], items[j]) for j in chosen):
            dropped[number] = "It was dropped as a repeat of a better hit."
            continue
        elif stand_ins := [j for j in kin if support[j] >= support[i] - STAND_IN_MARGIN]:
            dropped[number] = "It gave its place to the thought that came from it."
            if any(j in chosen for j in stand_ins):
                continue
            shown = stand_ins[0]
        chosen[shown] = float(odds[i])
    return list(chosen.items())


def _repeats(item: Item, better: Item) -> bool:
    terms = wording(item.text).terms
    return len(terms & wording(better.text).terms) >= REPEAT_SHARE * len(terms)
