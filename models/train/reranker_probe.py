"""Fixed inputs for the reranker. Training records what torch makes of them, and a test asks the shipped file."""

import numpy as np
from numpy.typing import NDArray

from ck_retrieval.subgraph import RELATIONS

SIZES = (1, 7, 24)


def probe(columns: list[str], size: int) -> tuple[dict[str, NDArray[np.float32]], NDArray[np.float32]]:
    chance = np.random.RandomState(size)  # the one generator whose numbers numpy promises to keep
    edges = (chance.random((len(RELATIONS), size, size)) < 0.1).astype(np.float32)
    return {name: chance.random(size).astype(np.float32) for name in columns}, edges
