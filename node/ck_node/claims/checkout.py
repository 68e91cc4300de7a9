"""Looking at a checkout: whether some paths changed, and where a file or a symbol is, now or at a commit."""

import hashlib
import itertools
import os
import re
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ck_node import git
from ck_node.claims.proofs import Late, inside
from ck_node.errors import CkError

MAX_LISTED_FILES = 50_000
SYMBOLS_AT_ONCE = 200
_PROSE = tuple(f":(exclude)*.{suffix}" for suffix in ("md", "mdx", "rst", "txt", "jsonl", "log"))


def listing(root: Path, folder: str = ".") -> list[str]:
    """The files under a folder that git does not ignore, from the root. Tracked ones may be gone from the disk."""
    if git.top(root):
        said = git.ask(root, "--literal-pathspecs", "ls-files", "-zco", "--exclude-standard", "--", folder)
        return sorted(filter(None, said.split("\0")))[:MAX_LISTED_FILES]
    files = (os.path.join(parent, name) for parent, _, names in os.walk(root / folder) for name in names)
    return sorted(os.path.relpath(file, root) for file in itertools.islice(files, MAX_LISTED_FILES))


def stamp(root: Path, paths: Iterable[str], quick: bool = False) -> str:
    """Changes whenever one of these files, or a file in one of these folders, does. Raises Late.

    Hooks call it for every claim, so a file costs one system call.
    """
    digest = hashlib.sha256()
    for given in paths:
        found = version(os.path.join(root, given))
        digest.update(ascii((given, found)).encode())
        if found and stat.S_ISDIR(found[0]):
            if quick:
                raise Late
            with suppress(CkError):
                for name in listing(root, str(inside(root, given))):
                    digest.update(ascii((name, version(os.path.join(root, name)))).encode())
    return digest.hexdigest()[:32]


def version(path: str | Path) -> tuple[int, ...] | None:
    """It starts with the mode. A folder's holds no more, since even an ignored file moves its times."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def find_files(root: Path, names: Iterable[str], commit: str = "") -> dict[str, str]:
    """The path of each name that is a file, or the end of one's path, as people name files in conversation."""
    wanted = {name for name in names if not os.path.isabs(name) and ".." not in name.split("/")}
    found = {} if commit else {name: name for name in wanted if os.path.lexists(root / name)}
    if wanted := wanted - set(found):
        paths = git.ask(root, "ls-tree", "-rz", "--name-only", commit).split("\0") if commit else listing(root)
        for path in paths:
            parts = path.split("/")
            for name in wanted.intersection("/".join(parts[start:]) for start in range(len(parts))):
                if commit or os.path.lexists(root / path):
                    found.setdefault(name, path)
    return found


def find_symbols(root: Path, words: Sequence[str], commit: str = "") -> dict[str, str] | None:
    """A file of code that holds each word. None if git did not answer, which says nothing about them."""
    scope = () if commit else ("--untracked",) if git.top(root) else ("--no-index", "--exclude-standard")
    found: dict[str, str] = {}
    for start in range(0, len(words), SYMBOLS_AT_ONCE):
        patterns = [part for word in words[start : start + SYMBOLS_AT_ONCE] for part in ("-e", word)]
        options = ("-IFwoz", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", *scope)
        done = git.attempt(root, "grep", *options, *patterns, *[commit] * bool(commit), "--", ".", *_PROSE)
        if done is None or done.returncode > 1:
            return None
        for path, word in re.findall("([^\0\n]+)\0([^\n]+)", done.stdout.decode(errors="replace")):
            found.setdefault(word, path.removeprefix(f"{commit}:"))
    return found
