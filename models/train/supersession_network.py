"""The supersession network, and its way from an 8-bit ONNX file back to torch."""

import onnx
import torch
from deberta import Body, Weights, base_weights, linear
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from ck_models.supersession import LABELS, MARKS, MAX_SIDE_TOKENS

LAYERS = 12
NEW_LABEL_BIAS = -1.0


class Network(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.body = Body(weights, LAYERS, MARKS, 2 * MAX_SIDE_TOKENS + 3)
        self.pooler, self.head = linear(weights, "pooler.dense"), nn.Linear(self.body.width, len(LABELS))

    def forward(self, vectors: Tensor, marks: Tensor, padding: Tensor | None = None) -> Tensor:
        first = self.body(vectors, marks, padding, first_only=True)[:, 0]
        logits: Tensor = self.head(nn.functional.gelu(self.pooler(first)))
        return logits


def from_onnx(model: bytes) -> Network:
    """An output that the file lacks starts between the first and the last that it has."""
    graph = onnx.load_from_string(model).graph
    state = {one.name: torch.tensor(to_array(one)) for one in graph.initializer}
    for node in graph.node:
        if node.op_type == "MatMulInteger" and node.input[1] in state:
            scale = state[node.input[1].removesuffix("quantized") + "scale"]
            state[".".join([*node.name.split("/")[1:-1], "weight"])] = (state[node.input[1]].float() * scale).T
    for name, shift in (("head.weight", 0), ("head.bias", NEW_LABEL_BIAS)):
        missing = [state[name][[0, -1]].mean(0, keepdim=True) + shift] * (len(LABELS) - len(state[name]))
        state[name] = torch.cat([state[name], *missing])
    network = Network(base_weights()).eval()  # it trains without dropout, which is slow on a CPU
    network.load_state_dict({name: state[name] for name in network.state_dict()})
    return network
