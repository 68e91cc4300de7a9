"""What recall needs to know about stored thoughts. The node's store provides it, and so does training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]  # one unit-length row each


@dataclass(slots=True)
class Item:
    """A thought or a passage of evidence. `number` is its dense local number, the key of every index."""

    number: int
    text: str
    kind: str  # a statement's kind, or "evidence"
    author: str = ""
    by_user: bool = True  # said by a person, not by their agent
    at: float = 0.0
    conversation: str = ""
    confidence: float = 1.0
    salience: float = 1.0  # the salience model's score; 1 for what was remembered or imported
    heat: float = 1.0
    uses: int = 0
    pinned: bool = False
    files: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    # (relation, number), both directions: the stated reasons, "replaces", and "source" (thought and its evidence).
    links: tuple[tuple[str, int], ...] = ()


class Corpus(Protocol):
    """One query's view of the store: its project, with its filters applied."""

    def items(self, numbers: Sequence[int]) -> list[Item]:
        """Those of `numbers` that the query may return, in the order given. About 30 microseconds each."""

    def vectors(self, numbers: Sequence[int]) -> Vectors:
        """A row for each number; zeros where there is no vector yet."""

    def beside(self, item: Item) -> tuple[int | None, int | None]:
        """What was said before and after `item` in its conversation. Thoughts and evidence are separate threads."""
