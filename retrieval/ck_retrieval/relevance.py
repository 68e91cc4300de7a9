"""Whether a candidate is about the query at all. The reranker only orders candidates; these rules turn them away."""

import numpy as np
from numpy.typing import NDArray

from ck_retrieval.subgraph import RELATIONS, Column, Subgraph

ANSWERS = 0.36  # support that the best candidate needs, or memory holds nothing on the query
RELATED = 0.24  # support that each further hit needs, unless it is next to an answer
COVER_WEIGHT = 0.45
WORDS_ALONE_WEIGHT = 1.6
EXACT_WEIGHT = 0.25

STRICT_MEANING, STRICT_COVER, STRICT_SUPPORT = 0.4, 0.2, 0.68

_ANSWER_EDGES = [RELATIONS.index(name) for name in ("previous", "next", "reason", "source")]


def support(columns: dict[str, Column]) -> Column:
    """Meaning and words on one scale, which does not depend on what else is stored."""
    both = columns["meaning"] + COVER_WEIGHT * columns["cover"]
    alone = WORDS_ALONE_WEIGHT * columns["cover"]
    total: Column = np.where(columns["embedded"] > 0, both, alone) + EXACT_WEIGHT * columns["exact_match"]
    return total


def relevant(columns: dict[str, Column], graph: Subgraph) -> NDArray[np.bool_]:
    """For a query that someone asked: what answers it, what is near it, and what is joined to an answer."""
    supported = support(columns)
    answers = supported >= ANSWERS
    if not answers.any():
        return answers
    joined = graph.edges[_ANSWER_EDGES][:, :, answers].any(axis=(0, 2))
    return np.asarray((supported >= RELATED) | joined)


def agreed(columns: dict[str, Column]) -> NDArray[np.bool_]:
    """For injection that nobody asked for: words and meaning must each speak for the candidate."""
    return (
        (columns["meaning"] >= STRICT_MEANING)
        & (columns["cover"] >= STRICT_COVER)
        & (support(columns) >= STRICT_SUPPORT)
    )
