"""The code skeleton: each file's symbols and imports, ranked by PageRank over who depends on whom."""

from ck_retrieval.skeleton.index import Skeleton
from ck_retrieval.skeleton.parsing import Symbol, symbols_of

__all__ = ["Skeleton", "Symbol", "symbols_of"]
