"""Heat and the cold tier, on a node in this process whose clock the test turns."""

import pytest

from ck_crdt.thoughts import thought_id
from ck_node.assembly.node import Node
from ck_node.machine.home import Home
from ck_node.operations import table
from ck_node.store.database import COLD, HOT
from ck_retrieval import heat

YEAR = 365 * 86_400
KEPT = 5


class Aging:
    def __init__(self, folder):
        self.now, self.folder = 1_800_000_000.0, folder
        self.node = Node(Home(folder / "state"), lambda: self.now)

    def call(self, operation, **arguments):
        self.rows = []
        call = table.Call(self.node, self.folder, emit=lambda message: self.rows.extend(message.get("rows", ())))
        return table.perform(call, operation, arguments)

    def add(self, texts, kind="decision"):
        path = self.folder / "notes.jsonl"
        path.write_text("".join(f'{{"text": "{text}", "kind": "{kind}"}}\n' for text in texts))
        self.call("import", file=str(path))

    def counts(self):
        self.call("gc")
        thoughts = self.call("status")["thoughts"]
        return thoughts["hot"], thoughts["cold"]


@pytest.fixture
def aging(encoder_cached, tmp_path, monkeypatch):
    monkeypatch.setattr(heat, "KEPT_PER_PROJECT", KEPT)
    Home(tmp_path / "state").create()
    table.load()
    opened = Aging(tmp_path)
    opened.call("init")
    yield opened
    opened.node.store.close()


def test_the_unused_cool_are_still_found_and_warm_again(aging):
    old, pinned = "We store customer orders in a Postgres database", "Release notes are written by hand"
    aging.add([old, pinned, *(f"Shard {n} moves on Sunday" for n in range(8))])
    aging.add(["The CI runner has two cores"], "fact")
    aging.add(["Never log card numbers"], "hard_constraint")
    aging.call("pin", thought=thought_id(pinned).hex())
    aging.now += YEAR
    assert aging.counts()[0] >= KEPT  # a pause costs a project nothing
    aging.add([f"Invoice template {n} is in Dutch" for n in range(KEPT)])
    assert aging.counts() == (KEPT + 3, 9)
    store = aging.node.store
    assert [len(list(store._database.scan(tier))) for tier in (HOT, COLD)] == [KEPT + 3, 9]
    assert (store.vectors.count(), store.vectors.count(cold=True)) == (KEPT + 3, 9)

    for query in ("postgres", "where are purchases of clients saved, which SQL server?"):
        hit = aging.call("recall", query=query, explain=True)["hits"][0]
        assert (hit["text"], hit["cold"]) == (old, True)
    aging.call("recall", query="postgres", k=1)
    assert aging.counts() == (KEPT + 4, 8)
    aging.call("export")
    assert sum(row["type"] == "thought" for row in aging.rows) == KEPT + 12

    aging.call("forget", thought=thought_id(old).hex())
    assert not any(b"Postgres" in row for _, row in store._database.scan(COLD))


def test_use_shows_at_once_and_renews_the_digest_only_at_the_tick(aging):
    aging.add(["We store customer orders in a Postgres database"])
    project = aging.node.projects.at(aging.folder)
    aging.node.truth.catch_up(project)  # the first look at the branch is a change too
    before = aging.node.blocks.version(project)
    (hit,) = aging.call("recall", query="postgres")["hits"]
    assert aging.call("why", thought=hit["id"], use=False)["uses"] == 1
    assert aging.node.blocks.version(project) == before
    aging.call("gc")
    assert aging.node.blocks.version(project)[0].notes[0].weight > before[0].notes[0].weight


def test_past_the_budget_the_coolest_go_but_never_rules(aging):
    aging.node.home.config.write_text("hot_budget = 10\n")
    aging.add([f"Never touch table {n}" for n in range(3)], "hard_constraint")
    for month in range(4):
        aging.now += YEAR / 12
        aging.add([f"Month {month} fact {n}" for n in range(7)], "fact")
    assert aging.counts() == (10, 21)
    hot = {thought["text"][:7] for thought in aging.call("show")["thoughts"] if not thought["cold"]}
    assert hot == {"Never t", "Month 3"}


def test_topics_are_named_by_their_words(aging):
    aging.add([f"The Postgres database index {n} speeds up queries" for n in range(10)])
    aging.add([f"Button colour {n} follows the brand palette" for n in range(10)])
    names = " ".join(topic["name"] for topic in aging.call("topics")["topics"])
    assert {"postgres", "database", "index", "queries", "speeds"} & set(names.replace(",", "").split())
    assert {"button", "colour", "brand", "palette", "follows"} & set(names.replace(",", "").split())
