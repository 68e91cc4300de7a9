"""The salience model: says, for each sentence of a dialogue, what kind of memory it states.

It is two networks. The reader takes one sentence at a time, in any language. The judge takes what the reader made of a
run of sentences, with each one's place, and so sees a sentence beside its neighbours. Training feeds them through the
same functions. The card is docs/models/salience.md.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ck_models.cores import side_by_side
from ck_models.runtime import WEIGHTS, ModelError, open_session

Form = Literal["prose", "heading", "item", "row", "quote"]
# `brief` is a prompt so long that it was probably pasted; `final` is the agent's last turn before the user speaks again
Speaker = Literal["user", "brief", "agent", "final"]

FORMS: tuple[Form, ...] = get_args(Form)
SPEAKERS: tuple[Speaker, ...] = get_args(Speaker)
KINDS = ("decision", "hard_constraint", "soft_constraint", "dead_end", "fact", "task")
LABELS = ("noise", "maybe", *KINDS)
LEAD = len(LABELS)  # one more output: of the sentences that state a memory, is this the one that stands alone best?

START, PADDING, END, UNKNOWN = range(4)  # ids
SENTENCE_TOKENS = 56
ROW_TOKENS = 96  # a run costs as much as 20 tokens besides its own, and attention grows with the square
REMEMBERED_LINES = 256  # a live conversation's latest sentences are read again as context

READER, JUDGE, TOKENIZER = "salience.onnx", "salience-judge.onnx", "salience-pieces.json"
OPTIONS = "form-options.json"  # a linear head over the reader, with its own figures
RECORD = "salience.json"  # what the weights were made from, and their figures

# Names say which project this is, not whether a sentence matters, and they cost a third of the tokens.
_STAND_INS = tuple(
    (re.compile(pattern, re.ASCII), stand_in)
    for pattern, stand_in in (
        (r"\bhttps?://[!-~]+", "link"),
        (r"(?<![\w./~-])[\w.~-]*(?:/[\w.*<>-]+/[\w./*<>-]*[\w/]|[\w/-]\.[a-z]{2,4}\b)(?::[\d-]+)?", "file"),
        (r"\b(?=[a-f]*\d)[0-9a-f]{7,}\b", "ID"),
        (r"(?<![\w.])[\w.]*(?:[a-z]{2}[A-Z][a-z]|[^\W_]_[^\W_])\w*(?:\(\))?", "X"),
        ("’", "'"),
    )
)
_SHOUTED = re.compile(r"[A-Z]{2,}(?:'[A-Z]+)?")


@dataclass(frozen=True, slots=True)
class Line:
    """A sentence, with what the reader is told about it."""

    text: str
    speaker: Speaker
    form: Form = "prose"

    @property
    def marks(self) -> tuple[int, int]:
        return SPEAKERS.index(self.speaker), len(SPEAKERS) + FORMS.index(self.form)


def tokens(text: str, tokenizer: Tokenizer) -> list[int]:
    for pattern, stand_in in _STAND_INS:
        text = pattern.sub(stand_in, text)
    text = _SHOUTED.sub(lambda word: word[0].lower(), text)  # capitals fall into pieces of no meaning
    ids = tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False).ids
    ids = [max(token, UNKNOWN) for token in ids]  # a text that spells a control token does not get one
    # The end is kept: it tells a question or a lead-in from a statement.
    return [START, *(ids if len(ids) <= SENTENCE_TOKENS else ids[: SENTENCE_TOKENS - 6] + ids[-6:]), END]


def packed(sentences: Sequence[tuple[list[int], Line]]) -> dict[str, NDArray[Any]]:
    """The reader's inputs for sentences in one row. `members` says which tokens are each sentence's."""
    lengths = [len(ids) for ids, _ in sentences]
    return {
        "ids": np.array([[token for ids, _ in sentences for token in ids]], np.int64),
        "places": np.array([[place for length in lengths for place in range(length)]], np.int64),
        "members": np.eye(len(sentences), dtype=np.float32).repeat(lengths, axis=1)[None],
        "marks": np.array([[line.marks for _, line in sentences]], np.int64),
    }


class SalienceModel:
    """All its memory is freed with the last reference to it."""

    def __init__(self, reader: Any, judge: Any, tokenizer: Tokenizer, options: Sequence[float] = ()) -> None:
        self._reader, self._judge, self._tokenizer = reader, judge, tokenizer
        self._options = np.array(options, np.float32)
        self._latest: dict[Line, NDArray[np.float32]] = {}

    @classmethod
    def load(cls, folder: Path = WEIGHTS) -> "SalienceModel":
        reader, judge = open_session(folder / READER), open_session(folder / JUDGE)
        try:
            tokenizer = Tokenizer.from_str((folder / TOKENIZER).read_text(encoding="utf-8"))
            return cls(reader, judge, tokenizer, json.loads((folder / OPTIONS).read_bytes())["weights"])
        except Exception as error:  # tokenizers raises plain Exception
            raise ModelError(f"cannot load {TOKENIZER} or {OPTIONS}: {error}") from error

    def read(self, lines: Sequence[Line]) -> NDArray[np.float32]:
        """One row for each of one or more lines: logits for `LABELS` and `LEAD`, then a vector."""
        latest = self._latest  # replaced, never changed, so threads need no lock
        known = {line: latest[line] for line in lines if line in latest}
        rows = list(self._rows(line for line in dict.fromkeys(lines) if line not in latest))
        for row, read in zip(rows, side_by_side(lambda row: self._reader.run(None, packed(row)), rows), strict=True):
            known.update(zip((line for _, line in row), read[0][0], strict=True))
        self._latest = dict([*latest.items(), *((line, known[line]) for line in lines)][-REMEMBERED_LINES:])
        return np.stack([known[line] for line in lines])

    def _rows(self, lines: Iterable[Line]) -> Iterator[list[tuple[list[int], Line]]]:
        row: list[tuple[list[int], Line]] = []
        for line in lines:
            row.append((tokens(line.text, self._tokenizer), line))
            if sum(len(ids) for ids, _ in row) >= ROW_TOKENS:
                yield row
                row = []
        if row:
            yield row

    def judge(self, readings: NDArray[np.float32], places: NDArray[np.float32]) -> NDArray[np.float32]:
        """One row a sentence: logits for `LABELS`, then `LEAD`."""
        logits: NDArray[np.float32] = self._judge.run(None, {"readings": readings[None], "places": places[None]})[0][0]
        return logits

    def option_row(self, question: Line, option: Sequence[Line]) -> NDArray[np.float32]:
        """The reading of a form's question, then the strongest logits and the mean vector of a chosen option."""
        readings = self.read([question, *option])
        return np.concatenate([readings[0], readings[1:, : LEAD + 1].max(0), readings[1:, LEAD + 1 :].mean(0)])

    def option_odds(self, question: Line, option: Sequence[Line]) -> float:
        """The log-odds that the choice lasts, and does not only steer the work in hand."""
        return float(self.option_row(question, option) @ self._options[:-1] + self._options[-1])
