"""The options that a user chose in the agent's question forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ck_extraction.script import Said
from ck_models.salience import Line


@dataclass(frozen=True, slots=True)
class Option:
    """Places in a script."""

    question: int | None
    sentences: range  # its label, with the agent's description of it

    def lines(self, script: Sequence[Said]) -> tuple[Line, list[Line]]:
        asked = Line("", "final") if self.question is None else script[self.question].line
        return asked, [script[at].line for at in self.sentences]


def options(script: Sequence[Said]) -> Iterator[Option]:
    return (option_at(script, at) for at, said in enumerate(script) if said.turn.chosen and said.sentence.opens_line)


def option_at(script: Sequence[Said], at: int) -> Option:
    """The one that starts at `at`. Its question is the last that the turn before asks, or else that turn's end."""
    last = at - script[at].index - 1
    before = range(last, max(-1, last - script[last].index - 1), -1) if last >= 0 and not script[last].by_user else []
    question = max(before, key=lambda i: script[i].text.endswith(("?", "？")), default=None)
    ends = (i for i in range(at + 1, len(script)) if script[i].sentence.opens_line)
    return Option(question, range(at, next(ends, len(script))))
