"""Recall over the store, and the warming of what is used."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ck_node.machine.errors import CkError
from ck_node.memory.corpus import NO_FILTERS, Filters, StoreCorpus
from ck_node.memory.models import Models
from ck_node.store import Store
from ck_retrieval.corpus import Vectors
from ck_retrieval.heat import warm
from ck_retrieval.recall import Ranking, Recall
from ck_retrieval.words import IndexDamaged

MAX_WAITING_USES = 10_000


class Recaller:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self._used: deque[int] = deque(maxlen=MAX_WAITING_USES)
        self._settling = threading.Lock()

    def search(
        self,
        projects: Sequence[str],
        query: str,
        k: int = 5,
        filters: Filters = NO_FILTERS,
        vector: Vectors | None = None,
    ) -> tuple[Ranking, StoreCorpus]:
        """Searching is not use. The corpus holds the record of each hit."""

        def attempt() -> tuple[Ranking, StoreCorpus]:
            store, corpus = self._store, StoreCorpus(self._store, projects, filters)
            recall = Recall(store.words, store.vectors, self._models.encoder, self._models.reranker)
            now = self._store.clock()
            return recall.search(query, corpus, corpus.scopes(), corpus.mask(), k, now, vector), corpus

        try:
            self._store.heal()
            return attempt()
        except IndexDamaged:
            self._store.heal(index_damaged=True)
            return attempt()

    def use(self, numbers: Iterable[int]) -> None:
        """Note that thoughts were used. `settle` stores it, so that the answer need not wait."""
        self._used.extend(numbers)

    def settle(self) -> None:
        """Warm what was used, and bring it back if cold. If a write is under way, that waits for the next call."""
        with self._settling:
            if self._used:
                with suppress(CkError):  # a full disk must not fail a read
                    self._store.if_idle(self._warm)

    def _warm(self) -> None:
        with self._store.writing(sync=False) as write:
            write.only_use = True
            while self._used:
                if stored := write.edit(self._used.popleft()):
                    record = stored.record
                    record.heat, record.heat_at = float(warm(record.heat, record.heat_at, write.now)), write.now
                    record.uses += 1
                    stored.cold = False
