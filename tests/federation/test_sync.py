import errno
import itertools
import math
import shutil
import socket

import numpy as np
import pytest

from ck_crdt.entries import ME, Draft, Space
from ck_crdt.thoughts import Statement, derived_id, thought_id
from ck_node.federation import addresses, dialler, listener, network
from ck_node.machine.errors import CkError
from ck_node.machine.settings import Settings
from ck_node.proto import peers_pb2 as wire
from ck_retrieval.vectors import quantize
from federation.cluster import PROJECT, cause, found_team
from machines import until


def write(member, texts):
    member.store.write(Draft(Space(PROJECT, ME), Statement(derived_id(text), text, at=1e9)) for text in texts)


@pytest.mark.slow
def test_nodes_that_were_apart_swap_only_what_differs(member):
    laptop, desk = member("ana-laptop"), member("ana-desk")
    write(laptop, (f"Note {number}" for number in range(1500)))
    write(laptop, (f"Long note {number} " + "." * 30_000 for number in range(72)))  # more than one frame holds
    laptop.admits(desk)
    desk.syncs_with(laptop)
    desk.stop()
    write(laptop, (f"Written on the laptop {number}" for number in range(5)))
    laptop.stop()
    desk.start()
    write(desk, (f"Written on the desk {number}" for number in range(5)))
    assert desk.sees(laptop, lambda peer: "nothing listens" in cause(peer))["state"] == "offline"

    laptop.start()
    peer = desk.sees(laptop, lambda peer: peer["in_sync"])
    assert peer["sent_bytes"] + peer["received_bytes"] < 50_000
    assert [one.call("status")["thoughts"]["current"] for one in (desk, laptop)] == [1582, 1582]


def test_vectors_are_taken_only_from_the_same_encoder(member):
    laptop, desk, other = member("ana-laptop"), member("ana-desk"), member("ana-other")
    for one, encoder in ((laptop, "small"), (desk, "small"), (other, "large")):
        one.store.use_encoder(encoder, 4)
    vectors = {thought_id("Note"): quantize(np.full((1, 4), 0.5, np.float32))[0]}
    added = laptop.store.write([Draft(Space(PROJECT, ME), Statement(b"1", "Note"))], vectors).added
    for one, expected in ((desk, vectors), (other, {})):
        laptop.admits(one)
        one.learns("Note")
        assert one.store.vectors_of(added) == expected


def test_nodes_that_cannot_dial_each_other_meet_through_a_third(member, dead_address, monkeypatch):
    monkeypatch.setattr(network, "TICK_SECONDS", 0.2)
    hub, ana, ben = member("hub"), member("ana", advertise=[dead_address]), member("ben", advertise=[dead_address])
    found_team(hub, ana, ben)
    ana.remember("Exports go through a queue")
    ben.learns("Exports go through a queue")
    peer = ben.sees(ana, lambda peer: peer["address"] and dead_address in cause(peer))
    assert (peer["found_by"], peer["problem"]["stage"]) == ("gossip", "dialling")
    assert hub.peers()["ana"]["dialled_by"] == "the peer"

    ben.configure(peers=[ana.address.replace("127.0.0.1", "localhost")])
    assert ben.sees(ana, lambda peer: peer["in_sync"])["found_by"] == "static"


def test_ipv6(member):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    laptop, desk = member("ana-laptop", listen="[::1]:0"), member("ana-desk", listen="[::1]:0")
    assert laptop.admits(desk)["in_sync"]
    assert laptop.peers()["ana-desk"]["address"] == desk.address


def test_without_ipv6_the_default_address_falls_back_to_ipv4(monkeypatch):
    bound = []

    class OnlyIPv4(socket.socket):
        """Binds loopback, whatever it is asked for."""

        def bind(self, address):
            if self.family == socket.AF_INET6:
                raise OSError(errno.EAFNOSUPPORT, "Address family not supported by protocol")
            bound.append(address)
            super().bind(("127.0.0.1", 0))

    monkeypatch.setattr(socket, "socket", OnlyIPv4)
    listener._free(addresses.from_setting("listen", Settings().listen), "listen")
    assert bound == [("0.0.0.0", addresses.DEFAULT_PORT)]
    assert all(":" not in host for host in addresses.local_hosts("0.0.0.0"))
    with pytest.raises(CkError, match="cannot listen on"):
        listener._free(addresses.Address("::1", 0), "listen")


def test_a_newcomer_introduces_itself_to_a_member_that_was_away(member):
    ana, ben, cem = member("ana"), member("ben"), member("cem")
    found_team(ana, ben)
    ben.remember("Prices are stored in cents")
    ben.stop()
    ana.admits(cem, "acme")
    cem.sees(ben, lambda peer: peer["address"])
    ana.stop()
    cem.call("share", team="acme")
    cem.remember("Exports go through a queue")
    ben.start()
    ben.learns("Exports go through a queue")


def test_a_team_larger_than_the_bound_on_links_still_gets_everything(member, monkeypatch):
    monkeypatch.setattr(dialler, "LINKS_PER_TEAM", 1)
    ana, *others = (member(name) for name in ("ana", "ben", "cem", "dua"))
    found_team(ana, *others)
    others[0].remember("Exports go through a queue")
    others[2].learns("Exports go through a queue")
    others[2].sees(others[0], lambda peer: "links enough" in cause(peer))


@pytest.mark.slow
def test_two_halves_of_a_team_that_each_have_links_enough_meet_by_rotation(member, monkeypatch):
    monkeypatch.setattr(network, "TICK_SECONDS", 0.2)
    everyone = ana, ben, cem, dua = [member(name) for name in ("ana", "ben", "cem", "dua")]
    found_team(*everyone)
    for one in everyone:
        one.syncs_with(*(other for other in everyone if other is not one))
    monkeypatch.setattr(dialler, "LINKS_PER_TEAM", 1)
    monkeypatch.setattr(dialler, "ROTATE_SECONDS", math.inf)

    async def cut_off_from(one, half):
        for other in half:
            for sync in one.node.federation.network.links.to(other.store.own):
                sync.link.refuse(wire.Refusal(reason="busy"))

    for one in (ana, ben):
        one.node.federation.network.call(cut_off_from(one, (cem, dua)))
    for one, other in itertools.product((ana, ben), (cem, dua)):
        one.sees(other, lambda peer: "links enough" in cause(peer))
    ana.remember("Exports go through a queue")
    ben.learns("Exports go through a queue")
    assert not cem.texts()

    monkeypatch.setattr(dialler, "ROTATE_SECONDS", 1)
    cem.learns("Exports go through a queue")
    dua.learns("Exports go through a queue")


def test_a_node_whose_store_was_destroyed_refills_by_itself(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    ben.remember("Exports go through a queue")
    ana.learns("Exports go through a queue")
    ben.stop()
    shutil.rmtree(ben.home.store)
    ben.start()
    ben.learns("Exports go through a queue")
    assert ben.members() == {"ana": ("active", "founder"), "ben": ("active", "member")}


def test_a_copied_home_that_runs_twice_is_reported_and_a_restart_is_not(member):
    laptop, desk, copy = member("ana-laptop"), member("ana-desk"), member("copy")
    laptop.admits(desk)
    desk.stop()
    copy.stop()
    shutil.rmtree(copy.home.root)
    shutil.copytree(desk.home.root, copy.home.root)
    desk.start()
    assert not laptop.sees(desk, lambda peer: peer["in_sync"])["copied"]

    copy.start()
    assert "copied" in laptop.sees(desk, lambda peer: peer["copied"])["problem"]["advice"]
    until(lambda: "runs twice" in str(desk.call("peers")["problems"]))
    copy.stop()
    laptop.sees(desk, lambda peer: peer["in_sync"] and not peer["copied"])


def test_conflicts_archives_and_undo_cross_nodes(member):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    old = ana.remember("The job queue is Redis")
    ben.learns("The job queue is Redis")
    ben.stop()
    kept = ana.remember("Move the jobs to RabbitMQ", replaces=[old])
    ana.stop()
    ben.start()
    ben.remember("Postgres holds pending work from now on", replaces=[old])
    ana.start()
    for one in (ana, ben):
        (sides,) = until(lambda one=one: one.call("conflicts")["conflicts"])
        assert {side["author"] for side in sides} == {"ana", "ben"}

    ben.call("keep", thought=kept)
    until(lambda: ana.texts() == {"Move the jobs to RabbitMQ"})
    assert ana.call("conflicts")["conflicts"] == []
    ben.call("archive", thought=kept)
    until(lambda: not ana.texts())
    ana.call("undo", thought=kept)
    ben.learns("Move the jobs to RabbitMQ")
