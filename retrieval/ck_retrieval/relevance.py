"""Whether a candidate is about the query at all. The reranker only orders candidates; these rules turn them away.

The thresholds are for the default encoder, and were set on the development projects of docs/models/reranker.md.
"""

import numpy as np
from numpy.typing import NDArray

from ck_retrieval.subgraph import RELATIONS, Column, Subgraph

# The support that the best candidate needs, or memory holds nothing on the query. The more the searches found,
# the higher the best of them scores by chance.
ANSWERS_AMONG_FEW, ANSWERS_AMONG_MANY = 0.34, 0.42
MANY = 50  # items
RELATED = 0.26  # the support that each further hit needs, unless an edge joins it to an answer

COVER_WEIGHT = 0.45
WORDS_ALONE_WEIGHT = 1.6
EXACT_WEIGHT = 0.25

_ANSWER_EDGES = [RELATIONS.index(name) for name in ("previous", "next", "reason", "source")]


def support(columns: dict[str, Column]) -> Column:
    """Meaning and words on one scale, which is not relative to the other candidates."""
    both = columns["meaning"] + COVER_WEIGHT * columns["cover"]
    alone = WORDS_ALONE_WEIGHT * columns["cover"]
    total: Column = np.where(columns["embedded"] > 0, both, alone) + EXACT_WEIGHT * columns["exact_match"]
    return total


def relevant(columns: dict[str, Column], graph: Subgraph) -> NDArray[np.bool_]:
    """What answers the query, what is near it, and what is joined to an answer."""
    supported = support(columns)
    found = max(len(supported), len(graph.seeds.fused))
    answers = supported >= np.interp(found, (1, MANY), (ANSWERS_AMONG_FEW, ANSWERS_AMONG_MANY))
    answers |= columns["cover"] > 0.99  # whatever holds every word of the query is found, however it reads
    if not answers.any():
        return answers
    joined = graph.edges[_ANSWER_EDGES][:, :, answers].any(axis=(0, 2))
    return np.asarray(answers | (supported >= RELATED) | joined)
