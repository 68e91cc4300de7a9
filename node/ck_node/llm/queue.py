"""The stored queue of passages that wait to be distilled.

A row points at a passage of evidence and holds no text, so a forget needs nothing more to reach it.
"""

import threading
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from ck_node.machine.rows import from_row
from ck_node.store import Batch, Store, project_key

MAX_WAITING = 5000  # passages; beyond that the oldest are left out


@dataclass(frozen=True)
class Job:
    passage: int
    project: str
    conversation: str
    agent: str
    audience: str  # where the project's writes went when it was captured
    review: bool
    private: bool = False  # as the project was, for the turn
    refusals: int = 0  # by an endpoint that was there
    bad_answers: int = 0

    @property
    def setting(self) -> tuple[object, ...]:
        """Jobs with the same one can share a request."""
        return self.project, self.conversation, self.audience, self.review, self.private


class Queue:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._jobs = store.table("llm queue")
        self._reached = store.table("llm reached")  # by conversation: its last passage that was queued

    def jobs(self) -> list[Job]:
        """Oldest first, but what the endpoint refused goes to the back, so that it holds up nothing else."""
        return sorted((from_row(Job, row) for _, row in self._jobs.items()), key=lambda job: job.refusals)

    def reached(self, project: str, conversation: str) -> int:
        return int(self._reached.get(project_key(project, conversation), -1))

    def add(self, jobs: list[Job]) -> int:
        """Queue passages of one conversation. Returns how many had to be left out."""
        with self._lock:
            batch, waiting = Batch(), [int(key) for key, _ in self._jobs.items()] + [job.passage for job in jobs]
            self._reached.put(
                project_key(jobs[0].project, jobs[0].conversation), max(job.passage for job in jobs), batch
            )
            self._stage(jobs, left_out := waiting[:-MAX_WAITING], batch)
            self._store.commit(batch)
            return len(left_out)

    def settle(self, again: Iterable[Job] = (), done: Iterable[Job] = ()) -> None:
        with self._lock:
            self._stage(again, [job.passage for job in done], batch := Batch())
            self._store.commit(batch)

    def _stage(self, jobs: Iterable[Job], removed: Iterable[int], batch: Batch) -> None:
        for job in jobs:
            self._jobs.put(f"{job.passage:012}", asdict(job), batch)
        for passage in removed:
            self._jobs.put(f"{passage:012}", None, batch)

    def clear(self, project: str, batch: Batch) -> None:
        self._stage((), [job.passage for job in self.jobs() if job.project == project], batch)
        for key, _ in self._reached.items(project_key(project)):
            self._reached.put(key, None, batch)
