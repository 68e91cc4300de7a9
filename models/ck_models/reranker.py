"""The graph network that scores a query's candidates. It is trained in torch-geometric and served here as ONNX."""

import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ck_models.runtime import WEIGHTS, ModelError, open_session

SHIPPED = WEIGHTS / "reranker.onnx"
RECORD = WEIGHTS / "reranker.json"  # its data, seed and figures
LEXICON = WEIGHTS / "reranker-lexicon.npz"


class Lexicon:
    """A small vector for each common English stem, by which "pet" in a query can meet "dog" in a thought."""

    def __init__(self, path: Path = LEXICON) -> None:
        try:
            with path.open("rb") as file, np.load(file) as saved:
                stems, vectors = saved["stems"].tobytes().decode().split(), saved["vectors"]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ModelError(f"cannot load {path.name}: {error}; install ck-node again") from error
        self._rows = {stem: row for row, stem in enumerate(stems, 1)}
        self._vectors = np.pad(vectors, ((1, 0), (0, 0)))  # row 0 is for unknown stems, and is like nothing

    def nearest(self, stems: Sequence[str], texts: Sequence[Collection[str]]) -> NDArray[np.float32]:
        """For each text and each of `stems`, the cosine of the text's most alike stem; never below 0."""
        held = chain.from_iterable(chain(("",), text) for text in texts)
        starts = np.cumsum([0] + [len(text) + 1 for text in texts[:-1]])
        cosines = self._of(list(stems)) @ self._of(list(held)).T / np.float32(127**2)
        best: NDArray[np.float32] = np.maximum.reduceat(cosines, starts, axis=1).T
        return best

    def _of(self, stems: list[str]) -> NDArray[np.float32]:
        rows = np.fromiter(map(self._rows.get, stems, repeat(0)), np.intp, len(stems))
        return self._vectors.take(rows, axis=0).astype(np.float32)


class Reranker:
    def __init__(self, path: Path = SHIPPED) -> None:
        self._session = open_session(path)
        self.lexicon = Lexicon()
        # The file names its own inputs, so that weights and features cannot silently fall out of step.
        self.columns: list[str] = self._session.get_modelmeta().custom_metadata_map.get("columns", "").split()
        if not self.columns:
            raise ModelError(f"{path.name} is no reranker; install ck-node again")

    def score(self, columns: Mapping[str, NDArray[np.float32]], edges: NDArray[np.float32]) -> NDArray[np.float32]:
        """Each candidate's log-odds of answering the query. `edges[r, i, j]` is 1 where j is i's r-th relation."""
        features = np.array([columns[name] for name in self.columns]).T.copy()
        odds: NDArray[np.float32] = self._session.run(None, {"features": features[None], "edges": edges[None]})[0][0]
        return odds


def load_reranker(path: Path = SHIPPED) -> tuple[Reranker | None, str]:
    """The reranker and "", or None and what is wrong. Recall works without it, by fusion."""
    try:
        return Reranker(path), ""
    except ModelError as error:
        return None, str(error)
