"""What ck-node needs to know of an agent. The defaults are Claude Code's ways, which the others' are turned into.

The hook client loads an adapter when the daemon is away, with no library on its path. So adapters import only the
standard library, `configs`, and those modules of `machine` that need no more.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from ck_node.agents.configs import Entries

Fields = dict[str, Any]

# The events that have an answer. The others are PreCompact, Stop, SubagentStop and SessionEnd.
TAKES_CONTEXT = frozenset(
    {"SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"}
)


class Place(NamedTuple):
    """Whose agents are wired, and to which node."""

    ck_home: Path
    user_home: Path
    environ: Mapping[str, str]

    def folder(self, variable: str, default: str) -> Path:
        return Path(self.environ.get(variable) or self.user_home / default)


@dataclass(frozen=True)
class Target:
    """One settings file."""

    path: Path
    what: str
    entries: Entries


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    remedy: str = ""


class Adapter(ABC):
    name: ClassVar[str]  # as in `ck-node hook NAME`; also of its module, its program and its reader
    title: ClassVar[str]
    mcp_names: ClassVar[tuple[str, ...]] = ()  # what its MCP client calls itself, if not `name`
    conversation_variable: ClassVar[str] = ""  # tells its MCP server which conversation it serves
    shell_variables: ClassVar[tuple[str, ...]] = ()  # it sets them in the shells that it starts
    folder_variables: ClassVar[tuple[str, ...]] = ()  # they move its transcripts, so the daemon needs them
    standing_files: ClassVar[tuple[str, ...]] = ()  # a project's own instructions, which memory does not repeat
    instructions: ClassVar[tuple[str, str] | None] = None  # a file that it reads in a project, and how that begins
    has_bash_on_windows: ClassVar[bool] = False  # or its shell tool runs PowerShell there, whatever its name
    asks_to_approve_hooks: ClassVar[bool] = False  # so only `init` adds one, and never an upgrade
    needs_block_after_compaction: ClassVar[bool] = False  # it loses the start block, and sends no new SessionStart
    announces_reads: ClassVar[bool] = True  # with a PreToolUse
    transcript_lag_seconds: ClassVar[float] = 0  # its hooks may fire this long before the turn is in its transcript

    # Wiring.

    @abstractmethod
    def folder(self, place: Place) -> Path:
        """Of its user-level settings."""

    @abstractmethod
    def hooks(self, place: Place) -> Target: ...

    @abstractmethod
    def server(self, place: Place) -> Target: ...

    def targets(self, place: Place) -> tuple[Target, ...]:
        """One for each file. The first holds the hooks."""
        return self.hooks(place), self.server(place)

    def off_switch(self, place: Place) -> str:
        """The setting, if any, with which the user has turned all of its hooks off."""
        return ""

    def checks(self, place: Place) -> list[Check]:
        """What else it needs once it is wired. `init` and `doctor` give the remedy of each that fails."""
        return []

    def without_traces(self, place: Place, path: Path, text: str) -> str:
        """One of its settings files, without what the agent itself has noted there about our entries."""
        return text

    # Hooks.

    def borrows(self, agent: str, sent: Fields) -> bool:
        """Whether this agent is the one that ran `agent`'s hook. It has its own, so that call is ignored."""
        return False

    def hear(self, sent: Fields) -> Fields | None:
        """The payload as Claude Code would have sent it; None to ignore it. A command may also have a `workdir`."""
        return sent

    def delivers(self, sent: Fields) -> bool:
        """Whether context in the reply would reach the model. If not, it waits for the next reply that does."""
        return True

    def context(self, sent: Fields, block: str, message: str) -> Fields:
        """The reply that adds a block to the model's context, and shows the user a message, if there is one."""
        output = {"hookEventName": sent["hook_event_name"], "additionalContext": block}
        return {"hookSpecificOutput": output} | ({"systemMessage": message} if message else {})

    def refusal(self, block: str) -> Fields:
        output = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": block}
        return {"hookSpecificOutput": output}

    def subagent_transcripts(self, heard: Fields) -> dict[str, str]:
        """For a SubagentStop: the file of each conversation to capture."""
        subagent, path = text(heard, "agent_id"), text(heard, "agent_transcript_path")
        is_compaction = heard.get("agent_type") == ""
        return {subagent: path} if subagent and path and not is_compaction else {}


def text(fields: object, name: str) -> str:
    """Empty unless it is a string: the formats are the vendors', and any field may change."""
    value = fields.get(name) if isinstance(fields, dict) else None
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def record(fields: Fields, name: str) -> Fields:
    value = fields.get(name)
    return value if isinstance(value, dict) else {}


def tool_input(given: Fields, names: Mapping[str, str], cwd: str) -> Fields:
    """A tool's arguments, renamed from the keys of `names` to its values, with paths made absolute."""
    renamed = {ours: given[theirs] for theirs, ours in names.items() if given.get(theirs) is not None}
    for key in ("file_path", "workdir"):
        path = text(renamed, key)
        renamed.pop(key, None)
        if path:
            renamed[key] = path if path[1:2] == ":" else os.path.join(cwd, path)
    return renamed


def line_range(first: object, last: object) -> Fields:
    """A read's `offset` and `limit`, from line numbers that count from 1."""
    offset = first if isinstance(first, int) and first > 0 else 0
    limit = last - max(offset, 1) + 1 if isinstance(last, int) and last >= max(offset, 1) else 0
    return {name: value for name, value in (("offset", offset), ("limit", limit)) if value}


def command_outcome(status: object, output: str) -> Fields:
    """The fields of a PostToolUse for a command, or of a PostToolUseFailure if its exit status is not 0."""
    if isinstance(status, int) and status:
        return {"hook_event_name": "PostToolUseFailure", "error": f"Exit code {status}\n{output}".strip()}
    return {"tool_response": {"stdout": output}}
