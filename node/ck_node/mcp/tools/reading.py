"""Tools that read memory."""

from typing import Any

from ck_node.agents.lines import ago, attribution, inert, name, quoted, said, shortened, thought_line, who
from ck_node.api import Client
from ck_node.machine.rows import Fields
from ck_node.mcp.table import tool

HIT_CHARACTERS = 700
STORY_CHARACTERS = 16_000
SHOWN_OF_EACH = 5  # statements, passages and replacements in a story
NOT_OPTED_IN = "This project is not opted in to ck-node. The user can run `ck-node init` in it."


def hit_line(hit: Fields, limit: int = HIT_CHARACTERS) -> str:
    return thought_line(shortened(hit, limit), kind=True)


@tool(read_only=True, without=("until", "evidence", "explain", "missed", "hyde"))
def recall(daemon: Client, **given: Any) -> list[str]:
    """Search the project's memory for decisions, rules, dead ends and facts, by meaning, identifier, path or error.

    `since` and `as_of` take a date or a commit; `past` includes what was replaced. A hit of the kind "evidence" is a
    passage of an earlier conversation, which nobody has confirmed.
    """
    result = daemon.recall(**given)
    nothing = "Memory holds nothing on that." if result["opted_in"] else NOT_OPTED_IN
    return [hit_line(hit) for hit in result["hits"]] or [nothing]


@tool(read_only=True)
def why(daemon: Client, id: str) -> list[str]:
    """One thought's story: who said it and where, its reasons, the dialogue it came from, and what it replaced.

    `id` is the one in brackets, or words that find the thought. Give `FILE` or `FILE:LINE` instead to learn why code is
    as it is: its commits, and what was decided while they were made.
    """
    if (origins := daemon.why_code(id))["file"]:
        return _origins(origins)
    story = daemon.why(thought=id)
    found = [hit_line(story, STORY_CHARACTERS)]
    for statement in story["statements"][-SHOWN_OF_EACH:]:
        place = "".join(
            f" {word} {inert(what)}" for word, what in (("in", statement["agent"]), ("on", statement["where"])) if what
        )
        how = "Proposed" if statement.get("accepted_proposal") else "Said"
        found.append(f"{how} by {who(statement)}{place}, {ago(statement['at'])}.")
    for label, others in (
        ("Replaces", story["replaces"]),
        ("Replaced by", story["replaced_by"]),
        ("From", story["passages"]),
    ):
        found += [f"{label}: {hit_line(other)[2:]}" for other in others[-SHOWN_OF_EACH:] if other["text"]]
    found += [f"Stops {inert(what)}." for what in story["guards"]["stops"][:SHOWN_OF_EACH]]
    if rewinds := [other for other in story["replaced_by"] if other.get("rewound")]:
        found.append(f"Undone {ago(rewinds[-1]['when'])}: the conversation was rewound to before this was said.")
    if ends := [other for other in story["replaced_by"] if not other["id"] and not other.get("rewound")]:
        commit = str(ends[-1].get("commit", ""))[:8]
        found.append(f"Ended {ago(ends[-1]['when'])}{f', by commit {name(commit)}' * bool(commit)}.")
        found += [f"It ended with: {inert(words)}" for words in [ends[-1].get("words")] if words]
    if doubt := story.get("doubt"):
        found.append(inert(doubt))
    for link in story["chain"]:
        other, relation = link["thought"], name(link["relation"]).replace("_", " ")
        if other:
            found.append(f"{'To' if link['outward'] else 'From'} ({relation}): {attribution(other)} {said(other)}")
        elif link["depth"] and link["words"]:
            found.append(f"In turn {relation}: {inert(link['words'])}")
    return found


def _origins(origins: Fields) -> list[str]:
    found = [inert(origins["file"]), *quoted("\n".join(origins["lines"][:SHOWN_OF_EACH])) * bool(origins["lines"])]
    for origin in origins["commits"]:
        made = f"Commit {origin['commit'][:8]} by {name(origin['author'])}, {ago(origin['at'])}: {origin['subject']}"
        found.append(f"## {inert(made)}" if origin["commit"] else "## Not committed")
        for one in origin["conversations"]:
            did = f"{'Edited' if one['edited'] else 'Discussed'} in {name(one['author'])}'s conversation {one['id']}"
            found.append(inert(f"{did}. {one['focus']}"))
        found += [*map(hit_line, origin["thoughts"])] or ["Memory holds nothing that was said meanwhile."]
    return found + ["## Also on this file", *map(hit_line, origins["thoughts"])] * bool(origins["thoughts"])


@tool(read_only=True)
def get_session_state(daemon: Client) -> list[str]:
    """The project's rules, danger zones, open work, decisions and dead ends, with this conversation's own state."""
    return daemon.start_block()["lines"]
