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

SHOWN_PATH_CHARACTERS = 300
MAX_HOOK_BYTES = 16 << 20
MAX_CONNECTIONS = 128  # more wait in the socket's queue
SPARE_THREADS = 2  # that stay and wait for a connection: a new thread's first request is a millisecond slower
IDLE_SECONDS = 10  # for a request to arrive
UNREAD_SECONDS = 3600  # for a reply to be read: an export may be piped into a pager


class Server:
    def __init__(self, node: Node, listener: socket.socket) -> None:
        self._node, self._listener = node, listener
        self._changed = threading.Condition()
        self._waiting = self._serving = 0  # threads

    def start(self) -> None:
        with self._changed:
            self._add_thread()

    def stop(self) -> None:
        """Stop taking requests, and give those under way a moment to finish."""
        self._node.home.socket.unlink(missing_ok=True)
        with self._changed:
            while self._serving and self._changed.wait(2):
                pass

    def _add_thread(self) -> None:
        threading.Thread(target=self._accept, name="socket", daemon=True).start()
        self._waiting += 1

    def _accept(self) -> None:
        """Each thread serves what it accepts, and first sees to it that another is left waiting."""
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError as error:  # such as too many open files
                log.warning("cannot accept a connection: %s", error)
                self._node.stopping.wait(0.5)
                continue
            with self._changed:
                self._waiting, self._serving = self._waiting - 1, self._serving + 1
                if not self._waiting and self._serving < MAX_CONNECTIONS:
                    with suppress(RuntimeError):  # the system has no thread to give, so the next waits for this one
                        self._add_thread()
            self._serve(connection)
            with self._changed:
                self._serving -= 1
                self._changed.notify_all()
                if self._waiting >= SPARE_THREADS:
                    return
                self._waiting += 1

    def _serve(self, connection: socket.socket) -> None:
        try:
            with suppress(OSError), connection, connection.makefile("rb") as request:  # the client may go away
                connection.settimeout(IDLE_SECONDS)
                kind, _, argument = request.readline(200).decode(errors="replace").strip().partition(" ")
                if kind == "hook":
                    self._answer_hook(argument, request.read(MAX_HOOK_BYTES), connection)
                elif kind == "call":
                    self._call(argument, request, connection)
                    self._node.recaller.settle()
        except Exception:
            log.exception("a connection failed")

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
            named = f" ({str(error.filename)[:SHOWN_PATH_CHARACTERS]})" if error.filename else ""
            return send({"error": f"{error.strerror or error}{named}"})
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
