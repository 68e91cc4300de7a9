"""What the page may ask for.

`GET` gives the page's own files, which hold no memory. `POST /api/OPERATION` calls an operation and needs the token.
The token travels in the address's fragment and then in a header: never in a path or a referrer, and never in a cookie,
which a browser would also send to every other port of this machine.
"""

import json
import logging
import secrets
from collections.abc import Callable
from http import HTTPStatus
from importlib.resources import files
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json

log = logging.getLogger(__name__)

Perform = Callable[[str, str, Json], Json]  # from a project's id, an operation's name and its arguments

# The page cannot read or write files, change who gets what, or stop the node.
READING = {"projects", "status", "recall", "why", "topics", "inbox", "told", "told_list", "peers", "telemetry"}
PICTURING = {"neighbours", "timeline", "topic", "revision", "growth", "token_use"}
CURATING = {"correct", "pin", "archive", "undo", "keep", "mark", "review_settle", "review_undo", "forget"}
ALLOWED = frozenset(READING | PICTURING | CURATING)

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 1 << 20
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


def _assets() -> dict[str, tuple[str, bytes]]:
    """By path. A request only ever picks from this table, so it cannot name a file."""
    own = [file for file in (files(__package__) / "assets").iterdir() if Path(file.name).suffix in _TYPES]
    found = {
        f"/{file.name}": (_TYPES[Path(file.name).suffix], file.read_bytes())
        for file in (*own, files("xstatic.pkg.d3") / "data/d3.js")
    }
    return found | {"/": found["/index.html"]}


class App:
    def __init__(self, port: int, perform: Perform) -> None:
        self.port, self.token = port, secrets.token_urlsafe(32)
        self._perform, self._assets = perform, _assets()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, status = Request(scope, receive), 200
        try:
            self._check_origin(request)
            kind, body = await self._operation(request) if request.method == "POST" else self._asset(request)
        except HTTPException as refused:
            status, kind, body = refused.status_code, "application/json", json.dumps({"error": refused.detail}).encode()
        except ClientDisconnect:
            return
        await Response(body, status, HEADERS | {"Connection": "close"}, f"{kind}; charset=utf-8")(scope, receive, send)

    def _check_origin(self, request: Request) -> None:
        """Another site can point its own name at loopback, or post here from the user's browser."""
        hosts = request.headers.getlist("Host")
        if hosts not in ([f"{name}:{self.port}"] for name in (LOOPBACK, "localhost")):
            raise HTTPException(
                HTTPStatus.FORBIDDEN, "this is not the page's address; open the one that `ck-node ui` gives"
            )
        if any(origin != f"http://{hosts[0]}" for origin in request.headers.getlist("Origin")):
            raise HTTPException(HTTPStatus.FORBIDDEN, "only the page itself may call; open it with `ck-node ui`")

    def _asset(self, request: Request) -> tuple[str, bytes]:
        if request.method != "GET" or not (found := self._assets.get(request.scope["path"])):
            raise HTTPException(HTTPStatus.NOT_FOUND, "there is no such file; the page is at /")
        return found

    async def _operation(self, request: Request) -> tuple[str, bytes]:
        body = await _body(request)  # first: closing on unread data would reset the connection before a refusal is seen
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "the token is missing or has expired; run `ck-node ui` again")
        if (name := request.scope["path"].removeprefix("/api/")) not in ALLOWED:
            raise HTTPException(HTTPStatus.NOT_FOUND, "the page has no such operation; use the command line")
        try:
            asked = json.loads(body)
            project, arguments = asked.get("project", ""), asked.get("arguments", {})
            if not (isinstance(project, str) and isinstance(arguments, dict)):
                raise ValueError
        except (ValueError, AttributeError, RecursionError):
            raise HTTPException(HTTPStatus.BAD_REQUEST, "the request is malformed; send {project, arguments}") from None
        try:
            return "application/json", json.dumps(
                await run_in_threadpool(self._perform, project, name, arguments)
            ).encode()
        except CkError as error:
            raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
        except Exception as error:
            log.exception("an operation of the page failed")
            why = f"internal error ({type(error).__name__}); see logs/daemon.log under CK_HOME"
            raise HTTPException(HTTPStatus.INTERNAL_SERVER_ERROR, why) from None


async def _body(request: Request) -> bytes:
    if int(request.headers.get("Content-Length", 0)) > MAX_BODY_BYTES or "Transfer-Encoding" in request.headers:
        limit = f"a request must state its length, and may hold at most {MAX_BODY_BYTES} bytes"
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit)
    return await request.body()
