"""ck-node from Python: a typed method for each operation, with its result's type in `ck_node.results`.

A method returns the daemon's answer, which is what its command prints with `--json`, less the steps that the command
takes by itself: `init` wires no agent, and `doctor` makes only the daemon's checks.
"""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from ck_node.api.methods import Methods
from ck_node.machine.client import Connection
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home

__all__ = ["CkError", "Client"]


class Client(Methods):
    """Acts on the project of `folder`, through the daemon of `home` (`CK_HOME` by default). Failures raise CkError."""

    def __init__(
        self, folder: str | Path = ".", home: str | Path | None = None, agent: str = "", conversation: str = ""
    ) -> None:
        """`agent` names the program that speaks, if it is no person. An agent cannot forget, share or invite."""
        self._caller = Path(folder).absolute(), Home(Path(home) if home else None), agent, conversation

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Any operation, by its name."""
        return Connection(*self._caller).call(operation, **arguments)

    def export(self, markdown: bool = False, everywhere: bool = False) -> list[Any]:
        """The rows, or the lines of Markdown."""
        rows: list[Any] = []
        connection = Connection(*self._caller)
        connection.on_rows = rows.extend
        connection.call("export", markdown=markdown, everywhere=everywhere)
        return rows

    def stop(self) -> bool:
        """Returns whether a daemon ran."""
        return Connection(*self._caller).stop()


def _with_body(declared: Callable[..., object]) -> Callable[..., object]:
    @wraps(declared)
    def method(self: Client, /, *placed: object, **named: object) -> object:
        declared(self, *placed, **named)  # raises TypeError if they do not fit
        names = declared.__code__.co_varnames[1:]
        return self.call(declared.__name__.rstrip("_"), **dict(zip(names, placed, strict=False)), **named)

    return method


for _name, _declared in vars(Methods).items():
    if not _name.startswith("_"):
        setattr(Client, _name, _with_body(_declared))
