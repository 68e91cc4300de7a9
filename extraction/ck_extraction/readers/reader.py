"""What there is to know about one agent's transcripts: where they lie, what they look like, and how they are read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ck_extraction.dialogue import Chunk
from ck_extraction.readers.records import Record


@dataclass(frozen=True, slots=True)
class Source:
    """One conversation, which `read(path, cursor, within)` reads."""

    agent: str
    path: Path
    conversation: str
    cwd: str
    modified: float  # seconds since the epoch
    opening: str = ""  # a name for how it begins, which a fork shares with its parent
    within: str = ""  # the conversation again, if `path` holds others too


class Reader(ABC):
    agent: str  # as it is stored
    title: str  # as people call it
    has_one_store = False  # for all conversations, so that a path alone names none

    @abstractmethod
    def discover(self, home: Path, environ: Mapping[str, str], since: float) -> Iterator[Source]: ...

    @abstractmethod
    def read(self, path: Path, cursor: str, conversation: str) -> Iterator[Chunk]: ...

    def owns(self, path: Path) -> bool:
        """Whether this is one of the agent's stores that are not JSON Lines."""
        return False

    def recognises(self, record: Record) -> bool:
        """Whether this is a line that only this agent writes."""
        return False

    def folders(self, path: Path) -> dict[str, str]:
        """For a store that serves every project, the folder of each conversation."""
        return {}
