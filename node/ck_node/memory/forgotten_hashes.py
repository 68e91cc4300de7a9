"""The wordings of forgotten thoughts, as hashes, so that other punctuation or a longer sentence brings none back."""

from collections.abc import Sequence
from typing import NamedTuple

from ck_crdt.thoughts import derived_id
from ck_node.memory.forgotten_text import words_of
from ck_node.store import Store, Table, Write, project_key

FOUND_INSIDE_WORDS = range(4, 61)  # a shorter run of words could be anyone's, and each length costs a pass
_PREFIX = "w"


class Wording(NamedTuple):
    project: str
    thought: str
    words: int
    forgotten_at: float


class ForgottenHashes:
    def __init__(self, store: Store, table: Table) -> None:
        self._store, self._table = store, table
        self._forgets = 0
        self._known: tuple[int, dict[int, dict[str, list[Wording]]]] = -1, {}  # as of `_forgets`: by length and hash

    def note(self, write: Write) -> None:
        for erased in write.erased:
            if erased.record.kind != "handoff" and (words := words_of(erased.record.text).split()):
                row = Wording(erased.project, erased.record.id.hex(), len(words), write.now)
                self._table.put(f"{_PREFIX}{_digest(words)}/{project_key(erased.project)}", row, write.batch)

    def after_write(self, write: Write) -> None:
        self._forgets += bool(write.erased)

    def _by_length(self) -> dict[int, dict[str, list[Wording]]]:
        as_of, known = self._known
        if as_of != (forgets := self._forgets):
            known = {}
            for key, row in self._table.items(_PREFIX):
                wording, digest = Wording(*row), key.removeprefix(_PREFIX).partition("/")[0]
                known.setdefault(wording.words, {}).setdefault(digest, []).append(wording)
            self._known = forgets, known
        return known

    def is_one(self, projects: set[str], text: str) -> bool:
        words = words_of(text).split()
        return self._matches(projects, words, self._by_length().get(len(words), {}), 0)

    def holds_one(self, projects: set[str], text: str, said_at: float) -> bool:
        """What is said after a forget is new, and may well be its opposite: "never" and the forgotten words."""
        words = words_of(text).split()
        return any(
            self._matches(projects, words[start : start + length], known, said_at)
            for length, known in self._by_length().items()
            if length in FOUND_INSIDE_WORDS
            for start in range(len(words) - length + 1)
        )

    def _matches(self, projects: set[str], words: list[str], known: dict[str, list[Wording]], said_at: float) -> bool:
        return any(
            one.project in projects
            and said_at <= one.forgotten_at
            and not self._store.thought([*projects], bytes.fromhex(one.thought)).statements  # or it is back
            for one in (known.get(_digest(words), ()) if known else ())
        )


def _digest(words: Sequence[str]) -> str:
    return derived_id(" ".join(words)).hex()
