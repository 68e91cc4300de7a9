"""Fits the model of `ck_models.later_work` on labelled projects. See docs/models/later-work.md.

python models/train/later_work.py DATA WORK
"""

import argparse
import importlib
import json
import pickle
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import salience_data
from discretion_real import CachedEncoder
from offers_data import time_of
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from supersession_pairs import read_lines
from supersession_projects import DEVELOPMENT, LABELS, bare

from ck_extraction import later_work
from ck_extraction.findings import Embed, findings
from ck_extraction.later_work import CUE, Exchange, Memory, exchanges, may_be_overtaken
from ck_extraction.readers import read
from ck_extraction.salience import Verdict
from ck_extraction.supersession import Judge
from ck_models.later_work import RECORD
from ck_models.phrasing import BIAS
from ck_models.runtime import WEIGHTS

CARD = Path(__file__).parents[2] / "docs" / "models" / "later-work.md"
FOLDS = 5
KINDS = ("task", "fact", "decision")
THOUGHTS = 2  # a memory's best sentences, which stand in for the thoughts that capture would make of it
CUE_SCALE = 5  # in place of standardising, which would give a rare word great weight
REGULARISATION = 0.03
SLACK_SECONDS = 0.01

Row = dict[str, Any]


@dataclass
class Thought:
    memory: Memory
    states: list[Row]  # the labelled memories, of either labelling
    ends: list[float]  # when those end
    later: list[tuple[Exchange, dict[str, float]]] = field(default_factory=list)  # those that show signs of it

    def is_over_after(self, exchange: Exchange) -> bool:
        return any(end <= exchange.turns[-1].at + SLACK_SECONDS for end in self.ends)


class Project:
    def __init__(self, data: Path, name: str) -> None:
        sys.path.append(str(data.resolve().parent / "tools"))
        sheet, self._scorer = importlib.import_module("sheet"), importlib.import_module("score_replay")
        self.name, self._data, folder = name, data, data / "projects" / name
        files = [LABELS / one / f"{name}.jsonl" for one in ("projects", "relabelled")]
        self.labellings = [read_lines(path) for path in ([folder / "labels.jsonl"] if name in DEVELOPMENT else files)]
        self.memories = [row for rows in self.labellings for row in rows if "id" in row]
        paths = sheet.transcripts(folder)
        self._talks = {path.stem: list(sheet.lines(path)) for path in paths}
        self._lines = {number: line for talk in self._talks.values() for line in talk for number in line.sentences}
        chunks = {path.stem: list(read(path)) for path in paths}
        events = {name: [event for chunk in its for event in chunk.events] for name, its in chunks.items()}
        self._exchanges = [one for name, its in events.items() for one in exchanges(name, its)]

    def _time(self, number: str) -> float:
        return time_of(self._lines[number].record)

    def _thought(self, memory: Memory, states: list[Row]) -> Thought:
        thought = Thought(memory, states, [self._time(row["ends"]) for row in states if row["ends"]])
        for one in self._exchanges if memory.kind in KINDS else ():
            is_later = memory.conversation <= one.conversation and memory.at < one.turns[0].at - SLACK_SECONDS
            if is_later and (signs := one.signs(memory)):
                thought.later.append((one, signs))
        return thought

    def labelled(self) -> Iterator[Thought]:
        for number in dict.fromkeys(one for row in self.memories for one in row["sentences"][:THOUGHTS]):
            line, states = self._lines[number], [row for row in self.memories if number in row["sentences"][:THOUGHTS]]
            said = line.role == "user", self._time(number), number.split(".")[0]
            yield self._thought(Memory(bare(line.sentences[number]), states[0]["kind"], *said), states)

    def captured(self, verdicts: Mapping[tuple[str, str], Sequence[Verdict]], embed: Embed) -> Iterator[Thought]:
        """What capture makes of these verdicts, if it states a memory as the replay's scorer tells that."""
        pairs, memories = self._scorer.bigrams, dict[str, Memory]()
        for one in salience_data.projects(self._data, [self.name]):
            for found in findings(one.script, verdicts[self.name, one.name], embed):
                at = time_of(self._talks[one.name][int(found.turn.id)].record)
                memories[found.text] = Memory(found.text, found.kind, found.by_user, at, one.name)
        theirs = [[pairs(self._lines[n].sentences[n]) for n in row["sentences"]] for row in self.memories]
        for memory in memories.values():
            mine = pairs(memory.text)
            enough = max(4, 0.6 * len(mine))
            states = [
                row
                for row, sentences in zip(self.memories, theirs, strict=True)
                if any(one and len(mine & one) >= min(0.6 * len(one), enough) for one in sentences)
            ]
            if states:
                yield self._thought(memory, states)


def fit(thoughts: Sequence[Thought]) -> dict[str, float]:
    """The exchange in which a thought ends, against all in which it stands. Scaling is folded into the weights."""
    examples = []
    for thought in thoughts:
        for exchange, signs in thought.later:
            over = thought.is_over_after(exchange)
            start, end = exchange.turns[0].at - SLACK_SECONDS, exchange.turns[-1].at + SLACK_SECONDS
            if not over or any(start <= at <= end for at in thought.ends):
                examples.append((signs, over))
    columns = DictVectorizer(sparse=False)
    rows = columns.fit_transform([signs for signs, _ in examples])
    is_cue = np.array([name.startswith(CUE) for name in columns.feature_names_])
    mean, spread = np.where(is_cue, 0, rows.mean(0)), np.where(is_cue, 1 / CUE_SCALE, rows.std(0))
    line = LogisticRegression(C=REGULARISATION, max_iter=500).fit((rows - mean) / spread, [one for _, one in examples])
    weights = line.coef_[0] / spread
    named = zip([BIAS, *columns.feature_names_], [line.intercept_[0] - mean @ weights, *weights], strict=True)
    return {name: round(float(weight), 3) for name, weight in named}


def counted(project: Project, thoughts: Sequence[Thought], weights: dict[str, float], judge: Judge) -> Counter[str]:
    """A memory is gone when all its thoughts are. Each labelling's memories count half if there are two."""
    fates: dict[int, list[str]] = {}
    for thought in thoughts:
        memory = thought.memory
        later = thought.later if may_be_overtaken(memory.kind, memory.text, memory.by_user) else []
        last = next((one for one, _ in later if one.ending(memory, judge, weights)), None)
        fate = "stands" if not last else "in time" if thought.is_over_after(last) else "early"
        for row in thought.states:
            fates.setdefault(id(row), []).append(fate)
    count: Any = Counter()
    for row in (row for row in project.memories if id(row) in fates):
        share, gone = 1 / len(project.labellings), "stands" not in fates[id(row)]
        count["end" if row["ends"] else "stand"] += share
        count["retired" if row["ends"] else "lost"] += share * gone
        count["early"] += share * bool(gone and row["ends"] and "in time" not in fates[id(row)])
    return Counter(count)


def table(figures: dict[str, dict[str, float]]) -> str:
    rows = ["| thoughts | projects | retired | of those, too early | lost |", "|---|---|---|---|---|"]
    for title, one in figures.items():
        retired = f"{one['retired'] / one['end']:.2f} ({one['retired']:g} of {one['end']:g})"
        lost = f"{one['lost'] / one['stand']:.3f} ({one['lost']:g} of {one['stand']:g})"
        rows.append(f"| {title} | {one['projects']} | {retired} | {one['early']:g} | {lost} |")
    return "\n".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds projects/")
    parser.add_argument("work", type=Path, help="the folder in which salience.py has worked")
    options, embed = parser.parse_args(), CachedEncoder().embed
    verdicts = pickle.loads((options.work / "verdicts.pickle").read_bytes())
    names = [*sorted(path.stem for path in (LABELS / "projects").glob("*.jsonl")), *DEVELOPMENT]
    projects, judge = [Project(options.data, name) for name in names], Judge.load()
    labelled = [list(project.labelled()) for project in projects]

    def trained(without: int) -> dict[str, float]:
        kept = (n for n, name in enumerate(names) if n % FOLDS != without and name not in DEVELOPMENT)
        return fit([thought for n in kept for thought in labelled[n]])

    held_out, counts = [trained(fold) for fold in range(FOLDS)], dict[str, Counter[str]]()
    for n, project in enumerate(projects):
        sets = {"a memory's two best sentences, with its labelled kind": labelled[n]}
        if project.name not in DEVELOPMENT:
            sets["as captured"] = list(project.captured(verdicts, embed))
        for title, thoughts in sets.items():
            counts.setdefault(title, Counter()).update(
                counted(project, thoughts, held_out[n % FOLDS], judge), projects=1
            )
    figures: Any = {title: dict(count) for title, count in counts.items()}
    record = {"projects": names[: -len(DEVELOPMENT)], "threshold": later_work.ENDS_FROM, "held out": figures}
    (WEIGHTS / RECORD).write_text(json.dumps(record | {"weights": trained(-1)}, indent=1) + "\n", encoding="utf-8")
    card = re.sub(r"^\| thoughts \|.*(?:\n\|.*)*", table(figures), CARD.read_text(encoding="utf-8"), flags=re.M)
    CARD.write_text(card, encoding="utf-8")
    print(table(figures))


if __name__ == "__main__":
    main()
