"""The one place where a file's bytes become text."""

import json
import re
from pathlib import Path

from ck_extraction.importers.notes import BadImport
from ck_extraction.readers.speech import without_injections
from ck_extraction.redaction import redact

MAX_FILE_BYTES = 2**30
END_OF_FILE_MARK = "\x1a"  # left by `copy` on Windows

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def without_colours(text: str) -> str:
    """Text copied from a terminal brings its colour codes along."""
    return _COLOUR.sub("", text) if "\x1b" in text else text


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark, and with `\\n` for every kind of line end."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadImport(path, 0, f"larger than {MAX_FILE_BYTES // 2**30} GiB; split it")
    data = path.read_bytes()
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise BadImport(path, line, "not UTF-8 or UTF-16 text; save the file as UTF-8") from error
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    if "\0" in text:
        raise BadImport(path, text.count("\n", 0, text.index("\0")) + 1, "holds binary data; save the file as text")
    return text.removesuffix(END_OF_FILE_MARK)


def read_prose(path: Path) -> str:
    """A private span, a key or ck-node's own block can cover several notes, so they go before the text is split."""
    return redact(without_injections(without_colours(read_text(path))), keep_lines=True)
