"""JSON objects, and reading a stored one into its dataclass. Every command imports this, so it imports little."""

from collections.abc import Mapping
from typing import Any, TypeVar

Json = dict[str, Any]
Fields = Mapping[str, Any]  # one that is only read, so it may be a typed result
T = TypeVar("T")


def from_row(cls: type[T], row: Mapping[str, Any]) -> T:
    """Fields that a later version added are passed over, so that going back to this one still works."""
    try:
        return cls(**row)
    except TypeError:
        return cls(**{name: value for name, value in row.items() if name in cls.__annotations__})
