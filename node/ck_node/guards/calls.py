"""An attempt as the guards look at it. Each view is made once, and only if a guard asks for it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

from ck_node.agents.attempts import Attempt, Edit
from ck_node.agents.programs import Run
from ck_node.guards import idioms
from ck_node.guards.places import is_outside
from ck_retrieval.terms import STOP_WORDS, tokens

_SHORT = {"product": "prod", "databas": "db", "pwd": "password"}  # by stem
_STRINGS = (
    r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:\\.|[^"\\\n])*"|(?:(?<!\w)|(?<=\b[bfr]))'(?:\\.|[^'\\\n])*'|`[^`]*`'''
)
_SLASHES = r"(?<![:\\])//.*|(?<![\w*])/\*[\s\S]*?(?:\*/|\Z)|<!--[\s\S]*?(?:-->|\Z)|^[ \t]*\*[ /].*"
_COMMENTS = {
    **dict.fromkeys((".py", ".pyi", ".ipynb", ".rb", ".sh", ".yml", ".yaml", ".toml", ".ex", ".exs", ".r", ""), "#.*"),
    **dict.fromkeys((".sql", ".lua", ".hs"), "--.*"),
}
_IMPORT = re.compile(
    r"""(?:\bfrom|\bimport(?:\s+\w+)?|\brequire|\bgem)\s*+\(?\s*+["']([@\w][^"'\s]*)["']"""
    r"""|^[ \t]*(?:\w+ )?"([\w.-]+\.\w+/[^"\s]+)"$"""
    r"|^[ \t]*(?:import(?: static)?|use|using|extern crate)\s+([\w.:]+(?:, *[\w.]+)*)(?!.*\bfrom\b)"
    r"|^[ \t]*from\s+(\w[\w.]*)\s+import\s+\(?(\w+)?",
    re.MULTILINE,
)
_DEPENDENCY = re.compile(
    r"""(?:^[ \t]*|[\[{,]\s*|gem )["']?(@?[\w./-]+)["']?(?=\s*(?:[:=<>~!\[,"']|v\d|$))""", re.MULTILINE
)
_WORD = re.compile(r"[a-z0-9]+")


def terms(text: str) -> set[str]:
    return {_SHORT.get(term, term) for term in tokens(text)}


def stems(text: str) -> frozenset[str]:
    return frozenset(term for term in terms(text) if term.isalnum() and term not in STOP_WORDS)


def key_of(name: str) -> str:
    """A piece of a name that any call which holds the name has among its `keys`; empty if there is none."""
    return max(_WORD.findall(name.lower()), key=len, default="")


@dataclass(frozen=True)
class Command:
    run: Run
    branch: str  # that is checked out when it runs

    @cached_property
    def _parted(self) -> tuple[list[str], list[str]]:
        """Its arguments, and the prose among them."""
        run, plain, prose = self.run, list[str](), list[str]()
        if run.program not in ("git", "gh", "glab"):
            return list(run.arguments), []
        for before, word in pairwise(("", *run.arguments)):
            name, _, value = word.partition("=")
            takes = before in idioms.MESSAGE_OPTIONS and (run.program != "git" or before not in ("-b", "-t"))
            if takes or re.fullmatch(r"-[a-z]+m", before):
                prose.append(word)
            elif value and name in idioms.MESSAGE_OPTIONS:
                prose.append(value)
            else:
                plain.append(word)
        return plain, [*prose, run.fed]

    @cached_property
    def message(self) -> str:
        """Of a commit or a pull request, without the `$(cat <<EOF` around it."""
        return re.sub(r"\$\(cat <<-? ?\S+\n", "", "\n\n".join(self._parted[1])).strip()

    @cached_property
    def operands(self) -> list[str]:
        return [word for word in self._parted[0] if not word.startswith("-")]

    @cached_property
    def words(self) -> list[str]:
        """Its arguments in all their spellings: `-fu` is also `-f`, `-u` and `--force`."""
        found, groups = list[str](), idioms.spellings(self.run.program, "".join(self.operands[:1]))
        for word in self._parted[0]:
            same = [word, *word.split("=", 1) * word.startswith("--")]
            if re.fullmatch(r"-[A-Za-z]{2,4}", word):
                same += [f"-{letter}" for letter in word[1:]]
            elif re.fullmatch(r"-[A-Za-z]+", word) and len(word) > 2:  # a cmdlet's parameters ignore case
                same += [word.lower(), f"-{word.lower()}"]
            found += dict.fromkeys(same + [other for group in groups if {*group} & {*same} for other in group])
        return found

    @cached_property
    def line(self) -> str:
        """For the table. After the words: `$` variables, `^` wrappers, `<` what pipes in, `<<` a document."""
        run = self.run
        marks = [*(f"${one}" for one in run.variables), *(f"^{one}" for one in run.via)]
        marks += [f"<{run.after}"] * bool(run.after) + ["<<"] * bool(run.fed and not run.after)
        return " ".join([run.program, *(word for word in self.words if len(word.split()) == 1), *marks])

    @cached_property
    def text(self) -> str:
        """All that it is given, but for a message."""
        fed = "" if self.message else self.run.fed
        return " ".join([*self.run.variables, self.run.program, *self._parted[0], fed])

    @cached_property
    def is_harmless(self) -> bool:
        return bool(idioms.HARMLESS.match(" ".join([self.run.program, *self._parted[0]])))

    @cached_property
    def branches(self) -> set[str] | None:
        """Those that it changes, with the remote; None for a command that is not about branches."""
        verb, *rest = self.operands or [""]
        if self.run.program != "git" or verb not in ("push", "commit", "merge", "rebase", "reset", "cherry-pick"):
            return None
        named = [one.rpartition(":")[2].lstrip("+").removeprefix("refs/heads/") for one in rest[1:] if verb == "push"]
        if verb == "push" and not named and "--tags" in self.words:
            return set(rest[:1])
        return {self.branch if one == "HEAD" else one for one in named or ["HEAD"]} | set(rest[: verb == "push"])

    @cached_property
    def installed(self) -> list[str]:
        found = idioms.INSTALLING.match(line := " ".join([self.run.program, *self._parted[0]]))
        words = line[found.end() :].split() if found else []
        valued = ("-r", "-e", "-c", "--filter", "--prefix", "--cwd", "--python", "--group", "--index-url", "--target")
        named = (word for before, word in pairwise(["", *words]) if before not in valued and re.match(r"[@\w]", word))
        return [re.split(r"(?<=.)[@=<>~\[]", word)[0] for word in named]


@dataclass(frozen=True)
class Text:
    """One side of an edit. An edit is a fragment, which no grammar would take, so it is only lexed."""

    path: str
    text: str

    def _without(self, strings: bool) -> str:
        def kept(found: re.Match[str]) -> str:
            if not (string := found[1]) or string.startswith(('"""', "'''")) * strings:
                return "\n" * found[0].count("\n")
            inserted = " ".join(re.findall(r"\{[^{}]*\}", string))  # what a template puts in is code
            return f"{string[0]}{inserted}{string[0]}" if strings else string

        comments = _COMMENTS.get(PurePosixPath(self.path).suffix.lower(), _SLASHES)
        return re.sub(f"(?m)({_STRINGS})|{comments}", kept, self.text)

    @cached_property
    def quoted(self) -> str:
        return self._without(strings=False)

    @cached_property
    def code(self) -> str:
        return self._without(strings=True)

    @cached_property
    def packages(self) -> set[str]:
        """That it imports, or depends on."""
        if idioms.MANIFESTS.search(self.path):
            return set(_DEPENDENCY.findall(self.quoted))
        found = set[str]()
        for quoted, listed, named, module, member in (
            [] if idioms.PROSE.search(self.path) else _IMPORT.findall(self.quoted)
        ):
            found.update(f"{quoted} {listed} {named} {module}".replace(",", " ").replace("::", ".").split())
            found.update([f"{module}.{member}"] * bool(member))
        return found


@dataclass(frozen=True)
class Change:
    path: str
    old: Text
    new: Text

    @property
    def is_prose(self) -> bool:
        """Writing about a thing is not using it."""
        return bool(idioms.PROSE.search(self.path))

    def added(self, pattern: re.Pattern[str], view: str) -> list[str]:
        """The new matches. A change that only keeps or moves what was there adds none."""
        if not (new := [found[0] for found in pattern.finditer(getattr(self.new, view))]):
            return []
        old = [found[0] for found in pattern.finditer(getattr(self.old, view))]
        return [one for one in new if one not in old] or new if len(new) > len(old) else []


@dataclass(frozen=True, slots=True)
class Site:
    """Where in a call something is done."""

    text: str = ""  # the command, the message, or the code that does it
    path: str = ""
    command: Command | None = None
    change: Change | None = None
    is_message: bool = False


class Call:
    def __init__(self, attempt: Attempt, branch_in: Callable[[str], str], asked: str = "") -> None:
        """`branch_in` is given a command's folder. `asked` is what the user last said in the conversation."""
        self.touched, self.asked, self.commands = attempt.touched, asked, list[Command]()
        self.changes = [_change(edit) for edit in attempt.edits if not is_outside(edit.path)]
        self.idioms: dict[idioms.Idiom, list[Site]] = {}  # looked for once, however many rules name one
        branches = dict[str, str]()
        for run in attempt.runs:
            if run.program == "git" and run.folder not in branches:
                branches[run.folder] = "" if run.remote else branch_in(run.folder)
            self.commands.append(command := Command(run, branches.get(run.folder, "")))
            if (
                run.program == "git"
                and command.operands[:1] in (["checkout"], ["switch"])
                and "--" not in run.arguments
            ):
                branches[run.folder] = "".join(command.operands[1:2])

    @cached_property
    def keys(self) -> set[str]:
        """A rule none of whose keys is here cannot match, so most rules cost a call nothing."""
        texts = [f"{command.run.path} {command.text} {command.line} {command.message}" for command in self.commands]
        texts += [path for _, path in self.touched] + [f"{one.old.text} {one.new.text}" for one in self.changes]
        return {"", *_WORD.findall(" ".join(texts).lower())}


def _change(edit: Edit) -> Change:
    return Change(edit.path, Text(edit.path, edit.old), Text(edit.path, edit.new))
