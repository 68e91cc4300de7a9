"""The optional LLM: `ask`, and its state and meter."""

from typing import Annotated

from ck_crdt.entries import LOCAL
from ck_node import results
from ck_node.llm import asking, wire
from ck_node.llm.distilling import Distiller
from ck_node.llm.endpoint import Endpoint
from ck_node.machine import settings
from ck_node.machine.home import Home
from ck_node.memory.corpus import Filters
from ck_node.memory.models import Models
from ck_node.memory.recalling import Recaller
from ck_node.operations.reading import search
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import check_text


@operation
def ask(
    call: Call,
    llm: Endpoint,
    models: Models,
    recaller: Recaller,
    /,
    question: Annotated[str, "QUESTION..."],
    k: Annotated[int, "-k N", "how many thoughts the LLM is given at most"] = 8,
    hyde: Annotated[bool, "--hyde", "find them as `recall --hyde` does"] = False,
) -> results.Answer:
    """An answer from current thoughts, never from evidence. If none matches, the LLM is not asked."""
    llm.require_on()
    check_text(question, "question")
    vector, imagined = asking.imagine(llm, models.encoder, question) if hyde else (None, None)
    hits = search(call, recaller, question, k, Filters(), vector=vector)["hits"]
    allowed = hits if llm.is_local else list(filter(None, (_without_local(call, hit) for hit in hits)))
    nothing: results.Cited = {"answer": None, "cut": None, "cited": [], "dropped_citations": 0, "given": []}
    answered = asking.answer(llm, question, allowed) if allowed else nothing
    return {**answered, "withheld": len(hits) - len(allowed), "hyde": imagined}


def _without_local(call: Call, hit: results.Hit) -> results.Hit | None:
    """What was said for this machine alone goes to no endpoint on another."""
    thought = call.presenter.thought(bytes.fromhex(hit["id"]))
    shared = {reason.body.words for reason in thought.reasons if reason.audiences != {LOCAL}}
    reasons = [reason for reason in hit.get("reasons", ()) if reason["words"] in shared]
    return hit | {"reasons": reasons} if thought.audiences - {LOCAL} else None


@operation
def llm(call: Call, home: Home, distiller: Distiller, llm: Endpoint, /, retry: bool = False) -> results.Llm:
    """Makes no request itself. `retry` ends the queue's pause."""
    chosen, today = llm.settings, llm.meter.today()
    if retry:
        distiller.retry()
    parts = wire.address(chosen.llm_url) if chosen.llm_url else None
    return {
        "on": bool(parts),
        "url": parts._replace(query="", fragment="").geturl() if parts else None,  # a query may hold a key
        "model": chosen.llm_model,
        "config": str(home.config),
        "not_distilling": _why_not_distilling(call, home, distiller),
        "queued": len(distiller.queue.jobs()),
        "problem": distiller.problem or None,
        "daily_tokens": chosen.llm_daily_tokens,
        "request_tokens": chosen.llm_request_tokens,
        "used_today": llm.meter.used(today),
        "today": llm.meter.days().get(today, {}),
        "days": llm.meter.days(),
    }


def _why_not_distilling(call: Call, home: Home, distiller: Distiller) -> str | None:
    project = call.project
    here = settings.load(home, project.root)
    causes = {
        "no LLM is set": not here.llm_url,
        "llm_distil is off": not here.llm_distil,
        "the project is not opted in": not project.on,
        "it reads evidence, which is off": not here.evidence,
        "the project is local, and the LLM is on another machine": not distiller.may_read(project.audience),
    }
    return next((cause for cause, holds in causes.items() if holds), None)
