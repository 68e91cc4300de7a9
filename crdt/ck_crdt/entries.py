"""Spaces and entries. The envelope is frozen: whether an entry belongs to a space never depends on its body."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ck_crdt.members import Admission, Demotion, Founding, Grant, Profile, Purge, Removal
from ck_crdt.thoughts import (
    MAX_TEXT_BYTES,
    Mark,
    Reason,
    Replacement,
    Retraction,
    Setting,
    Statement,
    Tombstone,
    normalise,
    thought_id,
)

LOCAL = "local"
ME = "me"
GLOBAL = "*"  # the project that applies everywhere
CIRCLE = ""  # the project of the space that holds an audience's circle
SETTINGS = bytes(32)  # a project's settings are filed as if they concerned this thought
LAST_TIME = 250_000_000_000  # seconds; what is later cannot be shown as a date

Body = (
    Statement
    | Reason
    | Replacement
    | Mark
    | Retraction
    | Tombstone
    | Setting
    | Founding
    | Admission
    | Profile
    | Grant
    | Demotion
    | Removal
    | Purge
)
TOMBSTONE = "tombstone"


class Space(NamedTuple):
    project: str
    audience: str


class Lane(NamedTuple):
    """The unit of reconciliation. A space's tombstones are a lane of their own, so that they can go first."""

    space: Space
    tombstones: bool = False

    @property
    def order(self) -> tuple[int, Space]:
        """Circles, then tombstones, then the rest."""
        return (0 if self.space.project == CIRCLE else 1 if self.tombstones else 2), self.space


@dataclass(frozen=True, slots=True)
class Draft:
    """An entry before it is signed."""

    space: Space
    body: Body
    after: tuple[bytes, ...] = ()
    quotes: tuple[bytes, ...] = ()  # other thoughts whose text it repeats: forgetting one of them removes it too


@dataclass(frozen=True, slots=True)
class Entry:
    """A verified entry. `body` is None when its type is unknown or it is malformed: it is kept, relayed and inert."""

    id: bytes
    space: Space
    author: bytes
    type: str
    about: tuple[bytes, ...]
    after: tuple[bytes, ...]
    body: Body | None
    signed: bytes = b""  # exactly as received

    @property
    def lane(self) -> Lane:
        return Lane(self.space, self.type == TOMBSTONE and self.space.project != CIRCLE)


def type_of(body: Body) -> str:
    return type(body).__name__.lower()


def about(body: Body) -> tuple[bytes, ...]:
    """The thoughts whose text a body holds or quotes."""
    if isinstance(body, Statement):
        return (thought_id(body.text),)
    if isinstance(body, Reason):
        return (body.source, body.target)
    return ()


def subjects(entry: Entry) -> set[bytes]:
    """The thoughts whose state an entry can change."""
    found, body = set(entry.about), entry.body
    if isinstance(body, Replacement):
        found.update(filter(None, (body.thought, body.by)))
    elif isinstance(body, Mark | Tombstone):
        found.add(body.thought)
    elif isinstance(body, Retraction):
        found.update(body.thoughts)
    return found


def well_formed(body: Body, declared: tuple[bytes, ...]) -> bool:
    """Whether a body may take effect. One that holds text without declaring it would escape its tombstone."""
    if not set(about(body)) <= set(declared) or not 0 <= getattr(body, "at", 0) <= LAST_TIME:
        return False
    match body:
        case Statement():
            return (
                bool(body.id)
                and 0 < len(body.text.encode()) <= MAX_TEXT_BYTES
                and body.text == normalise(body.text)
                and 0 <= body.confidence <= 1
                and 0 <= body.salience <= 1
            )
        case Replacement():
            return len(body.thought) == 32 and len(body.by) in (0, 32)
        case Mark() | Tombstone():
            return len(body.thought) == 32
        case Retraction():
            return 0 < len(body.thoughts) <= 2 and all(len(thought) == 32 for thought in body.thoughts)
        case Purge():
            return math.isfinite(body.since)
    return True


def narrowest(first: str, second: str) -> str:
    """The widest audience in which everyone may see what went to `first` and what went to `second`."""
    if first == second:
        return first
    return LOCAL if LOCAL in (first, second) else ME
