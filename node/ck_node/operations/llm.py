"""The optional LLM: `ask`, and its state and meter."""

from ck_crdt.entries import LOCAL
from ck_node import settings
from ck_node.llm import asking, wire
from ck_node.memory.corpus import Filters
from ck_node.operations.reading import search
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import check_text
from ck_node.rows import Json


@operation
def ask(call: Call, question: str, k: int = 8, hyde: bool = False) -> Json:
    """An answer from current thoughts, never from evidence. If none matches, the LLM is not asked."""
    endpoint = call.node.llm
    endpoint.require_on()
    check_text(question, "question")
    vector, imagined = asking.imagine(endpoint, call.node.models.encoder, question) if hyde else (None, None)
    hits = search(call, question, k, Filters(), vector=vector)["hits"]
    allowed = hits if endpoint.is_local else list(filter(None, (_without_local(call, hit) for hit in hits)))
    nothing: Json = {"answer": None, "cited": [], "dropped_citations": 0, "given": []}
    answered = asking.answer(endpoint, question, allowed) if allowed else nothing
    return answered | {"withheld": len(hits) - len(allowed), "hyde": imagined}


def _without_local(call: Call, hit: Json) -> Json | None:
    """What was said for this machine alone goes to no endpoint on another."""
    thought = call.presenter.thought(bytes.fromhex(hit["id"]))
    shared = {reason.body.words for reason in thought.reasons if reason.audiences != {LOCAL}}
    reasons = [reason for reason in hit.get("reasons", ()) if reason["words"] in shared]
    return hit | {"reasons": reasons} if thought.audiences - {LOCAL} else None


@operation
def llm(call: Call, retry: bool = False) -> Json:
    """Makes no request itself. `retry` ends the queue's pause."""
    endpoint, distiller = call.node.llm, call.node.distiller
    chosen, today = endpoint.settings, endpoint.meter.today()
    if retry:
        distiller.retry()
    parts = wire.address(chosen.llm_url) if chosen.llm_url else None
    return {
        "on": bool(parts),
        "url": parts and parts._replace(query="", fragment="").geturl(),  # a query may hold a key
        "model": chosen.llm_model,
        "config": str(call.node.home.config),
        "not_distilling": _why_not_distilling(call),
        "queued": len(distiller.queue.jobs()),
        "problem": distiller.problem or None,
        "daily_tokens": chosen.llm_daily_tokens,
        "request_tokens": chosen.llm_request_tokens,
        "used_today": endpoint.meter.used(today),
        "today": endpoint.meter.days().get(today, {}),
        "days": endpoint.meter.days(),
    }


def _why_not_distilling(call: Call) -> str | None:
    distiller, project = call.node.distiller, call.project
    here = settings.load(call.node.home, project.root)
    causes = {
        "no LLM is set": not here.llm_url,
        "llm_distil is off": not here.llm_distil,
        "the project is not opted in": not project.on,
        "it reads evidence, which is off": not here.evidence,
        "the project is local, and the LLM is on another machine": not distiller.may_read(project.audience),
    }
    return next((cause for cause, holds in causes.items() if holds), None)
