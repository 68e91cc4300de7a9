"""Which thoughts earn a place in the start block, and which an interruption. Silence is often right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ck_models.offers import Floats, OffersModel
from ck_retrieval.corpus import Vectors
from ck_retrieval.offers.evidence import SIGNS, Column, shortlist, signs
from ck_retrieval.offers.moments import Moment, Thread
from ck_retrieval.offers.pool import TRAITS, Known, Pool, likeness

# The model orders the thoughts that the moment speaks for. It cannot bring up one that nothing in the moment does.
MEANING_ALONE, MEANING_WITH_A_WORD, RARE_WORD, WORDS_ALONE = 0.42, 0.22, 0.6, 1.0
SAYS_NOTHING_NEW = 0.9  # the share of a thought's terms that the moment holds: it is the pasted error, not its cause
# What was stated on purpose and is this plainly about the moment is told, whatever its kind and age.
PLAIN_MEANING = 0.5
FROM_CHANCE = 0.45
CHANCE_STEP = 0.02  # that each earlier offer adds to FROM_CHANCE, unless the thought is plainly about the moment
DOUBTED_BELOW = 0.45  # an agent's words less likely than this to state a memory have no place in the start block
TOLD_TWICE = 0.1  # what a thought is still worth after another that says the same
THINNING_LINES = 60  # more than a block holds
STANDING_WORTH = 2.0  # of a person's rule or preference, and of what had to be repeated: no moment will call for these
USUAL_BYTES, LINE_BYTES = 200, 45  # of a thought's line, and of that besides its text


@dataclass(frozen=True)
class Offer:
    known: Known
    chance: float  # that it bears on the conversation's work
    plain: bool


def candidates(
    pool: Pool, moment: Moment, thread: Thread, told: NDArray[np.bool_], others: Sequence[Known] = ()
) -> tuple[list[Known], dict[str, Column]]:
    """`others` are thoughts outside the pool that a search has found."""
    if not (found := [*shortlist(pool, moment, thread, told), *others]):
        return [], {}
    seen = signs(pool, found, moment, thread)
    meaning = np.maximum(seen["meaning"], seen["recent"] * (moment.occasion in ("prompt", "file", "command")))
    spoken_for = (meaning >= MEANING_WITH_A_WORD) & (seen["rarest_shared"] >= RARE_WORD)
    spoken_for |= (meaning >= MEANING_ALONE) & (moment.vectors is not None)
    spoken_for |= (seen["shared"] >= WORDS_ALONE) & (seen["meaning"] == 0)
    if moment.occasion == "file":
        spoken_for &= np.array([not any(map(known.is_of_namesake, moment.files)) for known in found])
    spoken_for |= seen["names_file"] + seen["names_folder"] + seen["names_command"] + seen["names_tool"] > 0
    if moment.vectors is not None:
        spoken_for &= np.array([len(k.terms & moment.terms) < SAYS_NOTHING_NEW * len(k.terms) for k in found])
    return [k for k, kept in zip(found, spoken_for, strict=True) if kept], {n: c[spoken_for] for n, c in seen.items()}


def rows_of(pool: Pool, found: Sequence[Known], seen: dict[str, Column], branch: str, now: float) -> Floats:
    return np.column_stack([pool.traits(found, branch, now), *(seen[name] for name in SIGNS)])


class Chooser:
    def __init__(self, model: OffersModel) -> None:
        self._model = model

    def worths(self, pool: Pool, thoughts: Sequence[Known], branch: str, now: float) -> Floats:
        """For the start block: the chance of being needed, less for length and for doubt. A wrong line does harm."""
        traits = pool.traits(thoughts, branch, now)
        stands = self._stands(thoughts, traits)
        standing = np.array([STANDING_WORTH if known.is_users_rule or known.said_again else 1 for known in thoughts])
        room = np.array([known.size + LINE_BYTES for known in thoughts]) / USUAL_BYTES
        needs = self._model.chances("start", traits) * standing / np.sqrt(room)
        admitted = (stands >= DOUBTED_BELOW) | np.array([known.by_user for known in thoughts], np.bool_)
        worths: Floats = (needs * stands * admitted).astype(np.float32)
        return worths

    def _stands(self, thoughts: Sequence[Known], traits: Floats) -> Floats:
        return np.where([known.stated for known in thoughts], 1, self._model.chances("stands", traits))

    def offers(
        self,
        pool: Pool,
        moment: Moment,
        thread: Thread,
        told: NDArray[np.bool_],
        now: float,
        others: Sequence[Known] = (),
    ) -> list[Offer]:
        """The best first."""
        found, seen = candidates(pool, moment, thread, told, others)
        if not found:
            return []
        rows = rows_of(pool, found, seen, thread.branch, now)
        chances = self._model.chances("moment", rows) * np.sqrt(self._stands(found, rows[:, : len(TRAITS)]))
        stated = np.array([known.stated for known in found])
        asked = moment.occasion in ("prompt", "failure")
        named = seen["names_file"] + (seen["names_folder"] + seen["names_tool"]) * stated + seen["names_command"] > 0
        plain = (named | (asked & (seen["meaning"] >= PLAIN_MEANING))) & (stated | (chances >= FROM_CHANCE))
        order = np.argsort(-chances, kind="stable").tolist()
        return [Offer(found[place], float(chances[place]), bool(plain[place])) for place in order]


def thinned(worths: Floats, vectors: Vectors, repeatable: Sequence[bool]) -> Floats:
    """Each of those that are not `repeatable` loses worth for every worthier thought that is like it."""
    left, waiting = worths.copy(), np.ones(len(worths), np.bool_)
    kept = 1 - (1 - TOLD_TWICE) * likeness(vectors @ vectors.T) * ~np.array(repeatable, np.bool_)
    for _ in range(min(len(left), THINNING_LINES)):
        best = np.where(waiting, left, -1).argmax()
        waiting[best] = False
        left[waiting] *= kept[best, waiting]
    return left


def is_worth_telling(offer: Offer, thread: Thread) -> bool:
    return offer.plain or offer.chance >= FROM_CHANCE + CHANCE_STEP * thread.offered
