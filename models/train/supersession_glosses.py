"""Makes the glosses: pairs/glosses.txt, and for other words the nearest English one in a multilingual model."""

import json
import re
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from supersession_pairs import PAIRS

from ck_models.glosses import CJK, GLOSSES, LONGEST_WORD, SHARED, UNSPACED
from ck_models.pieces import TOKENIZER

SOURCE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
UNSPACED_FROM_COSINE = 0.27
SPACED_FROM_COSINE = 0.4

_SPACED = re.compile(r"▁[a-zäöüßáéíóúñãõâêôàç]{5,}", re.I)  # a shorter word is too often the name of a tool
_NO_WORD = re.compile(r"[\u3041-\u309f]{1,3}|[\u30a0-\u30ff]{1,2}|[\uac00-\ud7af]")  # endings, and parts of words


def written() -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = {}
    for section in (PAIRS / "glosses.txt").read_text(encoding="utf-8").split("\n[")[1:]:
        name, *lines = section.strip().splitlines()
        entries = (entry.split(": ") for line in lines for entry in line.split(" | "))
        tables[name[:-1]] = {word: english.strip("-") for english, words in entries for word in words.split()}
    return tables


def _vocabulary(path: Path) -> list[str]:
    return [piece for piece, _ in json.loads(path.read_text(encoding="utf-8"))["model"]["vocab"]]


def write_glosses(folder: Path) -> None:
    pieces = _vocabulary(Path(hf_hub_download(SOURCE, "tokenizer.json", revision=REVISION)))
    with safe_open(hf_hub_download(SOURCE, "model.safetensors", revision=REVISION), "np") as stored:
        vectors = stored.get_tensor("embeddings.word_embeddings.weight")[: len(pieces)]
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    known = {piece.lower() for piece in _vocabulary(folder / TOKENIZER)}
    english = [i for i, piece in enumerate(pieces) if piece in known and re.fullmatch("▁[a-z]{3,}", piece)]
    targets, tables = vectors[english].T, written()

    def add(name: str, chosen: list[int], from_cosine: float) -> None:
        table = tables.setdefault(name, {})
        for some in np.array_split(chosen, 20):
            for i, cosines in zip(some, vectors[some] @ targets, strict=True):
                if cosines.max() >= from_cosine:
                    table.setdefault(pieces[i].lstrip("▁").lower(), pieces[english[cosines.argmax()]][1:])

    words = [piece.lstrip("▁") for piece in pieces]
    # A piece that spans two written words would hide both from the longest match.
    spans = {one + other for one in tables[UNSPACED] for other in tables[UNSPACED] if len(one + other) > 2}
    unspaced = [i for i, word in enumerate(words) if CJK.fullmatch(word) and len(word) <= LONGEST_WORD]
    add(
        UNSPACED,
        [i for i in unspaced if not _NO_WORD.fullmatch(words[i]) and words[i] not in spans],
        UNSPACED_FROM_COSINE,
    )
    add(
        SHARED, [i for i, p in enumerate(pieces) if _SPACED.fullmatch(p) and p.lower() not in known], SPACED_FROM_COSINE
    )
    (folder / GLOSSES).write_text(json.dumps(tables, ensure_ascii=False, separators=(",", ":")), "utf-8")
