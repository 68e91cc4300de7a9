"""One atomic write: merged entries, the records that follow from them, and this node's own rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from ck_crdt.circle import Circle
from ck_crdt.entries import ME, Entry
from ck_crdt.merge import Change
from ck_crdt.thoughts import Statement, thought_id
from ck_crdt.view import view
from ck_node.machine.priority import give_way
from ck_node.store.caches import Update
from ck_node.store.database import Batch
from ck_node.store.entry_set import StoredEntrySet
from ck_node.store.records import Record, Records, Stored, describe
from ck_retrieval.heat import COLD_BELOW, decay


@dataclass(frozen=True)
class Erased:
    """A thought that this write takes off the node for good."""

    project: str
    record: Record


@dataclass
class Write:
    """What `Store.writing` hands out. Nothing is stored until its block ends."""

    entry_set: StoredEntrySet
    records: Records
    now: float
    change: Change
    source: bytes = b""  # the peer that the entries came from; empty for this node's own
    batch: Batch = field(default_factory=Batch)
    erased: list[Erased] = field(default_factory=list)
    erased_passages: list[Record] = field(default_factory=list)
    needs_scrub: bool = False  # text was deleted that must leave the files too
    only_use: bool = False  # it only warms thoughts, so what is derived from memory may catch up at the next tick
    _old: dict[int, Stored | None] = field(default_factory=dict)
    _new: dict[int, Stored | None] = field(default_factory=dict)

    @property
    def projects(self) -> set[str]:
        """Those whose memory this write changes."""
        changed = (stored.record.project for stored in (*self._old.values(), *self._new.values()) if stored)
        return {self.entry_set.project_names[number] for number in changed} | {
            e.space.project for e in self.change.added
        }

    @property
    def kinds(self) -> set[str]:
        """Those of the records that this write changes."""
        return {
            stored.record.kind for number in self._new for stored in (self._old[number], self._new[number]) if stored
        }

    def lacks_vectors(self, encoder: int) -> bool:
        return any(stored and stored.record.encoder != encoder for stored in self._new.values())

    def load(self, numbers: list[int]) -> None:
        """Read many records in one go, ahead of editing them."""
        missing = [number for number in numbers if number not in self._old]
        self._old |= dict.fromkeys(missing) | self.records.many(missing)

    def edit(self, number: int) -> Stored | None:
        """A record that may be changed in place."""
        if number not in self._new:
            self.load([number])
            if (old := self._old[number]) is None:
                return None
            copy = Record()
            copy.CopyFrom(old.record)
            self._new[number] = Stored(number, copy, old.cold)
        return self._new[number]

    def create(self, project: str, number: int) -> Stored:
        self.load([number])
        record = Record(project=self.entry_set.project_number(project, self.batch), arrived=self.now)
        created = self._new[number] = Stored(number, record)
        return created

    def delete(self, number: int) -> None:
        self.load([number])
        self._new[number] = None

    def refresh(
        self, touched: set[tuple[str, bytes]], circles: Mapping[str, Circle], own: bytes, shared: Mapping[str, str]
    ) -> None:
        """Describe each touched thought anew from its entries."""
        stated: dict[tuple[str, bytes], float] = {}
        for entry in self.change.added:
            if isinstance(entry.body, Statement):
                key = entry.space.project, _stated(entry, entry.body)
                stated[key] = max(stated.get(key, 0), min(entry.body.at, self.now))
        forgotten = {(e.space.project, thought) for e, _ in self.change.erased for thought in e.about}
        numbers = {key: self.entry_set.assign(*key, self.batch) for key in sorted(touched)}
        self.load(list(numbers.values()))
        for (project, thought_hash), number in numbers.items():
            give_way()
            entries = self.entry_set.staged(project, thought_hash, self.batch)
            thought = view(thought_hash, entries, circles, team=shared.get(project, ME))
            stored = self.edit(number)
            if not thought.statements:
                if stored and (project, thought_hash) in forgotten:
                    self.erased.append(Erased(project, stored.record))
                if stored:
                    self.delete(number)
                continue
            stored = stored or self.create(project, number)
            record = stored.record
            describe(record, thought, partial(self.entry_set.assign, project, batch=self.batch))
            record.foreign = not any(circles[e.space.audience].same_person(own, e.author) for e in thought.lead.entries)
            when = stated.get((project, thought_hash), record.stated or min(record.at, self.now))
            if when > record.stated or not record.heat:
                self._restate(stored, when)
            stored.cold &= not record.pinned

    def _restate(self, stored: Stored, when: float) -> None:
        """Saying a thought brings its heat back to 1, as of when it was said."""
        record = stored.record
        record.stated, at = when, max(when, record.heat_at)
        if record.heat:
            record.heat = max(float(decay(record.heat, record.heat_at, at)), float(decay(1.0, when, at)))
        else:
            record.heat = 1.0 if at == when else float(decay(1.0, when, at))
        record.heat_at = at
        stored.cold = stored.cold and bool(decay(record.heat, at, self.now) < COLD_BELOW)

    def stage(self) -> list[Update]:
        updates = [(number, self._old[number], new) for number, new in self._new.items() if new or self._old[number]]
        for update in updates:
            self.records.stage(*update, self.batch)
        return updates


def _stated(entry: Entry, statement: Statement) -> bytes:
    return entry.about[0] if len(entry.about) == 1 else thought_id(statement.text)
