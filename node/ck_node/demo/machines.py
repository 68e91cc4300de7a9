"""The demo's two machines. Each is a folder with a home and a clone, and has a daemon of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ck_node.machine.client import Connection
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home, patiently
from ck_node.machine.rows import Json

PROJECT = "example.com/demo/shop"


class Machine:
    """It sees none of the user's settings or agents, and listens on loopback alone."""

    def __init__(self, folder: Path, encoder: str) -> None:
        self.name, self._clone, self._home = folder.name, folder / "shop", Home(folder / "state")
        self._clone.mkdir(parents=True)
        settings = {"home": self._home.root, "name": self.name, "person": "dev", "project_identity": PROJECT}
        settings |= {"listen": "127.0.0.1:0", "discovery": "off", "encoder": encoder, "download": "off"}
        self._environment = {key: value for key, value in os.environ.items() if not key.startswith("CK_")}
        self._environment |= {f"CK_{name.upper()}": str(value) for name, value in settings.items()}

    def start(self) -> None:
        """The command line starts the daemon, so that it gets this machine's environment."""
        command = [sys.executable, "-m", "ck_node.cli.main", "status"]
        done = subprocess.run(command, cwd=self._clone, env=self._environment, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise CkError(f"the demo's machine {self.name} did not start: {done.stderr.removeprefix('ck-node: ')}")
        self.call("init")  # the operation alone, which wires no agent

    def call(self, operation: str, /, **arguments: object) -> Json:
        connection = Connection(self._clone, self._home)
        if not connection.running():  # or a call would start one with the user's own settings
            raise CkError(f"the daemon of the demo's machine {self.name} ended; run the demo again")
        return connection.call(operation, **arguments)

    def thoughts(self) -> list[Json]:
        found: list[Json] = self.call("show", limit=100_000)["thoughts"]
        return found

    def stop(self) -> None:
        Connection(self._clone, self._home).stop()


@contextmanager
def two_machines(encoder: str) -> Iterator[tuple[Machine, Machine]]:
    """Running. Afterwards their daemons are stopped and their folder is gone, whatever happened."""
    with ExitStack() as running:
        running.callback(patiently, shutil.rmtree, folder := tempfile.mkdtemp(prefix="ck-node-demo-"))
        first, second = Machine(Path(folder, "A"), encoder), Machine(Path(folder, "B"), encoder)
        for machine in (first, second):
            running.callback(machine.stop)
            machine.start()
        yield first, second
