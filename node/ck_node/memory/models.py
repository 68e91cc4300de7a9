"""The node's models, one session each, and the filling in of vectors that are missing."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from ck_crdt.thoughts import thought_id
from ck_extraction.extract import Extractor
from ck_extraction.supersession import Judge
from ck_models.encoder import Encoder, Vectors
from ck_models.runtime import ModelError
from ck_node import settings
from ck_node.store.catalog import Flag
from ck_node.store.store import Store
from ck_node.store.write import Write
from ck_node.worker import Worker
from ck_retrieval.recall import load_reranker
from ck_retrieval.vectors import quantize

log = logging.getLogger(__name__)

LOOK_SECONDS = 3  # between looks for a model that someone else fetches or copies in
DOWNLOAD_RETRY_SECONDS = 300
FILL_RECORDS = 64


class Models:
    """Without an encoder the node runs on words alone, and keeps looking for one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.encoder: Encoder | None = None
        self.encoder_problem = ""
        self.reranker, self.reranker_problem = load_reranker()
        self._heads = threading.Lock()
        self._extractor: Extractor | None = None
        self._judge: Judge | None = None
        self._next_download = 0.0
        self.worker = Worker("vectors", self._work)
        self._load(download=False)
        store.after_write.append(self._notice)

    @property
    def extractor(self) -> Extractor:
        with self._heads:
            self._extractor = self._extractor or Extractor.load()
            return self._extractor

    @property
    def judge(self) -> Judge:
        with self._heads:
            self._judge = self._judge or Judge.load()
            return self._judge

    @property
    def embed(self) -> Callable[[Sequence[str]], Vectors] | None:
        return self.encoder.embed if self.encoder else None

    def vectors(self, texts: Sequence[str]) -> dict[bytes, bytes]:
        """Stored vectors by thought id; none while there is no encoder."""
        if not self.encoder or not texts:
            return {}
        return dict(zip(map(thought_id, texts), quantize(self.encoder.embed(texts)), strict=True))

    def _load(self, download: bool) -> None:
        try:
            encoder = Encoder.load(settings.load(self._store.home).encoder, download)
        except ModelError as error:
            if download or not self.encoder_problem:
                self.encoder_problem = str(error)
            return
        self._store.use_encoder(encoder.fingerprint, encoder.dimension)
        self.encoder, self.encoder_problem = encoder, ""

    def _notice(self, write: Write) -> None:
        if write.lacks_vectors(self._store.caches.encoding.number):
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
        return self._store.caches.catalog.numbers(without=Flag.VECTOR, evidence=True)

    def _fill(self, numbers: list[int]) -> None:
        encoder = self._store.caches.encoding.number
        texts = {s.number: s.record.text for s in self._store.records.each(numbers) if s.record.encoder != encoder}
        vectors = self.vectors(list(texts.values()))
        with self._store.writing(sync=False) as write:
            write.load(list(texts))
            for number, text in texts.items():
                if stored := write.edit(number):
                    stored.record.vector, stored.record.encoder = vectors[thought_id(text)], encoder
