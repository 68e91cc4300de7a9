"""The commits that made a file, or some of its lines, through renames."""

import re
from dataclasses import dataclass
from pathlib import Path

from ck_node.machine import git

MAX_COMMITS = 8
MAX_AUTHORS_READ = 500  # commits

_PLAIN = "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color"  # nothing of the checkout's is run
_FORMAT = "--format=%x01%H%x00%P%x00%aN%x00%at%x00%s%x00"
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) (\d+) \d+.*?^filename ([^\n]+)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Commit:
    id: str  # empty for what is not yet committed
    parents: tuple[str, ...]
    author: str
    at: float  # when it was written, which a rebase keeps
    subject: str
    path: str  # of the file then


def commits(root: Path, path: str, lines: tuple[int, int] | None, now: float) -> list[Commit]:
    """The latest first. `lines` are counted in the file as it is on the disk."""
    head = git.ask(root, "rev-parse", "--verify", "--quiet", "HEAD")
    blamed = _blame(root, path, lines) if lines else []
    found: list[Commit] = []
    for commit, (line, then) in list({commit: (line, then) for commit, line, then in blamed}.items())[:MAX_COMMITS]:
        if commit.strip("0"):
            found += _log(root, then, "--no-patch", f"-L{line},{line}:{then}", commit)
    if not lines:
        found = _log(root, path, "--follow", "--name-only", "-z", "--", path)
    is_changed = any(not commit.strip("0") for commit, _, _ in blamed) if lines else _differs(root, path)
    pending = [Commit("", (head,) * bool(head), "", now, "", path)] * (is_changed or not found)
    return [*pending, *sorted({one.id: one for one in found}.values(), key=lambda one: -one.at)][:MAX_COMMITS]


def time_before(root: Path, commit: Commit, path: str = "") -> float:
    """When the commit before it was written, or the one before it that changed `path`; 0 if there is none."""
    before = commit.parents and _log(root, path, "-1", commit.parents[0], "--", *[path] * bool(path))
    return before[0].at if before else 0.0


def follows(root: Path, later: str, commit: Commit) -> bool:
    """`later` may be a peer's word."""
    if not commit.id or not re.fullmatch("[0-9a-f]{7,64}", later):
        return False
    done = git.attempt(root, "merge-base", "--is-ancestor", commit.id, later)
    return bool(done and done.returncode == 0)


def has_had(root: Path, path: str) -> bool:
    return bool(_log(root, path, "-1", "--", path))


def files_ending(root: Path, end: str) -> list[str]:
    found = git.ask(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    named = (path for path in found if f"/{path}".endswith(f"/{end.removeprefix('./')}"))
    return [path for path in named if (root / path).is_file() and not (root / path).is_symlink()]


def authors(root: Path) -> set[str]:
    return set(git.ask(root, "log", *_PLAIN, f"-{MAX_AUTHORS_READ}", "--format=%aN").casefold().split("\n"))


def _differs(root: Path, path: str) -> bool:
    diff = "--literal-pathspecs", "diff", "--no-ext-diff", "--no-textconv", "--name-only", "HEAD", "--", path
    return bool(git.ask(root, *git.without_filters(root), *diff))


def _blame(root: Path, path: str, lines: tuple[int, int]) -> list[tuple[str, str, str]]:
    """Each line's commit, with its number and its file there. Moved and reindented lines keep their origin."""
    options = "--line-porcelain", "--no-textconv", "-w", "-M", "-C", f"-L{lines[0]},{lines[1]}"
    said = git.ask(root, *git.without_filters(root), "-c", "core.quotePath=false", "blame", *options, "--", path)
    return _BLAMED.findall(said)


def _log(root: Path, path: str, *words: str) -> list[Commit]:
    found = []
    for row in git.ask(root, "--literal-pathspecs", "log", *_PLAIN, _FORMAT, f"-{MAX_COMMITS}", *words).split("\x01"):
        if len(fields := row.split("\0", 5)) == 6 and fields[3].isdecimal():
            then = fields[5].strip("\0\n") if "--name-only" in words else ""
            found.append(
                Commit(fields[0], tuple(fields[1].split()), fields[2], float(fields[3]), fields[4], then or path)
            )
    return found
