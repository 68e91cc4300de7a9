"""What a thought weighs, and packing weighted lines into a budget of UTF-8 bytes, cut only between lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

KIND_WEIGHTS = {
    "hard_constraint": 2.0,
    "danger_zone": 1.6,
    "task": 1.1,
    "decision": 1.0,
    "dead_end": 0.9,
    "soft_constraint": 0.8,
    "assumption": 0.7,
    "fact": 0.6,
}
AGENT_WEIGHT = 0.7  # of what an agent said, against a person's 1


@dataclass(frozen=True, slots=True)
class Line:
    """One item, kept whole or left out. A decision that a person has just stated weighs 1."""

    text: str
    weight: float = 1.0
    first: bool = False  # packed before every line that is not, whatever their weights


@dataclass(frozen=True, slots=True)
class Section:
    """Its lines are shown in the order given."""

    title: str
    lines: Sequence[Line]
    more: int = 0  # items that were too light to be offered, and count as left out
    counted: bool = True  # whether what is left out of it is worth a mention


@dataclass(frozen=True, slots=True)
class Packed:
    lines: list[str]  # with a heading before each section that has any
    left_out: int


def weigh(kind: ArrayLike, by_user: ArrayLike, confidence: ArrayLike, heat: ArrayLike) -> NDArray[np.float64]:
    """`kind` is from KIND_WEIGHTS, and `heat` is decayed. Heat moves a weight by half at most, either way."""
    warmth = np.asarray(heat, np.float64)
    speaker = np.where(by_user, 1.0, AGENT_WEIGHT)
    sureness = 0.5 + np.asarray(confidence, np.float64) / 2
    weight: NDArray[np.float64] = np.asarray(kind) * speaker * sureness * (0.5 + warmth / (1 + warmth))
    return weight


def size(line: str) -> int:
    """The bytes that a line takes, with its line end."""
    return len(line.encode(errors="replace")) + 1


def heading(title: str) -> str:
    return f"## {title}"


def pack(sections: Sequence[Section], budget: int) -> Packed:
    """The heaviest lines that fit. One that is too long is passed over, and lighter ones may take its room."""
    offered = [(s, n, line) for s, section in enumerate(sections) for n, line in enumerate(section.lines)]
    kept: dict[int, list[int]] = {}
    for s, n, line in sorted(offered, key=lambda offer: (not offer[2].first, -offer[2].weight)):
        cost = size(line.text) + (0 if s in kept else size(heading(sections[s].title)))
        if cost <= budget:
            budget -= cost
            kept.setdefault(s, []).append(n)
    lines = []
    for s in sorted(kept):
        lines += [heading(sections[s].title), *(sections[s].lines[n].text for n in sorted(kept[s]))]
    counted = [(s, section) for s, section in enumerate(sections) if section.counted]
    return Packed(lines, sum(section.more + len(section.lines) - len(kept.get(s, ())) for s, section in counted))
