"""Memory kept elsewhere, read into notes. The caller still redacts every field before storing it."""

from ck_extraction.importers.formats import load
from ck_extraction.importers.notes import MAX_INPUT_BYTES, BadImport, DateOrder, Imported, Note

__all__ = ["MAX_INPUT_BYTES", "BadImport", "DateOrder", "Imported", "Note", "load"]
