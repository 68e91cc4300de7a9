"""The salience model's base, the part of its vocabulary that ships, and the list of stock words."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from ck_extraction.topics import WORD
from ck_models.salience import UNKNOWN, tokens

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
FEWEST_USES = 3
FEWEST_STOCK_USES = 5
EVEN = 0.46
# Of the base's 250,000 pieces, each of which costs 384 bytes on disk and a kilobyte of the tokenizer's memory, those
# that the labelled conversations use are kept, and so many of the commonest in each script.
COMMONEST = {
    r"▁?[ -~]?|▁?[\u00a1-\u017f\u2010-\u27bf\u3000-\u30ff\uff01-\uff5e]": 1_500,
    r"▁?[ -~\u00c0-\u00ff]+": 18_000,
    r"[\u4e00-\u9fff]": 5_000,
    r"▁?[\u4e00-\u9fff]{2,}": 6_000,
    r"▁?(?=.*[\u3040-\u30ff])[\u3040-\u30ff\u4e00-\u9fff]+": 2_500,
    r"[\uac00-\ud7af]": 1_200,
    r"▁?[\uac00-\ud7af]+": 3_000,
    r"▁?[\u0401\u0410-\u0451]+": 2_000,
}


def base_file(name: str) -> str:
    return hf_hub_download(BASE, name, revision=REVISION)


def vocabulary(texts: Iterable[str]) -> tuple[list[int], str]:
    """The base's ids of the pieces that are kept, and a tokenizer for them, as JSON. It spells `texts` well."""
    whole = Tokenizer.from_file(base_file("tokenizer.json"))
    whole.no_padding()
    whole.no_truncation()
    layout = json.loads(whole.to_str())
    pieces = layout["model"]["vocab"]
    uses = Counter(token for text in texts for token in tokens(text, whole))
    kept = set(range(UNKNOWN + 1)) | {token for token, count in uses.items() if count >= FEWEST_USES}
    commonest = sorted(range(len(pieces)), key=lambda token: -pieces[token][1])
    for pattern, count in COMMONEST.items():
        fits = re.compile(pattern).fullmatch
        kept.update([token for token in commonest if fits(pieces[token][0])][:count])
    ids = sorted(kept)
    layout["model"]["vocab"] = [[pieces[token][0], round(pieces[token][1], 3)] for token in ids]
    layout |= {"normalizer": {"type": "NFKC"}, "added_tokens": [], "post_processor": None}
    return ids, json.dumps(layout, ensure_ascii=False, separators=(",", ":"))


def stock_words(projects: Sequence[Iterable[str]]) -> list[str]:
    """The words that these projects' sentences use about evenly, and which so say nothing of what a text is about."""
    counts = [Counter(word for text in set(texts) for word in set(WORD.findall(text.lower()))) for texts in projects]
    sizes = np.array([count.total() for count in counts]) ** 0.7  # a small project's chance uses count for less
    stock = []
    for word, uses in sum(counts, Counter[str]()).items():
        rates = np.array([count[word] for count in counts]) / sizes
        shares = rates[rates > 0] / rates.sum()
        spread = np.exp(-shares @ np.log(shares))  # over how many projects, in effect
        if uses >= FEWEST_STOCK_USES and spread >= EVEN * min(len(counts), uses**0.8):
            stock.append(word)
    return sorted(stock)
