"""A project's thoughts, held in memory so that a hook can weigh them without reading the store."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ck_retrieval.corpus import Vectors
from ck_retrieval.offers.repeats import Gist, gist
from ck_retrieval.terms import is_exact, tokens

READ_CHARACTERS = 1500
ECHO_COSINE = 0.6  # from which a thought of another conversation is on the same matter
ALIKE_COSINES = 0.5, 0.8  # between which two thoughts go from different matters to one thing said twice
SUREST = 0.999
USUAL_SIZE = 30  # in a smaller pool, a term that few thoughts hold is not thereby common
TRUNKS = ("", "main", "master", "develop", "HEAD")
KINDS = ("hard_constraint", "soft_constraint", "decision", "fact", "task", "dead_end")
TRAITS = (
    *KINDS,
    *(
        "by_user",
        "users_hard_rule",
        "last_conversation",
        "conversations_ago",
        "days_ago",
        "same_branch",
        "other_branch",
    ),
    *("pool_size", "length", "bytes", "exact_share", "names_files", "salience", "users_rule"),
    *("echoes", "nearest_elsewhere", "near_last", "central", "twins", "twins_salience", "crowd", "place"),
)
_LIKE = {"danger_zone": "hard_constraint", "assumption": "fact", "document": "fact"}
_FOLDER = re.compile(r"(?<![\w./-])((?:[\w.-]+/)+[\w-]*)(?![\w./-])")


@dataclass(frozen=True)
class Known:
    """One thought."""

    number: int
    text: str  # with its reasons
    vector: Vectors  # zeros if it has none
    kind: str
    by_user: bool
    at: float
    conversation: str
    branch: str = ""
    files: tuple[str, ...] = ()
    said_again: bool = False
    salience: float = 1.0  # how sure capture was that it is a memory
    stated: bool = False  # on purpose, and not captured
    short_id: str = ""

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(tokens(" ".join((self.text[:READ_CHARACTERS], *self.files))))

    @property
    def words(self) -> set[str]:
        """As a program's name is written, and not as a part of a path."""
        return {word.strip("`'\"()*,.:;!?") for word in self.text[:READ_CHARACTERS].lower().split()}

    def is_of_namesake(self, path: str) -> bool:
        """Whether it is about a file of the same name in another folder."""
        alike = [file for file in self.files if file.rpartition("/")[2] == path.rpartition("/")[2]]
        return bool(alike) and not any(f"/{a}".endswith(f"/{b}") for f in alike for a, b in ((f, path), (path, f)))

    @cached_property
    def gist(self) -> Gist:
        return gist(self.text)

    @cached_property
    def places(self) -> frozenset[str]:
        """The files that it names, and the folders, each of those with a slash at its end."""
        folders = (found.rstrip("/") + "/" for found in _FOLDER.findall(self.text[:READ_CHARACTERS]))
        given = (file.partition("*")[0].removeprefix("./") for file in self.files)
        named = (place if "." in place.rpartition("/")[2] else place.rstrip("/") + "/" for place in given if place)
        return frozenset((*self.files, *named, *folders))

    @cached_property
    def size(self) -> int:
        """In bytes, by which Chinese says about as much as English."""
        return len(self.text.encode(errors="replace"))

    @property
    def is_users_rule(self) -> bool:
        return self.by_user and self.kind.endswith("constraint")

    @cached_property
    def odds(self) -> float:
        salience = min(max(self.salience, 1 - SUREST), SUREST)
        return math.log(salience / (1 - salience))

    @cached_property
    def traits(self) -> tuple[float, ...]:
        """Those that depend on no other thought."""
        lengths = math.log1p(len(self.terms)), math.log1p(min(self.size, READ_CHARACTERS))
        exact = sum(map(is_exact, self.terms)) / max(1, len(self.terms))
        return *lengths, exact, bool(self.files), self.odds, self.is_users_rule


def likeness(cosines: NDArray[np.float32]) -> NDArray[np.float32]:
    """From 0 to 1."""
    low, high = ALIKE_COSINES
    return np.clip((cosines - low) / (high - low), 0, 1)


class Pool:
    def __init__(self, thoughts: Sequence[Known], dimension: int) -> None:
        self.thoughts = thoughts
        self.by_number = {known.number: known for known in thoughts}
        self.vectors: Vectors = np.array([k.vector for k in thoughts], np.float32).reshape(len(thoughts), dimension)
        holders, naming, ended = (
            defaultdict[str, list[int]](list),
            defaultdict[str, list[Known]](list),
            dict[str, float](),
        )
        for place, known in enumerate(thoughts):
            for term in known.terms:
                holders[term].append(place)
            for name in known.places:
                naming[name].append(known)
            ended[known.conversation] = max(known.at, ended.get(known.conversation, 0.0))
        self.holders, self._naming = {term: np.array(places) for term, places in holders.items()}, dict(naming)
        most = max(len(thoughts), USUAL_SIZE) + 1
        self._rarity = {term: math.log(most / len(places)) / math.log(most) for term, places in holders.items()}
        # Conversations are numbered from the latest.
        self.recency = {name: n for n, name in enumerate(sorted(ended, key=ended.__getitem__, reverse=True))}
        self.sources = np.array([self.recency[known.conversation] for known in thoughts], np.intp)
        self._company: dict[int, list[float]] = {}

    def rarity(self, term: str) -> float:
        """From 0 to 1."""
        return self._rarity.get(term, 1.0)

    def weight(self, terms: Iterable[str]) -> float:
        return sum(map(self.rarity, terms))

    def naming(self, path: str) -> tuple[list[Known], list[Known]]:
        """The thoughts that name a file, by its path or an end of it; and those that name a folder that it is in."""
        parts = path.split("/")
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        folders = ("/".join(parts[start:end]) + "/" for end in range(len(parts)) for start in range(end))
        by_file, by_folder = ([k for name in names for k in self._naming.get(name, ())] for names in (ends, folders))
        return by_file, by_folder

    def traits(self, thoughts: Sequence[Known], branch: str, now: float) -> NDArray[np.float32]:
        """A row of TRAITS for each thought, in the pool or not. They do not depend on what the conversation says."""
        self._find_company([known for known in thoughts if known.number not in self._company])
        rows = []
        for known in thoughts:
            kind, ago = _LIKE.get(known.kind, known.kind), self.recency.get(known.conversation, len(self.recency))
            aside = known.branch not in TRUNKS
            rows.append(
                (
                    *(kind == one for one in KINDS),
                    *(known.by_user, known.by_user and kind == "hard_constraint", ago == 0, math.log1p(min(ago, 30))),
                    math.log1p(min(max(0.0, now - known.at) / 86_400, 90)),
                    *(aside and known.branch == branch, aside and known.branch != branch),
                    *(math.log(min(max(len(self.thoughts), 15), 300)), *known.traits, *self._company[known.number]),
                )
            )
        return np.array(rows, np.float32).reshape(len(rows), len(TRAITS))

    def _find_company(self, thoughts: Sequence[Known]) -> None:
        if not thoughts:
            return
        cosines = np.array([known.vector for known in thoughts]) @ self.vectors.T
        cosines[np.array([[known.number] for known in thoughts]) == [known.number for known in self.thoughts]] = 0
        together = np.array([[self.recency.get(known.conversation, -1)] for known in thoughts]) == self.sources
        elsewhere, alike, crowd = cosines * ~together, likeness(cosines), together.sum(1).clip(1)
        odds = alike @ [known.odds for known in self.thoughts] + [known.odds for known in thoughts]
        before = np.array([[known.at] for known in thoughts]) >= [known.at for known in self.thoughts]
        again = np.array([known.said_again for known in thoughts])  # its echo has been merged into it
        columns = (
            np.log1p(np.minimum((elsewhere >= ECHO_COSINE).sum(1) + again, 5)),
            np.maximum(elsewhere.max(1, initial=0), again),
            elsewhere[:, self.sources == 0].max(1, initial=0),
            cosines.sum(1) / max(len(self.thoughts), 15),
            np.log1p(np.minimum((alike * together).sum(1), 5)),
            odds / (alike.sum(1) + 1),
            np.log(np.minimum(crowd, 100)),
            (together & before).sum(1) / crowd,
        )
        self._company |= zip((known.number for known in thoughts), np.column_stack(columns).tolist(), strict=True)
