"""Write a circle's entries by hand. Nodes are named by short strings."""

from ck_crdt.circle import evaluate
from ck_crdt.entries import CIRCLE, ME, Draft, Space
from ck_crdt.members import Admission, Founding, Grant, Profile, Rank, team_id
from crdt.simulation.disk import seal

FOUNDING = Founding("shop", b"recovery")
TEAM = team_id(b"founder", FOUNDING)


class Ledger:
    def __init__(self, audience=TEAM):
        self.audience, self.entries = audience, []
        if audience == TEAM:
            self.sign("founder", FOUNDING)

    def sign(self, signer, body):
        self.entries.append(seal(Draft(Space(CIRCLE, self.audience), body), signer.encode()))
        return self.entries[-1]

    def admit(self, signer, node, own=False):
        return self.sign(signer, Admission(node.encode(), b"", node, node, own, str(len(self.entries)).encode()))

    def agree(self, node, sponsor, version=1):
        return self.sign(node, Profile(node, node, sponsor.encode(), version))

    def enrol(self, signer, node):
        self.admit(signer, node, own=True)
        self.agree(node, signer)

    def pair(self, first, second):
        assert self.audience == ME
        self.admit(first, second, own=True)
        self.admit(second, first, own=True)

    def grant(self, signer, node, rank=Rank.ADMIN):
        return self.sign(signer, Grant(node.encode(), rank))

    def removal(self, signer, node, departure=False):
        """The removal that an honest signer would write now. It is not signed yet."""
        return self.circle(signer).removal(node.encode(), departure)

    def revoke(self, signer, node):
        return self.sign(signer, self.removal(signer, node))

    def leave(self, node):
        return self.sign(node, self.removal(node, node, departure=True))

    def circle(self, own="anyone"):
        circle = evaluate(self.audience, own.encode(), self.entries)
        assert circle == evaluate(self.audience, own.encode(), self.entries[::-1] * 2)
        return circle

    def member(self, node):
        return self.circle().members[node.encode()]

    def active(self, own="anyone"):
        return {node.decode() for node, member in self.circle(own).members.items() if member.active}


def team():
    """A founder, the admin `ada`, and the members `max` and `mia`."""
    ledger = Ledger()
    for node in "ada", "max", "mia":
        ledger.admit("founder", node)
    ledger.grant("founder", "ada")
    return ledger
