"""Why a peer is not linked: at which stage it failed, and what to do."""

import sys
from typing import NamedTuple

from ck_node.federation.pairing import REVOKED_ADVICE


class Problem(NamedTuple):
    stage: str  # "finding", "dialling" or "trust"
    cause: str
    advice: str


NOT_FOUND = Problem(
    "finding",
    "no address is known for it",
    "start it on this network, or add its host:port to the `peers` setting",
)
NOT_NEEDED = Problem("dialling", "this node has links enough, and reaches it through them", "nothing is wrong")
NOT_YET = Problem("dialling", "it is being dialled", "wait a moment")
NOT_TOLD = Problem("dialling", "it has not heard that this node left", "keep this node running until it has")
REFUSALS = {
    "unknown": Problem(
        "trust",
        "it does not know this node",
        "if it lost its state, restore it or invite it again; else wait until a member that knows both is online",
    ),
    "revoked": Problem("trust", "it refuses this node, which was revoked", REVOKED_ADVICE),
    "left": Problem("trust", "it refuses this node, which left the team", "ask for a new invite to come back"),
    "protocol": Problem("trust", "it speaks no protocol version that this node speaks", "upgrade the older ck-node"),
    "limit": Problem("trust", "it ended the link over a malformed frame", "see both logs, and upgrade both nodes"),
    "busy": Problem("dialling", "it has as many links as it takes", "nothing: other members pass its entries on"),
}


# macOS tells a process to which it denies the local network that there is no route, and drops its multicast. It may
# deny a launchd job what it allows the same program in a terminal.
NO_ROUTE_ON_MACOS = "no route, perhaps because macOS's Local Network privacy denies it"
ALLOW_ON_MACOS = (
    "allow Python under System Settings > Privacy & Security > Local Network; "
    "if it is not listed, run `ck-node stop`, then any command in Terminal"
)


def not_found() -> Problem:
    if sys.platform == "darwin":
        cause = f"{NOT_FOUND.cause}, perhaps because macOS's Local Network privacy hides it"
        return NOT_FOUND._replace(cause=cause, advice=f"{NOT_FOUND.advice}; or {ALLOW_ON_MACOS}")
    return NOT_FOUND


def advised(what_happened: str, usually: str) -> str:
    return f"check that it is on this network, and {ALLOW_ON_MACOS}" if NO_ROUTE_ON_MACOS in what_happened else usually


def unanswered(what_happened: str) -> Problem:
    advice = "start it (`ck-node service install` keeps it running), and let one side's port through its firewall"
    return Problem("dialling", what_happened, advised(what_happened, advice))
