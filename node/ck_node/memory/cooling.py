"""The tick: cool what goes unused, bound the evidence, group thoughts into topics, and save the caches."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ck_node import results
from ck_node.machine import settings
from ck_node.machine.worker import Worker
from ck_node.memory import evidence
from ck_node.memory.corpus import StoreCorpus
from ck_node.memory.recalling import Recaller
from ck_node.projects import Project, Projects
from ck_node.store import KIND_CODES, Flag, Store
from ck_retrieval.heat import AGELESS_KINDS, NEVER_COOLED_KINDS, decay, to_cool
from ck_retrieval.topics import Grouping, Topic, find_topics

log = logging.getLogger(__name__)

MOVED_AT_ONCE = 500  # thoughts; a larger batch would hold up other threads


def cool(store: Store, budget: int) -> int:
    """Move thoughts to the cold tier. Only the hot set is weighed, and only what moves is read."""
    catalog = store.catalog
    hot = np.flatnonzero(catalog.mask(without=Flag.COLD))
    column = {name: catalog.columns[name][hot] for name in ("heat", "heat_at", "project", "kind", "flags")}
    live = column["flags"] & Flag.LIVE != 0  # a rule that was replaced is no longer a rule
    pinned = column["flags"] & Flag.PINNED != 0
    ageless, stays = (
        pinned | (live & np.isin(column["kind"], [KIND_CODES[kind] for kind in kinds]))
        for kinds in (AGELESS_KINDS, NEVER_COOLED_KINDS)
    )
    heat = decay(column["heat"], column["heat_at"], store.clock())
    leaving = to_cool(heat, column["project"], ageless, stays, budget)
    weighed = list(zip(hot[leaving].tolist(), column["heat_at"][leaving].tolist(), strict=True))
    for start in range(0, len(weighed), MOVED_AT_ONCE):
        with store.writing(sync=False) as write:
            write.load([number for number, _ in weighed[start : start + MOVED_AT_ONCE]])
            for number, heat_at in weighed[start : start + MOVED_AT_ONCE]:
                stored = write.edit(number)
                if stored and stored.record.heat_at == heat_at and not stored.record.pinned:  # else used meanwhile
                    stored.cold = True
    return len(weighed)


class Grouped(NamedTuple):
    version: int  # the project's
    grouping: Grouping
    numbers: NDArray[np.intp]  # the hot thoughts
    topics: list[Topic]  # one for each of the grouping's


class Tick:
    def __init__(self, store: Store, projects: Projects, recaller: Recaller) -> None:
        self._store, self._projects, self._recaller = store, projects, recaller
        self._topics: dict[str, Grouped] = {}
        self.chores: Sequence[Callable[[], object]] = ()  # more to do on every tick
        self._due = time.monotonic() + self._period()
        self.worker = Worker("tick", self._work)

    def _period(self) -> int:
        return max(1, settings.load(self._store.home).tick_seconds)

    def _work(self) -> float:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self._period()
            self.run()
        return self._due - time.monotonic()

    def run(self) -> results.Tidied:
        chosen = settings.load(self._store.home)
        self._store.heal()
        self._recaller.settle()
        self._projects.count_use()
        done: results.Tidied = {
            "cooled": cool(self._store, chosen.hot_budget),
            "evidence_dropped": evidence.bound(self._store, chosen.evidence_limit if chosen.evidence else 0),
        }
        for project in self._projects.opted_in:
            self.topics(self._projects.named(project))
        for chore in self.chores:
            try:
                chore()
            except Exception:
                log.exception("a chore of the tick failed")
        self._store.scrub()
        self._store.save()
        return done

    def known_topics(self, project: Project) -> list[Topic]:
        """As of the last tick, for callers that cannot wait."""
        known = self._topics.get(project.id)
        return [topic for topic in known.topics if topic.members] if known else []

    def topics(self, project: Project) -> list[Topic]:
        return [topic for topic in self.grouped(project).topics if topic.members]

    def grouped(self, project: Project) -> Grouped:
        held = self._topics  # so that a grouping which a forget overtakes is dropped with the others
        version, known = self._projects.version(project), held.get(project.id)
        if not known or known.version != version:
            corpus = StoreCorpus(self._store, project.ids)
            mask = corpus.mask()
            flags = self._store.catalog.columns["flags"][: len(mask)]
            hot = np.flatnonzero(mask & (flags & (Flag.COLD | Flag.VECTOR) == Flag.VECTOR))
            grouping = known.grouping if known and known.grouping.fits(hot) else find_topics(hot.tolist(), corpus)
            known = held[project.id] = Grouped(version, grouping, hot, grouping.over(hot, corpus))
        return known

    def drop_topics(self) -> None:
        """A name may hold a word of what was forgotten."""
        self._topics = {}
