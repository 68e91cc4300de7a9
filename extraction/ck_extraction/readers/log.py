"""What the parsers of append-only transcripts share: one record in, its events out."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import replace

from ck_extraction.dialogue import Action, Event, Header
from ck_extraction.readers.records import Record

MAX_OPEN_CALLS = 64


class LogParser(ABC):
    """`state` is all that reading on needs. It goes into the cursor, so it holds ids and counts, never dialogue."""

    def __init__(self, name: str, state: Record) -> None:
        self.name = name  # of the file, without its endings
        self.state = state
        self.offset = 0  # of the line in hand
        self.open_calls: dict[str, tuple[int, Action]] = {}  # calls without a result yet, with their line's offset

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool: ...

    @abstractmethod
    def header(self) -> Header: ...

    @abstractmethod
    def feed(self, record: Record) -> list[Event]: ...

    def finish(self) -> list[Event]:
        """Events held back for records that have not come."""
        return []

    def called(self, action: Action) -> list[Event]:
        self.open_calls[action.id] = (self.offset, action)
        if len(self.open_calls) > MAX_OPEN_CALLS:
            del self.open_calls[next(iter(self.open_calls))]
        return [action]

    def returned(self, call: str, failed: bool) -> list[Event]:
        opened = self.open_calls.pop(call, None)
        return [replace(opened[1], failed=True)] if opened and failed else []


def derived_id(*parts: object) -> str:
    """An id for a record that has none, from what a fork or a rewrite leaves alone."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
