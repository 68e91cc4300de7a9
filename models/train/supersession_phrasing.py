"""Fits the word models of `ck_models.phrasing`."""

import json
import math
import random
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from supersession_pairs import ENDS, FINISHES, PAIRS, read_families, typed_pairs
from supersession_projects import Project, labelled
from supersession_typed import Typed

from ck_models.glosses import Glosses, glosses
from ck_models.phrasing import BIAS, PHRASING, READ_CHARS, stems, terms

FEWEST_PROJECTS = 3  # a stem that fewer use counts as rarest
GENERATED = 4000
ORDINARY = 600  # sentences of each project that count as no news

Example = tuple[str, bool, float]  # with its weight


def _fitted(name: str, examples: Sequence[Example], words: Glosses) -> dict[str, float]:
    allowed = tomllib.loads((PAIRS / "typed.toml").read_text(encoding="utf-8"))["terms"][name].split(" | ")
    texts, labels, weights = zip(*examples, strict=True)
    counter = CountVectorizer(analyzer=lambda text: terms(words.english(text[:READ_CHARS])), vocabulary=allowed)
    model = LogisticRegression(max_iter=500).fit(counter.transform(texts), labels, weights)
    table = zip([BIAS, *allowed], [*model.intercept_, *model.coef_[0]], strict=True)
    return {term: round(float(weight), 2) for term, weight in table}


def write_phrasing(projects: Sequence[Project], folder: Path, seed: int) -> None:
    rng, words, typed = random.Random(seed), glosses(folder), Typed(seed)
    generated = [make() for make in (typed.english, typed.foreign) for _ in range(GENERATED)]
    written = typed_pairs("train")
    real = [pair for project in projects for pair in labelled(project)]

    lines = (PAIRS / "typed" / "passing.txt").read_text(encoding="utf-8").splitlines()[1:]
    passing: list[Example] = [(line[2:], line[0] == "p", 4) for line in lines]
    for pairs, weight in ((written, 2.0), (generated, 0.2)):
        opened = {pair.older for pair in pairs if pair.label == FINISHES}
        lasting = {pair.older for pair in pairs if pair.label <= ENDS} - opened
        passing += [(text, text in opened, weight) for text in sorted(opened | lasting)]
    passing += [(family[0].text, False, 0.2) for family in read_families("train")]
    for project in projects:
        for memory in project.memories:
            numbers = memory["sentences"][:1] if project.is_passing(memory) else memory["sentences"][:2]
            passing += [(project.sentences[number], project.is_passing(memory), 1) for number in numbers]

    news: list[Example] = []
    reports = [pair for pair in written if pair.kind != "en"]
    for pairs, weight in ((real, 6.0), (reports, 3.0), ([pair for pair in generated if pair.label == FINISHES], 0.5)):
        news += [(text, True, weight) for text in sorted({pair.newer for pair in pairs if pair.label <= ENDS})]
    news += [(text, True, 1) for project in projects for text, _ in project.reports()]
    uses, users = Counter[str](), Counter[str]()
    for project in projects:
        sentences = list(project.sentences.values())
        news += [(text, False, 0.5) for text in rng.sample(sentences, ORDINARY)]
        counted = Counter(stem for text in sentences for stem in stems(words.english(text[:READ_CHARS])))
        uses.update(counted)
        users.update(counted.keys())
    count = sum(len(project.sentences) for project in projects)
    common = sorted(stem for stem in uses if users[stem] >= FEWEST_PROJECTS and uses[stem] >= count / 3000)
    tables = {
        "passing": _fitted("passing", passing, words),
        "news": _fitted("news", news, words),
        "rarity": {stem: round(math.log(count / uses[stem]), 1) for stem in common},
    }
    (folder / PHRASING).write_text(json.dumps(tables, ensure_ascii=False, separators=(",", ":")), "utf-8")
