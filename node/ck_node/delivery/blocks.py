"""The start block: the digest, what is particular to the conversation, and the skeleton, packed into one budget."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from ck_crdt.entries import LOCAL, ME
from ck_node.agents import lines
from ck_node.delivery.digests import Note
from ck_node.delivery.mutes import Mutes
from ck_node.delivery.occasions import START
from ck_node.delivery.ranking import Ranking
from ck_node.delivery.skeletons import Skeletons
from ck_node.machine import settings
from ck_node.machine.rows import Fields
from ck_node.memory.footing import Footings
from ck_node.memory.passing import has_faded
from ck_node.projects import Project
from ck_node.store import Record, Store
from ck_retrieval.packing import Line, Section, pack, size

log = logging.getLogger(__name__)

MIN_BYTES = 400
SETTLED_WEIGHT = 1.5  # of what a teammate settled since last time
SUBAGENT_BYTES = 3000
SKELETON_FILES = 12
SKELETON_WEIGHT = 0.6  # of its first file; the eighth weighs half
CONFLICTS, SETTLED = "Conflicts, not yet settled", "Settled by teammates since last time"
OTHER_TEAMS = "From teams that this project is not shared with"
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
_STANDING = [TITLES[kind] for kind in ("hard_constraint", "danger_zone", "soft_constraint")]
OFFER_WEIGHT = 2.0
OFFER_LINE = (
    "- Teammates' global rules and skills that do not apply here: {}. The user can list them: `ck-node accept`."
)
TOOLS_LINE = "The ck tools `recall` and `why` give more, and `remember` adds to it."


class Blocks:
    def __init__(self, store: Store, digests: Ranking, skeletons: Skeletons, footings: Footings, mutes: Mutes) -> None:
        self._store, self._digests, self._skeletons, self._footings = store, digests, skeletons, footings
        self.mutes = mutes
        # Called while an agent waits. A source is given the conversation (empty for `show --block`), and makes its
        # lines with `lines.thought_line` or `lines.inert`.
        self.sections: Sequence[Callable[[Project, str], list[Section]]] = ()

    def start(self, project: Project, conversation: str, since: float, folder: str = "") -> list[str]:
        """`since` is when the project's previous conversation started, and `folder` is where this one is."""
        rules, zones, *rest = self._of_digest(project, since, folder=folder)
        further = self._further(project, conversation)
        return self._packed(project, [rules, zones, *further, *_without(rest, further), *self._code(project)])

    def rules(self, project: Project) -> list[str]:
        """For a subagent, which sees nothing of what its parent was told."""
        standing = [section for section in self._of_digest(project, float("inf")) if section.title in _STANDING]
        return pack(standing, min(SUBAGENT_BYTES, self._budget(project))).lines

    def fits(self, project: Project, record: Record, places: Sequence[str] = ()) -> bool:
        """Whether a current thought may be told unasked in this checkout, to an agent at work in `places`."""
        if has_faded(record, partial(self._store.thought, project.readable), self._store.clock()):
            return False
        return self._footings.may_tell(project, record, places)

    def cached(self, project: Project) -> list[str]:
        """For the file that is served while the daemon is away. It gives dates, since ages would go stale."""
        return self._packed(project, [*self._of_digest(project, float("inf"), dated=True), *self._code(project)])

    def version(self, project: Project) -> object:
        """Changes whenever `cached` would."""
        outline = project.root and self._skeletons.outline(project.root)
        return self._digests.of(project), outline, self._budget(project), self.mutes.of(project)

    def missed(self, project: Project, conversation: str, since: float, served: Collection[str]) -> list[str]:
        """What the start block has beyond a cached digest that showed the thoughts `served`."""
        further = self._further(project, conversation)
        return pack([*further, *self._of_digest(project, since, served=served)], self._budget(project)).lines

    def line(self, project: Project, record: Record, shown: Fields, kind: bool = False, dated: bool = False) -> str:
        """With what this checkout adds to it and to its rivals."""
        footing, rivals = self._footings.footing(project, record.id), []
        for rival in shown.get("conflicts", ()):
            if not (other := self._footings.footing(project, bytes.fromhex(rival["id"]))).is_withheld:
                rivals.append({**rival, "labels": other.labels})
        here = {**shown, "stale": bool(footing.gone), "labels": footing.labels, "conflicts": rivals}
        return lines.thought_line(here, self._store.clock(), kind, dated)

    def _budget(self, project: Project) -> int:
        asked = settings.load(self._store.home, project.root).block_bytes
        return min(max(asked, MIN_BYTES), lines.MAX_BLOCK_BYTES) - lines.FRAME_BYTES

    def _packed(self, project: Project, sections: list[Section]) -> list[str]:
        packed = pack(sections, self._budget(project) - size(_closing(10**9)))
        return [*packed.lines, _closing(packed.left_out)]

    def _of_digest(
        self, project: Project, since: float, dated: bool = False, served: Collection[str] = (), folder: str = ""
    ) -> list[Section]:
        digest, shared = self._digests.of(project), project.audience not in (LOCAL, ME)
        titled: dict[str, list[Line]] = {title: [] for title in (*TITLES.values(), CONFLICTS, SETTLED, OTHER_TEAMS)}
        for note in digest.notes:
            if all(short in served for short in note.ids) or len(note.record.text) > lines.MAX_BLOCK_BYTES:
                continue
            if START in self.mutes.occasions(project, note.record.id):
                continue
            if not self.fits(project, note.record, [folder] * bool(folder)):
                continue
            rivals = (self._footings.footing(project, bytes.fromhex(one["id"])) for one in note.shown["conflicts"])
            disputed = any(not rival.is_withheld for rival in rivals)
            title = OTHER_TEAMS if shared and not note.counts else CONFLICTS if disputed else _title(note, since)
            text = self.line(project, note.record, note.shown, title not in TITLES.values(), dated)
            weight = note.weight * (SETTLED_WEIGHT if title == SETTLED else 1)
            titled[title].append(Line(text, weight, note.counts and note.is_rule))
        unoffered = digest.more + len(digest.notes) - sum(map(len, titled.values()))
        sections = [Section(title, found) for title, found in titled.items()]
        offer = [Line(OFFER_LINE.format(digest.offered), OFFER_WEIGHT)] * bool(digest.offered and not served)
        return [*sections, Section("On offer", offer, counted=False), Section("", [], unoffered)]

    def _further(self, project: Project, conversation: str) -> list[Section]:
        found: list[Section] = []
        for source in self.sections:
            try:
                found += map(_contained, source(project, conversation))
            except Exception:
                log.exception("a section of the start block failed")
        return _less(found, {short for short, occasions in self.mutes.of(project).items() if START in occasions})

    def _code(self, project: Project) -> Iterable[Section]:
        if outline := project.root and self._skeletons.outline(project.root):
            files = [line for line in outline.split("\n") if not line.endswith(" more files)")]
            ranked = enumerate(lines.quoted("\n".join(files[:SKELETON_FILES])))
            found = [Line(line, SKELETON_WEIGHT / (1 + place / 7)) for place, line in ranked]
            yield Section("Code, the most depended on first", found, counted=False)


def _title(note: Note, since: float) -> str:
    record = note.record
    if record.foreign and record.arrived > since and record.kind not in _OWN_SECTION:
        return SETTLED
    return TITLES.get(record.kind, TITLES["fact"])


def _without(sections: list[Section], others: list[Section]) -> list[Section]:
    """Less the thoughts that other sections, such as a handoff's, already show."""
    shown = set(lines.ids_in("\n".join(line.text for section in others for line in section.lines)))
    return _less(sections, shown)


def _less(sections: list[Section], shown: set[str]) -> list[Section]:
    return (
        [
            replace(section, lines=[line for line in section.lines if not shown & set(lines.ids_in(line.text)[:1])])
            for section in sections
        ]
        if shown
        else sections
    )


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
