"""Invites and recovery keys as text to paste: `ck1-KIND-` and base 32, with a checksum that catches a typing slip.

The kind is in plain sight because it matters: a `me` invite joins two machines' whole memories.
"""

import base64
import hashlib
import re
from dataclasses import dataclass

from google.protobuf.message import DecodeError

from ck_node.federation.addresses import dialable
from ck_node.machine.errors import CkError
from ck_node.proto import peers_pb2

SECRET_BYTES = 16
CHECKSUM_BYTES = 4
MAX_TOKEN_CHARACTERS = 4000
_TOKEN = re.compile(r"ck([0-9]{1,3})-([a-z]+)-(.*)")


@dataclass(frozen=True)
class Invite:
    inviter: bytes
    secret: bytes
    addresses: tuple[str, ...]
    team: bool

    @property
    def token(self) -> str:
        content = peers_pb2.Token(inviter=self.inviter, secret=self.secret, addresses=self.addresses)
        return _encode("team" if self.team else "me", content.SerializeToString())


def read_invite(token: str) -> Invite:
    kind, data = _decode(token, ("me", "team"), "invite", "copy all that `ck-node invite` printed")
    try:
        content = peers_pb2.Token.FromString(data)
    except DecodeError:
        content = peers_pb2.Token()
    invite = Invite(content.inviter, content.secret, tuple(dialable(content.addresses)), kind == "team")
    if len(invite.inviter) != 32 or len(invite.secret) != SECRET_BYTES or not invite.addresses:
        raise CkError("this invite is incomplete; ask for a new one")
    return invite


def recovery_text(seed: bytes) -> str:
    return _encode("recovery", seed)


def read_recovery(text: str) -> bytes:
    _, seed = _decode(text, ("recovery",), "recovery key", "give what `ck-node team create` printed")
    if len(seed) != 32:
        raise CkError("this recovery key is incomplete; give what `ck-node team create` printed")
    return seed


def _checksum(kind: str, data: bytes) -> bytes:
    return hashlib.sha256(kind.encode() + b"\0" + data).digest()[:CHECKSUM_BYTES]


def _encode(kind: str, data: bytes) -> str:
    return f"ck1-{kind}-" + base64.b32encode(data + _checksum(kind, data)).decode().rstrip("=").lower()


def _decode(text: str, kinds: tuple[str, ...], what: str, advice: str) -> tuple[str, bytes]:
    found = _TOKEN.fullmatch("".join(text[:MAX_TOKEN_CHARACTERS].lower().split()))  # a chat may wrap the line
    if found and found[1] != "1":
        raise CkError(f"this {what} comes from a newer ck-node; upgrade this one")
    if not found or found[2] not in kinds:
        raise CkError(f"that is no {what}; {advice}")
    try:
        data = base64.b32decode(found[3] + "=" * (-len(found[3]) % 8), casefold=True)[:-CHECKSUM_BYTES]
    except ValueError:
        data = b""
    if _encode(found[2], data) != found[0]:
        raise CkError(f"this {what} is mistyped or cut short; {advice}")
    return found[2], data
