"""What a forget, this node's or a peer's, takes out of the conversations' rows, their journals and their handoffs."""

from collections.abc import Callable, Iterable
from functools import partial

from ck_node.conversations.ledger import ERASED, KEY_CHARS, THOUGHT, Conversation, Ledger, Step
from ck_node.delivery.told import Told
from ck_node.machine import settings
from ck_node.machine.rows import from_row
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.forgotten_text import Forgotten
from ck_node.projects import Project
from ck_node.store import Flag, Store, Write


class Eraser:
    def __init__(self, store: Store, ledger: Ledger, forgetter: Forgetter, told: Told) -> None:
        self._store, self._ledger, self._forgetter, self._told = store, ledger, forgetter, told
        self._doomed = store.table("doomed handoffs")  # by id, its project: they repeat something forgotten

    def wipe(self, conversation: Conversation, write: Write) -> None:
        """All that it recorded. Its place in the tree stays, and keeps a second reading from restoring the rest."""
        for key, _ in self._ledger.step_rows.items(conversation.key):
            self._ledger.step_rows.put(key, None, write.batch)
        self._told.drop(conversation.project, conversation.id, write.batch)
        conversation.focus = conversation.summary = conversation.handoff = conversation.where = ""
        conversation.prompt, conversation.spans, conversation.unsaved = "", [], False
        conversation.erased, write.needs_scrub = max(write.now, conversation.updated), True
        self._ledger.put(conversation, write.batch)

    def drop_prompts(self, project: Project, conversations: Iterable[Conversation]) -> None:
        """With the setting `evidence` off, no dialogue is kept."""
        if not settings.load(self._store.home, project.root).evidence:
            for found in (one for one in conversations if one.prompt):
                with self._store.writing() as write:
                    if conversation := self._ledger.by_key(found.key):
                        conversation.prompt, conversation.spans, write.needs_scrub = "", [], True
                        self._ledger.put(conversation, write.batch)

    def erase(self, write: Write) -> None:
        records = [erased.record for erased in write.erased]
        if not records and not write.erased_passages:
            return
        gone = {record.id.hex() for record in records}
        current = {record.id.hex() for record in records if record.current}
        spans = {span.hex() for record in (*records, *write.erased_passages) for span in record.spans}
        repeats = partial(Forgotten(record.text for record in records if record.kind != "handoff").quoted_by, cut=True)
        touched = set()
        for key, row in self._ledger.step_rows.items() if records else ():
            if row["text"] in gone if row["kind"] == THOUGHT else repeats(row["text"]):
                blank = None if row["kind"] == THOUGHT else vars(Step(row["at"], ERASED))
                self._ledger.step_rows.put(key, blank, write.batch)
                touched.add(key[:KEY_CHARS])
        doomed = self._doom(write, repeats, gone)
        for key, row in self._ledger.rows.items():
            conversation = from_row(Conversation, row)
            if (
                conversation.handoff in current
            ):  # so another device forgets the conversation; ended ones are only pruned
                self.wipe(conversation, write)
                continue
            if conversation.prompt and (repeats(conversation.prompt) or not spans.isdisjoint(conversation.spans)):
                conversation.prompt, conversation.spans = "", []
            conversation.focus *= not repeats(conversation.focus)
            conversation.summary *= not repeats(conversation.summary)
            if conversation.handoff in doomed:
                conversation.handoff, conversation.unsaved = "", True
            if key in touched or vars(conversation) != row:
                self._ledger.put(conversation, write.batch)

    def _doom(self, write: Write, repeats: Callable[[str], bool], gone: set[str]) -> set[str]:
        """A write cannot sign tombstones of its own, so they are noted here and written by the scrub."""
        numbers = self._store.catalog.numbers(without=Flag.FOREIGN, kinds=["handoff"])
        doomed = set()
        for record in (stored.record for stored in self._store.records.each(numbers)):
            lines = [line.partition(": ")[2] for line in record.text.split("\n")]
            if record.id.hex() not in gone and any(map(repeats, [record.text, *lines])):
                self._doomed.put(record.id.hex(), write.entry_set.project_names[record.project], write.batch)
                doomed.add(record.id.hex())
        return doomed

    def forget_doomed(self) -> None:
        for handoff, project in list(self._doomed.items()):
            self._forgetter.forget([project], [bytes.fromhex(handoff)])
            self._doomed.put(handoff, None)
