"""Trains the salience model: `python models/train/salience.py DATA`. See docs/models/salience.md."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import torch
from deberta import Body, Weights, base_weights
from fitting import DEVICE, SEED, averaged, batched, export_int8, fit, inputs, options
from salience_data import LABELLERS, Conversation, Label, training_set
from torch import Tensor, nn
from torch.nn import functional

from ck_models.salience import KINDS, LABELS, LEAD, SPEAKERS, WINDOW_TOKENS, Line, Packer, Window

LAYERS = 12
EPOCHS = 3
RUNS = 3
BATCH_WINDOWS = 16
RATE = 1.5e-4
SPLICED = 0.06  # share of real sentences of users that an invented one is put after
ALONE = 0.4  # share of exchanges, and of invented prompts that are noise, that are also shown cut short
DISGUISED = 0.5  # share of windows whose topic words are swapped for others
TOPICS = (
    "agent agents attribution bead checkpoint checkpoints Claude condensation condensed entire Entire eval evals "
    "Gemini grader hook hooks metadata orphan phase prompt provider rewind session sessions shadow strategy target "
    "telemetry trailer transcript transcripts"
)
LEAD_WEIGHT = 0.3
WEIGHT = {"noise": 1.0, "maybe": 0.6} | dict.fromkeys(KINDS, 1.5)


@dataclass(frozen=True)
class Labelled:
    line: Line
    tokens: list[int]
    labels: list[Label]  # one from each labeller who read it

    @property
    def invented(self) -> bool:
        return self.labels[0].labeller == "invented"


Example = tuple[Window, Sequence[Labelled]]


class Network(nn.Module):
    """Logits for each token. A sentence's are the mean over its tokens."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.body = Body(weights, LAYERS, len(SPEAKERS), WINDOW_TOKENS)
        self.head = nn.Linear(self.body.width, LEAD + 1)
        # Labellers differ in strictness. Each one's row takes up the difference from the first, and does not ship.
        self.offsets = nn.Embedding.from_pretrained(torch.zeros(len(LABELLERS), LEAD + 1), freeze=False, padding_idx=0)

    def forward(self, vectors: Tensor, marks: Tensor, padding: Tensor | None = None) -> Tensor:
        logits: Tensor = self.head(self.body(vectors, marks, padding))
        return logits

    def sentences(self, windows: Sequence[Window]) -> Tensor:
        by_token = self(*inputs([(window.ids, window.marks) for window in windows])).float()
        sums = functional.pad(by_token.cumsum(1), (0, 0, 1, 0))
        spans = [(row, *span) for row, window in enumerate(windows) for span in window.spans]
        rows, starts, ends = torch.tensor(spans, device=DEVICE).T
        return (sums[rows, ends] - sums[rows, starts]) / (ends - starts)[:, None]


def examples(run: Sequence[Labelled], packer: Packer, first_tokens: int = WINDOW_TOKENS) -> Iterator[Example]:
    for window in packer.windows([one.line for one in run], [one.tokens for one in run], first_tokens):
        yield window, run[window.first : window.first + len(window.spans)]


def epoch_of(runs: Sequence[Sequence[Labelled]], packer: Packer, rng: random.Random) -> list[Example]:
    """Windows fall elsewhere each time. Sentences are also shown in short exchanges, and a user's invented ones amid
    real talk, so that no rule depends on its setting."""

    def placed(one: Labelled, opens_turn: bool) -> Labelled:
        line = replace(one.line, opens_turn=opens_turn, opens_line=opens_turn or rng.random() < 0.5)
        return Labelled(line, packer.tokens(line), one.labels)

    users = [one for run in runs for one in run if one.line.speaker == "user"]
    prompts = [one for one in users if one.invented and one.labels[0].name != "maybe"]
    replies = [one for run in runs for one in run if one.line.speaker == "final" and one.line.form == "prose"]
    epoch: list[Example] = []
    for prompt in prompts:
        if rng.random() < (1 if prompt.labels[0].name in KINDS else ALONE):
            epoch += examples([placed(prompt, True), *(placed(r, True) for r in rng.sample(replies, 1))], packer)
    for run in runs:
        turns = [at for at, one in enumerate(run) if one.line.opens_turn and one.line.speaker == "user"]
        for start, end in pairwise([*turns, len(run)]):
            if end - start > 1 and rng.random() < ALONE:
                at = rng.randrange(start + 1, end)
                epoch += examples([run[start], placed(run[at], True), *run[at + 1 : end][: rng.randint(0, 3)]], packer)
    for run in runs:
        mixed = []
        for one in run:
            mixed.append(one)
            if not one.invented and one.line.speaker == "user" and rng.random() < SPLICED:
                mixed.append(placed(rng.choice(prompts), False))
        epoch += examples(mixed, packer, rng.randint(16, WINDOW_TOKENS))
    rng.shuffle(epoch)
    return epoch


class Disguise:
    """The real conversations come from two projects. Their nouns must not be what marks a memory."""

    def __init__(self, runs: Sequence[Sequence[Labelled]], packer: Packer) -> None:
        nouns: dict[bool, Counter[int]] = {True: Counter(), False: Counter()}
        for one in (one for run in runs for one in run):
            for noun in re.findall(r"\b(?:the|a|each) ([a-z]{4,})\b", one.line.text):
                if len(tokens := packer.pieces.split(noun)) == 1:
                    nouns[one.invented][tokens[0][0]] += 1
        invented, real = nouns[True], nouns[False]
        self._topics = {tokens[0][0] for tokens in map(packer.pieces.split, TOPICS.split()) if len(tokens) == 1}
        self._others = sorted(noun for noun, count in invented.items() if count > 1 and not real[noun])

    def __call__(self, example: Example, rng: random.Random) -> Example:
        window, run = example
        if rng.random() >= DISGUISED:
            return example
        swaps = {noun: rng.choice(self._others) for noun in sorted(self._topics.intersection(window.ids))}
        return replace(window, ids=[swaps.get(token, token) for token in window.ids]), run


def loss_of(network: Network, batch: Sequence[Example]) -> Tensor:
    sentences = [one for _, run in batch for one in run]
    rows = [
        (at, LABELLERS.index(label.labeller), LABELS.index(label.name), -1 if label.lead is None else label.lead)
        for at, one in enumerate(sentences)
        for label in one.labels
    ]
    weights = [WEIGHT[label.name] / len(one.labels) for one in sentences for label in one.labels]
    at, labellers, names, leads = torch.tensor(rows, device=DEVICE).T
    logits = network.sentences([window for window, _ in batch])[at] + 10 * network.offsets(labellers)
    logs = logits[:, :LEAD].log_softmax(1)
    # Whether it is a memory matters more than which kind, so that question is also asked by itself.
    coarse = torch.cat([logs[:, :2], logs[:, 2:].logsumexp(1, keepdim=True)], 1)
    each = functional.nll_loss(logs, names, reduction="none")
    each = (each + functional.nll_loss(coarse, names.clamp(max=2), reduction="none")) / 2
    lead = functional.binary_cross_entropy_with_logits(logits[:, LEAD], leads.clamp(min=0).float(), reduction="none")
    # Not a mean over sentences, which would weigh a prompt that stands alone as much as a whole window.
    return ((each + LEAD_WEIGHT * lead * (leads >= 0)) * torch.tensor(weights, device=DEVICE)).sum() / (
        8 * BATCH_WINDOWS
    )


def trained(weights: Weights, conversations: Sequence[Conversation], seed: int) -> Network:
    torch.manual_seed(SEED)  # every run starts from the same head
    rng, packer, network = random.Random(seed), Packer(), Network(weights)
    torch.manual_seed(seed)
    runs = [
        [Labelled(said.line, packer.tokens(said.line), labels) for said, labels in zip(c.script, c.labels, strict=True)]
        for c in conversations
    ]
    disguise = Disguise(runs, packer)
    epochs = [disguise(example, rng) for _ in range(EPOCHS) for example in epoch_of(runs, packer, rng)]
    batches = list(batched(epochs, BATCH_WINDOWS, lambda example: len(example[0].ids), rng))
    fit(network, network.body, (partial(loss_of, network, batch) for batch in batches), len(batches), RATE)
    return network


if __name__ == "__main__":
    given = options(__doc__, "salience.onnx")
    weights, conversations = base_weights(given.base), training_set(given.data)
    export_int8(averaged([trained(weights, conversations, SEED + run) for run in range(RUNS)]), given.out)
