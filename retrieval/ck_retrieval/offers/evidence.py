"""What speaks for each thought at a moment, as the columns that the model reads."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ck_retrieval.corpus import Vectors
from ck_retrieval.offers.moments import Moment, Thread
from ck_retrieval.offers.pool import Known, Pool
from ck_retrieval.terms import is_exact

SHORTLIST = 8  # by each of meaning, words and the recent topic
SIGNS = (
    *("prompt", "words", "file", "command", "moment_length", "heard"),
    *("meaning", "meaning_lead", "recent", "recent_lead", "whole", "whole_lead", "source_topic"),
    *("shared", "rarest_shared", "exact_shared", "thought_cover", "moment_cover", "thread_cover", "asked_cover"),
    *("names_file", "names_folder", "names_command", "names_thread_file"),
)
Column = NDArray[np.float32]


def shortlist(pool: Pool, moment: Moment, thread: Thread, told: NDArray[np.bool_]) -> list[Known]:
    """`told` is by place in the pool."""
    words = np.zeros(len(pool.thoughts), np.float32)
    for term in moment.terms & pool.holders.keys():
        words[pool.holders[term]] += pool.rarity(term)
    places: list[int] = []
    for column in (words, _cosines(pool.vectors, moment.vectors), _cosines(pool.vectors, thread.recent)):
        column = np.where(told, 0, column)
        best = np.argsort(-column, kind="stable")[:SHORTLIST]
        places += best[column[best] > 0].tolist()
    named = [known for path in moment.files for found in pool.naming(path) for known in found[-SHORTLIST:]]
    return list({known.number: known for known in (*(pool.thoughts[place] for place in places), *named)}.values())


def signs(pool: Pool, thoughts: Sequence[Known], moment: Moment, thread: Thread) -> dict[str, Column]:
    """`thread` has followed the moment already. A failure reads as a prompt: both may bring a pasted error."""
    occasion = "prompt" if moment.occasion == "failure" else moment.occasion
    alike = {name: occasion == name for name in SIGNS[:4]}
    counts = {"moment_length": math.log1p(len(moment.terms)), "heard": math.log1p(min(thread.heard, 50))}
    columns = {name: np.full(len(thoughts), value, np.float32) for name, value in (alike | counts).items()}
    vectors = np.array([known.vector for known in thoughts])
    for name, against in (("meaning", moment.vectors), ("recent", thread.recent), ("whole", thread.whole)):
        everyone = _cosines(pool.vectors, against)
        columns[name] = _cosines(vectors, against)
        # How far it stands out: in a small pool, from what unrelated thoughts would score.
        usual = (everyone.sum() + 0.1 * 5 * (against is not None)) / (len(everyone) + 5)
        columns[f"{name}_lead"] = columns[name] - usual
    sizes = np.bincount(pool.sources, minlength=1)
    topics = np.bincount(pool.sources, everyone - usual, 1) / (sizes + 1)
    sources = [pool.recency.get(known.conversation) for known in thoughts]
    columns["source_topic"] = np.array([0 if source is None else topics[source] for source in sources], np.float32)

    named = [pool.naming(path) for path in moment.files]
    by_file, by_folder = ({known.number for found in named for known in found[side]} for side in (0, 1))
    whole, touched = pool.weight(moment.terms) + 1, {path.rpartition("/")[2] for path in thread.files}
    rows = []
    for known in thoughts:
        shared, own = known.terms & moment.terms, pool.weight(known.terms) + 1
        weight, text = pool.weight(shared), known.text.lower() if moment.phrases else ""
        rows.append(
            (
                *(math.log1p(weight), max(map(pool.rarity, shared), default=0), min(sum(map(is_exact, shared)), 2)),
                *(weight / own, weight / whole),
                *(pool.weight(known.terms & thread.terms) / own, pool.weight(known.terms & thread.asked) / own),
                *(known.number in by_file, known.number in by_folder, any(one in text for one in moment.phrases)),
                any(file.rpartition("/")[2] in touched for file in known.files),
            )
        )
    # No sign for the model: it only lets a thought be considered.
    columns["names_tool"] = np.array([bool(moment.tools and moment.tools & k.words) for k in thoughts], np.float32)
    return columns | dict(zip(SIGNS[13:], np.array(rows, np.float32).T, strict=True))


def _cosines(vectors: Vectors, against: Vectors | None) -> Column:
    """With the nearest row of `against`; zeros if there is none, or it is another encoder's."""
    if against is None or against.shape[-1] != vectors.shape[-1]:
        return np.zeros(len(vectors), np.float32)
    rows = np.atleast_2d(against)
    nearest: Column = (vectors @ (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)).T).max(1)
    return nearest
