"""Editing agents' settings files, whichever agent's they are.

ck-node's entries in a file are functions from text to text. `add` puts ours in, or brings them up to date where they
stand, and is idempotent. `remove` takes out only what points at this CK_HOME. Both raise ValueError for a file that
they cannot understand. None is a file that does not exist.
"""

from typing import Protocol


class Entries(Protocol):
    def add(self, text: str | None) -> str: ...

    def remove(self, text: str) -> str | None: ...


class Together:
    """Several kinds of entries in one file."""

    def __init__(self, *parts: Entries) -> None:
        self.parts = parts

    def add(self, text: str | None) -> str:
        for part in self.parts:
            text = part.add(text)
        return text or ""

    def remove(self, text: str) -> str:
        for part in self.parts:
            text = part.remove(text) or ""
        return text
