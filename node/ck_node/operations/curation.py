"""Changing what memory holds, reversibly: link, pin, archive, undo and conflicts."""

import secrets
from collections.abc import Sequence

from ck_crdt import drafts
from ck_crdt.entries import GLOBAL, Draft, Space, narrowest
from ck_crdt.thoughts import RELATIONS, Act, Mark, Reason, Replacement, Statement
from ck_crdt.view import Signed, Thought
from ck_node.errors import CkError
from ck_node.memory.stating import clean
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import check_text
from ck_node.rows import Json


def _act_id() -> bytes:
    return secrets.token_bytes(16)


@operation
def link(call: Call, source: str, target: str, relation: str = "relates", why: str = "") -> Json:
    if (relation := relation.replace("-", "_")) not in RELATIONS:
        raise CkError(f"{relation[:40]!r} is no relation; use one of {', '.join(RELATIONS)}")
    store, first, second = call.node.store, call.presenter.find_thought(source), call.presenter.find_thought(target)
    if first.id == second.id:
        raise CkError("a thought cannot be linked to itself; name two")
    reason = Reason(_act_id(), first.id, second.id, relation, clean(check_text(why, "reason")), store.clock())
    after = drafts.known_tombstones(
        e for end in (first, second) for e in store.concerning(call.project.readable, end.id)
    )
    held = drafts.spaces(first.statements)
    if reason.words:  # new text goes no further than the project's other writes
        held = {
            s if s.project == GLOBAL else Space(s.project, narrowest(s.audience, call.project.audience)) for s in held
        }
    store.write(drafts.linking(reason, held, second.audiences, after))
    return {"source": first.id.hex(), "target": second.id.hex(), "relation": relation}


def _mark(call: Call, thought: str, mark: str) -> Json:
    found = call.presenter.find_thought(thought)
    if not found.marked(mark):
        call.node.store.write(drafts.marking(Mark(_act_id(), found.id, mark, call.node.store.clock()), found))
    return call.presenter.brief(found)


@operation
def pin(call: Call, thought: str) -> Json:
    return _mark(call, thought, "pin")


@operation
def archive(call: Call, thought: str) -> Json:
    return _mark(call, thought, "archive")


def _what(act: Act) -> str:
    return act.mark if isinstance(act, Mark) else "link" if isinstance(act, Reason) else "replacement"


@operation
def undo(call: Call, thought: str, what: str = "") -> Json:
    """Retract what hides a thought, or else the latest act that concerns it. `what` picks the kind of act."""
    found = call.presenter.find_thought(thought)
    acts = [act for act in found.acts if what in ("", _what(act.body))]
    hiding = [act for act in acts if _what(act.body) == "archive"]
    hiding = hiding or [act for act in acts if act in found.replaced_by and not found.current]
    if not acts:
        raise CkError(f"{found.id.hex()[:8]} has no {what or 'replacement, link, pin or archive'} to undo")
    last = max(hiding or acts, key=lambda act: (act.body.at, isinstance(act.body, Replacement))).body
    # Two nodes may each have pinned or archived it.
    chosen = [act for act in acts if act.body is last or (isinstance(last, Mark) and _what(act.body) == last.mark)]
    _retract(call, chosen)
    return call.presenter.brief(call.presenter.thought(found.id)) | {"undone": _what(last)}


def _retract(call: Call, acts: Sequence[Signed[Act]]) -> None:
    call.node.store.write(draft for act in acts for draft in drafts.retracting(act, call.node.store.clock()))


@operation
def conflicts(call: Call) -> Json:
    return {"conflicts": [list(map(call.presenter.brief, pair)) for pair in call.presenter.conflicts()]}


@operation
def keep(call: Call, thought: str) -> Json:
    """Settle a conflict. The kept side is stated again, so opposite settlements leave both standing, not neither."""
    store, kept = call.node.store, call.presenter.find_thought(thought)
    if not (rivals := call.presenter.rivals(kept)):
        raise CkError(f"{kept.id.hex()[:8]} is in no conflict; `ck-node conflicts` lists them")
    now, person = store.clock(), call.node.person(call.project.root)
    after = drafts.known_tombstones(store.concerning(call.project.readable, kept.id))
    written = []
    for space in sorted(drafts.spaces(kept.standing)):
        there = Thought(kept.id, [said for said in kept.standing if space in drafts.spaces([said])]).lead.body
        again = Statement(
            _act_id(), kept.text, there.kind, now, person, not call.agent, call.agent, details=there.details
        )
        written.append(Draft(space, again, after))  # each audience gets only the details that it has already
    for rival in rivals:
        written += drafts.ending(Replacement(_act_id(), rival.id, (), kept.id, now), rival.standing, kept.audiences)
    store.write(written)
    return {"kept": call.presenter.brief(kept), "replaced": list(map(call.presenter.brief, rivals))}
