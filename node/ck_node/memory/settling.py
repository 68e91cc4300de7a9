"""Settling a conflict, and taking that back.

The kept side is stated again, so that opposite settlements on two nodes leave both sides standing, not neither. That
statement only backs the thought, which stays its author's.
"""

import secrets
from collections.abc import Sequence

from ck_crdt import drafts
from ck_crdt.entries import Draft
from ck_crdt.thoughts import BACKS, SETTLES, Replacement, Statement, derived_id
from ck_crdt.view import Thought

_UNSETTLES = b"unsettle"  # how the id of a replacement starts that only ends the backing of an undone settlement


def settling(
    kept: Thought, rivals: Sequence[Thought], person: str, agent: str, now: float, after: tuple[bytes, ...]
) -> list[Draft]:
    written, backing = [], secrets.token_bytes(16)
    for space in sorted(drafts.spaces(kept.standing)):  # each audience gets only the details that it has already
        there = Thought(kept.id, [said for said in kept.standing if space in drafts.spaces([said])]).lead.body
        details = {**there.details, BACKS: SETTLES}
        one = derived_id(backing, space.project, space.audience)
        again = Statement(one, kept.text, there.kind, now, person, not agent, agent, details=details)
        written.append(Draft(space, again, after))
    for rival in rivals:
        act = Replacement(derived_id(backing, rival.id), rival.id, (), kept.id, now)
        written += drafts.ending(act, rival.standing, kept.audiences)
    return written


def unsettling(kept: Thought, undone: Replacement, now: float) -> list[Draft]:
    """End the backing that came with a replacement, once that and all made with it are undone."""
    backing = [s for s in kept.standing if s.body.details.get(BACKS) == SETTLES and s.body.at == undone.at]
    if len(backing) == len(kept.standing) or any(act.body.at == undone.at for act in kept.replaces):
        return []
    return drafts.ending(Replacement(_UNSETTLES + secrets.token_bytes(16), kept.id, (), b"", now), backing, ())


def unsettles(act: object) -> bool:
    return isinstance(act, Replacement) and act.id.startswith(_UNSETTLES)
