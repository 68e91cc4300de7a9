"""Tells what a file or folder holds, and hands it to that format's importer."""

from pathlib import Path

from ck_extraction.importers.adrs import adr_notes, parse_adr
from ck_extraction.importers.cognikernel import load_cognikernel, stores_in
from ck_extraction.importers.cogsession import load_cogsession, sessions_in
from ck_extraction.importers.files import read_prose, read_text
from ck_extraction.importers.notes import BadImport, DateOrder, Imported
from ck_extraction.importers.prose import markdown_notes, plain_notes
from ck_extraction.importers.rows import load_rows
from ck_extraction.readers.formats import is_sqlite

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
TEXT_SUFFIXES = (".txt", ".text", "")
ABOUT_ADRS = ("readme", "index", "toc")


def load(path: Path, date_order: DateOrder = "") -> Imported:
    """Everything in `path`, or `BadImport` and nothing."""
    try:
        if path.is_dir():
            return _folder(path, date_order)
        if path.is_file():
            return _file(path, date_order)
    except OSError as error:
        culprit = Path(error.filename or path)
        raise BadImport(culprit, 0, f"cannot be read ({error.strerror}); check the path and its rights") from error
    raise BadImport(path, 0, "no such file or folder; check the path")


def _file(path: Path, date_order: DateOrder) -> Imported:
    suffix = path.suffix.lower()
    if is_sqlite(path):
        return load_cognikernel(path)
    if suffix in MARKDOWN_SUFFIXES:
        return _documents([path], path.parent, date_order)
    text = read_text(path)
    if suffix in JSON_SUFFIXES or text.lstrip().startswith(('{"', '[{"')):
        return load_rows(path, text, date_order)
    if suffix in TEXT_SUFFIXES:
        return Imported("text", plain_notes(read_prose(path), path.name))
    raise BadImport(path, 0, f"{suffix} is not a format that can be imported; use .jsonl, .md or .txt")


def _folder(folder: Path, date_order: DateOrder) -> Imported:
    if sessions := sessions_in(folder):
        return load_cogsession(sessions)
    if stores := stores_in(folder):
        if len(stores) > 1:
            raise BadImport(folder, 0, f"holds the stores of {len(stores)} projects; name one, such as {stores[0]}")
        return load_cognikernel(stores[0])
    documents = sorted(path for path in folder.iterdir() if path.suffix.lower() in MARKDOWN_SUFFIXES and path.is_file())
    documents = [path for path in documents if not path.name.startswith(".")]
    if not documents:
        cause = "holds no Markdown files and no store of CogSession's or CogniKernel's (~/.cognikernel/projects)"
        raise BadImport(folder, 0, f"{cause}; name a file, or the folder that holds them")
    return _documents([path for path in documents if not path.stem.lower().endswith("template")], folder, date_order)


def _documents(paths: list[Path], folder: Path, date_order: DateOrder) -> Imported:
    documents = {path: read_prose(path) for path in paths}
    adrs = {path: adr for path, document in documents.items() if (adr := parse_adr(path, document))}
    notes = adr_notes(list(adrs.values()), folder, date_order)
    for path, document in documents.items():
        if path not in adrs and not (adrs and path.stem.lower() in ABOUT_ADRS):
            notes += markdown_notes(document, path.name)
    return Imported("adr" if adrs else "markdown", notes)
