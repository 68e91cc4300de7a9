"""Pairing, and how the links to peers stand."""

import time
from collections.abc import Callable

from ck_crdt.entries import CIRCLE, GLOBAL, ME
from ck_node import results
from ck_node.federation.membership import describe
from ck_node.federation.pairing import REVOKED_ADVICE
from ck_node.federation.service import Federation
from ck_node.federation.tokens import read_invite
from ck_node.machine import times
from ck_node.machine.errors import CkError
from ck_node.operations.sharing import team_named
from ck_node.operations.table import Call, operation
from ck_node.projects import Projects
from ck_node.store import Store

DEVICE_INVITE_SECONDS = 3600  # it opens all of a person's memory, so it is short-lived
TEAM_INVITE_SECONDS = 86_400
MAX_INVITE_SECONDS = 30 * 86_400
SETTLE_SECONDS = 5  # a command waits so long for peers to catch up; after that they do so in the background


@operation
def peers(federation: Federation, /) -> results.Peers:
    """Each linked peer is asked for its state now, so `in_sync` is never stale."""
    return federation.peers()


def settled(holds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + SETTLE_SECONDS
    while not (held := holds()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return held


@operation
def invite(call: Call, store: Store, federation: Federation, /, team: str = "", seconds: int = 0) -> results.Invite:
    """Without a team it invites a device of my own."""
    call.require_person("invite")
    circle = team_named(federation, team) if team else store.circles[ME]
    if not circle.is_active(store.own):
        raise CkError(f"this node was revoked; {REVOKED_ADVICE}")
    if not 0 <= seconds <= MAX_INVITE_SECONDS:
        raise CkError(f"an invite lasts at most {MAX_INVITE_SECONDS // 86_400} days; choose a shorter time")
    seconds = seconds or (TEAM_INVITE_SECONDS if team else DEVICE_INVITE_SECONDS)
    made, expires = federation.invite(circle.audience, bool(team), seconds)
    return {
        "token": made.token,
        "team": circle.name if team else None,
        "expires": times.iso(int(expires)),
        "addresses": list(made.addresses),
    }


@operation
def join(call: Call, store: Store, projects: Projects, federation: Federation, /, token: str) -> results.Joined:
    call.require_person("join")
    invited = read_invite(token)
    audience = federation.join(invited)
    in_sync = settled(
        lambda: any(p["in_sync"] and p["id"] == invited.inviter.hex() for p in federation.peers()["peers"])
    )
    circle = store.circles[audience]
    held = {lane.space.project for lane in store.entry_set.lanes() if lane.space.audience == audience}
    return {
        "team": circle.name if invited.team else None,
        "inviter": describe(circle.members[invited.inviter]),
        "in_sync": in_sync,
        "projects": [{"project": one, "opted_in": projects.named(one).on} for one in sorted(held - {CIRCLE, GLOBAL})],
    }
