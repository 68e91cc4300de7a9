"""Simulated rounds and bytes per node for one new entry to reach a whole team, by the core's own gossip rules.

In a round, each node pushes what it learned in the round before, and reconciles with its next partner. Everyone can
reach everyone, and the space already holds `HELD_ENTRIES`. Bytes are those sent: the signed entry, and the prefixes,
fingerprints and ids of reconciliation. They leave out the vector, gRPC's framing and TLS. Nothing here is timed.
"""

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from random import Random
from statistics import mean, median

from nacl.signing import SigningKey

from ck_crdt.entries import Draft, Space
from ck_crdt.gossip import FAN_OUT_PEERS, next_partner, push_targets
from ck_crdt.reconcile import Ranges, Tally, respond
from ck_crdt.thoughts import Statement
from ck_node.store import codec

TRIALS = {10: 100, 100: 30, 1000: 5}  # by number of nodes
HELD_ENTRIES = 10_000
LOSS = 0.2  # in the lossy run: the share of pushes and of whole checks that fail
TEXT = "Store sessions in Postgres, not Redis, because they must survive a restart of the cache."

Costs = dict[tuple[bool, bool], int]  # the bytes of a check, by whether each side has the entry
Trial = tuple[int, float, float]


def ranges_of(ids: Sequence[bytes]) -> Ranges:
    names = sorted(entry_id.hex() for entry_id in ids)

    def under(prefix: str) -> Iterator[bytes]:
        return map(bytes.fromhex, names[bisect_left(names, prefix) : bisect_left(names, prefix + "g")])

    return Ranges(under, Tally(len(ids), sum(map(int.from_bytes, ids)) % 2**256))


def check_bytes(caller: Ranges, partner: Ranges, entry_bytes: int) -> int:
    """What both sides send in one reconciliation."""
    probes, total = [caller.opening()], 0
    while probes:
        step = respond(partner, probes)
        total += sum(len(probe.prefix) + len(probe.fingerprint) + sum(map(len, probe.ids)) for probe in probes)
        total += sum(map(len, step.want)) + entry_bytes * len(step.want + step.offer)
        probes, caller, partner = step.probes, partner, caller
    return total


def spread(count: int, random: Random, entry_bytes: int, costs: Costs, loss: float = 0.0, checks: bool = True) -> Trial:
    """Rounds until no node has news to push and, with `checks`, all know. Also the share that knows, and the bytes."""
    nodes = [index.to_bytes(2) for index in range(count)]
    last_tried = {node: {} for node in nodes}
    knowing, news = {nodes[0]}, {nodes[0]: None}  # news: who has just learned it, and from whom
    now = last_news = total = 0
    while news or (checks and len(knowing) < count):
        now, learned = now + 1, {}
        for index, node in enumerate(nodes):
            peers = nodes[:index] + nodes[index + 1 :]
            for target in push_targets(peers, news[node], random.random) if node in news else ():
                total += entry_bytes
                if random.random() >= loss and target not in knowing:
                    learned.setdefault(target, node)
            if checks:
                partner = next_partner(peers, last_tried[node], random.random)
                last_tried[node][partner] = now
                state = node in knowing, partner in knowing
                lost = random.random() < loss
                total += costs[(True, True) if lost else state]
                if not lost and state[0] != state[1]:
                    learned.setdefault(*((partner, node) if state[0] else (node, partner)))
        knowing |= learned.keys()
        news, last_news = learned, now if learned else last_news
    return last_news, len(knowing) / count, total / count


def summary(trials: Sequence[Trial]) -> dict[str, float]:
    rounds, reached, sent = zip(*trials, strict=True)
    return {
        "rounds_median": median(rounds),
        "rounds_max": max(rounds),
        "reached": round(mean(reached), 4),
        "bytes_per_node": round(mean(sent)),
    }


def measure() -> dict[str, object]:
    random = Random(0)
    statement = Statement(random.randbytes(16), TEXT, at=1.8e9, author="Ada", agent="claude", branch="main")
    entry = codec.seal(Draft(Space("example.com/shop", "t" + "0" * 32), statement), SigningKey(bytes(32)))
    size, held = len(entry.signed), [random.randbytes(32) for _ in range(HELD_ENTRIES)]
    # A node either has the entry or not, so there are four kinds of check, and each is run once for its cost.
    ranges = {False: ranges_of(held), True: ranges_of([*held, entry.id])}
    costs = {(one, other): check_bytes(ranges[one], ranges[other], size) for one in ranges for other in ranges}
    runs = {"push_only": {"checks": False}, "push_and_check": {}, "lossy": {"loss": LOSS}}
    return {
        "fan_out": FAN_OUT_PEERS,
        "entry_bytes": size,
        "idle_check_bytes": costs[True, True],
        "nodes": {
            count: {
                name: summary([spread(count, random, size, costs, **options) for _ in range(trials)])
                for name, options in runs.items()
            }
            for count, trials in TRIALS.items()
        },
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
