"""Finding forgotten text in files that people wrote, and that lie under CK_HOME for a while."""

import json
from collections.abc import Callable
from pathlib import Path

from ck_node.home import write_atomically
from ck_node.memory.wordings import words_of
from ck_node.quoting import is_telling
from ck_node.store.write import Write

PART_FROM_WORDS = 4  # a shorter line of a forgotten text could be anyone's


class Forgotten:
    """The texts that one write erases."""

    def __init__(self, write: Write | None = None) -> None:
        texts = [words_of(erased.record.text) for erased in write.erased] if write else []
        self._texts = [words for words in texts if words.strip()]

    def shown_by(self, text: str) -> bool:
        """Whether a text holds one of them, or is a line of one."""
        words = words_of(text)
        telling = len(words.split()) >= PART_FROM_WORDS
        return any(
            (gone in words if is_telling(gone) else gone == words) or (telling and words in gone)
            for gone in self._texts
        )


def rewrite(path: Path, change: Callable[[str], str]) -> None:
    """Change a file's text and keep its encoding, even where that is faulty."""
    data = path.read_bytes()
    encoding = json.detect_encoding(data)
    wide = not encoding.startswith("utf-8")
    text = data.decode(encoding, "replace" if wide else "surrogateescape")
    if (changed := change(text)) != text:
        write_atomically(path, changed.encode(encoding, "replace" if wide else "surrogateescape"))
