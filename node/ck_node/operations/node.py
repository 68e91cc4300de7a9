"""The node itself, and the projects that it serves."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event

from ck_extraction.importers import places
from ck_node import BUILD, __version__, results
from ck_node.claims.truth import Truth
from ck_node.delivery.notices import Notices
from ck_node.llm.distilling import Distiller
from ck_node.machine import settings, times
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home
from ck_node.machine.rows import Json
from ck_node.memory.consent import Consent
from ck_node.memory.cooling import Tick
from ck_node.memory.drop_folder import DropFolder
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.models import Models
from ck_node.memory.presenting import Presenter
from ck_node.memory.transcripts import Transcripts
from ck_node.operations.table import Call, operation
from ck_node.projects import Projects
from ck_node.store import EVIDENCE, FORMAT, Flag, Store


def counts(store: Store, projects: tuple[str, ...]) -> results.Counts:
    catalog, numbers = store.catalog, Presenter(store, projects).numbers()
    cold = catalog.count(numbers, Flag.COLD)
    return {"hot": catalog.count(numbers) - cold, "cold": cold, "current": catalog.count(numbers, Flag.LIVE)}


def _forgotten_by_others(call: Call, forgetter: Forgetter) -> list[Json]:
    """`still_held` marks a thought that I also said to myself alone, where an admin's forget does not reach."""
    return [
        notice | {"id": thought, "at": times.iso(notice["at"]), "still_held": bool(held.statements)}
        for thought, notice in forgetter.notices.items()
        if notice["project"] in call.project.readable
        for held in [call.presenter.thought(bytes.fromhex(thought))]
    ]


@operation
def status(
    call: Call,
    home: Home,
    store: Store,
    distiller: Distiller,
    drop_folder: DropFolder,
    forgetter: Forgetter,
    models: Models,
    name: Callable[[], str],
    notices: Notices,
    transcripts: Transcripts,
    /,
) -> results.Status:
    project = call.project
    capture, catalog = transcripts.status(), store.catalog
    return {
        "node": store.own.hex(),
        "name": name(),
        "person": call.person,
        "pid": os.getpid(),
        "version": __version__,
        "build": BUILD,
        "format": FORMAT,
        "home": str(home.root),
        "encoder": models.encoder.name if models.encoder else None,
        "encoder_problem": models.encoder_problem or None,
        "without_vectors": catalog.count(without=Flag.VECTOR, evidence=True),
        "project": project.id,
        "opted_in": project.on,
        "audience": call.presenter.audience_name(project.audience),
        "thoughts": counts(store, project.ids),
        "evidence": catalog.count(call.presenter.numbers(), kinds=[EVIDENCE]),
        "capture": capture | {"last": capture["last"] and times.iso(capture["last"])},
        "notices": list(notices.of(project).values()),
        "forgotten_by_others": _forgotten_by_others(call, forgetter),
        "not_imported": drop_folder.refused(project.readable),
        "llm_problem": distiller.problem or None,
        "disk_full": store.is_full,
    }


@operation
def identity_to_approve(call: Call, home: Home, /) -> dict[str, str | None]:
    """The identity that the project's own file asks for. It arrived by `git clone`, so it counts only once approved."""
    asked = settings.load(home, call.project.root).project_identity
    return {"identity": asked if asked and asked not in call.project.ids else None}


@operation
def init(
    call: Call,
    home: Home,
    projects: Projects,
    consent: Consent,
    on_projects_changed: Callable[[], None],
    transcripts: Transcripts,
    /,
    identity: str = "",
    local: bool = False,
) -> results.OptedIn:
    """Opt a project in. `local` keeps its writes on this machine, until `share` says otherwise."""
    if not call.cwd.is_dir():
        raise CkError(f"{call.cwd} is no folder; name the project's folder")
    consent.look()
    was_on, project = call.project.on and not call.project.changed_to, projects.opt_in(call.cwd, identity, local)
    past = transcripts.past(project)
    if not was_on:
        consent.note_history(project, (source.conversation for source in past))
    home.uninstalled.unlink(missing_ok=True)
    on_projects_changed()
    found = places.find(project.root or call.cwd, projects.roots(project), Path.home(), os.environ)
    return {
        "project": project.id,
        "root": str(project.root),
        "audience": call.presenter.audience_name(project.audience),
        "forks": projects.forks(project),
        "past_conversations": len(past),
        "importable": [{"path": str(one.path), "what": one.what} for one in found],
    }


@operation
def off(
    call: Call, projects: Projects, consent: Consent, on_projects_changed: Callable[[], None], /
) -> results.OptedOut:
    with suppress(CkError):  # a bad setting must not keep a project on
        consent.look()
    projects.opt_out(call.project)
    on_projects_changed()
    return {"project": call.project.id, "was_on": call.project.on}


@operation
def gc(call: Call, tick: Tick, truth: Truth, /) -> results.Tidied:
    truth.settle(call.project)
    return tick.run()


@operation
def stop(stopping: Event, /) -> dict[str, int]:
    stopping.set()
    return {"pid": os.getpid()}
