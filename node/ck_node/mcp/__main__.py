"""The library's server on stdin and stdout, as `relay.py` starts it."""

import gc
import sys
from contextlib import suppress
from pathlib import Path

from ck_node.machine.home import Home

with suppress(KeyboardInterrupt):
    gc.disable()  # the library builds hundreds of classes, all to be kept
    from ck_node.mcp.server import build

    server = build(Path(sys.argv[1]), Home())
    gc.freeze()
    gc.enable()
    server.run()
