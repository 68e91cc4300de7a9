"""The hook client: forwards an agent's payload to the daemon and prints the reply.

It runs as `python -I -S hook.py AGENT` before most things that an agent does, so until something fails it imports
only `ck_node` itself and modules that are written in C. It fails open: whatever happens it exits 0 within a second.
Installed launchers name this file. It is POSIX only, and `hook_win32.py` is its twin; they share `fallback`.

The exchange: `call BUILD\\n`, `hook AGENT\\n`, the payload, end of stream; then `ok <n>\\n` and the n bytes to print.

`daemon/server.py` is the other end.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

assert sys.platform != "win32"

EXCHANGE_SECONDS = 0.65
TOTAL_SECONDS = 0.9
MIN_FALLBACK_SECONDS = 0.25
MAX_PAYLOAD_BYTES = 16 << 20
MAX_REPLY_BYTES = 1 << 20
MAX_SOCKET_PATH_BYTES = 100
READ_BYTES = 1 << 16


class _Late(BaseException):
    """Raised by the alarm. It is no Exception, so that only the owner of the deadline catches it."""


def main(agent: str, home: str) -> None:
    """Answer one hook. Call it on the main thread: its deadlines are alarms."""
    chunks: list[bytes] = []
    previous, deadline = _signal.signal(_signal.SIGALRM, _ring), time.monotonic() + TOTAL_SECONDS
    failure = _attempt(EXCHANGE_SECONDS, _forward, agent, home, chunks)
    if failure is not None:
        left = max(deadline - time.monotonic(), MIN_FALLBACK_SECONDS)
        _attempt(left, _fall_back, agent, home, b"".join(chunks), failure)
    _signal.signal(_signal.SIGALRM, previous)


def _ring(*_: object) -> None:
    raise _Late


def _attempt(seconds: float, step: object, *arguments: object) -> BaseException | None:
    try:
        try:
            _signal.setitimer(_signal.ITIMER_REAL, seconds)
            step(*arguments)  # type: ignore[operator]  # naming Callable would cost an import
        finally:
            _signal.setitimer(_signal.ITIMER_REAL, 0)
    except BaseException as failure:
        return failure
    return None


def _forward(agent: str, home: str, chunks: list[bytes]) -> None:
    from ck_node import BUILD

    size = 0
    while chunk := posix.read(0, READ_BYTES):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_PAYLOAD_BYTES:
            raise OverflowError
    address = home + "/daemon.sock"
    if len(address.encode(errors="surrogateescape")) >= MAX_SOCKET_PATH_BYTES:
        posix.chdir(home)
        address = "daemon.sock"
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.connect(address)
        connection.sendall(b"".join([f"call {BUILD}\nhook {agent}\n".encode(), *chunks]))
        connection.shutdown(_socket.SHUT_WR)
        _print(_receive(connection))
    finally:
        connection.close()


def _receive(connection: _socket.socket) -> bytes:
    reply = b""
    while len(reply) < MAX_REPLY_BYTES and (chunk := connection.recv(READ_BYTES)):
        reply += chunk
        header, complete, body = reply.partition(b"\n")
        if complete and header == b"ok %d" % len(body):
            return body
        if header.startswith(b'{"outdated"'):
            raise ConnectionAbortedError
    raise ValueError


def _print(output: bytes) -> None:
    while output:
        output = output[posix.write(1, output) :]


def _fall_back(agent: str, home: str, payload: bytes, failure: BaseException) -> None:
    from ck_node.agents import fallback

    fallback.answer(agent, home, payload, TimeoutError() if isinstance(failure, _Late) else failure, _print)


def home_folder() -> str:
    home = posix.environ.get(b"CK_HOME", b"").decode(errors="surrogateescape")
    if home.startswith("/"):
        return home
    import os

    return os.path.abspath(os.path.expanduser(home or "~/.ck-node"))


if __name__ == "__main__":
    try:
        sys.path.append(__file__.rsplit("/", 3)[0])  # last, so that no package there shadows the standard library
        main(sys.argv[1], home_folder())
    finally:
        posix._exit(0)
