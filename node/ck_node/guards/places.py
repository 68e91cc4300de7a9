"""Files, folders and patterns, as rules name them."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from ck_extraction.mentions import mentions

_PLACE = re.compile(r"(?<![\w/.*:@-])(?:[\w.~-]*[\w*~]/[\w.*/-]*|\*\.[\w.*]+|/\w[\w.*/-]*)", re.ASCII)


def places_in(text: str) -> tuple[str, ...]:
    patterns = [place.rstrip(".") for place in _PLACE.findall(text)]
    files = [file for file in mentions(text)[0] if not any(file in pattern for pattern in patterns)]
    return tuple(dict.fromkeys([*files, *patterns]))


def is_outside(path: str) -> bool:
    """Of the checkout."""
    return path.startswith("/") or path[1:2] == ":"


def holds(place: str, path: str) -> bool:
    """Whether `path` is a place or lies in it. The place may be the end of a longer path in the checkout."""
    place = os.path.expanduser(place).replace("\\", "/").removeprefix("./")
    if is_outside(path) and not is_outside(place):
        return place.startswith(".") and path == Path(os.path.expanduser("~"), place).as_posix()  # ".zshrc"
    place, path = place.strip("/"), path.strip("/")
    if "*" in place:
        return fnmatchcase(f"/{path}", f"*/{place}".replace("**/", "*"))
    return bool(place) and f"/{place}/" in f"/{path}/"


def covers(place: str, path: str) -> bool:
    """The same, or `path` is a folder around the place, so that removing it would remove that."""
    return holds(place, path) or place.removeprefix("./").startswith(f"{path.rstrip('/')}/")
