"""Hooks: an agent's payload becomes an event, handlers answer it, and their lines become the one reply.

Handlers see Claude Code's names for events and tools, and its shapes of `tool_input`, whichever agent is calling: its
adapter translates both ways. A handler runs while the agent waits. It never takes the store's lock and never syncs to
disk. A reply adds context or stops one tool call; it never grants a permission.

`assembly/order.py` lists each event's handlers. Those that lead to capture are in `agents/handlers.py`.
"""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ck_node.agents import lines
from ck_node.agents.adapter import TAKES_CONTEXT, Adapter, Fields, text
from ck_node.agents.adapters import AGENTS, adapters, hear
from ck_node.machine.errors import CkError
from ck_node.machine.system import native_path
from ck_node.memory.transcripts import Job
from ck_node.projects import Project

log = logging.getLogger(__name__)

ELSEWHERE = "PreToolUse outside any project"  # a call from there may still change one's files
MAX_ID_CHARACTERS = 200
MAX_PATH_CHARACTERS = 4096
MAX_WAITING = 256  # context windows for which something is kept until their next hook


@dataclass(frozen=True)
class HookEvent:
    agent: str
    name: str  # Claude Code's name for it, whichever agent sent it
    conversation: str
    project: Project  # one that is opted in, except for the handlers of ELSEWHERE
    payload: Fields
    said: list[str] = field(default_factory=list)  # by the handlers that have answered so far
    refused: bool = False  # for listeners: the block stopped the call

    def text(self, field: str) -> str:
        """A field of the payload; empty unless it is a string."""
        return text(self.payload, field)

    def path(self, field: str) -> str:
        """The same; empty unless it could name a file."""
        return self.text(field) if is_path(self.text(field)) else ""

    @property
    def subagent(self) -> str:
        return self.text("agent_id")

    @property
    def job(self) -> Job:
        """For `Transcripts.soon`: the conversation's transcript."""
        lag = adapters()[self.agent].transcript_lag_seconds
        due = time.time() + lag if lag else 0.0
        return Job(self.agent, self.conversation, self.path("transcript_path"), self.text("cwd"), due=due)


@dataclass(frozen=True)
class Refusal:
    """Stops the tool call of a PreToolUse event. The agent reads the lines in place of its result."""

    lines: list[str]


@dataclass(frozen=True)
class Notice:
    """For the user. The agent reads it too, since not every agent shows a hook's message."""

    lines: list[str]


Handler = Callable[[HookEvent], Iterable[str] | Refusal | Notice | None]


class Reply(bytes):
    """What the hook prints."""

    told: tuple[HookEvent, str] | None = None  # the block in it, and to whom


@dataclass(frozen=True)
class _Waiting:
    """What a context window is still owed, where its agent could not be told at the time."""

    lines: Sequence[str] = ()  # until the turn ends
    start_block: bool = False


class Hooks:
    def __init__(self, locate: Callable[[Path], Project]) -> None:
        self._locate, self._adapters = locate, adapters()
        self._waiting: dict[tuple[str, str], _Waiting] = {}  # by conversation and subagent
        self._lock = threading.Lock()
        # By event, in order. Stored text in their lines must have been through `lines.inert`. Lines are dropped for an
        # event outside TAKES_CONTEXT, and where they exceed what the agent would take.
        self.handlers: Mapping[str, Sequence[Handler]] = {}
        self.listeners: Sequence[Callable[[HookEvent, str], None]] = ()  # told of each block that is injected
        self.loss_listeners: Sequence[Callable[[HookEvent, str], None]] = ()  # and of one that then did not arrive

    def answer(self, agent: str, payload: bytes) -> Reply:
        sent, event = self._parse(agent, payload)
        if not event:
            return Reply()
        adapter, (said, noticed, refused) = self._adapters[agent], self._ask(event)
        if refused and event.name == "PreToolUse":
            block, event = lines.block(said), replace(event, refused=True)
            output = adapter.refusal(block)
        elif said := self._due(adapter, sent, event, said):
            block = lines.block(said)
            output = adapter.context(sent, block, "\n".join(f"ck-node: {line}" for line in noticed))
        else:
            return Reply()
        for listen in self.listeners:
            listen(event, block)
        reply = Reply(json.dumps(output).encode())
        reply.told = event, block
        return reply

    def lost(self, event: HookEvent, block: str) -> None:
        """A block never reached the agent, as when the hook had given up before it was ready."""
        with suppress(CkError):
            for listen in self.loss_listeners:
                listen(event, block)

    def _parse(self, agent: str, payload: bytes) -> tuple[Fields, HookEvent | None]:
        try:
            if agent not in AGENTS or not isinstance(sent := json.loads(payload), dict):
                raise ValueError
            if (heard := hear(agent, sent)) is None:
                return sent, None
            name, conversation, cwd = (text(heard, key) for key in ("hook_event_name", "session_id", "cwd"))
            if not name or not (cwd.startswith(("/", "\\\\")) or cwd[1:2] == ":"):
                raise ValueError
            folder = native_path(cwd)
        except (ValueError, RecursionError):
            raise CkError(f"its payload, or the agent's name, is not one of {', '.join(AGENTS)}") from None
        project = self._locate(folder)
        is_heard = project.on or name == "PreToolUse"
        return sent, HookEvent(agent, name, conversation[:MAX_ID_CHARACTERS], project, heard) if is_heard else None

    def _ask(self, event: HookEvent) -> tuple[list[str], list[str], bool]:
        """The handlers' lines, those of them that are for the user, and whether the call is to be stopped."""
        said, noticed = event.said, list[str]()
        for handler in self.handlers.get(event.name if event.project.on else ELSEWHERE, ()):
            result = _answer_of(handler, event)
            if isinstance(result, Refusal):
                return said + result.lines, noticed, True
            if isinstance(result, Notice):
                noticed, result = noticed + result.lines, [f"For the user: {line}" for line in result.lines]
            said += result
        return list(said), noticed, False

    def _due(self, adapter: Adapter, sent: Fields, event: HookEvent, said: list[str]) -> list[str]:
        """The lines to inject now. Those that this reply could not deliver wait for the next one that can."""
        key, has_answer = (event.conversation, event.subagent), event.name in TAKES_CONTEXT
        deliverable = has_answer and adapter.delivers(sent)
        with self._lock:
            waiting, left = self._waiting.pop(key, _Waiting()), _Waiting()
            if not has_answer:
                compacted = event.name == "PreCompact" and adapter.needs_block_after_compaction and not event.subagent
                left = _Waiting((), waiting.start_block or compacted)
            elif not deliverable:
                left = replace(waiting, lines=[*waiting.lines, *said])
            if left.lines or left.start_block:
                self._waiting = dict([*self._waiting.items(), (key, left)][-MAX_WAITING:])
        if waiting.lines and not has_answer:
            self.lost(event, lines.block(waiting.lines))
        if not deliverable:
            return []
        if waiting.start_block and event.name != "SessionStart":
            start = replace(event, name="SessionStart", payload=event.payload | {"source": "compact"}, said=[])
            said = said + self._ask(start)[0]
        return [*waiting.lines, *said]


def is_path(path: str) -> bool:
    return len(path) <= MAX_PATH_CHARACTERS and "\0" not in path


def _answer_of(handler: Handler, event: HookEvent) -> list[str] | Refusal | Notice:
    """One handler's failure silences no other."""
    try:
        result = handler(event)
        return result if isinstance(result, Refusal | Notice) else list(result or ())
    except CkError as error:
        log.warning("a %s handler failed: %s", event.name, error)
    except Exception:
        log.exception("a %s handler failed", event.name)
    return []
