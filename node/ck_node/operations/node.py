"""The node itself, and the projects that it serves."""

import os

from ck_node import __version__, settings, times
from ck_node.errors import CkError
from ck_node.memory.presenting import Presenter
from ck_node.operations.table import Call, operation
from ck_node.rows import Json
from ck_node.store.catalog import Flag
from ck_node.store.database import FORMAT
from ck_node.store.records import EVIDENCE


def counts(call: Call, projects: tuple[str, ...]) -> Json:
    catalog, numbers = call.node.store.caches.catalog, Presenter(call.node.store, projects).numbers()
    cold = catalog.count(numbers, Flag.COLD)
    return {"hot": catalog.count(numbers) - cold, "cold": cold, "current": catalog.count(numbers, Flag.LIVE)}


def _forgotten_by_others(call: Call) -> list[Json]:
    """An admin's forget stops at the team. `still_held` marks a thought that my own devices have besides."""
    return [
        notice | {"id": thought, "at": times.iso(notice["at"]), "still_held": bool(held.statements)}
        for thought, notice in call.node.forgetter.notices.items()
        if notice["project"] in call.project.readable
        for held in [call.presenter.thought(bytes.fromhex(thought))]
    ]


@operation
def status(call: Call) -> Json:
    node, project = call.node, call.project
    models, capture, catalog = node.models, node.transcripts.status(), node.store.caches.catalog
    return {
        "node": node.store.own.hex(),
        "name": node.name(),
        "person": node.person(project.root),
        "pid": os.getpid(),
        "version": __version__,
        "format": FORMAT,
        "home": str(node.home.root),
        "encoder": models.encoder.name if models.encoder else None,
        "encoder_problem": models.encoder_problem or None,
        "without_vectors": catalog.count(without=Flag.VECTOR, evidence=True),
        "project": project.id,
        "opted_in": project.on,
        "audience": call.presenter.audience_name(project.audience),
        "thoughts": counts(call, project.ids),
        "evidence": catalog.count(call.presenter.numbers(), kinds=[EVIDENCE]),
        "capture": capture | {"last": capture["last"] and times.iso(capture["last"])},
        "forgotten_by_others": _forgotten_by_others(call),
        "not_imported": node.drops.refused(project.readable),
        "llm_problem": node.distiller.problem or None,
        "disk_full": node.store.database.is_full,
    }


@operation
def identity_to_approve(call: Call) -> Json:
    """The identity that the project's own file asks for. It arrived by `git clone`, so it counts only once approved."""
    asked = settings.load(call.node.home, call.project.root).project_identity
    return {"identity": asked if asked and asked not in call.project.ids else None}


@operation
def init(call: Call, identity: str = "", local: bool = False) -> Json:
    """Opt a project in. `local` keeps its writes on this machine, until `share` or `unshare` says otherwise."""
    node = call.node
    if not call.cwd.is_dir():
        raise CkError(f"{call.cwd} is no folder; name the project's folder")
    project = node.projects.opt_in(call.cwd, identity, local)
    node.on_projects_changed()
    return {
        "project": project.id,
        "root": str(project.root),
        "audience": call.presenter.audience_name(project.audience),
        "forks": node.projects.forks(project),
        "past_conversations": len(node.transcripts.past(project)),
    }


@operation
def off(call: Call) -> Json:
    call.node.projects.opt_out(call.project)
    call.node.on_projects_changed()
    return {"project": call.project.id, "was_on": call.project.on}


@operation
def gc(call: Call) -> Json:
    return call.node.tick.run()


@operation
def stop(call: Call) -> Json:
    call.node.stopping.set()
    return {"pid": os.getpid()}
