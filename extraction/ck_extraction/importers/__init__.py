"""Memory kept elsewhere, read into notes. The caller still redacts every field before storing it.

`formats.load` reads a file or a folder. Import it where it is used: its parsers would cost every daemon memory.
"""

from ck_extraction.importers.notes import MAX_INPUT_BYTES, BadImport, DateOrder, Imported, LeftOut, Note

__all__ = ["MAX_INPUT_BYTES", "BadImport", "DateOrder", "Imported", "LeftOut", "Note"]
