"""Makes the supersession weights: `python models/train/supersession.py DATA`. See docs/models/supersession.md.

Run it again after an interruption, and it goes on from its last checkpoint.
"""

import argparse
import hashlib
import json
import pickle
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from fitting import export_int8
from supersession_contrasts import Contrasts
from supersession_glosses import write_glosses
from supersession_network import Network, from_onnx
from supersession_pairs import ENDS, Conversations, Label, Pair
from supersession_phrasing import write_phrasing
from supersession_projects import LONGEST_CHARS, at_odds, invented_pasts, labelled, read_projects, repeated, standing
from supersession_statements import Statements
from supersession_typed import Typed

from ck_models.phrasing import phrasing
from ck_models.pieces import TOKENIZER, VECTORS, Row, pieces
from ck_models.runtime import WEIGHTS
from ck_models.supersession import LABELS, PairTokenizer

START = "131375f"  # the commit whose network and vocabulary training starts from
NETWORK, RECORD = "supersession.onnx", "supersession.json"
SEED = 7
PAIRS = 33_000
BATCH_TOKENS = 1200
SORTED_PAIRS = 1000  # drawn at once and grouped by length, so that little is padding
FROZEN_LAYERS = 4
RATE, HEAD_RATE = 1e-4, 5e-4
LAYER_DECAY = 0.9  # each layer's rate, as a share of the one above
WARM_UP = 0.05  # share of the steps; the rate then falls to zero
SMOOTHING = 0.01
CHECKPOINT_STEPS = 100

Batch = list[tuple[Row, Label]]


def released(name: str) -> bytes:
    command = ["git", "-C", str(Path(__file__).parent), "show", f"{START}:models/ck_models/weights/{name}"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def prepare(data: Path, out: Path) -> tuple[list[Batch], dict[str, object]]:
    """Writes all but the network, and returns its batches with an account of them."""
    for name in (TOKENIZER, VECTORS):
        (out / name).write_bytes(released(name))
    write_glosses(out)
    projects, rng = read_projects(data), random.Random(SEED)
    write_phrasing(projects, out, SEED)
    words, typed, tokenizer = phrasing(out), Typed(SEED), PairTokenizer(out)
    marked = [pair for project in projects for pair in labelled(project)]
    pools = {
        "real endings": (4, [pair for pair in marked if pair.label <= ENDS]),
        "real near misses": (2, [pair for pair in marked if not pair.label <= ENDS]),
        "standing memories and later news": (8, [p for project in projects for p in standing(project, words)]),
        "memories side by side": (3, [p for project in projects for p in repeated(project, words)]),
        "standing memories that sound at odds": (3, [p for project in projects for p in at_odds(project, words)]),
        "real neighbours": (3, Conversations(data).pairs("train")),
        "real reports with an invented past": (5, [p for one in projects for p in invented_pasts(one, words, SEED)]),
    }
    sources: dict[str, tuple[int, Callable[[], Pair]]] = {
        "statements": (19, Statements(SEED).draw),
        "statements as typed": (4, typed.reworded),
        "typed families": (10, partial(typed.family, "en")),
        "typed families in other languages": (3, partial(typed.family, "other-languages")),
        "families of work and reports": (6, partial(typed.family, "work")),
        "typed frames": (7, typed.english),
        "typed frames in other languages": (9, typed.foreign),
        "contrasts": (14, Contrasts(SEED).draw),
    }
    sizes = {}
    for name, (share, pairs) in pools.items():
        short = [pair for pair in pairs if len(pair.older + pair.newer) <= 1.5 * LONGEST_CHARS]
        sources[name], sizes[name] = (share, partial(rng.choice, short)), len(short)
    names = rng.choices(list(sources), [share for share, _ in sources.values()], k=PAIRS)
    pairs = [sources[name][1]() for name in names]
    batches = _batches(pairs, tokenizer, rng)
    rows = [(row, sorted(label)) for batch in batches for row, label in batch]
    return batches, {
        "projects": [project.name for project in projects],
        "shares": {name: share for name, (share, _) in sources.items()},
        "different real pairs": sizes,
        "pairs": len(rows),
        "tokens": sum(len(row[0]) for row, _ in rows),
        "sha256 of the rows": hashlib.sha256(repr(rows).encode()).hexdigest(),
    }


def _batches(pairs: Sequence[Pair], tokenizer: PairTokenizer, rng: random.Random) -> list[Batch]:
    rows = [(tokenizer.row(pair.older, pair.newer), pair.label) for pair in pairs]
    return [batch for at in range(0, len(rows), SORTED_PAIRS) for batch in _batched(rows[at : at + SORTED_PAIRS], rng)]


def _batched(rows: Batch, rng: random.Random) -> list[Batch]:
    batches: list[Batch] = [[]]
    for row, label in sorted(rows, key=lambda example: len(example[0][0])):
        if (len(batches[-1]) + 1) * len(row[0]) > BATCH_TOKENS:
            batches.append([])
        batches[-1].append((row, label))
    return rng.sample(batches, len(batches))


def loss_of(network: Network, batch: Batch, out: Path) -> torch.Tensor:
    """Cross-entropy of the probability given to all of a pair's right relations together, summed over the pairs."""
    ids, marks = np.zeros((2, len(batch), len(batch[-1][0][0])), np.int64)
    for index, ((its_ids, its_marks), _) in enumerate(batch):
        ids[index, : len(its_ids)], marks[index, : len(its_ids)] = its_ids, its_marks
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        logits = network(*map(torch.tensor, (pieces(out).vectors[ids], marks, ids == 0)))
    wrong = torch.tensor([[name not in label for name in LABELS] for _, label in batch])
    logs: torch.Tensor = logits.float().log_softmax(-1)
    return -((1 - SMOOTHING) * logs.masked_fill(wrong, -torch.inf).logsumexp(-1) + SMOOTHING * logs.mean(-1)).sum()


def train(batches: Sequence[Batch], checkpoint: Path, out: Path, until: float) -> Network | None:
    """None if the time ran out. Nothing here is random, so an interruption does not change the result."""
    network = from_onnx(released(NETWORK)).requires_grad_(False)
    parts = [
        (layer, RATE * LAYER_DECAY**depth) for depth, layer in enumerate(network.body.layers[FROZEN_LAYERS:][::-1])
    ]
    parts += [(network.pooler, RATE), (network.head, HEAD_RATE)]
    groups = [{"params": part.requires_grad_().parameters(), "peak": rate} for part, rate in parts]
    optimiser, done, recent = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True), 0, []
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for step, batch in enumerate(batches[done:], done + 1):
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * float(np.interp(step / len(batches), [0, WARM_UP, 1], [0, 1, 0]))
        loss = loss_of(network, batch, out) * len(batches) / PAIRS
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        optimiser.zero_grad()
        recent.append(loss.item())
        if (late := time.monotonic() > until) or step % CHECKPOINT_STEPS == 0 or step == len(batches):
            torch.save((step, network.state_dict(), optimiser.state_dict()), checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            print(f"step {step} of {len(batches)}: loss {np.mean(recent):.3f}", flush=True)
            recent = []
        if late and step < len(batches):
            return None
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds conversations/ and projects/")
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="a folder")
    parser.add_argument("--work", type=Path, default=Path("build/supersession"), help="delete it to start afresh")
    parser.add_argument("--seconds", type=float, default=np.inf, help="stop after this long, with exit status 3")
    options = parser.parse_args()
    until, prepared = time.monotonic() + options.seconds, options.work / "batches.pickle"
    for folder in (options.out, options.work):
        folder.mkdir(parents=True, exist_ok=True)
    if not prepared.exists():
        prepared.with_suffix(".part").write_bytes(pickle.dumps(prepare(options.data, options.out)))
        prepared.with_suffix(".part").replace(prepared)
    batches, account = pickle.loads(prepared.read_bytes())
    if not (network := train(batches, options.work / "checkpoint.pt", options.out, until)):
        sys.exit(3)
    export_int8(network, options.out / NETWORK)
    recipe = {"start": START, "seed": SEED, "steps": len(batches), "rate": RATE, "frozen layers": FROZEN_LAYERS}
    digest = hashlib.sha256((options.out / NETWORK).read_bytes()).hexdigest()
    (options.out / RECORD).write_text(
        json.dumps({"sha256": digest, "recipe": recipe, "data": account}, indent=1) + "\n"
    )


if __name__ == "__main__":
    main()
