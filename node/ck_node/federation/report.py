"""What `peers` says: each node that shares a circle with this one, and how the link to it stands."""

import asyncio
from contextlib import suppress

from ck_crdt.circle import Circle, Member
from ck_crdt.entries import CIRCLE, ME
from ck_node import results
from ck_node.federation import problems
from ck_node.federation.address_book import circles_by_peer
from ck_node.federation.limits import Violation
from ck_node.federation.link import Closed
from ck_node.federation.membership import describe
from ck_node.federation.network import Network
from ck_node.federation.sync import Sync
from ck_node.machine import times

FRESH_SECONDS = 2  # a peer that takes longer to answer is shown as it last was
COPIED_ADVICE = "its CK_HOME was copied; stop the copy, give it an empty CK_HOME, and invite it as a device of its own"


async def report(network: Network) -> results.Peers:
    store, syncs = network.links.intake.store, list(network.links)
    await asyncio.gather(*map(_refresh, syncs))
    circles = circles_by_peer(store, network.links.intake.address_book)
    peers = [_peer(network, shared[0].members[peer], shared) for peer, shared in circles.items()]
    found = list(network.problems.values())
    if any(sync.we_are_copied for sync in network.links):
        found.append(f"this node runs twice: {COPIED_ADVICE}")
    for address, answer in network.dialler.static.items():
        if isinstance(answer, str):
            advice = problems.advised(answer, "check its address, and that it runs")
            found.append(f"the static peer {address}: {answer}; {advice}")
        elif answer not in circles and answer != store.own:
            found.append(f"the static peer {address} is in no circle with this node; pair them with `ck-node invite`")
    return {
        "peers": sorted(peers, key=lambda peer: (peer["person"], peer["name"], peer["id"])),
        "listening": str(network.listening) if network.listening else None,
        "addresses": network.links.own_addresses,
        "problems": found,
    }


async def _refresh(sync: Sync) -> None:
    with suppress(Closed, Violation):
        if await sync.check(seconds=FRESH_SECONDS):
            sync.start_round()


def _peer(network: Network, member: Member, circles: list[Circle]) -> results.Peer:
    address_book, own = network.links.intake.address_book, network.links.intake.store.own
    sync = next((sync for sync in network.links.to(member.node) if sync.exchange.audiences()), None)
    address, found_by = next(iter(address_book.addresses(member.node).items()), (None, None))
    problem = network.dialler.problems.get(member.node, problems.NOT_YET)
    if not any(circle.is_active(own) for circle in circles):
        problem = problems.REFUSALS["revoked"] if circles[0].members[own].revoked else problems.NOT_TOLD
    described: results.Peer = {
        **describe(member),
        "state": "offline",
        "in_sync": False,
        "last_sync": times.iso(address_book.last_sync[member.node]) if member.node in address_book.last_sync else None,
        "address": address,
        "found_by": found_by,
        "own_device": any(circle.audience == ME for circle in circles),
        "teams": sorted(circle.name for circle in circles if circle.audience != ME),
        "projects": [],
        "problem": problem._asdict(),
        "copied": False,
        "dialled_by": None,
        "round_trip_ms": None,
        "clock_offset_seconds": None,
        "version": None,
        "sent_bytes": 0,
        "received_bytes": 0,
    }
    return _linked(network, sync, described) if sync else described


def _linked(network: Network, sync: Sync, offline: results.Peer) -> results.Peer:
    link, circles = sync.link, network.links.intake.store.circles
    spaces: dict[tuple[str, str], bool] = {}
    for lane, agrees in sync.lanes().items() if sync.theirs is not None else ():
        if lane.space.project != CIRCLE:
            spaces[lane.space] = spaces.get(lane.space, True) and agrees
    return offline | {
        "state": "online",
        "in_sync": sync.in_sync,
        "found_by": link.route.found_by,
        "dialled_by": "this node" if link.route.dialled else "the peer",
        "round_trip_ms": sync.round_trip and round(sync.round_trip * 1000, 2),
        "clock_offset_seconds": sync.clock_offset and round(sync.clock_offset, 2),
        "version": link.version,
        "projects": [
            {"project": project, "audience": circles[audience].name, "in_sync": agrees}
            for (project, audience), agrees in sorted(spaces.items())
        ],
        "problem": problems.Problem("trust", "it runs twice", COPIED_ADVICE)._asdict() if sync.copied else None,
        "copied": sync.copied,
        "sent_bytes": link.sent_bytes,
        "received_bytes": link.received_bytes,
        "address": _address(network, sync),
    }


def _address(network: Network, sync: Sync) -> str:
    """A peer that dialled came from a passing port, so it is shown at the one that it listens on."""
    route = sync.link.route
    host = route.address.rpartition(":")[0]
    listed = (
        one for one in network.links.intake.address_book.addresses(sync.link.peer) if one.rpartition(":")[0] == host
    )
    return route.address if route.dialled else next(listed, route.address)
