"""What the salience model's judge is told about each sentence besides its words: where it stands, and its echoes."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ck_extraction.script import Said
from ck_extraction.wording import stems
from ck_models.salience import FORMS, LEAD, SPEAKERS

CONTEXT_SENTENCES = 30  # how much of what came before an exchange is judged with it
FAINT = 0.05  # a sentence less likely than this neither echoes nor is echoed
ECHO_REACH = 150  # likely sentences, either way
FEWEST_ECHO_STEMS = 4  # a shorter sentence is too easily matched by chance


def exchanges(script: Sequence[Said]) -> Iterator[tuple[int, int, int]]:
    """Where each exchange's context starts, and where it starts and ends itself.

    Nothing later is part of it, so a transcript that is read whole is judged as it would have been live.
    """
    start = 0
    for _, run in groupby(script, lambda said: said.exchange):
        end = start + len(list(run))
        yield max(0, start - CONTEXT_SENTENCES), start, end
        start = end


def chances(readings: NDArray[np.float32]) -> NDArray[np.float32]:
    """How likely the reader alone finds each sentence to state a memory."""
    odds = np.logaddexp.reduce(readings[:, 2:LEAD], axis=1) - np.logaddexp(readings[:, 0], readings[:, 1])
    likely: NDArray[np.float32] = 0.5 + 0.5 * np.tanh(odds / 2)
    return likely


def places(script: Sequence[Said], readings: NDArray[np.float32]) -> NDArray[np.float32]:
    """One row a sentence. A change here needs a new judge."""
    likely = chances(readings)
    rows = []
    for _, run in groupby(range(len(script)), lambda at: id(script[at].turn)):
        turn = list(run)
        shares = float(likely[turn].mean()), float(likely[turn].max())
        for at in turn:
            said, sentence = script[at], script[at].sentence
            counts = said.index, turn[-1] - at, len(script) - 1 - at, len(said.line.text), len(said.turn.text)
            rows.append(
                [
                    *(said.speaker == speaker for speaker in SPEAKERS),
                    *(sentence.form == form for form in FORMS),
                    *(math.log1p(count) / 4 for count in counts),
                    *(mark in said.written for mark in ("`", "**")),
                    *(said.text.endswith(marks) for marks in (("?", "？"), (":", "："))),
                    *(sentence.opens_line, sentence.runs_on, bool(sentence.number), not said.index),
                    bool(said.index and at and sentence.paragraph != script[at - 1].sentence.paragraph),
                    said.exchange == script[-1].exchange,
                    *(likely[at], *shares),
                ]
            )
    return np.hstack([np.array(rows, np.float32), _echoes(script, likely)])


def _echoes(script: Sequence[Said], chances: NDArray[np.float32]) -> NDArray[np.float32]:
    """What matters tends to be said again: by the same side in another turn, by the other side, in the same turn."""
    echoes = np.zeros((len(script), 3), np.float32)
    likely = [(at, stems(script[at].line.text), float(chance)) for at, chance in enumerate(chances) if chance > FAINT]
    for place, (i, mine, _) in enumerate(likely):
        for j, theirs, chance in likely[max(0, place - ECHO_REACH) : place + ECHO_REACH]:
            if script[i].line is not script[j].line and (shared := len(mine & theirs)):
                column = 2 if script[i].turn is script[j].turn else int(script[i].by_user != script[j].by_user)
                alike = shared / max(FEWEST_ECHO_STEMS, math.sqrt(len(mine) * len(theirs)))
                echoes[i, column] = max(echoes[i, column], 3 * chance * alike)
    return echoes
