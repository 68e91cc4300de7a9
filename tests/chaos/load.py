"""A mixed load on a real daemon, which keeps account of what was acknowledged. The soak benchmark uses it too."""

import itertools
import random

from ck_node.machine import system
from ck_node.machine.errors import CkError

WORDS = "queue cache index shard token build branch parser socket ledger invoice cursor worker schema".split()  # noqa: SIM905


class Load:
    def __init__(self, machine, seed):
        self.machine, self.random, self.count = machine, random.Random(seed), itertools.count()
        self.connection = machine.connection()
        self.kept, self.forgotten = set(), set()

    def call(self, operation, **arguments):
        """Never starts a daemon. Returns None if it was gone, or died before it answered."""
        try:
            socket = system.connect(self.connection.home)
            return socket and self.connection._exchange(socket, operation, arguments)
        except CkError as error:
            if "ended before" not in str(error) and "cannot reach" not in str(error):
                raise
            return None

    def sentence(self):
        return f"{' '.join(self.random.sample(WORDS, 4))} {self.machine.name}{next(self.count)}"

    def write(self):
        if stored := self.call("remember", text=f"The {self.sentence()}", kind="document"):
            self.kept.add(stored["id"])

    def capture(self):
        path = self.machine.transcript([f"Never share the {self.sentence()}.", "Understood."], f"c{next(self.count)}")
        self.call("capture", files=[str(path)])

    def forget(self):
        if self.kept:
            thought = self.kept.pop()  # until the forget is acknowledged, either outcome is right
            if self.call("forget", thought=thought):
                self.forgotten.add(thought)

    def recall(self):
        self.call("recall", query=" ".join(self.random.sample(WORDS, 2)))

    def cool(self):
        self.call("gc")
