"""The reason for a statement, and the alternative that it turns down, in the speaker's own words."""

import re

SHORTEST_REASON_WORDS = 2

_CLAUSE = r"(.{2,300}?)(?=(?<!e\.g)(?<!i\.e)(?<! vs)[.!?;](?:\s|$)|$| [—–-] |, (?:and|but|so) "
_WHEN = (
    r"v?\d|(?:then|last|yesterday|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june"
    r"|july|august|september|october|november|december|version|day one|the (?:start|beginning|last))\b"
)
_BECAUSE = re.compile(
    rf"(?<!not )(?<!ever )\b(?:because(?: of)?|b/c|cuz|since(?! (?:{_WHEN}))|(?<! is )(?<! are )due to"
    r"|(?:cause|as)(?= (?:it['’]?s|it is|they['’]re|they are) )|reason:|so(?= (?:we|it|they) (?:do|wo|ca)e?s?n['’]t )"
    r"|so that(?! (?:is|was|means|part|one)(?:n['’]t)?\b)|given that"
    r"|(?:^|(?<=[,;.—(-] ))otherwise,?|the reason is(?: that)?"
    r"|(?=to (?:avoid|prevent) )|weil|porque|parce que|потому что)\s*"
    rf"\b{_CLAUSE}|, (?:we|I|let's|use)\b)",
    re.I,
)
_FRONTED = re.compile(r"(?:because|since|given that) [^,]+, ", re.I)  # the reason ends where the statement begins
_BECAUSE_UNSPACED = re.compile(r"(?:因为|因為|由于|なぜなら)([^。；，！]{2,150})")
_INSTEAD = re.compile(
    r"\b(?:instead of|rather than|in place of|as opposed to|anstatt|statt|en lugar de|en vez de|au lieu de|вместо) "
    rf"{_CLAUSE}|[,:]|(?<!\()\)| \("
    r"| (?:because|since|due to|so|for|as|which|to (?:avoid|prevent|keep|make|save|reduce)|weil|porque|parce)\b)",
    re.I,
)
_INSTEAD_UNSPACED = re.compile(r"而不是([^。；，！]{2,80})")
_SWAPPED = re.compile(
    r"\b(?:(?:switch|mov|migrat)(?:e|ed|ing)? (?:away )?from (.{2,60}?) to|replac(?:e|ed|ing) (.{2,60}?) with)\b"
    r"|\buse [^,.]{2,60}(?:,| \() ?not ([^,.;)]{2,60}?)(?=[,.;)]|$| (?:because|since|for)\b)"
    r"|\bswap(?:ped)? (?:out )?(\S{2,60}) for\b|\b(?:dropp?|ditch)(?:ed|ing)? (.{2,60}?) in favou?r of\b"
    r"|\b(?:cho(?:o?se|sen)|prefer(?:red)?|pick(?:ed)?|(?:go|went|going) with) [^,.]{2,60}? over ([^,.;]{2,60}?)"
    r"(?=[,.;]|$| (?:because|since|for|as|to)\b)",
    re.I,
)


def reasons(text: str) -> tuple[tuple[str, str], ...]:
    """Pairs of relation and words."""
    causes = (
        m[1].partition(", ")[0] if _FRONTED.match(text) and not m.start() else m[1] for m in _BECAUSE.finditer(text)
    )
    found = [("because", words) for words in causes if len(words.split()) >= SHORTEST_REASON_WORDS]
    found += [("because", match[1]) for match in _BECAUSE_UNSPACED.finditer(text)]
    for pattern in (_INSTEAD, _INSTEAD_UNSPACED, _SWAPPED):
        found += [("instead_of", next(filter(None, match.groups()))) for match in pattern.finditer(text)]
    return tuple(dict.fromkeys((relation, words.strip(" ,")) for relation, words in found))
