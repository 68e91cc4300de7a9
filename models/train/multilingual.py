"""Makes the multilingual encoder: `python models/train/multilingual.py DATA CACHE`.

Each step keeps its result in CACHE, so a second run goes on where the first stopped. The card is
docs/models/multilingual.md.
"""

import argparse
import hashlib
import io
import json
import random
import shutil
from collections.abc import Callable
from pathlib import Path

import multilingual_base as base
import numpy as np
from reranker_labels import HERE, memories, sentences, tellings, training_projects

from ck_models.encoder import DEFAULT, Encoder, Vectors
from ck_models.language import gist, language
from ck_models.multilingual import BRIDGE, NETWORK, PIECES, RECORD, TABLE, Multilingual
from ck_models.runtime import WEIGHTS

SEED = 0
DRAWN = 100  # sentences of each project, beside those that state a memory
READ_CHARACTERS = 250
RIDGE = 0.5
PAIRS_AT_ONCE = 1000


def english_texts(data: Path) -> list[str]:
    """The bridge needs no translations: the base model already puts each language where it puts English."""
    chance, texts = random.Random(SEED), []
    for project in training_projects():
        said = sentences(data, project)
        texts += chance.sample(list(said.values()), DRAWN)
        texts += [text for row in memories(data, project) for text in (row["question"], said[row["sentences"][0]])]
    for path in sorted((HERE / "questions").glob("chat-*.txt")):
        texts += [line[2:].replace("@", "") for line in path.read_text(encoding="utf-8").splitlines() if line]
    return [text for text in dict.fromkeys(text[:READ_CHARACTERS] for text in texts) if language(text) == "en"]


def bridge(source: Vectors, target: Vectors) -> Vectors:
    """Halfway between ridge regression, which draws all texts together, and the best rotation. The last row shifts."""
    x, y = source - source.mean(axis=0), target - target.mean(axis=0)
    left, _, right = np.linalg.svd(x.T @ y)
    matrix = (np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), x.T @ y) + left @ right) / 2
    return np.vstack([matrix, target.mean(axis=0) - source.mean(axis=0) @ matrix]).astype(np.float16)


def figures() -> dict[str, dict[str, dict[str, float]]]:
    """How often the nearest of a language's thoughts is the answer, asked in that language and in English."""
    encoder, alone, told = Encoder.load(), Multilingual(), tellings()
    ways: dict[str, Callable[[str], Vectors]] = {
        "the English encoder": encoder._run,
        "the English encoder on the gist": lambda text: encoder._run(gist(text, language(text))),
        "the bridge": alone.embed,
        "the bridge and the gist": lambda text: encoder.embed([text])[0],
    }
    english = encoder.embed(told.pop("en").questions)
    found: dict[str, dict[str, dict[str, float]]] = {way: {} for way in ways}
    for way, embed in ways.items():
        for name, one in told.items():
            thoughts = np.array([embed(text) for text in one.thoughts])
            asked = {"same": np.array([embed(text) for text in one.questions]), "english": english}
            right = {how: (q @ thoughts.T).argmax(axis=1) == np.arange(len(q)) for how, q in asked.items()}
            found[way][name] = {how: round(float(each.mean()), 3) for how, each in right.items()}
    return found


def _kept(path: Path, make: Callable[[], bytes]) -> Path:
    if not path.exists():
        draft = path.with_suffix(".part")
        draft.write_bytes(make())
        draft.replace(path)
    return path


def _saved(save: Callable[..., None], *arrays: np.ndarray, **named: np.ndarray) -> bytes:
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("cache", type=Path, help="a folder for finished steps")
    arguments = parser.parse_args()
    (cache := arguments.cache).mkdir(parents=True, exist_ok=True)
    _kept(cache / PIECES, lambda: base.vocabulary()[0])
    _kept(cache / TABLE, lambda: _saved(np.savez, **base.coded(base.vocabulary()[1], SEED)))
    _kept(cache / NETWORK, lambda: base.network().SerializeToString())
    for unbridged in (cache / BRIDGE, WEIGHTS / BRIDGE):  # neither encoder loads without one
        _kept(unbridged, lambda: _saved(np.save, np.eye(base.WIDTH + 1, base.WIDTH)))
    texts, source, target = english_texts(arguments.data), Multilingual(cache), Encoder.load()

    def pairs(some: list[str]) -> Vectors:
        name = hashlib.sha256(json.dumps([target.space, some]).encode()).hexdigest()
        made = _kept(cache / name, lambda: _saved(np.save, np.array([[*map(source.pooled, some)], target.embed(some)])))
        return np.load(made)

    both = np.hstack([pairs(texts[at : at + PAIRS_AT_ONCE]) for at in range(0, len(texts), PAIRS_AT_ONCE)])
    np.save(cache / BRIDGE, bridge(*both))
    files = [Path(shutil.copyfile(cache / name, WEIGHTS / name)) for name in (NETWORK, PIECES, TABLE, BRIDGE)]
    record = {
        "base": {"name": base.BASE, "revision": base.REVISION},
        "space": {"name": DEFAULT, "space": target.space},
        "seed": SEED,
        "data": {"english_texts": len(texts), "projects": training_projects()},
        "sha256": {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files},
        "nearest_is_the_answer": figures(),
    }
    (WEIGHTS / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
