"""Registering and calling operations. Arguments are checked against each function's signature."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

from ck_crdt.entries import GLOBAL
from ck_node.errors import CkError
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project
from ck_node.rows import Json
from ck_node.system import native_path

if TYPE_CHECKING:
    from ck_node.daemon.node import Node

F = TypeVar("F", bound=Callable[..., Json])

_OPERATIONS: dict[str, tuple[Callable[..., Json], inspect.Signature]] = {}


@dataclass
class Call:
    """Who is calling, and from where."""

    node: "Node"
    cwd: Path
    agent: str = ""  # empty for a person
    conversation: str = ""
    project_id: str = ""  # names the project instead of `cwd`, for a caller that has no checkout
    emit: Callable[[Json], None] = field(default=lambda _: None)

    @cached_property
    def project(self) -> Project:
        if self.project_id:
            project = self.node.projects.named(self.project_id)
            return self.node.projects.named(project.id, next(iter(self.node.projects.roots(project)), None))
        return self.node.projects.at(self.cwd)

    @cached_property
    def presenter(self) -> Presenter:
        return Presenter(self.node.store, self.project.readable, partial(self.node.staleness.missing, self.project))

    def writable(self, everywhere: bool = False) -> Project:
        """The project to write to: the global one, or this one if it is opted in."""
        return self.node.projects.named(GLOBAL, self.project.root) if everywhere else self.project.require_on()

    def path(self, given: str) -> Path:
        return native_path(given if given[1:3] in (":\\", ":/") else str(self.cwd / given))

    def relative(self, given: str) -> str:
        """A file as thoughts name it: from the root of the checkout, if it lies inside."""
        path, root = self.path(given), self.project.root
        if root and not path.exists() and (root / given).exists():
            path = native_path(str(root / given))
        return str(path.relative_to(root)) if root and path.is_relative_to(root) else given

    def progress(self, label: str, done: int, total: int) -> None:
        self.emit({"progress": [label, done, total]})

    def rows(self, rows: list[Any]) -> None:
        """A part of a result that is too long to hold."""
        self.emit({"rows": rows})

    def require_person(self, what: str) -> None:
        if self.agent:
            raise CkError(f"only a person can {what}; ask the user to run it")


def operation(function: F) -> F:
    """Adds a function to the table, under its name less any trailing underscore. It takes a Call first."""
    _OPERATIONS[function.__name__.rstrip("_")] = function, inspect.signature(function)
    return function


def load() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")


def perform(call: Call, name: str, arguments: Json) -> Json:
    if name not in _OPERATIONS:
        raise CkError(f"this daemon has no operation {name[:40]!r}; run `ck-node stop` and try again")
    function, signature = _OPERATIONS[name]
    try:
        signature.bind(call, **arguments)
    except TypeError as error:
        raise CkError(f"{name}: {str(error)[:200]}") from None
    for argument, value in arguments.items():
        if isinstance(value, str) and "\0" in value:
            raise CkError(f"{name}: {argument} holds a NUL character; remove it")
        if not _fits(value, kind := signature.parameters[argument].annotation):
            raise CkError(f"{name}: {argument} must be {getattr(kind, '__name__', kind)}")
    call.node.recaller.settle()  # so that each operation sees the use that the one before it made
    try:
        return function(call, **arguments)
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
