"""Edits JSON text in place, comments and trailing commas allowed, so that all around an edit stays as it was written.

A location is a sequence of object keys and array positions. Text that cannot be parsed raises ValueError.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Location = Sequence[str | int]

_STRING = r'"(?>(?:[^"\\]++|\\.)*)"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])", re.DOTALL)
_SPACE = re.compile(r"\s*")
_INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)


@dataclass(frozen=True)
class _Item:
    """A member of an object, or an element of an array, as offsets into the text."""

    key: str | int
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    return json.loads(_plain(text))


def or_empty(text: str | None) -> str:
    return text if text and text.strip() else "{}\n"


def section(text: str | None, key: str) -> dict[str, Any]:
    """The object under a key of the top one; empty if there is none."""
    settings = loads(or_empty(text))
    if not isinstance(settings, dict):
        raise ValueError("it does not hold an object")
    found = settings.get(key, {})
    if not isinstance(found, dict):
        raise ValueError(f'its "{key}" is not an object')
    return found


def put(text: str, location: Location, value: object) -> str:
    """Set the value, adding objects on the way. An array position past the end appends."""
    plain = _plain(text)
    unit = found.group() if (found := _INDENT.search(plain)) else "  "
    newline = "\r\n" if "\r\n" in text else "\n"
    parent = _root(plain)
    for depth, key in enumerate(location):
        items = _items(plain, parent)
        if item := _find(items, key):
            parent = item
            continue
        for inner in reversed(location[depth + 1 :]):
            value = {inner: value} if isinstance(inner, str) else [value]
        margin = newline + unit * (depth + 1)
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        added = margin + label + json.dumps(value, indent=unit).replace("\n", margin)
        # The addition goes after any comment that follows the last item, so that the comment stays beside it.
        close = parent.end - 1
        at = len(text[:close].rstrip())
        closing = "" if "\n" in text[at:close] else newline + unit * depth
        if not items:
            return text[:at] + added + closing + text[at:]
        last = items[-1].end
        if _comma_after(text, last) is not None:
            return text[:at] + added + "," + closing + text[at:]
        return text[:last] + "," + text[last:at] + added + closing + text[at:]
    rendered = json.dumps(value, indent=unit).replace("\n", newline + unit * len(location))
    return text[: parent.value] + rendered + text[parent.end :]


def remove(text: str, location: Location) -> str:
    """Remove the value, which must exist, with its comma and the white space before it."""
    plain = _plain(text)
    item, siblings = _root(plain), list[_Item]()
    for key in location:
        siblings = _items(plain, item)
        found = _find(siblings, key)
        if found is None:
            raise KeyError(key)
        item = found
    start = len(text[: item.start].rstrip())
    if text[start - 1] != plain[start - 1] and not text[item.end :].lstrip(", \t\r").startswith("\n"):
        start = item.start  # the line break ends a comment, which would otherwise swallow what follows the item
    comma = _comma_after(text, item.end)
    if comma is not None:
        return text[:start] + text[item.end : comma] + text[comma + 1 :]
    text = text[:start] + text[item.end :]
    comma = _comma_after(text, siblings[-2].end) if len(siblings) > 1 else None
    return text if comma is None else text[:comma] + text[comma + 1 :]


def prune(text: str, location: Location, whole: int = 0) -> str:
    """Remove a value, with each container that held nothing else. The one at depth `whole` goes with its content."""
    values = [loads(text)]
    for key in location:
        values.append(values[-1][key])
    depth = len(location)
    while depth > 1 and (len(values[depth - 1]) == 1 or depth - 1 == whole):
        depth -= 1
    return remove(text, location[:depth])


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)


def _plain(text: str) -> str:
    """Strict JSON with the same offsets."""
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def _skip(plain: str, at: int) -> int:
    space = _SPACE.match(plain, at)
    return space.end() if space else at


def _comma_after(text: str, at: int) -> int | None:
    bare = _blank(_COMMENT, text)
    at = _skip(bare, at)
    return at if bare[at : at + 1] == "," else None


def _root(plain: str) -> _Item:
    start = _skip(plain, 0)
    return _Item("", start, start, len(plain.rstrip()))


def _find(items: list[_Item], key: str | int) -> _Item | None:
    """Of two members with one key the last counts, as it does for the agents."""
    return next((item for item in reversed(items) if item.key == key), None)


def _items(plain: str, parent: _Item) -> list[_Item]:
    decode = json.JSONDecoder().raw_decode
    items: list[_Item] = []
    at = _skip(plain, parent.value + 1)
    while at < parent.end - 1:
        start, key = at, len(items)
        if plain[parent.value] == "{":
            key, at = decode(plain, at)
            at = _skip(plain, _skip(plain, at) + 1)
        _, end = decode(plain, at)
        items.append(_Item(key, start, at, end))
        at = _skip(plain, _skip(plain, end) + 1)
    return items
