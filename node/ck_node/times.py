"""Times as people write and read them. Inside, a time is seconds since the epoch."""

from datetime import UTC, datetime, timedelta

_UNITS = (("y", 365 * 86_400), ("mo", 30 * 86_400), ("d", 86_400), ("h", 3600), ("min", 60))


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")


def parse(text: str, end_of_day: bool = False) -> float | None:
    """An ISO date or time, in local time unless it names a zone. A bare date can stand for its whole day."""
    try:
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= len("2000-01-01"):
            moment += timedelta(days=1, microseconds=-1)
        return moment.timestamp()
    except (ValueError, OverflowError):
        return None


def age(seconds: float) -> str:
    return next((f"{int(seconds // size)}{unit} ago" for unit, size in _UNITS if seconds >= size), "just now")
