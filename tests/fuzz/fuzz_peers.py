"""Coverage-guided fuzzing of what comes from other nodes. Needs `pip install atheris`.

    python tests/fuzz/fuzz_peers.py token|frame|entry|join [CORPUS] -max_total_time=60

`frame` and `entry` speak to a real store as a paired device. The fuzzer cannot forge a checksum or a signature, so
`token` and `entry` wrap its bytes in valid ones. TMPDIR=/dev/shm spares it the syncs to disk.
"""

import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris
from google.protobuf.message import DecodeError
from harness import fuzz, mutated_message

with atheris.instrument_imports(include=["ck_crdt", "ck_node"]):
    from ck_crdt.entries import CIRCLE, ME, Draft, Lane, Space
    from ck_crdt.members import Founding, team_id
    from ck_crdt.reconcile import Probe
    from ck_crdt.thoughts import Statement, thought_id
    from ck_node.federation import addresses, tokens
    from ck_node.federation.exchange import Exchange, lane_of, name_of, probes_message, verified
    from ck_node.federation.limits import Violation
    from ck_node.federation.membership import Card, Membership, admission
    from ck_node.federation.pairing import Pairing, nonce_of
    from ck_node.machine.errors import CkError
    from ck_node.machine.home import Home
    from ck_node.proto import entries_pb2
    from ck_node.proto import peers_pb2 as wire
    from ck_node.store import codec
    from ck_node.store.identity import Identity
    from ck_node.store.store import Store

LANE = Lane(Space("shop", ME))
TYPES = list(codec._BODIES)
IN_CIRCLES = {name for name, (cls, _, _) in codec._BODIES.items() if cls.__module__ == Founding.__module__}
TEXTS = [f"Note {number}" for number in range(100)]


class Paired:
    def __init__(self, folder):
        home, self.peer = Home(folder), Identity.generate()
        home.create()
        self.store = store = Store(home, Identity.load(home))
        store.write([admission(ME, Card(self.peer.node, self.peer.certificate, "b", "ana"), own=True)])
        store.write(Draft(LANE.space, Statement(text.encode(), text)) for text in TEXTS)
        self.exchange = Exchange(store, self.peer.node)
        self.pairing = Pairing(store, Membership(store, lambda: "a", lambda: "ana"))
        self.pairing._invites.put(nonce_of(bytes(16)).hex(), {"audience": ME, "expires": 0})
        self.entries = list(store.entry_set.entries(LANE))
        self.known = [store.own, self.peer.node, self.peer.certificate, bytes(16), b"1", self.entries[0].id]
        self.known += [*map(thought_id, TEXTS[:3]), *(text.encode() for text in TEXTS[:3]), *TEXTS[:3]]
        self.known += ["shop", ME, CIRCLE, "local", "a", "0f", "pin", "because", "claim", "desk:1", "[::1]:5", "used"]

    def token(self, data):
        for text in (data.decode(errors="replace"), tokens._encode("team", data)):
            with suppress(CkError):
                invite = tokens.read_invite(text)
                assert tokens.read_invite(invite.token) == invite
            with suppress(CkError):
                tokens.read_recovery(text)

    def frame(self, data):
        frame, exchange = wire.Frame.FromString(data), self.exchange
        exchange.read_check(frame.check)
        exchange.answer(frame.probes)
        probes, _ = exchange.follow(lane_of(frame.probes.lane), frame.probes)
        probes_message(LANE, probes)
        exchange.fetch(frame.fetch)
        exchange.take(frame.entries)
        for listing in frame.directory.listings:
            assert all(map(addresses.parse, addresses.dialable(listing.addresses)))

    def entry(self, data):
        """The first byte picks the type, and the rest is the body."""
        if not data:
            return
        kind = TYPES[data[0] % len(TYPES)]
        space, about = Space(CIRCLE, ME) if kind in IN_CIRCLES else LANE.space, []
        with suppress(DecodeError):
            for field, value in codec._BODIES[kind][1].FromString(data[1:]).ListFields():
                values = [thought_id(value)] if field.name == "text" else value if field.is_repeated else [value]
                about += [one for one in values if isinstance(one, bytes) and len(one) == 32 and space == LANE.space]
        about = list(dict.fromkeys(about))
        envelope = entries_pb2.Envelope(**space._asdict(), author=self.peer.node, type=kind, about=about, body=data[1:])
        content = envelope.SerializeToString()
        signed = self.peer.key.sign(codec._DOMAIN + content).signature + content
        (entry,) = verified(wire.Entries(lane=name_of(Lane(space, kind == "tombstone")), signed=[signed])).entries
        if kind in IN_CIRCLES or kind == "tombstone":  # only planned: stored, it could shut out every later input
            self.store.replica.merge([entry])
            return
        self.exchange.take(wire.Entries(lane=name_of(entry.lane), signed=[signed]))
        with self.store.writing(dropped=[entry] * self.store.entry_set.holds(entry), sync=False):
            pass

    def join(self, data):
        """The invite has expired, and the team does not admit this node, so each is refused at the last step."""
        if data[:1] == b"\0":
            assert self.pairing.admit(self.peer.node, wire.JoinRequest.FromString(data[1:])).refusal
            return
        with suppress(CkError):
            invite = tokens.Invite(self.peer.node, bytes(16), (), team=True)
            self.pairing.accept(invite, wire.JoinReply.FromString(data[1:]))
            raise AssertionError("it joined a team that did not admit it")

    def samples(self, target):
        name, founding = name_of(LANE), Founding("acme", bytes(32))
        if target == "token":
            token = wire.Token(inviter=self.peer.node, secret=bytes(16), addresses=["desk:1", "[::1]:5"])
            return [token.SerializeToString(), tokens.recovery_text(bytes(32)).encode()]
        if target == "entry":
            return [bytes([index]) for index in range(len(TYPES))]
        if target == "join":
            card = {"certificate": self.peer.certificate, "name": "b", "person": "ana"}
            founded = codec.seal(Draft(Space(CIRCLE, team_id(self.peer.node, founding)), founding), self.peer.key)
            reply = wire.JoinReply(card=card, circle=wire.Entries(lane=name_of(founded.lane), signed=[founded.signed]))
            request = wire.JoinRequest(secret=bytes(16), card=card)
            return [b"\0" + request.SerializeToString(), b"\1" + reply.SerializeToString()]
        frames = [
            wire.Frame(check=self.exchange.check()),
            wire.Frame(probes=probes_message(LANE, [Probe("", b"unlike")])),
            wire.Frame(probes=wire.Probes(lane=name, ranges=[{"prefix": "a", "ids": [bytes(32)]}])),
            wire.Frame(fetch=wire.Fetch(lane=name, ids=[self.entries[0].id])),
            wire.Frame(entries=self.exchange.pack(LANE, self.entries[:2])),
            wire.Frame(directory=wire.Directory(listings=[{"addresses": ["desk:1"]}])),
        ]
        return [frame.SerializeToString() for frame in frames]

    def mutate(self, target, data, random):
        """The first byte of an entry or a join names the message that follows."""
        if target in ("token", "frame"):
            return mutated_message(wire.Token if target == "token" else wire.Frame, data, random, self.known)
        first = data[0] if data else 0
        joining = wire.JoinReply if first else wire.JoinRequest
        kind = codec._BODIES[TYPES[first % len(TYPES)]][1] if target == "entry" else joining
        return bytes([first]) + mutated_message(kind, data[1:], random, self.known)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        paired, name = Paired(Path(scratch) / "state"), sys.argv.pop(1)

        def attempt(data):
            with suppress(DecodeError, Violation):
                getattr(paired, name)(data)

        fuzz(attempt, Path(scratch), paired.samples(name), partial(paired.mutate, name))
