"""What any release stored opens, whole, in this one. The fixtures are never written again."""

import gzip
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from ck_crdt.reconcile import Tally
from ck_crdt.thoughts import derived_id
from ck_node.agents.windows import Window
from ck_node.federation.discovery import hint
from ck_node.federation.pairing import nonce_of
from ck_node.federation.tokens import Invite, read_invite, read_recovery
from ck_node.machine.rows import from_row
from ck_node.memory.exporting import export
from ck_node.store import codec
from ck_node.store.database import FORMAT
from ck_node.upkeep import recovery
from formats.make import LAST

INVITE = (
    "ck1-team-biqaaaicamcakbqhbaequcymbuha6earcijrifiwc4mbsgq3dqor4hyscaaacaqdaqcqmbyibefawdanbyhrudrrhezc4mbogixdoorx"
    "gq3tpi4ljfeq"
)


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


@pytest.fixture(params=range(1, FORMAT + 1))
def restored(request, member, tmp_path):
    """A stopped node that a release's backup was restored to, and that release's folder."""
    folder, ana = Path(__file__).parent / str(request.param), member("ana")
    ana.stop()
    (tmp_path / "backup.tar").write_bytes(gzip.decompress((folder / "backup.tar.gz").read_bytes()))
    recovery.restore(ana.home, tmp_path / "backup.tar")
    ana.configure()
    return ana, folder


def test_a_backup_of_each_format_is_restored(restored):
    ana, folder = restored
    ana.start()
    expected, status = json.loads((folder / "expected.json").read_text()), ana.call("status")
    assert (status["node"], status["opted_in"], status["audience"]) == (expected["status"]["node"], True, "acme")
    exported = list(export(ana.store, [status["project"]]))
    assert within([row for row in expected["export"] if row.get("text") != LAST], exported)


def test_the_circles_of_each_format_bring_a_lost_store_back_into_its_team(restored):
    ana, folder = restored
    shutil.rmtree(ana.home.store)
    shutil.copy(folder / "circles.bin", ana.home.root / "circles.bin")
    ana.start()
    assert ana.members() == {"laptop": ("active", "founder"), "desk": ("active", "member")}


def test_a_row_with_a_field_of_a_later_version_is_read():
    assert from_row(Window, {"told": 5.0, "added_later": 1}) == Window(told=5.0)


def test_the_files_beside_the_store_are_read(member):
    ana, peer, root = member("ana"), "07" * 32, "/home/ana/shop"
    ana.stop()
    checkout = {"project": "commit:ab", "identity": "commit:ab", "root_commit": "ab", "approved": ""}
    checkouts = {"projects": {"commit:ab": 5.0}, "checkouts": {root: checkout}, "local": ["commit:ab"]}
    address_book = {"port": 4000, "joined": "", "parted": [], "last_sync": {peer: 6.0}}
    address_book["addresses"] = {peer: {"desk.example:7477": "static"}}
    for name, saved in (("checkouts.json", checkouts), ("peers.json", address_book)):
        (ana.home.root / name).write_text(json.dumps(saved | {"added_later": 1}))
    ana.start()
    project, address_book = ana.node.projects.at(Path(root), note=False), ana.node.federation.address_book
    assert (project.id, project.on, project.audience) == ("commit:ab", True, "local")
    assert (address_book.port, address_book.addresses(bytes.fromhex(peer))) == (4000, {"desk.example:7477": "static"})


def test_what_two_versions_must_compute_alike():
    counting = bytes(range(32))
    assert read_invite(INVITE) == Invite(counting, counting[:16], ("192.0.2.7:7477",), team=True)
    assert read_recovery("ck1-recovery-aaaqeayeaudaocajbifqydiob4ibceqtcqkrmfyydenbwha5dypqta3s2i") == counting
    assert Tally().plus(counting).fingerprint.hex() == "fab69ae5a169653b318a6e2e3927fb96"
    assert hint(bytes(32)) == "233b225cd367b937ae39e723"
    assert nonce_of(bytes(16)).hex() == "74899a6f54dcb2f0837aa3e73606d874"
    assert derived_id("a", b"b").hex() == "16275ef0f5d0eb9dd9e0a53277549fda"
    assert (codec.MAX_ENTRY_BYTES, codec.MAX_NAME_BYTES, codec.MAX_REFERENCES) == (128 * 1024, 512, 256)
