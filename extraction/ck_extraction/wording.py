"""Compares two texts by their words."""

import re

STEM_CHARS = 5

# A Chinese or Japanese character counts as a word. A Korean word's first two syllables are its stem.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"([{_UNSPACED}]|[\uac00-\ud7af]{{1,2}}|[^\W_{_UNSPACED}\uac00-\ud7af]+)[\uac00-\ud7af]*")
_UNSPACED_CHAR = re.compile(f"[{_UNSPACED}]")
_COMMON = re.compile(
    r"a|about|all|also|an|and|are|as|at|be|because|been|but|by|can|could|d|do|does|for|from|has|have|i|if|in|into|is"
    r"|it|its|just|let|lets|ll|m|me|need|needs|now|of|ok|on|or|our|re|s|should|so|still|t|that|the|their|then|there"
    r"|these|they|this|to|us|use|used|uses|using|ve|was|we|were|when|which|will|with|would|yes|you|your"
    r"|agreed|go|going|good|great|okay|please|propose|recommend|sounds|suggest|sure|yeah"
    r"|der|das|den|dem|und|ist|wir|für|mit|ein|eine|zu|el|la|los|las|de|que|para|por|una|un|en|y|es|o|da|uma|um|em|e"
    r"|[的了是在和也就都我你们們这這吧\u3041-\u309f]"
)
_NEGATION = re.compile(
    r"\b(?:not|never|no|cannot|dont|stop|nicht|nie(?:mals)?|kein\w*|nunca|jam[aá]i?s|n[aã]o|pas|не|안)\b|n['’]t\b"
    r"|[不禁别別勿]|ない|ません|않|말고|지 ?마|금지",
    re.I,
)
_REASON = re.compile(r" (?:because|since|so|which|otherwise|weil|porque) |因[为為]")
_NUMBER = re.compile(r"(?<![\w.:#])\d+(?:\.\d+)*", re.ASCII)


def stems(text: str) -> frozenset[str]:
    words = (word for word in _WORD.findall(text.lower()) if not _COMMON.fullmatch(word))
    return frozenset((re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word))[:STEM_CHARS] for word in words)


def length(text: str) -> int:
    """In words. Two characters of a script without spaces count as one."""
    spaced, characters = _UNSPACED_CHAR.subn(" ", text)
    return sum(any(map(str.isalnum, word)) for word in spaced.split()) + (characters + 1) // 2


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the shorter text's stems that the longer one has too."""
    return len(one & other) / max(1, min(len(one), len(other)))


def disagree(one: str, other: str) -> bool:
    """Whether only one's main clause is negated, or each has a number that the other lacks."""
    mine, theirs = set(_NUMBER.findall(one)), set(_NUMBER.findall(other))
    return bool(mine - theirs and theirs - mine) or _negated(one) != _negated(other)


def _negated(text: str) -> bool:
    return bool(_NEGATION.search(_REASON.split(text, maxsplit=1)[0]))
