"""Whether a text repeats a forgotten one. Every place that a forget searches starts from `Forgotten.held_by`."""

import re
from collections.abc import Iterable
from itertools import pairwise

TELLING_BYTES = 8
TELLING_BYTES_WITH_DIGIT = 4
VERBATIM_FROM_CHARS = 8  # for scripts without spaces, and for text without words
QUOTED_FROM_SHARE = 0.8  # of word pairs
FEWEST_PAIRS = 4  # of words, before a share of them means anything
PART_FROM_WORDS = 4  # a shorter piece of a forgotten text could be anyone's


def words_of(text: str) -> str:
    """Text without case, markup or spacing, for finding it inside other text."""
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "


def _is_telling(words: str) -> bool:
    """A thought such as "test" is in much that owes it nothing, and forgetting it must not take all that along."""
    return len(words.strip().encode()) >= (TELLING_BYTES_WITH_DIGIT if any(map(str.isdigit, words)) else TELLING_BYTES)


def _pairs(words: str) -> set[tuple[str, str]]:
    return set(pairwise(words.split()))


class Forgotten:
    """Some forgotten texts. One that is too short to tell is found only in a text that says nothing else."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._texts = set(texts)
        self._words = {words for words in map(words_of, self._texts) if words.strip()}
        self._telling = list(filter(_is_telling, self._words))
        self._verbatim = [text for text in self._texts if len(text) >= VERBATIM_FROM_CHARS]
        self._pairs = [pairs for pairs in map(_pairs, self._words) if len(pairs) >= FEWEST_PAIRS]

    def held_by(self, text: str) -> bool:
        """Whether a text holds one of them whole."""
        return self._held(text, words_of(text))

    def shown_by(self, text: str) -> bool:
        """Or is a line of one. For files that people typed, of which as little as possible may go."""
        said = words_of(text)
        telling = len(said.split()) >= PART_FROM_WORDS
        return self._held(text, said) or (telling and any(said in words for words in self._words))

    def quoted_by(self, text: str, cut: bool = False) -> bool:
        """Or holds most of one. A text that may have been `cut` also counts if most of it is in one."""
        said = words_of(text)
        pairs = _pairs(said)
        compared = ((theirs, min(len(theirs), len(pairs)) if cut else len(theirs)) for theirs in self._pairs)
        return self._held(text, said) or any(
            size >= FEWEST_PAIRS and len(theirs & pairs) >= QUOTED_FROM_SHARE * size for theirs, size in compared
        )

    def _held(self, text: str, said: str) -> bool:
        return (
            text in self._texts
            or said in self._words
            or any(words in said for words in self._telling)
            or any(whole in text for whole in self._verbatim)
        )
