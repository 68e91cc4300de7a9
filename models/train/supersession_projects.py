"""Pairs from the real projects in `DATA/projects`, by the labels in labels/. None of their text is committed."""

import importlib
import random
import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from supersession_pairs import AGREES, BESIDE, ENDS, FINISHES, PAIRS, REPLACES, RESTATES, STANDS, Pair, read_lines

from ck_extraction.sentences import plain
from ck_extraction.wording import disagree
from ck_models.phrasing import Phrasing

LABELS = Path(__file__).parent / "labels"
DEVELOPMENT = ("lightfast", "monodreams")
TEST = ("forge", "lock_code_manager", "cee")
LONGEST_CHARS = 260  # of a sentence in a training pair; longer ones cost much and teach the same
SUSPECTS = 4  # later sentences that a standing memory is paired with
NEWS_FROM = 0.1

_LEAD = re.compile(r"^(?:[-*+>#•]+|\d+\.)\s+")
_REPORT = re.compile(
    r"(?:^|: |— |\bI (?:also )?)(?:(?P<added>[Aa]dded|[Ii]mplemented|[Cc]reated)|(?P<removed>[Rr]emoved|[Dd]eleted)"
    r"|(?P<fixed>[Ff]ixed)|(?P<used>[Rr]eplaced|[Ss]witched from)) (?P<what>[^,;:(—]{12,90}?)"
    r"(?= with | to |[,;:(—]|\.?$)"
)


@dataclass(frozen=True)
class Project:
    name: str
    sentences: dict[str, str]  # by number, in the order said
    memories: list[dict[str, Any]]
    passing: set[str]  # the numbers of the facts that tell of a passing state
    relabelled: list[dict[str, Any]]  # the memories of the second labelling, if there is one

    def standing(self) -> list[dict[str, Any]]:
        """The memories that end in neither labelling."""
        ended = {number for one in (*self.memories, *self.relabelled) if one["ends"] for number in one["sentences"]}
        return [memory for memory in self.memories if ended.isdisjoint(memory["sentences"])]

    def is_passing(self, memory: dict[str, Any]) -> bool:
        return memory["kind"] == "task" or memory["sentences"][0] in self.passing

    def reports(self) -> list[tuple[str, re.Match[str]]]:
        """The sentences that say in so many words that something was added, removed, fixed or replaced."""
        texts = dict.fromkeys(text for text in self.sentences.values() if len(text) <= LONGEST_CHARS * 0.7)
        return [(text, match) for text in texts if (match := _REPORT.search(text)) and " " in match["what"]]


def bare(sentence: str) -> str:
    """A sentence of the sheet without its markdown."""
    return plain(_LEAD.sub("", sentence), row=sentence.startswith("|"))


def _rows(name: str, project: str) -> list[list[str]]:
    rows = map(str.split, (LABELS / name).read_text(encoding="utf-8").splitlines())
    return [row[1:] for row in rows if row[0] == project]


def read_projects(data: Path, names: Sequence[str] = ()) -> list[Project]:
    """The training projects, unless named. They are cut by the data's own `tools/sheet.py`, as their labels are."""
    sys.path.append(str(data.resolve().parent / "tools"))
    sheet, projects = importlib.import_module("sheet"), []
    for name in names or sorted(path.stem for path in (LABELS / "projects").glob("*.jsonl")):
        folder = data / "projects" / name
        lines = [line for path in sheet.transcripts(folder) for line in sheet.lines(path)]
        sentences = {number: bare(text) for line in lines for number, text in line.sentences.items()}
        labels = read_lines(folder / "labels.jsonl" if names else LABELS / "projects" / f"{name}.jsonl")
        passing = {number for (number,) in _rows("passing.txt", name)}
        again = [] if names else read_lines(LABELS / "relabelled" / f"{name}.jsonl")
        first, second = ([row for row in rows if "id" in row] for rows in (labels, again))
        projects.append(Project(name, sentences, first, passing, second))
    return projects


def labelled(project: Project) -> Iterator[Pair]:
    """The pairs in labels/endings.txt. Most are an ended memory beside the later sentences that are most like it."""
    memories = {number: memory for memory in project.memories for number in memory["sentences"]}
    for older, newer, verdict in _rows("endings.txt", project.name):
        kind = memories[older]["kind"] if older in memories else "fact"
        label = STANDS if verdict == "stands" else {"task": FINISHES, "fact": ENDS}.get(kind, REPLACES)
        yield Pair(project.sentences[older], project.sentences[newer], label, "real")


def standing(project: Project, phrasing: Phrasing) -> Iterator[Pair]:
    """Each memory that never ends, beside the later sentences that look most like its end."""
    place = {number: index for index, number in enumerate(project.sentences)}
    texts = [(number, text) for number, text in project.sentences.items() if len(text) <= LONGEST_CHARS]
    news = [(number, text, score) for number, text in texts if (score := phrasing.news(text)) >= NEWS_FROM]
    for memory in project.standing():
        for number in memory["sentences"][:2]:
            older = project.sentences[number]
            later = {
                text: phrasing.bearing(older, text) * score**0.5
                for other, text, score in news
                if place[other] > place[number] and text != older
            }
            for text in sorted(later, key=later.__getitem__, reverse=True)[:SUSPECTS]:
                yield Pair(older, text, STANDS, "real")


def repeated(project: Project, phrasing: Phrasing) -> Iterator[Pair]:
    """Two sentences of one memory that share their words, and the nearest sentences of two memories that stand."""
    said = [(project.sentences[n], m["id"]) for m in project.standing() for n in m["sentences"][:4]]
    for (older, one), (newer, other) in combinations(said, 2):
        bearing = phrasing.bearing(older, newer)
        if one == other and bearing >= 0.3 and older != newer:
            older, newer = sorted((older, newer), key=len, reverse=True)
            yield Pair(older, newer, RESTATES if bearing >= 0.45 else AGREES, "real")
        elif one != other and bearing >= 0.25:
            yield Pair(older, newer, BESIDE if bearing < 0.7 else STANDS, "real")


def at_odds(project: Project, phrasing: Phrasing) -> Iterator[Pair]:
    """Sentences on one matter that both stand, though they differ in a "not" or a number: a fault and its lesson."""
    said = sorted({project.sentences[number] for memory in project.standing() for number in memory["sentences"]})
    for one, other in combinations(said, 2):
        if phrasing.bearing(one, other) >= 0.3 and disagree(one, other):
            yield from (Pair(one, other, STANDS, "real"), Pair(other, one, STANDS, "real"))


def invented_pasts(project: Project, phrasing: Phrasing, seed: int) -> Iterator[Pair]:
    """A real report, beside a note that it would end, and beside that of the nearest report on something else."""
    rng, frames = random.Random(seed), tomllib.loads((PAIRS / "typed.toml").read_text(encoding="utf-8"))["before"]
    reports = project.reports()
    for text, match in reports:
        verb = next(name for name in ("added", "removed", "fixed", "used") if match[name])
        verb = "kept" if verb == "removed" and rng.random() < 0.6 else verb
        words = match["what"].split()
        if len(words) > 4 and rng.random() < 0.5:  # people seldom use the same words twice
            del words[rng.randrange(len(words))]
        older = rng.choice(frames[verb].split(" | ")).format(w=" ".join(words))
        yield Pair(older, text, REPLACES if verb in ("kept", "used") else FINISHES, "invented past")
        others = {other: score for other, _ in reports if (score := phrasing.bearing(match["what"], other)) < 0.25}
        if others:
            yield Pair(older, max(others, key=others.__getitem__), BESIDE, "invented past")
