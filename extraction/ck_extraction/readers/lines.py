"""JSON Lines as clients really write them, plain or compressed, read forwards in bounded memory."""

import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import zstandard

from ck_extraction.readers.records import Record, TranscriptError

MAX_LINE_BYTES = 32 * 2**20
BLOCK_BYTES = 2**16
EDGE_BYTES = 4096  # compared at each end of what was read, to notice a rewritten file
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# How records begin. A client that crashed in mid-line appends its next record to the stump.
RECORD_STARTS = ('{"parentUuid"', '{"timestamp"')

_DECODER = json.JSONDecoder(strict=False)
_FILLER = " \t\r\n\0\ufeff"


@dataclass(frozen=True, slots=True)
class Position:
    """A place between two lines, counted in uncompressed bytes, so that it outlives the file's compression."""

    offset: int = 0
    line: int = 0
    edges: str = ""


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    start: int
    records: list[Record]
    fault: str = ""


class Lines:
    """Iterates over whole lines. `position()` is before the line in hand, and after the last one at the end."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._offset = self._line = 0
        self._head = self._tail = b""

    def position(self) -> Position:
        return Position(self._offset, self._line, hashlib.sha256(self._head + self._tail).hexdigest()[:16])

    def advance(self, offset: int) -> None:
        """Moves from the start to `offset`, or to the end of a shorter file."""
        self._passed(self._stream.read(min(offset, EDGE_BYTES)))
        if self._stream.seekable() and offset > 2 * EDGE_BYTES:
            self._offset = self._stream.seek(offset - EDGE_BYTES)
        while self._offset < offset and (block := self._stream.read(min(offset - self._offset, BLOCK_BYTES))):
            self._passed(block)

    def resume(self, position: Position) -> bool:
        """Moves from the start to `position`; false if the file no longer holds what was read up to there."""
        self.advance(position.offset)
        self._line = position.line
        return self.position() == position

    def may_begin_a_record(self) -> bool:
        return self._stream.read(EDGE_BYTES).decode(errors="replace").lstrip(_FILLER)[:1] in ("", "{")

    def __iter__(self) -> Iterator[Line]:
        while raw := self._stream.readline(MAX_LINE_BYTES):
            length = len(raw)
            if length == MAX_LINE_BYTES and not raw.endswith(b"\n"):
                tail = raw[-EDGE_BYTES:]
                while not tail.endswith(b"\n") and (block := self._stream.readline(BLOCK_BYTES)):
                    length += len(block)
                    tail = tail[-EDGE_BYTES:] + block
                raw = raw[:EDGE_BYTES] + tail
                line = Line(self._line + 1, self._offset, [], f"longer than {MAX_LINE_BYTES // 2**20} MiB")
            else:
                line = Line(self._line + 1, self._offset, *records_in(raw))
            ended = raw.endswith(b"\n")
            if line.fault and not ended:
                return  # still being written
            yield line
            self._passed(raw)
            self._offset += length - len(raw)
            self._line += ended

    def _passed(self, data: bytes) -> None:
        self._offset += len(data)
        if len(self._head) < EDGE_BYTES:
            self._head += data[: EDGE_BYTES - len(self._head)]
        self._tail = (self._tail + data[-EDGE_BYTES:])[-EDGE_BYTES:]


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        if not file.peek(len(ZSTD_MAGIC)).startswith(ZSTD_MAGIC):
            yield Lines(file)
            return
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        try:
            yield Lines(stack.enter_context(io.BufferedReader(reader, BLOCK_BYTES)))
        except zstandard.ZstdError as error:
            raise TranscriptError(f"{path} is a damaged zstd file ({error}); restore it or leave it out") from error


def records_in(raw: bytes) -> tuple[list[Record], str]:
    """The objects on one line, and what was wrong with the rest of it."""
    text = raw.decode(errors="replace").rstrip(_FILLER)
    records: list[Record] = []
    fault = ""
    index = 0
    while index < len(text):
        if text[index] in _FILLER:
            index += 1
            continue
        try:
            value, end = _DECODER.raw_decode(text, index)
        except (ValueError, RecursionError):
            value = None
        if isinstance(value, dict):
            records.append(value)
            index = end
            continue
        restart = -1 if fault else max(text.rfind(start, index + 1) for start in RECORD_STARTS)
        fault = "not a JSON object"
        if restart < 0:
            break
        index = restart
    return records, fault
