"""Distils a vector for each common stem from the encoder: `python models/train/reranker_lexicon.py`.

Each whole word of the encoder's vocabulary is embedded alone. The words of one stem are averaged, and the principal
components kept, as in Model2Vec (Tulkens and van Dongen, 2024).
"""

from collections import defaultdict

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from ck_models.encoder import DEFAULT, TOKENIZER_FILE, Encoder
from ck_models.reranker import LEXICON
from ck_retrieval.terms import STOP_WORDS, tokens

COMPONENTS = 96


def main() -> None:
    vocabulary = Tokenizer.from_file(hf_hub_download(DEFAULT, TOKENIZER_FILE)).get_vocab()
    words = sorted(w for w in vocabulary if w.isascii() and w.isalpha() and len(w) > 1 and w not in STOP_WORDS)
    by_stem = defaultdict(list)
    for word, vector in zip(words, Encoder.load().embed(words), strict=True):
        by_stem[tokens(word)[0]].append(vector)
    vectors = np.array([np.mean(group, axis=0) for group in by_stem.values()])
    vectors -= vectors.mean(axis=0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -COMPONENTS:]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    stems = np.frombuffer(" ".join(by_stem).encode(), np.uint8)
    np.savez_compressed(LEXICON, stems=stems, vectors=np.rint(127 * vectors).astype(np.int8))


if __name__ == "__main__":
    main()
