"""Trains the reranker: `python models/train/reranker.py DATA CACHE`.

Each project's examples and each trained network are kept in CACHE, so a second run goes on where the first stopped.
The card is docs/models/reranker.md.
"""

import argparse
import hashlib
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import reranker_sources as sources
import torch
from reranker_captured import captured, imported, simulated
from reranker_invented import invented_projects
from reranker_labels import DEVELOPMENT, HERE, training_projects
from reranker_network import Network, export
from reranker_probe import SIZES, probe
from reranker_projects import SCOPES, Cache, Example, Project, write_record
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ck_models.reranker import LEXICON, SHIPPED, Lexicon
from ck_retrieval.features import EDGE_COLUMNS, describe
from ck_retrieval.recall import Recall
from ck_retrieval.subgraph import RELATIONS, Search

SEED = 7
STEPS = 1200
BATCH = 24  # queries
PEAK_RATE = 8e-3
WEIGHT_DECAY = 0.5
AVERAGING = 0.995  # the decay of the moving average of the weights, which is what is exported
CALIBRATION = 0.2  # weight of the loss that makes scores read as log-odds, beside the one that orders them
SHARES = {"captured": 0.5, "imported": 0.08, "chat": 0.36, "linked": 0.06}  # of each batch
# Most labelled questions borrow their answer's words, which someone who asks weeks later cannot. So a question on a
# captured project is drawn by this, plus the square of the share of its words that its answer lacks.
EASIEST_WEIGHT = 0.05
IMPORTED = ("ccw", "merry", "stackmap", "vibereq", "cyspbot")  # the projects that are also imported
WORDS_ALONE = 0.08  # share of training queries that are also asked without an encoder
# No record of real use exists to learn from, so heat is simulated: an answer is a little likelier to be warm.
WARM_ANSWERS, WARM_OTHERS = 0.33, 0.3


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
                        examples.append(Example(project.name, project.shape, query.split, features, edges, answers))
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


def train(names: list[str], examples: list[Example], edges: bool = True) -> Network:
    torch.manual_seed(SEED)
    network = Network([name for name in names if edges or name not in EDGE_COLUMNS], edges)
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(AVERAGING))
    optimiser = torch.optim.AdamW(network.parameters(), PEAK_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, total_steps=STEPS, pct_start=0.1)
    for batch in _batches(names, [example for example in examples if example.split == "train"], random.Random(SEED)):
        optimiser.zero_grad()
        batch.sort(key=lambda example: len(example.answers))
        for half in batch[: BATCH // 2], batch[BATCH // 2 :]:  # so that small graphs are not padded to the largest
            (_loss(network, names, half) / BATCH).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        averaged.update_parameters(network)
    return averaged.module.eval()


def _loss(network: Network, names: list[str], batch: list[Example]) -> torch.Tensor:
    features, adjacency, answers, real = collated(batch)
    features[..., names.index("heat")] = _simulated_heat(answers)
    odds = network(features[..., [names.index(name) for name in network.columns]], adjacency)
    shares = odds.masked_fill(~real, -1e4).log_softmax(dim=1)
    ordering = -shares.masked_fill(~answers, -1e4).logsumexp(dim=1)
    each = functional.binary_cross_entropy_with_logits(odds, answers.float(), reduction="none")
    return (ordering + CALIBRATION * (each * real).sum(dim=1) / answers.sum(dim=1).sqrt()).sum()


def _batches(names: list[str], examples: list[Example], chance: random.Random) -> Iterator[list[Example]]:
    weights, shapes = np.ones(len(examples)), np.array([example.shape for example in examples])
    for i, example in enumerate(examples):
        if example.shape == "captured":
            weights[i] = EASIEST_WEIGHT + (1 - example.features[example.answers, names.index("cover")].max()) ** 2
    for shape, share in SHARES.items():
        weights[shapes == shape] *= share / weights[shapes == shape].sum()
    bounds = weights.cumsum().tolist()
    return (chance.choices(examples, cum_weights=bounds, k=BATCH) for _ in range(STEPS))


def _simulated_heat(answers: torch.Tensor) -> torch.Tensor:
    warm = torch.rand(answers.shape) < torch.where(answers, WARM_ANSWERS, WARM_OTHERS)
    fresh = torch.rand(len(answers), 1).round() * 0.23  # a project that was just written has heat 1 throughout
    return torch.maximum(fresh, warm * torch.rand(answers.shape) * torch.rand(len(answers), 1))


@torch.no_grad()
def development(network: Network, names: list[str], examples: list[Example]) -> dict[str, list[float]]:
    """For each real project and each invented shape: its questions, and the share answered in the top one and five."""
    read = [names.index(name) for name in network.columns]
    places = defaultdict(list)
    for example in examples:
        if example.split == "development":
            features, edges, answers, _ = collated([example])
            found = answers[0, network(features[..., read], edges)[0].argsort(descending=True)]
            name = example.project if example.shape == "captured" else example.shape
            places[name].append([bool(found[:k].any()) for k in (1, 5)])
    return {name: [len(found), *np.mean(found, axis=0).round(3).tolist()] for name, found in places.items()}


@torch.no_grad()
def probed(network: Network, size: int) -> list[float]:
    columns, edges = probe(network.columns, size)
    odds = network(torch.from_numpy(np.stack(list(columns.values()), axis=1))[None], torch.from_numpy(edges)[None])
    return [round(each, 5) for each in odds[0].tolist()]


def real_projects(data: Path, name: str, split: str) -> Iterator[Project]:
    source = sources.project(data, name)
    yield captured(source, split, simulated(source))
    if name in IMPORTED:
        yield imported(source, split)


def all_examples(data: Path, cache: Cache) -> tuple[str, list[str], list[Example]]:
    """With a key that changes when they do."""
    root = HERE.parents[1]
    code = [*root.glob("retrieval/*/*.py"), *root.glob("extraction/*/*.py"), *HERE.glob("reranker_[cils]*.py")]
    inputs = [*HERE.glob("questions/*.txt"), *HERE.glob("labels/*/*.jsonl")]
    key = cache.digest([*code, *inputs, LEXICON]) + cache.encoder.fingerprint + repr((SEED, WORDS_ALONE, IMPORTED))
    splits = dict.fromkeys(training_projects(), "train") | dict.fromkeys(DEVELOPMENT, "development")
    real = {name: real_projects(data, name, split) for name, split in splits.items()}
    real["loose turns"] = (captured(source, "train", simulated(source)) for source in sources.loose(data))
    names, examples = [], []
    for name, projects in (real | {"invented": invented_projects()}).items():
        names, found = cache.once(key + name, partial(examples_of, projects, cache))
        examples += found
        print(name, len(found), flush=True)
    return key, names, examples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("cache", type=Path, help="a folder for finished work, and for the twin without edges")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cache = Cache(arguments.cache)
    key, names, examples = all_examples(arguments.data, cache)
    key += cache.digest([Path(__file__), HERE / "reranker_network.py"])
    networks, figures = {}, {}
    for name, edges in (("edges", True), ("no-edges", False)):
        networks[name] = cache.once(key + name, partial(train, names, examples, edges))
        export(networks[name], arguments.cache / f"{name}.onnx")
        figures[name] = development(networks[name], names, examples)
        print(name, figures[name], flush=True)
    export(shipped := networks["edges"], SHIPPED)
    record = {
        "sha256": hashlib.sha256(SHIPPED.read_bytes()).hexdigest(),
        "seed": SEED,
        "steps": STEPS,
        "encoder": cache.encoder.fingerprint,
        "data": {
            "projects": training_projects(),
            "examples": Counter(example.shape for example in examples if example.split == "train"),
        },
        "development": figures,
        "probes": {size: probed(shipped, size) for size in SIZES},
    }
    write_record(record)


if __name__ == "__main__":
    main()
