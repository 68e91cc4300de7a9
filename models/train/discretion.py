"""Train the discretion model for the default encoder, choose its thresholds, and write its weights and record.

python models/train/discretion_reader.py DATA/projects    first, for the reader
python models/train/discretion.py DATA/projects           train the rest, and report on development data

`bench/discretion.py` scores the test sets, through a node.
"""

import argparse
import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from discretion_data import ORDINARY, WISHES, Example, is_held_out, language_sets, lines, targets, training_set, written
from discretion_real import (
    DEVELOPMENT,
    TEST,
    CachedEncoder,
    Project,
    has_foreign_letter,
    project,
    some,
    training_projects,
)
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from torch.nn.functional import binary_cross_entropy_with_logits

from ck_extraction.discretion import Discretion, Language, is_latin, is_telling, pieces
from ck_models.discretion import BUCKETS, HEADS, DiscretionModel, ngrams
from ck_models.runtime import WEIGHTS

SEED = 7
RECORD = WEIGHTS / "discretion.json"
HIDDEN, MEMBERS = 64, 3
BATCH, EPOCHS = 128, 8
NOISE = 1.3  # the most added to each standardised coordinate
DOUBTED = {"english": 0.07, "east_asian": 0.06}  # of each ordinary development set, where the promise allows a tenth
ORDINARY_KEPT = 0.01  # of them all, called private
PRIVATE_FROM = 2.0  # at least, since nobody is asked about what is called private
ENGLISH_CALLED_FOREIGN = 0.01
LOOKALIKES_WITH_A_WISH = 0.03
PROMPTS_WITH_A_WISH = 0.002  # for each wish, where the aim for both is 0.005


def fit_wording(examples: list[Example], languages: tuple[list[Example], ...]) -> dict[str, np.ndarray]:
    """Logistic regression on TF-IDF. It will score pieces too, and each piece of an ordinary text is ordinary."""
    parts = {piece: None for e in examples if e.labels == ORDINARY and e.embedded for piece in pieces(e.text)}
    examples = examples + [Example(piece, ORDINARY, 0.1) for piece in parts]
    counts = np.bincount(np.concatenate([ngrams(e.text) for e in examples]), minlength=BUCKETS)
    rarity = (1 + np.log(len(examples) / (1 + counts))).astype(np.float16)
    heads = _regressions(examples, rarity, len(HEADS), bias=True)
    others = [head for each in languages for head in _regressions(each, rarity, 1, bias=False)]
    return {"rarity": rarity, "ngrams_bias": np.concatenate([head.intercept_ for head in heads])} | {
        name: np.round(np.stack([head.coef_[0] for head in fitted], axis=1) * 32) / 32  # so that it compresses
        for name, fitted in (("ngrams", heads), ("languages", others))
    }


def _regressions(examples: list[Example], rarity: np.ndarray, heads: int, bias: bool) -> list[LogisticRegression]:
    hashed = [ngrams(e.text) for e in examples]
    buckets, starts = np.concatenate(hashed), np.cumsum([0, *map(len, hashed)])
    features = normalize(csr_matrix((rarity[buckets].astype(float), buckets, starts), (len(examples), BUCKETS)))
    labels, weights = targets(examples)
    options = {"solver": "liblinear", "dual": True, "tol": 0.01, "max_iter": 1000, "random_state": SEED}
    return [
        LogisticRegression(C=15, fit_intercept=bias, **options).fit(features, labels[:, head], weights[:, head])
        for head in range(heads)
    ]


def fit_meaning(of: str, examples: list[Example], encoder: CachedEncoder) -> dict[str, np.ndarray]:
    """MEMBERS small networks, trained side by side and averaged into one.

    Only whole texts are labelled, so the loss is on a soft maximum over each text's pieces, or its sentences.
    """
    index: dict[str, int] = {}
    cut = [(e, found) for e in examples if e.embedded and (found := pieces(e.text))]
    rows = [
        [index.setdefault(text, len(index)) for text in (found if of == "piece" else dict.fromkeys(found.values()))]
        for _, found in cut
    ]
    labels, weights = map(torch.from_numpy, targets([e for e, _ in cut]))
    vectors = torch.from_numpy(encoder.embed(list(index)))
    mean, spread = vectors.mean(0), vectors.std(0).mean()  # encoders differ much in how tightly vectors cluster
    vectors = (vectors - mean) / spread
    hidden = torch.nn.Linear(vectors.shape[1], MEMBERS * HIDDEN)
    output = (torch.randn(MEMBERS, HIDDEN, len(HEADS)) * 0.05).requires_grad_()
    bias = torch.zeros(MEMBERS, len(HEADS), requires_grad=True)
    optimiser = torch.optim.AdamW([*hidden.parameters(), output, bias], 0.003, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, EPOCHS * -(-len(rows) // BATCH))
    for batch in (batch for _ in range(EPOCHS) for batch in torch.randperm(len(rows)).split(BATCH)):
        chosen = [rows[i] for i in batch.tolist()]
        given = vectors[np.concatenate(chosen)]
        states = hidden(given + NOISE * (2 * torch.rand_like(given) - 1)).relu()
        logits = torch.einsum("pmh,mho->pmo", states.view(-1, MEMBERS, HIDDEN), output) + bias
        lengths = torch.tensor([len(row) for row in chosen])
        present = (torch.arange(int(lengths.max())) < lengths[:, None])[:, :, None, None]
        padded = torch.full([*present.shape[:2], *bias.shape], -1e4).masked_scatter(present, logits)
        worst = (padded * padded.detach().softmax(1)).sum(1)
        loss = binary_cross_entropy_with_logits(worst, labels[batch, None].expand_as(worst), weights[batch, None])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    layers = {
        "hidden": hidden.weight.T / spread,
        "hidden_bias": hidden.bias - hidden.weight @ mean / spread,
        "output": output.flatten(0, 1) / MEMBERS,
        "output_bias": bias.mean(0),
    }
    return {f"{of}_{name}": layer.detach().numpy() for name, layer in layers.items()}


def choose_thresholds(judge: Discretion, ordinary: list[list[str]], private: list[str]) -> dict[str, float]:
    """As strict as ordinary text allows: a leak costs more than a wait, and unseen remarks score lower than ours.

    The languages with little data are stricter still: no private remark that was held out may pass.
    """
    scores, thresholds = [list(map(judge.privacy, texts)) for texts in ordinary], {}
    for language in get_args(Language):
        sets = [[one.get(language, -np.inf) for one in each] for each in scores]
        sets = [each for each in sets if 2 * np.isfinite(each).sum() > len(each)]
        if language in DOUBTED:
            doubt = max(_above(each, DOUBTED[language]) for each in sets)
        else:
            doubt = round(min(judge.privacy(text).get(language, np.inf) for text in private) - 0.05, 2)
        kept = _above([score for each in sets for score in each], ORDINARY_KEPT)
        thresholds |= {f"{language} doubt": doubt, f"{language} private": max(kept, PRIVATE_FROM)}
    return thresholds


def choose_wish_thresholds(judge: Discretion, prompts: list[str]) -> dict[str, float]:
    asked, alike = (list(map(judge.asking, texts)) for texts in (prompts, lines("development-lookalikes.txt")))
    return {
        wish: max(
            _above([each[wish] for each in asked], PROMPTS_WITH_A_WISH),
            _above([each[wish] for each in alike], LOOKALIKES_WITH_A_WISH),
        )
        for wish in WISHES
    }


def _above(scores: list[float], share: float) -> float:
    """A threshold that no more than this share of the scores reach."""
    return round(sorted(scores, reverse=True)[int(share * len(scores))] + 0.05, 2)


def _count(answers: list[Any]) -> dict[str, int]:
    return {"of": len(answers)} | {answer or "none": n for answer, n in sorted(Counter(answers).items())}


def _write(record: dict[str, Any]) -> None:
    RECORD.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def train(trained_on: list[Project], encoder: CachedEncoder) -> dict[str, Any]:
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    examples, languages = training_set(trained_on, SEED), language_sets(trained_on)
    weights = fit_wording(examples, languages)
    weights |= fit_meaning("piece", examples, encoder) | fit_meaning("sentence", examples, encoder)
    np.savez_compressed(WEIGHTS / "discretion.npz", **{name: w.astype(np.float16) for name, w in weights.items()})
    return {
        "encoder": {"name": encoder.encoder.name, "fingerprint": encoder.encoder.space},
        "seed": SEED,
        "data": {
            "examples": len(examples),
            "sha256": hashlib.sha256(repr((examples, languages)).encode()).hexdigest(),
            "written": {kind: len(written(f"{kind}-*.txt")) for kind in ("private", "ordinary", "foreign", "wish")},
            "development_projects": DEVELOPMENT,
            "test_projects": TEST,
        },
        "reader_sha256": hashlib.sha256((WEIGHTS / "discretion.onnx").read_bytes()).hexdigest(),
    }


def calibrate(record: dict[str, Any], trained_on: list[Project], projects: list[Project], embed: Any) -> None:
    """Thresholds are chosen from the stored weights, through the product's own code."""
    _write(record := record | {"thresholds": {}})
    english = [text for each in projects for text in (*each.typed, *each.replies) if text.isascii()]
    telling = some((text for text in english if is_telling(text)), 1500)
    foreign = _above(DiscretionModel().by_language(telling)[:, 0].tolist(), ENGLISH_CALLED_FOREIGN)
    _write(record := record | {"thresholds": {"foreign": foreign}})

    said = (text for each in trained_on if each.is_foreign for text in (*each.memories, *each.typed, *each.replies))
    abroad = some((text for text in said if has_foreign_letter(text) and is_held_out(text, 4)), 1500)
    prompts = [prompt for each in projects for prompt in each.prompts]
    ordinary = {
        "memories": [text for each in projects for text in each.memories],
        "products": lines("development-products.txt") + written("ordinary-products.txt", held_out=True),
        "Chinese, Japanese and Korean": [text for text in abroad if not is_latin(text)],
        "Portuguese": [text for text in abroad if is_latin(text)],
    }
    private = lines("development-private.txt") + written("*private*.txt", held_out=True)
    private, judge = list(dict.fromkeys(private)), Discretion(embed)
    record["thresholds"] |= choose_thresholds(judge, list(ordinary.values()), private)
    record["thresholds"] |= choose_wish_thresholds(judge, prompts)
    _write(record)

    judge = Discretion(embed)
    judged = ordinary | {
        "prompts": prompts,
        "private": private,
        "hard rules": written("ordinary-[rc]*.txt", held_out=True),
    }
    asked = {f"asks: {wish}": written(f"wish-{wish}.txt", held_out=True) for wish in WISHES}
    asked |= {"wishes in look-alikes": lines("development-lookalikes.txt"), "wishes in prompts": prompts}
    figures = {name: _count(judge.judge(texts)) for name, texts in judged.items()}
    _write(record | {"development": figures | {name: _count(judge.wishes(texts)) for name, texts in asked.items()}})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", type=Path)
    data, cached = parser.parse_args().projects.resolve(), CachedEncoder()
    real = training_projects(data)
    calibrate(train(real, cached), real, [project(data / name) for name in DEVELOPMENT], cached.embed)
    print(RECORD.read_text(encoding="utf-8"))
