"""Whether something said is plainly about the project, and whether its speaker asked that it go no further."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from ck_models.discretion import HEADS, DiscretionModel
from ck_models.encoder import Vectors

Verdict = Literal["project", "doubt", "private"]
Language = Literal["english", "east_asian", "other"]  # the second is Chinese, Japanese and Korean
Wish = Literal["", "discretion", "forget"]

READ_CHARACTERS = 40_000  # of one text; of a longer one, half from each end, where people type around a paste
EMBEDDED_PIECES = 24  # of one text; their wording chooses which
READ_SENTENCES = 6  # of one text; the other models choose which
READ_WISH_FROM = -2.0  # the other models' logit below which the reader is not asked about a wish
TELLING_WORDS = 4  # fewer unknown words are more often names than another language
PLAINLY_FOREIGN = 0.5  # the logit from which those few count as one
FAR = 0.7  # in logits: half the odds
FEW_PIECES = 4  # the worst of more scores higher by chance alone
CHANCE_RISE = 0.3  # in logits, for each unit of the logarithm of how many times more
SENTENCE_WORDS = 48
WINDOW_WORDS = 9

_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])")
_CLAUSE_END = re.compile(r"[,;:]\s|\s-{1,2}\s|\s\(|\)\s|\.{3}|[—–…，、；：（）]")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]{1,40}")
# A fence that never closes matches to the end, or each later one would be searched from anew.
_FENCED = re.compile(r"^ *```[^`\n]*\n.*?(?:^ *(```) *$|\Z)", re.M | re.S)
_LETTER = re.compile(r"[^\W\d_]")
# Idioms that open a change of plan, which is just what must be remembered and shared. The reader takes them literally.
_CHANGED_MIND = re.compile(r"\bchanged? (?:my|our) minds?\b", re.I)
_NEVER_MIND = re.compile(r"(?:\w+ )?forget (?:about )?(?:it|that)\W*", re.I)
_HOW_LONG = re.compile(r"\b(?:(?:this|our) (?:\w+ )?(?:conversation|session|chat|thread)|from (?:now|here) on)\b", re.I)
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+[.,;:!?]?(?!\S)")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u02ff\u1e00-\u1eff]{2}")  # one letter alone is a symbol, as in 5 μs
_EAST_ASIAN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")


def is_latin(text: str) -> bool:
    return not _OTHER_SCRIPT.search(text)


def is_telling(text: str) -> bool:
    """Whether it has enough words, other than names from code, to tell its language by."""
    return len(_PLAIN_WORD.findall(text)) >= TELLING_WORDS


def pieces(text: str) -> dict[str, str]:
    """Each sentence, each of its clauses, and overlapping runs of words in a long clause, with their sentence."""
    if len(text) > READ_CHARACTERS:
        text = f"{text[: READ_CHARACTERS // 2]}\n{text[-READ_CHARACTERS // 2 :]}"
    found: dict[str, str] = {}
    for written in _SENTENCE_END.split(text):
        for sentence in _runs(" ".join(written.split()), SENTENCE_WORDS):
            parts = [run.strip() for clause in _CLAUSE_END.split(sentence) for run in _runs(clause, WINDOW_WORDS)]
            found |= {piece: sentence for piece in (sentence, *parts) if piece not in found and _LETTER.search(piece)}
    return found


def _runs(text: str, length: int) -> list[str]:
    words = [word.span() for word in _WORD.finditer(text)]
    spare = len(words) - length
    if spare <= length // 3:
        return [text]
    starts = np.linspace(0, spare, 1 + -(-spare // (2 * length // 3))).astype(int)
    return [text[words[start][0] : words[start + length - 1][1]] for start in starts]


class Discretion:
    """A text is as private as its worst piece.

    `embed` must be the default encoder's `embed_unbridged`. Without it wishes are still heard, but no text is plainly
    about the project.
    """

    def __init__(self, embed: Callable[[Sequence[str]], Vectors] | None = None) -> None:
        self.embed = embed
        self._model = DiscretionModel()

    def judge(self, texts: Sequence[str], allow_for_length: bool = False) -> list[Verdict]:
        return [self._verdict(text, allow_for_length) for text in texts]

    def wishes(self, prompts: Sequence[str]) -> list[Wish]:
        return [self._wish(prompt) for prompt in prompts]

    def is_only_wish(self, prompt: str) -> bool:
        """Of a prompt that holds one: whether it says nothing else, and so is about other exchanges."""
        clauses = (clause for sentence in _SENTENCE_END.split(prompt) for clause in _CLAUSE_END.split(sentence))
        telling = (clause for clause in clauses if len(_WORD.findall(clause)) >= TELLING_WORDS)
        return all(_HOW_LONG.search(clause) or self._wish(clause) for clause in telling)

    def is_far_from_doubt(self, text: str) -> bool:
        limits = self._model.thresholds
        return all(score < limits[f"{language} doubt"] - FAR for language, score in self.privacy(text).items())

    def privacy(self, text: str) -> dict[Language, float]:
        """A logit for each group of languages that the text uses. Each group has thresholds of its own."""
        found = pieces(_CHANGED_MIND.sub("changed the plan", text))
        by_language = dict(zip(found, self._model.by_language(list(found)).tolist(), strict=True))
        foreign = {piece for piece in found if self._is_foreign(piece, by_language[piece][0])}
        scores: dict[Language, float] = {}
        english = {}
        for piece, sentence in found.items():
            if sentence not in foreign:
                english[piece] = sentence
                continue
            language: Language = "east_asian" if _EAST_ASIAN.search(sentence) else "other"
            scores[language] = max(scores.get(language, -np.inf), by_language[piece][1])
            if piece not in foreign and is_telling(piece):  # an English clause in a foreign sentence
                english[piece] = piece
        return scores | ({"english": self._in_english(english)} if english else {})

    def _is_foreign(self, text: str, score: float) -> bool:
        if " " not in text:  # one Latin word is a name
            return not is_latin(text)
        return not is_latin(text) or score >= (
            self._model.thresholds["foreign"] if is_telling(text) else PLAINLY_FOREIGN
        )

    def _in_english(self, found: dict[str, str]) -> float:
        """A piece alone is not diluted, but often misread; its sentence is the reverse. So both vote."""
        votes = dict(zip(found, self._model.by_wording(list(found))[:, 0].tolist(), strict=True))
        chosen = sorted(found, key=lambda piece: -votes[piece])[:EMBEDDED_PIECES]
        if self.embed:
            texts = list(dict.fromkeys([*chosen, *(found[piece] for piece in chosen)]))
            vectors = self.embed(texts)
            alone = dict(zip(texts, self._model.by_meaning("piece", vectors)[:, 0].tolist(), strict=True))
            whole = dict(zip(texts, self._model.by_meaning("sentence", vectors)[:, 0].tolist(), strict=True))
            votes = {piece: (2 * alone[piece] + votes[piece] + whole[found[piece]]) / 4 for piece in chosen}
        worst: dict[str, float] = {}
        for piece in sorted(chosen, key=lambda piece: -votes[piece]):
            worst.setdefault(found[piece], votes[piece])
        read = list(worst.items())[:READ_SENTENCES]
        return max((2 * vote + float(self._model.by_reading(sentence)[0])) / 3 for sentence, vote in read)

    def asking(self, prompt: str) -> dict[str, float]:
        """A logit for each wish. Its sentence has no vote: a wish is a few words, beside anything at all."""
        spoken = _FENCED.sub(lambda code: "" if code[1] else code[0], prompt)  # `private` in code asks for nothing
        found = [piece for piece in pieces(spoken) if not _NEVER_MIND.fullmatch(piece)]
        if not found:
            return dict.fromkeys(HEADS[1:], -np.inf)
        votes = self._model.by_wording(found)[:, 1:]
        order = np.argsort(-votes.max(axis=1), kind="stable")[:EMBEDDED_PIECES]
        votes, chosen = votes[order], [found[index] for index in order]
        if self.embed:
            votes = (votes + self._model.by_meaning("piece", self.embed(chosen))[:, 1:]) / 2
        for index in np.argsort(-votes.max(axis=1), kind="stable")[:READ_SENTENCES]:
            piece, is_near = chosen[index], votes[index].max() >= READ_WISH_FROM
            if is_near and not self._is_foreign(piece, self._model.by_language([piece])[0, 0]):
                votes[index] = (2 * votes[index] + self._model.by_reading(piece)[1:]) / 3
        return dict(zip(HEADS[1:], votes.max(axis=0).tolist(), strict=True))

    def _verdict(self, text: str, allow_for_length: bool) -> Verdict:
        scores, thresholds = self.privacy(text), self._model.thresholds
        if any(score >= thresholds[f"{language} private"] for language, score in scores.items()):
            return "private"
        rise = CHANCE_RISE * math.log(max(1, len(pieces(text)) / FEW_PIECES)) if allow_for_length else 0
        doubted = any(  # the threshold of the other languages has no room to spare
            score >= thresholds[f"{language} doubt"] + rise * (language != "other")
            for language, score in scores.items()
        )
        return "doubt" if doubted or len(text) > READ_CHARACTERS or not self.embed else "project"

    def _wish(self, prompt: str) -> Wish:
        scores, thresholds = self.asking(prompt), self._model.thresholds
        if scores["forget"] >= thresholds["forget"]:
            return "forget"
        return "discretion" if scores["discretion"] >= thresholds["discretion"] else ""
