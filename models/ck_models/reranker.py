"""The graph network that scores a query's candidates. It is trained in torch-geometric and served here as ONNX."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ck_models.runtime import WEIGHTS, ModelError, open_session

SHIPPED = WEIGHTS / "reranker.onnx"


class Reranker:
    def __init__(self, path: Path = SHIPPED) -> None:
        self._session = open_session(path)
        # The file names its own inputs, so that weights and features cannot silently fall out of step.
        self.columns: list[str] = self._session.get_modelmeta().custom_metadata_map.get("columns", "").split()
        if not self.columns:
            raise ModelError(f"{path.name} is no reranker; install ck-node again")

    def score(self, columns: Mapping[str, NDArray[np.float32]], edges: NDArray[np.float32]) -> NDArray[np.float32]:
        """Each candidate's log-odds of answering the query. `edges[r, i, j]` is 1 where j is i's r-th relation."""
        features = np.stack([columns[name] for name in self.columns], axis=1)
        odds: NDArray[np.float32] = self._session.run(None, {"features": features[None], "edges": edges[None]})[0][0]
        return odds


def load_reranker(path: Path = SHIPPED) -> tuple[Reranker | None, str]:
    """The reranker and "", or None and what is wrong. Recall works without it, by fusion."""
    try:
        return Reranker(path), ""
    except ModelError as error:
        return None, str(error)
