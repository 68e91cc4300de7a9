"""What a shell command seems to do. This is a reading of its words, for advice: it is no sandbox, and runs nothing."""

import re
import shlex
from dataclasses import dataclass
from itertools import pairwise
from posixpath import basename

MAX_COMMAND_CHARACTERS = 4000
END_OF_FILE = 10**9  # a line number

_SEPARATORS = frozenset("&|;()\n")
_WRAPPERS = frozenset({"sudo", "env", "time", "nice", "command", "xargs", "do", "then", "else"})
_LOOKING = re.compile(
    r"(?:cat|cd|diff|echo|find|git (?:blame|diff|grep|log|ls-files|show|status)|grep|head|less|ls|nl|printf|pwd|rg|"
    r"sed|sort|stat|tail|tree|wc|which)(?: |$)"
)
_CHANGING = re.compile(r"(?:chmod|chown|git (?:checkout|mv|restore|rm)|mv|rm|rmdir|tee|touch|truncate|unlink) ")
_IN_PLACE = re.compile(r"(?:sed|perl) (?:\S+ )*?(?:-[A-Za-z]*i|--in-place)")
_DOCUMENT = re.compile(r"""<<-? ?['"]?(\w{1,40})['"]?([^\n]{0,300})\n.*?(?:\n\s{0,8}\1\b|\Z)""", re.DOTALL)
_PRINTING = re.compile(r"(?:^|&&|;) ?(?:cat|head|nl|sed -n|tail) [^<>]")
_FILE = r"([\w./@+-]+)"
_READS = (  # each gives the file, the first line and the last
    (re.compile(rf"cat(?: -n)? {_FILE}"), lambda found: (found[1], 1, END_OF_FILE)),
    (re.compile(rf"head -(?:n ?)?(\d{{1,9}}) {_FILE}"), lambda found: (found[2], 1, found[1])),
    (re.compile(rf"sed -n (\d{{1,9}}),(\d{{1,9}})p {_FILE}"), lambda found: (found[3], found[1], found[2])),
    (re.compile(rf"nl -ba {_FILE} \| sed -n (\d{{1,9}}),(\d{{1,9}})p"), lambda found: found.groups()),
)


@dataclass(frozen=True, slots=True)
class Command:
    acting: str  # the parts that do more than look, without commit messages
    changed: tuple[str, ...]  # the paths that it writes, moves or removes, as written


def understand(command: str) -> Command:
    acting, changed = [], []
    for words in _parts(command):
        targets = [word for before, word in pairwise(words) if before in (">", ">>", "&>")]
        targets = [target for target in targets if not target.startswith("/dev/")]
        line = " ".join(words)
        operands = [word for word in words[1 + (words[0] == "git") :] if not word.startswith(("-", ">", "<"))]
        if _CHANGING.match(line) or _IN_PLACE.match(line):
            targets += operands
        elif words[0] == "cp":
            targets += operands[-1:]
        if targets or not _LOOKING.match(line):
            acting.append(_without_prose(words))
        changed += targets
    return Command("\n".join(acting), tuple(dict.fromkeys(changed)))


def reads(command: str) -> bool:
    """Whether a command prints a file, or a part of one."""
    return bool(_PRINTING.search(command[:MAX_COMMAND_CHARACTERS]))


def range_read(command: str) -> tuple[str, int, int] | None:
    """The file and the lines, if the whole command does nothing but print them. Codex reads files in no other way."""
    bare = " ".join(re.sub("['\"]", "", command[:MAX_COMMAND_CHARACTERS]).split())
    for pattern, parts in _READS:
        if found := pattern.fullmatch(bare):
            file, first, last = parts(found)
            return file, int(first), int(last)
    return None


def _without_prose(words: list[str]) -> str:
    """What git and gh are given in quotes is a message, and the files that git stages are not thereby used."""
    if words[0] not in ("git", "gh"):
        return " ".join(words)
    if words[1:2] == ["add"]:
        return " ".join(word for at, word in enumerate(words) if at < 2 or word.startswith(("-", ".")))
    return " ".join(word for before, word in pairwise(["", *words]) if " " not in word and before != "-m")


def _parts(command: str) -> list[list[str]]:
    """The simple commands, each from its program's name on."""
    text = _DOCUMENT.sub(r"\2", command[:MAX_COMMAND_CHARACTERS]).replace("\\\n", " ")
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:  # an open quote
        words = text.split()
    parts: list[list[str]] = [[]]
    for word in words:
        if word and _SEPARATORS.issuperset(word):
            parts.append([])
        elif parts[-1]:
            parts[-1].append(word)
        elif word not in _WRAPPERS and not re.match(r"\w+=", word):
            parts[-1].append(basename(word))
    return [part for part in parts if part]
