"""Whom a key let in, and the revocation that takes back what it did from a date on.

A removal lists the key's entries that stand, so leaving an admission out voids it, and with it all that its node did
in turn. Every version evaluates that alike.
"""

from collections.abc import Sequence
from dataclasses import replace

from ck_crdt.circle import Circle, Member, evaluate
from ck_crdt.entries import CIRCLE, LOCAL, Entry, Space, type_of
from ck_crdt.members import Admission, Grant, Removal
from ck_node.store import Store


class Invitees:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._arrivals = store.table("admission arrivals")  # by audience, then entry: when this node first saw it

    def note_arrivals(self) -> None:
        """An admission's date is its signer's word. When it came here is something that no other node can backdate."""
        for audience in self._store.circles.keys() - {LOCAL}:
            if (arrivals := self._arrived(audience)) and arrivals != self._arrivals.get(audience):
                self._arrivals.put(audience, arrivals)

    def _arrived(self, audience: str) -> dict[str, float]:
        """What a circle held when this node first saw it came at no known time."""
        known: dict[str, float] = self._arrivals.get(audience, {})
        now = self._store.clock() if known else 0.0
        return {
            entry.id.hex(): now for entry in self._held(audience) if isinstance(entry.body, Admission | Grant)
        } | known

    def _held(self, audience: str) -> list[Entry]:
        return self._store.replica.circle_entries(audience)

    def invited_by(self, circle: Circle, node: bytes) -> list[Member]:
        """The active members that `node` admitted, but for this one."""
        bodies = (entry.body for entry in self._held(circle.audience) if entry.author == node)
        admitted = {body.node for body in bodies if isinstance(body, Admission)} - {node, self._store.own}
        return [circle.members[one] for one in sorted(admitted) if circle.is_active(one)]

    def after(self, audience: str, signer: bytes, bodies: Sequence[Admission | Grant | Removal]) -> Circle:
        """The circle as it would be with these entries."""
        space = Space(CIRCLE, audience)
        trial = [Entry(b"%d" % n, space, signer, type_of(body), (), (), body) for n, body in enumerate(bodies)]
        return evaluate(audience, self._store.own, self._held(audience) + trial)

    def narrowed(
        self,
        circle: Circle,
        signer: bytes,
        removals: Sequence[Removal],
        since: float,
        raising: Sequence[Admission | Grant] = (),
    ) -> list[Removal]:
        """The removals, less the admissions and ranks that their targets gave from `since` on.

        Those on which this node's own place rests stay, or the removals would void themselves. So does its own
        admission: the revoked node hears only of the removals, and must still know who refuses it.
        """
        own, arrived = self._store.own, self._arrived(circle.audience)
        kept = {entry for removal in removals for entry in removal.keeps}
        late = sorted(
            (body.node == own, -when, entry.id)
            for entry in self._held(circle.audience)
            if isinstance(body := entry.body, Admission | Grant) and entry.id in kept and body.node != entry.author
            if not (isinstance(body, Admission) and body.node == own)
            if (when := max(arrived.get(entry.id.hex(), since), body.dated)) >= since
        )

        def without(dropped: set[bytes]) -> list[Removal]:
            return [replace(one, keeps=tuple(entry for entry in one.keeps if entry not in dropped)) for one in removals]

        def outcome(dropped: set[bytes]) -> tuple[object, ...]:
            then = self.after(circle.audience, signer, [*raising, *without(dropped)])
            return then.is_active(own) and then.members[own].rank, [_is_out(then, one) for one in removals]

        wanted, dropped = outcome(set()), {entry for _, _, entry in late}
        if outcome(dropped) != wanted:
            dropped = set()
            for _, _, entry in late:
                dropped |= {entry} if outcome(dropped | {entry}) == wanted else set()
        return without(dropped)


def _is_out(circle: Circle, removal: Removal) -> bool:
    """By the removal itself. A key that only lost its admission could be admitted again."""
    return removal.node in circle.members and not circle.is_active(removal.node)
