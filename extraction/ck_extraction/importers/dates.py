"""Dates as people spell them. One without a zone is in UTC, so that a file means the same on every machine."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from ck_extraction.importers.notes import DateOrder

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
FILLERS = ("t", "at", "on", "of", "st", "nd", "rd", "th")
MAX_CHARACTERS = 80
FIRST_SECOND = 10**8  # 1973; a smaller number is more likely a year, or a spreadsheet's count of days
LAST_SECOND = 2**33  # 2242; a larger number counts milliseconds, microseconds or nanoseconds
FIRST_SHORT_YEAR = 70  # '70 is 1970 and '69 is 2069

_NUMBER = re.compile(r"\d{9,19}(?:\.\d+)?", re.ASCII)
_NUMERIC_DATE = re.compile(r"\s*(\d\d?)[/.-] ?(\d\d?)[/.-] ?\d\d")
_TIME = re.compile(
    r"(?<![\d:+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\b\.?)?"
    r"\s*(?:z\b|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?\b)?"
)
_TOKEN = re.compile(r"[0-9]+|[^\W_]+?(?=[\W\d_]|$)")


class BadDate(ValueError):
    """The message gives the cause and the next step, without the place."""


def order_shown_by(values: Iterable[object]) -> DateOrder:
    """The order of day and month in one file's dates, if some of them settle it and none disagrees."""
    matches = (_NUMERIC_DATE.match(value) for value in values if isinstance(value, str))
    pairs = [(int(match[1]), int(match[2])) for match in matches if match]
    day_first, month_first = any(first > 12 for first, _ in pairs), any(second > 12 for _, second in pairs)
    return "" if day_first == month_first else "dmy" if day_first else "mdy"


def seconds(value: object, order: DateOrder) -> float:
    """Seconds since the epoch."""
    text = value.strip() if isinstance(value, str) else repr(value)
    try:
        if len(text) > MAX_CHARACTERS:
            raise ValueError("too long")
        moment = _from_count(float(text)) if _NUMBER.fullmatch(text) else _moment(text, order).timestamp()
        if not 0 <= moment < LAST_SECOND:
            raise ValueError("out of range")
    except BadDate:
        raise
    except (ValueError, OverflowError) as error:
        reading = f" in the order {order}" if order and _NUMERIC_DATE.match(text) else ""
        raise BadDate(
            f"{text[:MAX_CHARACTERS]!r} is not a date{reading} from 1970 on; write it like 2026-03-14T09:30:00Z"
        ) from error
    return moment


def _from_count(count: float) -> float:
    while count >= LAST_SECOND:
        count /= 1000
    if count < FIRST_SECOND:
        raise ValueError("no count of seconds")
    return count


def _moment(text: str, order: DateOrder) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        time = _TIME.search(text.lower())
        day = _day(_TIME.sub(" ", text.lower(), count=1), order, text)
        return day + _time_of_day(time) if time else day
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _time_of_day(time: re.Match[str]) -> timedelta:
    hour, minute, second = int(time["hour"]), int(time["minute"]), float((time["second"] or "0").replace(",", "."))
    if hour > (12 if time["half"] else 23) or minute > 59 or second >= 61:
        raise ValueError("no time of day")
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "p")
    zone = timedelta(hours=int(time["hours"] or 0), minutes=int(time["minutes"] or 0))
    return timedelta(hours=hour, minutes=minute, seconds=second) + (zone if time["sign"] == "-" else -zone)


def _day(text: str, order: DateOrder, written: str) -> datetime:
    tokens = _TOKEN.findall(text)
    numbers = [token for token in tokens if token.isdigit()]
    words = [token for token in tokens if not (token.isdigit() or token in FILLERS or token.startswith(WEEKDAYS))]
    if words:
        (word,), (day, year) = words, sorted(numbers, key=lambda number: len(number) == 4)
        (month,) = (index for index, name in enumerate(MONTHS, 1) if len(word) >= 3 and name.startswith(word))
        return _date(year, month, int(day))
    first, second, last = numbers
    if len(first) == 4:
        return _date(first, int(second), int(last))
    one, two = int(first), int(second)
    if not order and one != two and max(one, two) <= 12 and "." not in text:  # with dots, the day always comes first
        raise BadDate(f"{written!r} could give the day or the month first; pass --date-order dmy or --date-order mdy")
    return _date(last, one, two) if order == "mdy" or (not order and two > 12) else _date(last, two, one)


def _date(year: str, month: int, day: int) -> datetime:
    century = 0 if len(year) != 2 else 1900 if int(year) >= FIRST_SHORT_YEAR else 2000
    return datetime(century + int(year), month, day, tzinfo=UTC)
