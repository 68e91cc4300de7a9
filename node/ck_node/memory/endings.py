"""Sets what is said in passing, and the work of each exchange, against the memories that they bear on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ck_crdt.view import Thought
from ck_extraction.dialogue import Turn
from ck_extraction.later_work import Exchange, Memory, may_be_overtaken
from ck_extraction.remarks import SUSPECT_FROM, Remark, is_passing, remarks, suspicion
from ck_models.later_work import shipped_weights
from ck_models.runtime import ModelError
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.memory.models import Models
from ck_node.memory.statements import COMPARED_KINDS
from ck_node.projects import Project
from ck_node.store import Record, Store
from ck_retrieval.vectors import restore

LOOKED_UP = 8  # memories that share a remark's words
PER_REMARK = 2  # of those, the most that are judged; and the nearest in meaning, if it was typed
PER_MEMORY = 2  # the most remarks of one turn or pasted text that one memory is judged beside
PER_TURN = 8
TYPED_FROM_COSINE = 0.4
UNLIKELY_FROM = 0.25  # the suspicion that is needed where endings are rare


@dataclass(frozen=True)
class Ending:
    turn: Turn
    remark: Remark
    thought: Thought
    succeeds: bool  # the remark is the user's new choice, and takes its place


class Endings:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models

    def found(
        self, project: Project, turns: Sequence[Turn], work: Sequence[Exchange], but_of: str = ""
    ) -> Iterator[Ending]:
        """Of any conversation's memories `but_of` one: by `turns` in the order said, then by the `work` in them.

        A turn is judged when it is asked for, so what the caller has ended by then is not judged again.
        """
        suspects, touched = [], defaultdict[Turn, list[Record]](list)
        with suppress(ModelError):  # `doctor` tells of it
            corpus = StoreCorpus(self._store, project.ids, Filters(COMPARED_KINDS))
            suspects = [(turn, self._suspects(corpus, turn, touched[turn])) for turn in turns]
        for turn, pairs in suspects:
            if not (pairs := [pair for pair in pairs if self._open(project, pair[1], turn, but_of)]):
                continue
            verdicts = self._models.judge.compare([(record.text, remark.text) for remark, record in pairs])
            for (remark, record), verdict in zip(pairs, verdicts, strict=True):
                if not (thought := self._open(project, record, turn, but_of)):
                    continue
                passing = is_passing(record.kind, record.text)
                if verdict.relation == "replaces" and remark.typed and record.kind != "task":
                    yield Ending(turn, remark, thought, True)
                elif verdict.relation == "replaces" or (verdict.relation == "finishes" and passing):
                    yield Ending(turn, remark, thought, False)
        with suppress(ModelError):
            for exchange in work:
                for record in {one.id: one for turn in exchange.turns for one in touched[turn]}.values():
                    yield from self._overtaken(project, exchange, record, but_of)

    def _overtaken(self, project: Project, exchange: Exchange, record: Record, but_of: str) -> Iterator[Ending]:
        """This is a guess, so it leaves alone what someone stored or pinned on purpose, or has just said again."""
        memory = Memory(record.text, record.kind, record.by_user, record.at, record.conversation)
        began = exchange.turns[0].at
        if record.pinned or record.at >= began or not may_be_overtaken(record.kind, record.text, record.by_user):
            return
        telling = exchange.ending(memory, self._models.judge, shipped_weights())
        if telling and (thought := self._open(project, record, telling[0], but_of)):
            said = [one.body for one in thought.standing]
            if all(
                one.captured and one.at < began and may_be_overtaken(one.kind, one.text, one.by_user) for one in said
            ):
                yield Ending(*telling, thought, False)

    def _open(self, project: Project, record: Record, turn: Turn, but_of: str) -> Thought | None:
        """The thought, if the turn may yet end it."""
        thought = self._store.thought(project.ids, record.id)
        earlier = [said.body.conversation for said in thought.standing if said.body.at < turn.at]
        if not earlier or (but_of and set(earlier) == {but_of}):
            return None
        if any(act.body.thought == thought.id and act.body.branch == turn.branch for act in thought.deferred):
            return None  # it has ended on this branch
        return thought

    def _suspects(self, corpus: StoreCorpus, turn: Turn, touched: list[Record]) -> list[tuple[Remark, Record]]:
        """Adds to `touched` each memory that shares a remark's words."""
        scored = []
        for remark in remarks(turn):
            numbers = [number for number, _ in self._store.words.search(remark.text, corpus.scopes(), LOOKED_UP)]
            alike = [(suspicion(one.text, remark), one) for one in _endable(corpus, numbers, turn, remark)]
            touched += [one for _, one in alike]
            near = _endable(corpus, self._near(corpus, remark), turn, remark)[:1] if remark.typed else []
            chosen = {one.id: (SUSPECT_FROM, one) for one in near}
            for place, (score, one) in enumerate(sorted(alike, key=lambda pair: -pair[0])[:PER_REMARK]):
                likely = is_passing(one.kind, one.text) or (remark.typed and not place)
                if score >= (SUSPECT_FROM if likely else UNLIKELY_FROM):
                    chosen[one.id] = score, one
            scored += [(score, remark, one) for score, one in chosen.values()]
        pairs, judged = [], Counter[bytes]()
        for _, remark, record in sorted(scored, key=lambda one: -one[0]):
            judged[record.id] += 1
            if judged[record.id] <= PER_MEMORY:
                pairs.append((remark, record))
        return pairs[:PER_TURN]

    def _near(self, corpus: StoreCorpus, remark: Remark) -> list[int]:
        """A change of mind often names only the new choice, and so shares no word with the old."""
        if not (self._store.vectors and (vectors := list(self._models.vectors([remark.text]).values()))):
            return []
        query = restore(vectors, self._store.encoding.dimension)[0]
        return corpus.nearest(query, LOOKED_UP, TYPED_FROM_COSINE)


def _endable(corpus: StoreCorpus, numbers: list[int], turn: Turn, remark: Remark) -> list[Record]:
    """Of what a person said, an agent's words end only a passing state; so do words that the user pasted."""
    records = (corpus.stored[item.number].record for item in corpus.items(numbers))
    return [
        one
        for one in records
        if one.first_said < turn.at and (remark.typed or not one.by_user or is_passing(one.kind, one.text))
    ]
