"""Ends open work, faults and notes of the current state by what the checkout's later commits say."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ck_crdt.thoughts import Statement, derived_id
from ck_extraction.remarks import PASSING_FROM, SUSPECT_FROM, Remark, commit_remarks, is_passing, suspicion
from ck_models.runtime import ModelError
from ck_node.machine import git
from ck_node.machine.priority import give_way
from ck_node.machine.worker import Worker
from ck_node.memory.models import Models
from ck_node.memory.statements import StatementWriter, clean
from ck_node.projects import Project, Projects
from ck_node.store import Batch, Flag, Record, Store, project_key

MAX_COMMITS = 200  # the latest
MAX_THOUGHTS = 2000  # the latest, among which passing state is looked for
PER_THOUGHT = 2  # sentences of commits that one thought is judged beside, each time that HEAD has moved
MESSAGE_CHARS = 2000


@dataclass(frozen=True)
class _Commit:
    name: str
    at: float
    remarks: list[Remark]


class Commits:
    def __init__(self, store: Store, projects: Projects, models: Models, statement_writer: StatementWriter) -> None:
        self._store, self._projects, self._models, self._statement_writer = store, projects, models, statement_writer
        self._considered = store.table(
            "commits considered"
        )  # by project and a hash of the thought, its time and a branch
        self._read: dict[tuple[str, Path], tuple[str, set[int]]] = {}  # a HEAD, and the thoughts set against it
        self._due: set[str] = set()
        self.worker = Worker("commits", self._work)

    def soon(self, project: Project) -> None:
        self._due.add(project.id)
        self.worker.wake()

    def tick(self) -> None:
        self._due.update(self._projects.opted_in)
        self.worker.wake()

    def _work(self) -> None:
        while self._due and not self.worker.stopping.is_set():
            project = self._projects.named(self._due.pop())
            for root in self._projects.roots(project) if project.on else ():
                with suppress(ModelError):  # `doctor` tells of it
                    self.read(self._projects.named(project.id, root), root)

    def read(self, project: Project, root: Path) -> None:
        store, kinds = self._store, ["task", *PASSING_FROM]
        mine = store.catalog.numbers(store.entry_set.project_numbers(project.ids), Flag.LIVE, Flag.FOREIGN, kinds)
        if not mine or not (head := git.ask(root, "rev-parse", "--verify", "HEAD")):
            return
        then, known = self._read.get((project.id, root), ("", set()))
        numbers = [number for number in mine[-MAX_THOUGHTS:] if then != head or number not in known]
        passing = [s.record for s in store.records.each(numbers) if is_passing(s.record.kind, s.record.text)]
        commits = _commits(root, head, min(one.at for one in passing), store.clock()) if passing else []
        branch = clean(git.ask(root, "branch", "--show-current")) if commits else ""
        for record in passing:
            if self.worker.stopping.is_set():
                return
            give_way()
            self._set_against(project, record, commits, branch)
        self._read[project.id, root] = head, set(mine[-MAX_THOUGHTS:])

    def _set_against(self, project: Project, record: Record, commits: list[_Commit], branch: str) -> None:
        """A commit that looks like its end is considered once on each branch."""
        key = project_key(project.id) + derived_id(record.id, branch, str(record.at)).hex()
        considered = self._considered.get(key, [])
        later = (one for one in commits if one.at > record.at and one.name not in considered)
        scored = ((suspicion(record.text, remark), one, remark) for one in later for remark in one.remarks)
        suspects = sorted((one for one in scored if one[0] >= SUSPECT_FROM), key=lambda one: -one[0])
        for _, commit, remark in suspects[:PER_THOUGHT]:
            if self._models.judge.compare([(record.text, remark.text)])[0].relation in ("finishes", "replaces"):
                at, name = min(commit.at, self._store.clock()), commit.name
                cause = Statement(derived_id(name), "", at=at, branch=branch, commit=name, captured=True)
                self._statement_writer.finish(project, self._store.thought(project.ids, record.id), cause)
                break
        if suspects:
            self._considered.put(key, sorted({*considered, *(one.name for _, one, _ in suspects)}), sync=False)

    def clear(self, project: str, batch: Batch) -> None:
        for key, _ in self._considered.items(project_key(project)):
            self._considered.put(key, None, batch)


def _commits(root: Path, head: str, since: float, now: float) -> list[_Commit]:
    """By when each was written, which a rebase keeps. Git cuts times to the second, so they are rounded up."""
    log = git.ask(root, "log", "-z", f"-{MAX_COMMITS}", "--no-show-signature", "--format=%H %at %B", head, "--")
    rows = (row for row in (entry.split(" ", 2) for entry in log.split("\0")) if len(row) == 3 and row[1].isdecimal())
    return [
        _Commit(name[:12], int(at) + 1, commit_remarks(message[:MESSAGE_CHARS]))
        for name, at, message in rows
        if since < int(at) + 1 <= now + 2
    ]
