"""Registering commands and their arguments."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from ck_node.cli.terminal import Terminal

Run = Callable[[Terminal, Namespace], int | None]
Argument = tuple[tuple[str, ...], dict[str, Any]]

GROUPS = ("Set up", "Memory", "Curation", "Conversations", "Peers and teams", "The node")


class Command(NamedTuple):
    name: str  # one word, or two for a subcommand
    group: str
    example: str
    arguments: tuple[Argument, ...]
    run: Run

    @property
    def summary(self) -> str:
        return (self.run.__doc__ or "").strip().split("\n")[0]

    def add_arguments(self, parser: ArgumentParser) -> list[Action]:
        return [parser.add_argument(*names, **options) for names, options in (*self.arguments, *_SHARED)]


COMMANDS: dict[str, Command] = {}


def argument(*names: str, **options: Any) -> Argument:
    """Takes what `ArgumentParser.add_argument` takes."""
    return names, options


def flag(name: str, help: str, **options: Any) -> Argument:
    return argument(name, action="store_true", help=help, **options)


def command(name: str, group: str, example: str, *arguments: Argument) -> Callable[[Run], Run]:
    """The function's docstring is the command's help. It may return an exit status."""

    def register(run: Run) -> Run:
        COMMANDS[name] = Command(name, group, example, arguments, run)
        return run

    return register


_SHARED = (
    argument("-C", dest="folder", default=".", metavar="DIR", help="act as if run in DIR"),
    flag("--json", "print the result as JSON"),
)
YES = argument("-y", "--yes", action="store_true", help="do not ask")
GLOBAL = flag("--global", "the global project, which applies everywhere", dest="everywhere")
