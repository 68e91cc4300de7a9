"""Each checkout's skeleton, refreshed in the background after a start or an edit."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ck_crdt.thoughts import derived_id
from ck_extraction.redaction import redact
from ck_node.agents.events import HookEvent
from ck_node.machine import git
from ck_node.machine.worker import Worker
from ck_node.store import Store
from ck_retrieval.skeleton import Skeleton

KEPT_CHECKOUTS = 4  # in memory; another is parsed again when it is next used
OUTLINE_BYTES = 1600  # of the start block, at most
SETTLE_SECONDS = 3.0  # edits come in runs
SLICE_SECONDS = 2.0


class Skeletons:
    def __init__(self, store: Store) -> None:
        self._outlines = store.table("outlines")  # stored, so that the first start after a restart has one
        self._kept: dict[Path, Skeleton] = {}
        self._due: dict[Path, float] = {}
        self._lock = threading.Lock()
        self.listeners: Sequence[Callable[[], None]] = ()  # told when an outline has changed
        self.worker = Worker("skeletons", self._work)

    def of(self, root: Path) -> Skeleton:
        """As of its last refresh, which may be never: see its `ready`."""
        with self._lock:
            skeleton = self._kept[root] = self._kept.pop(root) if root in self._kept else Skeleton(root, git.files)
            if len(self._kept) > KEPT_CHECKOUTS:
                del self._kept[next(iter(self._kept))]
        return skeleton

    def fresh(self, root: Path, budget_seconds: float | None = None) -> Skeleton:
        """Refreshed now, so not for a hook."""
        skeleton = self.of(root)
        skeleton.refresh(budget_seconds)
        if not skeleton.ready:
            self.soon(root, 0)
        elif (outline := redact(skeleton.outline(budget=OUTLINE_BYTES))) != self.outline(root):
            self._outlines.put(_key(root), outline or None, sync=False)
            for listen in self.listeners:
                listen()
        return skeleton

    def outline(self, root: Path) -> str:
        """The most important files, with their main names."""
        return str(self._outlines.get(_key(root), ""))

    def soon(self, root: Path, seconds: float = SETTLE_SECONDS) -> None:
        with self._lock:
            self._due.setdefault(root, time.monotonic() + seconds)
        self.worker.wake()

    def on_hook(self, event: HookEvent) -> None:
        if event.project.root and event.text("tool_name") != "Read":
            self.soon(event.project.root)

    def _work(self) -> float | None:
        for root, due in list(self._due.items()):
            if due <= time.monotonic():
                del self._due[root]
                self.fresh(root, SLICE_SECONDS)
        return max(0.0, min(waits) - time.monotonic()) if (waits := list(self._due.values())) else None


def _key(root: Path) -> str:
    return derived_id(os.fsencode(root)).hex()
