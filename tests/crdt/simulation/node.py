"""What the daemon does around the core: store, push, reconcile, and keep its person's devices in its teams."""

from dataclasses import dataclass, replace

from ck_crdt.entries import CIRCLE, LOCAL, ME, Draft, Entry, Lane, Space
from ck_crdt.gossip import next_partner, push_targets
from ck_crdt.members import Admission, Profile
from ck_crdt.merge import Replica
from ck_crdt.reconcile import Probe, respond
from ck_crdt.thoughts import thought_id
from ck_crdt.view import view

from . import checks
from .disk import PROJECT, MemoryEntrySet

TEXTS = {thought_id(text): text for text in (f"Use library {letter}." for letter in "ABCDEF")}  # few, so they collide


@dataclass(frozen=True)
class Message:
    source: bytes
    target: bytes
    lane: Lane
    probes: tuple[Probe, ...] = ()
    entries: tuple[Entry, ...] = ()
    want: tuple[bytes, ...] = ()
    opening: bool = False


class Node:
    def __init__(self, world, name, clock_offset=0, unknown_type=""):
        self.world, self.name, self.key = world, name, name.encode()
        self.clock_offset, self.unknown_type = clock_offset, unknown_type
        self.entry_set = MemoryEntrySet()
        self.promised = set()  # every entry that this disk acknowledged or stored
        self.told = {}  # by entry id: the tombstone that `Change.erased` named
        self.back_up()
        self.start()

    def __repr__(self):
        return self.name

    def start(self):
        self.up, self.last_tried = True, {}
        self.replica = Replica(self.key, self.entry_set)

    def back_up(self):
        self.backup = list(self.entry_set.held.values()), self.entry_set.dormant(), set(self.promised), dict(self.told)

    def restore(self):
        """The promises go back with the disk. Those of the nodes that it passed its entries to remain."""
        held, dormant, promised, told = self.backup
        self.entry_set, self.promised, self.told = MemoryEntrySet(held, dormant), set(promised), dict(told)
        self.start()

    @property
    def now(self):
        return self.world.now + self.clock_offset

    @property
    def circles(self):
        return self.replica.circles

    def teams(self):
        circles = sorted(self.circles.items())
        return [circle for name, circle in circles if name not in (LOCAL, ME) and circle.is_active(self.key)]

    def concerning(self, thought):
        return self.entry_set.concerning(PROJECT, thought)

    def thought(self, thought):
        return view(thought, self.concerning(thought), self.circles)

    def as_read(self):
        """Each thought as this node's person sees it, with other teams kept in bounds."""
        team = self.replica.shared.get(PROJECT, ME)
        return {thought: view(thought, self.concerning(thought), self.circles, team=team) for thought in TEXTS}

    def write(self, drafts):
        entries = [self.world.seal(draft, self.key) for draft in drafts]
        refused = self.merge(entries).refused
        self.promised.update(entry.id for entry in entries if entry not in refused)
        return entries

    def write_circle(self, audience, *bodies):
        return self.write([Draft(Space(CIRCLE, audience), body) for body in bodies])

    def admit(self, audience, node, own, nonce=b""):
        self.write_circle(audience, Admission(node, b"", node.decode(), node.decode(), own, nonce))

    def merge(self, entries, source=None):
        change = self.replica.merge(self._decode(entry) for entry in entries)
        recast = change.shared or any(circle.purged for circle in change.circles.values())
        before = self.as_read() if recast else None
        self.entry_set.store(change)
        self.replica.adopt(change)
        if before is not None:
            checks.all_that_changed_is_named(self, before, change)
        self.promised.update(entry.id for entry in change.added)
        self.told.update((entry.id, tombstone) for entry, tombstone in change.erased)
        self.world.seen.update(erased=len(change.erased), set_aside=len(change.set_aside), roused=len(change.roused))
        checks.nothing_forgotten_is_among(self, change.added)
        self._push(change.added, source)
        if change.circles:
            self._tend_teams()
        return change

    def _decode(self, entry):
        signed = self.world.signed[entry.id]
        return replace(signed, body=None) if signed.type == self.unknown_type else signed

    def _push(self, entries, source):
        for lane in sorted({entry.lane for entry in entries}, key=lambda lane: lane.order):
            news = tuple(entry for entry in entries if entry.lane == lane)
            peers = [peer for peer in self.peers() if self.replica.shares_lane(lane, peer)]
            for peer in push_targets(peers, source, self.world.random.random, self.world.fan_out):
                self.world.send(Message(self.key, peer, lane, entries=news))

    def peers(self):
        return [key for key in self.world.nodes if key != self.key]

    def _tend_teams(self):
        """Enrol my devices in my teams, agree to my own enrolment, and revoke there what `me` has revoked."""
        for team in self.teams():
            for device in self.circles[ME].members.values():
                known = team.members.get(device.node)
                if device.node == self.key:
                    continue
                if device.active and not known:
                    self.admit(team.audience, device.node, own=True)
                elif device.revoked and known and known.active and team.may_remove(self.key, device.node):
                    self.write_circle(team.audience, team.removal(device.node))
                elif device.active and not team.same_person(self.key, device.node) and self._claimed(team, device):
                    self.write_circle(team.audience, Profile(self.name, self.name, device.node, 1))

    def _claimed(self, team, device):
        admissions = (self.entry_set.held.get(way) for way in team.members[self.key].admissions)
        return any(entry and entry.author == device.node and entry.body.own for entry in admissions)

    def check_next_partner(self):
        peers = [peer for peer in self.peers() if self.replica.shared_lanes(peer)]
        if peer := next_partner(peers, self.last_tried, self.world.random.random):
            self.last_tried[peer] = self.now
            self.check(peer)

    def check(self, peer):
        for lane in self.replica.shared_lanes(peer):
            self.world.send(Message(self.key, peer, lane, (self.entry_set.ranges(lane).opening(),), opening=True))

    def receive(self, message):
        lane, peer = message.lane, message.source
        if not self.replica.shares_lane(lane, peer):
            return
        if message.entries:
            self.merge(message.entries, peer)
        if self.replica.shares_lane(lane, peer):  # what just arrived may have ended that
            step = respond(self.entry_set.ranges(lane), message.probes)
            held = self.entry_set.held
            entries = tuple(held[entry_id] for entry_id in (*step.offer, *message.want) if entry_id in held)
            if step.probes or entries or step.want:
                self.world.send(Message(self.key, peer, lane, tuple(step.probes), entries, tuple(step.want)))
