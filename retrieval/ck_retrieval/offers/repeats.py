"""Whether one text says again what another says. In doubt it does not: a line too many is better than a rule lost."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ck_retrieval.terms import tokens

HELD_SHARE = 0.8  # of its terms
MIN_TERMS = 2

_DENIAL = re.compile(r"(?i)\b(?:no|not|never|avoid|without|cannot|dont)\b|n['’]t\b|[不别別勿禁]|ない|ません|않|말")
_PASSAGES = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+#|]|\d+[.)]) )|(?<=[.!?。！？])\s+")
_FILLER = frozenset(tokens("always must please make sure remember never avoid dont rule rules project repo"))


@dataclass(frozen=True, slots=True)
class Gist:
    terms: frozenset[str]
    denies: bool


def gist(text: str) -> Gist:
    return Gist(frozenset(tokens(text)) - _FILLER, bool(_DENIAL.search(text)))


def gists(document: str) -> list[Gist]:
    """Its sentences and list items."""
    return [gist(passage) for passage in _PASSAGES.split(document) if passage.strip()]


def is_said(one: Gist, others: Iterable[Gist]) -> bool:
    """A word that stands in the place of another ("axios" for "lodash", 50 for 100) makes a text new."""
    if len(one.terms) < MIN_TERMS:
        return False
    for other in others:
        if other.denies == one.denies and len(one.terms & other.terms) >= HELD_SHARE * len(one.terms):
            new = one.terms - other.terms
            if not new or (len(one.terms) >= 8 and all(map(str.isalpha, new))):
                return True
    return False
