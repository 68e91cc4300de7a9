"""Real coding conversations as projects: captured into thoughts and evidence, or imported a turn at a time.

For training, capture is simulated from the labels. The salience model was trained on these same projects, and is surer
of them than of any user's; and the reranker should not have to be made again whenever capture changes.
"""

import math
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from reranker_invented import NAMES
from reranker_projects import Cache, Project, Query
from reranker_sources import Labelling, Source

from ck_extraction.findings import Finding, findings
from ck_extraction.mentions import mentions
from ck_extraction.passages import passages
from ck_extraction.salience import Verdict, by_model
from ck_extraction.script import Said, script_of
from ck_models.runtime import WEIGHTS
from ck_models.salience import SalienceModel
from ck_retrieval.corpus import Item

# Simulated log-odds, after those that the salience model gave to the sentences of the development projects.
MARKED_ODDS = {"lead": 0.3, "stating": -0.1, "maybe": -1.3}
NOISE_ODDS, NOISE_ODDS_EACH_CHARACTER, MOST_NOISE_ODDS, USER_ODDS = -5.8, 0.022, -2.8, 1.0
SENTENCE_SPREAD, TURN_SPREAD = 1.5, 1.0
SHORT_THOUGHT_CHARACTERS = 120  # a shorter sentence gets its heading, or the sentence before it
AGENT_TRUST = 0.85

LONGEST_ANSWER_CHARACTERS = 600
TEAM_SHARE = 0.08  # of questions, which are asked once more by author or by date
BY_AUTHOR = ("what did {name} say: {question}", "{question} (ask {name})", "according to {name}, {question}")
BY_DATE = ("on {date} we talked about this: {question}", "{question} (from {date})", "in {month}: {question}")

_TOKEN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W_\u3040-\u9fff\uac00-\ud7af]+")
Pairs = set[tuple[str, str]]
Capture = Callable[[str, list[Said]], tuple[list[Verdict], list[Finding]]]  # of a conversation, by its name


def simulated(source: Source) -> Capture:
    def capture(conversation: str, script: list[Said]) -> tuple[list[Verdict], list[Finding]]:
        chance = random.Random(source.name + conversation)
        each = [_marked_odds(labelling, conversation, script) for labelling in source.labellings]
        verdicts, shared = [], 0.0
        for said, *odds in zip(script, *each, strict=True):
            shared = shared if said.index else chance.gauss(0, TURN_SPREAD) + USER_ODDS * (said.speaker == "user")
            noisy = chance.gauss(sum(odds) / len(odds) + shared, SENTENCE_SPREAD)
            verdicts.append(Verdict(1 / (1 + math.exp(-noisy)), {}))
        return verdicts, _plain_findings(script, verdicts)

    return capture


def judged(cache: Cache) -> Capture:
    """As the product captures, but for supersession."""
    model, version = SalienceModel.load(), cache.digest(WEIGHTS.glob("salience*"))

    def capture(_: str, script: list[Said]) -> tuple[list[Verdict], list[Finding]]:
        verdicts = cache.once(version + repr([said.line for said in script]), lambda: by_model(script, model))
        return verdicts, findings(script, verdicts, cache.embed)

    return capture


def _marked_odds(labelling: Labelling, conversation: str, script: list[Said]) -> Iterator[float]:
    marked = [(_pairs(text), MARKED_ODDS[mark]) for text, mark in labelling.marks[conversation]]
    for said in script:
        mine, noise = _pairs(said.text), min(NOISE_ODDS + NOISE_ODDS_EACH_CHARACTER * len(said.text), MOST_NOISE_ODDS)
        yield max((odds for theirs, odds in marked if _states(mine, theirs)), default=noise)


def _plain_findings(script: list[Said], verdicts: list[Verdict]) -> list[Finding]:
    """Each salient sentence, unless it says an earlier one again."""
    found: list[tuple[Pairs, Finding]] = []
    for at, (said, verdict) in enumerate(zip(script, verdicts, strict=True)):
        if verdict.salience < 0.5 or not (mine := _pairs(said.text)):
            continue
        span, text = (said.turn.id, said.index), said.text
        for place, (theirs, earlier) in enumerate(found):
            if _states(mine, theirs):
                found[place] = theirs, replace(earlier, spans=(*earlier.spans, span))
                break
        else:
            if len(text) < SHORT_THOUGHT_CHARACTERS and (above := script[at - said.index : at]):
                headings = [one for one in above if one.sentence.form == "heading"]
                text = f"{(headings or above)[-1].text[:SHORT_THOUGHT_CHARACTERS].rstrip('.:')}: {text}"
            files, symbols = mentions(said.written)
            trusted = verdict.salience * (1 if said.by_user else AGENT_TRUST)
            finding = Finding(text, "decision", trusted, verdict.salience, said.turn, (span,), said.by_user)
            found.append((mine, replace(finding, files=files, symbols=symbols)))
    return [finding for _, finding in found]


def captured(source: Source, split: str, capture: Capture) -> Project:
    chance = random.Random(source.name)
    people = chance.sample(NAMES, 3)
    items: dict[tuple[str, bool], Item] = {}  # the same text is one thought, or one passage
    for conversation, turns in source.conversations.items():
        script, author = script_of(turns), chance.choice(people)
        verdicts, thoughts = capture(conversation, script)
        holding = {}
        for passage in passages(script, verdicts):
            turn = passage.turn
            item = Item(len(items), passage.text, "evidence", author, turn.role == "user", turn.at, conversation)
            item.confidence, item.salience, item.heat = passage.salience, passage.salience, 0.0
            item = items.setdefault((item.text, True), item)
            holding |= {(turn.id, index): item for index in range(passage.first, passage.last + 1)}
        for found in thoughts:
            item = Item(len(items), found.text, found.kind, author, found.by_user, found.turn.at, conversation)
            item.confidence, item.salience, item.heat = found.confidence, found.salience, 0.0
            item.files, item.symbols = found.files, found.symbols
            item = items.setdefault((item.text, False), item)
            for passage_item in {holding[span].number: holding[span] for span in found.spans}.values():
                item.links += (("source", passage_item.number),)
                passage_item.links += (("source", item.number),)
    held = list(items.values())
    pairs = [_pairs(item.text) if len(item.text) <= LONGEST_ANSWER_CHARACTERS else set() for item in held]

    def stating(sentences: Sequence[str]) -> list[int]:
        wanted = [_pairs(sentence) for sentence in sentences]
        return [number for number, mine in enumerate(pairs) if any(_states(mine, theirs) for theirs in wanted)]

    return Project(source.name, "captured", held, list(_queries(source, split, held, stating, chance)))


def imported(source: Source, split: str) -> Project:
    chance = random.Random(source.name)
    people = chance.sample(NAMES, 4)
    held: list[Item] = []
    for conversation, turns in source.conversations.items():
        speakers = dict(zip(("user", "assistant"), chance.sample(people, 2), strict=True))
        for turn in turns:
            held.append(Item(len(held), turn.text, "document", speakers[turn.role], True, turn.at, conversation))

    def holding(sentences: Sequence[str]) -> list[int]:
        return [item.number for item in held if any(sentence in item.text for sentence in sentences)]

    return Project(source.name, "imported", held, list(_queries(source, split, held, holding, chance)))


def _queries(
    source: Source, split: str, held: list[Item], find: Callable[[Sequence[str]], list[int]], chance: random.Random
) -> Iterator[Query]:
    """Only training asks about memories that have ended."""
    for memory in (memory for labelling in source.labellings for memory in labelling.memories):
        numbers = find(memory.sentences)
        for question in memory.questions * (memory.stands or split == "train"):
            yield Query(question, frozenset(numbers), split)
            if numbers and split == "train" and chance.random() < TEAM_SHARE:
                item = held[numbers[0]]
                day = time.gmtime(item.at)
                date, month = time.strftime(chance.choice(["%B %d", "%Y-%m-%d"]), day), time.strftime("%B", day)
                form = chance.choice(BY_AUTHOR + BY_DATE)
                text = form.format(name=item.author, question=question, date=date, month=month)
                yield Query(text, frozenset(numbers), split)


def _pairs(text: str) -> Pairs:
    return set(pairwise(_TOKEN.findall(text.lower())))


def _states(item: Pairs, sentence: Pairs) -> bool:
    """An item states a sentence when they share three fifths of the word pairs of either."""
    shared = len(item & sentence)
    return bool(shared) and (5 * shared >= 3 * len(sentence) or (shared >= 4 and 5 * shared >= 3 * len(item)))
