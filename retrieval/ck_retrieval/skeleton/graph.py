"""One immutable view of a project's code: its files, who uses whom, and their PageRank (Brin and Page, 1998)."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from ck_retrieval.skeleton.imports import dependencies
from ck_retrieval.skeleton.parsing import Source

DAMPING = 0.85
ITERATIONS = 40  # the error is then under DAMPING ** ITERATIONS, or 0.2%


class Graph:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.uses = dependencies(sources)
        self.sources = {path: sources[path] for path in self.uses}
        self.used_by: dict[str, list[str]] = {path: [] for path in self.uses}
        for path, used in self.uses.items():
            for other in used:
                self.used_by[other].append(path)
        self.rank = page_rank(self.uses)
        self.ranked = sorted(self.uses, key=lambda path: (-self.rank[path], path))

    def under(self, folder: str) -> list[str]:
        """The files in a folder, the most important first."""
        return [path for path in self.ranked if not folder or path.startswith(folder + "/")]

    def demand(self, path: str) -> Counter[str]:
        """For each name that the file defines, how many of the files that use it mention that name."""
        names = {symbol.name for symbol in self.sources[path].symbols}
        return Counter(name for user in self.used_by[path] for name in names.intersection(self.sources[user].mentions))


def page_rank(uses: Mapping[str, frozenset[str]]) -> dict[str, float]:
    if not uses:
        return {}
    number = {path: n for n, path in enumerate(sorted(uses))}
    edges = sorted((number[path], number[other]) for path, used in uses.items() for other in used)
    tails, heads = np.array(edges, dtype=np.intp).reshape(-1, 2).T
    size = len(number)
    out_degree = np.bincount(tails, minlength=size)
    rank = np.full(size, 1 / size)
    for _ in range(ITERATIONS):
        passed = DAMPING * np.bincount(heads, weights=rank[tails] / out_degree[tails], minlength=size)
        rank = passed + (1 - passed.sum()) / size  # the rest, that of files which use nothing included, is shared
    return dict(zip(number, map(float, rank), strict=True))
