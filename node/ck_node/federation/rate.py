"""Pacing what a peer sends."""

import asyncio
import time


class Rate:
    """Delays what comes too fast, after a burst of one second's worth. To reject would make two nodes disagree."""

    def __init__(self, per_second: float) -> None:
        self._per_second, self._paid_until = per_second, 0.0

    def delay(self, amount: float, now: float) -> float:
        self._paid_until = max(self._paid_until, now - 1) + amount / self._per_second
        return max(0.0, self._paid_until - now)

    async def spend(self, amount: float = 1) -> None:
        if delay := self.delay(amount, time.monotonic()):
            await asyncio.sleep(delay)
