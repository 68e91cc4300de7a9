"""Real coding conversations as projects: captured into thoughts and evidence, or imported a turn at a time."""

import hashlib
import random
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from reranker_invented import DAY_SECONDS, FIRST_DAY, NAMES
from reranker_projects import Cache, Project, Query
from salience_data import OURS, TEST_PROJECT, rows

from ck_extraction.dialogue import Turn
from ck_extraction.findings import findings
from ck_extraction.passages import passages
from ck_extraction.readers import read
from ck_extraction.salience import Verdict, by_model
from ck_extraction.script import Said, script_of
from ck_models.runtime import WEIGHTS
from ck_models.salience import SalienceModel
from ck_retrieval.corpus import Item

SPLITS = {"entire": "train", "agentv": "development", TEST_PROJECT: "test"}
GROUP_TURNS = 500  # conversations are dealt into projects of about this size
IMPORTED_EVERY = 4  # of those groups, which are also imported
SALIENCE_NOISE = 1.5  # standard deviation in log-odds: the salience model is too sure of what it was trained on
LONGEST_ANSWER_CHARACTERS = 600
TEAM_SHARE = 0.2  # of questions, which are asked once more by author or by date

BY_AUTHOR = ("what did {name} say: {question}", "{question} (ask {name})", "according to {name}, {question}")
BY_DATE = ("on {date} we talked about this: {question}", "{question} (from {date})", "in {month}: {question}")


@dataclass(frozen=True)
class Memory:
    sentences: list[str]
    questions: list[str]


@dataclass(frozen=True)
class Group:
    name: str
    split: str
    conversations: dict[str, list[Turn]]
    memories: list[Memory]


def real_projects(data: Path, cache: Cache, splits: set[str]) -> Iterator[Project]:
    salience = _Salience(cache)
    groups = [*_transcripts(data), *_loose_turns(data)]
    for place, group in enumerate(groups):
        if group.split in splits:
            yield _captured(group, salience, cache)
            if place % IMPORTED_EVERY == 1 and group.split != "test":
                yield _imported(group)


def _transcripts(data: Path) -> Iterator[Group]:
    folder = data / "conversations"
    sentences = {row["id"]: row for row in rows(folder / "sentences.jsonl")}
    listed = rows(folder / "memories.jsonl")
    replaced = {memory["replaces"] for memory in listed}
    for project, split in SPLITS.items():
        conversations = {
            path.name: [event for chunk in read(path) for event in chunk.events if isinstance(event, Turn)]
            for path in sorted((folder / project).glob("*.jsonl"))
        }
        memories = defaultdict(list)
        for row in listed:
            if row["project"] == project and row["id"] not in replaced:
                said = [sentences[number] for number in row["sentences"]]
                memories[said[0]["conversation"]].append(Memory([one["text"] for one in said], [row["question"]]))
        yield from _grouped(project, split, conversations, memories, 10**9 if split != "train" else GROUP_TURNS)


def _loose_turns(data: Path) -> Iterator[Group]:
    """These turns come without times, so each conversation is given a day of its own."""
    turns = rows(data / "unlabelled-turns.jsonl")
    listed = rows(OURS / "first" / "memories.jsonl")
    replaced = {memory["replaces"] for memory in listed}
    memories = defaultdict(list)
    for place, row in enumerate(listed):
        if place not in replaced:
            said = [turns[line]["text"][start:end] for line, start, end in row["sentences"]]
            memories[turns[row["sentences"][0][0]]["conversation"]].append(Memory(said, row["questions"]))
    for project, split in SPLITS.items():
        conversations: dict[str, list[Turn]] = defaultdict(list)
        for line, row in enumerate(turns):
            if row["project"] == project and project != TEST_PROJECT:
                conversation = conversations[row["conversation"]]
                at = conversation[-1].at + 1 if conversation else FIRST_DAY + 2 * DAY_SECONDS * len(conversations)
                conversation.append(Turn(str(line), row["role"], row["text"], at))
        yield from _grouped(f"{project}-loose", split, conversations, memories, GROUP_TURNS)


def _grouped(
    name: str, split: str, conversations: dict[str, list[Turn]], memories: dict[str, list[Memory]], size: int
) -> Iterator[Group]:
    total = sum(map(len, conversations.values()))
    count, passed = max(1, round(total / size)), 0
    groups: dict[int, dict[str, list[Turn]]] = defaultdict(dict)
    for conversation, turns in conversations.items():
        groups[passed * count // (total + 1)][conversation] = turns
        passed += len(turns)
    for place, members in groups.items():
        yield Group(f"{name}-{place}", split, members, [memory for one in members for memory in memories[one]])


class _Salience:
    """The shipped model, with its verdicts cached."""

    def __init__(self, cache: Cache) -> None:
        self._cache, self._model = cache, SalienceModel.load()
        self._version = hashlib.sha256((WEIGHTS / "salience.onnx").read_bytes()).hexdigest()

    def verdicts(self, script: list[Said], noise: float) -> list[Verdict]:
        key = self._version + repr([said.line for said in script])
        verdicts = self._cache.once(key, lambda: by_model(script, self._model))
        if not noise:
            return verdicts
        chances = np.clip([verdict.salience for verdict in verdicts], 1e-4, 0.98)
        odds = np.log(chances / (1 - chances)) + np.random.default_rng(len(script)).normal(0, noise, len(script))
        return [replace(v, salience=float(1 / (1 + np.exp(-x)))) for v, x in zip(verdicts, odds, strict=True)]


def _captured(group: Group, salience: _Salience, cache: Cache) -> Project:
    chance = random.Random(group.name)
    people = chance.sample(NAMES, 3)
    items: dict[tuple[str, bool], Item] = {}  # the same text is one thought, or one passage
    for conversation, turns in group.conversations.items():
        script, author = script_of(turns), chance.choice(people)
        verdicts = salience.verdicts(script, SALIENCE_NOISE if group.split == "train" else 0.0)
        holding = {}
        for passage in passages(script, verdicts):
            turn = passage.turn
            item = Item(len(items), passage.text, "evidence", author, turn.role == "user", turn.at, conversation)
            item.salience, item.heat = passage.salience, 0.0
            item = items.setdefault((item.text, True), item)
            holding |= {(turn.id, index): item for index in range(passage.first, passage.last + 1)}
        for found in findings(script, verdicts, cache.embed):
            item = Item(len(items), found.text, found.kind, author, found.by_user, found.turn.at, conversation)
            item.confidence, item.salience, item.heat = found.confidence, found.salience, 0.0
            item.files, item.symbols = found.files, found.symbols
            item = items.setdefault((item.text, False), item)
            for source in {holding[span].number: holding[span] for span in found.spans}.values():
                item.links += (("source", source.number),)
                source.links += (("source", item.number),)
    held = list(items.values())
    pairs = [_pairs(item.text) if len(item.text) <= LONGEST_ANSWER_CHARACTERS else set() for item in held]
    answers = []
    for memory in group.memories:
        wanted = [theirs for theirs in map(_pairs, memory.sentences) if theirs]
        answers.append([n for n, mine in enumerate(pairs) if any(_states(mine, theirs) for theirs in wanted)])
    prompts = [turn.text for turns in group.conversations.values() for turn in turns if turn.role == "user"]
    return Project(group.name, "captured", held, _queries(group, held, answers, chance), prompts)


def _imported(group: Group) -> Project:
    chance = random.Random(group.name)
    people = chance.sample(NAMES, 4)
    held: list[Item] = []
    for conversation, turns in group.conversations.items():
        speakers = dict(zip(("user", "assistant"), chance.sample(people, 2), strict=True))
        for turn in turns:
            held.append(Item(len(held), turn.text, "document", speakers[turn.role], True, turn.at, conversation))
    answers = [[item.number for item in held if any(s in item.text for s in m.sentences)] for m in group.memories]
    return Project(f"{group.name}-imported", "imported", held, _queries(group, held, answers, chance))


def _queries(group: Group, held: list[Item], answers: list[list[int]], chance: random.Random) -> list[Query]:
    queries = []
    for memory, numbers in zip(group.memories, answers, strict=True):
        for question in memory.questions:
            queries.append(Query(question, frozenset(numbers), group.split))
            if numbers and group.split == "train" and chance.random() < TEAM_SHARE:
                item = held[numbers[0]]
                day = time.gmtime(item.at)
                date, month = time.strftime(chance.choice(["%B %d", "%Y-%m-%d"]), day), time.strftime("%B", day)
                text = chance.choice(BY_AUTHOR + BY_DATE).format(
                    name=item.author, question=question, date=date, month=month
                )
                queries.append(Query(text, frozenset(numbers), group.split))
    return queries


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(re.findall(r"[^\W_]+", text.lower())))


def _states(item: set[tuple[str, str]], sentence: set[tuple[str, str]]) -> bool:
    """An item states a sentence when they share three fifths of the word pairs of either."""
    shared = len(item & sentence)
    return 5 * shared >= 3 * len(sentence) or (shared >= 4 and 5 * shared >= 3 * len(item))
