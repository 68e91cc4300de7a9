import pytest
from tantivy import Index

from ck_crdt.entries import ME, Draft, Space
from ck_crdt.thoughts import Statement, thought_id
from ck_node.machine.errors import CkError
from ck_node.store.caches import SQUEEZED_FROM_RECORDS
from ck_node.store.database import ENTRIES, Batch, Database
from machines import files_holding, readable, until

RULE = "Never deploy the zanzibarquux service on a Friday."


def test_forget_leaves_the_text_in_no_file_and_nothing_brings_it_back(machine):
    a = machine()
    a.load([{"text": f"Queue number {n} is drained nightly"} for n in range(30)])
    path = a.transcript([RULE, "Understood, zanzibarquux is left alone: " + RULE])
    a.call("capture", files=[str(path)])
    a.remember(RULE, why="the quokkaplex team is away")
    backup = a.export()
    a.call("gc")
    assert a.files_holding("zanzibarquux")

    a.run("forget", a.thoughts()[RULE]["id"][:8])
    assert a.files_holding("zanzibarquux") == a.files_holding("quokkaplex") == []
    a.call("capture", files=[str(path), str(a.transcript([RULE, "Fine."], "second"))], again=True)
    assert a.load(backup)["forgotten"] == len(next(row for row in backup if row.get("text") == RULE)["statements"])
    assert a.recall("zanzibarquux Friday") == [] and a.files_holding("zanzibarquux") == []
    assert len(a.recall("queue drained nightly", k=50)) == 30

    again = a.remember(RULE)
    assert a.recall("zanzibarquux") == [RULE]
    a.call("forget", thought=again)
    assert a.recall("zanzibarquux") == []


def test_in_a_larger_store_every_earlier_copy_of_a_forgotten_text_goes_too(member):
    one = member("ana1")
    store, project = one.node.store, one.node.projects.at(one.clone).id
    texts = [RULE, *(f"Queue number {n} is drained nightly" for n in range(SQUEEZED_FROM_RECORDS))]
    store.write(Draft(Space(project, ME), Statement(b"%d" % n, text)) for n, text in enumerate(texts))
    store.save()
    store._database.scrub()  # so that it lies in the last level, and its archived copy above that
    one.call("archive", thought=thought_id(RULE).hex())
    store.save()

    def holding():
        return files_holding(store.home.root, "anzibarquux")

    def indexed():
        """The search of files cannot read a dictionary of terms. This count includes removed documents."""
        folders = store.home.index.glob("words-*")
        return sum(Index.open(str(folder)).searcher().doc_freq("body", "zanzibarquux") for folder in folders)

    assert any(path.suffix == ".sst" for path in holding()) and indexed() == 2
    one.call("forget", thought=thought_id(RULE).hex())
    assert holding() == [] and indexed() == 0
    assert store.words.count() == len(texts) - 1
    assert one.call("recall", query="queue 299")["hits"][0]["text"] == texts[300]


def test_the_search_of_these_tests_sees_into_a_packed_table(tmp_path):
    database, batch = Database(tmp_path), Batch()
    for number in range(30):
        batch.put(ENTRIES, b"%d" % number, f"Queue {number**9} is drained nightly. {RULE * (number == 9)}".encode())
    database.write(batch)
    database.scrub()
    database.close()
    (table,) = (path for path in tmp_path.glob("*.sst") if b"zanzibarquux" in readable(path))
    assert b"zanzibarquux" not in table.read_bytes()


def test_a_crash_after_the_tombstone_only_delays_the_scrub(machine):
    from ck_node.assembly.node import Node
    from ck_node.machine.home import Home

    a = machine()
    thought = a.remember(RULE)
    project = a.call("status")["project"]
    a.stop()
    opened = Node(Home(a.state))
    opened.forgetter.forget([project], [bytes.fromhex(thought)])
    opened.store.close()
    assert a.files_holding("zanzibarquux")
    a.run("status")
    until(lambda: not a.files_holding("zanzibarquux"))


def test_forgetting_a_conversation_spares_what_was_also_said_elsewhere(node):
    other = "Never store passwords in the session cookie."
    node.remember(other)
    node.call("capture", files=[str(node.transcript([f"{RULE} {other}", "Let me look."], "bad"))])
    result = node.json("forget", "--conversation", "bad")
    assert [thought["text"] for thought in result["unreached"]] == list(node.thoughts()) == [other]
    assert node.call("status")["evidence"] == 0


def test_an_agent_cannot_forget(node):
    thought = node.remember(RULE)
    with pytest.raises(CkError, match="only a person"):
        node.connection(agent="claude").call("forget", thought=thought)


def test_reset_drops_the_copy_and_lets_it_be_captured_again(node):
    path = node.transcript([RULE, "Understood."], "reset")
    node.call("capture", files=[str(path)])
    assert node.json("reset")["dropped"] == 1
    assert node.export() == [] and node.recall("zanzibarquux") == []
    node.call("capture", files=[str(path)])
    assert list(node.thoughts()) == [RULE]
