"""Architecture decision records, in Nygard's layout and MADR's: a note for each decision, linked by "superseded by"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from ck_extraction.importers import dates
from ck_extraction.importers.blocks import ENDS, Block, blocks
from ck_extraction.importers.front_matter import front_matter
from ck_extraction.importers.kinds import forbids
from ck_extraction.importers.leads import is_label
from ck_extraction.importers.notes import BadImport, DateOrder, Note, fitted, in_order

# What a section is for, by its whole heading. Any other heading is a subsection, or a section of no known use.
SECTIONS = {
    "decision": r"(?:the |our |final |what we )?(?:decisions?|decided|outcome|resolution"
    r"|chosen (?:option|solution|approach))(?: outcome| made| taken| (?:and|&) \w+| \(.*\))?",
    "rationale": r"rationale|why\??",
    "context": r"context(?: (?:and|&) \w+(?: statement)?)?|problem(?: statement)?|background|motivation",
    "status": r"status",
    "date": r"date",
    "links": r"links",
    "aside": r"(?:\w+ )?(?:consequences|alternatives?|options)(?: considered)?|pros and cons.*|decision drivers"
    r"|confirmation|more information|references|related.*",
}
IN_FORCE = ("decision", "")
REJECTED, RETIRED, PROPOSED = ("dead_end", "Rejected: "), ("dead_end", "No longer in force: "), ("task", "Proposed: ")
# The kind and first words of a record's notes, by its status. A record goes through these from the last to the first.
STATUSES = {
    "superseded": (r"super[sc]eded|replaced", RETIRED),
    "retired": (r"deprecated|obsoleted?|retired|reverted|reversed", RETIRED),
    "rejected": (r"rejected|withdrawn|abandoned|declined|cancell?ed|not (?:accepted|approved|adopted)", REJECTED),
    "accepted": (
        r"accepted|approved|adopted|decided|agreed|implemented|active|amended|final|done|completed?|current"
        r"|in (?:force|effect|progress|part)|part(?:ial)?ly|super[sc]edes",
        IN_FORCE,
    ),
    "proposed": (r"propos(?:ed|al)|draft|pending|rfc|(?:under|in) (?:review|discussion)|deferred|on hold", PROPOSED),
}

_FIELDS = r"status|date|super[sc]eded[ _-]by|super[sc]edes|deciders|decision-makers|authors?"
_FIELD_LINE = re.compile(
    rf"^[ \t>*_|-]{{0,8}}({_FIELDS})[ *_]{{0,4}}[:|][ *_]{{0,4}}(.*)$", re.IGNORECASE | re.MULTILINE
)
_STATUS = re.compile(
    rf"[\W\d_]*(?:x\] )?(?:{'|'.join(f'(?P<{name}>{says})' for name, (says, _) in STATUSES.items())})\b", re.I
)
_LATER = re.compile(
    r"(?i)\s*(?:$|[\d(,.:–—-]|(?:on|by|in|as of|since)\b)"
)  # after a status, and no sentence's first word
_LABELLED = re.compile(r"([^:]{1,40}):\s*(.*)", re.DOTALL)
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?=[,;]? [^\d+-]{4})")
_NUMBERED_DECISION = re.compile(r"decision ?#?\d* ?[:.–—-]\s*(?=\S)|decision #?\d+$", re.IGNORECASE)
_LINK = re.compile(
    r"\b(?:(?P<by>(?:super[sc]eded|replaced)(?: in part| part(?:ial)?ly|,? \(?\w+\)?,?)?[ _-]by)"
    r"|super[sc]edes|replaces)\b",
    re.IGNORECASE,
)
_IN_PART = re.compile(
    r"\b(?:part(?:s|ly|ial|ially)?|portions?|sections?|aspects?|only|except|mostly|largely|remains?|still|rest"
    r"|regard(?:s|ing)|with respect to|as to|(?:in)?sofar|where)\b|§|\d\]?\)? ?[(,]? ?for\b(?!.*\breasons?\b)",
    re.IGNORECASE,
)
_NOT_YET = re.compile(r"\b(?:not|never|(?:will|may|might|could|would|to) be)(?: yet)?\W*$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[^\d\s])\.\s+(?=[A-Z])")
_TARGETS = re.compile(r"[\s:*_]{0,9}(?:\[?(?:adr)?[ #_-]{0,2}\d{1,9}\]?(?:[ ,&]|and\b){0,6}){1,20}", re.IGNORECASE)
_FILE_NAME = re.compile(r"(?<![\w%.-])[\w%.-]{1,200}\.(?:md|markdown)\b", re.IGNORECASE)
_NUMBER = re.compile(r"(?:adr)?[ _-]?(\d{1,9})(?!\d|-\d\d-\d\d)", re.IGNORECASE)
_TITLE_NUMBER = re.compile(r"^(?:adr[ _-]?\d+[\s.:–—-]*|\d+ ?[.:–—-]\s+)", re.IGNORECASE)


class _Part(NamedTuple):
    section: str  # a key of SECTIONS; "" before the first heading, "other" under one of no known use
    topic: str  # the headings above it that are not the section's own
    block: Block


@dataclass(slots=True)
class Adr:
    path: Path
    ref: str
    title: str = ""
    parts: list[_Part] = field(default_factory=list)
    fields: dict[str, tuple[int, str]] = field(default_factory=dict)  # each with its line
    read: list[str] = field(default_factory=list)  # words that became something else than text

    def section(self, *names: str) -> list[_Part]:
        return [part for part in self.parts if part.section in names]

    def value(self, name: str) -> str:
        return self.fields.get(name, (0, ""))[1]


class _Link(NamedTuple):
    newer: int
    older: int
    in_part: bool


def parse_adr(path: Path, ref: str, document: str) -> Adr | None:
    """None for a document that is no decision record."""
    adr = Adr(path, ref, fields={name: (one.line, one.text) for name, one in front_matter(document).items()})
    line = counted = 0
    for match in _FIELD_LINE.finditer(document):
        line, counted = line + document.count("\n", counted, match.start()), match.start()
        adr.fields.setdefault(match[1].lower(), (line + 1, re.sub("~~[^~]*~~", "", match[2]).strip(" \t*_|")))
    _read_sections(adr, document)
    numbered = _NUMBER.match(path.name) or _TITLE_NUMBER.match(adr.title)
    decides = adr.section("decision")
    adr.read.append(adr.title)
    adr.title = _TITLE_NUMBER.sub("", adr.title or adr.value("title"))
    # Notes on a project or a meeting may have a "Status" and "Decisions" too.
    has_status = _status(adr) or (numbered and adr.value("status"))
    decides_one = decides and (has_status or "decisions" not in map(str.lower, adr.read))
    return adr if (adr.title or decides) and sum(map(bool, (numbered, decides_one, has_status))) >= 2 else None


def _section_named(heading: str) -> str:
    name = re.sub(r"^[\W\d]+|[:\d. ]+$", "", heading.lower())
    return next((section for section, names in SECTIONS.items() if re.fullmatch(names, name)), "")


def _with_labels_as_headings(found: list[Block]) -> Iterator[Block]:
    """A section's text may follow its name after a colon: in a heading, or where there are none, in a paragraph."""
    is_flat = sum(block.type == "heading" for block in found) < 2
    for block in found:
        label, said = match.groups() if (match := _LABELLED.fullmatch(block.text)) else (block.text, "")
        section = _section_named(label)
        if block.type == "heading" and said and section in ("status", "date", "context"):
            yield from (replace(block, text=label), replace(block, type="text", text=said, depth=0))
        elif is_flat and block.type == "text" and not block.depth and section not in ("", "status", "date"):
            yield from (replace(block, type="heading", text=label, depth=2), *[replace(block, text=said)] * bool(said))
        else:
            yield block


def _read_sections(adr: Adr, document: str) -> None:
    above: list[tuple[int, str, str]] = []  # each open heading's level, section and topic
    for block in _with_labels_as_headings(list(blocks(document))):
        if block.type != "heading":
            _, section, topic = above[-1] if above else (0, "", "")
            adr.parts.append(_Part(section, topic, block))
            if section in ("status", "date") and not block.text.startswith("[ ]"):
                adr.fields.setdefault(section, (block.line, block.text))
            continue
        known = _section_named(block.text)
        if not (adr.title or above or known):
            adr.title = block.text
            continue
        above = [heading for heading in above if heading[0] < block.depth]
        _, outer, topic = above[-1] if above else (0, "other", "")
        # Inside a decision, "Context" or "Date" is one of its topics. Only MADR's consequences stand apart there.
        if known and (outer == "other" or (outer, known) in (("decision", "aside"), ("decision", "rationale"))):
            above.append((block.depth, known, topic))
            adr.read.append(block.text)
        elif outer == "other" and (numbered := _NUMBERED_DECISION.match(block.text)):
            above.append((block.depth, "decision", block.text[numbered.end() :]))
        else:
            above.append((block.depth, outer, ": ".join(filter(None, (topic, block.text.rstrip(":"))))))


def adr_notes(adrs: list[Adr], folder: Path, date_order: DateOrder) -> list[Note]:
    links = _links(adrs)
    order = date_order or dates.order_shown_by(adr.value("date") for adr in adrs)
    in_part = {(link.newer, link.older) for link in links if link.in_part}  # it is enough that one side says so
    whole = {(link.newer, link.older) for link in links} - in_part
    notes: list[Note] = []
    places: list[range] = []
    for index, adr in enumerate(adrs):
        amended_by = [adrs[newer].title or adrs[newer].ref for newer, older in sorted(in_part) if older == index]
        kind, opening = _standing(adr, any(older == index for _, older in whole | in_part))
        caveat = _caveat(adr, amended_by) if all(older != index for _, older in whole) else ""
        adr.read.append(f"status {adr.value('status')}")
        at, why = _date(adr, order), _joined(adr.section("rationale") or adr.section("context"))
        texts = [opening + decision + caveat for decision in _decisions(adr)]
        places.append(range(len(notes), len(notes) + len(texts)))
        notes += [Note(text, kind, at, ref=adr.ref, why=why, line=1) for text in texts]
    for newer, older in whole:
        first = notes[places[newer][0]]
        notes[places[newer][0]] = replace(first, replaces=(*first.replaces, *places[older]))
    return fitted(in_order(notes, folder))


def _decisions(adr: Adr) -> list[str]:
    """One for each subsection, with the words that introduce them. A record with no such section is read whole."""
    parts = adr.section("decision") or [p for p in adr.section("", "other") if not _FIELD_LINE.match(p.block.text)]
    topics: dict[str, list[_Part]] = {}
    for part in parts:
        topics.setdefault(part.topic, []).append(part)
    texts = {topic: _joined(parts) for topic, parts in topics.items()}
    lead = texts.pop("") if len(texts) > 1 and (texts.get("", "").endswith(":") or forbids(texts.get("", ""))) else ""
    heads = [adr.title.rstrip(".:"), lead.rstrip(".:")]
    return [": ".join(filter(None, (*heads, topic, text))) for topic, text in texts.items()] or heads[:1]


def _joined(parts: list[_Part]) -> str:
    """Items that end in no mark get one, or they would run together."""
    found = [part.block for part in parts]
    marks = [";" if one.depth else "." if one.type == "row" else ":" * is_label(one.text) for one in found]
    texts = [
        one.text + mark * (not one.text.endswith((*ENDS, ",", ";"))) for one, mark in zip(found, marks, strict=True)
    ]
    return " ".join([*texts[:-1], *(one.text for one in found[-1:])])


def _status(adr: Adr) -> str:
    """A key of STATUSES, or nothing. Of a history of several, the furthest."""
    later = (_STATUS.match(part.block.text) for part in adr.section("status") if not part.block.text.startswith("[ ]"))
    said = [_STATUS.match(adr.value("status")), *(one for one in later if one and _LATER.match(one.string, one.end()))]
    return next((name for name in STATUSES if any(one and one[name] for one in said)), "")


def _standing(adr: Adr, has_successor: bool) -> tuple[str, str]:
    """A status that is not understood is quoted, since it may mean "rejected"."""
    if not (status := _status(adr)):
        return IN_FORCE[0], f"Status “{adr.value('status')[:80]}”: " * bool(adr.value("status"))
    standing = STATUSES[status][1]
    return IN_FORCE if standing == RETIRED and (has_successor or _says_in_part(adr)) else standing


def _says_in_part(adr: Adr) -> bool:
    said = " ".join([adr.value("status"), *(part.block.text for part in adr.section("status"))])
    return re.search(r"\b(?:in part|part(?:ial)?ly|partial|only|except)\b", _unlinked(said), re.I) is not None


def _unlinked(text: str) -> str:
    """Without the words of its links, which are another record's title."""
    return _FILE_NAME.sub("", re.sub(r"\[[^\[\]]*\]", "0", text))


def _caveat(adr: Adr, amended_by: list[str]) -> str:
    """Nothing tells which sentences still hold, so each note of a record that was changed in part says so."""
    said = next((remark for remark in _remarks(adr) if any(cue["by"] for cue in _LINK.finditer(remark))), "")
    is_ended = said or re.search("(?i)super[sc]eded|deprecated", adr.value("status"))
    if not amended_by and not (is_ended and _says_in_part(adr)):
        return ""
    said = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", said or adr.value("status"))
    sentences = _SENTENCE_END.split(said.removeprefix("status "))
    own = [sentence.rstrip(".") for sentence in sentences if _LINK.search(sentence) or _IN_PART.search(sentence)]
    return f" ({'. '.join(own) or 'Superseded in part'}{''.join(f'; see “{title}”' for title in amended_by)})"


def _date(adr: Adr, order: DateOrder) -> float | None:
    line, written = adr.fields.get("date", (0, ""))
    try:
        at = dates.seconds(first[0] if (first := _DAY.search(written)) else written.partition(" (")[0], order)
    except dates.BadDate as error:
        if error.is_ambiguous:  # any other is left out, such as "TBD" or a month
            raise BadImport(adr.path, line, str(error)) from error
        return None
    adr.read.append(f"date {written}")
    return at


def _remarks(adr: Adr) -> Iterator[str]:
    """Where a record may speak of another."""
    yield from (part.block.text for part in adr.section("status"))
    yield from (f"{name} {value}" for name, (_, value) in adr.fields.items())
    yield from (part.block.text for part in adr.section("", "links"))


def _links(adrs: list[Adr]) -> set[_Link]:
    """A link to a record that is not among these is no link."""
    links = set()
    for index, adr in enumerate(adrs):
        for remark in _remarks(adr):
            cues = list(_LINK.finditer(remark))
            starts = [0, *(cue.end() for cue in cues)]
            for cue, start, end in zip(cues, starts, [*(later.start() for later in cues[1:]), None], strict=False):
                before, after = _SENTENCE_END.split(remark[start : cue.start()])[-1], remark[cue.end() : end]
                named = set() if _NOT_YET.search(before) else _named(after, adr, adrs) - {index}
                clause = f"{before[-40:] if start == 0 else before[-12:]}{cue[0]}{after}"
                for other in named:
                    clause = re.sub(re.escape(adrs[other].title), "", clause, flags=re.IGNORECASE)
                in_part = _IN_PART.search(_unlinked(clause)) is not None
                links |= {_Link(*((other, index) if cue["by"] else (index, other)), in_part) for other in named}
    # What is only proposed, or was turned down, has not replaced anything.
    return {link for link in links if _took_effect(adrs[link.newer], adrs[link.older])}


def _took_effect(newer: Adr, older: Adr) -> bool:
    return _standing(newer, False) not in (PROPOSED, REJECTED) or _standing(older, False) == RETIRED


def _named(text: str, by: Adr, adrs: list[Adr]) -> set[int]:
    """The records that `text` names: by file name, or else by number. Each folder may count its own."""
    names = {PurePosixPath(unquote(name)).name.lower() for name in _FILE_NAME.findall(text)}
    found = {index for index, adr in enumerate(adrs) if adr.path.name.lower() in names}
    if not found:
        listed = _TARGETS.match(text) or re.search(r"\badr[ #_-]{0,2}\d{1,9}", text.partition(". ")[0], re.IGNORECASE)
        numbers = set(map(int, re.findall(r"\d+", listed[0]))) if listed else set()
        own = (_NUMBER.match(adr.path.name) for adr in adrs)
        found = {index for index, number in enumerate(own) if number and int(number[1]) in numbers}
    near = {index for index in found if adrs[index].path.parent == by.path.parent}
    return near or (found if len({adrs[index].path.parent for index in found}) == 1 else set())
