"""Forgetting: tombstones for the spaces, and on this node the evidence, the files and a record against its return."""

import re
import secrets
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ck_crdt.drafts import forgetting
from ck_crdt.entries import ME, Draft, Entry
from ck_crdt.thoughts import Tombstone, thought_id
from ck_node.memory import evidence
from ck_node.projects import Projects
from ck_node.store.records import EVIDENCE, SOURCE, Record
from ck_node.store.store import Store
from ck_node.store.write import Write
from ck_node.worker import Worker

QUOTED_FROM_SHARE = 0.8  # of a thought's word pairs, found in a passage
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")


def words_of(text: str) -> str:
    """Text without case, markup or spacing, for finding it inside other text."""
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "


class Forgetter:
    """Acts on every tombstone, this node's or a peer's, inside the write that stores it."""

    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects = store, projects
        self._forgotten = store.table("forgotten")  # hashes only: thought ids with their projects, and source spans
        self.notices = store.table("forget notices")  # my thoughts that someone else forgot
        self.worker = Worker("scrub", store.scrub)
        store.before_write.append(self._erase)
        store.after_write.append(self._follow)

    def forget(self, projects: Sequence[str], thoughts: Iterable[bytes]) -> list[Entry]:
        """Returns the entries that this node's tombstones cannot reach. `Store.scrub` then cleans the files."""
        drafts: list[Draft] = []
        beyond: list[Entry] = []
        with self._store.lock:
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

    def is_forgotten(self, projects: Sequence[str], thought: bytes) -> bool:
        return not set(projects).isdisjoint(self._forgotten.get(thought.hex(), ()))

    def covers(self, spans: Iterable[bytes]) -> bool:
        """Whether any of these sentences was the source of something forgotten."""
        return any(self._forgotten.get(span.hex()) for span in spans)

    def quotes_forgotten(self, projects: Sequence[str], text: str) -> bool:
        """Whether a text, or a sentence of it, is a forgotten thought."""
        return any(self.is_forgotten(projects, thought_id(part)) for part in {text, *_SENTENCE_END.split(text)})

    def _erase(self, write: Write) -> None:
        circles, own = {**self._store.circles, **write.change.circles}, self._store.own
        for entry in write.change.added:
            if isinstance(entry.body, Tombstone) and circles[entry.space.audience].reaches(entry.author, own):
                key = entry.body.thought.hex()
                self._forgotten.put(key, sorted({*self._forgotten.get(key, ()), entry.space.project}), write.batch)
        for entry, tombstone in write.change.erased:
            circle = circles[entry.space.audience]
            mine = circle.same_person(own, entry.author) and not circle.same_person(own, tombstone.author)
            if mine and entry.type == "statement" and tombstone.author in circle.members:
                by = circle.members[tombstone.author].person
                notice = {"project": entry.space.project, "by": by, "team": circle.name, "at": write.now}
                self.notices.put(entry.about[0].hex(), notice, write.batch)
        if write.erased:
            records = [erased.record for erased in write.erased]
            for span in (span for record in records for span in record.spans):
                self._forgotten.put(span.hex(), True, write.batch)
            sources = [link.number for record in records for link in record.links if link.relation == SOURCE]
            self._drop(write, [*sources, *self._quoting(records)])

    def _quoting(self, records: list[Record]) -> Iterable[int]:
        """The passages, of any project, that say what these thoughts said."""
        wanted = [(words, _pairs(words)) for record in records if (words := words_of(record.text)).strip()]
        for stored in self._store.records.each(self._store.caches.catalog.numbers(kinds=[EVIDENCE])):
            said = words_of(stored.record.text)
            pairs = _pairs(said)
            if any(
                words in said or (len(theirs) > 3 and len(theirs & pairs) >= QUOTED_FROM_SHARE * len(theirs))
                for words, theirs in wanted
            ) or any(len(record.text) > 7 and record.text in stored.record.text for record in records):
                yield stored.number

    def _drop(self, write: Write, numbers: Iterable[int]) -> None:
        for number in numbers:
            if record := evidence.drop(write, number):
                write.needs_scrub = True
                write.erased_passages.append(record)
                # Its own mark, so that reading it again is refused while the other thoughts from it can be found anew.
                self._forgotten.put(_passage_key(record.text), True, write.batch)

    def refuses_passage(self, projects: Sequence[str], text: str, spans: Iterable[bytes]) -> bool:
        return (
            bool(self._forgotten.get(_passage_key(text))) or self.covers(spans) or self.quotes_forgotten(projects, text)
        )

    def _follow(self, write: Write) -> None:
        """What I forgot on another device goes from the spaces that only this one wrote it to."""
        drafts: list[Draft] = []
        for entry in write.change.added if write.source else ():
            if isinstance(entry.body, Tombstone) and self._is_mine(entry):
                held = self._store.concerning(self._projects.named(entry.space.project).ids, entry.body.thought)
                left = [e for e in held if e.author == self._store.own and entry.id not in e.after]
                drafts += self._tombstones(entry.body.thought, left)[0]
        if drafts:
            self._store.write(drafts)
        if write.needs_scrub or write.change.erased:
            self.worker.wake()

    def _is_mine(self, tombstone: Entry) -> bool:
        return tombstone.author in self._store.circles[ME].members


def _passage_key(text: str) -> str:
    return "p" + thought_id(text).hex()[:32]


def _pairs(words: str) -> set[tuple[str, str]]:
    return set(pairwise(words.split()))
