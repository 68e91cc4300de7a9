"""The one place where the bytes of a file that a person saved become text."""

from codecs import BOM_UTF8
from contextlib import suppress

# Among all code pages, a short Western file is often taken for another. These are not mistaken for each other.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp932", "cp949", "gb18030"),
)


def encoding_of(data: bytes) -> str:
    if b"\0" not in data:  # UTF-16 and UTF-32 can pass for UTF-8
        with suppress(UnicodeDecodeError):
            data.decode()
            return "utf-8-sig" if data.startswith(BOM_UTF8) else "utf-8"
    import chardet  # its models take 25 MB for good, and longer to load than a whole command

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def text_of(data: bytes) -> str:
    """Raises UnicodeDecodeError for what is no text, or was cut inside a character."""
    return data.decode(encoding_of(data))
