"""Markdown and plain text: one note per bullet, paragraph or table row, with the words that it needs to stand alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ck_extraction.importers.blocks import Block
from ck_extraction.importers.kinds import forbids, kind_of, only_affirms, only_forbids
from ck_extraction.importers.leads import MAX_LEAD_CHARACTERS, Lead, with_leads
from ck_extraction.importers.notes import Note, fitted
from ck_extraction.redaction import MARK

# A heading that says nothing about the notes under it, beyond their kind.
_GENERIC = re.compile(
    r"(?>(?:(?:and|assumptions?|background|constraints?|context|conventions?|danger|dead|decisions?|ends?|facts?|general"
    r"|gotchas?|guidelines?|hard|important|instructions|key|memory|misc|next|notes?|open|other|overview|preferences?"
    r"|project|rules?|soft|steps|summary|tasks?|to-? ?dos?|zones?|do['’]?s (?:and|&) don['’]?ts)\b\W*+)*)",
    re.IGNORECASE,
)
_CHECKBOX = re.compile(r"\[([ xX])\] ")
_NO_NOTE = re.compile(r"@\S+|[\W_]*|\[[ xX]\]")  # an include, a rule, or an empty box
_SEQUEL = re.compile(r"(?:(why|reason|rationale)|how to apply): (?=.)", re.IGNORECASE)  # of the note before it


def prose_notes(blocks: Iterable[Block]) -> list[Note]:
    found = [b for b in _with_code_attached(blocks) if b.type == "heading" or not _is_empty(b.text)]
    title = _title(found)
    notes: list[Note] = []
    headings: list[Block] = []
    follows_note = False
    for block, leads in with_leads(found):
        if block.type == "heading":
            headings, follows_note = [*(heading for heading in headings if heading.depth < block.depth), block], False
        elif follows_note and (sequel := _SEQUEL.match(block.text)):
            last = notes[-1]
            if sequel[1]:
                notes[-1] = replace(last, why=f"{last.why} {block.text[sequel.end() :]}".strip())
            else:
                notes[-1] = replace(last, text=f"{last.text} {block.text}")
        else:
            above = [Lead(one.text[:MAX_LEAD_CHARACTERS]) for one in headings if one.text and one != title]
            notes.append(_note(block, [*above, *leads], title.text[:MAX_LEAD_CHARACTERS] if title else ""))
            follows_note = True
    return fitted(notes)


def _title(found: list[Block]) -> Block | None:
    """The heading that names the whole file, and so says nothing about one note. A ban is never only that."""
    tops = [block for block in found if block.type == "heading" and block.depth == 1]
    return tops[0] if len(tops) == 1 and not forbids(tops[0].text) else None


def _is_empty(text: str) -> bool:
    return _NO_NOTE.fullmatch(text.replace(MARK, "")) is not None


def _with_code_attached(found: Iterable[Block]) -> Iterator[Block]:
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


def _note(block: Block, leads: list[Lead], title: str) -> Note:
    if leads and only_affirms(leads[-1].text):  # a bold "Always" ends the "Never" that it stands under
        leads = [lead for lead in leads if not only_forbids(lead.text)]
    text, kind = block.text, kind_of(block.text, [lead.text for lead in leads if lead.binds], title)
    if box := _CHECKBOX.match(text):
        text = text[box.end() :]
        kind, text = ("task", text) if box[1] == " " else ("fact", f"Done: {text}")
    context = [
        _CHECKBOX.sub("", lead.text).rstrip(":：. ") + ":" if lead.binds else lead.text
        for lead in leads
        if not _GENERIC.fullmatch(lead.text)
    ]
    return Note(" ".join([*context, text]), kind, line=block.line)
