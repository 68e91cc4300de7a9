"""Training pairs whose newer text is typed to an agent or reports on work, from pairs/typed/ and pairs/typed.toml."""

import random
import re
import tomllib
from collections import defaultdict
from dataclasses import replace
from typing import Any

from supersession_pairs import BESIDE, FINISHES, PAIRS, REPLACES, RESTATES, STANDS, Pair, typed_pairs, written_pairs
from supersession_statements import NUMBERS

from ck_models.supersession import COMMITTED

OTHER_LANGUAGES = ("zh", "zh", "ja", "ko", "de", "es", "pt")
WORK = "tests|docs|retry logic|validation|pagination|caching|rate limiting|logging|a migration|error handling|metrics"


def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((PAIRS / name).read_text(encoding="utf-8"))


class Typed:
    def __init__(self, seed: int) -> None:
        self._random, self._frames = random.Random(seed), _table("typed.toml")
        self._words = _table("templates.toml") | _table("roles.toml")
        self._families = defaultdict[str, list[Pair]](list)
        for pair in typed_pairs("train"):
            self._families[pair.kind].append(pair)
        self._short = [pair for pair in written_pairs("train") if len(pair.older + pair.newer) < 110]

    def family(self, kind: str) -> Pair:
        pair = self._random.choice(self._families[kind])
        if kind == "en" and self._chance(0.06):  # the words of a change, about something else
            other = self._random.choice(self._families[kind])
            if not {word for word in pair.older.lower().split() if len(word) > 3} & set(other.older.lower().split()):
                pair = replace(pair, newer=other.newer, label=STANDS)
        if (
            pair.label == FINISHES
            and (order := re.fullmatch(f"{COMMITTED}([^:#]+)", pair.newer))
            and self._chance(0.35)
        ):
            pair = replace(pair, newer=order[1], label=STANDS)  # a commit's subject, typed, asks for the work
        return self._roughened(pair, kind == "en")

    def english(self) -> Pair:
        return self._roughened(self._generated("en"), True)

    def foreign(self) -> Pair:
        return self._roughened(self._generated(self._random.choice(OTHER_LANGUAGES)), False)

    def reworded(self) -> Pair:
        """A written statement as someone would type it, who means it or only muses."""
        pair = self._random.choice(self._short)
        idle = pair.label == REPLACES and self._chance(0.3)
        newer = self._frame("around", "idle" if idle else "meant").format(x=pair.newer.rstrip(".").lower())
        return replace(pair, newer=newer, label=BESIDE if idle else pair.label)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _frame(self, language: str, name: str) -> str:
        return str(self._random.choice(self._frames[language][name].split(" | ")))

    def _roughened(self, pair: Pair, english: bool) -> Pair:
        older, newer = pair.older, pair.newer
        if self._chance(0.15):
            older = older.lower().rstrip(".")
        if self._chance(0.15):
            newer = newer[0].upper() + newer[1:] + ("." if newer[-1].isalnum() else "")
        elif english and self._chance(0.2):
            newer = self._frame("around", "chatter").format(x=newer)
        if english and self._chance(0.08):
            older = older.rstrip(".") + self._random.choice(self._words["reasons"])
        return replace(pair, older=older, newer=newer)

    def _two(self, language: str, name: str, english: list[str]) -> list[str]:
        return self._random.sample(english if language == "en" else self._frames[language][name].split(" | "), 2)

    def _generated(self, language: str) -> Pair:
        pick, role = self._random.choice, self._random.choice(self._words["roles"])
        o, v = self._random.sample(role["tools"].split(", "), 2)
        s, t = self._two(language, "purposes", role["for"].split(", "))
        names = [pick(setting["names"]) for setting in self._words["settings"] if "units" in setting]
        a, b = self._two(language, "settings", names)
        areas = self._random.sample(self._words["areas"].split(), 2)
        if language == "en" and self._chance(0.5):  # one setting of two things
            a, b = (f"{area} {a.split()[-1]}" for area in areas)
        n, m = self._random.sample(NUMBERS, 2)
        job = pick(WORK.split("|"))
        w, x = (f"{job} for the {area} {self._words['parts'].split()[n % 16]}" for area in areas)
        w, x = (w, x) if language == "en" else (s, t)
        first, second, label, changes = self._random.choices(
            [
                ("chosen", "switch", REPLACES, {}),
                ("chosen", "miss", BESIDE, {}),
                ("chosen", "switch", BESIDE, {"s": t, "o": pick(pick(self._words["roles"])["tools"].split(", "))}),
                ("chosen", "chosen", REPLACES, {"o": v}),
                ("chosen", "chosen", RESTATES, {}),
                ("banned", "lift", REPLACES, {}),
                ("banned", "upheld", STANDS, {}),
                ("banned", "banned", RESTATES, {}),
                ("set", "reset", REPLACES, {}),
                ("set", "reset", BESIDE, {"a": b}),
                ("set", "set", REPLACES, {"n": m}),
                ("set", "set", BESIDE, {"a": b, "n": pick([m, n])}),
                ("set", "mention", STANDS, {}),
                ("open", "done", FINISHES, {}),
                ("open", "done", BESIDE, {"w": x}),
                ("open", "undone", STANDS, {}),
            ],
            [18, 16, 4, 3, 2, 9, 7, 2, 9, 8, 2, 3, 4, 6, 4, 4],
        )[0]
        older, newer = self._frame(language, first), self._frame(language, second)
        words = {"o": o, "v": v, "s": s, "t": t, "a": a, "n": n, "m": m, "w": w}
        vague = "{s}" not in older and "{o}" not in newer  # with no purpose, another tool may be for anything
        unnamed = "s" in changes and (changes["o"] in (o, v) or "{s}" not in older + newer or "{o}" not in newer)
        rivals = first == second == "chosen" and not ("{s}" in older and "{s}" in newer)
        if (first == "chosen" and vague) or unnamed or rivals or a == b:
            return self._generated(language)
        later = newer.format(**words | changes)
        later = later.lower() if self._chance(0.7) and not later.startswith(COMMITTED) else later
        return Pair(older.format(**words), later, label, "typed frames")
