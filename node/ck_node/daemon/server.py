"""The socket. A request is a header line and a payload, on a connection of its own.

`hook AGENT`, the agent's JSON, end of stream: answered by `ok N` and N bytes to print.
`call VERSION`, one line of JSON: answered by lines of JSON, of which the last holds `result` or `error`.
"""

import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from ck_node import __version__
from ck_node.client import MAX_REQUEST_BYTES, version_key
from ck_node.daemon.node import Node
from ck_node.errors import CkError
from ck_node.operations.table import Call, perform
from ck_node.priority import urgent
from ck_node.system import native_path

log = logging.getLogger(__name__)

MAX_HOOK_BYTES = 16 << 20
MAX_CONNECTIONS = 128  # more wait in the socket's queue
IDLE_SECONDS = 10  # for a request to arrive
UNREAD_SECONDS = 3600  # for a reply to be read: an export may be piped into a pager


class Server:
    def __init__(self, node: Node, listener: socket.socket) -> None:
        self._node, self._listener = node, listener
        self._slots = threading.Semaphore(MAX_CONNECTIONS)

    def start(self) -> None:
        threading.Thread(target=self._accept, name="socket", daemon=True).start()

    def stop(self) -> None:
        """Stop taking requests, and give those under way a moment to finish."""
        self._node.home.socket.unlink(missing_ok=True)
        for _ in range(MAX_CONNECTIONS - 1):  # the accepting thread holds one
            if not self._slots.acquire(timeout=2):
                break

    def _accept(self) -> None:
        while self._slots.acquire():
            try:
                connection, _ = self._listener.accept()
            except OSError as error:  # such as too many open files
                log.warning("cannot accept a connection: %s", error)
                self._slots.release()
                self._node.stopping.wait(0.5)
                continue
            threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with suppress(OSError), connection, connection.makefile("rb") as request:  # the client may go away
                connection.settimeout(IDLE_SECONDS)
                kind, _, argument = request.readline(200).decode(errors="replace").strip().partition(" ")
                if kind == "hook":
                    self._answer_hook(argument, request.read(MAX_HOOK_BYTES), connection)
                elif kind == "call":
                    self._call(argument, request, connection)
        finally:
            self._slots.release()

    def _answer_hook(self, agent: str, payload: bytes, connection: socket.socket) -> None:
        reply = self._hook(agent, payload)
        try:
            connection.sendall(b"ok %d\n%s" % (len(reply), reply))
        except OSError:  # the hook's deadline has passed
            self._node.hooks.lost(agent, payload, reply)

    def _hook(self, agent: str, payload: bytes) -> bytes:
        try:
            with urgent():
                return self._node.hook(agent, payload)
        except CkError as error:
            log.warning("a hook failed: %s", error)
        except Exception:
            log.exception("a hook failed")
        return b""

    def _call(self, version: str, request: BinaryIO, connection: socket.socket) -> None:
        def send(message: dict[str, Any]) -> None:
            connection.sendall(json.dumps(message).encode() + b"\n")

        line = request.readline(MAX_REQUEST_BYTES + 1)
        connection.settimeout(UNREAD_SECONDS)
        if version_key(version) > version_key(__version__):  # a newer client replaces this daemon, never an older one
            self._node.stopping.set()
            return send({"outdated": __version__})
        try:
            result = self._perform(line, send)
        except CkError as error:
            return send({"error": str(error)})
        except (BrokenPipeError, ConnectionResetError):
            return None
        except OSError as error:
            return send({"error": f"{error.strerror or error}{f' ({error.filename})' * bool(error.filename)}"})
        except Exception as error:
            log.exception("an operation failed")
            return send({"error": f"internal error ({type(error).__name__}); see {self._node.home.logs}/daemon.log"})
        send({"result": result})

    def _perform(self, line: bytes, send: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
        try:
            request = json.loads(line)
            name, arguments = request["operation"], request.get("arguments", {})
            caller = [request.get(key, "") for key in ("cwd", "agent", "conversation", "project")]
            if not (isinstance(arguments, dict) and all(isinstance(value, str) for value in (name, *caller))):
                raise TypeError
            cwd, agent, conversation, project = caller
            call = Call(self._node, native_path(os.path.join("/", cwd)), agent, conversation, project, send)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise CkError(f"the request is malformed, or larger than {MAX_REQUEST_BYTES} bytes") from None
        began, result = time.perf_counter(), perform(call, name, arguments)
        self._node.metrics.observe(name, time.perf_counter() - began)
        return result
