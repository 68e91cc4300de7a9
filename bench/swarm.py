"""Thirty real nodes, a third of them the first release, through loss, a partition, kills, a revocation and forgets.

    python bench/swarm.py [PEOPLE]

Each person has two machines, each in a network namespace of its own. It needs root, `ip`, `nft`, git's history and
about 7 GB of memory. It ends with the figures, or with the promise that was broken.
"""

import json
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from release import CHECKOUT, release

sys.path.insert(0, str(CHECKOUT / "tests"))

from ck_crdt.entries import LOCAL, ME, Lane
from ck_node.machine import client
from ck_node.store.database import Database
from ck_node.store.entry_set import StoredEntrySet
from federation.namespaces import Bridge, bridged
from machines import Machine, readable

LOSS_PERCENT = 10
PATIENCE_SECONDS = 900
MARKER = re.compile(rb"zq[a-z0-9]+qz")
BEGAN = time.monotonic()

client.BUILD = "0"  # a daemon makes way for a newer client, and the old ones must stay


def note(step: str) -> None:
    print(f"{time.monotonic() - BEGAN:4.0f} s  {step}", file=sys.stderr, flush=True)


def require(holds: object, promise: str) -> None:
    if not holds:
        raise SystemExit(f"broken: {promise}")


def wait(nodes: Iterable[Machine], holds: Callable[[Machine], object], promise: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    for node in nodes:
        while not holds(node):
            require(time.monotonic() < deadline, f"{promise}, on {node.name}")
            time.sleep(1)
    note(promise)


def person(node: Machine) -> str:
    return node.name[:-1]


class Swarm:
    """Each thought holds a marker of its own, and the swarm knows who may hold which."""

    def __init__(self, nodes: list[Machine]) -> None:
        self.nodes = nodes
        self.ids: dict[str, str] = {}
        self.readers: dict[str, set[Machine]] = {}

    def say(self, node: Machine, audience: str, when: str) -> str:
        marker = f"zq{node.name}{audience}{when}qz"
        given = {} if audience == "team" else {"audience": audience}
        self.ids[marker] = node.remember(f"The ledger table is called {marker}", kind="fact", **given)
        own = {other for other in self.nodes if person(other) == person(node)}
        self.readers[marker] = {"team": set(self.nodes), "me": own, "local": {node}}[audience]
        return marker

    def forget(self, node: Machine, marker: str) -> None:
        require(node.call("forget", thought=self.ids[marker])["forgotten"], f"{node.name} can forget {marker}")
        self.readers[marker] = set()

    def due(self, node: Machine) -> set[str]:
        return {marker for marker, readers in self.readers.items() if node in readers}


def held(node: Machine) -> set[str]:
    return {text.split()[-1] for text in node.thoughts()}


def on_disk(node: Machine) -> set[str]:
    files = [path for path in node.state.rglob("*") if path.is_file()]
    return {found.decode() for path in files for found in MARKER.findall(readable(path))}


def in_sync(node: Machine, among: list[Machine]) -> bool:
    """With all that it is linked to, which in so large a team is not everyone, and with its own other machine."""
    links = {peer["name"]: peer["in_sync"] for peer in node.call("peers")["peers"] if peer["state"] == "online"}
    own = {other.name for other in among if person(other) == person(node)} - {node.name}
    return len(links) > len(own) and all(links.values()) and own <= links.keys() <= {other.name for other in among}


def entries(node: Machine, personal: bool) -> dict[Lane, set[bytes]]:
    """The ids in a stopped node's store: of its `me`, or of its team."""
    held = StoredEntrySet(Database(node.state / "store", read_only=True))
    lanes = (lane for lane in held.lanes() if (lane.space.audience == ME) == personal and lane.space.audience != LOCAL)
    return {lane: ids for lane in lanes if (ids := {entry.id for entry in held.entries(lane)})}


def run(bridge: Bridge, nodes: list[Machine], old: set[Machine]) -> dict[str, object]:
    swarm, founder, firsts, seconds = Swarm(nodes), nodes[0], nodes[::2], nodes[1::2]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda node: node.call("init"), nodes))
    note("started")
    founder.call("team_create", name="acme")
    for first, second in zip(firsts, seconds, strict=True):
        second.call("join", token=first.call("invite")["token"])
        if first is not founder:
            first.call("join", token=founder.call("invite", team="acme")["token"])
        first.call("share", team="acme")
    wait(nodes, lambda node: in_sync(node, nodes), "all have joined")

    bridge.lose(LOSS_PERCENT)
    writes = list(product(nodes, ("team", "me", "local")))
    with ThreadPoolExecutor(4) as threads:
        said = dict(zip(writes, threads.map(lambda write: swarm.say(*write, "early"), writes), strict=True))
    wait(nodes, lambda node: held(node) == swarm.due(node), "the first writes arrive in spite of loss")

    bridge.split([node.name for node in firsts], [node.name for node in seconds])
    for node in nodes:
        swarm.say(node, "team", "apart")
    killed, revoked = nodes[2:6], nodes[-1]
    wait(seconds[:1], lambda node: f"zq{revoked.name}teamapartqz" in held(node), "writes spread within a side")
    require(f"zq{revoked.name}teamapartqz" not in held(founder), "the partition holds")
    for node in killed:
        node.kill()
    authors = [next(node for node in nodes[6:] if (node in old) == is_old) for is_old in (True, False)]
    for author in authors:
        swarm.forget(author, said[author, "team"])
        swarm.forget(author, said[author, "me"])
    swarm.forget(founder, said[killed[0], "team"])
    nodes[-2].call("revoke", node=revoked.name)  # a lost laptop, by its owner
    note("partitioned, killed, forgot and revoked")

    bridge.heal()
    staying = nodes[:-1]
    for node in killed:
        node.call("status")
    wait(staying, lambda node: in_sync(node, staying), "all are in sync again, and none with the revoked")
    swarm.readers[swarm.say(founder, "team", "late")].remove(revoked)
    swarm.readers[swarm.say(revoked, "team", "late")] = {revoked}
    wait(staying, lambda node: held(node) == swarm.due(node), "each holds exactly what is meant for it")
    wait(staying, lambda node: in_sync(node, staying), "no link has more to send")

    for node in nodes:
        environment = Path(f"/proc/{node.call('status')['pid']}/environ").read_text()
        require(node not in old or node.env["PYTHONPATH"] in environment, f"{node.name} still runs the release")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda node: node.call("gc"), nodes))  # which returns once a peer's forget has left the files
        list(threads.map(Machine.stop, nodes))
    team = entries(founder, personal=False)
    for node in staying:
        require(entries(node, personal=False) == team, f"{node.name} holds the team's set of entries")
    for first, second in zip(staying[::2], staying[1::2], strict=False):
        require(entries(first, personal=True) == entries(second, personal=True), f"{person(first)} has one `me`")
    forgotten = {marker for marker, readers in swarm.readers.items() if not readers}
    for node in nodes:
        found, due = on_disk(node), swarm.due(node)
        require(found & due, f"the search can read {node.name}'s files")
        mine = {marker for marker in forgotten if "team" in marker or marker.startswith(f"zq{person(node)}")}
        wrong = found & swarm.readers.keys() - due - (mine if node is revoked else set())
        require(not wrong, f"the files of {node.name} hold nothing private or forgotten, but hold {sorted(wrong)}")
    return {
        "nodes": len(nodes),
        "of_the_release": len(old),
        "thoughts": len(swarm.ids),
        "team_entries": sum(map(len, team.values())),
        "forgotten": len(forgotten),
        "logged_errors": sum(node.log().count(" ERROR ") for node in nodes),
        "seconds": round(time.monotonic() - BEGAN),
    }


def measure(people: int = 15) -> dict[str, object]:
    with tempfile.TemporaryDirectory(prefix="ck-swarm-") as folder, bridged() as bridge:
        names = [f"p{number:02}{device}" for number in range(people) for device in "ab"]
        nodes = [
            Machine(Path(folder, name), name, name[:-1], **bridge.add(name, f"192.0.2.{number}"))
            for number, name in enumerate(names, 1)
        ]
        old, path = set(nodes[1::3]), release(Path(folder, "release"))
        for node in old:
            node.env["PYTHONPATH"] = path
        try:
            return run(bridge, nodes, old)
        finally:
            for node in nodes:
                node.stop()


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:]))))
