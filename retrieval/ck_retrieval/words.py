"""The BM25 index: one tantivy index for every project, filtered by scope. It holds terms and numbers, never text."""

import copy
import json
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tantivy import Document, Index, IndexWriter, Occur, Query, SchemaBuilder

from ck_retrieval.terms import drop_cached_text, tokens
from ck_retrieval.wording import drop_cached_wordings

__all__ = ["IndexDamaged", "WordIndex", "tokens"]

WRITER_HEAP_BYTES = 15_000_000  # the least that tantivy accepts
MAX_QUERY_TERMS = 24  # the rarest are kept
MAX_WEIGHED_TERMS = 128  # of a long query, the first
MAX_POSTINGS = 60_000  # read by one query; past it the commonest terms, which say least, are left out


class IndexDamaged(Exception):
    """An index cannot be used. It is only a cache: delete it and build it again."""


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
        for scope in [scopes] if isinstance(scopes, str) else scopes:
            document.add_text("scope", scope)
        document.add_text("body", " ".join(tokens(text)))
        with self._lock, self._reporting_damage():
            if not new:
                self.remove(number)
            self._writing().add_document(document)

    def remove(self, number: int) -> None:
        with self._lock, self._reporting_damage():
            self._writing().delete_documents_by_query(Query.term_query(self._schema, "number", number))

    def commit(self) -> None:
        """Make every earlier write durable and visible."""
        with self._lock:
            if self._writer and self._dirty:
                with self._reporting_damage():
                    self._writer.commit()
                    self._reload()
                self._dirty = False

    def as_committed(self) -> "WordIndex":
        """For searching only: the index as of its last commit, which never waits for another."""
        view = copy.copy(self)
        view._lock, view._writer, view._dirty = threading.RLock(), None, False
        return view

    def search(self, query: str, scopes: Sequence[str], k: int) -> list[tuple[int, float]]:
        """The best `k` documents in any of `scopes`, as (number, BM25 score). The query has no syntax."""
        return self.search_terms(tokens(query), scopes, k)

    def search_terms(self, terms: Iterable[str], scopes: Sequence[str], k: int) -> list[tuple[int, float]]:
        self.commit()
        searcher = self._searcher
        with self._reporting_damage():
            in_scope = sum(searcher.doc_freq("scope", scope) for scope in scopes)
            chosen = _affordable(self._frequencies(terms), in_scope)
            if not chosen or not in_scope or k < 1:
                return []
            within = Query.const_score_query(self._any("scope", scopes, "basic"), 0.0)
            query = Query.boolean_query([(Occur.Must, self._any("body", chosen, "freq")), (Occur.Must, within)])
            hits = searcher.search(query, min(k, in_scope), count=False).hits
            numbers = searcher.fast_field_values("number", [address for _, address in hits])
        return [(int(number or 0), score) for number, (score, _) in zip(numbers, hits, strict=True)]

    def rarity(self, terms: Iterable[str]) -> dict[str, float]:
        """Each distinct term's inverse document frequency, scaled so that a term in no document has 1."""
        total = self.count() + 1
        with self._reporting_damage():
            frequencies = self._frequencies(terms)
        most = math.log((total + 1) / 0.5)
        return {term: math.log((total + 1) / (min(n, total - 1) + 0.5)) / most for term, n in frequencies.items()}

    def count(self) -> int:
        self.commit()
        return self._searcher.num_docs

    def purge(self) -> bool:
        """Erase what removed documents left on disk. False means that some is left, and only a rebuild erases it.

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
            segments = json.loads((self._folder / "meta.json").read_bytes())["segments"]
            return not any(segment["deletes"] for segment in segments)

    def close(self) -> None:
        """Commit, and give up the writer with its threads, heap and lock. A later write opens another."""
        with self._lock:
            try:
                self.commit()
            finally:
                writer, self._writer, self._dirty = self._writer, None, False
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

    def _frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        distinct = list(dict.fromkeys(terms))[:MAX_WEIGHED_TERMS]
        return {term: self._searcher.doc_freq("body", term) for term in distinct}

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
