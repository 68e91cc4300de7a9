"""The cross-encoder that reads an older and a newer thought together, and the inputs that it is trained and run on."""

import itertools
import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from ck_models.glosses import glosses
from ck_models.phrasing import stem
from ck_models.pieces import END, START, UNKNOWN, Row, pieces
from ck_models.runtime import WEIGHTS, ModelError, open_session

LABELS = ("replaces", "restates", "refines", "unrelated", "finishes")  # the order of the model's outputs
COMMITTED = "Committed: "  # opens a commit's message, which reads like an order but tells what was done
MAX_SIDE_TOKENS = 94
MAX_SIDE_CHARS = 2000  # bounds the tokenizer's work; far more than MAX_SIDE_TOKENS can hold
ENGLISH_FROM_ASCII_SHARE = 0.9  # of the letters of a text's gloss

# Each token is marked with how its word stands to the other text. A small model is slow to learn that by itself.
# The network's mark is side + 2 * this.
ABSENT, SAME_WORD, SAME_STEM, OTHER_NUMBER, SAME_PHRASE = range(5)
MARKS = 10

_WORD = re.compile(r"\d+(?:\.\d+)*|[A-Z]?[a-z]+|[^\W\d_a-z]+(?![a-z])|\S")  # camelCase comes apart
_SIGNS = str.maketrans({"→": " -> ", "✅": " done ", "✓": " done ", "❌": " no ", "’": "'", "\ufe0f": ""})


class PairTokenizer:
    def __init__(self, folder: Path = WEIGHTS) -> None:
        self.pieces, self._glosses = pieces(folder), glosses(folder)

    def row(self, older: str, newer: str) -> Row:
        texts = self._english(older), self._english(newer)
        ids, marks = [START], [0]
        for side, text in enumerate(texts):
            by_character = _marks_by_character(text, texts[1 - side])
            for token, end in self.pieces.split(text)[:MAX_SIDE_TOKENS]:
                ids.append(token)
                marks.append(side + 2 * by_character.get(end - 1, ABSENT))
            ids.append(END)
            marks.append(side)
        return ids, marks

    def reads_whole(self, text: str) -> bool:
        """False if the model would miss part of the text: it is cut short, or in a script that has no glosses."""
        english = self._english(text)
        tokens, letters = [token for token, _ in self.pieces.split(english)], list(filter(str.isalpha, english))
        if sum(map(str.isascii, letters)) < ENGLISH_FROM_ASCII_SHARE * len(letters) or UNKNOWN in tokens:
            return False
        return len(text) <= MAX_SIDE_CHARS and bool(letters) and len(tokens) <= MAX_SIDE_TOKENS

    def _english(self, text: str) -> str:
        """Without backticks, bold and pictures, which are typography."""
        text = self._glosses.english(text[:MAX_SIDE_CHARS]).replace("`", "").replace("**", "").translate(_SIGNS)
        return " ".join("".join(c for c in text if c.isascii() or unicodedata.category(c) != "So").split())


def _marks_by_character(text: str, other: str) -> dict[int, int]:
    words = list(_WORD.finditer(text))
    marks = _marks([word[0].lower() for word in words], [word.lower() for word in _WORD.findall(other)])
    return {offset: mark for word, mark in zip(words, marks, strict=True) for offset in range(*word.span())}


def _marks(words: list[str], other: list[str]) -> list[int]:
    known, stems, phrases = set(other), set(map(stem, other)), set(itertools.pairwise(other))
    marks = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word in known:
            marks.append(SAME_PHRASE if (before, word) in phrases or (word, after) in phrases else SAME_WORD)
        elif any(character.isdigit() for character in word):
            marks.append(OTHER_NUMBER)
        else:
            marks.append(SAME_STEM if stem(word) in stems else ABSENT)
    return marks


class CrossEncoder:
    """Raises ModelError if the weights cannot be loaded or run. Safe to call from several threads."""

    def __init__(self, folder: Path = WEIGHTS) -> None:
        self.tokenizer = PairTokenizer(folder)
        self._session: Any = open_session(folder / "supersession.onnx")

    def probabilities(self, older: str, newer: str) -> dict[str, float]:
        """By label."""
        feed = self.tokenizer.pieces.feed(*self.tokenizer.row(older, newer))
        try:
            logits = self._session.run(None, feed)[0][0]
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(f"cannot run supersession.onnx: {' '.join(str(error).split())[:200]}") from error
        if logits.shape != (len(LABELS),):
            raise ModelError("supersession.onnx is not the supersession model")
        odds = np.exp(logits - logits.max())
        return dict(zip(LABELS, (odds / odds.sum()).tolist(), strict=True))
