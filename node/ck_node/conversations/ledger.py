"""The conversations of this machine and their steps, as local rows. Only a handoff ever leaves the machine."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ck_crdt.thoughts import derived_id
from ck_node.machine.errors import CkError
from ck_node.machine.rows import from_row
from ck_node.projects import Project
from ck_node.store import Batch, Store, project_key

KEY_CHARS = 12 + 32
THOUGHT = "thought"
ERASED = ""  # the kind of a step that was forgotten. Its row stays, so that reading it again does not restore it
STEP_KINDS = ("edit", "command", "test", "failed_command", "failed_test", "checkpoint", "compaction")
MIN_PREFIX = 4  # characters that may stand for a conversation's id


@dataclass
class Conversation:
    id: str
    project: str
    agent: str = ""
    parent: str = ""
    relation: str = ""  # to its parent: fork, resume or subagent
    opening: str = ""  # a hash of its first turn
    started: float = 0.0
    updated: float = 0.0
    ended: float = 0.0
    where: str = ""  # `branch@commit+dirty`, at its last step
    focus: str = ""  # as stated at a checkpoint
    summary: str = ""
    prompt: str | None = None  # the focus as taken from a prompt; None until one is taken. It is dialogue
    spans: list[str] = field(default_factory=list)  # the sentences that `prompt` came from
    tokens: int = 0  # in its context window
    window: int = 0
    live: bool = False  # a hook or a checkpoint spoke for it, so it is no old transcript
    unsaved: bool = False  # something happened since its handoff
    handoff: str = ""  # the id of that thought
    erased: float = 0.0  # nothing that happened before this is recorded again
    revision: str = ""  # new whenever it is stored, as it is with every change to its steps

    @property
    def key(self) -> str:
        return project_key(self.project, self.id)

    def saw(self, at: float) -> None:
        self.started, self.updated = min(self.started or at, at), max(self.updated, at)


@dataclass(frozen=True)
class Step:
    """A thought's step holds its id alone, so that its text has one home."""

    at: float
    kind: str
    where: str = ""
    text: str = ""
    ports: list[int] = field(default_factory=list)


def step_key(conversation_key: str, *identity: str | bytes) -> str:
    return conversation_key + derived_id(*identity).hex()[:16]


class Ledger:
    """Every change is made under the store's lock, so none can slip past a forget. Hooks only read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.rows, self.step_rows = store.table("conversations"), store.table("steps")
        self.outdated = store.table("outdated journals")

    def get(self, project: str, conversation: str) -> Conversation | None:
        return self.by_key(project_key(project, conversation))

    def by_key(self, key: str) -> Conversation | None:
        row = self.rows.get(key)
        return from_row(Conversation, row) if row else None

    def every(self, prefix: str = "") -> Iterator[Conversation]:
        return (from_row(Conversation, row) for _, row in self.rows.items(prefix))

    def of(self, project: Project) -> list[Conversation]:
        """The latest first."""
        found = [one for member in project.ids for one in self.every(project_key(member))]
        return sorted(found, key=lambda conversation: -conversation.updated)

    def find(self, project: Project, given: str) -> Conversation | None:
        """By its id, or by the start of one."""
        found = [one for one in self.of(project) if one.id.startswith(given)]
        found = [one for one in found if one.id == given] or (found if len(given) >= MIN_PREFIX else [])
        if len(found) > 1 and found[0].id != given:
            raise CkError(f"{len(found)} conversations have an id that starts with {given[:60]}; give more of it")
        return found[0] if found else None

    def steps(self, conversation: Conversation) -> list[Step]:
        """In the order in which they happened."""
        found = (from_row(Step, row) for _, row in self.step_rows.items(conversation.key) if row["kind"] != ERASED)
        return sorted(found, key=lambda step: step.at)

    @contextmanager
    def editing(self, project: str, conversation: str) -> Iterator[tuple[Conversation, Batch]]:
        """Opens the conversation if it is new. The batch is stored with it."""
        with self._store.transaction():
            found, batch = self.get(project, conversation) or Conversation(conversation, project), Batch()
            yield found, batch
            if batch.rows or found != self.get(project, conversation):
                self.put(found, batch)
                self._store.commit(batch, sync=False)

    def put(self, conversation: Conversation, batch: Batch) -> None:
        self.rows.put(conversation.key, vars(conversation) | {"revision": secrets.token_hex(8)}, batch)
        self.outdated.put(conversation.key, True, batch)

    def add(self, conversation: Conversation, identity: str | bytes, step: Step, batch: Batch) -> None:
        """Adding a step again changes nothing, unless it brings the news that a command failed."""
        key = step_key(conversation.key, identity)
        old = self.step_rows.get(key)
        if step.at > conversation.erased and (not old or step.kind == f"failed_{old['kind']}"):
            self.step_rows.put(key, vars(step), batch)
            conversation.saw(step.at)
            conversation.where, conversation.unsaved = step.where or conversation.where, True

    def drop(self, key: str, batch: Batch) -> None:
        """A conversation's rows, or with a project's key those of all its conversations."""
        for found, _ in self.rows.items(key):
            self.rows.put(found, None, batch)
            self.outdated.put(found, True, batch)
        for found, _ in self.step_rows.items(key):
            self.step_rows.put(found, None, batch)
