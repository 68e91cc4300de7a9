"""Journals: a plain file for each conversation, in which one line tells the time, the kind and the commit.

A journal is only ever written whole, from the rows, so what leaves the rows leaves the file.
"""

import re
from pathlib import Path

from ck_node.agents.lines import SHORT_ID, contained
from ck_node.conversations.ledger import THOUGHT, Conversation, Ledger
from ck_node.conversations.summaries import Summary, summarise
from ck_node.machine.home import write_atomically
from ck_node.machine.times import iso
from ck_node.projects import Projects
from ck_node.store import Batch, Store, project_key

MAX_STEPS = 1_000  # of one conversation; the oldest go, thoughts last
MAX_CONVERSATIONS = 500  # of one project


class Journals:
    def __init__(self, store: Store, projects: Projects, ledger: Ledger) -> None:
        self._store, self._projects, self._ledger = store, projects, ledger
        self._surveyed = False

    def folder(self, project: str) -> Path:
        return self._store.home.journals / f"{_plain(project.rpartition('/')[2])[:20]}-{project_key(project)}"

    def path(self, conversation: Conversation) -> Path:
        name = f"{iso(conversation.started)[:10]}-{_plain(conversation.id)}-{conversation.key[-12:]}.log"
        return self.folder(conversation.project) / name

    def write(self) -> None:
        """Bring the outdated journals up to date. A mark goes with its file's writing, so a crash only delays it."""
        if not self._surveyed:
            self._survey()
        for key, _ in list(self._ledger.outdated.items()):
            with self._store.transaction():
                batch, conversation = Batch(), self._ledger.by_key(key)
                path = conversation and self.path(conversation)
                for other in self._store.home.journals.glob(f"*-{key[:12]}/*-{key[-12:]}.log*"):
                    if other != path:  # under an earlier date, or a draft that a crash left
                        other.unlink()
                if conversation and path:
                    self._trim(conversation)
                    ids = self._projects.named(conversation.project).ids
                    text = _render(summarise(self._store, self._ledger, ids, conversation))
                    write_atomically(path, text.encode(errors="replace"), sync=False)
                self._ledger.outdated.put(key, None, batch)
                self._store.commit(batch, sync=False)

    def _survey(self) -> None:
        """The store may have been lost or replaced, and no forget would reach a file that has no rows."""
        with self._store.transaction():
            keys = {self.path(conversation): conversation.key for conversation in self._ledger.every()}
            files, batch = set(self._store.home.journals.glob("*/*.log")), Batch()
            for orphan in files - keys.keys():
                orphan.unlink()
            for missing in keys.keys() - files:
                self._ledger.outdated.put(keys[missing], True, batch)
            if batch.rows:
                self._store.commit(batch, sync=False)
            self._surveyed = True

    def _trim(self, conversation: Conversation) -> None:
        rows = sorted(
            self._ledger.step_rows.items(conversation.key), key=lambda r: (r[1]["kind"] == THOUGHT, r[1]["at"])
        )
        batch = Batch()
        for key, _ in rows[:-MAX_STEPS]:
            self._ledger.step_rows.put(key, None, batch)
        self._store.commit(batch, sync=False)

    def bound(self, conversations: list[Conversation]) -> None:
        """Drop the oldest of a project's conversations, given latest first. Their thoughts stay."""
        for conversation in conversations[MAX_CONVERSATIONS:]:
            with self._store.writing(sync=False) as write:
                self._ledger.drop(conversation.key, write.batch)


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:40]


def _render(found: Summary) -> str:
    conversation = found.conversation
    first = found.steps[0].where if found.steps else conversation.where
    origin = f", {conversation.relation} of {conversation.parent}" * bool(conversation.parent)
    rows = [
        (
            conversation.started,
            "start",
            first,
            f"{conversation.agent or 'terminal'} conversation {conversation.id}{origin}",
        )
    ]
    if focus := conversation.focus or conversation.prompt:
        rows.append((conversation.started, "focus", first, focus))
    for step in found.steps:
        kind, text = found.line(step)
        rows.append((step.at, kind, step.where, text + f" [{step.text[:SHORT_ID]}]" * (step.kind == THOUGHT)))
    if conversation.ended:
        rows.append((conversation.ended, "end", conversation.where, ""))
    lines = (f"{iso(int(at))} {kind} {where or '-'} {text}" for at, kind, where, text in rows)
    return "".join(contained(line).rstrip() + "\n" for line in lines)
