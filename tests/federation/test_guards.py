"""What a node does with frames that no correct node sends, and with callers who are not, or no longer, members."""

import asyncio

import grpc
import pytest

from ck_crdt.entries import CIRCLE, LOCAL, ME, Draft, Lane, Space
from ck_crdt.members import Founding, team_id
from ck_crdt.thoughts import Statement
from ck_node.federation import greeting, limits
from ck_node.federation.exchange import Exchange, name_of
from ck_node.federation.membership import Card, admission
from ck_node.proto import peers_pb2 as wire
from ck_node.store import codec
from ck_node.store.identity import Identity
from federation.cluster import PROJECT, calling, found_team

EVERYTHING = [wire.Probes.Range(prefix="")]  # an empty list, which is answered by all that the lane holds


@pytest.fixture
def team(member):
    """A running founder, the identity of a member whose node is stopped, and the team's lane."""
    ana, ben = member("ana"), member("ben")
    ana.remember("I prefer short commit messages")
    ana.remember("My scratch database is on port 5544", audience="local")
    audience = found_team(ana, ben)["id"]
    ana.remember("Exports go through a queue")
    ben.stop()
    return ana, ben.store.identity, Lane(Space(PROJECT, audience))


def push(identity, lane, body):
    return wire.Entries(lane=name_of(lane), signed=[codec.seal(Draft(lane.space, body), identity.key).signed])


def said(text):
    return Statement(text.encode()[:16], text)


def everything_held(member):
    return {entry.id for lane in member.store.entry_set.lanes() for entry in member.store.entry_set.entries(lane)}


def test_a_member_reads_and_writes_only_what_the_team_shares(team):
    ana, ben, lane = team
    before, founding = everything_held(ana), Founding("unasked", bytes(32))

    async def scenario():
        async with calling(ana.address, ben) as caller:
            check = (await caller.ask(check=wire.Check())).check
            assert {held.lane.audience for held in check.lanes} == {lane.space.audience}
            for private in (Lane(Space(PROJECT, ME)), Lane(Space(PROJECT, LOCAL))):
                ids = [entry.id for entry in ana.store.entry_set.entries(private)]
                assert ids and not (await caller.ask(fetch=wire.Fetch(lane=name_of(private), ids=ids))).entries.signed
                assert not (await caller.ask(fetch=wire.Fetch(lane=name_of(lane), ids=ids))).entries.signed
                probes = (await caller.ask(probes=wire.Probes(lane=name_of(private), ranges=EVERYTHING))).probes
                assert not probes.offer and not probes.ranges
                await caller.ask(entries=push(ben, private, said("Planted")))
            own_device = admission(ME, Card(ben.node, ben.certificate, "ben", "ana"), own=True)
            await caller.ask(entries=push(ben, Lane(own_device.space), own_device.body))
            await caller.ask(entries=push(ben, Lane(Space(CIRCLE, team_id(ben.node, founding))), founding))
            await caller.ask(entries=push(Identity.generate(), lane, said("Signed by a stranger")))
            assert everything_held(ana) == before

            assert (await caller.ask(probes=wire.Probes(lane=name_of(lane), ranges=EVERYTHING))).probes.offer
            assert (await caller.ask()).WhichOneof("content") is None  # as a frame of a later version looks
            await caller.ask(entries=push(ben, lane, said("Prices are stored in cents")))

    asyncio.run(scenario())
    assert "Prices are stored in cents" in ana.texts()


def test_a_revoked_node_reads_and_writes_nothing_on_a_link_that_was_open(team):
    ana, ben, lane = team
    exchange, ids = Exchange(ana.store, ben.node), [entry.id for entry in ana.store.entry_set.entries(lane)]

    async def scenario():
        async with calling(ana.address, ben) as caller:
            assert (await caller.ask(fetch=wire.Fetch(lane=name_of(lane), ids=ids))).entries.signed
            await caller.ask(check=wire.Check())  # what it was sent as a member comes before this answer
            ana.call("revoke", node="ben")
            ana.remember("Prices are stored in cents")
            caller.frames.clear()
            await caller.send(entries=push(ben, lane, said("Planted")))
            await caller.send(request=8, fetch=wire.Fetch(lane=name_of(lane), ids=ids))
            await caller.until(lambda _: False)
            assert caller.frames[-1].refusal.reason == "revoked"
            assert not any(frame.entries.signed for frame in caller.frames)
        async with calling(ana.address, ben) as caller:
            (removals,) = caller.frames[0].refusal.removals
            assert [codec.verify(signed).type for signed in removals.signed] == ["removal"]

    asyncio.run(scenario())
    # The link's end is not what protects: each message is refused by itself.
    assert not exchange.take(push(ben, lane, said("Planted")))
    assert not exchange.fetch(wire.Fetch(lane=name_of(lane), ids=ids)).signed and not exchange.check().lanes
    assert "Planted" not in ana.texts()


def test_a_stranger_is_told_only_that_it_is_unknown(team):
    ana, ben, lane = team
    stranger, before, hello = Identity.generate(), everything_held(ana), greeting.hello(b"run")
    for audience in (ME, lane.space.audience):
        itself = admission(audience, Card(stranger.node, stranger.certificate, "eve", "eve"), own=True)
        hello.introduction.append(push(stranger, Lane(itself.space), itself.body))
    hello.introduction.append(push(stranger, lane, said("Planted")))

    async def scenario():
        async with calling(ana.address, stranger, hello) as caller:
            await caller.until(lambda _: False)
            assert caller.frames == [wire.Frame(refusal=wire.Refusal(reason="unknown"))]
        # A member's certificate is public, and is no use without its key.
        with pytest.raises((grpc.RpcError, asyncio.InvalidStateError)):
            async with calling(ana.address, Identity(stranger.key, ben.certificate, stranger.tls_key)):
                pass

    asyncio.run(scenario())
    assert everything_held(ana) == before


def test_a_newer_protocol_is_negotiated_down_or_refused(team):
    ana, ben, _ = team

    async def first_frame(oldest):
        async with calling(ana.address, ben, wire.Hello(oldest_protocol=oldest, newest_protocol=9)) as caller:
            return caller.frames[0]

    assert asyncio.run(first_frame(1)).hello.newest_protocol == 1
    assert asyncio.run(first_frame(2)).refusal.reason == "protocol"


def test_a_frame_over_a_limit_ends_the_link_and_stores_nothing(team):
    ana, ben, lane = team
    name, before, good = name_of(lane), everything_held(ana), push(ben, lane, said("Planted")).signed[0]
    private = push(ben, Lane(Space(PROJECT, ME)), said("Planted")).signed
    faulty = [
        {"entries": wire.Entries(lane=name, signed=[good] * (limits.BATCH_ENTRIES + 1))},
        {"entries": wire.Entries(lane=name, signed=[good, good[:-1] + b"!"])},
        {"entries": wire.Entries(lane=name, signed=private)},
        {"entries": wire.Entries(lane=name, signed=[good], vectors=[b"", b""])},
        {"entries": wire.Entries(lane=name, signed=[good], encoder="x" * limits.MAX_FRAME_BYTES)},
        {"fetch": wire.Fetch(lane=name, ids=[bytes(32)] * (limits.BATCH_ENTRIES + 1))},
        {"probes": wire.Probes(lane=name, ranges=EVERYTHING * (limits.MAX_PROBES + 1))},
        {"probes": wire.Probes(lane=name, ranges=[wire.Probes.Range(prefix="xyz1")])},
        {"check": wire.Check(lanes=[wire.Check.Summary()] * (limits.MAX_LANES + 1))},
        {"directory": wire.Directory(listings=[wire.Directory.Listing()] * (limits.MAX_LISTINGS + 1))},
    ]

    async def is_answered(content):
        try:
            async with calling(ana.address, ben) as caller:
                assert caller.frames[0].HasField("hello")
                answer = await caller.ask(**content)
                return bool(answer and answer.answers)
        except (grpc.RpcError, asyncio.InvalidStateError):
            return False

    assert [asyncio.run(is_answered(content)) for content in faulty] == [False] * len(faulty)
    assert everything_held(ana) == before
    assert asyncio.run(is_answered({"check": wire.Check()}))
