"""Which files of a checkout belong in its skeleton."""

import os
from pathlib import Path

from ck_retrieval.skeleton.parsing import is_source

MAX_FILES = 10_000
MAX_WALKED_FOLDERS = 5_000

_FOREIGN_FOLDERS = frozenset({"node_modules", "site-packages", "third_party", "vendor"})
_BUILD_FOLDERS = frozenset({"__pycache__", "build", "dist", "target", "venv"})  # git would know them as ignored


def source_files(root: Path, listed: list[str] | None) -> list[str]:
    """Relative paths of the code among the files that git `listed`; without git, among those that a walk finds.

    Beyond the limit the shallowest are kept. A name with control characters could forge a line, and is left out.
    """
    paths = {
        path
        for path in (_walk(root) if listed is None else listed)
        if is_source(path) and path.isprintable() and _FOREIGN_FOLDERS.isdisjoint(path.split("/"))
    }
    return sorted(paths, key=lambda path: (path.count("/"), path))[:MAX_FILES]


def _walk(root: Path) -> list[str]:
    paths: list[str] = []
    for _, (folder, subfolders, names) in zip(range(MAX_WALKED_FOLDERS), os.walk(root), strict=False):
        subfolders[:] = sorted({name for name in subfolders if name[0] != "."} - _FOREIGN_FOLDERS - _BUILD_FOLDERS)
        paths += [Path(folder, name).relative_to(root).as_posix() for name in names if is_source(name)]
    return paths
