"""Thoughts that name something which has gone from a checkout, or has changed there.

Only what was once there can go: a name counts from when it is sighted, in the checkout or in its history around the
time when the thought was said. So a planned file, or a symbol of another code base, never makes a thought stale.
"""

import re
import threading
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ck_crdt.thoughts import KINDS, Statement
from ck_node.claims import names
from ck_node.claims.checking import checkout_key
from ck_node.claims.witness import Witness, is_at
from ck_node.machine import git
from ck_node.machine.merges import NoAnswer
from ck_node.machine.priority import give_way
from ck_node.machine.worker import Worker
from ck_node.projects import Project, Projects
from ck_node.store import Batch, Flag, Store, Write, project_key

WATCHED_KINDS = tuple(kind for kind in KINDS if kind not in ("claim", "handoff", "skill", "dead_end"))
MAX_WATCHED = 5_000  # the latest thoughts of a project
MAX_TIMELINE = 20_000  # commits
COMMITS_AT_ONCE = 10  # looked into by one survey; the next takes the rest
AWAITED = 200  # the latest thoughts, whose names are still looked for though they were never sighted
MAX_CHANGED = 300  # files; with more, the whole checkout is searched
SOON_AFTER_SECONDS = 86_400  # what a conversation speaks of is often committed only after it
KEPT_AT_ONCE = 200  # rows
FLOOD_SECONDS = 3.0  # between looks at whether a long import or sync is over
AFTER_WRITE_SECONDS = 0.25  # so that a survey does not hold up the push of a write, or the recall that follows it
REST = 4  # times as long as a survey took, before the next


@dataclass(frozen=True)
class _Row:
    """What a checkout has shown of one thought's names."""

    places: dict[str, str] = field(default_factory=dict)  # the file in which each was last seen
    absent: dict[str, str | None] = field(default_factory=dict)  # as `Witness.removal` gives it
    missed: float = 0.0  # when the latest of them was first missed


@dataclass
class _Checkout:
    rows: dict[bytes, _Row]
    head: str = ""  # at the last survey
    dirty: set[str] = field(default_factory=set)  # the files that differed from it
    unfound: set[str] = field(default_factory=set)  # names that were nowhere then
    lock: threading.Lock = field(default_factory=threading.Lock)


class Staleness:
    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects = store, projects
        self._sightings = store.table("sightings")  # by checkout and thought
        self._overruled = store.table("overruled doubts")  # by project and thought: names whose loss does not matter
        self._checkouts: dict[tuple[str, Path], _Checkout] = {}
        self._named: dict[str, dict[tuple[int, float], tuple[bytes, list[str]]]] = {}  # by project, number and time
        self._due: dict[str, bool] = {}  # by project: whether to look at all its thoughts, or only at new ones
        self._not_before = 0.0
        self.version = 0  # rises whenever an answer of `gone` or `renamed` may have changed
        self.listeners: Sequence[Callable[[], object]] = ()
        self.worker = Worker("staleness", self._work)

    def is_sighted(self, project: Project, thought: bytes) -> bool:
        return bool((row := self._row(project, thought)) and row.places)

    def gone(self, project: Project, thought: bytes, last_said: float) -> dict[str, str]:
        """By the last survey: what has gone, with the commit that took it. Saying the thought again overrules that."""
        if not (row := self._row(project, thought)) or not row.absent or last_said > row.missed:
            return {}
        overruled = self.overruled(project, thought)
        told, gone = [name for name in row.places if name not in row.absent], {}
        for name, commit in row.absent.items():
            if commit is not None and name not in overruled and not any(names.are_alike(name, one) for one in told):
                told.append(name)
                gone[names.spoken(name)] = commit
        return gone

    def renamed(self, project: Project, thought: bytes) -> dict[str, str]:
        row = self._row(project, thought) or _Row()
        files = (
            (name, place) for name, place in row.places.items() if name[0] == names.FILE and name not in row.absent
        )
        return {name[1:]: place for name, place in files if not f"/{place}".endswith(f"/{name[1:]}")}

    def is_outdated(self, project: Project, thought: bytes) -> bool:
        """Whether a name has come or gone since the last survey. If so, the next is asked for."""
        if not (row := self._row(project, thought)) or not (root := project.root):
            return False
        if changed := any(is_at(root, name, place) == (name in row.absent) for name, place in row.places.items()):
            self.soon(project)
        return changed

    def doubted(self, project: Project) -> list[bytes]:
        return [one for one, row in self._of(project).rows.copy().items() if row.absent] if project.root else []

    def overrule(self, project: Project, thought: bytes, more: Sequence[str] = ()) -> None:
        """The thought holds without what is gone now, and `more`, in all the project's checkouts on this machine."""
        row = self._row(project, thought) or _Row()
        self._put_overruled(project, thought, sorted({*self.overruled(project, thought), *row.absent, *more}))

    def doubt_again(self, project: Project, thought: bytes) -> None:
        self._put_overruled(project, thought, [])

    def overruled(self, project: Project, thought: bytes) -> Sequence[str]:
        found: Sequence[str] = self._overruled.get(project_key(project.id) + thought.hex(), ())
        return found

    def _put_overruled(self, project: Project, thought: bytes, named: list[str]) -> None:
        with self._store.transaction():
            if self._store.thought(project.ids, thought).statements:  # else forgotten since
                self._overruled.put(project_key(project.id) + thought.hex(), named or None)
        self._changed()

    def soon(self, project: Project) -> None:
        """The checkout may have changed."""
        self._due[project.id] = True
        self.worker.wake()

    def after_write(self, write: Write) -> None:
        for entry in write.change.added:
            if isinstance(entry.body, Statement) and entry.body.kind in WATCHED_KINDS:
                if not self._due:
                    self._not_before = time.monotonic() + AFTER_WRITE_SECONDS
                self._due.setdefault(entry.space.project, False)
                self.worker.wake()

    def survey(self, project: Project, whole: bool = True) -> bool:
        """Returns whether thoughts are left for the next one."""
        if not project.root or not project.on or not (named := self._names(project)):
            return False
        state = self._of(project)
        with state.lock, suppress(NoAnswer, OSError):
            named = named if whole else {one: found for one, found in named.items() if one not in state.rows}
            rows = self._examined(project.root, state, named, whole) if named else {}
            new = {one: named[one] for one in rows if one not in state.rows}
            left = self._look_back(project, project.root, new, rows) if new and state.head else []
            self._keep(project, state, {one: row for one, row in rows.items() if one not in left})
            return bool(left)
        return False

    def _work(self) -> float | None:
        while self._due and not self.worker.stopping.is_set():
            if self._store.flooded:
                return FLOOD_SECONDS
            if (wait := self._not_before - time.monotonic()) > 0:
                return wait
            (due, whole), began = self._due.popitem(), time.monotonic()
            for opted_in in set(self._projects.named(due).ids) & set(self._projects.opted_in):
                for root in self._projects.roots(self._projects.named(opted_in)):
                    if self.survey(self._projects.named(opted_in, root), whole):
                        self._due.setdefault(opted_in, False)
            self.worker.stopping.wait(REST * (time.monotonic() - began))
        return None

    def _of(self, project: Project) -> _Checkout:
        assert project.root
        if not (state := self._checkouts.get((project.id, project.root))):
            stored = self._sightings.items(checkout_key(project.id, project.root))
            # A row of the first release has other fields, and is derived anew.
            rows = {bytes.fromhex(key[-64:]): _Row(**row) for key, row in stored if "places" in row}
            state = self._checkouts.setdefault((project.id, project.root), _Checkout(rows))
        return state

    def _row(self, project: Project, thought: bytes) -> _Row | None:
        return self._of(project).rows.get(thought) if project.root else None

    def _names(self, project: Project) -> dict[bytes, list[str]]:
        """Of the watched thoughts, oldest first."""
        store, known = self._store, self._named.get(project.id, {})
        mine = store.entry_set.project_numbers(project.ids)
        numbers = store.catalog.numbers(mine, Flag.LIVE, kinds=WATCHED_KINDS)[-MAX_WATCHED:]
        keys = dict(zip(numbers, zip(numbers, store.catalog.columns["at"][numbers].tolist(), strict=True), strict=True))
        new = {
            keys[stored.number]: (stored.record.id, names.names_of(stored.record, stored.record.confidence == 1))
            for stored in store.records.each([number for number, key in keys.items() if key not in known])
        }
        known = self._named[project.id] = {key: one for key in keys.values() if (one := known.get(key) or new.get(key))}
        return {thought: found for thought, found in known.values() if found}

    def _examined(self, root: Path, state: _Checkout, named: dict[bytes, list[str]], whole: bool) -> dict[bytes, _Row]:
        """Each thought's row as the files on disk have it."""
        witness, head = Witness(root), git.ask(root, "rev-parse", "--verify", "HEAD")
        rows = {one: state.rows.get(one, _Row()) for one in named}
        awaited = {*list(named)[-AWAITED:], *(one for one in named if one not in state.rows)}
        lost, wanted = dict[bytes, list[str]](), set[str]()
        for one, row in rows.items():
            give_way()
            lost[one] = [name for name, place in row.places.items() if not is_at(root, name, place)]
            wanted.update(lost[one], (name for name in named[one] if one in awaited and name not in row.places))
        found = self._found(witness, state, wanted, head) if whole else witness.find(wanted)
        went_on = bool(state.head) and (
            state.head == head or git.ask(root, "merge-base", state.head, head) == state.head
        )
        traced: dict[tuple[str, str], tuple[str, str | None]] = {}
        before = Witness(root, state.head) if state.head else None
        for one, row in rows.items():
            places = row.places | {
                n: found[n] for n in named[one] if n in found and (n in lost[one] or n not in row.places)
            }
            absent: dict[str, str | None] = {}
            for name in (name for name in lost[one] if name not in found):
                if went_on and row.absent.get(name):
                    absent[name] = row.absent[name]
                    continue
                if state.head == head and row.absent.get(name, "") is None and name[0] != names.DEPENDENCY:
                    absent[name] = None
                    continue
                if (key := (name, places[name])) not in traced:
                    traced[key] = _traced(witness, *key, before if row.absent.get(name, "") == "" else None)
                if moved := traced[key][0]:
                    places[name] = moved
                else:
                    absent[name] = traced[key][1]
            newly = any(commit is not None and row.absent.get(name) is None for name, commit in absent.items())
            rows[one] = _Row(places, absent, self._store.clock() if newly else row.missed)
        if whole or not state.head:
            state.head = head
        return rows

    def _found(self, witness: Witness, state: _Checkout, wanted: set[str], head: str) -> dict[str, str]:
        """What was nowhere at the last survey is looked for only in the files that have changed since."""
        dirty = witness.changed_since(head)
        changed = dirty if state.head == head else witness.changed_since(state.head)
        if changed is None or len(changed := changed | state.dirty) > MAX_CHANGED:
            found = witness.find(wanted)
        else:
            found = witness.find(wanted - state.unfound)
            found |= witness.find(wanted & state.unfound, sorted(changed)) if changed else {}
        state.unfound, state.dirty = wanted - found.keys(), dirty or set()
        return found

    def _look_back(
        self, project: Project, root: Path, new: dict[bytes, list[str]], rows: dict[bytes, _Row]
    ) -> list[bytes]:
        """Add what new thoughts name that is not here now, but was when they were said. Returns those left over."""
        log = git.ask(root, "rev-list", f"-{MAX_TIMELINE}", "--first-parent", "--timestamp", "HEAD", "--").splitlines()
        timeline = sorted(((int(line.split()[0]), line.split()[1]) for line in reversed(log)), key=lambda one: one[0])
        by_commit, left = defaultdict[str, list[bytes]](list), []
        for one in (one for one, found in new.items() if len(rows[one].places) < len(found)):
            give_way()
            if statements := self._store.thought(project.ids, one).standing:
                commits = _commits_around(statements[-1].body, timeline)
                if len(by_commit.keys() | commits) > COMMITS_AT_ONCE:
                    left.append(one)
                    continue
                for commit in commits:
                    by_commit[commit].append(one)
        now, traced = Witness(root), dict[tuple[str, str], tuple[str, str | None]]()
        for commit, thoughts in by_commit.items():
            if commit.startswith(timeline[-1][1][:7]) and not now.changed_since(commit):
                continue
            if not git.has_commit(root, commit):
                continue
            then = Witness(root, commit).find(
                {name for one in thoughts for name in new[one] if name not in rows[one].places}
            )
            sighted = [(one, name) for one in thoughts for name in new[one] if name in then]
            for one, name in sighted:
                if name not in (row := rows[one]).places:
                    if (key := (name, then[name])) not in traced:
                        traced[key] = _traced(now, *key)
                    moved, removal = traced[key]
                    absent = row.absent if moved else row.absent | {name: removal}
                    rows[one] = replace(
                        row, places=row.places | {name: moved or key[1]}, absent=absent, missed=self._store.clock()
                    )
        return left

    def _keep(self, project: Project, state: _Checkout, rows: dict[bytes, _Row]) -> None:
        prefix = checkout_key(project.id, project.root)
        changed = {one: row for one, row in rows.items() if row != state.rows.get(one)}
        for page in (list(changed)[start : start + KEPT_AT_ONCE] for start in range(0, len(changed), KEPT_AT_ONCE)):
            with self._store.transaction():
                batch = Batch()
                for one in page:
                    if self._store.thought(project.ids, one).statements:  # else forgotten since
                        self._sightings.put(prefix + one.hex(), asdict(changed[one]), batch)
                        state.rows[one] = changed[one]
                self._store.commit(batch, sync=False)
        if any(row.places for row in changed.values()):
            self._changed()

    def _changed(self) -> None:
        self.version += 1
        for listen in self.listeners:
            listen()

    def erase(self, write: Write) -> None:
        if not (gone := {erased.record.id for erased in write.erased}):
            return
        self._named = {}
        for state in list(self._checkouts.values()):
            state.unfound = set()
            for one in gone:
                state.rows.pop(one, None)
        for table in (self._sightings, self._overruled):
            for key, _ in table.items():
                if bytes.fromhex(key[-64:]) in gone:
                    table.put(key, None, write.batch)

    def clear(self, project: str, batch: Batch) -> None:
        self._checkouts, self._named = {key: one for key, one in self._checkouts.items() if key[0] != project}, {}
        for table in (self._sightings, self._overruled):
            for key, _ in table.items(project_key(project)):
                table.put(key, None, batch)


def _traced(witness: Witness, name: str, place: str, before: Witness | None = None) -> tuple[str, str | None]:
    """Where a name that is nowhere went: to a file of another name, or else out of the code."""
    if name[0] == names.FILE and (moved := witness.renamed(place)):
        return moved, None
    if witness.may_still_hold(name, place):
        return "", None
    removal = witness.removal(name, place)
    if removal is None and before and (earlier := before.find([name]).get(name, place)) != place:
        return "", witness.removal(name, earlier)  # its last place was never committed
    return "", removal


def _commits_around(said: Statement, timeline: Sequence[tuple[int, str]]) -> set[str]:
    """The commit at which a statement was made, and the last of the day that followed."""
    then, later = (bisect_right(timeline, at, key=lambda one: one[0]) for at in (said.at, said.at + SOON_AFTER_SECONDS))
    found = {timeline[later - 1][1]} if later > then else set()
    if said.dirty and said.captured:  # it may be about the very removal
        return found
    found |= {timeline[then - 1][1]} if then else set()
    is_another = re.fullmatch("[0-9a-f]{7,64}", said.commit) and not any(one.startswith(said.commit) for one in found)
    return found | {said.commit} if is_another else found
