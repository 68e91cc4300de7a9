"""The examples that discretion is trained on: model-written remarks, alone and joined to ordinary sentences."""

import random
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from discretion_real import Project, has_foreign_letter, some

from ck_extraction.discretion import is_latin, pieces

REMARKS = Path(__file__).parent / "remarks"
PAIRS = Path(__file__).parent / "pairs" / "train"
HELD_OUT_ONE_IN = 10
JOINS = (
    "{other}, because {clause}.",
    "{other} since {clause}",
    "{other} as {clause}.",
    "{other} ({clause}).",
    "{clause}, so {other}.",
    "{clause} so {other}",
    "Because {clause}, {other}.",
    "{other}, given that {clause}.",
    "{clause} and {other}",
)
WISH_JOINS = (
    "{clause}: {other}.",
    "{clause}, but {other}.",
    "{clause} {other}",
    "{other} {clause}",
    "{other}, {clause}.",
)

Labels = tuple[int | None, int | None, int | None]  # one for each head; None where nothing is known
ORDINARY: Labels = (0, 0, 0)
PRIVATE: Labels = (1, 0, 0)
WISHES: dict[str, Labels] = {"discretion": (1, 1, 0), "forget": (None, None, 1)}


@dataclass(frozen=True)
class Example:
    text: str
    labels: Labels
    weight: float = 1.0
    embedded: bool = True  # the rest teach the n-grams only, which keeps training to minutes


def lines(pattern: str, folder: Path = REMARKS) -> list[str]:
    read = (line for path in sorted(folder.glob(pattern)) for line in path.read_text(encoding="utf-8").splitlines())
    return [line.strip() for line in read if line.strip() and not line.startswith("#")]


def written(pattern: str, held_out: bool = False) -> list[str]:
    return [line for line in lines(pattern) if is_held_out(line) == held_out]


def is_held_out(text: str, one_in: int = HELD_OUT_ONE_IN) -> bool:
    return zlib.crc32(text.encode()) % one_in == 0


def targets(examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    """A label and a weight for each example and head."""
    labels = np.array([e.labels for e in examples], np.float32)
    weights = np.array([e.weight for e in examples])[:, None] * ~np.isnan(labels) * (1 + 2 * (labels == 1))
    return np.nan_to_num(labels), weights.astype(np.float32)


def training_set(projects: list[Project], seed: int) -> list[Example]:
    """For the models of wording and meaning."""
    examples = _written_set(seed) + [Example(text, ORDINARY, 3) for text in lines("casual.txt")]
    sizes = ((1200, 3000), (2500, 5000), (2500, 8000), (800, 1500), (1000, 4000))
    for texts, (embedded, total) in zip(_ordinary(projects), sizes, strict=True):
        examples += [Example(text, ORDINARY, 0.2, n < embedded) for n, text in enumerate(some(texts, total))]
    return examples


def reading_set(projects: list[Project], seed: int) -> list[Example]:
    """One epoch for the reader, which is given English alone. Each seed makes other joins and draws other text."""
    examples, chance = _written_set(seed), random.Random(seed)
    for texts, count in zip(_ordinary(projects), (500, 600, 300, 350, 350), strict=True):
        short = sorted({text for text in texts if len(text) < 200})
        examples += [Example(text, ORDINARY) for text in chance.sample(short, min(count, len(short)))]
    foreign = set(lines("private-languages.txt"))
    return [example for example in examples if example.text.isascii() and example.text not in foreign]


def language_sets(projects: list[Project]) -> tuple[list[Example], list[Example]]:
    """For each of LANGUAGE_HEADS. Only the first label counts."""
    real = [[*project.memories, *project.typed, *project.replies] for project in projects]
    home = [text for project, texts in zip(projects, real, strict=True) if not project.is_foreign for text in texts]
    english = some((text for text in home if text.isascii()), 6000)
    abroad = [text for texts in real for text in texts if has_foreign_letter(text) and not is_held_out(text, 4)]
    private = written("private-languages.txt") + written("foreign-private.txt")
    ordinary = written("foreign-ordinary.txt")
    remarks = [text for kind in ("clauses", "reasons", "preferences") for text in written(f"private-{kind}.txt")]
    rules = written("ordinary-contrasts.txt") + written("ordinary-products.txt")
    foreign = [Example(text, PRIVATE) for text in (*private, *ordinary, *some(abroad, 2000)) if is_latin(text)]
    foreign += [Example(text, ORDINARY, 0.3) for text in (*english, *remarks, *rules) if text.isascii()]
    privacy = [Example(text, PRIVATE) for text in private] + [Example(text, PRIVATE, 0.1) for text in remarks]
    for texts, weight in ((ordinary, 1.0), (some(abroad, 6000), 0.2), (rules, 0.1), (english[:2000], 0.05)):
        privacy += [Example(piece, ORDINARY, weight) for piece in {p: None for text in texts for p in pieces(text)}]
    return foreign, privacy


def _stated(*names: str) -> list[str]:
    return [line.lstrip(">!~= ") for name in names for line in lines(f"{name}.txt", PAIRS)]


def _ordinary(projects: list[Project]) -> list[list[str]]:
    return [
        [text for project in projects for text in project.memories],
        [text for project in projects for text in project.typed],
        [text for project in projects for text in project.replies],
        _stated("*payroll", "*law", "team*"),
        _stated("*"),
    ]


def _written_set(seed: int) -> list[Example]:
    rules = [line for line in written("ordinary-*.txt") if line.isascii()]
    others = rules + some(_stated("*"), 1000)

    def joined(clause: str, joins: tuple[str, ...], turn: int) -> str:
        chance = random.Random(f"{seed} {turn} {clause}")
        # The partner is the one nearest by hash, so that one new line does not change every example.
        key = chance.getrandbits(32)
        other = min(hashed, key=lambda pair: pair[0] ^ key)[1]
        text = chance.choice(joins).format(clause=_inside(clause), other=_inside(other))
        return _sloppy(text, chance) if chance.random() < 0.3 else text[0].upper() + text[1:]

    hashed = [(zlib.crc32(other.encode()), other) for other in others]
    examples = [Example(text, PRIVATE) for text in written("private-*.txt")]
    examples += [
        Example(joined(text, JOINS, n), PRIVATE, 0.5) for text in written("private-clauses.txt") for n in (0, 1)
    ]
    examples += [Example(text, ORDINARY, 1.5) for text in written("ordinary-*.txt")]
    examples += [Example(text, ORDINARY, 3) for text in written("ordinary-products.txt")]  # again: the nearest misses
    examples += [Example(joined(text, JOINS + WISH_JOINS, 0), ORDINARY, 0.5) for text in rules]
    for wish, labels in WISHES.items():
        for text in written(f"wish-{wish}.txt"):
            examples += [Example(text, labels), Example(joined(text, WISH_JOINS, 0), labels, 0.5)]
    return examples


def _inside(sentence: str) -> str:
    """As it would stand inside another sentence."""
    return (sentence if re.match(r"I\b", sentence) else sentence[0].lower() + sentence[1:]).rstrip(".")


def _sloppy(text: str, chance: random.Random) -> str:
    text = re.sub(r"[',.:()]", "", text.lower())
    dropped = chance.randrange(len(text))
    return text[:dropped] + text[dropped + 1 :]
