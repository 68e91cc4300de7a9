"""What a thought says is in the code: files, symbols, dependencies and values. A name's first letter says which.

Whatever the thought would survive the loss of is left out, since a true memory that is hidden is a loss: what it
forbids, what it says is or should be removed, and all that a dead end names.
"""

import re
import sys
from collections.abc import Iterator
from itertools import pairwise

from ck_extraction.mentions import mentions
from ck_node.store import Record

FILE, SYMBOL, DEPENDENCY, VALUE = "f", "s", "d", "v"  # a dependency may have "@version", and a value is "key=value"
TYPE = "t"  # `OrderService` is spelled like `GitHub`, so it counts only where the code declares it
MAX_NAMES = 24  # of each sort but dependencies, for one thought
MAX_CHARACTERS = 1500
KEY_WORDS = 5  # before a value, among which its key is looked for

_GOING = re.compile(
    r"\b(?:remov|delet|drop|renam|replac|deprecat|migrat|retir|supersed|obsolet|uninstall|consolidat|extract|inlin|"
    r"refactor|rewr[io]t|revert|abandon|eliminat|switch|swap|upgrad|downgrad|bump|rais|lower|increas|decreas|reduc)"
    r"(?:e|s|es|p?ed|p?ing|al|ion|ement|ten)?\b(?![(/]|\.\w)"
    r"|\b(?:entfern|lösch|gelöscht|ersetz|umbenenn|borra|elimin[aeoé]|reemplaz|renombr|substitu|renome|exclu[íi])\w*"
    r"|\b(?:mov(?:e|es|ed|ing)|merged?|split|legacy|old|former\w*|previous\w*|unused|dead|gone|was|were|had|used to|"
    r"no longer|any ?more|get rid|(?:phase|rip|tear)\w* out|from \S+ to|nicht mehr|ya no|não mais)\b|->|→"
    r"|删|刪|移除|去掉|废弃|廢棄|重命名|改名|替换|替換|迁移|遷移|不再|改[为為成用]|削除|廃止|置き換|移行|リネーム|삭제|제거|교체|폐기|변경",
    re.I,
)
_AGAINST = re.compile(
    r"\b(?:no|not|never|nor|without|avoid\w*|stop|bans?|banned|forbid\w*|dont|cannot|"
    r"instead of|rather than|over|unlike|than|"
    r"nicht|nie(?:mals)?|kein\w*|ohne|(?:an)?statt|nunca|sin|sem|não|en (?:vez|lugar) de|em vez de|evit\w+)\b|n['’]t\b"
    r"|不|别|別|勿|禁止|避免",
    re.I,
)
_AGAINST_AFTER = re.compile(
    r"\b(?:banned|forbidden|off[- ]limits|too \w+|broken|not (?:be|allowed|to|used|needed)|never be|nicht|nie)\b"
    r"|ない|禁止|ではなく|않|말|금지|대신",
    re.I,
)
_SENTENCE = re.compile(r"(?<=[.!?;])\s+|[。；\n]")
_CLAUSE = re.compile(r"[，、—]| - |: |\b(?:because|but|so|since)\b|, (?=(?:use|call|prefer|always|we|it|and)\b)", re.I)
_WORD = re.compile(r"@?[A-Za-z](?:[\w./-]*\w)?|\d+(?:\.\d+)*", re.A)
_LITERAL = re.compile(
    r"(?<![\w.#-])\d+(?:\.\d+)?(?=[a-z]{0,2}(?![\w-]|\.\d))|\b(?:true|false)\b|(?<=[\"'])[\w./:-]+(?=[\"'])",
    re.I | re.A,
)
_TWO_HUMPS = re.compile(r"(?<![\w./-])[A-Z]+[a-z]+[A-Z][A-Za-z\d]*(?![\w/-])", re.A)
_SAID_OF = re.compile(r"(\w+)`?(?: is| of| to| at| ?[:=])? [`\"']?$")
_USES = re.compile(r"(?:\b(?:us(?:e|es|ing)|via)\s+(?:the\s+)?|`)$", re.I)
_FILLER_WORDS = "a an and are as at be by default defaults for in is it of on or set sets the to up we with"
_FILLER = frozenset(_FILLER_WORDS.split())
# Packages that are named by an everyday word.
_EVERYDAY_WORDS = (
    "arrow async attrs base black build bytes cache canvas click color colors commander common config console "
    "cookie core coverage cron crypto csv data debug diff env errors events express file files fs glob got hash "
    "history http image json lint log logging markdown marked mock moment ms net next node once open path process "
    "prompts python rand regex request requests resolve retry rich schema send serve server shared sharp six "
    "stream sync sys test tests text time tools types typing ui url util utils uuid validator web wheel which "
    "yaml "
)
_EVERYDAY = frozenset(_EVERYDAY_WORDS.split())


def names_of(record: Record, stated: bool) -> list[str]:
    """Most words are given as possible dependencies; only what the code bears out ever counts."""
    if record.kind == "dead_end":
        return []
    text = record.text[:MAX_CHARACTERS]
    parts = [part for sentence in _SENTENCE.split(text) if not _GOING.search(sentence) for part in _affirmed(sentence)]
    files, symbols = mentions("\n".join(parts))
    if stated and not _GOING.search(text):
        files += tuple(file for file in record.files if file not in text and "*" not in file)
    last_parts = (re.split(r"[.:]", symbol)[-1] for symbol in symbols)
    words = [word for word in last_parts if re.fullmatch(r"\w{3,200}", word, re.ASCII)]
    # Code that departs from a rule's value breaks the rule; it does not end it.
    values = [] if record.kind.endswith("constraint") else [one for part in parts for one in _values(part)]
    found = [FILE + file for file in files[:MAX_NAMES]] + [SYMBOL + word for word in words] + values[:MAX_NAMES]
    found += [TYPE + word for word in _TWO_HUMPS.findall("\n".join(parts))[:MAX_NAMES] if word not in words]
    found += [one for part in parts for one in _dependencies(part)]
    return list(map(sys.intern, dict.fromkeys(found)))  # thousands of thoughts' are kept, and most are everyday words


def spoken(name: str) -> str:
    return (
        name[1:].replace("=", " = ", 1)
        if name[0] == VALUE
        else re.sub("(?<=.)@", " ", name[1:])
        if name[0] == DEPENDENCY
        else name[1:]
    )


def is_symbol(key: str) -> bool:
    return re.search("_|[a-z][A-Z]|^[A-Z]{3}", key) is not None


def are_alike(one: str, other: str) -> bool:
    """Whether either bears a thought out without the other: two values of one key, or two readings of one value."""
    if one[0] == other[0] == VALUE:
        return not set(one[1:].split("=", 1)).isdisjoint(other[1:].split("=", 1))
    return one[0] == other[0] == DEPENDENCY and "@" in one[2:] and one.rpartition("@")[0] == other.rpartition("@")[0]


def _affirmed(sentence: str) -> Iterator[str]:
    for clause in _CLAUSE.split(sentence):
        if not _AGAINST_AFTER.search(clause):
            yield _AGAINST.split(clause, 1)[0]


def _dependencies(part: str) -> Iterator[str]:
    for found in _WORD.finditer(part):
        word = found[0].lower().replace("_", "-")
        if len(word) < 3 or word[0].isdigit() or word in _FILLER:
            continue
        if word not in _EVERYDAY or _USES.search(part, max(0, found.start() - 12), found.start()):
            yield DEPENDENCY + word
            if version := re.match(
                r"`?[ @]v?(\d+(?:\.\d+)*)(?:\.x)?(?=$|[,.)]| (?:for|in|as|and|with|is)\b)",
                part[found.end() :].rstrip("! "),
            ):
                yield f"{DEPENDENCY}{word}@{version[1]}"


def _values(part: str) -> Iterator[str]:
    """A key is a symbol or two neighbouring words shortly before the value, or the word that it is said of."""
    for literal in _LITERAL.finditer(part):
        before = [re.split(r"[./]", word)[-1] for word in _WORD.findall(part[: literal.start()])[-KEY_WORDS:]]
        plain = [
            word if re.fullmatch(r"[A-Za-z][\w-]+", word) and word.lower() not in _FILLER else "" for word in before
        ]
        keys = list(filter(is_symbol, plain))
        keys = keys or [f"{one} {other}".lower() for one, other in pairwise(plain) if one and other]
        said_of = _SAID_OF.search(part, max(0, literal.start() - 40), literal.start())
        keys += [said_of[1]] if said_of and len(literal[0]) > 1 and said_of[1] in plain else []
        yield from (f"{VALUE}{key}={literal[0]}" for key in keys if len(key) > 3)
