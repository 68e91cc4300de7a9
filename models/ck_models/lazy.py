"""Models that are loaded on first use and let go when idle."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any, Generic, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_all: "WeakSet[Lazy[Any]]" = WeakSet()
_keeping = ContextVar("keeping", default=False)


class Lazy(Generic[T]):
    """Safe to call from several threads. Whoever holds the model may go on using it after it was let go."""

    def __init__(self, load: Callable[[], T]) -> None:
        self._load, self._loading = load, Lock()
        self._model: T | None = None
        self._used, self._kept = 0.0, False
        _all.add(self)

    def get(self) -> T:
        with self._loading:
            if self._model is None:
                self._model = self._load()
            self._used, self._kept = time.monotonic(), self._kept or _keeping.get()
            return self._model

    def release(self, idle_seconds: float) -> bool:
        with self._loading:
            if idle := self._model is not None and not self._kept and time.monotonic() - self._used >= idle_seconds:
                self._model = None
            return idle


@contextmanager
def keeping() -> Iterator[None]:
    """For work that cannot wait for a load: what it uses stays loaded from then on."""
    token = _keeping.set(True)
    try:
        yield
    finally:
        _keeping.reset(token)


def release_idle(seconds: float) -> bool:
    """Whether any model was let go."""
    return sum(lazy.release(seconds) for lazy in list(_all)) > 0
