"""Hooks: an agent's payload becomes an event, handlers answer it, and their lines become the one reply.

A handler runs while the agent waits. It never takes the store's lock and never syncs to disk. A reply adds context
or stops one tool call; it never grants a permission.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ck_node.agents import lines
from ck_node.agents.wiring import AGENTS
from ck_node.errors import CkError
from ck_node.memory.transcripts import Job
from ck_node.projects import Project
from ck_node.system import native_path

log = logging.getLogger(__name__)

TAKES_CONTEXT = frozenset({"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"})
MAX_ID_CHARACTERS = 200
MAX_PATH_CHARACTERS = 4096


@dataclass(frozen=True)
class HookEvent:
    agent: str
    name: str  # Claude Code's name for it, whichever agent sent it
    conversation: str
    project: Project  # always one that is opted in
    payload: dict[str, Any]

    def text(self, field: str) -> str:
        """A field of the payload; empty unless it is a string."""
        return _text(self.payload, field)

    def path(self, field: str) -> str:
        """The same; empty unless it could name a file."""
        text = self.text(field)
        return text if len(text) <= MAX_PATH_CHARACTERS and "\0" not in text else ""

    @property
    def subagent(self) -> str:
        return self.text("agent_id")

    @property
    def job(self) -> Job:
        """For `Transcripts.soon`: the conversation's transcript."""
        return Job(self.agent, self.conversation, self.path("transcript_path"), self.text("cwd"))


@dataclass(frozen=True)
class Refusal:
    """Stops the tool call of a PreToolUse event. The agent reads the lines in place of its result."""

    lines: list[str]


Handler = Callable[[HookEvent], Iterable[str] | Refusal | None]


class Hooks:
    def __init__(self, locate: Callable[[Path], Project]) -> None:
        self._locate = locate
        self._handlers: defaultdict[str, list[Handler]] = defaultdict(list)
        self.listeners: list[Callable[[HookEvent, str], None]] = []  # told of each block that is injected
        self.loss_listeners: list[Callable[[HookEvent, str], None]] = []  # and of one that then did not arrive

    def on(self, name: str, handler: Handler) -> None:
        """Handlers run in this order. Stored text in their lines must have been through `lines.inert`.

        Lines are dropped for an event outside TAKES_CONTEXT, and where they exceed what the agent would take.
        """
        self._handlers[name].append(handler)

    def answer(self, agent: str, payload: bytes) -> bytes:
        """What the hook prints."""
        if not (event := self._event(agent, payload)):
            return b""
        said: list[str] = []
        refused = False
        for handler in self._handlers.get(event.name, ()):
            result = _answer_of(handler, event)
            if refused := isinstance(result, Refusal):
                said += result.lines
                break
            said += result
        if not said or event.name not in TAKES_CONTEXT:
            return b""
        block = lines.block(said)
        for listen in self.listeners:
            listen(event, block)
        output = {"additionalContext": block}
        if refused and event.name == "PreToolUse":
            output = {"permissionDecision": "deny", "permissionDecisionReason": block}
        return json.dumps({"hookSpecificOutput": {"hookEventName": event.name} | output}).encode()

    def lost(self, agent: str, payload: bytes, reply: bytes) -> None:
        """The hook had given up when this answer to it was ready."""
        with suppress(CkError):
            if reply and (event := self._event(agent, payload)):
                output = json.loads(reply)["hookSpecificOutput"]
                for listen in self.loss_listeners:
                    listen(event, output.get("additionalContext") or output["permissionDecisionReason"])

    def _event(self, agent: str, payload: bytes) -> HookEvent | None:
        try:
            fields = json.loads(payload)
            name, conversation, cwd = (_text(fields, key) for key in ("hook_event_name", "session_id", "cwd"))
            if agent not in AGENTS or not name or not (cwd.startswith("/") or cwd[1:2] == ":"):
                raise ValueError
            folder = native_path(cwd)
        except (ValueError, AttributeError, RecursionError):
            raise CkError(f"its payload, or the agent's name, is not one of {', '.join(AGENTS)}") from None
        project = self._locate(folder)
        return HookEvent(agent, name, conversation[:MAX_ID_CHARACTERS], project, fields) if project.on else None


def _answer_of(handler: Handler, event: HookEvent) -> list[str] | Refusal:
    """One handler's failure silences no other."""
    try:
        result = handler(event)
        return result if isinstance(result, Refusal) else list(result or ())
    except CkError as error:
        log.warning("a %s handler failed: %s", event.name, error)
    except Exception:
        log.exception("a %s handler failed", event.name)
    return []


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""
