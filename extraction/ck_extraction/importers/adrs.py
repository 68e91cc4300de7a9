"""Architecture decision records, in Nygard's layout and MADR's: one note each, linked by "superseded by"."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ck_extraction.importers import dates
from ck_extraction.importers.blocks import blocks, front_matter
from ck_extraction.importers.notes import BadImport, DateOrder, Note, fitted, in_order

DECISION_SECTIONS = ("decision", "decision outcome", "outcome")
CONTEXT_SECTIONS = ("rationale", "context", "context and problem statement", "problem")
# The kind and first words of a record that is not in force, by its status.
NOT_IN_FORCE = {
    "rejected": ("dead_end", "Rejected: "),
    "withdrawn": ("dead_end", "Rejected: "),
    "deprecated": ("dead_end", "No longer in force: "),
    "superseded": ("dead_end", "No longer in force: "),
    "proposed": ("task", "Proposed: "),
    "draft": ("task", "Proposed: "),
}

_FIELDS = r"status|date|super[sc]eded[ _-]by|super[sc]edes|deciders|decision-makers|authors?"
_FIELD_LINE = re.compile(
    rf"^[ \t>*_|-]{{0,8}}({_FIELDS})[ *_]{{0,4}}[:|][ *_]{{0,4}}(.*)$", re.IGNORECASE | re.MULTILINE
)
_LINK = re.compile(r"\b(?:(?P<by>(?:super[sc]eded|replaced)[ _-]by)|super[sc]edes|replaces)\b", re.IGNORECASE)
_TARGETS = re.compile(r"[\s:*_]{0,9}(?:\[?(?:adr)?[ #_-]{0,2}\d{1,9}\]?(?:[ ,&]|and\b){0,6}){1,20}", re.IGNORECASE)
_FILE_NAME = re.compile(r"(?<![\w%.-])[\w%.-]{1,200}\.(?:md|markdown)\b", re.IGNORECASE)
_NUMBER = re.compile(r"(?:adr)?[ _-]?(\d{1,9})(?!\d|-\d\d-\d\d)", re.IGNORECASE)
_TITLE_NUMBER = re.compile(r"^(?:adr[ _-]?\d+[\s.:–—-]*|\d+ ?[.:–—-]\s+)", re.IGNORECASE)


@dataclass(slots=True)
class Adr:
    path: Path
    title: str = ""
    sections: dict[str, list[str]] = field(default_factory=dict)
    fields: dict[str, tuple[int, str]] = field(default_factory=dict)  # each with its line

    def section(self, names: tuple[str, ...]) -> list[str]:
        return next((self.sections[name] for name in names if self.sections.get(name)), [])

    def value(self, name: str) -> str:
        return self.fields.get(name, (0, ""))[1]


def parse_adr(path: Path, document: str) -> Adr | None:
    """None for a document that is no decision record."""
    adr = Adr(path, fields=front_matter(document))
    line = counted = 0
    for match in _FIELD_LINE.finditer(document):
        line, counted = line + document.count("\n", counted, match.start()), match.start()
        adr.fields.setdefault(match[1].lower(), (line + 1, match[2].strip(" \t*_|")))
    section = ""
    for block in blocks(document):
        if block.type == "heading":
            name = block.text.lower().strip(":0123456789. ")
            if not adr.title and not section and name not in ("status", *DECISION_SECTIONS, *CONTEXT_SECTIONS):
                adr.title = block.text
            else:
                section = name
        else:
            adr.sections.setdefault(section, []).append(block.text)
            if section in ("status", "date"):
                adr.fields.setdefault(section, (block.line, block.text))
    numbered = _NUMBER.match(path.name) or _TITLE_NUMBER.match(adr.title)
    decides = adr.section(DECISION_SECTIONS)
    adr.title = _TITLE_NUMBER.sub("", adr.title or adr.value("title"))
    return adr if (adr.title or decides) and sum(map(bool, (numbered, decides, adr.value("status")))) >= 2 else None


def adr_notes(adrs: list[Adr], folder: Path, date_order: DateOrder) -> list[Note]:
    links = _links(adrs)
    order = date_order or dates.order_shown_by(adr.value("date") for adr in adrs)
    superseded = {older for _, older in links}
    notes = []
    for index, adr in enumerate(adrs):
        kind, at = _standing(adr, index in superseded)[0], _date(adr, order)
        text, why = _statement(adr, index in superseded), " ".join(adr.section(CONTEXT_SECTIONS))
        replaces = tuple(older for newer, older in links if newer == index)
        notes.append(Note(text, kind, at, ref=adr.path.name, why=why, replaces=replaces, line=1))
    return fitted(in_order(notes, folder))


def _standing(adr: Adr, has_successor: bool) -> tuple[str, str]:
    status = re.search(r"[a-z]+", adr.value("status").lower().replace("superceded", "superseded"))
    return NOT_IN_FORCE.get(status[0] if status and not has_successor else "", ("decision", ""))


def _statement(adr: Adr, has_successor: bool) -> str:
    decision = " ".join(adr.section(DECISION_SECTIONS))
    return _standing(adr, has_successor)[1] + ": ".join(filter(None, (adr.title.rstrip(".:"), decision)))


def _date(adr: Adr, order: DateOrder) -> float | None:
    line, written = adr.fields.get("date", (0, ""))
    try:
        return dates.seconds(written.partition(" (")[0], order) if written else None
    except dates.BadDate as error:
        raise BadImport(adr.path, line, str(error)) from error


def _links(adrs: list[Adr]) -> set[tuple[int, int]]:
    """(newer, older) pairs. A link to a record that is not among these is no link."""
    links = set()
    for index, adr in enumerate(adrs):
        remarks = [f"{name} {value}" for name, (_, value) in adr.fields.items()]
        remarks += [text for name in ("", "status", "links") for text in adr.sections.get(name, [])]
        for remark in remarks:
            cues = list(_LINK.finditer(remark))
            for cue, end in zip(cues, [*(later.start() for later in cues[1:]), None], strict=False):
                for other in _named(remark[cue.end() : end], adrs) - {index}:
                    links.add((other, index) if cue["by"] else (index, other))
    # What is only proposed, or was turned down, has not replaced anything.
    return {(newer, older) for newer, older in links if _took_effect(adrs[newer], adrs[older])}


def _took_effect(newer: Adr, older: Adr) -> bool:
    waiting = _standing(newer, False)[1] in (NOT_IN_FORCE["proposed"][1], NOT_IN_FORCE["rejected"][1])
    return not waiting or _standing(older, False) == NOT_IN_FORCE["superseded"]


def _named(text: str, adrs: list[Adr]) -> set[int]:
    """The records that `text` names: by file name, or else by number."""
    names = {PurePosixPath(unquote(name)).name.lower() for name in _FILE_NAME.findall(text)}
    if by_name := {index for index, adr in enumerate(adrs) if adr.path.name.lower() in names}:
        return by_name
    listed = _TARGETS.match(text)
    numbers = set(map(int, re.findall(r"\d+", listed[0]))) if listed else set()
    own = (_NUMBER.match(adr.path.name) for adr in adrs)
    return {index for index, number in enumerate(own) if number and int(number[1]) in numbers}
