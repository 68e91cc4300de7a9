"""Dialling: whom, where, how often, and what went wrong. Either side may dial, so one reachable port is enough."""

import asyncio
import logging
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import grpc

from ck_crdt.entries import ME
from ck_node.federation import greeting, limits, problems, tls
from ck_node.federation.address_book import circles_by_peer
from ck_node.federation.addresses import Address, parse
from ck_node.federation.exchange import Exchange, whole_circle
from ck_node.federation.link import Link, Route
from ck_node.federation.links import Links
from ck_node.federation.problems import Problem
from ck_node.federation.tokens import Invite
from ck_node.machine.errors import CkError
from ck_node.proto import peers_pb2 as wire
from ck_node.proto import peers_pb2_grpc

log = logging.getLogger(__name__)

LINKS_PER_TEAM = 16  # beyond this a node dials only to rotate, and gossip does the rest
ROTATE_SECONDS = 60  # so that two large halves of a team that were cut off find each other again
MAX_DIALS = 16  # under way at once
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 20
SETTLED_SECONDS = 10  # a link that lasts this long ends the back-off
JOIN_SECONDS = 30


@dataclass
class _Attempts:
    due: float = 0.0
    pause: float = FIRST_RETRY_SECONDS
    task: asyncio.Task[None] | None = None

    @property
    def ready(self) -> bool:
        return self.task is None and self.due <= time.monotonic()

    def back_off(self) -> None:
        self.due = time.monotonic() + self.pause * random.uniform(0.8, 1.2)
        self.pause = min(self.pause * 2, LAST_RETRY_SECONDS)


class Dialler:
    """`discovered` gives the addresses that zeroconf has seen for a node. `wake` asks for `dial` to be called."""

    def __init__(self, links: Links, discovered: Callable[[bytes], Sequence[str]], wake: Callable[[], None]) -> None:
        self._links, self._discovered, self._wake = links, discovered, wake
        self._store, self._address_book = links.intake.store, links.intake.address_book
        self.problems: dict[bytes, Problem] = {}
        self.static: dict[Address, bytes | str] = {}  # the node that answers at each, or what happened instead
        self._attempts: dict[bytes | Address, _Attempts] = {}
        self._rotated = time.monotonic()

    def hurry(self, peer: bytes | None = None) -> None:
        """Forget past failures, of one peer or of all: something has changed."""
        for key, attempts in self._attempts.items():
            if peer in (None, key):
                attempts.due, attempts.pause = 0, FIRST_RETRY_SECONDS

    def next_due(self) -> float:
        now = time.monotonic()
        return min((one.due for one in self._attempts.values() if one.due > now), default=math.inf)

    def stop(self) -> None:
        for attempts in self._attempts.values():
            if attempts.task:
                attempts.task.cancel()

    def dial(self, static: Sequence[Address]) -> None:
        """Start the attempts that are due."""
        self.static = {address: self.static.get(address, "not tried yet") for address in static}
        for address, found in self.static.items():
            if not (isinstance(found, bytes) and (found == self._store.own or self._links.to(found))):
                self._attempt(address, self._identify)
        for peer in self._wanted():
            self._attempt(peer, self._dial)

    def _attempt(self, key: Any, work: Callable[[Any], Coroutine[None, None, None]]) -> None:
        attempts, started = self._attempts.setdefault(key, _Attempts()), time.monotonic()

        def ended(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):
                log.error("dialling failed", exc_info=error)
            if attempts.due:  # else it was hurried meanwhile
                if time.monotonic() - started > SETTLED_SECONDS and key not in self.problems:
                    attempts.pause = FIRST_RETRY_SECONDS
                attempts.back_off()
            attempts.task = None
            self._wake()

        if attempts.ready:
            attempts.due, attempts.task = started, asyncio.create_task(work(key))
            attempts.task.add_done_callback(ended)

    def _wanted(self) -> list[bytes]:
        linked = {sync.link.peer for sync in self._links}
        circles = {
            peer: [c.audience for c in held] for peer, held in circles_by_peer(self._store, self._address_book).items()
        }
        busy = {peer for peer in circles if peer in self._attempts and self._attempts[peer].task} - linked
        held = Counter(audience for peer in linked | busy for audience in circles.get(peer, ()))
        waiting = [p for p in circles.keys() - linked if self._attempts.setdefault(p, _Attempts()).ready]
        random.shuffle(waiting)
        wanted = []
        for peer in waiting[: max(0, MAX_DIALS - len(busy))]:
            short = any(audience == ME or held[audience] < LINKS_PER_TEAM for audience in circles[peer])
            if short or peer in self.static.values() or self._rotate(circles[peer]):
                wanted.append(peer)
                held.update(circles[peer])
            else:
                self.problems[peer] = problems.NOT_NEEDED
        return wanted

    def _rotate(self, audiences: list[str]) -> bool:
        """Whether it is time for a fresh link. The oldest one that this node dialled in those teams makes room."""
        if time.monotonic() - self._rotated < ROTATE_SECONDS:
            return False
        self._rotated = time.monotonic()
        dialled = [s.link for s in self._links if s.link.route.dialled and {*s.exchange.audiences()} <= {*audiences}]
        if dialled:
            min(dialled, key=lambda link: link.opened).close()
        return True

    async def _identify(self, address: Address) -> None:
        """A static address names no node, so ask who answers there."""
        try:
            found = (await tls.knock(address)).node
        except tls.Unanswered as error:
            self.static[address] = str(error)
            return
        known, self.static[address] = self.static.get(address), found
        if Exchange(self._store, found).refusal() is None:
            self._address_book.note(found, [str(address)], "static")
            if known != found:
                self.hurry(found)
                self._attempt(found, self._dial)

    async def _dial(self, peer: bytes) -> None:
        """Ends when the link does."""
        self._address_book.note(peer, self._discovered(peer), "zeroconf")
        known = self._address_book.addresses(peer)
        if self._links.to(peer):
            return
        if not known:
            self.problems[peer] = problems.not_found()
            return
        try:
            address, answerer = await tls.find(peer, [address for text in known if (address := parse(text))])
            route = Route(str(address), known[str(address)], dialled=True)
            refusal = await self._link(answerer, route, introduce=False)
            if refusal and refusal.reason == "unknown":
                refusal = await self._link(answerer, route, introduce=True)
        except tls.Unanswered as error:
            self.problems[peer] = problems.unanswered(str(error))
        except (grpc.RpcError, TimeoutError, asyncio.InvalidStateError):
            self.problems[peer] = problems.unanswered(f"{address}: the connection broke off")
        else:
            if refusal and refusal.reason in problems.REFUSALS:
                self.problems[peer] = problems.REFUSALS[refusal.reason]

    async def _link(self, answerer: tls.Answerer, route: Route, introduce: bool) -> wire.Refusal | None:
        peer, hello = answerer.node, greeting.hello(self._links.run)
        hello.found_by = route.found_by
        for audience in Exchange(self._store, peer).audiences()[: limits.MAX_INTRODUCTIONS] if introduce else ():
            hello.introduction.append(whole_circle(self._store, audience))
        if self._links.to(peer):  # it was quicker to dial this node
            return None
        async with tls.channel(self._store.identity, answerer) as channel:
            stream = _stub(channel).Link()
            async with asyncio.timeout(limits.GREETING_SECONDS):
                await stream.write(wire.Frame(hello=hello))
            answer = await greeting.first_frame(stream)
            if answer.HasField("refusal"):
                await self._links.take_removals(peer, answer.refusal.removals)
                return answer.refusal
            if not greeting.agreed(answer.hello):
                return wire.Refusal(reason="protocol")
            self.problems.pop(peer, None)
            self._address_book.note(peer, [route.address], route.found_by)
            await self._links.serve(link := Link(peer, answer.hello, stream, route))
            return link.refusal

    async def join(self, invite: Invite, request: wire.JoinRequest) -> wire.JoinReply:
        """The secret goes out only on a channel that is pinned to the inviter's key."""
        texts = dict.fromkeys([*invite.addresses, *self._discovered(invite.inviter), *map(str, self.static)])
        try:
            address, answerer = await tls.find(invite.inviter, [address for text in texts if (address := parse(text))])
        except tls.Unanswered as error:
            advice = (
                "check that it runs and its port is open, or invite from this side; an expired invite closes the port"
            )
            raise CkError(f"cannot reach the inviter ({error}); {problems.advised(str(error), advice)}") from None
        with suppress(grpc.RpcError):
            async with tls.channel(self._store.identity, answerer) as channel:
                reply: wire.JoinReply = await _stub(channel).Join(request, timeout=JOIN_SECONDS)
            if not reply.refusal:
                self._address_book.note(invite.inviter, [str(address), *invite.addresses], "invite")
            return reply
        raise CkError(
            f"the inviter at {address} broke off; see `ck-node status` there, and join again with this invite"
        )


def _stub(channel: Any) -> Any:
    return peers_pb2_grpc.PeersStub(channel)  # type: ignore[no-untyped-call]
