"""How a candidate is worded, whatever the query: its terms, and the signs of what kind of remark it is."""

import math
import re
import string
from functools import lru_cache
from typing import NamedTuple

from ck_models.language import language
from ck_retrieval.terms import tokens

READ_CHARACTERS = 1500
CACHED_TEXTS = 512

_CUE_WORDS = {
    "first_person": "i my me mine we our us",
    "second_person": "you your yours",
    "time": """yesterday today tomorrow tonight ago last next recently since week weeks weekend month months year years
        morning night monday tuesday wednesday thursday friday saturday sunday january february march april june july
        august september october november december summer winter spring autumn""",
    "reason": "because since so reason why cause caused causes due avoid avoids otherwise means wanted",
    "change": "instead previously before replaced switched renamed moved changed longer old originally removed now",
    "rule": "never always must should only don cannot prefer required decided",
}
_CUES = [frozenset(words.encode().split()) for words in _CUE_WORDS.values()]
_ANY_CUE = frozenset().union(*_CUES)
SIGNS = ("length", "ends_asking", "asked_share", "has_number", "names", "code", *_CUE_WORDS)

_SPACED = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_DIGIT = re.compile(r"[0-9]")
_NAME = re.compile(r"[A-Z](?<=[a-z] [A-Z])[a-z]")


class Wording(NamedTuple):
    terms: frozenset[str]
    stated: frozenset[str]  # the terms outside its questions
    asked: frozenset[str]  # the terms within them
    run: str  # every term in order, each between spaces, for finding phrases and prefixes
    signs: tuple[float, ...]  # one for each of SIGNS
    english: bool


def wording(text: str) -> Wording:
    return _wording(text[:READ_CHARACTERS])


def drop_cached_wordings() -> None:
    _wording.cache_clear()


@lru_cache(CACHED_TEXTS)
def _wording(text: str) -> Wording:
    ordered = tokens(text)
    terms = stated = frozenset(ordered)
    asking, asked = "", frozenset[str]()
    if "?" in text:
        *leads, rest = text.split("?")
        questions = [_SENTENCE_END.split(lead)[-1] for lead in leads]
        asking = " ".join(questions)
        asked = frozenset(tokens(asking))
        said = [lead[: len(lead) - len(question)] for lead, question in zip(leads, questions, strict=True)]
        stated = frozenset(tokens(" ".join([*said, rest])))
    cued = _ANY_CUE.intersection(text.encode("ascii", "replace").lower().translate(_SPACED).split())
    signs = (
        math.log1p(len(ordered)) / 4,
        float(text.rstrip().endswith("?")),
        len(asking) / max(1, len(text)),
        float(bool(_DIGIT.search(text))),
        min(len(_NAME.findall(text)), 3) / 3,
        min(text.count("`"), 8) / 8,
        *_cue_signs(cued),
    )
    return Wording(terms, stated, asked, f" {' '.join(ordered)} ", signs, language(text) == "en")


@lru_cache(CACHED_TEXTS)
def _cue_signs(cued: frozenset[bytes]) -> tuple[float, ...]:
    return tuple(min(len(cued & cues), 2) / 2 for cues in _CUES)
