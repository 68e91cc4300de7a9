"""One thing that a rule forbids, with where it does, and whether a call does that."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from ck_node.agents import programs
from ck_node.agents.programs import Act
from ck_node.guards.calls import Call, Site, stems, terms
from ck_node.guards.clauses import requests
from ck_node.guards.idioms import pattern
from ck_node.guards.places import holds
from ck_node.guards.targets import Target, site_terms

_ASSENT = re.compile(r"(?i)\W*(?:y|yes|yeah|yep|ok|okay|sure|go|do it|lgtm|approved?|proceed|ship)\b")


class Match(IntEnum):
    NONE = 0
    LIKELY = 1  # it does the thing, perhaps not where or when that is forbidden
    CERTAIN = 2


@dataclass(frozen=True)
class Limit:
    """One phrase that narrows a prohibition: "in tests", "to main"."""

    preposition: str
    said: str
    words: frozenset[str] = frozenset()
    places: tuple[str, ...] = ()
    paths: str = ""  # the pattern of a kind of file
    is_message: bool = False

    def match(self, site: Site) -> Match:
        if self.preposition.startswith(("except", "outside", "other", "apart", "without")):
            is_visible = self.places or self.paths or self.said.startswith("-")
            return Match.NONE if self._has(site) else Match.CERTAIN if is_visible else Match.LIKELY
        if self._has(site):
            return Match.CERTAIN
        is_exact = self.is_message or (site.path and (self.places or self.paths))
        is_aimed = site.command and self.preposition in ("to", "into", "on", "onto", "from", "against", "with")
        return Match.NONE if is_exact or is_aimed else Match.LIKELY

    def _has(self, site: Site) -> bool:
        command = site.command
        if self.is_message:
            return site.is_message or (bool(command) and not self.words)
        if command and self.said.startswith("-"):
            return self.said.split()[0] in command.words
        if command and command.branches is not None and self.preposition in ("to", "into", "on"):
            named = re.sub(r"(?i)\b(?:default|trunk|protected)\b", r"\g<0> main master", self.said).lower()
            return not command.branches.isdisjoint([*named.split(), *re.split("[ /]", named)])
        if command and re.match(r"(?i)(?:edit|writ|modif|chang|creat)\w* .*(?:files?|code)", self.said):
            return any(act != Act.READ for act, _ in programs.touched(command.run))
        paths = [site.path] if not command else [command.run.folder, *command.operands]
        if self.places:
            return any(holds(place, path) for place in self.places for path in paths)
        if self.paths and not command:
            return bool(pattern(self.paths).search(site.path))
        return not self.words.isdisjoint(site_terms(site))


@dataclass(frozen=True)
class Prohibition:
    target: Target
    needs: tuple[str, ...] = ()  # further words, which the same command or line must have
    limits: tuple[Limit, ...] = ()
    allowed: frozenset[str] = frozenset()  # options and runners that the rule names as the right way
    doubtful: bool = False
    unless_asked: frozenset[str] = frozenset()  # the terms by which a user would ask for it

    def __str__(self) -> str:
        words = [str(self.target), *[f"with {' '.join(self.needs)}"] * bool(self.needs)]
        words += [f"{limit.preposition} {limit.said}" for limit in self.limits]
        return " ".join(words) + ", unless you ask for it" * bool(self.unless_asked)

    @cached_property
    def keys(self) -> list[str]:
        return self.target.keys

    def match(self, call: Call) -> Match:
        found = max((self._at(site) for site in self.target.sites(call)), default=Match.NONE)
        if found and self.unless_asked:
            asked = terms(requests(call.asked))
            if not self.unless_asked.isdisjoint(asked) or _ASSENT.match(call.asked):
                return Match.NONE
        return min(found, Match.LIKELY) if self.doubtful else found

    def _at(self, site: Site) -> Match:
        command = site.command
        if command and not self.allowed.isdisjoint(
            [*command.run.via, *(word.lstrip("-") for word in command.words if word[:2] == "--")]
        ):
            return Match.NONE
        for word in self.needs:
            if not (command and word in command.words) and not (word[0] != "-" and stems(word) <= terms(site.text)):
                return Match.NONE
        return min((limit.match(site) for limit in self.limits), default=Match.CERTAIN)
