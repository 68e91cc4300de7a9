"""How a thought looks in the terminal."""

import time

from ck_node.cli.terminal import Terminal
from ck_node.machine import times
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json

SHORT_ID = 8
SHOWN_LINES = 10


def ago(at: str) -> str:
    return times.age(time.time() - (times.parse(at) or 0))


def byline(thought: Json) -> str:
    """Who said it and when. A teammate who signed for another name is named too."""
    author, signer = thought["author"], thought.get("signer")
    who = author + "'s agent" * (not thought["by_user"])
    who += f"'s agent, accepted by {author}" * bool(thought.get("accepted_proposal"))
    who += f" via {signer}" * bool(signer and signer != author)
    who += f" from team {team}" if (team := thought.get("other_team")) else ""
    return f"{who}, {ago(thought['at'])}"


def say_brief(terminal: Terminal, label: str, thought: Json, indent: int = 2) -> None:
    said = f" ({', '.join([byline(thought), *thought.get('labels', ())])})" if "author" in thought else ""
    terminal.say(label, (thought["id"][:SHORT_ID], "cyan"), " ", thought["text"], (said, "dim"), indent=indent)


def say_guards(terminal: Terminal, guards: Json) -> None:
    for label, key in (("Stops ", "stops"), ("Warns of ", "warns")):
        for what in guards[key]:
            terminal.say(label, what, (" (as corrected)" * guards["corrected"], "dim"))
    if guards["stopped"]:
        terminal.say(f"Calls stopped on this machine: {guards['stopped']}. Made again: {guards['overridden']}.")


def say_thought(terminal: Terminal, thought: Json, kind: bool = True) -> None:
    marks = [mark for mark in ("cold", "pinned", "archived", "global") if thought.get(mark)]
    marks += ["replaced"] * (thought.get("current") is False) + ["possibly stale"] * bool(thought.get("stale"))
    marks += [f"said at {full} of context" for full in [thought.get("details", {}).get("context")] if full]
    marks += ["worded by an LLM"] * ("distilled_by" in thought.get("details", ()))
    marks += [f"settled by {person}" for person in [thought.get("settled_by")] if person]
    facts = [thought["kind"].replace("_", " ")] * kind + [byline(thought), *marks, *thought.get("labels", ())]
    terminal.say((thought["id"][:SHORT_ID], "cyan"), "  ", thought["text"].replace("\n", "\n" + " " * SHORT_ID))
    indent = SHORT_ID + 2
    for reason in thought.get("reasons", ()):
        if reason["words"] not in thought["text"]:
            giver = f"{reason['by']} adds, " if "by" in reason else ""
            terminal.say(f"{giver}{reason['relation'].replace('_', ' ')}: {reason['words']}", indent=indent)
    terminal.say((", ".join(facts), "dim"), indent=indent)
    if thought.get("doubt"):
        terminal.say(thought["doubt"], indent=indent)
    for rival in thought["conflicts"]:
        say_brief(terminal, "CONFLICT with ", rival, indent)


def say_origins(terminal: Terminal, origins: Json) -> None:
    terminal.say((origins["file"], "bold"))
    for line in origins["lines"][:SHOWN_LINES]:
        terminal.say(("| ", "dim"), line)
    for origin in origins["commits"]:
        print()
        then = f", as {origin['file']}" * (origin["file"] != origins["file"])
        made = f" {origin['subject']}", (f" ({origin['author']}, {ago(origin['at'])}{then})", "dim")
        terminal.say(
            *([("commit " + origin["commit"][:SHORT_ID], "bold"), *made] if origin["commit"] else ["Not committed"])
        )
        for one in origin["conversations"]:
            did = f"{'Edited' if one['edited'] else 'Discussed'} in {one['author']}'s conversation {one['id']}"
            terminal.say((did, "dim"), f": {one['focus']}" * bool(one["focus"]))
        for thought in origin["thoughts"]:
            say_thought(terminal, thought)
        if origin["more"]:
            terminal.say((f"{counted(origin['more'], 'more was', 'more were')} said meanwhile.", "dim"))
        elif not origin["thoughts"]:
            terminal.say(("Memory holds nothing that was said meanwhile.", "dim"))
    if origins["thoughts"]:
        print()
        terminal.say(("Also on this file", "bold"))
    for thought in origins["thoughts"]:
        say_thought(terminal, thought)
