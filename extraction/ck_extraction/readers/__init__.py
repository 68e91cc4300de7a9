"""Transcripts of Claude Code, Codex and OpenCode, read into one form. The text is not yet redacted."""

from ck_extraction.readers.discovery import Source, discover
from ck_extraction.readers.formats import folders_in, read
from ck_extraction.readers.records import TranscriptError

__all__ = ["Source", "TranscriptError", "discover", "folders_in", "read"]
