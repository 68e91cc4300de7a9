"""The start block: the digest, what is particular to the conversation, and the skeleton, packed into one budget."""

import logging
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from ck_node import settings
from ck_node.agents import lines
from ck_node.agents.digests import Digests, Note
from ck_node.agents.skeletons import Skeletons
from ck_node.projects import Project
from ck_node.rows import Json
from ck_node.store.records import Record
from ck_node.store.store import Store
from ck_retrieval.packing import Line, Section, pack, size

log = logging.getLogger(__name__)

MIN_BYTES = 400
SETTLED_WEIGHT = 1.5  # of what a teammate settled since last time
SKELETON_WEIGHT = 1.0  # of its first file; the eighth weighs half
CONFLICTS, SETTLED = "Conflicts, not yet settled", "Settled by teammates since last time"
TITLES = {
    "hard_constraint": "Hard rules",
    "danger_zone": "Danger zones",
    "task": "Open work",
    "decision": "Decisions",
    "dead_end": "Dead ends",
    "soft_constraint": "Preferences",
    "assumption": "Assumptions",
    "fact": "Facts",
}
_OWN_SECTION = ("hard_constraint", "danger_zone", "task")  # whoever said them, and however lately
TOOLS_LINE = "The ck tools `recall` and `why` give more, and `remember` adds to it."


class Blocks:
    def __init__(self, store: Store, digests: Digests, skeletons: Skeletons) -> None:
        self._store, self._digests, self._skeletons = store, digests, skeletons
        # Both are called while an agent waits. A source is given the conversation (empty for `show --block`), and
        # makes its lines with `lines.thought_line` or `lines.inert`.
        self.sections: list[Callable[[Project, str], list[Section]]] = []
        self.stale: Callable[[Project, Record], bool] = lambda project, record: False

    def start(self, project: Project, conversation: str, since: float) -> list[str]:
        """`since` is when the project's previous conversation started."""
        rules, zones, *rest = self._of_digest(project, since)
        return self._packed(project, [rules, zones, *self._further(project, conversation), *rest, *self._code(project)])

    def cached(self, project: Project) -> list[str]:
        """For the file that is served while the daemon is away. It gives dates, since ages would go stale."""
        return self._packed(project, [*self._of_digest(project, float("inf"), dated=True), *self._code(project)])

    def version(self, project: Project) -> object:
        """Changes whenever `cached` would."""
        return self._digests.of(project), project.root and self._skeletons.outline(project.root), self._budget(project)

    def missed(self, project: Project, conversation: str, since: float, served: Collection[str]) -> list[str]:
        """What the start block has beyond a cached digest that showed the thoughts `served`."""
        further = self._further(project, conversation)
        return pack([*further, *self._of_digest(project, since, served=served)], self._budget(project)).lines

    def line(self, project: Project, record: Record, shown: Json, kind: bool = False, dated: bool = False) -> str:
        return lines.thought_line(shown | {"stale": self.stale(project, record)}, self._store.clock(), kind, dated)

    def _budget(self, project: Project) -> int:
        asked = settings.load(self._store.home, project.root).block_bytes
        return min(max(asked, MIN_BYTES), lines.MAX_BLOCK_BYTES) - lines.FRAME_BYTES

    def _packed(self, project: Project, sections: list[Section]) -> list[str]:
        packed = pack(sections, self._budget(project) - size(_closing(10**9)))
        return [*packed.lines, _closing(packed.left_out)]

    def _of_digest(
        self, project: Project, since: float, dated: bool = False, served: Collection[str] = ()
    ) -> list[Section]:
        digest = self._digests.of(project)
        titled: dict[str, list[Line]] = {title: [] for title in (*TITLES.values(), CONFLICTS, SETTLED)}
        for note in digest.notes:
            if all(short in served for short in note.ids) or len(note.record.text) > lines.MAX_BLOCK_BYTES:
                continue
            title = _title(note, since)
            text = self.line(project, note.record, note.shown, title in (CONFLICTS, SETTLED), dated)
            titled[title].append(Line(text, note.weight * (SETTLED_WEIGHT if title == SETTLED else 1), _is_rule(note)))
        unoffered = digest.more + len(digest.notes) - sum(map(len, titled.values()))
        sections = [Section(title, found) for title, found in titled.items()]
        return [*sections, Section("", [], unoffered)]

    def _further(self, project: Project, conversation: str) -> list[Section]:
        found: list[Section] = []
        for source in self.sections:
            try:
                found += map(_contained, source(project, conversation))
            except Exception:
                log.exception("a section of the start block failed")
        return found

    def _code(self, project: Project) -> Iterable[Section]:
        if outline := project.root and self._skeletons.outline(project.root):
            files = [line for line in outline.split("\n") if not line.endswith(" more files)")]
            ranked = enumerate(lines.quoted("\n".join(files)))
            found = [Line(line, SKELETON_WEIGHT / (1 + place / 7)) for place, line in ranked]
            yield Section("Code, the most depended on first", found, counted=False)


def _title(note: Note, since: float) -> str:
    record = note.record
    if note.shown["conflicts"]:
        return CONFLICTS
    if record.foreign and record.arrived > since and record.kind not in _OWN_SECTION:
        return SETTLED
    return TITLES.get(record.kind, TITLES["fact"])


def _is_rule(note: Note) -> bool:
    """What capture took for a rule in an agent's passing remark competes by weight, like any other thought."""
    return note.record.kind == "hard_constraint" and (note.record.by_user or not note.shown["captured"])


def _contained(section: Section) -> Section:
    """As the block will hold it, so that it is measured rightly."""
    return Section(
        lines.inert(section.title),
        [replace(line, text=lines.contained(line.text)) for line in section.lines],
        section.more,
        section.counted,
    )


def _closing(left_out: int) -> str:
    return f"{left_out} more left out. " * bool(left_out) + TOOLS_LINE
