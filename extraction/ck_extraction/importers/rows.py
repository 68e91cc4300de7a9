"""JSON Lines: one note per object. An array of objects, or objects spread over several lines, read the same."""

import json
import re
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from pathlib import Path
from typing import Any

from ck_crdt.thoughts import KINDS
from ck_extraction.importers import dates
from ck_extraction.importers.files import without_colours
from ck_extraction.importers.leftovers import private_left_out
from ck_extraction.importers.memory_graph import ENTITY_KEYS, RELATION_KEYS, graph_notes, graph_rows
from ck_extraction.importers.notes import MAX_INPUT_BYTES, BadImport, DateOrder, Imported, LeftOut, Note, grouped
from ck_extraction.readers.records import UNSTORABLE

Row = dict[str, Any]

FIELDS = frozenset(("text", "kind", "at", "author", "conversation", "ref", "why", "files"))
TRANSCRIPT_KEYS = frozenset(("sessionId", "parentUuid", "leafUuid"))

MAX_NAMED_KEYS = 20

_NOT_SPACE = re.compile(r"\S")
_NOT_SEPARATOR = re.compile(r"[^\s,]")


def load_rows(path: Path, text: str, date_order: DateOrder) -> Imported:
    rows = []
    records = []
    graph: list[tuple[int, Row]] = []
    left_out = private_left_out(path, text)
    unknown: list[tuple[int, str]] = []
    for line, row in _objects(path, text, left_out):
        if "text" in row and "kind" not in row and isinstance(row.get("type"), str) and kind_named(row["type"]):
            row["kind"] = row.pop("type")
        if parts := graph_rows(row):
            graph += [(line, part) for part in parts]
            unknown += [(line, key) for part in parts for key in unread_keys(part, ENTITY_KEYS | RELATION_KEYS)]
        elif "type" in row and (row["type"] != "thought" or "statements" in row):
            if row["type"] == "session_meta" or not TRANSCRIPT_KEYS.isdisjoint(row):
                raise BadImport(path, line, "this is an agent's transcript; use `ck-node capture`")
            records.append((line, row))
        else:
            rows.append((line, row if FIELDS.issuperset(row) else _fields(path, line, row)))
            unknown += [(line, key) for key in unread_keys(row, FIELDS | {"type"})]
    order = date_order or dates.order_shown_by(row.get("at") for _, row in rows)
    notes = graph_notes(path, graph)
    for line, row in rows:
        try:
            notes.append(_note(row, line, order))
        except ValueError as error:
            raise BadImport(path, line, str(error)) from error
    return Imported(
        "mcp-memory" if graph else "jsonl", notes, records, grouped([*left_out, *keys_left_out(path, unknown)])
    )


def unread_keys(row: Row, known: Set[str]) -> list[str]:
    return [key for key, value in row.items() if key.strip().lower() not in known and value not in (None, "", [], {})]


def keys_left_out(path: Path, keys: Iterable[tuple[int, str]]) -> Iterator[LeftOut]:
    """`keys` come with their lines."""
    named: set[str] = set()
    for line, key in keys:
        if len(named) < MAX_NAMED_KEYS and key.isidentifier() and len(key) <= 40:
            named.add(key)
        yield LeftOut(path, line, f"the key `{key}`" if key in named else "other keys")


def _objects(path: Path, text: str, left_out: list[LeftOut]) -> Iterator[tuple[int, Row]]:
    def built(pairs: list[tuple[str, Any]]) -> Row:
        row = dict(pairs)
        if len(row) < len(pairs) and any(row[key] != value for key, value in pairs):
            left_out.append(LeftOut(path, line, "the first value of a key that is given twice"))
        return row

    decoder = json.JSONDecoder(strict=False, object_pairs_hook=built)
    first = _NOT_SPACE.search(text)
    position, end, line, counted = 0, len(text), 1, 0
    if first and first[0] == "[" and text.rstrip().endswith("]"):
        position, end = first.end(), len(text.rstrip()) - 1
    while found := _NOT_SEPARATOR.search(text, position, end):
        start = found.start()
        line += text.count("\n", counted, start)
        counted = start
        if found[0] != "{":
            raise BadImport(path, line, 'not a JSON object; write one per line, like {"text": "..."}')
        try:
            row, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "too large a value"
            raise BadImport(path, line, f"not valid JSON ({cause}); correct or remove the line") from error
        yield line, row


def _fields(path: Path, line: int, row: Row) -> Row:
    fields: Row = {}
    for key, value in row.items():
        name = key.strip().lower()
        if name in FIELDS and fields.setdefault(name, value) != value:
            raise BadImport(path, line, f"`{name}` is given twice with different values; keep one")
    return fields


def _note(row: Row, line: int, order: DateOrder) -> Note:
    text = _text(row.get("text"), "text") if isinstance(row.get("text"), str) else ""
    if not text:
        raise ValueError('no `text`; give each row a string, like {"text": "..."}')
    at, files = row.get("at"), row.get("files")
    names = () if files is None else files if isinstance(files, list) else (files,)
    return Note(
        text,
        _kind(_text(row.get("kind"), "kind")),
        None if at is None or (isinstance(at, str) and not at.strip()) else dates.seconds(at, order),
        _text(row.get("author"), "author"),
        _text(row.get("conversation"), "conversation"),
        _text(row.get("ref"), "ref"),
        _text(row.get("why"), "why"),
        tuple(filter(None, [_text(name, "files") for name in names])),
        line=line,
    )


def _text(value: object, field: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        if type(value) is int or (type(value) is float and value.is_integer()):
            return str(int(value))
        raise ValueError(f"`{field}` is not a string; write it in double quotes")
    if (not value.isascii() or "\0" in value) and UNSTORABLE.search(value):
        raise ValueError(f"`{field}` holds a NUL or half of a surrogate pair; remove that \\u escape")
    value = without_colours(value).strip()
    if len(value) > MAX_INPUT_BYTES // 4 and len(value.encode()) > MAX_INPUT_BYTES:
        raise ValueError(f"`{field}` is longer than {MAX_INPUT_BYTES:,} bytes; shorten or split it")
    return value


@lru_cache(maxsize=64)
def kind_named(written: str) -> str:
    """Empty if it is none."""
    letters = re.sub(r"[\s_-]", "", written.lower())
    return next((kind for kind in KINDS if letters in ("", kind.replace("_", ""))), "")


def _kind(written: str) -> str:
    if not (kind := kind_named(written)):
        raise ValueError(f"unknown kind {written[:40]!r}; use one of {', '.join(KINDS)}")
    return kind
