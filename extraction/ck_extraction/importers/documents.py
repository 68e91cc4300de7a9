"""Markdown and text files, alone or in a folder: decision records, and prose with what its front matter says."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from ck_extraction.importers import dates, places
from ck_extraction.importers.adrs import adr_notes, parse_adr
from ck_extraction.importers.blocks import Block, blocks, looks_like_markdown, plain_blocks
from ck_extraction.importers.files import read_text, without_secrets
from ck_extraction.importers.front_matter import GLOB_FIELDS, Field, front_matter, globs_of
from ck_extraction.importers.generated import without_generated
from ck_extraction.importers.leftovers import lines_left_out, private_left_out
from ck_extraction.importers.notes import BadImport, DateOrder, Imported, LeftOut, Note, grouped
from ck_extraction.importers.prose import prose_notes
from ck_extraction.importers.rows import kind_named

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc", ".mdx")
MAX_DOCUMENTS = 5000  # in one folder
ABOUT_ADRS = ("readme", "index", "toc")


@dataclass(frozen=True)
class _Document:
    path: Path
    ref: str
    text: str  # without secrets and other tools' blocks
    fields: dict[str, Field]

    def value(self, name: str) -> str:
        return self.fields[name].text if name in self.fields else ""


def documents_in(folder: Path) -> tuple[list[Path], list[LeftOut]]:
    """The Markdown files in a folder and its subfolders, and all else that is there."""
    documents: dict[str, Path] = {}  # by where each really is: CLAUDE.md is often a link to AGENTS.md
    left_out: list[LeftOut] = []
    top = os.path.realpath(folder)

    def walk(here: Path) -> None:
        for path in sorted(here.iterdir(), key=lambda path: (path.is_dir(), path.is_symlink(), path)):
            real, before = os.path.realpath(path), (len(documents), len(left_out))
            is_ours = path.name[0] != "." and path.name not in places.OTHERS_FOLDERS and Path(real).is_relative_to(top)
            if is_ours and path.is_dir() and not path.is_symlink():
                walk(path)
                if len(documents) == before[0] and left_out[before[1] :]:
                    left_out[before[1] :] = [LeftOut(path, 0, "all of it")]
            elif is_ours and path.is_file() and _is_document(path):
                documents.setdefault(real, path)
            elif path.name != ".DS_Store":
                left_out.append(LeftOut(path, 0, "all of it"))
            if len(documents) > MAX_DOCUMENTS:
                raise BadImport(folder, 0, f"holds more than {MAX_DOCUMENTS:,} Markdown files; name a subfolder")

    walk(folder)
    return list(documents.values()), left_out


def _is_document(path: Path) -> bool:
    is_template = path.stem.lower().endswith("template") or path.parent.name.lower() == "templates"
    return path.suffix.lower() in MARKDOWN_SUFFIXES and not is_template


def load_documents(paths: list[Path], folder: Path, date_order: DateOrder, root: Path | None) -> Imported:
    documents, left_out = [], list[LeftOut]()
    for path in paths:
        whole = read_text(path)
        text, generated = without_generated(without_secrets(whole))
        documents.append(_Document(path, path.relative_to(folder).as_posix(), text, front_matter(text)))
        left_out += private_left_out(path, whole)
        left_out += [LeftOut(path, line, "a block that another tool generated") for line in generated]
    marked_down = [one for one in documents if one.path.suffix.lower() in MARKDOWN_SUFFIXES]
    adrs = {one.path: adr for one in marked_down if (adr := parse_adr(one.path, one.ref, one.text))}
    notes = adr_notes(list(adrs.values()), folder, date_order)
    by_ref: dict[str, list[Note]] = {}
    for note in notes:
        by_ref.setdefault(note.ref, []).append(note)
    order = date_order or dates.order_shown_by(one.value("date") for one in documents)
    with_adrs, names = {path.parent for path in adrs}, {path.name for path in paths}
    for one in documents:
        if one.path in adrs:
            own = by_ref.get(one.ref, [])
            read = [*adrs[one.path].read, *(f"adr {one.path.stem.lstrip('0')} {note.text}" for note in own)]
            left_out += lines_left_out(one.path, one.text, own, read, "the record's other parts, such as consequences")
        elif one.path.parent in with_adrs and one.path.stem.lower() in ABOUT_ADRS:
            left_out.append(LeftOut(one.path, 0, "all of it"))
        else:
            own, read = _described(prose_notes(_blocks(one, names)), one, order, root)
            notes += own
            left_out += lines_left_out(one.path, one.text, own, read)
    return Imported("adr" if adrs else "markdown" if marked_down else "text", notes, left_out=grouped(left_out))


def _blocks(document: _Document, names: set[str]) -> Iterator[Block]:
    if document.path.suffix.lower() not in MARKDOWN_SUFFIXES:
        return (
            blocks(document.text, by_line=True) if looks_like_markdown(document.text) else plain_blocks(document.text)
        )
    found = blocks(document.text)
    if document.path.name != "MEMORY.md":
        return found
    # An agent's index of its memory files, whose lines only point at them.
    return (block for block in found if names.isdisjoint(unquote(link).removeprefix("./") for link in block.links))


def _described(
    notes: list[Note], document: _Document, order: DateOrder, root: Path | None
) -> tuple[list[Note], list[str]]:
    """The notes with what the file's front matter and place say of them, and the fields that were understood."""
    used = ["alwaysapply"] * (document.value("alwaysapply").lower() in ("true", "false"))
    globs, folder = globs_of(document.fields), places.folder_ruled(document.path, root)
    used += [name for name in GLOB_FIELDS if globs or not document.value(name)]
    files = tuple(f"{folder}/{glob}" for glob in globs or ["**"]) if folder else globs
    at, kind = None, kind_named(document.value("kind")) if document.value("kind") else ""
    try:
        at = dates.seconds(document.value("date"), order) if document.value("date") else None
    except dates.BadDate as error:
        if error.is_ambiguous:  # any other is no date at all, such as a template's blank
            raise BadImport(document.path, document.fields["date"].line, str(error)) from error
    used += ["date"] * bool(at) + ["kind"] * bool(kind)
    private = places.is_personal(document.path, root) or document.value("type").lower() in ("user", "feedback")
    described = [
        replace(note, kind=kind or note.kind, at=at, ref=document.ref, files=files, private=private) for note in notes
    ]
    return described, [field.written for name, field in document.fields.items() if name in used or not field.values]
