"""The page."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from ck_node.cli.table import argument, command, flag
from ck_node.cli.terminal import Terminal


@command(
    "ui",
    "Memory",
    "ck-node ui --port 7480",
    argument("--port", type=int, default=0, metavar="N", help="listen on this port of 127.0.0.1 (default: a free one)"),
    flag("--no-open", "only print the address"),
)
def ui(terminal: Terminal, options: Namespace) -> None:
    """Open memory in the browser: search it, follow its reasons, and curate it."""
    served = terminal.call("ui", port=options.port)
    terminal.answer({"url": served["url"]}, lambda result: terminal.say(result["url"]))
    if terminal.as_json:
        return
    terminal.note("This address gives access to your memory until the daemon stops; keep it to yourself.")
    # Without a screen the choice would fall on a text browser, which runs no scripts.
    has_screen = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if has_screen and not options.no_open:
        import webbrowser

        sys.stdout.flush()
        if not webbrowser.open(Path(served["launcher"]).as_uri()):
            terminal.note("No browser could be started; paste the address into one.")
