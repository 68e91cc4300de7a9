import json
import shutil
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from ck_node.daemon.server import SPARE_THREADS
from ck_node.machine import system
from ck_node.machine.home import Home
from machines import COMMAND, HF_HOME, Machine, until

TEXTS = [f"Worker pool {name} is sized by its queue" for name in ("alpha", "bravo", "charlie", "delta")]


def test_racing_clients_start_one_daemon_behind_an_owner_only_socket(machine):
    a = machine(init=False)
    clients = [subprocess.Popen([*COMMAND, "status", "--json"], env=a.env, stdout=subprocess.PIPE) for _ in range(8)]
    assert len({json.loads(client.communicate()[0])["pid"] for client in clients}) == 1
    assert stat.S_IMODE(a.state.stat().st_mode) == 0o700
    assert stat.S_IMODE((a.state / "daemon.sock").stat().st_mode) == 0o600
    assert "already serves" in a.fails("serve")
    assert [a.json("stop")["stopped"] for _ in range(2)] == [True, False]


def test_a_home_too_long_for_a_socket(tmp_path):
    a = Machine(tmp_path / ("long" * 40))
    try:
        a.run("init")
        a.run("remember", TEXTS[0])
        assert TEXTS[0] in until(lambda: a.hook("SessionStart", source="startup").get("additionalContext"))
    finally:
        a.stop()


def test_concurrent_writers_and_a_kill_lose_nothing(machine):
    a = machine()
    texts = [f"Writer {writer} wrote note {note}" for writer in range(20) for note in range(5)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda text: a.remember(text, kind="document"), texts))
    a.kill()
    assert a.thoughts().keys() == set(texts)
    assert len(a.recall("writer wrote note", k=200)) == len(texts)


@pytest.mark.slow
def test_indexes_are_rebuilt_when_missing_stale_or_damaged(machine, tmp_path):
    a, index = machine(), tmp_path / "a/state/index"
    a.remember(TEXTS[0], kind="document")
    a.stop()
    shutil.copytree(index, tmp_path / "stale")

    def restore_stale():
        shutil.rmtree(index)
        shutil.copytree(tmp_path / "stale", index)

    def damage():
        for path in index.rglob("*"):
            if path.is_file() and path.name != "stamp.json":
                path.write_bytes(path.read_bytes()[:9])

    for count, harm in enumerate((restore_stale, damage, lambda: shutil.rmtree(index)), 2):
        a.remember(TEXTS[count - 1], kind="document")
        a.stop()
        harm()
        assert sorted(a.recall("worker pool queue")) == TEXTS[:count]


@pytest.mark.slow
def test_without_a_model_it_runs_on_words_and_vectors_follow_the_model(encoder_cached, machine, tmp_path):
    a = machine(init=False, download="off")
    a.env["HF_HOME"] = str(tmp_path / "models")
    a.run("init")
    a.remember("We store customer orders in a Postgres database")
    assert a.call("status")["encoder"] is None and "words alone" in a.run("status")
    assert a.recall("postgres") and not a.recall("where are purchases of clients saved, which SQL server?")
    (tmp_path / "models").symlink_to(HF_HOME)
    until(lambda: a.call("status")["encoder"] and not a.call("status")["without_vectors"])
    assert a.recall("where are purchases of clients saved, which SQL server?")


@pytest.mark.slow
def test_a_newer_store_is_refused_untouched_and_a_damaged_one_is_reported(machine):
    a = machine()
    a.load([{"text": text} for text in TEXTS])
    a.stop()
    store = a.state / "store"
    (store / "FORMAT").write_text("99\n")
    before = {path: path.read_bytes() for path in store.iterdir()}
    assert "upgrade ck-node" in a.fails("status")
    assert {path: path.read_bytes() for path in store.iterdir()} == before
    (store / "FORMAT").write_text("1\n")
    (store / "CURRENT").unlink()
    assert "damaged" in a.fails("status")


def test_a_bad_setting_is_named(machine):
    assert "hot_budget" in machine(init=False, hot_budget="lots").fails("status")


def exchange(machine, request):
    with system.connect(Home(machine.state)) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


@pytest.mark.parametrize("line", [b"", b"{", b"[]", b'{"operation": 5}', b"[" * 100_000, b"\xff\xfe"], ids=range(6))
def test_nonsense_on_the_socket_gets_an_error(node, line):
    assert "malformed" in json.loads(exchange(node, b"call 0.1.0\n" + line + b"\n"))["error"]


@pytest.mark.slow
def test_a_newer_client_replaces_the_daemon_and_an_older_one_is_served(machine):
    a = machine()
    request = b'\n{"operation": "status"}\n'
    assert json.loads(exchange(a, b"call 0.0.1" + request))["result"]["pid"] == (first := a.call("status")["pid"])
    connection = a.connection()
    assert "outdated" in json.loads(exchange(a, b"call 999.0.0" + request))
    until(lambda: not connection.running())
    assert a.call("status")["pid"] != first


def test_clients_that_say_nothing_hold_up_no_other(node):
    node.call("status")
    home = Home(node.state)
    with ExitStack() as open_connections:
        silent = [open_connections.enter_context(system.connect(home)) for _ in range(3 * SPARE_THREADS)]
        assert node.call("status")["pid"]
        for connection in silent:  # none was given up on to make room
            connection.sendall(b'call 0\n{"operation": "status"}\n')
            assert connection.recv(20).startswith(b'{"result"')
