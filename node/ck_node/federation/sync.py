"""Keeping one peer in sync: pushes for news, and rounds of reconciliation for all that pushes missed.

A node only ever pulls, so it sets the order and the pace of what it takes in. In a round the side that holds less
pulls first, and then hands the turn over if a difference remains.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakValueDictionary

from ck_crdt.entries import CIRCLE, Entry, Lane
from ck_node.federation import limits
from ck_node.federation.address_book import AddressBook
from ck_node.federation.exchange import Exchange, Summary, circle_lane, name_of, probes_message, verified, whole_circle
from ck_node.federation.limits import Violation
from ck_node.federation.link import Closed, Link
from ck_node.machine.errors import CkError
from ck_node.proto import peers_pb2 as wire
from ck_node.store import Store

log = logging.getLogger(__name__)
T = TypeVar("T")

PUSHED_ENTRIES = 64  # a larger write is left to a round, which sends nothing that the peer already holds
LAST_TURN = 2
ROUND_PAUSE_SECONDS = 0.2
PULL_SECONDS = 60  # then another peer gets the lane, so a slow one cannot keep it
MAX_PENDING_PROBES = 100_000


class Intake:
    """What all links share: the threads that wait for the store, and one pull at a time for each lane."""

    def __init__(self, store: Store, address_book: AddressBook) -> None:
        self.store, self.address_book = store, address_book
        self._threads = ThreadPoolExecutor(4, "peers")
        self._pulling: WeakValueDictionary[Lane, asyncio.Lock] = WeakValueDictionary()

    def run(self, work: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    def pulling(self, lane: Lane) -> asyncio.Lock:
        return self._pulling.setdefault(lane, asyncio.Lock())


class Sync:
    def __init__(self, link: Link, intake: Intake) -> None:
        self.link, self._intake = link, intake
        self.exchange = Exchange(intake.store, link.peer)
        self.theirs: dict[Lane, Summary] | None = None  # as of the last check
        self.round_trip: float | None = None  # seconds
        self.clock_offset: float | None = None  # seconds that its clock is ahead
        self.copied = False  # the peer runs twice
        self.we_are_copied = False  # so the peer says
        self._turn = 0
        self._due = asyncio.Event()
        self._introduced: set[str] = set()

    def start_round(self, turn: int = 0) -> None:
        self._turn = min(filter(None, (turn, self._turn)), default=0)
        self._due.set()

    def push(self, entries: Sequence[Entry]) -> None:
        too_much = len(entries) > PUSHED_ENTRIES or sum(len(entry.signed) for entry in entries) > limits.BATCH_BYTES
        lanes = defaultdict(list)
        for entry in () if too_much else entries:
            lanes[entry.lane].append(entry)
        for lane in sorted(filter(self.exchange.shares, lanes), key=lambda lane: lane.order):
            if too_much := self.link.congested:
                break
            self.link.send(wire.Frame(entries=self.exchange.pack(lane, lanes[lane])))
        if too_much:
            self.start_round()

    async def handle(self, frame: wire.Frame) -> wire.Frame:
        """The answer to a frame. It is empty if the frame is of a kind that this version does not know."""
        run, exchange = self._intake.run, self.exchange
        try:
            match frame.WhichOneof("content"):
                case "check":
                    if self._compare(frame.check) and frame.check.turn:
                        self.start_round(min(frame.check.turn, LAST_TURN))
                    return self._check_frame()
                case "probes":
                    return wire.Frame(probes=await run(exchange.answer, frame.probes))
                case "fetch":
                    return wire.Frame(entries=await run(exchange.fetch, frame.fetch))
                case "entries" if not await run(exchange.take, frame.entries):
                    self.start_round()
        except CkError as error:  # such as a full disk; a later round mends it
            log.warning("%s", error)
        return wire.Frame()

    def _check_frame(self, turn: int = 0) -> wire.Frame:
        check = self.exchange.check()
        check.turn, check.copied = turn, self.copied
        return wire.Frame(check=check)

    async def check(self, turn: int = 0, seconds: float = limits.ANSWER_SECONDS) -> list[Lane]:
        """Swap summaries. Returns the lanes that differ."""
        started = time.monotonic()
        answer = (await self.link.ask(self._check_frame(turn), seconds)).check
        self.round_trip = time.monotonic() - started
        if math.isfinite(answer.clock):
            self.clock_offset = answer.clock - self._intake.store.clock() + self.round_trip / 2
        return self._compare(answer)

    def _compare(self, check: wire.Check) -> list[Lane]:
        self.theirs, self.we_are_copied = self.exchange.read_check(check), check.copied
        self._introduce()
        if not self._matters(differing := self.differing()):
            self._intake.address_book.last_sync[self.link.peer] = self._intake.store.clock()
        return differing

    def lanes(self) -> dict[Lane, bool]:
        """Each lane that is shared with the peer, and whether it agreed with what the peer last said."""
        ours, theirs, empty = self.exchange.summary(), self.theirs or {}, Summary()
        lanes = sorted(ours.keys() | filter(self.exchange.shares, theirs), key=lambda lane: lane.order)
        return {lane: ours.get(lane, empty) == theirs.get(lane, empty) for lane in lanes}

    def differing(self) -> list[Lane]:
        return [lane for lane, agrees in self.lanes().items() if not agrees]

    @property
    def in_sync(self) -> bool:
        return self.theirs is not None and not self._matters(self.differing())

    def _matters(self, lanes: list[Lane]) -> bool:
        """A node goes on offering a circle that it is out of, and nobody offers it back."""
        circles, own = self._intake.store.circles, self._intake.store.own
        return any(lane.space.audience not in circles or circles[lane.space.audience].is_active(own) for lane in lanes)

    async def rounds(self) -> None:
        """Until the link ends."""
        if self.link.route.dialled:  # one round settles both sides, and two at once would double its cost
            self.start_round()
        try:
            while await self._due.wait():
                turn, self._turn = self._turn, 0
                self._due.clear()
                try:
                    await self._round(turn)
                except CkError as error:
                    log.warning("%s", error)
                await asyncio.sleep(ROUND_PAUSE_SECONDS)
        except Violation as violation:
            self.link.object_to(violation)
        except Closed:
            pass
        except Exception:
            log.exception("a round failed")
        finally:
            if not self.link.parting:
                self.link.close()

    async def _round(self, turn: int) -> None:
        differing = await self.check()
        ours, theirs = self.exchange.summary(), self.theirs or {}
        for lane in differing:
            urgent = lane.space.project == CIRCLE or lane.tombstones
            if lane in theirs and (turn or urgent or theirs[lane].size >= ours.get(lane, Summary()).size):
                while not await self._pull(lane):
                    pass
        if differing:
            await self.check(turn + 1 if turn < LAST_TURN else 0)

    def _introduce(self) -> None:
        """A peer that does not list a circle of ours has not heard that this node is in it."""
        for audience in self.exchange.audiences():
            if circle_lane(audience) not in (self.theirs or {}) and audience not in self._introduced:
                self._introduced.add(audience)
                self.link.send(wire.Frame(entries=whole_circle(self._intake.store, audience)))

    async def _pull(self, lane: Lane) -> bool:
        """Returns False if its time ran out first."""
        async with self._intake.pulling(lane):
            deadline, pending = time.monotonic() + PULL_SECONDS, [self.exchange.opening(lane)]
            while pending and self.exchange.shares(lane):
                asked = probes_message(lane, pending[-limits.MAX_PROBES :])
                del pending[-limits.MAX_PROBES :]
                answer = await self.link.ask(wire.Frame(probes=asked))
                probes, wanted = await self._intake.run(self.exchange.follow, lane, answer.probes)
                pending += probes
                if len(pending) > MAX_PENDING_PROBES:
                    raise Violation("its ranges never narrow")
                await self._fetch(lane, wanted, deadline)
                if time.monotonic() > deadline:
                    return False
        return True

    async def _fetch(self, lane: Lane, ids: list[bytes], deadline: float) -> None:
        """One batch is stored while the next is fetched and verified, and no more is ever held."""
        storing = None
        try:
            while ids and time.monotonic() <= deadline:
                asked = wire.Fetch(lane=name_of(lane), ids=ids[: limits.BATCH_ENTRIES])
                answer = (await self.link.ask(wire.Frame(fetch=asked))).entries
                del ids[: answer.covered or limits.BATCH_ENTRIES]
                delivery = await self._intake.run(verified, answer)
                if storing:
                    await storing
                storing = self._intake.run(self.exchange.store, delivery)
        finally:
            if storing:
                await storing
