"""The salience model's judge: a small recurrent network that corrects the reader, a sentence beside its neighbours."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from salience_data import Conversation, Label
from salience_reader import losses
from torch import Tensor, nn

from ck_extraction.places import exchanges, places
from ck_extraction.script import Said
from ck_models.salience import KINDS, LABELS, LEAD, Line

EPOCHS = 3  # each over both labellings
WIDTH = 96
VECTOR_WIDTH = 64
DROPOUT = 0.3
LOGIT_NOISE = 0.15
RATE = 4e-3
BATCH_SENTENCES = 1024
SHORT_EXCHANGE = 12  # sentences
CAUSE_SETTINGS = 3  # real conversations seldom give a cause in a one-line answer
PASTED_SENTENCES = 40

Labelled = list[tuple[Said, Label]]
Exchange = tuple[Labelled, Labelled]  # its context, and itself


@dataclass(frozen=True)
class Example:
    """An exchange after its context."""

    readings: Tensor
    places: Tensor
    names: Tensor  # -1 for context
    leads: Tensor


class Judge(nn.Module):
    def __init__(self, readings: int, places: int) -> None:
        super().__init__()
        self.widths = {"readings": readings, "places": places}
        self.narrow = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(readings - LEAD - 1, VECTOR_WIDTH))
        self.mix = nn.Sequential(nn.Linear(LEAD + 1 + VECTOR_WIDTH + places, WIDTH), nn.GELU())
        self.around = nn.GRU(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Dropout(DROPOUT), nn.Linear(2 * WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, LEAD + 1)
        )
        self.trust = nn.Parameter(torch.full([LEAD + 1], 0.7))

    def forward(self, readings: Tensor, places: Tensor, lengths: list[int] | None = None) -> Tensor:
        logits = readings[..., : LEAD + 1]
        if self.training:
            logits = logits + LOGIT_NOISE * torch.randn_like(logits)
        own = self.mix(torch.cat([logits / 3, self.narrow(readings[..., LEAD + 1 :]), places], -1))
        if lengths is None:
            around = self.around(own)[0]
        else:
            packed = nn.utils.rnn.pack_padded_sequence(own, lengths, batch_first=True, enforce_sorted=False)
            around = nn.utils.rnn.pad_packed_sequence(self.around(packed)[0], batch_first=True)[0]
        out: Tensor = self.trust * logits + self.head(torch.cat([own, around], -1))
        return out


def _labelled(conversation: Conversation, labelling: int = 0) -> Labelled:
    return [(said, labels[labelling]) for said, labels in zip(conversation.script, conversation.labels, strict=True)]


def real(conversations: Sequence[Conversation], labelling: int = 0) -> Iterator[Exchange]:
    for conversation in conversations:
        run = _labelled(conversation, labelling)
        yield from ((run[first:start], run[start:end]) for first, start, end in exchanges(conversation.script))


def staged(typed: Sequence[Conversation], settings: Sequence[Exchange], rng: random.Random) -> Iterator[Exchange]:
    """Puts each typed turn in an exchange, so that no rule depends on its setting: with a curt reply or a real one,
    as a whole prompt, at the end of a real one or amid pasted text, and at the start of a conversation or within it."""
    turns = [_labelled(conversation) for conversation in typed]
    prompts, replies = (
        [turn for turn in turns if turn[0][0].by_user == by_user and turn[0][1].name == "noise"]
        for by_user in (True, False)
    )
    questions = [turn for turn in prompts if turn[-1][0].text.endswith(("?", "？"))]
    short = [pair for pair in settings if len(pair[1]) <= SHORT_EXCHANGE and pair[1][0][0].speaker == "user"]
    pasted = [[one for one in exchange if one[0].speaker == "brief"][:PASTED_SENTENCES] for _, exchange in settings]
    pasted = [run for run in pasted if run and not any(label.name in KINDS for _, label in run)]
    for turn in turns:
        context, exchange = rng.choice(short)
        asked, answer = ([one for one in exchange if one[0].by_user == by_user] for by_user in (True, False))
        if not turn[0][0].by_user:
            fact, made = turn[0][1].name == "fact", []
            for _ in range(CAUSE_SETTINGS if fact else 1):
                before, after = ([rng.choice(replies)] * rng.randint(0, 1) for _ in range(2))
                made.append(rng.choice(questions if fact else prompts) + _one_turn(*before, turn, *after))
        elif rng.random() < 0.25:
            made = [_one_turn(asked, turn) + answer]
        else:
            made = [turn + rng.choice([answer, rng.choice(replies), rng.choice(replies), []])]
        if turn[0][0].by_user and turn[0][1].name in KINDS and rng.random() < 0.15:
            run = rng.choice(pasted)
            at = rng.randint(1, len(run))
            made.append(_one_turn(run[:at], turn, run[at:]) + rng.choice(replies))
        for one in made:
            earlier = rng.choice([[], context, rng.choice(prompts) + rng.choice(replies)])
            yield (
                [(replace(said, exchange=0), label) for said, label in earlier],
                [(replace(said, exchange=1), label) for said, label in one],
            )


def _one_turn(*parts: Labelled) -> Labelled:
    """Each part is a paragraph or more of a turn like the first's."""
    first = parts[0][0][0]
    turn, made = replace(first.turn, text=max((said.turn.text for part in parts for said, _ in part), key=len)), []
    for number, part in enumerate(parts):
        for said, label in part:
            sentence = replace(said.sentence, paragraph=said.sentence.paragraph + 1000 * number)
            line = replace(said.line, speaker=first.speaker)
            made.append((replace(said, sentence=sentence, turn=turn, index=len(made), line=line), label))
    return made


def example(context: Labelled, exchange: Labelled, read: Mapping[Line, NDArray[np.float32]]) -> Example:
    script = [said for said, _ in context + exchange]
    readings = np.stack([read[said.line] for said in script])
    names = [-1] * len(context) + [LABELS.index(label.name) for _, label in exchange]
    leads = [-1 if label.lead is None else int(label.lead) for _, label in context + exchange]
    return Example(*map(torch.tensor, (readings, places(script, readings), names, leads)))


@torch.no_grad()
def logits(
    judge: Judge, conversation: Conversation, read: Mapping[Line, NDArray[np.float32]]
) -> list[NDArray[np.float32]]:
    """One row for each sentence."""
    rows: list[NDArray[np.float32]] = []
    for context, exchange in real([conversation]):
        one = example(context, exchange, read)
        rows += list(judge.eval()(one.readings[None], one.places[None])[0, len(context) :].numpy())
    return rows


def _batches(examples: Sequence[Example], rng: random.Random) -> list[list[Example]]:
    made: list[list[Example]] = [[]]
    for one in sorted(examples, key=lambda one: len(one.names) * rng.uniform(0.6, 1.4)):
        if len(made[-1]) * len(one.names) > BATCH_SENTENCES:
            made.append([])
        made[-1].append(one)
    return rng.sample(made, len(made))


def trained(examples: Sequence[Example], seed: int) -> Judge:
    torch.manual_seed(seed)
    rng, judge = random.Random(seed), Judge(examples[0].readings.shape[1], examples[0].places.shape[1])
    steps = [batch for _ in range(EPOCHS) for batch in _batches(examples, rng)]
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, len(steps), pct_start=0.1)
    for batch in steps:
        readings, placed, names, leads = (
            nn.utils.rnn.pad_sequence([getattr(one, part) for one in batch], True, -1)
            for part in ("readings", "places", "names", "leads")
        )
        logits, judged = judge(readings, placed, [len(one.names) for one in batch]), names >= 0
        (losses(logits[judged], names[judged], leads[judged]).sum() / BATCH_SENTENCES).backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(judge.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    return judge
