"""Clocks and gauges that the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def milliseconds(work: Callable[[T], object], inputs: Iterable[T]) -> list[float]:
    taken = []
    for given in inputs:
        began = time.perf_counter()
        work(given)
        taken.append((time.perf_counter() - began) * 1000)
    return taken


def spread(taken: list[float]) -> dict[str, float]:
    ordered = sorted(taken)
    return {"median_ms": round(statistics.median(ordered), 2), "p99_ms": round(ordered[len(ordered) * 99 // 100], 2)}


def resident_mb(pid: int, field: str = "VmRSS") -> int:
    """Linux only."""
    lines = Path(f"/proc/{pid}/status").read_text().split("\n")
    return round(next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6)


def cpu_seconds(pid: int) -> float:
    """Of all a process's threads, by the clock that Linux keeps for it."""
    return time.clock_gettime(~pid << 3 | 2)


def await_quiet(pid: int) -> None:
    """Until a daemon has done what a start or a write leaves to the background."""
    used = -1.0
    while (now := cpu_seconds(pid)) - used > 0.02:
        used = now
        time.sleep(1)


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
