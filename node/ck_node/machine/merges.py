"""What has become of a branch, by its refs, HEAD's reflog and the lines that it changed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ck_node.machine import git
from ck_node.machine.settings import file_version

TRUNKS = frozenset(("main", "master", "trunk", "develop", "development", "dev", "next"))  # and a remote's default
DETACHED = "detached:"  # with a commit, it names work on no branch; no ref has a colon
MAX_REFLOG = 20_000  # entries, the latest
MAX_MERGES = 5_000
MAX_PATHS = 100  # of a branch, whose changes are looked for elsewhere
MAX_COMMITS = 100  # the first that changed those paths after it left
_MADE_HERE = re.compile(r"commit|cherry-pick|revert|am\b")
_MERGE = re.compile(r"Merge (?:(?:remote-tracking )?branch '(?:origin/)?([^']+)'|pull request #\d+ from [^/ ]+/(\S+))")
_PATCH = "--patch", "--unified=0", "--full-index", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv"


class NoAnswer(Exception):
    """Git failed or took too long, which says nothing about a branch."""


@dataclass
class _Reflog:
    tips: dict[str, str] = field(default_factory=dict)  # where each branch was when it was last checked out
    worked_on: set[str] = field(default_factory=set)  # those that were committed to, or merged into another
    renamed: dict[str, str] = field(default_factory=dict)
    first: str = ""


class Repository:
    """As it is now: each answer is asked for once. Any method may raise NoAnswer."""

    def __init__(self, root: Path) -> None:
        self._root, self._head = root, _head(root)
        self._tips: dict[str, str] = {}  # by branch: the newest of its local and remote refs
        refs: list[tuple[str, str]] = []
        defaults = set[str]()
        listed = "for-each-ref", "--sort=committerdate", "--format=%(objectname) %(refname) %(symref)"
        for line in self._ask(*listed, "refs/heads", "refs/remotes").splitlines():
            commit, ref, target = [*line.split(" "), ""][:3]
            if target:
                defaults.add(_branch_of(target))
            else:
                refs.append((_branch_of(ref), commit))
        self._tips = dict(refs)
        self.trunk_names = (TRUNKS | defaults) & self._tips.keys() or {self._reflog.first} & self._tips.keys()
        self.trunks = sorted({commit for name, commit in refs if name in self.trunk_names})

    def has_moved(self, name: str) -> bool:
        """Whether HEAD or a branch has since this was made, so that its answers may be of different moments."""
        now = Repository(self._root)
        return (now._head, now._tips.get(name)) != (self._head, self._tips.get(name))

    def tip(self, name: str) -> str:
        """Empty if no ref has that name, or the name that it was given since."""
        if re.fullmatch(rf"{DETACHED}[0-9a-f]+", name):
            return git.ask(self._root, "rev-parse", "--verify", "--quiet", f"{name.removeprefix(DETACHED)}^{{commit}}")
        return self._tips.get(name) or self._tips.get(self._reflog.renamed.get(name, ""), "")

    def name_of(self, commit: str) -> str:
        """The branch that a detached HEAD stands for there. Empty if a trunk has the commit."""
        if not self.trunks or self.base(commit).startswith(commit):
            return ""
        return next((name for name, tip in self._tips.items() if tip.startswith(commit)), DETACHED + commit)

    def last_tip(self, name: str, remembered: str) -> str:
        """Of a branch that is gone. Empty if its commits have gone too."""
        names = name, self._reflog.renamed.get(name, "")
        known = [commit for commit in (*map(self._reflog.tips.get, names), remembered) if commit]
        return self._ask("rev-list", "-1", "--no-walk", "--ignore-missing", *known, "--") if known else ""

    def was_worked_on(self, name: str) -> bool:
        if name in self._reflog.worked_on or name.startswith(DETACHED):
            return True
        own = git.ask(self._root, "log", "-g", "--no-show-signature", "--format=%gs", f"refs/heads/{name}", "--")
        return any(map(_MADE_HERE.match, own.splitlines()))

    def named_by_a_merge(self, name: str) -> bool:
        return name in self._merged_names

    def base(self, tip: str) -> str:
        """Its latest commit that a trunk has too."""
        return self._ask("merge-base", tip, *self.trunks)

    def is_ancestor(self, commit: str, of: str) -> bool:
        return git.ask(self._root, "merge-base", commit, of) == commit

    def came_by_merge(self, commit: str) -> bool:
        """Of a commit that a trunk has: whether it was made beside every trunk."""
        return commit not in self._ask("rev-list", "--first-parent", *self.trunks, "--not", f"{commit}^@", "--")

    def time(self, commit: str) -> float:
        return git.commit_time(self._root, commit) or 0.0

    def lives_on(self, tip: str) -> bool:
        """Whether another branch has it."""
        return bool(self._ask("for-each-ref", "--count=1", "--contains", tip, "refs/heads", "refs/remotes"))

    def share_taken(self, base: str, tip: str, by_any_branch: bool = False) -> float:
        """How many of a branch's changed lines the trunks changed alike. A squash and a rebase both come to 1."""
        named = self._ask("diff", "--name-only", "-z", "--no-renames", base, tip, "--").split("\0")
        if not (paths := list(filter(None, named))[:MAX_PATHS]):
            return 0.0
        others: Sequence[str] = ("--branches", "--remotes") if by_any_branch else self.trunks
        later = self._ask("rev-list", "--reverse", "--no-merges", *others, f"^{base}", "--", *paths).split()
        if not later or not (ours := _changes(self._ask("diff", *_PATCH, base, tip, "--", *paths))):
            return 0.0
        shown = self._ask("show", "--format=", "--no-show-signature", *_PATCH, *later[:MAX_COMMITS], "--", *paths)
        return len(ours & _changes(shown)) / len(ours)

    def beyond_trunks(self) -> set[str]:
        """The commits of HEAD that no trunk has."""
        return set(git.ask(self._root, "rev-list", "-10000", "HEAD", "--not", *self.trunks, "--").split())

    @cached_property
    def _merged_names(self) -> set[str]:
        log = "log", "--merges", f"-{MAX_MERGES}", "--no-show-signature", "--format=%s", *self.trunks, "--"
        merges = (_MERGE.match(subject) for subject in self._ask(*log).splitlines() if "' of " not in subject)
        return {found[1] or found[2] for found in merges if found}

    @cached_property
    def _reflog(self) -> _Reflog:
        """It is read from the newest entry back, and outlives a branch."""
        found, branch = _Reflog(), git.branch(self._root)
        log = "log", "-g", f"-{MAX_REFLOG}", "--no-show-signature", "--format=%H %gs", "HEAD", "--"
        for commit, _, what in (line.partition(" ") for line in git.ask(self._root, *log).splitlines()):
            found.tips.setdefault(branch, commit)
            if _MADE_HERE.match(what):
                found.worked_on.add(branch)
            elif moved := re.match(r"checkout: moving from (\S+) to ", what):
                branch = moved[1]
            elif merged := re.match(r"merge (?:origin/)?(\S+): ", what):
                found.worked_on.add(merged[1])
            elif renamed := re.match(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)", what):
                found.renamed.setdefault(branch := renamed[1], found.renamed.get(renamed[2], renamed[2]))
        found.first = found.renamed.get(branch, branch)
        return found

    def _ask(self, *words: str) -> str:
        done = git.attempt(self._root, "--literal-pathspecs", *words, seconds=git.LISTING_SECONDS)
        if done is None or done.returncode not in (0, 1):
            raise NoAnswer
        return done.stdout.decode(errors="replace").strip()


def position(root: Path) -> git.Position:
    """Where something that is said now belongs."""
    here = git.position(root)
    with suppress(NoAnswer):
        if here.commit and not here.branch:
            return replace(here, branch=Repository(root).name_of(here.commit))
    return here


def _head(root: Path) -> object:
    return git.branch(root), file_version(git.own_folder(root) / "logs/HEAD")


def _branch_of(ref: str) -> str:
    return ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]


def _changes(patch: str) -> set[tuple[str, str]]:
    """(file, line) for each changed line that holds a word. A file with none is known by its new content's id."""
    found = set[tuple[str, str]]()
    for section in re.split(r"^diff --git ", patch, flags=re.MULTILINE)[1:]:
        head, _, hunks = section.partition("\n@@")
        file, changed = head.partition("\n")[0], (line for line in hunks.split("\n")[1:] if line[:1] in ("+", "-"))
        lines = [line[0] + "".join(line[1:].split()) for line in changed if re.search(r"\w", line)]
        found.update((file, line) for line in lines or re.findall(r"^index \w+\.\.(\w+)", head, re.MULTILINE))
    return found
