from datetime import UTC, datetime

import pytest

from ck_retrieval.question import Period, Question


def read(text):
    return Question(text, [], {}, None, datetime(2026, 3, 1, tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("what changed on 2026-03-04?", Period(2026, 3, 4)),
        ("the outage of 4th March, 2026", Period(2026, 3, 4)),
        ("March 4, 2026", Period(2026, 3, 4)),
        ("decided in March 2026", Period(2026, 3, None)),
        ("what did we do in may", Period(None, 5, None)),
        ("what broke yesterday?", Period(2026, 2, 28)),
        ("may I skip the tests?", None),
    ],
)
def test_reads_dates(text, period):
    assert read(text).period() == period


def test_distance_from_a_period():
    at = datetime(2026, 1, 3, tzinfo=UTC).timestamp()
    assert Period(2026, 1, None).days_from(at) == 0
    assert Period(2026, 1, 5).days_from(at) == -2
    assert Period(None, 12, None).days_from(at) == 2


def test_reads_what_is_asked():
    asked = read("Why did we drop it, and who decided?").asks()
    assert {name for name in asked if asked[name]} == {"why", "who"}
