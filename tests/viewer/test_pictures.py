"""What the page draws: neighbours, the timeline and the plots."""

import json
import time

import numpy as np
import pytest

from ck_crdt.thoughts import thought_id
from ck_node.machine import times
from ck_node.machine.errors import CkError
from ck_node.machine.settings import Settings
from ck_node.viewer.neighbourhood import MAX_NODES
from ck_node.viewer.periods import MAX_PERIODS, by_period
from ck_retrieval import topics
from machines import HF_HOME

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


@pytest.mark.parametrize("sample", [topics.MAX_SAMPLE, 12])
def test_topics_keep_their_names_and_list_every_thought(encoder_cached, member, monkeypatch, sample):
    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setattr(topics, "MAX_SAMPLE", sample)
    ana = member("ana", encoder=Settings().encoder)
    subjects = ("invoice tax rounding", "logo colour palette", "database index vacuum")
    said = [f"The {subject} was checked in week {week}." for subject in subjects for week in range(12)]
    (path := ana.clone / "notes.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in said))
    ana.call("import", file=str(path))

    def grouped():
        found = {}
        for name in (topic["name"] for topic in ana.call("topics")["topics"]):
            found[name], after = [], 0
            while after is not None:
                page = ana.call("topic", name=name, limit=5, after=after)
                found[name], after = found[name] + texts(page), page["next"]
        return found

    before = grouped()
    assert len(before) > 2 and sorted(text for held in before.values() for text in held) == sorted(said)
    central = next(iter(before.values()))[0]
    ana.call("archive", thought=thought_id(central).hex())
    assert list(grouped().items()) == [(name, [t for t in held if t != central]) for name, held in before.items()]
    ana.call("undo", thought=thought_id(central).hex())
    assert grouped() == before

    for text in (text for text in said if "logo" in text):
        ana.call("archive", thought=thought_id(text).hex())
    assert "logo" not in str(grouped())


def test_no_topic_keeps_the_name_of_what_was_forgotten(encoder_cached, node):
    quokka, *_ = load(node, "Quokka wombat numbat.", "It is so.", "So it is.")
    assert "quokka" in str([topic["name"] for topic in node.call("topics")["topics"]])
    node.call("forget", thought=quokka)
    assert "quokka" not in str(node.call("topics"))
