"""The reason for a statement, and the alternative that it turns down, in the speaker's own words."""

import re

SHORTEST_REASON_WORDS = 2

_CLAUSE = r"(.{2,300}?)(?=[.!?;](?:\s|$)|$| [—–-] |, (?:and|but|so) "
_BECAUSE = re.compile(
    r"(?<!not )(?<!ever )\b(?:because(?: of)?|since(?! (?:v?\d|then|last|yesterday))|due to"
    r"|so that(?! (?:is|was|means|part|one)(?:n['’]t)?\b)|given that"
    r"|otherwise,?|the reason is(?: that)?|(?=to (?:avoid|prevent) )|weil|porque|parce que|потому что)\s*"
    rf"\b{_CLAUSE}|, (?:we|I|let's|use)\b)",
    re.I,
)
_BECAUSE_UNSPACED = re.compile(r"(?:因为|因為|由于|なぜなら)([^。；，！]{2,150})")
_INSTEAD = re.compile(
    r"\b(?:instead of|rather than|in place of|as opposed to|anstatt|statt|en lugar de|en vez de|au lieu de|вместо) "
    rf"{_CLAUSE}|[,:]|(?<!\()\)| \(| (?:because|since|due to|so|for|as|which|to avoid|weil|porque|parce)\b)",
    re.I,
)
_INSTEAD_UNSPACED = re.compile(r"而不是([^。；，！]{2,80})")
_SWAPPED = re.compile(
    r"\b(?:(?:switch|mov|migrat)(?:e|ed|ing)? (?:away )?from (.{2,60}?) to|replac(?:e|ed|ing) (.{2,60}?) with)\b"
    r"|\buse [^,.]{2,60}, not ([^,.;]{2,60})",
    re.I,
)


def reasons(text: str) -> tuple[tuple[str, str], ...]:
    """Pairs of relation and words."""
    found = [("because", m[1]) for m in _BECAUSE.finditer(text) if len(m[1].split()) >= SHORTEST_REASON_WORDS]
    found += [("because", match[1]) for match in _BECAUSE_UNSPACED.finditer(text)]
    for pattern in (_INSTEAD, _INSTEAD_UNSPACED, _SWAPPED):
        found += [("instead_of", next(filter(None, match.groups()))) for match in pattern.finditer(text)]
    return tuple(dict.fromkeys((relation, words.strip(" ,")) for relation, words in found))
