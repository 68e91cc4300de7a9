"""What may end a memory although it would not be kept itself: a change of mind as typed, a report of work, a commit.

The judge takes milliseconds for a pair, so words alone choose the few pairs that it reads.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ck_extraction.dialogue import Turn
from ck_extraction.findings import Finding
from ck_extraction.mentions import mentions
from ck_extraction.sentences import Sentence, joined, split
from ck_models.phrasing import phrasing
from ck_models.runtime import ModelError
from ck_models.supersession import COMMITTED

TYPED_CHARS = 600  # a longer prompt is read like an agent's words: most of it was pasted
WHOLE_CHARS = 160  # a prompt this short is one remark, since its sentences lean on each other
FEWEST_CHARS = 6
NEWS_FROM = 0.13  # below this, what was not typed is not even looked up
SUSPECT_FROM = 0.12  # of `suspicion`
COMMIT_SENTENCES = 8
KEPT_AS = 0.9  # the salience and confidence of a change of mind
PASSING_FROM = {"fact": 0.5, "decision": 0.65}  # a task always passes, and other kinds never do

_BOX = re.compile(r"\[([ xX])\] +$")
_QUESTION = re.compile(r"[?？]\W*$")


@dataclass(frozen=True, slots=True)
class Remark:
    text: str
    sentences: range  # of its turn
    typed: bool  # by the user, in a short prompt
    news: float  # the probability that it tells of something done or changed

    def finding(self, turn: Turn) -> Finding:
        """As it is kept if it turns out to be a change of mind."""
        files, symbols = mentions(self.text)
        spans = tuple((turn.id, index) for index in self.sentences)
        return Finding(self.text, "decision", KEPT_AS, KEPT_AS, turn, spans, turn.role == "user", (), files, symbols)


def is_passing(kind: str, text: str) -> bool:
    """Whether a thought tells how things stand for the moment (open work, a fault, a status), and not what lasts."""
    with suppress(ModelError):
        return kind == "task" or (kind in PASSING_FROM and phrasing().passing(text) >= PASSING_FROM[kind])
    return False


def remarks(turn: Turn) -> list[Remark]:
    """A question changes nothing. Raises ModelError without the word models."""
    sentences, typed = split(turn.text), turn.role == "user" and len(turn.text) <= TYPED_CHARS
    if typed and sentences and len(turn.text) <= WHOLE_CHARS and not any(_asks(one.text) for one in sentences):
        texts = [(joined(sentences), range(len(sentences)))]
    else:
        texts = list(_statements(turn.text, sentences))
    found = (Remark(text, at, typed, phrasing().news(text)) for text, at in texts if len(text) >= FEWEST_CHARS)
    return [remark for remark in found if typed or remark.news >= NEWS_FROM]


def commit_remarks(message: str) -> list[Remark]:
    """Its subject, and the first sentences of its body. A commit is news whatever its words."""
    subject, _, body = message.strip().partition("\n")
    texts = [subject, *(sentence.text for sentence in split(body)[:COMMIT_SENTENCES])]
    return [Remark(COMMITTED + text, range(at, at + 1), False, 1.0) for at, text in enumerate(texts) if text]


def suspicion(memory: str, remark: Remark) -> float:
    """How much a remark looks like a memory's end, by words alone."""
    weight: float = 1.0 if remark.typed else remark.news**0.5
    return phrasing().bearing(memory, remark.text.removeprefix(COMMITTED)) * weight


def most_like_an_end(memory: str, texts: Iterable[str]) -> str:
    """The text with the sentence of most `suspicion`; empty if there is none."""

    def highest(text: str) -> float:
        said = (Remark(one.text, range(0), False, phrasing().news(one.text)) for one in split(text))
        return max((suspicion(memory, remark) for remark in said), default=0)

    with suppress(ModelError):
        return max(texts, key=highest, default="")
    return ""


def _asks(text: str) -> bool:
    return bool(_QUESTION.search(text))


def _statements(text: str, sentences: Sequence[Sentence]) -> Iterator[tuple[str, range]]:
    """An item of a checklist says by its box whether it is done."""
    for at, sentence in enumerate(sentences):
        box = _BOX.search(text, max(0, sentence.start - 8), sentence.start)
        if not _asks(sentence.text) and not (box and box[1] == " "):
            yield "Done: " * bool(box) + sentence.text, range(at, at + 1)
