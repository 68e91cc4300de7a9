"""Tools that add to memory, or hide from it. An agent can neither forget nor choose a wider audience."""

from collections.abc import Sequence
from typing import Literal

from ck_node.agents.lines import SHORT_ID, name
from ck_node.client import Connection
from ck_node.mcp.table import tool
from ck_node.mcp.tools.reading import hit_line

Kind = Literal[
    "decision", "hard_constraint", "soft_constraint", "dead_end", "fact", "task", "assumption", "danger_zone"
]


@tool(read_only=False)
def remember(
    daemon: Connection,
    text: str,
    kind: Kind = "decision",
    why: str = "",
    files: Sequence[str] | str = (),
    replaces: Sequence[str] | str = (),
    instead: str = "",
    risk: str = "",
    verify: str = "",
    audience: Literal["", "local", "me"] = "",
) -> list[str]:
    """Store one thing that later conversations should know, as a sentence that stands alone, with its reason.

    `replaces` takes the ids of thoughts that this ends. `instead` is the alternative passed over or, for a dead end
    or danger zone, what to do instead. A danger zone guards its `files`. An assumption takes `risk` and `verify`.
    `audience` keeps it to this machine (local) or this user (me).
    """
    details = {"why": why, "instead": instead, "risk": risk, "verify": verify, "audience": audience}
    result = daemon.call(
        "remember", text=text, kind=kind, files=_several(files), replaces=_several(replaces), **details
    )
    found = [f"Remembered as [{result['id'][:SHORT_ID]} for {name(result['audience'])}]."]
    found += ["A secret in it was redacted."] * result["redacted"]
    for label, key in (("It replaces:", "replaced"), ("It conflicts with:", "contradicts")):
        found += [label, *map(hit_line, result[key])] if result[key] else []
    return found


@tool(read_only=False)
def link(
    daemon: Connection,
    source: str,
    target: str,
    relation: Literal["because", "contradicts", "instead_of", "refines", "relates"] = "relates",
    why: str = "",
) -> list[str]:
    """Record how two thoughts are related, by their ids. It reads: source, relation, target."""
    result = daemon.call("link", source=source, target=target, relation=relation, why=why)
    return [f"Linked: {result['source'][:SHORT_ID]} {relation} {result['target'][:SHORT_ID]}."]


@tool(read_only=False)
def archive(daemon: Connection, id: str) -> list[str]:
    """Hide a thought that is wrong or no longer matters, or a task that is done. A person can undo it."""
    return ["Archived:", hit_line(daemon.call("archive", thought=id))]


def _several(given: Sequence[str] | str) -> list[str]:
    return list(filter(None, [given] if isinstance(given, str) else given))
