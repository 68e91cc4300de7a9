"""A project's digest: its weightiest thoughts, chosen from the catalog's columns so that few records are read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ck_node.agents.lines import SHORT_ID, prepared
from ck_node.machine.rows import Json
from ck_node.memory.presenting import Presenter, is_live
from ck_node.memory.statements import RESTATES
from ck_node.projects import Project, Projects
from ck_node.store import KIND_CODES, Flag, Record, Store, Stored
from ck_retrieval.heat import decay
from ck_retrieval.packing import AGENT_WEIGHT, KIND_WEIGHTS, weigh
from ck_retrieval.topics import Topic

CANDIDATES = 120  # more than a block can hold; as many again may be hard rules
LATEST = 40  # the last to arrive are candidates whatever they weigh
PINNED_WEIGHT, DISPUTED_WEIGHT, CENTRAL_WEIGHT = 3.0, 1.5, 1.5
SURE_RULE = 0.7  # confidence
USUAL_BYTES = 600  # a longer thought weighs less, so that it does not crowd out several others

_KIND_WEIGHTS = np.full(256, KIND_WEIGHTS["fact"])
_KIND_WEIGHTS[[KIND_CODES[kind] for kind in KIND_WEIGHTS]] = list(KIND_WEIGHTS.values())


@dataclass(frozen=True, slots=True)
class Note:
    record: Record
    shown: Json  # as the presenter gives it
    number: int
    weight: float
    emphasis: float  # the part of the weight that is not for its kind and speaker
    from_peer: bool
    counts: bool  # it is not merely another team's word
    covers: frozenset[bytes]  # the thoughts that it speaks for

    @property
    def is_rule(self) -> bool:
        """What capture doubted, or took for a rule in an agent's words, competes by weight like any other thought."""
        record = self.record
        is_typed = record.by_user and not self.shown.get("accepted_proposal") and record.confidence >= SURE_RULE
        return record.kind == "hard_constraint" and (is_typed or not self.shown["captured"])

    @property
    def ids(self) -> list[str]:
        """The short ids in its line: its own, then its rivals'."""
        return [side["id"][:SHORT_ID] for side in (self.shown, *self.shown["conflicts"])]


@dataclass(frozen=True, slots=True, eq=False)
class Digest:
    notes: list[Note]  # the heaviest first
    more: int  # current thoughts that were too light to be candidates
    offered: int  # teammates' global thoughts that do not apply here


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
        presenter, catalog = Presenter(store, project.readable), store.catalog
        numbers, weights = weighed(store, project, KIND_WEIGHTS)
        kind, flags, arrived = (catalog.columns[name][numbers] for name in ("kind", "flags", "arrived"))
        weights[np.isin(numbers, central)] *= CENTRAL_WEIGHT
        rule = kind == KIND_CODES["hard_constraint"]
        chosen = {
            *highest(weights, rule, CANDIDATES),
            *highest(weights, ~rule, CANDIDATES),
            *highest(arrived, ~rule, LATEST),
            *highest(arrived, flags & Flag.FOREIGN != 0, LATEST),
        }
        weight_of = {int(numbers[i]): float(weights[i]) for i in chosen}
        notes, covered = [], set[bytes]()
        for stored in store.records.each(sorted(weight_of, key=lambda number: (-weight_of[number], -number))):
            if stored.record.id not in covered and (note := self._note(presenter, stored, weight_of, covered)):
                notes.append(note)
        return Digest(
            sorted(notes, key=lambda note: -note.weight),
            len(numbers) - len(chosen),
            len(list(presenter.bounds.withheld(Flag.LIVE))),
        )

    def covered_by(self, project: Project, note: Note) -> list[Note]:
        """The thoughts that a note speaks for, to take its place in a checkout where it does not hold."""
        presenter = Presenter(self._store, project.readable)
        others = presenter.by_prefixes(sorted(one.hex() for one in note.covers))
        found = (
            self._note(presenter, one, {one.number: note.weight}, set())
            for one in others
            if one.record.kind in KIND_WEIGHTS
        )
        return list(filter(None, found))

    def _note(
        self, presenter: Presenter, stored: Stored, weights: dict[int, float], covered: set[bytes]
    ) -> Note | None:
        """`covered` gains the thoughts that this one speaks for: its other wordings, and its rivals.

        Another team's speaks for none of ours, or it could take the place of one of our rules.
        """
        record, thought = stored.record, presenter.thought(stored.record.id)
        if not is_live(thought):  # by an entry of an alias, or a moment ago
            return None
        shown = prepared(presenter.present(stored))
        counts = presenter.bounds.counts(thought, thought.lead)
        others = {bytes.fromhex(rival["id"]) for rival in shown["conflicts"]}
        for signed in thought.reasons:
            restates = signed.body.relation == "relates" and signed.body.words == RESTATES
            if restates and (not counts or presenter.bounds.counts(thought, signed)):
                others.update((signed.body.source, signed.body.target))
        if not counts:
            held = (other for other in map(presenter.thought, others) if other.statements)
            others = {other.id for other in held if not presenter.bounds.counts(other, other.lead)}
        covered.update([record.id, *others])
        weight = weights[stored.number] * min(1.0, USUAL_BYTES / len(record.text.encode())) ** 0.5
        from_peer = all(entry.author != self._store.own for entry in thought.lead.entries)
        usual = KIND_WEIGHTS[record.kind] * (1 if record.by_user else AGENT_WEIGHT)
        return Note(
            record, shown, stored.number, weight, weight / usual, from_peer, counts, frozenset(others - {record.id})
        )


def weighed(store: Store, project: Project, kinds: Iterable[str]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The numbers of the current thoughts that apply in a project, and their weights."""
    presenter, catalog = Presenter(store, project.readable), store.catalog
    numbers = np.flatnonzero(catalog.mask(presenter.numbers(), Flag.LIVE, kinds=kinds))
    numbers = numbers[~np.isin(numbers, [stored.number for stored in presenter.bounds.withheld(Flag.LIVE)])]
    names = ("kind", "flags", "confidence", "heat", "heat_at")
    kind, flags, confidence, heat, heat_at = (catalog.columns[name][numbers] for name in names)
    weights = weigh(_KIND_WEIGHTS[kind], flags & Flag.BY_USER != 0, confidence, decay(heat, heat_at, store.clock()))
    weights[flags & Flag.PINNED != 0] *= PINNED_WEIGHT
    weights[flags & Flag.DISPUTED != 0] *= DISPUTED_WEIGHT
    return numbers, weights


def highest(values: NDArray[np.float64], among: NDArray[np.bool_], count: int) -> list[int]:
    places = np.flatnonzero(among)
    if len(places) > count:
        places = places[np.argpartition(-values[places], count)[:count]]
    found: list[int] = places.tolist()
    return found
