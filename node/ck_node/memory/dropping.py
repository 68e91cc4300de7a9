"""Drop folders: what is put into one is imported once it has stopped changing, and then deleted.

The original may hold secrets and forgotten text, so it cannot stay under CK_HOME. Nothing is deleted unless all of it
was imported. A folder exists only once it was asked for, and until then nothing is watched.
"""

import fcntl
import logging
import os
import re
import shutil
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ck_crdt.entries import GLOBAL
from ck_crdt.thoughts import derived_id
from ck_extraction import importers
from ck_extraction.importers import BadImport, Imported
from ck_extraction.importers.formats import JSON_SUFFIXES, MARKDOWN_SUFFIXES, TEXT_SUFFIXES
from ck_node.errors import CkError
from ck_node.home import write_atomically
from ck_node.memory.importing import Importer
from ck_node.memory.loose_files import rewrite
from ck_node.memory.quoting import Forgotten
from ck_node.memory.stating import clean
from ck_node.projects import Project, Projects
from ck_node.store.store import Store
from ck_node.store.write import Write
from ck_node.worker import Worker

log = logging.getLogger(__name__)

LOOK_SECONDS = 2  # what is the same at two looks in a row has stopped changing
MAX_FILES = 2000  # in one dropped folder
MAX_PURGED_BYTES = 16 << 20  # of a waiting file that a forget looks through
ABOUT, NOTE, COGSESSION = "ABOUT-THIS-FOLDER.txt", ".error.txt", ".cogsessions"
_UNFINISHED = ("~", "#", ".tmp", ".swp", ".part", ".partial", ".crdownload", ".download")
_SQLITE = ("-wal", "-shm", "-journal")  # these belong to the database beside them
_ABOUT = """\
ck-node imports what you put in this folder into the memory of {name}, and then DELETES it.
Copy files here. Do not move your only copy.

It takes what `ck-node import` takes: JSON Lines, Markdown, plain text, a folder of ADRs, or another tool's store.
The original is deleted because it may hold secrets, or text that you later forget.
A file that cannot be imported stays, with NAME.error.txt beside it. Correct the file, and it is tried again.
"""

State = tuple[tuple[str, int, int], ...]  # each file's path, size and time of change


class Drops:
    def __init__(self, store: Store, projects: Projects, importer: Importer, person: Callable[[Path | None], str]):
        self._root, self._projects, self._importer, self._person = store.home.drop, projects, importer, person
        self._seen: dict[Path, State] = {}  # at the last look
        self._refused: dict[Path, State] = {}
        self.worker = Worker("drop", self._work)
        store.after_write.append(self._purge)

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

    def refused(self, projects: Iterable[str]) -> list[dict[str, str]]:
        found = []
        for note in sorted(note for project in projects for note in self.folder(project).glob(f"*{NOTE}")):
            with suppress(OSError), note.open(errors="replace") as file:
                if os.path.lexists(path := str(note).removesuffix(NOTE)):
                    found.append({"path": path, "problem": file.readline(1000).strip()})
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
                    state = self._seen[path] = _state(path)
                    settled = state == before.get(path) and any(size for _, size, _ in state)
                    if settled and not (state == self._refused.get(path) and _note(path).exists()):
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
            self._importer.add(project, path, imported, person, lambda *_: None)
            if _state(path) == state:
                _delete(path)
        except BadImport as error:
            place = [error.path.name] * (error.path != path) + [f"line {error.line}"] * bool(error.line)
            self._refuse(path, state, f"{', '.join(place)}: {error.cause}" if place else error.cause)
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
        write_atomically(_note(path), f"{' '.join(clean(cause).split())}\n\n{advice}\n".encode())

    def _purge(self, write: Write) -> None:
        """Empty the lines of waiting and refused files that show what was just forgotten."""
        if not write.erased:
            return
        shows = Forgotten(erased.record.text for erased in write.erased).shown_by
        for path in self._root.glob("*/**/*"):
            with suppress(OSError):
                if path.name != ABOUT and _is_text(path):
                    rewrite(path, lambda text: re.sub(r"[^\r\n]+", lambda at: at[0] * (not shows(at[0])), text))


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
    with suppress(OSError), open(os.open(file, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as opened:
        fcntl.fcntl(opened, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease signals, and SIGIO would end the daemon
        try:
            fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
    return False


def _load(path: Path, state: State) -> Imported:
    """Refuses what could not be deleted afterwards without loss."""
    files = [Path(file) for file, _, _ in state]
    if odd := next((file for file in files if file.is_symlink() or not file.is_file()), None):
        raise BadImport(odd, 0, "is a link or a special file; copy the file itself")
    if len(files) > MAX_FILES:
        raise BadImport(path, 0, f"holds more than {MAX_FILES} files; use `ck-node import`")
    imported = importers.load(path)
    if not imported.notes and not imported.records:
        raise BadImport(path, 0, "holds nothing to import; take it out")
    if path.is_dir():
        for file in files:
            inside = file.relative_to(path)
            if imported.format == "cogsession":
                is_read = any(part == COGSESSION or part.startswith("sess_") for part in (path.name, inside.parts[0]))
            else:
                is_read = len(inside.parts) == 1 and file.suffix.lower() in MARKDOWN_SUFFIXES and file.name[0] != "."
            if not is_read and file.name != ".DS_Store":
                raise BadImport(file, 0, "would be deleted unread; take it out, or use `ck-node import`")
    return imported


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    for file in (path, _note(path), *(Path(f"{path}{ending}") for ending in _SQLITE)):
        file.unlink(missing_ok=True)


def _is_text(path: Path) -> bool:
    """Emptying lines would only damage a database."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_PURGED_BYTES:
        return False
    return path.suffix.lower() in (*MARKDOWN_SUFFIXES, *JSON_SUFFIXES, *TEXT_SUFFIXES, ".csv")
