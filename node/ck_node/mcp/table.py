"""Registering tools. A tool takes the calling agent's connection to the daemon, and returns the lines of its answer.

The server puts the lines in a block. Stored text must go through `lines.thought_line`, `inert` or `quoted` first.
"""

import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., list[str]])


class Tool(NamedTuple):
    run: Callable[..., list[str]]
    read_only: bool


_TOOLS: dict[str, Tool] = {}


def tool(read_only: bool) -> Callable[[F], F]:
    """The function's name, docstring and further parameters are the tool's. A CkError becomes the tool's error."""

    def register(run: F) -> F:
        _TOOLS[run.__name__] = Tool(run, read_only)
        return run

    return register


def load() -> dict[str, Tool]:
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("tools"))]):
        importlib.import_module(f"{__package__}.tools.{module.name}")
    return _TOOLS
