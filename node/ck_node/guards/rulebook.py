"""Which of a project's thoughts guard what, kept ready for the next call."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ck_crdt.thoughts import Statement, thought_id
from ck_crdt.view import Thought
from ck_extraction.subjects import without_subject
from ck_node.guards import corrections
from ck_node.guards.calls import Call
from ck_node.guards.phrases import prohibitions, zone
from ck_node.guards.places import places_in
from ck_node.guards.prohibitions import Match, Prohibition
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project, Projects
from ck_node.store import Flag, Record, Store, Write, describe

WARNING_KINDS = ("danger_zone", "hard_constraint", "dead_end", "soft_constraint")  # the gravest first
MISFILED_KINDS = ("decision", "fact")  # capture may take a person's prohibition for one of these
MAX_OF_A_KIND = 1000  # the latest
BACKLOG = 300  # of more unread thoughts than this, a hook reads only the zones and hard rules
READING_SECONDS = 0.4  # that a hook spends on rules which the background has not yet read, as after a start

_Key = tuple[int, float, int]  # a record's number, and what changes when it is said again


@dataclass(frozen=True)
class Guard:
    forbidden: Sequence[Prohibition] = ()
    stops: bool = False  # where it is certainly broken; otherwise it is only brought up
    corrected: bool = False

    def match(self, call: Call) -> Match:
        return max((one.match(call) for one in self.forbidden), default=Match.NONE)


@dataclass(frozen=True)
class _Book:
    version: object = None
    guards: dict[_Key, Guard] = field(default_factory=dict)
    by_word: dict[str, list[tuple[int, _Key]]] = field(default_factory=dict)  # with each guard's rank


class Rulebook:
    def __init__(self, store: Store, projects: Projects) -> None:
        self._store, self._projects = store, projects
        self._books: dict[str, _Book] = {}

    def matching(self, project: Project, call: Call) -> list[tuple[int, Match]]:
        """The numbers of the thoughts that a call may go against, the gravest first."""
        book = self.of(project, READING_SECONDS)
        near = sorted({one for word in call.keys & book.by_word.keys() for one in book.by_word[word]})
        return [(key[0], how) for _, key in near if (how := book.guards[key].match(call))]

    def ours(self, project: Project, thought_id: bytes) -> Guard:
        """A thought's guard as it stands now, without what other teams said of it, which stops no call."""
        presenter, record = Presenter(self._store, project.readable), Record()
        whole = presenter.thought(thought_id)
        counted = [said for said in whole.statements if presenter.bounds.counts(whole, said)]
        thought = Thought(whole.id, counted, replaced_by=whole.replaced_by)
        if all(corrections.DETAIL in said.body.details for said in thought.standing):  # a correction keeps none alive
            return Guard()
        describe(record, thought, lambda _: 0)
        return _guard(record, corrections.of(thought), is_stated=not thought.lead.body.captured)

    def of(self, project: Project, seconds: float = math.inf) -> _Book:
        """Up to date with every write. Only a thought that is new, or was said again, is read anew.

        After `seconds` it gives those read so far, the gravest first, and the next caller carries on.
        """
        version, book = (project.readable, self._projects.version(project)), self._books.setdefault(project.id, _Book())
        if book.version == version:
            return book
        until, keys, read = time.monotonic() + seconds, list(self._candidates(project)), book.guards
        unread = {key[0]: key for key in keys if key not in read}
        is_backlog = seconds < math.inf and len(unread) > BACKLOG
        for stored in self._store.records.each(list(unread)):
            if time.monotonic() > until or (is_backlog and stored.record.kind not in WARNING_KINDS[:2]):
                version = project.readable, -1
                break
            if (key := unread[stored.number]) not in read:
                read[key] = self._read(project, stored.record)
        guards, by_word = {key: read[key] for key in keys if key in read}, defaultdict(list)
        for rank, (key, guard) in enumerate(guards.items()):
            for word in (word for one in guard.forbidden for word in one.keys):
                by_word[word].append((rank, key))
        made = _Book(version, guards, dict(by_word))
        if self._books[project.id] is book:  # or a correction has come meanwhile
            self._books[project.id] = made
        return made

    def after_write(self, write: Write) -> None:
        """A correction changes nothing that the catalog shows."""
        for entry in write.change.added:
            if isinstance(entry.body, Statement) and corrections.DETAIL in entry.body.details:
                found = self._store.entry_set.matching(entry.space.project, thought_id(entry.body.text).hex())
                numbers = {number for _, number in found}
                for project, book in list(self._books.items()):
                    kept = {key: guard for key, guard in book.guards.copy().items() if key[0] not in numbers}
                    self._books[project] = _Book(guards=kept)

    def _candidates(self, project: Project) -> Iterable[_Key]:
        catalog, presenter = self._store.catalog, Presenter(self._store, project.readable)
        members, offered = presenter.numbers(), {stored.number for stored in presenter.bounds.withheld(Flag.LIVE)}
        for kind in (*WARNING_KINDS, *MISFILED_KINDS):
            flags = Flag.LIVE if kind in WARNING_KINDS else Flag.LIVE | Flag.BY_USER
            numbers = [
                n for n in catalog.numbers(members, flags, kinds=[kind])[::-1][:MAX_OF_A_KIND] if n not in offered
            ]
            yield from zip(numbers, *(catalog.columns[name][numbers].tolist() for name in ("at", "files")), strict=True)

    def _read(self, project: Project, record: Record) -> Guard:
        # Only an explicit statement can be a correction.
        if record.confidence == 1 and (guard := self.ours(project, record.id)).corrected:
            return guard
        return _guard(record)


def _guard(record: Record, correction: str = "", is_stated: bool = False) -> Guard:
    """What capture took for a rule in an agent's passing remark stops nothing. One that an agent stored does."""
    if correction:
        return Guard(corrections.read(correction), stops=True, corrected=True)
    if record.kind == "danger_zone":
        return Guard(zone(record.text, tuple(record.files) or places_in(record.text), record.symbols), stops=True)
    if record.kind not in WARNING_KINDS and not (record.kind in MISFILED_KINDS and record.by_user):
        return Guard()
    stops = record.by_user or (is_stated and record.kind == "hard_constraint")
    return Guard(prohibitions(without_subject(record.text), record.kind), stops)
