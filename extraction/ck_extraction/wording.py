"""Compares two texts by their words."""

import re

STEM_CHARS = 5

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")
_COMMON = re.compile(
    r"a|about|all|also|an|and|are|as|at|be|because|been|but|by|can|could|d|do|does|for|from|has|have|i|if|in|into|is"
    r"|it|its|just|let|lets|ll|m|me|need|needs|now|of|ok|on|or|our|re|s|should|so|still|t|that|the|their|then|there"
    r"|these|they|this|to|us|use|used|uses|using|ve|was|we|were|when|which|will|with|would|yes|you|your"
    r"|agreed|go|going|good|great|okay|please|propose|recommend|sounds|suggest|sure|yeah"
)
_NEGATION = re.compile(r"\b(?:not|never|no|cannot|dont|stop)\b|n['’]t\b|[不禁别]|ない", re.I)
_REASON = re.compile(r" (?:because|since|so|which|otherwise) ")
_NUMBER = re.compile(r"(?<![\w.:#])\d+(?:\.\d+)*")


def stems(text: str) -> frozenset[str]:
    words = (word for word in _WORD.findall(text.lower()) if not _COMMON.fullmatch(word))
    return frozenset((re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word))[:STEM_CHARS] for word in words)


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the shorter text's stems that the longer one has too."""
    return len(one & other) / max(1, min(len(one), len(other)))


def disagree(one: str, other: str) -> bool:
    """Whether only one's main clause is negated, or each has a number that the other lacks."""
    mine, theirs = set(_NUMBER.findall(one)), set(_NUMBER.findall(other))
    return bool(mine - theirs and theirs - mine) or _negated(one) != _negated(other)


def _negated(text: str) -> bool:
    return bool(_NEGATION.search(_REASON.split(text, maxsplit=1)[0]))
