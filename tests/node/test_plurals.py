"""Counts in what commands print."""

from types import SimpleNamespace

import pytest

from ck_node.cli.commands.memory import say_captured


@pytest.mark.parametrize(
    ("number", "said"),
    [(1, "Read 1 new turn in 1 transcript: 1 new thought."), (0, "Read 0 new turns in 0 transcripts: 0 new thoughts.")],
)
def test_a_noun_agrees_with_its_number(number, said):
    result = dict.fromkeys(("turns", "transcripts", "thoughts"), number) | {"replaced": 0}
    lines = []
    say_captured(SimpleNamespace(say=lines.append), result | {"found": [], "failed": [], "skipped": []})
    assert lines == [said]
