"""Trains the supersession cross-encoder and writes supersession.onnx and its tokenizer.

python models/train/supersession.py DATA
"""

import argparse
import math
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from export import export_int8
from supersession_network import Network, write_tokenizer
from supersession_pairs import Conversations, Pair
from supersession_sampling import Sampler
from torch import Tensor, nn

from ck_models.runtime import WEIGHTS
from ck_models.supersession import LABELS, TOKENIZER, PairTokenizer, Row, padded, plain

SEED = 7
STEPS = 1450
BATCH_PAIRS = 16
SORTED_BATCHES = 16  # batches drawn at once and grouped by length, so that little is padding
ENCODER_RATE = 1e-4
NEW_PARAMETER_RATE = 1e-3
WARMUP_STEPS = 30
DECAY_SHARE = 0.6  # the rate is level until this share of the steps is left, and then falls to zero
SMOOTHING = 0.02

Batch = list[tuple[Row, Pair]]


def tensors(rows: Sequence[Row]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in padded(rows).items()}


def batches(sampler: Sampler, tokenizer: PairTokenizer) -> Iterator[Batch]:
    order = random.Random(SEED)
    while True:
        pairs = [sampler.draw() for _ in range(BATCH_PAIRS * SORTED_BATCHES)]
        rows = sorted(((tokenizer.row(p.older, p.newer), p) for p in pairs), key=lambda row: len(row[0][0]))
        for start in order.sample(range(0, len(rows), BATCH_PAIRS), SORTED_BATCHES):
            yield rows[start : start + BATCH_PAIRS]


def loss_of(logits: Tensor, pairs: Sequence[Pair]) -> Tensor:
    """Cross-entropy of the probability given to all of a pair's right relations together."""
    wrong = torch.tensor([[name not in pair.label for name in LABELS] for pair in pairs])
    logs = logits.log_softmax(-1)
    return -(1 - SMOOTHING) * logs.masked_fill(wrong, -torch.inf).logsumexp(-1).mean() - SMOOTHING * logs.mean()


def train(network: Network, stream: Iterator[Batch], steps: int, checkpoint: Path | None, seconds: float) -> int:
    """Goes on from `checkpoint` if it exists, and saves there. Returns the steps done, fewer if `seconds` ran out."""
    new = [*network.head.parameters(), network.marks.weight]
    rest = [p for p in network.parameters() if p.requires_grad and all(p is not other for other in new)]
    optimizer = torch.optim.AdamW([{"params": rest}, {"params": new}], betas=(0.9, 0.98), fused=True)
    done, average, started = 0, 1.0, time.monotonic()
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["steps"]
    for step, batch in zip(range(steps), stream, strict=False):
        if step < done:
            continue
        scale = min((step + 1) / WARMUP_STEPS, 1, (steps - step) / (DECAY_SHARE * steps))
        for group, rate in zip(optimizer.param_groups, (ENCODER_RATE, NEW_PARAMETER_RATE), strict=True):
            group["lr"] = rate * scale
        loss = loss_of(network(**tensors([row for row, _ in batch])), [pair for _, pair in batch])
        loss.backward()
        nn.utils.clip_grad_norm_(rest + new, 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        average += (loss.item() - average) / 25
        done, elapsed = step + 1, time.monotonic() - started
        if done % 25 == 0 or elapsed > seconds:
            print(f"step {done} of {steps}: loss {average:.3f}, {elapsed:.0f} s", flush=True)
        if elapsed > seconds:
            break
    if checkpoint:
        state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "steps": done}
        torch.save(state, checkpoint)
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds conversations/")
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="the folder for the weights and the tokenizer")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--checkpoint", type=Path, help="go on from this file if it exists, and save to it")
    parser.add_argument(
        "--seconds", type=float, default=math.inf, help="pause after this long, to go on later from the checkpoint"
    )
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()

    torch.manual_seed(SEED)
    torch.set_flush_denormal(True)
    torch.set_num_threads(options.threads)
    sampler = Sampler(Conversations(options.data), SEED)
    network = Network(write_tokenizer(map(plain, sampler.texts()), options.out / TOKENIZER))
    tokenizer = PairTokenizer(options.out / TOKENIZER)
    if train(network, batches(sampler, tokenizer), options.steps, options.checkpoint, options.seconds) < options.steps:
        return
    example = tensors([tokenizer.row("one", "two"), tokenizer.row("a longer text", "and another")])
    export_int8(network, example, {"logits": {0: "batch"}}, options.out / "supersession.onnx")


if __name__ == "__main__":
    main()
