import socket
import time
from dataclasses import replace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from ck_node.federation.tokens import read_invite
from ck_node.machine.errors import CkError
from federation.cluster import cause
from machines import until


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"127.0.0.1:{taken.getsockname()[1]}"


def test_paired_devices_swap_what_they_had_and_what_comes_later(member):
    laptop, desk = member("ana-laptop"), member("ana-desk")
    laptop.remember("Exports go through a queue")
    laptop.remember("My scratch database is on port 5544", audience="local")
    desk.remember("Prices are stored in cents")
    assert laptop.address is None

    joined = laptop.admits(desk)
    assert joined["inviter"]["name"] == "ana-laptop" and joined["in_sync"]
    assert desk.texts() == {"Exports go through a queue", "Prices are stored in cents"}
    assert "Prices are stored in cents" in laptop.texts()
    desk.remember("Invoices are rendered by WeasyPrint")
    laptop.learns("Invoices are rendered by WeasyPrint")

    peer = desk.sees(laptop, lambda peer: peer["in_sync"])
    assert (peer["id"], peer["person"], peer["state"]) == (laptop.id, "ana", "online")
    assert (peer["address"], peer["found_by"], peer["problem"]) == (laptop.address, "invite", None)
    assert peer["projects"] == [{"project": "example.com/acme/shop", "audience": "me", "in_sync": True}]
    assert peer["last_sync"] and peer["round_trip_ms"] > 0 and peer["version"]


def test_an_invite_works_once_and_for_a_time(member):
    ana, ben, cem = member("ana"), member("ben"), member("cem")
    ana.call("team_create", name="acme")
    token, late = (ana.call("invite", team="acme", seconds=seconds)["token"] for seconds in (0, 60))
    with pytest.raises(CkError, match="on the other machine"):
        ana.call("join", token=token)
    ben.call("join", token=token)
    assert ben.call("join", token=token)["team"] == "acme"  # as after a reply that was lost

    ana.store.clock = lambda: time.time() + 120
    refused = {
        token: "already used",
        late: "has expired",
        replace(read_invite(late), secret=bytes(16)).token: "does not know this invite",
        replace(read_invite(late), team=False).token: "does not know this invite",
    }
    for given, reason in refused.items():
        with pytest.raises(CkError, match=reason):
            cem.call("join", token=given)
    assert (cem.address, cem.call("team_list")["teams"], cem.peers()) == (None, [], {})
    assert set(ana.members()) == {"ana", "ben"}
    assert 100 < ben.sees(ana, lambda peer: peer["in_sync"])["clock_offset_seconds"] < 140


def test_the_secret_goes_only_to_the_inviter_and_a_failed_join_can_be_repeated(member, dead_address):
    ana, desk, other = member("ana"), member("ana-desk"), member("oli")
    invite = read_invite(ana.call("invite")["token"])
    other.call("invite")
    for address, why in ((other.address, "another node answers"), (dead_address, "nothing listens")):
        with pytest.raises(CkError, match=f"cannot reach the inviter .*{why}"):
            desk.call("join", token=replace(invite, addresses=(address,)).token)
    assert desk.address is None
    assert desk.call("join", token=invite.token)["in_sync"]


def test_a_busy_port_is_named_and_a_picked_one_is_kept(member):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ana = member("ana", listen=f"127.0.0.1:{taken.getsockname()[1]}")
        with pytest.raises(CkError, match=r"another program uses that port.*CK_LISTEN"):
            ana.call("invite")
    ana.configure(listen="127.0.0.1:0", advertise=["desk.example", "192.0.2.1:9"])
    advertised, address = ana.call("invite")["addresses"], ana.address
    assert advertised == [address.replace("127.0.0.1", "desk.example"), "192.0.2.1:9"]
    ana.stop()
    ana.start()
    assert until(lambda: ana.address) == address


def test_an_agent_cannot_change_who_gets_memory(member):
    ana = member("ana")
    asked = {"invite": {}, "join": {"token": ""}, "revoke": {"node": "x"}, "leave": {}, "team_create": {"name": "x"}}
    for operation, arguments in asked.items():
        with pytest.raises(CkError, match="only a person"):
            ana.call(operation, agent="claude", **arguments)


def test_an_always_on_node_joins_from_a_file_once_and_answers_probes(member, tmp_path):
    file, probes = tmp_path / "token", free_address()
    ana, hub = member("ana"), member("hub", join_file=str(file), health_listen=probes)
    ana.call("team_create", name="acme")
    until(lambda: "cannot join from" in str(hub.call("peers")["problems"]))
    with grpc.insecure_channel(probes, [("grpc.enable_http_proxy", 0)]) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), 30, wait_for_ready=True)
    assert answer.status == health_pb2.HealthCheckResponse.SERVING

    file.write_text(ana.call("invite", team="acme")["token"] + "\n")
    hub.syncs_with(ana)
    ana.stop()
    hub.stop()
    hub.start()
    hub.sees(ana, lambda peer: "nothing listens" in cause(peer))
    assert hub.call("peers")["problems"] == []
