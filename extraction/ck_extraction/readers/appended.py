"""Reading on in a transcript that its client appends to: Claude Code's and Codex's."""

import json
from collections.abc import Iterator
from dataclasses import astuple
from itertools import islice
from pathlib import Path

from ck_extraction.dialogue import Chunk
from ck_extraction.readers.batch import Batch
from ck_extraction.readers.claude import ClaudeParser
from ck_extraction.readers.codex import CodexParser
from ck_extraction.readers.lines import Lines, Position, open_lines
from ck_extraction.readers.log import LogParser
from ck_extraction.readers.records import Record, TranscriptError, as_count, as_list, as_record, as_text, decoded
from ck_extraction.redaction import redact

PARSERS: tuple[type[LogParser], ...] = (CodexParser, ClaudeParser)
DETECTION_LINES = 1000
MAX_REWIND_BYTES = 8 * 2**20  # a call that has had no result for longer will get none


def read_appended(path: Path, cursor: str) -> Iterator[Chunk]:
    parser_type = _detect(path)
    if parser_type is None:
        return
    name = log_name(path)
    saved = decoded(cursor)
    if position := _position(saved):
        with open_lines(path) as lines:
            if lines.resume(position):
                parser = parser_type(name, as_record(saved.get("state")))
                _reopen_calls(path, parser, as_count(saved.get("calls", position.offset)), position.offset)
                yield from _chunks(lines, parser)
                return
    with open_lines(path) as lines:
        yield from _chunks(lines, parser_type(name, {}))


def log_name(path: Path) -> str:
    return path.name.removesuffix(".zst").removesuffix(".jsonl")


def _detect(path: Path) -> type[LogParser] | None:
    """None for a file whose first record has not been written yet."""
    written = False
    with open_lines(path) as lines:
        for line in islice(lines, DETECTION_LINES):
            written = written or bool(line.records or line.fault)
            for record in line.records:
                for parser_type in PARSERS:
                    if parser_type.recognises(record):
                        return parser_type
    with open_lines(path) as lines:
        if not written and lines.may_begin_a_record():
            return None
    raise TranscriptError(
        f"{path} is not a transcript of Claude Code, Codex or OpenCode; for notes, use `ck-node import`"
    )


def _chunks(lines: Lines, parser: LogParser) -> Iterator[Chunk]:
    batch = Batch()
    start = lines.position()
    for line in lines:
        state, calls = dict(parser.state), _first_open_call(parser, line.start)
        parser.offset = line.start
        events = [event for record in line.records for event in parser.feed(record)]
        if batch.ends_before(events):
            yield batch.take(parser.header(), _cursor(lines.position(), state, calls))
        for event in events:
            batch.add(event, f"line {line.number}")
        if line.fault:
            batch.skip(f"line {line.number}", line.fault)
    end = lines.position()
    for event in parser.finish():
        batch.add(event, f"line {end.line}")
    if end != start:
        yield batch.take(parser.header(), _cursor(end, parser.state, _first_open_call(parser, end.offset)))


def _first_open_call(parser: LogParser, offset: int) -> int:
    return next((start for start, _ in parser.open_calls.values() if offset - start <= MAX_REWIND_BYTES), offset)


def _reopen_calls(path: Path, parser: LogParser, start: int, end: int) -> None:
    """Finds again the calls that had no result at the cursor, which may not hold their commands."""
    if start >= end:
        return
    replay = type(parser)(parser.name, dict(parser.state))
    with open_lines(path) as lines:
        lines.advance(start)
        for line in lines:
            if line.start >= end:
                break
            replay.offset = line.start
            for record in line.records:
                replay.feed(record)
    parser.open_calls = replay.open_calls


def _cursor(position: Position, state: Record, calls: int) -> str:
    """A cursor is stored as it is, and a branch's name is free text."""
    state = state | {"branch": redact(as_text(state.get("branch")))}
    return json.dumps({"position": astuple(position), "calls": calls, "state": state}, separators=(",", ":"))


def _position(saved: Record) -> Position | None:
    match as_list(saved.get("position")):
        case [offset, line, edges]:
            return Position(as_count(offset), as_count(line), as_text(edges))
    return None
