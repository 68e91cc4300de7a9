"""Where OpenCode keeps conversations: an SQLite database, or one JSON file per session, message and part.

The database also holds credentials, so only the tables `session`, `message` and `part` are read.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ck_extraction.readers.lines import MAX_LINE_BYTES
from ck_extraction.readers.records import Record, TranscriptError, as_count, as_record, as_text, decoded

BUSY_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    parent: str
    cwd: str
    updated: int  # milliseconds since the epoch, as are all of OpenCode's times
    path: Path
    reverted: str = ""  # the message from which all is undone; the client deletes them at the next prompt


@dataclass(frozen=True, slots=True, order=True)
class Message:
    created: int
    id: str
    updated: int  # when one of its parts last changed


class Store(Protocol):
    def sessions(self) -> list[Session]: ...

    def messages(self, session: Session) -> list[Message]: ...

    def content(self, session: Session, message: Message) -> tuple[Record, list[Record]]:
        """The message's own record and its parts, each empty if it cannot be read."""


class Database:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._query = connection.execute
        self._path = path

    def sessions(self) -> list[Session]:
        columns = [row[1] for row in self._query("PRAGMA table_info(session)")]
        revert = "revert" if "revert" in columns else "NULL"
        rows = self._query(
            f"SELECT id, parent_id, directory, time_updated, {revert} FROM session ORDER BY time_created, id"
        )
        return [
            Session(as_text(a), as_text(b), as_text(c), as_count(d), self._path, _from(e)) for a, b, c, d, e in rows
        ]

    def span(self, session: Session) -> tuple[int, int]:
        """When its first message was made, and its last change. A session's own time is not moved by every message."""
        query = "SELECT min(time_created), max(time_updated) FROM message WHERE session_id = ?"
        first, last = self._query(query, (session.id,)).fetchone()
        return as_count(first), max(session.updated, as_count(last))

    def messages(self, session: Session) -> list[Message]:
        parts = "SELECT message_id, max(time_updated) FROM part WHERE session_id = ? GROUP BY message_id"
        updated = dict(self._query(parts, (session.id,)))
        rows = self._query("SELECT time_created, id FROM message WHERE session_id = ?", (session.id,))
        return sorted(Message(as_count(created), as_text(key), as_count(updated.get(key))) for created, key in rows)

    def content(self, session: Session, message: Message) -> tuple[Record, list[Record]]:
        row = self._query("SELECT data FROM message WHERE id = ?", (message.id,)).fetchone()
        parts = self._query("SELECT data FROM part WHERE message_id = ? ORDER BY id", (message.id,))
        return decoded(row and row[0]), [decoded(data) for (data,) in parts]


@contextmanager
def open_database(path: Path) -> Iterator[Database]:
    try:
        uri = f"{path.absolute().as_uri()}?mode=ro"
        # A generator that reads from it may be advanced by one worker thread after another.
        with closing(sqlite3.connect(uri, BUSY_SECONDS, uri=True, check_same_thread=False)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield Database(connection, path)
    except sqlite3.Error as error:
        raise TranscriptError(
            f"{path} cannot be read as OpenCode's database ({error}); name its opencode.db, or try again"
        ) from error


class Files:
    """`storage/session/<project>/<session>.json`, with `message/` and `part/` beside `session/`.

    Before that, sessions were in `storage/session/info/`, and the other two folders beside `info/`.
    """

    def __init__(self, files: list[Path]) -> None:
        self._files = files

    def sessions(self) -> list[Session]:
        found = []
        for path in self._files:
            record = json_file(path)
            if is_session(record):
                parent, cwd = as_text(record.get("parentID")), as_text(record.get("directory"))
                updated = as_count(as_record(record.get("time")).get("updated"))
                found.append(Session(record["id"], parent, cwd, updated, path, _from(record.get("revert"))))
        return found

    def messages(self, session: Session) -> list[Message]:
        found = []
        for path in (self._root(session) / "message" / session.id).glob("*.json"):
            created = as_count(as_record(json_file(path).get("time")).get("created"))
            changes = [part.stat().st_mtime_ns // 10**6 for part in self._parts(session, path.stem)]
            found.append(Message(created, path.stem, max(changes, default=0)))
        return sorted(found)

    def content(self, session: Session, message: Message) -> tuple[Record, list[Record]]:
        record = json_file(self._root(session) / "message" / session.id / f"{message.id}.json")
        return record, [json_file(part) for part in self._parts(session, message.id)]

    @staticmethod
    def _root(session: Session) -> Path:
        folder = session.path.absolute().parent
        return folder.parent if folder.name == "info" else folder.parent.parent

    def _parts(self, session: Session, message: str) -> list[Path]:
        parts = self._root(session) / "part"
        return sorted([*(parts / message).glob("*.json"), *(parts / session.id / message).glob("*.json")])


def _from(revert: object) -> str:
    return as_text(decoded(revert).get("messageID"))


def session_files(storage: Path) -> list[Path]:
    return sorted(storage.glob("session/*/ses*.json"))


def is_session(record: Record) -> bool:
    """The id becomes part of a path, so it must be a plain name."""
    name = as_text(record.get("id"))
    return name.startswith("ses") and name.replace("-", "_").isidentifier()


def json_file(path: Path) -> Record:
    try:
        with path.open("rb") as file:
            return decoded(file.read(MAX_LINE_BYTES))
    except FileNotFoundError:
        return {}
