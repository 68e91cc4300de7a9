"""What each conversation was told unasked. The log is local and bounded, and names thoughts by their ids alone.

A hook only queues its block. The worker reads and stores it, so a crash can lose the last moment's.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from ck_node.agents import lines
from ck_node.agents.events import HookEvent
from ck_node.delivery.occasions import CALL, START, call_of, occasion_of
from ck_node.machine.errors import CkError
from ck_node.machine.priority import give_way
from ck_node.machine.rows import Json, from_row
from ck_node.machine.worker import Worker
from ck_node.memory.forgotten_text import Forgotten
from ck_node.memory.presenting import Presenter
from ck_node.memory.statements import clean
from ck_node.projects import Project
from ck_node.store import Batch, Store, Write, project_key

MAX_CONVERSATIONS = 200  # of one project
MAX_BLOCKS = 200  # of one conversation: its first, and the latest
MAX_QUEUED = 2000
KEPT_SECONDS = 90 * 86_400
CALL_CHARACTERS = 300
QUIET_SECONDS = 0.5  # before the queue is stored: the hook's reply goes first, and calls come in runs
CACHED_TITLE = "The saved start block, as the daemon was away"


@dataclass
class Part:
    """One section of a block."""

    title: str  # empty for a guard's
    occasion: str
    thoughts: list[str] = field(default_factory=list)  # short ids
    others: int = 0  # lines that show no thought, such as the code's outline


@dataclass
class Block:
    at: float
    event: str
    parts: list[Part]
    subagent: bool = False
    stopped: bool = False
    call: str = ""  # the one that a guard spoke of, redacted


@dataclass
class Heard:
    """All that one conversation was told."""

    id: str
    agent: str
    blocks: list[Block] = field(default_factory=list)
    dropped: int = 0  # blocks past the bound

    @property
    def thoughts(self) -> list[str]:
        return [short for block in self.blocks for part in block.parts for short in part.thoughts]


class Told:
    def __init__(self, store: Store, is_paused: Callable[[Project], object]) -> None:
        self._store, self._is_paused = store, is_paused
        self._rows = store.table("told")  # by project and conversation
        self._queue: deque[tuple[HookEvent, float, str | Part, bool]] = deque(maxlen=MAX_QUEUED)
        self.revision = 0
        self.worker = Worker("told", self._work)

    def on_injected(self, event: HookEvent, block: str) -> None:
        self._note(event, block, arrived=True)

    def on_loss(self, event: HookEvent, block: str) -> None:
        self._note(event, block, arrived=False)

    def on_served(self, event: HookEvent, shown: Sequence[str]) -> None:
        """It is logged with the first prompt, when the daemon learns of it."""
        if shown:
            self._note(event, Part(CACHED_TITLE, START, list(shown)), arrived=True)

    def _note(self, event: HookEvent, told: str | Part, arrived: bool) -> None:
        if event.project.on and event.conversation:
            self._queue.append((event, self._store.clock(), told, arrived))
            self.worker.wake()

    def _work(self) -> None:
        if self._queue:
            time.sleep(QUIET_SECONDS)
            self.flush()

    def stop(self) -> None:
        self.worker.stop()
        with suppress(CkError):
            self.flush()

    def start(self) -> None:
        self.worker.start()

    def flush(self) -> None:
        """Under the store's lock, so that nothing slips past a forget."""
        while self._queue:
            give_way()
            with self._store.transaction():
                if self._queue:
                    self._add(*self._queue.popleft())

    def _add(self, event: HookEvent, at: float, told: str | Part, arrived: bool) -> None:
        key, batch = project_key(event.project.id, event.conversation), Batch()
        row = self._rows.get(key)
        heard = _heard(row) if row else Heard(event.conversation, event.agent)
        parts = self._still_held(event.project, [told] if isinstance(told, Part) else _parts(event, told))
        if not arrived:
            lost = [block for block in heard.blocks if (block.event, block.parts) == (event.name, parts)][-1:]
            heard.blocks = [block for block in heard.blocks if block not in lost]
        elif parts:
            guarded = any(part.occasion.startswith(CALL) for part in parts)
            call = self._call(event) if guarded else ""
            heard.blocks.append(Block(at, event.name, parts, bool(event.subagent), event.refused and guarded, call))
        if len(heard.blocks) > MAX_BLOCKS:
            del heard.blocks[1]
            heard.dropped += 1
        self._rows.put(key, asdict(heard) if heard.blocks else None, batch)
        if not row:
            self._bound(event.project.id, batch)
        self._store.commit(batch, sync=False)
        self.revision += 1

    def _still_held(self, project: Project, parts: list[Part]) -> list[Part]:
        shown = Presenter(self._store, project.readable).by_prefixes([one for part in parts for one in part.thoughts])
        held = {stored.record.id.hex()[: lines.SHORT_ID] for stored in shown}
        for part in parts:
            part.thoughts = [short for short in part.thoughts if short in held]
        return [part for part in parts if part.thoughts or (part.title and part.others)]

    def _call(self, event: HookEvent) -> str:
        with suppress(CkError):  # a setting that cannot be obeyed is a pause too
            if not self._is_paused(event.project):
                return clean(call_of(event))[:CALL_CHARACTERS]
        return ""

    def _bound(self, project: str, batch: Batch) -> None:
        """Leaves room for one more."""
        rows = sorted((row["blocks"][-1]["at"], key) for key, row in self._rows.items(project_key(project)))
        for place, (at, key) in enumerate(reversed(rows), 1):
            if place >= MAX_CONVERSATIONS or self._store.clock() - at > KEPT_SECONDS:
                self._rows.put(key, None, batch)

    def of(self, project: Project) -> list[Heard]:
        """The latest first."""
        self.flush()
        rows = (row for member in project.ids for _, row in self._rows.items(project_key(member)))
        return sorted(map(_heard, rows), key=lambda heard: -heard.blocks[-1].at)

    def reach(self, project: Project) -> Counter[str]:
        """By short id: in how many conversations a thought was told."""
        return Counter(short for heard in self.of(project) for short in set(heard.thoughts))

    def erase(self, write: Write) -> None:
        if not write.erased:
            return
        gone = {erased.record.id.hex()[: lines.SHORT_ID] for erased in write.erased}
        quotes = Forgotten(erased.record.text for erased in write.erased).quoted_by
        for key, row in self._rows.items():
            heard = _heard(row)
            for block in heard.blocks:
                for part in block.parts:
                    part.thoughts = [short for short in part.thoughts if short not in gone]
                left = (part for part in block.parts if part.thoughts or (part.title and part.others))
                block.parts = [part for part in left if not (part.title and quotes(part.title))]
                block.call *= not (block.call and quotes(block.call, True))
            heard.blocks = [block for block in heard.blocks if block.parts]
            if asdict(heard) != row:
                self._rows.put(key, asdict(heard) if heard.blocks else None, write.batch)
        self.revision += 1

    def drop(self, project: str, conversation: str, batch: Batch) -> None:
        self._rows.put(project_key(project, conversation), None, batch)

    def clear(self, project: str, batch: Batch) -> None:
        for key, _ in self._rows.items(project_key(project)):
            self._rows.put(key, None, batch)


def _heard(row: Json) -> Heard:
    blocks = [
        from_row(Block, one | {"parts": [from_row(Part, part) for part in one["parts"]]}) for one in row["blocks"]
    ]
    return from_row(Heard, row | {"blocks": blocks})


def _parts(event: HookEvent, block: str) -> list[Part]:
    parts = []
    for title, section in _sections(block):
        ids = [lines.ids_in(line) for line in section if line.startswith(("- ", "| "))]
        part = Part(title, occasion_of(event, title), [short for one in ids for short in one], ids.count([]))
        parts.append(part)
    return parts


def _sections(block: str) -> Iterator[tuple[str, list[str]]]:
    """Stored text cannot start a line, so it cannot pass for a heading."""
    for section in f"\n{block}".split("\n## "):
        title, *rest = section.split("\n")
        yield title, rest
