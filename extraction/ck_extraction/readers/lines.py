"""JSON Lines as clients really write them, plain or compressed, read forwards in bounded memory."""

import hashlib
import io
import json
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from ck_extraction.readers.records import Record, TranscriptError

MAX_LINE_BYTES = 32 * 2**20
BLOCK_BYTES = 2**16
OPENING_BYTES = 2**20  # a crash can leave some blocks of zeros before the records, but not so many
FIRST_LINES, FIRST_BYTES = 1000, 2 * MAX_LINE_BYTES  # within these a transcript shows what it is
EDGE_BYTES = 4096  # compared at each end of what was read, to notice a rewritten file
ZSTD_START = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or a skippable one
ZSTD_INPUT_BYTES = 256  # expand to 8 MiB at most
# How records begin. A client that crashed in mid-line appends its next record to the stump.
RECORD_START = re.compile(r"""\{"(?:parentUuid"|timestamp"|type": ?"(?:user|assistant)")""")
MAX_RESTARTS = 8  # on one line, since each may read the rest of it

_DECODER = json.JSONDecoder(strict=False)
_FILLER = " \t\r\n\0\ufeff"
_CONTENT = re.compile(f"[^{_FILLER}]")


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

    def opening(self) -> bytes:
        return self._stream.read(OPENING_BYTES)

    def first(self) -> Iterator[Line]:
        """The first lines, at a cost that does not depend on the file's size."""
        return islice(self._until(FIRST_BYTES), FIRST_LINES)

    def __iter__(self) -> Iterator[Line]:
        return self._until(math.inf)

    def _until(self, end: float) -> Iterator[Line]:
        while self._offset < end and (raw := self._stream.readline(MAX_LINE_BYTES)):
            length = len(raw)
            if too_long := length == MAX_LINE_BYTES and not raw.endswith(b"\n"):
                tail = raw[-EDGE_BYTES:]
                while not tail.endswith(b"\n") and length < end and (block := self._stream.readline(BLOCK_BYTES)):
                    length += len(block)
                    tail = tail[-EDGE_BYTES:] + block
                raw = raw[:EDGE_BYTES] + tail
                line = Line(self._line + 1, self._offset, [], f"longer than {MAX_LINE_BYTES // 2**20} MiB")
            else:
                line = Line(self._line + 1, self._offset, *records_in(raw))
            ended = raw.endswith(b"\n")
            if line.fault and not ended and not too_long:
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


class _Decompressed(io.RawIOBase):
    """zstandard's own reader ends without a word where a file was cut short."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._decompressor = zstandard.ZstdDecompressor()
        self._frame = self._decompressor.decompressobj()
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)):
            data = (self._frame.eof and self._frame.unused_data) or self._file.read(ZSTD_INPUT_BYTES)
            if self._frame.eof:
                if not data:
                    break
                self._frame = self._decompressor.decompressobj()
            elif not data:
                raise zstandard.ZstdError("it ends too early")
            self._ready = io.BytesIO(self._frame.decompress(data))
        return count


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        if not ZSTD_START.match(file.peek(4)):
            yield Lines(file)
            return
        try:
            yield Lines(stack.enter_context(io.BufferedReader(_Decompressed(file), BLOCK_BYTES)))
        except zstandard.ZstdError as error:
            raise TranscriptError(f"{path} is a damaged zstd file ({error}); restore it or leave it out") from error


def may_begin_a_record(opening: bytes) -> bool:
    """Whether a file without a whole line may be one that its client has just begun."""
    text = opening.decode(errors="replace")
    first = text.lstrip(_FILLER)[:1]
    return "\0" not in text and (first == "{" if first else len(opening) < OPENING_BYTES)


def records_in(raw: bytes) -> tuple[list[Record], str]:
    """The objects on one line, and what was wrong with the rest of it."""
    text = raw.decode(errors="replace").rstrip(_FILLER)
    records: list[Record] = []
    index = faults = 0
    while content := _CONTENT.search(text, index):
        index = content.start()
        try:
            value, end = _DECODER.raw_decode(text, index)
        except (ValueError, RecursionError):
            value = None
        # After a fault, an object that a comma or a bracket follows is only a part of the stump.
        if isinstance(value, dict) and not (faults and text.startswith((",", "}", "]"), end)):
            records.append(value)
            index = end
            continue
        faults += 1
        if faults > MAX_RESTARTS or not (restart := RECORD_START.search(text, index + 1)):
            break
        index = restart.start()
    return records, "not a JSON object" if faults else ""
