"""Who belongs to an audience: a pure function of the circle's whole set of entries, never of their order.

A team is rooted in its founding. `me` has no founder: pairing admits in both directions, and each device roots the
circle in itself. `removals` decides which removals count, and `roster` what stands under them.

Demotions change ranks and who is active, but never which entries a space holds: who was validly admitted, who is one
person and how far a tombstone reaches are worked out without them. A node that knows no demotions holds the same sets.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from ck_crdt.entries import LOCAL, ME, Entry
from ck_crdt.members import Admission, Demotion, Founding, Profile, Purge, Rank, Removal, team_id
from ck_crdt.removals import settle
from ck_crdt.roster import Charter, Roster


@dataclass(frozen=True, slots=True)
class Member:
    """A node that was validly admitted. What it wrote stays valid when it is no longer `active`."""

    node: bytes
    name: str
    person: str
    owner: bytes  # names the person: equal for all of one person's devices, and may change when one is added
    rank: Rank
    highest: Rank  # its rank but for demotions
    certificate: bytes
    active: bool
    revoked: bool
    admissions: tuple[bytes, ...]  # those that stand and were not ended
    enroller: bytes | None = None  # the owner who alone claims this device, while it has not agreed


@dataclass(frozen=True, slots=True)
class Circle:
    audience: str
    name: str
    members: Mapping[bytes, Member] = field(default_factory=dict)
    recovery: bytes = b""
    standing: Mapping[bytes, tuple[bytes, ...]] = field(default_factory=dict)  # by author: the entries that count
    purged: Mapping[bytes, float] = field(default_factory=dict)  # by node: hidden from this time on

    @property
    def is_personal(self) -> bool:
        return self.audience in (LOCAL, ME)

    def is_active(self, node: bytes) -> bool:
        return node in self.members and self.members[node].active

    def same_person(self, first: bytes, second: bytes) -> bool:
        if first == second:
            return True
        one, other = self.members.get(first), self.members.get(second)
        return one is not None and other is not None and one.owner == other.owner

    def reaches(self, signer: bytes, author: bytes) -> bool:
        """Whether a tombstone of `signer` removes entries of `author`."""
        if self.is_personal or self.same_person(signer, author):
            return True
        return signer in self.members and self.members[signer].highest >= Rank.ADMIN

    def is_demoted(self, node: bytes) -> bool:
        return node in self.members and self.members[node].rank < self.members[node].highest

    def may_remove(self, signer: bytes, node: bytes) -> bool:
        if node not in self.members:
            return False
        if signer == self.recovery:
            return True
        if signer not in self.members:
            return False
        remover, target = self.members[signer], self.members[node]
        return remover.rank > target.rank or (
            remover.rank == target.rank and remover.owner in (target.owner, target.enroller)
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


def _member(node: bytes, roster: Roster) -> Member:
    # Anyone may admit a node again, under any name: its own word comes first, then the highest rank's.
    admissions = sorted(
        roster.charter.invited.get(node, ()),
        key=lambda e: (e.author != node, e.id not in roster.standing, -roster.rank(e.author), e.id),
    )
    admission = cast(Admission, admissions[0].body) if admissions else None
    said = (e.body for e in roster.charter.by_author.get(node, ()) if e.id in roster.standing)
    profiles = [body for body in said if isinstance(body, Profile)]
    named = max(profiles, key=lambda profile: profile.version) if profiles else admission
    ways = tuple(sorted(roster.ways_in(node)))
    return Member(
        node=node,
        name=named.name if named else "",
        person=named.person if named else "",
        owner=roster.owners[node],
        rank=roster.rank(node),
        highest=roster.rank(node),
        certificate=admission.certificate if admission else b"",
        active=bool(ways),
        revoked=any(not cut.ends for cut in roster.cuts.get(node, ())),
        admissions=ways,
        enroller=roster.enroller(node),
    )


def _purged(roster: Roster) -> dict[bytes, float]:
    """The highest version of a node's purge counts, but nobody lifts or narrows the purge of a higher rank."""
    purges = [(e.body.version, e.id, e, e.body) for e in roster.standing.values() if isinstance(e.body, Purge)]
    in_force: dict[bytes, tuple[Rank, float]] = {}
    for _, _, entry, purge in sorted(purges):
        rank = roster.signing_rank(entry)
        if roster.authorises(entry, purge.node) and rank >= in_force.get(purge.node, (rank,))[0]:
            in_force[purge.node] = rank, purge.since
            if purge.lifted:
                del in_force[purge.node]
    return {node: since for node, (_, since) in in_force.items()}


def _demoted(roster: Roster, removals: Sequence[Entry]) -> Roster:
    """The roster under the demotions that founders and the recovery key signed."""
    bodies = (entry.body for entry in roster.standing.values() if roster.rank(entry.author) > Rank.ADMIN)
    if not (demotions := [body for body in bodies if isinstance(body, Demotion)]):
        return roster
    ended = frozenset(grant for demotion in demotions for grant in demotion.ends)
    kept = frozenset(entry for demotion in demotions for entry in demotion.keeps)
    return settle(replace(roster.charter, ended_grants=ended, as_admin=kept), removals)


def _member_now(node: bytes, undemoted: Roster, roster: Roster) -> Member:
    if node not in roster.owners:
        return replace(_member(node, undemoted), active=False, admissions=())
    return replace(_member(node, roster), owner=undemoted.owners[node], highest=undemoted.rank(node))


def evaluate(audience: str, own: bytes, entries: Sequence[Entry]) -> Circle:
    """The circle that `entries` describe. `own` is this node's key, which only `me` and `local` depend on."""
    personal = audience in (LOCAL, ME)
    if personal:
        name, root, recovery = audience, own, b""
    elif founding := _founding(audience, entries):
        body = cast(Founding, founding.body)
        name, root, recovery = body.name, founding.author, body.recovery
    else:
        return Circle(audience, audience)
    entries = belonging(audience, own, list({entry.id: entry for entry in entries}.values()))
    invited = defaultdict(list)
    for entry in entries:
        if isinstance(entry.body, Admission):
            invited[entry.body.node].append(entry)
    charter = Charter(root, recovery, personal, _by_author(entries), invited)
    removals = [entry for entry in entries if isinstance(entry.body, Removal)]
    undemoted = settle(charter, removals)
    roster = _demoted(undemoted, removals)
    counted = [entry for entry in roster.standing.values() if not isinstance(entry.body, Removal)] + roster.removals
    return Circle(
        audience=audience,
        name=name,
        members={node: _member_now(node, undemoted, roster) for node in sorted(undemoted.owners)},
        recovery=recovery,
        standing={author: tuple(entry.id for entry in signed) for author, signed in _by_author(counted).items()},
        purged=_purged(roster),
    )
