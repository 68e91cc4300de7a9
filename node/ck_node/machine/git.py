"""What ck-node asks git. It only reads, and a checkout's own configuration cannot make it run anything."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 5
LISTING_SECONDS = 20
_EMPTY = "CK_GIT_EMPTY"  # a variable, since `-c` cannot name a key that holds "="


@dataclass(frozen=True)
class Position:
    branch: str = ""
    commit: str = ""
    dirty: bool = False


def ask(root: Path, *words: str) -> str:
    """Git's answer, or nothing if it has none or is not installed."""
    done = attempt(root, *words)
    return done.stdout.decode(errors="replace").strip() if done and done.returncode == 0 else ""


def attempt(root: Path, *words: str, seconds: float = TIMEOUT_SECONDS) -> subprocess.CompletedProcess[bytes] | None:
    """None if git did not run to its end."""
    # The daemon may have been started from inside a git hook, whose variables point at one repository.
    environ = {name: value for name, value in os.environ.items() if not re.match("GIT_(DIR|WORK|INDEX|COMMON)", name)}
    environ[_EMPTY] = ""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(root), *words]
    try:
        # Linux shares out the cores by session, and in the daemon's, git would use up the next hook's share.
        return subprocess.run(
            command, env=environ, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, start_new_session=True
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None


def top(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if _marks_a_root(parent / ".git")), None)


def _marks_a_root(path: Path) -> bool:
    """An empty `.git` makes no repository, for git either. One that cannot be read does, so that it stays apart."""
    try:
        with os.scandir(path) as entries:
            return any(entries)
    except OSError:
        return os.path.exists(path)


def superproject(root: Path) -> Path | None:
    """The checkout that this one is a submodule of. A repository that merely lies inside another has none."""
    if root == root.parent or not (outer := top(root.parent)) or not os.path.isfile(outer / ".gitmodules"):
        return None
    place = root.relative_to(outer).as_posix()
    declared = ask(outer, "config", "--null", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    is_gitlink = ask(outer, "--literal-pathspecs", "ls-files", "--stage", "--", place).startswith("160000 ")
    return outer if is_gitlink and f"\n{place}\0" in declared else None


def files(root: Path, folder: str = ".") -> list[str] | None:
    """Those under a folder that git tracks or would add, from the root. None if git does not answer."""
    done = attempt(
        root, "--literal-pathspecs", "ls-files", "-zco", "--exclude-standard", "--", folder, seconds=LISTING_SECONDS
    )
    return list(filter(None, os.fsdecode(done.stdout).split("\0"))) if done and done.returncode == 0 else None


def root_commit(root: Path) -> str:
    if ask(root, "rev-parse", "--is-shallow-repository") == "true":
        return ""  # its oldest commit is not the root
    return min(ask(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD").split(), default="")


def has_commit(root: Path, commit: str) -> bool:
    """True also if git does not answer, which says nothing against it.

    A history that began here does not take up another by fetching it, so there a local branch must have the commit.
    """
    if began_with(root) not in ("", commit):
        done = attempt(root, "branch", "--format=%(objectname)", f"--contains={commit}")
        return done is None or bool(done.stdout)
    done = attempt(root, "cat-file", "-e", "--end-of-options", f"{commit}^{{commit}}")
    return done is None or done.returncode == 0


def began_with(root: Path) -> str:
    """The first commit of a repository whose history was made here, not cloned. It starts no process."""
    with suppress(OSError), (common_folder(root) / "logs/HEAD").open(errors="replace") as reflog:
        if made := re.match(r"0+ (\w+) [^\t]*\tcommit \(initial\)", reflog.readline()):
            return made[1]
    return ""


def main_checkout(root: Path) -> Path:
    """The checkout that a worktree belongs to."""
    common = ask(root, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return Path(common).parent if common.endswith("/.git") else root


def position(root: Path) -> Position:
    status = "status", "--porcelain=v2", "--branch", "--untracked-files=no", "--ignore-submodules"
    lines = ask(root, *without_filters(root), *status).split("\n")
    said = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# branch."))
    branch, commit = (said.get(f"branch.{name}", "") for name in ("head", "oid"))
    dirty = any(line and not line.startswith("#") for line in lines)
    return Position("" if branch == "(detached)" else branch, "" if commit == "(initial)" else commit[:12], dirty)


def own_folder(root: Path) -> Path:
    """Where a checkout's HEAD and index are. It starts no process, so a hook may ask."""
    with suppress(OSError, ValueError):
        if (root / ".git").is_file():
            return root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()
    return root / ".git"


def common_folder(root: Path) -> Path:
    """Where its refs are, which all the worktrees of a repository share. It starts no process either."""
    own = own_folder(root)
    with suppress(OSError, ValueError):
        return Path(os.path.normpath(own / os.fsdecode((own / "commondir").read_bytes()).strip()))
    return own


def branch(root: Path) -> str:
    """Empty if HEAD is detached. It starts no process either."""
    with suppress(OSError, ValueError):
        head = (own_folder(root) / "HEAD").read_bytes().decode(errors="replace").strip()
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else ""
    return ""


def changed_files(root: Path) -> list[str]:
    """Since the branch left the trunk, committed or not."""
    trunks = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
    known = ask(root, "for-each-ref", "--format=%(objectname)", *trunks).split()
    base = (known and ask(root, "merge-base", "HEAD", *known)) or "HEAD"
    return changed_since(root, base) or []


def changed_since(root: Path, commit: str) -> list[str] | None:
    """The tracked files that differ from a commit, staged or not. None if git does not answer."""
    staged = differing(root, commit, "--cached", "--name-only", "--no-renames")
    unstaged = _listed(root, "ls-files", "-z", "--modified")
    return None if staged is None or unstaged is None else sorted({*staged, *unstaged})


def differing(root: Path, commit: str, *options: str) -> list[str] | None:
    """What `git diff -z` lists against a commit. On disk, a file that was merely touched counts as changed.

    To tell those apart `git diff` would lock the index, optional locks or not, and the user's own git would fail.
    """
    return _listed(
        root, "-c", "diff.autoRefreshIndex=false", "diff", "-z", "--ignore-submodules", *options, commit, "--"
    )


def _listed(root: Path, *words: str) -> list[str] | None:
    alone = "-c", "core.preloadIndex=false"  # or in a large checkout twenty threads leave no core for the next hook
    done = attempt(root, *without_filters(root), *alone, *words, seconds=LISTING_SECONDS)
    return list(filter(None, os.fsdecode(done.stdout).split("\0"))) if done and done.returncode == 0 else None


def without_filters(root: Path) -> list[str]:
    """Options for a command that compares files with the index, which would otherwise run each file's clean filter."""
    keys = ask(root, "config", "--null", "--name-only", "--get-regexp", r"^filter\.").split("\0")
    drivers = {key.rpartition(".")[0] for key in keys if key}
    return [f"--config-env={driver}.{key}={_EMPTY}" for driver in drivers for key in ("clean", "process", "required")]


def commit_time(root: Path, commit: str) -> float | None:
    said = ask(
        root, "show", "--no-patch", "--no-show-signature", "--format=%ct", "--end-of-options", f"{commit}^{{commit}}"
    )
    return float(said) if said.isdecimal() else None
