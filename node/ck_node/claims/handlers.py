"""What agents hear of claims: those that broke, at the start of a conversation or with the next prompt."""

from contextlib import suppress

from ck_node.agents import lines
from ck_node.agents.events import HookEvent
from ck_node.agents.windows import Windows
from ck_node.claims.checking import Claim, Claims, Result
from ck_node.claims.staleness import Staleness
from ck_node.machine.errors import CkError
from ck_node.memory.presenting import Presenter
from ck_node.projects import Project
from ck_node.store import Store
from ck_retrieval.packing import Line, Section, pack

TITLE = "Claims that no longer hold"
WEIGHT = 2.5  # above every thought but a rule
LATE_BYTES = 1_500
PART_CHARS = 300


class ClaimReports:
    def __init__(self, store: Store, claims: Claims, staleness: Staleness, windows: Windows) -> None:
        self._store, self._claims, self._staleness, self._windows = store, claims, staleness, windows

    def look_again(self, event: HookEvent) -> None:
        self._claims.worker.wake()
        self._staleness.soon(event.project)

    def sections(self, project: Project, conversation: str) -> list[Section]:
        failures = list(self._claims.failures(project))
        if conversation:
            self._untold(conversation, failures)
        return [Section(TITLE, [self._line(project, *failure) for failure in failures])]

    def on_prompt(self, event: HookEvent) -> list[str]:
        untold = self._untold(event.conversation, list(self._claims.failures(event.project)))
        packed = pack([Section(TITLE, [self._line(event.project, *failure) for failure in untold])], LATE_BYTES)
        return packed.lines + [f"{packed.left_out} more broke; `claim_check` has them."] * bool(packed.left_out)

    def _untold(self, conversation: str, failures: list[tuple[Claim, Result]]) -> list[tuple[Claim, Result]]:
        """Each conversation hears of each breaking once."""
        if failures:
            with suppress(CkError), self._windows.edit(conversation) as window:  # a full disk must not fail a read
                failures = [(c, r) for c, r in failures if window.first(f"claim {c.id.hex()[:16]} {r.since}")]
        return failures

    def _line(self, project: Project, claim: Claim, result: Result) -> Line:
        shown = Presenter(self._store, project.ids).statement(claim.said) | {"id": claim.id.hex()}
        parts = (claim.said.body.text, claim.proof, claim.proof.expected, result.found)
        text, proof, expected, found = (lines.inert(part)[:PART_CHARS] for part in parts)
        outcome = f"found {found}" if result.status == "broken" else f"could not be checked: {found}"
        who = lines.attribution(shown, self._store.clock())
        return Line(f"- {who} {text} ({proof}: expected {expected}, {outcome})", WEIGHT)
