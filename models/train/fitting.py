"""What training the discretion and supersession networks has in common: options, batches, the loop and the export."""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from deberta import Body
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from ck_models.pieces import END, START, Row, pieces
from ck_models.runtime import WEIGHTS

SEED = 7
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WARM_UP = 0.06  # share of the steps; the rate then falls to zero
LAYER_DECAY = 0.9  # each layer's rate, as a share of the one above
NEW_PARAMETER_RATE = 1e-3
SORTED_BATCHES = 16  # batches drawn at once and grouped by length, so that little is padding
OPSET = 17

Example = TypeVar("Example")


def options(
    description: str | None, weights: str, data: str = "conversations/ and unlabelled-turns.jsonl"
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=f"the folder that holds {data}")
    parser.add_argument("--out", type=Path, default=WEIGHTS / weights)
    parser.add_argument("--base", type=Path, help="the base model's safetensors file (default: from the hub)")
    return parser.parse_args()


def inputs(rows: Sequence[Row]) -> tuple[Tensor, Tensor, Tensor]:
    """The vectors, marks and padding that a `Body` takes."""
    ids, marks = np.zeros((2, len(rows), max(len(ids) for ids, _ in rows)), np.int64)
    for index, (its_ids, its_marks) in enumerate(rows):
        ids[index, : len(its_ids)], marks[index, : len(its_ids)] = its_ids, its_marks
    vectors, marked, padding = (torch.tensor(array).to(DEVICE) for array in (pieces().vectors[ids], marks, ids == 0))
    return vectors, marked, padding


def batched(
    examples: Sequence[Example], size: int, length: Callable[[Example], int], rng: random.Random
) -> Iterator[list[Example]]:
    for start in range(0, len(examples), size * SORTED_BATCHES):
        some = sorted(examples[start : start + size * SORTED_BATCHES], key=length)
        starts = range(0, len(some), size)
        yield from (some[at : at + size] for at in rng.sample(starts, len(starts)))


def fit(network: nn.Module, body: Body, losses: Iterable[Callable[[], Tensor]], steps: int, rate: float) -> None:
    """One step for each loss. `rate` is the top layer's."""
    groups = [{"params": layer.parameters(), "lr": rate * LAYER_DECAY**d} for d, layer in enumerate(body.layers[::-1])]
    pretrained = {id(parameter) for parameter in body.layers.parameters()}
    new = [parameter for parameter in network.parameters() if id(parameter) not in pretrained]
    network.to(DEVICE).train()
    optimiser = torch.optim.AdamW([*groups, {"params": new, "lr": NEW_PARAMETER_RATE}], betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: float(np.interp(step, [-1, WARM_UP * steps, steps], [0, 1, 0]))
    )
    began, recent = time.monotonic(), []
    for step, loss_of in enumerate(losses, 1):
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda"):
            loss = loss_of()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        recent.append(loss.detach())
        if len(recent) > steps // 10 or step == steps:
            print(f"step {step} of {steps}: loss {sum(recent) / len(recent):.3f}, {time.monotonic() - began:.0f} s")
            recent = []
    network.eval()


def averaged(networks: Sequence[nn.Module]) -> nn.Module:
    """The mean of runs from one starting point: part of an ensemble's gain at no cost (Wortsman et al., 2022)."""
    states = [network.cpu().state_dict() for network in networks]
    networks[0].load_state_dict({name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]})
    return networks[0]


def export_int8(network: nn.Module, path: Path) -> None:
    """Writes `network` as ONNX with 8-bit weights. It takes one row, with no padding."""
    example = tuple(map(torch.tensor, pieces().feed([START, END, END], [0, 0, 0]).values()))
    with tempfile.TemporaryDirectory() as folder:
        full = Path(folder) / "full.onnx"
        torch.onnx.export(
            network.cpu().eval(),
            example,
            str(full),
            input_names=["vectors", "marks"],
            output_names=["logits"],
            dynamic_axes={"vectors": {1: "tokens"}, "marks": {1: "tokens"}, "logits": {1: "rows"}},
            opset_version=OPSET,
            dynamo=False,
        )
        # Full-range weights saturate the 16-bit accumulators of x86 processors that lack VNNI.
        small = path.with_name(path.name + ".part")
        quantize_dynamic(full, small, ["MatMul"], weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)
        small.replace(path)
