"""Seeing what agents were told, and working the inbox."""

from argparse import Namespace
from datetime import datetime

from ck_node.cli.table import argument, command, declared, flag, showing
from ck_node.cli.terminal import Terminal, one_line
from ck_node.cli.thoughts import SHORT_ID, ago, say_brief
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json

REVIEWED = argument("thoughts", nargs="*", metavar="ID"), flag("--all", "the whole queue", dest="everything")
ADVICE = {
    "conflict": "`ck-node conflicts keep ID` settles a conflict.",
    "waiting": "`ck-node review approve ID...` shares captures, and `review reject ID...` keeps them private.",
    "doubt": "`ck-node mark holds|stale|wrong ID...` says how a thought stands.",
    "overridden": "`ck-node guard ID` changes what a rule stops, and `mark holds|stale ID` says how it stands.",
}
DONE = {
    "wrong": "Archived as wrong: ",
    "stale": "Ended as stale: ",
    "not_here": "No longer told {here}: ",
    "here": "Told again: ",
    "holds": "Holds: ",
}
EVENTS = {
    "SessionStart": "At the start",
    "SubagentStart": "At the start",
    "UserPromptSubmit": "With a prompt",
    "PostToolUse": "After a call",
    "PostToolUseFailure": "After a failed call",
}


@showing("review", "Curation", "ck-node review")
def review(terminal: Terminal, result: Json, options: Namespace) -> None:
    """List what waits for you: captures for a team, conflicts, what looks stale, and overridden rules."""
    inbox = result["inbox"]
    if not inbox["total"]:
        return terminal.say("Nothing awaits review.")
    for item in inbox["items"]:
        labels = {"conflict": "Conflict", "doubt": "Looks stale", "overridden": "Keeps being overridden"}
        label = labels.get(item["kind"]) or f"Waits for {item['thoughts'][0]['awaited_by']}"
        reach = f", told in {counted(item['reach'], 'conversation')}" * bool(item["reach"])
        terminal.say((label, "bold"), (reach, "dim"), f". {item['note']}" * bool(item["note"]))
        for thought in item["thoughts"]:
            say_brief(terminal, "", thought)
    print()
    if unlisted := inbox["total"] - len(inbox["items"]):
        terminal.say(f"{unlisted} more; `--limit {inbox['total']}` lists them.")
    for advice in dict.fromkeys(ADVICE[item["kind"]] for item in inbox["items"]):
        terminal.say(advice)
    terminal.say("`ck-node review undo` takes back your latest verdict, unless it was an approval.")


@command("review approve", "Curation", "ck-node review approve 3fa1 9c07", *REVIEWED)
def approve(terminal: Terminal, options: Namespace) -> None:
    """Publish captures to their team."""
    result = terminal.call("review_settle", approve=True, thoughts=options.thoughts, everything=options.everything)
    terminal.answer(result, lambda _: terminal.say(f"Approved {len(result['approved'])}."))


@command("review reject", "Curation", "ck-node review reject 3fa1", *REVIEWED)
def reject(terminal: Terminal, options: Namespace) -> None:
    """Keep captures with your own devices."""
    result = terminal.call("review_settle", approve=False, thoughts=options.thoughts, everything=options.everything)
    terminal.answer(result, lambda _: terminal.say(f"Kept {len(result['rejected'])} with you."))


@showing("review undo", "Curation", "ck-node review undo")
def undo(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Take back your latest `mark`, `review reject` or `conflicts keep`, whole."""
    terminal.say(f"Undid `{result['verdict'].replace('_', '-')}` on {counted(len(result['thoughts']), 'thought')}.")
    for thought in result["thoughts"]:
        say_brief(terminal, "", thought)


@showing("mark", "Curation", "ck-node mark not-here 3fa1", argument("thoughts", nargs="+", metavar="ID"))
def mark(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Say that thoughts are wrong, stale, not wanted where they were told, or still hold.

    `wrong` archives them and `stale` ends them, for everyone who has them. `not-here` keeps them from being told
    unasked on the occasion on which they last were, on this node, and `here` ends that. `holds` clears them from
    `review`. `review undo` takes back any of these.
    """
    for thought in result["thoughts"]:
        say_brief(terminal, DONE[result["verdict"]].format(here=thought["here"]), thought, 0)


@command("told", "Conversations", "ck-node told", *declared("told"), flag("--list", "list the conversations"))
def told(terminal: Terminal, options: Namespace) -> None:
    """Show what a conversation was told unasked, when and why, and the calls that a rule stopped."""
    if options.list:
        terminal.answer(terminal.call("told_list", limit=200), lambda result: _say_list(terminal, result))
    else:
        terminal.answer(terminal.call("told", conversation=options.conversation), lambda got: _say_told(terminal, got))


def _say_list(terminal: Terminal, result: Json) -> None:
    rows = [
        (one["id"], one["agent"], ago(one["updated"]), one["lines"], one["stops"], one["focus"][:80])
        for one in result["conversations"]
    ]
    if not rows:
        return terminal.say("No agent has been told anything here yet.")
    terminal.table(("conversation", "agent", "last told", "lines", "stops", "about"), rows)


def _say_told(terminal: Terminal, result: Json) -> None:
    if not (one := result["conversation"]):
        return terminal.say("No agent has been told anything here yet.")
    terminal.say((f"Conversation {one['id']} with {one['agent']}", "bold"), f", {ago(one['started'])}. ", one["focus"])
    for block in result["blocks"]:
        at = datetime.fromisoformat(block["at"]).astimezone().strftime("%H:%M:%S")
        when = "Stopped" if block["stopped"] else EVENTS.get(block["event"], "Before a call")
        call = f": {one_line(block['call'])}" * bool(block["call"])
        whose = ", for a subagent" * block["subagent"] + ", and then run again" * block["overridden"]
        terminal.say((f"{at}  ", "dim"), (when + whose, "red" if block["stopped"] else "bold"), call)
        for section in block["sections"]:
            others = f" ({counted(section['other_lines'], 'line')} without a thought)" * bool(section["other_lines"])
            terminal.say((section["why"] + others, "dim"), indent=2)
            for thought in section["thoughts"]:
                since = {"archived": thought["archived"], "ended": not thought["current"], "not here": thought["muted"]}
                marks = "".join(f" [{name}]" for name, holds in since.items() if holds)
                terminal.say((thought["id"][:SHORT_ID], "cyan"), marks, " ", one_line(thought["text"]), indent=4)
    if result["dropped"]:
        terminal.say(f"The log no longer holds {counted(result['dropped'], 'block')} after the first.")
    terminal.say("To put a line right: `ck-node mark wrong|stale|not-here ID`.")
