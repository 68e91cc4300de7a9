"""Changing what memory holds."""

from argparse import Namespace

from ck_node.cli.table import YES, argument, command, given, showing
from ck_node.cli.terminal import Terminal
from ck_node.cli.thoughts import say_brief, say_guards
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json

THOUGHT = argument("thought", metavar="ID", help="a thought's id, or the start of it")


@command(
    "link",
    "Curation",
    'ck-node link 3fa1 9c07 --relation because --why "measured in the load test"',
    argument("source", metavar="FROM"),
    argument("target", metavar="TO"),
    argument("--relation", default="relates", help="because, contradicts, instead_of, refines or relates"),
    argument("--why", default="", metavar="TEXT", help="the words that justify it"),
)
def link(terminal: Terminal, options: Namespace) -> None:
    """Join two thoughts with a reason."""
    terminal.answer(
        terminal.call("link", **given(options)), lambda result: terminal.say(f"Linked: {result['relation']}.")
    )


@command("pin", "Curation", "ck-node pin 3fa1", THOUGHT)
def pin(terminal: Terminal, options: Namespace) -> None:
    """Keep a thought hot, and rank it higher."""
    terminal.answer(terminal.call("pin", thought=options.thought), lambda one: say_brief(terminal, "Pinned ", one, 0))


@command("archive", "Curation", "ck-node archive 3fa1", THOUGHT)
def archive(terminal: Terminal, options: Namespace) -> None:
    """Hide a thought, reversibly, from everyone who has it."""
    result = terminal.call("archive", thought=options.thought)
    terminal.answer(result, lambda one: say_brief(terminal, "Archived ", one, 0))


@command(
    "undo",
    "Curation",
    "ck-node undo 3fa1",
    THOUGHT,
    argument(
        "--what",
        default="",
        choices=("replacement", "link", "pin", "archive", "accept", "reject", "staleness", "abandonment"),
        help="which kind of act",
    ),
)
def undo(terminal: Terminal, options: Namespace) -> None:
    """Take back what ended a thought or put it in doubt, or else the latest act on it."""

    def render(result: Json) -> None:
        say_brief(terminal, f"Undid the {result['undone']} of ", result, 0)
        for rival in result["conflicts"]:
            say_brief(terminal, "CONFLICT with ", rival)
        if result["conflicts"] and result["undone"] == "replacement":
            short = result["id"][:8]
            terminal.say(f"Settle it with `ck-node conflicts keep ID`. If both hold: ck-node undo {short} --what link")

    terminal.answer(terminal.call("undo", thought=options.thought, what=options.what), render)


@showing("guard", "Curation", 'ck-node guard 3fa1 --command "prisma migrate reset" --command "npm run db:reset"')
def guard(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Show which calls a rule stops, or say which it should."""
    say_brief(terminal, "", result, 0)
    say_guards(terminal, result["guards"])
    if not result["guards"]["stops"]:
        terminal.say("Stops no call.")


@showing("conflicts", "Curation", "ck-node conflicts")
def conflicts(terminal: Terminal, result: Json, options: Namespace) -> None:
    """List thoughts that contradict each other."""
    for first, second in result["conflicts"]:
        say_brief(terminal, "   ", first, 0)
        say_brief(terminal, "vs ", second, 0)
        print()
    terminal.say("Settle each with `ck-node conflicts keep ID`." if result["conflicts"] else "No conflicts.")


@showing("conflicts keep", "Curation", "ck-node conflicts keep 3fa1", THOUGHT, operation="keep")
def keep(terminal: Terminal, result: Json, options: Namespace) -> None:
    """Settle a conflict in favour of one side."""
    say_brief(terminal, "Kept ", result["kept"], 0)
    for rival in result["replaced"]:
        say_brief(terminal, "replaces ", rival)
    if teams := " and ".join(result["unsettled_for"]):
        how = f"review approve {result['kept']['id'][:8]}" if result["awaits_review"] else "remember --team"
        terminal.say(f"It is still private, so {teams} keeps the other side. `ck-node {how}` shares it.")


@command(
    "forget",
    "Curation",
    "ck-node forget 3fa1",
    argument("thought", nargs="?", default="", metavar="ID"),
    argument("--conversation", default="", metavar="ID", help="all that came from one conversation"),
    YES,
)
def forget(terminal: Terminal, options: Namespace) -> None:
    """Erase a thought and its corrected wordings for good, here and on every peer."""
    target = {"thought": options.thought, "conversation": options.conversation}
    if terminal.interactive and not options.yes:
        doomed = terminal.call("forget", dry_run=True, **target)
        for thought in doomed["thoughts"]:
            terminal.note(f"{thought['id'][:8]}  {thought['text']}")
        if doomed["refusal"]:
            terminal.note(f"It stays: {doomed['refusal']}. `ck-node archive` hides it.")
        what = "what you added to it" if doomed["unreached"] else "this"
        terminal.confirm(f"Erase {what} from every node? It cannot be undone.", options.yes)

    def render(result: Json) -> None:
        passages = f" and {counted(result['passages'], 'passage')} of evidence" * bool(result["passages"])
        terminal.say(f"Forgot {counted(len(result['forgotten']), 'thought')}{passages}.")
        for thought in result["unreached"]:
            say_brief(terminal, "Not reached, since it was also said elsewhere or by someone else: ", thought, 0)
        for thought in result["similar"]:
            say_brief(terminal, "Still remembered, and may say the same: ", thought, 0)
        for project in result["other_projects"]:
            terminal.say(f"{project} holds the same text; run `ck-node forget` there too.")

    terminal.answer(terminal.call("forget", **target), render)


@command("reset", "Curation", "ck-node reset", YES)
def reset(terminal: Terminal, options: Namespace) -> None:
    """Drop this machine's copy of the project. Peers send theirs back; the rest, such as evidence, is lost."""
    question = "Drop all of this project's memory from this machine? What no peer holds is lost for good."
    terminal.confirm(question, options.yes)
    terminal.answer(
        terminal.call("reset"), lambda result: terminal.say(f"Dropped {counted(result['dropped'], 'statement')}.")
    )
