"""Shell proofs: which commands a person has allowed, and running one within limits."""

import os
import subprocess
import threading
import time
from pathlib import Path

from ck_crdt.thoughts import derived_id
from ck_node.claims.proofs import Proof
from ck_node.machine import commands
from ck_node.machine.errors import CkError
from ck_node.memory.statements import clean
from ck_node.store import Batch, Store

MAX_OUTPUT_BYTES = 1_000_000
SHOWN_CHARS = 200  # of the output's end
POLL_SECONDS = 0.1
# The daemon may have been started by an agent, whose keys are no business of a proof.
PASSED_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TMPDIR", "TZ", *commands.SYSTEM_VARIABLES)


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
        with commands.started(proof.command, root, environ) as process:
            output, errors = _collect(process, seconds, stopping)
    except OSError as error:
        raise CkError(f"the command did not start ({error.strerror}); check the checkout") from error
    if proof.expect and output:
        return output == proof.expect, _ending(output)
    said = "" if process.returncode == 0 else _ending(errors or output)
    found = f"exit {process.returncode}" + f": {said}" * bool(said) + ", no output" * bool(proof.expect and not said)
    return not proof.expect and process.returncode == 0, found


def _collect(process: "subprocess.Popen[bytes]", seconds: float, stopping: threading.Event) -> tuple[str, str]:
    assert process.stdout and process.stderr
    read = {stream.fileno(): bytearray() for stream in (process.stdout, process.stderr)}
    unfinished, deadline = list(read), time.monotonic() + seconds
    while True:
        ended = process.poll() is not None  # a child that it left may keep the pipes open
        ready = commands.readable(unfinished, 0 if ended else POLL_SECONDS if unfinished else 0.002)
        for descriptor in ready:
            read[descriptor] += (data := os.read(descriptor, 1 << 16))
            if not data:
                unfinished.remove(descriptor)
        if ended and not ready:
            output, errors = (data.decode(errors="replace").replace("\r\n", "\n").strip() for data in read.values())
            return output, errors
        if sum(map(len, read.values())) > MAX_OUTPUT_BYTES:
            raise CkError(f"it was ended after {MAX_OUTPUT_BYTES} bytes of output; make it quieter")
        if time.monotonic() > deadline or stopping.is_set():
            raise CkError(f"it was ended after {seconds:g} s; make it quicker, or raise proof_seconds")


def _ending(output: str) -> str:
    """Redacted before it is cut, since half a key would not be recognised."""
    said = " ".join(clean(output).split())
    return said if len(said) <= SHOWN_CHARS else "…" + said[-SHOWN_CHARS:]
