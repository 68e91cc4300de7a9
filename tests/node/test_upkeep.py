import os
import plistlib
import random
import shutil
import socket
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from ck_node.cli.parsing import load_commands, parser_for
from ck_node.cli.table import COMMANDS
from ck_node.machine import system
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home
from ck_node.store.database import Database, Table
from machines import until


@pytest.mark.slow
def test_a_backup_taken_during_writes_restores_the_node_and_forgets_stay_forgotten(machine, tmp_path):
    a, file = machine(), tmp_path / "node.tar"
    secret = a.remember("The zanzibarquux merger closes in May")
    before = [a.remember(f"Note {n}", kind="document") for n in range(10)]
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [a.remember(f"Later {n}", kind="document") for n in range(30)])
        a.run("backup", file)
        writing.result()
    assert file.stat().st_mode & 0o077 == 0
    a.remember("Written after the backup")
    a.call("forget", thought=secret)
    node = a.call("status")["node"]

    a.run("restore", file)
    assert {row["id"] for row in a.thoughts().values()} >= set(before)
    assert "Written after the backup" not in a.thoughts()
    assert a.recall("zanzibarquux") == [] and a.files_holding("zanzibarquux") == []

    b = machine("b", init=False)
    b.run("restore", file)
    assert b.call("status")["node"] == node and b.recall("zanzibarquux") and b.remember("It is opted in here too")


def test_a_bad_backup_is_refused_and_changes_nothing(node, tmp_path):
    node.remember("Keep me")
    file, other = tmp_path / "node.tar", tmp_path / "thesis.txt"
    other.write_text("years of work")
    assert "is no backup" in node.fails("backup", other) and "is no backup" in node.fails("restore", other)
    assert "inside" in node.fails("backup", node.state / "node.tar")
    node.run("backup", file)
    whole, pid = file.read_bytes(), node.call("status")["pid"]
    flipped = whole.replace(b'"tls_key"', b'"tls_kez"')
    for damaged in (whole[: len(whole) // 2], flipped):
        file.write_bytes(damaged)
        assert "damaged" in node.fails("restore", file)
    assert (node.call("status")["pid"], list(node.thoughts())) == (pid, ["Keep me"])
    assert other.read_text() == "years of work"


@pytest.mark.slow
def test_damage_is_reported_never_read_as_less_and_repair_salvages_the_rest(machine):
    a = machine(download="off", encoder="/no/encoder")
    words = random.Random(1)
    a.load([{"text": f"Note {n} {words.randbytes(40).hex()}", "kind": "document"} for n in range(400)])
    a.call("forget", thought=a.remember("A forget rewrites the store into its tables"))
    assert a.json("repair") == {"damaged": False}
    a.stop()
    largest = max((a.state / "store").glob("*.sst"), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(largest.stat().st_size // 2)
        file.write(bytes(64))
    assert "damaged" in a.fails("export") and "damaged" in a.fails("backup", a.root / "node.tar")
    assert a.json("repair") == {"damaged": True}
    assert 350 < len(a.thoughts()) < 400

    a.stop()
    (a.state / "store/CURRENT").unlink()
    assert a.json("repair") == {"damaged": True}
    assert len(a.thoughts()) > 350


@pytest.mark.slow
def test_a_full_disk_gives_a_clear_error_loses_nothing_and_heals(machine):
    a = machine(init=False, download="off", encoder="/no/encoder")
    a.state.mkdir()
    mount = shutil.which("mount") and subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", a.state])
    if not mount or mount.returncode:
        pytest.skip("a small disk needs the right to mount a tmpfs")
    try:
        a.call("init")
        kept = [a.remember("Written before the disk filled")]
        with pytest.raises(OSError), (a.state / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(1 << 16))
        with pytest.raises(CkError, match="is full"):
            for n in range(10_000):
                kept.append(a.remember(f"Note {n} {os.urandom(4000).hex()}", kind="document"))
        for restart in (lambda: None, a.kill):
            restart()
            assert a.recall("written before the disk filled") and a.call("status")["disk_full"]
            assert "is full" in a.fails("remember", "No room for this")
        (a.state / "ballast").unlink()
        kept.append(a.remember("Written once there was room"))
        assert a.recall("written once there was room")
        a.kill()
        assert {row["id"] for row in a.thoughts().values()} >= set(kept)
    finally:
        a.stop()
        subprocess.run(["umount", "--lazy", a.state], check=True)


def test_after_a_failed_write_the_next_names_the_same_cause(tmp_path):
    Database(tmp_path).close()
    database = Database(tmp_path, read_only=True)
    for _ in range(2):
        with pytest.raises(CkError, match="read only"):
            Table(database, "notes").put("a", 1)
    assert database.failed and not database.is_full and database.heal()
    Table(database, "notes").put("a", 1)
    database.close()


@pytest.mark.slow
def test_the_service_files_are_valid_and_their_command_takes_over(machine):
    a = machine()
    unit = a.json("service", "install", "--manager", "systemd", "--no-start")["file"]
    if shutil.which("systemd-analyze"):
        verified = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
        assert verified.returncode == 0 and "ck-node" not in verified.stderr, verified.stderr
    with open(a.json("service", "install", "--manager", "launchd", "--no-start")["file"], "rb") as file:
        agent = plistlib.load(file)
    assert all(f'"{word}"' in open(unit).read() for word in agent["ProgramArguments"])  # noqa: SIM115

    first = a.connection()
    served = subprocess.Popen(agent["ProgramArguments"], env=agent["EnvironmentVariables"] | {"HOME": str(a.user_home)})
    until(lambda: f"process {served.pid}" in a.log())
    assert first.call("status")["pid"] == served.pid
    served.terminate()
    assert served.wait(60) == 0


@pytest.mark.slow
def test_the_service_keeps_a_proxy_without_showing_its_password_and_fails_when_outdated(machine):
    a = machine()
    a.env |= {"https_proxy": "http://me:hunter2@127.0.0.1:9", "NO_PROXY": "intra", "HF_HUB_OFFLINE": "1"}
    with open(a.json("service", "install", "--manager", "launchd", "--no-start")["file"], "rb") as file:
        agent = plistlib.load(file)
    given = agent["EnvironmentVariables"]
    assert (given["NO_PROXY"], given["HF_HUB_OFFLINE"]) == ("intra", "1") and "hunter2" not in repr(agent)
    show = "import os, ck_node.machine.variables as v; v.load_private(); print(os.environ['https_proxy'])"
    assert b"me:hunter2@" in subprocess.check_output([agent["ProgramArguments"][0], "-c", show], env=given)

    served = subprocess.Popen(agent["ProgramArguments"], env=given | {"HOME": str(a.user_home)})
    until(lambda: f"process {served.pid}" in a.log())
    with system.connect(Home(a.state)) as connection:
        connection.sendall(b'call 999.0.0\n{"operation": "status"}\n')
        assert served.wait(60) == 75


def test_metrics_are_counts_without_text(machine):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    a = machine(metrics_listen=address)
    a.remember("The zanzibarquux merger closes in May")
    page = (
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/metrics").read().decode()
    )
    assert "ck_hot_thoughts 1.0" in page and 'ck_request_seconds_count{operation="remember"} 1.0' in page
    assert "zanzibarquux" not in page + a.log() and "acme" not in page


def test_every_commands_example_parses():
    import shlex

    load_commands()
    for name, command in COMMANDS.items():
        example = command.example[command.example.index(f"ck-node {name}") :].split(" >")[0].split(" <")[0]
        words = shlex.split(example.removesuffix(')"').removeprefix(f"ck-node {name}"), comments=True)
        assert command.summary and parser_for(command).parse_args(words), name


def test_bash_completes_commands_and_flags(node):
    script = node.run("completion", "bash")
    for words, expected in (("rem", "remember"), ("recall --as", "--as-of"), ("service ins", "install")):
        ask = f"COMP_WORDS=(ck-node {words}); COMP_CWORD={len(words.split())}; _shtab_ck_node; echo ${{COMPREPLY[@]}}"
        assert subprocess.run(["bash", "-c", f"{script}\n{ask}"], capture_output=True, text=True).stdout.split() == [
            expected
        ]
    assert "recall" in node.run("completion", "zsh")
