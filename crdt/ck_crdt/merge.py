"""Merging entries into a replica: a union, less what the circle or a tombstone rules out.

`Replica.merge` only plans. The caller stores the `Change` in one atomic write, then calls `Replica.adopt`.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ck_crdt.circle import Circle, belonging, evaluate
from ck_crdt.entries import CIRCLE, LOCAL, ME, SETTINGS, Entry, Lane, Space, subjects
from ck_crdt.thoughts import AUDIENCE, Setting, Tombstone
from ck_crdt.view import settings


class EntrySet(Protocol):
    """The stored entries, as they were before the merge that asks."""

    def lanes(self) -> Iterable[Lane]: ...

    def entries(self, lane: Lane) -> Iterator[Entry]: ...

    def holds(self, entry: Entry) -> bool: ...

    def concerning(self, project: str, thought: bytes) -> Sequence[Entry]:
        """The project's entries, of every audience, that have `thought` among their subjects."""

    def dormant(self) -> Sequence[Entry]:
        """Entries that were set aside because their author's admission turned out to be void."""


@dataclass
class Change:
    added: list[Entry] = field(default_factory=list)
    erased: list[tuple[Entry, Entry]] = field(default_factory=list)  # a held entry, and the tombstone that ends it
    set_aside: list[Entry] = field(default_factory=list)  # held until now, dormant from now on
    roused: list[Entry] = field(default_factory=list)  # dormant no longer: added again, or forgotten
    refused: list[Entry] = field(default_factory=list)  # their authors are not, or not yet, known members
    recast: set[tuple[str, bytes]] = field(default_factory=set)  # (project, thought) that a purge or a `share` changed
    shared: dict[str, str] = field(default_factory=dict)  # as `Replica.shared`, for the projects where it changes
    circles: dict[str, Circle] = field(default_factory=dict)

    def touched(self) -> set[tuple[str, bytes]]:
        """Each (project, thought) whose state may have changed."""
        changed = [*self.added, *self.set_aside, *(entry for entry, _ in self.erased)]
        found = {(e.space.project, thought) for e in changed if e.space.project != CIRCLE for thought in subjects(e)}
        return found | self.recast


def removes(tombstone: Entry, entry: Entry, circle: Circle) -> bool:
    return (
        isinstance(tombstone.body, Tombstone)
        and tombstone.space == entry.space
        and tombstone.body.thought in entry.about
        and not entry.lane.tombstones  # or two tombstones could remove each other, and order would matter
        and tombstone.id not in entry.after
        and circle.reaches(tombstone.author, entry.author)
    )


class Replica:
    def __init__(self, own: bytes, entry_set: EntrySet) -> None:
        self.own, self.entry_set = own, entry_set
        audiences = {lane.space.audience for lane in entry_set.lanes() if lane.space.project == CIRCLE} | {LOCAL, ME}
        self.circles = {audience: evaluate(audience, own, self.circle_entries(audience)) for audience in audiences}
        projects = {lane.space.project for lane in entry_set.lanes() if lane.space.audience == ME} - {CIRCLE}
        self.shared = {project: self._shared_with(project) for project in projects}  # the team chosen for each, or `me`

    def _shared_with(self, project: str, arriving: Iterable[Entry] = (), leaving: Container[bytes] = ()) -> str:
        entries = (*self.entry_set.concerning(project, SETTINGS), *arriving)
        chosen = settings(e for e in entries if e.space == (project, ME) and e.id not in leaving).get(AUDIENCE)
        return (chosen and chosen.value) or ME

    def circle_entries(self, audience: str) -> list[Entry]:
        return list(self.entry_set.entries(Lane(Space(CIRCLE, audience))))

    def shared_lanes(self, peer: bytes) -> list[Lane]:
        """The held lanes that are shared with `peer`, in the order in which to reconcile them."""
        lanes = (lane for lane in self.entry_set.lanes() if self.shares_lane(lane, peer))
        return sorted(lanes, key=lambda lane: lane.order)

    def shares_lane(self, lane: Lane, peer: bytes) -> bool:
        """Whether a lane, held or not, may be sent to `peer` and taken from it.

        A circle goes further than its audience's memory. A node that is out offers it to those who are in, or they
        would never hear that it left; and my devices swap their circles, which is how one learns of its enrolment.
        """
        audience = lane.space.audience
        if lane.space.project != CIRCLE or audience == LOCAL:
            return self.shares(audience, peer)
        return self.shares(ME, peer) or (audience in self.circles and self.circles[audience].is_active(peer))

    def shares(self, audience: str, peer: bytes) -> bool:
        circle = self.circles.get(audience)
        return audience != LOCAL and circle is not None and circle.is_active(self.own) and circle.is_active(peer)

    def merge(self, entries: Iterable[Entry]) -> Change:
        change = Change()
        new = {entry.id: entry for entry in entries if not self.entry_set.holds(entry)}
        self._merge_circles([entry for entry in new.values() if entry.space.project == CIRCLE], change)
        circles = self.circles | change.circles
        candidates = {entry.id: entry for entry in new.values() if entry.space.project != CIRCLE}
        forgetting = any(entry.lane.tombstones for entry in candidates.values())
        dormant = self.entry_set.dormant() if change.circles or forgetting else ()
        for entry in dormant:
            if self._valid(entry, circles[entry.space.audience]):
                change.roused.append(entry)
                candidates[entry.id] = entry

        arriving: list[Entry] = []
        for entry in candidates.values():
            circle = circles.get(entry.space.audience)
            (arriving if circle and self._valid(entry, circle) else change.refused).append(entry)
        tombstones = [entry for entry in arriving if entry.lane.tombstones]
        for audience, circle in change.circles.items():
            if audience in self.circles:
                tombstones += self._reconsider(self.circles[audience], circle, change)
        self._forget(tombstones, arriving, dormant, circles, change)
        self._reshare(change)
        return change

    def adopt(self, change: Change) -> None:
        self.circles = self.circles | change.circles  # a new dict: readers on other threads see one or the other
        if change.shared:
            self.shared = self.shared | change.shared

    def _reshare(self, change: Change) -> None:
        """What a team's entries may do in a project depends on whether the project is shared with it."""
        leaving = {entry.id for entry in change.set_aside}  # a `share` goes with the device that signed it
        settled = (entry for entry in (*change.added, *change.set_aside) if isinstance(entry.body, Setting))
        for project in {entry.space.project for entry in settled} - {CIRCLE}:
            before, after = self.shared.get(project, ME), self._shared_with(project, change.added, leaving)
            if before != after:
                change.shared[project] = after
                for team in {before, after} - {ME}:
                    for entry in self.entry_set.entries(Lane(Space(project, team))):
                        change.recast.update((project, thought) for thought in subjects(entry))

    def _valid(self, entry: Entry, circle: Circle) -> bool:
        # A node never disowns its own writes, whatever became of its admission.
        return entry.author == self.own or entry.author in circle.members

    def _merge_circles(self, entries: list[Entry], change: Change) -> None:
        by_audience = defaultdict(list)
        for entry in entries:
            by_audience[entry.space.audience].append(entry)
        for audience, new in by_audience.items():
            kept = belonging(audience, self.own, self.circle_entries(audience) + new)
            ids = {entry.id for entry in kept}
            change.refused += [entry for entry in new if entry.id not in ids]
            if added := [entry for entry in new if entry.id in ids]:
                change.added += added
                change.circles[audience] = evaluate(audience, self.own, kept)

    def _reconsider(self, before: Circle, after: Circle, change: Change) -> list[Entry]:
        """Apply a changed circle to what is held. Returns the tombstones whose reach may have grown."""
        lanes = [
            lane
            for lane in self.entry_set.lanes()
            if lane.space.audience == after.audience and lane.space.project != CIRCLE
        ]
        void = before.members.keys() - after.members.keys() - {self.own}
        purged = {node for node, _ in before.purged.items() ^ after.purged.items()}
        if void or purged:
            for entry in (entry for lane in lanes for entry in self.entry_set.entries(lane)):
                if entry.author in void:
                    change.set_aside.append(entry)
                elif entry.author in purged:
                    change.recast.update((entry.space.project, thought) for thought in subjects(entry))
        if all(
            (member.owner, member.highest) == (before.members[node].owner, before.members[node].highest)
            for node, member in after.members.items()
            if node in before.members
        ) and (self.own in before.members or self.own not in after.members):
            return []
        return [e for lane in lanes if lane.tombstones for e in self.entry_set.entries(lane) if e.author not in void]

    def _forget(
        self,
        tombstones: list[Entry],
        arriving: list[Entry],
        dormant: Sequence[Entry],
        circles: dict[str, Circle],
        change: Change,
    ) -> None:
        """Erase what `tombstones` remove, and add those of `arriving` that no tombstone removes."""
        fresh = defaultdict(list)
        erased: dict[bytes, tuple[Entry, Entry]] = {}
        for tombstone in tombstones:
            if isinstance(tombstone.body, Tombstone):
                fresh[tombstone.body.thought].append(tombstone)
                for held in self.entry_set.concerning(tombstone.space.project, tombstone.body.thought):
                    if removes(tombstone, held, circles[tombstone.space.audience]):
                        erased.setdefault(held.id, (held, tombstone))
        change.erased = list(erased.values())
        aside = {entry.id for entry in change.set_aside}
        change.set_aside = [entry for entry in change.set_aside if entry.id not in erased]

        def forgotten(entry: Entry) -> bool:
            return any(
                removes(tombstone, entry, circles[entry.space.audience])
                for thought in entry.about
                for tombstone in (*fresh.get(thought, ()), *self.entry_set.concerning(entry.space.project, thought))
                if tombstone.id not in aside
            )

        change.added += [entry for entry in arriving if not forgotten(entry)]
        roused = {entry.id for entry in change.roused}
        change.roused += [entry for entry in dormant if entry.id not in roused and forgotten(entry)]
