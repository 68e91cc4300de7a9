"""The code skeleton."""

from argparse import Namespace

from ck_node.cli.table import argument, command
from ck_node.cli.terminal import Terminal, harmless

PATH = argument("path", nargs="?", default="", metavar="PATH", help="a file or a folder (the whole checkout)")


@command(
    "skeleton",
    "Memory",
    "ck-node skeleton src/cart.py",
    PATH,
    argument("--bytes", type=int, default=20_000, metavar="N", help="print at most N bytes (20000)"),
)
def skeleton(terminal: Terminal, options: Namespace) -> None:
    """List source files, the most depended on first, or one file's symbols."""
    result = terminal.call("skeleton", path=options.path, budget=options.bytes)
    terminal.answer(result, lambda result: print(harmless(result["text"] or "No source code is known there.")))


@command("diagram", "Memory", "ck-node diagram src > modules.mmd", PATH)
def diagram(terminal: Terminal, options: Namespace) -> None:
    """Print which files use which, as a Mermaid flowchart."""
    result = terminal.call("skeleton", path=options.path, diagram=True)
    terminal.answer(result, lambda result: print(harmless(result["text"])))
