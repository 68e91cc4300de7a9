"""Who belongs to an audience: a pure function of the circle's whole set of entries, never of their order.

A team is rooted in its founding. `me` has no founder: pairing admits in both directions, and each device roots the
circle in itself. Removals are settled rank by rank, highest first. Within a rank a removal counts unless another
one voids it, and removals that void each other all count.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from ck_crdt.entries import LOCAL, ME, Entry
from ck_crdt.members import Admission, Founding, Grant, Profile, Purge, Rank, Removal, team_id


@dataclass(frozen=True, slots=True)
class Member:
    """A node that was validly admitted. What it wrote stays valid when it is no longer `active`."""

    node: bytes
    name: str
    person: str
    owner: bytes  # names the person: equal for all of one person's devices
    rank: Rank
    certificate: bytes
    active: bool
    revoked: bool
    admissions: tuple[bytes, ...]  # those that stand and were not ended


@dataclass(frozen=True, slots=True)
class Circle:
    audience: str
    name: str
    members: Mapping[bytes, Member] = field(default_factory=dict)
    recovery: bytes = b""
    standing: Mapping[bytes, tuple[bytes, ...]] = field(default_factory=dict)  # by author: the entries that count
    purged: Mapping[bytes, float] = field(default_factory=dict)  # by node: hidden from this time on

    def is_active(self, node: bytes) -> bool:
        return node in self.members and self.members[node].active

    def same_person(self, first: bytes, second: bytes) -> bool:
        if first == second:
            return True
        one, other = self.members.get(first), self.members.get(second)
        return one is not None and other is not None and one.owner == other.owner

    def reaches(self, signer: bytes, author: bytes) -> bool:
        """Whether a tombstone of `signer` removes entries of `author`."""
        if self.audience in (LOCAL, ME) or self.same_person(signer, author):
            return True
        return signer in self.members and self.members[signer].rank >= Rank.ADMIN

    def may_remove(self, signer: bytes, node: bytes) -> bool:
        if node not in self.members:
            return False
        if signer == self.recovery:
            return True
        return self.same_person(signer, node) or (
            signer in self.members and self.members[signer].rank > self.members[node].rank
        )

    def hides(self, author: bytes, at: float) -> bool:
        return author in self.purged and at >= self.purged[author]

    def removal(self, node: bytes, departure: bool = False) -> Removal:
        """The removal that ends `node` now and keeps all that it validly did."""
        ends = self.members[node].admissions if departure else ()
        return Removal(node, self.standing.get(node, ()), ends)


def _founding(audience: str, entries: Iterable[Entry]) -> Entry | None:
    found = (e for e in entries if isinstance(e.body, Founding) and team_id(e.author, e.body) == audience)
    return min(found, key=lambda entry: entry.id, default=None)


def belonging(audience: str, own: bytes, entries: Sequence[Entry]) -> list[Entry]:
    """Those of a circle's entries that a node keeps: all by keys that any chain of admissions reaches.

    Removals play no part here, so the result only grows, and every node keeps what any outcome depends on.
    """
    founding = _founding(audience, entries)
    if audience in (LOCAL, ME):
        waiting = [own]
    elif founding:
        waiting = [founding.author, cast(Founding, founding.body).recovery]
    else:
        return []
    by_author = _by_author(entries)
    kept: list[Entry] = []
    while waiting:
        for entry in by_author.pop(waiting.pop(), ()):
            kept.append(entry)
            if isinstance(entry.body, Admission):
                waiting.append(entry.body.node)
    return kept


def _by_author(entries: Iterable[Entry]) -> dict[bytes, list[Entry]]:
    by_author = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.id):
        by_author[entry.author].append(entry)
    return by_author


class _Roster:
    """The circle as it would be if exactly `removals` counted."""

    def __init__(self, rules: "_Rules", removals: Iterable[Entry]) -> None:
        self.rules = rules
        self.cuts: dict[bytes, list[Removal]] = defaultdict(list)
        for entry in removals:
            removal = cast(Removal, entry.body)
            self.cuts[removal.node].append(removal)
        self.admissions: dict[bytes, dict[bytes, Entry]] = defaultdict(dict)
        self.standing: dict[bytes, Entry] = {}
        self._admit()
        self.profiles: dict[bytes, Profile] = {}
        for entry in sorted(self.standing.values(), key=lambda e: (getattr(e.body, "version", 0), e.id)):
            if isinstance(entry.body, Profile):
                self.profiles[entry.author] = entry.body
        self.owners = {node: self._owner(node) for node in self.admissions}
        self.ranks = {self.owners[rules.root]: Rank.FOUNDER}
        self._grant()

    def _admit(self) -> None:
        # The root's way in is its founding, which a departure can end like any admission.
        self.admissions[self.rules.root] = {}
        waiting = [self.rules.root, self.rules.recovery]
        while waiting:
            for entry in self.rules.by_author.get(waiting.pop(), ()):
                if entry.id not in self.standing and self._kept(entry):
                    self.standing[entry.id] = entry
                    body = entry.body
                    if isinstance(body, Admission) and body.node != self.rules.recovery:
                        self.admissions[body.node][entry.id] = entry
                        waiting.append(body.node)

    def ways_in(self, node: bytes) -> list[bytes]:
        ways = [way for way, entry in self.admissions.get(node, {}).items() if entry.author != node]
        return [*ways, self.rules.origin] if node == self.rules.root else ways

    def _kept(self, entry: Entry) -> bool:
        if entry.author == self.rules.recovery:
            return True
        cuts = [cut for cut in self.cuts.get(entry.author, ()) if entry.id not in cut.keeps]
        if any(not cut.ends for cut in cuts):
            return False
        return any(all(way not in cut.ends for cut in cuts) for way in self.ways_in(entry.author))

    def _sponsor(self, node: bytes) -> bytes | None:
        """A claim on a device counts if the device agrees, or if nobody else has admitted it."""
        admissions = [entry for entry in self.admissions[node].values() if entry.author != node]
        claims = {e.author for e in admissions if cast(Admission, e.body).own and e.author != self.rules.recovery}
        if node in self.profiles and self.profiles[node].sponsor in claims:
            return self.profiles[node].sponsor
        if node != self.rules.root and len(claims) == 1 and claims == {entry.author for entry in admissions}:
            return claims.pop()
        return None

    def _owner(self, node: bytes) -> bytes:
        if self.rules.audience in (LOCAL, ME):
            return b"me"
        chain = [node]
        while (sponsor := self._sponsor(chain[-1])) is not None:
            if sponsor in chain:
                return min(chain[chain.index(sponsor) :])
            chain.append(sponsor)
        return chain[-1]

    def _grant(self) -> None:
        grants = [(e.author, e.body) for e in self.standing.values() if isinstance(e.body, Grant)]
        for rank in (Rank.FOUNDER, Rank.ADMIN):
            for author, grant in grants:
                if grant.rank == rank and self.rank(author) > rank and grant.node in self.owners:
                    self.ranks.setdefault(self.owners[grant.node], rank)

    def rank(self, node: bytes) -> Rank:
        if node == self.rules.recovery:
            return Rank.RECOVERY
        return self.ranks.get(self.owners.get(node, b""), Rank.MEMBER)

    def authorises(self, signer: bytes, node: bytes) -> bool:
        if node not in self.owners:
            # Its admission is void. Revoking the key must still hold, in case someone admits it again.
            return self.rank(signer) >= Rank.ADMIN
        return self.owners.get(signer) == self.owners[node] or self.rank(signer) > self.rank(node)

    def member(self, node: bytes) -> Member:
        cuts = self.cuts.get(node, [])
        ways = tuple(sorted(way for way in self.ways_in(node) if all(way not in cut.ends for cut in cuts)))
        revoked = any(not cut.ends for cut in cuts)
        admissions = self.admissions[node]
        admission = cast(Admission, admissions[min(admissions)].body) if admissions else None
        named = self.profiles.get(node) or admission
        return Member(
            node=node,
            name=named.name if named else "",
            person=named.person if named else "",
            owner=self.owners[node],
            rank=self.rank(node),
            certificate=admission.certificate if admission else b"",
            active=bool(ways) and not revoked,
            revoked=revoked,
            admissions=ways,
        )


@dataclass(frozen=True)
class _Rules:
    audience: str
    root: bytes
    origin: bytes
    recovery: bytes
    by_author: Mapping[bytes, list[Entry]]

    def counts(self, entry: Entry, others: Iterable[Entry], rank: Rank) -> bool:
        """Whether a removal holds at `rank`, given `others`.

        Authority is judged with the removal's own cut applied, so its target cannot escape by what it writes later.
        """
        others = [other for other in others if other is not entry]
        before = _Roster(self, others)
        if entry.id not in before.standing or before.rank(entry.author) < rank:
            return False
        node = cast(Removal, entry.body).node
        if node == entry.author:
            return True
        # The signer's rank is the one it had before the cut: a founder's own grant cannot shield the founder.
        after = _Roster(self, [*others, entry])
        return after.authorises(entry.author, node) and entry.id in after.standing

    def settle(self, removals: list[Entry]) -> list[Entry]:
        accepted: list[Entry] = []
        for rank in sorted(Rank, reverse=True):
            while contenders := [e for e in removals if e not in accepted and self.counts(e, accepted, rank)]:
                safe = [entry for entry in contenders if self.counts(entry, accepted + contenders, rank)]
                accepted += safe or self._mutual(contenders, accepted, rank)
        return accepted

    def _mutual(self, contenders: list[Entry], accepted: list[Entry], rank: Rank) -> list[Entry]:
        """The removals that void each other in a ring which nothing outside it voids."""
        voided_by = {
            entry.id: {o.id for o in contenders if o is not entry and not self.counts(entry, [*accepted, o], rank)}
            for entry in contenders
        }
        for through in voided_by:  # transitive closure
            for voiders in voided_by.values():
                if through in voiders:
                    voiders |= voided_by[through]
        return [e for e in contenders if all(e.id in voided_by[other] for other in voided_by[e.id])]


def evaluate(audience: str, own: bytes, entries: Sequence[Entry]) -> Circle:
    """The circle that `entries` describe. `own` is this node's key, which only `me` and `local` depend on."""
    founding = _founding(audience, entries)
    if audience in (LOCAL, ME):
        name, rules = audience, _Rules(audience, own, own, b"", _by_author(entries))
    elif founding:
        body = cast(Founding, founding.body)
        name, rules = body.name, _Rules(audience, founding.author, founding.id, body.recovery, _by_author(entries))
    else:
        return Circle(audience, audience)
    removals = rules.settle(sorted((e for e in entries if isinstance(e.body, Removal)), key=lambda entry: entry.id))
    roster = _Roster(rules, removals)
    counted = [e for e in roster.standing.values() if not isinstance(e.body, Removal)] + removals
    purges = {
        entry.body.node: entry.body
        for entry in sorted(counted, key=lambda e: (getattr(e.body, "version", 0), e.id))
        if isinstance(entry.body, Purge) and roster.authorises(entry.author, entry.body.node)
    }
    return Circle(
        audience=audience,
        name=name,
        members={node: roster.member(node) for node in sorted(roster.owners)},
        recovery=rules.recovery,
        standing={author: tuple(e.id for e in own_entries) for author, own_entries in _by_author(counted).items()},
        purged={node: purge.since for node, purge in purges.items() if not purge.lifted},
    )
