"""Registering commands and their arguments."""

import json
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ck_node.cli.terminal import Terminal
from ck_node.machine.rows import Json

Run = Callable[[Terminal, Namespace], int | None]
Render = Callable[[Terminal, Json, Namespace], None]
Argument = tuple[tuple[str, ...], dict[str, Any]]

DECLARED = Path(__file__).with_name("declared.json")  # written by node/generate.py
GROUPS = ("Set up", "Memory", "Curation", "Conversations", "Peers and teams", "The node")


class _Words(Action):
    def __call__(self, _: ArgumentParser, options: Namespace, words: Any, flag: str | None = None) -> None:
        setattr(options, self.dest, " ".join(words))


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
        parser.register("action", "words", _Words)
        parser.register("type", "int", int)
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


def showing(name: str, group: str, example: str, *arguments: Argument, operation: str = "") -> Callable[[Render], Run]:
    """A command that only hands its options to the operation of its name. The function renders the result."""
    operation = operation or name.replace(" ", "_")

    def register(render: Render) -> Run:
        def run(terminal: Terminal, options: Namespace) -> None:
            terminal.answer(terminal.call(operation, **given(options)), lambda got: render(terminal, got, options))

        run.__doc__ = render.__doc__
        return command(name, group, example, *declared(operation), *arguments)(run)

    return register


def declared(operation: str) -> list[Argument]:
    """The arguments whose spelling the operation gives, as in `Annotated[str, "--file PATH", "its help"]`."""
    return [argument(name, **options) for name, options in _declarations().get(operation, {}).items()]


@cache
def _declarations() -> Json:
    return dict(json.loads(DECLARED.read_bytes()))


def given(options: Namespace, *but: str) -> Json:
    """The options as an operation's arguments, less those that are the command's own."""
    return {name: value for name, value in vars(options).items() if name not in ("folder", "json", *but)}


_SHARED = (
    argument("-C", dest="folder", default=".", metavar="DIR", help="act as if run in DIR"),
    flag("--json", "print the result as JSON"),
)
YES = argument("-y", "--yes", action="store_true", help="do not ask")
GLOBAL = flag("--global", "the global project, which applies everywhere", dest="everywhere")
