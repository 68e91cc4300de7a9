"""`ck-node mcp` on stdin and stdout: a relay to the library's server in `server.py`, which takes a second to load.

An agent does not wait that long for its tools. The answers to its opening requests never vary, so `node/generate.py`
records them from that server, and they are given at once. Every other line is passed on unchanged, in both directions.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ck_node.machine.rows import Json

if TYPE_CHECKING:
    from subprocess import Popen

RECORDED = Path(__file__).with_name("opening.jsonl")
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"  # from 2026 on, each request names its version in `_meta`
REPLAYED = "ck-node-replayed"  # the id under which the server hears the first request, once that has been answered


class Relay:
    def __init__(self, folder: Path) -> None:
        self._folder, self._writing = folder, threading.Lock()
        rows = map(json.loads, RECORDED.read_bytes().splitlines())
        self._recorded = {(version, row["method"]): row["result"] for row in rows for version in row["versions"]}
        self._opening: Json | None = None  # the first request, if it was answered here
        self._held: list[bytes] = []  # for the server, until it is started
        self._server: Popen[bytes] | None = None
        self._awaited = False  # whether the server owes, or has given, an answer

    def run(self) -> None:
        for line in sys.stdin.buffer:
            try:
                message = json.loads(line)
                result = self._answer(message)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                message = result = None
            if result is not None:
                self._write(_line({"jsonrpc": "2.0", "id": message["id"], "result": result}))
                if not self._opening:
                    self._opening = message
                    self._held.append(_line(message | {"id": REPLAYED}))
            else:
                self._held.append(line)
                self._awaited |= not message or "id" in message
            if self._server or self._awaited or (message and message["method"] == "tools/list"):
                self._pass_on()
        if self._server and self._server.stdin:
            self._server.stdin.close() if self._awaited else self._server.terminate()
            self._reader.join()

    def _answer(self, message: Json) -> Json | None:
        """The recorded result, for a request that is just like the recorded one."""
        method, params, opening = message["method"], message.get("params") or {}, self._opening or message
        if type(message.get("id")) not in (int, str) or (self._awaited and not self._opening):
            return None
        if method == "initialize":
            is_alike = not self._opening and params.keys() >= {"capabilities", "clientInfo"}
        else:
            is_alike = params.keys() <= {"_meta"} and _stamp(message) == _stamp(opening)
        version = opening["params"]["protocolVersion"] if opening["method"] == "initialize" else _stamp(opening)
        return self._recorded.get((version, method)) if is_alike else None

    def _pass_on(self) -> None:
        if not self._server:
            from subprocess import PIPE, Popen

            # -P keeps the project's folder off the import path.
            self._server = Popen([sys.executable, "-P", "-m", "ck_node.mcp", self._folder], stdin=PIPE, stdout=PIPE)
            self._reader = threading.Thread(target=self._pass_back, args=[self._server], daemon=True)
            self._reader.start()
        assert self._server.stdin
        self._server.stdin.writelines(self._held)
        self._server.stdin.flush()
        self._held.clear()

    def _pass_back(self, server: "Popen[bytes]") -> None:
        """The relay ends with its server, so that the agent is not left waiting."""
        with suppress(OSError):
            for line in server.stdout or ():
                if json.loads(line).get("id") != REPLAYED:
                    self._write(line)
            os._exit(int(server.wait() != 0 and self._awaited))
        os._exit(0)  # the agent has gone

    def _write(self, line: bytes) -> None:
        with self._writing:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()


def _stamp(message: Json) -> object:
    return (message.get("params") or {}).get("_meta", {}).get(VERSION_KEY)


def _line(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"
