"""Takes secrets out of text, before a log, a store, an encoder or a peer sees it."""

from ck_extraction.redaction.answers import redact_dialogue
from ck_extraction.redaction.homes import from_root, without_user_names
from ck_extraction.redaction.scan import MARK, holds_private, redact

__all__ = ["MARK", "from_root", "holds_private", "redact", "redact_dialogue", "without_user_names"]
