"""What every importer gives, and the limits that it keeps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal

DateOrder = Literal["", "dmy", "mdy"]

MAX_INPUT_BYTES = 16_000  # of a text as given: half of what a thought holds, since redaction can lengthen it


class BadImport(Exception):
    """Nothing was imported. `line` is 0 if the cause is the file as a whole."""

    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(f"{path}, line {line}: {cause}" if line else f"{path}: {cause}")
        self.path, self.line, self.cause = path, line, cause


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    kind: str = "decision"
    at: float | None = None  # seconds since the epoch
    author: str = ""
    conversation: str = ""
    ref: str = ""  # the source's own id
    why: str = ""
    files: tuple[str, ...] = ()
    replaces: tuple[int, ...] = ()  # indexes of earlier notes
    line: int = 0  # 0 if the source has no lines
    private: bool = False  # it was written for one person, and goes to no team


@dataclass(frozen=True, slots=True)
class LeftOut:
    path: Path
    line: int  # the first; 0 if it has no one place
    what: str  # never quotes the text
    count: int = 1


@dataclass(frozen=True, slots=True)
class Imported:
    """With nothing `left_out`, the notes and records hold all that the source says, but for its secrets."""

    format: str
    notes: list[Note]
    records: list[tuple[int, dict[str, Any]]] = field(default_factory=list)  # rows of an export, with their lines
    left_out: list[LeftOut] = field(default_factory=list)


def grouped(left_out: Iterable[LeftOut]) -> list[LeftOut]:
    """One for each file and sort of thing."""
    groups: dict[tuple[Path, str], LeftOut] = {}
    for one in left_out:
        first = groups.get((one.path, one.what))
        groups[one.path, one.what] = replace(first, count=first.count + one.count) if first else one
    return list(groups.values())


def pieces(text: str) -> Iterator[str]:
    """`text` in parts that fit a note, cut at the end of a line, a sentence or a word where there is one."""
    data = text.encode()
    start = 0
    while start < len(data):
        part = data[start : start + MAX_INPUT_BYTES].decode(errors="ignore")
        if start + MAX_INPUT_BYTES < len(data):
            cuts = (part.rfind(mark, len(part) // 2) for mark in ("\n", ". ", "。", " "))
            part = part[: next((cut + 1 for cut in cuts if cut > 0), len(part))]
        start += len(part.encode())
        if part.strip():
            yield part.strip()


def fitted(notes: list[Note]) -> list[Note]:
    """`notes` with each long text split. Its first piece replaces every piece of what the whole replaced."""
    result: list[Note] = []
    places: list[range] = []
    for note in notes:
        start = len(result)
        replaces = tuple(place for older in note.replaces for place in places[older])
        for text in pieces(note.text):
            result.append(replace(note, text=text, why=next(pieces(note.why), ""), replaces=replaces))
            replaces = ()
        places.append(range(start, len(result)))
    return result


def in_order(notes: list[Note], source: Path) -> list[Note]:
    """`notes`, each after those that it replaces, and otherwise as they were."""
    try:
        by_age = TopologicalSorter({index: note.replaces for index, note in enumerate(notes)}).static_order()
        depth: dict[int, int] = {}
        for index in by_age:
            depth[index] = 1 + max((depth[older] for older in notes[index].replaces), default=0)
    except CycleError as error:
        names = ", ".join(notes[index].ref for index in error.args[1][:-1])
        raise BadImport(source, 0, f"these supersede each other: {names}; remove one of the links") from error
    order = sorted(depth, key=lambda index: (depth[index], index))
    place = {index: new for new, index in enumerate(order)}
    return [replace(notes[i], replaces=tuple(sorted({place[old] for old in notes[i].replaces}))) for i in order]
