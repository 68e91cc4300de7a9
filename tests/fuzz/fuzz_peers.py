"""Coverage-guided fuzzing of what comes from other nodes. Needs `pip install atheris`.

    python tests/fuzz/fuzz_peers.py token|frame|entry|join [CORPUS] -max_total_time=60

`frame` and `entry` speak to a real store as a paired device. The fuzzer cannot forge a checksum or a signature, so
`token` and `entry` wrap its bytes in valid ones.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
from google.protobuf.message import DecodeError

with atheris.instrument_imports(include=["ck_crdt", "ck_node"]):
    from ck_crdt.entries import CIRCLE, ME, Draft, Lane, Space
    from ck_crdt.thoughts import Statement, thought_id
    from ck_node import codec
    from ck_node.errors import CkError
    from ck_node.federation import addresses, tokens
    from ck_node.federation.exchange import Exchange, lane_of, name_of, probes_message
    from ck_node.federation.limits import Violation
    from ck_node.federation.membership import Card, Membership, admission
    from ck_node.federation.pairing import Pairing
    from ck_node.home import Home
    from ck_node.identity import Identity
    from ck_node.proto import entries_pb2
    from ck_node.proto import peers_pb2 as wire
    from ck_node.store.store import Store

LANE = Lane(Space("shop", ME))
TYPES = [*codec._BODIES, "unheard of"]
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

    def token(self, data):
        for text in (data.decode(errors="replace"), tokens._encode("team", data)):
            with suppress(CkError):
                invite = tokens.read_invite(text)
                assert tokens.read_invite(invite.token) == invite
            with suppress(CkError):
                tokens.read_recovery(text)

    def frame(self, data):
        frame, exchange = wire.Frame.FromString(data), self.exchange
        for message in (frame.probes, frame.fetch):  # the fuzzer seldom spells a lane that is shared
            if not message.lane.project:
                message.lane.CopyFrom(name_of(LANE))
        exchange.read_check(frame.check)
        exchange.answer(frame.probes)
        probes, _ = exchange.follow(lane_of(frame.probes.lane), frame.probes)
        probes_message(LANE, probes)
        exchange.fetch(frame.fetch)
        exchange.take(frame.entries)
        for listing in frame.directory.listings:
            assert all(map(addresses.parse, addresses.dialable(listing.addresses)))

    def entry(self, data):
        """The first byte picks the type, the second the space, and the rest is the body."""
        if len(data) < 2:
            return
        space = Space(CIRCLE, ME) if data[1] % 64 == 0 else LANE.space
        about = [thought_id(TEXTS[data[1] % len(TEXTS)])]
        with suppress(DecodeError):
            about.append(thought_id(entries_pb2.Statement.FromString(data[2:]).text))
        kind = TYPES[data[0] % len(TYPES)]
        envelope = entries_pb2.Envelope(**space._asdict(), author=self.peer.node, type=kind, about=about, body=data[2:])
        content = envelope.SerializeToString()
        entry = codec.verify(self.peer.key.sign(codec._DOMAIN + content).signature + content)
        self.exchange.take(wire.Entries(lane=name_of(entry.lane), signed=[entry.signed]))
        with self.store.writing(dropped=[entry] * (space == LANE.space and self.store.shelf.holds(entry)), sync=False):
            pass

    def join(self, data):
        with suppress(DecodeError, Violation):
            assert self.pairing.admit(self.peer.node, wire.JoinRequest.FromString(data)).refusal
        reply = wire.JoinReply.FromString(data)
        reply.card.certificate = reply.card.certificate or self.peer.certificate
        with suppress(CkError):
            self.pairing.accept(tokens.Invite(self.peer.node, bytes(16), (), team=True), reply)
            raise AssertionError("it joined a team that nobody founded")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        target = getattr(Paired(Path(scratch)), sys.argv.pop(1))

        def attempt(data):
            with suppress(DecodeError, Violation):
                target(data)

        atheris.Setup(sys.argv, attempt)
        atheris.Fuzz()
