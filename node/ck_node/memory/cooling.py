"""The tick: cool what goes unused, bound the evidence, group thoughts into topics, and save the caches."""

import logging
import time
from collections.abc import Callable

import numpy as np

from ck_node import settings
from ck_node.memory import evidence
from ck_node.memory.corpus import StoreCorpus
from ck_node.memory.recalling import Recaller
from ck_node.projects import Project, Projects
from ck_node.store.catalog import KIND_CODES, Flag
from ck_node.store.store import Store
from ck_node.worker import Worker
from ck_retrieval.heat import AGELESS_KINDS, NEVER_COOLED_KINDS, decay, to_cool
from ck_retrieval.topics import Topic, find_topics

log = logging.getLogger(__name__)

MOVED_AT_ONCE = 500  # thoughts; a larger batch would hold up other threads


def cool(store: Store, budget: int) -> int:
    """Move thoughts to the cold tier. Only the hot set is weighed, and only what moves is read."""
    catalog = store.caches.catalog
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


class Tick:
    def __init__(self, store: Store, projects: Projects, recaller: Recaller) -> None:
        self._store, self._projects, self._recaller = store, projects, recaller
        self._topics: dict[str, tuple[int, list[Topic]]] = {}
        self.chores: list[Callable[[], None]] = []  # more to do on every tick
        self._due = time.monotonic() + self._period()
        self.worker = Worker("tick", self._work)

    def _period(self) -> int:
        return max(1, settings.load(self._store.home).tick_seconds)

    def _work(self) -> float:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self._period()
            self.run()
        return self._due - time.monotonic()

    def run(self) -> dict[str, int]:
        chosen = settings.load(self._store.home)
        self._store.heal()
        self._recaller.settle()
        self._projects.count_use()
        done = {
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
        return self._topics.get(project.id, (0, []))[1]

    def topics(self, project: Project) -> list[Topic]:
        version, known = self._projects.version(project), self._topics.get(project.id)
        if not known or known[0] != version:
            corpus = StoreCorpus(self._store, project.ids)
            mask = corpus.mask()
            hot = mask & (self._store.caches.catalog.columns["flags"][: len(mask)] & Flag.COLD == 0)
            known = self._topics[project.id] = version, find_topics(np.flatnonzero(hot).tolist(), corpus)
        return known[1]
