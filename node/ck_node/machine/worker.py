"""A background thread that does one job when it is woken, and at intervals."""

import logging
import threading
from collections.abc import Callable

from ck_node.machine.errors import CkError

log = logging.getLogger(__name__)

RETRY_SECONDS = 30


class Worker:
    """`job` returns the seconds until it should run again, or None to sleep until woken. It runs once at the start."""

    def __init__(self, name: str, job: Callable[[], float | None]) -> None:
        self._job = job
        self._woken = threading.Event()
        self.stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Waits only briefly: every job can be cut off at any point, as by a crash."""
        self.stopping.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(2)

    def _run(self) -> None:
        while not self.stopping.is_set():
            self._woken.clear()
            try:
                pause = self._job()
            except Exception as error:
                pause = RETRY_SECONDS
                if isinstance(error, CkError):
                    log.warning("%s: %s", self._thread.name, error)
                else:
                    log.exception("%s failed", self._thread.name)
            self._woken.wait(pause)
