"""How memory stands in one checkout: by its scope, by what became of its branch, and by what the code bears out.

Hooks go by what is known already. A worker watches git, and has the branches and the code looked at when it moves.
"""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ck_crdt.entries import Entry
from ck_crdt.thoughts import Replacement, Statement
from ck_crdt.view import Thought
from ck_node import results
from ck_node.agents.events import HookEvent
from ck_node.claims.staleness import MAX_WATCHED, Staleness
from ck_node.machine import git
from ck_node.machine.worker import Worker
from ck_node.memory import scopes
from ck_node.memory.bounds import Bounds
from ck_node.memory.branches import Branches, Fate, is_trunk
from ck_node.memory.deferring import BRANCH_KINDS, Deferrals, branches_of
from ck_node.memory.footing import PLAIN, Footing
from ck_node.memory.presenting import Presenter, is_live
from ck_node.projects import Project, Projects
from ck_node.store import Flag, Record, Store, Write

POLL_SECONDS, IDLE_POLL_SECONDS = 2.0, 60.0  # for a checkout that was used lately, and for the others
LATELY_SECONDS = 3600
START_SECONDS = 0.2  # that a conversation's start waits for the branches, if git has moved since the last poll
COMMAND_SECONDS = 3.0
SETTLE_SECONDS = 120.0
MAX_KNOWN = 20_000
ITS_BRANCH = "b"  # among the names whose loss is overruled
_RANKS = {fate: rank for rank, fate in enumerate(Fate)}

_Said = tuple[str, float]  # a branch and a time


@dataclass(frozen=True)
class _Known:
    """What a thought's entries say, which is the same in every checkout."""

    footing: Footing = PLAIN
    branches: tuple[_Said, ...] = ()  # empty if any statement belongs to none
    deferred: tuple[tuple[bytes, list[_Said]], ...] = ()  # its successors, and the branches that carry each
    would_replace: bool = False
    last_said: float = 0.0  # by a person
    others: frozenset[bytes] = frozenset()  # the thoughts that this was also read from


class Truth:
    def __init__(
        self, store: Store, projects: Projects, branches: Branches, deferrals: Deferrals, staleness: Staleness
    ) -> None:
        self._store, self._projects, self._staleness = store, projects, staleness
        self._branches, self._deferrals = branches, deferrals
        self._known: dict[bytes, dict[tuple[str, ...], _Known]] = {}  # by thought, and the projects that are read
        self._dependent: set[bytes] = set()  # those that were also read from others
        self._lock, self._writes = threading.Lock(), 0
        self._branched = Counter[str]()  # by project: the writes that may call for a look at its branches
        self._surveyed: dict[Path, object] = {}
        self._deferring: set[str] = set()  # the projects that have had a deferred replacement
        self._versions: dict[Path, int] = {}
        self._used: dict[Path, float] = {}
        self._next_round = 0.0  # of all checkouts
        self._heads: dict[Path, object] = {}
        self._due: dict[Path, threading.Event] = {}
        self.listeners: Sequence[Callable[[], object]] = ()  # told when a footing may have changed
        self.worker = Worker("truth", self._work)

    @property
    def version(self) -> object:
        """Changes whenever a footing does, unless memory itself has changed."""
        return self._branches.version, self._staleness.version

    def footing(self, project: Project, thought: bytes) -> Footing:
        known = self._of(project, thought)
        found = known.footing
        if known.branches:
            fate, branch = min(
                ((self.fate(project, *one), one[0]) for one in known.branches), key=lambda f: _RANKS[f[0]]
            )
            # A choice that never had a commit, and goes against the trunk's, was only tried.
            fate = Fate.ABANDONED if fate == Fate.DROPPED and known.would_replace else fate
            if fate == Fate.ABANDONED and ITS_BRANCH in self._staleness.overruled(project, thought):
                fate = Fate.UNKNOWN
            found = found if fate in (Fate.MERGED, Fate.HERE) else replace(found, branch=branch, fate=fate)
        for successor, carriers in known.deferred:
            if any(self.fate(project, *one) in (Fate.MERGED, Fate.HERE) for one in carriers):
                found = replace(found, replaced_on=carriers[0][0], replaced_by=successor)
        if self._staleness.is_sighted(project, thought):
            gone, renamed = (
                self._staleness.gone(project, thought, known.last_said),
                self._staleness.renamed(project, thought),
            )
            found = replace(found, gone=gone, renamed=renamed) if gone or renamed else found
        return found

    def fate(self, project: Project, branch: str, at: float) -> Fate:
        return self._branches.fate(project, branch, at)

    def may_tell(self, project: Project, record: Record, places: Sequence[str] = ()) -> bool:
        """Unasked, to an agent at work in `places`. What the code may just have overtaken waits for the survey."""
        footing = self.footing(project, record.id)
        if footing.is_withheld or (not footing.vouched and self._staleness.is_outdated(project, record.id)):
            return False
        return not places or all(map(scopes.is_file, footing.scope)) or scopes.meets(footing.scope, places)

    def guards(self, project: Project, record: Record, places: Sequence[str]) -> bool:
        """Whether a rule bears on a call that changes, or runs in, these places. An empty one is the root."""
        footing = self.footing(project, record.id)
        if footing.is_over or scopes.within(footing.excepted, places):
            return False
        if "$" in places:  # a variable names the folder
            return True
        scope = (*footing.scope, *(footing.renamed[file] for file in footing.scope if file in footing.renamed))
        return scopes.meets(scope, places) or (record.kind == "dead_end" and all(map(scopes.is_file, scope)))

    def presenter(self, project: Project) -> Presenter:
        """For a caller that can wait a moment."""
        self.catch_up(project)
        surveyed = False

        def footing(thought: bytes) -> Footing:
            nonlocal surveyed
            if not surveyed and self._staleness.is_outdated(project, thought):
                surveyed = True
                self._staleness.survey(project)
            return self.footing(project, thought)

        return Presenter(self._store, project.readable, footing)

    def settle(self, project: Project) -> None:
        """Returns once the checkout has been looked at as it is now."""
        self._surveyed.pop(project.root or Path(), None)
        self.catch_up(project, SETTLE_SECONDS)
        left = self._staleness.survey(project)
        while left:
            left = self._staleness.survey(project, whole=False)

    def doubts(self, project: Project) -> list[results.Doubted]:
        """The current thoughts that this checkout does not bear out, the latest first."""
        presenter, store = self.presenter(project), self._store
        suspects = {
            store.entry_set.number(name, one) for one in self._staleness.doubted(project) for name in project.ids
        }
        suspects.update(self._given_up(project))
        found = dict[bytes, results.Doubted]()
        for stored in store.records.each(sorted(filter(None, suspects), reverse=True)):
            record, footing = stored.record, self.footing(project, stored.record.id)
            if record.current and not record.archived and (footing.gone or footing.fate == Fate.ABANDONED):
                cause = "branch" if footing.fate == Fate.ABANDONED else "code"
                found.setdefault(record.id, {**presenter.present(stored), "cause": cause})
        return [one for one in found.values() if one.get("doubt")]

    def overrule(self, project: Project, thought: bytes) -> None:
        """A person says that it holds, whatever the code and its branch say now."""
        abandoned = self.footing(project, thought).fate == Fate.ABANDONED
        self._staleness.overrule(project, thought, [ITS_BRANCH] * abandoned)

    def doubt_again(self, project: Project, thought: bytes) -> None:
        self._staleness.doubt_again(project, thought)

    def on_start(self, event: HookEvent) -> None:
        self.catch_up(event.project, START_SECONDS)

    def on_prompt(self, event: HookEvent) -> None:
        self.catch_up(event.project, 0)

    def after_write(self, write: Write) -> None:
        touched = {thought for _, thought in write.change.touched()}
        with self._lock:
            self._writes += 1
            linked = {
                one for one in self._dependent for known in self._known.get(one, {}).values() if known.others & touched
            }
            for thought in touched | linked:
                self._known.pop(thought, None)
            self._dependent &= self._known.keys()
        for entry in write.change.added:
            self._branched[entry.space.project] += self._calls_for_a_look(entry)

    def _calls_for_a_look(self, entry: Entry) -> bool:
        body, project = entry.body, entry.space.project
        if not isinstance(body, Statement) or body.kind not in BRANCH_KINDS:
            return isinstance(body, Replacement) and bool(body.awaits)
        is_new = not is_trunk(body.branch) and body.branch not in self._branches.asked[project]
        return is_new or project in self._deferring  # a successor may have been said again on the trunk

    def clear(self, _project: str, _batch: object) -> None:
        with self._lock:
            self._writes += 1
            self._known = {}

    def _of(self, project: Project, thought: bytes) -> _Known:
        if not (known := self._known.get(thought, {}).get(project.ids)):
            writes, known = self._writes, self._read(project, self._store.thought(project.readable, thought))
            with self._lock:
                if len(self._known) >= MAX_KNOWN:
                    self._known = {}
                if writes == self._writes:
                    self._known.setdefault(thought, {})[project.ids] = known
                    self._dependent.update([thought] * bool(known.others))
        return known

    def _read(self, project: Project, thought: Thought) -> _Known:
        if not thought.current:
            return _Known()
        standing, branches = [said.body for said in thought.standing], tuple(branches_of(thought).items())
        ends = [act.body for act in thought.deferred if act.body.thought == thought.id]
        ends = [act for act in ends if all(one.id in act.awaits or one.at > act.at for one in standing)]
        scope, said_in = scopes.of_thought(thought)
        rivals = list(self._exceptions(project, thought, bool(said_in)))
        excepted = (
            place for rival in rivals if is_live(rival) for places in scopes.of_thought(rival) for place in places
        )
        vouched = thought.marked("pin") or not all(one.captured for one in standing)
        return _Known(
            Footing(
                scope,
                said_in,
                tuple(one for one in dict.fromkeys(excepted) if scopes.meets(scope, [one])),
                vouched=vouched,
            ),
            () if any(is_trunk(branch) for branch, _ in branches) else branches,
            tuple((act.by, self._deferrals.carriers(project.ids, act)) for act in ends),
            any(act.body.by == thought.id for act in thought.deferred),
            max((one.at for one in standing if one.by_user), default=0.0),
            frozenset([*(rival.id for rival in rivals), *(act.by for act in ends)]),
        )

    def _exceptions(self, project: Project, thought: Thought, both_ways: bool) -> Iterator[Thought]:
        for signed in thought.reasons:
            reason = signed.body
            if (reason.relation, reason.words) == ("refines", scopes.EXCEPTS):
                is_ours = Bounds(self._store, project.readable).counts(thought, signed)
                if is_ours and (reason.target == thought.id or both_ways):
                    yield self._store.thought(
                        project.ids, reason.source if reason.target == thought.id else reason.target
                    )

    def _on_branches(self, project: Project) -> list[int]:
        catalog, mine = self._store.catalog, self._store.entry_set.project_numbers(project.ids)
        numbers = np.flatnonzero(catalog.mask(mine, Flag.LIVE, kinds=BRANCH_KINDS))
        found: list[int] = numbers[catalog.columns["branch"][numbers] != 0][-MAX_WATCHED:].tolist()
        return found

    def _given_up(self, project: Project) -> list[int]:
        """The records of the branches that may have been abandoned."""
        numbers, branches = self._on_branches(project), self._store.catalog.columns["branch"]
        ended = {
            branches[number] for number, name in self._names(numbers) if self._branches.was_given_up(project, name)
        }
        return [number for number in numbers if branches[number] in ended]

    def _names(self, numbers: list[int]) -> list[tuple[int, str]]:
        """One record for each branch, with its name."""
        some = dict(zip(self._store.catalog.columns["branch"][numbers].tolist(), numbers, strict=True))
        return [(stored.number, stored.record.branch) for stored in self._store.records.each(list(some.values()))]

    def _stamp(self, project: Project, root: Path) -> object:
        """Git takes a lock in one of these folders whenever it moves or deletes a local branch."""
        own, common = git.own_folder(root), git.common_folder(root)
        paths = own, own / "logs/HEAD", common, common / "FETCH_HEAD", common / "refs/heads"
        return _times(paths), sum(self._branched[name] for name in project.ids)

    def catch_up(self, project: Project, seconds: float = COMMAND_SECONDS) -> None:
        """Have the branches looked at if git or memory has changed, and wait for that."""
        if not (root := project.root) or not project.on:
            return
        self._branches.notice(root)
        self._used[root] = time.monotonic()
        if self._surveyed.get(root) != (stamp := self._stamp(project, root)):
            if not self._wanted(project):
                self._surveyed[root] = stamp
                return
            done = self._due.setdefault(root, threading.Event())
            self.worker.wake()
            done.wait(seconds)

    def _wanted(self, project: Project) -> set[str]:
        """The branches that memory speaks of."""
        named = {name for _, name in self._names(self._on_branches(project))} | self._branches.asked[project.id]
        if awaited := self._deferrals.branches(project):
            self._deferring.update(project.ids)
        return {name for name in named | awaited if not is_trunk(name)}

    def _work(self) -> float:
        due = {root: self._due.pop(root) for root in list(self._due)}
        try:
            checkouts, now = self._projects.checkouts, time.monotonic()
            roots = [root for root, used in self._used.copy().items() if now - used < LATELY_SECONDS]
            if now >= self._next_round:
                roots, self._next_round = list(map(Path, checkouts)), now + IDLE_POLL_SECONDS
            for root in dict.fromkeys([*due, *roots]):
                project = checkouts.get(str(root), {}).get("project", "")
                if project in self._projects.opted_in and not self.worker.stopping.is_set():
                    self._look(self._projects.named(project, root), root)
                if root in due:
                    due[root].set()
        finally:
            for done in due.values():
                done.set()
        return POLL_SECONDS

    def _look(self, project: Project, root: Path) -> None:
        own = git.own_folder(root)
        if self._heads.get(root) != (head := _times([own / "HEAD", own / "logs/HEAD", own / "index"])):
            self._heads[root] = head
            self._staleness.soon(project)
        if self._surveyed.get(root) != (stamp := self._stamp(project, root)):
            self._branches.notice(root)
            if names := self._wanted(project):
                self._branches.survey(project, sorted(names))
                self._deferrals.release(project)
            if names and self._versions.get(root) != self._branches.version:
                self._versions[root] = self._branches.version
                self._on_change(project)
            self._surveyed[root] = stamp

    def _on_change(self, project: Project) -> None:
        for stored in self._store.records.each(self._given_up(project)):
            if self.footing(project, stored.record.id).fate == Fate.ABANDONED:
                self._deferrals.take_back(project, self._store.thought(project.ids, stored.record.id))
        for listen in self.listeners:
            listen()


def _times(paths: Sequence[Path]) -> list[int]:
    found = []
    for path in paths:
        try:
            found.append(os.stat(path).st_mtime_ns)
        except OSError:
            found.append(0)
    return found
