"""What one peer may read and write. Every message passes through here, and is held against the circles as they are.

Nothing here touches the network. All but `summary`, `check` and `pack` may wait for the store.

What is taken in is merged like any write, and `delivery/briefing.py` tells this node's agents of it.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ck_crdt.circle import evaluate
from ck_crdt.entries import CIRCLE, LOCAL, Entry, Lane, Space
from ck_crdt.members import Removal
from ck_crdt.reconcile import DIGITS, LISTED_IDS, Probe, Step, Tally
from ck_crdt.thoughts import Statement
from ck_node.federation import limits
from ck_node.federation.limits import Violation
from ck_node.proto import peers_pb2 as wire
from ck_node.store import Store, codec

_MATCHES_NOTHING = b"\0"


class Summary(NamedTuple):
    size: int = 0
    fingerprint: bytes = Tally().fingerprint


class Delivery(NamedTuple):
    """Verified entries of one lane, and the vectors that came with them."""

    lane: Lane
    entries: list[Entry]
    vectors: dict[bytes, bytes]
    encoder: str


def lane_of(name: wire.LaneName) -> Lane:
    return Lane(Space(name.project, name.audience), name.tombstones)


def name_of(lane: Lane) -> wire.LaneName:
    return wire.LaneName(project=lane.space.project, audience=lane.space.audience, tombstones=lane.tombstones)


def circle_lane(audience: str) -> Lane:
    return Lane(Space(CIRCLE, audience))


def whole_circle(store: Store, audience: str) -> wire.Entries:
    signed = [entry.signed for entry in store.replica.circle_entries(audience)]
    return wire.Entries(lane=name_of(circle_lane(audience)), signed=signed[: limits.MAX_CIRCLE_ENTRIES])


def verified(message: wire.Entries) -> Delivery:
    lane = lane_of(message.lane)
    most = limits.MAX_CIRCLE_ENTRIES if lane.space.project == CIRCLE else limits.BATCH_ENTRIES
    if len(message.signed) > most or len(message.vectors) not in (0, len(message.signed)):
        raise Violation("too many entries or vectors in one frame")
    try:
        entries = [codec.verify(signed) for signed in message.signed]
    except codec.BadEntry as error:
        raise Violation(str(error)) from None
    if any(entry.lane != lane for entry in entries):
        raise Violation("an entry of another lane")
    beside = zip(entries, message.vectors, strict=False)
    vectors = {e.about[0]: vector for e, vector in beside if isinstance(e.body, Statement) and vector}
    return Delivery(lane, entries, vectors, message.encoder)


def probes_message(lane: Lane, probes: Iterable[Probe], offer: Iterable[bytes] = ()) -> wire.Probes:
    ranges = [wire.Probes.Range(prefix=probe.prefix, fingerprint=probe.fingerprint, ids=probe.ids) for probe in probes]
    return wire.Probes(lane=name_of(lane), ranges=ranges, offer=offer)


class Exchange:
    def __init__(self, store: Store, peer: bytes) -> None:
        self._store, self.peer = store, peer
        self.encoder = ""  # the peer's

    def shares(self, lane: Lane) -> bool:
        return self._store.replica.shares_lane(lane, self.peer)

    def audiences(self) -> list[str]:
        """Those in which both nodes are active."""
        return [audience for audience in self._store.circles if self._store.replica.shares(audience, self.peer)]

    def refusal(self) -> wire.Refusal | None:
        """Why there can be no link. A node that is itself out still links to those who are in, to tell them."""
        circles = [c for c in self._store.circles.values() if c.audience != LOCAL and self._store.own in c.members]
        known = [circle.members[self.peer] for circle in circles if self.peer in circle.members]
        if self.peer != self._store.own and any(member.active for member in known):
            return None
        reason = "revoked" if any(member.revoked for member in known) else "left" if known else "unknown"
        return wire.Refusal(reason=reason, removals=self.removals())

    def removals(self) -> list[wire.Entries]:
        """The entries that put the peer out: all that it may still read of those circles."""
        found = []
        for audience, circle in self._store.circles.items():
            if self.peer in circle.members and not circle.is_active(self.peer):
                entries = self._store.replica.circle_entries(audience)
                signed = [e.signed for e in entries if isinstance(e.body, Removal) and e.body.node == self.peer]
                found.append(wire.Entries(lane=name_of(circle_lane(audience)), signed=signed[: limits.BATCH_ENTRIES]))
        return found

    def summary(self) -> dict[Lane, Summary]:
        lanes = self._store.replica.shared_lanes(self.peer)[: limits.MAX_LANES]
        roots = ((lane, self._store.entry_set.ranges(lane).root) for lane in lanes)
        return {lane: Summary(root.size, root.fingerprint) for lane, root in roots if root.size}

    def check(self) -> wire.Check:
        lanes = [wire.Check.Summary(lane=name_of(lane), **held._asdict()) for lane, held in self.summary().items()]
        return wire.Check(lanes=lanes, clock=self._store.clock(), encoder=self._store.encoding.fingerprint)

    def read_check(self, check: wire.Check) -> dict[Lane, Summary]:
        if len(check.lanes) > limits.MAX_LANES:
            raise Violation("too many lanes in one check")
        self.encoder = check.encoder
        return {lane_of(held.lane): Summary(held.size, held.fingerprint) for held in check.lanes}

    def opening(self, lane: Lane) -> Probe:
        return self._store.entry_set.ranges(lane).opening()

    def answer(self, asked: wire.Probes) -> wire.Probes:
        lane = lane_of(asked.lane)
        step = self._respond(lane, asked, limits.MAX_PROBES)
        return probes_message(lane, step.probes, step.offer)

    def follow(self, lane: Lane, answer: wire.Probes) -> tuple[list[Probe], list[bytes]]:
        """What to probe next, and what to fetch."""
        if len(answer.offer) > limits.MAX_PROBES * limits.MAX_OFFERED_IDS:
            raise Violation("too many ids in one offer")
        step = self._respond(lane, answer, limits.MAX_PROBES * len(DIGITS))
        return step.probes, [*answer.offer, *step.want]

    def _respond(self, lane: Lane, message: wire.Probes, most: int) -> Step:
        probes = [Probe(one.prefix, one.fingerprint, tuple(one.ids)) for one in message.ranges]
        if len(probes) > most or any(len(p.ids) > LISTED_IDS or not set(p.prefix) <= set(DIGITS) for p in probes):
            raise Violation("too many probes, or a malformed one")
        if not self.shares(lane):
            return Step()
        with self._store.transaction():
            ranges = self._store.entry_set.ranges(lane)
            for index, probe in enumerate(probes):
                # Answering a short list with all that it lacks could mean a whole lane, so the range is split first.
                if not probe.fingerprint and ranges.tally(probe.prefix).size > limits.MAX_OFFERED_IDS:
                    probes[index] = Probe(probe.prefix, _MATCHES_NOTHING)
            return self._store.reconcile(lane, probes)

    def fetch(self, asked: wire.Fetch) -> wire.Entries:
        if len(asked.ids) > limits.BATCH_ENTRIES:
            raise Violation("too many ids in one fetch")
        lane, ids = lane_of(asked.lane), list(asked.ids)
        entries = self._store.entry_set.fetch(lane, ids) if self.shares(lane) else []
        covered, size = len(ids), 0
        for index, entry in enumerate(entries):
            if (size := size + len(entry.signed)) > limits.BATCH_BYTES:
                covered, entries = ids.index(entry.id), entries[:index]
                break
        answer = self.pack(lane, entries)
        answer.covered = covered
        return answer

    def pack(self, lane: Lane, entries: Sequence[Entry]) -> wire.Entries:
        message = wire.Entries(lane=name_of(lane))
        if self.shares(lane):
            message.signed.extend(entry.signed for entry in entries)
            encoder = self._store.encoding.fingerprint
            if encoder == self.encoder and (vectors := self._store.vectors_of(entries)):
                message.encoder = encoder
                message.vectors.extend(
                    vectors.get(e.about[0], b"") if isinstance(e.body, Statement) else b"" for e in entries
                )
        return message

    def take(self, message: wire.Entries) -> bool:
        """Verify and store. Returns False if something was left that a round may bring again."""
        lane = lane_of(message.lane)
        return (self.shares(lane) or self._may_introduce(lane)) and self.store(verified(message))

    def store(self, delivery: Delivery) -> bool:
        with self._store.transaction():  # so that no removal comes between the decision and the write
            if not (self.shares(delivery.lane) or self._introduces(delivery)):
                return False
            vectors = delivery.vectors if delivery.encoder == self._store.encoding.fingerprint else {}
            return not (delivery.entries and self._store.merge(delivery.entries, vectors, self.peer).refused)

    def _may_introduce(self, lane: Lane) -> bool:
        circle = self._store.circles.get(lane.space.audience)
        if circle is None or circle.audience == LOCAL or lane != circle_lane(circle.audience):
            return False
        return not (self.peer in circle.members and circle.members[self.peer].revoked)

    def _introduces(self, delivery: Delivery) -> bool:
        """Whether these entries prove the peer a member: it may have joined while this node was away."""
        if not self._may_introduce(delivery.lane):
            return False
        audience = delivery.lane.space.audience
        entries = self._store.replica.circle_entries(audience) + delivery.entries
        return evaluate(audience, self._store.own, entries).is_active(self.peer)
