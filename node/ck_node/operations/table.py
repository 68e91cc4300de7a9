"""Declaring and performing operations.

An operation's signature is its whole declaration. Before the `/` stand the parts that it uses, by their names in
`assembly/parts.py`, and `call`. After it stand the caller's arguments, which are checked against their types. It
returns one of `ck_node.results`. `node/generate.py` derives the thin clients from that.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from ck_crdt.entries import GLOBAL
from ck_node.assembly.node import Node
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json
from ck_node.machine.system import native_path
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project

F = TypeVar("F", bound=Callable[..., Mapping[str, object]])


@dataclass
class Call:
    """Who is calling, and from where."""

    _node: Node
    cwd: Path
    agent: str = ""  # empty for a person
    conversation: str = ""
    project_id: str = ""  # names the project instead of `cwd`, for a caller that has no checkout
    emit: Callable[[Json], None] = field(default=lambda _: None)

    @cached_property
    def project(self) -> Project:
        if self.project_id:
            project = self._node.projects.named(self.project_id)
            return self._node.projects.named(project.id, next(iter(self._node.projects.roots(project)), None))
        return self._node.projects.at(self.cwd)

    @cached_property
    def presenter(self) -> Presenter:
        return self._node.truth.presenter(self.project)

    @property
    def person(self) -> str:
        return self._node.person(self.project.root)

    def anew(self, project_id: str) -> "Call":
        """A person's call on another project, from outside any checkout."""
        return Call(self._node, self._node.home.root, project_id=project_id)

    def writable(self, everywhere: bool = False) -> Project:
        """The project to write to: the global one, or this one if it is opted in."""
        return self._node.projects.named(GLOBAL, self.project.root) if everywhere else self.project.require_on()

    def path(self, given: str) -> Path:
        return native_path(given if given[1:3] in (":\\", ":/") else str(self.cwd / given))

    def relative(self, given: str) -> str:
        """A file as thoughts name it: from the root of the checkout, if it lies inside."""
        path, root = self.path(given), self.project.root
        if root and not path.exists() and (root / given).exists():
            path = native_path(str(root / given))
        return path.relative_to(root).as_posix() if root and path.is_relative_to(root) else given

    def progress(self, label: str, done: int, total: int) -> None:
        self.emit({"progress": [label, done, total]})

    def rows(self, rows: list[Any]) -> None:
        """A part of a result that is too long to hold."""
        self.emit({"rows": rows})

    def require_person(self, what: str) -> None:
        if self.agent:
            raise CkError(f"only a person can {what}; ask the user to run it")


class Helper:
    """A dataclass of parts that several operations share. One that asks for it gets it built for the call."""


class Operation(NamedTuple):
    run: Callable[..., Any]
    parts: dict[str, Any]  # their types, by name
    signature: inspect.Signature  # as a caller sees it


OPERATIONS: dict[str, Operation] = {}


def operation(function: F) -> F:
    """Adds a function to the table, under its name less any trailing underscore."""
    declared, types = inspect.signature(function), get_type_hints(function)
    typed = [one.replace(annotation=types[one.name]) for one in declared.parameters.values()]
    parts = {one.name: one.annotation for one in typed if one.kind is one.POSITIONAL_ONLY}
    signature = declared.replace(parameters=typed[len(parts) :])
    OPERATIONS[function.__name__.rstrip("_")] = Operation(function, parts, signature)
    return function


def load() -> dict[str, Operation]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
    return OPERATIONS


def supplied(call: Call, name: str, kind: Any) -> Any:
    if isinstance(kind, type) and issubclass(kind, Helper):
        return kind(*(supplied(call, *part) for part in kind.__annotations__.items()))
    return call if kind is Call else getattr(call._node, name)


def perform(call: Call, name: str, arguments: Json) -> Json:
    if name not in OPERATIONS:
        raise CkError(f"this daemon has no operation {name[:40]!r}; run `ck-node stop` and try again")
    run, parts, signature = OPERATIONS[name]
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise CkError(f"{name}: {str(error)[:200]}") from None
    for argument, value in arguments.items():
        if isinstance(value, str) and "\0" in value:
            raise CkError(f"{name}: {argument} holds a NUL character; remove it")
        if not _fits(value, kind := signature.parameters[argument].annotation):
            raise CkError(f"{name}: {argument} must be {getattr(kind, '__name__', kind)}")
    call._node.recaller.settle()  # so that each operation sees the use that the one before it made
    try:
        return dict(run(*(supplied(call, *part) for part in parts.items()), **arguments))
    except UnicodeEncodeError:  # bytes of a command line, which can name a file but nothing that is stored
        raise CkError(f"{name}: some of the input is not valid UTF-8; correct it") from None


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return any(_fits(value, part) for part in parts)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(item, parts[1]) for item in value.values())
    if origin is not None:
        return isinstance(value, list | tuple) and all(_fits(item, parts[0]) for item in value)
    if kind is str:
        return isinstance(value, str) and "\0" not in value
    return kind is Any or isinstance(value, (int, float) if kind is float else kind)
