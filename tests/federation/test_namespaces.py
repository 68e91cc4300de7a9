"""Real daemons on separate hosts, with the default port and zeroconf."""

import pytest

from federation.cluster import cause
from federation.namespaces import bridged
from machines import until


@pytest.fixture
def bridge():
    with bridged() as made:
        yield made


def peers(machine):
    return {peer["name"]: peer for peer in machine.call("peers")["peers"]}


def linked(machine, network=""):
    """The peers that are in sync, at an address in that network."""
    return {name for name, peer in peers(machine).items() if peer["in_sync"] and peer["address"].startswith(network)}


@pytest.mark.slow
def test_two_nodes_change_address_and_find_each_other_by_zeroconf(bridge, machine):
    a, b = machine("a", **bridge.add("a", "192.0.2.1")), machine("b", **bridge.add("b", "192.0.2.2"))
    invite = a.call("invite")
    assert invite["addresses"] == ["192.0.2.1:7477"]
    assert b.call("join", token=invite["token"])["inviter"]["name"] == "a"

    bridge.move("a", "198.51.100.11")
    bridge.move("b", "198.51.100.12")
    thought = a.remember("Exports go through a queue")
    until(lambda: linked(b, "198.51.100.11:7477") and linked(a, "198.51.100.12:7477"))
    assert b.call("recall", query="exports")["hits"][0]["id"] == thought
    assert peers(a)["b"]["found_by"] == peers(b)["a"]["found_by"] == "zeroconf"


@pytest.mark.slow
def test_zeroconf_works_on_an_ipv6_network_beside_dockers_ipv4_address(bridge, machine):
    a, b = machine("a", **bridge.add("a", "2001:db8:1::1")), machine("b", **bridge.add("b", "2001:db8:1::2"))
    bridge.add_docker("a")
    bridge.add_docker("b")
    b.call("join", token=a.call("invite")["token"])
    bridge.move("a", "2001:db8:2::1")
    bridge.move("b", "2001:db8:2::2")
    until(lambda: linked(b, "[2001:db8:2::1]") and linked(a, "[2001:db8:2::2]"))
    assert "zeroconf" in (peers(a)["b"]["found_by"], peers(b)["a"]["found_by"])


@pytest.mark.slow
def test_twelve_daemons_converge_through_a_partition_a_crash_and_a_revocation(alone, bridge, machine):
    """Six people with two machines each, and a stranger on the same network."""
    names = [f"{person}{device}" for person in ("ana", "ben", "cem", "dua", "eli", "fay") for device in (1, 2)]
    at = {
        name: machine(name, person=name[:3], **bridge.add(name, f"192.0.2.{number}"))
        for number, name in enumerate([*names, "stranger"], 1)
    }
    founder, stranger = at["ana1"], at["stranger"]
    founder.call("team_create", name="acme")
    for first, second in zip(names[::2], names[1::2], strict=True):
        at[second].call("join", token=at[first].call("invite")["token"])
        if at[first] is not founder:
            at[first].call("join", token=founder.call("invite", team="acme")["token"])
        at[first].call("share", team="acme")
    stranger.call("invite")  # so that it listens and announces itself
    stranger.remember("Written by the stranger")

    # Every known address goes stale at once, so only zeroconf can bring them together again.
    for number, name in enumerate(at, 1):
        bridge.move(name, f"198.51.100.{number}")
    for name in names:
        until(lambda name=name: linked(at[name], "198.51.100.") == set(names) - {name}, 180)
        assert any(peer["found_by"] == "zeroconf" for peer in peers(at[name]).values())

    west, east = names[::2], names[1::2]
    bridge.split(west, east)
    written = {f"Service {name} owns the table {name}_{turn}" for name in names for turn in range(3)}
    for text in sorted(written):
        at[text.split()[1]].remember(text, kind="fact")
    at["ben1"].kill()
    at["cem2"].kill()
    until(lambda: "Service fay2 owns the table fay2_2" in at["ana2"].thoughts())
    assert not any("fay2" in text for text in founder.thoughts())
    at["fay1"].call("revoke", node="fay2")
    until(lambda: linked(founder) == set(west) - {"ana1", "ben1"}, 120)
    until(lambda: "fay2" in linked(at["ana2"]))  # the east has not heard, so its links to the revoked node are open

    bridge.heal()
    staying = [name for name in names if name != "fay2"]
    for name in staying:
        at[name].call("status")
    for name in staying:
        until(lambda name=name: linked(at[name]) == set(staying) - {name}, 180)
    until(lambda: "revoked" in cause(peers(at["fay2"])["ana1"]))
    at["fay2"].remember("Written after the revocation")
    founder.remember("Prices are stored in cents")
    for name in staying:
        until(lambda name=name: "Prices are stored in cents" in at[name].thoughts())

    assert all(at[name].export() == founder.export() for name in staying)
    assert set(founder.thoughts()) == written | {"Prices are stored in cents"}
    assert "Prices are stored in cents" not in at["fay2"].thoughts()
    assert set(stranger.thoughts()) == {"Written by the stranger"} and peers(stranger) == {}
