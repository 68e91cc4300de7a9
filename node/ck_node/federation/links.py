"""The links that are up, at most one to each running peer, and the gossip that passes over them.

On both sides, each push passes through `federation/exchange.py`.
"""

import asyncio
import logging
import random
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import grpc

from ck_crdt.entries import Entry
from ck_crdt.gossip import next_partner, push_targets
from ck_node.federation import limits
from ck_node.federation.addresses import dialable
from ck_node.federation.exchange import Exchange
from ck_node.federation.limits import Violation
from ck_node.federation.link import Closed, Link
from ck_node.federation.sync import Intake, Sync
from ck_node.machine.errors import CkError
from ck_node.proto import peers_pb2 as wire

log = logging.getLogger(__name__)

CROSSING_SECONDS = 5  # two links to one peer that are this close in age were dialled at the same time
ALIVE_SECONDS = 4  # for a link in doubt to answer
MAX_COPIES = 3  # links to running copies of one node


class Links:
    """It belongs to the network's event loop. `changed` is called when there may be someone new to dial."""

    def __init__(self, intake: Intake, changed: Callable[[bytes | None], None]) -> None:
        self.intake, self._store, self._address_book, self._changed = intake, intake.store, intake.address_book, changed
        self.run = secrets.token_bytes(16)
        self.own_addresses: list[str] = []
        self._by_peer: dict[bytes, list[Sync]] = {}
        self._doubting: asyncio.Future[list[bool | BaseException]] | None = None
        self._checked: dict[bytes, float] = {}
        self._told: dict[Sync, set[bytes]] = {}  # removals that each peer was sent

    def __iter__(self) -> Iterator[Sync]:
        return iter([sync for syncs in self._by_peer.values() for sync in syncs if not sync.link.parting])

    def to(self, peer: bytes) -> list[Sync]:
        return [sync for sync in self._by_peer.get(peer, ()) if not sync.link.parting]

    def refusal(self, peer: bytes) -> wire.Refusal | None:
        full = len(self.to(peer)) >= MAX_COPIES or (not self.to(peer) and len(list(self)) >= limits.MAX_LINKS)
        return Exchange(self._store, peer).refusal() or (wire.Refusal(reason="busy") if full else None)

    async def serve(self, link: Link) -> None:
        """Until the link ends."""
        sync, others = Sync(link, self.intake), self.to(link.peer)
        for other in others:
            if other.link.run == link.run:
                self._superfluous(other.link, link).refuse(wire.Refusal(reason="duplicate"))
        self._by_peer.setdefault(link.peer, []).append(sync)
        self._told[sync] = set()
        tasks = [asyncio.create_task(sync.rounds()), asyncio.create_task(self._look_for_copies(sync, others))]
        self._review(sync)
        self._send_directory(sync)
        try:
            await link.serve(lambda frame: self._handle(sync, frame))
        except grpc.RpcError:
            pass
        finally:
            for task in tasks:
                task.cancel()
            self._forget(sync)
        if link.refusal:
            await self.take_removals(link.peer, link.refusal.removals)

    def _forget(self, sync: Sync) -> None:
        del self._told[sync]
        self._by_peer[sync.link.peer].remove(sync)
        for other in self._by_peer[sync.link.peer]:
            other.copied = other.copied and len(self.to(sync.link.peer)) > 1
        if not self._by_peer[sync.link.peer]:
            del self._by_peer[sync.link.peer]
            self._address_book.save()
        self._changed(None)

    def _superfluous(self, old: Link, new: Link) -> Link:
        """Both ends choose alike. A peer that dials again has given the old link up."""
        crossed = new.opened - old.opened < CROSSING_SECONDS and old.route.dialled != new.route.dialled
        return new if crossed and old.route.dialled == (self._store.own < old.peer) else old

    async def _look_for_copies(self, new: Sync, others: list[Sync]) -> None:
        """A node that restarted has a new run too, but then its old link is dead."""
        for other in others:
            if other.link.run != new.link.run and await self.alive(other):
                log.warning("%s runs twice: its CK_HOME was copied", new.link.peer[:6].hex())
                other.copied = new.copied = True
                other.start_round()
                new.start_round()

    def doubt(self) -> None:
        """After a change of network, find the dead links sooner than their pings would."""
        self._doubting = asyncio.gather(*map(self.alive, self), return_exceptions=True)

    async def alive(self, sync: Sync) -> bool:
        """Closes a link that does not answer soon."""
        with suppress(Closed, Violation):
            await sync.check(seconds=ALIVE_SECONDS)
            return True
        sync.link.close()
        return False

    async def take_removals(self, peer: bytes, messages: Sequence[wire.Entries]) -> None:
        """A member says that this node is out. If this node left, that is the sign that its departure has arrived."""
        for removals in messages:
            with suppress(Violation, CkError):
                await self.intake.run(Exchange(self._store, peer).take, removals)
            circle = self._store.circles.get(removals.lane.audience)
            own = circle.members.get(self._store.own) if circle and circle.is_active(peer) else None
            if own and not own.active and not own.revoked and removals.lane.audience not in self._address_book.parted:
                self._address_book.parted = self._address_book.parted | {removals.lane.audience}
                self._address_book.save()

    async def _handle(self, sync: Sync, frame: wire.Frame) -> wire.Frame:
        if frame.HasField("removals"):
            await self.take_removals(sync.link.peer, [frame.removals])
        if not frame.HasField("directory"):
            return await sync.handle(frame)
        if len(frame.directory.listings) > limits.MAX_LISTINGS:
            raise Violation("too many nodes in one directory")
        peer, common = sync.link.peer, self._common(sync)
        for listing in frame.directory.listings:
            if listing.node in common or listing.node == peer:
                addresses = dialable(listing.addresses[: limits.MAX_ADDRESSES])
                if self._address_book.note(listing.node, addresses, "gossip", first=listing.node == peer):
                    self._changed(listing.node)
                    for other in self if listing.node == peer else ():
                        self._send_directory(other, only=peer)
        return wire.Frame()

    def _common(self, sync: Sync) -> set[bytes]:
        """The third nodes that are in a circle with both ends of a link. No other's address passes over it."""
        circles = (self._store.circles[audience] for audience in sync.exchange.audiences())
        return {n for c in circles for n in c.members if c.is_active(n)} - {self._store.own, sync.link.peer}

    def _send_directory(self, sync: Sync, only: bytes | None = None) -> None:
        known = {self._store.own: self.own_addresses} | {
            n: list(self._address_book.addresses(n)) for n in self._common(sync)
        }
        listings = [wire.Directory.Listing(node=n, addresses=a) for n, a in known.items() if a and only in (None, n)]
        if listings and not sync.link.congested:
            sync.link.send(wire.Frame(directory=wire.Directory(listings=listings[: limits.MAX_LISTINGS])))

    def announce(self, addresses: list[str]) -> None:
        self.own_addresses = addresses
        for sync in self:
            self._send_directory(sync, only=self._store.own)

    def spread(self, entries: Sequence[Entry], source: bytes) -> None:
        """Push what was new to this node."""
        for audience in {entry.space.audience for entry in entries}:
            news = [entry for entry in entries if entry.space.audience == audience]
            lanes = {entry.lane for entry in news}
            peers = [sync.link.peer for sync in self if any(map(sync.exchange.shares, lanes))]
            for peer in push_targets(peers, source or None, random.random):
                for sync in self.to(peer):
                    sync.push(news)

    def circles_changed(self) -> None:
        for sync in self:
            self._review(sync)
            self._send_directory(sync)
            sync.start_round()

    def _review(self, sync: Sync) -> None:
        """End a link to a node that is out of everything, and tell one that is out of something."""
        if refusal := sync.exchange.refusal():
            return sync.link.refuse(refusal)
        for removals in sync.exchange.removals():
            if not self._told[sync].issuperset(removals.signed):
                self._told[sync].update(removals.signed)
                sync.link.send(wire.Frame(removals=removals))

    def check_one(self) -> None:
        if (peer := next_partner({sync.link.peer for sync in self}, self._checked, random.random)) is not None:
            self._checked[peer] = time.monotonic()
            for sync in self.to(peer):
                sync.start_round()
