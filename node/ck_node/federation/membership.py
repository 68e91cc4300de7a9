"""The entries by which this node changes a circle: founding, admitting, enrolling its own devices, and removing."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from nacl.signing import SigningKey

from ck_crdt.circle import Circle, Member
from ck_crdt.entries import CIRCLE, LOCAL, ME, Body, Draft, Space
from ck_crdt.members import Admission, Demotion, Founding, Grant, Profile, Purge, Rank, team_id
from ck_node import results
from ck_node.federation.invitees import Invitees
from ck_node.federation.limits import MAX_NAME_CHARACTERS
from ck_node.store import Store

NONCE_BYTES = 16
LAST_VERSION = 2**64 - 1


class Card(NamedTuple):
    """What an admission says of a node."""

    node: bytes
    certificate: bytes
    name: str
    person: str

    @classmethod
    def of(cls, member: Member) -> "Card":
        return cls(member.node, member.certificate, member.name, member.person)


def describe(member: Member) -> results.Device:
    """A member chooses its own names, and may choose long ones."""
    name, person = member.name[:MAX_NAME_CHARACTERS], member.person[:MAX_NAME_CHARACTERS]
    return {"id": member.node.hex(), "name": name, "person": person}


def draft(audience: str, body: Body) -> Draft:
    return Draft(Space(CIRCLE, audience), body)


def admission(audience: str, card: Card, own: bool, nonce: bytes = b"", now: float = 0.0) -> Draft:
    name, person = card.name[:MAX_NAME_CHARACTERS], card.person[:MAX_NAME_CHARACTERS]
    return draft(audience, Admission(card.node, card.certificate, name, person, own, nonce, now))


def raising(member: Member, rank: Rank, now: float) -> list[Grant | Admission]:
    """A rank, and an admission by its granter, so that the device no longer depends on whoever first let it in."""
    name, person = member.name[:MAX_NAME_CHARACTERS], member.person[:MAX_NAME_CHARACTERS]
    again = Admission(member.node, member.certificate, name, person, False, secrets.token_bytes(NONCE_BYTES), now)
    return [Grant(member.node, rank, now), again]


def devices(circle: Circle, node: bytes) -> list[Member]:
    """The active devices of the person whose device `node` is, with those that they enrolled."""
    owner = circle.members[node].owner
    return [member for member in circle.members.values() if member.active and owner in (member.owner, member.enroller)]


class Membership:
    def __init__(self, store: Store, name: Callable[[], str], person: Callable[[], str]) -> None:
        self._store, self._own, self._name, self._person = store, store.own, name, person
        self.invitees = Invitees(store)

    def card(self) -> Card:
        name, person = self._name()[:MAX_NAME_CHARACTERS], self._person()[:MAX_NAME_CHARACTERS]
        return Card(self._own, self._store.identity.certificate, name, person)

    def teams(self) -> list[Circle]:
        """Those in which this node is active."""
        circles = self._store.circles.values()
        return [circle for circle in circles if circle.audience not in (LOCAL, ME) and circle.is_active(self._own)]

    def own_devices(self) -> list[Member]:
        """The others, revoked ones included; none if this one is revoked."""
        me = self._store.circles[ME]
        return [member for member in me.members.values() if me.is_active(self._own) and member.node != self._own]

    def bodies(self, audience: str) -> list[Body]:
        """What this node has written in a circle."""
        return [e.body for e in self._store.replica.circle_entries(audience) if e.author == self._own and e.body]

    def introduction(self, audience: str) -> list[Draft]:
        """A circle's root has no inviter to publish its certificate, so it admits itself."""
        done = any(isinstance(body, Admission) and body.node == self._own for body in self.bodies(audience))
        return [] if done else [admission(audience, self.card(), own=True)]

    def found(self, name: str) -> tuple[str, bytes]:
        """Start a team. Returns its audience, and the seed of its recovery key, which is stored nowhere."""
        recovery = SigningKey.generate()
        founding = Founding(name, bytes(recovery.verify_key))
        audience = team_id(self._own, founding)
        self._store.write([draft(audience, founding), *self.introduction(audience)])
        self.enrol()
        return audience, bytes(recovery)

    def enrol(self, again: str = "") -> None:
        """Bring my teams in line with my devices. It writes nothing the second time, so it runs after every change.

        A device that left a team stays out of it, unless that team is `again`: one that I have just joined anew.
        """
        card = self.card()
        with self._store.transaction():
            self.invitees.note_arrivals()
            me, drafts = self._store.circles[ME], list[Draft]()
            for team in self.teams():
                drafts += self._follow_devices(team, team.audience == again)
            for circle in (*self.teams(), *[me] * bool(self.own_devices())):
                drafts += self._profiles(circle, card)
            if new := [entry for entry in self._store.seal(drafts) if not self._store.entry_set.holds(entry)]:
                self._store.merge(new)

    def _follow_devices(self, team: Circle, again: bool) -> Iterable[Draft]:
        claimed = {body.node for body in self.bodies(team.audience) if isinstance(body, Admission) and body.own}
        now = self._store.clock()
        for device in self.own_devices():
            there = team.members.get(device.node)
            if device.revoked:
                if there and not there.revoked and team.may_remove(self._own, device.node):
                    yield draft(team.audience, team.removal(device.node))
            elif not device.active or not device.certificate or (there and there.revoked):
                continue
            elif there and not there.active:
                if again:
                    yield admission(team.audience, Card.of(device), True, secrets.token_bytes(NONCE_BYTES), now)
            elif device.node not in claimed and not team.same_person(self._own, device.node):
                yield admission(team.audience, Card.of(device), own=True, now=now)

    def _profiles(self, circle: Circle, card: Card) -> Iterable[Draft]:
        """Agree to be the device that my other devices claim I am, and keep my name up to date."""
        written = [body for body in self.bodies(circle.audience) if isinstance(body, Profile)]
        claimants = {
            entry.author
            for entry in self._store.replica.circle_entries(circle.audience)
            if isinstance(entry.body, Admission) and entry.body.node == self._own and entry.body.own
        }
        mine = {device.node for device in self.own_devices() if device.active}
        sponsors = [s for s in sorted(claimants & mine) if not circle.same_person(self._own, s)]
        sponsors = [sponsor for sponsor in sponsors if all(profile.sponsor != sponsor for profile in written)]
        latest = max(written, key=lambda profile: profile.version, default=None)
        if not sponsors and (not latest or (latest.name, latest.person) != (card.name, card.person)):
            sponsors = [b""]
        version = min(latest.version + 1, LAST_VERSION) if latest else 1
        return [draft(circle.audience, Profile(card.name, card.person, sponsor, version)) for sponsor in sponsors]

    def leave(self, audience: str) -> list[Member]:
        """Take all my devices out of a team. Returns them."""
        with self._store.transaction():
            team = self._store.circles[audience]
            leaving = devices(team, self._own)
            others = [draft(audience, team.removal(m.node, departure=True)) for m in leaving if m.node != self._own]
            entries = self._store.seal(others)
            # My own departure must keep the others', or it would void them.
            last = team.removal(self._own, departure=True)
            kept = replace(last, keeps=(*last.keeps, *(entry.id for entry in entries)))
            self._store.merge([*entries, *self._store.seal([draft(audience, kept)])])
        return leaving

    def demoting(self, circle: Circle, owner: bytes) -> Draft:
        theirs = {member.node for member in circle.members.values() if member.owner == owner}
        entries = self._store.replica.circle_entries(circle.audience)
        ends = tuple(entry.id for entry in entries if isinstance(entry.body, Grant) and entry.body.node in theirs)
        keeps = tuple(entry for node in sorted(theirs) for entry in circle.standing.get(node, ()))
        return draft(circle.audience, Demotion(ends, keeps))

    def purging(self, circle: Circle, node: bytes, since: float, lifted: bool = False) -> Draft:
        bodies = (entry.body for entry in self._store.replica.circle_entries(circle.audience))
        version = max((body.version for body in bodies if isinstance(body, Purge) and body.node == node), default=0)
        return draft(circle.audience, Purge(node, since, min(version + 1, LAST_VERSION), lifted))
