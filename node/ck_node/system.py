"""All that depends on the operating system: the socket, the lock, starting the daemon, and WSL's paths."""

import os
import re
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ck_node.errors import CkError
from ck_node.home import Home

if TYPE_CHECKING:
    from subprocess import Popen

MAX_SOCKET_PATH_BYTES = 100  # sun_path holds 104 on macOS and 108 on Linux
_M_ARENA_MAX = -8


def require_supported() -> None:
    if os.name != "posix":
        raise CkError("ck-node does not run on native Windows yet; install it inside WSL")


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


def connect(home: Home) -> socket.socket | None:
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


def listen(home: Home) -> socket.socket:
    """Only the holder of the lock may call this: a second bind would silently replace the first."""
    home.socket.unlink(missing_ok=True)
    server = socket.socket(socket.AF_UNIX)
    _reach(home, server, bind=True)
    home.socket.chmod(0o600)
    server.listen(256)
    return server


def take_lock(home: Home) -> int | None:
    """The lock's descriptor, or None if another process holds it. The system frees it when the holder ends."""
    import fcntl

    descriptor = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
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


def _glibc(function: str, *arguments: int) -> None:
    """Other C libraries lack these calls, and do not need them."""
    import ctypes

    getattr(ctypes.CDLL(None), function, lambda *_: None)(*arguments)


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, and each then keeps the most that it ever held. So call it first."""
    _glibc("mallopt", _M_ARENA_MAX, 1)


def release_memory() -> None:
    """Hand freed memory back to the system."""
    _glibc("malloc_trim", 0)


def start_daemon(home: Home) -> "Popen[bytes]":
    from subprocess import DEVNULL, Popen

    return Popen(
        [sys.executable, "-m", "ck_node.daemon"],
        env={**os.environ, "CK_HOME": str(home.root)},
        cwd="/",
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
