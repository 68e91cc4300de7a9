"""Opting projects in and out, and wiring the agents."""

import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from ck_node.agents.adapters import AGENTS
from ck_node.cli.table import argument, command, flag
from ck_node.cli.terminal import Terminal
from ck_node.machine.errors import CkError
from ck_node.machine.plurals import counted
from ck_node.machine.rows import Json
from ck_node.machine.system import native_path


def _say_report(terminal: Terminal, result: Json) -> None:
    for change in result["changes"]:
        terminal.say(change, indent=2)
    for note in result["notes"]:
        terminal.say((note, "yellow"))


@command(
    "init",
    "Set up",
    "ck-node init",
    argument("dir", nargs="?", default=".", metavar="DIR"),
    argument("--agent", action="append", choices=AGENTS, help="wire this agent; repeatable"),
    flag("--local", "keep this project's memory on this machine"),
    flag("--instructions", "also write an untracked instruction file, for agents without working hooks"),
    argument("--identity", default="", metavar="NAME", help="the project's id, in place of its git remote"),
)
def init(terminal: Terminal, options: Namespace) -> None:
    """Opt this project in, and wire the agents that are installed."""
    from ck_node.agents import wiring
    from ck_node.cli.commands.memory import say_captured, say_imported

    connection = terminal.connection
    connection.cwd = native_path(options.dir if options.dir[1:2] == ":" else str(connection.cwd / options.dir))
    if not connection.cwd.is_dir():
        raise CkError(f"{options.dir} is no folder; name the project's folder")
    connection.home.create()
    reports = [wiring.wire(options.agent, connection.home.root, Path.home(), os.environ)]
    asked = terminal.call("identity_to_approve")["identity"] if not options.identity else None
    approved = asked if asked and terminal.ask(f"The project's settings join it to {asked!r}. Allow that?") else ""
    result = terminal.call("init", identity=options.identity or approved, local=options.local)
    if options.instructions:
        reports.append(wiring.write_instructions(Path(result["root"]), connection.home.root))
    notes = [note for report in reports for note in report.notes]
    if asked and not approved:
        notes.append(f"The project's settings name the identity {asked!r}. To allow it: ck-node init --identity NAME")
    notes += [f"It may be a fork of {fork}. To read both: ck-node project link {fork}" for fork in result["forks"]]
    result |= {"agents": reports[0].agents, "changes": [c for r in reports for c in r.changes], "notes": notes}

    def render(result: Json) -> None:
        terminal.say(f"{result['project']} is opted in. Its memory goes to: {result['audience']}.")
        terminal.say(f"Wired: {', '.join(result['agents']) or 'no agent'}.")
        _say_report(terminal, result)
        for found in result["importable"]:
            path = found["path"].removeprefix(f"{connection.cwd}{os.sep}" * (options.dir == "."))
            if not terminal.ask(f"Import {path} ({found['what']}) now?"):
                terminal.say(f"Found {found['what']}. To bring that in: ck-node import {shlex.quote(path)}")
                continue
            try:
                say_imported(terminal, terminal.call("import", file=found["path"]))
            except CkError as error:  # the project is opted in all the same, and the other offers stand
                terminal.say((str(error), "yellow"))
        if not (past := result["past_conversations"]):
            return
        if terminal.ask(f"Capture its {counted(past, 'past conversation')} now?"):
            say_captured(terminal, terminal.call("capture"))
        else:
            terminal.say(f"It has {counted(past, 'past conversation')}, which `ck-node capture` reads.")

    terminal.answer(result, render)


@command("off", "Set up", "ck-node off")
def off(terminal: Terminal, options: Namespace) -> None:
    """Opt this project out. What is stored stays."""
    terminal.answer(terminal.call("off"), lambda result: terminal.say(f"{result['project']} is opted out."))


@command("uninstall", "Set up", "ck-node uninstall")
def uninstall(terminal: Terminal, options: Namespace) -> None:
    """Unwire every agent, remove the service and stop the daemon. What is stored stays."""
    from dataclasses import asdict

    from ck_node.agents import wiring
    from ck_node.upkeep import service

    home = terminal.connection.home
    if home.root.is_dir():  # any command may start the daemon again, and it must then capture nothing
        home.uninstalled.touch()
    report = wiring.unwire(home.root, Path.home(), os.environ)
    report.changes.extend(f"removed the service {path}" for path in service.uninstall_for(home))
    terminal.connection.stop()

    def render(result: Json) -> None:
        _say_report(terminal, result)
        terminal.say(f"No agent is wired now. Memory is kept in {home.root}.")

    terminal.answer(asdict(report), render)


@command("hook", "The node", f"ck-node hook {AGENTS[0]} < payload.json", argument("agent", metavar="AGENT"))
def hook(terminal: Terminal, options: Namespace) -> None:
    """Answer an agent's hook, whose JSON is on stdin. Always exits 0."""
    if sys.platform == "win32":
        from ck_node.agents import hook_win32 as hook
    else:
        from ck_node.agents import hook

    hook.main(options.agent, str(terminal.connection.home.root))
