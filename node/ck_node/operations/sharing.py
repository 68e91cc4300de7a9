"""Who gets a project's memory: share, unshare, the review queue, and projects with their aliases."""

from collections.abc import Sequence

from ck_crdt.circle import Circle
from ck_crdt.entries import GLOBAL, LOCAL, ME, Space
from ck_crdt.view import Thought
from ck_node import results
from ck_node.editing.verdicts import Verdicts
from ck_node.federation.service import Federation
from ck_node.machine.errors import CkError
from ck_node.memory.consent import Consent
from ck_node.memory.publishing import Publisher, awaits_review
from ck_node.operations.node import counts
from ck_node.operations.table import Call, operation
from ck_node.projects import ALIAS, AUDIENCE, ROOT_COMMIT, Projects
from ck_node.projects.remotes import name_of
from ck_node.store import Store
from ck_node.store.codec import MAX_NAME_BYTES

PREVIEWED = 1000  # thoughts that `share --existing` lists


def team_named(federation: Federation, name: str) -> Circle:
    """One of this node's teams, by its name or the start of its id."""
    teams = federation.membership.teams()
    found = [team for team in teams if team.name == name or (len(name) > 4 and team.audience.startswith(name))]
    if len(found) > 1:
        raise CkError(f"several teams are called {name}; give one's id: {', '.join(t.audience[:9] for t in found)}")
    if not found:
        known = f"use one of {', '.join(team.name for team in teams)}" if teams else "`team create` or `join` one"
        raise CkError(f"this node is in no team called {name[:60]!r}; {known}")
    return found[0]


def _previewed(call: Call, publisher: Publisher, thought: Thought, team: str) -> results.Previewed:
    reasons = publisher.reasons(call.project, thought, team)
    return {**call.presenter.brief(thought), "reasons": [{"relation": r.relation, "words": r.words} for r in reasons]}


@operation
def share(
    call: Call,
    store: Store,
    projects: Projects,
    consent: Consent,
    federation: Federation,
    publisher: Publisher,
    /,
    team: str,
    existing: bool = False,
    dry_run: bool = False,
) -> results.Shared:
    """From now on the project's writes go to the team. `existing` also publishes what went to `me` before.

    The team `me` ends `init --local`.
    """
    call.require_person("share a project")
    if team == ME:
        if not dry_run:
            unshare(call, store, projects)
            projects.end_local(call.project)
            consent.note_audiences()
        return {"project": call.project.id, "team": ME, "published": 0, "waiting": 0, "thoughts": []}
    project, circle = call.writable(), team_named(federation, team)
    planned, doubtful = publisher.plan(project, circle.audience) if existing else ([], [])
    shown = [_previewed(call, publisher, call.presenter.thought(one), circle.audience) for one in planned[:PREVIEWED]]
    if not dry_run:
        there = Space(project.id, circle.audience)
        aliases = set(project.ids[1:]) - projects.unconfirmed()
        names = [ROOT_COMMIT, *(ALIAS + alias for alias in sorted(aliases))]
        drafts = [projects.draft(there, name, value) for name in names if (value := projects.setting(project.id, name))]
        store.write([projects.draft(Space(project.id, ME), AUDIENCE, circle.audience), *drafts])
        projects.end_local(project)
        projects.confirm(projects.at(project.root) if project.root else project)
        consent.note_audiences()
        publisher.hold(doubtful, circle.audience)
        publisher.publish(project, circle.audience, planned, progress=lambda *at: call.progress("Sharing", *at))
    return {
        "project": project.id,
        "team": circle.name,
        "thoughts": shown,
        "published": len(planned),
        "waiting": len(doubtful),
    }


@operation
def unshare(call: Call, store: Store, projects: Projects, /) -> results.Unshared:
    """From now on the project's writes go no further than `me`. What a team already has stays with it."""
    call.require_person("unshare a project")
    project = call.writable()
    # The setting goes to my other devices, which must not learn even the name of a project that was always local.
    known = (member for member in project.ids if project.audience != LOCAL or projects.setting(member, AUDIENCE))
    store.write(projects.draft(Space(member, ME), AUDIENCE, ME) for member in known)
    return {"project": project.id, "audience": projects.named(project.id).audience}


@operation
def review_settle(
    call: Call,
    federation: Federation,
    publisher: Publisher,
    verdicts: Verdicts,
    /,
    approve: bool,
    thoughts: Sequence[str] = (),
    everything: bool = False,
) -> results.Reviewed:
    """Approve captures for their team, or keep them with `me`."""
    call.require_person("review captures")
    project = call.project
    queue = {thought.id: team for thought, team in publisher.queue(project)}
    chosen = list(queue) if everything else [call.presenter.find_thought(prefix).id for prefix in thoughts]
    if not chosen and not everything:
        raise CkError("name the thoughts, or give --all")
    if stray := next((thought for thought in chosen if thought not in queue), None):
        raise CkError(f"{stray.hex()[:8]} does not await review; `ck-node review` lists those that do")
    with verdicts.giving(project, "approve" if approve else "reject", chosen):
        if not approve:
            publisher.keep(list(map(call.presenter.thought, chosen)))
        for team in {queue[thought] for thought in chosen} if approve else ():
            audience = team_named(federation, team).audience
            publisher.publish(project, audience, [one for one in chosen if queue[one] == team], awaits_review)
        publisher.dequeue(project, chosen)
    settled = [thought.hex() for thought in chosen]
    return {"approved": settled} if approve else {"rejected": settled}


@operation
def projects(call: Call, store: Store, projects: Projects, /) -> results.Projects:
    lanes, found = store.entry_set.lanes(), list[results.Project]()
    for project in map(projects.named, projects.known()):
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
                "checkouts": list(map(str, projects.roots(project))),
                "forks": projects.forks(project),
                "thoughts": counts(store, project.ids),
            }
        )
    return {"projects": found}


@operation
def project_link(call: Call, store: Store, projects: Projects, /, other: str, retract: bool = False) -> results.Aliases:
    """Read another project's memory as this one's. `other` is its id, its remote, or a folder of it."""
    call.require_person("link projects")
    project = call.writable()
    if other not in projects.known():
        folder = call.path(other)
        other = name_of(other) or (projects.at(folder).id if folder.is_dir() else other)
    if not retract and project.changed_to and other in (project.changed_to, *project.ids):
        return {"project": project.id, "aliases": list(projects.confirm(project).ids[1:])}
    if other in ("", GLOBAL, project.id) or len(other.encode()) > MAX_NAME_BYTES:
        raise CkError("name another project; `ck-node projects` lists them")
    if other not in projects.known() and "/" not in other:
        raise CkError(f"{other[:60]!r} is no project, remote or folder; `ck-node projects` lists the projects")
    links = [(project.id, other), (other, project.id)]
    if retract and not (links := [(one, two) for one, two in links if projects.setting(one, ALIAS + two)]):
        raise CkError(f"{other} is not linked to this project; `ck-node projects` lists its aliases")
    store.write(
        projects.draft(Space(owner, project.audience), ALIAS + alias, "" if retract else "linked")
        for owner, alias in (links if retract else links[:1])
    )
    return {"project": project.id, "aliases": list(projects.named(project.id).ids[1:])}
