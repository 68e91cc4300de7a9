"""Changing files that people wrote, and that lie under CK_HOME for a while."""

import json
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from ck_extraction.readers.records import is_sqlite
from ck_extraction.redaction import MARK, redact, without_user_names
from ck_extraction.text import encoding_of
from ck_node.machine.home import write_atomically
from ck_node.memory.forgotten_text import Forgotten, words_of

_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nrt\\\"/])+")  # of JSON
_LIST_MARK = re.compile(r"^\W*(?:\d+[.)]|[xX]\]) ")


def rewrite(path: Path, change: Callable[[str], str]) -> None:
    """Change a file's text and keep its encoding, even where that is faulty. A binary file would only be damaged."""
    data = path.read_bytes()
    encoding = encoding_of(data)
    errors = "replace" if encoding.lower().startswith(("utf-16", "utf-32")) else "surrogateescape"
    text = data.decode(encoding, errors)
    if "\0" not in text.rstrip("\0") and (changed := change(text)) != text:
        write_atomically(path, changed.encode(encoding, errors))


def purge(path: Path, texts: Sequence[str], imported: bool) -> None:
    """Empty the lines, or delete the rows, that show forgotten `texts`.

    An `imported` file's lines were joined, given headings and redacted on their way into a thought. So there a line
    also goes if it has no word that the thought lacks.
    """
    forgotten = Forgotten(texts)
    vocabularies = [set(words_of(text).split()) for text in texts] if imported else []
    has_secrets = imported and any(MARK in text for text in texts)

    def shows(line: str) -> bool:
        said = _ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), line).encode(errors="replace").decode()
        said = without_user_names(redact(said) if has_secrets else said) if imported else said
        own = set(words_of(_LIST_MARK.sub("", said)).split())
        return forgotten.shown_by(line) or forgotten.shown_by(said) or any(own and own <= one for one in vocabularies)

    if is_sqlite(path):
        with suppress(sqlite3.Error):  # a damaged one cannot be changed
            _delete_rows(path, shows)
    else:
        rewrite(path, lambda text: re.sub(r"[^\r\n]+", lambda line: "" if shows(line[0]) else line[0], text))


def _delete_rows(path: Path, shows: Callable[[str], bool]) -> None:
    def any_shows(*cells: object) -> bool:
        return any(shows(cell) for cell in cells if isinstance(cell, str))

    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.create_function("shows", -1, any_shows)
        listed = "SELECT name, rootpage = 0 FROM sqlite_master WHERE type = 'table' ORDER BY rootpage"
        tables = [(_quoted(name), virtual) for name, virtual in database.execute(listed)]
        for table, _ in tables:
            with suppress(sqlite3.Error):  # one that needs an extension
                columns = ", ".join(_quoted(row[1]) for row in database.execute(f"PRAGMA table_info({table})"))
                database.execute(f"DELETE FROM {table} WHERE shows({columns})")
        if database.total_changes:
            for table in (table for table, virtual in tables if virtual):  # a full-text index keeps deleted words
                for command in ("rebuild", "optimize"):
                    with suppress(sqlite3.Error):
                        database.execute(f"INSERT INTO {table}({table}) VALUES (?)", (command,))
            database.execute("VACUUM")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
