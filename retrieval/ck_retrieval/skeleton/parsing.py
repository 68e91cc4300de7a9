"""Reads one source file into its symbols, its imports and the names that it mentions."""

import importlib
import os
import re
import stat
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from ck_retrieval.skeleton.languages import BY_SUFFIX, Language

MAX_FILE_BYTES = 400_000
MAX_MEAN_LINE_BYTES = 500  # beyond it a file is minified or generated
MAX_SYMBOLS = 1_000  # for each file
MAX_SIGNATURE_CHARS = 120
MAX_IMPORT_CHARS = 2_000
GO_MODULE_FILE = "go.mod"

_ENDINGS = (*BY_SUFFIX, GO_MODULE_FILE)
_WORD = re.compile(r"[^\W\d]\w*")
_KINDS = ("function", "class", "type", "impl", "module", "constant", "variable")
_CONTAINERS = {"class", "type", "impl", "module"}


@dataclass(frozen=True, slots=True)
class Symbol:
    name: str
    kind: str  # function, class, type, impl, module, constant or variable
    line: int  # counted from 1
    end_line: int
    signature: str  # one line of printable text, without the body or a constant's value
    owner: str = ""  # the class or type that it belongs to
    depth: int = 0  # how many definitions enclose it

    @property
    def qualified(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


@dataclass(frozen=True, slots=True)
class Source:
    family: str = ""
    symbols: tuple[Symbol, ...] = ()
    imports: tuple[str, ...] = ()  # as written; for go.mod, the module's own path
    mentions: tuple[str, ...] = ()


def symbols_of(file: Path) -> list[Symbol]:
    """The file's definitions in order; none if it is unreadable, too large, or in another language."""
    return list(parse(file).symbols)


def is_source(path: str) -> bool:
    """Asked of every file in a checkout after each run of edits, and the ending alone rules out most."""
    return path.endswith(_ENDINGS) and (
        os.path.splitext(path)[1] in BY_SUFFIX or os.path.basename(path) == GO_MODULE_FILE
    )


def parse(file: Path) -> Source:
    code = _read(file) if is_source(file.name) else None
    if code is None:
        return Source()
    text = code.decode(errors="replace")
    if file.name == GO_MODULE_FILE:
        return Source(imports=tuple(re.findall(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)[:1]))
    language = BY_SUFFIX[file.suffix]
    grammar, query = _load(language)
    tree = tree_sitter.Parser(grammar).parse(code)
    matches = [
        {label: nodes[0] for label, nodes in captures.items()}
        for _, captures in tree_sitter.QueryCursor(query).matches(tree.root_node)
    ]
    imports = dict.fromkeys(_import(code, match) for match in matches if "import" in match)
    symbols = _symbols(code, [match for match in matches if "name" in match])
    return Source(language.family, symbols, tuple(imports), tuple(map(sys.intern, set(_WORD.findall(text)))))


@cache
def _load(language: Language) -> tuple[tree_sitter.Language, tree_sitter.Query]:
    grammar = tree_sitter.Language(getattr(importlib.import_module(language.wheel), language.entry)())
    return grammar, tree_sitter.Query(grammar, language.query)


def _read(file: Path) -> bytes | None:
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        with open(file, "rb", opener=lambda path, flags: os.open(path, flags | getattr(os, "O_NONBLOCK", 0))) as stream:
            if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                return None
            code = stream.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError):
        return None
    too_large = len(code) > min(MAX_FILE_BYTES, MAX_MEAN_LINE_BYTES * (code.count(b"\n") + 1))
    return None if too_large or b"\0" in code else code


def _text(code: bytes, node: Node) -> str:
    return code[node.start_byte : node.end_byte].decode(errors="replace")


def _import(code: bytes, match: dict[str, Node]) -> str:
    module = _text(code, match["import"]).strip('"`')[:MAX_IMPORT_CHARS]
    return f"{module}:{_text(code, match['member'])}" if "member" in match else module


def _symbols(code: bytes, matches: list[dict[str, Node]]) -> tuple[Symbol, ...]:
    """Nest the definitions by position, leaving out whatever is local to a function."""
    definitions: dict[int, tuple[str, dict[str, Node]]] = {}
    for kind in _KINDS:  # where two patterns match one name, the earlier kind wins
        for match in matches:
            if kind in match:
                definitions.setdefault(match["name"].start_byte, (kind, match))
    symbols: list[Symbol] = []
    enclosing: list[tuple[int, Symbol]] = []
    for at, (kind, match) in sorted(definitions.items()):
        while enclosing and enclosing[-1][0] <= at:
            enclosing.pop()
        parent = enclosing[-1][1] if enclosing else None
        if parent and parent.kind not in _CONTAINERS:
            continue
        node, name = match[kind], _bare_name(_text(code, match["name"]))
        owner = _bare_name(_text(code, match["owner"])) if "owner" in match else parent.name if parent else ""
        signature = _signature(code, node, match["name"]) if kind not in ("constant", "variable") else name
        lines = match["name"].start_point[0] + 1, node.end_point[0] + 1
        symbols.append(Symbol(sys.intern(name), kind, *lines, signature, owner, len(enclosing)))
        enclosing.append((node.end_byte, symbols[-1]))
    return tuple(symbols[:MAX_SYMBOLS])


def _bare_name(written: str) -> str:
    """`Stack` from `*Stack[T]` or `crate::Stack<T>`."""
    words = re.findall(r"[\w$]+", re.split(r"(?<=\w)[<\[]", written)[0])
    return str(words[-1])[:MAX_SIGNATURE_CHARS] if words else "_"


def _signature(code: bytes, node: Node, name: Node) -> str:
    function = node.child_by_field_name("value") or node.child_by_field_name("right") or node
    body = function.child_by_field_name("body") or node.child_by_field_name("body")
    # From the name's own line, which leaves out annotations above it.
    start = max(node.start_byte, code.rfind(b"\n", 0, name.start_byte) + 1)
    head = code[start : min(body.start_byte if body else node.end_byte, start + 8 * MAX_SIGNATURE_CHARS)]
    text = re.sub(r"\s(?:#|//)\s.*", "", (head if body else head.partition(b"\n")[0]).decode(errors="replace"))
    text = re.sub(r"(?<=\() |,? (?=\))", "", " ".join(text.split())).rstrip(" :;{")
    text = "".join(filter(str.isprintable, text))
    if node.type in ("type_spec", "type_alias"):  # Go keeps the keyword in the node above
        text = f"type {text}"
    return text if len(text) <= MAX_SIGNATURE_CHARS else text[: MAX_SIGNATURE_CHARS - 1] + "…"
