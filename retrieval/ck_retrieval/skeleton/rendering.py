"""The skeleton as text: outlines within a budget of UTF-8 bytes, cut only between lines, and Mermaid diagrams."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

from ck_retrieval.skeleton.graph import Graph
from ck_retrieval.skeleton.parsing import Symbol

NAMES_PER_FILE = 6
MAX_DIAGRAM_NODES = 30
MAX_DIAGRAM_EDGES = 80


def outline_of_files(graph: Graph, paths: Sequence[str], budget: int) -> str:
    return _fit((_file_line(graph, path) for path in paths), len(paths), "files", budget)


def outline_of_symbols(path: str, symbols: Sequence[Symbol], budget: int) -> str:
    """One line for each symbol. Where they do not all fit, members go first, so that the whole file is covered."""
    lines = [f"{symbol.line}-{symbol.end_line} {'  ' * symbol.depth}{symbol.signature}" for symbol in symbols]
    room = budget - _size(path)
    if sum(map(_size, lines)) > room:
        lines = [line for line, symbol in zip(lines, symbols, strict=True) if not symbol.depth]
    body = _fit(lines, len(symbols), "symbols", room)
    return f"{path}\n{body}" if body else ""


def diagram(graph: Graph, path: str) -> str:
    """A file among its neighbours, or a folder's files; its subfolders, where the files are too many to draw."""
    if path in graph.uses:
        neighbours = {*graph.uses[path], *graph.used_by[path]}
        paths = [path, *(other for other in graph.ranked if other in neighbours)]
    else:
        paths = graph.under(path)
    nodes = {file: file for file in paths} if path in graph.uses else _grouped(paths)
    shown = list(dict.fromkeys(nodes.values()))
    number = {label: n for n, label in enumerate(shown[:MAX_DIAGRAM_NODES])}
    edges = sorted(
        {
            (number[nodes[other]], number[label])
            for file, label in nodes.items()
            for other in graph.uses[file]
            if label in number and nodes.get(other) in number and nodes[other] != label
        },
        key=lambda edge: (max(edge), edge),
    )
    lines = ["flowchart LR", *(f'  n{n}["{_escaped(label)}"]' for label, n in number.items())]
    lines += [f"  n{user} --> n{used}" for used, user in edges[:MAX_DIAGRAM_EDGES]]
    if left_out := len(shown) - len(number) + len(edges[MAX_DIAGRAM_EDGES:]):
        lines.append(f"  %% {left_out} lesser nodes and edges are left out")
    return "\n".join(lines)


def _grouped(paths: Sequence[str]) -> Mapping[str, str]:
    """Each file's node: itself, or its folder at the greatest depth that leaves few enough nodes, yet several."""
    nodes = {path: path for path in paths}
    for depth in range(max((path.count("/") for path in paths), default=0), 0, -1):
        coarser = {path: "/".join(posixpath.dirname(path).split("/")[:depth]) + "/" for path in paths}
        if len(set(nodes.values())) <= MAX_DIAGRAM_NODES or len(set(coarser.values())) < 3:
            break
        nodes = coarser
    return nodes


def _escaped(label: str) -> str:
    return re.sub(r"[^\w ./-]", lambda match: f"#{ord(match[0])};", label)


def _file_line(graph: Graph, path: str) -> str:
    symbols = [symbol for symbol in graph.sources[path].symbols if not symbol.depth and symbol.kind != "impl"]
    demand = graph.demand(path)
    symbols.sort(key=lambda s: (bool(s.owner), s.name.startswith("_"), -demand[s.name], s.kind == "constant"))
    names = list(dict.fromkeys(s.qualified + ("()" if s.kind == "function" else "") for s in symbols))
    more = f" +{len(names) - NAMES_PER_FILE}" if len(names) > NAMES_PER_FILE else ""
    return f"{path}: {', '.join(names[:NAMES_PER_FILE])}{more}" if names else path


def _size(line: str) -> int:
    return len(line.encode()) + 1


def _fit(lines: Iterable[str], total: int, noun: str, budget: int) -> str:
    kept: list[str] = []
    for line in lines:
        budget -= _size(line)
        left = total - len(kept) - 1
        if budget < (_size(f"({left} more {noun})") if left else 0):
            break
        kept.append(line)
    if kept and len(kept) < total:
        kept.append(f"({total - len(kept)} more {noun})")
    return "\n".join(kept)
