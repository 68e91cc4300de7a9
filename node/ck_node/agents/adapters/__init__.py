"""One module for each agent: all that is particular to it but the reading of its transcripts.

A module here that defines `ADAPTER` is a supported agent; nothing else lists them. Every command imports this file for
their names, so the adapters themselves are loaded only when asked for.
"""

import importlib
import os
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ck_node.agents.adapter import Adapter, Fields

AGENTS = tuple(sorted(file[:-3] for file in os.listdir(__path__[0]) if file.endswith(".py") and file[0].isalpha()))


@cache
def adapters() -> "dict[str, Adapter]":
    return {agent: importlib.import_module(f"{__name__}.{agent}").ADAPTER for agent in AGENTS}


def hear(agent: str, sent: "Fields") -> "Fields | None":
    """The payload of `agent`'s hook in the form that handlers know; None if it is to be ignored."""
    if any(other.borrows(agent, sent) for other in adapters().values()):
        return None
    return adapters()[agent].hear(sent)


def agent_of_shell() -> str:
    """The agent that started this process's shell; empty if a person did."""
    return next((agent for agent, one in adapters().items() if any(map(os.environ.get, one.shell_variables))), "")


def folder_variables() -> list[str]:
    return [name for adapter in adapters().values() for name in adapter.folder_variables]
