"""Records: each thought as its entries describe it, in the hot or the cold tier, and the passages of evidence."""

import hashlib
from collections.abc import Callable, Iterator, Sequence

from ck_crdt.view import Thought
from ck_node.machine.priority import give_way
from ck_node.proto.store_pb2 import Link, Record
from ck_node.store.database import COLD, HOT, JOURNAL, THREADS, Batch, Database
from ck_node.store.entry_set import packed

__all__ = ["EVIDENCE", "SOURCE", "Record", "Records", "Stored", "describe"]

EVIDENCE = "evidence"  # the kind of a passage
SOURCE = "source"  # the local link between a thought and its evidence
MAX_LINKS = 64  # of one record; `why` reads the entries and sees them all
_THREAD_BYTES = 4 + 1 + 8


class Stored:
    """A record, its number and its tier."""

    __slots__ = ("cold", "number", "record")

    def __init__(self, number: int, record: Record, cold: bool = False) -> None:
        self.number, self.record, self.cold = number, record, cold


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, number: int) -> Stored | None:
        return self.many([number]).get(number)

    def many(self, numbers: Sequence[int]) -> dict[int, Stored]:
        """A warmed thought leaves its old row in the cold tier, so the hot one is asked first."""
        found: dict[int, Stored] = {}
        for family in (HOT, COLD):
            if not (missing := [number for number in numbers if number not in found]):
                break
            for number, row in zip(missing, self._database.get_many(family, list(map(packed, missing))), strict=True):
                if row is not None:
                    found[number] = Stored(number, Record.FromString(row), family == COLD)
        return found

    def each(self, numbers: Sequence[int]) -> Iterator[Stored]:
        """In the order given, without holding them all at once."""
        for start in range(0, len(numbers), 500):
            found = self.many(page := numbers[start : start + 500])
            for number in filter(found.__contains__, page):
                give_way()
                yield found[number]

    def thread(self, project: int, conversation: str, evidence: bool = False) -> list[int]:
        """The numbers of a conversation's thoughts, or of its passages, in the order said."""
        rows = self._database.scan(THREADS, _thread(project, conversation, evidence))
        return [int.from_bytes(key[-4:]) for key, _ in rows]

    def beside(self) -> Callable[[Stored], tuple[int | None, int | None]]:
        """A function, for one query, that gives what was said before and after a record in its conversation."""
        around = self._database.around(THREADS)

        def neighbours(stored: Stored) -> tuple[int | None, int | None]:
            if not (key := _thread_key(stored)):
                return None, None
            thread, (before, after) = key[:_THREAD_BYTES], around(key)
            return (
                int.from_bytes(before[-4:]) if before.startswith(thread) else None,
                int.from_bytes(after[-4:]) if after.startswith(thread) else None,
            )

        return neighbours

    def stage(self, number: int, old: Stored | None, new: Stored | None, batch: Batch) -> None:
        give_way()
        key = packed(number)
        batch.put(JOURNAL, key, b"")
        old_place, new_place = old and _thread_key(old), new and _thread_key(new)
        if old_place and old_place != new_place:
            batch.delete(THREADS, old_place)
        if new_place and old_place != new_place:
            batch.put(THREADS, new_place, b"")
        if new is None:
            batch.delete(HOT, key)
            batch.delete(COLD, key)
            return
        batch.put(COLD if new.cold else HOT, key, new.record.SerializeToString())
        if old and new.cold and not old.cold:
            batch.delete(HOT, key)
        elif old and not new.cold and old.record.reasons != new.record.reasons:
            batch.delete(COLD, key)  # a row left from before warming would keep the words of a forgotten reason


def _thread(project: int, conversation: str, evidence: bool) -> bytes:
    return packed(project) + bytes([evidence]) + hashlib.sha256(conversation.encode()).digest()[:8]


def _thread_key(stored: Stored) -> bytes:
    record = stored.record
    if not record.conversation:
        return b""
    place = int(record.at * 1000).to_bytes(6) + packed(record.position) + packed(stored.number)
    return _thread(record.project, record.conversation, record.kind == EVIDENCE) + place


def describe(record: Record, thought: Thought, number: Callable[[bytes], int]) -> None:
    """Bring a record in line with a thought's view. What is local (heat, vector, evidence) stays."""
    lead = thought.lead.body
    # Entries may use any name, but these two make a record, or what it links to, a passage that can be dropped.
    kind = "document" if lead.kind == EVIDENCE else lead.kind
    record.id, record.text, record.kind, record.author = thought.id, lead.text, kind, lead.author
    record.by_user, record.at, record.branch = lead.by_user, lead.at, lead.branch
    record.conversation, record.position = lead.conversation, lead.position
    statements = [statement.body for statement in thought.describing]
    record.first_said = thought.statements[0].body.at
    record.confidence = max(statement.confidence for statement in statements)
    record.salience = max(statement.salience for statement in statements)
    record.files[:] = dict.fromkeys(file for statement in statements for file in statement.files)
    record.symbols[:] = dict.fromkeys(symbol for statement in statements for symbol in statement.symbols)
    record.current, record.disputed = thought.current, bool(thought.disputes)
    record.archived, record.pinned = thought.marked("archive"), thought.marked("pin")
    reasons = [reason.body for reason in thought.reasons]
    record.reasons = "\n".join(dict.fromkeys(r.words for r in reasons if r.source == thought.id and r.words))
    related = [(r.relation, r.target if r.source == thought.id else r.source) for r in reasons if r.relation != SOURCE]
    related += [("replaces", r.body.by) for r in thought.replaced_by if r.body.by]
    related += [("replaces", r.body.thought) for r in thought.replaces]
    links = [(relation, number(other)) for relation, other in dict.fromkeys(related)][-MAX_LINKS:]
    links += [(link.relation, link.number) for link in record.links if link.relation == SOURCE]
    del record.links[:]
    record.links.extend(Link(relation=relation, number=other) for relation, other in links)
