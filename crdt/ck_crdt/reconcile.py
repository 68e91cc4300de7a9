"""Range-based set reconciliation (Meyer, 2023), with ranges that are hexadecimal prefixes of entry ids.

Both sides run `respond` and keep no state between messages, so a lost or repeated message needs no special case.
Ids are hashes, so fixed splits are as even as chosen ones.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

LISTED_IDS = 32  # a range with no more ids than this is sent as a list
TALLIED_DIGITS = 3  # deeper ranges are small, and are summed when asked for
DIGITS = "0123456789abcdef"


class Tally(NamedTuple):
    """How many ids a range holds, and their sum."""

    size: int = 0
    total: int = 0

    def plus(self, entry_id: bytes, sign: int = 1) -> "Tally":
        return Tally(self.size + sign, (self.total + sign * int.from_bytes(entry_id)) % 2**256)

    @property
    def fingerprint(self) -> bytes:
        return hashlib.sha256(self.size.to_bytes(8) + self.total.to_bytes(32)).digest()[:16]


@dataclass(frozen=True, slots=True)
class Probe:
    """What the sender holds under a prefix: a fingerprint, or else the ids themselves."""

    prefix: str
    fingerprint: bytes = b""
    ids: tuple[bytes, ...] = ()


@dataclass
class Step:
    probes: list[Probe] = field(default_factory=list)  # to send back
    offer: list[bytes] = field(default_factory=list)  # entries that the other side lacks
    want: list[bytes] = field(default_factory=list)  # entries that this side lacks


class Ranges:
    """The tallies of one lane. `ids(prefix)` reads its stored ids. An idle check needs the root tally alone."""

    def __init__(self, ids: Callable[[str], Iterable[bytes]], root: Tally) -> None:
        self.ids, self.root = ids, root
        self._tallies: dict[str, Tally] | None = None

    def update(self, entry_id: bytes, sign: int) -> None:
        """Record that an id was stored (+1) or removed (-1)."""
        self.root = self.root.plus(entry_id, sign)
        if self._tallies is not None:
            prefix = entry_id.hex()[:TALLIED_DIGITS]
            self._tallies[prefix] = self._tallies.get(prefix, Tally()).plus(entry_id, sign)

    def tally(self, prefix: str) -> Tally:
        if not prefix:
            return self.root
        if len(prefix) > TALLIED_DIGITS:
            ids = list(self.ids(prefix))
            return Tally(len(ids), sum(map(int.from_bytes, ids)) % 2**256)
        if self._tallies is None:
            tallies: dict[str, Tally] = defaultdict(Tally)
            for entry_id in self.ids(""):
                leaf = entry_id.hex()[:TALLIED_DIGITS]
                tallies[leaf] = tallies[leaf].plus(entry_id)
            self._tallies = dict(tallies)
        leaves = [prefix]
        while len(leaves[0]) < TALLIED_DIGITS:
            leaves = [leaf + digit for leaf in leaves for digit in DIGITS]
        found = [self._tallies[leaf] for leaf in leaves if leaf in self._tallies]
        return Tally(sum(tally.size for tally in found), sum(tally.total for tally in found) % 2**256)

    def opening(self) -> Probe:
        return Probe("", self.root.fingerprint)


def respond(ranges: Ranges, probes: Iterable[Probe]) -> Step:
    step = Step()
    for probe in {probe.prefix: probe for probe in probes}.values():  # repeating a probe multiplies no work
        if len(probe.prefix) >= 64 or probe.prefix.strip(DIGITS):
            continue
        if not probe.fingerprint:
            ours, theirs = list(ranges.ids(probe.prefix)), set(probe.ids)
            step.offer += [entry_id for entry_id in ours if entry_id not in theirs]
            step.want += sorted(theirs.difference(ours))
        elif (tally := ranges.tally(probe.prefix)).fingerprint == probe.fingerprint:
            continue
        elif tally.size <= LISTED_IDS:
            step.probes.append(Probe(probe.prefix, ids=tuple(ranges.ids(probe.prefix))))
        else:
            step.probes += [Probe(probe.prefix + d, ranges.tally(probe.prefix + d).fingerprint) for d in DIGITS]
    return step
