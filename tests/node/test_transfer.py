import pytest

from ck_node.machine.errors import CkError


def test_an_export_imports_back_whole_and_twice_is_once(node):
    old = node.remember("Sessions live in Redis", why="it was already there", files=["auth.py"])
    new = node.remember("Sessions live in Postgres", replaces=[old], instead="Memcached")
    mine = node.remember("The laptop's fan is loud", kind="fact", audience="local")
    node.call("pin", thought=new)
    node.call("archive", thought=mine)
    node.call("link", source=new, target=mine, why="an odd pair")
    exported = node.export()
    assert {row["type"] for row in exported} == {"thought", "reason", "replacement", "mark"}

    node.call("reset")
    assert node.load(exported)["added"] == 3
    assert node.export() == exported
    assert node.load(exported)["added"] == 0
    assert node.export() == exported


def test_refs_come_back_and_one_text_is_one_thought(node):
    rows = [{"text": "See you at the lake", "ref": ref, "kind": "document"} for ref in ("D1:1", "D7:3")]
    assert (node.load(rows)["added"], node.load(rows)["added"]) == (2, 0)
    (hit,) = node.call("recall", query="lake")["hits"]
    assert sorted(hit["refs"]) == ["D1:1", "D7:3"]


@pytest.mark.parametrize(
    "bad",
    [
        {"kind": "fact"},
        {"text": "a", "at": "1850-01-01"},
        {"type": "thought", "text": "a", "statements": [{"id": "zz"}]},
        {"type": "thought", "text": "a", "statements": [{"id": "00", "confidence": 7}]},
        {"type": "thought", "text": "a", "statements": [{"id": "00", "confidence": 10**400}]},
        {"type": "thought", "text": "a", "statements": [{"id": "00", "position": -1}]},
        {"type": "reason", "id": "00", "source": "01", "target": "02", "relation": "because"},
        {"type": "mark", "id": "00", "thought": 5, "mark": "pin"},
        {"type": "thought", "text": "a", "statements": [{"id": "00", "details": {"\udcca": "b"}}]},
        {"type": "thought", "text": "a", "statements": [{"id": "00", "kind": "\udcca"}]},
        {"type": "hologram"},
    ],
)
def test_a_bad_line_is_named_and_nothing_is_half_imported(node, bad):
    with pytest.raises(CkError, match="line 301"):
        node.load([*({"text": f"Fact number {n}"} for n in range(300)), bad])
    assert node.export() == []


def test_superseded_decision_records_become_replacements(node):
    folder = node.project / "adr"
    folder.mkdir()
    record = "# {}\n\n## Status\n\n{}\n\n## Decision\n\n{}\n"
    first = record.format("1. Use Redis", "Superseded by [2](0002-postgres.md)", "We will keep sessions in Redis.")
    (folder / "0001-redis.md").write_text(first)
    (folder / "0002-postgres.md").write_text(record.format("2. Use Postgres", "Accepted", "We will use Postgres."))
    node.run("import", "adr")
    assert {"Redis" in text: row["current"] for text, row in node.thoughts().items()} == {True: False, False: True}
    printed = node.run("export", "--format", "markdown")
    assert "Postgres" in printed and "Redis" not in printed
