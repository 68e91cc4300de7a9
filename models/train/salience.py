"""Trains the salience model: `python models/train/salience.py DATA`. The card is docs/models/salience.md."""

import argparse
import random
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from export import export_int8
from salience_data import Mark, loose_turns, plain, synthetic, transcripts
from torch.nn import functional
from transformers import AutoModel

from ck_models.runtime import WEIGHTS
from ck_models.salience import KINDS, LABELS, LEAD, WINDOW_TOKENS, Line, Packer, Window

BASE = "sentence-transformers/all-MiniLM-L6-v2"
SEED = 7
EPOCHS = 2  # and then a short one, to cool down
COOL_DOWN_LOOSE = 6  # the cool-down reads one in this many of the loose conversations
PLAIN_REPEATS = 2
BATCH_TOKENS = 1500
PEAK_RATE = 2e-4  # of the top layer
LAYER_DECAY = 0.85
FROZEN_LAYERS = 1
WARM_UP_STEPS = 76
LATE_RATE = 0.53  # share of the peak rate at which the cool-down starts
EMPTY_WINDOWS = {"transcripts": 0.8, "loose": 0.3, "invented": 1.0}  # share of windows without a memory, per epoch
SPLICED = 0.06  # share of real sentences of users that an invented one is put after
SHORT_SENTENCES = 2  # a conversation this short is one window
WEIGHT = {"noise": 1.0, "maybe": 0.6} | dict.fromkeys(KINDS, 1.5)

Labelled = list[tuple[Line, Mark]]


class Tagger(torch.nn.Module):
    """Logits for each token. A sentence's are the mean over its tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(
            BASE, add_pooling_layer=False, attn_implementation="eager", attention_probs_dropout_prob=0.0
        )
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, LEAD + 1)
        # The loose turns were labelled more strictly than the rest. Row 1 takes up the difference, and does not ship.
        self.offsets = torch.nn.Embedding(2, LEAD + 1, padding_idx=0)
        torch.nn.init.zeros_(self.offsets.weight)

    def forward(self, ids: torch.Tensor, types: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        hidden = self.encoder.embeddings(input_ids=ids, token_type_ids=types)
        bias = (mask[:, None, None, :].float() - 1) * 1e4
        for layer in self.encoder.encoder.layer:
            hidden = layer(hidden, bias)
        return self.head(hidden)


@dataclass(frozen=True)
class Example:
    window: Window
    labels: list[str]
    leads: list[bool | None]
    source: str


def examples(labelled: Labelled, packer: Packer, rng: random.Random, source: str) -> list[Example]:
    """The windows of one conversation. Their boundaries fall elsewhere each time."""
    lines = [line for line, _ in labelled]
    first_tokens = rng.randint(16, WINDOW_TOKENS) if len(lines) > SHORT_SENTENCES else WINDOW_TOKENS
    chosen = []
    for window in packer.windows(lines, [packer.tokens(line) for line in lines], first_tokens):
        marks = [mark for _, mark in labelled[window.first : window.first + len(window.spans)]]
        if any(mark.label in KINDS for mark in marks) or rng.random() < EMPTY_WINDOWS[source]:
            chosen.append(Example(window, [mark.label for mark in marks], [mark.lead for mark in marks], source))
    return chosen


def epoch_of(sources: dict[str, list[Labelled]], packer: Packer, rng: random.Random) -> list[Example]:
    """Invented sentences of users are also shown alone and amid real talk, so that no rule depends on its setting."""
    invented = [(line, mark) for labelled in sources["invented"] for line, mark in labelled]
    prompts = [(replace(line, opens_turn=True, opens_line=True), m) for line, m in invented if line.speaker == "user"]
    replies = [(line, m) for line, m in invented if line.speaker == "final" and line.opens_turn and m.label == "noise"]
    epoch = []
    for prompt in prompts:
        epoch += examples([prompt, *rng.sample(replies, rng.randint(0, 1))], packer, rng, "invented")
    for source, conversations in sources.items():
        for labelled in conversations:
            mixed = []
            for line, mark in labelled:
                mixed.append((line, mark))
                if source != "invented" and line.speaker == "user" and rng.random() < SPLICED:
                    extra, its_mark = rng.choice(prompts)
                    mixed.append((replace(extra, opens_turn=False, opens_line=rng.random() < 0.5), its_mark))
            epoch += examples(mixed, packer, rng, source)
    return epoch


def batches(epoch: list[Example], rng: random.Random) -> list[list[Example]]:
    rng.shuffle(epoch)
    grouped: list[list[Example]] = [[]]
    for example in sorted(epoch, key=lambda example: len(example.window.ids)):
        if (len(grouped[-1]) + 1) * len(example.window.ids) > BATCH_TOKENS:
            grouped.append([])
        grouped[-1].append(example)
    rng.shuffle(grouped)
    return grouped


def tensors(batch: list[Example]) -> dict[str, torch.Tensor]:
    def padded(rows: list[list[int]]) -> torch.Tensor:
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)

    ids = padded([example.window.ids for example in batch])
    return {"ids": ids, "types": padded([example.window.types for example in batch]), "mask": (ids > 0).long()}


def loss_of(model: Tagger, batch: list[Example]) -> torch.Tensor:
    offsets = model.offsets(torch.tensor([int(example.source == "loose") for example in batch]))
    by_token = model(**tensors(batch)) + offsets[:, None]
    logits = torch.stack([row[a:b].mean(0) for row, e in zip(by_token, batch, strict=True) for a, b in e.window.spans])
    labels = torch.tensor([LABELS.index(label) for example in batch for label in example.labels])
    logs = logits[:, :LEAD].log_softmax(1)
    # Whether it is a memory matters more than which kind, so that question is also asked by itself.
    coarse = torch.cat([logs[:, :2], logs[:, 2:].logsumexp(1, keepdim=True)], 1)
    each = functional.nll_loss(logs, labels, reduction="none")
    each = each + functional.nll_loss(coarse, labels.clamp(max=2), reduction="none")
    loss = (each * torch.tensor([WEIGHT[label] for label in LABELS])[labels]).sum() / 2
    leads = [lead for example in batch for lead in example.leads]
    if known := [i for i, lead in enumerate(leads) if lead is not None]:
        wanted = torch.tensor([float(bool(leads[i])) for i in known])
        loss = loss + 0.3 * functional.binary_cross_entropy_with_logits(logits[known, LEAD], wanted, reduction="sum")
    return loss / len(labels)


def optimiser_for(model: Tagger) -> torch.optim.Optimizer:
    model.encoder.embeddings.requires_grad_(False)
    layers = model.encoder.encoder.layer
    layers[:FROZEN_LAYERS].requires_grad_(False)
    groups = [
        {"params": model.head.parameters(), "lr": 10 * PEAK_RATE},
        {"params": model.offsets.parameters(), "lr": 100 * PEAK_RATE},
    ]
    for depth, layer in enumerate(reversed(layers[FROZEN_LAYERS:])):
        groups.append({"params": layer.parameters(), "lr": PEAK_RATE * LAYER_DECAY**depth})
    return torch.optim.AdamW(groups, weight_decay=0.01, fused=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds conversations/ and unlabelled-turns.jsonl")
    parser.add_argument("--out", type=Path, default=WEIGHTS / "salience.onnx")
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--checkpoint", type=Path, help="stop after each epoch, and go on from this file")
    arguments = parser.parse_args()

    torch.manual_seed(SEED)
    rng, packer, model = random.Random(SEED), Packer(), Tagger()
    read = {
        "transcripts": transcripts(arguments.data, "train"),
        "loose": loose_turns(arguments.data),
        "invented": synthetic("train"),
    }
    sources = {name: [[(said.line, mark) for said, mark in c.labelled()] for c in some] for name, some in read.items()}
    epochs = [batches(epoch_of(sources, packer, rng), rng) for _ in range(arguments.epochs)]
    steps = sum(map(len, epochs))
    sources["loose"] = sources["loose"][::COOL_DOWN_LOOSE]
    sources["invented"] += [[(said.line, mark)] for said, mark in plain().labelled()] * PLAIN_REPEATS
    epochs.append(batches(epoch_of(sources, packer, rng), rng))
    optimiser = optimiser_for(model)
    knots = [-1, WARM_UP_STEPS, steps, steps + len(epochs[-1])], [0, 1, LATE_RATE, 0]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: float(np.interp(step, *knots)))
    parts, done = {"model": model, "optimiser": optimiser, "schedule": schedule}, 0
    if arguments.checkpoint and arguments.checkpoint.exists():
        saved = torch.load(arguments.checkpoint)
        done = saved["done"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    for number, epoch in enumerate(epochs[done:], done + 1):
        torch.manual_seed(SEED + number)
        model.train()
        began, total = time.monotonic(), 0.0
        for step, batch in enumerate(epoch, 1):
            loss = loss_of(model, batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            total += loss.item()
            if step % 25 == 0:
                seconds = time.monotonic() - began
                print(
                    f"epoch {number}, step {step} of {len(epoch)}: loss {total / step:.3f}, {seconds:.0f} s", flush=True
                )
        if arguments.checkpoint:
            torch.save(
                {name: part.state_dict() for name, part in parts.items()} | {"done": number}, arguments.checkpoint
            )
            break
    export_int8(model, tensors(epochs[0][0]), {"logits": {0: "batch", 1: "tokens"}}, arguments.out)


if __name__ == "__main__":
    main()
