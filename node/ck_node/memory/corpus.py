"""One query's view of the store: its projects and its filters, as a mask, as scopes, and as a `Corpus`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ck_node.memory.bounds import Bounds
from ck_node.store import EVIDENCE, KIND_CODES, SOURCE, Flag, Mask, Record, Store, Stored, file_bit, name_hash, scope
from ck_retrieval.corpus import Item, Vectors
from ck_retrieval.heat import HALF_LIFE_SECONDS
from ck_retrieval.terms import tokens
from ck_retrieval.vectors import restore


@dataclass(frozen=True)
class Filters:
    kinds: tuple[str, ...] = ()
    author: str = ""
    file: str = ""  # a path, or the end of one
    branch: str = ""
    since: float | None = None
    until: float | None = None
    as_of: float | None = None
    past: bool = False  # also what was replaced or archived
    evidence: bool = False


NO_FILTERS = Filters()


class StoreCorpus:
    def __init__(self, store: Store, projects: Sequence[str], filters: Filters = NO_FILTERS) -> None:
        self._store, self._ids, self._filters = store, projects, filters
        self._projects = store.entry_set.project_numbers(projects)
        self._now = store.clock()
        self._past = filters.past or filters.as_of is not None
        self._evidence = filters.evidence and not (filters.kinds or filters.file or filters.as_of is not None)
        self.stored: dict[int, Stored] = {}  # all that has been read

    @cached_property
    def _withheld(self) -> set[int]:
        return {stored.number for stored in Bounds(self._store, self._ids).withheld()}

    def scopes(self) -> list[str]:
        """Words are searched in the narrowest facet that the filters name; `items` applies the rest."""
        filters = self._filters
        facets = (
            [("file", filters.file.rpartition("/")[2])] * bool(filters.file)
            or [("kind", kind) for kind in filters.kinds]
            or [("branch", filters.branch)] * bool(filters.branch)
            or [("author", filters.author)] * bool(filters.author)
            or [("", "")]
        )
        facets += [("past", "")] * self._past + [(EVIDENCE, "")] * self._evidence
        return [scope(project, *facet) for project in self._projects for facet in facets]

    def mask(self) -> Mask:
        filters, catalog = self._filters, self._store.catalog
        flags = Flag.PRESENT if self._past else Flag.LIVE
        mask = catalog.mask(self._projects, flags, kinds=filters.kinds or None, evidence=self._evidence)
        columns = {name: column[: len(mask)] for name, column in catalog.columns.items()}
        mask[[number for number in self._withheld if number < len(mask)]] = False
        if not filters.kinds:
            mask &= columns["kind"] != KIND_CODES["handoff"]
        for name, value in (("author", filters.author), ("branch", filters.branch)):
            if value:
                mask &= columns[name] == name_hash(value)
        if filters.file:
            mask &= columns["files"] & file_bit(filters.file) != 0
        if filters.since is not None:
            mask &= columns["at"] >= filters.since
        if filters.until is not None:
            mask &= columns["at"] <= filters.until
        if filters.as_of is not None:
            mask &= columns["first_said"] <= filters.as_of
        return mask

    def _read(self, numbers: Sequence[int]) -> None:
        self.stored |= self._store.records.many([number for number in numbers if number not in self.stored])

    def items(self, numbers: Sequence[int]) -> list[Item]:
        self._read(numbers)
        found = (self.stored.get(number) for number in numbers)
        return [
            self._item(stored)
            for stored in found
            if stored and stored.number not in self._withheld and self._passes(stored.record)
        ]

    def _passes(self, record: Record) -> bool:
        filters = self._filters
        if record.project not in self._projects or (record.kind == EVIDENCE and not self._evidence):
            return False
        if not self._past and (record.archived or not record.current):
            return False
        if (
            (record.kind not in filters.kinds if filters.kinds else record.kind == "handoff")
            or (filters.author and record.author.casefold() != filters.author.casefold())
            or (filters.branch and record.branch != filters.branch)
            or (filters.file and not any(f"/{file}".endswith(f"/{filters.file}") for file in record.files))
            or (filters.since is not None and record.at < filters.since)
            or (filters.until is not None and record.at > filters.until)
        ):
            return False
        if filters.as_of is None:
            return True
        then = self._store.thought(self._ids, record.id, filters.as_of)
        return bool(then.statements) and (filters.past or (then.current and not then.marked("archive")))

    def is_outdated(self, item: Item, query: str) -> bool:
        """Whether it is a passage that answers only with what has since ended, and would pass that off as true."""
        sources = [number for relation, number in item.links if relation == SOURCE and item.kind == EVIDENCE]
        self._read(sources)
        records = [self.stored[number].record for number in sources if number in self.stored]
        ended = " ".join(record.text for record in records if not record.current)
        return bool(ended) and set(tokens(query)) & set(tokens(item.text)) <= set(tokens(ended))

    def _item(self, stored: Stored) -> Item:
        record = stored.record
        return Item(
            number=stored.number,
            text=f"{record.text}\n{record.reasons}" if _adds_words(record) else record.text,
            kind=record.kind,
            author=record.author,
            by_user=record.by_user,
            at=record.at,
            conversation=record.conversation,
            confidence=record.confidence,
            salience=record.salience,
            heat=record.heat * 2 ** (min(record.heat_at - self._now, 0) / HALF_LIFE_SECONDS),
            uses=record.uses,
            pinned=record.pinned,
            files=tuple(record.files),
            symbols=tuple(record.symbols),
            links=tuple((link.relation, link.number) for link in record.links),
        )

    def vectors(self, numbers: Sequence[int]) -> Vectors:
        self._read(numbers)
        encoding, found = self._store.encoding, map(self.stored.get, numbers)
        rows = [
            stored.record.vector if stored and stored.record.encoder == encoding.number else b"" for stored in found
        ]
        return restore(rows, encoding.dimension) if encoding.dimension else np.zeros((len(rows), 1), np.float32)

    def nearest(self, query: Vectors, count: int, from_cosine: float) -> list[int]:
        """The nearest first, by exact cosine."""
        numbers = self._store.vectors.search(query, 8 * count, self.mask()) if self._store.vectors else []
        cosines = sorted(zip((self.vectors(numbers) @ query).tolist(), numbers, strict=True), reverse=True)
        return [number for cosine, number in cosines[:count] if cosine >= from_cosine]

    def beside(self, item: Item) -> tuple[int | None, int | None]:
        return self._beside(self.stored[item.number])

    @cached_property
    def _beside(self) -> Callable[[Stored], tuple[int | None, int | None]]:
        return self._store.records.beside()


def _adds_words(record: Record) -> bool:
    """A captured reason is a clause of the thought itself; a stated one is more text to match."""
    return bool(record.reasons) and record.reasons not in record.text
