"""The hook client: forwards an agent's payload to the daemon and prints the reply.

It runs as `python -I -S hook.py AGENT` before most things that an agent does, so it imports none of ours and, until
something fails, only modules that are written in C. It fails open: whatever happens it exits 0 within a second.

The exchange: `hook AGENT\\n`, the payload, end of stream; then `ok <n>\\n` and the n bytes to print.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys

EXCHANGE_SECONDS = 0.65
FALLBACK_SECONDS = 0.25
MAX_PAYLOAD_BYTES = 16 << 20
MAX_REPLY_BYTES = 1 << 20
MAX_LOG_BYTES = 256 << 10
MAX_FIELD_CHARS = 4096
MAX_SOCKET_PATH_BYTES = 100
READ_BYTES = 1 << 16


class _Late(BaseException):
    """Raised by the alarm. It is no Exception, so that only the owner of the deadline catches it."""


def main(agent: str, home: str) -> None:
    """Answer one hook. Call it on the main thread: its deadlines are alarms."""
    chunks: list[bytes] = []
    previous = _signal.signal(_signal.SIGALRM, _ring)
    failure = _attempt(EXCHANGE_SECONDS, _forward, agent, home, chunks)
    if failure is not None:
        _attempt(FALLBACK_SECONDS, _fall_back, agent, home, b"".join(chunks), failure)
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
        connection.sendall(b"".join([b"hook ", agent.encode(), b"\n", *chunks]))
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
    raise ValueError


def _print(output: bytes) -> None:
    while output:
        output = output[posix.write(1, output) :]


def _fall_back(agent: str, home: str, payload: bytes, failure: BaseException) -> None:
    """Do what can be done without the daemon, the most important first. No step's failure stops the next."""
    import json
    import os
    from contextlib import suppress

    fields = {}
    with suppress(Exception):
        fields = {k: v for k, v in json.loads(payload).items() if isinstance(v, str) and len(v) <= MAX_FIELD_CHARS}
    absent = isinstance(failure, FileNotFoundError | ConnectionRefusedError)
    # The daemon writes the index once a project has opted in. Until then nothing is noted and nothing is started.
    in_use = os.path.exists(home + "/digests/index")
    with suppress(Exception):
        if in_use and fields.get("session_id"):
            _spool(agent, home, fields)
    with suppress(Exception):
        if fields.get("hook_event_name") == "SessionStart" and (block := _digest(home, fields["cwd"])):
            output = {"hookEventName": "SessionStart", "additionalContext": block}
            _print(json.dumps({"hookSpecificOutput": output}).encode())
    with suppress(Exception):
        causes = {_Late: "out of time", ValueError: "bad reply from the daemon", OverflowError: "payload too large"}
        _warn(agent, home, "daemon absent" if absent else causes.get(type(failure), type(failure).__name__))
    if absent and in_use:
        _start_daemon(home)


def spool_name(agent: str, conversation: str) -> str:
    import hashlib

    return hashlib.sha256(ascii((agent, conversation)).encode()).hexdigest()[:32]


def _spool(agent: str, home: str, fields: dict[str, str]) -> None:
    import json
    import os

    note = {
        "agent": agent,
        "event": fields.get("hook_event_name", ""),
        "conversation": fields["session_id"],
        "transcript": fields.get("transcript_path", ""),
        "cwd": fields.get("cwd", ""),
    }
    name = spool_name(agent, note["conversation"])
    os.makedirs(home + "/spool", 0o700, exist_ok=True)
    draft = f"{home}/spool/.{name}.{os.getpid()}.tmp"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(note, file)
    os.replace(draft, f"{home}/spool/{name}.json")


def _digest(home: str, cwd: str) -> str:
    """Of the nearest checkout. A repository inside one that is opted in is another project, and gets none."""
    import os

    with open(home + "/digests/index", encoding="utf-8", errors="surrogateescape") as index:
        names = {root: name for root, _, name in (line.rstrip("\n").rpartition("\t") for line in index)}
    folder = os.path.realpath(cwd)
    while folder not in names:
        if folder == "/" or os.path.exists(folder + "/.git"):
            return ""
        folder = os.path.dirname(folder)
    with open(f"{home}/digests/{os.path.basename(names[folder])}", encoding="utf-8", errors="replace") as file:
        return file.read(MAX_REPLY_BYTES)


def _warn(agent: str, home: str, cause: str) -> None:
    import os
    import time

    for folder in (home, home + "/logs"):
        os.makedirs(folder, 0o700, exist_ok=True)
    path = home + "/logs/hooks.log"
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "a") as log:
        log.write(f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} WARNING hook {agent[:20]!a}: {cause}\n")
        if log.tell() > MAX_LOG_BYTES:
            os.replace(path, path + ".1")


def _start_daemon(home: str) -> None:
    import os
    from subprocess import DEVNULL, Popen

    command = [sys.executable, "-m", "ck_node.daemon"]
    environ = {**os.environ, "CK_HOME": home}
    Popen(command, env=environ, cwd="/", stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def home_folder() -> str:
    home = posix.environ.get(b"CK_HOME", b"").decode(errors="surrogateescape")
    if home.startswith("/"):
        return home
    import os

    return os.path.abspath(os.path.expanduser(home or "~/.ck-node"))


if __name__ == "__main__":
    try:
        main(sys.argv[1], home_folder())
    finally:
        posix._exit(0)
