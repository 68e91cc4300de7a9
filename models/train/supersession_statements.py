"""Training pairs of plain statements, written or generated, and varied so that no wording gives a label away."""

import random
import re
import tomllib
from dataclasses import replace
from typing import Any

from supersession_pairs import (
    AGREES,
    PAIRS,
    REFINES,
    REPLACES,
    RESTATES,
    UNRELATED,
    Pair,
    read_families,
    written_pairs,
)

NUMBERS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 16, 20, 25, 30, 45, 50, 60, 64, 90, 100, 120, 200, 250, 500, 1000)

_AMOUNT = re.compile(r"(?<![\w.-])\d+(?= ?(?:%|(?:s|ms|[KMG]B|seconds|minutes|hours|days|times|characters|rows)\b))")
_AUXILIARY = re.compile(r"\b(is|are|should|must|will|can)( not| never| no longer)?(?= [a-z])(?! only| always| now)")
_SCOPED = re.compile(r"prod|staging|develop|\bCI\b|test|ios|android|windows|linux|macos|\bCLI\b|free|region", re.I)
_WORD = re.compile(r"\b[a-z]{5,}\b")


def _alike(pair: Pair) -> bool:
    older, newer = set(pair.older.lower().split()), set(pair.newer.lower().split())
    return 3 * len(older & newer) >= len(older | newer)


class Statements:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._tables: dict[str, Any] = tomllib.loads((PAIRS / "templates.toml").read_text(encoding="utf-8"))
        self._tables |= tomllib.loads((PAIRS / "roles.toml").read_text(encoding="utf-8"))
        written = written_pairs("train")
        self._replacing = [pair for pair in written if pair.label == REPLACES]
        self._agreeing = [pair for pair in written if pair.label <= AGREES]
        beside = [pair for pair in written if pair.label >= UNRELATED]
        self._beside = beside + 2 * [pair for pair in beside if _alike(pair)]  # the others are soon learnt
        self._texts = [line.text for family in read_families("train") for line in family]

    def draw(self) -> Pair:
        pick = self._random.choice
        shares = [
            (25, lambda: self._varied(pick(self._replacing))),
            (12, lambda: self._varied(pick(self._agreeing))),
            (26, lambda: self._varied(pick(self._beside))),
            (4, self._scoped),
            (9, lambda: self._varied(self._setting())),
            (9, lambda: self._varied(self._choice())),
            (2, self._rename),
            (2, lambda: self._varied(self._edited())),
        ]
        return self._random.choices([make for _, make in shares], [share for share, _ in shares])[0]()

    def _one(self, table: str) -> Any:
        entries = self._tables[table]
        return self._random.choice(entries.split() if isinstance(entries, str) else entries)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _varied(self, pair: Pair) -> Pair:
        older, newer, label = pair.older, pair.newer, pair.label
        shared = sorted(set(_WORD.findall(older.lower())) & set(_WORD.findall(newer.lower())))
        if shared and self._chance(0.06):  # the relation does not depend on which word the two have in common
            word, other = re.compile(rf"\b{self._random.choice(shared)}\b", re.I), self._one("areas")
            older, newer = word.sub(other, older), word.sub(other, newer)
        if self._chance(0.06):
            older = older.rstrip(".") + self._one("reasons")
        elif self._chance(0.1):
            newer = newer.rstrip(".") + self._one("reasons")
            label = REFINES if label <= AGREES else label
        if self._chance(0.1):  # words of change say nothing about what changed
            newer = self._one("change_openers") + newer
        return replace(pair, older=self._voiced(older), newer=self._voiced(newer), label=label)

    def _voiced(self, text: str) -> str:
        if self._chance(0.12):
            text = self._one("openers") + text
        if self._chance(0.06):
            text = text.rstrip(".") + self._one("closers")
        return text.rstrip(".") + ("." if self._chance(0.7) else "")

    def _scoped(self) -> Pair:
        pair = self._random.choice(self._replacing if self._chance(0.8) else self._agreeing)
        if _SCOPED.search(pair.older + pair.newer):
            return self._scoped()
        first, second = self._random.sample(self._one("scopes"), 2)
        if self._chance(0.4):
            second = first
        label = pair.label if first == second else UNRELATED
        return Pair(self._within(pair.older, first), self._within(pair.newer, second), label, "scoped")

    def _within(self, text: str, scope: str) -> str:
        return f"{scope}, {text}" if self._chance(0.5) else f"{text.rstrip('.')} {scope}."

    def _identifier(self) -> str:
        words = [self._one("verbs"), self._one("areas")] + [self._one("parts")] * self._chance(0.4)
        return self._random.choice(["_".join(words), "".join(words), "".join(words) + "()", "-".join(words)])

    def _values(self, setting: dict[str, Any]) -> list[str]:
        if "values" in setting:
            return self._random.sample(setting["values"], 2)
        unit = self._random.choice(setting["units"])
        return [f"{number} {unit}".strip() for number in self._random.sample(NUMBERS, 2)]

    def _said(self, setting: dict[str, Any], subject: str, value: str, old: str, changed: bool) -> str:
        own = self._random.choice(setting["frames"])
        frame = self._one("change_frames") if changed else own if self._chance(0.4) else self._one("frames")
        if changed and "units" in setting and self._chance(0.6):
            frame = self._one("raises" if int(value.split()[0]) > int(old.split()[0]) else "cuts")
        return self._sentence(frame, s=subject, a=self._random.choice(setting["names"]), v=value, o=old)

    def _sentence(self, frame: str, **words: str) -> str:
        text = frame.format(**words)
        return "T" + text[1:] if text.startswith("the ") and self._chance(0.8) else text

    def _setting(self) -> Pair:
        """Two statements on a setting, which differ in value, in subject, in setting, or only in wording."""
        setting, area, part = self._one("settings"), self._one("areas"), self._one("parts")
        part = "" if self._chance(0.4) else f" {part}"
        subject = other = self._identifier() if self._chance(0.15) else f"the {area}{part}"
        first, second = self._values(setting)
        older = self._said(setting, subject, first, second, self._chance(0.15))
        changed = self._chance(0.3)
        case = self._random.choices(["value", "subject", "setting", "wording"], [36, 28, 18, 18])[0]
        if case == "wording":
            label = AGREES if changed else RESTATES
            return Pair(older, self._said(setting, subject, first, second, changed), label, "generated")
        if case == "subject":
            while other == subject:
                other = f"the {self._one('areas')}{part}" if subject.startswith("the ") else self._identifier()
            if self._chance(0.25):
                first, second = second, first
        if case == "setting":
            settings = self._tables["settings"]
            step = 1 if self._chance(0.4) else self._random.randrange(1, len(settings))  # neighbours are alike
            setting = settings[(settings.index(setting) + step) % len(settings)]
            first, second = self._values(setting)
        newer = self._said(setting, other, second, first, changed)
        return Pair(older, newer, REPLACES if case == "value" else UNRELATED, "generated")

    def _choice(self) -> Pair:
        """Two statements on what is used for a purpose, which differ in tool, purpose or role, or only in wording."""
        role, other_role = self._random.sample(self._tables["roles"], 2)
        first, second = self._random.sample(role["tools"].split(", "), 2)
        purpose, other_purpose = self._random.sample(role["for"].split(", "), 2)
        frame, changed = self._one("choice_frames"), self._chance(0.35)
        next_frame = self._one("switches") if changed else frame if self._chance(0.5) else self._one("choice_frames")
        older = self._sentence(frame, s=purpose, v=first, a=role["name"])
        case = self._random.choices(["tool", "purpose", "role", "wording"], [34, 22, 32, 12])[0]
        label = {"tool": REPLACES, "wording": AGREES if changed else RESTATES}.get(case, UNRELATED)
        if case == "wording":
            first, second = second, first
            next_frame = next_frame if changed else self._one("choice_frames")
        elif case == "purpose":
            purpose = other_purpose
        elif case == "role":  # a database and a language for one service do not compete
            if "{a}" not in frame or "{a}" not in next_frame:
                return self._choice()
            role, (first, second) = other_role, self._random.sample(other_role["tools"].split(", "), 2)
        return Pair(older, self._sentence(next_frame, s=purpose, v=second, o=first, a=role["name"]), label, "generated")

    def _rename(self) -> Pair:
        name, new_name, bystander = self._identifier(), self._identifier(), self._identifier()
        if len({name, new_name, bystander}) < 3:
            return self._rename()
        used, label = self._random.choice([(name, REPLACES)] * 2 + [(bystander, UNRELATED), (new_name, REFINES)])
        older = self._one("uses").format(v=used, s=f"the {self._one('areas')} {self._one('parts')}")
        return Pair(older, self._one("renames").format(o=name, v=new_name), label, "generated")

    def _edited(self) -> Pair:
        """A sentence and its copy with one amount changed or one word reversed; sometimes, with nothing changed."""
        edits: list[str] = []
        while not edits:
            text = self._random.choice(self._texts)
            if amount := _AMOUNT.search(text):
                number = self._random.choice([n for n in NUMBERS if n != int(amount[0])])
                edits += [_AMOUNT.sub(str(number), text, count=1)] * 2
            if (verb := _AUXILIARY.search(text)) and verb.start() < len(text) / 2:
                negation = "" if verb[2] else self._random.choice([" not", " not", " no longer", " never"])
                edits.append(_AUXILIARY.sub(verb[1] + negation, text, count=1))
            for one, other in self._tables["opposites"]:
                for word, opposite in ((one, other), (other, one)):
                    if f" {word} " in f" {text.rstrip('.').lower()} ":
                        edits.append(re.sub(rf"\b{word}\b", opposite, text, count=1, flags=re.I))
        if self._chance(0.2):
            return Pair(text, text, RESTATES, "edited")
        older, newer = self._random.sample([text, self._random.choice(edits)], 2)
        return Pair(older, newer, REPLACES, "edited")
