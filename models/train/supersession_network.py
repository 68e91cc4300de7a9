"""The supersession network: DeBERTa (He et al., 2021) trained for inference, with a smaller vocabulary.

The attention is written out here because the library's projects all 512 relative positions in every layer, which
costs more than a short pair itself. This one projects only the distances that occur.
"""

import json
import math
from collections.abc import Iterable
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import DebertaV2ForSequenceClassification
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from ck_models.supersession import LABELS, MAX_SIDE_TOKENS, SEGMENTS

BASE = "cross-encoder/nli-deberta-v3-xsmall"
VOCABULARY_PIECES = 23_000  # of 128,000; each costs 384 bytes
FROZEN_LAYERS = 6  # of 12
MAX_TOKENS = 2 * MAX_SIDE_TOKENS + 3
STARTS_AS = {"replaces": "contradiction", "restates": "entailment", "refines": "neutral", "unrelated": "neutral"}


def write_tokenizer(texts: Iterable[str], path: Path) -> list[int]:
    """Keeps the pieces that `texts` use and the commonest others. Returns the ids that they had in the base."""
    source = Path(hf_hub_download(BASE, "tokenizer.json")).read_text(encoding="utf-8")
    whole, layout = Tokenizer.from_str(source), json.loads(source)
    whole.no_padding()
    pieces = layout["model"]["vocab"]
    kept = {0, 1, 2, 3} | {token for text in texts for token in whole.encode(text).ids}
    kept |= {index for index, (piece, _) in enumerate(pieces) if len(piece) == 1 and ord(piece) < 0x250}
    for index in sorted(range(len(pieces)), key=lambda index: -pieces[index][1]):
        if len(kept) < VOCABULARY_PIECES and pieces[index][1] < 0:
            kept.add(index)
    ids = sorted(kept)
    layout["model"]["vocab"] = [[pieces[index][0], round(pieces[index][1], 3)] for index in ids]
    layout |= {"normalizer": {"type": "NFKC"}, "added_tokens": [], "post_processor": None}
    layout |= {"padding": None, "truncation": None}
    path.write_text(json.dumps(layout, ensure_ascii=False, separators=(",", ":")), encoding="utf-8")
    return ids


class Network(nn.Module):
    distances: Tensor

    def __init__(self, pieces: list[int]) -> None:
        super().__init__()
        base = DebertaV2ForSequenceClassification.from_pretrained(BASE).eval()
        config, embeddings, encoder = base.config, base.deberta.embeddings, base.deberta.encoder
        self.heads = config.num_attention_heads
        self.words = nn.Embedding.from_pretrained(embeddings.word_embeddings.weight.detach()[pieces])
        self.norm = embeddings.LayerNorm.requires_grad_(False)
        self.layers = encoder.layer
        self.layers[:FROZEN_LAYERS].requires_grad_(False)
        span = config.position_buckets
        buckets = make_log_bucket_position(torch.arange(-MAX_TOKENS, MAX_TOKENS), span, config.max_position_embeddings)
        self.register_buffer("distances", encoder.get_rel_embedding().detach()[buckets.long() + span])
        # The marks enter above the frozen layers, and start at zero, so that the network starts as the pretrained one.
        self.marks = nn.Embedding.from_pretrained(torch.zeros(SEGMENTS, config.hidden_size), freeze=False)
        self.pooler = base.pooler.dense
        self.head = nn.Linear(config.hidden_size, len(LABELS))
        rows = [config.label2id[STARTS_AS[label]] for label in LABELS]
        self.head.load_state_dict({name: value[rows] / 2 for name, value in base.classifier.state_dict().items()})

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        length = input_ids.shape[1]
        places = torch.arange(length)
        offsets = places[:, None] - places[None, :] + length
        distances = self.distances[MAX_TOKENS - length : MAX_TOKENS + length]
        hidden = (attention_mask[:, None, None, :] - 1) * 1e4
        states = self.norm(self.words(input_ids))
        for index, layer in enumerate(self.layers):
            if index == FROZEN_LAYERS:
                states = states + self.marks(token_type_ids)
            asking = 1 if index == len(self.layers) - 1 else None  # only the first token's last state is read
            attention = layer.attention.self
            queries, asking_places = self._project(attention.query_proj, states[:, :asking], distances)
            keys, asked_places = self._project(attention.key_proj, states, distances)
            to_place, from_place = queries @ asked_places.transpose(2, 3), asking_places @ keys.transpose(2, 3)
            lookup = offsets[:asking].expand(queries.shape[0], self.heads, -1, -1)
            scores = queries @ keys.transpose(2, 3) + to_place.gather(3, lookup) + from_place.gather(2, lookup)
            weights = (scores / math.sqrt(3 * attention.attention_head_size) + hidden).softmax(-1)
            read = (weights @ self._split(attention.value_proj(states))).transpose(1, 2).flatten(2)
            states = layer.attention.output(read, states[:, :asking])
            states = layer.output(layer.intermediate(states), states)
        logits: Tensor = self.head(nn.functional.gelu(self.pooler(states[:, 0])))
        return logits

    def _project(self, linear: nn.Module, states: Tensor, distances: Tensor) -> tuple[Tensor, Tensor]:
        # One product for both: the quantiser keeps a float copy of a weight that is used a second time.
        both, count = linear(torch.cat([distances, states.flatten(0, 1)])), distances.shape[0]
        return self._split(both[count:].reshape(states.shape)), self._split(both[:count].unsqueeze(0))

    def _split(self, states: Tensor) -> Tensor:
        return states.reshape(states.shape[0], -1, self.heads, self.words.embedding_dim // self.heads).transpose(1, 2)
