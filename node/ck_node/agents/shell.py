"""The programs that a shell command would start. This is a reading, for advice: it is no sandbox, and runs nothing."""

import re
from dataclasses import replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ck_node.agents import powershell
from ck_node.agents.programs import SHELLS, Run, moved, output, unwrapped

MAX_COMMAND_CHARACTERS = 20_000
MAX_RUNS = 200
MAX_DEPTH = 100  # of nested syntax, shells and wrappers
END_OF_FILE = 10**9  # a line number

_BASH = Language(tree_sitter_bash.language())
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_MOVING = ("cd", "chdir", "pushd", "set-location", "sl", "push-location")
_PRINTING = re.compile(r"(?:^|&&|;) ?(?:cat|head|nl|sed -n|tail) [^<>]")
_FILE = r"([\w./@+-]+)"
_READS = (  # each gives the file, the first line and the last
    (re.compile(rf"cat(?: -n)? {_FILE}"), lambda found: (found[1], 1, END_OF_FILE)),
    (re.compile(rf"head -(?:n ?)?(\d{{1,9}}) {_FILE}"), lambda found: (found[2], 1, found[1])),
    (re.compile(rf"sed -n (\d{{1,9}}),(\d{{1,9}})p {_FILE}"), lambda found: (found[3], found[1], found[2])),
    (re.compile(rf"nl -ba {_FILE} \| sed -n (\d{{1,9}}),(\d{{1,9}})p"), lambda found: found.groups()),
)


def runs(command: str, is_powershell: bool = False) -> list[Run]:
    """In order. A wrapper and what it wraps are a run each."""
    reading, command = _Reading(), command[:MAX_COMMAND_CHARACTERS]
    reading.script(command, Run(""), 0, is_powershell or powershell.is_spoken_in(command))
    return reading.found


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


class _Reading:
    """`outer` is what a command inherits: its wrappers and its redirections."""

    def __init__(self) -> None:
        self.found: list[Run] = []
        self._folder, self._left, self._text = "", list[str](), ""

    def script(self, text: str, outer: Run, depth: int, is_powershell: bool = False) -> None:
        before = self._folder, self._text
        if is_powershell:
            for simple in powershell.commands(text):
                path, *arguments = simple.words
                run = replace(self._piped(outer) if simple.piped else outer, written=tuple(simple.written))
                self._add(replace(run, path=path, arguments=tuple(arguments)), depth)
        else:
            # One byte for each character keeps offsets true, and the grammar's C scanner is only safe on ASCII.
            self._text, masked = text, re.sub(r"[^\x01-\x7f]", "x", text).encode()
            self._walk(Parser(_BASH).parse(masked).root_node, outer, depth)
        self._folder, self._text = before

    def _walk(self, node: Node, outer: Run, depth: int) -> None:
        if depth > MAX_DEPTH or len(self.found) >= MAX_RUNS or not (children := node.named_children):
            return
        if node.type == "command":
            self._command(node, outer, depth)
        elif node.type == "redirected_statement":
            body = node.child_by_field_name("body")
            inner, following = self._redirected(node, outer)
            self._walk(body, inner, depth + 1) if body else self._add(inner, depth)
            for child in following:
                self._walk(child, self._piped(outer) if child.type == "pipeline" else outer, depth + 1)
        elif node.type in ("list", "pipeline"):  # a redirection after either is its last command's
            for child in children:
                own = outer if child == children[-1] else replace(outer, written=(), arguments=())
                is_piped = node.type == "pipeline" and child != children[0]
                self._walk(child, self._piped(own) if is_piped else own, depth + 1)
        else:
            folder, is_substitution = self._folder, node.type.endswith("_substitution")
            for child in children:
                self._walk(child, Run("", remote=outer.remote) if is_substitution else outer, depth + 1)
            if is_substitution or node.type == "subshell":
                self._folder = folder

    def _piped(self, outer: Run) -> Run:
        last = self.found[-1] if self.found else Run("")
        return replace(outer, after=last.program, fed=outer.fed or output(last))

    def _redirected(self, node: Node, outer: Run) -> tuple[Run, list[Node]]:
        """The grammar hangs the arguments after a redirection, and the rest of a here-document's line, on it."""
        following = []
        for redirect in (child for child in node.named_children if child.type in _REDIRECTS):
            if redirect.type == "file_redirect":
                words = tuple(map(self._word, redirect.children_by_field_name("destination")))
                writes = any(child.type in (">", ">>", "&>", "&>>", ">|") for child in redirect.children)
                outer = replace(outer, written=outer.written + words[:writes], arguments=outer.arguments + words[1:])
                continue
            outer = self._redirected(redirect, outer)[0]
            for child in redirect.named_children:
                if child.type == "heredoc_body" or redirect.type == "herestring_redirect":
                    outer = replace(outer, fed=self._word(child))
                elif child.type not in _REDIRECTS:
                    following.append(child)
        return outer, following

    def _command(self, node: Node, outer: Run, depth: int) -> None:
        for child in node.named_children:  # substitutions run first
            self._walk(child, outer, depth + 1)
        outer, name = self._redirected(node, outer)[0], node.child_by_field_name("name")
        arguments = (*map(self._word, node.children_by_field_name("argument")), *outer.arguments)
        variables = (*outer.variables, *(self._word(c) for c in node.named_children if c.type == "variable_assignment"))
        self._add(
            replace(outer, path=self._word(name) if name else "", arguments=arguments, variables=variables), depth
        )

    def _word(self, node: Node) -> str:
        """Without its quoting. Variables and substitutions stay as they are written."""
        text = self._text[node.start_byte : node.end_byte]
        if node.type in ("concatenation", "command_name"):
            return "".join(map(self._word, node.children))
        if node.type == "word":
            return re.sub(r"\\(.)", r"\1", text)
        if node.type == "string":
            return re.sub(r'\\(["\\$`])', r"\1", text[1:-1])
        if node.type == "ansi_c_string":
            return text[2:-1].replace("\\n", "\n")
        return text[1:-1] if node.type == "raw_string" else text

    def _add(self, run: Run, depth: int) -> None:
        if depth > MAX_DEPTH or len(self.found) >= MAX_RUNS:
            return
        run, inner = unwrapped(replace(run, folder=self._folder))
        self.found.append(run)
        program, words = run.program, run.arguments
        outer = Run("", variables=run.variables, via=(*run.via, program), remote=run.remote)
        marks = [at + 1 for at, word in enumerate(words) if re.fullmatch(r"(?i)-[a-z]*c|-command|/c", word)]
        if inner and program == "ssh":
            self.script(" ".join([inner.path, *inner.arguments]), replace(outer, remote=True), depth + 10)
        elif inner:
            self._add(inner, depth + 1)
        elif program in SHELLS:
            self.script("".join(words[marks[0] :][:1]) if marks else run.fed, outer, depth + 10)
        elif program in ("powershell", "pwsh", "cmd") and marks:
            self.script(" ".join(words[marks[0] :]), outer, depth + 10, is_powershell=True)
        elif program in ("eval", "invoke-expression", "iex"):
            self.script(" ".join(words), outer, depth + 10, is_powershell=program != "eval")
        elif program in ("popd", "pop-location") or (program == "cd" and words == ("-",)):
            self._folder = self._left.pop() if self._left else ""
        elif program in _MOVING:
            self._left.append(self._folder)
            self._folder = moved(self._folder, run.operands[-1] if run.operands else "~")
