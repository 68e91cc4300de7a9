"""Every agent's transcripts, read into one form. The text is not yet redacted."""

from ck_extraction.readers.reader import Source
from ck_extraction.readers.records import TranscriptError
from ck_extraction.readers.registry import READERS, discover, folders_in, has_one_store, read
from ck_extraction.readers.tail import latest_figures

__all__ = ["READERS", "Source", "TranscriptError", "discover", "folders_in", "has_one_store", "latest_figures", "read"]
