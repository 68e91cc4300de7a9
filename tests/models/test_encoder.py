import hashlib
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ck_models.encoder import DEFAULT, DEFAULT_REVISION, Encoder, _cache, _files
from ck_models.language import language
from ck_models.multilingual import RECORD
from ck_models.runtime import WEIGHTS, ModelError


def test_like_meanings_lie_close_and_rows_keep_their_order(encoder):
    texts = ["the cat sat on the mat " * 500, "Which database do we use?", "", "We store data in PostgreSQL.", "\ud800"]
    texts += ["数据存在 PostgreSQL 里。" * 500, "数据\ud800"]
    vectors = encoder.embed(texts)
    assert vectors.shape == (7, encoder.dimension)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[1] @ vectors[3] > 0.4 > vectors[1] @ vectors[0]
    with ThreadPoolExecutor(3) as pool:
        alone = np.concatenate(list(pool.map(lambda text: encoder.embed([text]), texts)))
    assert (alone == vectors).all(), "a vector must not depend on its company"
    assert encoder.embed([]).shape == (0, encoder.dimension)


def test_knows_what_it_cannot_read(encoder):
    assert all(map(encoder.reads, ["why postgres?", "getUserName", "数据库连接", "привет мир"]))
    assert not any(map(encoder.reads, ["a3f9c2e77b", ""]))


def test_tells_languages_apart_and_takes_code_for_english():
    texts = {
        "en": [
            "regexp already imported.",
            "rm -rf /usr/bin/os",
            "shared (τ,α) fit",
            "Ask José about the café menu",
            "",
        ],
        "de": ["Keine neuen Dateien.", "Datenbank", "warum laeuft der build nicht"],
        "es/pt": ["no borres la tabla de usuarios", "não mexa nas migrações", "contraseña"],
        "other": ["锁", "用 pnpm 不要 npm", "キャッシュ", "배포는 금요일에 하지 마", "не трогай базу"],
    }
    assert {name: [text for text in some if language(text) != name] for name, some in texts.items()} == {
        name: [] for name in texts
    }


def test_other_languages_changed_the_fingerprint_but_not_the_space(encoder):
    """So a store or a peer from before them embeds again, and no unreadable vector is taken for a bridged one."""
    assert encoder.space == "157e838af89eb59a" != encoder.fingerprint


def test_the_multilingual_weights_are_those_that_their_recipe_recorded(encoder):
    record = json.loads((WEIGHTS / RECORD).read_bytes())
    assert {name: hashlib.sha256((WEIGHTS / name).read_bytes()).hexdigest() for name in record["sha256"]} == record[
        "sha256"
    ]
    assert record["space"]["space"] == encoder.space


def test_a_cached_model_loads_without_the_hub_library(encoder):
    script = "import sys, ck_models.encoder as e; e.Encoder.load(); sys.exit('huggingface_hub' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_folder_has_the_same_fingerprint_and_a_changed_default_is_refused(encoder, tmp_path, monkeypatch):
    files = _files(DEFAULT, download=False)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    folder = _cache(DEFAULT) / "snapshots" / DEFAULT_REVISION
    (folder / "onnx").mkdir(parents=True)
    for file, name in zip(files, ("onnx/model_quantized.onnx", "tokenizer.json"), strict=True):
        shutil.copyfile(file, folder / name)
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
