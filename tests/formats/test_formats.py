"""What any release stored opens, whole, in this one. The fixtures are never written again."""

import json
import tarfile
from pathlib import Path

import pytest

from ck_node.agents.windows import Window
from ck_node.rows import from_row
from ck_node.store.database import FORMAT


def within(old, new):
    """Later versions may add fields."""
    if isinstance(old, dict):
        return all(name in new and within(value, new[name]) for name, value in old.items())
    return len(old) == len(new) and all(map(within, old, new)) if isinstance(old, list) else old == new


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_store_of_each_format_opens_whole(machine, version):
    folder, a = Path(__file__).parent / str(version), machine(init=False, hot_budget=9)
    with tarfile.open(folder / "node.tar.gz") as archive:
        for member in archive:
            (a.state / member.name).parent.mkdir(parents=True, exist_ok=True)
            (a.state / member.name).write_bytes(archive.extractfile(member).read())
    expected = json.loads((folder / "expected.json").read_text())
    assert within(expected, {"export": a.export(), "status": a.call("status")})
    assert a.recall("sessions live", evidence=False)[0] == "Sessions live in Postgres"
    assert a.recall("sign every commit")[0] == "Sign every commit"
    assert a.call("recall", query="flamingo logger")["hits"][0]["evidence"]
    assert {member["person"] for member in a.call("team_list")["teams"][0]["members"]} == {"ana", "ben"}
    a.call("init")
    assert a.load([{"text": "The merger closes in May"}])["forgotten"] == 1
    assert a.call("remember", text="It still takes writes")["audience"] == "acme"


def test_a_row_with_a_field_of_a_later_version_is_read():
    assert from_row(Window, {"told": 5.0, "added_later": 1}) == Window(told=5.0)
