"""Cuts the base model's vocabulary down to the one that ships: `python models/train/pieces.py DATA`.

Train the salience and supersession models again afterwards.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from deberta import BASE, base_weights
from huggingface_hub import hf_hub_download
from salience_data import invented, loose_turns
from supersession_pairs import PAIRS
from tokenizers import Tokenizer

from ck_models.pieces import TOKENIZER, UNKNOWN, VECTORS
from ck_models.runtime import WEIGHTS

PIECES = 30_000  # of 128,000; each costs 384 bytes
FEWEST_USES = 2
LATIN_BELOW = 0x250


def texts(data: Path) -> Iterator[str]:
    """What the vocabulary must spell well. No held-out text is among it."""
    for conversation in (*loose_turns(data), *invented("train")):
        yield from (said.text for said in conversation.script)
    for path in (*(PAIRS / "train").glob("*.txt"), *PAIRS.glob("*.toml")):
        yield from path.read_text(encoding="utf-8").splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds unlabelled-turns.jsonl")
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="a folder")
    options = parser.parse_args()

    source = Path(hf_hub_download(BASE, "tokenizer.json")).read_text(encoding="utf-8")
    whole, layout = Tokenizer.from_str(source), json.loads(source)
    whole.no_padding()
    vocabulary = layout["model"]["vocab"]
    uses = Counter(token for text in texts(options.data) for token in whole.encode(text).ids)
    kept = set(range(UNKNOWN + 1)) | {token for token, count in uses.items() if count >= FEWEST_USES}
    kept |= {i for i, (piece, _) in enumerate(vocabulary) if len(piece) == 1 and ord(piece) < LATIN_BELOW}
    for i in sorted(range(len(vocabulary)), key=lambda i: -vocabulary[i][1]):  # commonest first
        if len(kept) < PIECES and vocabulary[i][1] < 0:
            kept.add(i)
    ids = sorted(kept)
    layout["model"]["vocab"] = [[vocabulary[i][0], round(vocabulary[i][1], 3)] for i in ids]
    layout |= {"normalizer": {"type": "NFKC"}, "added_tokens": [], "post_processor": None}
    layout |= {"padding": None, "truncation": None}
    (options.out / TOKENIZER).write_text(json.dumps(layout, ensure_ascii=False, separators=(",", ":")), "utf-8")
    vectors = base_weights()["embeddings.word_embeddings.weight"][ids].numpy()
    vectors -= vectors.mean(axis=1, keepdims=True)
    np.save(options.out / VECTORS, np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8))


if __name__ == "__main__":
    main()
