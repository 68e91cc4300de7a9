"""What commands print and ask. Stored text is someone else's, so none of it reaches the terminal as a control."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ck_node.machine.client import Connection
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def harmless(text: object) -> str:
    """Control and direction characters, shown as escapes."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    return " ".join(harmless(text).split())


class Terminal:
    def __init__(self, connection: Connection, as_json: bool) -> None:
        self.connection, self.as_json = connection, as_json
        self.colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
        self._bar: Any = None
        connection.on_progress = self._progress

    def call(self, operation: str, /, **arguments: Any) -> Json:
        try:
            return self.connection.call(operation, **arguments)
        finally:
            if self._bar:
                self._bar.stop()
                self._bar = None

    def answer(self, result: Json, render: Callable[[Json], object]) -> None:
        """Print a result: as JSON if that was asked for, or else through `render`."""
        if self.as_json:
            print(json.dumps(result))
        else:
            render(result)

    def say(self, *parts: object, indent: int = 0) -> None:
        """Print one line. A part is text, or (text, style). Further lines of a text are indented under it."""
        shown = "".join(self._styled(*part) if isinstance(part, tuple) else harmless(part) for part in parts)
        print(" " * indent + shown.replace("\n", "\n" + " " * (indent + 2)))

    def _styled(self, text: object, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{harmless(text)}\x1b[0m" if self.colour and style else harmless(text)

    def note(self, text: str) -> None:
        """A remark that is no part of the result."""
        print(harmless(text), file=sys.stderr)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, header_style="bold", pad_edge=False)
        for heading in headings:
            table.add_column(heading, overflow="fold")
        for row in rows:
            table.add_row(*(Text(one_line(cell)) for cell in row))
        width = None if sys.stdout.isatty() else 10_000
        Console(color_system="auto" if self.colour else None, width=width).print(table)

    def ask(self, question: str) -> bool:
        """Whether the user says yes. Without a terminal nothing is asked, and the answer is no."""
        if not self.interactive:
            return False
        print(f"{harmless(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def confirm(self, question: str, yes: bool) -> None:
        """Before something destructive. A script has said what it wants, so only a terminal is asked."""
        if self.interactive and not yes and not self.ask(question):
            raise CkError("nothing was changed")

    def _progress(self, label: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        if not self._bar:
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = *Progress.get_default_columns(), MofNCompleteColumn()
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self._bar.add_task(label)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=label, completed=done, total=total)
