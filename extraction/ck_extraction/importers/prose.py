"""Markdown and plain text: one note per bullet, paragraph or table row, with the words that it needs to stand alone."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ck_extraction.importers.blocks import Block, blocks
from ck_extraction.importers.kinds import kind_of
from ck_extraction.importers.notes import Note, pieces
from ck_extraction.redaction import MARK

MAX_LABEL_WORDS = 4  # a bullet this short only names the bullets under it
MAX_CONTEXT_CHARACTERS = 200
WRAPPED_CHARACTERS = 50  # a shorter line of plain text was ended by its writer, not by the margin

# A heading that says nothing about the notes under it, beyond their kind.
_GENERIC = re.compile(
    r"(?>(?:(?:and|assumptions?|background|constraints?|context|conventions?|danger|dead|decisions?|ends?|facts?|general"
    r"|gotchas?|guidelines?|hard|important|instructions|key|memory|misc|next|notes?|open|other|overview|preferences?"
    r"|project|rules?|soft|steps|summary|tasks?|to-? ?dos?|zones?)\b\W*+)*)",
    re.IGNORECASE,
)
_CHECKBOX = re.compile(r"\[([ xX])\] ")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_NO_NOTE = re.compile(r"@\S+|[\W_]*|\[[ xX]\]")  # an include, a rule, or an empty box
_ENDS = (".", "!", "?", ":", "。")


def markdown_notes(document: str, ref: str) -> list[Note]:
    found = [b for b in _with_code_attached(blocks(document)) if b.type == "heading" or not _is_empty(b.text)]
    titles = [block for block in found if block.type == "heading" and block.depth == 1]
    notes: list[Note] = []
    headings: list[Block] = []
    leads: list[Block] = []
    for index, block in enumerate(found):
        if block.type == "heading":
            headings, leads = [*(heading for heading in headings if heading.depth < block.depth), block], []
            continue
        leads = [lead for lead in leads if _rank(lead) < _rank(block)]
        after = found[index + 1] if index + 1 < len(found) else None
        has_children = after is not None and after.type != "heading" and _rank(after) > _rank(block)
        is_label = block.text.endswith(":") or (
            len(block.text.split()) <= MAX_LABEL_WORDS and not block.text.endswith(_ENDS)
        )
        if not (has_children and is_label and len(block.text) <= MAX_CONTEXT_CHARACTERS):
            topics = [heading for heading in headings if [heading] != titles]
            notes += _notes(
                block.text, [b.text for b in headings + leads], [b.text for b in topics + leads], block.line
            )
        if has_children and (is_label or block.depth):
            leads.append(replace(block, text=_CHECKBOX.sub("", block.text)))
    return [replace(note, ref=ref) for note in notes]


def plain_notes(document: str, ref: str) -> list[Note]:
    """One note per line, with lines that the margin broke joined again."""
    runs: list[tuple[int, list[str]]] = []
    before = ""
    for number, raw in enumerate(document.split("\n"), 1):
        line = " ".join(raw.split())
        bullet = _BULLET.match(line)
        wrapped = len(before) >= WRAPPED_CHARACTERS and not before.endswith(_ENDS) and not bullet
        if line and wrapped and (not line[0].isupper() or before.endswith(",") or len(runs[-1][1]) > 1):
            runs[-1][1].append(line)
        elif line:
            runs.append((number, [line[bullet.end() if bullet else 0 :]]))
        before = line
    texts = [(number, " ".join(run)) for number, run in runs]
    notes = (note for number, text in texts if not _is_empty(text) for note in _notes(text, [], [], number))
    return [replace(note, ref=ref) for note in notes]


def _is_empty(text: str) -> bool:
    return _NO_NOTE.fullmatch(text.replace(MARK, "")) is not None


def _rank(block: Block) -> float:
    """A table's rows stand under the paragraph before them, as a list's items do."""
    return block.depth + 0.5 * (block.type == "row")


def _with_code_attached(found: Iterator[Block]) -> Iterator[Block]:
    """Code belongs to the text just before it."""
    held: Block | None = None
    for block in found:
        if block.type == "code" and held and held.type == "text":
            yield replace(held, type="code", text=f"{held.text}\n{block.text}")
            held = None
            continue
        if held:
            yield held
        held = block
    if held:
        yield held


def _notes(text: str, headings: list[str], topics: list[str], line: int) -> list[Note]:
    kind = kind_of(text, [heading[:MAX_CONTEXT_CHARACTERS] for heading in headings])
    if box := _CHECKBOX.match(text):
        text = text[box.end() :]
        kind, text = ("task", text) if box[1] == " " else ("fact", f"Done: {text}")
    context = [topic[:MAX_CONTEXT_CHARACTERS].rstrip(":. ") for topic in topics if not _GENERIC.fullmatch(topic)]
    return [Note(piece, kind, line=line) for piece in pieces(": ".join([*context, text]))]
