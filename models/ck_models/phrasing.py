"""What can be told of a sentence from its words alone, in microseconds. It picks the pairs that are worth a network."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache, partial
from pathlib import Path

from ck_models.glosses import Glosses, glosses
from ck_models.lazy import Lazy
from ck_models.runtime import WEIGHTS, ModelError

PHRASING = "supersession-phrasing.json"
BIAS = ""  # the term that every text has
STEM_CHARS = 5
READ_CHARS = 600
REMEMBERED_TEXTS = 4096

_TERM = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+|[?:→✅]")
_NAME_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|\d{2,}")  # camelCase comes apart


def terms(english: str) -> set[str]:
    words = ["0" if word.isdigit() else word for word in _TERM.findall(english.lower().replace("’", "'"))]
    return {BIAS, *words, *map(" ".join, itertools.pairwise(["^", *words, "$"]))}


def stem(word: str) -> str:
    for ending in ("ing", "ed", "es", "s", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word[: -len(ending)][:STEM_CHARS]
    return word[:STEM_CHARS]


def stems(english: str) -> set[str]:
    return {stem(part.lower()) for part in _NAME_PART.findall(english)}


def logistic(weights: Iterable[float]) -> float:
    return 0.5 + math.tanh(math.fsum(weights) / 2) / 2


class Phrasing:
    """Two logistic models over words and pairs of words, and the rarity of each common stem."""

    def __init__(self, tables: Mapping[str, Mapping[str, float]], words: Glosses) -> None:
        self._passing, self._news, self._rarity = tables["passing"], tables["news"], tables["rarity"]
        self._rarest, self._glosses = max(self._rarity.values()), words
        self.weighted = lru_cache(REMEMBERED_TEXTS)(self._weigh)
        self.cues = lru_cache(REMEMBERED_TEXTS)(self._find_cues)
        self.passing = lru_cache(REMEMBERED_TEXTS)(self._tell_passing)

    def _tell_passing(self, text: str) -> float:
        """The probability that it tells how things stand for the moment: open work, a fault, a status."""
        return logistic(self._passing.get(term, 0) for term in terms(self._english(text)))

    def news(self, text: str) -> float:
        """The probability that it tells of something done or changed."""
        return logistic(self._news[cue] for cue in (BIAS, *self.cues(text)))

    def _find_cues(self, text: str) -> tuple[str, ...]:
        """Its words and phrases that speak for news or against it."""
        return tuple(sorted(term for term in terms(self._english(text)) if term in self._news and term != BIAS))

    def bearing(self, one: str, other: str) -> float:
        """The cosine of two texts' stems, the rare ones counting most."""
        first, second = self.weighted(one), self.weighted(other)
        return sum(first[shared] * second[shared] for shared in sorted(first.keys() & second.keys()))

    def _english(self, text: str) -> str:
        return self._glosses.english(text[:READ_CHARS])

    def _weigh(self, text: str) -> dict[str, float]:
        weights = {one: self._rarity.get(one, self._rarest) for one in sorted(stems(self._english(text)))}
        length = math.hypot(*weights.values())
        return {one: weight / length for one, weight in weights.items()}


def phrasing(folder: Path = WEIGHTS) -> Phrasing:
    return _shared(folder).get()


@cache
def _shared(folder: Path) -> Lazy[Phrasing]:
    return Lazy(partial(_load, folder))


def _load(folder: Path) -> Phrasing:
    try:
        return Phrasing(json.loads((folder / PHRASING).read_text(encoding="utf-8")), glosses(folder))
    except (OSError, ValueError, KeyError) as error:
        raise ModelError(f"cannot load {PHRASING}: {error}") from error
