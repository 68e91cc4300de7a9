"""The sentence encoder: text in, unit vectors out. The default is fetched once and checked by hash."""

import hashlib
import os
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ck_models import multilingual
from ck_models.cores import side_by_side
from ck_models.language import gist, language
from ck_models.lazy import Lazy
from ck_models.multilingual import GIST_WEIGHT, Multilingual, unit
from ck_models.runtime import ModelError, open_session

Vectors = NDArray[np.float32]

DEFAULT = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_SHA256 = (
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",  # the model
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",  # the tokenizer
)
DEFAULT_SPACE = hashlib.sha256(" ".join(DEFAULT_SHA256).encode()).hexdigest()[:16]
MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
TOKENIZER_FILE = "tokenizer.json"

MAX_TOKENS = 256  # of one text; the rest is not read
MAX_CHARACTERS = 8 * MAX_TOKENS  # cut before tokenising, so that a huge text costs no more than a long one


class Encoder:
    """Mean-pooled embeddings from an ONNX transformer. Safe to call from several threads.

    The default reads English alone, so other languages are bridged into its space by the multilingual encoder.
    """

    def __init__(self, name: str, space: str, session: Any, tokenizer: Any) -> None:
        self.name = name
        self.space = space  # of the transformer's files: a model that was fitted to its vectors needs the same
        self.bridges = space == DEFAULT_SPACE
        # A text has the same vector exactly when the fingerprints are equal.
        self.fingerprint = _short_hash([space, multilingual.version()]) if self.bridges else space
        self._multilingual = Lazy(Multilingual)
        self._session = session
        self._inputs = {given.name for given in session.get_inputs()}
        self._tokenizer = tokenizer
        self._unknown = getattr(tokenizer.model, "unk_token", None)
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        self.dimension: int = len(self._run("memory"))

    @classmethod
    def load(cls, source: str = DEFAULT, download: bool = True) -> Self:
        """Load from a folder or a hub name. Only a model that is not yet cached touches the network."""
        files = _files(source, download)
        hashes = _hashes(files)
        if source == DEFAULT and hashes != DEFAULT_SHA256:
            raise ModelError(f"the encoder's files fail their hash check; delete {_cache(source)} to fetch them again")
        session = open_session(files[0])
        try:
            return cls(source, _short_hash(hashes), session, Tokenizer.from_file(str(files[1])))
        except ModelError:
            raise
        except Exception as error:  # neither library's errors share a base class
            raise ModelError(f"{source} is no sentence encoder ({_one_line(error)}); choose another") from error

    def embed(self, texts: Sequence[str], hurried: bool = False) -> Vectors:
        """One text a run: quantisation scales by the whole run, so company would change a text's vector.

        `hurried` takes several cores. Work that goes on for minutes, such as an import, leaves them to the hooks.
        """
        vectors = side_by_side(self._vector, texts) if hurried else [self._vector(text) for text in texts]
        return np.array(vectors, np.float32).reshape(-1, self.dimension)

    def embed_unbridged(self, texts: Sequence[str]) -> Vectors:
        """The transformer's own vectors, whatever the language: they depend on `space` alone."""
        return np.array(side_by_side(self._run, texts), np.float32).reshape(-1, self.dimension)

    def reads(self, text: str) -> bool:
        """Whether the text's vector says anything about its meaning.

        A script or a hash that the vocabulary lacks falls apart into unknown or one-letter pieces, and all such texts
        land close together whatever they say.
        """
        if self.bridges and language(text) != "en":
            return True
        encoding = self._encode(text)
        pieces = [
            (piece, end - start)
            for piece, (start, end) in zip(encoding.tokens, encoding.offsets, strict=True)
            if text[start:end].isalnum()
        ]
        known = sum(length for piece, length in pieces if piece != self._unknown and length > 1)
        return 2 * known > sum(length for _, length in pieces) or (self._unknown is None and bool(pieces))

    def _vector(self, text: str) -> Vectors:
        if not self.bridges or (name := language(text)) == "en":
            return self._run(text)
        vector = self._multilingual.get().embed(text := _readable(text))
        return unit(vector + GIST_WEIGHT * self._run(terms)) if (terms := gist(text, name)) else vector

    def _encode(self, text: str) -> Any:
        return self._tokenizer.encode(_readable(text))

    def _run(self, text: str) -> Vectors:
        ids = np.array([self._encode(text).ids or [0]], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return unit(states if states.ndim == 1 else states.mean(axis=0))


def _readable(text: str) -> str:
    return text[:MAX_CHARACTERS].encode(errors="replace").decode()


def _files(source: str, download: bool) -> tuple[Path, Path]:
    folder = Path(source).expanduser()
    if source != DEFAULT and (folder.is_absolute() or folder.is_dir()):
        if files := _files_in(folder):
            return files
        raise ModelError(f"{folder} holds no encoder; put model.onnx and {TOKENIZER_FILE} there")
    if files := _cached(source):
        return files
    if not download:
        raise ModelError(f"the encoder {source} is not on this machine yet; allow its download or name a folder")
    return _download(source)


def _cached(name: str) -> tuple[Path, Path] | None:
    """Other programs share the cache, and may have put other revisions there, or other forms of the model."""
    snapshots = sorted(_cache(name).glob("snapshots/*"))
    if name != DEFAULT:
        return next(filter(None, map(_files_in, snapshots)), None)
    for snapshot in snapshots:
        files = snapshot / MODEL_FILES[0], snapshot / TOKENIZER_FILE
        if all(map(os.path.isfile, files)) and (snapshot.name == DEFAULT_REVISION or _hashes(files) == DEFAULT_SHA256):
            return files
    return None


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
    for variable, value in os.environ.items():
        if variable.lower().endswith("_proxy") and value.startswith("socks://"):  # GNOME's spelling; httpx refuses it
            os.environ[variable] = value.replace("socks", "socks5", 1)
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    revision = DEFAULT_REVISION if name == DEFAULT else None

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file, revision=revision, cache_dir=_cache(name).parent))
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


def _hashes(files: Sequence[Path]) -> tuple[str, ...]:
    hashes = []
    for path in files:
        try:
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise ModelError(f"cannot read the encoder: {error}; check its files") from error
    return tuple(hashes)


def _short_hash(parts: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def _one_line(error: Exception) -> str:
    return textwrap.shorten(str(error), 160)
