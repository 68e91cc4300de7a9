"""Changing what memory holds, reversibly: correct, link, pin, archive, undo and conflicts."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

from ck_crdt import drafts
from ck_crdt.entries import GLOBAL, LOCAL, ME, Space, narrowest
from ck_crdt.thoughts import BACKS, EXPLAINS, RELATIONS, Act, Mark, Reason, Replacement
from ck_crdt.view import Signed, Thought
from ck_extraction.mentions import mentions
from ck_node import results
from ck_node.claims.truth import Truth
from ck_node.editing.verdicts import Verdicts
from ck_node.machine.errors import CkError
from ck_node.memory.branches import Fate
from ck_node.memory.correcting import corrects, no_wider
from ck_node.memory.publishing import Publisher, rejected_from
from ck_node.memory.restoring import making_room
from ck_node.memory.scopes import SAID_IN, SCOPE
from ck_node.memory.settling import settling, unsettles, unsettling
from ck_node.memory.statements import clean
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import Speaker, check_text
from ck_node.store import Store

MORE_THAN_TEXT = ("claim", "handoff", "skill")  # a correction would lose their proof, tasks or name
CARRIED = ("risk", "verify", "instead", SCOPE, SAID_IN)


def _act_id() -> bytes:
    return secrets.token_bytes(16)


@operation
def link(
    call: Call, speaker: Speaker, store: Store, /, source: str, target: str, relation: str = "relates", why: str = ""
) -> results.Linked:
    if (relation := relation.replace("-", "_")) not in RELATIONS:
        raise CkError(f"{relation[:40]!r} is no relation; use one of {', '.join(RELATIONS)}")
    first, second = call.presenter.find_thought(source), call.presenter.find_thought(target)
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
        if call.agent and speaker.route(call.project, [reason.words]).audience in (ME, LOCAL):
            held = {Space(s.project, narrowest(s.audience, ME)) for s in held}
    store.write(drafts.linking(reason, held, second.audiences, after))
    return {"source": first.id.hex(), "target": second.id.hex(), "relation": relation}


@operation
def correct(
    call: Call, speaker: Speaker, store: Store, /, thought: str, text: str, why: str = "", was: str = ""
) -> results.Remembered:
    """Reword a thought, or give it the reason `why` in place of the reason `was`.

    Its kind, pin, files and details go along, but none that only a narrower audience knew.
    """
    call.require_person("correct a thought's wording")
    old = call.presenter.find_thought(thought)
    if (kind := old.lead.body.kind) in MORE_THAN_TEXT:
        raise CkError(f"a {kind} is more than its text; record it anew with its own command")
    everywhere = old.lead.entries[0].space.project == GLOBAL
    audience = no_wider(call.writable(everywhere).audience, old.audiences)
    if clean(check_text(text)) == old.text:
        if clean(check_text(why, "reason")) == was:
            raise CkError("nothing is changed; edit the text or the reason, or cancel")
        backing = {BACKS: EXPLAINS}
        stated = speaker.state(text, kind, [("because", why)], (), [old.id.hex()], "", everywhere, backing)
        given = (one for one in old.reasons if (one.body.source, one.body.relation) == (old.id, "because"))
        retractions = (
            d for one in given if was and one.body.words == was for d in drafts.retracting(one, store.clock())
        )
        store.write(replace(d, space=space) for d in retractions for space in drafts.meeting([d.space], [audience]))
        return stated
    files, details = _carried(old, audience)
    passed_over = [
        (reason.relation, reason.words)
        for reason in (signed.body for signed in old.reasons)
        if reason.source == old.id and reason.relation == "instead_of" and reason.words not in old.text
    ]
    reasons = [("because", why), *passed_over]
    stated = speaker.state(text, kind, reasons, files, [old.id.hex()], "", everywhere, details | corrects(old))
    if old.marked("pin"):
        _mark(call, store, stated["id"], "pin")
    return stated


def _carried(old: Thought, audience: str) -> tuple[list[str], dict[str, str]]:
    """The files and details that go along when a thought is stated anew for an audience."""
    known = [said.body for said in old.describing if no_wider(audience, said.audiences) == audience]
    details = {key: said.details[key] for said in known for key in CARRIED if key in said.details}
    return sorted({file for said in known for file in said.files} - {*mentions(old.text)[0]}), details


def _mark(call: Call, store: Store, thought: str, mark: str) -> results.Brief:
    found = call.presenter.find_thought(thought)
    if not found.marked(mark):
        store.write(drafts.marking(Mark(_act_id(), found.id, mark, store.clock()), found))
    return call.presenter.brief(found)


@operation
def pin(call: Call, store: Store, /, thought: str) -> results.Brief:
    return _mark(call, store, thought, "pin")


@operation
def archive(call: Call, store: Store, /, thought: str) -> results.Brief:
    return _mark(call, store, thought, "archive")


def _what(act: Act) -> str:
    return act.mark if isinstance(act, Mark) else "link" if isinstance(act, Reason) else "replacement"


@operation
def undo(
    call: Call, speaker: Speaker, store: Store, publisher: Publisher, truth: Truth, /, thought: str, what: str = ""
) -> results.Undone:
    """Take back what hides a thought, or else the latest act that concerns it. `what` picks the kind of act."""
    found = call.presenter.find_thought(thought)
    footing = call.presenter.footing(found.id)

    def undone(kind: str) -> results.Undone:
        now = call.presenter.thought(found.id)
        rivals = list(map(call.presenter.brief, call.presenter.rivals(now)))
        return {**call.presenter.brief(now), "undone": kind, "conflicts": rivals}

    acts = [act for act in found.acts if what in ("", _what(act.body)) and not unsettles(act.body)]
    hiding: Sequence[Signed[Act]] = [act for act in acts if _what(act.body) == "archive"]
    hiding = hiding or [act for act in acts if act in found.replaced_by and not found.current]
    hiding = hiding or [a for a in found.deferred if a in acts and footing.replaced_on and a.body.thought == found.id]
    if what in ("", "abandonment") and not hiding and footing.fate == Fate.ABANDONED:
        files, details = _carried(found, no_wider(call.writable().audience, found.audiences))
        speaker.state(found.text, found.lead.body.kind, files=files, replaces=[found.id.hex()], details=details)
        truth.catch_up(call.project)
        return undone("abandonment")
    if what in ("", "staleness") and not hiding and footing.gone:
        truth.overrule(call.project, found.id)
        return undone("staleness")
    if what in ("", "reject") and not hiding and rejected_from(found):
        call.require_person("review captures")
        publisher.wait_again(found)
        return undone("reject")
    if not acts:
        raise CkError(f"{found.id.hex()[:8]} has no {what or 'replacement, link, pin or archive'} to undo")
    last = max(hiding or acts, key=lambda act: (act.body.at, isinstance(act.body, Replacement))).body
    # Two nodes may each have pinned or archived it.
    chosen = [act for act in acts if act.body is last or (isinstance(last, Mark) and _what(act.body) == last.mark)]
    retract(call, store, chosen)
    if isinstance(last, Replacement):
        store.write(making_room(store, call.presenter, call.project.readable, last))
    return undone(_what(last))


def retract(call: Call, store: Store, acts: Sequence[Signed[Act]]) -> None:
    store.write(draft for act in acts for draft in drafts.retracting(act, store.clock()))
    for act in (signed.body for signed in acts):
        if isinstance(act, Replacement) and act.by:
            store.write(unsettling(call.presenter.thought(act.by), act, store.clock()))


@operation
def conflicts(call: Call, /) -> results.Conflicts:
    return {"conflicts": [list(map(call.presenter.brief, pair)) for pair in call.presenter.conflicts()]}


@operation
def keep(call: Call, store: Store, publisher: Publisher, verdicts: Verdicts, /, thought: str) -> results.Kept:
    """Settle a conflict, for everyone who has the kept side. It shares nothing."""
    kept = call.presenter.find_thought(thought)
    if not (rivals := call.presenter.rivals(kept)):
        raise CkError(f"{kept.id.hex()[:8]} is in no conflict; `ck-node conflicts` lists them")
    after = drafts.known_tombstones(store.concerning(call.project.readable, kept.id))
    with verdicts.giving(call.project, "keep", [kept.id]):
        store.write(settling(kept, rivals, call.person, call.agent, store.clock(), after))
    untold = {audience for rival in rivals for audience in rival.audiences} - {ME, LOCAL, *kept.audiences}
    return {
        "kept": call.presenter.brief(kept),
        "replaced": list(map(call.presenter.brief, rivals)),
        "unsettled_for": sorted(map(call.presenter.audience_name, untold)),
        "awaits_review": bool(publisher.awaited_by(call.project, kept)),
    }
