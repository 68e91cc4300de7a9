"""Where a node keeps its state: everything but the model cache is under `CK_HOME`."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ck_node.machine.errors import CkError

BUSY_SECONDS = 3
Result = TypeVar("Result")


class Home:
    def __init__(self, root: Path | None = None) -> None:
        self.root = Path(os.path.abspath(os.path.expanduser(root or os.environ.get("CK_HOME") or "~/.ck-node")))
        self.config = self.root / "config.toml"
        self.identity = self.root / "identity.json"
        self.checkouts = self.root / "checkouts.json"
        self.consent = self.root / "consent.json"
        self.uninstalled = self.root / "uninstalled"  # while it exists, nothing is captured
        self.circles = self.root / "circles.bin"
        self.peers = self.root / "peers.json"
        self.store = self.root / "store"
        self.index = self.root / "index"
        self.digests = self.root / "digests"
        self.journals = self.root / "journals"
        self.edits = self.root / "edits"
        self.drop = self.root / "drop"
        self.spool = self.root / "spool"
        self.set_aside = self.root / "set-aside"  # what a restore or a repair replaced
        self.logs = self.root / "logs"
        self.socket = self.root / "daemon.sock"
        self.service_variables = self.root / "daemon.variables.json"
        self.lock = self.root / "daemon.lock"
        self.failure = self.root / "daemon.failed"  # why the last start failed, for the client that waits on it

    def create(self) -> None:
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            make_private(self.root)
            self.logs.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise CkError(f"cannot use {self.root} ({error.strerror}); set CK_HOME to a folder of your own") from error


def make_private(path: Path) -> None:
    if sys.platform == "win32":
        from ck_node.machine import win32

        win32.make_private(str(path))
    else:
        path.chmod(0o700 if path.is_dir() else 0o600)


def patiently(step: Callable[..., Result], *arguments: object) -> Result:
    """Windows refuses to replace, rename or delete a file while a reader or a virus scanner has it open."""
    deadline = time.monotonic() + BUSY_SECONDS
    while sys.platform == "win32" and time.monotonic() < deadline:
        with suppress(PermissionError):
            return step(*arguments)
        time.sleep(0.02)
    return step(*arguments)


def make_durable(descriptor: int) -> None:
    os.fsync(descriptor)
    flush_drive(descriptor)


def flush_drive(descriptor: int) -> None:
    """On macOS a sync stops at the drive's cache. This empties it, with all that was synced before on that drive."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # a network volume may not know the request
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def write_atomically(path: Path, data: bytes | memoryview, sync: bool = True) -> None:
    """Replace a file, for its owner's eyes only. A reader or a crash sees the old contents or the new."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            if sync:
                file.flush()
                make_durable(file.fileno())
        patiently(draft.replace, path)
    finally:
        draft.unlink(missing_ok=True)
    if sync and sys.platform != "win32":  # which cannot open a folder, and journals the renaming
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            make_durable(folder)
        finally:
            os.close(folder)
