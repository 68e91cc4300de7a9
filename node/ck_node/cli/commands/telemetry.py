"""What agents spend, and what ck-node costs and saves them."""

from argparse import Namespace

from ck_node.cli.table import argument, showing
from ck_node.cli.terminal import Terminal
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json


@showing(
    "telemetry",
    "Conversations",
    "ck-node telemetry --since 2026-03-01",
    argument("--since", default="", metavar="DATE", help="from this date or commit on"),
)
def telemetry(terminal: Terminal, report: Json, options: Namespace) -> None:
    """Show each agent's token use, and what ck-node injected and saved. None of it leaves this machine."""
    if not (agents := report["agents"]):
        return terminal.say("Nothing is counted yet. `ck-node capture` reads this project's past conversations.")
    terminal.table(
        ["agent", "responses", "input", "output", "cache read", "cache write"],
        ([name, *(f"{n:,}" for n in (one["responses"], *one["tokens"].values()))] for name, one in agents.items()),
    )
    print()
    for name, one in agents.items():
        times = ", ".join(f"{sent['times']} {channel}" for channel, sent in one["injected"].items())
        saved = f"{counted(one['rereads_saved'], 'reread')} turned back (about {one['saved_tokens']:,} tokens)"
        terminal.say((name, "bold"), f": about {one['injected_tokens']:,} tokens injected ({times}); {saved}")
    terminal.say("Reads before the first edit:")
    for name, reads in report["reads_before_first_edit"].items():
        among = counted(reads["conversations"], "conversation")
        found = f"median {reads['median']:g}, in {among}" if reads["conversations"] else "no conversations"
        terminal.say(f"{name.replace('_', ' ')}: {found}", indent=2)
