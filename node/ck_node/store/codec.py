"""Entries to signed bytes and back. This is the one place where what a peer wrote is checked."""

import hashlib
from collections.abc import Callable
from dataclasses import fields
from typing import Any, get_args, get_origin

from google.protobuf.message import DecodeError
from nacl.bindings import crypto_sign_open
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey

from ck_crdt.entries import Body, Draft, Entry, Space, about, type_of, well_formed
from ck_crdt.members import Admission
from ck_node.machine.errors import CkError
from ck_node.machine.priority import give_way
from ck_node.proto import entries_pb2
from ck_node.store.identity import node_of

# Limits of the frozen envelope. Every version must agree on them, or two nodes would hold different sets for ever.
MAX_ENTRY_BYTES = 128 * 1024
MAX_NAME_BYTES = 512  # of a project, an audience or a type
MAX_REFERENCES = 256  # in `about`, and in `after`
SIGNATURE_BYTES = 64
_DOMAIN = b"ck-node entry\0"


class BadEntry(ValueError):
    """The bytes are no entry: malformed, over a limit of the envelope, or not signed by their author."""


def _reader(kind: Any) -> Callable[[Any], Any] | None:
    origin = get_origin(kind)
    return None if origin is None else tuple if origin is tuple else dict


# By type: the body's class, its message, and how each field is read. Field names are the same in both.
_BODIES = {
    cls.__name__.lower(): (cls, getattr(entries_pb2, cls.__name__), [(f.name, _reader(f.type)) for f in fields(cls)])
    for cls in get_args(Body)
}


def seal(draft: Draft, key: SigningKey) -> Entry:
    give_way()
    kind, author = type_of(draft.body), bytes(key.verify_key)
    _, message, names = _BODIES[kind]
    quoted = tuple(dict.fromkeys(about(draft.body) + draft.quotes))
    if not well_formed(draft.body, quoted):
        raise CkError(f"this {kind} is empty, too long or out of range; correct it and try again")
    envelope = entries_pb2.Envelope(
        project=draft.space.project,
        audience=draft.space.audience,
        author=author,
        type=kind,
        about=quoted,
        after=draft.after,
        body=message(**{name: getattr(draft.body, name) for name, _ in names}).SerializeToString(deterministic=True),
    )
    data = envelope.SerializeToString()
    if len(data) + SIGNATURE_BYTES > MAX_ENTRY_BYTES or not _within_limits(envelope):
        raise CkError(f"this {kind} is over the limit of {MAX_ENTRY_BYTES} bytes an entry; shorten it")
    signed = key.sign(_DOMAIN + data).signature + data
    return Entry(hashlib.sha256(signed).digest(), draft.space, author, kind, quoted, draft.after, draft.body, signed)


def verify(signed: bytes) -> Entry:
    """An entry from outside. Raises BadEntry."""
    give_way()
    if not SIGNATURE_BYTES < len(signed) <= MAX_ENTRY_BYTES:
        raise BadEntry(f"an entry must be at most {MAX_ENTRY_BYTES} bytes")
    data = signed[SIGNATURE_BYTES:]
    try:
        envelope = entries_pb2.Envelope.FromString(data)
        if not _within_limits(envelope):
            raise BadEntry("an entry's envelope is over a limit")
        crypto_sign_open(signed[:SIGNATURE_BYTES] + _DOMAIN + data, envelope.author)
    except (DecodeError, CryptoError) as error:
        raise BadEntry("an entry is malformed or wrongly signed") from error
    return _entry(hashlib.sha256(signed).digest(), signed, envelope)


def decode(entry_id: bytes, signed: bytes) -> Entry:
    """An entry from this node's own store, which was verified when it came."""
    give_way()
    return _entry(entry_id, signed, entries_pb2.Envelope.FromString(signed[SIGNATURE_BYTES:]))


def _within_limits(envelope: entries_pb2.Envelope) -> bool:
    return (
        len(envelope.author) == 32
        and all(len(name.encode()) <= MAX_NAME_BYTES for name in (envelope.project, envelope.audience, envelope.type))
        and max(len(envelope.about), len(envelope.after)) <= MAX_REFERENCES
        and all(len(reference) == 32 for reference in (*envelope.about, *envelope.after))
    )


def _entry(entry_id: bytes, signed: bytes, envelope: entries_pb2.Envelope) -> Entry:
    quoted, kind = tuple(envelope.about), envelope.type
    space, body = Space(envelope.project, envelope.audience), _body(kind, envelope.body, quoted)
    return Entry(entry_id, space, envelope.author, kind, quoted, tuple(envelope.after), body, signed)


def _body(kind: str, data: bytes, quoted: tuple[bytes, ...]) -> Body | None:
    if kind not in _BODIES:
        return None
    cls, message, names = _BODIES[kind]
    try:
        parsed = message.FromString(data)
    except DecodeError:
        return None
    body: Body = cls(*[read(getattr(parsed, name)) if read else getattr(parsed, name) for name, read in names])
    if isinstance(body, Admission) and node_of(body.certificate) != body.node:
        return None
    return body if well_formed(body, quoted) else None
