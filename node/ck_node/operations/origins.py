"""From a file or a line, through its commits, to the thoughts and conversations behind it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np

from ck_crdt.thoughts import Statement
from ck_extraction.mentions import mentions
from ck_node import results
from ck_node.conversations.ledger import Ledger
from ck_node.guards.calls import stems
from ck_node.guards.places import holds, places_in
from ck_node.machine import git, history, times
from ck_node.machine.errors import CkError
from ck_node.machine.history import Commit
from ck_node.memory.corpus import Filters, StoreCorpus
from ck_node.operations.table import Call, Helper, operation
from ck_node.store import Record, Store, Stored
from ck_retrieval.packing import KIND_WEIGHTS

MAX_READ = 2000  # the latest records that may name a file
MAX_BY_WORDS = 200
MAX_AROUND = 300  # records read for each commit
MAX_SHOWN = 6  # thoughts, for each commit and for the file
MAX_LINES, LINE_CHARACTERS = 200, 300
DAY_SECONDS = 86_400
WORK_SECONDS = 30 * DAY_SECONDS  # the longest that a commit is taken to have been in the making
REPORT_SECONDS = 600  # an agent tells what it did just after it commits

_PLACE = re.compile(r"(.+?)(?:(?::L?|#L)(\d{1,9})(?:[-,]L?(\d{1,9})|:\d+)?:?|(?<=\w)::?[A-Za-z_][\w.:]*)?", re.DOTALL)


def on_file(call: Call, store: Store, file: str) -> list[Stored]:
    """The thoughts that name a file, then those on a folder or a pattern that holds it: the gravest, the latest."""
    path, readable = PurePosixPath(file.replace("\\", "/")), call.project.readable
    numbers = set[int]()
    for filters in (*(Filters(file=part) for part in path.parts), Filters(kinds=("danger_zone", "hard_constraint"))):
        numbers.update(np.flatnonzero(StoreCorpus(store, readable, filters).mask())[-MAX_READ:].tolist())
    corpus = StoreCorpus(store, readable)
    live = corpus.mask()
    hits = store.words.search(path.name, corpus.scopes(), MAX_BY_WORDS)  # an import, or a reason, lists no files
    numbers.update(number for number, _ in hits if number < len(live) and live[number])
    found = [(how, one) for one in store.records.each(sorted(numbers)) if (how := _naming(one.record, path))]
    found.sort(key=lambda pair: (-pair[0], -KIND_WEIGHTS.get(pair[1].record.kind, 0), -pair[1].record.at))
    return [stored for _, stored in found]


def _naming(record: Record, path: PurePosixPath) -> int:
    """2 if it names the file, 1 if a place that holds it. `api/cart.py` does not name `web/cart.py`."""
    text, file = f"{record.text}\n{record.reasons}".replace("\\", "/"), path.as_posix()
    named = [one for one in record.files if PurePosixPath(one).name == path.name]
    if path.name in text and (path.suffix or not path.name.islower()):  # a plain word, such as "build", may be no file
        named += re.findall(rf"(?<![\w./@-])(?:[\w.@-]+/)*{re.escape(path.name)}(?![\w/-]|\.\w)", text, re.ASCII)
    if any(holds(one, file) for one in named):
        return 2
    around = [*record.files, *(places_in(text) if record.kind in ("danger_zone", "hard_constraint") else ())]
    return int(any(holds(place, file) for place in around))


@dataclass(frozen=True)
class _Making:
    """What tells whether a statement was made while a commit was."""

    commit: Commit
    since: float  # the commit before it
    editors: set[str]  # this machine's conversations that edited the file for it
    elsewhere: set[str]  # and those that edited only other files
    others: set[str]  # people who commit here, and did not write this one
    words: frozenset[str]  # of its subject and of the lines


@dataclass
class Origins(Helper):
    call: Call
    store: Store
    ledger: Ledger

    def of(self, root: Path, inside: str, commits: list[Commit], text: str) -> Iterator[results.Origin]:
        """A thought is given for the earliest commit that it is behind. The repository at `root` is a submodule if it
        lies `inside` a folder of the checkout.
        """
        everyone, told = history.authors(root), set[bytes]()
        mask = StoreCorpus(self.store, self.call.project.readable, Filters(past=True)).mask()
        conversations = self.ledger.of(self.call.project)
        statements = cache(self._statements)
        for commit in reversed(commits):
            changed = max(history.time_before(root, commit, commit.path), commit.at - WORK_SECONDS)
            commit = replace(commit, path=PurePosixPath(inside, commit.path).as_posix())
            during = [one for one in conversations if one.started <= commit.at + 1 and one.updated >= changed]
            edits = {one.id: [step for step in self.ledger.steps(one) if step.kind == "edit"] for one in during}
            editors = {
                name
                for name, steps in edits.items()
                if any(
                    step.text.replace("\\", "/") == commit.path and changed <= step.at <= commit.at + 1
                    for step in steps
                )
            }
            making = _Making(
                commit,
                max(history.time_before(root, commit), commit.at - WORK_SECONDS),
                editors,
                {name for name, steps in edits.items() if steps} - editors,
                everyone - {commit.author.casefold()} if commit.id else set(),
                stems(f"{commit.subject} {text} {PurePosixPath(commit.path).stem}"),
            )
            first, last = (self.store.catalog.columns[name][: len(mask)] for name in ("first_said", "at"))
            near = mask & (first <= commit.at + REPORT_SECONDS) & (last >= min(changed, making.since))
            numbers = {int(n) for some in (near, mask) for n in np.flatnonzero(some)[-MAX_AROUND:]}
            follows, found = cache(partial(history.follows, root, commit=commit)), []
            for stored in self.store.records.each(sorted(numbers)):
                said = [] if stored.record.id in told or stored.record.archived else statements(stored.record.id)
                naming = _naming(stored.record, PurePosixPath(commit.path))
                names = naming == 2
                if behind := [one for one in said if _is_behind(one, making, names, follows)]:
                    shared = len(making.words & stems(stored.record.text))
                    if stored.record.files and not naming and shared < 2:  # it is about another file
                        continue
                    weight = 3 * names + shared + KIND_WEIGHTS.get(stored.record.kind, 0) / 2
                    found.append((weight, stored, behind[-1]))
            found.sort(key=lambda one: (-one[0], -one[2].at))
            told.update(stored.record.id for _, stored, _ in found)
            yield {
                "commit": commit.id,
                "author": commit.author,
                "at": times.iso(commit.at),
                "subject": commit.subject,
                "file": commit.path,
                "thoughts": [self.call.presenter.present(stored) for _, stored, _ in found[:MAX_SHOWN]],
                "more": len(found[MAX_SHOWN:]),
                "conversations": self._conversations(editors, [said for _, _, said in found[:MAX_SHOWN]]),
            }

    def _statements(self, thought: bytes) -> list[Statement]:
        return [said.body for said in self.call.presenter.thought(thought).statements]

    def _conversations(self, editors: set[str], said: list[Statement]) -> list[results.Source]:
        """A teammate's is known only by its statements."""
        spoken, found = {one.conversation: one for one in said if one.conversation}, list[results.Source]()
        for name in dict.fromkeys([*sorted(editors), *spoken]):
            own = next(filter(None, (self.ledger.get(project, name) for project in self.call.project.ids)), None)
            found.append(
                {
                    "id": name,
                    "author": self.call.person if own else spoken[name].author,
                    "agent": own.agent if own else spoken[name].agent,
                    "focus": (own.focus or own.prompt or "") if own else "",
                    "edited": name in editors,
                }
            )
        return found


def _is_behind(said: Statement, making: _Making, names_file: bool, follows: Callable[[str], bool]) -> bool:
    """A statement has the commit that was checked out when it was captured. After a rebase only its time is left."""
    commit = making.commit
    if len(said.commit) >= 7 and any(parent.startswith(said.commit) for parent in commit.parents):
        # Others may have worked on the same commit, and may go on doing so.
        is_other = said.conversation in making.elsewhere or said.author.casefold() in making.others
        return (names_file or not is_other) and (said.at < commit.at + 1 or not making.editors or names_file)
    is_editor = said.conversation in making.editors
    if said.at >= commit.at:  # git counts whole seconds
        is_report = said.at < commit.at + 1 or (not said.by_user and said.at < commit.at + REPORT_SECONDS)
        is_there = bool(said.commit) and commit.id.startswith(said.commit) and not said.dirty
        return is_report and (is_editor or (is_there and len(making.words & stems(said.text)) > 1))
    if is_editor or said.at < making.since + bool(said.commit):  # in the parent's own second, it was not yet on that
        return is_editor
    if names_file or said.conversation in making.elsewhere or said.author.casefold() in making.others:
        return names_file
    is_author = said.author.casefold() == commit.author.casefold() and said.at > commit.at - DAY_SECONDS
    return is_author or follows(said.commit)


@operation
def why_code(call: Call, store: Store, origins: Origins, /, place: str) -> results.Origins:
    """`place` is `FILE`, `FILE:LINE` or `FILE:LINE-LINE`. `file` is empty if it is only words."""
    parts, root = _PLACE.fullmatch(place.strip()), call.project.root
    if not parts or not root or len(place) > LINE_CHARACTERS or not place.isprintable():
        return {"file": "", "lines": [], "commits": [], "thoughts": []}
    file = call.relative(parts[1]).replace("\\", "/")
    if not (path := root / file).is_file() or not path.resolve().is_relative_to(root):
        is_gone = not parts[2] and "." in path.name and not path.exists() and history.has_had(root, file)
        path = root / (
            file := file if is_gone else _found(call, store, root, parts[1].removeprefix("@"), bool(parts[2]))
        )
    if not file:
        return {"file": "", "lines": [], "commits": [], "thoughts": []}
    span, lines = None, list[str]()
    if parts[2]:
        first, last = int(parts[2]), int(parts[3] or parts[2])
        if not 0 < first <= last < first + MAX_LINES:
            raise CkError(f"give a line from 1 on, or at most {MAX_LINES} lines as FIRST-LAST")
        with path.open(encoding="utf-8", errors="replace", newline="\n") as opened:
            lines = [line.rstrip()[:LINE_CHARACTERS] for line in islice(opened, first - 1, last)]
        if not lines:
            raise CkError(f"{file} has no line {first}; leave the line out to ask about the whole file")
        span = first, first + len(lines) - 1
    own = top if (top := git.top(path.parent)) and top.is_relative_to(root) else root
    commits = history.commits(own, path.relative_to(own).as_posix(), span, store.clock())
    found = list(origins.of(own, own.relative_to(root).as_posix(), commits, " ".join(lines)))[::-1]
    shown = {thought["id"] for origin in found for thought in origin["thoughts"]}
    names = dict.fromkeys([file, *(origin["file"] for origin in found)])
    naming = {one.record.id.hex(): one for name in names for one in on_file(call, store, name)}
    others = [stored for key, stored in naming.items() if key not in shown][:MAX_SHOWN]
    return {"file": file, "lines": lines, "commits": found, "thoughts": list(map(call.presenter.present, others))}


def _found(call: Call, store: Store, root: Path, given: str, has_line: bool) -> str:
    """By the end of its path. Nothing if it may be mere words; never another file."""
    is_file = mentions(given)[0] == (given.removeprefix("./"),) or (has_line and bool(re.fullmatch(r"\S+\.\w+", given)))
    found = history.files_ending(root, given) if is_file else []
    if len(found) > 1:
        raise CkError(f"{len(found)} files are named {given}, such as {found[0]} and {found[1]}; give more of the path")
    if is_file and not found and (has_line or "/" in given or not _is_spoken_of(call, store, given)):
        raise CkError(f"this checkout has no file {given[:200]}; `ck-node recall {given[:200]}` searches memory for it")
    return found[0] if found else ""


def _is_spoken_of(call: Call, store: Store, name: str) -> bool:
    """As "Next.js" may be, which only looks like a file."""
    hits = store.words.search(name, StoreCorpus(store, call.project.readable).scopes(), MAX_BY_WORDS)
    return any(name.lower() in one.record.text.lower() for one in store.records.each([number for number, _ in hits]))
