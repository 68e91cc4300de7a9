"""Fine-tune the network that reads a whole sentence for discretion. `discretion.py` then chooses the thresholds.

python models/train/discretion_reader.py DATA/projects
"""

import random
from functools import partial

import torch
from deberta import Body, Weights, base_weights
from discretion_data import Example, reading_set, targets
from discretion_real import training_projects
from fitting import DEVICE, SEED, batched, export_int8, fit, inputs, options
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ck_models.discretion import HEADS, READ_TOKENS, row
from ck_models.pieces import Row

LAYERS, EPOCHS, BATCH, RATE = 8, 3, 32, 2e-4
SMOOTHING = 0.02  # keeps a sure answer from outvoting the other models


class Reader(nn.Module):
    """Each token gets a score, and the highest count most: a private clause is not diluted by its sentence."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.body = Body(weights, LAYERS, 1, READ_TOKENS + 2)
        self.score = nn.Linear(self.body.width, len(HEADS))

    def forward(self, vectors: Tensor, marks: Tensor, padding: Tensor | None = None) -> Tensor:
        scores = self.score(self.body(vectors, marks, padding)).float()
        present = scores if padding is None else scores.masked_fill(padding[:, :, None], -1e4)
        pooled: Tensor = (scores * present.softmax(1)).sum(1, keepdim=True)
        return pooled


def loss(reader: Reader, batch: list[tuple[Example, Row]]) -> Tensor:
    labels, weights = (torch.from_numpy(part).to(DEVICE) for part in targets([example for example, _ in batch]))
    with torch.autocast(DEVICE.type, torch.bfloat16):
        logits = reader(*inputs([its_row for _, its_row in batch]))[:, 0]
    smooth = labels + SMOOTHING * (0.5 - labels)
    return binary_cross_entropy_with_logits(logits, smooth, weights)


if __name__ == "__main__":
    arguments = options(__doc__, "discretion.onnx", "the labelled projects")
    torch.manual_seed(SEED)
    chance, projects = random.Random(SEED), training_projects(arguments.data.resolve())
    batches = []
    for epoch in range(EPOCHS):
        examples = [(example, row(example.text)) for example in reading_set(projects, SEED + epoch)]
        chance.shuffle(examples)
        batches += batched(examples, BATCH, lambda pair: len(pair[1][0]), chance)
    print(len(batches), "batches,", sum(len(b) * len(b[-1][1][0]) for b in batches), "tokens")
    network = Reader(base_weights(arguments.base))
    fit(network, network.body, (partial(loss, network, batch) for batch in batches), len(batches), RATE)
    export_int8(network, arguments.out)
