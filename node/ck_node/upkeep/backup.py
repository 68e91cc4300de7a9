"""A backup is a tar file of all in CK_HOME that cannot be rebuilt, with a manifest of hashes. It holds the keys."""

import hashlib
import io
import json
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ck_node import __version__
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home, make_private, patiently
from ck_node.store import Store, count_rows

MANIFEST = "ck-node-backup.json"
# Rebuilt by a start, or tied to this installation and its agents' settings.
LEFT_OUT = {
    "index",
    "logs",
    "digests",
    "journals",
    "spool",
    "bin",
    "wiring",
    "set-aside",
    "drop",
    "edits",
    "uninstalled",
}


def backed_up(home: Home) -> list[Path]:
    """The files and folders of CK_HOME that a backup holds and a restore replaces."""
    found = home.root.iterdir()
    return sorted(path for path in found if path.name not in LEFT_OUT and not path.name.startswith((".", "daemon.")))


def create(store: Store, target: Path) -> int:
    """Write a backup, and read it back. Returns the number of rows that it holds."""
    home = store.home
    if target.is_relative_to(home.root.resolve()):
        raise CkError(f"a backup inside {home.root} would be lost with it; name a file elsewhere")
    if target.exists() and not _is_backup(target):
        raise CkError(f"{target} exists and is no backup; name another file")
    if not target.parent.is_dir():
        raise CkError(f"the folder {target.parent} does not exist; create it, or name another file")
    store.scrub()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        # On Windows a link to a file that the store has open may outlast this. The next scrub removes what is left.
        with (
            store.keeping_copy(),
            tempfile.TemporaryDirectory(prefix=".backup-", dir=home.root, ignore_cleanup_errors=True) as name,
        ):
            folder = Path(name)
            with store.transaction():
                for path in backed_up(home):
                    if path == home.store:
                        store.checkpoint(folder / path.name)
                    elif path.is_dir():
                        shutil.copytree(path, folder / path.name, copy_function=shutil.copy)
                    else:
                        shutil.copy(path, folder)
            rows = count_rows(folder / home.store.name)
            _pack(folder, draft)
        for _ in _checked_members(draft, None):
            pass
        patiently(draft.replace, target)
    finally:
        draft.unlink(missing_ok=True)
    return rows


def _pack(folder: Path, target: Path) -> None:
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    hashes = {}
    for name, path in files.items():
        with path.open("rb") as file:
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    manifest = json.dumps({"version": __version__, "files": hashes}).encode()
    with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        make_private(target)
        with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
            first = tarfile.TarInfo(MANIFEST)
            first.size = len(manifest)
            archive.addfile(first, io.BytesIO(manifest))
            for name, path in files.items():
                archive.add(path, name)
        file.flush()
        os.fsync(file.fileno())


def _is_backup(path: Path) -> bool:
    try:
        with tarfile.open(path, "r:") as archive:  # guessing at a compression can take minutes on a large file
            first = archive.next()
            return first is not None and first.name == MANIFEST
    except (tarfile.TarError, OSError):
        return False


def unpack(source: Path, folder: Path) -> None:
    """Extract a backup, checking every file and then every row."""
    if not source.is_file() or not _is_backup(source):
        raise CkError(f"{source} is no backup; name a file that `ck-node backup` wrote")
    names = set(_checked_members(source, folder))
    if not {"identity.json", "store/FORMAT"} <= names:
        raise CkError(f"{source} holds no node; use another backup")
    count_rows(folder / "store")


def _checked_members(source: Path, into: Path | None) -> Iterator[str]:
    """Only plain files that the manifest lists are written, and only under `into`."""
    try:
        with tarfile.open(source, "r:") as archive:
            expected = json.load(archive.extractfile(MANIFEST) or io.BytesIO())["files"]
            for name, wanted in expected.items():
                member = archive.getmember(name)
                data = archive.extractfile(member) if member.isfile() else None
                if not data or Path(name).anchor or ".." in Path(name).parts:
                    raise ValueError(f"{name} is no plain file")
                if hashlib.file_digest(data, "sha256").hexdigest() != wanted:  # type: ignore[call-overload]
                    raise ValueError(f"{name} has changed")
                if into:
                    (into / name).parent.mkdir(0o700, parents=True, exist_ok=True)
                    data.seek(0)
                    with open(os.open(into / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy:
                        shutil.copyfileobj(data, copy)
                        copy.flush()
                        os.fsync(copy.fileno())
                yield name
    except (tarfile.TarError, EOFError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise CkError(f"the backup {source} is damaged ({error}); use another") from error
