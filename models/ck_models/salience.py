"""The salience model: reads a run of dialogue and says, for each sentence, what kind of memory it states.

Consecutive sentences share one window, across turns, so each is judged beside its neighbours at no extra cost.
Training builds its windows with the same functions. The card is docs/models/salience.md.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ck_models.pieces import END, START, pieces
from ck_models.runtime import WEIGHTS, open_session

Form = Literal["prose", "heading", "item", "row", "quote"]
Speaker = Literal["user", "agent", "final"]  # `final` is the agent's last turn before the user speaks again

SPEAKERS: tuple[Speaker, ...] = get_args(Speaker)
KINDS = ("decision", "hard_constraint", "soft_constraint", "dead_end", "fact", "task")
LABELS = ("noise", "maybe", *KINDS)
LEAD = len(LABELS)  # one more output: of the sentences that state a memory, is this the one that stands alone best?

WINDOW_TOKENS = 256
SENTENCE_TOKENS = 64

_SIGNS: dict[Form, str] = {"prose": "/", "heading": "#", "item": "-", "row": "|", "quote": ">"}  # each opens a line
# Names say which project this is, not whether a sentence matters, and they cost a third of the tokens.
_STAND_INS = (
    (re.compile(r"\bhttps?://\S+"), "link"),
    (re.compile(r"(?<![\w./~-])[\w.~-]*(?:/[\w.*<>-]+/[\w./*<>-]*[\w/]|[\w/-]\.[a-z]{2,4}\b)(?::[\d-]+)?"), "file"),
    (re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,}\b"), "sha"),
    (re.compile(r"(?<![\w.])[\w.]*(?:[a-z]{2}[A-Z][a-z]|[^\W_]_[^\W_])\w*(?:\(\))?"), "foo"),
    (re.compile("’"), "'"),
)


@dataclass(frozen=True, slots=True)
class Line:
    """A sentence, with what the model is told about its place."""

    text: str
    speaker: Speaker
    form: Form = "prose"
    opens_turn: bool = True
    opens_line: bool = True


@dataclass(frozen=True, slots=True)
class Window:
    first: int  # index of its first line
    ids: list[int]
    marks: list[int]  # each token's speaker
    spans: list[tuple[int, int]]  # each line's tokens


class Packer:
    """Lays lines out as windows of tokens."""

    def __init__(self, folder: Path = WEIGHTS) -> None:
        self.pieces = pieces(folder)
        self._names = {speaker: self.pieces.split(speaker)[0][0] for speaker in SPEAKERS}

    def tokens(self, line: Line) -> list[int]:
        text = line.text
        for pattern, stand_in in _STAND_INS:
            text = pattern.sub(stand_in, text)
        ids = [token for token, _ in self.pieces.split(f"{_SIGNS[line.form]} {text}" if line.opens_line else text)]
        # The end is kept: it tells a question or a lead-in from a statement.
        return ids if len(ids) <= SENTENCE_TOKENS else ids[: SENTENCE_TOKENS - 4] + ids[-4:]

    def windows(
        self, lines: Sequence[Line], tokens: Sequence[list[int]], first_tokens: int = WINDOW_TOKENS
    ) -> Iterator[Window]:
        """Each line falls in exactly one window. A smaller `first_tokens` moves every later boundary."""
        window, room = Window(0, [], [], []), first_tokens
        for index, (line, ids) in enumerate(zip(lines, tokens, strict=True)):
            if window.ids and len(window.ids) + len(ids) + 2 > room:
                yield window
                window, room = Window(index, [], [], []), WINDOW_TOKENS
            if line.opens_turn or not window.ids:
                window.ids.extend((END if window.ids else START, self._names[line.speaker]))
            window.spans.append((len(window.ids), len(window.ids) + len(ids)))
            window.ids.extend(ids)
            window.marks.extend([SPEAKERS.index(line.speaker)] * (len(window.ids) - len(window.marks)))
        if window.ids:
            yield window


class SalienceModel:
    def __init__(self, session: Any, packer: Packer) -> None:
        self._session = session
        self._packer = packer

    @classmethod
    def load(cls, folder: Path = WEIGHTS) -> "SalienceModel":
        return cls(open_session(folder / "salience.onnx"), Packer(folder))

    def logits(self, lines: Sequence[Line], first_tokens: int = WINDOW_TOKENS) -> NDArray[np.float32]:
        """One row a line: `LABELS`, then `LEAD`."""
        rows = np.zeros((len(lines), LEAD + 1), dtype=np.float32)
        tokens = [self._packer.tokens(line) for line in lines]
        for window in self._packer.windows(lines, tokens, first_tokens):
            by_token = self._session.run(None, self._packer.pieces.feed(window.ids, window.marks))[0][0]
            for index, (start, end) in enumerate(window.spans, window.first):
                rows[index] = by_token[start:end].mean(axis=0)
        return rows
