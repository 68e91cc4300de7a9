import secrets
import time

import pytest

from ck_crdt.thoughts import Statement
from ck_extraction.supersession import Verdict
from ck_node.memory.stating import Saying
from machines import append_turns


@pytest.fixture
def capture():
    """Has a member read turns, the user's first, from a Claude Code transcript."""

    def read(one, turns, conversation="s1", at=None, **options):
        path = append_turns(one.clone.parent / f"{conversation}.jsonl", one.clone, turns, at)
        return one.call("capture", files=[str(path)], **options)

    return read


@pytest.fixture
def overhear():
    """Stores a captured statement, whatever the salience model would make of it."""

    def store(one, text, days_ago=0.0, reasons=(), **fields):
        project, at = one.node.projects.at(one.clone), time.time() - days_ago * 86_400
        statement = Statement(secrets.token_bytes(16), text, at=at, captured=True, **{"conversation": "s1"} | fields)
        return one.node.stater.state(project, Saying(statement, project.audience, reasons)).id.hex()

    return store


@pytest.fixture
def judging(monkeypatch):
    """Gives one verdict on each of the named pairs of texts, in either order. All others are unrelated."""

    def decide(one, relation, *pairs):
        def compare(asked):
            return [Verdict(relation if set(pair) in map(set, pairs) else "unrelated", 1.0) for pair in asked]

        monkeypatch.setattr(one.node.models.judge, "compare", compare)

    return decide
