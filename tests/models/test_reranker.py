import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from ck_models.reranker import RECORD, SHIPPED, Reranker, load_reranker
from ck_retrieval.subgraph import RELATIONS


def inputs(columns, size):
    chance = np.random.default_rng(size)
    edges = (chance.random((len(RELATIONS), size, size)) < 0.05).astype(np.float32)
    return {name: chance.random(size, np.float32) for name in columns}, edges


def test_the_shipped_file_is_the_network_that_was_trained(monkeypatch):
    """The record holds what torch-geometric makes of these inputs with the trained weights."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "models" / "train")
    from reranker_probe import SIZES, probe

    reranker, record = Reranker(), json.loads(RECORD.read_bytes())
    assert hashlib.sha256(SHIPPED.read_bytes()).hexdigest() == record["sha256"]
    for size in SIZES:
        assert reranker.score(*probe(reranker.columns, size)) == pytest.approx(record["probes"][str(size)], abs=1e-3)


def test_the_shipped_model_reads_every_relation_and_ignores_the_order_of_candidates():
    reranker = Reranker()
    columns, edges = inputs(reranker.columns, 30)
    odds = reranker.score(columns, edges)
    backwards = reranker.score({name: column[::-1] for name, column in columns.items()}, edges[:, ::-1, ::-1].copy())
    assert backwards[::-1] == pytest.approx(odds, abs=1e-3)
    for relation in range(len(RELATIONS)):
        fewer = edges.copy()
        fewer[relation] = 0
        assert np.abs(reranker.score(columns, fewer) - odds).max() > 0.01


def test_a_broken_file_is_a_problem_and_no_crash(tmp_path):
    (tmp_path / "reranker.onnx").write_bytes(b"not a model")
    reranker, problem = load_reranker(tmp_path / "reranker.onnx")
    assert reranker is None
    assert "cannot load reranker.onnx" in problem
