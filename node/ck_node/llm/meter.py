"""The meter: requests and tokens by day (UTC) and purpose. It is stored, so a restart does not lift the cap."""

import threading
import time
from collections import Counter

from ck_node.store import Store

KEPT_DAYS = 31


class Meter:
    def __init__(self, store: Store) -> None:
        self._clock, self._days = store.clock, store.table("llm meter")
        self._lock = threading.RLock()

    def today(self) -> str:
        return time.strftime("%Y-%m-%d", time.gmtime(self._clock()))

    def used(self, day: str) -> int:
        return sum(row.get("input", 0) + row.get("output", 0) for row in self._days.get(day, {}).values())

    def reserve(self, day: str, purpose: str, sent: int, most_back: int, cap: int) -> bool:
        """Count a request at its dearest before it is made, so that requests at the same time cannot pass the cap."""
        with self._lock:
            if allowed := self.used(day) + sent + most_back <= cap:
                self.add(day, purpose, requests=1, input=sent, output=most_back)
            return allowed

    def add(self, day: str, purpose: str, **amounts: int) -> None:
        with self._lock:
            if not (purposes := self._days.get(day, {})):
                for old in list(self.days())[: 1 - KEPT_DAYS]:
                    self._days.put(old, None, sync=False)
            counts = Counter(purposes.get(purpose, {}))
            counts.update(amounts)
            self._days.put(day, purposes | {purpose: counts}, sync=False)

    def days(self) -> dict[str, dict[str, dict[str, int]]]:
        """Oldest first."""
        return dict(self._days.items())
