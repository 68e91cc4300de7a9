"""The page's HTTP server. It listens, and its libraries load, only once someone has asked for the page."""

import html
import threading
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from ck_node.machine.home import Home, write_atomically

if TYPE_CHECKING:
    from ck_node.viewer.app import Perform
    from ck_node.viewer.listening import Listening


class Viewer:
    """A service that does nothing until `open`."""

    def __init__(self, home: Home) -> None:
        self.launcher = home.root / "ui.html"
        self._lock = threading.Lock()
        self._server: Listening | None = None

    def start(self) -> None:
        self.launcher.unlink(missing_ok=True)  # left by a crash

    def stop(self) -> None:
        self.launcher.unlink(missing_ok=True)

    def open(self, perform: "Perform", port: int, project: str) -> str:
        """The page's address, on any port if `port` is 0. A move to another port ends the old token.

        `launcher` forwards to the address. A browser is given that file, since other users can read its command line.
        """
        from ck_node.viewer.listening import Listening

        with self._lock:
            if not self._server or port not in (0, self._server.app.port):
                old, self._server = self._server, Listening(port, perform)
                if old:
                    old.close()
            address = f"{self._server.origin}/#{urlencode({'token': self._server.app.token, 'project': project})}"
            forward = f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">'
            write_atomically(self.launcher, forward.encode(), sync=False)
            return address
