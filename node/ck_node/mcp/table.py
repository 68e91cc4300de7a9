"""Registering tools. A tool takes the calling agent's client, and returns the lines of its answer.

The server puts the lines in a block. Stored text must go through `lines.thought_line`, `inert` or `quoted` first.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from ck_node.api import Client

F = TypeVar("F", bound=Callable[..., list[str]])


class Tool(NamedTuple):
    run: Callable[..., list[str]]
    parameters: list[inspect.Parameter]
    read_only: bool
    destructive: bool  # in MCP's sense: it may do more than add, even if that can be undone


_TOOLS: dict[str, Tool] = {}


def tool(read_only: bool, only_adds: bool = False, without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """The function's name, docstring and further parameters are the tool's. A CkError becomes the tool's error.

    `**given` stands for the other arguments of the operation of the same name, less those that it goes `without`.
    """

    def register(run: F) -> F:
        own = _parameters(run)
        declared = _parameters(getattr(Client, run.__name__)) if own.pop("given", None) else {}
        parameters = [one for name, one in (declared | own).items() if name in own or name not in without]
        _TOOLS[run.__name__] = Tool(run, parameters, read_only, not (read_only or only_adds))
        return run

    return register


def _parameters(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    return dict(list(inspect.signature(function).parameters.items())[1:])


def load() -> dict[str, Tool]:
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("tools"))]):
        importlib.import_module(f"{__package__}.tools.{module.name}")
    return _TOOLS
