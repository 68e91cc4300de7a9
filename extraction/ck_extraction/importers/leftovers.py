"""Which lines of a document are in no note. Found by comparing words, so no importer has to know what it skips."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ck_extraction.importers.front_matter import FRONT_MATTER
from ck_extraction.importers.notes import LeftOut, Note
from ck_extraction.redaction import MARK, holds_private

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~•◦▪–]+")  # symbols such as ✅ count, and Markdown's punctuation does not
_MARKUP = re.compile(r"^[\s>]*(?:(?:```+|~~~+)\s*[\w+#-]*\s*$|(?:\d{1,9}[.)]|[-*+])\s+(?:\[[ xX]\])?)|</[\w-]+>\s*$")
_LOOKS = (
    ("a heading", re.compile(r"\s*#+ ")),
    ("a comment", re.compile(r".*<!--")),
    ("struck-out text", re.compile(r".*~~")),
    ("an image", re.compile(r".*(?:!\[|<img)")),
    ("an include", re.compile(r"\W*@\S+\s*$")),
)


def words(text: str) -> set[str]:
    return set(_WORD.findall(text.replace(MARK, " ").casefold()))


def lines_left_out(
    path: Path, document: str, notes: Iterable[Note], read: Iterable[str] = (), rest: str = "text"
) -> Iterator[LeftOut]:
    """A line is stored if one note has all its words. `read` is what became a kind, a time or a link instead."""
    holders: dict[str, set[int]] = defaultdict(set)
    for index, text in enumerate(
        [*(" ".join((note.text, note.why and f"why {note.why}", *note.files)) for note in notes), *read]
    ):
        for word in words(text):
            holders[word].add(index)
    front_lines = front[0].count("\n") if (front := FRONT_MATTER.match(document)) else 0
    for number, line in enumerate(document.split("\n"), 1):
        found = sorted((holders[word] for word in words(_MARKUP.sub("", line, count=1))), key=len)
        if found and not any(all(index in others for others in found) for index in found[0]):
            what = next((what for what, looks in _LOOKS if looks.match(line)), rest)
            yield LeftOut(path, number, "front matter" if number <= front_lines else what)


def private_left_out(path: Path, text: str) -> list[LeftOut]:
    return [LeftOut(path, 0, "what is marked private")] if holds_private(text) else []
