"""The entries in RocksDB: by lane, for reconciliation, and by the thoughts that they concern, for views.

Projects, lanes and thoughts get small local numbers, which keep keys short and are never sent.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from ck_crdt.entries import CIRCLE, SETTINGS, Entry, Lane, Space, subjects
from ck_crdt.merge import Change
from ck_crdt.reconcile import Ranges, Tally
from ck_crdt.thoughts import Setting
from ck_node.machine.priority import give_way
from ck_node.store import codec
from ck_node.store.database import ENTRIES, META, SUBJECTS, Batch, Database

__all__ = ["SETTINGS", "StoredEntrySet", "packed"]

RECENT_THOUGHTS = 64
_DORMANT = bytes(4)  # lane number 0
_KEY_BYTES = 4 + 32
_LANE, _PROJECT, _NEXT = b"lane/", b"project/", b"next"


def packed(number: int) -> bytes:
    return number.to_bytes(4)


class StoredEntrySet:
    """Reads are safe from any thread. `stage` and `settle` belong to the holder of the store's lock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lanes: dict[Lane, bytes] = {}
        self._ranges: dict[Lane, Ranges] = {}
        for key, value in database.scan(META, _LANE):
            project, audience, tombstones, size, total = json.loads(value)
            self._know(Lane(Space(project, audience), tombstones), key[len(_LANE) :], Tally(size, int(total, 16)))
        self.projects = {name.decode(): int.from_bytes(key[-4:]) for key, name in database.scan(META, _PROJECT)}
        self.project_names = {number: name for name, number in self.projects.items()}
        self.next_number = int.from_bytes(database.get(META, _NEXT) or packed(1))
        self._staged: dict[bytes, bytes] = {}  # subject rows of the write in progress
        self._staged_entries: dict[bytes, Entry] = {}
        # To show a thought is to read it several times. None during a write, whose rows show before it is synced.
        self._recent: dict[tuple[str, bytes], list[Entry]] | None = {}

    def _know(self, lane: Lane, number: bytes, root: Tally) -> None:
        self._ranges[lane] = Ranges(partial(self._ids, number), root)
        self._lanes = self._lanes | {lane: number}

    def lanes(self) -> list[Lane]:
        return list(self._lanes)

    def ranges(self, lane: Lane) -> Ranges:
        return self._ranges.get(lane) or Ranges(lambda _: (), Tally())

    def _ids(self, lane: bytes, prefix: str) -> Iterator[bytes]:
        whole = lane + bytes.fromhex(prefix[: len(prefix) // 2 * 2])
        start = lane + bytes.fromhex(prefix + "0" * (len(prefix) % 2))
        for key, _ in self._database.scan(ENTRIES, whole, start):
            if len(prefix) % 2 and not key[4:].hex().startswith(prefix):
                return
            yield key[4:]

    def entries(self, lane: Lane) -> Iterator[Entry]:
        return self._entries(self._lanes[lane]) if lane in self._lanes else iter(())

    def _entries(self, lane: bytes) -> Iterator[Entry]:
        return (codec.decode(key[4:], signed) for key, signed in self._database.scan(ENTRIES, lane))

    def fetch(self, lane: Lane, ids: Sequence[bytes]) -> list[Entry]:
        """Those of `ids` that the lane holds."""
        return self._fetch([self._lanes[lane] + entry_id for entry_id in ids]) if lane in self._lanes else []

    def _fetch(self, keys: Sequence[bytes]) -> list[Entry]:
        found = zip(keys, self._database.get_many(ENTRIES, keys), strict=True)
        return [codec.decode(key[4:], signed) for key, signed in found if signed]

    def holds(self, entry: Entry) -> bool:
        lane = self._lanes.get(entry.lane)
        return lane is not None and self._database.get(ENTRIES, lane + entry.id) is not None

    def dormant(self) -> list[Entry]:
        return list(self._entries(_DORMANT))

    def _row(self, project: str, thought: bytes) -> bytes:
        number = self.projects.get(project)
        return (number and self._database.get(SUBJECTS, packed(number) + thought)) or b""

    def concerning(self, project: str, thought: bytes) -> list[Entry]:
        recent = self._recent  # taken first, so that what a write overtakes goes into the one that it discards
        recent = {} if recent is None else recent
        if (entries := recent.get((project, thought))) is None:
            if len(recent) >= RECENT_THOUGHTS:
                recent.clear()
            entries = recent[project, thought] = self._fetch(_keys(self._row(project, thought)))
        return entries.copy()

    def number(self, project: str, thought: bytes) -> int:
        """A thought's or a passage's number; 0 if it has none."""
        return int.from_bytes(self._row(project, thought)[:4])

    def matching(self, project: str, prefix: str) -> Iterator[tuple[bytes, int]]:
        """The ids that start with a hexadecimal prefix, and their numbers."""
        if project in self.projects:
            whole = packed(self.projects[project]) + bytes.fromhex(prefix[: len(prefix) // 2 * 2])
            for key, row in self._database.scan(SUBJECTS, whole):
                if key[4:].hex().startswith(prefix):
                    yield key[4:], int.from_bytes(row[:4])

    def project_numbers(self, projects: Iterable[str]) -> list[int]:
        """Of those projects that hold anything."""
        known = self.projects
        return [known[project] for project in projects if project in known]

    def project_number(self, project: str, batch: Batch) -> int:
        if project not in self.projects:
            number = len(self.projects) + 1
            self.project_names = self.project_names | {number: project}
            self.projects = self.projects | {project: number}
        batch.put(META, _PROJECT + packed(self.projects[project]), project.encode())
        return self.projects[project]

    def _staged_row(self, project: str, thought: bytes, batch: Batch) -> tuple[bytes, bytes]:
        if (key := packed(self.projects.get(project, 0)) + thought) not in self._staged:
            key = packed(self.project_number(project, batch)) + thought
            row = self._database.get(SUBJECTS, key)
            if row is None:
                row, self.next_number = packed(self.next_number), self.next_number + 1
                batch.put(META, _NEXT, packed(self.next_number))
                batch.put(SUBJECTS, key, row)
            self._staged[key] = row
        return key, self._staged[key]

    def assign(self, project: str, thought: bytes, batch: Batch) -> int:
        """The number that a thought has, or gets with `batch`."""
        return int.from_bytes(self._staged_row(project, thought, batch)[1][:4])

    def release(self, project: str, passage: bytes, batch: Batch) -> None:
        batch.delete(SUBJECTS, packed(self.projects[project]) + passage)

    def staged(self, project: str, thought: bytes, batch: Batch) -> list[Entry]:
        """`concerning`, as it will be once `batch` is written."""
        keys = _keys(self._staged_row(project, thought, batch)[1])
        new = [self._staged_entries[key] for key in keys if key in self._staged_entries]
        return new + self._fetch([key for key in keys if key not in self._staged_entries])

    def stage(self, change: Change, dropped: Sequence[Entry], batch: Batch) -> list[tuple[Entry, int]]:
        """Put a change into `batch`. Returns what to `settle` once it is written."""
        self._staged, self._staged_entries, self._recent = {}, {}, None
        for entry in change.roused:
            batch.delete(ENTRIES, _DORMANT + entry.id)
        for entry in change.set_aside:
            batch.put(ENTRIES, _DORMANT + entry.id, entry.signed)
        leaving = [*change.set_aside, *(entry for entry, _ in change.erased), *dropped]
        moves = [(entry, -1) for entry in leaving] + [(entry, 1) for entry in change.added]
        roots: dict[Lane, Tally] = {}
        for entry, sign in moves:
            give_way()
            lane = entry.lane
            if lane not in self._lanes:
                self._know(lane, packed(len(self._lanes) + 1), Tally())
            roots[lane] = roots.get(lane, self._ranges[lane].root).plus(entry.id, sign)
            key = self._lanes[lane] + entry.id
            batch.rows[ENTRIES, key] = entry.signed if sign > 0 else None
            self._staged_entries[key] = entry
            for thought in _filed_under(entry):
                row_key, row = self._staged_row(entry.space.project, thought, batch)
                row = row + key if sign > 0 else row[:4] + b"".join(held for held in _keys(row) if held != key)
                self._staged[row_key] = row
                batch.put(SUBJECTS, row_key, row)
        for lane, root in roots.items():
            described = json.dumps([*lane.space, lane.tombstones, root.size, f"{root.total:x}"])
            batch.put(META, _LANE + self._lanes[lane], described.encode())
        return moves

    def settle(self, moves: Iterable[tuple[Entry, int]]) -> None:
        for entry, sign in moves:
            self._ranges[entry.lane].update(entry.id, sign)
        self._staged, self._staged_entries, self._recent = {}, {}, {}


def _keys(row: bytes) -> list[bytes]:
    return [row[start : start + _KEY_BYTES] for start in range(4, len(row), _KEY_BYTES)]


def _filed_under(entry: Entry) -> set[bytes]:
    if entry.space.project == CIRCLE:
        return set()
    return subjects(entry) | {SETTINGS} if isinstance(entry.body, Setting) else subjects(entry)
