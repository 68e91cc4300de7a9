"""The checks that only the daemon can make."""

import secrets
import time
from collections.abc import Iterator

from ck_node import settings, times
from ck_node.checks import check, failure
from ck_node.errors import CkError
from ck_node.operations.table import Call, operation, perform
from ck_node.rows import Json
from ck_node.store.catalog import Flag
from ck_node.store.database import COLD, HOT
from ck_retrieval.words import IndexDamaged

PROBES = ("The server is down.", "The service has an outage.", "She planted tulips.")  # two alike, and one unlike
SMALL_STORE_RECORDS = 20_000
REPAIR = "run `ck-node stop`, then `ck-node repair`"
REINSTALL = "reinstall ck-node, then run `ck-node stop`"


def _store(call: Call) -> Iterator[Json]:
    store, nonce = call.node.store, secrets.token_hex(8)
    with store.writing() as write:
        store.table("doctor").put("probe", nonce, write.batch)
    if store.table("doctor").get("probe") == nonce:
        yield check("store", "a write was synced and read back")
    else:
        yield check("store", "a write was not read back", REPAIR, fatal=True)


def _checksums(call: Call, thorough: bool) -> Iterator[Json]:
    if not thorough:
        yield check("checksums", "not read, as the store is large; `ck-node doctor --thorough` reads them")
        return
    try:
        yield check("checksums", f"all {call.node.store.database.verify()} rows are whole")
    except CkError as error:
        yield failure("checksums", error, REPAIR)


def _indexes(call: Call, thorough: bool) -> Iterator[Json]:
    """Writes wait while the store is listed, so without `thorough` the indexes are only held against each other."""
    store = call.node.store
    with store.lock:
        listed, worded = set(store.caches.catalog.numbers(evidence=True)), store.caches.words.count()
        keys = (key for family in (HOT, COLD) for key, _ in store.database.scan(family))
        stored = set(map(int.from_bytes, keys)) if thorough else listed
        embedded = store.caches.catalog.count(flags=Flag.VECTOR, evidence=True)
        indexed = sum(map(store.caches.vectors.count, (False, True))) if store.caches.vectors else 0
    if stored == listed and worded == len(stored) and indexed == embedded:
        yield check(
            "indexes", f"they agree{' with the store' * thorough} on {len(stored)} records, {embedded} with vectors"
        )
    else:
        found = f"the store has {len(stored)} records and {embedded} vectors; the indexes have {len(listed)} listed, "
        remedy = f"run `ck-node stop` and delete {store.home.index}, which is then rebuilt"
        yield check("indexes", f"{found}{worded} by words and {indexed} by meaning", remedy, fatal=True)


def _models(call: Call) -> Iterator[Json]:
    models = call.node.models
    if encoder := models.encoder:
        first, alike, unlike = encoder.embed(list(PROBES))
        works = first @ alike > first @ unlike
        remedy = "delete its files so that it is fetched again, or correct the `encoder` setting"
        detail = "tells like sentences from unlike" if works else "gives meaningless vectors"
        yield check("encoder", f"{encoder.name} {detail}", "" if works else remedy, fatal=True)
    else:
        remedy = "let this machine reach Hugging Face once, or set `encoder` to a folder that holds the model"
        yield check("encoder", f"none, so recall goes by words alone: {models.encoder_problem}", remedy)
    heads = {
        "salience": models.extractor.problem,
        "supersession": models.judge.problem,
        "reranker": models.reranker_problem,
    }
    for name, problem in heads.items():
        yield check(f"{name} model", problem or "loaded", REINSTALL if problem else "")


def _capture(call: Call) -> Iterator[Json]:
    status, project = call.node.transcripts.status(), call.project
    if failed := status["failed"]:
        detail = f"{len(failed)} failed and will be tried again; the first: {failed[0]['error']}"
        yield check("queue", detail, "correct that, then run `ck-node capture`")
    else:
        yield check("queue", f"{status['queued']} waiting")
    if not project.on:
        return
    if not settings.load(call.node.home, project.root).capture:
        yield check("capture", "turned off by the `capture` setting")
    elif status["last"]:
        skipped = f"; unreadable records were skipped, lately {status['skipped'][-1]}" if status["skipped"] else ""
        yield check("capture", f"last {times.age(time.time() - status['last'])}{skipped}")
    elif past := len(call.node.transcripts.past(project)):
        yield check("capture", f"never, though this project has {past} conversations", "run `ck-node capture`")
    else:
        yield check("capture", "no conversation yet")


def _project(call: Call) -> Iterator[Json]:
    project = call.project
    if project.on:
        yield check("project", f"{project.id} is opted in")
    else:
        yield check("project", f"{project.root} is not opted in", "run `ck-node init` there")


def _peers(call: Call) -> Iterator[Json]:
    from ck_node.federation.problems import NOT_NEEDED, Problem  # federation's libraries load only when needed

    report = perform(call, "peers", {})
    for problem in report["problems"]:
        yield failure("peers", problem, "see `ck-node peers`", fatal=False)
    if not report["peers"] and not report["problems"]:
        yield check("peers", "none; `ck-node invite` pairs another machine")
    for peer in report["peers"]:
        name, problem = f"peer {peer['name']}", peer["problem"] and Problem(**peer["problem"])
        if not problem:
            yield check(name, f"{peer['state']}, " + ("in sync" if peer["in_sync"] else "syncing"))
        else:
            detail = f"{peer['state']} ({problem.stage}): {problem.cause}"
            yield check(name, detail, "" if problem == NOT_NEEDED else problem.advice)


@operation
def doctor(call: Call, thorough: bool = False) -> Json:
    """`thorough` reads the whole store, as is always done for a small one."""
    thorough = thorough or call.node.store.caches.catalog.count(evidence=True) <= SMALL_STORE_RECORDS
    parts = {
        "store": _store(call),
        "checksums": _checksums(call, thorough),
        "indexes": _indexes(call, thorough),
        "models": _models(call),
        "project": _project(call),
        "capture": _capture(call),
        "peers": _peers(call),
    }
    checks: list[Json] = []
    for name, found in parts.items():
        try:
            checks.extend(found)
        except (CkError, IndexDamaged, OSError) as error:  # one failure hides no other check
            checks.append(failure(name, error, "run `ck-node stop`, then `ck-node doctor` again"))
    return {"checks": checks}
