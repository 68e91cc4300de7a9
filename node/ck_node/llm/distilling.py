"""Distilling: the LLM reads captured dialogue in the background, and its statements stand beside the classifier's."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace

from ck_crdt.entries import LOCAL, narrowest
from ck_crdt.thoughts import Statement, derived_id, thought_id
from ck_extraction.dialogue import Event, Header, Turn
from ck_extraction.mentions import mentions
from ck_node.llm import distillates
from ck_node.llm.distillates import INSTRUCTIONS, SCHEMA, Distillate
from ck_node.llm.endpoint import OUT_OF_TOKENS, Answer, Endpoint, tokens
from ck_node.llm.queue import Job, Queue
from ck_node.llm.wire import LlmError, Unanswered
from ck_node.machine import settings
from ck_node.machine.worker import Worker
from ck_node.memory import evidence
from ck_node.memory.audiences import Audiences
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.statements import NewStatement, StatementWriter
from ck_node.projects import Project, Projects
from ck_node.store import EVIDENCE, Record, Store

PURPOSE = "distil"
DISTILLED_BY = "distilled_by"  # a statement's detail: the model that worded it
SHARE_OF_DAY = 0.8  # of the day's tokens; the rest is left for questions
CONFIDENCE = 0.5
MAX_PASSAGES = 64  # in one request
MAX_BAD_ANSWERS = 3  # for one passage
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 2, 600
# A statement is dated just before its passage, so that it can never end one that the classifier took from there.
EARLIER_SECONDS = 1e-4


class Distiller:
    def __init__(
        self,
        store: Store,
        projects: Projects,
        statement_writer: StatementWriter,
        forgetter: Forgetter,
        audiences: Audiences,
        endpoint: Endpoint,
    ) -> None:
        self._audiences = audiences
        self._store, self._projects, self._statement_writer, self._forgetter = (
            store,
            projects,
            statement_writer,
            forgetter,
        )
        self._endpoint, self.queue = endpoint, Queue(store)
        self.problem = ""  # why the queue waits
        self._pause, self._not_before, self._failed_with = 0, 0.0, endpoint.settings
        self.worker = Worker("distil", self._work)

    @property
    def is_on(self) -> bool:
        chosen = self._endpoint.settings
        return bool(chosen.llm_url) and chosen.llm_distil

    def may_read(self, audience: str) -> bool:
        return audience != LOCAL or self._endpoint.is_local

    def observe(self, project: Project, header: Header, events: Sequence[Event]) -> None:
        """Queue the passages of these turns, each once. Capture never waits for the LLM."""
        times = {event.at for event in events if isinstance(event, Turn)}
        known = self._store.entry_set.projects
        if not (times and self.is_on and project.id in known and self.may_read(project.audience)):
            return
        records, reached = self._store.records, self.queue.reached(project.id, header.conversation)
        numbers = sorted(n for n in records.thread(known[project.id], header.conversation, True) if n > reached)
        review = settings.load(self._store.home, project.root).review
        setting = project.id, header.conversation, header.agent, project.audience, review, project.private
        if jobs := [Job(stored.number, *setting) for stored in records.each(numbers) if stored.record.at in times]:
            if left_out := self.queue.add(jobs):
                self._count(left_out=left_out)
            self.worker.wake()

    def notice_settings(self) -> None:
        if self.is_on:
            self.worker.wake()

    def retry(self) -> None:
        self._pause, self._not_before = 0, 0.0
        self.worker.wake()

    def _count(self, **amounts: int) -> None:
        self._endpoint.meter.add(self._endpoint.meter.today(), PURPOSE, **amounts)

    def _work(self) -> float | None:
        if not self.is_on:
            return None
        if (left := self._not_before - time.monotonic()) > 0 and self._failed_with == self._endpoint.settings:
            return left
        if not (jobs := self.queue.jobs()):
            self.problem = ""
            return None
        try:
            self._distil([job for job in jobs if job.setting == jobs[0].setting][:MAX_PASSAGES])
        except LlmError as error:
            self._pause = min(max(2 * self._pause, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
            pause = max(self._pause, error.wait if isinstance(error, Unanswered) else 0)
            self.problem, self._not_before = str(error), time.monotonic() + pause
            self._failed_with = self._endpoint.settings
            return pause
        self.problem, self._pause = "", 0
        return 0

    def _passages(self, jobs: list[Job]) -> dict[Job, Record]:
        """Those that are still there, were not undone, and are no source of anything forgotten."""
        found = self._store.records.many([job.passage for job in jobs])
        records = {job: found[job.passage].record for job in jobs if job.passage in found}
        passages = {job: record for job, record in records.items() if record.kind == EVIDENCE and record.current}
        return {job: r for job, r in passages.items() if not self._forgetter.covers(r.spans)}

    def _distil(self, jobs: list[Job]) -> None:
        project = self._projects.named(jobs[0].project)
        allowed = project.on and self.may_read(narrowest(jobs[0].audience, project.audience))
        passages = self._passages(jobs) if allowed else {}
        if len(passages) < len(jobs):
            return self.queue.settle(done=[job for job in jobs if job not in passages])
        jobs = self._fitting(passages)
        records = [passages[job] for job in jobs]
        try:
            answer, cut = self._ask("".join(distillates.line(record.by_user, record.text) for record in records))
            if cut == OUT_OF_TOKENS:  # no fault of the passages, which wait and go in smaller requests
                raise Unanswered(cut)
        except Unanswered:
            self.queue.settle(again=[replace(job, refusals=job.refusals + 1) for job in jobs])
            raise
        if cut or not (result := distillates.read(answer, [record.text for record in records])):
            again = [replace(job, bad_answers=job.bad_answers + 1) for job in jobs]
            given_up = [job for job in again if job.bad_answers >= MAX_BAD_ANSWERS or len(jobs) == 1]
            self._count(bad_answers=1, left_out=len(given_up))
            return self.queue.settle(again, given_up)
        found, rejected = result
        with self._store.transaction():  # no forget may come between the check and the write
            if self.worker.stopping.is_set() or len(self._passages(jobs)) < len(jobs):
                return None  # the answer may reword what was forgotten meanwhile, so the rest is asked anew
            stored = sum(self._keep(jobs[0], one, records) for one in found)
            self.queue.settle(done=jobs)
        return self._count(passages=len(jobs), stored=stored, rejected=rejected + len(found) - stored)

    def _fitting(self, passages: dict[Job, Record]) -> list[Job]:
        """As many as fit in a request. After a failure half as many, since their length may have been its cause."""
        first, fitting = next(iter(passages)), list[Job]()
        room = self._endpoint.room(INSTRUCTIONS) >> min(first.refusals + first.bad_answers, 3)
        for job, record in passages.items():
            if (room := room - tokens(distillates.line(record.by_user, record.text))) < 0 and fitting:
                break
            fitting.append(job)
        return fitting

    def _ask(self, dialogue: str) -> Answer:
        try:
            return self._endpoint.complete(PURPOSE, INSTRUCTIONS, dialogue, SCHEMA, share=SHARE_OF_DAY)
        except Unanswered as error:
            if error.status not in (400, 422):  # which is how servers that know no schemas refuse one
                raise
        return self._endpoint.complete(PURPOSE, INSTRUCTIONS, dialogue, share=SHARE_OF_DAY)

    def _keep(self, job: Job, found: Distillate, records: list[Record]) -> bool:
        project, sources = self._projects.named(job.project), [records[index] for index in found.sources]
        if any(self._forgetter.quotes_forgotten(project.ids, text) for text in (found.text, found.why) if text):
            return False
        then = replace(project, audience=narrowest(job.audience, project.audience), private=job.private)
        # "I prefer" may have become "The user prefers", so the passages count as much as the statement.
        texts = [found.text, found.why, *(source.text for source in sources)]
        review = job.review or self._audiences.follows_wish(job.conversation, max(source.at for source in sources))
        audience, details = self._audiences.route(then, texts, review=review)
        details[DISTILLED_BY] = self._endpoint.settings.llm_model[:100] or "LLM"
        source, (files, symbols) = sources[0], mentions(found.text)
        statement = Statement(
            id=derived_id(PURPOSE, job.conversation, source.id, thought_id(found.text)),
            text=found.text,
            kind=found.kind,
            at=max(source.at - EARLIER_SECONDS, 0),
            author=source.author,
            by_user=False,
            agent=job.agent,
            conversation=job.conversation,
            position=source.position,
            branch=source.branch,
            confidence=CONFIDENCE,
            salience=CONFIDENCE,
            captured=True,
            files=tuple(files),
            symbols=tuple(symbols),
            details=details,
        )
        outcome = self._statement_writer.state(project, NewStatement(statement, audience, [("because", found.why)]))
        evidence.connect(self._store, project.id, job.conversation, {outcome.id: list(source.spans)}, last=sys.maxsize)
        return True
