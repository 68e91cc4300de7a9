"""Typed access to the clients' records.

The formats are private to their vendors, so any field may be missing or of another type. Each accessor gives an
empty value then, and a parser written with them cannot fail on a record's shape.
"""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Record = dict[str, Any]

MAX_COUNT = 2**53
LAST_SECOND = 253_402_300_799  # of the year 9999
MILLISECONDS_FROM = 10**11  # as seconds this would be the year 5138; as milliseconds it is 1973
SQLITE_MAGIC = b"SQLite format 3\0"

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class TranscriptError(Exception):
    """A transcript cannot be read at all. The message names the file, the cause and the next step."""


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def as_records(value: object) -> list[Record]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    """A string that can be encoded: clients cut text in the middle of a surrogate pair."""
    if not isinstance(value, str):
        return ""
    return value if value.isascii() and "\0" not in value else UNSTORABLE.sub("\ufffd", value)


def as_count(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 <= value < MAX_COUNT else 0


def as_time(value: object) -> float:
    """Seconds since the epoch from an ISO date, seconds or milliseconds; 0 if it is none of these."""
    seconds = 0.0
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return 0.0
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    elif isinstance(value, int | float) and 0 < value < MAX_COUNT:
        seconds = value / 1000 if value >= MILLISECONDS_FROM else float(value)
    return seconds if 0 < seconds <= LAST_SECOND else 0.0


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC


def decoded(value: object) -> Record:
    """An object that a client stored as JSON text."""
    if not isinstance(value, str | bytes):
        return as_record(value)
    try:
        return as_record(json.loads(value, strict=False))
    except (ValueError, RecursionError):
        return {}
