"""The reason for a statement, and the alternative that it turns down, in the speaker's own words."""

import re

from ck_extraction.wording import length

SHORTEST_REASON_WORDS = 2

_CLAUSE = r"(.{2,300}?)(?=(?<!e\.g)(?<!i\.e)(?<! vs)[.!?;](?:\s|$)|$| [—–-] |, (?:and|but|so) "
_WHEN = (
    r"v?\d|(?:then|last|yesterday|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june"
    r"|july|august|september|october|november|december|version|day one|the (?:start|beginning|last))\b"
)
_SERVES = (
    r"(?:also )?(?:avoids|prevents|ensures|keeps|eliminates|guarantees|preserves|protects|saves|reduces|allows|lets)"
)
_EXPLAINS = re.compile(
    rf"(?:reason|reasoning|rationale|why):|(?:because|otherwise|th(?:at|is) way|the reason is"
    rf"|(?:this|that|it) {_SERVES}"
    r"|(?:this|that)(?: is|'s) because)\b|因[为為]|理由[：:は]|なぜなら|否[则則]|왜냐하면",
    re.I,
)
_BECAUSE = re.compile(
    rf"(?<!not )(?<!ever )\b(?:because(?: of)?|b/c|cuz|since(?! (?:{_WHEN}))|(?<! is )(?<! are )due to"
    r"|(?:cause|as)(?= (?:it['’]?s|it is|they['’]re|they are) (?!own )\w)"
    r"|(?:reason|reasoning|rationale|why):"
    r"|so(?= (?:[\w.-]+ ){1,4}(?:(?:do|wo|ca|is|are)e?s?n['’]t|can|cannot|never|stays?|no longer) )"
    r"|(?<=[\w)] )(?<!and )(?<! do )(?<! is )(?<! it )(?<!not )(?<! if )(?<!een )"
    r"so(?= (?!that |far |much |many |long |we |i )(?:\S+ ){3})"  # without a comma, it gives a purpose
    r"|(?=in order to |for (?:consistency|simplicity|clarity|safety|security|performance|speed|compatibility)\b)"
    r"|so that(?! (?:is|was|means|part|one)(?:n['’]t)?\b)|given that"
    r"|(?:^|(?<=[,;.—(-] ))otherwise,?|the reason is(?: that)?"
    r"|(?=to (?:avoid|prevent|ensure|keep|reduce|preserve|protect) )(?<! (?:how|has|ave|eed|ant|eds) )"
    r"|(?<=, )(?=(?:avoiding|preventing|ensuring|keeping|eliminating|matching|mirroring) )"
    rf"|(?:(?<=[.!;] )(?:this|that|it)|(?<=, )which|(?<=[—–] )(?:this |it )?)\s*(?={_SERVES}\b)"
    r"|(?<=[.,;—] )th(?:at|is) way,?"
    r"|weil|damit|denn|porque|ya que|pois|(?=para evitar )|parce que|потому что)\s*"
    rf"\b{_CLAUSE}|, (?:we|I|let's|use)\b)",
    re.I,
)
# A reason without a word of its own: it comes before "so we", or says what would happen otherwise.
_LEADS_TO = re.compile(
    r"(?:^|(?<=[.!?:] ))((?:(?![.!?:] ).){10,200}?)(?:,| [—–-]) so (?:we|i|let['’]s|use|keep)\b"
    r"|(?<=[—–;] )((?!(?:so|and|but|i|we|you|if) )(?:\S+ ){1,6}would(?:n['’]t)? (?:(?![.!?;] ).){5,200})"
    r"|(?:^|(?<=[。；：]))([^。；：]{6,120})，(?:所以|因此)",
    re.I,
)
_FRONTED = re.compile(r"(?:because|since|given that) [^,]+, ", re.I)  # the reason ends where the statement begins
_BECAUSE_UNSPACED = re.compile(
    r"(?:因[为為]|由[于於]|なぜなら|왜냐하면|理由[：:]|否[则則])([^。；，！]{2,150})|(?<=[，,])((?:避免|以免|以便|防止|[确確]保|[为為]了)[^。；，！]{2,150})"
    r"|(?:^|(?<=[。、.]))([^。、.]{2,80}?)(?:な?ので|(?<!その)ため[、に]|기 때문에| 때문에)"
)
_INSTEAD = re.compile(
    r"\b(?:instead of|rather than|in place of|as opposed to|anstatt|statt|en lugar de|en vez de|em vez de"
    r"|au lieu de|вместо) "
    rf"{_CLAUSE}|[,:]|(?<!\()\)| \("
    r"| (?:because|since|due to|so|for|as|which|to (?:avoid|prevent|keep|make|save|reduce)|weil|porque|parce)\b)",
    re.I,
)
_INSTEAD_UNSPACED = re.compile(
    r"(?:而不是|而非)([^。；，！]{2,80})|([A-Za-z][\w.-]{1,40}) ?(?:ではなく|の代わりに|대신)", re.ASCII
)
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
    found = [("because", words) for words in causes if length(words) >= SHORTEST_REASON_WORDS]
    found += [("because", next(filter(None, match.groups()))) for match in _BECAUSE_UNSPACED.finditer(text)]
    if not found:
        found += [("because", next(filter(None, match.groups())).rstrip(".")) for match in _LEADS_TO.finditer(text)]
    for pattern in (_INSTEAD, _INSTEAD_UNSPACED, _SWAPPED):
        found += [("instead_of", next(filter(None, match.groups()))) for match in pattern.finditer(text)]
    return tuple(dict.fromkeys((relation, _closed(words)) for relation, words in found))


def _closed(words: str) -> str:
    """A reason that starts inside brackets ends with them."""
    depth = 0
    for at, character in enumerate(words):
        depth += (character in "(（") - (character in ")）")
        if depth < 0:
            return words[:at].strip(" ,;")
    return words.strip(" ,;")


def explains(sentence: str) -> bool:
    """Whether all that it does is give the reason for the sentence before it."""
    return bool(_EXPLAINS.match(sentence)) and not _FRONTED.match(sentence)
