"""Pairing machines, and watching the links between them."""

import re
import shlex
import sys
import time
from argparse import ArgumentTypeError, Namespace

from ck_node.cli.table import YES, argument, command, flag
from ck_node.cli.terminal import Terminal
from ck_node.cli.thoughts import ago
from ck_node.machine.rows import Json

GROUP = "Peers and teams"
SHORT_NODE_ID = 12
WATCH_SECONDS = 2
NOTABLE_CLOCK_OFFSET_SECONDS = 60
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _duration(text: str) -> int:
    if not (found := re.fullmatch("([1-9][0-9]{0,8})([smhd])", text)):
        raise ArgumentTypeError("write a time such as 10m, 12h or 7d")
    return int(found[1]) * _SECONDS[found[2]]


@command(
    "invite",
    GROUP,
    "ck-node invite --team acme",
    argument("--team", default="", metavar="NAME", help="invite a teammate; without it, a device of my own"),
    argument("--expires", type=_duration, default=0, metavar="TIME", help="such as 10m or 7d (1h; for a team, 1d)"),
)
def invite(terminal: Terminal, options: Namespace) -> None:
    """Print a single-use token with which another machine joins."""

    def render(result: Json) -> None:
        if result["team"]:
            terminal.note(f"Send this to one teammate. It lets them into {result['team']}:")
        else:
            terminal.note("This is for another machine of your own, which will get all your memory:")
        terminal.say(result["token"])
        terminal.note(f"There, run `ck-node join TOKEN` before {result['expires']}.")
        terminal.note(f"It must reach this machine at {' or '.join(result['addresses'])}.")

    terminal.answer(terminal.call("invite", team=options.team, seconds=options.expires), render)


def _opting_in(project: str) -> str:
    if project.startswith("path:"):  # it has no remote and no commit by which a copy elsewhere could be recognised
        return f"run `ck-node init --identity {shlex.quote(project)}` in your copy of that folder"
    return f"run `ck-node init` in your clone of {project}"


@command(
    "join",
    GROUP,
    "ck-node join ck1-team-biqo2...",
    argument("token", help="what `ck-node invite` printed, or - to read it from stdin"),
    YES,
)
def join(terminal: Terminal, options: Namespace) -> None:
    """Pair with my other device, or join a team."""

    def render(result: Json) -> None:
        inviter = f"{result['inviter']['name']} ({result['inviter']['person']})"
        joined = f"Joined {result['team']} through {inviter}." if result["team"] else f"Paired with {inviter}."
        terminal.say(joined, " Memory is in sync." if result["in_sync"] else " Memory is still arriving.")
        steps = [_opting_in(one["project"]) for one in result["projects"] if not one["opted_in"]]
        steps += ["run `ck-node init` in each clone that should use this memory"] * (not result["projects"])
        if result["team"]:
            steps.append(
                f"run `ck-node share {shlex.quote(result['team'])}` there, so that your writes reach the team too"
            )
        terminal.say(("Next:", "bold"))
        for step in (*steps, "run `ck-node service install`, so that this node stays in sync after a restart"):
            terminal.say(step, indent=2)

    token = sys.stdin.read(1 << 16) if options.token == "-" else options.token
    if "".join(token.lower().split()).startswith("ck1-me-"):
        terminal.confirm("This joins all your memory with the inviting machine's. Is that machine yours?", options.yes)
    terminal.answer(terminal.call("join", token=token), render)


def _row(peer: Json) -> list[str]:
    online, offset = peer["state"] == "online", peer["clock_offset_seconds"]
    agreeing = sum(project["in_sync"] for project in peer["projects"])
    return [
        peer["id"][:SHORT_NODE_ID],
        peer["name"],
        peer["person"],
        ", ".join(["me"] * peer["own_device"] + peer["teams"]),
        peer["state"],
        "-" if not online else f"{'yes' if peer['in_sync'] else 'no'} ({agreeing}/{len(peer['projects'])})",
        ago(peer["last_sync"]) if peer["last_sync"] else "never",
        peer["address"] or "-",
        peer["found_by"] or "-",
        "-" if peer["round_trip_ms"] is None else f"{peer['round_trip_ms']:.0f} ms",
        "-" if offset is None else f"{round(offset):+d} s",
        peer["version"] or "-",
    ]


def say_peers(terminal: Terminal, result: Json) -> None:
    if result["peers"]:
        headings = "id,name,person,in,state,in sync,last sync,address,found by,ping,clock,version"
        terminal.table(headings.split(","), map(_row, result["peers"]))
    else:
        terminal.say("No peers yet. Run `ck-node invite` here, and `ck-node join TOKEN` on the other machine.")
    for peer in result["peers"]:
        remarks = [f"{p['project']} ({p['audience']}) is not in sync yet" for p in peer["projects"] if not p["in_sync"]]
        if problem := peer["problem"]:
            remarks.append(f"{problem['stage']}: {problem['cause']}; {problem['advice']}")
        if abs(peer["clock_offset_seconds"] or 0) > NOTABLE_CLOCK_OFFSET_SECONDS:
            remarks.append("its clock and this one's disagree; sync is unharmed, but dates will mislead")
        for remark in remarks:
            terminal.say((f"{peer['name']}: {remark}", "yellow"))
    for problem in result["problems"]:
        terminal.say((problem, "yellow"))


@command("peers", GROUP, "ck-node peers --watch", flag("--watch", "show them anew every two seconds, until Ctrl-C"))
def peers(terminal: Terminal, options: Namespace) -> None:
    """Show the machines that this one syncs with, and what is wrong with any that it cannot reach."""
    while True:
        result = terminal.call("peers")
        if options.watch and not terminal.as_json:
            print("\x1b[H\x1b[2J" if sys.stdout.isatty() else "", end="")
        terminal.answer(result, lambda found: say_peers(terminal, found))
        if not options.watch:
            return
        sys.stdout.flush()
        time.sleep(WATCH_SECONDS)
