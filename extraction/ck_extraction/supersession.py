"""Decides how a newer thought stands to an older one.

A wrong "replaces" hides a true memory and a wrong "restates" loses a new one, so both need high confidence, and
doubt is "unsure": keep both and link them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ck_models.runtime import WEIGHTS, ModelError
from ck_models.supersession import CrossEncoder

Relation = Literal["replaces", "restates", "refines", "unsure", "unrelated"]

# Probabilities, chosen on the development split (docs/models/supersession.md).
REPLACES_FROM = 0.93
RESTATES_FROM = 0.9
REFINES_FROM = 0.8
UNRELATED_FROM = 0.6

UNSURE_FROM_OVERLAP = 0.5  # share of words in common from which the lexical judge links two thoughts
ENGLISH_FROM_ASCII_SHARE = 0.9  # of a text's letters

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|without)\b|n['’]t\b", re.IGNORECASE)
_WORD = re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True, slots=True)
class Verdict:
    relation: Relation
    confidence: float


class Judge:
    def __init__(self, model: CrossEncoder | None, problem: str | None = None) -> None:
        self._model = model
        self.problem = problem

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
        return [self._verdict(older, newer) for older, newer in pairs]

    def _verdict(self, older: str, newer: str) -> Verdict:
        model, lexical = self._model, lexical_verdict(older, newer)
        if model is None or lexical.relation == "restates":
            return lexical
        try:
            probabilities = model.probabilities(older, newer)
        except ModelError as error:
            self._model, self.problem = None, _advice(error)
            return lexical
        doubt = Verdict("unsure", 1 - probabilities["unrelated"])
        verdict = _decide(probabilities) or doubt
        if not all(_mostly_ascii(text) and model.tokenizer.reads_whole(text) for text in (older, newer)):
            return lexical  # the model knows English only, and what it did not read may be the very difference
        if verdict.relation == "restates" and _merging_would_lose(older, newer):
            return doubt
        return verdict


def _decide(probabilities: dict[str, float]) -> Verdict | None:
    thresholds: dict[Relation, float] = {
        "replaces": REPLACES_FROM,
        "restates": RESTATES_FROM,
        "refines": REFINES_FROM,
        "unrelated": UNRELATED_FROM,
    }
    for relation, threshold in thresholds.items():
        if probabilities[relation] >= threshold:
            return Verdict(relation, probabilities[relation])
    return None


def _merging_would_lose(older: str, newer: str) -> bool:
    new_numbers = set(_NUMBER.findall(newer)) - set(_NUMBER.findall(older))
    return bool(new_numbers) or bool(_NEGATION.search(older)) != bool(_NEGATION.search(newer))


def _mostly_ascii(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return sum(map(str.isascii, letters)) >= ENGLISH_FROM_ASCII_SHARE * len(letters)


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
