"""What ck-node asks git. It only reads, and a checkout's own configuration cannot make it run anything."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class Position:
    branch: str = ""
    commit: str = ""
    dirty: bool = False


def ask(root: Path, *words: str) -> str:
    """Git's answer, or nothing if it has none or is not installed."""
    done = attempt(root, *words)
    return done.stdout.decode(errors="replace").strip() if done and done.returncode == 0 else ""


def attempt(root: Path, *words: str) -> subprocess.CompletedProcess[bytes] | None:
    """None if git did not run to its end."""
    # The daemon may have been started from inside a git hook, whose variables point at one repository.
    environ = {name: value for name, value in os.environ.items() if not re.match("GIT_(DIR|WORK|INDEX|COMMON)", name)}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(root), *words]
    try:
        return subprocess.run(
            command, env=environ, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None


def top(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)


def remote(root: Path) -> str:
    names = ask(root, "remote").split()
    name = "origin" if "origin" in names else min(names, default="")
    return normalise_remote(ask(root, "config", "--get", f"remote.{name}.url")) if name else ""


def normalise_remote(url: str) -> str:
    """`host/path`, the same for SSH and HTTPS, and without credentials. A remote on a disk names no project."""
    if short := re.fullmatch(r"(?:[^@/]+@)?([^:/]{2,}):(?!//)(.+)", url):
        host, path = short.groups()
    else:
        try:
            parts = urlsplit(url)
        except ValueError:
            return ""
        host, path = parts.hostname or "", parts.path
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower() if host else ""


def root_commit(root: Path) -> str:
    if ask(root, "rev-parse", "--is-shallow-repository") == "true":
        return ""  # its oldest commit is not the root
    return min(ask(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD").split(), default="")


def main_checkout(root: Path) -> Path:
    """The checkout that a worktree belongs to."""
    common = ask(root, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return Path(common).parent if common.endswith("/.git") else root


def position(root: Path) -> Position:
    lines = ask(root, "status", "--porcelain=v2", "--branch", "--untracked-files=no", "--ignore-submodules").split("\n")
    said = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# branch."))
    branch, commit = (said.get(f"branch.{name}", "") for name in ("head", "oid"))
    dirty = any(line and not line.startswith("#") for line in lines)
    return Position("" if branch == "(detached)" else branch, "" if commit == "(initial)" else commit[:12], dirty)


def commit_time(root: Path, commit: str) -> float | None:
    said = ask(
        root, "show", "--no-patch", "--no-show-signature", "--format=%ct", "--end-of-options", f"{commit}^{{commit}}"
    )
    return float(said) if said.isdecimal() else None
