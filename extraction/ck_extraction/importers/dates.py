"""Dates as people spell them, in a file or a command. One without a zone is in UTC, the same on every machine."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from dateutil import parser

from ck_extraction.importers.notes import DateOrder

MAX_CHARACTERS = 80
FIRST_SECOND = 10**8  # 1973; a smaller number is more likely a year, or a spreadsheet's count of days
LAST_SECOND = 2**33  # 2242; a larger number counts milliseconds, microseconds or nanoseconds

_COUNT = re.compile(r"(?!\d{8}$)\d+(?:\.\d+)?", re.ASCII)  # eight digits are a date, as in 20260314
_YEAR_LAST = re.compile(r"(?<![\d/.:-])(\d\d?)([/. -]) ?(\d\d?)\2 ?\d\d(?!:)")
_TIME = re.compile(r"\d[:t]\d|\d ?[ap]\.?m", re.IGNORECASE)
_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-])| \(.*\)$", re.IGNORECASE)  # dateutil reads GMT+1 as POSIX does: west


class BadDate(ValueError):
    """The message gives the cause and the next step, without the place."""

    def __init__(self, text: str, cause: str, advice: str = "write it like 2026-03-14T09:30:00Z") -> None:
        self.cause = f"{text[:MAX_CHARACTERS]!r} {cause}"
        self.is_ambiguous = "--date-order" in advice
        super().__init__(f"{self.cause}; {advice}")


def order_shown_by(values: Iterable[object]) -> DateOrder:
    """The order of day and month in one file's dates, if some of them settle it and none disagrees."""
    matches = (_YEAR_LAST.search(value) for value in values if isinstance(value, str))
    pairs = [(int(match[1]), int(match[3])) for match in matches if match]
    day_first, month_first = any(first > 12 for first, _ in pairs), any(second > 12 for _, second in pairs)
    return "" if day_first == month_first else "dmy" if day_first else "mdy"


def seconds(value: object, order: DateOrder = "", end_of_day: bool = False) -> float:
    """Seconds since the epoch. A date without a time can stand for the last moment of its day."""
    text = value.strip() if isinstance(value, str) else repr(value)
    try:
        if len(text) > MAX_CHARACTERS:
            raise ValueError("too long")
        moment = _from_count(float(text)) if _COUNT.fullmatch(text) else _moment(text, order, end_of_day).timestamp()
        if moment < 0:
            raise ValueError("out of range")
    except BadDate:
        raise
    except (ValueError, ArithmeticError) as error:
        reading = f" in the order {order}" if order and _YEAR_LAST.search(text) else ""
        raise BadDate(text, f"is not a date{reading} from 1970 on") from error
    return moment


def _from_count(count: float) -> float:
    while count >= LAST_SECOND:
        count /= 1000
    if count < FIRST_SECOND:
        raise ValueError("no count of seconds")
    return count


def _moment(text: str, order: DateOrder, end_of_day: bool) -> datetime:
    """dateutil guesses at whatever is unclear or missing. Here that is refused."""
    numeric = _YEAR_LAST.search(text)

    def zone(name: str | None, offset: int | None) -> int:
        if name and offset is None:
            raise BadDate(text, f"has the zone {name}, which can mean several", "give its offset, like -05:00")
        return offset or 0

    def read(missing: int) -> datetime:
        day_first = bool(numeric) and order != "mdy"
        default = datetime(1, missing, missing, tzinfo=UTC)
        return parser.parse(_BEFORE_OFFSET.sub(" ", text), default=default, dayfirst=day_first, tzinfos=zone)

    moment = read(1)
    if 1 in (moment.day, moment.month) and moment != read(3):
        raise ValueError("no day, or no month")
    if numeric:
        one, two = int(numeric[1]), int(numeric[3])
        if not order and one != two and max(one, two) <= 12 and numeric[2] != ".":  # with dots, the day comes first
            raise BadDate(text, "could give the day or the month first", "pass --date-order dmy or --date-order mdy")
        if order and moment.day != (one if order == "dmy" else two):
            raise ValueError("in the other order")
    whole_day = end_of_day and not _TIME.search(text)
    return moment.replace(hour=23, minute=59, second=59, microsecond=999_999) if whole_day else moment
