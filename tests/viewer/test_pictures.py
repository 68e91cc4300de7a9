"""What the page draws: neighbours, the timeline and the plots."""

import time

import numpy as np
import pytest

from ck_crdt.thoughts import thought_id
from ck_node import times
from ck_node.errors import CkError
from ck_node.viewer.neighbourhood import MAX_NODES
from ck_node.viewer.periods import MAX_PERIODS, by_period

DAY = 86_400


def days_ago(days):
    return times.iso(time.time() - days * DAY)


def texts(page):
    return [thought["text"] for thought in page["thoughts"]]


def load(node, *said, **fields):
    node.load([{"text": text} | fields for text in said])
    return [thought_id(text).hex() for text in said]


def edges(node, thought):
    graph = node.call("neighbours", thought=thought)
    named = {one["id"]: one["text"] for one in graph["nodes"]}
    assert graph["nodes"][0]["id"] == thought
    return {(named[edge["source"]], edge["relation"], named[edge["target"]]) for edge in graph["edges"]}


def test_neighbours_follow_reasons_and_replacements_and_leave_out_what_is_forgotten(node):
    old, cause, root = load(node, "Queue in Redis.", "Jobs must survive a restart.", "Customers pay for each job.")
    new = node.remember("Queue in Postgres.", why="one system less to run", replaces=[old])
    node.call("link", source=new, target=cause, relation="because")
    node.call("link", source=cause, target=root, relation="because")
    assert edges(node, new) == {
        ("Queue in Postgres.", "replaces", "Queue in Redis."),
        ("Queue in Postgres.", "because", "one system less to run"),
        ("Queue in Postgres.", "because", "Jobs must survive a restart."),
        ("Jobs must survive a restart.", "because", "Customers pay for each job."),
    }
    node.call("forget", thought=old)
    assert "Redis" not in str(edges(node, new))
    assert node.call("why", thought=new, use=False)["uses"] == 0


def test_derived_neighbours_fill_a_graph_and_a_hub_is_cut_short(node):
    first, second = "The tax table is loaded at start.", "Logos are drawn in green."
    hub, _ = load(node, first, second, conversation="c1")
    assert (first, "next", second) in edges(node, hub)
    for other in load(node, *(f"Region {number} has a rate of its own." for number in range(MAX_NODES + 4))):
        node.call("link", source=hub, target=other, relation="because")
    graph = node.call("neighbours", thought=hub)
    assert (len(graph["nodes"]), graph["more"]) == (MAX_NODES, 5)


def test_the_timeline_pages_without_gaps_while_memory_grows(node):
    node.load([{"text": f"Note {number}.", "at": f"2024-01-{1 + number // 4:02}T12:00:00Z"} for number in range(23)])
    seen, after = [], []
    while after is not None:
        page = node.call("timeline", limit=5, after=after)
        seen, after = seen + page["thoughts"], page["next"]
        load(node, f"Written after {len(seen)} were read.")
    assert sorted(thought["text"] for thought in seen) == sorted(f"Note {number}." for number in range(23))
    assert [thought["at"] for thought in seen] == sorted((thought["at"] for thought in seen), reverse=True)
    for bad in ({"limit": 0}, {"after": [1]}, {"as_of": "someday"}):
        with pytest.raises(CkError):
            node.call("timeline", **bad)


def test_as_of_shows_what_stood_then_even_if_it_was_said_again_later(node):
    (old,) = load(node, "Ship on Mondays.", at=days_ago(30))
    load(node, "Logs are kept for a week.", at=days_ago(20))
    load(node, "Logs are kept for a week.", "The office has a new door.", at=days_ago(2))
    node.remember("Ship every day.", replaces=[old])
    then = node.call("timeline", as_of=days_ago(10))
    assert texts(then) == ["Logs are kept for a week.", "Ship on Mondays."]
    assert [thought["since_ended"] for thought in then["thoughts"]] == [False, True]
    assert texts(node.call("show", as_of=days_ago(10))) == texts(then)
    assert "Ship on Mondays." not in texts(node.call("timeline"))
    assert "Ship on Mondays." in texts(node.call("timeline", past=True))

    periods = node.call("growth")["periods"]
    assert (periods[0]["ended"], [sum(p[state] for p in periods) for state in ("hot", "ended")]) == (1, [3, 1])


def test_wrong_clocks_do_not_stretch_a_plot():
    now = 1_800_000_000.0
    at = np.array([0, now - 1000 * DAY, now, now + 9000 * DAY])
    found = by_period(at, {"n": np.ones(4)}, now)
    assert found["days"] == 12 and len(found["periods"]) <= MAX_PERIODS
    assert (found["periods"][0]["n"], found["periods"][-1]["n"]) == (2, 2)
