"""Where a project's memory already lies, and what a file's place says about it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ck_extraction.instructions import INSTRUCTIONS

ADR_FOLDERS = ("adr", "adrs", "decisions", "decision-records", "architecture-decisions", "architecture_decisions")
ADR_PARENTS = ("", "doc", "docs", "documentation", "architecture", "doc/architecture", "docs/architecture", "docs/dev")
FOLDER_RULES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")  # each holds for the folder that it is in
OTHERS_FOLDERS = ("node_modules", "site-packages", "third_party", "vendor", "venv")
PERSONAL_RULES = ("CLAUDE.local.md", "AGENTS.override.md")
RULES = (
    *FOLDER_RULES,
    *PERSONAL_RULES,
    *(".claude/CLAUDE.md", ".claude/rules", ".cursorrules", ".cursor/rules", ".windsurfrules", ".windsurf/rules"),
    *(".github/copilot-instructions.md", ".github/instructions", ".clinerules", ".roo/rules", ".kiro/steering"),
)
_USERS_RULES = (  # the variable that moves a folder, the folder under the home, and the rules in it
    ("CLAUDE_CONFIG_DIR", ".claude", ("CLAUDE.md", "rules")),
    ("CODEX_HOME", ".codex", ("AGENTS.md", "AGENTS.override.md")),
    ("COPILOT_HOME", ".copilot", ("copilot-instructions.md", "instructions")),
    ("GEMINI_CLI_HOME", "", (".gemini/GEMINI.md",)),
    ("XDG_CONFIG_HOME", ".config", ("opencode/AGENTS.md",)),
)
MAX_SUBFOLDERS = 100  # of one folder, that are looked into for rules
_CLAUDES_MEMORY = re.compile("/projects/[A-Za-z]?-[^/]*/memory/")  # named by a path, with a dash for each slash


class Found(NamedTuple):
    path: Path
    what: str


def find(root: Path, checkouts: Iterable[Path], home: Path, environ: Mapping[str, str]) -> list[Found]:
    """What `load` can take for the project at `root`. `checkouts` are the project's folders on this machine."""
    found: dict[str, Found] = {}
    for one in (one for one in _in_checkout(root) if os.path.exists(one.path)):
        real = os.path.realpath(one.path)
        if Path(real).is_relative_to(os.path.realpath(root)):  # a cloned link could name any file of the user's
            found.setdefault(real, one)
    claude = Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    for checkout in (root, *checkouts):
        memory = claude / "projects" / re.sub("[^A-Za-z0-9]", "-", str(checkout)) / "memory"
        found.setdefault(str(memory), Found(memory, "Claude Code's memory, which goes to no team"))
    return [one for one in found.values() if _holds_text(one.path)]


def _in_checkout(root: Path) -> Iterator[Found]:
    for parent in ADR_PARENTS:
        names = (
            sorted(os.listdir(root / parent))
            if os.path.isdir(root / parent) and os.access(root / parent, os.R_OK)
            else []
        )
        yield from (Found(root / parent / name, "decision records") for name in names if name.lower() in ADR_FOLDERS)
    for name in RULES:
        yield Found(
            root / name, "your own rules, which go to no team" if name in PERSONAL_RULES else "rules for agents"
        )
    for folder in _subfolders(root):  # a monorepo's packages
        yield from (
            Found(one / name, "rules for one folder") for one in (folder, *_subfolders(folder)) for name in FOLDER_RULES
        )


def _subfolders(folder: Path) -> list[Path]:
    names = sorted(next(os.walk(folder), ("", [], []))[1])[:MAX_SUBFOLDERS]
    return [folder / name for name in names if name[0] != "." and name not in OTHERS_FOLDERS]


def _holds_text(path: Path) -> bool:
    if os.path.isdir(path):
        files = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        return any(one.suffix.lower() in (".md", ".mdc", ".markdown") and not _is_ours(one) for one in files)
    return os.path.isfile(path) and os.path.getsize(path) > 0 and not _is_ours(path)


def _is_ours(path: Path) -> bool:
    """Whether it holds our instructions and, but for front matter, nothing else."""
    try:
        text = path.read_text("utf-8") if path.is_file() and path.stat().st_size < 2 * len(INSTRUCTIONS) else ""
    except (OSError, UnicodeError):
        return False
    return re.fullmatch(rf"(?:---\n(?:\w+:.*\n)*---\s*)?{re.escape(INSTRUCTIONS)}", text) is not None


def is_personal(path: Path, root: Path | None) -> bool:
    """Whether an agent keeps this file for one person: beside a checkout's files, or in its own folder.

    Such a file is often a link into a repository of dotfiles, and `path` may be either end of it.
    """
    if path.name in PERSONAL_RULES or _CLAUDES_MEMORY.search(path.absolute().as_posix()):
        return True
    known = [*users_rules(Path.home(), os.environ), *(root / name for name in PERSONAL_RULES if root)]
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(one)) for one in known)


def users_rules(home: Path, environ: Mapping[str, str]) -> Iterator[Path]:
    """What agents read in every project. A variable may be set for the agent and not here, so both places count."""
    for variable, default, names in _USERS_RULES:
        for folder in {home / default, Path(environ.get(variable) or home / default)}:
            for place in (folder / name for name in names):
                yield from (place, *place.glob("*"))  # what is in a folder may be a link of its own


def folder_ruled(path: Path, root: Path | None) -> str:
    """The subfolder of the checkout at `root` that this file's rules are for; empty if they are for all of it."""
    if root is None or not path.is_relative_to(root):
        return ""
    folders = path.relative_to(root).parts[:-1]
    hidden = next((at for at, name in enumerate(folders) if name.startswith(".")), None)
    if hidden is not None:
        return "/".join(folders[:hidden]) if "/".join(folders[hidden : hidden + 2]) in RULES else ""
    return "/".join(folders) if path.name in (*FOLDER_RULES, *PERSONAL_RULES, ".cursorrules") else ""
