import ctypes
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from ck_node.agents.configs import executables, launchers
from ck_node.claims import checkout, proofs, shell
from ck_node.machine import pipes, system, win32
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home, write_atomically
from ck_retrieval.skeleton.listing import _walk
from machines import until


@pytest.fixture
def home(tmp_path):
    (home := Home(tmp_path / "state")).create()
    return home


def access_list(handle):
    """As text."""
    advapi, descriptor, text = ctypes.WinDLL("advapi32"), ctypes.c_void_p(), ctypes.c_wchar_p()
    assert not advapi.GetSecurityInfo(ctypes.c_void_p(handle), 6, 5, None, None, None, None, ctypes.byref(descriptor))
    assert advapi.ConvertSecurityDescriptorToStringSecurityDescriptorW(descriptor, 1, 5, ctypes.byref(text), None)
    return text.value


def test_many_clients_each_get_their_own_long_reply(home):
    listener, sent = system.listen(home), [b"%02d" % number * 100_000 for number in range(12)]

    def echo():
        for _ in sent:
            with listener.accept()[0] as pipe, pipe.makefile("rb") as request:
                pipe.sendall(request.read())

    def ask(data):
        with until(lambda: system.connect(home)) as pipe, pipe.makefile("rb") as reply:
            pipe.settimeout(60)
            pipe.sendall(data + pipes.END)
            return reply.read()

    threading.Thread(target=echo, daemon=True).start()
    with ThreadPoolExecutor(len(sent)) as pool:
        assert list(pool.map(ask, sent)) == sent


def test_a_client_that_leaves_or_stays_silent_blocks_nobody(home):
    listener = system.listen(home)
    system.connect(home).close()
    assert listener.accept()[0].makefile("rb").read() == b""
    with system.connect(home), listener.accept()[0] as pipe, pytest.raises(TimeoutError):
        pipe.settimeout(0.05)
        pipe.read(1)


def test_the_pipe_admits_its_owner_alone_and_its_name_cannot_be_foreseen(home):
    listener = system.listen(home)
    with system.connect(home) as pipe:
        owner, _, rules = access_list(pipe._handle).removeprefix("O:").partition("D:")
    assert rules.count("(") == 1 and "(A;" in rules and rules.endswith(f";{owner})")
    assert system.listen(home).name != listener.name


def test_a_client_sends_nothing_to_a_pipe_of_another_owner(home, monkeypatch):
    @contextmanager
    def of_administrators():
        with win32._descriptor("O:BAD:(A;;GA;;;WD)") as descriptor:
            yield ctypes.addressof(attributes := win32._Attributes(ctypes.sizeof(win32._Attributes), descriptor))
        del attributes

    if not ctypes.windll.shell32.IsUserAnAdmin():
        pytest.skip("only an administrator can give a pipe to another owner")
    monkeypatch.setattr(win32, "owner_only", of_administrators)
    listener = system.listen(home)
    assert system.connect(home) is None
    assert listener.accept()[0].makefile("rb").read() == b""


def test_the_lock_has_one_holder(home):
    held = system.take_lock(home)
    assert system.take_lock(home) is None and system.is_locked(home)
    os.close(held)
    assert not system.is_locked(home)


def test_a_file_is_replaced_once_its_reader_is_done(home):
    write_atomically(home.config, b"old\n")
    threading.Timer(0.1, home.config.open().close).start()
    write_atomically(home.config, b"new\n\x1a")
    assert home.config.read_bytes() == b"new\n\x1a"


def test_a_launcher_is_replaced_while_it_runs(tmp_path):
    path = tmp_path / "ck-mcp.exe"
    executables.write(path, executables.build("-I -S", "print('old', flush=True); input()"))
    with subprocess.Popen([path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline().strip() == b"old"
        executables.write(path, executables.build("-I -S", "print('new')"))
        assert subprocess.check_output([path], timeout=60).strip() == b"new"
        running.communicate(b"\n", timeout=60)


def test_hook_commands_are_quoted_for_powershell_only_where_they_must_be():
    plain, odd = (launchers.hook_command(Path(rf"C:\Users\{user}\.ck"), "gemini", True) for user in ("ana", "O'N $x"))
    assert plain == "C:/Users/ana/.ck/bin/ck-hook.exe gemini; exit 0"
    assert odd == "& 'C:/Users/O''N $x/.ck/bin/ck-hook.exe' gemini; exit 0"
    assert launchers.calls_hook(plain, "gemini") and launchers.calls_hook(odd, "gemini")
    assert not launchers.calls_hook(plain, "codex")


def test_every_spelling_of_a_path_is_one_and_names_use_forward_slashes(tmp_path):
    (file := tmp_path.resolve() / "src/a.py").parent.mkdir()
    file.touch()
    drive, rest = file.drive[0].lower(), file.as_posix()[2:]
    for spelling in (str(file), f"{drive}:{rest}", f"/{drive}{rest}", f"/mnt/{drive}{rest}", f"/{drive}:{rest}"):
        assert str(system.native_path(spelling)) == str(file)
    assert checkout.listing(file.parent.parent) == _walk(file.parent.parent) == ["src/a.py"]
    for outside in (r".GIT\config", r"src\..\..\other"):
        with pytest.raises(CkError, match="outside"):
            proofs.inside(file.parent.parent, outside)
    names = ("//host/share/a", r"\\host\share\a", "B:a", "src/a.py", str(file))
    assert [system.is_on_another_drive(file.parent, name) for name in names] == [True, True, True, False, False]


@pytest.fixture
def prove(tmp_path, monkeypatch):
    """Wine has no Git for Windows, so `sh` is a stand-in that takes its command for Python."""
    executables.write(tmp_path / "sh.exe", executables.build("-I -S", "import os; exec(os.environ['CK_COMMAND'])"))
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, [tmp_path, sys.base_prefix, Path(sys.prefix, "Library/bin")])))
    monkeypatch.setenv("AGENT_KEY", "secret")

    def prove(command, expect="", seconds=60):
        return shell.run(proofs.Proof(command=command, expect=expect), tmp_path, seconds, threading.Event())

    return prove


def test_a_claims_command_is_heard_and_limited(prove):
    assert prove("print('a'); print(os.environ.get('AGENT_KEY'))", "a\nNone") == (True, "a None")
    assert prove("raise SystemExit('broken')") == (False, "exit 1: broken")
    with pytest.raises(CkError, match="quieter"):
        prove("while True: print('x' * 10000)")
    with pytest.raises(CkError, match="quicker"):
        prove("import time; time.sleep(600)", seconds=0.5)


def test_nothing_that_a_claims_command_started_outlives_it(prove, tmp_path):
    holder = "import time; held = open('held', 'w'); time.sleep(300)"
    command = f"import subprocess, sys, time\nsubprocess.Popen([sys.executable, '-c', {holder!r}])\n"
    assert prove(command + "while not os.path.exists('held'): time.sleep(0.05)") == (True, "exit 0")

    def is_let_go():
        try:
            (tmp_path / "held").unlink()
        except PermissionError:
            return False
        return True

    until(is_let_go)
