"""Reads and writes the user's files: byte for byte, atomically, through symbolic links, and all or none."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ck_node.machine.errors import CkError
from ck_node.machine.home import patiently


def read(path: Path) -> str | None:
    """The file's text with its line ends as they are, or None if there is no such file."""
    try:
        return path.read_bytes().decode()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise CkError(f"{path} is not UTF-8 text; fix it or move it away, then try again") from None
    except OSError as error:
        raise CkError(f"cannot read {path} ({error.strerror}); check its permissions, then try again") from None


def write(path: Path, text: str | None, mode: int | None = None) -> None:
    """Replace the file, keeping its mode unless one is given; None removes it. A new file is its owner's alone."""
    target = Path(os.path.realpath(path))
    if text is None:
        target.unlink(missing_ok=True)
        return
    if mode is None:
        mode = target.stat().st_mode & 0o777 if target.exists() else 0o600
    for folder in reversed(missing_folders(target)):
        folder.mkdir(0o700, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        patiently(draft.replace, target)
    finally:
        draft.unlink(missing_ok=True)


def write_all(texts: Mapping[Path, str | None]) -> None:
    """Write the files in order. If one fails, put the earlier ones back."""
    before = {path: read(path) for path in texts}
    folders = [folder for path in texts for folder in missing_folders(path)]
    done: list[Path] = []
    for path, text in texts.items():
        try:
            write(path, text)
        except OSError as error:
            for written in reversed(done):
                with suppress(OSError):
                    write(written, before[written])
            remove_empty(folders)
            raise CkError(f"cannot write {path} ({error.strerror}), so nothing was changed; fix it and retry") from None
        done.append(path)


def missing_folders(path: Path) -> list[Path]:
    """The folders that writing the file would create, deepest first."""
    return [folder for folder in path.parents if not folder.exists()]


def remove_empty(folders: list[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
