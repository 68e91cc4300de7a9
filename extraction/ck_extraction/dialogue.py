"""What readers give and extraction takes: a conversation, in the same form for every agent."""

from dataclasses import dataclass, field
from typing import Literal

Role = Literal["user", "assistant"]

# Everything that ck-node injects or returns sits between these tags. Readers drop it, so it is never captured.
BLOCK_OPEN = "<ck-memory>"
BLOCK_CLOSE = "</ck-memory>"


@dataclass(frozen=True, slots=True)
class Turn:
    """One message of dialogue. `id` survives a fork or a rewritten file."""

    id: str
    role: Role
    text: str
    at: float  # seconds since the epoch; 0 if the transcript does not say
    branch: str = ""
    context_tokens: int = 0  # how full the agent's window was, if known
    cwd: str = ""  # the folder in which this was said, if known
    private: bool = False  # the user typed a `<private>` tag; only such a turn may have no text
    midway: bool = False  # the user said it inside an exchange, as an answer or an aside, and opens no new one
    approved: bool = False  # the agent's words, which the user made their own: a plan, or an option that was offered
    chosen: bool = False  # each line is an option of a form that the user chose, with its description
    earliest: float = 0  # where the transcript gives only a rough time: it was said between this and `at`


@dataclass(frozen=True, slots=True)
class Action:
    """One tool call. It holds no output and no file contents."""

    id: str
    kind: Literal["read", "edit", "command", "other"]
    at: float
    paths: tuple[str, ...] = ()
    command: str = ""
    failed: bool = False
    cwd: str = ""  # the conversation's folder at the time, if known


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens of one model response. `input` leaves out cache reads and writes, for every agent."""

    id: str
    at: float
    model: str
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    window: int = 0  # the model's context window, if the transcript says


@dataclass(frozen=True, slots=True)
class Compaction:
    """The agent's context was summarised here. The summary is no dialogue."""

    id: str
    at: float


@dataclass(frozen=True, slots=True)
class Rewind:
    """The user took these earlier turns back, or brought them back after that."""

    at: float
    turns: tuple[str, ...]
    restores: bool = False


@dataclass(frozen=True, slots=True)
class Header:
    """Which conversation a transcript holds."""

    agent: str
    conversation: str
    cwd: str = ""
    parent: str = ""
    relation: Literal["", "fork", "resume", "subagent"] = ""
    branch: str = ""
    commit: str = ""


Event = Turn | Action | Usage | Compaction | Rewind


@dataclass(frozen=True, slots=True)
class Chunk:
    """A bounded run of one conversation's events, and the cursor from which to read on after it."""

    header: Header
    events: list[Event]
    cursor: str  # opaque, holds no text of the conversation
    skipped: list[str] = field(default_factory=list)  # records that could not be read: where and why, never text
