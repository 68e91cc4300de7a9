"""Before an edit or a command: danger zones stop the first attempt, and rules and dead ends are brought up."""

import re
from dataclasses import dataclass
from functools import cached_property

from ck_node import settings
from ck_node.agents import lines
from ck_node.agents.attempts import Attempt, attempt_of
from ck_node.agents.blocks import Blocks
from ck_node.agents.events import HookEvent, Refusal
from ck_node.agents.prohibitions import Match, Prohibition, covers, match, places_in, prohibitions, terms_of
from ck_node.agents.windows import Windows
from ck_node.memory.presenting import Presenter
from ck_node.priority import give_way
from ck_node.projects import Project, Projects
from ck_node.store.catalog import Flag
from ck_node.store.records import Record, Stored
from ck_node.store.store import Store

GUARDING_KINDS = ("danger_zone", "hard_constraint", "dead_end", "soft_constraint")  # the gravest first
MAX_OF_A_KIND = 1000  # the latest
MAX_SHOWN = 3
SHOWN_CHARACTERS = 700

STOPPED = "ck-node stopped this call, once, because of what follows. If it is still right, make it again."
WARNED = "This call may go against what follows."


@dataclass(frozen=True)
class _Guard:
    """What one thought guards against. It holds the thought's number, and is read again before it is shown."""

    number: int
    forbidden: list[Prohibition]
    places: tuple[str, ...]
    marks: re.Pattern[str] | None  # a zone's symbols and commands

    @cached_property
    def cues(self) -> frozenset[str] | None:
        """Terms without one of which it cannot match, so that most guards cost an attempt one test. None if any may."""
        if self.places or self.marks or any(one.touching and one.places for one in self.forbidden):
            return None
        return frozenset(term for one in self.forbidden for term in one.names or one.thing)

    def match(self, attempt: Attempt, terms: set[str], path_terms: set[str]) -> Match:
        if any(covers(place, path) for place in self.places for path in attempt.changed):
            return Match.CERTAIN
        if self.marks and self.marks.search(attempt.context):
            return Match.CERTAIN
        return max((match(one, attempt, terms, path_terms) for one in self.forbidden), default=Match.NONE)


class Guards:
    def __init__(self, store: Store, projects: Projects, windows: Windows, blocks: Blocks) -> None:
        self._store, self._projects, self._windows, self._blocks = store, projects, windows, blocks
        self._cached: dict[str, tuple[object, dict[tuple[int, float, int], _Guard]]] = {}

    def on_tool(self, event: HookEvent) -> list[str] | Refusal:
        chosen = settings.load(self._store.home, event.project.root)
        if not chosen.guards or not (guards := self.of(event.project)) or (attempt := attempt_of(event)) == Attempt():
            return []
        terms, path_terms = terms_of(attempt.text), terms_of(" ".join(attempt.changed))
        seen = terms | path_terms
        near = (guard for guard in guards if guard.cues is None or not guard.cues.isdisjoint(seen))
        matched = [(guard, how) for guard in near if (how := guard.match(attempt, terms, path_terms))]
        if not matched:
            return []
        found: list[Stored] = []
        # A stop counts only once it is stored, or a full disk would stop every attempt.
        with self._windows.edit(event.conversation, event.subagent) as window:
            for guard, how in matched:
                stored = self._store.records.get(guard.number)
                if stored and (len(found) < MAX_SHOWN or _stops(stored.record, chosen.strict)):
                    key = stored.record.id.hex()[: lines.SHORT_ID]
                    # A doubtful match must not use up the warning that a certain one deserves.
                    if f"guard {key} {Match.CERTAIN}" not in window.once and window.first(f"guard {key} {how}"):
                        found.append(stored)
        shown = [self._line(event.project, stored) for stored in found]
        if any(_stops(stored.record, chosen.strict) for stored in found):
            return Refusal([STOPPED, *shown])
        return [WARNED, *shown] if shown else []

    def of(self, project: Project) -> list[_Guard]:
        """Up to date with every write. Only a thought that is new, or was said again, is read anew."""
        version = project.readable, self._projects.version(project)
        cached_version, known = self._cached.get(project.id, (None, {}))
        if cached_version != version:
            catalog, members = self._store.caches.catalog, Presenter(self._store, project.readable).numbers()
            keys = [
                (number, float(catalog.columns["at"][number]), int(catalog.columns["files"][number]))
                for kind in GUARDING_KINDS
                for number in catalog.numbers(members, Flag.LIVE, kinds=[kind])[::-1][:MAX_OF_A_KIND]
            ]
            records = self._store.records.many([key[0] for key in keys if key not in known])
            known = {
                key: known.get(key) or _guard(key[0], records[key[0]].record)
                for key in keys
                if key in known or key[0] in records
            }
            self._cached[project.id] = version, known
        return list(known.values())

    def _line(self, project: Project, stored: Stored) -> str:
        shown = Presenter(self._store, project.readable).present(stored)
        return self._blocks.line(project, stored.record, lines.shortened(shown, SHOWN_CHARACTERS), kind=True)


def _stops(record: Record, strict: bool) -> bool:
    """What capture took for a rule in an agent's passing remark stops nothing."""
    stated = record.by_user or record.confidence == 1
    return record.kind == "danger_zone" or (strict and stated and record.kind == "hard_constraint")


def _guard(number: int, record: Record) -> _Guard:
    """A zone guards the places that it names. If it names none, it guards its symbols and what it forbids."""
    give_way()
    if record.kind != "danger_zone":
        return _Guard(number, prohibitions(record.text, record.kind == "dead_end"), (), None)
    places = tuple(record.files) or places_in(record.text)
    commands = re.findall(r"`([\w./-]+ [^`]{1,100})`", record.text)
    marks = "|".join(map(re.escape, [*commands, *(() if places else record.symbols)]))
    pattern = re.compile(rf"(?<!\w)(?:{marks})(?!\w)") if marks else None
    return _Guard(number, [] if places else prohibitions(record.text), places, pattern)
