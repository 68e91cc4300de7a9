"""Each call that a rule stopped, and whether the agent made it again. The rows are local, and hold no text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ck_crdt.thoughts import derived_id
from ck_node.agents.events import HookEvent
from ck_node.machine.rows import from_row
from ck_node.projects import Project
from ck_node.store import Batch, Store, Write, project_key

OFTEN_CONVERSATIONS = 2
KEPT_SECONDS = 90 * 86_400
SWEEP_SECONDS = 86_400


@dataclass(frozen=True)
class Stop:
    thought: str  # its id
    conversation: str
    agent: str
    at: float
    overridden: float = 0.0  # when the call was repeated


class Stops:
    def __init__(self, store: Store) -> None:
        self._store, self._rows = store, store.table("stops")
        self._swept = 0.0

    def stopped(self, event: HookEvent, thought: bytes, call: str) -> None:
        stop = Stop(thought.hex(), event.conversation, event.agent, self._store.clock())
        self._rows.put(_key(event, thought, call), vars(stop), sync=False)

    def overridden(self, event: HookEvent, thought: bytes, call: str) -> None:
        if row := self._rows.get(key := _key(event, thought, call)):
            self._rows.put(key, row | {"overridden": self._store.clock()}, sync=False)

    def of(self, project: Project, thought: bytes = b"") -> Iterator[Stop]:
        for member in project.ids:
            yield from (from_row(Stop, row) for _, row in self._rows.items(project_key(member) + thought.hex()))

    def often_overridden(self, project: Project, since: Mapping[str, float]) -> dict[str, str]:
        """By thought id, in words. Only stops after a thought's time in `since` count."""
        stops = defaultdict(list)
        for stop in self.of(project):
            if stop.at > since.get(stop.thought, 0):
                stops[stop.thought].append(stop)
        repeated = {thought: [stop for stop in some if stop.overridden] for thought, some in stops.items()}
        return {
            thought: f"Agents repeated {len(some)} of the {len(stops[thought])} calls that it stopped."
            for thought, some in repeated.items()
            if len({stop.conversation for stop in some}) >= OFTEN_CONVERSATIONS and 2 * len(some) >= len(stops[thought])
        }

    def erase(self, write: Write) -> None:
        gone = {erased.record.id.hex() for erased in write.erased}
        for key, row in self._rows.items() if gone else ():
            if row["thought"] in gone:
                self._rows.put(key, None, write.batch)

    def clear(self, project: str, batch: Batch) -> None:
        for key, _ in self._rows.items(project_key(project)):
            self._rows.put(key, None, batch)

    def sweep(self) -> None:
        now = self._store.clock()
        if now - self._swept >= SWEEP_SECONDS:
            self._swept, batch = now, Batch()
            for key, row in self._rows.items():
                if now - row["at"] > KEPT_SECONDS:
                    self._rows.put(key, None, batch)
            self._store.commit(batch, sync=False)


def _key(event: HookEvent, thought: bytes, call: str) -> str:
    return project_key(event.project.id) + thought.hex() + derived_id(event.conversation, event.subagent, call).hex()
