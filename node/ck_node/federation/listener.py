"""The port on which peers reach this node, and the health service."""

import errno
import socket
import sys
from typing import Any
from urllib.parse import unquote

import grpc
from grpc_health.v1 import health, health_pb2_grpc

from ck_node.federation import greeting, limits, tls
from ck_node.federation.address_book import FOUND_BY
from ck_node.federation.addresses import Address
from ck_node.federation.exchange import Exchange
from ck_node.federation.limits import Violation
from ck_node.federation.link import Link, Route
from ck_node.federation.links import Links
from ck_node.federation.pairing import Pairing
from ck_node.federation.rate import Rate
from ck_node.machine.errors import CkError
from ck_node.proto import peers_pb2 as wire
from ck_node.proto import peers_pb2_grpc

MAX_CALLS = 4 * limits.MAX_LINKS  # at once, strangers' included
SIGNATURES_PER_CALL = 64  # so many in an introduction count as one more call


class Peers:
    """The service. gRPC fixes its methods' names."""

    def __init__(self, links: Links, pairing: Pairing) -> None:
        self._links, self._pairing, self._intake = links, pairing, links.intake
        self._strangers = Rate(limits.CALLS_PER_SECOND)

    async def Join(self, request: wire.JoinRequest, context: Any) -> wire.JoinReply:
        await self._strangers.spend()
        try:
            if (joiner := tls.caller(context)) is not None:
                return await self._intake.run(self._pairing.admit, joiner, request)
        except Violation:
            pass
        except CkError:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "the inviter cannot store anything")
        return wire.JoinReply(refusal="unknown")

    async def Link(self, _requests: Any, context: Any) -> None:
        if (peer := tls.caller(context)) is None:
            await context.write(wire.Frame(refusal=wire.Refusal(reason="unknown")))
            return
        try:
            hello = (await greeting.first_frame(context)).hello
            if self._links.refusal(peer):
                await self._hear_out(peer, hello)
        except (TimeoutError, Violation, CkError):
            return
        refusal = self._links.refusal(peer) if greeting.agreed(hello) else wire.Refusal(reason="protocol")
        await context.write(
            wire.Frame(refusal=refusal) if refusal else wire.Frame(hello=greeting.hello(self._links.run))
        )
        if not refusal:
            address = unquote(context.peer()).partition(":")[2]
            found_by = hello.found_by if hello.found_by in FOUND_BY else "gossip"
            await self._links.serve(Link(peer, hello, context, Route(address, found_by, dialled=False)))

    async def _hear_out(self, peer: bytes, hello: wire.Hello) -> None:
        """Let a stranger prove itself a member. It waits in proportion to the signatures that it asks to be checked."""
        circles = hello.introduction[: limits.MAX_INTRODUCTIONS] if greeting.agreed(hello) else []
        signatures = min(sum(len(circle.signed) for circle in circles), limits.MAX_CIRCLE_ENTRIES * len(circles))
        await self._strangers.spend(1 + signatures / SIGNATURES_PER_CALL)
        for circle in circles:
            await self._intake.run(Exchange(self._intake.store, peer).take, circle)


def _server() -> Any:
    server = grpc.aio.server(options=list(tls.OPTIONS.items()), maximum_concurrent_rpcs=MAX_CALLS)
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)  # it starts out as serving
    return server


def _free(address: Address, setting: str) -> Address:
    """The address to bind, which is tried first with a plain socket, since gRPC does not say why a bind failed."""
    try:
        family, _, _, _, resolved = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as trial:
            if sys.platform != "win32":  # where it would allow a port that is in use
                trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind(resolved)
            return Address(*trial.getsockname()[:2])
    except (OSError, UnicodeError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        if address.host == "::" and not taken:  # this machine has no IPv6
            return _free(Address("0.0.0.0", address.port), setting)
        cause = "another program uses that port" if taken else getattr(error, "strerror", "no such host")
        raise CkError(f"cannot listen on {address} ({cause}); set CK_{setting.upper()} to another host:port") from None


async def _start(server: Any, address: Address, setting: str, credentials: Any = None) -> Address:
    address = _free(address, setting)
    try:
        server.add_secure_port(str(address), credentials) if credentials else server.add_insecure_port(str(address))
    except RuntimeError:
        raise CkError(f"cannot listen on {address}; set CK_{setting.upper()} to another host:port") from None
    await server.start()
    return address


async def listen(address: Address, links: Links, pairing: Pairing) -> tuple[Any, Address]:
    """The running server, and the address that it got."""
    _free(address, "listen")
    server = _server()
    peers_pb2_grpc.add_PeersServicer_to_server(Peers(links, pairing), server)  # type: ignore[no-untyped-call]
    return server, await _start(server, address, "listen", tls.server_credentials(links.intake.store.identity))


async def listen_for_probes(address: Address) -> Any:
    """Health alone, without TLS, which Kubernetes' probes do not speak."""
    server = _server()
    await _start(server, address, "health_listen")
    return server
