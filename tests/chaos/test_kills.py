"""`kill -9` during writes, capture, sync, cooling and forget. CK_KILL_ROUNDS sets how often."""

import os
import random
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from chaos.load import Load
from ck_crdt.reconcile import Tally
from ck_node.machine.home import Home
from ck_node.store.caches import scope
from ck_node.store.catalog import Flag
from ck_node.store.identity import Identity
from ck_node.store.records import EVIDENCE
from ck_node.store.store import Store
from machines import COMMAND, until

ROUNDS = int(os.environ.get("CK_KILL_ROUNDS", 20))


def inspect(state, copy):
    """Recover a copy of a killed node, check its caches against its store, and return the ids of its thoughts."""
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(state, copy, ignore=shutil.ignore_patterns("daemon.*"))
    store = Store(Home(copy), Identity.load(Home(copy)))
    try:
        caches, records = store._caches, list(store.records.each(range(1, store.entry_set.next_number)))
        assert caches.catalog.numbers(evidence=True) == [stored.number for stored in records]
        assert caches.catalog.numbers(flags=Flag.COLD) == [stored.number for stored in records if stored.cold]
        assert caches.words.count() == len(records)
        for cold in (False, True) if caches.vectors else ():
            assert caches.vectors.count(cold) == sum(s.cold == cold and bool(s.record.vector) for s in records)
        for stored in records[-20:]:
            scopes = [scope(stored.record.project, facet) for facet in ("", "past", EVIDENCE)]
            assert stored.number in dict(caches.words.search(stored.record.text, scopes, len(records)))
        stated = set()
        for lane in store.entry_set.lanes():
            tally = Tally()
            for entry in store.entry_set.entries(lane):
                tally = tally.plus(entry.id)
                stated.update(entry.about[:1] if entry.type == "statement" else ())
            assert tally == store.entry_set.ranges(lane).root
        assert stated == {stored.record.id for stored in records if stored.record.kind != EVIDENCE}
        return {thought.hex() for thought in stated}
    finally:
        store.close()


@pytest.mark.slow
def test_nothing_acknowledged_is_lost_and_the_indexes_agree(machine, tmp_path):
    a, b = machine("a", hot_budget=20), machine("b")
    b.call("join", token=a.call("invite")["token"])
    here, there, choose = Load(a, 1), Load(b, 2), random.Random(3)
    for _ in range(ROUNDS):
        a.connection()
        for work in (here.write, here.write, here.forget, there.write):  # however slow the machine, each round has some
            work()
        killed = threading.Event()

        def repeat(work, pause, killed=killed):
            while not killed.wait(pause):
                work()

        jobs = [(here.write, 0.01), (here.capture, 0.05), (here.forget, 0.1), (here.cool, 0.1), (there.write, 0.1)]
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [pool.submit(repeat, *job) for job in jobs]
            try:
                killed.wait(choose.uniform(0.2, 1.2))
                a.kill()
            finally:
                killed.set()
        for job in running:
            job.result()
        held = inspect(a.state, tmp_path / "copy")
        assert held >= here.kept and held.isdisjoint(here.forgotten)
    assert here.forgotten and there.kept
    until(lambda: a.export() == b.export())
    assert {row["id"] for row in b.thoughts().values()} >= here.kept | there.kept
    print(f"{len(here.kept | there.kept)} writes and {len(here.forgotten)} forgets were acknowledged")


@pytest.mark.slow
def test_fifty_clients_starting_at_once_leave_one_daemon(alone, machine):
    a = machine(init=False)
    command = ["nice", "-n", "19", *COMMAND, "status"]  # so that they starve no other test
    clients = [subprocess.Popen(command, env=a.env, stdout=subprocess.DEVNULL) for _ in range(50)]
    assert [client.wait() for client in clients] == [0] * 50
    assert until(lambda: a.log().count(" serves ")) == 1
