"""Writes the salience model's networks as ONNX."""

import tempfile
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from salience_judge import Judge
from salience_reader import Reader

from ck_models.salience import END, JUDGE, READER, START, UNKNOWN, Line, packed

OPSET = 17


def export_reader(reader: Reader, folder: Path) -> None:
    given = packed([([START, UNKNOWN, END], Line("", "user"))] * 2)
    axes = {"ids": [1], "places": [1], "members": [1, 2], "marks": [1]}
    with tempfile.TemporaryDirectory() as scratch:
        full = Path(scratch) / READER
        _export(reader, {name: torch.from_numpy(one) for name, one in given.items()}, axes, full)
        # Full-range weights saturate the 16-bit accumulators of x86 processors that lack VNNI.
        small = folder / READER
        quantize_dynamic(full, small, ["MatMul"], weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)


def export_judge(judge: Judge, folder: Path) -> None:
    given = {name: torch.zeros(1, 2, width) for name, width in judge.widths.items()}
    _export(judge, given, {name: [1] for name in given}, folder / JUDGE)


def _export(network: torch.nn.Module, given: dict[str, torch.Tensor], free: dict[str, list[int]], path: Path) -> None:
    torch.onnx.export(
        network.eval(),
        tuple(given.values()),
        str(path),
        input_names=list(given),
        dynamic_axes={name: {axis: f"{name}{axis}" for axis in axes} for name, axes in free.items()},
        opset_version=OPSET,
        dynamo=False,
    )
