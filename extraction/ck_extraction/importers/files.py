"""Reading a file to import, within limits."""

from pathlib import Path

from ck_extraction.importers.notes import BadImport
from ck_extraction.readers.speech import _COLOUR, without_injections
from ck_extraction.redaction import redact
from ck_extraction.text import text_of

MAX_FILE_BYTES = 2**30
MAX_LINE_BYTES = 32 << 20
SCANNED_AT_ONCE = 1 << 16
END_OF_FILE_MARK = "\x1a"  # left by `copy` on Windows


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def read_text(path: Path) -> str:
    """With `\\n` for every kind of line end."""
    _check_size(path)
    try:
        text = text_of(path.read_bytes())
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadImport(path, line, "not text, or cut inside a character; save the file as UTF-8") from error
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    if "\0" in text:
        raise BadImport(path, text.count("\n", 0, text.index("\0")) + 1, "holds binary data; save the file as text")
    return text.removesuffix(END_OF_FILE_MARK)


def without_secrets(text: str) -> str:
    """A private span, a key or ck-node's own block can cover several notes, so they go before the text is split."""
    return redact(without_injections(without_colours(text)), keep_lines=True)


def _check_size(path: Path) -> None:
    """Holds no more than a small part of the file in memory."""
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise BadImport(path, 0, f"larger than {MAX_FILE_BYTES // 2**30} GiB; split it")
    if size > MAX_LINE_BYTES:
        with path.open(encoding="latin-1") as file:  # one character for each byte, and "\n" for each line end
            number, length = 1, 0
            while part := file.read(SCANNED_AT_ONCE):
                if length + len(part.partition("\n")[0]) > MAX_LINE_BYTES:
                    raise BadImport(path, number, f"longer than {MAX_LINE_BYTES >> 20} MiB; write one note per line")
                ends = part.count("\n")
                number, length = number + ends, length * (not ends) + len(part.rpartition("\n")[2])
