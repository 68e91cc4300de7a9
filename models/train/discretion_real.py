"""Ordinary text from real projects' conversations, and a cache of embeddings. None of that text is committed."""

import importlib.util
import json
import sqlite3
import sys
import tempfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ck_extraction.sentences import plain
from ck_models.encoder import Encoder, Vectors

TEST = ("cee", "forge", "lock_code_manager")
DEVELOPMENT = ("lightfast", "monodreams")
LABELS = Path(__file__).parent / "labels" / "projects"
PROMPT_SENTENCES = 12  # taken from one prompt, so that pasted plans do not drown what people typed


@dataclass(frozen=True)
class Project:
    prompts: list[str]
    typed: list[str]  # the users' sentences
    replies: list[str]  # the agents' sentences
    memories: list[str]  # the first sentence of each labelled memory

    @property
    def is_foreign(self) -> bool:
        said = self.typed + self.replies
        return 10 * sum(map(has_foreign_letter, said)) > len(said)


def has_foreign_letter(text: str) -> bool:
    return any(letter.isalpha() and not letter.isascii() for letter in text)


def project(folder: Path) -> Project:
    """Cut by the data's own `tools/sheet.py`, since the labels point at its sentence numbers."""
    if "sheet" not in sys.modules:
        spec = importlib.util.spec_from_file_location("sheet", folder.parents[2] / "tools" / "sheet.py")
        assert spec and spec.loader
        sys.modules["sheet"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sheet"])
    sheet = sys.modules["sheet"]
    lines = [line for path in sheet.transcripts(folder) for line in sheet.lines(path)]
    numbered = {number: text for line in lines for number, text in line.sentences.items()}
    labels = folder / "labels.jsonl" if folder.name in TEST + DEVELOPMENT else LABELS / f"{folder.name}.jsonl"
    rows = [json.loads(row) for row in labels.read_text(encoding="utf-8").splitlines()] if labels.exists() else []
    return Project(
        list(dict.fromkeys(line.text for line in lines if line.prompt)),
        _clean(text for line in lines if line.prompt for text in list(line.sentences.values())[:PROMPT_SENTENCES]),
        _clean(text for line in lines if not line.prompt for text in line.sentences.values()),
        _clean(numbered[row["sentences"][0]] for row in rows if "id" in row),
    )


def training_projects(folder: Path) -> list[Project]:
    return [project(path) for path in sorted(folder.iterdir()) if path.is_dir() and path.name not in TEST + DEVELOPMENT]


def _clean(sentences: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(plain(text.lstrip("-*#> "))[:400] for text in sentences))


def some(texts: Iterable[str], count: int) -> list[str]:
    """A sample that changes little when the texts do, so that cached embeddings stay useful."""
    return sorted(set(texts), key=lambda text: (zlib.crc32(text.encode()), text))[:count]


class CachedEncoder:
    """The English encoder's own vectors, as the node gives them to the model."""

    def __init__(self) -> None:
        self.encoder = Encoder.load()
        path = Path(tempfile.gettempdir()) / f"ck-discretion-{self.encoder.space}.sqlite"
        self._cache = sqlite3.connect(path, timeout=600, isolation_level=None)
        self._cache.executescript(
            "pragma journal_mode = wal; pragma synchronous = off;"
            "create table if not exists vectors (text primary key, vector)"
        )

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self._vector(text) for text in texts])

    def _vector(self, text: str) -> Vectors:
        if row := self._cache.execute("select vector from vectors where text = ?", [text]).fetchone():
            return np.frombuffer(row[0], np.float32)
        vector: Vectors = self.encoder.embed_unbridged([text])[0]
        self._cache.execute("insert or ignore into vectors values (?, ?)", [text, vector.tobytes()])
        return vector
