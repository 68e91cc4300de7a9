"""A conversation as one list of sentences, each knowing its turn. The later steps all index into this list."""

from collections.abc import Sequence
from dataclasses import dataclass

from ck_extraction.dialogue import Turn
from ck_extraction.sentences import LONGEST_SENTENCE_CHARS, Sentence, announced, split
from ck_models.salience import Line, Speaker

TYPED_PROMPT_CHARS = 1000  # a longer prompt is likely to hold pasted text


@dataclass(frozen=True, slots=True)
class Said:
    sentence: Sentence
    turn: Turn
    index: int  # of the sentence in its turn
    line: Line  # what the model reads: the whole sentence, if line breaks cut it into several
    exchange: int  # grows with each turn of the user's
    new: bool  # false for context, which was read before

    @property
    def text(self) -> str:
        return self.sentence.text

    @property
    def by_user(self) -> bool:
        return self.turn.role == "user"

    @property
    def written(self) -> str:
        """With its markdown."""
        return self.turn.text[self.sentence.start : self.sentence.end]

    @property
    def speaker(self) -> Speaker:
        return self.line.speaker


def whole(script: Sequence[Said], at: int) -> range:
    """The parts into which line breaks cut the sentence at `at`: as a rule, itself alone."""
    start, end = at, at + 1
    while start and script[start - 1].line is script[at].line:
        start -= 1
    while end < len(script) and script[end].line is script[at].line:
        end += 1
    return range(start, end)


def answers_form(script: Sequence[Said], at: int) -> bool:
    """Whether it opens the user's answer to a question that the agent put in a form, which is the sentence before."""
    said = script[at]
    asked = at > 0 and not script[at - 1].by_user and script[at - 1].text.endswith(("?", "？"))
    return asked and said.turn.midway and said.speaker == "user" and not said.index


def script_of(turns: Sequence[Turn], earlier: Sequence[Turn] = ()) -> list[Said]:
    every = [*earlier, *turns]
    script: list[Said] = []
    exchange = 0
    for position, turn in enumerate(every):
        last = position + 1 == len(every) or every[position + 1].role == "user"
        speaker: Speaker = "final" if last else "agent"
        if turn.role == "user":
            speaker = "user" if len(turn.text) <= TYPED_PROMPT_CHARS else "brief"
            exchange += 1
        new = position >= len(earlier)
        sentences = split(turn.text)
        for i, (sentence, line) in enumerate(zip(sentences, _lines(turn, sentences, speaker), strict=True)):
            script.append(Said(sentence, turn, i, line, exchange, new))
    return script


def _lines(turn: Turn, sentences: Sequence[Sentence], speaker: Speaker) -> list[Line]:
    wholes: list[tuple[Line, int]] = []  # each with its count of parts
    for sentence in sentences:
        # "Never run this:" is a rule only with its command.
        text = f"{sentence.text} {announced(turn.text, sentence)}".rstrip() if speaker == "user" else sentence.text
        if sentence.runs_on and len(wholes[-1][0].text) + len(text) < LONGEST_SENTENCE_CHARS:
            line, parts = wholes.pop()
            wholes.append((Line(f"{line.text} {text}", speaker, line.form), parts + 1))
        else:
            wholes.append((Line(text, speaker, sentence.form), 1))
    return [line for line, parts in wholes for _ in range(parts)]
