"""A conversation as one list of sentences, each knowing its turn. The later steps all index into this list."""

from collections.abc import Sequence
from dataclasses import dataclass

from ck_extraction.dialogue import Turn
from ck_extraction.sentences import Sentence, split
from ck_models.salience import Line, Speaker


@dataclass(frozen=True, slots=True)
class Said:
    sentence: Sentence
    turn: Turn
    index: int  # of the sentence in its turn
    speaker: Speaker
    exchange: int  # grows with each turn of the user's
    new: bool  # false for context, which was read before

    @property
    def text(self) -> str:
        return self.sentence.text

    @property
    def by_user(self) -> bool:
        return self.speaker == "user"

    @property
    def written(self) -> str:
        """With its markdown."""
        return self.turn.text[self.sentence.start : self.sentence.end]

    @property
    def line(self) -> Line:
        return Line(self.text, self.speaker, self.sentence.form, self.index == 0, self.sentence.opens_line)


def script_of(turns: Sequence[Turn], earlier: Sequence[Turn] = ()) -> list[Said]:
    every = [*earlier, *turns]
    script: list[Said] = []
    exchange = 0
    for position, turn in enumerate(every):
        last = position + 1 == len(every) or every[position + 1].role == "user"
        speaker: Speaker = "user" if turn.role == "user" else "final" if last else "agent"
        exchange += speaker == "user"
        new = position >= len(earlier)
        script.extend(Said(sentence, turn, i, speaker, exchange, new) for i, sentence in enumerate(split(turn.text)))
    return script
