"""Tools for claims. An agent can record a shell proof, and only a person can allow it."""

from typing import Any

from ck_node.agents.lines import SHORT_ID, attribution, inert
from ck_node.api import Client
from ck_node.mcp.table import tool
from ck_node.results import Claim


def _line(claim: Claim) -> str:
    outcome = {
        "unallowed": f"not run: a person must first run `ck-node allow {claim['id'][:SHORT_ID]}` in their own terminal",
        "error": f"could not be checked: {claim['found']}",
    }.get(claim["status"], f"found {claim['found']}")
    said = f"{claim['text']} ({claim['proof']}: expected {claim['expected']}, {outcome})"
    return f"- {claim['status']}: {attribution(claim)} {inert(said)}"


@tool(read_only=False, without=("audience",))
def claim_record(daemon: Client, expect: str | int = "", **given: Any) -> list[str]:
    """Store a claim about the code with a proof. It is checked again when its files change, and reported if it breaks.

    Give `file` alone (it exists), with `symbol` (it defines it), or with `pattern` (counted as plain text, or as RE2
    if `regex`). `expect` is present or absent, or a count such as 3 or >=1. Or give a shell `command`, its expected
    output (by default, success) and the paths that it `depends` on: it runs only after a person allows it.
    """
    return ["Recorded.", _line(daemon.claim_record(expect=str(expect), **given))]


@tool(read_only=False)
def claim_check(daemon: Client, id: str = "") -> list[str]:
    """Run the proof of one claim, or of all, and list those that do not hold: expected against found."""
    claims = daemon.claim_check(claim=id)["claims"]
    others = [claim for claim in claims if claim["status"] != "passed"]
    return [f"{len(claims) - len(others)} of {len(claims)} claims hold.", *map(_line, others)]
