"""The node's models, one session each, and the filling in of vectors that are missing."""

import gc
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ck_crdt.thoughts import thought_id
from ck_extraction.discretion import Discretion
from ck_extraction.extract import Extractor
from ck_extraction.supersession import Judge
from ck_models.encoder import DEFAULT, DEFAULT_SPACE, Encoder, Vectors
from ck_models.lazy import Lazy, release_idle
from ck_models.runtime import ModelError
from ck_node.machine import settings
from ck_node.machine.worker import Worker
from ck_node.store import Flag, Store, Write
from ck_retrieval.recall import load_reranker
from ck_retrieval.vectors import quantize

log = logging.getLogger(__name__)

LOOK_SECONDS = 3  # between looks for a model that someone else fetches or copies in
DOWNLOAD_RETRY_SECONDS = 300
FILL_RECORDS = 64
IDLE_TICKS = 5  # after which a model that no hook needs is let go


class Models:
    """Without an encoder the node runs on words alone, and keeps looking for one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.encoder: Encoder | None = None
        self.encoder_problem = ""
        self.reranker, self.reranker_problem = load_reranker()
        self._extractor, self._judge, self._discretion = Lazy(Extractor.load), Lazy(Judge.load), Lazy(Discretion)
        self._next_download = 0.0
        self.worker = Worker("vectors", self._work)
        self._load(download=False)

    @property
    def extractor(self) -> Extractor:
        return self._extractor.get()

    @property
    def judge(self) -> Judge:
        return self._judge.get()

    @property
    def discretion(self) -> Discretion:
        """It was fitted to the default encoder, so beside any other that one is loaded too, if it is here."""
        if not (discretion := self._discretion.get()).embed:
            fits = self.encoder if self.encoder and self.encoder.space == DEFAULT_SPACE else None
            with suppress(ModelError):
                discretion.embed = (fits or Encoder.load(DEFAULT, download=False)).embed_unbridged
        return discretion

    def release_idle(self) -> None:
        if release_idle(IDLE_TICKS * max(1, settings.load(self._store.home).tick_seconds)):
            gc.collect()

    @property
    def embed(self) -> Callable[[Sequence[str]], Vectors] | None:
        return partial(self.encoder.embed, hurried=True) if self.encoder else None

    def vectors(self, texts: Sequence[str], hurried: bool = False) -> dict[bytes, bytes]:
        """Stored vectors by thought id; none while there is no encoder."""
        if not self.encoder or not texts:
            return {}
        return dict(zip(map(thought_id, texts), quantize(self.encoder.embed(texts, hurried)), strict=True))

    def _load(self, download: bool) -> None:
        try:
            encoder = Encoder.load(settings.load(self._store.home).encoder, download)
        except ModelError as error:
            if download or not self.encoder_problem:
                self.encoder_problem = str(error)
            return
        self._store.use_encoder(encoder.fingerprint, encoder.dimension)
        self.encoder, self.encoder_problem = encoder, ""

    def after_write(self, write: Write) -> None:
        if write.lacks_vectors(self._store.encoding.number):
            self.worker.wake()

    def _work(self) -> float | None:
        if not self.encoder:
            download = settings.load(self._store.home).download and time.monotonic() >= self._next_download
            self._load(download)
            if download:
                self._next_download = time.monotonic() + DOWNLOAD_RETRY_SECONDS
        if not self.encoder:
            return LOOK_SECONDS
        missing = self.missing()[::-1]  # the newest are the likeliest to be asked for
        for start in range(0, len(missing), FILL_RECORDS):
            if self.worker.stopping.is_set():
                break
            self._fill(missing[start : start + FILL_RECORDS])
        return None

    def missing(self) -> list[int]:
        return self._store.catalog.numbers(without=Flag.VECTOR, evidence=True)

    def _fill(self, numbers: list[int]) -> None:
        encoder = self._store.encoding.number
        texts = {s.number: s.record.text for s in self._store.records.each(numbers) if s.record.encoder != encoder}
        vectors = self.vectors(list(texts.values()))
        with self._store.writing(sync=False) as write:
            write.load(list(texts))
            for number, text in texts.items():
                if stored := write.edit(number):
                    stored.record.vector, stored.record.encoder = vectors[thought_id(text)], encoder
