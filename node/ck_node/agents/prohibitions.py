"""What a rule or a dead end forbids, read from its English wording, and whether an attempt does that.

Only the forbidden clause counts. "Use httpx, never requests" is broken by `import requests` and not by `import httpx`,
though both are equally near it in words and in meaning.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase

from ck_extraction.mentions import mentions
from ck_node.agents.attempts import Attempt
from ck_retrieval.terms import STOP_WORDS, tokens

MAX_TEXT_CHARACTERS = 1000
MATCHED_SHARE = 0.66  # of the words for the forbidden thing

_END = r"(?=[;:,!?](?:\s|$)|\.(?:\s|$)|\s\(|\s?[—–]|\s-+\s|\s(?:because|since|as|unless|so|but|until|and|instead)\b|$)"
_CLAUSE = rf"(.{{2,160}}?){_END}"
_SUBJECT = r"(?:^|[;:,.] )((?:(?![;:,.] ).){2,100}?) "
_MODAL = r"(?:must|should|may|shall)(?: never| not|n['’]t)"
_FORBIDDING = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:{_MODAL}|never|avoid|stop using|instead of|rather than|(?:nobody|no one) (?:may|should)) {_CLAUSE}",
        rf"(?:^|[;:,.—–-] |\b(?:we|you|please|and|but|so) )(?:do not|don['’]t) {_CLAUSE}",  # not "tests don't pass"
        rf"(?:^|[;:,.] )no {_CLAUSE}",
        rf"\b(?:use|prefer|always|only|must)\b[^;.]{{1,100}}?[;,] not {_CLAUSE}",
        rf"{_SUBJECT}(?:is|are) (?:\w+ly )?(?:forbidden|banned|prohibited|not allowed|off.limits)",
    )
]
_PASSIVE = re.compile(rf"{_SUBJECT}{_MODAL} be {_CLAUSE}", re.IGNORECASE)
_FAILING = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:tried|attempted|abandoned|dropped|rejected|reverted|ruled out|gave up on)(?: to)? {_CLAUSE}",
        rf"{_SUBJECT}(?:(?:did|does|do|wo|will)(?: not|n['’]t) (?:work|help|scale|fit|support|handle)|"
        r"fail(?:ed|s)|br(?:oke|eaks)|caus(?:ed|es)|"
        r"(?:was|is|were|are) (?:too|a dead end|abandoned|dropped|rejected|reverted|ruled out|tried))\b",
    )
]
_BARE = r"^([^;:,!?]{2,100}?)(?: because [^;:,!?]*|\.?)$"
_SCOPE = re.compile(r"\s(?:for|in|inside|into|on|onto|to|from|under|against|when|while|during|outside|without)\s", re.I)
_TARGET = re.compile(r"\s(?:to|into|on|onto|from|against)\s", re.I)
_PLACE = re.compile(r"(?<![\w/.*-])(?:[\w.-]*[\w*]/[\w.*/-]*|\*\.\w+)")
_NAME = re.compile(r"`[^`]+`|(?<=\s)[A-Z]\w+|(?<![\w-])--?[A-Za-z][\w-]*|\w+[_.]\w[\w.]*")
_TOUCHING = re.compile(r"\b(?:edit|modif|chang|touch|delet|remov|renam|overwrit|rewrit)", re.IGNORECASE)
_USING = re.compile(r"\b(?:us(?:e|ed|ing)|add|import|install|introduc|call|run|depend|switch)", re.IGNORECASE)
_FILLER = frozenset(
    tokens(
        """add again anything anywhere approach call change code command dependency depend directly directory edit ever
        file folder function hand import install instead introduce library manually method modify module new package
        plain project put raw rely repo run statement switch touch try"""
    )
)
_ALSO = {"-f": "forc", "logger": "log", "rm": "delet", "pip3": "pip"}  # as commands and code put it, and as people do


class Match(IntEnum):
    NONE = 0
    LIKELY = 1  # it does the thing, perhaps not where or when that is forbidden
    CERTAIN = 2


@dataclass(frozen=True, slots=True)
class Prohibition:
    thing: frozenset[str]  # terms
    names: frozenset[str]  # those of them that are written as names
    scope: frozenset[str]  # where or what for
    places: tuple[str, ...]  # files, folders or patterns
    touching: bool  # it forbids changing something, not writing or running it
    using: bool  # it forbids a tool or a library, which is worth a word in any scope


def prohibitions(text: str, dead_end: bool = False) -> list[Prohibition]:
    text = " ".join(text[:MAX_TEXT_CHARACTERS].split())
    clauses = [f"{verb.split()[0]} {subject}" for subject, verb in _PASSIVE.findall(text)]
    clauses += [found for cue in _FORBIDDING for found in cue.findall(text) if not found.startswith("be ")]
    if dead_end:
        tried = next(filter(None, (cue.findall(text) for cue in _FAILING)), [])
        clauses = clauses + tried or re.findall(_BARE, text)  # "Caching with Redis"
    return [found for clause in clauses for found in _read(clause, dead_end) if found.thing or found.places]


def _read(clause: str, dead_end: bool) -> Iterable[Prohibition]:
    thing, *scope = _SCOPE.split(f" {clause}", 1)
    touching, using = bool(_TOUCHING.search(thing)), bool(_USING.search(thing))
    phrase = f" {clause}"
    if scope and not _words(thing):  # "switching to Redis for sessions"
        thing, *scope = _SCOPE.split(phrase := f" {scope[0]}", 1)
    # A dead end is a tool in "Redis for sessions", and an act on one target in "pushing to main".
    using |= dead_end and not _TARGET.match(phrase, len(thing))
    for one in re.split(r"\bn?or\b", thing):
        names = _words(" ".join(_NAME.findall(one))) | _words(" ".join(re.findall("`[^`]+`", one)), frozenset())
        yield Prohibition(_words(one) | names, names, _words("".join(scope)), places_in(clause), touching, using)


def _words(text: str, filler: frozenset[str] = _FILLER) -> frozenset[str]:
    return frozenset(term for term in tokens(text) if term.isalnum() and term not in STOP_WORDS) - filler


def terms_of(text: str) -> set[str]:
    found = set(tokens(text))
    return found | {said for written, said in _ALSO.items() if written in found}


def places_in(text: str) -> tuple[str, ...]:
    """The files, folders and patterns that a text names."""
    return tuple(dict.fromkeys([*mentions(text)[0], *(place.rstrip(".") for place in _PLACE.findall(text))]))


def covers(place: str, path: str) -> bool:
    """Whether changing `path` changes `place`: a file, a folder or a pattern, whole or as the end of a longer path."""
    place, path = place.removeprefix("./").strip("/"), path.strip("/")
    if "*" in place:
        return fnmatchcase(f"/{path}", f"*/{place}".replace("**/", "*"))
    return bool(place) and (f"/{place}/" in f"/{path}/" or place.startswith(f"{path}/"))


def match(forbidden: Prohibition, attempt: Attempt, terms: set[str], path_terms: set[str]) -> Match:
    """`terms` and `path_terms` are those of the attempt's text and of the paths that it changes."""
    in_place = any(covers(place, path) for place in forbidden.places for path in attempt.changed)
    if forbidden.touching and forbidden.places:
        return Match.CERTAIN if in_place else Match.NONE
    seen = terms | path_terms if forbidden.touching and attempt.changed else terms
    if forbidden.touching and not attempt.changed and not attempt.is_command:
        return Match.NONE
    shared = forbidden.thing & seen
    enough = (forbidden.using and forbidden.names) or len(shared) >= MATCHED_SHARE * len(forbidden.thing)
    if not (shared and enough and forbidden.names <= seen):
        return Match.NONE
    if in_place or not forbidden.scope or forbidden.scope & (terms | path_terms):
        return Match.CERTAIN
    return Match.LIKELY if not forbidden.places and (forbidden.using or len(shared - {"git"}) > 1) else Match.NONE
