from pathlib import Path

import numpy as np
import pytest

from ck_models.reranker import Reranker, load_reranker
from ck_retrieval.subgraph import RELATIONS


def inputs(columns, size):
    chance = np.random.default_rng(size)
    edges = (chance.random((len(RELATIONS), size, size)) < 0.05).astype(np.float32)
    return {name: chance.random(size, np.float32) for name in columns}, edges


@pytest.mark.parametrize("with_edges", [True, False])
def test_onnx_agrees_with_torch_geometric(tmp_path, monkeypatch, with_edges):
    torch = pytest.importorskip("torch", reason="needs the extra `train`")
    pytest.importorskip("torch_geometric", reason="needs the extra `train`")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "models" / "train")
    from reranker_network import Network, export

    torch.manual_seed(0)
    network = Network(Reranker().columns, with_edges)
    export(network, tmp_path / "reranker.onnx")
    served = Reranker(tmp_path / "reranker.onnx")
    for size in (1, 7, 130):
        columns, edges = inputs(network.columns, size)
        expected = network(torch.tensor(np.stack(list(columns.values()), axis=1))[None], torch.tensor(edges)[None])
        assert served.score(columns, edges) == pytest.approx(expected[0].detach().numpy(), abs=1e-4)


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
