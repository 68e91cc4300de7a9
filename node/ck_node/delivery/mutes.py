"""Where a person has said "not here": for each thought, the occasions on which this node does not bring it up."""

from collections.abc import Mapping

from ck_node.agents.events import HookEvent
from ck_node.agents.lines import SHORT_ID
from ck_node.delivery.occasions import occasion_of
from ck_node.projects import Project
from ck_node.store import Batch, Record, Store, Write, project_key

MAX_OCCASIONS = 100  # for one thought; the oldest go first


class Mutes:
    def __init__(self, store: Store) -> None:
        self._store, self._rows = store, store.table("mutes")  # by project and thought id
        self._read: dict[tuple[str, ...], Mapping[str, list[str]]] = {}  # so that a hook reads nothing

    def of(self, project: Project) -> Mapping[str, list[str]]:
        """By short id."""
        read = self._read  # a change meanwhile puts another in its place
        if project.ids not in read:
            rows = (row for member in project.ids for row in self._rows.items(project_key(member)))
            read[project.ids] = {key[-64:][:SHORT_ID]: occasions for key, occasions in rows}
        return read[project.ids]

    def occasions(self, project: Project, thought: bytes) -> list[str]:
        return self.of(project).get(thought.hex()[:SHORT_ID], [])

    def silences(self, event: HookEvent, record: Record, title: str = "") -> bool:
        """Whether a thought is kept from standing under this title; with none, from guarding this call."""
        occasions = self.occasions(event.project, record.id)
        return bool(occasions) and occasion_of(event, title) in occasions

    def set(self, project: Project, thought: bytes, occasions: list[str]) -> None:
        with self._store.transaction():
            batch = Batch()
            for member in project.ids:
                self._rows.put(project_key(member) + thought.hex(), None, batch)
            kept = list(dict.fromkeys(occasions))[-MAX_OCCASIONS:]
            self._rows.put(project_key(project.id) + thought.hex(), kept or None, batch)
            self._store.commit(batch)
            self.read_again()

    def read_again(self) -> None:
        self._read = {}

    def erase(self, write: Write) -> None:
        gone = {erased.record.id.hex() for erased in write.erased}
        for key, _ in self._rows.items() if gone else ():
            if key[-64:] in gone:
                self._rows.put(key, None, write.batch)

    def clear(self, project: str, batch: Batch) -> None:
        for key, _ in self._rows.items(project_key(project)):
            self._rows.put(key, None, batch)
