"""ck-node changes no file that git tracks."""

import os
from pathlib import Path

from ck_node.machine import git


def tracked(path: Path) -> bool:
    """Whether git tracks the file, as it does where settings are links into a repository of dotfiles."""
    target = Path(os.path.realpath(path))
    folder = next(folder for folder in target.parents if folder.is_dir())
    return bool(git.ask(folder, "--literal-pathspecs", "ls-files", "--", target.relative_to(folder).as_posix()))
