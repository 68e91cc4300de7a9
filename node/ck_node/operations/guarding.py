"""Seeing and correcting what a rule guards against."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ck_crdt import drafts
from ck_crdt.entries import Draft
from ck_crdt.thoughts import BACKS, Statement
from ck_crdt.view import Thought
from ck_node import results
from ck_node.guards import corrections
from ck_node.guards.rulebook import MISFILED_KINDS, WARNING_KINDS, Rulebook
from ck_node.guards.stops import Stops
from ck_node.machine.errors import CkError
from ck_node.memory.presenting import is_live
from ck_node.memory.statements import clean
from ck_node.operations.table import Call, Helper, operation
from ck_node.store import Store


@dataclass
class Guarding(Helper):
    call: Call
    rulebook: Rulebook
    stops: Stops

    def of(self, thought: Thought) -> results.Guarding:
        project = self.call.project
        guard, stops = self.rulebook.ours(project, thought.id), list(self.stops.of(project, thought.id))
        forbidden = guard.forbidden if is_live(thought) else ()
        stopping = [one for one in forbidden if guard.stops and not one.doubtful]
        warns = bool(forbidden) and thought.lead.body.kind in WARNING_KINDS
        return {
            "stops": list(dict.fromkeys(map(str, stopping))),
            "warns": list(dict.fromkeys(str(one) for one in forbidden if warns and one not in stopping)),
            "corrected": guard.corrected,
            "stopped": len(stops),
            "overridden": sum(bool(stop.overridden) for stop in stops),
        }


@operation
def guard(
    call: Call,
    store: Store,
    guarding: Guarding,
    /,
    thought: Annotated[str, "ID", "a thought's id, or the start of it"],
    commands: Annotated[Sequence[str], "--command WORDS", "stop a command that has all these words"] = (),
    packages: Annotated[Sequence[str], "--package NAME", "stop running, installing or importing this"] = (),
    paths: Annotated[Sequence[str], "--path PATH", "stop changes to this file, folder or pattern"] = (),
    code: Annotated[Sequence[str], "--code TEXT", "stop an edit that adds this to code"] = (),
    off: Annotated[bool, "--off", "stop nothing"] = False,
    reset: Annotated[bool, "--reset", "go by the rule's own words again"] = False,
) -> results.Guarded:
    """With no change asked for, it only tells."""
    found, values = call.presenter.find_thought(thought), [*commands, *packages, *paths, *code]
    if off + reset + bool(values) > 1:
        raise CkError("--off, --reset and naming what to stop exclude each other; give one")
    if len(values) > corrections.MAX_LINES or not all(
        0 < len(v.strip()) <= corrections.MAX_VALUE_CHARACTERS for v in values
    ):
        limits = f"{corrections.MAX_LINES} things, each of 1 to {corrections.MAX_VALUE_CHARACTERS} characters"
        raise CkError(f"a rule can guard against at most {limits}")
    if off or reset or values:
        call.require_person("change what a rule guards against")
        if not is_live(found) or found.lead.body.kind not in (*WARNING_KINDS, *MISFILED_KINDS):
            raise CkError(f"{found.id.hex()[:8]} is no current rule; `ck-node show --kind hard_constraint` lists them")
        named = {"command": commands, "package": packages, "path": [*map(call.relative, paths)], "code": code}
        said = corrections.NOTHING if off else corrections.AS_WORDED if reset else clean(corrections.written(named))
        store.write(_backing(call, store, found, said))
        found = call.presenter.thought(found.id)
    return {**call.presenter.brief(found), "guards": guarding.of(found)}


def _backing(call: Call, store: Store, thought: Thought, correction: str) -> list[Draft]:
    """For each audience that has the rule, but for other teams. The rule stays its author's."""
    ours = [said for said in thought.standing if not call.presenter.bounds.other_team(said)]
    if not ours:
        raise CkError(f"{thought.id.hex()[:8]} is another team's; state it yourself with `ck-node remember` first")
    after, written = drafts.known_tombstones(store.concerning(call.project.readable, thought.id)), []
    details = {BACKS: corrections.DETAIL, corrections.DETAIL: correction}
    for space in sorted(drafts.spaces(ours)):
        kind = Thought(thought.id, [said for said in ours if space in drafts.spaces([said])]).lead.body.kind
        backing = Statement(secrets.token_bytes(16), thought.text, kind, store.clock(), call.person, details=details)
        written.append(Draft(space, backing, after))
    return written
