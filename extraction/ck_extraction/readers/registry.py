"""The one list of readers. A transcript's format is told from its content."""

import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ck_extraction.dialogue import Chunk
from ck_extraction.readers.appended import LogReader
from ck_extraction.readers.claude import ClaudeParser
from ck_extraction.readers.codex import CodexParser
from ck_extraction.readers.copilot import CopilotParser
from ck_extraction.readers.cursor import CursorParser
from ck_extraction.readers.gemini import GeminiReader
from ck_extraction.readers.lines import may_begin_a_record, open_lines
from ck_extraction.readers.opencode import OpenCodeReader
from ck_extraction.readers.reader import Reader, Source
from ck_extraction.readers.records import TranscriptError

READERS: tuple[Reader, ...] = (
    LogReader(ClaudeParser),
    LogReader(CodexParser),
    OpenCodeReader(),
    GeminiReader(),
    LogReader(CopilotParser),
    LogReader(CursorParser),
)


def read(path: Path, cursor: str = "", conversation: str = "") -> Iterator[Chunk]:
    """What `path` holds after `cursor`: nothing if nothing is new, and everything if the file was rewritten.

    `conversation` picks one from a store that holds many; without it, all are read, one after another.
    An event can come twice under one id, and the later one holds: an action whose failure is written after a chunk
    has ended, or a message that its client changed. `TranscriptError` is raised on iteration.
    """
    with _reader_of(path) as reader:
        if reader:
            yield from reader.read(path, cursor, conversation)


def folders_in(path: Path) -> dict[str, str]:
    """For a store that serves every project, the folder of each conversation. Else nothing."""
    with _reader_of(path) as reader:
        return reader.folders(path) if reader else {}


def has_one_store(agent: str) -> bool:
    return any(reader.has_one_store for reader in READERS if reader.agent == agent)


def discover(home: Path, environ: Mapping[str, str], since: float = 0) -> Iterator[Source]:
    """Every conversation that changed at or after `since`. What cannot be read, or names no folder, is left out."""
    for reader in READERS:
        yield from reader.discover(home, environ, since)


@contextmanager
def _reader_of(path: Path) -> Iterator[Reader | None]:
    """Whatever fails to be read in the block is a TranscriptError."""
    try:
        mode = path.stat().st_mode
        can_open = stat.S_ISREG(mode) or stat.S_ISDIR(mode)  # a pipe would wait for ever
        owner = next((reader for reader in READERS if can_open and reader.owns(path)), None)
        if not owner and not stat.S_ISREG(mode):
            raise TranscriptError(f"{path} is not a file; name a transcript")
        yield owner or _by_records(path)
    except FileNotFoundError as error:
        raise TranscriptError(f"{path} does not exist; check the path") from error
    except OSError as error:
        raise TranscriptError(f"{path} cannot be read ({error.strerror}); check the path and its rights") from error


def _by_records(path: Path) -> Reader | None:
    """None for a file whose first record has not been written yet."""
    with open_lines(path) as lines:
        start = lines.opening()
    if b"\0" in start and not start.strip(b"\0"):
        raise TranscriptError(f"{path} is not a transcript: it begins with nothing but zero bytes; restore it")
    written = False
    with open_lines(path) as lines:
        for line in lines.first():
            written = written or bool(line.records or line.fault)
            for record in line.records:
                if found := next((reader for reader in READERS if reader.recognises(record)), None):
                    return found
        if not written and may_begin_a_record(start):
            return None
    *others, last = (reader.title for reader in READERS)
    raise TranscriptError(
        f"{path} is not a transcript of {', '.join(others)} or {last}; for notes, use `ck-node import`"
    )
