"""Finding the transcripts that clients write as JSON Lines, and reading on in them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import astuple
from pathlib import Path

from ck_extraction.dialogue import Chunk, Event, Rewind, Turn
from ck_extraction.readers.batch import Batch
from ck_extraction.readers.lines import Lines, Position, open_lines
from ck_extraction.readers.log import LogParser, derived_id
from ck_extraction.readers.reader import Reader, Source
from ck_extraction.readers.records import Record, TranscriptError, as_count, as_list, as_record, as_text, decoded
from ck_extraction.readers.trail import Remembered
from ck_extraction.redaction import redact

CURSOR_FORM = 3  # the state in a cursor of another form is built again from the start of the file
MAX_PENDING_BYTES = 8 * 2**20  # a call that has had no result for longer will get none


class LogReader(Reader):
    def __init__(self, parser_type: type[LogParser]) -> None:
        self.parser_type = parser_type
        self.agent, self.title = parser_type.agent, parser_type.title

    def open(self, path: Path) -> AbstractContextManager[Lines]:
        return open_lines(path)

    def recognises(self, record: Record) -> bool:
        return self.parser_type.recognises(record)

    def discover(self, home: Path, environ: Mapping[str, str], since: float) -> Iterator[Source]:
        """A file that has not changed costs one `stat`."""
        paths: list[Path] = []
        with suppress(OSError):
            paths.extend(self.parser_type.files(home, environ))
        for path in sorted(paths):
            source = None
            with suppress(OSError, TranscriptError):
                modified = path.stat().st_mtime
                if modified >= since and path.is_file():
                    source = self._source(path, modified)
            if source:
                yield source

    def _source(self, path: Path, modified: float) -> Source | None:
        parser, first = self._parser(path), None
        with self.open(path) as lines:
            for record in (record for line in lines.first() for record in line.records):
                turns = [event for event in parser.feed(record) if isinstance(event, Turn)]
                if (first := first or next(iter(turns), None)) and parser.header().cwd:
                    break
        header, opening = parser.header(), derived_id(first.id, first.text) if first else ""
        return Source(self.agent, path, header.conversation, header.cwd, modified, opening) if header.cwd else None

    def read(self, path: Path, cursor: str, conversation: str) -> Iterator[Chunk]:
        saved, parser = decoded(cursor), self._parser(path)
        if position := _position(saved):
            with self.open(path) as lines:
                if lines.resume(position):
                    missed = self._resume(path, parser, saved, position.offset)
                    yield from self._chunks(path, lines, parser, missed)
                    return
        erased = self._erased(path, parser, as_record(saved.get("state"))) if parser.erases else []
        with self.open(path) as lines:
            yield from self._chunks(path, lines, parser, erased)

    def _parser(self, path: Path) -> LogParser:
        return self.parser_type(path.name.removesuffix(".zst").removesuffix(".jsonl"), {}, path)

    def _chunks(self, path: Path, lines: Lines, parser: LogParser, rewinds: list[Event]) -> Iterator[Chunk]:
        batch = Batch()
        for event in rewinds:
            batch.add(event, "")
        start = lines.position()
        has_trail = not start.offset
        for line in lines:
            if not has_trail and any(map(parser.looks_back, line.records)):
                self._replay(path, earlier := self._parser(path), 0, line.start)
                parser.trail, has_trail = earlier.trail, True
            state, calls = dict(parser.state), _first_pending(parser, line.start)
            parser.offset = line.start
            events = [event for record in line.records for event in parser.take(record)]
            if batch.ends_before(events):
                yield batch.take(parser.header(), _cursor(lines.position(), state, calls))
            for event in events:
                batch.add(event, f"line {line.number}")
            if line.fault:
                batch.skip(f"line {line.number}", line.fault)
        end = lines.position()
        for event in parser.finish():
            batch.add(event, f"line {end.line}")
        if end != start or rewinds:
            yield batch.take(parser.header(), _cursor(end, parser.state, _first_pending(parser, end.offset)))

    def _resume(self, path: Path, parser: LogParser, saved: Record, offset: int) -> list[Event]:
        """Brings a new parser to where it stood at the cursor. Returns the rewinds that an older release passed by."""
        state = as_record(saved.get("state"))
        if saved.get("form") != CURSOR_FORM:
            rewinds = self._replay(path, parser, 0, offset)
            parser.finish()
            return rewinds
        parser.state = state | {"folder": saved.get("calls_in")}
        self._replay(path, parser, as_count(saved.get("calls", offset)), offset)
        parser.state = state
        return []

    def _replay(self, path: Path, parser: LogParser, start: int, end: int) -> list[Event]:
        """Returns the rewinds on the way."""
        rewinds: list[Event] = []
        if start < end:
            with self.open(path) as lines:
                lines.advance(start)
                for line in lines:
                    if line.start >= end:
                        break
                    parser.offset = line.start
                    rewinds += (one for record in line.records for one in parser.take(record) if type(one) is Rewind)
        return rewinds

    def _erased(self, path: Path, parser: LogParser, state: Record) -> list[Event]:
        """The turns that were read before and that the rewritten file lacks, if they were its last exchanges.

        A client that drops the beginning, or words a reply anew, has undone nothing.
        """
        before = Remembered(state).ids()
        if not before:
            return []
        parser.state["erased"] = state.get("erased")
        missing, fresh = dict.fromkeys(before), self._parser(path)
        with self.open(path) as lines:
            for event in (event for line in lines for record in line.records for event in fresh.feed(record)):
                if isinstance(event, Turn):
                    missing.pop(event.id, None)
        kept = max((index + 1 for index, turn in enumerate(before) if turn not in missing), default=0)
        prompts = set(Remembered(state).ids("prompts"))
        undone = [index for index in range(kept, len(before)) if before[index] in prompts]
        if not undone or fresh.known("session") != as_text(state.get("session")):
            return []
        if not kept and len(undone) > 1 and not fresh.known("session"):
            return []  # nothing shows that this is still the same history
        return Remembered(parser.state).erase(before[undone[0] :], path.stat().st_mtime)


def _first_pending(parser: LogParser, offset: int) -> tuple[int, str]:
    """The offset of its line, and its folder."""
    recent = ((one.offset, one.folder) for one in parser.pending.values() if offset - one.offset <= MAX_PENDING_BYTES)
    return min(recent, default=(offset, ""))


def _cursor(position: Position, state: Record, calls: tuple[int, str]) -> str:
    """A cursor is stored as it is, and a branch's name is free text."""
    state = state | {"branch": redact(as_text(state.get("branch")))}
    cursor = {"form": CURSOR_FORM, "position": astuple(position), "calls": calls[0], "calls_in": calls[1]}
    return json.dumps(cursor | {"state": state}, separators=(",", ":"))


def _position(saved: Record) -> Position | None:
    match as_list(saved.get("position")):
        case [offset, line, edges]:
            return Position(as_count(offset), as_count(line), as_text(edges))
    return None
