"""The salience model's reader: the lower layers of a multilingual BERT, fine-tuned on single sentences."""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from salience_data import LABELLERS, Conversation, Label
from salience_vocabulary import base_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from ck_models.salience import FORMS, KINDS, LABELS, LEAD, PADDING, SENTENCE_TOKENS, SPEAKERS, Line, tokens

LAYERS = 10
FROZEN = 4  # the lowest layers stay as they are, which keeps the languages alike and saves a quarter of the work
HEADS = 12
BATCH = 40
SORTED_BATCHES = 40  # batches drawn at once and grouped by length, so that little is padding
RATE = 1.6e-4  # the top layer's
LAYER_DECAY = 0.92  # each layer's rate, as a share of the one above
NEW_PARAMETER_RATE = 1e-3
WARM_UP = 50  # steps
LEAD_WEIGHT = 0.2
SAVED_EVERY = 100  # steps
# Most sentences are noise, and most of that is easy. Each pass draws this share of it, by speaker.
NOISE_KEPT = {"user": 0.7, "brief": 0.3, "agent": 0.16, "final": 0.35}
MAYBE_KEPT = 0.3
BF16 = torch.cpu._is_avx512_bf16_supported()  # twice as fast where the processor has it, and far slower elsewhere


class Layer(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__()

        def part(module: type[nn.Linear] | type[nn.LayerNorm], *names: str) -> nn.Module:
            state = {key: torch.cat([weights[f"{name}.{one}.{key}"] for one in names]) for key in ("weight", "bias")}
            made = module(*reversed(state["weight"].shape))
            made.load_state_dict(state)
            return made

        self.ask = part(nn.Linear, "attention.self.query", "attention.self.key", "attention.self.value")
        self.mix = part(nn.Linear, "attention.output.dense")
        self.width = len(weights[f"{name}.attention.output.dense.bias"])
        self.mix_norm = part(nn.LayerNorm, "attention.output.LayerNorm")
        self.widen = part(nn.Linear, "intermediate.dense")
        self.narrow = part(nn.Linear, "output.dense")
        self.narrow_norm = part(nn.LayerNorm, "output.LayerNorm")

    def forward(self, states: Tensor, apart: Tensor) -> Tensor:
        """`apart` is added to the attention scores."""
        width = self.width
        asked = self.ask(states).float().unflatten(2, (3 * HEADS, width // HEADS))
        with torch.autocast("cpu", enabled=False):  # products this small are slower in bf16
            queries, keys, values = asked.transpose(1, 2).split(HEADS, 1)
            read = (queries @ keys.transpose(2, 3) * (width // HEADS) ** -0.5 + apart).softmax(3) @ values
        states = self.mix_norm(states + self.mix(read.transpose(1, 2).flatten(2)))
        out: Tensor = self.narrow_norm(states + self.narrow(functional.gelu(self.widen(states))))
        return out


class Reader(nn.Module):
    """For each sentence, its logits and then its vector, which comes from the frozen layers and so never changes."""

    pieces: Tensor
    scales: Tensor
    places: Tensor

    def __init__(self, pieces: list[int]) -> None:
        super().__init__()
        weights = load_file(base_file("model.safetensors"))
        vectors = weights["embeddings.word_embeddings.weight"][pieces]
        width, scales = vectors.shape[1], vectors.abs().amax(1, keepdim=True).clamp(min=1e-6) / 127
        places = weights["embeddings.position_embeddings.weight"][: SENTENCE_TOKENS + 2]
        self.register_buffer("pieces", (vectors / scales).round().to(torch.int8), persistent=False)
        self.register_buffer("scales", scales, persistent=False)
        self.register_buffer("places", places + weights["embeddings.token_type_embeddings.weight"][0])
        self.norm = nn.LayerNorm(width, eps=1e-12).requires_grad_(False)
        self.norm.load_state_dict({key: weights[f"embeddings.LayerNorm.{key}"] for key in ("weight", "bias")})
        self.layers = nn.ModuleList(Layer(weights, f"encoder.layer.{index}") for index in range(LAYERS))
        self.layers[:FROZEN].requires_grad_(False)
        # The marks start at zero, so that the network starts as the pretrained one.
        self.marks = nn.Embedding.from_pretrained(torch.zeros(len(SPEAKERS) + len(FORMS), width), freeze=False)
        self.head = nn.Linear(width, LEAD + 1)
        # Labellers differ in strictness. Each one's row takes up the difference from the first, and does not ship.
        self.offsets = nn.Embedding.from_pretrained(torch.zeros(len(LABELLERS), LEAD + 1), freeze=False, padding_idx=0)

    def forward(self, ids: Tensor, places: Tensor, members: Tensor, marks: Tensor) -> Tensor:
        """A row of tokens may hold several sentences, none of which sees another. See `ck_models.salience.packed`."""
        owners = members.transpose(1, 2)
        with torch.autocast("cpu", enabled=False):
            apart, shares = 1e4 * (owners @ members - 1)[:, None], members / members.sum(2, keepdim=True)
        states = self.norm(self.pieces[ids].float() * self.scales[ids] + self.places[places])
        for layer in self.layers[:FROZEN]:
            states = layer(states, apart)
        vectors = shares @ states
        states = states + owners @ self.marks(marks).sum(2)
        for layer in self.layers[FROZEN:]:
            states = layer(states, apart)
        return torch.cat([self.head(shares @ states), vectors], 2).float()


@dataclass(frozen=True)
class Example:
    ids: list[int]
    marks: tuple[int, int]
    labels: list[Label]  # one from each labeller who read it
    weight: float = 1


def drawn(
    conversations: Sequence[Conversation],
    share: float,
    tokenizer: Tokenizer,
    rng: random.Random,
    chances: Mapping[Line, float],
) -> list[Example]:
    """`share` of one pass, which has every sentence that states a memory and some of the rest, each once.

    Noise that an earlier reader gave a high chance is drawn more often, and weighs that much less.
    """
    examples = []
    seen: set[Line] = set()
    for conversation in conversations:
        for said, labels in zip(conversation.script, conversation.labels, strict=True):
            names, line = {label.name for label in labels}, said.line
            due = kept = 1 if names & set(KINDS) else MAYBE_KEPT if "maybe" in names else NOISE_KEPT[said.speaker]
            if names == {"noise"} and line in chances:
                kept = min(1, due * (0.3 + 5 * chances[line]))
            if line not in seen and rng.random() < kept * share:
                examples.append(Example(tokens(line.text, tokenizer), line.marks, labels, due / kept))
            seen.add(line)
    return examples


def batches(examples: Sequence[Example], rng: random.Random) -> list[list[Example]]:
    shuffled, made = rng.sample(examples, len(examples)), []
    for start in range(0, len(shuffled), BATCH * SORTED_BATCHES):
        some = sorted(shuffled[start : start + BATCH * SORTED_BATCHES], key=lambda example: len(example.ids))
        starts = range(0, len(some), BATCH)
        made += [some[at : at + BATCH] for at in rng.sample(starts, len(starts))]
    return made


def losses(logits: Tensor, names: Tensor, leads: Tensor) -> Tensor:
    """One for each row. `names` index `LABELS`; a lead of -1 is unknown."""
    logs = logits[:, :LEAD].log_softmax(1)
    # Whether it is a memory matters more than which kind, so that question is also asked by itself.
    coarse = torch.cat([logs[:, :2], logs[:, 2:].logsumexp(1, keepdim=True)], 1)
    each = functional.nll_loss(logs, names, reduction="none")
    each = (each + functional.nll_loss(coarse, names.clamp(max=2), reduction="none")) / 2
    lead = functional.binary_cross_entropy_with_logits(logits[:, LEAD], leads.clamp(min=0).float(), reduction="none")
    return each + LEAD_WEIGHT * lead * (leads >= 0)


def _loss(reader: Reader, batch: Sequence[Example]) -> Tensor:
    ids = nn.utils.rnn.pad_sequence([torch.tensor(one.ids) for one in batch], True, PADDING)
    marks = torch.tensor([[one.marks] for one in batch])
    with torch.autocast("cpu", torch.bfloat16, enabled=BF16):
        logits = reader(ids, torch.arange(ids.shape[1]), (ids != PADDING).float()[:, None], marks)[:, 0, : LEAD + 1]
    rows = [
        (at, LABELLERS.index(label.labeller), LABELS.index(label.name), -1 if label.lead is None else label.lead)
        for at, one in enumerate(batch)
        for label in one.labels
    ]
    at, labellers, names, leads = torch.tensor(rows).T
    shares = torch.tensor([one.weight / len(one.labels) for one in batch])[at]
    return (losses(logits[at] + 10 * reader.offsets(labellers), names, leads) * shares).sum() / BATCH


def fit(reader: Reader, steps: Sequence[Sequence[Example]], last_rate: float, checkpoint: Path, until: float) -> bool:
    """One step for each batch, at a rate that falls to `last_rate` times the full one.

    It goes on from `checkpoint` if there is one, and returns whether it finished before the monotonic clock's `until`.
    """
    numbers = np.arange(1, len(steps) + 1)
    rates = np.minimum(1, numbers / WARM_UP) * np.linspace(1, last_rate, len(steps))
    tuned = list(reader.layers[FROZEN:])[::-1]
    groups = [{"params": layer.parameters(), "full": RATE * LAYER_DECAY**depth} for depth, layer in enumerate(tuned)]
    new = [*reader.marks.parameters(), *reader.head.parameters(), *reader.offsets.parameters()]
    groups.append({"params": new, "full": NEW_PARAMETER_RATE})
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    done, recent = 0, []
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        reader.load_state_dict(saved["reader"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    for step, batch in enumerate(steps[done:], done + 1):
        for group in optimiser.param_groups:
            group["lr"] = group["full"] * float(rates[step - 1])
        loss = _loss(reader, batch)
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(reader.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        recent.append(loss.item())
        late = time.monotonic() > until and step < len(steps)
        if late or step % SAVED_EVERY == 0 or step == len(steps):
            part = checkpoint.with_suffix(".part")
            torch.save({"reader": reader.state_dict(), "optimiser": optimiser.state_dict(), "done": step}, part)
            part.replace(checkpoint)
            print(f"{checkpoint.stem}: step {step} of {len(steps)}, loss {np.mean(recent):.3f}", flush=True)
            recent = []
        if late:
            return False
    return True
