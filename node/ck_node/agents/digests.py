"""A project's digest: its weightiest thoughts, chosen from the catalog's columns so that few records are read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ck_node.agents.lines import SHORT_ID, prepared
from ck_node.memory.presenting import Presenter, is_live
from ck_node.memory.stating import RESTATES
from ck_node.projects import Project, Projects
from ck_node.rows import Json
from ck_node.store.catalog import KIND_CODES, Flag
from ck_node.store.records import Record, Stored
from ck_node.store.store import Store
from ck_retrieval.heat import decay
from ck_retrieval.packing import KIND_WEIGHTS, weigh
from ck_retrieval.topics import Topic

CANDIDATES = 120  # more than a block can hold; as many again may be hard rules
LATEST = 12  # the last to arrive are candidates whatever they weigh
PINNED_WEIGHT, DISPUTED_WEIGHT, CENTRAL_WEIGHT = 3.0, 1.5, 1.5
USUAL_BYTES = 600  # a longer thought weighs less, so that it does not crowd out several others

_KIND_WEIGHTS = np.zeros(256)
_KIND_WEIGHTS[[KIND_CODES[kind] for kind in KIND_WEIGHTS]] = list(KIND_WEIGHTS.values())


@dataclass(frozen=True, slots=True)
class Note:
    record: Record
    shown: Json  # as the presenter gives it
    weight: float
    from_peer: bool

    @property
    def ids(self) -> list[str]:
        """The short ids in its line: its own, then its rivals'."""
        return [side["id"][:SHORT_ID] for side in (self.shown, *self.shown["conflicts"])]


@dataclass(frozen=True, slots=True, eq=False)
class Digest:
    notes: list[Note]  # the heaviest first
    more: int  # current thoughts that were too light to be candidates


class Digests:
    def __init__(self, store: Store, projects: Projects, topics: Callable[[Project], list[Topic]]) -> None:
        self._store, self._projects, self._topics = store, projects, topics
        self._cached: dict[str, tuple[object, Digest]] = {}

    def of(self, project: Project) -> Digest:
        """Up to date with every acknowledged write. It is built here only if the background has not yet done so."""
        central = [topic.central for topic in self._topics(project)]
        version = project.readable, self._projects.version(project), central, self._store.clock() // 86_400
        cached = self._cached.get(project.id)
        if not cached or cached[0] != version:
            cached = self._cached[project.id] = version, self._build(project, central)
        return cached[1]

    def _build(self, project: Project, central: list[int]) -> Digest:
        store = self._store
        presenter, catalog = Presenter(store, project.readable), store.caches.catalog
        numbers = np.flatnonzero(catalog.mask(presenter.numbers(), Flag.LIVE, kinds=KIND_WEIGHTS))
        names = ("kind", "flags", "confidence", "heat", "heat_at", "arrived")
        kind, flags, confidence, heat, heat_at, arrived = (catalog.columns[name][numbers] for name in names)
        weights = weigh(_KIND_WEIGHTS[kind], flags & Flag.BY_USER != 0, confidence, decay(heat, heat_at, store.clock()))
        weights[flags & Flag.PINNED != 0] *= PINNED_WEIGHT
        weights[flags & Flag.DISPUTED != 0] *= DISPUTED_WEIGHT
        weights[np.isin(numbers, central)] *= CENTRAL_WEIGHT
        rule = kind == KIND_CODES["hard_constraint"]
        chosen = {
            *_highest(weights, rule, CANDIDATES),
            *_highest(weights, ~rule, CANDIDATES),
            *_highest(arrived, ~rule, LATEST),
            *_highest(arrived, flags & Flag.FOREIGN != 0, LATEST),
        }
        weight_of = {int(numbers[i]): float(weights[i]) for i in chosen}
        notes, covered = [], set[bytes]()
        for stored in store.records.each(sorted(weight_of, key=lambda number: (-weight_of[number], -number))):
            if stored.record.id not in covered and (note := self._note(presenter, stored, weight_of, covered)):
                notes.append(note)
        return Digest(sorted(notes, key=lambda note: -note.weight), len(numbers) - len(chosen))

    def _note(
        self, presenter: Presenter, stored: Stored, weights: dict[int, float], covered: set[bytes]
    ) -> Note | None:
        """`covered` gains the thoughts that this one speaks for: its other wordings, and its rivals."""
        record, thought = stored.record, presenter.thought(stored.record.id)
        if not is_live(thought):  # by an entry of an alias, or a moment ago
            return None
        shown = prepared(presenter.present(stored))
        covered.update([record.id, *(bytes.fromhex(rival["id"]) for rival in shown["conflicts"])])
        for reason in (signed.body for signed in thought.reasons):
            if reason.relation == "relates" and reason.words == RESTATES:
                covered.update((reason.source, reason.target))
        weight = weights[stored.number] * min(1.0, USUAL_BYTES / len(record.text.encode())) ** 0.5
        return Note(record, shown, weight, all(entry.author != self._store.own for entry in thought.lead.entries))


def _highest(values: NDArray[np.float64], among: NDArray[np.bool_], count: int) -> list[int]:
    places = np.flatnonzero(among)
    if len(places) > count:
        places = places[np.argpartition(-values[places], count)[:count]]
    found: list[int] = places.tolist()
    return found
