"""The daemon's log. It rotates, and holds no memory text."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from typing import Any

from ck_node.machine.home import Home

MAX_LOG_BYTES = 1 << 20
OLD_LOGS = 2


class _Formatter(logging.Formatter):
    def formatException(self, info: Any) -> str:
        """Where it happened and its class. An exception's message may quote what was being worked on."""
        return "".join(traceback.format_tb(info[2])) + str(info[0].__name__)


def configure(home: Home, foreground: bool) -> None:
    logging.raiseExceptions = False  # a full disk must not turn a warning into a failure
    path = home.logs / "daemon.log"
    handlers: list[logging.Handler] = [RotatingFileHandler(path, "a", MAX_LOG_BYTES, OLD_LOGS, "utf-8", delay=True)]
    for handler in handlers + [logging.StreamHandler()] * foreground:
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        logging.root.addHandler(handler)
    logging.getLogger("ck_node").setLevel(logging.INFO)
