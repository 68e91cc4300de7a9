"""The hook client, through its launcher, with the daemon answering, absent, frozen and talking nonsense."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

from ck_node.agents import fallback, hook
from ck_node.agents.configs.launchers import refresh_launchers
from clients.stand_in import StandIn, framed
from patience.launchers import stretch_launchers

PATIENCE_SECONDS = 20


@pytest.fixture
def home(tmp_path):
    """A CK_HOME in use, whose `python -m ck_node.daemon` only records how it was started."""
    home = tmp_path / "it's home"
    (home / "digests").mkdir(parents=True)
    (home / "digests/index").write_text("/src/shop\tshop\n/src/shop/vendor\tvendor\n")
    (home / "digests/shop").write_text('Use "decimal" for €.')
    (home / "digests/vendor").write_text("Never edit.")
    (home / "path/ck_node").mkdir(parents=True)
    (home / "path/ck_node/__init__.py").touch()
    (home / "path/ck_node/daemon.py").write_text(
        "import os\nos.mkdir(os.environ['CK_HOME'] + f'/started-{os.getsid(0) == os.getpid()}-{len(os.getcwd())}')"
    )
    refresh_launchers(home)
    stretch_launchers(home)
    return home


@pytest.fixture
def giving_up(home):
    """The wait for the daemon is as short as it really is."""
    refresh_launchers(home)
    stretch_launchers(home, names=["MIN_FALLBACK_SECONDS"])


def payload(event="Stop", cwd="/src/shop", session="s1"):
    fields = {"hook_event_name": event, "session_id": session, "cwd": cwd, "transcript_path": "/t.jsonl"}
    return json.dumps(fields | {"prompt": "private words"}).encode()


def call(home, data=None, **streams):
    environ = {"PYTHONPATH": str(home / "path")}
    command = [home / "bin/ck-hook", "claude"]
    result = subprocess.run(command, input=data, env=environ, capture_output=True, timeout=PATIENCE_SECONDS, **streams)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def notes(home):
    return [json.loads(path.read_text()) for path in home.glob("spool/*")]


def warnings(home):
    return (home / "logs/hooks.log").read_text()


@pytest.mark.parametrize("body", [b"", "héllo\n".encode() * 20_000], ids=["empty", "long"])
@pytest.mark.parametrize("folder", ["short", "long" * 30])
def test_forwards_stdin_and_prints_the_reply(tmp_path, folder, body):
    home = tmp_path / folder
    refresh_launchers(home)
    stretch_launchers(home)
    with StandIn(home, lambda _: framed(body)) as daemon:
        assert call(home, b"\xff raw" * 50_000) == body
    assert daemon.calls == [(b"hook claude\n", b"\xff raw" * 50_000)]
    assert not (home / "logs").exists()


def test_the_usual_path_imports_no_python_module(alone, home):
    with StandIn(home, lambda _: framed(b"")):
        command = [sys.executable, "-I", "-S", "-X", "importtime"]
        bare, ours = (
            subprocess.run([*command, *rest], input="", env={"CK_HOME": home}, capture_output=True, text=True).stderr
            for rest in (["-c", "pass"], [hook.__file__, "claude"])
        )
    assert {word for word in ours.split() if word.isidentifier()} - set(bare.split()) == {"_socket", "ck_node"}


@pytest.mark.parametrize(
    "nonsense", [b"", b"ok 9\nshort", b"ok 1\nlong", b"ok -1\n", b"ok\n", b"\xff\xfe", b"no 2\nhi"]
)
def test_nonsense_is_not_printed_and_loses_no_capture(home, nonsense):
    with StandIn(home, lambda _: nonsense):
        assert call(home, payload()) == b""
    assert len(notes(home)) == 1 and "bad reply" in warnings(home)


def test_a_frozen_daemon_gives_way_to_the_digest(home, giving_up, monkeypatch):
    monkeypatch.chdir(home)
    with socket.socket(socket.AF_UNIX) as frozen:
        frozen.bind("daemon.sock")
        frozen.listen()
        output = json.loads(call(home, payload("SessionStart")))
    assert output == {
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": 'Use "decimal" for €.'}
    }
    assert "out of time" in warnings(home) and not list(home.glob("started*"))


def test_an_absent_daemon_is_started_detached_and_left_a_note_without_text(home):
    assert call(home, payload("UserPromptSubmit", session="../../x")) == b""
    assert call(home, payload("Stop", session="../../x")) == b""
    note = {"agent": "claude", "event": "Stop", "conversation": "../../x", "transcript": "/t.jsonl", "cwd": "/src/shop"}
    assert notes(home) == [note]
    assert [path.stat().st_mode & 0o777 for path in home.glob("spool/*")] == [0o600]
    assert "daemon absent" in warnings(home) and "private" not in warnings(home)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (home / "started-True-1").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("cwd", "block"), [("/src/shop/vendor/x", b"Never"), ("/src/shop/a", b"decimal")])
def test_the_longest_root_chooses_the_digest(home, cwd, block):
    assert block in call(home, payload("SessionStart", cwd))


def test_a_folder_that_only_shares_a_prefix_gets_no_digest(home):
    assert call(home, payload("SessionStart", "/src/shopping")) == b""


def test_nothing_is_noted_before_a_project_opts_in(home):
    shutil.rmtree(home / "digests")
    assert call(home, payload("SessionStart")) == b""
    assert notes(home) == []


@pytest.mark.parametrize("garbage", [b"", b"\xff\x00", b"[1]", b'{"session_id": 5}', b"[" * 5000], ids=range(5))
def test_garbage_on_stdin(home, garbage):
    assert call(home, garbage) == b""
    assert notes(home) == [] and warnings(home).count("\n") == 1


def test_stdin_that_never_closes(home, giving_up):
    reader, writer = os.pipe()
    os.write(writer, payload())
    assert call(home, stdin=reader) == b""
    assert len(notes(home)) == 1
    for end in (reader, writer):
        os.close(end)


def test_the_log_is_bounded(home):
    (home / "logs").mkdir()
    (home / "logs/hooks.log").write_bytes(b"x" * fallback.MAX_LOG_BYTES)
    for _ in range(2):
        call(home, b"")
    assert warnings(home).count("\n") == 1 and len(warnings(home)) < 100


def test_launchers_outlive_the_installation(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "removed/python"))
    refresh_launchers(tmp_path)
    assert call(tmp_path, payload()) == b""
    server = subprocess.run([tmp_path / "bin/ck-mcp"], capture_output=True, text=True)
    assert server.returncode == 1 and "ck-node init" in server.stderr


def test_a_repository_inside_a_project_gets_no_digest(home, tmp_path):
    outer = tmp_path.resolve() / "shop"
    (outer / "clients/acme/.git").mkdir(parents=True)
    (home / "digests/index").write_text(f"{outer}\tshop\n")
    assert b"decimal" in call(home, payload("SessionStart", f"{outer}/clients"))
    assert call(home, payload("SessionStart", f"{outer}/clients/acme/src")) == b""


def test_the_hook_command_loads_no_other_part_of_the_command_line(alone, home):
    code = "import sys, ck_node.cli.main as m; m.main(); print(*sorted(n for n in sys.modules if n.startswith('ck_')))"
    with StandIn(home, lambda _: framed(b"")):
        command = [sys.executable, "-c", code, "hook", "claude"]
        loaded = subprocess.run(command, input="", env={"CK_HOME": home}, capture_output=True, text=True).stdout
    assert loaded.split() == ["ck_node", "ck_node.agents", "ck_node.agents.hook", "ck_node.cli", "ck_node.cli.main"]
