"""The sentence encoder: text in, unit vectors out. The default is fetched once and checked by hash."""

import hashlib
import os
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ck_models.runtime import ModelError, open_session

Vectors = NDArray[np.float32]

DEFAULT = "Xenova/all-MiniLM-L6-v2"
DEFAULT_SHA256 = (
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",  # the model
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",  # the tokenizer
)
MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
TOKENIZER_FILE = "tokenizer.json"

MAX_TOKENS = 256  # of one text; the rest is not read
MAX_CHARACTERS = 8 * MAX_TOKENS  # cut before tokenising, so that a huge text costs no more than a long one
BATCH_TOKENS = 512  # of one run, padding included; larger runs are no faster on a CPU and take more memory
SORTED_TEXTS = 1024  # tokenised and sorted by length at a time


class Encoder:
    """Mean-pooled embeddings from an ONNX transformer. Safe to call from several threads."""

    def __init__(self, name: str, fingerprint: str, session: Any, tokenizer: Any) -> None:
        self.name = name
        self.fingerprint = fingerprint  # vectors are comparable exactly when their fingerprints are equal
        self._session = session
        self._inputs = {given.name for given in session.get_inputs()}
        self._tokenizer = tokenizer
        self._unknown = getattr(tokenizer.model, "unk_token", None)
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        self.dimension: int = self._run([tokenizer.encode("memory").ids]).shape[1]

    @classmethod
    def load(cls, source: str = DEFAULT, download: bool = True) -> Self:
        """Load from a folder or a hub name. Only a model that is not yet cached touches the network."""
        files = _files(source, download)
        try:
            hashes = tuple(map(_sha256, files))
        except OSError as error:
            raise ModelError(f"cannot read the encoder {source}: {error}; check its files") from error
        if source == DEFAULT and hashes != DEFAULT_SHA256:
            raise ModelError(f"the encoder's files fail their hash check; delete {_cache(source)} to fetch them again")
        session = open_session(files[0])
        fingerprint = hashlib.sha256(" ".join(hashes).encode()).hexdigest()[:16]
        try:
            return cls(source, fingerprint, session, Tokenizer.from_file(str(files[1])))
        except Exception as error:  # neither library's errors share a base class
            raise ModelError(f"{source} is no sentence encoder ({_one_line(error)}); choose another") from error

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), self.dimension), np.float32)
        for start in range(0, len(texts), SORTED_TEXTS):
            ids = [self._encode(text).ids for text in texts[start : start + SORTED_TEXTS]]
            for batch in _batches([len(row) for row in ids]):
                vectors[[start + i for i in batch]] = self._run([ids[i] for i in batch])
        return vectors

    def reads(self, text: str) -> bool:
        """Whether the text's vector says anything about its meaning.

        A script or a hash that the vocabulary lacks falls apart into unknown or one-letter pieces, and all such texts
        land close together whatever they say.
        """
        encoding = self._encode(text)
        pieces = [
            (piece, end - start)
            for piece, (start, end) in zip(encoding.tokens, encoding.offsets, strict=True)
            if text[start:end].isalnum()
        ]
        known = sum(length for piece, length in pieces if piece != self._unknown and length > 1)
        return 2 * known > sum(length for _, length in pieces) or (self._unknown is None and bool(pieces))

    def _encode(self, text: str) -> Any:
        return self._tokenizer.encode(text[:MAX_CHARACTERS].encode(errors="replace").decode())

    def _run(self, rows: list[list[int]]) -> Vectors:
        ids = np.zeros((len(rows), max(1, *map(len, rows))), np.int64)
        mask = np.zeros_like(ids)
        for i, row in enumerate(rows):
            ids[i, : len(row)] = row
            mask[i, : len(row)] = 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        pooled = states if states.ndim == 2 else (mask[:, None, :].astype(np.float32) @ states)[:, 0]
        unit: Vectors = pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)
        return unit


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Positions of texts of like length, so that little of a run is padding."""
    batch: list[int] = []
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[i] > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(i)
    if batch:
        yield batch


def _files(source: str, download: bool) -> tuple[Path, Path]:
    folder = Path(source).expanduser()
    if source != DEFAULT and (folder.is_absolute() or folder.is_dir()):
        if files := _files_in(folder):
            return files
        raise ModelError(f"{folder} holds no encoder; put model.onnx and {TOKENIZER_FILE} there")
    for snapshot in sorted(_cache(source).glob("snapshots/*")):
        if files := _files_in(snapshot):
            return files
    if not download:
        raise ModelError(f"the encoder {source} is not on this machine yet; allow its download or name a folder")
    return _download(source)


def _files_in(folder: Path) -> tuple[Path, Path] | None:
    model = next((folder / name for name in MODEL_FILES if (folder / name).is_file()), None)
    return (model, folder / TOKENIZER_FILE) if model and (folder / TOKENIZER_FILE).is_file() else None


def _cache(name: str) -> Path:
    """Where huggingface_hub keeps a model. Importing it to ask would cost every start time and memory."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    hub = os.environ.get("HF_HUB_CACHE") or Path(home) / "hub"
    return Path(hub).expanduser() / f"models--{name.replace('/', '--')}"


def _download(name: str) -> tuple[Path, Path]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when huggingface_hub is imported
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file, cache_dir=_cache(name).parent))
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:  # from the hub, its HTTP client or the disk
            raise ModelError(
                f"cannot download the encoder {name} ({_one_line(error)}); check the network or name a folder"
            ) from error

    tokenizer = fetch(TOKENIZER_FILE)
    if not tokenizer or not (model := next(filter(None, map(fetch, MODEL_FILES)), None)):
        raise ModelError(f"{name} has no ONNX model with a {TOKENIZER_FILE}; choose another encoder")
    return model, tokenizer


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _one_line(error: Exception) -> str:
    return textwrap.shorten(str(error), 160)
