"""What `idioms.toml` knows: how people name things, and how those look in a command or in code."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_TABLE = tomllib.loads(Path(__file__).with_name("idioms.toml").read_text(encoding="utf-8"))


@cache
def pattern(source: str, ignoring_case: bool = False) -> re.Pattern[str]:
    """For the table's own patterns, which are more than `re` keeps compiled. Each is compiled when first needed."""
    return re.compile(source, re.IGNORECASE if ignoring_case else 0)


@dataclass(frozen=True, eq=False)
class Idiom:
    name: str
    says: str = ""  # how a rule forbids it
    wants: str = ""  # how a rule asks for its opposite
    about: str = ""  # words that do not narrow it
    is_verb: bool = False  # with an object it means something else: "commit secrets"
    needs_object: bool = False
    command: str = ""  # from the start of a command's line
    installs: bool = False  # any package
    argument: str = ""  # anywhere in what a command is given
    message: str = ""  # in the message of a commit or a pull request
    subject: str = ""  # from the start of a commit's message
    code: str = ""  # without comments, and with strings emptied
    quoted: str = ""  # without comments
    text: str = ""  # as written
    in_prose: bool = False  # `text` also counts in documents and messages
    files: str = ""  # a kind of file, or a pattern


@dataclass(frozen=True)
class Family:
    members: str
    about: str
    manages: bool = False  # packages: one project has only one of them


IDIOMS = [Idiom(name, **fields) for name, fields in _TABLE["idioms"].items()]
FAMILIES = {name: Family(**fields) for fields in _TABLE["families"].values() for name in fields["members"].split()}
FILES: dict[str, str] = _TABLE["files"]
WORDINGS: dict[str, str] = dict(_TABLE["wordings"]["rewrites"])
ALIASES: dict[str, list[str]] = {name: others.split() for name, others in _TABLE["aliases"].items()}
PROGRAMS, ORDINARY, OPERATIONS, MESSAGE_OPTIONS = (
    frozenset[str](_TABLE[name].split()) for name in ("programs", "ordinary", "operations", "message_options")
)
KEYWORDS, METHODS = (frozenset[str](_TABLE[name].split()) for name in ("keywords", "methods"))
HARMLESS, INSTALLING, LITTER, MANIFESTS, PROSE = (
    re.compile(str(_TABLE[name])) for name in ("harmless", "installing", "litter", "manifests", "prose")
)


@cache
def sayings() -> list[tuple[Idiom, re.Pattern[str]]]:
    return [(one, pattern(rf"(?:{one.says})(?![\w-]|\.\w)", True)) for one in IDIOMS if one.says]


def spellings(program: str, subcommand: str) -> list[list[str]]:
    """Groups of words that mean the same to a program."""
    return [
        group.split()
        for key, groups in _TABLE["spellings"].items()
        if key in ("*", f"{program} {subcommand}")
        or (program in key.split() and (key == "git" or not key.startswith("git ")))
        for group in groups
    ]


def kind_of_file(name: str) -> str:
    """The pattern of the paths that people mean by `name`; empty if it names no kind of file."""
    found = (paths for says, paths in FILES.items() if pattern(rf"(?:{says})(?: files?| code)?", True).fullmatch(name))
    return next(found, "")
