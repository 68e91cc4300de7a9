"""Where each branch on which something was said now stands. It is derived from git, and never leaves this machine."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from ck_crdt.thoughts import derived_id
from ck_node.machine import git
from ck_node.machine.merges import TRUNKS, NoAnswer, Repository
from ck_node.machine.priority import give_way
from ck_node.machine.rows import from_row
from ck_node.projects import Project
from ck_node.store import Batch, Store, project_key

LOOKS = 3  # at a branch that moves meanwhile; then it is left to the next survey
MERGED_FROM = 0.6  # the share of its changed lines; review and conflicts alter some
UNSURE_FROM = 0.25
LATE_MERGE_SECONDS = 60 * 86_400  # for this long after a branch has gone, a fetch may still show that it was merged


class Fate(StrEnum):
    """From the best to the worst."""

    MERGED = "merged"  # or it is a trunk
    HERE = "here"  # unmerged, and this checkout has it
    UNKNOWN = "unknown"
    UNMERGED = "unmerged"
    DROPPED = "dropped"  # deleted before it had a commit, so git cannot tell whether its work went on elsewhere
    ABANDONED = "abandoned"


@dataclass(frozen=True)
class _Branch:
    fate: str = Fate.UNKNOWN
    tip: str = ""
    trunks: str = ""  # a hash of those that it was judged against
    worked_on: bool = False  # it has had commits of its own, so a trunk that has its tip has merged it
    gone: float = 0.0  # when it was first missed
    merged_until: float = 0.0  # what was said before went into an earlier merge
    abandoned: tuple[tuple[float, float], ...] = ()  # the times of earlier branches of this name


_OPEN = Fate.UNKNOWN, Fate.UNMERGED  # they may change though no trunk has moved


def is_trunk(branch: str) -> bool:
    """By its name alone. What was said on no branch counts as said there."""
    return branch in TRUNKS or branch in ("", "HEAD")


class Branches:
    def __init__(self, store: Store) -> None:
        self._store, self._rows = store, store.table("branches")  # by project, repository and a hash of the name
        self._known: dict[tuple[str, Path, str], _Branch] = {}  # the rows, for hooks
        self._heads: dict[Path, tuple[str, set[str]]] = {}  # by checkout: its branch, and the unmerged tips that it has
        self._lock = threading.Lock()
        self.asked = defaultdict[str, set[str]](set)  # by project: the names that `fate` was asked about
        self.version = 0  # rises whenever an answer of `fate` may have changed

    def fate(self, project: Project, name: str, at: float) -> Fate:
        """Of what was said on a branch at a time. It goes by the last survey, so a hook may ask."""
        if is_trunk(name):
            return Fate.MERGED
        if project.root is None:
            return Fate.UNKNOWN
        branch = self._row(project.id, project.root, name)
        current, contained = self._heads.get(project.root, ("", set()))
        if any(since < at <= until for since, until in branch.abandoned):
            return Fate.ABANDONED
        if branch.fate == Fate.MERGED or at <= branch.merged_until:
            return Fate.MERGED
        return Fate.HERE if name == current or branch.tip in contained else Fate(branch.fate)

    def is_unmerged(self, project: Project, name: str, at: float) -> bool:
        """Whether git shows so now."""
        if is_trunk(name) or project.root is None:
            return False
        self.survey(project, [name])
        is_known = self._row(project.id, project.root, name).fate != Fate.UNKNOWN
        return is_known and self.fate(project, name, at) != Fate.MERGED

    def was_given_up(self, project: Project, name: str) -> bool:
        """Whether a branch of this name was ever deleted unmerged."""
        branch = self._row(project.id, project.root, name) if project.root else _Branch()
        return bool(branch.abandoned) or branch.fate in (Fate.DROPPED, Fate.ABANDONED)

    def notice(self, root: Path) -> None:
        """Follow a change of branch at once. It starts no process."""
        if (current := git.branch(root)) != self._heads.get(root, (None,))[0]:
            self._heads[root] = current, set()
            self.version += 1

    def survey(self, project: Project, names: Iterable[str]) -> None:
        if (root := project.root) is None or not git.top(root):
            return
        with suppress(NoAnswer):
            repository, names = Repository(root), list(names)
            for name in names if repository.trunks else ():
                give_way()
                with self._lock, suppress(NoAnswer):
                    self._update(project.id, root, name, repository)
            tips = {self._row(project.id, root, name).tip for name in {*names, *self.asked[project.id]}}
            head = git.branch(root), (repository.beyond_trunks() & tips if repository.trunks else set())
            if head != self._heads.get(root):
                self._heads[root] = head
                self.version += 1

    def _update(self, project: str, root: Path, name: str, repository: Repository) -> None:
        old = self._stored(project, root, name)  # another worktree may have seen more
        for _ in range(LOOKS):
            new = _followed(repository, name, old, self._store.clock())
            # The refs from before a first commit, with the reflog from after it, would pass for a merge, for good.
            if new == old or not repository.has_moved(name):
                break
            repository = Repository(root)
        else:
            raise NoAnswer
        if new != old:
            self._rows.put(_key(project, root, name), asdict(new), sync=False)
        if new != self._row(project, root, name):
            self._known[project, root, name] = new
            self.version += 1

    def _row(self, project: str, root: Path, name: str) -> _Branch:
        if (known := self._known.get((project, root, name))) is None:
            known = self._known.setdefault((project, root, name), self._stored(project, root, name))
            self.asked[project].add(name)
        return known

    def _stored(self, project: str, root: Path, name: str) -> _Branch:
        branch = from_row(_Branch, self._rows.get(_key(project, root, name), {}))
        return replace(branch, abandoned=tuple((since, until) for since, until in branch.abandoned))

    def clear(self, project: str, batch: Batch) -> None:
        self._known = {}
        for key, _ in self._rows.items(project_key(project)):
            self._rows.put(key, None, batch)


def _key(project: str, root: Path, name: str) -> str:
    return project_key(project) + derived_id(bytes(_repository_of(root)), name).hex()


_repository_of = lru_cache(maxsize=256)(git.common_folder)


def _followed(repository: Repository, name: str, old: _Branch, now: float) -> _Branch:
    """A branch as it is now, given how it was last seen."""
    if name in repository.trunk_names:
        return replace(old, fate=Fate.MERGED)
    tip, trunks = repository.tip(name), derived_id(*repository.trunks).hex()
    settled = old.fate == Fate.MERGED or old.trunks == trunks or 0 < old.gone < now - LATE_MERGE_SECONDS
    if settled and (tip == old.tip and not old.gone if tip else old.gone and old.fate not in _OPEN):
        return old
    if tip and old.gone and old.tip and (old.fate == Fate.MERGED or not repository.is_ancestor(old.tip, tip)):
        old = _for_a_namesake(old)
    elif tip and old.fate == Fate.MERGED and old.tip:  # work went on after a merge
        old = replace(old, merged_until=repository.time(tip))
    gone = 0.0 if tip else old.gone or now
    if gone and old.fate == Fate.MERGED:
        return replace(old, gone=gone)
    if not (tip := tip or repository.last_tip(name, old.tip)):
        return replace(
            old, trunks=trunks, gone=gone, fate=Fate.MERGED if repository.named_by_a_merge(name) else old.fate
        )
    return _judged(repository, name, replace(old, tip=tip, trunks=trunks, gone=gone))


def _for_a_namesake(old: _Branch) -> _Branch:
    if old.fate == Fate.MERGED:
        return _Branch(merged_until=old.gone, abandoned=old.abandoned)
    ended = ((old.merged_until, old.gone),) if old.fate == Fate.ABANDONED else ()
    return _Branch(merged_until=old.merged_until, abandoned=old.abandoned + ended)


def _judged(repository: Repository, name: str, branch: _Branch) -> _Branch:
    tip = branch.tip
    if not (base := repository.base(tip)):  # a shallow clone, or a history of its own
        return replace(branch, fate=Fate.UNKNOWN)
    was_merged = repository.came_by_merge(base)
    if base == tip:
        if branch.worked_on or was_merged or repository.was_worked_on(name):
            return replace(branch, fate=Fate.MERGED, worked_on=True)
        return replace(branch, fate=Fate.DROPPED if branch.gone else Fate.UNMERGED)
    branch = replace(branch, worked_on=True)
    if was_merged:
        branch = replace(branch, merged_until=max(branch.merged_until, repository.time(base)))
    if (share := repository.share_taken(base, tip)) >= MERGED_FROM or (
        branch.gone and repository.named_by_a_merge(name)
    ):
        return replace(branch, fate=Fate.MERGED)
    if not branch.gone or repository.lives_on(tip):
        return replace(branch, fate=Fate.UNMERGED)
    if max(share, repository.share_taken(base, tip, by_any_branch=True)) >= UNSURE_FROM:
        return replace(branch, fate=Fate.UNMERGED)
    return replace(branch, fate=Fate.ABANDONED)
