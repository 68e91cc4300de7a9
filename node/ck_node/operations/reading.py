"""Getting things out of memory: recall, show, why and topics."""

from collections.abc import Sequence

import numpy as np

from ck_crdt.view import Thought
from ck_node import git, times
from ck_node.errors import CkError
from ck_node.llm.asking import imagine
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.memory.presenting import is_id
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import check_kind, check_text
from ck_node.rows import Json
from ck_node.store.records import EVIDENCE, SOURCE, Stored
from ck_retrieval.corpus import Vectors
from ck_retrieval.heat import decay
from ck_retrieval.recall import MAX_HITS

USED_HITS = 3  # of an explicit recall; the rest were only passed over
CHAIN_DEPTH = 4
CHAIN_LINKS = 30
TOPIC_EXAMPLES = 5


def moment(call: Call, given: str, end_of_day: bool = True) -> float | None:
    """A date, a time, or the time of a commit."""
    if not given:
        return None
    root = call.project.root
    found = times.parse(given, end_of_day) if given[4:5] == "-" else None
    if found is not None:
        found += (
            1e-6 if end_of_day else -1e-6
        )  # times are printed to the microsecond, and one given back includes itself
    elif root and (committed := git.commit_time(root, given)) is not None:
        found = committed + 0.999 * end_of_day  # git counts whole seconds
    if found is None:
        raise CkError(f"{given[:60]!r} is neither a date nor a commit of this checkout; write a date as 2026-03-31")
    return found


def search(
    call: Call, query: str, k: int, filters: Filters, explain: str | None = None, vector: Vectors | None = None
) -> Json:
    """An explicit recall, which counts as use. `explain` asks for each stage's score, and may name a missed thought."""
    if not (query := check_text(query, "query")).strip():
        raise CkError("the query is empty; say what to look for")
    if not 1 <= k <= MAX_HITS:
        raise CkError(f"k must be from 1 to {MAX_HITS}")
    ranking, corpus = call.node.recaller.search(call.project.readable, query, k, filters, vector=vector)
    hits: dict[bytes, Json] = {}  # an alias or the global project may hold the same thought
    for hit in ranking.hits:
        stored = corpus.stored[hit.item.number]
        shown = call.presenter.present(stored, filters.as_of) | {"score": round(hit.score, 4)}
        hits.setdefault(stored.record.id, shown | ({} if explain is None else {"stages": hit.stages}))
    if explain is None:
        call.node.recaller.use(hit.item.number for hit in ranking.hits[:USED_HITS] if hit.item.kind != EVIDENCE)
    missed = {"missed": ranking.missed(call.presenter.find(explain).number)} if explain else {}
    return {"hits": list(hits.values()), "opted_in": call.project.on} | missed


@operation
def recall(
    call: Call,
    query: str,
    k: int = 5,
    kinds: Sequence[str] = (),
    author: str = "",
    file: str = "",
    branch: str = "",
    since: str = "",
    until: str = "",
    as_of: str = "",
    past: bool = False,
    evidence: bool = True,
    explain: bool = False,
    missed: str = "",
    hyde: bool = False,
) -> Json:
    filters = Filters(
        kinds=tuple(map(check_kind, kinds)),
        author=author,
        file=file and (call.relative(file) if "/" in file else file),
        branch=branch,
        since=moment(call, since, end_of_day=False),
        until=moment(call, until),
        as_of=moment(call, as_of),
        past=past,
        evidence=evidence,
    )
    vector, imagined = imagine(call.node.llm, call.node.models.encoder, query) if hyde else (None, None)
    found = search(call, query, k, filters, missed if explain or missed else None, vector)
    return found | ({"hyde": imagined} if hyde else {})


@operation
def show(call: Call, kinds: Sequence[str] = (), as_of: str = "", past: bool = False, limit: int = 200) -> Json:
    """The latest `limit` thoughts, newest first."""
    if limit < 1:
        raise CkError("the limit must be at least 1")
    filters = Filters(kinds=tuple(map(check_kind, kinds)), as_of=moment(call, as_of), past=past)
    store = call.node.store
    corpus = StoreCorpus(store, call.project.readable, filters)
    numbers = np.flatnonzero(corpus.mask())
    newest = numbers[np.argsort(-store.caches.catalog.columns["at"][numbers], kind="stable")].tolist()
    shown: dict[bytes, Json] = {}
    read = 0
    while read < len(newest) and len(shown) < limit:
        page = newest[read : read + min(limit - len(shown), 500)]
        for stored in (corpus.stored[item.number] for item in corpus.items(page)):
            shown.setdefault(stored.record.id, call.presenter.present(stored, filters.as_of))
        read += len(page)
        corpus.stored.clear()
    return {"thoughts": list(shown.values()), "more": len(newest) - read, "opted_in": call.project.on}


def named(call: Call, given: str) -> Stored:
    """A thought by its id, or else the best match for some words."""
    try:
        return call.presenter.find(given)
    except CkError:
        if is_id(given) and any(character.isdigit() for character in given):
            raise
    for filters in (Filters(), Filters(past=True)):
        ranking, corpus = call.node.recaller.search(call.project.readable, check_text(given), 1, filters)
        if ranking.hits:
            return corpus.stored[ranking.hits[0].item.number]
    raise CkError(f"memory holds nothing on {given[:60]!r}; try other words, or an id from `ck-node show`")


@operation
def why(call: Call, thought: str, use: bool = True) -> Json:
    """One thought's story: who said it and where, its evidence, its history and its chain of reasons."""
    stored, presenter, store = named(call, thought), call.presenter, call.node.store
    found = presenter.thought(stored.record.id)
    sources = store.records.each([link.number for link in stored.record.links if link.relation == SOURCE])
    standing = {said.body.id for said in found.standing}

    def history(acts: Sequence[tuple[bytes, float, bool]]) -> list[Json]:
        others = ((presenter.thought(other), at, judged) for other, at, judged in acts)
        return [
            (presenter.brief(other) if other.statements else {"id": other.id.hex(), "text": ""})
            | {"when": times.iso(at), "judged": judged}
            for other, at, judged in others
        ]

    if use and found.statements:
        call.node.recaller.use([stored.number])
    return presenter.present(stored) | {
        "heat": round(float(decay(stored.record.heat, stored.record.heat_at, store.clock())), 4),
        "uses": stored.record.uses,
        "statements": [presenter.statement(said) | {"stands": said.body.id in standing} for said in found.statements],
        "passages": [presenter.present(source) for source in sources if source.record.kind == EVIDENCE],
        "replaces": history([(r.body.thought, r.body.at, r.body.judged) for r in found.replaces]),
        "replaced_by": history([(r.body.by, r.body.at, r.body.judged) for r in found.replaced_by]),
        "chain": _chain(call, found),
    }


def _chain(call: Call, first: Thought) -> list[Json]:
    """Every reason to or from a thought, then the reasons of its reasons."""
    chain: list[Json] = []
    waiting, seen = [(first, 0)], {first.id}
    for thought, depth in waiting:  # grows while it is read
        for reason in (signed.body for signed in thought.reasons):
            outward = reason.source == thought.id
            if len(chain) >= CHAIN_LINKS or (depth and not (outward and reason.relation == "because")):
                continue
            other = call.presenter.thought(reason.target if outward else reason.source)
            link = {"relation": reason.relation, "words": reason.words, "depth": depth, "outward": outward}
            ends = {"source": reason.source.hex(), "target": reason.target.hex()}
            chain.append(link | ends | {"thought": call.presenter.brief(other) if other.statements else None})
            if outward and reason.relation == "because" and other.id not in seen and depth + 1 < CHAIN_DEPTH:
                seen.add(other.id)
                waiting.append((other, depth + 1))
    return chain


@operation
def topics(call: Call) -> Json:
    store, found = call.node.store, []
    columns = store.caches.catalog.columns
    for topic in call.node.tick.topics(call.project):
        members = list(topic.members)
        heat = decay(columns["heat"][members], columns["heat_at"][members], store.clock())
        examples = [call.presenter.present(stored) for stored in store.records.each(members[:TOPIC_EXAMPLES])]
        found.append({"name": topic.name, "size": topic.size, "heat": round(heat.mean(), 4), "thoughts": examples})
    return {"topics": found}
