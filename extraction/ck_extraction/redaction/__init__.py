"""Takes secrets out of text, before a log, a store, an encoder or a peer sees it."""

from ck_extraction.redaction.scan import MARK, redact

__all__ = ["MARK", "redact"]
