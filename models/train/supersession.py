"""Trains the supersession cross-encoder and writes supersession.onnx.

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
from sklearn.metrics import average_precision_score
from supersession_pairs import REPLACES, Conversations, Pair, written_pairs
from supersession_sampling import Sampler
from torch import Tensor, nn
from transformers import BertModel

from ck_models.runtime import WEIGHTS
from ck_models.supersession import LABELS, SEGMENTS, PairTokenizer, Row, padded

BASE = "cross-encoder/ms-marco-MiniLM-L6-v2"
SEED = 7
STEPS = 1600
BATCH_PAIRS = 16
SORTED_BATCHES = 32  # batches drawn at once and grouped by length, so that little is padding
ENCODER_RATE = 1.2e-4
NEW_PARAMETER_RATE = 1e-3
WARMUP_SHARE = 0.06
SMOOTHING = 0.02


class Network(nn.Module):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.bert = BertModel.from_pretrained(
            base, add_pooling_layer=False, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
        embeddings = self.bert.embeddings
        # Every mark starts as its side's segment, so that the network starts as the pretrained one.
        sides = embeddings.token_type_embeddings.weight.detach().repeat(SEGMENTS // 2, 1)
        embeddings.token_type_embeddings = nn.Embedding.from_pretrained(sides, freeze=False)
        # Words that training never meets must stay comparable with those that it does.
        embeddings.word_embeddings.requires_grad_(False)
        self.head = nn.Linear(self.bert.config.hidden_size, len(LABELS))

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        states = self.bert(input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids).last_hidden_state
        weights = attention_mask.unsqueeze(-1).to(states.dtype)
        logits: Tensor = self.head((states * weights).sum(1) / weights.sum(1))
        return logits


def tensors(rows: Sequence[Row]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in padded(rows).items()}


def batches(sampler: Sampler, tokenizer: PairTokenizer) -> Iterator[list[tuple[Row, Pair]]]:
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


@torch.no_grad()
def average_precision(network: Network, tokenizer: PairTokenizer, pairs: Sequence[Pair]) -> float:
    rows = [tokenizer.row(pair.older, pair.newer) for pair in pairs]
    logits = torch.cat([network(**tensors(rows[start : start + 32])) for start in range(0, len(rows), 32)])
    return float(average_precision_score([pair.label == REPLACES for pair in pairs], logits.softmax(-1)[:, 0]))


def train(network: Network, sampler: Sampler, steps: int, checkpoint: Path | None, seconds: float) -> None:
    """Goes on from `checkpoint` if it exists, and saves there. Pausing after `seconds` does not change the result."""
    new = [*network.head.parameters(), network.bert.embeddings.token_type_embeddings.weight]
    rest = [p for p in network.parameters() if p.requires_grad and all(p is not other for other in new)]
    optimizer = torch.optim.AdamW([{"params": rest}, {"params": new}], betas=(0.9, 0.98), fused=True)
    tokenizer, done, average, started = PairTokenizer(), 0, 1.0, time.monotonic()
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["steps"]
    for step, batch in zip(range(steps), batches(sampler, tokenizer), strict=False):
        if step < done:
            continue
        scale = min((step + 1) / (WARMUP_SHARE * steps), (steps - step) / ((1 - WARMUP_SHARE) * steps))
        for group, rate in zip(optimizer.param_groups, (ENCODER_RATE, NEW_PARAMETER_RATE), strict=True):
            group["lr"] = rate * scale
        loss = loss_of(network(**tensors([row for row, _ in batch])), [pair for _, pair in batch])
        loss.backward()
        nn.utils.clip_grad_norm_(rest + new, 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        average += (loss.item() - average) / 50
        done, elapsed = step + 1, time.monotonic() - started
        if done % 100 == 0 or elapsed > seconds:
            print(f"step {done} of {steps}: loss {average:.3f}, {elapsed:.0f} s", flush=True)
        if elapsed > seconds:
            break
    if checkpoint:
        state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "steps": done}
        torch.save(state, checkpoint)
    print(f"development average precision {average_precision(network, tokenizer, written_pairs('development')):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds conversations/")
    parser.add_argument("--out", type=Path, default=WEIGHTS / "supersession.onnx")
    parser.add_argument("--base", default=BASE, help="a BERT model with the uncased vocabulary")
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
    network, sampler = Network(options.base), Sampler(Conversations(options.data), SEED)
    train(network, sampler, options.steps, options.checkpoint, options.seconds)
    tokenizer = PairTokenizer()
    example = tensors([tokenizer.row("one", "two"), tokenizer.row("a longer text", "and another")])
    export_int8(network, example, {"logits": {0: "batch"}}, options.out)


if __name__ == "__main__":
    main()
