"""The body of the discretion and supersession networks: DeBERTa (He et al., 2021), from a model trained for inference.

It is written out because the library's projects all 512 relative positions in every layer and then gathers from them,
which on a CPU costs more than a short text itself. This one projects the distances that occur, and only slices.
"""

import math
from collections.abc import Mapping
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

BASE = "cross-encoder/nli-deberta-v3-xsmall"
HEAD_SIZE = 64
EXACT_DISTANCES = 128  # longer ones share buckets, on a log scale up to `LONGEST_DISTANCE`
LONGEST_DISTANCE = 511
DROPOUT = 0.1

Weights = Mapping[str, Tensor]


def base_weights(path: Path | None = None) -> Weights:
    """From a safetensors file, or else from the hub."""
    stored = load_file(path or hf_hub_download(BASE, "model.safetensors"))
    return {name.removeprefix("deberta."): value.float() for name, value in stored.items()}


def linear(weights: Weights, name: str) -> nn.Linear:
    module = nn.Linear(*reversed(weights[f"{name}.weight"].shape))
    module.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return module


def _norm(weights: Weights, name: str) -> nn.LayerNorm:
    module = nn.LayerNorm(len(weights[f"{name}.bias"]), eps=1e-7)
    module.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return module


def _buckets(distances: Tensor) -> Tensor:
    scale = (distances.abs().clamp(min=1) / EXACT_DISTANCES).log() / math.log(LONGEST_DISTANCE / EXACT_DISTANCES)
    far = (scale * (EXACT_DISTANCES - 1)).ceil().long() + EXACT_DISTANCES
    return torch.where(distances.abs() <= EXACT_DISTANCES, distances, far * distances.sign()) + 2 * EXACT_DISTANCES


def _skewed(scores: Tensor) -> Tensor:
    """From (..., n, 2n) to (..., n, n), where entry [i, j] is the former [i, n + j - i]."""
    batch, heads, n, _ = scores.shape
    return scores.flatten(2)[:, :, n:].reshape(batch, heads, n, 2 * n - 1)[:, :, :, :n]


class Layer(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.query, self.key, self.value = (
            linear(weights, f"{name}.attention.self.{part}_proj") for part in ("query", "key", "value")
        )
        self.mix = linear(weights, f"{name}.attention.output.dense")
        self.mix_norm = _norm(weights, f"{name}.attention.output.LayerNorm")
        self.widen = linear(weights, f"{name}.intermediate.dense")
        self.narrow = linear(weights, f"{name}.output.dense")
        self.narrow_norm = _norm(weights, f"{name}.output.LayerNorm")
        self.dropout = nn.Dropout(DROPOUT)

    def forward(
        self, states: Tensor, rising: Tensor, falling: Tensor, padding: Tensor | None, first_only: bool
    ) -> Tensor:
        queries, asking_places = self._project(self.query, states, rising)
        keys, asked_places = self._project(self.key, states, falling)
        scores = queries @ keys.transpose(2, 3) + _skewed(queries @ asked_places.transpose(2, 3))
        scores = (scores + _skewed(keys @ asking_places.transpose(2, 3)).transpose(2, 3)) / math.sqrt(3 * HEAD_SIZE)
        if padding is not None:
            scores = scores.masked_fill(padding[:, None, None, :], -1e4)
        values = self._heads(self.value(states))
        if first_only:
            states, scores = states[:, :1], scores[:, :, :1]
        read = (scores.softmax(-1) @ values).transpose(1, 2).flatten(2)
        states = self.mix_norm(states + self.dropout(self.mix(read)))
        out: Tensor = self.narrow_norm(states + self.dropout(self.narrow(functional.gelu(self.widen(states)))))
        return out

    def _project(self, projection: nn.Linear, states: Tensor, distances: Tensor) -> tuple[Tensor, Tensor]:
        # One product for both: the quantiser keeps a float copy of a weight that is used a second time.
        both, count = projection(torch.cat([distances, states.flatten(0, 1)])), distances.shape[0]
        return self._heads(both[count:].reshape(states.shape)), self._heads(both[:count].unsqueeze(0))

    def _heads(self, states: Tensor) -> Tensor:
        return states.reshape(states.shape[0], -1, self.key.out_features // HEAD_SIZE, HEAD_SIZE).transpose(1, 2)


class Body(nn.Module):
    """A state for each token, from its piece's vector and its mark."""

    distances: Tensor

    def __init__(self, weights: Weights, layers: int, marks: int, most_tokens: int) -> None:
        super().__init__()
        self.norm = _norm(weights, "embeddings.LayerNorm").requires_grad_(False)
        self.width = len(self.norm.bias)
        # The marks start at zero, so that the network starts as the pretrained one.
        self.marks = nn.Embedding.from_pretrained(torch.zeros(marks, self.width), freeze=False)
        self.layers = nn.ModuleList(Layer(weights, f"encoder.layer.{index}") for index in range(layers))
        self.dropout = nn.Dropout(DROPOUT)
        self.most_tokens = most_tokens
        places = _norm(weights, "encoder.LayerNorm")(weights["encoder.rel_embeddings.weight"]).detach()
        self.register_buffer("distances", places[_buckets(torch.arange(-most_tokens, most_tokens + 1))])

    def forward(self, vectors: Tensor, marks: Tensor, padding: Tensor | None, first_only: bool = False) -> Tensor:
        """With `first_only`, the last layer works out the first token's state alone."""
        length = vectors.shape[1]
        distances = self.distances[self.most_tokens - length : self.most_tokens + length + 1]
        rising, falling = distances[:-1], distances[1:].flip(0)
        states: Tensor = self.dropout(self.norm(vectors.float()) + self.marks(marks))
        for layer in self.layers:
            states = layer(states, rising, falling, padding, first_only and layer is self.layers[-1])
        return states
