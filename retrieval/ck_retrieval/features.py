"""The reranker's inputs: one named column for each thing that is known about a candidate. Training calls this too."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ck_models.reranker import Lexicon
from ck_retrieval.corpus import Vectors
from ck_retrieval.question import Question
from ck_retrieval.subgraph import RELATIONS, Column, Subgraph
from ck_retrieval.terms import is_exact, tokens
from ck_retrieval.wording import READ_CHARACTERS, SIGNS, Wording, wording

PREFIX_CHARACTERS = 4  # "config" stands in for "configur", which stemming leaves apart
MAX_TERMS = 32  # of the query, the rarest

# Columns that are computed along edges. The ablation without edges drops them too.
EDGE_COLUMNS = (
    "pagerank",
    "cover_with_previous",
    "cover_with_next",
    "cover_around",
    "cover_asked_before",
    "alike_with_previous",
    "cover_of_conversation",
    "cover_in_conversation",
    "fused_in_conversation",
)


def describe(question: Question, graph: Subgraph, lexicon: Lexicon | None) -> dict[str, Column]:
    wordings = [wording(item.text) for item in graph.items]
    named = question.named(item.author for item in graph.items)
    by_named = np.array([item.author in named for item in graph.items])
    signs = dict(zip(SIGNS, np.array([each.signs for each in wordings], np.float32).T, strict=True))
    asks = question.asks()
    columns: dict[str, ArrayLike] = {
        **_searches(graph),
        **_meaning(question, graph),
        **_coverage(question, graph, wordings, set[str]().union(*named.values()), lexicon),
        **_standing(graph),
        **_dates(question, graph),
        **signs,
        **{f"asks_{name}": asked for name, asked in asks.items()},
        "by_named_author": by_named,
        "by_other_author": ~by_named & bool(named),
        "when_and_time": signs["time"] * asks["when"],
        "why_and_reason": signs["reason"] * asks["why"],
        "before_and_change": signs["change"] * asks["before"],
        "amount_and_number": signs["has_number"] * asks["amount"],
    }
    table = np.empty((len(columns), len(graph.items)), np.float32)
    for row, values in zip(table, columns.values(), strict=True):
        row[:] = values
    return dict(zip(columns, table, strict=True))


def _searches(graph: Subgraph) -> dict[str, ArrayLike]:
    words = np.array([graph.seeds.words.get(item.number, 0.0) for item in graph.items])
    return {
        "words": _of_best(words),
        "words_rank": _rank(words) * (words > 0),
        "fused": graph.fused,
        "pagerank": np.sqrt(_of_best(graph.pagerank())),
        "fused_in_conversation": np.log1p(graph.edges[RELATIONS.index("conversation")] @ graph.fused**2) / 2,
    }


def _meaning(question: Question, graph: Subgraph) -> dict[str, ArrayLike]:
    embedded = graph.vectors.any(axis=1)
    distinct = central = np.zeros(len(graph.items), np.float32)
    if question.vector is not None and embedded.any():
        # What all candidates share, such as the project's subject or a speaker's name, tells none of them apart.
        shared = graph.vectors.sum(axis=0)
        shared /= max(float(np.linalg.norm(shared)), 1e-6)
        along = graph.vectors @ shared
        central = (along - along.sum() / embedded.sum()) * embedded
        distinct = (graph.vectors @ question.vector - along * (question.vector @ shared)) / np.sqrt(
            np.maximum(1 - along**2, 0.05)
        )
    return {
        "embedded": embedded,
        "meaning": graph.meaning,
        "meaning_gap": 3 * (graph.meaning - graph.meaning.max()) * embedded,
        "meaning_rank": _rank(graph.meaning) * embedded,
        "subject_gap": 3 * (graph.subject_meaning - graph.subject_meaning.max()) * embedded,
        "subject_rank": _rank(graph.subject_meaning) * embedded,
        "meaning_distinct": 3 * distinct,
        "central": 4 * central,  # some texts are near every query on their subject
    }


def _coverage(
    question: Question, graph: Subgraph, wordings: list[Wording], names: set[str], lexicon: Lexicon | None
) -> dict[str, ArrayLike]:
    """How much of the query each candidate holds, by rarity. An author's name is no part of the subject."""
    subject = [term for term in question.rarity if term not in names] or list(question.rarity)
    terms = sorted(subject, key=lambda term: -question.rarity[term])[:MAX_TERMS] or [""]
    rarity = np.array([question.rarity.get(term, 1.0) for term in terms], np.float32)
    share = rarity / rarity.sum()
    held = _holding(terms, [each.terms for each in wordings])
    for i, item in enumerate(graph.items):
        if item.files or len(item.text) > READ_CHARACTERS:
            unread = " ".join(item.files) + " " + (item.text if len(item.text) > READ_CHARACTERS else "")
            held[i] = np.maximum(held[i], _holding(terms, [frozenset(tokens(unread))])[0])
    prefixes = [f" {term[:PREFIX_CHARACTERS]}" if len(term) >= PREFIX_CHARACTERS else f" {term} " for term in terms]
    nearly = np.maximum(held, _holding(prefixes, [each.run for each in wordings]))
    alike = np.maximum(held, lexicon.nearest(terms, [each.terms for each in wordings])) if lexicon else held
    unusually = np.maximum(alike - alike.mean(axis=0), 0)  # every long text has some word a little like any other
    pairs = [f" {first} {second} " for first, second in pairwise(question.terms[:MAX_TERMS])] or ["\n"]
    holders = held.sum(axis=0)
    scarce = rarity * np.log((len(held) + 1) / (holders + 0.5))
    unheld = share * (holders == 0)
    implied = _implied(graph.vectors, held) * (share / (holders + 1))
    conversation = graph.edges[RELATIONS.index("conversation")]
    nearby = conversation @ held
    previous, following = graph.edges[RELATIONS.index("previous")], graph.edges[RELATIONS.index("next")]
    before, after = previous @ held, following @ held
    asked = _holding(terms, [each.asked for each in wordings]) @ share
    cover = held @ share
    scale = max(float(cover.max()), 0.1)
    return {
        "cover": cover,
        "cover_of_best": cover / scale,
        "cover_nearly": nearly @ share / scale,
        "alike": alike @ share,
        "alike_closely": alike**2 @ share / scale,
        "alike_unusually": _of_best(unusually @ share),
        "alike_in_the_rest": 2 * ((alike - held) @ share) / np.maximum(1 - cover, 0.05),
        "alike_at_least": alike.min(axis=1),
        "alike_with_previous": _of_best(np.maximum(unusually, previous @ unusually) @ share),
        "cover_scarce": _of_best(held @ scarce),
        "cover_stated": _holding(terms, [each.stated for each in wordings]) @ share / scale,
        "cover_asked": asked / scale,
        "cover_with_previous": np.maximum(held, before) @ share / scale,
        "cover_with_next": np.maximum(held, after) @ share / scale,
        "cover_around": np.minimum(held + before + after + previous @ before + following @ after, 1) @ share / scale,
        "cover_asked_before": previous @ asked / scale,
        "cover_of_conversation": np.minimum(held + nearby, 1) @ share,
        "cover_in_conversation": nearby @ share / (conversation.sum(axis=1) + 1) / scale,
        "implied": 5 * implied.sum(axis=1),
        "implied_in_the_rest": 5 * (implied * (1 - held)).sum(axis=1),
        "held_by_none": unheld.sum(),
        "alike_where_none_holds": alike @ unheld / max(float(unheld.sum()), 0.05),
        "matches": np.log1p(held.sum(axis=1)) / 2,
        "rarest_match": (held * rarity).max(axis=1),
        "exact_match": (held * rarity * np.array([is_exact(term) for term in terms])).max(axis=1),
        "phrases": np.sqrt(_holding(pairs, [each.run for each in wordings]).mean(axis=1)),
        "query_length": math.log1p(len(terms)) / 3,
    }


def _implied(vectors: Vectors, held: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each candidate and term, how near it lies to the other candidates that hold the term, in any language."""
    own = vectors - vectors.mean(axis=0)
    near: NDArray[np.float32] = own @ (own.T @ held) - np.einsum("ij,ij->i", own, own)[:, None] * held
    return near


def _standing(graph: Subgraph) -> dict[str, ArrayLike]:
    items = graph.items
    salience = np.array([item.salience for item in items])
    return {
        "evidence": [item.kind == "evidence" for item in items],
        "document": [item.kind == "document" for item in items],
        "by_user": [item.by_user for item in items],
        "salience": salience,
        "log_salience": np.log(np.maximum(salience, 0.005)) / 3,
        "confidence": [item.confidence for item in items],
        "heat": np.log1p(np.clip([item.heat for item in items], 0, 20)) / 3,
        "opens": graph.opens,
    }


def _dates(question: Question, graph: Subgraph) -> dict[str, ArrayLike]:
    """Things are told on the day or some days after, seldom before."""
    if (period := question.period()) is None:
        return {"in_period": 0.0, "outside_period": 0.0}
    days = np.array([period.days_from(item.at) for item in graph.items])
    near = np.exp(-np.abs(days) / np.where(days < 0, 2, 7))
    return {"in_period": near, "outside_period": near.max() - near}


def _holding(terms: list[str], holders: list[frozenset[str]] | list[str]) -> NDArray[np.float32]:
    flat = bytes([term in holder for holder in holders for term in terms])
    return np.frombuffer(flat, np.uint8).reshape(len(holders), len(terms)).astype(np.float32)


def _of_best(values: NDArray[np.floating]) -> NDArray[np.floating]:
    return values / max(float(values.max()), 1e-9)


def _rank(values: NDArray[np.floating]) -> NDArray[np.floating]:
    """1 for the best, falling towards 0. Equal values have equal ranks."""
    return 4 / (4 + np.searchsorted(np.sort(-values), -values))
