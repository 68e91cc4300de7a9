"""The first frame in each direction, which settles the protocol's version."""

import asyncio
from typing import Any

from ck_node import __version__
from ck_node.federation.limits import GREETING_SECONDS, PROTOCOLS
from ck_node.proto import peers_pb2 as wire


def hello(run: bytes) -> wire.Hello:
    return wire.Hello(oldest_protocol=PROTOCOLS[0], newest_protocol=PROTOCOLS[-1], version=__version__, run=run)


def agreed(theirs: wire.Hello) -> int | None:
    """The newest version that both sides speak."""
    return max((one for one in PROTOCOLS if theirs.oldest_protocol <= one <= theirs.newest_protocol), default=None)


async def first_frame(stream: Any) -> wire.Frame:
    """It is empty if the stream ends first. Raises TimeoutError."""
    async with asyncio.timeout(GREETING_SECONDS):
        frame = await stream.read()
    return frame if isinstance(frame, wire.Frame) else wire.Frame()
