"""What the parsers of JSON Lines transcripts share: one record in, its events out."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from ck_extraction.dialogue import Action, Event, Header, Turn
from ck_extraction.readers.records import Record, as_text
from ck_extraction.readers.trail import Remembered, Trail

MAX_PENDING = 64


@dataclass(frozen=True, slots=True)
class Pending:
    """Something that a later record completes, such as a call. No cursor holds it: its line is read again instead."""

    offset: int
    folder: str
    details: Record
    action: Action | None = None


class LogParser(ABC):
    """`state` is all that reading on needs. It goes into the cursor, so it holds ids and counts, never dialogue.

    Its values are replaced and never changed, so that a shallow copy keeps an earlier state.
    """

    agent: ClassVar[str]
    title: ClassVar[str]
    erases: ClassVar[bool] = False  # the client takes undone turns out of the file

    def __init__(self, name: str, state: Record, path: Path | None = None) -> None:
        self.name = name  # of the file, without its endings
        self.state = state
        self.path = path
        self.offset = 0  # of the line in hand
        self.pending: dict[str, Pending] = {}
        self.trail = Trail()

    @staticmethod
    @abstractmethod
    def files(home: Path, environ: Mapping[str, str]) -> Iterable[Path]: ...

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool: ...

    @abstractmethod
    def header(self) -> Header: ...

    @abstractmethod
    def feed(self, record: Record) -> list[Event]: ...

    def looks_back(self, record: Record) -> bool:
        """Whether this may be a rewind, for which `trail` must reach back to the start of the file."""
        return False

    def finish(self) -> list[Event]:
        """Events held back for records that have not come."""
        return []

    def take(self, record: Record) -> list[Event]:
        """`feed`, with each turn noted for a later rewind."""
        events: list[Event] = []
        for event in self.feed(record):
            if isinstance(event, Turn):
                self.trail.heard(event.id)
            events += Remembered(self.state).heard(event) if self.erases and isinstance(event, Turn) else [event]
        return events

    def known(self, key: str) -> str:
        return as_text(self.state.get(key))

    @property
    def folder(self) -> str:
        """Where the conversation is now, which may not be where it began."""
        return self.known("folder")

    def here(self, turn: str, at: float) -> Turn:
        """A turn of the user's that still lacks its words."""
        return Turn(turn, "user", "", at, self.known("branch"), cwd=self.folder)

    def hold(self, key: str, details: Record, action: Action | None = None) -> None:
        self.pending[key] = Pending(self.offset, self.folder, details, action)
        if len(self.pending) > MAX_PENDING:
            del self.pending[next(iter(self.pending))]

    def held(self, key: str) -> Record:
        return self.pending[key].details if key in self.pending else {}

    def called(self, action: Action, details: Record | None = None) -> list[Event]:
        self.hold(action.id, details or {}, action)
        return [action]

    def returned(self, call: str, failed: bool) -> list[Event]:
        opened = self.pending.pop(call, None)
        return [replace(opened.action, failed=True)] if opened and opened.action and failed else []


def derived_id(*parts: object) -> str:
    """An id for a record that has none, from what a fork or a rewrite leaves alone."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
