import secrets
import time

import pytest

from ck_crdt.thoughts import Statement
from ck_node.memory.statements import NewStatement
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
        return one.node.statement_writer.state(project, NewStatement(statement, project.audience, reasons)).id.hex()

    return store
