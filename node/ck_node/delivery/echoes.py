"""Keeps memory from feeding on itself: what an agent repeats of what it was shown is not captured again.

The readers drop whole blocks. This drops lines that were copied out of one, and an agent's sentences that say little
but a thought which it was shown. What a person says again is theirs, and counts.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from ck_extraction.dialogue import Header, Turn
from ck_extraction.sentences import split
from ck_node.agents import lines
from ck_node.agents.windows import Windows
from ck_node.delivery.blocks import TOOLS_LINE
from ck_node.delivery.digest_files import DigestFiles
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project
from ck_node.store import Store

REPEATED_SHARE = 0.85
MIN_WORDS = 3
MAX_FRAMING_WORDS = 8  # around a whole thought, as in "As I recall from project memory, ..."
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_CHANGE = frozenset(  # with one of these, or another number, a near copy says something new
    ("no", "not", "t", "never", "longer", "instead", "but", "now", "switch", "switched", "switching", "replace", "drop")
)
_COPIED = re.compile(
    rf"^.*?(?:{lines.ATTRIBUTION.pattern}|{re.escape(lines.PREAMBLE)}|{re.escape(TOOLS_LINE)}).*$", re.MULTILINE
)
_PASTED = re.compile(rf"^[ >]*- {lines.ATTRIBUTION.pattern}.*$", re.MULTILINE)  # a person may cite one, to correct it


class Echoes:
    def __init__(self, store: Store, windows: Windows, files: DigestFiles) -> None:
        self._store, self._windows, self._files = store, windows, files

    def without(self, project: Project, header: Header, turns: Sequence[Turn]) -> list[Turn]:
        shown = self._shown(project, header)
        texts = ((_PASTED if turn.role == "user" else _COPIED).sub("", turn.text) for turn in turns)
        return [
            replace(turn, text=_own_words(text, shown) if turn.role == "assistant" and shown else text)
            for turn, text in zip(turns, texts, strict=True)
        ]

    def _shown(self, project: Project, header: Header) -> list[set[str]]:
        """The words of each thought that the conversation, or the one that it came from, was shown."""
        windows = [self._windows.get(name) for name in (header.conversation, header.parent) if name]
        ids = [short for window in windows for short in window.shown]
        if not any(window.started for window in windows):
            ids += self._files.served(project)
        presenter = Presenter(self._store, project.readable)
        thoughts = []
        for stored in presenter.by_prefixes(ids):
            first = [said.body for said in presenter.thought(stored.record.id).statements[:1]]
            if not any(said.captured and said.conversation == header.conversation for said in first):  # its source
                thoughts.append(presenter.present(stored))
        return [_words(text) for thought in thoughts for text in {thought["text"], lines.said(thought)}]


def _own_words(text: str, shown: list[set[str]]) -> str:
    for sentence in reversed(split(text)):
        words = _words(sentence.text)
        held = [thought for thought in shown if len(thought) >= MIN_WORDS and thought <= words]
        several = [set().union(*held)] if len(held) > 1 else []  # "You said that ..., and that ..."
        if len(words) >= MIN_WORDS and any(_repeats(words, thought) for thought in shown + several):
            text = text[: sentence.start] + text[sentence.end :]
    return text


def _repeats(sentence: set[str], thought: set[str]) -> bool:
    shared = len(sentence & thought)
    if shared < REPEATED_SHARE * min(len(sentence), len(thought)):
        return False
    added, lost = sentence - thought, thought - sentence
    if not added:
        return not lost & _CHANGE or len(lost) > MAX_FRAMING_WORDS // 2
    # One word for another is how a choice changes: "use MySQL for the ledger" after "use PostgreSQL for the ledger".
    swapped = lost - {"we", "i", "you", "the", "a", "to", "is", "are", "decided", "use", "uses"}
    changed = added & _CHANGE or any(word.isdigit() for word in added)
    return not swapped and not changed and len(added) <= MAX_FRAMING_WORDS and shared >= MIN_WORDS


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
