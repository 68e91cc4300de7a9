"""The reranker's network: GraphSAGE (Hamilton et al., 2017) with one convolution for each relation, and its export.

A query's subgraph has about a hundred nodes, so adjacency is dense and a layer is a few matrix products.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch_geometric.nn import DenseSAGEConv

from ck_retrieval.subgraph import RELATIONS

WIDTH = 32
LAYERS = 2
DROPOUT = 0.1
OPSET = 17


class Network(nn.Module):
    """With `edges=False` each node is its own only neighbour: the same depth and weights, and no graph."""

    def __init__(self, columns: Sequence[str], edges: bool = True) -> None:
        super().__init__()
        self.columns, self.edges = list(columns), edges
        self.direct = nn.Linear(len(columns), 1)
        self.read = nn.Sequential(nn.Linear(len(columns), 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH))
        self.layers = nn.ModuleList(
            nn.ModuleList(DenseSAGEConv(WIDTH, WIDTH, bias=False) for _ in RELATIONS) for _ in range(LAYERS)
        )
        self.drop = nn.Dropout(DROPOUT)
        self.judge = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, features: Tensor, edges: Tensor) -> Tensor:
        """(queries, nodes, columns) and (queries, relations, nodes, nodes) to log-odds, (queries, nodes)."""
        state = self.read(features)
        if not self.edges:
            edges = edges * 0 + torch.eye(edges.shape[-1])
        for convolutions in self.layers:
            heard = sum(convolve(state, edges[:, r]) for r, convolve in enumerate(convolutions))
            state = state + self.drop(torch.relu(heard / len(RELATIONS) ** 0.5))
        return (self.direct(features) + self.judge(state)).squeeze(-1)


def export(network: Network, path: Path) -> None:
    example = torch.zeros(1, 5, len(network.columns)), torch.zeros(1, len(RELATIONS), 5, 5)
    draft = path.with_name(path.name + ".part")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, and still the one that needs no extras
        torch.onnx.export(
            network.eval(),
            example,
            str(draft),
            input_names=["features", "edges"],
            output_names=["odds"],
            dynamic_axes={"features": {1: "nodes"}, "edges": {2: "nodes", 3: "nodes"}, "odds": {1: "nodes"}},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load(draft)
    onnx.helper.set_model_props(model, {"columns": " ".join(network.columns)})
    draft.write_bytes(model.SerializeToString())
    draft.replace(path)
