"""Both ends of an invite: issuing and redeeming its secret, and taking in the inviter's reply.

An admission bears its invite's hash as its nonce. So using an invite is one write, and the circle itself records that
it is used: a restored backup cannot make it fresh again, and the node that used it may ask again.
"""

import hashlib
import secrets

from ck_crdt.circle import evaluate
from ck_crdt.entries import CIRCLE, LOCAL, ME
from ck_crdt.members import Admission
from ck_node.federation.exchange import verified, whole_circle
from ck_node.federation.limits import Violation
from ck_node.federation.membership import NONCE_BYTES, Card, Membership, admission
from ck_node.federation.tokens import SECRET_BYTES, Invite
from ck_node.machine.errors import CkError
from ck_node.proto import peers_pb2 as wire
from ck_node.store import Store
from ck_node.store.identity import node_of

REMEMBERED_SECONDS = 30 * 86_400  # an expired invite is told from an unknown one for so long
REVOKED_ADVICE = "a revoked key never comes back, so `export` what you need and start anew with an empty CK_HOME"
_REFUSALS = {
    "unknown": "the inviter does not know this invite; ask for a new one",
    "used": "this invite was already used, and each works once; ask for a new one",
    "expired": "this invite has expired; ask for a new one",
    "withdrawn": "the inviter is no longer a member; ask another member for an invite",
    "revoked": f"this node was revoked there; {REVOKED_ADVICE}",
}


def nonce_of(secret: bytes) -> bytes:
    return hashlib.sha256(b"ck-node invite\0" + secret).digest()[:NONCE_BYTES]


def _sent(card: Card) -> wire.Card:
    return wire.Card(certificate=card.certificate, name=card.name, person=card.person)


def _received(card: wire.Card, node: bytes) -> Card:
    if len(card.certificate) > 4096 or node_of(card.certificate) != node:
        raise Violation("a card with another node's certificate")
    return Card(node, card.certificate, card.name, card.person)


class Pairing:
    def __init__(self, store: Store, membership: Membership) -> None:
        self._store, self._membership = store, membership
        self._invites = store.table("invites")  # by nonce: the audience, and when it expires
        self.open_until: float = max((invite["expires"] for _, invite in self._invites.items()), default=0)

    def issue(self, audience: str, seconds: float) -> tuple[bytes, float]:
        """A new secret, and when it expires."""
        secret, now = secrets.token_bytes(SECRET_BYTES), self._store.clock()
        with self._store.writing() as write:
            for nonce, invite in self._invites.items():
                if invite["expires"] < now - REMEMBERED_SECONDS:
                    self._invites.put(nonce, None, write.batch)
            self._invites.put(nonce_of(secret).hex(), {"audience": audience, "expires": now + seconds}, write.batch)
            self.open_until = max(self.open_until, now + seconds)
        return secret, now + seconds

    def admit(self, joiner: bytes, request: wire.JoinRequest) -> wire.JoinReply:
        """`joiner` is the node that TLS proved the caller to be."""
        store, nonce, card = self._store, nonce_of(request.secret), _received(request.card, joiner)
        invite = self._invites.get(nonce.hex())
        if not invite or request.team == (invite["audience"] == ME) or joiner == store.own:
            return wire.JoinReply(refusal="unknown")
        audience, own = invite["audience"], self._membership.card()
        with store.transaction():
            circle = store.circles[audience]
            used_by = {
                b.node for b in self._membership.bodies(audience) if isinstance(b, Admission) and b.nonce == nonce
            }
            if joiner in circle.members and circle.members[joiner].revoked:
                return wire.JoinReply(refusal="revoked")
            if not circle.is_active(store.own):
                return wire.JoinReply(refusal="withdrawn")
            if used_by and not (joiner in used_by and circle.is_active(joiner)):
                return wire.JoinReply(refusal="used")
            if not used_by:
                if store.clock() > invite["expires"]:
                    return wire.JoinReply(refusal="expired")
                drafts = self._membership.introduction(ME) if audience == ME else []
                store.write([*drafts, admission(audience, card, audience == ME, nonce, store.clock())])
            return wire.JoinReply(card=_sent(own), circle=whole_circle(store, audience))

    def request(self, invite: Invite) -> wire.JoinRequest:
        if invite.inviter == self._store.own:
            raise CkError("this node made that invite; run `ck-node join` on the other machine")
        if not invite.team and not self._store.circles[ME].is_active(self._store.own):
            raise CkError(f"this node was revoked; {REVOKED_ADVICE}")
        return wire.JoinRequest(secret=invite.secret, team=invite.team, card=_sent(self._membership.card()))

    def accept(self, invite: Invite, reply: wire.JoinReply) -> str:
        """Store all of the reply in one write, or none of it. Returns the audience that was joined."""
        store, own = self._store, self._store.own
        if reply.refusal:
            raise CkError(_REFUSALS.get(reply.refusal, "the inviter refused; ask for a new invite"))
        try:
            card, (lane, entries, _, _) = _received(reply.card, invite.inviter), verified(reply.circle)
        except Violation as error:
            raise CkError(f"the inviter's answer is faulty ({error}); ask for a new invite") from None
        audience = lane.space.audience
        if lane.space.project != CIRCLE or audience == LOCAL or invite.team == (audience == ME):
            raise CkError("the inviter answered for another circle than the invite names; do not trust it")
        if audience == ME:  # each device roots `me` in itself, so the joiner admits the inviter in turn
            drafts = [
                *self._membership.introduction(ME),
                admission(ME, card, True, nonce_of(invite.secret), store.clock()),
            ]
            entries += store.seal(drafts)
        with store.transaction():
            joined = evaluate(audience, own, store.replica.circle_entries(audience) + entries)
            if not (joined.is_active(own) and joined.is_active(invite.inviter)):
                raise CkError(f"this node or the inviter is revoked in that circle; {REVOKED_ADVICE}")
            store.merge(entries, source=invite.inviter)
        self._membership.enrol(again=audience)
        return audience
