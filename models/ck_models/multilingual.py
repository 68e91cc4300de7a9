"""The encoder for text that is not English. Its vectors lie in the default encoder's space.

The card is docs/models/multilingual.md.
"""

import hashlib
import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ck_models.language import GLOSSARY
from ck_models.runtime import WEIGHTS, ModelError, open_session

NETWORK, PIECES, TABLE, BRIDGE, RECORD = (
    f"multilingual{end}" for end in (".onnx", ".pieces", "-table.npz", "-bridge.npy", ".json")
)
MAX_TOKENS = 128  # as many as the base model was trained on
GIST_WEIGHT = 0.7  # of the English encoder's reading of a text's names and terms, beside this encoder's of the whole

# Bridged vectors lie closer to each other, and further from English ones, than English ones of like meaning do.
# By how many of two texts are bridged: what to take from their cosine, and what to multiply the rest by.
COSINE_SHIFT, COSINE_SCALE = np.array([0, 0.04, 0.15], np.float32), np.array([1, 1.4, 1.4], np.float32)


class Multilingual:
    """Safe to call from several threads."""

    def __init__(self, folder: Path = WEIGHTS) -> None:
        from sentencepiece import SentencePieceProcessor

        self._session = open_session(folder / NETWORK)
        try:
            self._pieces = SentencePieceProcessor(model_proto=(folder / PIECES).read_bytes())
            with np.load(folder / TABLE) as table:
                self._codes, self._centre = table["codes"], table["centre"]
                self._books, self._axes = table["books"].astype(np.float32), table["axes"].astype(np.float32)
            self._bridge = np.load(folder / BRIDGE).astype(np.float32)
        except (OSError, RuntimeError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"cannot load the multilingual encoder: {error}; install ck-node again") from error

    def pooled(self, text: str) -> NDArray[np.float32]:
        """The text's unit vector in the base model's own space."""
        ids = [self._pieces.bos_id(), *self._pieces.encode(text)[: MAX_TOKENS - 2], self._pieces.eos_id()]
        components = self._books[np.arange(len(self._books)), self._codes[ids]].reshape(len(ids), -1)
        states = self._session.run(None, {"pieces": (components @ self._axes + self._centre)[None]})[0][0]
        return unit(states.mean(axis=0))

    def embed(self, text: str) -> NDArray[np.float32]:
        return unit(self.pooled(text) @ self._bridge[:-1] + self._bridge[-1])


def version() -> str:
    """Changes with the glossary and with the weights, to all of which the bridge is fitted."""
    try:
        return hashlib.sha256((WEIGHTS / BRIDGE).read_bytes() + GLOSSARY.read_text("utf-8").encode()).hexdigest()
    except OSError as error:
        raise ModelError(f"cannot load the multilingual encoder: {error}; install ck-node again") from error


def as_if_english(cosines: NDArray[np.float32], bridged: NDArray[np.intp]) -> NDArray[np.float32]:
    """Cosines on the scale of two English texts. `bridged` counts, for each pair, the texts that are not English."""
    scaled: NDArray[np.float32] = np.minimum((cosines - COSINE_SHIFT[bridged]) * COSINE_SCALE[bridged], 1)
    return scaled


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    scaled: NDArray[np.float32] = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
