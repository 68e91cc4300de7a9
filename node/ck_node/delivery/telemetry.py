"""What agents spend and what ck-node costs and saves them. It holds counts only, and never leaves this machine."""

import statistics
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from ck_crdt.thoughts import derived_id
from ck_extraction.dialogue import Action, Event, Header, Usage
from ck_node import results
from ck_node.agents import lines, shell
from ck_node.agents.events import HookEvent
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json
from ck_node.projects import Project
from ck_node.store import Batch, Store, project_key

TOKENS = ("input", "output", "cache_read", "cache_write")
CHANNELS = ("start", "prompt", "guard", "mcp")  # by which memory reaches an agent
_CHANNEL_OF = {"SessionStart": "start", "UserPromptSubmit": "prompt"}  # any other is a guard's
BYTES_PER_TOKEN = 4  # an estimate: no agent's tokenizer is at hand
MAX_READS = 1000  # counted before a conversation's first edit


class Telemetry:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Keyed by the client's own id of a response, which a fork or a second reading repeats.
        self._responses = store.table("responses")
        self._openings = store.table("openings")  # by conversation: its reads, up to its first edit
        self._tallies = store.table("tallies")  # by conversation: what ck-node did in it
        self._lock = threading.Lock()

    def count(self, project: Project, agent: str, conversation: str, **amounts: int) -> None:
        key = project_key(project.id, conversation)
        with self._lock, suppress(CkError):
            row = self._tallies.get(key) or {"agent": agent, "first": self._store.clock(), "counts": {}}
            row |= {"at": self._store.clock(), "counts": Counter(row["counts"]) + Counter(amounts)}
            self._tallies.put(key, row, sync=False)

    def injected(self, project: Project, agent: str, conversation: str, channel: str, size: int, shown: int) -> None:
        self.count(project, agent, conversation, **{channel: 1, f"{channel}_bytes": size, "thoughts": shown})

    def on_injected(self, event: HookEvent, block: str) -> None:
        if event.project.on:
            channel, shown = _CHANNEL_OF.get(event.name, "guard"), len(lines.ids_in(block))
            self.injected(event.project, event.agent, event.conversation, channel, len(block.encode()), shown)

    def on_reread_saved(self, event: HookEvent, size: int) -> None:
        self.count(event.project, event.agent, event.conversation, rereads=1, reread_bytes=size)

    def observe(self, project: Project, header: Header, events: Sequence[Event]) -> None:
        batch = Batch()
        for usage in (event for event in events if isinstance(event, Usage)):
            key = project_key(project.id, usage.id or f"{header.conversation} {usage.at}")
            tokens = [getattr(usage, name) for name in TOKENS]
            before = self._responses.get(key, {"tokens": tokens})["tokens"]  # a response may grow while it is read
            row = {"agent": header.agent, "at": usage.at, "tokens": list(map(max, tokens, before))}
            self._responses.put(key, row, batch)
        if not header.relation:  # a fork or a subagent does not start from nothing
            self._open(project, header, [event for event in events if isinstance(event, Action)], batch)
        self._store.commit(batch, sync=False)

    def _open(self, project: Project, header: Header, actions: list[Action], batch: Batch) -> None:
        key = project_key(project.id, header.conversation)
        row = self._openings.get(key) or {"reads": [], "edit": "", "at": 0}
        if row["edit"] or not actions:
            return
        for action in actions:
            name = derived_id(action.id).hex()[:12]
            if action.kind == "edit":
                row |= {"edit": name, "at": action.at}
                break
            if (action.kind == "read" or shell.reads(action.command)) and name not in row["reads"]:
                row["reads"] = [*row["reads"], name][:MAX_READS]
        self._openings.put(key, row, batch)

    def report(self, project: Project, since: float = 0.0) -> results.Telemetry:
        agents: defaultdict[str, Counter[str]] = defaultdict(Counter)
        openings: dict[str, tuple[bool, int]] = {}  # by first edit, which a copy of the conversation repeats
        for prefix in map(project_key, project.ids):
            for _, row in self._responses.items(prefix):
                if row["at"] >= since:
                    agents[row["agent"]].update(dict(zip(TOKENS, row["tokens"], strict=True)), responses=1)
            tallies = dict(self._tallies.items(prefix))
            for row in tallies.values():
                if row["at"] >= since:
                    agents[row["agent"]].update(row["counts"])
            for key, row in self._openings.items(prefix):
                if row["edit"] and row["at"] >= since:
                    tally = tallies.get(key)
                    helped = bool(tally and tally["counts"].get("thoughts") and tally["first"] <= row["at"])
                    openings[row["edit"]] = helped, len(row["reads"])
        return {
            "agents": {agent: _of_agent(counts) for agent, counts in sorted(agents.items())},
            "reads_before_first_edit": {
                name: _summary([reads for helped, reads in openings.values() if helped == wanted])
                for name, wanted in (("with_memory", True), ("without_memory", False))
            },
        }

    def responses(self, project: Project) -> list[tuple[float, ...]]:
        """Each response's time, and then its TOKENS."""
        rows = (row for member in project.ids for _, row in self._responses.items(project_key(member)))
        return [(row["at"], *row["tokens"]) for row in rows]

    def clear(self, project: str, batch: Batch) -> None:
        for table in (self._responses, self._openings, self._tallies):
            for key, _ in table.items(project_key(project)):
                table.put(key, None, batch)


def _of_agent(counts: Counter[str]) -> results.Spent:
    injected = {channel: {"times": counts[channel], "bytes": counts[f"{channel}_bytes"]} for channel in CHANNELS}
    return {
        "responses": counts["responses"],
        "tokens": {name: counts[name] for name in TOKENS},
        "injected": injected,
        "injected_tokens": sum(channel["bytes"] for channel in injected.values()) // BYTES_PER_TOKEN,
        "rereads_saved": counts["rereads"],
        "saved_tokens": counts["reread_bytes"] // BYTES_PER_TOKEN,
    }


def _summary(reads: list[int]) -> Json:
    return {"conversations": len(reads), "median": statistics.median(reads) if reads else None}
