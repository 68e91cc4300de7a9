"""Why a peer is not linked: at which stage it failed, and what to do."""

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


def unanswered(what_happened: str) -> Problem:
    advice = "start it (`ck-node service install` keeps it running), and let one side's port through its firewall"
    return Problem("dialling", what_happened, advice)
