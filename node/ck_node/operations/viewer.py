"""The page, and what it draws. Looking is not use, so nothing here warms a thought."""

from collections.abc import Sequence

import numpy as np

from ck_crdt.entries import GLOBAL
from ck_node import results
from ck_node.claims.truth import Truth
from ck_node.delivery.telemetry import TOKENS, Telemetry
from ck_node.delivery.told import Told
from ck_node.editing.verdicts import Verdicts
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json
from ck_node.memory.cooling import Tick
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.memory.recalling import Recaller
from ck_node.operations.reading import moment
from ck_node.operations.table import Call, operation, perform
from ck_node.operations.writing import check_kind
from ck_node.projects import Projects
from ck_node.store import Flag, Store
from ck_node.viewer.neighbourhood import Neighbourhood
from ck_node.viewer.periods import by_period
from ck_node.viewer.server import Viewer

PORTS = range(1024, 65536)
MAX_PAGE = 200  # thoughts
MAX_READ = 2000  # records for one page, of which most may turn out to have been replaced by then


@operation
def ui(call: Call, projects: Projects, viewer: Viewer, /, port: int = 0) -> results.Page:
    """Serve the page, opened at the caller's project. Whoever has `url` acts as the user."""
    call.require_person("open the page")
    if port and port not in PORTS:
        raise CkError(f"the port must be from {PORTS[0]} to {PORTS[-1]}; give another --port, or none")

    def for_page(project: str, name: str, arguments: Json) -> Json:
        if project not in ("", GLOBAL, *projects.known()):
            raise CkError("this node has no such project; choose another")
        return perform(call.anew(project or GLOBAL), name, arguments)

    here = call.project.id if call.project.id in projects.known() else ""
    return {"url": viewer.open(for_page, port, here), "launcher": str(viewer.launcher)}


@operation
def neighbours(call: Call, store: Store, recaller: Recaller, /, thought: str) -> results.Graph:
    return Neighbourhood(store, recaller, call.project.readable).around(call.presenter.find(thought))


@operation
def timeline(
    call: Call,
    store: Store,
    /,
    kinds: Sequence[str] = (),
    as_of: str = "",
    past: bool = False,
    limit: int = 50,
    after: Sequence[float] = (),
) -> results.Timeline:
    """One page of memory, newest first. Its `next`, given as `after`, goes on from there whatever is written meanwhile.

    `since_ended` marks a thought that stood at `as_of` and has been replaced or archived since.
    """
    if not 1 <= limit <= MAX_PAGE or len(after) not in (0, 2):
        raise CkError(f"give a limit from 1 to {MAX_PAGE}, and as `after` only an earlier page's `next`")
    then = moment(call, as_of)
    corpus = StoreCorpus(store, call.project.readable, Filters(tuple(map(check_kind, kinds)), as_of=then, past=past))
    numbers, columns = np.flatnonzero(corpus.mask()), store.catalog.columns
    said = columns["at"][numbers]
    if then is not None:
        said = np.where(said <= then, said, columns["first_said"][numbers])
    if after:
        older = (said < after[0]) | ((said == after[0]) & (numbers < after[1]))
        numbers, said = numbers[older], said[older]
    order = np.argsort(said, kind="stable")[::-1][:MAX_READ]

    shown: dict[bytes, results.Dated] = {}  # an alias or the global project may hold the same thought
    read = 0
    while read < len(order) and len(shown) < limit:
        page = numbers[order[read : read + limit - len(shown)]].tolist()
        for stored in (corpus.stored[item.number] for item in corpus.items(page)):
            record, thought = stored.record, call.presenter.present(stored, then)
            ended = bool(thought.get("current") and not thought["archived"]) and (record.archived or not record.current)
            shown.setdefault(record.id, {**thought, "since_ended": ended})
        read += len(page)
    last = order[read - 1] if read < len(numbers) else None
    return {"thoughts": list(shown.values()), "next": None if last is None else [said[last], int(numbers[last])]}


@operation
def topic(call: Call, store: Store, tick: Tick, /, name: str, limit: int = 50, after: int = 0) -> results.Members:
    """One page of a topic's thoughts: the most typical first, then, in a large project, those outside its sample."""
    if not 1 <= limit <= MAX_PAGE or after < 0:
        raise CkError(f"give a limit from 1 to {MAX_PAGE}, and as `after` only an earlier page's `next`")
    grouped, corpus = tick.grouped(call.project), StoreCorpus(store, call.project.ids)
    if (place := next((at for at, one in enumerate(grouped.topics) if one.name == name), None)) is None:
        raise CkError("there is no such topic, as memory has been grouped anew; list the topics again")
    members, sampled = grouped.topics[place].members, [number for one in grouped.topics for number in one.members]
    others = np.setdiff1d(grouped.numbers, sampled, assume_unique=True)[::-1]
    found = list(members[after : after + limit])
    read, end = after + len(found), min(after + limit + MAX_READ, len(members) + len(others))
    while len(found) < limit and read < end:
        page = others[read - len(members) :][:MAX_PAGE].tolist()
        found += [n for n, at in zip(page, grouped.grouping.places(page, corpus), strict=True) if at == place]
        read += len(page)
    thoughts = list(map(call.presenter.present, store.records.each(found)))
    return {"thoughts": thoughts, "next": read if read < len(members) + len(others) else None}


@operation
def revision(call: Call, projects: Projects, told: Told, truth: Truth, verdicts: Verdicts, /) -> results.Revision:
    """Values that change with memory and the checkout, and with what agents are told. The page asks often."""
    return {"memory": f"{projects.version(call.project)} {truth.version} {verdicts.revision}", "told": told.revision}


@operation
def growth(call: Call, store: Store, /) -> results.Periods:
    """How many thoughts were first said in each period, by what they are now: hot, cold, or replaced or archived."""
    catalog = store.catalog
    numbers = np.flatnonzero(catalog.mask(call.presenter.numbers()))
    first, at, flags = (catalog.columns[name][numbers] for name in ("first_said", "at", "flags"))
    live, cold = flags & Flag.LIVE != 0, flags & Flag.COLD != 0
    states = {"hot": live & ~cold, "cold": live & cold, "ended": ~live}
    return by_period(np.where(first > 0, first, at), states, store.clock())


@operation
def token_use(call: Call, store: Store, telemetry: Telemetry, /) -> results.Periods:
    """The tokens that all agents used in each period."""
    rows = telemetry.responses(call.project)
    at, *tokens = np.array(rows, np.float64).reshape(-1, 1 + len(TOKENS)).T
    return by_period(at, dict(zip(TOKENS, tokens, strict=True)), store.clock())
