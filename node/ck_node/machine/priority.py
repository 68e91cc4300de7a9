"""Hooks go first. All threads share one interpreter, so long loops step aside while an agent waits for an answer."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_PAUSE_SECONDS = 0.15  # for any one hook, so that one which waits for the loop's own lock cannot stall it
POLL_SECONDS = 0.005

_deadlines: dict[int, float] = {}  # by the thread that answers a hook


@contextmanager
def urgent() -> Iterator[None]:
    _deadlines[threading.get_ident()] = time.monotonic() + LONGEST_PAUSE_SECONDS
    try:
        yield
    finally:
        del _deadlines[threading.get_ident()]


def give_way() -> None:
    """Cheap enough for every turn of a loop. It waits once, so a stream of hooks slows the loop and never stops it.

    Keep it out of what a search reads: a hook does part of that on another thread, which would wait for the hook.
    """
    if _deadlines and threading.get_ident() not in (waiting := _deadlines.copy()):
        while any(_deadlines.get(hook) == until > time.monotonic() for hook, until in waiting.items()):
            time.sleep(POLL_SECONDS)
