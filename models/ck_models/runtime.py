"""The one place that opens an ONNX session, so that telemetry is off and threads and memory are capped for all."""

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

import onnxruntime

WEIGHTS = Path(__file__).parent / "weights"


class ModelError(Exception):
    """A model cannot be fetched or loaded. The message says why."""


def open_session(path: Path, threads: int = 1) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # the arena never gives back what its largest batch took
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise ModelError(f"cannot load {path.name}: {' '.join(str(error).split())[:200]}") from error
