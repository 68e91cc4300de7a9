"""How one thought stands in one checkout. `claims/truth.py` works it out; nothing here is stored or sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from ck_node.memory.branches import Fate
from ck_node.projects import Project
from ck_node.store import Record

SHOWN_PLACES = 3


@dataclass(frozen=True)
class Footing:
    scope: tuple[str, ...] = ()
    said_in: tuple[str, ...] = ()  # packages, if it has no scope
    excepted: tuple[str, ...] = ()  # where a narrower thought holds instead
    branch: str = ""  # that it belongs to, unless this checkout has that
    fate: Fate = Fate.MERGED
    replaced_on: str = ""  # a branch that this checkout has, whose replacement of it is still deferred
    replaced_by: bytes = b""
    gone: Mapping[str, str] = field(default_factory=dict)  # what it names: the commit that removed it, if one has
    renamed: Mapping[str, str] = field(default_factory=dict)  # files
    vouched: bool = True  # it was stated on purpose or pinned, so the code can only cast doubt on it

    @property
    def is_over(self) -> bool:
        """It is history in this checkout."""
        return self.fate == Fate.ABANDONED or bool(self.replaced_on)

    @property
    def is_withheld(self) -> bool:
        """From what agents are told unasked."""
        return self.is_over or (bool(self.gone) and not self.vouched)

    @cached_property
    def labels(self) -> list[str]:
        """What a reader must know along with its text."""
        places = (("in", self.scope), ("said in", self.said_in), ("except in", self.excepted))
        found = [f"{words} {_some(named)}" for words, named in places if named]
        if self.fate == Fate.ABANDONED:
            found.append(f"tried on the abandoned branch {self.branch}")
        elif self.branch:
            found.append(f"on {'the unmerged ' * (self.fate == Fate.UNMERGED)}branch {self.branch}")
        found += [f"replaced on branch {self.replaced_on}"] * bool(self.replaced_on)
        return found + [f"{old} is now {new}" for old, new in list(self.renamed.items())[:SHOWN_PLACES]]

    @property
    def doubt(self) -> str:
        """What speaks against it here, in a sentence."""
        if self.fate == Fate.ABANDONED:
            return f"It was said on the branch {self.branch}, which was deleted without being merged."
        if self.replaced_on:
            how = f"Replaced by {self.replaced_by.hex()[:8]}" if self.replaced_by else "Ended"
            return f"{how} on the branch {self.replaced_on}; elsewhere it holds until that is merged."
        gone = (
            f"{name} ({f'commit {commit[:8]}' if commit else 'not committed'})" for name, commit in self.gone.items()
        )
        return f"No longer in the code: {', '.join(gone)}." if self.gone else ""


PLAIN = Footing()


class Footings(Protocol):
    """What the rooms below `claims` ask of `claims.truth.Truth`. No answer waits for git."""

    @property
    def version(self) -> object: ...

    def footing(self, project: Project, thought: bytes) -> Footing: ...

    def may_tell(self, project: Project, record: Record, places: Sequence[str] = ()) -> bool: ...


def _some(places: tuple[str, ...]) -> str:
    more = len(places) - SHOWN_PLACES
    return " and ".join(places[:SHOWN_PLACES]) + f" and {more} more" * (more > 0)
