"""Asking a checkout about names (`names.py`): where each is, now or at a commit, and what became of one that is not."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from ck_node.claims import checkout, manifests
from ck_node.claims.names import DEPENDENCY, FILE, SYMBOL, TYPE, VALUE, is_symbol
from ck_node.claims.proofs import MAX_FILE_BYTES, has_word
from ck_node.machine import git
from ck_node.machine.merges import NoAnswer
from ck_node.machine.priority import give_way

SEARCH_SECONDS = 60
PATTERNS_AT_ONCE = 200
MAX_MANIFESTS = 300  # the nearest to the root
MAX_RENAMES = 8  # of one file
MAX_VERSIONS = 30  # of a file, the latest, among which the last with a name is looked for
_DECLARES = "(class|interface|struct|enum|trait|type|record|object|protocol|module|function|const) "
_NOT_CODE = tuple(
    f":(exclude)*{end}" for end in (".md", ".mdx", ".rst", ".txt", ".jsonl", ".log", ".lock", "-lock.*", "go.sum")
)


def is_at(root: Path, name: str, place: str) -> bool:
    """It costs one system call unless the file has changed, so a hook may ask."""
    path = os.path.join(root, place)
    return os.path.lexists(path) if name[0] == FILE else _file_holds(path, checkout.version(path), name)


@lru_cache(maxsize=16_384)
def _file_holds(path: str, _version: object, name: str) -> bool:
    try:
        file = Path(path)
        return file.is_file() and (file.stat().st_size > MAX_FILE_BYTES or _holds(path, file.read_bytes(), name))
    except OSError:
        return False


def _holds(path: str, data: bytes, name: str) -> bool:
    if name[0] == SYMBOL:
        return has_word(data, name[1:])
    if name[0] == TYPE:
        return re.search(rf"\b{_DECLARES}{name[1:]}\b".encode(), data) is not None
    if name[0] == VALUE:
        return _assignment(name).search(data.decode(errors="replace")) is not None
    declared = manifests.declared(path, data)
    return declared is None or name in _as_names(declared)


def _as_names(declared: dict[str, str]) -> Iterator[str]:
    for package, version in declared.items():
        parts = version.split(".") if version else []
        yield DEPENDENCY + package
        yield from (f"{DEPENDENCY}{package}@{'.'.join(parts[:count])}" for count in range(1, len(parts) + 1))


@lru_cache(maxsize=4096)
def _assignment(name: str) -> re.Pattern[str]:
    """`page size=50` is met by `DEFAULT_PAGE_SIZE = 50`, `pageSize: int = 50` and `"page-size": env("N", 50)`."""
    key, _, value = name[1:].partition("=")
    words = "[_.-]?".join(map(re.escape, re.split("[ _-]", key)))
    left = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    given = rf"(?<![\w.])(?i:{re.escape(value)})(?!\.?[0-9_])(?![A-Za-z]{{3}})"
    return re.compile(rf"{left}(?i:{words})(?:[_A-Z]\w{{0,20}})?[\"']? *[:=](?!=)[^\n;]{{0,60}}?{given * bool(value)}")


class Witness:
    """The files on disk, or with `commit` those of that commit. Any method may raise NoAnswer."""

    def __init__(self, root: Path, commit: str = "") -> None:
        self._root, self._commit, self._in_git = root, commit, bool(git.top(root))

    def find(self, names: Collection[str], among: Sequence[str] = ()) -> dict[str, str]:
        """A file for each name that is there. Code is searched only `among` some files, if any are given."""
        files, symbols, types, values, packages = (
            [n for n in names if n[0] == sort] for sort in (FILE, SYMBOL, TYPE, VALUE, DEPENDENCY)
        )
        found = self._files(files) if files else {}
        for path, word in self._search(("-Fwo",), [name[1:] for name in symbols], among):
            found.setdefault(SYMBOL + word, path)
        for path, words in self._search(("-Ewo",), [_DECLARES + name[1:] for name in types], among):
            found.setdefault(TYPE + words.split()[-1], path)
        keys = {"[_.-]?".join(re.split("[ _-]", name[1:].partition("=")[0])): name for name in values}
        patterns = [f"{key}[A-Za-z_]*[\"']? *[:=]" for key in keys]
        by_value: dict[str, list[str]] = {}
        for name in values:
            by_value.setdefault(name.partition("=")[2].lower(), []).append(name)
        for path, line in self._search(("-Ei",), ["|".join(patterns)] if patterns else [], among):
            lowered = line[:500].lower()
            for name in (name for value, named in by_value.items() if value in lowered for name in named):
                if name not in found and _assignment(name).search(line[:500]):
                    found[name] = path
        return found | {name: self._dependencies[name] for name in packages if name in self._dependencies}

    def may_still_hold(self, name: str, place: str) -> bool:
        """Of a name that is nowhere. "We use Redis" outlives a change from `redis` to `ioredis`.

        Plain words may have met a value by chance, so only another value in the same file speaks against them.
        """
        word = name[1:]
        if name[0] == VALUE and not is_symbol(key := word.partition("=")[0]):
            return not is_at(self._root, f"{VALUE}{key}=", place)
        if name[0] == TYPE:  # it may now come from a library
            return any(self._search(("-Fwo", "-m1"), [word]))
        if name[0] != DEPENDENCY or "@" in word[1:]:
            return False
        return any(word in other[1:] for other in self._dependencies) or any(self._search(("-Fwoi", "-m1"), [word]))

    def renamed(self, place: str) -> str:
        """Where a file that is gone went, by git's own detection of renames; empty if nowhere."""
        for _ in range(MAX_RENAMES if self._in_git else 0):
            if self._in_head(place):  # it went since the last commit
                namesakes = [new for new in self._untracked if os.path.basename(new) == os.path.basename(place)]
                place = self._staged_renames.get(place) or (namesakes[0] if len(namesakes) == 1 else "")
            elif commit := self._ask(
                "log", "-1", "--format=%H", "--no-renames", "--diff-filter=D", "HEAD", "--", place
            ):
                place = _renames_in(self._root, commit.strip().decode()).get(place, "")
            else:
                return ""
            if not place or os.path.lexists(self._root / place):
                return place
        return ""

    def removal(self, name: str, place: str) -> str | None:
        """The commit that took a name from a file, or "" if that is not committed yet.

        None if HEAD's history never had it there: it is another branch's, or was never committed.
        """
        if not self._in_git:
            return ""
        if not git.ask(self._root, "rev-parse", "--verify", "HEAD"):
            return None
        if self._was_at(name, place, "HEAD"):
            return ""
        picked = ["-S", name[1:]] if name[0] in (SYMBOL, TYPE) else ["--diff-filter=D"] if name[0] == FILE else []
        if name[0] in (VALUE, DEPENDENCY):
            longest = max(re.split("[^A-Za-z0-9]", re.split("=|(?<=..)@", name)[0][1:]), key=len)
            picked = ["-i", "-G", longest]
        log = "log", f"-{MAX_VERSIONS}", "--format=%H", "--no-renames", "--no-textconv", "--no-ext-diff", *picked
        commits = self._ask(*log, "HEAD", "--", place).decode().split()
        return next((commit for commit in commits if self._was_at(name, place, f"{commit}^")), None)

    def changed_since(self, commit: str) -> set[str] | None:
        """The files that differ from a commit, or are new. None if that cannot be told."""
        changed = git.changed_since(self._root, commit) if commit else None
        return None if changed is None else {*changed, *self._untracked}

    def _was_at(self, name: str, place: str, commit: str) -> bool:
        done = git.attempt(self._root, "cat-file", "-t" if name[0] == FILE else "blob", f"{commit}:{place}")
        if done is None:
            raise NoAnswer
        return done.returncode == 0 and (name[0] == FILE or _holds(place, done.stdout, name))

    def _in_head(self, place: str) -> bool:
        return self._was_at(FILE, place, "HEAD")

    def _files(self, names: Iterable[str]) -> dict[str, str]:
        """People name a file by the end of its path."""
        by_last: dict[str, list[str]] = {}
        for name in names:
            by_last.setdefault(name[1:].rpartition("/")[2], []).append(name)
        found: dict[str, str] = {}
        for path in _giving_way(self._paths):
            for name in by_last.get(path.rpartition("/")[2], ()):
                if f"/{path}".endswith(f"/{name[1:]}") and (self._commit or os.path.lexists(self._root / path)):
                    found[name] = min(found.get(name, path), path, key=len)
        return found

    def _search(
        self, options: Sequence[str], patterns: Sequence[str], among: Sequence[str] = ()
    ) -> Iterator[tuple[str, str]]:
        """(file, what matched) in code."""
        where = () if self._commit else ("--untracked",) if self._in_git else ("--no-index", "--exclude-standard")
        plain = "-Iz", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "--threads=1"
        paths = *([f":(literal){path}" for path in among] or ["."]), *_NOT_CODE
        for start in range(0, len(patterns), PATTERNS_AT_ONCE):
            given = [part for pattern in patterns[start : start + PATTERNS_AT_ONCE] for part in ("-e", pattern)]
            words = "grep", *options, *plain, *where, *given, *[self._commit] * bool(self._commit), "--", *paths
            if (done := git.attempt(self._root, *words, seconds=SEARCH_SECONDS)) is None or done.returncode > 1:
                raise NoAnswer
            for found in re.finditer("([^\0\n]+)\0([^\n]+)", done.stdout.decode(errors="replace")):
                give_way()
                yield found[1].removeprefix(f"{self._commit}:" * bool(self._commit)), found[2]

    @cached_property
    def _paths(self) -> list[str]:
        if self._commit:
            return os.fsdecode(self._ask("ls-tree", "-rz", "--name-only", self._commit)).split("\0")
        if (found := git.files(self._root) if self._in_git else checkout.listing(self._root)) is None:
            raise NoAnswer
        return found

    @cached_property
    def _untracked(self) -> list[str]:
        return list(filter(None, os.fsdecode(self._ask("ls-files", "-zo", "--exclude-standard")).split("\0")))

    @cached_property
    def _staged_renames(self) -> dict[str, str]:
        listed = git.differing(self._root, "HEAD", "--name-status", "--find-renames", "--diff-filter=R") or []
        return dict(zip(listed[1::3], listed[2::3], strict=True))

    @cached_property
    def _dependencies(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for path in sorted(filter(manifests.is_manifest, _giving_way(self._paths)), key=len)[:MAX_MANIFESTS]:
            give_way()
            file = self._root / path
            if self._commit:
                data = self._ask("cat-file", "blob", f"{self._commit}:{path}")
            else:
                data = file.read_bytes() if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES else b""
            found = dict.fromkeys(_as_names(manifests.declared(path, data) or {}), path) | found
        return found

    def _ask(self, *words: str) -> bytes:
        return _ask(self._root, *words)


def _giving_way(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        give_way()
        yield path


def _ask(root: Path, *words: str) -> bytes:
    done = git.attempt(root, "--literal-pathspecs", "-c", "log.showSignature=false", *words, seconds=SEARCH_SECONDS)
    if done is None:
        raise NoAnswer
    return done.stdout


@lru_cache(maxsize=64)
def _renames_in(root: Path, commit: str) -> dict[str, str]:
    shown = _ask(root, "show", "-z", "--format=", "--name-status", "--find-renames", "--diff-filter=R", commit, "--")
    listed = os.fsdecode(shown).split("\0")
    return dict(zip(listed[1::3], listed[2::3], strict=False))
