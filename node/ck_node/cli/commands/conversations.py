"""Past conversations, checkpoints, and the plain files."""

from argparse import Namespace

from ck_node.cli.table import argument, command, flag
from ck_node.cli.terminal import Terminal, one_line
from ck_node.cli.thoughts import SHORT_ID, ago
from ck_node.machine.rows import Json

SEARCH = (
    argument("query", nargs="*", help="only conversations with a step that has all these words"),
    argument(
        "--kind",
        action="append",
        default=[],
        dest="kinds",
        metavar="K",
        help="only such steps: a thought's kind, or edit, command, test, failure, checkpoint, focus; repeatable",
    ),
    argument("--limit", type=int, default=20, metavar="N", help="the latest N conversations (20)"),
)
SHOWN_ID = 18  # Codex's ids begin with the time, so a few characters do not tell them apart


def _say_heading(terminal: Terminal, one: Json, indent: int = 0) -> None:
    facts = [one["agent"], one["relation"], ago(one["updated"]), one["where"], "on another device" * one["elsewhere"]]
    facts += [f"context {one['context']}%"] * bool(one["context"])
    about, dim = one_line(one["focus"] or one["summary"])[:160], f"  {', '.join(filter(None, facts))}"
    terminal.say(
        "└ " * bool(indent), (one["id"][:SHOWN_ID], "cyan"), f"  {about}" * bool(about), (dim, "dim"), indent=indent
    )


def _say_step(terminal: Terminal, step: Json, indent: int) -> None:
    named = f" [{step['id'][:SHORT_ID]}{', ended' * (step.get('current') is False)}]" if "id" in step else ""
    terminal.say((f"{step['at'][:16]}Z {step['kind']} ", "dim"), one_line(step["text"]), (named, "dim"), indent=indent)


def _list(terminal: Terminal, options: Namespace, tree: bool) -> None:
    def render(result: Json) -> None:
        for one in result["conversations"]:
            _say_heading(terminal, one, indent := 2 * one.get("depth", 0))
            for step in one["matches"]:
                _say_step(terminal, step, indent + 4)
        if result["more"]:
            terminal.say("There are older ones; raise --limit.")
        if not result["conversations"]:
            nothing = "No conversation has that." if options.query or options.kinds else "No conversations yet."
            terminal.say(nothing, " This project is not opted in; run `ck-node init`." * (not result["opted_in"]))

    query = " ".join(options.query)
    terminal.answer(terminal.call("log", query=query, kinds=options.kinds, limit=options.limit, tree=tree), render)


@command(
    "log",
    "Conversations",
    "ck-node log --kind failure pytest",
    *SEARCH,
    argument("--conversation", default="", metavar="ID", help="one conversation's whole record"),
)
def log(terminal: Terminal, options: Namespace) -> None:
    """List and search past conversations."""
    if not options.conversation:
        return _list(terminal, options, tree=False)

    def render(one: Json) -> None:
        _say_heading(terminal, one)
        assumed = [
            said["text"]
            + "".join(f" ({key}: {said['details'][key]})" for key in ("risk", "verify") if key in said["details"])
            for said in one["assumptions"]
        ]
        for title, items in {
            "Summary": [one["summary"]] * bool(one["summary"]),
            "Tasks": [f"{task['state']}: {task['text']}" for task in one["tasks"]],
            "Assumptions": assumed,
            "Edited": one["edited"],
            "Still failing": [failure["command"] for failure in one["failed"]],
            "To run it": one["run"]["commands"],
            "Ports": one["run"]["ports"],
            "Journal": [one["journal"]],
        }.items():
            if items:
                terminal.say((title, "bold"))
            for item in items:
                terminal.say(item, indent=2)

    terminal.answer(terminal.call("conversation", id=options.conversation), render)


@command("tree", "Conversations", "ck-node tree --kind decision", *SEARCH)
def tree(terminal: Terminal, options: Namespace) -> None:
    """Show conversations under those that they resumed, forked or served."""
    _list(terminal, options, tree=True)


@command(
    "checkpoint",
    "Conversations",
    'ck-node checkpoint "The export works but for CSV" --open "Quote commas in CSV"',
    argument("summary", nargs="?", default="", help="where the work stands"),
    argument("--focus", default="", metavar="TEXT", help="what it is about"),
    *(
        argument(f"--{state}", action="append", default=[], metavar="TASK", help=f"a task that is {state}: text or id")
        for state in ("open", "blocked", "done")
    ),
    argument("--conversation", default="", metavar="ID", help="by default the one under way, if any"),
)
def checkpoint(terminal: Terminal, options: Namespace) -> None:
    """Write a handoff for the next conversation, here or on my other devices."""

    def render(result: Json) -> None:
        if not result["id"]:
            return terminal.say("Nothing has happened that is worth handing on; give a summary or a task.")
        terminal.say("Saved the handoff ", (result["id"][:SHORT_ID], "cyan"), f" for {result['audience']}.")

    tasks = {task: state for state in ("open", "blocked", "done") for task in getattr(options, state)}
    given = {"summary": options.summary, "focus": options.focus, "tasks": tasks, "to": options.conversation}
    terminal.answer(terminal.call("checkpoint", **given), render)


@command(
    "path",
    "Conversations",
    'grep -r failed_test "$(ck-node path)"',
    argument("--conversation", default="", metavar="ID", help="one conversation's journal"),
    flag("--digest", "the project's digest"),
)
def path(terminal: Terminal, options: Namespace) -> None:
    """Print the folder of the project's journals, which are plain files."""
    wanted = "digest" if options.digest else "journal" if options.conversation else "journals"
    terminal.answer(terminal.call("path", conversation=options.conversation), lambda paths: terminal.say(paths[wanted]))
