"""Judges each sentence of a script: how likely it is to state a memory, and of which kind."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ck_extraction.cues import cued, english
from ck_extraction.script import Said
from ck_extraction.wording import stems
from ck_models.salience import KINDS, LEAD, SalienceModel

THRESHOLD = 0.5  # a sentence at least this salient starts a finding

# Added to the model's log-odds. Chosen on the development split.
ECHO_WEIGHT = 3.0
BIAS = -2.2  # where precision there, over both its projects, is about 0.80

TYPED_PROMPT_CHARS = 600  # a longer prompt is likely to hold pasted text
FAINT = 0.1  # a sentence less likely than this neither echoes nor is echoed
ECHO_REACH = 150  # likely sentences, either way
FEWEST_ECHO_STEMS = 4  # a shorter sentence is too easily matched by chance


@dataclass(frozen=True, slots=True)
class Verdict:
    salience: float  # 0 to 1
    kinds: dict[str, float]  # how likely each kind is, if it is a memory
    lead: float = 0.5  # how well it would stand for the other sentences that state the same


def by_cues(script: Sequence[Said]) -> list[Verdict]:
    return [Verdict(likelihood, {kind: 1.0}) for kind, likelihood in map(cued, script)]


def by_model(script: Sequence[Said], model: SalienceModel) -> list[Verdict]:
    """Sentences in other languages are kept from the model, and judged by cues."""
    readable = [i for i, said in enumerate(script) if english(said.text)]
    read = [script[i] for i in readable]
    judged = dict(zip(readable, weighed(read, model.logits([said.line for said in read])), strict=True))
    return [_either(said, judged.get(i)) for i, said in enumerate(script)]


def _either(said: Said, verdict: Verdict | None) -> Verdict:
    """A user who says "never" or "we decided" is taken at their word, whatever the model thinks."""
    if verdict and not _typed(said):
        return verdict
    [cue] = by_cues([said])
    if verdict is None:
        return cue
    if cue.salience < THRESHOLD:
        return verdict
    kinds = {kind: (share + cue.kinds.get(kind, 0)) / 2 for kind, share in verdict.kinds.items()}
    return Verdict(max(verdict.salience, cue.salience), kinds, verdict.lead)


def _typed(said: Said) -> bool:
    """Whether the user typed this rather than pasted it: the prompt is short, or the sentence is a paragraph."""
    text, sentence = said.turn.text, said.sentence
    around = text[max(0, sentence.start - 2) : sentence.start] + text[sentence.end : sentence.end + 2]
    return said.by_user and (len(text) <= TYPED_PROMPT_CHARS or not around.strip("\n"))


def weighed(script: Sequence[Said], logits: NDArray[np.float32]) -> list[Verdict]:
    """Adds what one window cannot see: what matters tends to be said again in another turn."""
    rows = logits.astype(np.float64)
    memory = np.logaddexp.reduce(rows[:, 2:LEAD], axis=1)
    odds = memory - rows[:, 0]  # against noise alone: a `maybe` speaks for neither side
    likely = [(i, stems(script[i].text), p) for i, p in enumerate(map(_sigmoid, odds)) if p > FAINT]
    for place, (i, mine, _) in enumerate(likely):
        echoes = (
            p * len(mine & theirs) / max(FEWEST_ECHO_STEMS, math.sqrt(len(mine) * len(theirs)))
            for j, theirs, p in likely[max(0, place - ECHO_REACH) : place + ECHO_REACH]
            if script[j].turn is not script[i].turn
        )
        odds[i] += ECHO_WEIGHT * max(echoes, default=0.0)
    return [
        Verdict(
            _sigmoid(odds[i] + BIAS),
            dict(zip(KINDS, np.exp(rows[i, 2:LEAD] - memory[i]).tolist(), strict=True)),
            _sigmoid(rows[i, LEAD]),
        )
        for i in range(len(script))
    ]


def _sigmoid(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)
