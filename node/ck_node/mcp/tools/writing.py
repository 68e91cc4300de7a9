"""Tools that add to memory, or hide from it. An agent can neither forget nor choose a wider audience."""

from collections.abc import Sequence
from typing import Any, Literal

from ck_node.agents.lines import SHORT_ID, name
from ck_node.api import Client
from ck_node.mcp.table import tool
from ck_node.mcp.tools.reading import hit_line

Kind = Literal[
    "decision", "hard_constraint", "soft_constraint", "dead_end", "fact", "task", "assumption", "danger_zone"
]
Audience = Literal["", "local", "me"]
Relation = Literal["because", "contradicts", "instead_of", "refines", "relates"]
Several = Sequence[str] | str


@tool(read_only=False, without=("everywhere",))
def remember(
    daemon: Client,
    kind: Kind = "decision",
    files: Several = (),
    replaces: Several = (),
    audience: Audience = "",
    **given: Any,
) -> list[str]:
    """Store one thing that later conversations should know, as a sentence that stands alone, with its reason.

    `replaces` takes the ids of thoughts that this ends. `instead` is the alternative passed over or, for a dead end
    or danger zone, what to do instead. A danger zone guards its `files`. An assumption takes `risk` and `verify`.
    `audience` keeps it to this machine (local) or this user (me).
    """
    result = daemon.remember(kind=kind, files=_several(files), replaces=_several(replaces), audience=audience, **given)
    found = [f"Remembered as [{result['id'][:SHORT_ID]} for {name(result['audience'])}]."]
    found += ["The team gets it once the user approves it with `ck-node review`."] * result["awaits_review"]
    found += ["A secret in it was redacted."] * result["redacted"]
    for label, others in (("It replaces:", result["replaced"]), ("It conflicts with:", result["contradicts"])):
        found += [label, *map(hit_line, others)] if others else []
    return found


@tool(read_only=False, only_adds=True)
def link(daemon: Client, relation: Relation = "relates", **given: Any) -> list[str]:
    """Record how two thoughts are related, by their ids. It reads: source, relation, target."""
    result = daemon.link(relation=relation, **given)
    return [f"Linked: {result['source'][:SHORT_ID]} {relation} {result['target'][:SHORT_ID]}."]


@tool(read_only=False)
def archive(daemon: Client, id: str) -> list[str]:
    """Hide a thought that is wrong or no longer matters, or a task that is done. A person can undo it."""
    return ["Archived:", hit_line(daemon.archive(thought=id))]


def _several(given: Several) -> list[str]:
    return list(filter(None, [given] if isinstance(given, str) else given))
