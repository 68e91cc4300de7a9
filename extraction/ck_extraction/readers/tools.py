"""Tool calls of every agent as actions: which files were read or edited, and which command ran."""

import posixpath
import re
import shlex
from typing import Literal

from ck_extraction.dialogue import Action
from ck_extraction.readers.records import Record, as_list, as_record, as_text

KINDS: dict[str, Literal["read", "edit", "command"]] = {
    "read": "read",
    "notebookread": "read",
    "read_file": "read",
    "readfile": "read",
    "view": "read",
    "apply_patch": "edit",
    "applypatch": "edit",
    "create": "edit",
    "delete": "edit",
    "edit": "edit",
    "multiedit": "edit",
    "notebookedit": "edit",
    "patch": "edit",
    "replace": "edit",
    "strreplace": "edit",
    "write": "edit",
    "write_file": "edit",
    "bash": "command",
    "exec_command": "command",
    "local_shell": "command",
    "powershell": "command",
    "run_shell_command": "command",
    "shell": "command",
    "shell_command": "command",
}
PATH_KEYS = ("file_path", "filePath", "notebook_path", "path", "absolute_path")
PATCH_KEYS = ("input", "patchText")

PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_HERE_DOCUMENT = re.compile(r"""<<-? ?['"]?[A-Za-z_]\w{0,40}['"]?[^\n]{0,300}(?=\n)""")


def action(call: str, tool: str, arguments: Record, at: float, cwd: str, failed: bool = False) -> Action:
    kind = KINDS.get(tool.lower())
    if kind is None:
        return Action(call, "other", at, failed=failed, cwd=cwd)
    if kind == "command":
        command = _command_line(arguments.get("command") or arguments.get("cmd"))
        if not command.startswith("apply_patch"):
            return Action(call, kind, at, command=_without_documents(command), failed=failed, cwd=cwd)
        kind, arguments = "edit", {"input": command}
    paths = [as_text(arguments.get(key)) for key in PATH_KEYS]
    for key in PATCH_KEYS:
        paths += PATCHED.findall(as_text(arguments.get(key)))
    return Action(call, kind, at, absolute(paths, cwd), failed=failed, cwd=cwd)


def arguments_of(given: object) -> Record:
    """A tool that takes a patch is given bare text."""
    return {"input": given} if isinstance(given, str) else as_record(given)


def absolute(paths: list[str], cwd: str) -> tuple[str, ...]:
    """Distinct paths, relative ones taken from `cwd`. Windows paths stay as they are."""
    named = filter(None, map(str.strip, paths))
    return tuple(dict.fromkeys(path if path[1:2] == ":" else posixpath.join(cwd, path) for path in named))


def _command_line(command: object) -> str:
    words = [as_text(word) for word in as_list(command)]
    if len(words) == 3 and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words) if words else as_text(command)


def _without_documents(command: str) -> str:
    """A here-document is a file's contents, which an action never holds."""
    document = _HERE_DOCUMENT.search(command)
    return command[: document.end()] if document else command
