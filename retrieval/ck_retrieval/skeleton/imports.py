"""Resolves imports to the project's own files, by each language's conventions and without running its tools."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ck_retrieval.skeleton.parsing import GO_MODULE_FILE, Source

_FOLDER_MODULES = {"python": ("__init__",), "script": ("index",), "rust": ("mod", "lib", "main")}


def dependencies(sources: Mapping[str, Source]) -> dict[str, frozenset[str]]:
    """For each file of code, the others that it uses."""
    layout = _Layout(sources)
    resolvers = {
        "python": layout.python,
        "script": layout.script,
        "go": layout.go,
        "rust": layout.rust,
        "java": layout.java,
    }
    return {
        path: frozenset(resolvers[source.family](path, source)) - {path}
        for path, source in sources.items()
        if source.family
    }


class _Layout:
    """Files by module path (the path without its suffix, or the folder that a file stands for), within a family."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._modules: dict[tuple[str, str], str] = {}
        self._by_tail: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._definers: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)  # folder -> name -> file
        self._go_modules: dict[str, str] = {}
        for path, source in sorted(sources.items()):
            folder, name = posixpath.split(path)
            if name == GO_MODULE_FILE:
                self._go_modules.update(dict.fromkeys(source.imports, folder))
            stem = posixpath.splitext(path)[0]
            module = folder if posixpath.basename(stem) in _FOLDER_MODULES.get(source.family, ()) else stem
            self._modules.setdefault((source.family, stem), path)
            self._modules.setdefault((source.family, module), path)
            parts = module.split("/")
            for cut in range(len(parts)):
                # A Python import starts outside every package, so `import json` is never `shop/json.py`.
                if source.family != "python" or "/".join([*parts[:cut], "__init__.py"]) not in sources or cut == 0:
                    self._by_tail[source.family, "/".join(parts[cut:])].append(path)
            if source.family in ("go", "java") and not name.endswith("_test.go"):
                self._definers[source.family, folder].update({s.name: path for s in source.symbols if not s.owner})
        self._java_folders = [folder for family, folder in self._definers if family == "java"]

    def python(self, path: str, source: Source) -> Iterator[str]:
        for written in source.imports:
            module, _, member = written.partition(":")
            ups, tail = len(module) - len(module.lstrip(".")), module.lstrip(".").replace(".", "/")
            tails = [posixpath.join(tail, member), tail] if member else [tail]
            if ups:
                yield from self._first("python", (_join(path, *[".."] * ups, tail) for tail in tails))
            else:
                yield from self._nearest("python", path, tails)

    def script(self, path: str, source: Source) -> Iterator[str]:
        for written in source.imports:
            module = re.sub(r"\.[cm]?[jt]sx?$", "", written)
            if module.startswith("."):
                yield from self._first("script", [_join(path, "..", module)])
            elif module.startswith(("@/", "~/")):  # the usual aliases of the source folder
                yield from self._nearest("script", path, [module[2:]])

    def go(self, path: str, source: Source) -> Iterator[str]:
        folders = [posixpath.dirname(path)]
        for written in source.imports:
            for module, folder in self._go_modules.items():
                if (written + "/").startswith(module + "/"):
                    folders.append(_join(folder, "." + written[len(module) :]))
        return self._mentioned(source, folders)

    def java(self, path: str, source: Source) -> Iterator[str]:
        folders = [posixpath.dirname(path), posixpath.dirname(path).replace("src/test/", "src/main/")]
        for written in source.imports:
            tail = written.replace(".", "/")
            yield from self._nearest("java", path, [tail, posixpath.dirname(tail)])
            if posixpath.basename(tail).islower():  # a whole package
                folders += [folder for folder in self._java_folders if f"/{folder}".endswith(f"/{tail}")]
        yield from self._mentioned(source, folders)

    def rust(self, path: str, source: Source) -> Iterator[str]:
        folder, stem = posixpath.split(posixpath.splitext(path)[0])
        here = folder if stem in _FOLDER_MODULES["rust"] else _join(folder, stem)
        crate = folder
        while crate and not any(self._first("rust", [_join(crate, "lib"), _join(crate, "main")])):
            crate = posixpath.dirname(crate)
        for written in source.imports:
            for head, *rest in _use_paths(written):
                parts = [".." if part == "super" else part for part in rest if part != "self"]
                base = {"crate": crate, "self": here, "super": _join(here, "..")}.get(head, _join(here, head))
                # The last parts of a path may name items, so the longest start that is a file wins.
                yield from self._first("rust", (_join(base, *parts[:n]) for n in range(len(parts), -1, -1)))

    def _first(self, family: str, modules: Iterable[str]) -> list[str]:
        return next(([self._modules[family, module]] for module in modules if (family, module) in self._modules), [])

    def _nearest(self, family: str, importer: str, tails: Iterable[str]) -> list[str]:
        for tail in tails:
            if paths := self._by_tail.get((family, tail)):
                return [max(paths, key=lambda path: (len(posixpath.commonprefix([path, importer])), -len(path)))]
        return []

    def _mentioned(self, source: Source, folders: Iterable[str]) -> Iterator[str]:
        """Where a whole folder is in scope, a file uses those that define a name that it mentions and does not own."""
        foreign = set(source.mentions) - {symbol.name for symbol in source.symbols if not symbol.owner}
        for folder in folders:
            definers = self._definers.get((source.family, folder), {})
            yield from (definers[name] for name in foreign if name in definers)


def _join(*parts: str) -> str:
    joined = posixpath.normpath(posixpath.join(*parts))
    return "" if joined == "." else joined


def _use_paths(written: str) -> Iterator[list[str]]:
    """`a::{b, c::d as e}` as [a, b] and [a, c, d]."""
    prefixes: list[list[str]] = [[]]
    path: list[str] = []
    for token in [*re.findall(r"\w+|[{},]", re.sub(r"\sas\s+\w+", "", written)), ","]:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token not in ",}":
            path.append(token)
            continue
        elif path:
            yield prefixes[-1] + path
        if token == "}" and len(prefixes) > 1:
            prefixes.pop()
        path = []
