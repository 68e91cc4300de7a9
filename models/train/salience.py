"""Trains the salience model. Run again, it goes on from where it stopped. See docs/models/salience.md.

python models/train/salience.py DATA WORK [--minutes N]
"""

import argparse
import hashlib
import json
import pickle
import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import salience_data as data
import salience_judge as judging
import torch
from numpy.typing import NDArray
from salience_data import Conversation
from salience_export import export_judge, export_reader
from salience_reader import BF16, Example, Reader, batches, drawn, fit
from salience_vocabulary import BASE, REVISION, stock_words, vocabulary
from tokenizers import Tokenizer

from ck_extraction.places import chances
from ck_extraction.salience import Verdict, verdicts_of
from ck_extraction.topics import STOCK
from ck_models.runtime import WEIGHTS, open_session
from ck_models.salience import JUDGE, READER, RECORD, TOKENIZER, Line, SalienceModel

SEED = 7
HALVES = (0, 1)
STAGES = ("start", "draft-0", "draft-1", "reader")
VERDICTS = "verdicts"  # kept in WORK for offers.py
UNFINISHED = 75  # the exit status when time ran out

Made = TypeVar("Made")
Mix = Sequence[tuple[Sequence[Conversation], float]]  # sets of conversations, each with its share of a pass
Readings = dict[Line, NDArray[np.float32]]


class Recipe:
    def __init__(self, folder: Path, work: Path, minutes: float) -> None:
        self.folder, self.work, self.until = folder, work, time.monotonic() + 60 * minutes
        work.mkdir(parents=True, exist_ok=True)
        self.pieces, self.layout = self.kept("vocabulary", self._vocabulary)
        self.tokenizer = Tokenizer.from_str(self.layout)

    def kept(self, name: str, make: Callable[[], Made]) -> Made:
        path = self.work / f"{name}.pickle"
        if not path.exists():
            if time.monotonic() > self.until:
                sys.exit(UNFINISHED)
            path.with_suffix(".part").write_bytes(pickle.dumps(make()))
            path.with_suffix(".part").replace(path)
        made: Made = pickle.loads(path.read_bytes())
        return made

    @cached_property
    def projects(self) -> list[Conversation]:
        return list(data.projects(self.folder, data.training_projects()))

    @cached_property
    def general(self) -> list[Conversation]:
        return [*data.transcripts(self.folder), *data.loose_turns(self.folder)]

    def half(self, half: int) -> tuple[list[Conversation], list[Conversation]]:
        """Every other project, and every other typed turn in both its spellings."""
        names = data.training_projects()[half::2]
        typed = [one for at, one in enumerate(data.typed("train")) if at // 2 % 2 == half]
        return [one for one in self.projects if one.project in names], typed

    def _vocabulary(self) -> tuple[list[int], str]:
        return vocabulary(sorted({line.text for line in _lines(self.projects)}))

    def _steps(self, name: str, passes: Sequence[Mix], known: Mapping[Line, float]) -> list[list[Example]]:
        rng = random.Random(f"{SEED} {name}")
        draws = ([one for some in mix for one in drawn(*some, self.tokenizer, rng, known)] for mix in passes)
        return [batch for examples in draws for batch in batches(examples, rng)]

    def _fit(self, reader: Reader, name: str, steps: Callable[[], list[list[Example]]], last_rate: float) -> Reader:
        if not fit(reader, self.kept(f"{name}-steps", steps), last_rate, self.work / f"{name}.pt", self.until):
            sys.exit(UNFINISHED)
        return reader

    def _read(self, reader: Reader, lines: Sequence[Line]) -> Readings:
        """Through its 8-bit export, as the product reads."""
        export_reader(reader, self.work)
        model = SalienceModel(open_session(self.work / READER), None, self.tokenizer)
        return dict(zip(lines, model.read(lines), strict=True))

    def start(self) -> Reader:
        """It has seen none of the projects."""

        def steps() -> list[list[Example]]:
            mix: Mix = [(self.general, 0.6), (list(data.invented("train")), 0.4), (list(data.lookalikes()), 0.9)]
            return self._steps("start", [mix], {})

        torch.manual_seed(SEED)
        return self._fit(Reader(self.pieces), "start", steps, 0.6)

    def draft(self, half: int) -> Reader:
        def steps() -> list[list[Example]]:
            projects, typed = self.half(half)
            always: Mix = [(typed, 0.4), (list(data.lookalikes()), 0.12), (self.general, 0.04)]
            return self._steps(f"draft {half}", [[(projects, 0.9), *always], [(projects, 0.5), *always]], {})

        return self._fit(self.start(), f"draft-{half}", steps, 0.05)

    def readings(self, half: int) -> Readings:
        """By the draft that has not seen this half: a reader is too sure of the sentences that it was trained on."""
        return self.kept(f"readings-{half}", lambda: self._read(self.draft(1 - half), self._needed(half)))

    def _needed(self, half: int) -> list[Line]:
        return list(dict.fromkeys(said.line for pair in self._exchanges(half) for run in pair for said, _ in run))

    def reader(self) -> Reader:
        """It goes on from the mean of the drafts, and draws more often the noise that they took for memories."""

        def steps() -> list[list[Example]]:
            drafts = self.readings(0) | self.readings(1)
            known = dict(zip(drafts, chances(np.stack(list(drafts.values()))).tolist(), strict=True))
            foreign = [one for one in self.projects if one.project in data.NOT_ENGLISH]
            always: Mix = [(list(data.typed("train")), 0.5), (foreign, 0.2), (list(data.lookalikes()), 0.25)]
            first: Mix = [(self.projects, 0.9), (self.general, 0.15), (list(data.invented("train")), 0.1), *always]
            return self._steps("reader", [first, [(self.projects, 0.6), *always]], known)

        reader = self.draft(0)
        for parameter, other in zip(reader.parameters(), self.draft(1).parameters(), strict=True):
            parameter.detach().lerp_(other.detach(), 0.5)
        return self._fit(reader, "reader", steps, 0)

    def _exchanges(self, half: int) -> Iterator[judging.Exchange]:
        projects, typed = self.half(half)
        for labelling in range(len(data.LABELLINGS)):
            real = list(judging.real(projects, labelling))
            yield from real
            yield from judging.staged(typed[labelling::2], real, random.Random(SEED + labelling))

    def _judged(self, half: int) -> list[judging.Example]:
        read = self.readings(half)
        return self.kept(f"judged-{half}", lambda: [judging.example(*pair, read) for pair in self._exchanges(half)])

    def judge(self, halves: Sequence[int] = HALVES) -> judging.Judge:
        name = "-".join(["judge", *map(str, halves)])
        return self.kept(name, lambda: judging.trained([one for half in halves for one in self._judged(half)], SEED))

    def verdicts(self) -> dict[tuple[str, str], list[Verdict]]:
        """For each training conversation, by a reader and a judge that have not seen its project."""
        found = {}
        for half in HALVES:
            judge, read = self.judge([1 - half]), self.readings(half)
            for one in self.half(half)[0]:
                found[one.project, one.name] = verdicts_of(one.script, judging.logits(judge, one, read))
        return found

    def write(self, out: Path) -> None:
        reader, judge = self.reader(), self.judge()
        (self.work / f"{VERDICTS}.pickle").write_bytes(pickle.dumps(self.verdicts()))
        out.mkdir(parents=True, exist_ok=True)
        export_reader(reader, out)
        export_judge(judge, out)
        (out / TOKENIZER).write_text(self.layout, encoding="utf-8")
        english = [name for name in data.training_projects() if name not in data.NOT_ENGLISH]
        texts = [[line.text for line in _lines([c for c in self.projects if c.project == name])] for name in english]
        (out / STOCK).write_text("".join(f"{word}\n" for word in stock_words(texts)), encoding="utf-8")
        (out / RECORD).write_text(json.dumps(self._record(out), indent=1) + "\n", encoding="utf-8")

    def _record(self, out: Path) -> dict[str, object]:
        written = {"invented": data.invented("train"), "lookalikes": data.lookalikes(), "typed": data.typed("train")}
        sets = {"projects": self.projects, "general": self.general} | {name: [*some] for name, some in written.items()}
        labels = b"".join(path.read_bytes() for path in sorted(data.OURS.glob("*/*")))
        files = READER, JUDGE, TOKENIZER, STOCK
        return {
            "command": "python models/train/salience.py DATA WORK",
            "base": f"{BASE}@{REVISION}",
            "seed": SEED,
            "torch": torch.__version__,
            "bf16": BF16,
            "pieces": len(self.pieces),
            "steps": {name: torch.load(self.work / f"{name}.pt")["done"] for name in STAGES},
            "projects": data.training_projects(),
            "sentences": {name: len(_lines(conversations)) for name, conversations in sets.items()},
            "labels": hashlib.sha256(labels).hexdigest(),
            "files": {name: hashlib.sha256((out / name).read_bytes()).hexdigest() for name in files},
        }


def _lines(conversations: Sequence[Conversation]) -> list[Line]:
    return [said.line for conversation in conversations for said in conversation.script]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds projects/ and conversations/")
    parser.add_argument("work", type=Path, help="a folder of your own for checkpoints; empty it to start afresh")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--minutes", type=float, default=1e6, help=f"stop about then, with status {UNFINISHED}")
    given = parser.parse_args()
    torch.set_num_threads(1)  # more gain little on batches this small, and would change the last bits of the result
    Recipe(given.data, given.work, given.minutes).write(given.out)


if __name__ == "__main__":
    main()
