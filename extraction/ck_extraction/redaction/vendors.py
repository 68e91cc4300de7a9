"""Vendors' key formats, from the detectors of `bc-detect-secrets`.

Only their patterns are used: nothing calls `verify`, which would send a secret to its vendor. The patterns are
not written to run in linear time, so they see only a bounded window around each word that could be a key. The
library is slow to import and keeps 12 MB, so when the first such word appears, a child process lists the patterns.
"""

import importlib
import json
import pkgutil
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache

BEFORE_CHARACTERS = 48  # room for the name that some patterns expect before the value
WINDOW_CHARACTERS = 512
# Our own rules cover these with fewer false alarms, or they take any hash or address for a secret.
LEFT_OUT = ("base", "basic_auth", "high_entropy_strings", "ip_public", "jwt", "keyword", "private_key")

_LONG_WORD = re.compile(r"(?<![\w+/=.-])[\w+/=.-]{20,}+", re.ASCII)
_KEY_LIKE = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]{0,64}+\d)[A-Za-z0-9]{10}")
_HASH = re.compile(r"(?:[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.?")
_DIGEST_PREFIXES = ("sha512-", "sha512:")
_REST_OF_WORD = re.compile(rf"[\w+=-]{{0,{WINDOW_CHARACTERS}}}", re.ASCII)
_LONGEST_TAG = 8  # a group this short is a pattern's choice of prefix, not its secret


def spans(text: str) -> Iterator[tuple[int, int]]:
    for word in _LONG_WORD.finditer(text):
        if not _KEY_LIKE.search(word[0]) or _HASH.fullmatch(word[0]) or word[0].startswith(_DIGEST_PREFIXES):
            continue
        start, end = max(0, word.start() - BEFORE_CHARACTERS), min(word.end() + 1, word.start() + WINDOW_CHARACTERS)
        for pattern in _patterns():
            for match in pattern.finditer(text, start, end):
                if span := _secret(match, word):
                    yield span


def _secret(match: re.Match[str], word: re.Match[str]) -> tuple[int, int] | None:
    """The part of the word that the match names, if it is not just the middle of a longer name."""
    group = match.lastindex or 0
    start, end = match.span(group if len(match[group]) > _LONGEST_TAG else 0)
    start, end = max(start, word.start()), min(end, word.end())
    text = match.string
    if end - start <= _LONGEST_TAG or (start > word.start() and text[start - 1].isalnum() and text[start].isalnum()):
        return None
    rest = _REST_OF_WORD.match(text, end)
    return start, rest.end() if rest else end


@cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    listed = subprocess.run([sys.executable, "-P", __file__], stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return tuple(re.compile(pattern, flags) for pattern, flags in json.loads(listed.stdout))


def _listed() -> list[tuple[str, int]]:
    from detect_secrets import plugins
    from detect_secrets.plugins.base import RegexBasedDetector

    found: list[re.Pattern[str]] = []
    for plugin in pkgutil.iter_modules(plugins.__path__):
        if plugin.name not in LEFT_OUT:
            module = importlib.import_module(f"{plugins.__name__}.{plugin.name}")
            for member in vars(module).values():
                if isinstance(member, type) and RegexBasedDetector in member.__bases__:
                    found += member().denylist
    return [(pattern.pattern, pattern.flags) for pattern in found]


if __name__ == "__main__":
    print(json.dumps(_listed()))
