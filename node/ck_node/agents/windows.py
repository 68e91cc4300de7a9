"""What ck-node knows of each agent's context window. It holds ids and hashes, never text, and outlives a restart."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from ck_crdt.thoughts import derived_id
from ck_node.agents import lines
from ck_node.agents.events import HookEvent
from ck_node.machine.errors import CkError
from ck_node.machine.rows import from_row
from ck_node.store import Batch, Store

KEPT_SECONDS = 90 * 86_400
SWEEP_SECONDS = 86_400
MAX_IDS = 2000  # in each list of a window; the oldest go first
MAX_READ_FILES = 300


@dataclass
class Window:
    started: float = 0.0  # when the daemon gave it a start block; 0 if it never did
    since: float = 0.0  # when the project's previous conversation started
    told: float = 0.0  # it has heard of what arrived up to then
    used: float = 0.0
    start_lost: bool = False  # its start block came too late, so it had the cached digest
    successor: str = ""  # the conversation that took its place when the user cleared it
    shown: list[str] = field(default_factory=list)  # short ids of the thoughts that it was shown
    compacted: list[str] = field(default_factory=list)  # those of them that a compaction has taken from it
    once: list[str] = field(default_factory=list)  # what has happened that must happen only once
    reads: dict[str, Any] = field(default_factory=dict)  # by a hash of the path, since the last compaction

    @property
    def held(self) -> set[str]:
        return set(self.shown).difference(self.compacted)

    def first(self, what: str) -> bool:
        """True the first time that it is asked about `what`, and never again."""
        if is_first := what not in self.once:
            self.once.append(what)
        return is_first

    def show(self, ids: list[str]) -> None:
        self.shown = list(dict.fromkeys([*self.shown, *ids]))
        self.compacted = [short for short in self.compacted if short not in ids]

    def take_back(self, ids: list[str]) -> None:
        """It never saw these thoughts, so what happens once for each is still to come."""
        self.shown = [short for short in self.shown if short not in ids]
        self.once = [what for what in self.once if not any(f" {short}" in what for short in ids)]


class Windows:
    """A subagent has a window of its own, since it sees nothing of its parent's."""

    def __init__(self, store: Store) -> None:
        self._store, self._rows = store, store.table("windows")
        self._lock = threading.RLock()
        self._swept = 0.0

    def get(self, conversation: str, subagent: str = "") -> Window:
        return from_row(Window, self._rows.get(derived_id(conversation, subagent).hex(), {}))

    @contextmanager
    def edit(self, conversation: str, subagent: str = "") -> Iterator[Window]:
        """Keep the block short: every other hook waits for it. Raises CkError if the change cannot be stored."""
        with self._lock:
            window, before = self.get(conversation, subagent), self.get(conversation, subagent)
            yield window
            if window != before:
                window.used = self._store.clock()
                window.shown, window.once = window.shown[-MAX_IDS:], window.once[-MAX_IDS:]
                window.reads = dict(list(window.reads.items())[-MAX_READ_FILES:])
                self._rows.put(derived_id(conversation, subagent).hex(), vars(window), sync=False)

    def show(self, conversation: str, ids: list[str], subagent: str = "") -> None:
        with suppress(CkError), self.edit(conversation, subagent) as window:  # a full disk must not fail a read
            window.show(ids)

    def on_injected(self, event: HookEvent, block: str) -> None:
        self.show(event.conversation, lines.ids_in(block), event.subagent)

    def sweep(self) -> None:
        now = self._store.clock()
        if now - self._swept >= SWEEP_SECONDS:
            self._swept, batch = now, Batch()
            for key, row in self._rows.items():
                if now - row["used"] > KEPT_SECONDS:
                    self._rows.put(key, None, batch)
            self._store.commit(batch, sync=False)
