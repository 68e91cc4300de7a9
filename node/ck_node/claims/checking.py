"""The project's claims, and their results in each checkout. Claims replicate; results never leave this machine."""

import threading
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from ck_crdt.thoughts import Statement, derived_id
from ck_crdt.view import Signed
from ck_node.claims import checkout, shell
from ck_node.claims.proofs import Late, Proof, Status, prove
from ck_node.machine import settings
from ck_node.machine.errors import CkError
from ck_node.machine.rows import from_row
from ck_node.machine.worker import Worker
from ck_node.memory.forgotten_text import Forgotten
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project, Projects
from ck_node.store import Batch, Flag, Store, Write, project_key

MAX_CLAIMS = 1_000  # of one project: the latest are checked
MAX_PATHS = 100  # that one claim depends on
DECLARATIVE_SECONDS = 2.0
HOOK_SECONDS = 0.1  # for all the proofs that the start of a conversation waits on


@dataclass(frozen=True)
class Claim:
    id: bytes
    said: Signed[Statement]
    proof: Proof

    @property
    def paths(self) -> tuple[str, ...]:
        """What it depends on. A command that names nothing depends on the whole checkout."""
        return (self.proof.file,) if self.proof.file else self.said.body.files[:MAX_PATHS] or (".",)


@dataclass(frozen=True)
class Result:
    status: Status
    found: str
    at: float
    since: float  # when it first had this status
    proof: str  # the fingerprint of what was run
    stamp: str  # of the paths that it depends on, taken before it ran

    @property
    def failed(self) -> bool:
        return self.status in ("broken", "error")


def checkout_key(project: str, root: Path | None) -> str:
    """Starts the keys of a checkout's rows; with no root, those of all the project's checkouts."""
    return project_key(project) + (derived_id(bytes(root)).hex()[:12] if root else "")


class Claims:
    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects = store, projects
        self._results = store.table("claim results")
        self._known: dict[tuple[str, ...], list[Claim]] = {}  # by project; replaced whole when a claim may have changed
        self._running = threading.Lock()  # one shell proof at a time
        self._keeping = threading.Lock()
        self.allowances = shell.Allowances(store)
        self.worker = Worker("claims", self._work)

    def of(self, project: Project) -> list[Claim]:
        """The current claims that have a proof, oldest first. Of several proofs of one claim, the latest counts."""
        if project.ids not in (known := self._known):
            mine = Presenter(self._store, project.ids).numbers()
            numbers = self._store.catalog.numbers(mine, Flag.LIVE, kinds=["claim"])[-MAX_CLAIMS:]
            ids = dict.fromkeys(stored.record.id for stored in self._store.records.each(numbers))
            known[project.ids] = [claim for one in ids if (claim := self.get(project, one))]
        return known[project.ids]

    def get(self, project: Project, thought: bytes) -> Claim | None:
        found = self._store.thought(project.ids, thought)
        for said in () if found.marked("archive") else reversed(found.standing):
            if said.body.kind == "claim" and (proof := Proof.of(said.body.details)):
                return Claim(thought, said, proof)
        return None

    def result(self, project: Project, claim: Claim) -> Result | None:
        """The last result of this claim's present proof in this checkout."""
        row = self._results.get(checkout_key(project.id, project.root) + claim.id.hex())
        return from_row(Result, row) if row and row["proof"] == claim.proof.fingerprint else None

    def check(self, project: Project, claim: Claim, force: bool = False, deadline: float | None = None) -> Result:
        """Run a proof unless its result is up to date. With a `deadline`, Late is raised for all that is slow."""
        if deadline is not None and (claim.proof.command or time.monotonic() > deadline):
            raise Late
        with self._running if claim.proof.command else nullcontext():
            return self._check(project, claim, force, deadline)

    def _check(self, project: Project, claim: Claim, force: bool, deadline: float | None) -> Result:
        root, proof, last = project.root, claim.proof, self.result(project, claim)
        if root is None:
            raise CkError("claims are checked in a checkout, and this machine has none; clone the project first")
        allowed = not proof.command or self.allowances.allows(project.id, proof.command)
        stamp = checkout.stamp(root, claim.paths, deadline is not None) if allowed else ""
        if last and last.stamp == stamp and not force:
            return last
        status, found = self._run(proof, root, deadline) if allowed else ("unallowed", "")
        with self._keeping:
            # A hook and the worker may run one proof at once. If that changed `since`, an agent would be told twice.
            now, latest = self._store.clock(), self.result(project, claim)
            if latest and latest != last and stamp != checkout.stamp(root, claim.paths, deadline is not None):
                return latest
            since = latest.since if latest and latest.status == status else now
            result = Result(status, found, now, since, proof.fingerprint, stamp)
            if not self.worker.stopping.is_set():  # a proof that was cut off has no result
                # A full disk only means that it runs again. A hook waits for no writer, and runs no command.
                with suppress(CkError), self._store.transaction() if deadline is None else nullcontext():
                    if self.get(project, claim.id):  # else forgotten since
                        self._results.put(checkout_key(project.id, root) + claim.id.hex(), vars(result), sync=False)
        return result

    def _run(self, proof: Proof, root: Path, deadline: float | None) -> tuple[Status, str]:
        try:
            if proof.command:
                proof.validate()
                seconds = settings.load(self._store.home).proof_seconds
                holds, found = shell.run(proof, root, seconds, self.worker.stopping)
            else:
                holds, found = prove(proof, root, deadline or time.monotonic() + DECLARATIVE_SECONDS, bool(deadline))
        except Late:
            if deadline:
                raise
            return "error", f"it was ended after {DECLARATIVE_SECONDS:g} s; give a simpler pattern"
        except (CkError, OSError) as error:
            return "error", str(error)
        return "passed" if holds else "broken", found

    def failures(self, project: Project) -> Iterator[tuple[Claim, Result]]:
        """For hooks: what is quick and out of date runs first, and the worker takes the rest."""
        deadline = time.monotonic() + HOOK_SECONDS
        for claim in self.of(project) if project.root else ():
            result = None
            with suppress(Late):
                result = self.check(project, claim, deadline=deadline)
            if (result := result or self.result(project, claim)) and result.failed:
                yield claim, result

    def _work(self) -> None:
        for opted_in in self._projects.opted_in:
            named = self._projects.named(opted_in)
            claims = sorted(self.of(named), key=lambda claim: bool(claim.proof.command))
            for root in self._projects.roots(named) if claims else ():
                project = self._projects.at(root)  # another repository may have taken the folder
                for claim in claims if project.id == opted_in else ():
                    if not self.worker.stopping.is_set() and (not claim.proof.command or self.get(named, claim.id)):
                        self.check(project, claim)

    def after_write(self, write: Write) -> None:
        if "claim" in write.kinds:
            self._known = {}
            self.worker.wake()

    def erase(self, write: Write) -> None:
        """A command's output may repeat any thought."""
        gone = {erased.record.id.hex() for erased in write.erased}
        forgotten = Forgotten(erased.record.text for erased in write.erased)
        for key, row in self._results.items() if gone else ():
            if key[-64:] in gone or forgotten.held_by(row["found"]):
                self._results.put(key, None, write.batch)

    def clear(self, project: str, batch: Batch) -> None:
        self.allowances.clear(project, batch)
        for key, _ in self._results.items(checkout_key(project, None)):
            self._results.put(key, None, batch)
