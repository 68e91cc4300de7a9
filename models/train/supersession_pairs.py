"""Labelled pairs of an older and a newer text: from the written families in pairs/, and from `DATA/conversations`.

A family is a paragraph about one topic. Its first line is a statement, and each further line opens with a sign:

    =  says the same as the current state      >  a new state, which excludes every other state of the family
    +  adds detail to the current state        !  announces the change that led to the current state
    ~  differs in scope or stands beside, so that it holds whichever state is true

In pairs/typed/, every line is said after the first and is paired with it alone. There `v` reports it done or fixed.
"""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

PAIRS = Path(__file__).parent / "pairs"
PROJECTS = ("entire", "agentv")  # the third project is kept unseen, for scoring capture as a whole
NEIGHBOURS = 5
SAME_POINT_FROM_COSINE = 0.45

# A label is the set of relations that are right. It has several where the data cannot tell them apart.
Label = frozenset[str]
REPLACES, RESTATES, REFINES, UNRELATED = (frozenset({n}) for n in ("replaces", "restates", "refines", "unrelated"))
FINISHES = frozenset({"finishes"})
ENDS = REPLACES | FINISHES
BESIDE = REFINES | UNRELATED
AGREES = RESTATES | REFINES
STANDS = AGREES | UNRELATED


@dataclass(frozen=True, slots=True)
class Pair:
    older: str
    newer: str
    label: Label
    source: str
    kind: str = ""  # the name of a written pair's file, or a real older memory's kind


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    sign: str
    state: int | None
    kind: str


def read_families(split: str) -> list[list[Line]]:
    families = []
    for path in sorted((PAIRS / split).glob("*.txt")):
        for paragraph in path.read_text(encoding="utf-8").strip().split("\n\n"):
            first, *rest = paragraph.splitlines()
            family, state = [Line(first, ">", 0, path.stem)], 0
            for line in rest:
                sign, text = line.split(" ", 1)
                if sign not in {"=", "+", ">", "!", "~"}:
                    raise ValueError(f"{path.name}: {line!r} must open with one of = + > ! ~")
                state += sign == ">"
                family.append(Line(text, sign, None if sign == "~" else state, path.stem))
            families.append(family)
    return families


def family_pairs(family: Sequence[Line]) -> Iterator[Pair]:
    for older, newer in permutations(family, 2):
        if older.state is None and newer.state is None:
            continue
        if older.state is None or newer.state is None:
            label, source = UNRELATED, "scope or beside"
        elif older.state != newer.state:
            label = REPLACES
            source = "reversal" if newer.state < older.state else "explicit" if newer.sign == "!" else "implicit"
        elif newer.sign == "+":
            label, source = REFINES, "refinement"
        elif "!" in (older.sign, newer.sign):
            # "Dropped Istio" and "The mesh is Linkerd" belong to one state, but neither says what the other does.
            news = (_words(older) & _words(newer)) - _words(family[0])
            label, source = AGREES if news else STANDS, "announcement"
        else:
            label, source = RESTATES, "restatement"
        yield Pair(older.text, newer.text, label, source, older.kind)


def _words(line: Line) -> set[str]:
    return set(re.findall(r"\w+", line.text.lower()))


def written_pairs(split: str) -> list[Pair]:
    return [pair for family in read_families(split) for pair in family_pairs(family)]


def typed_pairs(split: str) -> list[Pair]:
    labels, pairs = {">": REPLACES, "v": FINISHES, "=": RESTATES, "~": BESIDE}, []
    for path in sorted((PAIRS / "typed" / split).glob("*.txt")):
        for paragraph in path.read_text(encoding="utf-8").strip().split("\n\n"):
            older, *lines = paragraph.splitlines()
            pairs += [Pair(older, line[2:], labels[line[0]], "typed", path.stem) for line in lines]
    return pairs


def nearest(texts: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """(neighbour, text, cosine) by position."""
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True).fit_transform(texts)
    for index, cosines in enumerate((vectors @ vectors.T).toarray()):
        cosines[index] = -1
        for other in np.argsort(-cosines, kind="stable")[:NEIGHBOURS]:
            yield int(other), index, float(cosines[other])


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


class Conversations:
    """Real memories, split by conversation. Those that replace or were replaced are kept for `replacements` alone."""

    def __init__(self, data: Path) -> None:
        folder = data / "conversations"
        self._sentences = {s["id"]: s for s in read_lines(folder / "sentences.jsonl") if s["project"] in PROJECTS}
        self._memories = {m["id"]: m for m in read_lines(folder / "memories.jsonl") if m["project"] in PROJECTS}
        changed = {key for m in self._memories.values() if m["replaces"] for key in (m["id"], m["replaces"])}
        self._standing = [m for m in self._memories.values() if m["id"] not in changed]

    def replacements(self) -> list[tuple[list[str], list[str]]]:
        """The sentences of each replaced memory, with those of the memory that replaced it."""
        newer = [m for m in self._memories.values() if m["replaces"]]
        return [(self._texts(self._memories[m["replaces"]]), self._texts(m)) for m in newer]

    def sentences(self, split: str) -> list[str]:
        return [text for m in self._standing if self._split(m) == split for text in self._texts(m)]

    def pairs(self, split: str) -> list[Pair]:
        """Pairs that must not be called "replaces". The newer text is of `split`; the older may be of training too."""
        rows = [(text, m) for m in self._standing if self._split(m) in (split, "train") for text in self._texts(m)]
        texts, pairs = [text for text, _ in rows], []
        for older, newer, cosine in nearest(texts):
            if self._split(rows[newer][1]) == split:
                close, same = cosine >= SAME_POINT_FROM_COSINE, rows[older][1] is rows[newer][1]
                # A memory that recurs is listed twice, so a close sentence of another memory may well agree.
                label = AGREES if close and same else STANDS if close or same else UNRELATED
                pairs.append(Pair(texts[older], texts[newer], label, "real", rows[older][1]["kind"]))
        return pairs

    def _texts(self, memory: dict[str, Any]) -> list[str]:
        return [self._sentences[key]["text"] for key in memory["sentences"]]

    def _split(self, memory: dict[str, Any]) -> str:
        conversation = self._sentences[memory["sentences"][0]]["conversation"]
        return {0: "test", 1: "development"}.get(zlib.crc32(conversation.encode()) % 6, "train")
