"""Tools that read memory."""

from collections.abc import Sequence

from ck_node.agents.lines import ago, attribution, inert, name, said, shortened, thought_line, who
from ck_node.client import Connection
from ck_node.mcp.table import tool
from ck_node.rows import Json

HIT_CHARACTERS = 700
STORY_CHARACTERS = 16_000
SHOWN_OF_EACH = 5  # statements, passages and replacements in a story
NOT_OPTED_IN = "This project is not opted in to ck-node. The user can run `ck-node init` in it."


def hit_line(hit: Json, limit: int = HIT_CHARACTERS) -> str:
    return thought_line(shortened(hit, limit), kind=True)


@tool(read_only=True)
def recall(
    daemon: Connection,
    query: str,
    k: int = 5,
    kinds: Sequence[str] = (),
    author: str = "",
    file: str = "",
    branch: str = "",
    since: str = "",
    as_of: str = "",
    past: bool = False,
) -> list[str]:
    """Search the project's memory for decisions, rules, dead ends and facts, by meaning, identifier, path or error.

    `since` and `as_of` take a date or a commit; `past` includes what was replaced. A hit of the kind "evidence" is a
    passage of an earlier conversation, which nobody has confirmed.
    """
    filters = {"kinds": kinds, "author": author, "file": file, "branch": branch, "since": since, "as_of": as_of}
    result = daemon.call("recall", query=query, k=k, past=past, **filters)
    nothing = "Memory holds nothing on that." if result["opted_in"] else NOT_OPTED_IN
    return [hit_line(hit) for hit in result["hits"]] or [nothing]


@tool(read_only=True)
def why(daemon: Connection, id: str) -> list[str]:
    """One thought's story: who said it and where, its reasons, the dialogue it came from, and what it replaced.

    `id` is the one in brackets, or words that find the thought.
    """
    story = daemon.call("why", thought=id)
    found = [hit_line(story, STORY_CHARACTERS)]
    for statement in story["statements"][-SHOWN_OF_EACH:]:
        place = "".join(
            f" {word} {inert(statement[key])}" for word, key in (("in", "agent"), ("on", "where")) if statement[key]
        )
        found.append(f"Said by {who(statement)}{place}, {ago(statement['at'])}.")
    for label, key in (("Replaces", "replaces"), ("Replaced by", "replaced_by"), ("From", "passages")):
        found += [f"{label}: {hit_line(other)[2:]}" for other in story[key][-SHOWN_OF_EACH:] if other["text"]]
    for link in story["chain"]:
        other, relation = link["thought"], name(link["relation"]).replace("_", " ")
        if other:
            found.append(f"{'To' if link['outward'] else 'From'} ({relation}): {attribution(other)} {said(other)}")
        elif link["depth"] and link["words"]:
            found.append(f"In turn {relation}: {inert(link['words'])}")
    return found


@tool(read_only=True)
def get_session_state(daemon: Connection) -> list[str]:
    """The project's rules, danger zones, open work, decisions and dead ends, with this conversation's own state."""
    found: list[str] = daemon.call("start_block")["lines"]
    return found
