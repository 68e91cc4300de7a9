"""Would a node do better by learning from a person's verdicts? docs/models/offers.md gives the answer.

    python models/train/verdicts.py DATA/projects PROJECT...

The labels stand in for 20 verdicts on lines that the first half of a project was told: junk is archived, a line that
was of no use is "not here", and one that was is pinned. A small model then shifts the odds of each capture and each
offer in the second half. Extraction is kept for the next run, by the salience weights.
"""

import hashlib
import json
import pickle
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import salience_data as data
from discretion_real import CachedEncoder
from numpy.typing import NDArray
from offers_data import moments_of, prompt_number, time_of, truth_of

from ck_extraction import findings, salience
from ck_extraction.dialogue import Turn
from ck_extraction.extract import Extractor
from ck_extraction.readers import read
from ck_models.offers import OffersModel
from ck_models.runtime import WEIGHTS
from ck_retrieval.offers.choosing import CHANCE_STEP, FROM_CHANCE, Chooser
from ck_retrieval.offers.moments import FORGIVING, Thread
from ck_retrieval.offers.pool import KINDS, Known, Pool

VERDICTS, DRAWS, BLOCK_LINES = 20, 30, 22
NEAR_MISS = 0.5  # of the threshold: sentences from there on are candidates, so that learning can also capture more
OCCASIONS = ("prompt", "words", "file", "command")
Row = NDArray[np.float64]


@dataclass(frozen=True)
class Found:
    known: Known
    odds: float  # its log-odds, less those at which capture keeps it
    states: frozenset[str]  # the labelled memories
    counts: bool


@dataclass(frozen=True)
class Talk:
    name: str
    block: list[int]  # the thoughts that are known by then, the most needed first
    moments: list[tuple[int, str, list[tuple[int, float, bool]]]]  # prompt, occasion, and offers with chance and plain
    needs: list[tuple[int, str]]
    useful: set[str]


@dataclass(frozen=True)
class Project:
    found: list[Found]
    talks: list[Talk]
    born: dict[str, str]  # by memory: the conversation that first states it


def logit(chance: float) -> float:
    return float(np.log(max(chance, 1e-4) / max(1 - chance, 1e-4)))


def prepared(folder: Path) -> Project:
    top, encoder, extractor = folder.parents[1], CachedEncoder(), Extractor.load()
    sheet = data.tool(top, "sheet")
    said = {path.stem: list(sheet.lines(path)) for path in sheet.transcripts(folder)}
    truth = truth_of(top, said, data.rows(data.labellings(top, folder.name)[0]))
    found, talks, chooser = dict[str, Found](), [], Chooser(OffersModel.load())
    for name, talk in said.items():
        kept = [one.known for one in found.values() if one.odds >= 0]
        if kept and (opening := next((line.record for line in talk if line.role), None)):
            asked = [row for row in truth.prompts if row["prompt"].startswith(f"{name}.")]
            talks.append(_talk(name, talk, opening, asked, Pool(kept, len(kept[0].vector)), chooser, encoder))
        turns = [one for chunk in read(folder / f"{name}.jsonl") for one in chunk.events if isinstance(one, Turn)]
        with patch.object(findings, "THRESHOLD", salience.THRESHOLD * NEAR_MISS):
            extracted = extractor.extract([turn for turn in turns if turn.text], (), encoder.embed).findings
        for one in (one for one in extracted if one.text not in found):
            about = len(found), one.text, encoder.embed([one.text])[0], one.kind, one.by_user, one.turn.at, name
            known = Known(*about, one.turn.branch, one.files, salience=one.salience)
            states, counts = truth.judge(one.text)
            found[one.text] = Found(known, logit(one.salience) - logit(salience.THRESHOLD), frozenset(states), counts)
    born = {name: min(one.split(".")[0] for one in row["sentences"]) for name, row in truth.memories.items()}
    return Project(list(found.values()), talks, born)


def _talk(name: str, talk: Any, opening: Any, asked: Any, pool: Pool, chooser: Chooser, encoder: CachedEncoder) -> Talk:
    branch, at = opening.get("gitBranch") or "", time_of(opening)
    order = np.argsort(-chooser.worths(pool, pool.thoughts, branch, at)).tolist()
    told, thread, moments = np.zeros(len(order), np.bool_), Thread(branch), []
    told[order[:BLOCK_LINES]] = True
    for prompt, moment in moments_of(talk, encoder.embed):
        thread.follow(moment)
        offers = chooser.offers(pool, moment, thread, told, at) if prompt >= 0 else []
        moments.append((prompt, moment.occasion, [(one.known.number, one.chance, one.plain) for one in offers]))
    needs = [(prompt_number(row["prompt"]), memory) for row in asked for memory in row.get("needs", [])]
    useful = {memory for row in asked for memory in (*row.get("needs", []), *row.get("helps", []))}
    return Talk(name, [pool.thoughts[place].number for place in order], moments, needs, useful)


def cached(folder: Path) -> Project:
    weights = hashlib.sha256((WEIGHTS / "salience.onnx").read_bytes()).hexdigest()[:12]
    path = Path(tempfile.gettempdir()) / f"ck-verdicts-{weights}-{folder.name}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(prepared(folder)))
    return pickle.loads(path.read_bytes())


@dataclass(frozen=True)
class Learner:
    """Logistic regression on top of the shipped model's log-odds. Each field is the prior's spread for some columns."""

    bias: float = 0.0
    traits: float = 0.0  # kind, speaker, length, files, and for an offer its occasion
    meaning: float = 0.0  # the thought's vector

    def columns(self, project: Project, occasion: str = "") -> Row:
        known = [one.known for one in project.found]
        vectors = np.array([one.vector for one in known])
        traits = [
            [*(one.kind == kind for kind in KINDS), one.by_user - 0.5, one.traits[0] - 3, *one.traits[1:]]
            + [occasion == other for other in OCCASIONS]
            for one in known
        ]
        parts = (
            self.bias * np.ones(len(known)),
            self.traits * np.array(traits),
            self.meaning * (vectors - vectors.mean(0)),
        )
        return np.column_stack(parts)

    def fit(self, rows: Row, odds: Row, wanted: Row) -> Row:
        """By Newton's method, in the space of the few examples."""
        kernel, weights = rows @ rows.T, np.zeros(len(rows))
        for _ in range(12 * bool(len(rows))):
            chance = 1 / (1 + np.exp(-(odds + kernel @ weights)))
            curve = np.eye(len(rows)) + (chance * (1 - chance))[:, None] * kernel
            weights += 0.7 * np.linalg.solve(curve, wanted - chance - weights)
        return rows.T @ weights


Line = tuple[Talk, int, str, float]  # the thought's number, the occasion (empty at the start), and the offer's odds
Shift = Callable[[int, str], float]


def replayed(talks: Sequence[Talk], project: Project, hidden: set[Any], pinned: set[int], shift: Shift) -> Any:
    """`hidden` holds thoughts, and pairs of a thought and an occasion."""
    count, lines = Counter[str](), list[Line]()
    for talk in talks:
        block = [n for n in sorted(talk.block, key=lambda n: n not in pinned) if n not in hidden][:BLOCK_LINES]
        first, offered = dict.fromkeys(block, 0), 0.0
        lines += [(talk, number, "", 0.0) for number in block]
        for prompt, occasion, offers in talk.moments:
            offered *= FORGIVING if occasion == "prompt" else 1
            room = 3
            for number, chance, plain in offers:
                if not room or number in first or number in hidden or (number, occasion) in hidden:
                    continue
                odds, moved = logit(chance), shift(number, occasion)
                if (plain and moved > -1) or odds + moved >= logit(FROM_CHANCE + CHANCE_STEP * offered):
                    first[number], offered, room = prompt, offered + 1, room - 1
                    lines.append((talk, number, occasion, odds))
                    one = project.found[number]
                    count.update(offered=one.counts, apt=bool(one.states & talk.useful))
        for prompt, memory in talk.needs:
            told = any(at <= prompt and memory in project.found[number].states for number, at in first.items())
            count.update(needs=1, delivered=told)
    return count, lines


def trial(project: Project, learner: Learner | None, seed: int, verdicts: int, stricter: float = 0.0) -> Counter[str]:
    found, half = project.found, len(project.talks) // 2
    early, late = project.talks[:half], project.talks[half:]
    lines = [line for line in replayed(early, project, set(), set(), lambda *_: 0.0)[1] if found[line[1]].counts]
    given, hidden, pinned = dict[int, tuple[Line, bool]](), set[Any](), set[int]()
    for place in np.random.default_rng(seed).permutation(len(lines)):
        talk, number, occasion, _ = line = lines[place]
        useful = bool(found[number].states & talk.useful)
        if len(given) < verdicts and number not in given and (useful or occasion or not found[number].states):
            given[number] = line, useful
            (pinned if useful else hidden).add((number, occasion) if found[number].states and not useful else number)

    odds, shifts = np.array([one.odds for one in found]), {name: np.zeros(len(found)) for name in OCCASIONS}
    if learner:
        columns, numbers = learner.columns(project), list(given)
        true = np.array([bool(found[number].states) for number in numbers], np.float64)
        odds = odds + np.clip(columns @ learner.fit(columns[numbers], odds[numbers], true), -2, 2)
        by_occasion = {name: learner.columns(project, name) for name in OCCASIONS}
        if offers := [(line, useful) for line, useful in given.values() if line[2]]:
            rows = np.array([by_occasion[line[2]][line[1]] for line, _ in offers])
            weights = learner.fit(
                rows, np.array([line[3] for line, _ in offers]), np.array([u for _, u in offers], float)
            )
            shifts = {name: np.clip(by_occasion[name] @ weights, -2, 2) for name in OCCASIONS}

    fresh = [one for one in found if one.known.conversation >= late[0].name]
    kept = [one for one in fresh if odds[one.known.number] >= stricter]
    hidden |= {one.known.number for one in fresh} - {one.known.number for one in kept}
    count = replayed(late, project, hidden, pinned, lambda number, name: shifts[name][number] - stricter)[0]
    memories = {memory for memory, name in project.born.items() if name >= late[0].name}
    count.update(kept=sum(one.counts for one in kept), true=sum(bool(one.states) for one in kept), verdicts=len(given))
    count.update(memories=len(memories), captured=len(memories & {memory for one in kept for memory in one.states}))
    return count


def figures(count: Counter[str]) -> dict[str, float]:
    shares = {"precision": ("true", "kept"), "recall": ("captured", "memories"), "apt": ("apt", "offered")}
    found = {name: count[part] / max(1, count[whole]) for name, (part, whole) in shares.items()}
    found["f1"] = 2 * found["precision"] * found["recall"] / (found["precision"] + found["recall"])
    return {
        name: round(share, 3) for name, share in (found | {"delivered": count["delivered"] / count["needs"]}).items()
    }


ARMS: dict[str, dict[str, Any]] = {
    "no verdicts": {"learner": None, "verdicts": 0},
    "verdicts alone": {"learner": None},
    "verdicts, and a stricter threshold for all": {"learner": None, "stricter": 0.5},
    "learning a threshold": {"learner": Learner(bias=0.7)},
    "learning traits": {"learner": Learner(0.5, 0.5)},
    "learning meaning": {"learner": Learner(meaning=1.5)},
    "learning all": {"learner": Learner(0.5, 0.5, 1.5)},
}


def main(folder: Path, names: Sequence[str]) -> None:
    projects = [cached(folder / name) for name in names]
    for title, arm in ARMS.items():
        settings = {"verdicts": VERDICTS} | arm
        draws = range(DRAWS if settings["verdicts"] else 1)
        counts = [sum((trial(one, seed=seed, **settings) for seed in draws), Counter[str]()) for one in projects]
        total = sum(counts, Counter[str]())
        sizes = {name: round(total[name] / len(draws)) for name in ("verdicts", "kept", "memories", "offered", "needs")}
        print(json.dumps({title: figures(total) | sizes}), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
