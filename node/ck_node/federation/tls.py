"""Mutual TLS in which a node is known by the signing key that its certificate is bound to (see `identity`).

gRPC admits only clients whose certificates chain to a root that the server lists. So every node lists one root whose
key is public, the pairing root, and dials with its own TLS key and binding reissued under it. That chain proves
nothing. The handshake proves that the client holds the TLS key, the binding proves which node that key belongs to,
and membership decides the rest. So a stranger can be told why it is refused, and the handshake names no member.
"""

import asyncio
import errno
import socket
import ssl
import sys
from typing import Any, NamedTuple

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding

from ck_node.federation.addresses import Address
from ck_node.federation.limits import MAX_FRAME_BYTES
from ck_node.federation.problems import NO_ROUTE_ON_MACOS
from ck_node.store.identity import Identity, node_of, tls_name

CONNECT_SECONDS = 5
_PAIRING_KEY = ec.derive_private_key(int.from_bytes(b"ck-node pairing root"), ec.SECP256R1())
_PAIRING_NAME = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "ck-node pairing root")])

# Both sides ping, or a stream to a peer that vanished would hang for minutes.
OPTIONS = {
    "grpc.enable_http_proxy": 0,
    "grpc.so_reuseport": 0,
    "grpc.max_receive_message_length": MAX_FRAME_BYTES,
    "grpc.max_concurrent_streams": 4,
    "grpc.max_connection_idle_ms": 30_000,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 5000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.ping_timeout_ms": 5000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 5000,
    "grpc.use_local_subchannel_pool": 1,  # or a new channel would inherit an old one's back-off
}


class Answerer(NamedTuple):
    """Who showed a certificate at an address. A channel that pins it then proves the claim."""

    node: bytes
    certificate: bytes
    address: Address  # resolved


class Unanswered(Exception):
    """No node answers at an address. The message says what happened instead."""


def _under_pairing_root(own: x509.Certificate, root: bool) -> bytes:
    subject, key = (_PAIRING_NAME, _PAIRING_KEY.public_key()) if root else (own.subject, own.public_key())
    builder = x509.CertificateBuilder(_PAIRING_NAME, subject, key, x509.random_serial_number())
    builder = builder.not_valid_before(own.not_valid_before_utc).not_valid_after(own.not_valid_after_utc)
    if root:
        builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    for extension in () if root else own.extensions:
        builder = builder.add_extension(extension.value, extension.critical)
    return builder.sign(_PAIRING_KEY, hashes.SHA256()).public_bytes(Encoding.PEM)


def _pem(certificate: bytes) -> bytes:
    return ssl.DER_cert_to_PEM_cert(certificate).encode()


def server_credentials(identity: Identity) -> Any:
    root = _under_pairing_root(x509.load_der_x509_certificate(identity.certificate), root=True)
    return grpc.ssl_server_credentials([(identity.tls_key, _pem(identity.certificate))], root, require_client_auth=True)


def caller(context: Any) -> bytes | None:
    """The node that makes a call, or None if its certificate is bound to none."""
    shown = context.auth_context().get("x509_pem_cert")
    return node_of(ssl.PEM_cert_to_DER_cert(shown[0].decode())) if shown else None


def channel(identity: Identity, answerer: Answerer) -> Any:
    """A channel on which only the holder of the answerer's key can answer."""
    own = _under_pairing_root(x509.load_der_x509_certificate(identity.certificate), root=False)
    credentials = grpc.ssl_channel_credentials(_pem(answerer.certificate), identity.tls_key, own)
    options = OPTIONS | {"grpc.ssl_target_name_override": tls_name(answerer.node)}
    scheme = "ipv6" if ":" in answerer.address.host else "ipv4"
    return grpc.aio.secure_channel(f"{scheme}:{answerer.address}", credentials, list(options.items()))


async def knock(address: Address) -> Answerer:
    """Look at the certificate that is shown at an address, and say nothing. Raises Unanswered."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2"])
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(*address, ssl=context, server_hostname="")
    except (OSError, ValueError) as error:
        raise Unanswered(_what_happened(error)) from None
    secured, reached = writer.get_extra_info("ssl_object"), writer.get_extra_info("peername")
    certificate = (secured and secured.getpeercert(binary_form=True)) or b""
    writer.transport.abort()
    if not reached or (node := node_of(certificate)) is None:
        raise Unanswered("something other than ck-node answers")
    return Answerer(node, certificate, Address(*reached[:2]))


def _what_happened(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "no answer"
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens"
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return "something other than ck-node answers"
    if sys.platform == "darwin" and isinstance(error, OSError) and error.errno == errno.EHOSTUNREACH:
        return NO_ROUTE_ON_MACOS
    return "the name is unknown" if isinstance(error, ValueError | socket.gaierror) else "unreachable"


async def find(node: bytes, addresses: list[Address]) -> tuple[Address, Answerer]:
    """The first of several addresses at which a node answers. Raises Unanswered, with what happened at each."""
    failures = []

    async def attempt(address: Address) -> tuple[Address, Answerer] | None:
        try:
            if (answerer := await knock(address)).node == node:
                return address, answerer
            failures.append(f"{address}: another node answers")
        except Unanswered as error:
            failures.append(f"{address}: {error}")
        return None

    attempts = [asyncio.create_task(attempt(address)) for address in addresses]
    try:
        for done in asyncio.as_completed(attempts):
            if found := await done:
                return found
    finally:
        for task in attempts:
            task.cancel()
    raise Unanswered(", ".join(sorted(failures)))
