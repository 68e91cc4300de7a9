"""The page, and what it draws. Looking is not use, so nothing here warms a thought."""

from collections.abc import Sequence

import numpy as np

from ck_crdt.entries import GLOBAL
from ck_node.agents.telemetry import TOKENS
from ck_node.errors import CkError
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.operations.reading import moment
from ck_node.operations.table import Call, operation, perform
from ck_node.operations.writing import check_kind
from ck_node.rows import Json
from ck_node.store.catalog import Flag
from ck_node.viewer.neighbourhood import Neighbourhood
from ck_node.viewer.periods import by_period

PORTS = range(1024, 65536)
MAX_PAGE = 200  # thoughts
MAX_READ = 2000  # records for one page, of which most may turn out to have been replaced by then


@operation
def ui(call: Call, port: int = 0) -> Json:
    """Serve the page, opened at the caller's project. Whoever has `url` acts as the user."""
    call.require_person("open the page")
    if port and port not in PORTS:
        raise CkError(f"the port must be from {PORTS[0]} to {PORTS[-1]}; give another --port, or none")
    node = call.node

    def for_page(project: str, name: str, arguments: Json) -> Json:
        if project not in ("", GLOBAL, *node.projects.known()):
            raise CkError("this node has no such project; choose another")
        return perform(Call(node, node.home.root, project_id=project or GLOBAL), name, arguments)

    here = call.project.id if call.project.id in node.projects.known() else ""
    return {"url": node.viewer.open(for_page, port, here), "launcher": str(node.viewer.launcher)}


@operation
def neighbours(call: Call, thought: str) -> Json:
    return Neighbourhood(call.node.store, call.node.recaller, call.project.readable).around(
        call.presenter.find(thought)
    )


@operation
def timeline(
    call: Call,
    kinds: Sequence[str] = (),
    as_of: str = "",
    past: bool = False,
    limit: int = 50,
    after: Sequence[float] = (),
) -> Json:
    """One page of memory, newest first. Its `next`, given as `after`, goes on from there whatever is written meanwhile.

    `since_ended` marks a thought that stood at `as_of` and has been replaced or archived since.
    """
    if not 1 <= limit <= MAX_PAGE or len(after) not in (0, 2):
        raise CkError(f"give a limit from 1 to {MAX_PAGE}, and as `after` only an earlier page's `next`")
    store, then = call.node.store, moment(call, as_of)
    corpus = StoreCorpus(store, call.project.readable, Filters(tuple(map(check_kind, kinds)), as_of=then, past=past))
    numbers, columns = np.flatnonzero(corpus.mask()), store.caches.catalog.columns
    said = columns["at"][numbers]
    if then is not None:
        said = np.where(said <= then, said, columns["first_said"][numbers])
    if after:
        older = (said < after[0]) | ((said == after[0]) & (numbers < after[1]))
        numbers, said = numbers[older], said[older]
    order = np.argsort(said, kind="stable")[::-1][:MAX_READ]

    shown: dict[bytes, Json] = {}  # an alias or the global project may hold the same thought
    read = 0
    while read < len(order) and len(shown) < limit:
        page = numbers[order[read : read + limit - len(shown)]].tolist()
        for stored in (corpus.stored[item.number] for item in corpus.items(page)):
            record, thought = stored.record, call.presenter.present(stored, then)
            ended = bool(thought.get("current") and not thought["archived"]) and (record.archived or not record.current)
            shown.setdefault(record.id, thought | {"since_ended": ended})
        read += len(page)
    last = order[read - 1] if read < len(numbers) else None
    return {"thoughts": list(shown.values()), "next": None if last is None else [said[last], int(numbers[last])]}


@operation
def growth(call: Call) -> Json:
    """How many thoughts were first said in each period, by what they are now: hot, cold, or replaced or archived."""
    catalog = call.node.store.caches.catalog
    numbers = np.flatnonzero(catalog.mask(call.presenter.numbers()))
    first, at, flags = (catalog.columns[name][numbers] for name in ("first_said", "at", "flags"))
    live, cold = flags & Flag.LIVE != 0, flags & Flag.COLD != 0
    states = {"hot": live & ~cold, "cold": live & cold, "ended": ~live}
    return by_period(np.where(first > 0, first, at), states, call.node.store.clock())


@operation
def token_use(call: Call) -> Json:
    """The tokens that all agents used in each period."""
    rows = call.node.agents.telemetry.responses(call.project)
    at, *tokens = np.array(rows, np.float64).reshape(-1, 1 + len(TOKENS)).T
    return by_period(at, dict(zip(TOKENS, tokens, strict=True)), call.node.store.clock())
