"""Thoughts, and what people do with them: the bodies of the entries in a project's spaces."""

import hashlib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

KINDS = (
    "decision",
    "hard_constraint",
    "soft_constraint",
    "dead_end",
    "fact",
    "task",
    "assumption",
    "danger_zone",
    "claim",
    "handoff",
    "skill",
    "document",
)
RELATIONS = ("because", "contradicts", "instead_of", "refines", "relates")
MAX_TEXT_BYTES = 32_000
AUDIENCE = "audience"  # the setting that names the team that a project is shared with
ACCEPT = "accept"  # the mark by which a person takes up a teammate's global statement
CORRECTS = "corrects"  # a statement's detail: the start of the id of the thought whose text a person edited into it
PROPOSED_BY = "proposed_by"  # a statement's detail: the words are an agent's, and the user accepted them
# A statement's detail. It only stands by a thought that someone else may have said. Its value tells why.
BACKS, SETTLES, EXPLAINS = "backs", "conflict", "reason"
REWIND_PREFIX = b"rewind"  # of the id of a replacement


def normalise(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n")).strip()


def thought_id(text: str) -> bytes:
    return hashlib.sha256(normalise(text).encode()).digest()


def derived_id(*parts: str | bytes) -> bytes:
    """An id for a statement or an act that is the same wherever and however often it is derived."""
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(4) + data)
    return digest.digest()[:16]


@dataclass(frozen=True, slots=True)
class Statement:
    """One occasion on which someone said a thought. It keeps its id when it is shared with another audience."""

    id: bytes
    text: str
    kind: str = "decision"
    at: float = 0.0
    author: str = ""  # who said it; who vouches for that is the entry's author
    by_user: bool = True
    agent: str = ""
    conversation: str = ""
    position: int = 0  # orders statements of one conversation that have the same time
    branch: str = ""
    commit: str = ""
    dirty: bool = False
    confidence: float = 1.0
    salience: float = 1.0
    captured: bool = False
    ref: str = ""
    files: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    details: Mapping[str, str] = field(default_factory=dict)  # what only some kinds have, such as a claim's proof

    @property
    def is_accepted_proposal(self) -> bool:
        """It counts as the user's, which is also all that the first release makes of it."""
        return self.by_user and PROPOSED_BY in self.details


@dataclass(frozen=True, slots=True)
class Reason:
    """A directed edge. The target may be a thought that nobody has stated yet, such as the hash of `words`."""

    id: bytes
    source: bytes
    target: bytes
    relation: str
    words: str = ""
    at: float = 0.0


@dataclass(frozen=True, slots=True)
class Replacement:
    """Ends statements of `thought`. With an empty `by` nothing takes its place, as when a task is done."""

    id: bytes
    thought: bytes
    ends: tuple[bytes, ...]
    by: bytes = b""
    at: float = 0.0
    judged: bool = False  # by a model, not by a person or an agent
    conversation: str = ""
    awaits: tuple[bytes, ...] = ()  # in place of `ends`: the statements that it is to end once `branch` is merged
    branch: str = ""
    commit: str = ""  # whose message told of the end

    @property
    def is_rewind(self) -> bool:
        """The turn in which they were said was undone. The id tells, so that every release takes it as an ending."""
        return self.id.startswith(REWIND_PREFIX)


@dataclass(frozen=True, slots=True)
class Mark:
    """Pins, archives or accepts a thought."""

    id: bytes
    thought: bytes
    mark: str
    at: float = 0.0


@dataclass(frozen=True, slots=True)
class Retraction:
    """Undoes the reason, replacement or mark with the id `act`, which concerns `thoughts`."""

    act: bytes
    thoughts: tuple[bytes, ...]
    at: float = 0.0


@dataclass(frozen=True, slots=True)
class Tombstone:
    """Forgets a thought in one space. The nonce tells a second forget from the one that a later entry lists."""

    thought: bytes
    nonce: bytes
    at: float = 0.0


@dataclass(frozen=True, slots=True)
class Setting:
    """A named value of a project, such as its audience or an alias. It holds no thought."""

    name: str
    value: str
    version: int


Act = Reason | Replacement | Mark
