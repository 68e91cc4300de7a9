"""Looking at a checkout: whether some paths changed."""

import hashlib
import itertools
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ck_node.claims.proofs import Late, inside
from ck_node.machine import git
from ck_node.machine.errors import CkError
from ck_node.machine.system import is_on_another_drive

MAX_LISTED_FILES = 50_000


def listing(root: Path, folder: str = ".") -> list[str]:
    """The files under a folder that git does not ignore, from the root. Tracked ones may be gone from the disk."""
    if git.top(root):
        return sorted(git.files(root, folder) or [])[:MAX_LISTED_FILES]
    files = (os.path.join(parent, name) for parent, _, names in os.walk(root / folder) for name in names)
    return sorted(Path(file).relative_to(root).as_posix() for file in itertools.islice(files, MAX_LISTED_FILES))


def stamp(root: Path, paths: Iterable[str], quick: bool = False) -> str:
    """Changes whenever one of these files, or a file in one of these folders, does. Raises Late.

    Hooks call it for every claim, so a file costs one system call.
    """
    digest = hashlib.sha256()
    for given in paths:
        found = None if is_on_another_drive(root, given) else version(os.path.join(root, given))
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
