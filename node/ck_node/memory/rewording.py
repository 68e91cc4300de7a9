"""`capture --again`: which of today's findings are new wordings of what an earlier reading stored."""

from collections.abc import Mapping, Sequence

from ck_crdt.thoughts import PROPOSED_BY, Statement, derived_id, thought_id
from ck_crdt.view import Signed, Thought
from ck_extraction.dialogue import Turn
from ck_extraction.extract import Finding
from ck_node.memory.presenting import is_live
from ck_node.projects import Project
from ck_node.store import Flag, Store

Wording = tuple[Thought, Signed[Statement]]


def earlier_wordings(
    store: Store, project: Project, conversation: str, turns: Mapping[str, Turn], findings: Sequence[Finding]
) -> dict[Finding, list[Wording]]:
    """Each statement that was captured from one of a finding's sentences, in words that are no longer found."""
    if not findings:
        return {}
    catalog, projects = store.catalog, store.entry_set.project_numbers(project.ids)
    mask = catalog.mask(projects, Flag.PRESENT)
    times = [turn.at for turn in turns.values()]
    mask &= catalog.columns["first_said"][: len(mask)] <= max(times) + 1
    mask &= catalog.columns["at"][: len(mask)] >= min(times) - 1
    found = {thought_id(finding.text) for finding in findings}
    wordings: dict[Finding, list[Wording]] = {}
    for stored in store.records.each(mask.nonzero()[0].tolist()):
        thought = store.thought(project.ids, stored.record.id)
        for said in () if thought.id in found else thought.statements:
            then = (turn for turn in turns.values() if turn.at == said.body.at)
            if turn := next((t for t in then if said.body.id == derived_id(conversation, t.id, thought.id)), None):
                same = (one for one in findings if (turn.id, said.body.position) in one.spans)
                holding = (one for one in findings if one.turn.id == turn.id and thought.text in one.text)
                if finding := next(holding, None) or next(same, None):
                    wordings.setdefault(finding, []).append((thought, said))
    return wordings


def may_reword(finding: Finding, wordings: Sequence[Wording]) -> bool:
    """New words must not bring back what was ended or archived, nor take the place of what someone pinned."""
    if any(thought.marked("pin") or thought.marked("archive") for thought, _ in wordings):
        return False
    if any(PROPOSED_BY in said.body.details and finding.text.startswith(old.text) for old, said in wordings):
        return False  # a proposal that was accepted gains nothing by the words of the acceptance
    return not wordings or any(is_live(thought) and said in thought.standing for thought, said in wordings)
