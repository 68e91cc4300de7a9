"""What is going on in a conversation: this moment, and the thread of those before it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from ck_retrieval.corpus import Vectors
from ck_retrieval.terms import tokens

Occasion = Literal["prompt", "words", "file", "command", "failure"]  # `words` are the agent's, between its calls
Embed = Callable[[Sequence[str]], Vectors]

PIECE_CHARACTERS = 320  # that are embedded at once; a hook waits
TERM_CHARACTERS = 4000
COMMAND_CHARACTERS = 300
SHORT_TERMS = 3
KEPT_TERMS = 5000
FADING = 0.6  # what is left of the recent topic after one more thing is said
FORGIVING = 0.9

_TROUBLE = re.compile(r"^.*(?:error|exception|fail|fatal|panic|denied|refused|cannot|not found).*$", re.I | re.M)


@dataclass(frozen=True)
class Moment:
    occasion: Occasion
    terms: frozenset[str]
    vectors: Vectors | None = None  # one for each piece of its text
    files: tuple[str, ...] = ()  # from the checkout's root
    phrases: tuple[str, ...] = ()  # of a command: each program with its subcommand
    tools: frozenset[str] = frozenset()  # and each that has none


def said(occasion: Occasion, text: str, embed: Embed | None, files: Sequence[str] = ()) -> Moment:
    """Of a long text, the start counts, and the end or the lines that report trouble."""
    text = text.strip()
    if len(text) > TERM_CHARACTERS:
        text = f"{text[: TERM_CHARACTERS // 2]}\n{text[-TERM_CHARACTERS // 2 :]}"
    pieces = [text[:PIECE_CHARACTERS]]
    if len(text) > 1.5 * PIECE_CHARACTERS:
        trouble = [line for line in _TROUBLE.findall(text) if len(line) < PIECE_CHARACTERS] * (occasion != "words")
        pieces.append(" ".join(trouble)[:PIECE_CHARACTERS] or text[-PIECE_CHARACTERS:])
    return Moment(occasion, frozenset(tokens(text)), embed(pieces) if embed and text else None, tuple(files))


def answering(prompt: Moment, reply: Moment | None, agrees: bool = False) -> Moment:
    """A short prompt, such as "yes, do that", takes its subject from what the agent said last."""
    if not reply or (len(prompt.terms) > SHORT_TERMS and not agrees):
        return prompt
    both = [vectors for vectors in (prompt.vectors, reply.vectors) if vectors is not None]
    return replace(prompt, terms=prompt.terms | reply.terms, vectors=np.vstack(both) if both else None)


def touching(paths: Sequence[str]) -> Moment:
    ends = ("/".join(path.split("/")[-3:]) for path in paths)
    return Moment("file", frozenset(tokens(" ".join(ends))), files=tuple(paths))


def running(command: str) -> Moment:
    line = command.partition("\n")[0][:COMMAND_CHARACTERS]
    steps = (re.findall(r"(?<!\S)[A-Za-z][\w.:-]*(?!\S)", step.partition('"')[0]) for step in re.split(r"[;&|]+", line))
    phrases = (f"{a} {b}".lower() for words in steps for a, b in pairwise(words[:3]))
    return Moment("command", frozenset(tokens(line)), phrases=tuple(phrases))


@dataclass
class Thread:
    """A conversation so far. It lives only in memory."""

    branch: str = ""
    offered: float = 0.0  # lines that it was interrupted with; each prompt forgives some
    recent: Vectors | None = None
    whole: Vectors | None = None
    terms: set[str] = field(default_factory=set)
    asked: frozenset[str] = frozenset()  # the terms of the last prompt
    files: set[str] = field(default_factory=set)
    heard: int = 0  # things said

    def follow(self, moment: Moment) -> None:
        if len(self.terms) < KEPT_TERMS:
            self.terms |= moment.terms
            self.files.update(moment.files)
        if moment.occasion == "prompt":
            self.asked, self.offered = moment.terms, self.offered * FORGIVING
        if moment.vectors is not None:
            # "Yes, do that" hardly moves the topic.
            vector = moment.vectors.mean(0) * min(1.0, len(moment.terms) / 12)
            if self.recent is None or self.whole is None or self.recent.shape != vector.shape:
                self.recent = self.whole = np.zeros_like(vector)
            self.recent, self.whole, self.heard = FADING * self.recent + vector, self.whole + vector, self.heard + 1
