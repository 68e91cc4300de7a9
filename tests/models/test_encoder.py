import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ck_models.encoder import DEFAULT, Encoder, _cache, _files
from ck_models.runtime import ModelError


def test_like_meanings_lie_close_and_rows_keep_their_order(encoder):
    texts = ["the cat sat on the mat " * 500, "Which database do we use?", "", "We store data in PostgreSQL.", "\ud800"]
    vectors = encoder.embed(texts)
    assert vectors.shape == (5, encoder.dimension)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[1] @ vectors[3] > 0.4 > vectors[1] @ vectors[0]
    with ThreadPoolExecutor(3) as pool:
        alone = np.concatenate(list(pool.map(lambda text: encoder.embed([text]), texts)))
    assert (alone * vectors).sum(axis=1).min() > 0.97
    assert encoder.embed([]).shape == (0, encoder.dimension)


def test_knows_what_it_cannot_read(encoder):
    assert all(map(encoder.reads, ["why postgres?", "getUserName"]))
    assert not any(map(encoder.reads, ["数据库连接", "привет мир", "a3f9c2e77b", ""]))


def test_a_cached_model_loads_without_the_hub_library(encoder):
    script = "import sys, ck_models.encoder as e; e.Encoder.load(); sys.exit('huggingface_hub' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_folder_has_the_same_fingerprint_and_a_changed_default_is_refused(encoder, tmp_path, monkeypatch):
    files = _files(DEFAULT, download=False)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    folder = _cache(DEFAULT) / "snapshots" / "any"
    folder.mkdir(parents=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)
    assert Encoder.load(str(folder)).fingerprint == encoder.fingerprint
    with (folder / "tokenizer.json").open("a") as tokenizer:
        tokenizer.write(" ")
    with pytest.raises(ModelError, match="hash check"):
        Encoder.load(download=False)


def test_a_missing_model_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match="not on this machine yet"):
        Encoder.load(download=False)
    with pytest.raises(ModelError, match="holds no encoder"):
        Encoder.load(str(tmp_path))
