"""Entries without cryptography, and an entry set in memory."""

import hashlib
from functools import partial

from ck_crdt.entries import SETTINGS, Entry, about, subjects, type_of
from ck_crdt.reconcile import Ranges, Tally

PROJECT = "shop"


def seal(draft, author):
    """As with Ed25519, the same draft by the same author is the same entry."""
    quoted = tuple(dict.fromkeys(about(draft.body) + draft.quotes))
    entry_id = hashlib.sha256(repr((draft, author)).encode()).digest()
    return Entry(entry_id, draft.space, author, type_of(draft.body), quoted, draft.after, draft.body)


class MemoryEntrySet:
    def __init__(self, held=(), dormant=()):
        self.held = {}
        self._lanes, self._ranges, self._subjects = {}, {}, {}
        self._dormant = {entry.id: entry for entry in dormant}
        for entry in held:
            self._add(entry)

    def lanes(self):
        return list(self._lanes)

    def entries(self, lane):
        return iter(self._lanes.get(lane, {}).values())

    def holds(self, entry):
        return entry.id in self.held

    def concerning(self, project, thought):
        return list(self._subjects.get((project, thought), {}).values())

    def dormant(self):
        return list(self._dormant.values())

    def ids(self, lane, prefix=""):
        return sorted(entry_id for entry_id in self._lanes.get(lane, ()) if entry_id.hex().startswith(prefix))

    def ranges(self, lane):
        if lane not in self._ranges:
            self._ranges[lane] = Ranges(partial(self.ids, lane), Tally())
        return self._ranges[lane]

    def store(self, change):
        """Apply a change. One that adds or removes an entry twice would corrupt the tallies, and fails here."""
        for entry in change.roused:
            del self._dormant[entry.id]
        self._dormant.update((entry.id, entry) for entry in change.set_aside)
        for entry in [*change.set_aside, *(entry for entry, _ in change.erased)]:
            self._remove(entry)
        for entry in change.added:
            self._add(entry)

    def _places(self, entry):
        under = {SETTINGS} if entry.type == "setting" else subjects(entry)
        filed = (self._subjects.setdefault((entry.space.project, thought), {}) for thought in under)
        return [self.held, self._lanes.setdefault(entry.lane, {}), *filed]

    def _add(self, entry):
        assert entry.id not in self.held, "an entry was added twice"
        for place in self._places(entry):
            place[entry.id] = entry
        self.ranges(entry.lane).update(entry.id, +1)

    def _remove(self, entry):
        for place in self._places(entry):
            del place[entry.id]
        self.ranges(entry.lane).update(entry.id, -1)
