"""Getting things out of memory: recall, show, why and topics."""

import re
from collections.abc import Sequence
from typing import Annotated, cast

import numpy as np

from ck_crdt.thoughts import Replacement
from ck_crdt.view import Thought
from ck_extraction.importers import dates
from ck_node import results
from ck_node.delivery.mutes import Mutes
from ck_node.delivery.occasions import in_words
from ck_node.llm.asking import imagine
from ck_node.llm.endpoint import Endpoint
from ck_node.machine import git, times
from ck_node.machine.errors import CkError
from ck_node.memory import evidence
from ck_node.memory.cooling import Tick
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.memory.correcting import earlier_wordings
from ck_node.memory.models import Models
from ck_node.memory.presenting import is_id
from ck_node.memory.publishing import Publisher, rejected_from
from ck_node.memory.recalling import Recaller
from ck_node.memory.settling import unsettles
from ck_node.operations.guarding import Guarding
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import check_kind, check_text
from ck_node.store import EVIDENCE, SOURCE, Store, Stored
from ck_retrieval.corpus import Vectors
from ck_retrieval.heat import decay
from ck_retrieval.recall import MAX_HITS

USED_HITS = 3  # of an explicit recall; the rest were only passed over
CHAIN_DEPTH = 4
CHAIN_LINKS = 30
TOPIC_EXAMPLES = 5

Kinds = Annotated[Sequence[str], "--kind K", "only this kind; repeatable"]
AsOf = Annotated[str, "--as-of DATE|COMMIT", "memory as it stood then"]
Past = Annotated[bool, "--all", "also what was replaced or archived"]


def moment(call: Call, given: str, end_of_day: bool = True) -> float | None:
    """A date, a time, or the time of a commit."""
    if not given:
        return None
    root = call.project.root
    if root and given[4:5] != "-" and (committed := git.commit_time(root, given)) is not None:
        return committed + 0.999 * end_of_day  # git counts whole seconds
    cause = f"{given[:60]!r} is no date"
    if re.search(r"\b\d{4}\b", given):  # without a full year, it is more likely a mistyped tag or commit
        try:  # times are printed to the microsecond, and one given back includes itself
            return dates.seconds(given, end_of_day=end_of_day) + (1e-6 if end_of_day else -1e-6)
        except dates.BadDate as error:
            cause = error.cause
    raise CkError(f"neither a date nor a commit of this checkout ({cause}); write a date as 2026-03-31")


def _is_for_now(filters: Filters) -> bool:
    return not filters.past and filters.as_of is None and not filters.branch


def search(
    call: Call,
    recaller: Recaller,
    query: str,
    k: int,
    filters: Filters,
    explain: str | None = None,
    vector: Vectors | None = None,
) -> results.Recalled:
    """An explicit recall, which counts as use. `explain` asks for each stage's score, and may name a missed thought."""
    if not (query := check_text(query, "query")).strip():
        raise CkError("the query is empty; say what to look for")
    if not 1 <= k <= MAX_HITS:
        raise CkError(f"k must be from 1 to {MAX_HITS}")
    ranking, corpus = recaller.search(call.project.readable, query, k, filters, vector=vector)
    if _is_for_now(filters) and any(corpus.is_outdated(hit.item, query) for hit in ranking.hits):
        ranking, corpus = recaller.search(call.project.readable, query, 2 * k + 2, filters, vector=vector)
        ranking.leave_out(lambda item: corpus.is_outdated(item, query), k)
    hits: dict[bytes, results.Hit] = {}  # an alias or the global project may hold the same thought
    for hit in ranking.hits:
        stored = corpus.stored[hit.item.number]
        if _is_for_now(filters) and call.presenter.footing(stored.record.id).replaced_on:
            continue
        shown = cast(results.Hit, {**call.presenter.present(stored, filters.as_of), "score": round(hit.score, 4)})
        hits.setdefault(stored.record.id, shown if explain is None else shown | {"stages": hit.stages})
    if explain is None:
        recaller.use(hit.item.number for hit in ranking.hits[:USED_HITS] if hit.item.kind != EVIDENCE)
    found: results.Recalled = {"hits": list(hits.values()), "opted_in": call.project.on}
    return found | {"missed": ranking.missed(call.presenter.find(explain).number)} if explain else found


@operation
def recall(
    call: Call,
    llm: Endpoint,
    models: Models,
    recaller: Recaller,
    /,
    query: Annotated[str, "QUERY..."],
    k: Annotated[int, "-k N", "how many hits at most"] = 5,
    kinds: Kinds = (),
    author: Annotated[str, "--author NAME"] = "",
    file: Annotated[str, "--file PATH", "only thoughts about this file"] = "",
    branch: Annotated[str, "--branch NAME"] = "",
    since: Annotated[str, "--since DATE|COMMIT"] = "",
    until: Annotated[str, "--until DATE|COMMIT"] = "",
    as_of: AsOf = "",
    past: Past = False,
    evidence: Annotated[bool, "--no-evidence", "thoughts only, no passages of dialogue"] = True,
    explain: Annotated[bool, "--explain", "give each stage's score"] = False,
    missed: Annotated[str, "--missed ID", "explain why this thought is not among the hits"] = "",
    hyde: Annotated[bool, "--hyde", "also search by an answer that your LLM imagines"] = False,
) -> results.Recalled:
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
    vector, imagined = imagine(llm, models.encoder, query) if hyde else (None, None)
    found = search(call, recaller, query, k, filters, missed if explain or missed else None, vector)
    return found | {"hyde": imagined} if imagined else found


@operation
def show(
    call: Call,
    store: Store,
    /,
    kinds: Kinds = (),
    as_of: AsOf = "",
    past: Past = False,
    limit: Annotated[int, "--limit N", "the latest N"] = 200,
) -> results.Listed:
    """The latest `limit` thoughts, newest first."""
    if limit < 1:
        raise CkError("the limit must be at least 1")
    filters = Filters(kinds=tuple(map(check_kind, kinds)), as_of=moment(call, as_of), past=past)
    corpus = StoreCorpus(store, call.project.readable, filters)
    numbers = np.flatnonzero(corpus.mask())
    newest = numbers[np.argsort(-store.catalog.columns["at"][numbers], kind="stable")].tolist()
    shown: dict[bytes, results.Shown] = {}
    read = 0
    while read < len(newest) and len(shown) < limit:
        page = newest[read : read + min(limit - len(shown), 500)]
        for stored in (corpus.stored[item.number] for item in corpus.items(page)):
            if not (_is_for_now(filters) and call.presenter.footing(stored.record.id).is_over):
                shown.setdefault(stored.record.id, call.presenter.present(stored, filters.as_of))
        read += len(page)
        corpus.stored.clear()
    return {"thoughts": list(shown.values()), "more": len(newest) - read, "opted_in": call.project.on}


def named(call: Call, recaller: Recaller, given: str) -> Stored:
    """A thought by its id, or else the best match for some words."""
    try:
        return call.presenter.find(given)
    except CkError:
        if is_id(given) and any(character.isdigit() for character in given):
            raise
    for filters in (Filters(), Filters(past=True)):
        ranking, corpus = recaller.search(call.project.readable, check_text(given), 1, filters)
        if ranking.hits:
            return corpus.stored[ranking.hits[0].item.number]
    raise CkError(f"memory holds nothing on {given[:60]!r}; try other words, or an id from `ck-node show`")


@operation
def why(
    call: Call,
    store: Store,
    mutes: Mutes,
    publisher: Publisher,
    recaller: Recaller,
    guarding: Guarding,
    /,
    thought: Annotated[str, "ID|FILE[:LINE]|WORDS..."],
    use: bool = True,
) -> results.Story:
    """One thought's story: who said it and where, its evidence, its history and its chain of reasons."""
    stored, presenter = named(call, recaller, thought), call.presenter
    found = presenter.thought(stored.record.id)
    earlier = earlier_wordings(store, call.project.readable, found) if found.statements else []
    wordings = [stored, *presenter.by_prefixes([one.id.hex() for one in earlier])]
    links = (link for wording in wordings for link in wording.record.links if link.relation == SOURCE)
    sources = store.records.each(list(dict.fromkeys(link.number for link in links)))
    team = publisher.awaited_by(call.project, found)
    standing = {said.body.id for said in found.standing}

    here = presenter.footing(found.id).replaced_on
    ended_here = [a for a in found.deferred if (a.body.thought, a.body.by, a.body.branch) == (found.id, b"", here)]
    endings = [act.body for act in (*found.replaced_by, *ended_here) if not unsettles(act.body)]

    def history(act: Replacement, side: bytes) -> results.Succession | results.Gone:
        other, when = presenter.thought(side), times.iso(act.at)
        if other.statements:
            return results.Succession(**presenter.brief(other), when=when, judged=act.judged)
        passage = None if side else evidence.of_ending(store, call.project.ids, act, stored.record.text)
        return results.Gone(
            id=other.id.hex(),
            text="",
            when=when,
            judged=act.judged,
            rewound=act.is_rewind,
            commit=act.commit,
            conversation=act.conversation * (act.judged and not act.is_rewind),
            words=passage.record.text if passage and not act.is_rewind else "",
        )

    if use and found.statements:
        recaller.use([stored.number])
    return {
        **presenter.present(stored),
        "heat": round(float(decay(stored.record.heat, stored.record.heat_at, store.clock())), 4),
        "uses": stored.record.uses,
        "statements": [{**presenter.statement(said), "stands": said.body.id in standing} for said in found.statements],
        "passages": [presenter.present(source) for source in sources if source.record.kind == EVIDENCE],
        "replaces": [history(act.body, act.body.thought) for act in found.replaces],
        "replaced_by": [history(act, act.by) for act in endings],
        "undone": [
            {
                "other": history(act, act.by if act.thought == found.id else act.thought),
                "was_replaced": act.thought == found.id,
                "when": times.iso(retraction.at),
            }
            for act, retraction in found.undone
        ],
        "chain": _chain(call, found),
        "used": times.iso(stored.record.heat_at),
        "awaited_by": team and presenter.audience_name(team),
        "rejected": bool(rejected_from(found)),
        "not_told": list(dict.fromkeys(map(in_words, mutes.occasions(call.project, found.id)))),
        "guards": guarding.of(found),
    }


def _chain(call: Call, first: Thought) -> list[results.Link]:
    """Every reason to or from a thought, then the reasons of its reasons."""
    chain: list[results.Link] = []
    waiting, seen = [(first, 0)], {first.id}
    for thought, depth in waiting:  # grows while it is read
        for reason in (signed.body for signed in thought.reasons):
            outward = reason.source == thought.id
            if len(chain) >= CHAIN_LINKS or (depth and not (outward and reason.relation == "because")):
                continue
            other = call.presenter.thought(reason.target if outward else reason.source)
            chain.append(
                {
                    "relation": reason.relation,
                    "words": reason.words,
                    "depth": depth,
                    "outward": outward,
                    "source": reason.source.hex(),
                    "target": reason.target.hex(),
                    "thought": call.presenter.brief(other) if other.statements else None,
                }
            )
            if outward and reason.relation == "because" and other.id not in seen and depth + 1 < CHAIN_DEPTH:
                seen.add(other.id)
                waiting.append((other, depth + 1))
    return chain


@operation
def topics(call: Call, store: Store, tick: Tick, /) -> results.Topics:
    found: list[results.Topic] = []
    columns = store.catalog.columns
    for topic in tick.topics(call.project):
        members = list(topic.members)
        heat = decay(columns["heat"][members], columns["heat_at"][members], store.clock())
        examples = [call.presenter.present(stored) for stored in store.records.each(members[:TOPIC_EXAMPLES])]
        used, mean = times.iso(columns["heat_at"][members].max()), float(f"{heat.mean():.4g}")
        found.append({"name": topic.name, "size": topic.size, "heat": mean, "used": used, "thoughts": examples})
    return {"topics": found}
