"""Each project's pool: the thoughts that delivery weighs in memory. In a large project, searches find the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ck_node.agents.lines import SHORT_ID
from ck_node.delivery.digests import highest, weighed
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.projects import Project, Projects
from ck_node.store import Record, Store, Stored
from ck_retrieval.offers.moments import Moment
from ck_retrieval.offers.pool import Known, Pool
from ck_retrieval.packing import KIND_WEIGHTS
from ck_retrieval.vectors import restore

HEAVIEST, LATEST = 400, 200
SEARCHED = 6  # by each search
SAID_AGAIN_SECONDS = 3600
KINDS = (*KIND_WEIGHTS, "document")

_Key = tuple[int, float, int, int]  # changes when what is known of a thought does


@dataclass(frozen=True)
class _Built:
    version: object
    pool: Pool
    known: dict[_Key, Known]
    is_whole: bool


class Pools:
    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects = store, projects
        self._built: dict[str, _Built] = {}

    def of(self, project: Project) -> Pool:
        """Up to date with every write, except during a flood of them."""
        built, version = self._built.get(project.id), (project.readable, self._projects.version(project))
        if not built or (built.version != version and not self._store.flooded):
            built = self._built[project.id] = self._build(project, version, built.known if built else {})
        return built.pool

    def known(self, stored: Stored) -> Known:
        record, encoding = stored.record, self._store.encoding
        vector = np.zeros(max(encoding.dimension, 1), np.float32)
        if record.vector and record.encoder == encoding.number:
            vector = restore([record.vector], encoding.dimension)[0]
        again = record.at - record.first_said > SAID_AGAIN_SECONDS
        stated = record.confidence == 1
        salience = 1.0 if stated else record.salience or record.confidence
        said = record.kind, record.by_user, record.at, record.conversation, record.branch
        more = tuple(record.files), again, salience, stated, record.id.hex()[:SHORT_ID]
        return Known(stored.number, _words(record), vector, *said, *more)

    def beyond(self, project: Project, moment: Moment) -> list[Known]:
        """What a search finds for this moment outside the pool."""
        if (built := self._built.get(project.id)) is None or built.is_whole:
            return []
        store, numbers = self._store, list[int]()
        corpus, words = StoreCorpus(store, project.readable, Filters(KINDS)), store.words.as_committed()
        if moment.vectors is not None and store.vectors:
            numbers += store.vectors.search(moment.vectors[0], SEARCHED, corpus.mask())
        if moment.occasion in ("prompt", "failure"):
            numbers += [number for number, _ in words.search_terms(sorted(moment.terms), corpus.scopes(), SEARCHED)]
        for path in moment.files[:1]:
            scopes = StoreCorpus(store, project.readable, Filters(file=path)).scopes()
            numbers += [number for number, _ in words.search(path.rpartition("/")[2], scopes, SEARCHED)]
        outside = [number for number in dict.fromkeys(numbers) if number not in built.pool.by_number]
        found = (corpus.stored[item.number] for item in corpus.items(outside))
        return [self.known(stored) for stored in found]

    def _build(self, project: Project, version: object, before: dict[_Key, Known]) -> _Built:
        numbers, weights = weighed(self._store, project, KINDS)
        columns, everyone = self._store.catalog.columns, np.ones(len(numbers), np.bool_)
        places = {*highest(weights, everyone, HEAVIEST), *highest(columns["at"][numbers], everyone, LATEST)}
        chosen: Sequence[int] = numbers[sorted(places)].tolist()
        keys = {n: (n, float(columns["at"][n]), int(columns["files"][n]), int(columns["flags"][n])) for n in chosen}
        known = {key: before[key] for key in keys.values() if key in before}
        for stored in self._store.records.each([number for number in chosen if keys[number] not in known]):
            known[keys[stored.number]] = self.known(stored)
        dimension = max(self._store.encoding.dimension, 1)
        thoughts = [one for _, one in sorted(known.items()) if len(one.vector) == dimension]
        return _Built(version, Pool(thoughts, dimension), known, len(chosen) == len(numbers))


def _words(record: Record) -> str:
    return record.text if record.reasons in record.text else f"{record.text}\n{record.reasons}"
