"""The vocabulary that the discretion and supersession models share: a tokenizer, and a vector for each of its pieces.

Neither model trains these vectors, so they ship once, and the models take vectors and not ids.
"""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ck_models.lazy import Lazy
from ck_models.runtime import WEIGHTS, ModelError

TOKENIZER = "pieces.json"
VECTORS = "pieces.npy"
START, END, UNKNOWN = 1, 2, 3  # ids; 0 pads

Row = tuple[list[int], list[int]]  # the id and the mark of each token; each model has marks of its own


class Pieces:
    def __init__(self, folder: Path) -> None:
        try:
            self._tokenizer = Tokenizer.from_str((folder / TOKENIZER).read_text(encoding="utf-8"))
        except Exception as error:  # tokenizers raises plain Exception
            raise ModelError(f"cannot load {TOKENIZER}: {error}") from error
        try:
            # Eight bits with no scale: a network's first step normalises each vector.
            self.vectors: NDArray[np.int8] = np.load(folder / VECTORS, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise ModelError(f"cannot load {VECTORS}: {error}") from error

    def split(self, text: str) -> list[tuple[int, int]]:
        """Each token's id, with the offset at which it ends. A text that spells a control token does not get one."""
        encoding = self._tokenizer.encode(text.encode(errors="replace").decode())  # a lone surrogate would raise
        return [(max(token, UNKNOWN), end) for token, (_, end) in zip(encoding.ids, encoding.offsets, strict=True)]

    def feed(self, ids: Sequence[int], marks: Sequence[int]) -> dict[str, NDArray[np.generic]]:
        """A network's inputs. One row a run: quantisation scales by the batch, so company would change a result."""
        return {"vectors": self.vectors[np.array([ids])], "marks": np.array([marks], np.int64)}


def pieces(folder: Path = WEIGHTS) -> Pieces:
    return _shared(folder).get()


@cache
def _shared(folder: Path) -> Lazy[Pieces]:
    return Lazy(partial(Pieces, folder))
