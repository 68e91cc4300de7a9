"""Cuts a script into passages: the evidence that `why` quotes and `recall` may return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ck_extraction.dialogue import Turn
from ck_extraction.salience import Verdict
from ck_extraction.script import Said
from ck_extraction.sentences import LONGEST_SENTENCE_CHARS, joined

LONGEST_PASSAGE_CHARS = LONGEST_SENTENCE_CHARS
SHORTEST_SECTION_CHARS = 160  # a heading starts a new passage unless the one before it is shorter


@dataclass(frozen=True, slots=True)
class Passage:
    """Consecutive sentences of one turn."""

    text: str
    turn: Turn
    first: int  # sentence indexes, inclusive
    last: int
    salience: float  # of its most salient sentence


def passages(script: Sequence[Said], verdicts: Sequence[Verdict]) -> list[Passage]:
    """Every new sentence is in exactly one passage."""
    runs: list[list[int]] = []
    for block in _blocks(script):
        said = script[block[0]]
        held = _length(script, runs[-1]) if said.index else LONGEST_PASSAGE_CHARS
        section = said.sentence.form == "heading" and held >= SHORTEST_SECTION_CHARS
        if section or held + _length(script, block) > LONGEST_PASSAGE_CHARS:
            runs.append([])
        runs[-1] += block
    return [
        Passage(
            joined([script[i].sentence for i in run]),
            script[run[0]].turn,
            script[run[0]].index,
            script[run[-1]].index,
            max(verdicts[i].salience for i in run),
        )
        for run in runs
    ]


def _blocks(script: Sequence[Said]) -> Iterator[list[int]]:
    """Paragraphs, each with the heading or lead-in above it, cut only where one is too long."""
    block: list[int] = []
    for i, said in enumerate(script):
        if not said.new:
            continue
        if block:
            before = script[i - 1].sentence
            leads_in = said.sentence.form != "heading" and (before.form == "heading" or before.text.endswith(":"))
            apart = said.sentence.paragraph != before.paragraph and not leads_in
            if apart or not said.index or _length(script, [*block, i]) > LONGEST_PASSAGE_CHARS:
                yield block
                block = []
        block.append(i)
    if block:
        yield block


def _length(script: Sequence[Said], run: list[int]) -> int:
    return sum(len(script[i].text) + 2 for i in run)  # with the most that joining adds
