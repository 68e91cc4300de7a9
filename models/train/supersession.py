"""Trains the supersession model: `python models/train/supersession.py DATA`. See docs/models/supersession.md."""

import random
from collections.abc import Iterator, Sequence
from functools import partial

import torch
from deberta import Body, Weights, base_weights, linear
from fitting import DEVICE, SEED, SORTED_BATCHES, batched, export_int8, fit, inputs, options
from supersession_pairs import Conversations, Pair
from supersession_sampling import Sampler
from torch import Tensor, nn

from ck_models.pieces import Row
from ck_models.supersession import LABELS, MARKS, MAX_SIDE_TOKENS, PairTokenizer

LAYERS = 12
STEPS = 1200
BATCH_PAIRS = 128
RATE = 1.5e-4
SMOOTHING = 0.02
CONTRADICTION, ENTAILMENT, NEUTRAL = range(3)  # the base model's outputs
STARTS_AS = {"replaces": CONTRADICTION, "restates": ENTAILMENT, "refines": NEUTRAL, "unrelated": NEUTRAL}

Batch = Sequence[tuple[Row, Pair]]


class Network(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.body = Body(weights, LAYERS, MARKS, 2 * MAX_SIDE_TOKENS + 3)
        self.pooler = linear(weights, "pooler.dense")
        self.head = nn.Linear(self.body.width, len(LABELS))
        rows = [STARTS_AS[label] for label in LABELS]
        self.head.load_state_dict({part: weights[f"classifier.{part}"][rows] / 2 for part in ("weight", "bias")})

    def forward(self, vectors: Tensor, marks: Tensor, padding: Tensor | None = None) -> Tensor:
        logits: Tensor = self.head(nn.functional.gelu(self.pooler(self.body(vectors, marks, padding)[:, 0])))
        return logits


def batches(sampler: Sampler) -> Iterator[Batch]:
    rng, tokenizer = random.Random(SEED), PairTokenizer()
    for _ in range(STEPS // SORTED_BATCHES):
        pairs = [sampler.draw() for _ in range(BATCH_PAIRS * SORTED_BATCHES)]
        rows = [(tokenizer.row(pair.older, pair.newer), pair) for pair in pairs]
        yield from batched(rows, BATCH_PAIRS, lambda example: len(example[0][0]), rng)


def loss_of(network: Network, batch: Batch) -> Tensor:
    """Cross-entropy of the probability given to all of a pair's right relations together."""
    wrong = torch.tensor([[name not in pair.label for name in LABELS] for _, pair in batch], device=DEVICE)
    logs: Tensor = network(*inputs([row for row, _ in batch])).float().log_softmax(-1)
    return -(1 - SMOOTHING) * logs.masked_fill(wrong, -torch.inf).logsumexp(-1).mean() - SMOOTHING * logs.mean()


def trained(weights: Weights, sampler: Sampler) -> Network:
    torch.manual_seed(SEED)
    network = Network(weights)
    fit(network, network.body, (partial(loss_of, network, batch) for batch in batches(sampler)), STEPS, RATE)
    return network


if __name__ == "__main__":
    given = options(__doc__, "supersession.onnx")
    export_int8(trained(base_weights(given.base), Sampler(Conversations(given.data), SEED)), given.out)
