"""Tools that show what lies around the work: the code, related thoughts, and peers."""

from itertools import groupby
from typing import Any

from ck_node.agents.lines import ago, inert, name, quoted
from ck_node.api import Client
from ck_node.mcp.table import tool
from ck_node.mcp.tools.reading import hit_line


@tool(read_only=True)
def find_related(daemon: Client, **given: Any) -> list[str]:
    """What memory holds on a file, with the files that use it or that it uses; or what is related to a thought.

    Give one of `file`, a path, and `thought`, an id or words that find it.
    """
    result = daemon.find_related(**given)
    found = [hit_line(result["thought"])] if result["thought"] else []
    for relation, thoughts in groupby(result["thoughts"], lambda related: related["relation"]):
        found += [f"## Related: {inert(relation)}", *map(hit_line, thoughts)]
    found += [f"Related files: {inert(', '.join(result['files']))}"] * bool(result["files"])
    return found or ["Nothing is known to be related."]


@tool(read_only=True, without=("budget",))
def skeleton(daemon: Client, **given: Any) -> list[str]:
    """A file's symbols with their line numbers, or a folder's source files with the most depended on first.

    It costs far less than reading them. With `diagram`, a Mermaid flowchart of which files use which.
    """
    result = daemon.skeleton(**given)
    partial = ["Some files are still being read."] * (not result["complete"])
    if given["diagram"]:  # its labels are escaped already, and a bar before each line would spoil it
        return ["```mermaid", *result["text"].split("\n"), "```", *partial]
    return [*quoted(result["text"]), *partial] if result["text"] else ["No source code is known there."]


@tool(read_only=True)
def peers(daemon: Client) -> list[str]:
    """The other machines that share this memory, and whether what they know has arrived."""
    found = []
    for peer in daemon.peers()["peers"]:
        last = f"last synced {ago(peer['last_sync'])}" if peer["last_sync"] else "never synced"
        state = "in sync" if peer["in_sync"] and peer["state"] == "online" else last
        found.append(f"Peer {name(peer['name'])} of {name(peer['person'])}: {peer['state']}, {state}.")
    return found or ["This node has no peers."]
