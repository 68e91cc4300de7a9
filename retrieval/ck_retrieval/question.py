"""A query, read once: its terms and their weights, its vector, what it asks for, and any date that it names."""

import calendar
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass

from ck_retrieval.corpus import Vectors
from ck_retrieval.terms import tokens

MAX_QUERY_CHARACTERS = 2000
DAY_SECONDS = 86_400

ASKS = {
    "when": re.compile(
        r"\b(?:when (?:did|was|were|is|will|has|have|are)|how long|(?:what|which) (?:day|date|month|year))\b"
    ),
    "why": re.compile(r"\b(?:why|reasons?|rationale|how come|motivat\w+|what (?:made|caused|led))\b"),
    "who": re.compile(r"\b(?:who|whom|whose)\b"),
    "before": re.compile(r"\b(?:before|previously|originally|used to|earlier|old|at first|instead)\b"),
    "amount": re.compile(r"\bhow (?:many|much|often|old|big|large)\b"),
    "whether": re.compile(r"^(?:is|are|was|were|do|does|did|can|could|should|would|will|has|have|may)\b"),
}

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
_DAY = r"[0-3]?\d(?!\d)"
_DATES = (
    re.compile(r"\b(?P<year>20\d\d)-(?P<month>0[1-9]|1[0-2])(?:-(?P<day>[0-3]\d))?"),
    re.compile(rf"\b(?P<day>{_DAY})(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})\b(?:,? ?(?P<year>20\d\d))?"),
    re.compile(rf"\b(?P<month>{_MONTH}) (?P<day>{_DAY})(?:st|nd|rd|th)?(?:,? ?(?P<year>20\d\d))?"),
    re.compile(rf"\b(?P<month>{_MONTH}),? (?P<year>20\d\d)"),
    re.compile(rf"\b(?:in|during|of|since|last|early|late|mid)[ -](?P<month>{_MONTH})\b"),
)
_RECENTLY = re.compile(r"\b(?:today|yesterday|this month)\b")


@dataclass(frozen=True, slots=True)
class Period:
    """A day or a month. Without a year it is that day or month of any year."""

    year: int | None
    month: int
    day: int | None

    def days_from(self, at: float) -> float:
        """How long after the period `at` lies: 0 within it, negative before it."""
        around = 1970 + int(min(max(at, 0.0), 1e11) / (365.2425 * DAY_SECONDS))
        return min((self._days(year, at) for year in ([self.year] if self.year else [around - 1, around])), key=abs)

    def _days(self, year: int, at: float) -> float:
        start = calendar.timegm((year, self.month, self.day or 1, 0, 0, 0))
        length = 1 if self.day else calendar.monthrange(year, self.month)[1]
        days = (at - start) / DAY_SECONDS
        return days if days < 0 else max(0.0, days - length)


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    terms: list[str]  # in order, with repeats
    rarity: dict[str, float]  # of each distinct term, from 0 to 1
    vector: Vectors | None  # None when meaning is not available, and words decide alone
    now: float = 0.0  # what "yesterday" is counted from; 0 if unknown
    bridges: bool = False  # the encoder bridges other languages into the space of English

    def named(self, authors: Iterable[str]) -> dict[str, set[str]]:
        """Those of `authors` whom the query names, each with the terms of their name."""
        names = {author: set(tokens(author)) for author in set(authors)}
        return {author: terms for author, terms in names.items() if not terms.isdisjoint(self.rarity)}

    def subject(self, authors: Iterable[str]) -> str:
        """The query without the names of `authors`; empty if it names none, or nothing else."""
        names = set[str]().union(*self.named(authors).values())
        if not names or names.issuperset(self.rarity):
            return ""
        return " ".join(word for word in self.text.split() if not names.issuperset(tokens(word)))

    def asks(self) -> dict[str, bool]:
        lowered = self.text.lower()
        return {name: bool(pattern.search(lowered)) for name, pattern in ASKS.items()}

    def period(self) -> Period | None:
        lowered = self.text.lower()
        for pattern in _DATES:
            if match := pattern.search(lowered):
                year, month, day = (match.groupdict().get(part) or "" for part in ("year", "month", "day"))
                number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
                return Period(int(year or 0) or None, number, int(day or 0) or None)
        if self.now and (match := _RECENTLY.search(lowered)):
            then = time.gmtime(self.now - DAY_SECONDS * (match[0] == "yesterday"))
            return Period(then.tm_year, then.tm_mon, None if match[0] == "this month" else then.tm_mday)
        return None
