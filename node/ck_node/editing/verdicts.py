"""A person's latest verdicts, so that each can be undone, and the thoughts that they said still hold. Ids only."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from ck_node.machine.rows import from_row
from ck_node.projects import Project
from ck_node.store import Batch, Store, Write, project_key

MAX_UNDONE = 20  # verdicts, each of which may be on many thoughts


@dataclass
class Verdict:
    name: str
    thoughts: list[str]
    acts: list[str] = field(default_factory=list)  # the ids of those that it wrote
    muted: dict[str, list[str]] = field(default_factory=dict)  # by thought: the occasions that it added


class Verdicts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._latest = store.table("verdicts")  # by project, the oldest first
        self._upheld = store.table("upheld")  # by project and thought id: when
        self.revision = 0

    @contextmanager
    def giving(self, project: Project, name: str, thoughts: Sequence[bytes]) -> Iterator[Verdict]:
        """Notes the acts that the block writes on these thoughts."""

        def acts() -> set[str]:
            found = (act for one in thoughts for act in self._store.thought(project.readable, one).acts)
            return {act.body.id.hex() for act in found if any(e.author == self._store.own for e in act.entries)}

        before, verdict = acts(), Verdict(name, [thought.hex() for thought in thoughts])
        yield verdict
        verdict.acts = sorted(acts() - before)
        with self._store.transaction():
            held = self._latest.get(key := project_key(project.id), [])
            self._latest.put(key, [*held, asdict(verdict)][-MAX_UNDONE:] if thoughts else held or None)
        self.revision += 1

    def take_latest(self, project: Project) -> Verdict | None:
        with self._store.transaction():
            held = self._latest.get(key := project_key(project.id), [])
            self._latest.put(key, held[:-1] or None)
        self.revision += 1
        return from_row(Verdict, held[-1]) if held else None

    def uphold(self, project: Project, thought: bytes, holds: bool = True) -> None:
        self._upheld.put(project_key(project.id) + thought.hex(), self._store.clock() if holds else None)

    def upheld(self, project: Project) -> dict[str, float]:
        """By thought id: when a person last said that it holds."""
        return {key[-64:]: at for member in project.ids for key, at in self._upheld.items(project_key(member))}

    def erase(self, write: Write) -> None:
        if not (gone := {erased.record.id.hex() for erased in write.erased}):
            return
        for key, _ in self._upheld.items():
            if key[-64:] in gone:
                self._upheld.put(key, None, write.batch)
        for key, held in self._latest.items():
            for row in held:
                row["thoughts"] = [thought for thought in row["thoughts"] if thought not in gone]
                row["muted"] = {thought: added for thought, added in row["muted"].items() if thought not in gone}
            self._latest.put(key, held, write.batch)

    def clear(self, project: str, batch: Batch) -> None:
        for table in (self._latest, self._upheld):
            for key, _ in table.items(project_key(project)):
                table.put(key, None, batch)
