"""Drop folders: what is put into one is imported once it has stopped changing, and then deleted.

The original may hold secrets, so it goes once all else in it is stored. Any other stays, with a note that says why, and
within the reach of a forget. A folder exists only once it was asked for, and until then nothing is watched.
"""

import logging
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ck_crdt.entries import GLOBAL
from ck_crdt.thoughts import derived_id
from ck_extraction.importers import BadImport, Imported, LeftOut
from ck_node import results
from ck_node.machine.errors import CkError
from ck_node.machine.home import write_atomically
from ck_node.machine.worker import Worker
from ck_node.memory.importing import Importer
from ck_node.memory.loose_files import purge
from ck_node.memory.statements import clean
from ck_node.projects import Project, Projects
from ck_node.store import Store, Write

log = logging.getLogger(__name__)

LOOK_SECONDS = 2  # what is the same at two looks in a row has stopped changing
MAX_FILES = 2000  # in one dropped folder
MAX_PURGED_BYTES = 16 << 20  # of a file that a forget looks through, unless it was imported
MAX_LISTED = 8  # things left out, in one note
MAX_NOTE_CHARACTERS = 4000
ABOUT, NOTE, COGSESSION = "ABOUT-THIS-FOLDER.txt", ".error.txt", ".cogsessions"
_UNFINISHED = ("~", "#", ".tmp", ".swp", ".part", ".partial", ".crdownload", ".download")
_SQLITE = ("-wal", "-shm", "-journal")  # these belong to the database beside them
_IMPORTED = "The rest was imported, so take it out when you like. It is read again if it changes from version "
_ABOUT = """\
ck-node imports what you put in this folder into the memory of {name}, and then DELETES it.
Secrets in it are not stored, and go with it.

It takes what `ck-node import` takes: JSON Lines, Markdown, plain text, a folder of ADRs, or another tool's store.
The original is deleted only if all else in it was stored. Otherwise it stays, with NAME.error.txt beside it, which
says what is wrong or was left out. Correct the file, and it is tried again.
"""

State = tuple[tuple[str, int, int], ...]  # each file's path, size and time of change


class DropFolder:
    def __init__(self, store: Store, projects: Projects, importer: Importer, person: Callable[[Path | None], str]):
        self._root, self._projects, self._importer, self._person = store.home.drop, projects, importer, person
        self._seen: dict[Path, State] = {}  # at the last look
        self._refused: dict[Path, State] = {}
        self._noting = threading.Lock()  # a file and its note change together; taken after the store's
        self.worker = Worker("drop", self._work)

    def folder(self, project: str) -> Path:
        return self._root / _folder_name(project)

    def open(self, project: Project) -> Path:
        folder, watched = self.folder(project.id), self._root.exists()
        self._root.mkdir(0o700, exist_ok=True)
        if not (folder / ABOUT).exists():
            name = "every project" if project.id == GLOBAL else project.name
            write_atomically(folder / ABOUT, _ABOUT.format(name=name).encode(errors="replace"))
        if not watched:  # otherwise an early look would shorten a file's time to settle
            self.worker.wake()
        return folder

    def refused(self, projects: Iterable[str]) -> list[results.Refusal]:
        found: list[results.Refusal] = []
        for note in sorted(note for project in projects for note in self.folder(project).glob(f"*{NOTE}")):
            with suppress(OSError), note.open(encoding="utf-8", errors="replace") as file:
                if os.path.lexists(path := str(note).removesuffix(NOTE)):
                    problem = file.readline(MAX_NOTE_CHARACTERS).strip()
                    found.append({"path": path, "problem": problem, "partly": bool(_imported_version(Path(path)))})
        return found

    def _work(self) -> float | None:
        try:
            folders = set(os.listdir(self._root))
        except FileNotFoundError:
            return None
        before, self._seen = self._seen, {}
        for project in (GLOBAL, *self._projects.opted_in):
            for path in _dropped(self.folder(project)) if _folder_name(project) in folders else ():
                with suppress(FileNotFoundError):  # it was taken away again
                    with self._noting:
                        state = self._seen[path] = _state(path)
                        is_imported = _imported_version(path) == _version(state)
                    settled = state == before.get(path) and any(size for _, size, _ in state)
                    refused = state == self._refused.get(path) and _note(path).exists()
                    if settled and not refused and not is_imported:
                        self._take(self._projects.named(project), path, state)
        self._refused = {path: state for path, state in self._refused.items() if path in self._seen}
        return LOOK_SECONDS

    def _take(self, project: Project, path: Path, state: State) -> None:
        """A crash before the deletion only imports it again, which adds nothing."""
        if self.worker.stopping.is_set() or any(_is_being_written(file) for file, _, _ in state):
            return
        try:
            imported = _load(path, state)
            if _state(path) != state:
                return
            person = self._person(next(iter(self._projects.roots(project)), None))
            result = self._importer.add(project, path, imported, person, lambda *_: None)
            with self._noting:
                if _state(path) != state:
                    return
                if not result.left_out:
                    _delete(path)
                    return
                _note_imported(path, state, _listed(result.left_out, path))
                _purge(path, result.forgotten)
        except BadImport as error:
            place = _place(error.path, error.line, path)
            self._refuse(path, state, f"{place}: {error.cause}" if place else error.cause)
        except (CkError, FileNotFoundError):  # not the file's fault, as with a full disk: the worker tries again
            raise
        except OSError as error:
            self._refuse(path, state, f"it cannot be read or deleted ({error.strerror}); check its rights")
        except Exception as error:
            log.error("a dropped file failed with %s", type(error).__name__)
            self._refuse(path, state, f"internal error ({type(error).__name__}); try `ck-node import` on it")

    def _refuse(self, path: Path, state: State, cause: str) -> None:
        self._refused[path] = state
        advice = "It is tried again when it changes, or when this note is deleted. `ck-node import` takes options."
        write_atomically(_note(path), f"{_one_line(cause)}\n\n{advice}\n".encode())

    def after_write(self, write: Write) -> None:
        if texts := [erased.record.text for erased in write.erased]:
            with self._noting:
                for path in self._root.glob("*/*"):
                    if path.name != ABOUT:
                        _purge(path, texts)


def _purge(path: Path, texts: list[str]) -> None:
    """What remains of an imported file is not imported again: its torn sentences would become thoughts."""
    with suppress(OSError):
        before, version = _state(path), _imported_version(path)
        for file in [path, *path.rglob("*")] if texts and not path.is_symlink() else []:
            with suppress(OSError):
                if file.is_file() and not file.is_symlink() and (version or file.stat().st_size <= MAX_PURGED_BYTES):
                    purge(file, texts, imported=bool(version))
        if version == _version(before) and (after := _state(path)) != before:
            _note_imported(path, after, _note(path).read_text(errors="replace").partition("\n")[0])


def _listed(left_out: list[LeftOut], path: Path) -> str:
    def told(one: LeftOut) -> str:
        place = _place(one.path, one.line, path) + f" and {one.count - 1} more" * (one.count > 1)
        return f"{one.what} ({place})" if place else one.what

    more = [f"and {len(left_out) - MAX_LISTED} more"] * (len(left_out) > MAX_LISTED)
    return _one_line(f"left out: {'; '.join([*map(told, left_out[:MAX_LISTED]), *more])}")


def _place(file: Path, line: int, dropped: Path) -> str:
    return ", ".join([file.name] * (file != dropped) + [f"line {line}"] * bool(line))


def _one_line(cause: str) -> str:
    return " ".join(clean(cause).split())


def _version(state: State) -> str:
    return derived_id(ascii([(Path(file).name, *rest) for file, *rest in state])).hex()[:16]


def _note_imported(path: Path, state: State, left_out: str) -> None:
    """The note is the only record, so that it outlasts the daemon and goes with the file."""
    write_atomically(_note(path), f"{left_out}\n\n{_IMPORTED}{_version(state)}\n".encode())


def _imported_version(path: Path) -> str:
    try:
        return _note(path).read_text(errors="replace").partition(_IMPORTED)[2].strip()
    except OSError:
        return ""


@lru_cache(maxsize=1024)
def _folder_name(project: str) -> str:
    name = re.sub(r"[^\w-]+", "-", project.rpartition("/")[2])[:30].strip("-")
    return "global" if project == GLOBAL else f"{name}-{derived_id(project).hex()[:8]}"


def _note(path: Path) -> Path:
    return path.with_name(path.name[:200] + NOTE)


def _dropped(folder: Path) -> list[Path]:
    """What waits in a folder. A note whose file has gone is deleted."""
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    waiting = [
        folder / name
        for name in sorted(names)
        if name == COGSESSION or not (name == ABOUT or name[0] == "." or name.endswith((NOTE, *_UNFINISHED, *_SQLITE)))
    ]
    for name in {name for name in names if name.endswith(NOTE)} - {_note(path).name for path in waiting}:
        with suppress(OSError):
            (folder / name).unlink()
    return waiting


def _state(path: Path) -> State:
    if path.is_dir() and not path.is_symlink():
        inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        files = sorted(islice(inside, MAX_FILES + 1))
    else:
        files = [path, *(wal for wal in [Path(f"{path}-wal")] if wal.exists() and wal.stat().st_size)]
    return tuple((str(file), (stat := file.lstat()).st_size, stat.st_mtime_ns) for file in files)


def _is_being_written(file: str) -> bool:
    """Linux refuses a read lease on a file that is open for writing. Elsewhere only a pause can be seen."""
    if sys.platform != "linux":
        return False
    import fcntl

    with suppress(OSError), open(os.open(file, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as opened:
        fcntl.fcntl(opened, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease signals, and SIGIO would end the daemon
        try:
            fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
    return False


def _load(path: Path, state: State) -> Imported:
    files = [Path(file) for file, _, _ in state]
    if odd := next((file for file in files if file.is_symlink() or not file.is_file()), None):
        raise BadImport(odd, 0, "is a link or a special file; copy the file itself")
    if len(files) > MAX_FILES:
        raise BadImport(path, 0, f"holds more than {MAX_FILES} files; use `ck-node import`")
    from ck_extraction.importers.formats import load

    imported = load(path)
    if not imported.notes and not imported.records:
        raise BadImport(path, 0, "holds nothing to import; take it out")
    return imported


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    for file in (path, _note(path), *(Path(f"{path}{ending}") for ending in _SQLITE)):
        file.unlink(missing_ok=True)
