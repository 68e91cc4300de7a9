"""The hook client on Windows, which has neither Unix sockets nor alarms. `hook.py` describes the exchange.

Each step runs on a thread, which is abandoned if it is late. It fails open: it exits 0 within two seconds.
"""

import _thread
import os
import sys
import time
from collections.abc import Callable

from ck_node import BUILD
from ck_node.machine import pipes, win32

assert sys.platform == "win32"

EXCHANGE_SECONDS = 0.65
TOTAL_SECONDS = 1.9  # the fallback's imports, and its start of a process, wait for the virus scanner
MAX_PAYLOAD_BYTES = 16 << 20
MAX_REPLY_BYTES = 1 << 20


def main(agent: str, home: str) -> None:
    """Answer one hook, and end the process."""
    chunks: list[bytes] = []
    deadline = time.monotonic() + TOTAL_SECONDS
    outcome = _attempt(EXCHANGE_SECONDS, lambda: _exchange(agent, home, chunks))
    left = max(deadline - time.monotonic(), EXCHANGE_SECONDS)
    if isinstance(outcome, bytes):
        _attempt(left, lambda: _print(outcome))
    else:
        _attempt(left, lambda: _fall_back(agent, home, b"".join(chunks), outcome))
    os._exit(0)


def _attempt(seconds: float, step: Callable[[], bytes | None]) -> bytes | BaseException:
    outcomes: list[bytes | BaseException] = [TimeoutError()]

    def run() -> None:
        try:
            outcomes.append(step() or b"")
        except BaseException as failure:
            outcomes.append(failure)
        running.release()

    (running := _thread.allocate_lock()).acquire()
    _thread.start_new_thread(run, ())
    running.acquire(timeout=seconds)
    return outcomes[-1]


def _exchange(agent: str, home: str, chunks: list[bytes]) -> bytes:
    deadline, size = time.monotonic() + EXCHANGE_SECONDS, 0
    while chunk := os.read(0, pipes.BUFFER_BYTES):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_PAYLOAD_BYTES:
            raise OverflowError
    try:
        pipe = pipes.connect(home + "/daemon.sock", deadline - time.monotonic())
    except PermissionError:  # a new daemon takes a new name
        raise ConnectionRefusedError from None
    with pipe.makefile("rb") as reply:
        pipe.settimeout(deadline - time.monotonic())
        pipe.sendall(b"".join([f"call {BUILD}\nhook {agent}\n".encode(), *chunks, pipes.END]))
        pipe.settimeout(deadline - time.monotonic())  # so that the daemon learns that its answer came too late
        if (header := reply.readline(200)).startswith(b'{"outdated"'):
            raise ConnectionAbortedError
        body = reply.read(min(int(header.removeprefix(b"ok ")), MAX_REPLY_BYTES))
    if header != b"ok %d\n" % len(body):
        raise ValueError
    return body


def _print(output: bytes) -> None:
    while output:
        output = output[os.write(1, output) :]


def _fall_back(agent: str, home: str, payload: bytes, failure: BaseException) -> None:
    from ck_node.agents import fallback

    win32.own_new_files()
    fallback.answer(agent, home, payload, failure, _print)


def home_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CK_HOME") or "~/.ck-node"))
