"""How a thought looks in the terminal."""

import time

from ck_node import times
from ck_node.cli.terminal import Terminal
from ck_node.rows import Json

SHORT_ID = 8


def ago(at: str) -> str:
    return times.age(time.time() - (times.parse(at) or 0))


def byline(thought: Json) -> str:
    """Who said it and when. A teammate who signed for another name is named too."""
    author, signer = thought["author"], thought.get("signer")
    who = author + "'s agent" * (not thought["by_user"]) + f" via {signer}" * bool(signer and signer != author)
    return f"{who}, {ago(thought['at'])}"


def say_brief(terminal: Terminal, label: str, thought: Json, indent: int = 2) -> None:
    said = f" ({byline(thought)})" if "author" in thought else ""
    terminal.say(label, (thought["id"][:SHORT_ID], "cyan"), " ", thought["text"], (said, "dim"), indent=indent)


def say_thought(terminal: Terminal, thought: Json, kind: bool = True) -> None:
    marks = [mark for mark in ("cold", "pinned", "archived", "global") if thought.get(mark)]
    marks += ["replaced"] * (thought.get("current") is False) + ["possibly stale"] * bool(thought.get("stale"))
    marks += [f"said at {full} of context" for full in [thought.get("details", {}).get("context")] if full]
    marks += ["worded by an LLM"] * ("distilled_by" in thought.get("details", ()))
    facts = [thought["kind"].replace("_", " ")] * kind + [byline(thought), *marks]
    terminal.say((thought["id"][:SHORT_ID], "cyan"), "  ", thought["text"].replace("\n", "\n" + " " * SHORT_ID))
    indent = SHORT_ID + 2
    for reason in thought.get("reasons", ()):
        if reason["words"] not in thought["text"]:
            giver = f"{reason['by']} adds, " if "by" in reason else ""
            terminal.say(f"{giver}{reason['relation'].replace('_', ' ')}: {reason['words']}", indent=indent)
    terminal.say((", ".join(facts), "dim"), indent=indent)
    if thought.get("missing"):
        terminal.say((f"gone from this checkout: {', '.join(thought['missing'])}", "dim"), indent=indent)
    for rival in thought["conflicts"]:
        say_brief(terminal, "CONFLICT with ", rival, indent)
