"""A circle as it would be if a given set of removals counted: which entries stand, who is one person, at what rank.

Each of the three only grows as entries are added and only shrinks as removals are. So a node cannot shed its person,
and with it the devices that may remove it, by anything that it writes.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from ck_crdt.entries import Entry
from ck_crdt.members import Admission, Grant, Profile, Rank, Removal

ONE_PERSON = b"me"


@dataclass(frozen=True)
class Charter:
    """A circle's entries, and the keys from which their authority starts."""

    root: bytes
    recovery: bytes
    personal: bool  # every member is a device of one person
    by_author: Mapping[bytes, Sequence[Entry]]
    invited: Mapping[bytes, Sequence[Entry]]  # every admission, standing or not, by the node that it names
    ended_grants: frozenset[bytes] = frozenset()  # by demotions
    as_admin: frozenset[bytes] = frozenset()  # the entries that demoted persons signed while they were admins


class Roster:
    def __init__(self, charter: Charter, removals: Iterable[Entry], silenced: bytes | None = None) -> None:
        """None of the entries of `silenced` stand."""
        self.charter, self.removals, self._silenced = charter, list(removals), silenced
        self.cuts: dict[bytes, list[Removal]] = {}
        for entry in self.removals:
            removal = cast(Removal, entry.body)
            self.cuts.setdefault(removal.node, []).append(removal)
        self.standing: dict[bytes, Entry] = {}
        self.admissions: dict[bytes, list[Entry]] = {}  # for each member, the standing ones by others
        self.owners: dict[bytes, bytes] = {}
        self._ranks: dict[bytes, Rank] = {}
        self._anchored: set[bytes] = set()  # in without an admission: the root, and whom a standing grant names
        anchors = {charter.root}
        while anchors:
            self._admit(anchors)
            self._join_devices()
            # Or whoever invited an admin could void that admin, by leaving with a list that omits the admission.
            anchors = {node for node in self._grant() if node not in self.owners and node in charter.invited}

    def _admit(self, anchors: set[bytes]) -> None:
        self._anchored |= anchors
        self.admissions.update((node, []) for node in anchors)
        waiting = [*anchors, self.charter.recovery]
        while waiting:
            author = waiting.pop()
            cut = author in self.cuts
            for entry in self.charter.by_author.get(author, ()) if author != self._silenced else ():
                if entry.id in self.standing or (cut and not self._survives(entry)):
                    continue
                self.standing[entry.id] = entry
                if isinstance(body := entry.body, Admission) and body.node not in (author, self.charter.recovery):
                    if body.node not in self.admissions or body.node in self.cuts:  # it may be a way back in
                        waiting.append(body.node)
                    self.admissions.setdefault(body.node, []).append(entry)

    def _survives(self, entry: Entry) -> bool:
        # A removal cannot list itself, so it is exempt from its own cut.
        cuts = [cut for cut in self.cuts[entry.author] if cut is not entry.body and entry.id not in cut.keeps]
        return not cuts or bool(self._ways_in(entry.author, cuts))

    def _ways_in(self, node: bytes, cuts: Sequence[Removal]) -> list[bytes]:
        if not all(cut.ends for cut in cuts):
            return []
        ways = [entry.id for entry in self.admissions[node] if all(entry.id not in cut.ends for cut in cuts)]
        return [*ways, node] if node in self._anchored and not cuts else ways

    def ways_in(self, node: bytes) -> list[bytes]:
        """What lets a member in now: its admissions that were not ended, and its own key if it needs none."""
        return self._ways_in(node, self.cuts.get(node, ()))

    def _join_devices(self) -> None:
        """Two devices are one person's once one has claimed the other and the other has agreed."""
        if self.charter.personal:
            self.owners = dict.fromkeys(self.admissions, ONE_PERSON)
            return
        linked = defaultdict(list)
        for entry in self.standing.values():
            if isinstance(body := entry.body, Profile) and body.sponsor in self.admissions:
                claims = (e for e in self.admissions.get(entry.author, ()) if cast(Admission, e.body).own)
                if any(claim.author == body.sponsor for claim in claims):
                    linked[entry.author].append(body.sponsor)
                    linked[body.sponsor].append(entry.author)
        self.owners = {}
        for owner in sorted(self.admissions):
            waiting = [owner]
            while waiting:
                if (node := waiting.pop()) not in self.owners:
                    self.owners[node] = owner
                    waiting += linked.get(node, ())

    def _grant(self) -> set[bytes]:
        """Work out the ranks. Returns the nodes that valid grants name."""
        self._ranks = {self.owners[self.charter.root]: Rank.FOUNDER}
        grants = [(e.id, e.author, e.body) for e in self.standing.values() if isinstance(e.body, Grant)]
        named = set()
        for rank in (Rank.FOUNDER, Rank.ADMIN):
            for grant_id, author, grant in grants:
                if grant.rank == rank and self.rank(author) > rank and grant.node != self.charter.recovery:
                    named.add(grant.node)
                    if rank > Rank.ADMIN or grant_id not in self.charter.ended_grants:
                        self._ranks.setdefault(self.owners.get(grant.node, grant.node), rank)
        return named

    def rank(self, node: bytes) -> Rank:
        if node == self.charter.recovery:
            return Rank.RECOVERY
        return self._ranks.get(self.owners.get(node, node), Rank.MEMBER)

    def signing_rank(self, entry: Entry) -> Rank:
        return max(self.rank(entry.author), Rank.ADMIN if entry.id in self.charter.as_admin else Rank.MEMBER)

    def enroller(self, node: bytes) -> bytes | None:
        """The person who alone let `node` in, as a device of their own, although it has not agreed.

        That gives the right to remove it, since a device can be lost before it agrees, and nothing else: no rank and
        no reach. Admissions by nodes that `node` itself let in do not shield it.
        """
        claims = (entry for entry in self.admissions[node] if cast(Admission, entry.body).own)
        if node in self._anchored or all(self.owners.get(e.author) == self.owners[node] for e in claims):
            return None
        admissions = Roster(self.charter, self.removals, silenced=node).admissions.get(node, [])
        persons = {self.owners.get(entry.author) if cast(Admission, entry.body).own else None for entry in admissions}
        return persons.pop() if len(persons) == 1 else None

    def authorises(self, entry: Entry, node: bytes) -> bool:
        """Whether `entry` may remove or purge `node`."""
        signer, rank = entry.author, self.signing_rank(entry)
        if node == self.charter.recovery:
            return False
        if node not in self.owners:
            # Its admission is void. Revoking the key must still hold, in case someone admits it again.
            return rank >= Rank.ADMIN
        if rank != self.rank(node):
            return rank > self.rank(node)
        return self.owners[signer] == self.owners[node] or self.owners[signer] == self.enroller(node)
