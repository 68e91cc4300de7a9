"""Tells a transcript's format from its content, and hands it to that format's reader."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ck_extraction.dialogue import Chunk
from ck_extraction.readers.appended import read_appended
from ck_extraction.readers.opencode import read_sessions
from ck_extraction.readers.opencode_stores import Files, Store, is_session, json_file, open_database, session_files
from ck_extraction.readers.records import TranscriptError

SQLITE_MAGIC = b"SQLite format 3\0"


def read(path: Path, cursor: str = "", conversation: str = "") -> Iterator[Chunk]:
    """What `path` holds after `cursor`: nothing if nothing is new, and everything if the file was rewritten.

    `conversation` picks one of the sessions in a store of OpenCode's; without it, all are read, one after another.
    An event can come twice under one id, and the later one holds: an action whose failure is written after a chunk
    has ended, or a message that OpenCode changed. `TranscriptError` is raised on iteration.
    """
    with _opened(path) as store:
        if store is None:
            yield from read_appended(path, cursor)
            return
        sessions = [session for session in store.sessions() if conversation in ("", session.id)]
        if conversation and not sessions:
            raise TranscriptError(f"{path} holds no conversation {conversation!r}; see `opencode session list`")
        yield from read_sessions(store, sessions, cursor)


def folders_in(path: Path) -> dict[str, str]:
    """For a store of OpenCode's, which serves every project, the folder of each conversation. Else nothing."""
    with _opened(path) as store:
        return {session.id: session.cwd for session in store.sessions()} if store else {}


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC


@contextmanager
def _opened(path: Path) -> Iterator[Store | None]:
    """None for a file that its client appends to. Whatever fails to be read in the block is a TranscriptError."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode) and (files := session_files(path) or session_files(path / "storage")):
            yield Files(files)
        elif not stat.S_ISREG(mode):
            raise TranscriptError(f"{path} is not a file; name a transcript")
        elif is_sqlite(path):
            with open_database(path) as database:
                yield database
        else:
            yield Files([path]) if path.suffix == ".json" and is_session(json_file(path)) else None
    except FileNotFoundError as error:
        raise TranscriptError(f"{path} does not exist; check the path") from error
    except OSError as error:
        raise TranscriptError(f"{path} cannot be read ({error.strerror}); check the path and its rights") from error
