"""Power cuts: what the log held beyond its last sync is dropped, zeroed or torn. CK_POWER_ROUNDS sets how often.

RocksDB's tables and tantivy's segments are taken to be as durable as those libraries say.
"""

import os
import random
import shutil
from contextlib import suppress

import pytest

from chaos.test_kills import inspect
from ck_node.store import StoreDamaged
from ck_node.store.database import TABLES, Batch, Database

ROUNDS = int(os.environ.get("CK_POWER_ROUNDS", 60 if os.environ.get("CK_TEST_FULL") else 8))


def logs(state):
    return {path.name: path.stat().st_size for path in (state / "store").glob("*.log")}


def copy_at_one_instant(source, target):
    def listing():
        return sorted((path, path.stat().st_size) for path in source.rglob("*") if path.is_file())

    while True:  # until no compaction or merge has come between
        shutil.rmtree(target, ignore_errors=True)
        with suppress(OSError):
            before = listing()
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("daemon.*"))
            if listing() == before:
                return


def tear(path, synced, choose):
    data = bytearray(path.read_bytes())
    start = choose.randint(synced, len(data))
    end = choose.choice([len(data), choose.randint(start, len(data))])
    data[start:end] = choose.choice([b"", bytes(end - start), choose.randbytes(end - start)])
    path.write_bytes(data if len(data) == path.stat().st_size else data[:start])


def test_a_power_cut_loses_nothing_that_was_acknowledged(member, tmp_path, monkeypatch):
    ana, choose, synced, sync = member("ana"), random.Random(1), {}, Database._sync
    state, kept, forgotten, torn = ana.home.root, set(), set(), 0

    def noted(database, native):
        sizes = logs(state) if database.folder == state / "store" else {}
        synced.update(sizes)  # less than is synced: the padding may be torn too
        sync(database, native)

    monkeypatch.setattr(Database, "_sync", noted)
    for round_ in range(ROUNDS):
        kept.add(ana.remember(f"Shard {round_} keeps the ledger of region {choose.random()}", kind="document"))
        if round_ % 5 == 4:
            forgotten.add(gone := kept.pop())
            ana.call("forget", thought=gone)
        for n in range(choose.randrange(4)):  # neither is synced
            ana.call("recall", query="ledger of region")
            ana.node.recaller.settle()
            ana.node.store.table("scratch").put(str(n), "x" * choose.choice([10, 5000, 40_000]), sync=False)
        copy_at_one_instant(state, cut := tmp_path / "cut")
        safe = dict(synced)  # only now: the background may have synced more
        for name, size in logs(cut).items():
            torn += size > safe.get(name, 0)
            tear(cut / "store" / name, min(size, safe.get(name, 0)), choose)
        (cut / "store/SYNCED").write_bytes(choose.choice([b"", bytes(8), *[(cut / "store/SYNCED").read_bytes()] * 2]))
        held = inspect(cut, tmp_path / "copy")
        assert held >= kept and held.isdisjoint(forgotten)
    assert torn >= ROUNDS // 2 and forgotten


def test_a_node_starts_by_itself_when_the_end_of_its_log_is_zeros(machine):
    a = machine()
    last = a.remember("Invoices are rendered as PDF.")
    a.kill()
    log = max((a.state / "store").glob("*.log"))
    log.write_bytes(log.read_bytes()[:-20] + bytes(20))
    assert a.call("why", thought=last)["current"]


def test_damage_to_what_was_acknowledged_is_reported_and_not_dropped(tmp_path):
    database = Database(tmp_path / "store")
    for key in (b"first", b"second", b"third"):
        batch = Batch()
        batch.put(TABLES, key, key * 10)
        database.write(batch)
    copy_at_one_instant(tmp_path / "store", copy := tmp_path / "copy")
    log = max(copy.glob("*.log"))
    log.write_bytes(log.read_bytes().replace(b"secondsecond", bytes(12)))
    with pytest.raises(StoreDamaged):
        Database(copy)
