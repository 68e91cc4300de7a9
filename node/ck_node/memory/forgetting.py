"""Forgetting: tombstones for the spaces, and on this node the evidence, the files and a record against its return."""

import re
import secrets
import time
from collections.abc import Iterable, Sequence

from ck_crdt.drafts import forgetting
from ck_crdt.entries import GLOBAL, LOCAL, ME, Draft, Entry
from ck_crdt.thoughts import Statement, Tombstone, derived_id, thought_id
from ck_node.machine.worker import Worker
from ck_node.memory import evidence
from ck_node.memory.forgotten_hashes import ForgottenHashes
from ck_node.memory.forgotten_text import Forgotten
from ck_node.projects import Projects
from ck_node.store import EVIDENCE, SOURCE, Record, Store, Write

FOLLOW_AFTER_SECONDS = 5  # for the rest of a sync to arrive
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")


class Forgetter:
    """Acts on every tombstone, this node's or a peer's, inside the write that stores it."""

    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects = store, projects
        self._forgotten = store.table("forgotten")  # hashes only: thought ids with their projects, and source spans
        self.notices = store.table("forget notices")  # my thoughts that someone else forgot
        self.hashes = ForgottenHashes(store, self._forgotten)
        self._unfollowed = store.table("unfollowed")  # by the id of a tombstone of my other devices: what it names
        self._withdrawn = store.table("withdrawn")  # by the id of my statement that an admin forgot: what it said
        self._follow_at = time.monotonic() + FOLLOW_AFTER_SECONDS
        self.worker = Worker("scrub", self._work)

    def forget(self, projects: Sequence[str], thoughts: Iterable[bytes]) -> list[Entry]:
        """Returns the entries that this node's tombstones cannot reach. `Store.scrub` then cleans the files."""
        drafts: list[Draft] = []
        beyond: list[Entry] = []
        with self._store.transaction():
            for thought in thoughts:
                reaching, left = self._tombstones(thought, self._store.concerning(projects, thought))
                drafts, beyond = drafts + reaching, beyond + left
            self._store.write(drafts)
        return beyond

    def _tombstones(self, thought: bytes, entries: Iterable[Entry]) -> tuple[list[Draft], list[Entry]]:
        tombstone = Tombstone(thought, secrets.token_bytes(8), self._store.clock())
        return forgetting(tombstone, entries, self._store.own, self._store.circles)

    def forget_passages(self, numbers: Iterable[int]) -> None:
        with self._store.writing() as write:
            self._drop(write, numbers)

    def forget_conversation(self, conversation: str) -> None:
        self._forgotten.put(_conversation_key(conversation), True)

    def is_forgotten_conversation(self, conversation: str) -> bool:
        return bool(self._forgotten.get(_conversation_key(conversation)))

    def sweep(self) -> None:
        """Drop the passages that a backup brought back."""
        names, numbers = self._store.entry_set.project_names, self._store.catalog.numbers(kinds=[EVIDENCE])
        self.forget_passages(
            [
                stored.number
                for stored in self._store.records.each(numbers)
                if self.refuses_passage(
                    [names[stored.record.project]], stored.record.text, stored.record.spans, stored.record.at
                )
            ]
        )

    def is_forgotten(self, projects: Sequence[str], thought: bytes) -> bool:
        return not {*projects, GLOBAL}.isdisjoint(self._forgotten.get(thought.hex(), ()))

    def rewords_forgotten(self, projects: Sequence[str], text: str) -> bool:
        """Whether a text is a forgotten thought but for case, markup or punctuation."""
        return self.hashes.is_one({*projects, GLOBAL}, text)

    def covers(self, spans: Iterable[bytes]) -> bool:
        """Whether any of these sentences was the source of something forgotten."""
        return any(self._forgotten.get(span.hex()) for span in spans)

    def quotes_forgotten(self, projects: Sequence[str], text: str, said_at: float = 0.0) -> bool:
        """Whether a text, or a sentence of it, is a forgotten thought, or if said before the forget, holds one."""
        return self.hashes.holds_one({*projects, GLOBAL}, text, said_at) or any(
            self.is_forgotten(projects, thought_id(part)) or self.rewords_forgotten(projects, part)
            for part in {text, *_SENTENCE_END.split(text)}
        )

    def erase(self, write: Write) -> None:
        circles, own = {**self._store.circles, **write.change.circles}, self._store.own
        noted: dict[str, set[str]] = {}
        for entry in write.change.added:
            if not (isinstance(entry.body, Tombstone) and entry.lane.tombstones):
                continue
            project, thought = entry.space.project, entry.body.thought
            # A teammate's forget does not reach what I say, but my old export must not state their words as mine.
            gone = not write.edit(write.entry_set.assign(project, thought, write.batch))
            if gone or circles[entry.space.audience].reaches(entry.author, own):
                noted.setdefault(thought.hex(), set(self._forgotten.get(thought.hex(), ()))).add(project)
            if write.source and entry.author in circles[ME].members:
                self._unfollowed.put(entry.id.hex(), [project, thought.hex()], write.batch)
        for key, projects in noted.items():
            self._forgotten.put(key, sorted(projects), write.batch)
        for entry, tombstone in write.change.erased:
            circle = circles[entry.space.audience]
            mine = circle.same_person(own, entry.author) and not circle.same_person(own, tombstone.author)
            if mine and entry.type == "statement" and tombstone.author in circle.members:
                by = circle.members[tombstone.author].person
                notice = {"project": entry.space.project, "by": by, "team": circle.name, "at": write.now}
                self.notices.put(entry.about[0].hex(), notice, write.batch)
                if entry.author == own and isinstance(entry.body, Statement) and entry.about[0] == _named(tombstone):
                    self._withdrawn.put(entry.body.id.hex(), [entry.space.project, entry.about[0].hex()], write.batch)
        if write.erased:
            records = [erased.record for erased in write.erased]
            self.hashes.note(write)
            for span in (span for record in records for span in record.spans):
                self._forgotten.put(span.hex(), True, write.batch)
            sources = [link.number for record in records for link in record.links if link.relation == SOURCE]
            self._drop(write, [*sources, *self._quoting(records)])

    def _quoting(self, records: list[Record]) -> Iterable[int]:
        """The passages, of any project, that say what these thoughts said."""
        quotes = Forgotten(record.text for record in records).quoted_by
        passages = self._store.records.each(self._store.catalog.numbers(kinds=[EVIDENCE]))
        return (stored.number for stored in passages if quotes(stored.record.text))

    def _drop(self, write: Write, numbers: Iterable[int]) -> None:
        for number in numbers:
            if record := evidence.drop(write, number):
                write.needs_scrub = True
                write.erased_passages.append(record)
                # Its own mark, so that reading it again is refused while the other thoughts from it can be found anew.
                self._forgotten.put(_passage_key(record.text), True, write.batch)

    def refuses_passage(self, projects: Sequence[str], text: str, spans: Iterable[bytes], said_at: float = 0.0) -> bool:
        marked = self._forgotten.get(_passage_key(text))
        return bool(marked) or self.covers(spans) or self.quotes_forgotten(projects, text, said_at)

    def after_write(self, write: Write) -> None:
        mine = self._store.circles[ME].members if write.source else ()
        arrived = [entry for entry in write.change.added if entry.lane.tombstones and entry.author in mine]
        for entry in arrived:
            if isinstance(entry.body, Tombstone):
                self._follow(entry.space.project, entry.body.thought, entry.id, only_local=True)
                self._follow_at = time.monotonic() + FOLLOW_AFTER_SECONDS
        if arrived or write.needs_scrub or write.change.erased:
            self.worker.wake()

    def _work(self) -> float | None:
        self._erase_originals()
        self._store.scrub()
        for tombstone, (project, thought) in list(self._unfollowed.items()):
            with self._store.transaction():
                if (wait := self._follow_at - time.monotonic()) > 0:
                    return wait
                self._follow(project, bytes.fromhex(thought), bytes.fromhex(tombstone))
            self._unfollowed.put(tombstone, None, sync=False)
        return None

    def _erase_originals(self) -> None:
        """What I published is the team's, as if I had said it there. So an admin's forget takes my copy too.

        A thought that I also said to myself alone stays: no teammate erases that.
        """
        withdrawn = dict(self._withdrawn.items())
        for project, thought in {(project, bytes.fromhex(thought)) for project, thought in withdrawn.values()}:
            with self._store.transaction():
                held = self._store.concerning(self._projects.named(project).ids, thought)
                mine = [entry for entry in held if entry.space.audience == ME]
                said = {e.body.id.hex() for e in mine if isinstance(e.body, Statement) and e.about[0] == thought}
                if said and said <= withdrawn.keys():
                    self._store.write(self._tombstones(thought, mine)[0])
        for statement in withdrawn:
            self._withdrawn.put(statement, None, sync=False)

    def _follow(self, project: str, thought: bytes, tombstone: bytes, only_local: bool = False) -> None:
        """What I forgot on another device goes from the spaces that only this one wrote it to.

        A shared space waits for the rest of the sync. The other device may have forgotten it there too and then
        remembered it again, and a tombstone of this one would erase that.
        """
        held = self._store.concerning(self._projects.named(project).ids, thought)
        remembered = {entry.space for entry in held if tombstone in entry.after}
        left = [entry for entry in held if entry.author == self._store.own and entry.space not in remembered]
        if drafts := self._tombstones(thought, (e for e in left if e.space.audience == LOCAL or not only_local))[0]:
            self._store.write(drafts)


def _named(entry: Entry) -> bytes:
    return entry.body.thought if isinstance(entry.body, Tombstone) else b""


def _conversation_key(conversation: str) -> str:
    return "s" + derived_id(conversation).hex()


def _passage_key(text: str) -> str:
    return "p" + thought_id(text).hex()[:32]
