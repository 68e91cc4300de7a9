"""Who gets a project's memory: share, unshare, the review queue, and projects with their aliases."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ck_crdt.circle import Circle
from ck_crdt.entries import GLOBAL, ME, Draft, Space
from ck_crdt.view import Thought
from ck_node.codec import MAX_NAME_BYTES
from ck_node.errors import CkError
from ck_node.git import normalise_remote
from ck_node.memory.capturing import AWAITS_REVIEW
from ck_node.memory.publishing import awaits_review
from ck_node.memory.stating import KEPT
from ck_node.operations.node import counts
from ck_node.operations.table import Call, operation
from ck_node.projects import ALIAS, AUDIENCE, ROOT_COMMIT
from ck_node.rows import Json

PREVIEWED = 1000  # thoughts that `share --existing` lists


def team_named(call: Call, name: str) -> Circle:
    """One of this node's teams, by its name or the start of its id."""
    teams = call.node.federation.membership.teams()
    found = [team for team in teams if team.name == name or (len(name) > 4 and team.audience.startswith(name))]
    if len(found) > 1:
        raise CkError(f"several teams are called {name}; give one's id: {', '.join(t.audience[:9] for t in found)}")
    if not found:
        known = f"use one of {', '.join(team.name for team in teams)}" if teams else "`team create` or `join` one"
        raise CkError(f"this node is in no team called {name[:60]!r}; {known}")
    return found[0]


def _previewed(call: Call, thought: Thought, team: str) -> Json:
    reasons = call.node.publisher.reasons(call.project, thought, team)
    return call.presenter.brief(thought) | {"reasons": [{"relation": r.relation, "words": r.words} for r in reasons]}


@operation
def share(call: Call, team: str, existing: bool = False, dry_run: bool = False) -> Json:
    """From now on the project's writes go to the team. `existing` also publishes what went to `me` before."""
    call.require_person("share a project")
    node, project, circle = call.node, call.writable(), team_named(call, team)
    planned = node.publisher.plan(project, circle.audience) if existing else []
    shown = [_previewed(call, call.presenter.thought(one), circle.audience) for one in planned[:PREVIEWED]]
    if not dry_run:
        there, projects = Space(project.id, circle.audience), node.projects
        names = [ROOT_COMMIT, *(ALIAS + alias for alias in project.ids[1:])]
        drafts = [projects.draft(there, name, value) for name in names if (value := projects.setting(project.id, name))]
        node.store.write([projects.draft(Space(project.id, ME), AUDIENCE, circle.audience), *drafts])
        projects.end_local(project)
        node.publisher.publish(project, circle.audience, planned, progress=lambda *at: call.progress("Sharing", *at))
    return {"project": project.id, "team": circle.name, "published": len(planned), "thoughts": shown}


@operation
def unshare(call: Call) -> Json:
    """From now on the project's writes go to `me`. What a team already has stays with it."""
    call.require_person("unshare a project")
    project, projects = call.writable(), call.node.projects
    call.node.store.write(projects.draft(Space(member, ME), AUDIENCE, ME) for member in project.ids)
    projects.end_local(project)
    return {"project": project.id, "audience": ME}


@operation
def review(call: Call) -> Json:
    queue = sorted(call.node.publisher.queue(call.project), key=lambda held: held[0].lead.body.at)
    circles = call.node.store.circles
    return {"queue": [call.presenter.brief(one) | {"team": circles[team].name} for one, team in queue]}


def _keeping(thought: Thought) -> Iterator[Draft]:
    """Its held statements once more, as if said with `--me`, so that all my devices hear of the rejection.

    Each keeps its id, and so stays one occasion. It is dated an instant earlier, since the earliest copy speaks for it.
    """
    for said in (said for said in thought.statements if ME in said.audiences and awaits_review(said.body)):
        details = {name: value for name, value in said.body.details.items() if name != AWAITS_REVIEW} | {KEPT: ME}
        kept, entry = replace(said.body, details=details, at=math.nextafter(said.body.at, 0)), said.entries[0]
        yield Draft(Space(entry.space.project, ME), kept, entry.after)


@operation
def review_settle(call: Call, approve: bool, thoughts: Sequence[str] = (), everything: bool = False) -> Json:
    """Approve captures for their team, or keep them with `me`."""
    call.require_person("review captures")
    publisher, project = call.node.publisher, call.project
    queue = {thought.id: team for thought, team in publisher.queue(project)}
    chosen = list(queue) if everything else [call.presenter.find_thought(prefix).id for prefix in thoughts]
    if not chosen and not everything:
        raise CkError("name the thoughts, or give --all")
    if stray := next((thought for thought in chosen if thought not in queue), None):
        raise CkError(f"{stray.hex()[:8]} does not await review; `ck-node review` lists those that do")
    if not approve:
        call.node.store.write(draft for thought in chosen for draft in _keeping(call.presenter.thought(thought)))
    for team in {queue[thought] for thought in chosen} if approve else ():
        audience = team_named(call, team).audience
        publisher.publish(project, audience, [thought for thought in chosen if queue[thought] == team], awaits_review)
    publisher.dequeue(project, chosen)
    return {"approved" if approve else "rejected": [thought.hex() for thought in chosen]}


@operation
def projects(call: Call) -> Json:
    registry, lanes, found = call.node.projects, call.node.store.shelf.lanes(), []
    for project in map(registry.named, registry.known()):
        held = {lane.space.audience for lane in lanes if lane.space.project in project.ids}
        found.append(
            {
                "id": project.id,
                "name": project.name,
                "opted_in": project.on,
                "here": not call.project_id and project.id == call.project.id,
                "aliases": list(project.ids[1:]),
                "audience": call.presenter.audience_name(project.audience),
                "audiences": sorted(map(call.presenter.audience_name, held)),
                "checkouts": list(map(str, registry.roots(project))),
                "forks": registry.forks(project),
                "thoughts": counts(call, project.ids),
            }
        )
    return {"projects": found}


@operation
def project_link(call: Call, other: str, retract: bool = False) -> Json:
    """Read another project's memory as this one's. `other` is its id, its remote, or a folder of it."""
    call.require_person("link projects")
    registry, project = call.node.projects, call.writable()
    if other not in registry.known():
        folder = call.path(other)
        other = normalise_remote(other) or (registry.at(folder).id if folder.is_dir() else other)
    if other in ("", GLOBAL, project.id) or len(other.encode()) > MAX_NAME_BYTES:
        raise CkError("name another project; `ck-node projects` lists them")
    if other not in registry.known() and "/" not in other:
        raise CkError(f"{other[:60]!r} is no project, remote or folder; `ck-node projects` lists the projects")
    links = [(project.id, other), (other, project.id)]
    if retract and not (links := [(one, two) for one, two in links if registry.setting(one, ALIAS + two)]):
        raise CkError(f"{other} is not linked to this project; `ck-node projects` lists its aliases")
    call.node.store.write(
        registry.draft(Space(owner, project.audience), ALIAS + alias, "" if retract else "linked")
        for owner, alias in (links if retract else links[:1])
    )
    return {"project": project.id, "aliases": list(registry.named(project.id).ids[1:])}
