"""Judges each sentence of a script: how likely it is to state a memory, and of which kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ck_extraction.cues import cued, english
from ck_extraction.script import Said
from ck_models.salience import KINDS, LEAD, SalienceModel

THRESHOLD = 0.5  # a sentence at least this salient starts a finding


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
    rows = dict(zip(readable, model.logits([script[i].line for i in readable]), strict=True))
    return [_verdict(rows[i]) if i in rows else by_cues([said])[0] for i, said in enumerate(script)]


def _verdict(logits: NDArray[np.float32]) -> Verdict:
    odds = np.exp(logits[:LEAD] - logits[:LEAD].max())
    noise, _, *kinds = map(float, odds)
    memory = sum(kinds)
    shares = {kind: share / memory for kind, share in zip(KINDS, kinds, strict=True)}
    return Verdict(memory / (memory + noise), shares, float(1 / (1 + np.exp(-logits[LEAD]))))
