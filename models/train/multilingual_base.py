"""Shrinks the multilingual base model from 470 MB to 20: fewer pieces, coded piece vectors, and 4-bit layers."""

import re
from functools import cache
from pathlib import Path

import faiss
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open
from sentencepiece import sentencepiece_model_pb2

from ck_models.multilingual import MAX_TOKENS

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
WIDTH, HEADS, LAYERS = 384, 12, 12
BLOCK = 32  # weights that share a scale
CODE_BYTES = 64  # for each piece
CODEBOOK_SAMPLE = 16_000
# Every piece of Chinese, Japanese, Korean and western Europe's alphabets is kept, and the commonest of the others.
KEPT = re.compile("[▁ -~¡¿äöüßáéíóúñàâãêôõçèÄÖÜÁÉÍÓÚ\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7af]+|.")
OTHER_PIECES = 12_000
Floats = NDArray[np.float32]


@cache
def _weights() -> safe_open:
    return safe_open(hf_hub_download(BASE, "model.safetensors", revision=REVISION), "np")


def weight(name: str) -> Floats:
    return _weights().get_tensor(name)


def vocabulary() -> tuple[bytes, Floats]:
    """The sentencepiece model that ships, and a vector for each of its pieces."""
    model = sentencepiece_model_pb2.ModelProto()
    model.ParseFromString(Path(hf_hub_download(BASE, "sentencepiece.bpe.model", revision=REVISION)).read_bytes())
    pieces = list(model.pieces)  # the commonest first, after <unk>, <s> and </s>
    others = [i for i, each in enumerate(pieces) if not KEPT.fullmatch(each.piece)]
    dropped = set(others[OTHER_PIECES:])
    for i in sorted(dropped, reverse=True):
        del model.pieces[i]
    rows = [3, 0, 2, *(i + 1 for i in range(3, len(pieces)) if i not in dropped)]  # the network numbers them otherwise
    return model.SerializeToString(), weight("embeddings.word_embeddings.weight")[rows]


def coded(vectors: Floats, seed: int) -> dict[str, NDArray]:
    """Product quantisation (Jégou et al., 2011) of the principal components, dealt out evenly among the bytes."""
    chance = np.random.default_rng(seed)
    centre = vectors.mean(axis=0)
    sample = vectors[chance.choice(len(vectors), CODEBOOK_SAMPLE, replace=False)] - centre
    rounds = np.arange(WIDTH)[::-1].reshape(-1, CODE_BYTES).copy()
    rounds[1::2] = rounds[1::2, ::-1]
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, rounds.T.ravel()]
    quantiser = faiss.ProductQuantizer(WIDTH, CODE_BYTES, 8)
    quantiser.cp.seed, quantiser.cp.niter = seed, 10
    quantiser.train(sample @ axes)
    return {
        "codes": quantiser.compute_codes((vectors - centre) @ axes),
        "books": faiss.vector_to_array(quantiser.centroids).reshape(CODE_BYTES, 256, -1).astype(np.float16),
        "axes": axes.T.astype(np.float16),
        "centre": centre,
    }


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operation: str, *inputs: str | NDArray, **attributes: object) -> str:
        names = []
        for given in inputs:
            if not isinstance(given, str):
                self.constants.append(numpy_helper.from_array(given, f"c{len(self.constants)}"))
            names.append(given if isinstance(given, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(operation, names, [output := f"n{len(self.nodes)}"], **attributes))
        return output

    def halved(self, values: Floats) -> str:
        return self.add("Cast", values.astype(np.float16), to=TensorProto.FLOAT)

    def dense(self, states: str, name: str) -> str:
        matrix = weight(f"{name}.weight")
        packed, scales = _four_bits(matrix)
        shape = {"N": matrix.shape[0], "K": matrix.shape[1], "bits": 4, "block_size": BLOCK, "accuracy_level": 4}
        product = self.add("MatMulNBits", states, packed, self.halved(scales), domain="com.microsoft", **shape)
        return self.add("Add", product, weight(f"{name}.bias"))

    def joined(self, first: str, second: str, name: str) -> str:
        scale, bias = weight(f"{name}.LayerNorm.weight"), weight(f"{name}.LayerNorm.bias")
        return self.add("LayerNormalization", self.add("Add", first, second), scale, bias, epsilon=1e-12)


def _four_bits(matrix: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Each block takes whichever of a few scales loses least."""
    blocks = matrix.reshape(-1, BLOCK)
    peak = np.take_along_axis(blocks, np.abs(blocks).argmax(axis=1)[:, None], axis=1)
    tried = np.array([np.where(peak == 0, 1, peak / level) for level in (-7.0, -7.5, -8.0, -8.6)])
    errors = ((np.rint(blocks / tried).clip(-8, 7) * tried - blocks) ** 2).sum(axis=2, keepdims=True)
    scales = np.take_along_axis(tried, errors.argmin(axis=0)[None], axis=0)[0]
    levels = (np.rint(blocks / scales).clip(-8, 7) + 8).astype(np.uint8)
    return (levels[:, ::2] | levels[:, 1::2] << 4).reshape(len(matrix), -1, BLOCK // 2), scales.ravel()


def network() -> ModelProto:
    """From the vectors of one text's pieces, (1, pieces, width), to its states."""
    graph = _Graph()
    places = weight("embeddings.position_embeddings.weight")[:MAX_TOKENS]
    places = graph.halved(places + weight("embeddings.token_type_embeddings.weight")[0])
    places = graph.add("Slice", places, np.array([0]), graph.add("Shape", "pieces", start=1, end=2))
    states = graph.joined("pieces", places, "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        parts = [graph.dense(states, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        heard = graph.add("MultiHeadAttention", *parts, domain="com.microsoft", num_heads=HEADS)
        states = graph.joined(
            states, graph.dense(heard, f"{layer}.attention.output.dense"), f"{layer}.attention.output"
        )
        wide = graph.add("Gelu", graph.dense(states, f"{layer}.intermediate.dense"), domain="com.microsoft")
        states = graph.joined(states, graph.dense(wide, f"{layer}.output.dense"), f"{layer}.output")
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "n", WIDTH])] for name in ("pieces", states)]
    return helper.make_model(
        helper.make_graph(graph.nodes, "multilingual", *ends, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
