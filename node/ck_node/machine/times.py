"""Times as ck-node prints them. Inside, a time is seconds since the epoch. `importers.dates` reads people's."""

from datetime import UTC, datetime

_UNITS = (("y", 365 * 86_400), ("mo", 30 * 86_400), ("d", 86_400), ("h", 3600), ("min", 60))


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")


def parse(text: str) -> float | None:
    """A time that ck-node itself wrote, in a result or its log."""
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None


def age(seconds: float) -> str:
    return next((f"{int(seconds // size)}{unit} ago" for unit, size in _UNITS if seconds >= size), "just now")
