"""Decides how a newer text stands to an older thought.

"finishes" says that what the older one left open is done, and counts only where that tells of a passing state.
A wrong "replaces" or "finishes" hides a true memory and a wrong "restates" loses a new one, so they need high
confidence, and doubt is "unsure": keep both and link them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from ck_extraction.subjects import as_compared
from ck_models.cores import side_by_side
from ck_models.glosses import CJK
from ck_models.runtime import WEIGHTS, ModelError
from ck_models.supersession import CrossEncoder

Relation = Literal["replaces", "finishes", "restates", "refines", "unsure", "unrelated"]

# Probabilities, chosen on the development split (docs/models/supersession.md).
REPLACES_FROM = 0.93
LONG_REPLACES_FROM = 0.96  # long texts make several points, of which one may well stand
STATED_REPLACES_FROM = 0.85  # in both orders of the pair; whoever calls `remember` is told what it replaced
FINISHES_FROM = 0.7  # of "finishes" and "replaces" together
RESTATES_FROM = 0.85
REFINES_FROM = 0.8
EXTENDS_FROM = 0.35  # of "refines", where the newer text holds every word of the older
UNRELATED_FROM = 0.6

LONG_CHARS = 180  # of a pair
REMEMBERED_PAIRS = 256  # a sentence is often judged both as a finding and as a remark
UNSURE_FROM_OVERLAP = 0.5  # share of words in common from which the lexical judge links two thoughts
SAME_FROM_CHARACTERS = 0.7  # share of a newer text's Chinese, Japanese or Korean characters that a merge must keep

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|dont|without)\b|n['’]t\b", re.IGNORECASE)
_WORD = re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True, slots=True)
class Verdict:
    relation: Relation
    confidence: float
    ends: float = 0.0  # the model's probability of "replaces" and "finishes" together
    excludes: bool = False  # each text is likely to replace the other

    @property
    def if_stated(self) -> Relation:
        """The relation, where the newer text was stated on purpose."""
        return "replaces" if self.excludes else self.relation


class Judge:
    def __init__(self, model: CrossEncoder | None, problem: str | None = None) -> None:
        self._model = model
        self.problem = problem
        self._remembered = lru_cache(REMEMBERED_PAIRS)(self._verdict)

    @classmethod
    def load(cls, folder: Path = WEIGHTS) -> "Judge":
        """Never raises: without its model the judge is lexical, and `problem` says why."""
        try:
            return cls(CrossEncoder(folder))
        except ModelError as error:
            return cls(None, _advice(error))

    @property
    def name(self) -> str:
        return "lexical" if self._model is None else "cross-encoder"

    def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """One verdict for each (older text, newer text)."""
        return side_by_side(lambda pair: self._remembered(*as_compared(*pair)), pairs)

    def _verdict(self, older: str, newer: str) -> Verdict:
        model, lexical = self._model, lexical_verdict(older, newer)
        if model is None or lexical.relation == "restates":
            return lexical
        if not (model.tokenizer.reads_whole(older) and model.tokenizer.reads_whole(newer)):
            return lexical  # what it did not read may be the very difference
        try:
            probabilities = model.probabilities(older, newer)
            verdict = _decide(probabilities, older, newer)
            if verdict.relation != "replaces" and probabilities["replaces"] >= STATED_REPLACES_FROM:
                backward = model.probabilities(newer, older)["replaces"]
                verdict = replace(verdict, excludes=backward >= STATED_REPLACES_FROM)
        except ModelError as error:
            self._model, self.problem = None, _advice(error)
            return lexical
        return replace(verdict, ends=probabilities["replaces"] + probabilities["finishes"])


def _decide(probabilities: dict[str, float], older: str, newer: str) -> Verdict:
    long, extends = len(older + newer) > LONG_CHARS, set(_words(older)) < set(_words(newer))
    options: list[tuple[Relation, float, float]] = [
        ("replaces", probabilities["replaces"], LONG_REPLACES_FROM if long else REPLACES_FROM),
        ("finishes", probabilities["finishes"] + probabilities["replaces"], FINISHES_FROM),
        ("restates", probabilities["restates"], RESTATES_FROM),
        ("refines", probabilities["refines"], REFINES_FROM),
        ("unrelated", probabilities["unrelated"], UNRELATED_FROM),
        ("refines", probabilities["refines"] * extends, EXTENDS_FROM),
    ]
    verdict = next((Verdict(relation, sure) for relation, sure, threshold in options if sure >= threshold), None)
    if verdict is None or (verdict.relation == "restates" and _merging_would_lose(older, newer)):
        return Verdict("unsure", 1 - probabilities["unrelated"])
    return verdict


def _merging_would_lose(older: str, newer: str) -> bool:
    """Two different words may have one gloss, so glossed texts must share their own characters too."""
    characters = set("".join(CJK.findall(newer)))
    if len(characters & set(older)) < SAME_FROM_CHARACTERS * len(characters):
        return True
    new_numbers = set(_NUMBER.findall(newer)) - set(_NUMBER.findall(older))
    return bool(new_numbers) or bool(_NEGATION.search(older)) != bool(_NEGATION.search(newer))


def lexical_verdict(older: str, newer: str) -> Verdict:
    """Never "replaces": shared words cannot tell a changed value from another scope."""
    old, new = _words(older), _words(newer)
    if old == new:
        return Verdict("restates", 1.0)
    overlap = len(set(old) & set(new)) / len(set(old) | set(new))
    return Verdict("unsure", overlap) if overlap >= UNSURE_FROM_OVERLAP else Verdict("unrelated", 1 - overlap)


def _words(text: str) -> list[str]:
    # Signs stay: "x > 3" and "x < 3", or "C" and "C++", are different things.
    return _WORD.findall(text.replace("`", "").strip().rstrip(".!").casefold())


def _advice(error: ModelError) -> str:
    return f"{error}; nothing is replaced automatically until ck-node is reinstalled"
