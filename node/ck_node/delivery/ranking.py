"""The digest as one checkout needs it: weighed by what conversations turn out to need, with nothing said twice."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ck_node.delivery.digests import Digest, Digests, Note
from ck_node.delivery.pools import Pools
from ck_node.delivery.surroundings import Surroundings
from ck_node.memory.branches import Fate
from ck_node.memory.footing import Footings
from ck_node.projects import Project
from ck_node.store import Store, Stored
from ck_retrieval.offers.choosing import Chooser, thinned
from ck_retrieval.offers.repeats import Gist, gist, is_said

USUAL_WORTH = 0.01  # at which a thought weighs 1
MAX_WORTH_WEIGHT = 2.2
STATED_WEIGHT = 1.5  # of what someone took the trouble to state, against what was overheard
CHANGED_FILE_WEIGHT = 2.0
OTHER_BRANCH_WEIGHT = 0.5


class Ranking:
    def __init__(
        self,
        store: Store,
        digests: Digests,
        pools: Pools,
        surroundings: Surroundings,
        chooser: Chooser,
        footings: Footings,
    ) -> None:
        self._store, self._digests, self._pools = store, digests, pools
        self._surroundings, self._chooser, self._footings = surroundings, chooser, footings
        self._cached: dict[tuple[str, Path | None], tuple[object, Digest]] = {}

    def of(self, project: Project) -> Digest:
        digest, root = self._digests.of(project), project.root
        version = digest, self._surroundings.work(root), self._surroundings.instructions(root), self._footings.version
        cached = self._cached.get((project.id, root))
        if not cached or cached[0] != version:
            weighed = self._weighed(project, self._holding(project, digest.notes))
            notes = self._said_once(project, [note for note in weighed if note.weight], version[2])
            more = digest.more + sum(not note.weight for note in weighed)
            cached = self._cached[project.id, root] = version, replace(digest, notes=notes, more=more)
        return cached[1]

    def _holding(self, project: Project, notes: list[Note]) -> list[Note]:
        """What does not hold in this checkout must not take the place of what does."""

        def holds(note: Note) -> bool:
            return not self._footings.footing(project, note.record.id).is_withheld

        found = (one for note in notes for one in ([note] if holds(note) else self._digests.covered_by(project, note)))
        return list({note.record.id: note for note in found if holds(note)}.values())

    def _weighed(self, project: Project, notes: list[Note]) -> list[Note]:
        pool, work = self._pools.of(project), self._surroundings.work(project.root)
        known = [pool.by_number.get(n.number) or self._pools.known(Stored(n.number, n.record)) for n in notes]
        worths = self._chooser.worths(pool, known, work.branch, self._store.clock()).tolist()
        in_hand = {one.number for path in work.changed for one in pool.naming(path)[0]}
        weights, meant = [], [_is_meant(note) for note in notes]
        for note, worth, is_meant in zip(notes, worths, meant, strict=True):
            weight = note.emphasis * min((worth / USUAL_WORTH) ** 0.5, MAX_WORTH_WEIGHT)
            if is_meant:
                weight = max(weight, note.weight) * (1 if note.shown["captured"] else STATED_WEIGHT)
            if self._footings.footing(project, note.record.id).fate == Fate.UNMERGED:
                weight *= OTHER_BRANCH_WEIGHT
            weights.append(weight * (CHANGED_FILE_WEIGHT if note.number in in_hand else 1))
        vectors = np.array([one.vector for one in known], np.float32).reshape(len(known), pool.vectors.shape[1])
        left = np.sqrt(thinned(np.square(weights, dtype=np.float32), vectors, meant)).tolist()
        found = (replace(note, weight=weight) for note, weight in zip(notes, left, strict=True))
        return sorted(found, key=lambda note: -note.weight)

    def _said_once(self, project: Project, notes: list[Note], instructions: list[Gist]) -> list[Note]:
        """A conflict and a pinned thought are always shown.

        Another team's word takes the place of none of ours, nor what is said of one place that of another.
        """
        kept, said = [], defaultdict[object, list[Gist]](list)
        for note in notes:
            one, footing = gist(note.record.text), self._footings.footing(project, note.record.id)
            alike = said[footing.scope, footing.said_in, footing.branch]
            repeats = is_said(one, instructions) or (note.shown["captured"] and is_said(one, alike))
            if note.shown["conflicts"] or note.record.pinned or not repeats:
                kept.append(note)
                alike += [one] * note.counts
        return kept


def _is_meant(note: Note) -> bool:
    """Someone stated, pinned or laid it down, or has to settle it. No doubt of capture's counts against it."""
    return not note.shown["captured"] or note.record.pinned or note.is_rule or bool(note.shown["conflicts"])
