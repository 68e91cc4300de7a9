"""The network, and the truth about who was let in, which the checks hold against what the nodes believe."""

from collections import Counter, defaultdict
from random import Random

from . import checks
from .disk import seal
from .node import Node

NODES = 8
UNKNOWN_TYPES = {2: "reason", 5: "demotion"}  # by node. The first release knows no demotions
YEAR_SECONDS = 365 * 24 * 3600
QUIET_ROUNDS = 12  # of every pair checking each other; whoever still talks then would talk for ever
QUIET_MESSAGES = 20_000


class World:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.now = 50.0 * YEAR_SECONDS
        self.loss, self.duplication = random.choice([0, 0.1, 0.4]), random.choice([0, 0.2])
        self.fan_out = random.choice([1, 2, 4])
        self.in_flight = []
        self.cut_off = set()  # one side of the partition
        self.signed = {}  # by id: every entry that anyone ever signed
        self.story, self.seen = [], Counter()

        self.nodes = {}
        for index in range(NODES):
            offset = random.choice([0, 0, YEAR_SECONDS, -YEAR_SECONDS])
            node = Node(self, f"n{index}", offset, unknown_type=UNKNOWN_TYPES.get(index, ""))
            self.nodes[node.key] = node
        self.person = dict(zip(self.nodes, self.nodes, strict=True))  # equal for devices that pairings connect
        self.pairings = []
        self.inviters = defaultdict(dict)  # by team, then node: who first invited it; the founder invited itself
        self.admins = defaultdict(set)  # by team: the nodes that founded it or were ever granted a rank
        self.revocations = []  # (team, signer, node)
        self.troubled = set()  # nodes that left, were restored, or that anyone tried to remove

    def seal(self, draft, author):
        entry = seal(draft, author)
        self.signed[entry.id] = entry
        return entry

    def nonce(self):
        return self.random.randbytes(8)

    def devices(self, key):
        return {other for other in self.nodes if self.person[other] == self.person.get(key)}

    def connected(self, first, second):
        return first.up and second.up and (first.key in self.cut_off) == (second.key in self.cut_off)

    def send(self, message):
        checks.stays_in_its_audience(self, message)
        self.in_flight.append(message)

    def deliver(self, count):
        """Up to `count` messages, in any order, of which some are lost and some will come again."""
        while count and self.in_flight:
            count -= 1
            message = self.in_flight.pop(self.random.randrange(len(self.in_flight)))
            if self.random.random() < self.duplication:
                self.in_flight.append(message)
            source, target = self.nodes[message.source], self.nodes[message.target]
            if self.random.random() >= self.loss and self.connected(source, target):
                self.seen["idle checks" if message.opening else "other messages"] += 1
                target.receive(message)

    def heal(self):
        """End all faults, and run rounds of checks until a whole round is idle."""
        self.loss = self.duplication = 0
        self.cut_off = set()
        for node in self.nodes.values():
            if not node.up:
                node.start()
        self.deliver(QUIET_MESSAGES)
        for _ in range(QUIET_ROUNDS):
            before = self.seen["other messages"]
            for node in self.nodes.values():
                for peer in node.peers():
                    node.check(peer)
                    self.deliver(QUIET_MESSAGES)
                    checks.require(not self.in_flight, "traffic", f"{node} and {peer} answer each other without end")
            if self.seen["other messages"] == before:
                return
        checks.require(False, "traffic", "there is still more than idle checks")
