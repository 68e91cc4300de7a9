"""Three logistic models, which decide what an agent is told unasked. The card is docs/models/offers.md."""

import json
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ck_models.runtime import WEIGHTS

Floats = NDArray[np.float32]
# Does a capture state a memory that stands? Will a new conversation need it? If it stands, does a moment call for it?
Question = Literal["stands", "start", "moment"]


class OffersModel:
    def __init__(self, weights: dict[Question, Floats]) -> None:
        self.weights = weights  # one for each column, then the bias

    @classmethod
    def load(cls, folder: Path = WEIGHTS) -> "OffersModel":
        stored = json.loads((folder / "offers.json").read_bytes())["weights"]
        return cls({question: np.array(weights, np.float32) for question, weights in stored.items()})

    def chances(self, question: Question, rows: Floats) -> Floats:
        weights = self.weights[question]
        chances: Floats = (1 + np.tanh((rows @ weights[:-1] + weights[-1]) / 2)) / 2
        return chances
