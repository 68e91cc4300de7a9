"""Tells what a file or folder holds, and hands it to that format's importer."""

from pathlib import Path

from ck_extraction.importers.cognikernel import load_cognikernel, stores_in
from ck_extraction.importers.cogsession import load_cogsession, sessions_in
from ck_extraction.importers.documents import MARKDOWN_SUFFIXES, documents_in, load_documents
from ck_extraction.importers.files import read_text
from ck_extraction.importers.notes import BadImport, DateOrder, Imported
from ck_extraction.importers.rows import load_rows
from ck_extraction.readers.records import is_sqlite

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TEXT_SUFFIXES = (".txt", ".text", "")


def load(path: Path, date_order: DateOrder = "", root: Path | None = None) -> Imported:
    """Everything in `path`, or `BadImport` and nothing. `root` is the checkout that it is imported for."""
    try:
        if path.is_dir():
            return _folder(path, date_order, root)
        if path.is_file():
            return _file(path, date_order, root)
    except OSError as error:
        culprit = Path(error.filename or path)
        raise BadImport(culprit, 0, f"cannot be read ({error.strerror}); check the path and its rights") from error
    raise BadImport(path, 0, "no such file or folder; check the path")


def _file(path: Path, date_order: DateOrder, root: Path | None) -> Imported:
    suffix = path.suffix.lower()
    if is_sqlite(path):
        return load_cognikernel(path)
    if suffix not in MARKDOWN_SUFFIXES:
        text = read_text(path)
        if suffix in JSON_SUFFIXES or text.lstrip().startswith(('{"', '[{"')):
            return load_rows(path, text, date_order)
        if suffix not in TEXT_SUFFIXES:
            raise BadImport(path, 0, f"{suffix} is not a format that can be imported; use .jsonl, .md or .txt")
    return load_documents([path], path.parent, date_order, root)


def _folder(folder: Path, date_order: DateOrder, root: Path | None) -> Imported:
    if sessions := sessions_in(folder):
        return load_cogsession(sessions)
    if stores := stores_in(folder):
        if len(stores) > 1:
            raise BadImport(folder, 0, f"holds the stores of {len(stores)} projects; name one, such as {stores[0]}")
        return load_cognikernel(stores[0])
    documents, unread = documents_in(folder)
    if not documents:
        cause = "holds no Markdown files and no store of CogSession's or CogniKernel's (~/.cognikernel/projects)"
        raise BadImport(folder, 0, f"{cause}; name a file, or the folder that holds them")
    imported = load_documents(documents, folder, date_order, root)
    imported.left_out.extend(unread)
    return imported
