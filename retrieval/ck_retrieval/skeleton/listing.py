"""Which files of a checkout belong in its skeleton."""

import os
import subprocess
from pathlib import Path

from ck_retrieval.skeleton.parsing import is_source

MAX_FILES = 10_000
MAX_WALKED_FOLDERS = 5_000
GIT_SECONDS = 20

_FOREIGN_FOLDERS = frozenset({"node_modules", "site-packages", "third_party", "vendor"})
_BUILD_FOLDERS = frozenset({"__pycache__", "build", "dist", "target", "venv"})  # git would know them as ignored


def source_files(root: Path) -> list[str]:
    """Relative paths of the code that git tracks or would add; without git, of what a walk finds.

    Beyond the limit the shallowest are kept. A name with control characters could forge a line, and is left out.
    """
    listed = _ask_git(root)
    paths = {
        path
        for path in (_walk(root) if listed is None else listed)
        if is_source(path) and path.isprintable() and _FOREIGN_FOLDERS.isdisjoint(path.split("/"))
    }
    return sorted(paths, key=lambda path: (path.count("/"), path))[:MAX_FILES]


def _ask_git(root: Path) -> list[str] | None:
    # fsmonitor names a command, which a repository's own settings must not get us to run.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        result = subprocess.run(command, cwd=root, env=environ, capture_output=True, timeout=GIT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(result.stdout).split("\0")


def _walk(root: Path) -> list[str]:
    paths: list[str] = []
    for _, (folder, subfolders, names) in zip(range(MAX_WALKED_FOLDERS), os.walk(root), strict=False):
        subfolders[:] = sorted({name for name in subfolders if name[0] != "."} - _FOREIGN_FOLDERS - _BUILD_FOLDERS)
        paths += [os.path.relpath(os.path.join(folder, name), root) for name in names if is_source(name)]
    return paths
