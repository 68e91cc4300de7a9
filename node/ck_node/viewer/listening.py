"""Runs `app.py` under uvicorn, on loopback, in a thread of the daemon."""

import asyncio
import socket
import threading

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from ck_node.machine.errors import CkError
from ck_node.viewer.app import LOOPBACK, App, Perform

MAX_CONNECTIONS = 32
IDLE_SECONDS = 10


class _Bounded(H11Protocol):
    """uvicorn would keep silent connections without end, and any local user could use up the daemon's files."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            return transport.abort()
        self.loop.call_later(IDLE_SECONDS, self._end_if_idle)

    def _end_if_idle(self) -> None:
        if self.cycle and not (self.cycle.more_body or self.cycle.response_started or self.cycle.disconnected):
            self.loop.call_later(IDLE_SECONDS, self._end_if_idle)  # its operation is still running
        elif self in self.connections:
            self.transport.abort()


class Listening:
    def __init__(self, port: int, perform: Perform) -> None:
        try:
            listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise CkError(f"cannot listen on port {port} ({error.strerror}); give another --port, or none") from error
        self.app = App(listener.getsockname()[1], perform)
        self.origin = f"http://{LOOPBACK}:{self.app.port}"
        config = uvicorn.Config(
            self.app,
            loop="asyncio",
            http=_Bounded,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=128,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], name="viewer", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
