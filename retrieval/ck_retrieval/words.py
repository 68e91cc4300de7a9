"""The BM25 index: one tantivy index for every project, filtered by scope. It holds terms and numbers, never text."""

import copy
import json
import math
import os
import shutil
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tantivy import Document, Index, IndexWriter, Occur, Query, SchemaBuilder

from ck_retrieval.terms import drop_cached_text, tokens
from ck_retrieval.wording import drop_cached_wordings

__all__ = ["IndexDamaged", "WordIndex", "tokens"]

WRITER_HEAP_BYTES = 15_000_000  # the least that tantivy accepts
MAX_QUERY_TERMS = 24  # the rarest are kept
MAX_WEIGHED_TERMS = 128  # of a long query, the first
MAX_POSTINGS = 60_000  # read by one query; past it the commonest terms, which say least, are left out
# A commit takes as long as a search with all that follows it. So in a large index, a few new documents are scored here.
MAX_FRESH, FRESH_FROM_DOCUMENTS = 32, 1000
USUAL_TERMS, K1, B = 25, 1.2, 0.75  # a document's length, for which tantivy does not tell its mean; and its BM25
MERGED_FROM_SEGMENTS = 8  # of like size, by tantivy's merge policy


class IndexDamaged(Exception):
    """An index cannot be used. It is only a cache: delete it and build it again."""


class _Fresh(NamedTuple):
    """A document that was put since the last commit. One that was removed has no scopes and no terms."""

    scopes: Sequence[str] = ()
    terms: Sequence[str] = ()

    def score(self, weights: dict[str, float]) -> float:
        damping = K1 * (1 - B + B * len(self.terms) / USUAL_TERMS)
        counts = ((weight, self.terms.count(term)) for term, weight in weights.items())
        return sum(weight * count * (K1 + 1) / (count + damping) for weight, count in counts)


class WordIndex:
    """Safe to call from several threads. One process at a time may write to a folder."""

    def __init__(self, folder: Path | None) -> None:
        """With no folder it lives in memory."""
        builder = SchemaBuilder()
        builder.add_unsigned_field("number", indexed=True, fast=True)
        builder.add_text_field("scope", tokenizer_name="raw", index_option="basic")
        builder.add_text_field("body", tokenizer_name="whitespace", index_option="freq")
        self._schema = builder.build()
        self._folder = folder
        self._lock = threading.RLock()
        self._dirty = False
        self._fresh: dict[int, _Fresh] | None = {}  # by number, and replaced whole; None if only a commit shows them
        self._writer: IndexWriter | None = None  # opened by the first write: a node that only reads needs no heap
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        with self._reporting_damage():
            self._index = Index(self._schema, str(folder) if folder else None)
            self._index.config_reader("manual")
            self._searcher = self._index.searcher()

    def put(self, number: int, scopes: Sequence[str], text: str, new: bool = False) -> None:
        """Add or replace a document. `new` promises that the number is not in the index, and skips the removal."""
        document = Document()
        document.add_unsigned("number", number)
        for scope in (scopes := [scopes] if isinstance(scopes, str) else scopes):
            document.add_text("scope", scope)
        document.add_text("body", " ".join(terms := tokens(text)))
        with self._lock, self._reporting_damage():
            if not new:
                self.remove(number)
            self._writing().add_document(document)
            self._note(number, _Fresh(scopes, terms))

    def remove(self, number: int) -> None:
        with self._lock, self._reporting_damage():
            self._writing().delete_documents_by_query(Query.term_query(self._schema, "number", number))
            self._note(number, _Fresh())

    def _note(self, number: int, document: _Fresh) -> None:
        if self._fresh is not None:
            few = len(self._fresh) < MAX_FRESH and self._searcher.num_docs >= FRESH_FROM_DOCUMENTS
            self._fresh = self._fresh | {number: document} if few else None

    def _uncommitted(self) -> dict[int, _Fresh]:
        """Ask before taking the searcher: a document that is in both counts once, and none may be in neither."""
        if (fresh := self._fresh) is None:
            self.commit()
        return fresh or {}

    def commit(self) -> None:
        """Make every earlier write durable and visible."""
        with self._lock:
            if self._writer and self._dirty:
                with self._reporting_damage():
                    self._writer.commit()
                    self._reload()
                self._dirty, self._fresh = False, {}

    def as_committed(self) -> "WordIndex":
        """For searching only: the index as of its last commit at least, which never waits for another."""
        view = copy.copy(self)
        view._lock, view._writer, view._dirty = threading.RLock(), None, False
        return view

    def search(self, query: str, scopes: Sequence[str], k: int) -> list[tuple[int, float]]:
        """The best `k` documents in any of `scopes`, as (number, BM25 score). The query has no syntax."""
        return self.search_terms(tokens(query), scopes, k)

    def search_terms(self, terms: Iterable[str], scopes: Sequence[str], k: int) -> list[tuple[int, float]]:
        fresh, searcher = self._uncommitted(), self._searcher
        eligible = {number: one for number, one in fresh.items() if any(scope in scopes for scope in one.scopes)}
        with self._reporting_damage():
            in_scope = sum(searcher.doc_freq("scope", scope) for scope in scopes) + len(eligible)
            chosen = _affordable(frequencies := self._frequencies(terms, fresh), in_scope)
            if not chosen or not in_scope or k < 1:
                return []
            within = Query.const_score_query(self._any("scope", scopes, "basic"), 0.0)
            query = Query.boolean_query([(Occur.Must, self._any("body", chosen, "freq")), (Occur.Must, within)])
            hits = searcher.search(query, min(k, in_scope) + len(fresh), count=False).hits
            numbers = searcher.fast_field_values("number", [address for _, address in hits])
        found = [(int(number or 0), score) for number, (score, _) in zip(numbers, hits, strict=True)]
        if not fresh:
            return found
        total = searcher.num_docs + len(fresh)
        weights = {term: math.log((total + 1) / (min(frequencies[term], total) + 0.5)) for term in chosen}
        found = [hit for hit in found if hit[0] not in fresh]
        found += [(number, score) for number, one in eligible.items() if (score := one.score(weights))]
        return sorted(found, key=lambda hit: -hit[1])[:k]

    def rarity(self, terms: Iterable[str]) -> dict[str, float]:
        """Each distinct term's inverse document frequency, scaled so that a term in no document has 1."""
        fresh, total = self._uncommitted(), self._searcher.num_docs + 1
        with self._reporting_damage():
            frequencies = self._frequencies(terms, fresh)
        most = math.log((total + 1) / 0.5)
        return {term: math.log((total + 1) / (min(n, total - 1) + 0.5)) / most for term, n in frequencies.items()}

    def count(self) -> int:
        self.commit()
        return self._searcher.num_docs

    def purge(self) -> bool:
        """Erase what removed documents left on disk. False means that some is left, which `squeeze` erases.

        tantivy drops a segment once all its documents are gone, but its Python binding cannot force the merge that
        rewrites a segment in which others remain.
        """
        with self._lock, self._reporting_damage():
            drop_cached_text()
            drop_cached_wordings()
            if not self._folder:
                return True
            self.close()
            self._reload()
            self._writing().garbage_collect_files()
            self.close()
            return not any(segment["deletes"] for segment in _described(self._folder)["segments"])

    def copy_to(self, folder: Path) -> "WordIndex":
        assert self._folder
        with self._lock, self._reporting_damage():
            self.close()
            shutil.copytree(self._folder, folder, copy_function=_copy_to_disk)
        return WordIndex(folder)

    def squeeze(self, documents: Sequence[tuple[int, Sequence[str], str]]) -> bool:
        """Bring about the merge that `purge` cannot ask for. Only for a copy: if it fails or is cut off, discard that.

        tantivy merges segments of like size once there are enough of them. It takes their sizes from `meta.json`, but
        what to keep from the segments themselves. So those with removed documents are declared nearly empty, and
        `documents`, which the index holds already, are put again, each in a segment of its own.
        """
        assert self._folder
        with self._lock, self._reporting_damage():
            count = self.count()
            for number, _, _ in documents:
                self.remove(number)
            self.close()
            described = _described(self._folder)
            for segment in described["segments"]:
                if segment["deletes"]:
                    segment["deletes"]["num_deleted_docs"] = segment["max_doc"] - 1
            (self._folder / "meta.json").write_text(json.dumps(described))
            for document in documents:
                self.put(*document, new=True)
                self.commit()
            return self.purge() and self.count() == count

    def close(self) -> None:
        """Commit, and give up the writer with its threads, heap and lock. A later write opens another."""
        with self._lock:
            try:
                self.commit()
            finally:
                writer, self._writer, self._dirty, self._fresh = self._writer, None, False, {}
            if writer:
                with self._reporting_damage():
                    writer.wait_merging_threads()

    def _writing(self) -> IndexWriter:
        self._writer = self._writer or self._index.writer(WRITER_HEAP_BYTES, 1)
        self._dirty = True
        return self._writer

    def _reload(self) -> None:
        self._index.reload()
        self._searcher = self._index.searcher()

    def _frequencies(self, terms: Iterable[str], fresh: dict[int, _Fresh]) -> dict[str, int]:
        distinct = list(dict.fromkeys(terms))[:MAX_WEIGHED_TERMS]
        recent = Counter(term for one in fresh.values() for term in set(one.terms))
        return {term: self._searcher.doc_freq("body", term) + recent[term] for term in distinct}

    def _any(self, field: str, terms: Sequence[str], option: str) -> Query:
        return Query.boolean_query([(Occur.Should, Query.term_query(self._schema, field, t, option)) for t in terms])

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # A Rust panic arrives as a BaseException of a class that cannot be imported.
            if not isinstance(error, ValueError | OSError) and type(error).__name__ != "PanicException":
                raise
            cause = " ".join(str(error).split())[:160]
            raise IndexDamaged(f"the word index in {self._folder} is unusable ({cause}); rebuild it") from error


def _described(folder: Path) -> Any:
    return json.loads((folder / "meta.json").read_bytes())


def _copy_to_disk(source: str, target: str) -> None:
    with open(shutil.copyfile(source, target), "rb+") as file:
        os.fsync(file.fileno())


def _affordable(frequencies: dict[str, int], in_scope: int) -> list[str]:
    """The rarest terms that occur at all. The scope filter skips postings, so a small scope affords them all."""
    chosen: list[str] = []
    postings = 0
    for term in sorted(filter(frequencies.__getitem__, frequencies), key=frequencies.__getitem__)[:MAX_QUERY_TERMS]:
        postings += min(frequencies[term], in_scope)
        if postings > MAX_POSTINGS and len(chosen) >= 2:
            break
        chosen.append(term)
    return chosen
