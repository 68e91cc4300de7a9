"""The bodies of the entries in a circle. A node is named by its signing key."""

from dataclasses import dataclass
from enum import IntEnum

from ck_crdt.thoughts import derived_id


class Rank(IntEnum):
    MEMBER = 1
    ADMIN = 2
    FOUNDER = 3
    RECOVERY = 4


@dataclass(frozen=True, slots=True)
class Founding:
    """Starts a team. Its author is the founder's first device."""

    name: str
    recovery: bytes


@dataclass(frozen=True, slots=True)
class Admission:
    """Lets a node in: as a device of the signer's own person, or as a new person."""

    node: bytes
    certificate: bytes
    name: str
    person: str
    own: bool
    nonce: bytes = b""  # tells a new admission from one that a departure ended
    dated: float = 0.0  # the signer's own word, or 0; no evaluation depends on it


@dataclass(frozen=True, slots=True)
class Profile:
    """What a node says of itself. `sponsor` is the device whose person it agrees to belong to."""

    name: str
    person: str
    sponsor: bytes
    version: int


@dataclass(frozen=True, slots=True)
class Grant:
    """Raises the person who owns `node` to a rank below the signer's."""

    node: bytes
    rank: int
    dated: float = 0.0  # as an admission's; it also tells a new grant from one that a demotion ended


@dataclass(frozen=True, slots=True)
class Demotion:
    """Ends the grants in `ends`. Of that person's entries only those in `keeps` still count as an admin's."""

    ends: tuple[bytes, ...]
    keeps: tuple[bytes, ...]


@dataclass(frozen=True, slots=True)
class Removal:
    """Ends the admissions in `ends` (a departure) or, with none, the key itself (a revocation).

    Of the node's own entries in the circle only those in `keeps` still count, so nothing can be backdated.
    """

    node: bytes
    keeps: tuple[bytes, ...]
    ends: tuple[bytes, ...] = ()


@dataclass(frozen=True, slots=True)
class Purge:
    """Hides what a node said from `since` on. The highest version counts, so a purge can be lifted."""

    node: bytes
    since: float
    version: int
    lifted: bool = False


def team_id(founder: bytes, founding: Founding) -> str:
    """A team's audience name commits to its founding, so nobody else can found it."""
    return "t" + derived_id("team", founder, founding.recovery, founding.name).hex()
