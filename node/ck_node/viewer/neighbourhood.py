"""A thought's neighbours as a small graph: what was stated about it, then what any node can derive."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ck_crdt.view import Thought
from ck_node import results
from ck_node.machine.rows import Json
from ck_node.memory.corpus import Filters
from ck_node.memory.presenting import Presenter
from ck_node.memory.recalling import Recaller
from ck_node.store import EVIDENCE, Store, Stored
from ck_retrieval.subgraph import SIMILAR_COSINE

MAX_NODES = 15  # more cannot be read at a glance
DERIVED_UP_TO_NODES = 9  # derived links only fill a graph that has room
FOUND_EACH = 2  # by file, and by likeness
LABEL_CHARACTERS = 200
FOLLOWED = ("because", "replaces")  # relations that are also followed from a neighbour


class Edge(NamedTuple):
    source: bytes
    target: bytes
    relation: str
    words: str = ""


class Neighbourhood:
    def __init__(self, store: Store, recaller: Recaller, projects: Sequence[str]) -> None:
        self._store, self._recaller, self._projects = store, recaller, projects
        self._presenter = Presenter(store, projects)
        self._nodes: dict[bytes, Json] = {}
        self._edges: dict[frozenset[bytes], Json] = {}  # the first, and so the most telling, between two nodes
        self._left_out: set[bytes] = set()

    def around(self, stored: Stored) -> results.Graph:
        """The first node is the thought itself. `more` counts the neighbours that there was no room for."""
        centre = self._presenter.thought(stored.record.id)
        self._nodes[centre.id] = _node(self._presenter, centre, stored.record.text, 0)
        for rival in self._presenter.rivals(centre):
            self._add(Edge(centre.id, rival.id, "contradicts"), 1)
        for edge in _stated(centre):
            self._add(edge, 1)
        for neighbour in list(self._nodes)[1:]:
            for edge in _stated(self._presenter.thought(neighbour)):
                if edge.relation in FOLLOWED and edge.source == neighbour:
                    self._add(edge, 2)
        derived = self._derived(stored)
        while len(self._nodes) < DERIVED_UP_TO_NODES and (found := next(derived, None)):
            if found.target not in self._nodes:
                self._add(found, 1, derived=True)
        return {"nodes": list(self._nodes.values()), "edges": list(self._edges.values()), "more": len(self._left_out)}

    def _add(self, edge: Edge, depth: int, derived: bool = False) -> None:
        if edge.source == edge.target:
            return
        other = edge.target if edge.source in self._nodes else edge.source
        if other not in self._nodes:
            if len(self._nodes) >= MAX_NODES:
                self._left_out.add(other)
                return
            thought = self._presenter.thought(other)
            if not thought.statements and not edge.words:  # forgotten, or kept from this node
                return
            self._nodes[other] = _node(self._presenter, thought, edge.words, depth)
        ends = {"source": edge.source.hex(), "target": edge.target.hex()}
        shown = ends | {"relation": edge.relation, "words": edge.words[:LABEL_CHARACTERS], "derived": derived}
        self._edges.setdefault(frozenset(edge[:2]), shown)

    def _derived(self, stored: Stored) -> Iterator[Edge]:
        record = stored.record
        for file in record.files[:1]:
            ranking, corpus = self._recaller.search(self._projects, record.text, FOUND_EACH + 1, Filters(file=file))
            yield from (Edge(record.id, corpus.stored[h.item.number].record.id, "file", file) for h in ranking.hits)
        for relation, number in zip(("previous", "next"), self._store.records.beside()(stored), strict=True):
            if number and (other := self._store.records.get(number)) and other.record.kind != EVIDENCE:
                yield Edge(record.id, other.record.id, relation)
        ranking, corpus = self._recaller.search(self._projects, record.text, FOUND_EACH + 1)
        for hit in ranking.hits:
            if max(hit.stages["meaning"], hit.stages["cover"]) >= SIMILAR_COSINE:
                yield Edge(record.id, corpus.stored[hit.item.number].record.id, "similar")


def _stated(thought: Thought) -> Iterator[Edge]:
    for replacement in (signed.body for signed in (*thought.replaced_by, *thought.replaces)):
        if replacement.by:
            yield Edge(replacement.by, replacement.thought, "replaces")
    for reason in sorted((signed.body for signed in thought.reasons), key=lambda one: one.relation == "relates"):
        yield Edge(reason.source, reason.target, reason.relation, reason.words)


def _node(presenter: Presenter, thought: Thought, words: str, depth: int) -> Json:
    """A reason may point at words that nobody stated as a thought. Such a node has no kind."""
    text, kind = (thought.text, thought.lead.body.kind) if thought.statements else (words, None)
    if kind and (team := presenter.bounds.other_team(thought.lead)):
        text = f"{team}: {text}"
    shown = {"id": thought.id.hex(), "text": text[:LABEL_CHARACTERS], "kind": kind, "depth": depth}
    return shown | {"current": thought.current or not kind}
