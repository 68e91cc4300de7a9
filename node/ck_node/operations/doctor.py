"""The checks that only the daemon can make."""

import secrets
import time
from collections.abc import Iterator

from ck_node import results
from ck_node.federation.service import Federation
from ck_node.machine import settings, times
from ck_node.machine.checks import check, failure
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json
from ck_node.memory.models import Models
from ck_node.memory.transcripts import Transcripts
from ck_node.operations.table import Call, operation
from ck_node.store import Store
from ck_retrieval.words import IndexDamaged

PROBES = ("The server is down.", "The service has an outage.", "She planted tulips.")  # two alike, and one unlike
SMALL_STORE_RECORDS = 20_000
REPAIR = "run `ck-node stop`, then `ck-node repair`"
REINSTALL = "reinstall ck-node, then run `ck-node stop`"


def _store(store: Store) -> Iterator[Json]:
    nonce = secrets.token_hex(8)
    with store.writing() as write:
        store.table("doctor").put("probe", nonce, write.batch)
    if store.table("doctor").get("probe") == nonce:
        yield check("store", "a write was synced and read back")
    else:
        yield check("store", "a write was not read back", REPAIR, fatal=True)


def _checksums(store: Store, thorough: bool) -> Iterator[Json]:
    if not thorough:
        yield check("checksums", "not read, as the store is large; `ck-node doctor --thorough` reads them")
        return
    try:
        yield check("checksums", f"all {store.verify()} rows are whole")
    except CkError as error:
        yield failure("checksums", error, REPAIR)


def _indexes(store: Store, thorough: bool) -> Iterator[Json]:
    """Writes wait while the store is listed, so without `thorough` the indexes are only held against each other."""
    stored, listed, worded, embedded, indexed = store.tally(thorough)
    if stored == listed and worded == len(stored) and indexed == embedded:
        yield check(
            "indexes",
            f"they agree{' with the store' * thorough} on {counted(len(stored), 'record')}, {embedded} with vectors",
        )
    else:
        found = f"the store has {len(stored)} records and {embedded} vectors; the indexes have {len(listed)} listed, "
        remedy = f"run `ck-node stop` and delete {store.home.index}, which is then rebuilt"
        yield check("indexes", f"{found}{worded} by words and {indexed} by meaning", remedy, fatal=True)


def _models(models: Models) -> Iterator[Json]:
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


def _capture(call: Call, home: Home, transcripts: Transcripts) -> Iterator[Json]:
    status, project = transcripts.status(), call.project
    if failed := status["failed"]:
        detail = f"{len(failed)} failed and will be tried again; the first: {failed[0]['error']}"
        yield check("queue", detail, "correct that, then run `ck-node capture`")
    else:
        yield check("queue", f"{status['queued']} waiting")
    if not project.on:
        return
    if not settings.load(home, project.root).capture:
        yield check("capture", "turned off by the `capture` setting")
    elif status["last"]:
        skipped = f"; unreadable records were skipped, lately {status['skipped'][-1]}" if status["skipped"] else ""
        yield check("capture", f"last {times.age(time.time() - status['last'])}{skipped}")
    elif past := len(transcripts.past(project)):
        yield check(
            "capture", f"never, though this project has {counted(past, 'conversation')}", "run `ck-node capture`"
        )
    else:
        yield check("capture", "no conversation yet")


def _project(call: Call) -> Iterator[Json]:
    project = call.project
    if project.on:
        yield check("project", f"{project.id} is opted in")
    else:
        yield check("project", f"{project.root} is not opted in", "run `ck-node init` there")


def _peers(federation: Federation) -> Iterator[Json]:
    from ck_node.federation.problems import NOT_NEEDED, Problem  # federation's libraries load only when needed

    report = federation.peers()
    for found in report["problems"]:
        yield failure("peers", found, "see `ck-node peers`", fatal=False)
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
def doctor(
    call: Call,
    home: Home,
    store: Store,
    federation: Federation,
    models: Models,
    transcripts: Transcripts,
    /,
    thorough: bool = False,
) -> results.Checks:
    """`thorough` reads the whole store, as is always done for a small one."""
    thorough = thorough or store.catalog.count(evidence=True) <= SMALL_STORE_RECORDS
    parts = {
        "store": _store(store),
        "checksums": _checksums(store, thorough),
        "indexes": _indexes(store, thorough),
        "models": _models(models),
        "project": _project(call),
        "capture": _capture(call, home, transcripts),
        "peers": _peers(federation),
    }
    checks: list[Json] = []
    for name, found in parts.items():
        try:
            checks.extend(found)
        except (CkError, IndexDamaged, OSError) as error:  # one failure hides no other check
            checks.append(failure(name, error, "run `ck-node stop`, then `ck-node doctor` again"))
    return {"checks": checks}
