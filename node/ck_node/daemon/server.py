"""The socket. A request is a header line and a payload, on a connection of its own.

`call BUILD`, one line of JSON: answered by lines of JSON, of which the last holds `result` or `error`.
`call BUILD`, `hook AGENT`, the agent's JSON, end of stream: answered by `ok N` and N bytes to print. A hook may leave
the first line out. To a newer build the answer is `outdated`, and the daemon stops.

A hook goes on to `agents/events.py`, and a call to `operations/table.py`.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from ck_models import lazy
from ck_node import BUILD, __version__
from ck_node.agents.events import Reply
from ck_node.assembly.node import Node
from ck_node.machine import system
from ck_node.machine.client import MAX_REQUEST_BYTES, version_key
from ck_node.machine.errors import CkError
from ck_node.machine.priority import urgent
from ck_node.machine.system import Stream, native_path
from ck_node.operations.table import Call, perform

log = logging.getLogger(__name__)

SHOWN_PATH_CHARACTERS = 300
MAX_HOOK_BYTES = 16 << 20
MAX_CONNECTIONS = 128  # more wait in the socket's queue
SPARE_THREADS = 2  # that stay and wait for a connection: a new thread's first request is a millisecond slower
IDLE_SECONDS = 10  # for a request to arrive
UNREAD_SECONDS = 3600  # for a reply to be read: an export may be piped into a pager


class Server:
    def __init__(self, node: Node, listener: system.Listener) -> None:
        self._node, self._listener = node, listener
        self._changed = threading.Condition()
        self._waiting = self._serving = 0  # threads

    def start(self) -> None:
        with self._changed:
            self._add_thread()

    def stop(self) -> None:
        """Stop taking requests, and give those under way a moment to finish."""
        system.stop_listening(self._node.home)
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

    def _serve(self, connection: Stream) -> None:
        try:
            with suppress(OSError), connection, connection.makefile("rb") as request:  # the client may go away
                connection.settimeout(IDLE_SECONDS)
                kind, _, argument = request.readline(200).decode(errors="replace").strip().partition(" ")
                if kind == "hook":
                    self._answer_hook(argument, request, connection)
                elif kind == "call":
                    self._call(argument, request, connection)
                    self._node.recaller.settle()
        except Exception:
            log.exception("a connection failed")

    def _answer_hook(self, agent: str, request: BinaryIO, connection: Stream) -> None:
        reply = self._hook(agent, request.read(MAX_HOOK_BYTES))
        try:
            connection.sendall(b"ok %d\n%s" % (len(reply), reply))
        except OSError:  # the hook's deadline has passed
            if reply.told:
                self._node.hooks.lost(*reply.told)

    def _hook(self, agent: str, payload: bytes) -> Reply:
        try:
            with urgent(), lazy.keeping():
                return self._node.hooks.answer(agent, payload)
        except CkError as error:
            log.warning("a hook failed: %s", error)
        except Exception:
            log.exception("a hook failed")
        return Reply()

    def _call(self, build: str, request: BinaryIO, connection: Stream) -> None:
        def send(message: dict[str, Any]) -> None:
            connection.sendall(json.dumps(message).encode() + b"\n")

        line = request.readline(MAX_REQUEST_BYTES + 1)
        if version_key(build) > version_key(BUILD):  # a newer client replaces this daemon, never an older one
            self._node.outdated = True
            self._node.stopping.set()
            return send({"outdated": __version__})
        if line.startswith(b"hook "):
            return self._answer_hook(line[5:200].decode(errors="replace").strip(), request, connection)
        connection.settimeout(UNREAD_SECONDS)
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
