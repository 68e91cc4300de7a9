"""Turns a trained torch module into the ONNX file that ships."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

OPSET = 17


def export_int8(
    module: torch.nn.Module,
    example: Mapping[str, torch.Tensor],
    outputs: Mapping[str, Mapping[int, str]],
    path: Path,
) -> None:
    """Writes `module` with 8-bit weights, embeddings included.

    `example` holds the arguments of `forward` in order, each shaped (batch, tokens); give it some padding if there
    is a mask, or the trace may leave the mask out. `outputs` names each result and its dynamic axes.
    """
    axes = {name: {0: "batch", 1: "tokens"} for name in example} | {name: dict(a) for name, a in outputs.items()}
    with tempfile.TemporaryDirectory() as folder:
        full = Path(folder) / "full.onnx"
        torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            str(full),
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
        # Full-range weights saturate the 16-bit accumulators of x86 processors that lack VNNI.
        small = path.with_name(path.name + ".part")
        quantize_dynamic(full, small, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)
        small.replace(path)
