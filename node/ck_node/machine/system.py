"""What depends on the operating system: the socket, the lock, starting the daemon, and the spelling of paths."""

import os
import re
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ck_node.machine.errors import CkError
from ck_node.machine.home import Home, patiently, write_atomically

if TYPE_CHECKING:
    from subprocess import Popen

MAX_SOCKET_PATH_BYTES = 100  # sun_path holds 104 on macOS and 108 on Linux
PIPE_SECONDS = 5  # for the daemon to accept
_M_ARENA_MAX = -8

if sys.platform == "win32":
    import msvcrt

    from ck_node.machine import pipes, win32

    Stream = pipes.Pipe
    Listener = pipes.Listener

    def prepare_command() -> None:
        """Make a command's process act as it does elsewhere."""
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"  # or `git` could be a git.exe in a cloned project
        win32.own_new_files()
        win32.allow_colours()
        for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8"), (sys.stderr, "utf-8")):
            if reconfigure := getattr(stream, "reconfigure", None):  # a pipe would get the ANSI code page
                reconfigure(encoding=encoding, errors=stream.errors, newline=None if stream is sys.stdin else "\n")

    def native_path(path: str) -> Path:
        """`C:\\repo` is `/c/repo` in Git Bash, and `/mnt/c/repo` in WSL."""
        return Path(os.path.realpath(re.sub(r"^(?:/mnt)?/([A-Za-z]):?(?:/|$)", r"\1:/", path)))

    def connect(home: Home) -> Stream | None:
        """A connection to the daemon, or None if none listens."""
        try:
            return pipes.connect(str(home.socket), PIPE_SECONDS)
        except OSError as error:
            if isinstance(error, PermissionError) and is_locked(home):
                return _connect_again(home)
            return None

    def _connect_again(home: Home) -> Stream | None:
        """For a moment, a file that is being replaced refuses its readers too."""
        try:
            return patiently(pipes.connect, str(home.socket), PIPE_SECONDS)
        except PermissionError as error:
            raise CkError(f"cannot reach the daemon of {home.root} ({error.strerror}); check CK_HOME") from error
        except OSError:
            return None

    def listen(home: Home) -> Listener:
        """Only the holder of the lock may call this. In place of a socket, the file holds the pipe's name."""
        listener = pipes.Listener()
        write_atomically(home.socket, listener.name.encode(), sync=False)
        return listener

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _start_detached(command: list[str], **options: Any) -> "Popen[bytes]":
        """Its console is hidden, not absent: otherwise each `git` that it runs would open a window."""
        from subprocess import CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, Popen

        flags, options["cwd"] = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP, os.environ.get("SYSTEMROOT")
        with suppress(PermissionError):  # an agent may keep its children in a job that none can leave
            return Popen(command, creationflags=flags | CREATE_BREAKAWAY_FROM_JOB, **options)
        return Popen(command, creationflags=flags, **options)

else:
    Stream = socket.socket
    Listener = socket.socket

    def prepare_command() -> None:
        pass

    def native_path(path: str) -> Path:
        """Under WSL, `C:\\repo` and `/mnt/c/repo` are one path."""
        if drive := re.match(r"([A-Za-z]):[\\/](.*)", path, re.DOTALL):
            path = f"/mnt/{drive[1].lower()}/" + drive[2].replace("\\", "/")
        return Path(os.path.realpath(path))

    def _reach(home: Home, connection: socket.socket, bind: bool) -> None:
        act = connection.bind if bind else connection.connect
        if len(os.fsencode(home.socket)) < MAX_SOCKET_PATH_BYTES:
            return act(str(home.socket))
        # Too long for an address, so go through a short link that only this user can see.
        import tempfile

        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            os.symlink(home.root, f"{folder}/home")
            act(f"{folder}/home/{home.socket.name}")

    def connect(home: Home) -> Stream | None:
        """A connection to the daemon, or None if none listens."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            _reach(home, connection, bind=False)
        except OSError as error:
            connection.close()
            if isinstance(error, FileNotFoundError | ConnectionRefusedError | NotADirectoryError):
                return None
            raise CkError(f"cannot reach the daemon at {home.socket} ({error.strerror}); check CK_HOME") from error
        return connection

    def listen(home: Home) -> Listener:
        """Only the holder of the lock may call this: a second bind would silently replace the first."""
        home.socket.unlink(missing_ok=True)
        server = socket.socket(socket.AF_UNIX)
        _reach(home, server, bind=True)
        home.socket.chmod(0o600)
        server.listen(256)
        return server

    def _lock(descriptor: int) -> None:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _start_detached(command: list[str], **options: Any) -> "Popen[bytes]":
        from subprocess import Popen

        return Popen(command, cwd="/", start_new_session=True, **options)


def is_on_another_drive(root: Path, name: str) -> bool:
    """On Windows, a mere look at `//host/share` sends that host the user's credentials. So ask before looking."""
    return os.path.splitdrive(name)[0].replace("/", "\\").lower() not in ("", root.drive.lower())


def stop_listening(home: Home) -> None:
    patiently(home.socket.unlink, True)


def take_lock(home: Home) -> int | None:
    """The lock's descriptor, or None if another process holds it. The system frees it when the holder ends."""
    descriptor = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _lock(descriptor)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return None
    return descriptor


def is_locked(home: Home) -> bool:
    if not home.lock.exists():
        return False
    descriptor = take_lock(home)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None


def end_process(status: int) -> NoReturn:
    """At once. Windows would still run each library's destructors, which may wait for threads that it has ended."""
    if sys.platform == "win32":
        import _winapi

        _winapi.TerminateProcess(_winapi.GetCurrentProcess(), status)
    os._exit(status)


def _glibc(function: str, *arguments: int) -> None:
    """Other C libraries lack these calls, and do not need them."""
    if sys.platform == "linux":
        import ctypes

        getattr(ctypes.CDLL(None), function, lambda *_: None)(*arguments)


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, and each then keeps the most that it ever held. So call it first."""
    _glibc("mallopt", _M_ARENA_MAX, 1)


def release_memory() -> None:
    """Hand freed memory back to the system."""
    _glibc("malloc_trim", 0)


def start_daemon(home: Home, as_successor: bool = False) -> "Popen[bytes]":
    """A successor first waits for the daemon that is stopping."""
    from subprocess import DEVNULL

    return _start_detached(
        [sys.executable, "-P", "-m", "ck_node.daemon", *["--successor"] * as_successor],
        env={**os.environ, "CK_HOME": str(home.root)},
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
    )
