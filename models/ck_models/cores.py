"""Independent runs of a model, on several cores. Each stays a run of its own, so no result changes.

ONNX Runtime works without the interpreter's lock. Its own threads gain little on inputs this short.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

HELPING_THREADS = min(3, max(1, (os.cpu_count() or 1) // 2))  # a larger machine keeps cores free for its owner

_helpers = ThreadPoolExecutor(HELPING_THREADS, "models")


def side_by_side(run: Callable[[T], R], inputs: Sequence[T]) -> list[R]:
    """In the order given. The caller starts at the front and helpers at the back, so it never waits in their queue."""
    offered = [_helpers.submit(copy_context().run, run, one) for one in inputs[:0:-1]][::-1]
    try:
        first = [run(one) for one in inputs[:1]]
        return first + [run(one) if o.cancel() else o.result() for one, o in zip(inputs[1:], offered, strict=True)]
    finally:
        for offer in offered:
            offer.cancel()
