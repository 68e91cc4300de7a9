"""A connection to the daemon, which it starts if need be. It imports little: every command pays for it."""

import json
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ck_node import BUILD
from ck_node.machine import system
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home
from ck_node.machine.rows import Json

MAX_REQUEST_BYTES = 4 << 20
START_SECONDS = 600  # a start that has to rebuild the indexes of a large store takes minutes
STOP_SECONDS = 60
SILENCE_SECONDS = 900  # long work reports its progress
POLL_SECONDS = 0.02


def version_key(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall("[0-9]{1,12}", version)[:8]))


class Connection:
    """Calls operations on the project of `cwd`, or on `project` by its id. `agent` is empty for a person."""

    def __init__(
        self,
        cwd: str | Path = ".",
        home: Home | None = None,
        agent: str = "",
        conversation: str = "",
        project: str = "",
    ) -> None:
        self.home = home or Home()
        try:
            self.cwd = system.native_path(str(cwd))
        except FileNotFoundError:
            raise CkError("the current folder no longer exists; change to another") from None
        self.agent, self.conversation, self.project = agent, conversation, project
        self.on_progress: Callable[[str, int, int], None] = lambda *_: None
        self.on_rows: Callable[[list[Any]], None] = lambda _: None

    def call(self, operation: str, /, **arguments: Any) -> Json:
        """Raises CkError with the daemon's message."""
        for _ in range(3):
            if (result := self._exchange(self._connect(), operation, arguments)) is not None:
                return result
            self.await_exit()
        raise CkError("an older daemon keeps starting; upgrade or remove the other installation of ck-node")

    def running(self) -> bool:
        return system.is_locked(self.home)

    def stop(self) -> bool:
        """Stop the daemon, and wait until it has ended. Returns whether one ran."""
        if not self.running():
            return False
        if connection := self._connect_if_running():
            self._exchange(connection, "stop", {})
        self.await_exit()
        return True

    def _exchange(self, connection: system.Stream, operation: str, arguments: Json) -> Json | None:
        """None means that the daemon is older than this client, and is stopping."""
        caller = {"cwd": str(self.cwd), "agent": self.agent, "conversation": self.conversation, "project": self.project}
        request = json.dumps({"operation": operation, "arguments": arguments} | caller).encode()
        with connection, connection.makefile("rb") as replies:
            if len(request) > MAX_REQUEST_BYTES:
                raise CkError(f"the request is larger than {MAX_REQUEST_BYTES} bytes; send less")
            connection.settimeout(SILENCE_SECONDS)
            while True:
                try:
                    if request:
                        connection.sendall(b"call %s\n%s\n" % (BUILD.encode(), request))
                    request, reply = b"", json.loads(replies.readline())
                except (OSError, ValueError) as error:
                    cause = "does not answer" if isinstance(error, TimeoutError) else "ended before it answered"
                    raise CkError(f"the daemon {cause}; see {self.home.logs}/daemon.log, and try again") from None
                if "error" in reply:
                    raise CkError(reply["error"])
                if "result" in reply or "outdated" in reply:
                    result: Json | None = reply.get("result")
                    return result
                if "progress" in reply:
                    self.on_progress(*reply["progress"])
                elif "rows" in reply:
                    self.on_rows(reply["rows"])

    def _connect_if_running(self) -> system.Stream | None:
        """Waits for a daemon that holds the lock and does not listen yet, or any more."""
        deadline = time.monotonic() + START_SECONDS
        while not (connection := system.connect(self.home)) and self.running():
            if time.monotonic() > deadline:
                raise CkError(f"the daemon does not finish starting; see {self.home.logs}/daemon.log")
            time.sleep(POLL_SECONDS)
        return connection

    def _connect(self) -> system.Stream:
        if connection := self._connect_if_running():
            return connection
        self.home.create()
        for _ in range(3):  # ours may lose the lock to one that is stopping
            daemon = system.start_daemon(self.home)
            deadline = time.monotonic() + START_SECONDS
            while daemon.poll() is None and time.monotonic() < deadline:
                if connection := system.connect(self.home):
                    daemon.returncode = 0  # it outlives this process, which must not warn of it
                    return connection
                time.sleep(POLL_SECONDS)
            if daemon.returncode == 0 and (connection := self._connect_if_running()):
                return connection
            if os.path.exists(self.home.failure) and (cause := self.home.failure.read_text("utf-8")):
                raise CkError(cause)
        raise CkError("the daemon does not start; run `ck-node serve` to see why")

    def await_exit(self) -> None:
        deadline = time.monotonic() + STOP_SECONDS
        while self.running():
            if other := time.monotonic() > deadline - STOP_SECONDS + 1 and system.connect(self.home):
                return other.close()  # a hook has already started the next one
            if time.monotonic() > deadline:
                raise CkError(f"the daemon does not stop; end the process that holds {self.home.lock}")
            time.sleep(POLL_SECONDS)
