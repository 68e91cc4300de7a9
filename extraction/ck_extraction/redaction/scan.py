"""Applies the rules. A text that holds none of a rule's keywords never meets its pattern."""

import re

from ck_extraction.redaction import numbers, prose, rules, vendors
from ck_extraction.redaction.rules import PRIVATE
from ck_extraction.redaction.values import MARK as MARK

MAX_PASSES = 6
RULES = (*rules.RULES, *prose.RULES, *numbers.RULES)

# Pages put these into long words to let them wrap. Beside other scripts and emoji they carry meaning, and stay.
_INVISIBLE = re.compile(r"(?<=[ -~])[\u00ad\u200b-\u200f\u2060\ufeff]+(?=[ -~])")


def redact(text: str, *, keep_lines: bool = False) -> str:
    """`text` with `MARK` in place of each secret. Idempotent, and linear in the length of `text`.

    With `keep_lines`, the line ends inside a secret stay, so that what follows keeps its line number.
    """
    return taken_apart(text, keep_lines)[0]


def taken_apart(text: str, keep_lines: bool = False) -> tuple[str, list[str]]:
    """The redacted text, and the secrets that it held."""
    found: list[str] = []
    if not text.isascii() and (seen := _INVISIBLE.sub("", text)) != text and _secrets(seen):
        text = seen
    # Taking out one secret can bare the edge of the next, so passes go on until one finds nothing.
    for _ in range(MAX_PASSES):
        spans = _secrets(text)
        cleaner = without(text, spans, keep_lines)
        if cleaner == text:
            return text, found
        found += (text[start:end] for start, end in spans)
        text = cleaner
    return MARK, found


def holds_private(text: str) -> bool:
    """Whether `redact` would take a `<private>` span out of `text`."""
    return any(PRIVATE.spans(_INVISIBLE.sub("", text)))


def _secrets(text: str) -> list[tuple[int, int]]:
    lower = text.lower()
    spans = list(vendors.spans(text))
    for rule in RULES:
        for keyword in rule.keywords:
            if keyword in lower:
                spans += rule.spans(text)
                break
    return spans


def without(text: str, spans: list[tuple[int, int]], keep_lines: bool = False) -> str:
    kept = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            kept += [text[position:start], MARK]
        if keep_lines:
            kept.append("\n" * text.count("\n", max(start, position), end))
        position = max(position, end)
    return "".join(kept) + text[position:]
