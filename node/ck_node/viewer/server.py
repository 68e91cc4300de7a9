"""The page's HTTP server. It listens on loopback, and only once someone has asked for the page.

`GET` gives the page's own files, which hold no memory. `POST /api/OPERATION` calls an operation and needs the token.
The token travels in the address's fragment and then in a header: never in a path or a referrer, and never in a cookie,
which a browser would also send to every other port of this machine.
"""

import html
import json
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlencode

from ck_node.errors import CkError
from ck_node.home import Home, write_atomically
from ck_node.rows import Json

log = logging.getLogger(__name__)

Perform = Callable[[str, str, Json], Json]  # from a project's id, an operation's name and its arguments

# The page cannot read or write files, change who gets what, or stop the node.
READING = {"projects", "status", "recall", "why", "topics", "conflicts", "review", "peers", "telemetry"}
PICTURING = {"neighbours", "timeline", "growth", "token_use"}
CURATING = {"remember", "pin", "archive", "undo", "keep", "review_settle", "forget"}
ALLOWED = frozenset(READING | PICTURING | CURATING)

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 1 << 20
MAX_CONNECTIONS = 32  # more wait in the socket's queue
IDLE_SECONDS = 10
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Viewer:
    """A service that does nothing until `open`."""

    def __init__(self, home: Home) -> None:
        self.launcher = home.root / "ui.html"
        self._lock = threading.Lock()
        self._server: _Server | None = None

    def start(self) -> None:
        self.launcher.unlink(missing_ok=True)  # left by a crash

    def stop(self) -> None:
        self.launcher.unlink(missing_ok=True)

    def open(self, perform: Perform, port: int, project: str) -> str:
        """The page's address, on any port if `port` is 0. A move to another port ends the old token.

        `launcher` forwards to the address. A browser is given that file, since other users can read its command line.
        """
        with self._lock:
            if not self._server or port not in (0, self._server.port):
                old, self._server = self._server, _Server(port, perform)
                threading.Thread(target=self._server.serve_forever, name="viewer", daemon=True).start()
                if old:
                    old.shutdown()
                    old.server_close()
            fragment = urlencode({"token": self._server.token, "project": project})
            address = f"http://{LOOPBACK}:{self._server.port}/#{fragment}"
            forward = f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">'
            write_atomically(self.launcher, forward.encode(), sync=False)
            return address


def _assets() -> dict[str, tuple[str, bytes]]:
    """By path. A request only ever picks from this table, so it cannot name a file."""
    own = [file for file in (files(__package__) / "assets").iterdir() if Path(file.name).suffix in _TYPES]
    found = {
        f"/{file.name}": (_TYPES[Path(file.name).suffix], file.read_bytes())
        for file in (*own, files("xstatic.pkg.d3") / "data/d3.js")
    }
    return found | {"/": found["/index.html"]}


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, perform: Perform) -> None:
        self.perform, self.token, self.assets = perform, secrets.token_urlsafe(32), _assets()
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise CkError(f"cannot listen on port {port} ({error.strerror}); give another --port, or none") from error
        self.port: int = self.server_address[1]

    def process_request(self, request: Any, client_address: Any) -> None:
        self._slots.acquire()
        super().process_request(request, client_address)

    def finish_request(self, request: socket.socket | tuple[bytes, socket.socket], client_address: Any) -> None:
        try:
            with suppress(OSError):  # the browser may go away
                super().finish_request(request, client_address)
        finally:
            self._slots.release()


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, why: str) -> None:
        self.status, self.why = status, why


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = IDLE_SECONDS

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def version_string(self) -> str:
        return "ck-node"

    def do_GET(self) -> None:
        self._answer(self._asset)

    def do_POST(self) -> None:
        self._answer(self._operation)

    def _answer(self, produce: Callable[[], tuple[str, bytes]]) -> None:
        status = HTTPStatus.OK
        try:
            self._check_origin()
            kind, body = produce()
        except _Refused as refused:
            status, kind, body = refused.status, "application/json", json.dumps({"error": refused.why}).encode()
        self.send_response(status)
        for name, value in (HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def _check_origin(self) -> None:
        """Another site can point its own name at loopback, or post here from the user's browser."""
        hosts = self.headers.get_all("Host", [])
        if hosts not in ([f"{name}:{self.server.port}"] for name in (LOOPBACK, "localhost")):
            raise _Refused(HTTPStatus.FORBIDDEN, "this is not the page's address; open the one that `ck-node ui` gives")
        if any(origin != f"http://{hosts[0]}" for origin in self.headers.get_all("Origin", [])):
            raise _Refused(HTTPStatus.FORBIDDEN, "only the page itself may call; open it with `ck-node ui`")

    def _asset(self) -> tuple[str, bytes]:
        if not (found := self.server.assets.get(self.path.partition("?")[0])):
            raise _Refused(HTTPStatus.NOT_FOUND, "there is no such file; the page is at /")
        return found

    def _operation(self) -> tuple[str, bytes]:
        body = self._body()  # read first: closing on unread data would reset the connection before a refusal is seen
        given = self.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {self.server.token}".encode()):
            raise _Refused(HTTPStatus.UNAUTHORIZED, "the token is missing or has expired; run `ck-node ui` again")
        if (name := self.path.removeprefix("/api/")) not in ALLOWED:
            raise _Refused(HTTPStatus.NOT_FOUND, "the page has no such operation; use the command line")
        try:
            request = json.loads(body)
            project, arguments = request.get("project", ""), request.get("arguments", {})
            if not (isinstance(project, str) and isinstance(arguments, dict)):
                raise ValueError
        except (ValueError, AttributeError, RecursionError):
            raise _Refused(HTTPStatus.BAD_REQUEST, "the request is malformed; send {project, arguments}") from None
        try:
            return "application/json", json.dumps(self.server.perform(project, name, arguments)).encode()
        except CkError as error:
            raise _Refused(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
        except Exception as error:
            log.exception("an operation of the page failed")
            why = f"internal error ({type(error).__name__}); see logs/daemon.log under CK_HOME"
            raise _Refused(HTTPStatus.INTERNAL_SERVER_ERROR, why) from None

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY_BYTES):
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may hold at most {MAX_BODY_BYTES} bytes")
        return self.rfile.read(int(length))
