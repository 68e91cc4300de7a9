"""Trains the reranker: `python models/train/reranker.py DATA CACHE`. The card is docs/models/reranker.md."""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from reranker_captured import real_projects
from reranker_invented import invented_projects
from reranker_network import Network, export
from reranker_projects import SCOPES, Cache, Project
from torch.nn import functional

from ck_models.reranker import SHIPPED, Lexicon
from ck_retrieval.features import EDGE_COLUMNS, describe
from ck_retrieval.recall import Recall
from ck_retrieval.subgraph import RELATIONS, Search

SEED = 7
STEPS = 700
BATCH = 24  # queries
PEAK_RATE = 4e-3
WEIGHT_DECAY = 0.1
CALIBRATION = 0.2  # weight of the loss that makes scores read as log-odds, beside the one that orders them
SHARES = {"captured": 0.52, "imported": 0.08, "chat": 0.32, "linked": 0.08}  # of each batch
UNREAD = ("terms_held",)  # an unbounded count; the network reads its logarithm
WORDS_ALONE = 0.12  # share of training queries that are also asked without an encoder
# No record of real use exists to learn from, so heat is simulated: an answer is a little likelier to be warm.
WARM_ANSWERS, WARM_OTHERS = 0.33, 0.3


@dataclass(frozen=True)
class Example:
    shape: str
    split: str
    features: NDArray[np.float32]
    edges: NDArray[np.uint8]  # packed to bits along the last axis
    answers: NDArray[np.bool_]


def examples_of(projects: Iterable[Project], cache: Cache) -> tuple[list[str], list[Example]]:
    """Each query's subgraph, built by the product's own code."""
    chance, lexicon, names, examples = random.Random(SEED), Lexicon(), [], []
    for project in projects:
        with tempfile.TemporaryDirectory() as folder:
            whole = project.index(cache, Path(folder))
            for query, vector in zip(project.queries, cache.embed([q.text for q in project.queries]), strict=True):
                also_alone = query.split == "train" and chance.random() < WORDS_ALONE
                for recall, given in [(whole, vector), (Recall(whole.words), None)][: 1 + also_alone]:
                    question = recall.read(query.text, given)
                    graph = Search(
                        recall.words, recall.vectors, project, SCOPES, project.allowed, recall.read
                    ).subgraph(question, 5)
                    answers = np.array([item.number in query.answers for item in graph.items])
                    if answers.any() or (graph.items and query.split != "train"):
                        columns = describe(question, graph, lexicon)
                        names, features = list(columns), np.stack(list(columns.values()), axis=1)
                        edges = np.packbits(graph.edges > 0, axis=-1)
                        examples.append(Example(project.shape, query.split, features, edges, answers))
    return names, examples


def collated(batch: list[Example]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
    """Features, edges, answers, and which nodes are no padding."""
    size = max(len(example.answers) for example in batch)
    features = np.zeros((len(batch), size, batch[0].features.shape[1]), np.float32)
    edges = np.zeros((len(batch), len(RELATIONS), size, size), np.float32)
    answers, real = np.zeros((2, len(batch), size), np.bool_)
    for i, example in enumerate(batch):
        n = len(example.answers)
        features[i, :n], answers[i, :n], real[i, :n] = example.features, example.answers, True
        edges[i, :, :n, :n] = np.unpackbits(example.edges, axis=-1, count=n)
    return torch.from_numpy(features), torch.from_numpy(edges), torch.from_numpy(answers), torch.from_numpy(real)


def train(names: list[str], examples: list[Example], edges: bool = True, seed: int = SEED) -> Network:
    torch.manual_seed(seed)
    network = Network([name for name in names if name not in UNREAD and (edges or name not in EDGE_COLUMNS)], edges)
    read = [names.index(name) for name in network.columns]
    optimiser = torch.optim.AdamW(network.parameters(), PEAK_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, total_steps=STEPS, pct_start=0.1)
    for batch in _batches([example for example in examples if example.split == "train"], random.Random(seed)):
        features, adjacency, answers, real = collated(batch)
        features[..., names.index("heat")] = _simulated_heat(answers)
        odds = network(features[..., read], adjacency)
        shares = odds.masked_fill(~real, -1e4).log_softmax(dim=1)
        ordering = -shares.masked_fill(~answers, -1e4).logsumexp(dim=1).mean()
        each = functional.binary_cross_entropy_with_logits(odds, answers.float(), reduction="none")
        optimiser.zero_grad()
        (ordering + CALIBRATION * ((each * real).sum(dim=1) / answers.sum(dim=1).sqrt()).mean()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
    return network.eval()


def _batches(examples: list[Example], chance: random.Random) -> Iterator[list[Example]]:
    counts = Counter(example.shape for example in examples)
    weights = [SHARES[example.shape] / counts[example.shape] for example in examples]
    return (chance.choices(examples, weights, k=BATCH) for _ in range(STEPS))


def _simulated_heat(answers: torch.Tensor) -> torch.Tensor:
    warm = torch.rand(answers.shape) < torch.where(answers, WARM_ANSWERS, WARM_OTHERS)
    fresh = torch.rand(len(answers), 1).round() * 0.23  # a project that was just written has heat 1 throughout
    return torch.maximum(fresh, warm * torch.rand(answers.shape) * torch.rand(len(answers), 1))


@torch.no_grad()
def development(network: Network, names: list[str], examples: list[Example]) -> dict[str, str]:
    """For each shape, the share of questions with an answer at the top, and in the top five."""
    read = [names.index(name) for name in network.columns]
    places = defaultdict(list)
    for example in examples:
        if example.split == "development":
            features, edges, answers, _ = collated([example])
            found = answers[0, network(features[..., read], edges)[0].argsort(descending=True)]
            places[example.shape].append([bool(found[:k].any()) for k in (1, 5)])
    return {shape: "{:.3f} {:.3f}".format(*np.mean(found, axis=0)) for shape, found in places.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("cache", type=Path, help="a folder for embeddings, and for the model without edges")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cache = Cache(arguments.cache)
    real = real_projects(arguments.data, cache, {"train", "development"})
    names, examples = examples_of(chain(real, invented_projects()), cache)
    print(dict(Counter((example.split, example.shape) for example in examples)))
    for edges, path in ((True, arguments.out), (False, arguments.cache / "no-edges.onnx")):
        network = train(names, examples, edges)
        export(network, path)
        print(path.name, development(network, names, examples), flush=True)


if __name__ == "__main__":
    main()
