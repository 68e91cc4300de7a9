"""One stream to one peer: frames in both directions, and answers matched to their requests."""

import asyncio
import itertools
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from ck_node.federation import limits
from ck_node.federation.limits import Violation
from ck_node.federation.rate import Rate
from ck_node.proto import peers_pb2 as wire

log = logging.getLogger(__name__)

MAX_WAITING_FRAMES = 32  # a correct peer awaits so few answers that only pushes fill this, and they can be skipped
PARTING_SECONDS = 2  # for a refusal to arrive before the stream is cut


class Closed(Exception):
    """The link ended, or its peer does not answer."""


@dataclass(frozen=True)
class Route:
    address: str
    found_by: str
    dialled: bool  # by this node


class Link:
    """`stream` has gRPC's `read` and `write`, and both hellos have passed over it."""

    def __init__(self, peer: bytes, hello: wire.Hello, stream: Any, route: Route) -> None:
        self.peer, self.route, self._stream = peer, route, stream
        self.run, self.version = hello.run[:16], hello.version[:40]
        self.opened = time.monotonic()
        self.sent_bytes = self.received_bytes = 0
        self.refusal: wire.Refusal | None = None  # the peer's
        self.parting = False
        self._outbox: asyncio.Queue[wire.Frame] = asyncio.Queue()
        self._awaited: dict[int, asyncio.Future[wire.Frame]] = {}
        self._numbers = itertools.count(1)
        self._ended = asyncio.Event()

    @property
    def congested(self) -> bool:
        return self._outbox.qsize() >= MAX_WAITING_FRAMES // 2

    def send(self, frame: wire.Frame) -> None:
        if not self.parting:
            self._outbox.put_nowait(frame)

    async def ask(self, frame: wire.Frame, seconds: float = limits.ANSWER_SECONDS) -> wire.Frame:
        if self.parting:
            raise Closed
        frame.request = number = next(self._numbers)
        answer = self._awaited[number] = asyncio.Future[wire.Frame]()
        self.send(frame)
        try:
            async with asyncio.timeout(seconds):
                return await answer
        except TimeoutError:
            raise Closed from None
        finally:
            del self._awaited[number]

    def refuse(self, refusal: wire.Refusal) -> None:
        """End the link, and say why. What was waiting to be sent is not sent."""
        while not self.parting and not self._outbox.empty():
            self._outbox.get_nowait()
        self.send(wire.Frame(refusal=refusal))
        self.parting = True
        asyncio.get_running_loop().call_later(PARTING_SECONDS, self.close)

    def object_to(self, violation: Violation) -> None:
        log.warning("ending the link to %s: %s", self.peer[:6].hex(), violation)
        self.refuse(wire.Refusal(reason="limit"))

    def close(self) -> None:
        self.parting = True
        self._ended.set()

    async def serve(self, handle: Callable[[wire.Frame], Awaitable[wire.Frame]]) -> None:
        """Until the link ends. `handle` gets one frame at a time, so a slow store slows the sender down."""
        tasks = [asyncio.create_task(work) for work in (self._read(handle), self._write(), self._ended.wait())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                if not task.cancelled():
                    task.result()
        finally:
            self.close()
            for task in tasks:
                task.cancel()
            for answer in self._awaited.values():
                if not answer.done():
                    answer.set_exception(Closed())

    async def _write(self) -> None:
        while True:
            frame = await self._outbox.get()
            self.sent_bytes += frame.ByteSize()
            try:
                await self._stream.write(frame)
            except Exception:  # the stream is over, and the reader may yet find the reason in it
                return await asyncio.sleep(PARTING_SECONDS)

    async def _read(self, handle: Callable[[wire.Frame], Awaitable[wire.Frame]]) -> None:
        frames, volume = Rate(limits.FRAMES_PER_SECOND), Rate(limits.BYTES_PER_SECOND)
        while isinstance(frame := await self._stream.read(), wire.Frame):
            self.received_bytes += (size := frame.ByteSize())
            if frame.HasField("refusal"):
                self.refusal = frame.refusal
                return
            if frame.answers:
                if (answer := self._awaited.get(frame.answers)) and not answer.done():
                    answer.set_result(frame)
            elif not self.parting:
                try:
                    self._answer(frame.request, await handle(frame))
                except Violation as violation:
                    self.object_to(violation)
            await frames.spend()
            await volume.spend(size)

    def _answer(self, request: int, answer: wire.Frame) -> None:
        if request:
            if self._outbox.qsize() >= MAX_WAITING_FRAMES:
                raise Violation("it asks and does not read the answers")
            answer.answers = request
            self.send(answer)
