"""Trains the three models of `ck_models.offers` on what capture makes of labelled projects.

    python models/train/offers.py DATA WORK

`WORK` is the salience recipe's, which leaves there each project's verdicts by a model that had not seen it. It takes
about five minutes, most of them to embed, and what it has embedded is kept for the next run.
"""

import argparse
import json
import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import salience_data as data
from discretion_real import CachedEncoder
from offers_data import Conversation, conversations
from sklearn.linear_model import LogisticRegression

from ck_models.offers import Floats, OffersModel, Question
from ck_models.runtime import WEIGHTS
from ck_retrieval.offers.choosing import LINE_BYTES, Chooser, candidates, is_worth_telling, rows_of, thinned
from ck_retrieval.offers.evidence import SIGNS
from ck_retrieval.offers.moments import Thread
from ck_retrieval.offers.pool import TRAITS

FOLDS = 4
SLACK = 0.01  # the inverse of the penalty on weights
BLOCK_BYTES = 5500  # what the default budget leaves for thoughts
MOST_MEETINGS = 3


@dataclass(frozen=True)
class Examples:
    rows: Floats
    yes: Floats  # for each row, the share of the labellings that say so
    no: Floats


def examples(one: Conversation) -> dict[Question, Examples]:
    pool, votes = one.pool(), []
    for labels in one.labellings:
        wanted = labels.standing, {memory for _, memory in labels.needs}, labels.useful & labels.standing
        stated = [labels.states.get(known.number) for known in pool.thoughts]
        votes.append([(mine is not None, *(bool(mine and mine & some) for some in wanted)) for mine in stated])
    judged, stands, needed, useful = np.mean(votes, 0, np.float32).T
    traits, (rows, met) = pool.traits(pool.thoughts, one.branch, one.at), _met(one)
    return {
        "stands": Examples(traits, stands, judged - stands),
        "start": Examples(traits, needed, 1 - needed),
        "moment": Examples(rows, useful[met], stands[met] - useful[met]),
    }


def _met(one: Conversation) -> tuple[Floats, list[int]]:
    """A thought counts a few times at most, or a long conversation on one matter would outweigh many others."""
    pool, thread, meetings = one.pool(), Thread(one.branch), Counter[tuple[int, str]]()
    rows, numbers = [np.zeros((0, len(TRAITS) + len(SIGNS)), np.float32)], list[int]()
    for prompt, moment in one.moments:
        thread.follow(moment)
        found, seen = candidates(pool, moment, thread, np.zeros(len(one.thoughts), np.bool_))
        meetings.update((known.number, moment.occasion) for known in found)
        fresh = [at for at, known in enumerate(found) if meetings[known.number, moment.occasion] <= MOST_MEETINGS]
        if fresh and prompt >= 0:
            rows.append(rows_of(pool, found, seen, one.branch, one.at)[fresh])
            numbers += [found[at].number for at in fresh]
    return np.vstack(rows), numbers


def fit(some: Sequence[Examples]) -> Floats:
    """The scaling of the columns is folded into the weights."""
    rows = np.vstack([one.rows for one in some])
    mean, spread = rows.mean(0), rows.std(0) + 1e-3
    shares = np.concatenate([*(one.yes for one in some), *(one.no for one in some)])
    scaled, answers = np.tile((rows - mean) / spread, (2, 1)), np.repeat([1, 0], len(rows))
    line = LogisticRegression(C=SLACK, max_iter=300).fit(scaled[shares > 0], answers[shares > 0], shares[shares > 0])
    weights = line.coef_[0] / spread
    return np.append(weights, line.intercept_[0] - mean @ weights).astype(np.float32)


def trained(some: Sequence[dict[Question, Examples]]) -> OffersModel:
    return OffersModel({question: fit([one[question] for one in some]) for question in some[0]})


def told(one: Conversation, chooser: Chooser) -> dict[int, int]:
    """The thoughts that the node would tell, each with the number of its prompt, or 0 for the start block."""
    pool, thread, first, room = one.pool(), Thread(one.branch), dict[int, int](), BLOCK_BYTES
    worths = thinned(chooser.worths(pool, one.thoughts, one.branch, one.at), pool.vectors, [False] * len(one.thoughts))
    for number in np.argsort(-worths, kind="stable").tolist():
        if worths[number] and (size := one.thoughts[number].size + LINE_BYTES) <= room:
            first[number], room = 0, room - size
    for prompt, moment in one.moments:
        thread.follow(moment)
        held = np.array([known.number in first for known in one.thoughts])
        offers = chooser.offers(pool, moment, thread, held, one.at) if prompt >= 0 else []
        for offer in [offer for offer in offers if offer.known.number not in first][:3]:
            if is_worth_telling(offer, thread):
                first[offer.known.number], thread.offered = prompt, thread.offered + 1
    return first


def scored(one: Conversation, first: dict[int, int]) -> Counter[str]:
    count = Counter(offered=sum(map(bool, first.values())), conversations=1)
    for labels in one.labellings:
        lines = [(labels.states[number], prompt) for number, prompt in first.items() if number in labels.states]
        for states, prompt in lines:
            figure, right = ("apt", labels.useful) if prompt else ("block", labels.standing)
            count.update({figure: bool(states & right), f"of {figure}": 1})
        for asked, memory in labels.needs:
            when = min((prompt for states, prompt in lines if memory in states), default=asked + 1)
            captured = any(memory in labels.states.get(known.number, ()) for known in one.thoughts)
            count.update(needs=1, captured=captured, at_start=when == 0, delivered=when <= asked)
    return count


def figures(count: Counter[str]) -> dict[str, float]:
    shares = {name: count[name] / count["needs"] for name in ("captured", "at_start", "delivered")}
    shares |= {name: count[name] / count[f"of {name}"] for name in ("block", "apt")}
    shares["lines offered in a conversation"] = count["offered"] / count["conversations"]
    return {name: round(share, 2) for name, share in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds projects/")
    parser.add_argument("work", type=Path, help="the folder in which salience.py has worked")
    given, encoder = parser.parse_args(), CachedEncoder()
    verdicts = pickle.loads((given.work / "verdicts.pickle").read_bytes())
    projects = [name for name in data.training_projects() if name not in data.NOT_ENGLISH]
    talks = [
        (number % FOLDS, one, examples(one))
        for number, name in enumerate(projects)
        for one in conversations(given.data, name, lambda one: verdicts[one.project, one.name], encoder.embed)
    ]
    choosers = [Chooser(trained([some for fold, _, some in talks if fold != held])) for held in range(FOLDS)]
    count = sum((scored(one, told(one, choosers[fold])) for fold, one, _ in talks), Counter[str]())
    record = {
        "data": {"projects": projects, "conversations": len(talks), "needs, in both labellings": count["needs"]},
        "encoder": encoder.encoder.space,
        "held out by project": figures(count),
        "columns": [*TRAITS, *SIGNS],
    }
    print(json.dumps(record))
    model = trained([some for _, _, some in talks])
    weights = {question: np.round(found.astype(float), 5).tolist() for question, found in model.weights.items()}
    (WEIGHTS / "offers.json").write_text(json.dumps(record | {"weights": weights}) + "\n")


if __name__ == "__main__":
    main()
