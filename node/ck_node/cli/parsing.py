"""Parses the command line and runs one command. A failure is one line on stderr."""

import argparse
import importlib
import os
import sys
from typing import NoReturn

from ck_node import __version__
from ck_node.agents.adapters import agent_of_shell
from ck_node.cli.table import COMMANDS, GROUPS, Command
from ck_node.cli.terminal import Terminal, one_line
from ck_node.machine import system
from ck_node.machine.client import Connection
from ck_node.machine.errors import CkError

# In an agent's shell these are the agent's, as they would be through MCP: its own words are judged like a capture, and
# it can neither approve what waits for a person nor lift the guard that stopped it.
AGENTS_OWN = ("remember", "claim record", "link", "guard", "review approve")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ck-node: {one_line(message)}; see `{self.prog} --help`\n")


def load_commands() -> None:
    for file in sorted(os.listdir(os.path.join(os.path.dirname(__file__), "commands"))):
        if file.endswith(".py") and not file.startswith("_"):
            importlib.import_module(f"ck_node.cli.commands.{file[:-3]}")


def parser_for(command: Command) -> argparse.ArgumentParser:
    parser = _Parser(
        prog=f"ck-node {command.name}",
        description="\n".join(line.strip() for line in (command.run.__doc__ or "").strip().split("\n")),
        epilog=f"example:\n  {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    return parser


def _overview() -> str:
    lines = ["usage: ck-node [-C DIR] COMMAND [--json] ...", "", "Shared memory for AI coding agents."]
    for group in GROUPS:
        lines += ["", f"{group}:", *(f"  {c.name:<19}{c.summary}" for c in COMMANDS.values() if c.group == group)]
    return "\n".join([*lines, "", "`ck-node COMMAND --help` gives its arguments and an example."])


def _choose(words: list[str]) -> tuple[Command, list[str]]:
    """The command that the words name, and its arguments. The shared options may stand before it."""
    at = 0
    while at < len(words) and words[at] in ("-C", "--json"):
        at += 2 if words[at] == "-C" else 1
    for length in (2, 1):
        if (name := " ".join(words[at : at + length])) in COMMANDS:
            return COMMANDS[name], words[:at] + words[at + length :]
    asked = " ".join(words[at : at + 1])
    if not (close := [name for name in COMMANDS if name.startswith(f"{asked} ")]):
        from difflib import get_close_matches

        close = get_close_matches(asked, COMMANDS)
    hint = f"did you mean {' or '.join(f'`{name}`' for name in close)}?" if close else "see `ck-node --help`"
    _Parser().exit(2, f"ck-node: {one_line(asked)!r} is no command; {hint}\n")


def _run(words: list[str]) -> int:
    if words in (["--version"], ["-V"]):
        print(f"ck-node {__version__}")
        return 0
    load_commands()
    if words[:1] == ["help"] and len(words) > 1:
        words = [*words[1:], "--help"]
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview())
        return 0
    command, rest = _choose(words)
    options = parser_for(command).parse_args(rest)
    connection = Connection(options.folder, agent=agent_of_shell() if command.name in AGENTS_OWN else "")
    if not connection.cwd.is_dir():
        raise CkError(f"{options.folder} is no folder; correct -C")
    status = command.run(Terminal(connection, options.json), options)
    sys.stdout.flush()
    return status or 0


def run(words: list[str]) -> int:
    system.prepare_command()
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    try:
        return _run(words)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CkError, OSError) as error:
        print(f"ck-node: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
