"""Heat: one more for each use, halved every 30 days, and the rules for which thoughts leave the hot set.

Pure functions over columns. Heat is stored with the time at which it held, and decayed when read.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

HALF_LIFE_SECONDS = 30 * 86_400
COLD_BELOW = 0.01  # about 200 days after a single use
KEPT_PER_PROJECT = 500  # thoughts that stay whatever their age, so that a long pause costs nothing
HOT_BUDGET = 100_000  # thoughts on one node

AGELESS_KINDS = frozenset({"fact", "document", "hard_constraint", "danger_zone"})  # and whatever is pinned
NEVER_COOLED_KINDS = frozenset({"hard_constraint", "danger_zone"})  # and whatever is pinned


def decay(heat: ArrayLike, since: ArrayLike, now: float) -> NDArray[np.float64]:
    """What `heat`, which held at `since`, is at `now`. A clock that went backwards warms nothing."""
    elapsed = np.maximum(now - np.asarray(since, np.float64), 0.0)
    decayed: NDArray[np.float64] = np.asarray(heat, np.float64) * np.exp2(-elapsed / HALF_LIFE_SECONDS)
    return decayed


def warm(heat: ArrayLike, since: ArrayLike, now: float) -> NDArray[np.float64]:
    """The heat after one use at `now`. Store it with `now`."""
    return decay(heat, since, now) + 1.0


def to_cool(
    heat: NDArray[np.floating],
    project: NDArray[np.integer],
    ageless: NDArray[np.bool_],
    never_leaves: NDArray[np.bool_],
    budget: int = HOT_BUDGET,
) -> NDArray[np.intp]:
    """Positions, in the hot set's columns, of the thoughts to move to the cold tier. `heat` is already decayed.

    First go those under `COLD_BELOW` that age and are not among their project's hottest. If the rest exceed the
    budget, the coolest follow, of any kind that may leave, and a project's hottest only when no others are left.
    """
    faded = (heat < COLD_BELOW) & ~ageless & ~never_leaves
    if len(heat) <= budget and not faded.any():
        return np.zeros(0, np.intp)
    kept = _place_in_project(heat, project) < KEPT_PER_PROJECT
    leaving = faded & ~kept
    excess = len(heat) - int(leaving.sum()) - budget
    if excess > 0:
        movable = np.flatnonzero(~leaving & ~never_leaves)
        leaving[movable[np.lexsort((heat[movable], kept[movable]))[:excess]]] = True
    return np.flatnonzero(leaving)


def _place_in_project(heat: NDArray[np.floating], project: NDArray[np.integer]) -> NDArray[np.intp]:
    """0 for each project's hottest, 1 for the next, and so on."""
    order = np.lexsort((-heat, project))
    grouped = project[order]
    places = np.empty(len(heat), np.intp)
    places[order] = np.arange(len(heat)) - np.searchsorted(grouped, grouped)
    return places
