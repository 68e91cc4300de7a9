"""A logistic model: how likely an exchange is to have ended a memory. The card is docs/models/later-work.md."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from ck_models.phrasing import BIAS, logistic
from ck_models.runtime import WEIGHTS, ModelError

RECORD = "later-work.json"


def chance(signs: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return logistic([weights[BIAS], *(weights.get(name, 0) * value for name, value in signs.items())])


@cache
def shipped_weights(folder: Path = WEIGHTS) -> dict[str, float]:
    """By the name of a sign."""
    try:
        return dict(json.loads((folder / RECORD).read_bytes())["weights"])
    except (OSError, ValueError, KeyError) as error:
        raise ModelError(f"cannot load {RECORD}: {error}") from error
