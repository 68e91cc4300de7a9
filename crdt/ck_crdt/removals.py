"""Which removals count. They are settled rank by rank, highest first, and one that counts is never reconsidered.

Within a rank a removal counts unless another one voids it, and removals that void each other all count.
"""

from collections.abc import Sequence
from typing import cast

from ck_crdt.entries import Entry
from ck_crdt.members import Rank, Removal
from ck_crdt.roster import Charter, Roster


def settle(charter: Charter, removals: Sequence[Entry]) -> Roster:
    """The roster under those of `removals` that count. Each pass decides at least one of them, so this ends."""
    roster, undecided = Roster(charter, ()), list(removals)
    for rank in sorted(Rank, reverse=True):
        while contenders := [entry for entry in undecided if _holds(entry, roster, rank)]:
            harshest = Roster(charter, roster.removals + contenders)
            counting, futile = [entry for entry in contenders if _holds(entry, harshest, rank)], list[Entry]()
            if not counting:
                counting, futile = _untangle(contenders, roster, rank)
            roster = harshest if len(counting) == len(contenders) else Roster(charter, roster.removals + counting)
            decided = {entry.id for entry in counting + futile}
            undecided = [entry for entry in undecided if entry.id not in decided]
    return roster


def _holds(entry: Entry, roster: Roster, rank: Rank) -> bool:
    return (
        entry.id in roster.standing
        and roster.signing_rank(entry) >= rank
        and roster.authorises(entry, cast(Removal, entry.body).node)
    )


def _untangle(contenders: list[Entry], roster: Roster, rank: Rank) -> tuple[list[Entry], list[Entry]]:
    """Of contenders that are all in doubt: those that count now, and those that never can."""
    after = {entry.id: Roster(roster.charter, [*roster.removals, entry]) for entry in contenders}
    # One that voids its own signer would let a key that is out undo its removal by striking at its inviter.
    if futile := [entry for entry in contenders if entry.id not in after[entry.id].standing]:
        return [], futile
    voided_by = {
        entry.id: {other for other in after if other != entry.id and not _holds(entry, after[other], rank)}
        for entry in contenders
    }
    for through in voided_by:  # transitive closure
        for voiders in voided_by.values():
            if through in voiders:
                voiders |= voided_by[through]
    first = [entry for entry in contenders if all(entry.id in voided_by[other] for other in voided_by[entry.id])]
    # Rings go first: what no single removal voids may still fall to several members of a ring together.
    return [entry for entry in first if voided_by[entry.id]] or first, []
