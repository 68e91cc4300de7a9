"""The model-written projects in `questions/`: chats between two speakers, and decisions joined by reasons."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from reranker_projects import Project, Query

from ck_retrieval.corpus import Item

FOLDER = Path(__file__).parent / "questions"
DAY_SECONDS = 86_400
FIRST_DAY = 1_735_725_600
# Fillers for the speakers' places, varied so that the model learns no name.
NAMES = ("Alice", "Bob", "Carol", "Dave", "Erin", "Frank", "Grace", "Heidi", "Ivan", "Judy", "Oscar", "Peggy", "Victor")
DEVELOPMENT_EVERY = 4  # of the conversations or decisions, whose questions are kept out of training
TELLINGS = 4  # of each chat, with other names, company and form
KINDS = {"d": "decision", "h": "hard_constraint", "s": "soft_constraint", "<": "fact", "~": "dead_end", ">": "task"}
RELATIONS = {"<": "because", "~": "instead_of", ">": "refines"}


def invented_projects() -> Iterator[Project]:
    chats = sorted(FOLDER.glob("chat-*.txt"))
    for telling in range(TELLINGS):
        for place, path in enumerate(chats):
            # The others' conversations join in under the same two names, as near misses.
            company = [chats[(place + step) % len(chats)] for step in range(1, min(len(chats), 2 + telling % 3))]
            yield _chat(path, company, random.Random(f"{path.stem}{telling}"), telling)
        yield _linked(FOLDER / "decisions.txt", random.Random(telling), telling)


def _chat(path: Path, company: list[Path], chance: random.Random, telling: int) -> Project:
    names = dict(zip("AB", chance.sample(NAMES, 2), strict=True))
    prefixed = telling != TELLINGS - 1  # most exported chats repeat the speaker's name in the text
    held: list[Item] = []
    asked: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for file in [path, *company]:
        at = FIRST_DAY + chance.randrange(60) * DAY_SECONDS
        for place, lines in enumerate(_blocks(file)):
            at += chance.randrange(5, 30) * DAY_SECONDS
            for mark, text in lines:
                text = _filled(text, names, at)
                if mark != "?":
                    text = f"{names[mark]}: {text}" if prefixed else text
                    held.append(Item(len(held), text, "document", names[mark], True, at, f"{file.stem}/{place}"))
                elif file == path:
                    asked[text].append((place, len(held) - 1))
    return Project(f"{path.stem}-{telling}", "chat", held, _queries(asked))


def _linked(path: Path, chance: random.Random, telling: int) -> Project:
    """Remembered one at a time, so only their reasons join them."""
    people = chance.sample(NAMES, 4)
    held: list[Item] = []
    asked: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for place, lines in enumerate(_blocks(path)):
        author, at, first = chance.choice(people), FIRST_DAY + chance.randrange(300) * DAY_SECONDS, len(held)
        for mark, text in lines:
            text = _filled(text, {"A": author}, at)
            if mark == "?":
                asked[text].append((place, len(held) - 1))
                continue
            held.append(item := Item(len(held), text, KINDS[mark], author, chance.random() < 0.7, at))
            if mark in RELATIONS:
                item.links += ((RELATIONS[mark], first),)
                held[first].links += ((RELATIONS[mark], item.number),)
    return Project(f"{path.stem}-{telling}", "linked", held, _queries(asked))


def _blocks(path: Path) -> Iterator[list[tuple[str, str]]]:
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        yield [(line[0], line[2:]) for line in block.splitlines()]


def _filled(text: str, names: dict[str, str], at: float) -> str:
    day = time.gmtime(at)
    for letter, name in names.items():
        text = text.replace(f"@{letter}", name)
    month = time.strftime("%B %Y", day)
    return text.replace("@month", month).replace("@day", f"{day.tm_mday} {month}")


def _queries(asked: dict[str, list[tuple[int, int]]]) -> list[Query]:
    """A question that is written more than once has several answers, and is split by where it first stands."""
    return [
        Query(
            text, frozenset(n for _, n in places), "development" if places[0][0] % DEVELOPMENT_EVERY == 2 else "train"
        )
        for text, places in asked.items()
    ]
