"""Where a node keeps its state: everything but the model cache is under `CK_HOME`."""

import os
from pathlib import Path

from ck_node.errors import CkError


class Home:
    def __init__(self, root: Path | None = None) -> None:
        self.root = Path(os.path.abspath(os.path.expanduser(root or os.environ.get("CK_HOME") or "~/.ck-node")))
        self.config = self.root / "config.toml"
        self.identity = self.root / "identity.json"
        self.checkouts = self.root / "checkouts.json"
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
        self.lock = self.root / "daemon.lock"
        self.failure = self.root / "daemon.failed"  # why the last start failed, for the client that waits on it

    def create(self) -> None:
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            self.root.chmod(0o700)
            self.logs.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise CkError(f"cannot use {self.root} ({error.strerror}); set CK_HOME to a folder of your own") from error


def write_atomically(path: Path, data: bytes | memoryview, sync: bool = True) -> None:
    """Replace a file, for its owner's eyes only. A reader or a crash sees the old contents or the new."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if sync:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
