"""Where in a project a statement holds. A scope is some folders, files or globs, from the root; none means all of it.

A scope that is too narrow loses a rule, so only plain words give one. A statement that was merely made inside a
package holds everywhere, and gives way where another package says otherwise.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ck_crdt.thoughts import BACKS, Statement
from ck_crdt.view import Thought
from ck_extraction.mentions import mentions
from ck_node.machine.system import native_path

SCOPE, SAID_IN = "scope", "said_in"  # details of a statement
EXCEPTS = "an exception"  # the words of a `refines` reason: it would replace its target, but holds only in some of it
MAX_PLACES = 100
MAX_CHARACTERS = 2000  # of a text, in which a scope is looked for
_PACKAGE_FILES = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "build.gradle"),
    *("build.gradle.kts", "composer.json", "Gemfile", "mix.exs", "pubspec.yaml", "deno.json", "Package.swift"),
)
_PACKAGE = r"(?:sub-?)?(?:package|pkg|service|app|module|crate|library|workspace)"
_THIS_FOLDER = re.compile(
    r"\b(?:this|the current) (?:sub-?)?(?:folder|directory|dir)\b|(?:这个|此|本|当前|這個)(?:目录|目錄|文件夹|資料夾)"
    r"|この(?:フォルダ|ディレクトリ)|이 (?:폴더|디렉터리|디렉토리)|\bdiese[msn]? (?:Ordner|Verzeichnis)"
    r"|\b[nd]?est[ea] (?:carpeta|directorio|pasta|diretório)",
    re.I,
)
_THIS_PACKAGE = re.compile(
    rf"\b(?:in|for|within|inside|under|of) (?:this|the current) {_PACKAGE}\b|^this {_PACKAGE}\b"
    r"|\bhere\b(?!['’]| is| are)"
    r"|(?:这个|此|本|当前|這個)(?:包|模块|模組|服务|服務)|この(?:パッケージ|モジュール|サービス)"
    r"|이 (?:패키지|모듈|서비스)"
    r"|\bdiese[ms] (?:Paket|Modul|Service)|\b[nd]?este (?:paquete|pacote|módulo|servicio|serviço)",
    re.I,
)
_WIDER = re.compile(
    r"\b(?:every|any|else)where\b|\b(?:repo|project)-?wide\b|\b(?:except|outside|only|not just|also|too)\b"
    rf"|\b(?:all|every|other|whole|entire) (?:the )?(?:{_PACKAGE}|repo|monorepo|project|codebase)"
    r"|所有|整个|すべての|모든|überall",
    re.I,
)
_FOLDER = r"[`'\"]?(?:\./)?([\w@][\w@.-]*(?:/[\w@.-]+)*)(/\**)?[`'\"]?"
_NAMED = re.compile(
    rf"(?:\b(?:in|for|under|inside|within|im|en|em) (?:the )?|在\s*){_FOLDER}"
    rf"(?: ({_PACKAGE}|folder|directory)\b)?"
    rf"|(?:^|(?<=\s)){_FOLDER}()(?=:\s|\s*(?:では|에서))",
    re.I | re.A,
)
# "Tests go in tests/unit" is about every test, and "Use the helpers in src/db" about every query.
_NO_SCOPE_AFTER = re.compile(
    r"\b(?:put|keep|kept|live|go|goes|store|save|move|place|belong|locate|define|found|write|written|add|create|"
    r"generate|is|are|was|were|be)(?:s|d|ed)?\b|\b(?:the|our|existing|those|same|like|as|see|follow|look|check|read)\b"
    r"|[,;.!?] |[，。；]",  # a later clause speaks only for itself
    re.I,
)


def details_for(text: str, root: Path | None, cwd: str, began_in: str = "") -> dict[str, str]:
    """What a statement's words and folder say of its scope. `cwd` follows an agent's `cd`, so `began_in` counts."""
    if root is None or _WIDER.search(text := text[:MAX_CHARACTERS]):
        return {}
    if named := list(dict.fromkeys(_named(text, root))):
        return {SCOPE: ", ".join(named)}
    if not (folder := folder_in(root, cwd)) or "," in folder:
        return {}
    package = _package_of(root, folder)
    if _THIS_FOLDER.search(text):
        return {SCOPE: folder}
    if (found := _THIS_PACKAGE.search(text)) and (package or found[0].lower() != "here"):
        return {SCOPE: package or folder} if package or not _is_package(root) else {}
    return {SAID_IN: package} if package and _package_of(root, folder_in(root, began_in)) == package else {}


def folder_in(root: Path | None, given: str) -> str:
    """A folder from the root of its checkout. Empty for the root, and for one that is elsewhere, hidden or gone."""
    if not root or not given or "\0" in given or not (path := native_path(given)).is_relative_to(root):
        return ""
    parts = path.relative_to(root).parts
    return "/".join(parts) if os.path.isdir(path) and not any(part.startswith(".") for part in parts) else ""


def _is_package(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _PACKAGE_FILES)


def _package_of(root: Path, folder: str) -> str:
    parts = folder.split("/") if folder else []
    around = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
    return next((one for one in around if _is_package(root / one)), "")


def _named(text: str, root: Path) -> Iterator[str]:
    start = 0  # of the words since the last place
    for found in _NAMED.finditer(text):
        name, slash, noun = found.groups()[:3] if found[1] else found.groups()[3:]
        name, before = name.rstrip("."), text[start : found.start()].lstrip(", ")
        if ".." in name or _NO_SCOPE_AFTER.search(before):
            continue
        if os.path.isdir(root / name) and ("/" in name or slash or noun or _is_package(root / name)):
            start = found.end()
            yield name
        elif noun and "/" not in name:  # "in the api package"
            packages = [path for path in root.glob(f"*/{name}") if path.parent.name != "node_modules"]
            if len(packages) == 1 and _is_package(packages[0]):
                start = found.end()
                yield packages[0].relative_to(root).as_posix()


def of(said: Statement) -> tuple[str, ...]:
    """A stated thought's scope is also the files that were given with it, as opposed to named in it."""
    if places := said.details.get(SCOPE):
        return tuple(places.split(", ")[:MAX_PLACES])
    if not said.files or said.captured or said.kind in ("claim", "danger_zone"):
        return ()
    named = mentions(said.text)[0]
    given = [file.removeprefix("./").rstrip("/") for file in said.files[:MAX_PLACES] if file not in named]
    return () if any(file in ("", ".") or os.path.isabs(file) for file in given) else tuple(given)


def of_thought(thought: Thought) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its scope, and else the packages that it was said in. An agent's echo widens nothing that a person said."""
    lead = thought.lead.body
    described = {said.body.id for said in thought.describing}
    said = [one.body for one in thought.standing or thought.statements if one.body.id in described]
    said = [one for one in said if one.by_user == lead.by_user and BACKS not in one.details] or [lead]
    scope, places = _union(map(of, said)), _union(map(_place, said))
    return scope, () if scope else places


def _union(scopes: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    each = list(scopes)
    return tuple(dict.fromkeys(place for one in each for place in one)) if all(each) else ()


def _place(said: Statement) -> tuple[str, ...]:
    return of(said) or ((said.details[SAID_IN],) if said.details.get(SAID_IN) else ())


def is_file(place: str) -> bool:
    return "*" not in place and "." in place.rpartition("/")[2][1:]


def reaches(newer: Statement, older: Statement) -> bool:
    """Whether one statement speaks of all the places where another holds, and so can end it."""
    new, old = _place(newer), _place(older)
    if new and old and not meets(new, old):
        return False
    # A file is often given only as the place of a change, and so is the folder in which work was done.
    if not of(newer) or all(map(is_file, new)) or older.kind in ("fact", "task"):
        return True
    return bool(old) and all(any(_holds(outer, inner) for outer in new) for inner in old)


def are_apart(one: Statement, other: Statement) -> bool:
    first, second = _place(one), _place(other)
    return bool(first and second) and not meets(first, second)


def may_restate(newer: Statement, older: Statement) -> bool:
    """Two wordings become one thought only if that changes neither's scope."""
    return of(newer) == of(older) or (not of(newer) and not newer.by_user)


def meets(scope: Sequence[str], places: Iterable[str]) -> bool:
    """Whether any file could lie both in a scope and in one of these places. An empty place is the root."""
    return not scope or any(_overlap(one, place) for place in places for one in scope)


def within(scope: Sequence[str], places: Sequence[str]) -> bool:
    return bool(places) and all(any(_holds(one, place) for one in scope) for place in places)


def _holds(outer: str, inner: str) -> bool:
    if "*" not in outer:
        return f"{inner}/".startswith(f"{outer}/")
    # Its own brackets name a route's folder more often than a choice of letters.
    pattern = outer.replace("[", "[[]").replace("**/", "*")
    return any(fnmatchcase(path, pattern) for path in (inner, f"{inner}/"))


def _overlap(one: str, other: str) -> bool:
    if not one or not other or _holds(one, other) or _holds(other, one):
        return True
    if is_file(one) or is_file(other):
        return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")
    folders = [place.partition("*")[0].rpartition("/")[0] if "*" in place else place for place in (one, other)]
    ends = [place.rpartition("*")[2] if "*" in place else "" for place in (one, other)]
    nested = not all(folders) or _holds(folders[0], folders[1]) or _holds(folders[1], folders[0])
    return nested and (ends[0].endswith(ends[1]) or ends[1].endswith(ends[0]))
