"""Which project a folder belongs to, whether it is opted in, its aliases, and the audience of its writes."""

import json
import os
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ck_crdt.entries import CIRCLE, GLOBAL, LOCAL, ME, Draft, Space, narrowest
from ck_crdt.thoughts import Setting
from ck_crdt.view import settings as latest_settings
from ck_node.machine import git, settings
from ck_node.machine.errors import CkError
from ck_node.machine.home import write_atomically
from ck_node.projects.remotes import Remote, remote_of, usual_name
from ck_node.store import SETTINGS, Store, Write
from ck_node.store.codec import MAX_NAME_BYTES

AUDIENCE, ROOT_COMMIT, ALIAS = "audience", "root", "alias:"  # names of replicated settings
BEGUN, SHALLOW = "begun here", "shallow clone"  # the second has a history, but no root commit to know it by
RECHECK_SECONDS = 60  # how long git's answers are trusted while its configuration is unchanged
MAX_CACHED_CHECKOUTS = 1000
_NOTHING_SAVED: dict[str, Any] = {"projects": {}, "checkouts": {}, "local": []}


@dataclass(frozen=True)
class Project:
    id: str
    root: Path | None  # the checkout that the caller is in
    on: bool
    ids: tuple[str, ...]  # its own id, then its aliases
    audience: str  # where its writes go
    private: bool = False  # they are marked as meant for no team, now or later
    changed_to: str = ""  # what this checkout has become, while that keeps its writes from the project's team

    def kept_private(self) -> "Project":
        return replace(self, audience=narrowest(self.audience, ME), private=True)

    @property
    def name(self) -> str:
        if self.id == GLOBAL:
            return "global"
        return self.root.name if self.root and self.id.startswith("commit:") else self.id.rpartition("/")[2]

    @property
    def readable(self) -> tuple[str, ...]:
        """What recall reads."""
        return self.ids if GLOBAL in self.ids else (*self.ids, GLOBAL)

    def require_on(self) -> "Project":
        if not self.on:
            raise CkError(f"{self.root} is not opted in to ck-node; run `ck-node init` there")
        return self


@dataclass(frozen=True)
class _Checkout:
    identity: str
    root_commit: str
    version: object
    checked: float
    remote: Remote
    superproject: Path | None
    origin: str  # BEGUN, SHALLOW or nothing

    def is_named(self, name: str) -> bool:
        """In any spelling of its remote. An identity that the user chose has only one."""
        spellings = self.remote if self.identity == self.remote.name else ()
        return name == self.identity or bool(name and not {name, usual_name(name)}.isdisjoint(spellings))


class Projects:
    """Opt-ins are a file beside the store, so that they outlive its loss."""

    def __init__(self, store: Store) -> None:
        self._store, self._path = store, store.home.checkouts
        self._lock = threading.RLock()
        try:
            saved = json.loads(self._path.read_bytes()) if self._path.exists() else _NOTHING_SAVED
            self.opted_in: dict[str, float] = saved["projects"]  # by id: since when
            self.checkouts: dict[str, dict[str, Any]] = saved["checkouts"]  # by root: its project, and how it was told
            self.local = set(saved["local"])  # projects whose writes stay on this machine
            self._nested = set(saved.get("nested", ()))  # roots of other repositories inside a checkout
        except (ValueError, KeyError, TypeError) as error:
            raise CkError(f"{self._path} is damaged; delete it and run `ck-node init` in each project") from error
        self.versions: Counter[str] = Counter()  # by id: rises whenever the project's memory changes
        self._used: set[str] = set()  # those whose heat has changed since their version last rose
        self._seen: dict[Path, _Checkout] = {}
        self._mine: set[tuple[str, str]] = set()  # (project, name) of the settings that I have written myself
        self._settings = {project: self._read_settings(project) for project in store.entry_set.projects}

    def _read_settings(self, project: str) -> dict[str, Setting]:
        entries = self._store.entry_set.concerning(project, SETTINGS)
        devices = self._store.circles[ME].members
        mine = latest_settings(entry for entry in entries if entry.author in devices)
        others = {key for key in self._mine if key[0] != project}
        self._mine = others | {(project, name) for name, setting in mine.items() if setting.value}
        # Only my own devices may say where my writes go.
        found = latest_settings(e for e in entries if e.space.audience == ME or getattr(e.body, "name", "") != AUDIENCE)
        # The root commit decides whether a teammate's link is followed, so what I saw myself comes first.
        return found | {name: setting for name, setting in mine.items() if name == ROOT_COMMIT}

    def after_write(self, write: Write) -> None:
        (self._used if write.only_use else self.versions).update(write.projects)
        changed = {e.space.project for e in (*write.change.added, *write.change.set_aside) if e.type == "setting"}
        if changed - {CIRCLE}:
            self._settings = self._settings | {project: self._read_settings(project) for project in changed - {CIRCLE}}

    def count_use(self) -> None:
        """Raise the versions of the projects that were used. Doing so at each use would rebuild a digest each time."""
        with self._store.transaction():
            self.versions.update(self._used)
            self._used.clear()

    def version(self, project: Project) -> int:
        return sum(self.versions[member] for member in project.readable)

    def setting(self, project: str, name: str) -> str:
        found = self._settings.get(project, {}).get(name)
        return found.value if found else ""

    def draft(self, space: Space, name: str, value: str) -> Draft:
        """The entry that changes a replicated setting."""
        old = self._settings.get(space.project, {}).get(name)
        return Draft(space, Setting(name, value, min(old.version + 1, 2**64 - 1) if old else 1))

    def known(self) -> list[str]:
        return sorted({*self._store.entry_set.projects, *self.opted_in} - {GLOBAL})

    def _aliases(self, project: str) -> tuple[str, ...]:
        ids = [project]
        links = [
            (owner, name.removeprefix(ALIAS))
            for owner, named in self._settings.items()
            for name, setting in named.items()
            if name.startswith(ALIAS) and setting.value
        ]
        for member in ids:  # grows while it is read
            for link in sorted(link for link in links if member in link and not {GLOBAL, CIRCLE} & set(link)):
                other = link[link[0] == member]
                if other not in ids and (self._linked_by_me(*link) or self._safe_to_read(member, other)):
                    ids.append(other)
        return tuple(ids)

    def _linked_by_me(self, owner: str, alias: str) -> bool:
        return (owner, ALIAS + alias) in self._mine

    def _safe_to_read(self, project: str, other: str) -> bool:
        """A teammate's link must not pull my private memory of some other repository into a shared project."""
        first = self.setting(project, ROOT_COMMIT)
        if first and first == self.setting(other, ROOT_COMMIT):
            return True
        private = {Space(other, ME), Space(other, LOCAL)}
        return other not in self.opted_in and not any(lane.space in private for lane in self._store.entry_set.lanes())

    def named(self, project: str, root: Path | None = None) -> Project:
        ids = self._aliases(project)
        audience = self.setting(project, AUDIENCE) or ME  # never an alias's: linking must not start sharing
        circle = self._store.circles.get(audience)
        if audience != ME and not (circle and circle.is_active(self._store.own)):
            audience = ME
        if not self.local.isdisjoint(ids):
            audience = LOCAL
        return Project(project, root, project == GLOBAL or project in self.opted_in, ids, audience)

    def as_now(self, project: Project) -> Project:
        """For work that takes a while: no wider than when it began, nor than the project's audience is now."""
        return replace(project, audience=narrowest(project.audience, self.named(project.id).audience))

    def at(self, folder: Path, note: bool = True, alone: bool = False) -> Project:
        """The project of a folder. Clones, worktrees and subfolders share it, and submodules unless taken `alone`.

        Without `note`, nothing is written to the store.
        """
        if not self._nested.isdisjoint(map(str, (folder, *folder.parents))) and not os.path.isdir(folder):
            return self.named(f"path:{folder}", folder)  # or deleting a repository would give its turns to the outer
        root = git.top(folder) or next((p for p in (folder, *folder.parents) if str(p) in self.checkouts), folder)
        seen, known = self._look(root), self.checkouts.get(str(root))
        if known and known["root_commit"] not in ("", seen.root_commit) and seen.root_commit:
            known = known if seen.is_named(known["identity"]) else None  # else another repository took the folder
        project = self.named(known["project"] if known else seen.identity, root)
        if not known and not project.on:
            if first_id := self._first_id(seen):
                project = self.named(first_id, root)
            elif seen.superproject and not alone and (outer := self.at(seen.superproject, note)).on:
                return outer
        if str(root) not in self._nested:
            self._note_nesting(project, root)
        if known and root.is_dir() and self._awaits_word(known, seen, project):
            return replace(project.kept_private(), changed_to=seen.identity)
        changed = not known or (known["identity"], known["root_commit"]) != (seen.identity, seen.root_commit)
        changed |= bool(known and seen.origin and seen.origin != known.get("origin"))
        if note and project.on and changed and root.is_dir():
            self._note(project, root, seen, bool(known and _has_changed(known, seen, project)))
            project = self.named(project.id, root)
        return project

    def _awaits_word(self, known: dict[str, Any], seen: _Checkout, project: Project) -> bool:
        """Whether to follow a checkout unasked would speak to a team, or pour two projects' memory together."""
        has_changed = _has_changed(known, seen, project)
        if has_changed and project.audience not in (ME, LOCAL):
            return True
        if seen.identity in project.ids or known["identity"] in ("", seen.identity):  # linked, approved or the same
            return False
        others = set(self._aliases(seen.identity)).intersection(self.known())
        theirs = (self._look(root).root_commit for root in self.roots(self.named(seen.identity)))
        firsts = {*theirs, *(self.setting(other, ROOT_COMMIT) for other in others)} - {""}
        return bool(others and (has_changed or (seen.root_commit and firsts and seen.root_commit not in firsts)))

    def _note_nesting(self, project: Project, root: Path) -> None:
        outer = next(filter(None, (self.checkouts.get(str(folder)) for folder in root.parents)), None)
        if outer and outer["project"] not in project.ids and git.top(root) == root:
            with self._lock, suppress(CkError):
                self._nested = self._nested | {str(root)}
                self._save()

    def _first_id(self, seen: _Checkout) -> str:
        """Of the project that another checkout of this repository has here, whether it is on or was turned off."""
        repository = seen.identity.rpartition("/")[2]
        for root, row in self.checkouts.items():
            # A row without the remote as written is an earlier version's, which may have taken an alias for a host.
            may_be_alias = "written" not in row and row["identity"].endswith(f"/{repository}") and os.path.isdir(root)
            other = self._look(Path(root)) if may_be_alias else seen
            if any(one.identity == seen.identity and one.is_named(row["identity"]) for one in (seen, other)):
                return str(row["project"])
        return ""

    def confirm(self, project: Project) -> Project:
        """The user says that a checkout whose remote or history has changed is still this project."""
        if project.root and project.changed_to:
            self._note(self.named(project.id, project.root), project.root, self._look(project.root), changed=False)
        return self.named(project.id, project.root)

    def unconfirmed(self) -> set[str]:
        """The aliases that came from a changed remote, and that no team may hear of yet."""
        return {row["identity"] for row in self.checkouts.values() if row.get("changed")}

    def _look(self, root: Path) -> _Checkout:
        known = self.checkouts.get(str(root), {})
        approved = known.get("approved", "")
        version = (
            approved,
            settings.file_version(git.common_folder(root) / "config"),
            settings.load(self._store.home).project_identity,
            (git.own_folder(root) / "logs/HEAD").exists(),  # from the first commit on
        )
        seen = self._seen.get(root)
        if seen and seen.version == version and time.monotonic() - seen.checked < RECHECK_SECONDS:
            return seen
        if git.top(root):
            spelled = remote_of(root)
            if spelled.name == spelled.written == known.get("written"):
                spelled = spelled._replace(name=known.get("remote", ""))  # ssh or git may only have failed to answer
            remote = spelled.name
            # Walking to the root commit is slow in a large repository, and this runs inside hooks.
            first = known.get("root_commit", "") if known.get("identity") == remote else ""
            first *= not first or git.has_commit(root, first)
            if not remote or known or remote in self.opted_in:
                first = first or (seen and seen.version == version and seen.root_commit) or git.root_commit(root)
            identity = remote or (f"commit:{first}" if first else f"path:{git.main_checkout(root)}")
            had_remote = known.get("identity") and not known["identity"].startswith(("path:", "commit:"))
            if had_remote and not remote and first in ("", known["root_commit"]) and not self._left_team(root):
                identity = known["identity"]  # git may only have failed to answer, which must add no alias
        else:
            first, identity, spelled = "", f"path:{root}", Remote()
        if not approved and (root / ".git").is_file():  # a worktree, which is its main checkout's project
            approved = self.checkouts.get(str(git.main_checkout(root)), {}).get("approved", "")
        identity = approved or version[2] or identity
        identity = identity.encode(errors="replace")[-MAX_NAME_BYTES:].decode(errors="ignore")
        if len(self._seen) >= MAX_CACHED_CHECKOUTS:
            self._seen.clear()
        outer = None if _turns_capture_off(root) else git.superproject(root)
        origin = BEGUN if git.began_with(root) else SHALLOW * (git.common_folder(root) / "shallow").exists()
        seen = self._seen[root] = _Checkout(identity, first, version, time.monotonic(), spelled, outer, origin)
        return seen

    def _left_team(self, root: Path) -> bool:
        """To remove a shared checkout's remotes is the usual way to start something else from it."""
        if self.named(self.checkouts[str(root)]["project"]).audience in (ME, LOCAL):
            return False
        listed = git.attempt(root, "remote")
        return bool(listed and listed.returncode == 0 and not listed.stdout)

    def _note(self, project: Project, root: Path, seen: _Checkout, changed: bool) -> None:
        """Remember a checkout. The project keeps its first id, and a later one becomes an alias."""
        drafts, space = [], Space(project.id, project.audience)
        is_new = seen.identity not in project.ids and ALIAS + seen.identity not in self._settings.get(project.id, {})
        if project.audience == LOCAL and seen.is_named(self.checkouts.get(str(root), {}).get("identity", "")):
            is_new = False  # a new spelling must not make a shared clone of the repository local too
        if is_new or (not changed and seen.identity in self.unconfirmed() - {project.id}):
            drafts.append(self.draft(space, ALIAS + seen.identity, "linked"))
        if seen.root_commit and not self.setting(project.id, ROOT_COMMIT):
            drafts.append(self.draft(space, ROOT_COMMIT, seen.root_commit))
        if drafts:
            self._store.write(drafts)
        with self._lock:
            row = {"project": project.id, "identity": seen.identity, "root_commit": seen.root_commit}
            row |= {"origin": seen.origin}
            row |= {"changed": "yes" * changed, "remote": seen.remote.name, "written": seen.remote.written}
            self.checkouts = self.checkouts | {str(root): self.checkouts.get(str(root), {}) | row}
            self._save()

    def forks(self, project: Project) -> list[str]:
        """Other projects with the same root commit. They are only suggested, never linked unasked."""
        first = self.setting(project.id, ROOT_COMMIT)
        return [p for p in self.known() if first and p not in project.ids and self.setting(p, ROOT_COMMIT) == first]

    def roots(self, project: Project) -> list[Path]:
        """The project's checkouts on this machine."""
        roots = (Path(root) for root, row in self.checkouts.items() if row["project"] in project.ids)
        return [root for root in roots if root.is_dir()]

    def holding(self, paths: Iterable[Path]) -> list[Project]:
        """The projects, opted in, whose checkouts hold any of these paths. It asks git nothing."""
        folders = {folder for path in paths for folder in (path, *path.parents) if str(folder) in self.checkouts}
        found = (self.named(self.checkouts[str(root)]["project"], root) for root in sorted(folders))
        return [project for project in found if project.on]

    def opt_in(self, folder: Path, identity: str = "", local: bool = False) -> Project:
        """`identity` is a `project_identity` that the user approved."""
        if identity == GLOBAL or len(identity.encode()) > MAX_NAME_BYTES:
            raise CkError(f"{identity[:40]!r} cannot be a project's identity; choose a short name")
        project = self.at(folder, alone=True)
        assert project.root
        if not identity and project.changed_to not in {"", *project.ids} - self.unconfirmed():  # it is its own project
            if self.setting(project.id, ALIAS + project.changed_to):
                self._store.write([self.draft(Space(project.id, ME), ALIAS + project.changed_to, "")])
            with self._lock:
                self.checkouts = {root: row for root, row in self.checkouts.items() if root != str(project.root)}
            project = self.at(folder, alone=True)
        with self._lock:
            if identity:
                row = {"project": project.id if project.on else identity, "identity": "", "root_commit": ""}
                self.checkouts = self.checkouts | {str(project.root): row | {"approved": identity}}
            project_id = identity if identity and not project.on else project.id
            self.opted_in = {project_id: self._store.clock()} | self.opted_in
            if project.root:
                self._seen.pop(project.root, None)
            self.local |= {project_id} if local else set()
            self._save()
        return self.at(folder)

    def end_local(self, project: Project) -> None:
        """Let the project's writes leave this machine again."""
        with self._lock:
            self.local -= set(project.ids)
            self._save()

    def opt_out(self, project: Project) -> None:
        with self._lock:
            self.opted_in = {other: since for other, since in self.opted_in.items() if other not in project.ids}
            self._save()

    def _save(self) -> None:
        saved = {"projects": self.opted_in, "checkouts": self.checkouts, "local": sorted(self.local)}
        saved |= {"nested": sorted(self._nested)}
        try:
            write_atomically(self._path, json.dumps(saved).encode())
        except OSError as error:
            cause = f"cannot write {self._path} ({error.strerror}), so this holds only until the daemon stops"
            raise CkError(f"{cause}; free some space, and run the command again") from error


def _turns_capture_off(root: Path) -> bool:
    try:
        return settings.turns_capture_off(root / settings.PROJECT_FILE)
    except CkError:
        return True


def _has_changed(known: dict[str, Any], seen: _Checkout, project: Project) -> bool:
    """Whether a checkout may have become another repository. Getting a first remote or commit is no such change."""
    had_name = known["identity"] and not known["identity"].startswith(("path:", "commit:"))
    renamed = had_name and not seen.is_named(known["identity"]) and seen.identity not in project.ids
    replaced = known["root_commit"] not in ("", seen.root_commit)
    begun_anew = known.get("origin") == SHALLOW and seen.origin == BEGUN
    return bool(known.get("changed") or renamed or replaced or begun_anew)
