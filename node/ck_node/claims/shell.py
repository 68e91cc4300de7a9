"""Shell proofs: which commands a person has allowed, and running one within limits."""

import os
import selectors
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from ck_crdt.thoughts import derived_id
from ck_node.claims.proofs import Proof
from ck_node.errors import CkError
from ck_node.memory.stating import clean
from ck_node.store.database import Batch
from ck_node.store.store import Store

MAX_OUTPUT_BYTES = 1_000_000
SHOWN_CHARS = 200  # of the output's end
POLL_SECONDS = 0.1
# The daemon may have been started by an agent, whose keys are no business of a proof.
PASSED_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TMPDIR", "TZ")
# Runs $1 beside a watcher of the daemon's pipe, which ends the whole group when that closes, as after `kill -9`.
_WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec /bin/sh -c "$1" 3<&-'


class Allowances:
    """Local rows that never replicate. They hold a hash of the command, so one changed character needs a new one."""

    def __init__(self, store: Store) -> None:
        self._table = store.table("allowed")

    def _key(self, project: str, command: str) -> str:
        return derived_id(project).hex() + derived_id(command).hex()

    def allows(self, project: str, command: str) -> bool:
        return bool(self._table.get(self._key(project, command)))

    def set(self, project: str, command: str, allowed: bool) -> None:
        self._table.put(self._key(project, command), allowed or None)

    def clear(self, project: str, batch: Batch) -> None:
        for key, _ in self._table.items(derived_id(project).hex()):
            self._table.put(key, None, batch)


def run(proof: Proof, root: Path, seconds: float, stopping: threading.Event) -> tuple[bool, str]:
    """Whether a command gives what is expected, and what it gave, redacted. Nothing that it started outlives it."""
    environ = {name: os.environ[name] for name in PASSED_VARIABLES if name in os.environ}
    try:
        process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", proof.command],
            cwd=root,
            env=environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise CkError(f"the command did not start ({error.strerror}); check the checkout") from error
    with process:
        try:
            output, errors = _collect(process, seconds, stopping)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    if proof.expect and output:
        return output == proof.expect, _ending(output)
    said = "" if process.returncode == 0 else _ending(errors or output)
    found = f"exit {process.returncode}" + f": {said}" * bool(said) + ", no output" * bool(proof.expect and not said)
    return not proof.expect and process.returncode == 0, found


def _collect(process: "subprocess.Popen[bytes]", seconds: float, stopping: threading.Event) -> tuple[str, str]:
    assert process.stdout and process.stderr
    streams: list[IO[bytes]] = [process.stdout, process.stderr]
    read, deadline = {stream.fileno(): bytearray() for stream in streams}, time.monotonic() + seconds
    with selectors.DefaultSelector() as selector:
        for descriptor in read:
            selector.register(descriptor, selectors.EVENT_READ)
        while True:
            ended = process.poll() is not None  # a child that it left may keep the pipes open
            ready = selector.select(0 if ended else POLL_SECONDS if selector.get_map() else 0.002)
            for key, _ in ready:
                read[key.fd] += (data := os.read(key.fd, 1 << 16))
                if not data:
                    selector.unregister(key.fd)
            if ended and not ready:
                output, errors = (data.decode(errors="replace").strip() for data in read.values())
                return output, errors
            if sum(map(len, read.values())) > MAX_OUTPUT_BYTES:
                raise CkError(f"it was ended after {MAX_OUTPUT_BYTES} bytes of output; make it quieter")
            if time.monotonic() > deadline or stopping.is_set():
                raise CkError(f"it was ended after {seconds:g} s; make it quicker, or raise proof_seconds")


def _ending(output: str) -> str:
    """Redacted before it is cut, since half a key would not be recognised."""
    said = " ".join(clean(output).split())
    return said if len(said) <= SHOWN_CHARS else "…" + said[-SHOWN_CHARS:]
