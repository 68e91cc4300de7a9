"""Scores a piece of text for being private, for asking for discretion, and for asking not to be remembered.

Four small models vote. One is linear in hashed n-grams: it reads wording in any script, and is cheap enough to run on
everything. Two are one hidden layer on the default encoder's vector, and read meaning: of a piece, and of its sentence.
The reader is a fine-tuned transformer, which tells whose salary a sentence speaks of. Only the first is multilingual.
"""

import json
import re
import unicodedata
import zlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ck_models.encoder import Vectors
from ck_models.pieces import END, START, Row, pieces
from ck_models.runtime import WEIGHTS, open_session

HEADS = ("private", "discretion", "forget")
LANGUAGE_HEADS = ("foreign", "private_abroad")  # by wording alone: not English; private, if it is not
BUCKETS = 1 << 17
READ_TOKENS = 126  # of one sentence

_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|\w+")  # in Chinese, Japanese and Korean each character is a word
_APOSTROPHE = re.compile("['’‘`´]")


def ngrams(text: str) -> NDArray[np.int64]:
    """The buckets of a text's words, its pairs of words, and the runs of three to five letters in its words."""
    words = _WORD.findall(_APOSTROPHE.sub("", unicodedata.normalize("NFKC", text).casefold()))
    buckets = {_bucket(f"{first} {second}") for first, second in pairwise(["^", *words, "$"])}
    return np.array(sorted(buckets.union(*map(_of_word, words))), np.int64)


@lru_cache(maxsize=2048)
def _of_word(word: str) -> tuple[int, ...]:
    marked = f"<{word[:20]}>"
    return _bucket(word), *(_bucket("#" + marked[i : i + n]) for n in (3, 4, 5) for i in range(len(marked) - n + 1))


def _bucket(gram: str) -> int:
    return zlib.crc32(gram.encode()) % BUCKETS


def row(sentence: str) -> Row:
    """The reader's input."""
    plain = _APOSTROPHE.sub("'", unicodedata.normalize("NFKC", sentence).replace("`", ""))
    ids = [START, *(token for token, _ in pieces().split(plain)[:READ_TOKENS]), END]
    return ids, [0] * len(ids)


class DiscretionModel:
    """Scores are logits, one row for each piece and one column for each of HEADS."""

    def __init__(self) -> None:
        record = json.loads((WEIGHTS / "discretion.json").read_text(encoding="utf-8"))
        self.fingerprint: str = record["encoder"]["fingerprint"]  # of the only encoder whose vectors it can read
        self.thresholds: dict[str, float] = record["thresholds"]  # docs/models/discretion.md explains each
        with np.load(WEIGHTS / "discretion.npz") as stored:
            self._weights = {name: stored[name].astype(np.float32) for name in stored.files}

    def by_wording(self, texts: Sequence[str]) -> Vectors:
        scores: Vectors = self._linear(texts, "ngrams") + self._weights["ngrams_bias"]
        return scores

    def by_language(self, texts: Sequence[str]) -> Vectors:
        """A column for each of LANGUAGE_HEADS. They have no bias, so that wording never seen scores about zero."""
        return self._linear(texts, "languages")

    def _linear(self, texts: Sequence[str], name: str) -> Vectors:
        scores = np.empty((len(texts), self._weights[name].shape[1]), np.float32)
        for index, buckets in enumerate(map(ngrams, texts)):
            rarity = self._weights["rarity"][buckets]
            scores[index] = rarity @ self._weights[name][buckets] / np.linalg.norm(rarity)
        return scores

    @cached_property
    def _reader(self) -> Any:
        return open_session(WEIGHTS / "discretion.onnx")

    def by_reading(self, sentence: str) -> Vectors:
        """One row. Raises ModelError if the reader cannot be loaded."""
        scores: Vectors = self._reader.run(None, pieces().feed(*row(sentence)))[0][0, 0]
        return scores

    def by_meaning(self, of: Literal["piece", "sentence"], vectors: Vectors) -> Vectors:
        hidden = np.maximum(vectors @ self._weights[f"{of}_hidden"] + self._weights[f"{of}_hidden_bias"], 0)
        scores: Vectors = hidden @ self._weights[f"{of}_output"] + self._weights[f"{of}_output_bias"]
        return scores
