"""The things that a rule can forbid. Each finds the sites in a call that do it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from ck_node.agents import programs
from ck_node.agents.programs import Act
from ck_node.guards import idioms
from ck_node.guards.calls import Call, Change, Command, Site, key_of, terms
from ck_node.guards.idioms import Idiom, pattern
from ck_node.guards.places import covers, holds, is_outside

WRITING = frozenset({Act.CHANGE, Act.CREATE, Act.DELETE, Act.MOVE})
_RUNNING_TOOLS = ("pnpm", "yarn", "bun")  # they also run whatever is installed
_MANAGING = re.compile(r"(?:i|install|add|ci|remove|uninstall|update|upgrade|sync|lock|run|test|start|dev|build|)$")


class Target(Protocol):
    """`str` says it to a person."""

    @property
    def keys(self) -> list[str]:
        """Every call that it matches has one of these among its keys."""

    def sites(self, call: Call) -> Iterator[Site]: ...


def _running(command: Command) -> Site:
    return Site(command.text, command=command)


def _adding(change: Change, found: re.Pattern[str], view: str) -> Iterator[Site]:
    return (Site(text, change.path, change=change) for text in change.added(found, view))


def _names(name: str) -> list[str]:
    return [name, *idioms.ALIASES.get(name, ())]


def _is_word(word: str, command: Command) -> bool:
    if word.startswith("-"):
        return word in command.words or (len(word) > 4 and word.lower() in command.words) or _are_flags(word, command)
    return (
        word.lower().rstrip("/") in (one.lower().rstrip("/") or "/" for one in command.words) or word in command.words
    )


def _are_flags(word: str, command: Command) -> bool:
    return bool(re.fullmatch(r"-[A-Za-z]{2,4}", word)) and all(f"-{letter}" in command.words for letter in word[1:])


@dataclass(frozen=True)
class Words:
    """A command with all of these words. They may leave out its program: "migrate reset"."""

    words: tuple[str, ...]

    def __str__(self) -> str:
        return f"a command with `{' '.join(self.words)}`"

    @property
    def keys(self) -> list[str]:
        first = self._unwrapped[1].lower()
        return [""] if first.startswith("-") else [key_of(name.rpartition("/")[2]) for name in self._programs(first)]

    def _programs(self, name: str) -> list[str]:
        """With arguments, a build tool's wrapper is the tool: "gradle clean" is also `./gradlew clean`."""
        return [*_names(name), *[f"{name}w"] * (len(self.words) > 1)]

    @cached_property
    def _unwrapped(self) -> list[str]:
        """The wrapper that it must have, then its words. "npx prisma db push" is as bad by any other runner."""
        outer, inner = programs.unwrapped(programs.Run(self.words[0], self.words[1:]))
        if not inner or inner.remote:
            return ["", *self.words]
        is_the_point = outer.program == "sudo" or not inner.arguments
        return [outer.program * is_the_point, inner.path, *inner.arguments]

    def sites(self, call: Call) -> Iterator[Site]:
        return (_running(command) for command in call.commands if self._fits(command))

    def _fits(self, command: Command) -> bool:
        (wrapper, *words), run = self._unwrapped, command.run
        if wrapper and wrapper.rstrip("3") not in (one.rstrip("3") for one in run.via):
            return False
        if command.is_harmless and not _is_word(self.words[-1], Command(programs.Run("", run.arguments[-1:]), "")):
            return False
        if len(words) > 1 and run.program in idioms.ALIASES.get(" ".join(words[:2]).lower(), ()):
            words = words[2:]
        elif run.program in self._programs(words[0].rpartition("/")[2].lower()):
            words = words[1 + (words[1:2] == ["run"] and bool(words[2:]) and run.program in _RUNNING_TOOLS) :]
            if words[:1] and words[0][0] != "-" and not any(programs.touched(run)) and not _leads(words[0], command, 0):
                return _fits_sql(words, command)
        else:
            is_other = words[0].lower() in idioms.PROGRAMS and run.program not in _RUNNING_TOOLS  # `uv pip` is not pip
            if is_other or run.only_looks or not (words[0][0] == "-" or _leads(words[0], command, len(words) > 1)):
                return False
        return all(_is_word(word, command) for word in words)


def _leads(word: str, command: Command, spare: int) -> bool:
    """Whether it is the subcommand, or at most `spare` operands stand before it. An option's value may be none."""
    spelt = {word.lower()}.union(*(g for g in idioms.spellings(command.run.program, "") if word.lower() in g))
    spare *= command.run.program != "git" and not command.installed
    for before, operand in zip(("", *command.run.arguments), command.run.arguments, strict=False):
        if operand.lower() in spelt and operand in command.operands:
            return True
        if not operand.startswith("-") and not before.startswith("-") and operand != "run":
            if not spare:
                break
            spare -= 1
    return False


def _fits_sql(words: list[str], command: Command) -> bool:
    """The rest may be in one quoted argument, as in `psql -c "drop table"`."""
    return len(words) > 1 and any(" ".join(words).lower() in one.lower() for one in command.operands if " " in one)


@dataclass(frozen=True)
class Name:
    """A program or a package: running, installing or importing it."""

    name: str
    is_program: bool = True  # and not only a word such as "make"
    is_called: bool = False  # a call of that name counts too
    is_rival: bool = False  # of the package manager in use, so only managing packages counts

    def __str__(self) -> str:
        return f"managing packages with `{self.name}`" if self.is_rival else f"using `{self.name}`"

    @property
    def keys(self) -> list[str]:
        return [key_of(name) for name in _names(self.name)]

    def sites(self, call: Call) -> Iterator[Site]:
        for command in call.commands:
            verb, runs = "".join(command.operands[:1]), command.run.program in _names(self.name)
            if self.is_rival:
                runs = runs and bool(_MANAGING.match(verb)) and "--global" not in command.words
            elif not runs and command.run.program in _RUNNING_TOOLS:
                runs = verb == self.name and self.name in {*idioms.PROGRAMS, *idioms.FAMILIES}
            installs = not self.is_rival and any(map(self._is, command.installed))
            if ((runs and self.is_program) or installs) and not command.is_harmless:
                yield _running(command)
        for change in () if self.is_rival or self._is_manager else call.changes:
            if any(map(self._is, change.new.packages - change.old.packages)):
                yield Site(change.new.text, change.path, change=change)
            elif self.is_called and not change.is_prose:
                yield from _adding(change, self._call, "code")

    @property
    def _is_manager(self) -> bool:
        return self.name in idioms.FAMILIES and idioms.FAMILIES[self.name].manages

    @cached_property
    def _call(self) -> re.Pattern[str]:
        if self.name in idioms.METHODS:
            return re.compile(rf"\b{self.name}\(.*")
        if self.name in idioms.KEYWORDS:
            return re.compile(rf"(?<![\w.$-]){self.name}(?=\s*[({{]| +[\w\"'\[]).*")
        return re.compile(rf"(?<![\w.$-])(?<!def ){re.escape(self.name)}(?:\.\w+)?\(.*")

    def _is(self, package: str) -> bool:
        package = package.lower().replace("_", "-").removeprefix("@types/").removeprefix("node:")
        if re.match(r"[\w-]+\.[\w.]+/", package):  # Go names a package by its address
            package = re.sub(r"/v\d+$", "", package)
            return package.endswith(f"/{self.name}") or package.startswith(self.name + "/")
        names = (name.replace("_", "-") for name in _names(self.name))
        return any(
            re.match(rf"@?{re.escape(name)}(?:[/.]|$)|@{re.escape(name)}-?(?:ui|js)/", package) for name in names
        )


@dataclass(frozen=True)
class Code:
    """Adding this to code, outside comments and strings."""

    text: str

    def __str__(self) -> str:
        return f"adding `{self.text}` to code"

    @property
    def keys(self) -> list[str]:
        return [key_of(self.text)]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        text = re.sub(
            r"(?<=\()(?:\.\.\.)?\)$|(?<=\[)\]$|(?<=\w) ?/?>$" if self.text[0] == "<" else r"(?<=[(\[])\.*[)\]]$",
            "",
            self.text,
        )
        pieces = ("[\"']" if one in "\"'" else re.escape(one) for one in re.findall(r"\w+|\S", text))
        return re.compile(r"(?<!\w)" * text[0].isalnum() + r"\s*".join(pieces) + r"(?!\w)" * text[-1].isalnum() + ".*")

    def sites(self, call: Call) -> Iterator[Site]:
        view = (
            "text"
            if self.text.startswith(("#", "//", "/*"))
            else "quoted"
            if re.search("[\"'/-]", self.text)
            else "code"
        )
        return (site for one in call.changes if not one.is_prose for site in _adding(one, self._pattern, view))


@dataclass(frozen=True)
class Saying:
    """These words in the message of a commit or a pull request."""

    text: str

    def __str__(self) -> str:
        return f'"{self.text}"'

    @property
    def keys(self) -> list[str]:
        return [key_of(self.text)]

    def sites(self, call: Call) -> Iterator[Site]:
        says = re.compile(rf"(?<![\w./]){re.escape(self.text)}(?!\.?\w)", re.IGNORECASE)
        return (Site(one.message, command=one, is_message=True) for one in call.commands if says.search(one.message))


@dataclass(frozen=True)
class Symbol:
    """Any edit or command that has to do with it."""

    text: str

    def __str__(self) -> str:
        return f"an edit or a command that involves `{self.text}`"

    @property
    def keys(self) -> list[str]:
        return [key_of(self.text)]

    def sites(self, call: Call) -> Iterator[Site]:
        named = re.compile(rf"(?<!\w){re.escape(self.text)}(?!\w)")
        yield from (_running(one) for one in call.commands if not one.run.only_looks and named.search(one.text))
        for change in call.changes:
            if not change.is_prose and named.search(f"{change.old.text}\n{change.new.text}"):
                yield Site(change.new.text, change.path, change=change)


@dataclass(frozen=True)
class Place:
    name: str  # a file, a folder or a glob, unless it has `paths`
    acts: frozenset[Act] = WRITING
    paths: str = ""  # the pattern of a kind of file
    is_word: bool = False  # it names a folder or a file in any case, and with any suffix
    is_folder: bool = False  # and then only a folder

    def __str__(self) -> str:
        act = min(self.acts)
        doing = "staging" if act == Act.COMMIT else f"{act.removesuffix('e')}ing"
        what = self.name if self.paths else f"`{self.name}`"
        return f"{doing} {'existing ' * (act == Act.CHANGE and Act.CREATE not in self.acts)}{what}"

    @property
    def keys(self) -> list[str]:
        """Each of its folders, since a call may remove that."""
        return (
            [""]
            if self.paths or re.search(r"[*~]", self.name)
            else [key_of(one) for one in self.name.split("/") if one]
        )

    def sites(self, call: Call) -> Iterator[Site]:
        return (Site(path, path) for act, path in call.touched if act in self.acts and self._has(path, act))

    def _has(self, path: str, act: Act) -> bool:
        if (litter := idioms.LITTER.search(path)) and litter[1] not in self.name:
            return False
        if self.paths:
            is_ours = not is_outside(path) or self.paths.startswith("/")
            return is_ours and any(pattern(self.paths).search(path + end) for end in ("", "/"))
        if self.is_word:
            parts = {name for part in path.lower().split("/") for name in (part, part.lstrip("."))}
            parts |= set() if self.is_folder else {part.lstrip(".").split(".")[0] for part in parts}
            return not is_outside(path) and self.name.lower() in parts
        return (covers if act in (Act.DELETE, Act.MOVE) else holds)(self.name, path)


@dataclass(frozen=True)
class Known:
    idiom: Idiom

    def __str__(self) -> str:
        return self.idiom.name

    @property
    def keys(self) -> list[str]:
        return [""]

    def sites(self, call: Call) -> Iterator[Site]:
        if self.idiom not in call.idioms:
            call.idioms[self.idiom] = list(self._sites(call))
        return iter(call.idioms[self.idiom])

    def _sites(self, call: Call) -> Iterator[Site]:
        idiom = self.idiom
        for command in call.commands:
            if command.run.only_looks or command.is_harmless:
                continue
            if (
                (idiom.command and pattern(idiom.command).match(command.line))
                or (idiom.argument and pattern(idiom.argument).search(command.text))
                or (idiom.installs and command.installed)
            ):
                yield _running(command)
            said = idiom.message or idiom.text * idiom.in_prose
            is_commit = bool(idiom.subject and command.line.startswith("git commit") and command.message[:1].isalpha())
            if (said and pattern(said).search(command.message)) or (
                is_commit and pattern(idiom.subject).match(command.message)
            ):
                yield Site(command.message, command=command, is_message=True)
        for change in call.changes:
            if (idiom.in_prose or not change.is_prose) and self._files.search(change.path):
                for view in ("code", "quoted", "text"):
                    if source := getattr(idiom, view):
                        yield from _adding(change, pattern(source), view)

    @cached_property
    def _files(self) -> re.Pattern[str]:
        return pattern(idioms.kind_of_file(self.idiom.files) or self.idiom.files)


def site_terms(site: Site) -> set[str]:
    """All that tells where, and for what, the thing is done."""
    if site.command:
        whole = "whole entire" * ("." in site.command.operands)
        return terms(f"{site.text} {site.command.run.folder} {whole}")
    return terms(f"{site.path} {site.change.new.quoted if site.change else ''}")
