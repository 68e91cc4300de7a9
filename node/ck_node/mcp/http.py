"""The server over streamable HTTP: on loopback only, and only for a client that has this node's token."""

import hmac
import secrets
import socket

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ck_node.machine.errors import CkError
from ck_node.machine.home import Home, write_atomically

HOST = "127.0.0.1"
TOKEN_FILE = "mcp-token"


def token(home: Home) -> str:
    """Kept, so that a client is set up once. Deleting the file makes the next start choose another."""
    path = home.root / TOKEN_FILE
    if not path.exists() or not path.read_text().strip():
        home.create()
        write_atomically(path, secrets.token_urlsafe(32).encode())
    return path.read_text().strip()


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise CkError(f"cannot listen on {HOST}:{port} ({error}); choose another with --port") from None


def serve(server: MCPServer, listener: socket.socket, secret: str) -> None:
    """Given a loopback host, the library also refuses any other Host or Origin, which stops DNS rebinding."""
    app = _guarded(server.streamable_http_app(host=HOST), f"Bearer {secret}".encode())
    uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)).run([listener])


def _guarded(app: ASGIApp, expected: bytes) -> ASGIApp:
    refusal = PlainTextResponse("send the token that `ck-node mcp --http` prints", 401, {"WWW-Authenticate": "Bearer"})

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        allowed = scope["type"] == "lifespan" or hmac.compare_digest(
            Headers(scope=scope).get("authorization", "").encode(), expected
        )
        await (app if allowed else refusal)(scope, receive, send)

    return guard
