"""The small scripts in CK_HOME/bin that agents' settings point at.

Their paths never change, so an upgrade or a move of the installation rewrites only them, and Codex, which trusts a
hook by the hash of its entry, does not ask again. Exit status 2 would block an agent's tool call, and Python gives
it for a missing script, so the hook launcher looks before it runs.
"""

import sys
from pathlib import Path
from shlex import quote

from ck_node.agents.wiring import files
from ck_node.errors import CkError

HOOK = "bin/ck-hook"
MCP = "bin/ck-mcp"
PLUGIN = "bin/opencode.mjs"

_SOURCES = Path(__file__).resolve().parent.parent


def refresh_launchers(ck_home: Path) -> None:
    """Point the launchers at the installation that is running."""
    try:
        for path, text in outdated_launchers(ck_home).items():
            files.write(path, text, mode=0o700)
    except OSError as error:
        raise CkError(f"cannot write in {ck_home}/bin ({error.strerror}); fix it, or set CK_HOME") from None


def outdated_launchers(ck_home: Path) -> dict[Path, str]:
    """The launchers that are missing or differ, each with the text that it should have."""
    python, script = quote(sys.executable), quote(str(_SOURCES / "hook.py"))
    head = f"#!/bin/sh\n# Written by ck-node, again at each start.\nexport CK_HOME={quote(str(ck_home.absolute()))}\n"
    gone = "ck-node has moved or was removed; run `ck-node init` again"
    # -P keeps the project's folder off the import path, where a cloned `json.py` would otherwise be run.
    texts = {
        HOOK: f'{head}[ -x {python} ] && [ -r {script} ] || exit 0\nexec {python} -I -S {script} "$1"\n',
        MCP: f"{head}[ -x {python} ] || {{ echo {quote(gone)} >&2; exit 1; }}\n"
        f"exec {python} -P -m ck_node.cli.main mcp\n",
        PLUGIN: (_SOURCES / "opencode.mjs").read_text(encoding="utf-8"),
    }
    return {ck_home / name: text for name, text in texts.items() if not _is_current(ck_home / name, text)}


def _is_current(path: Path, text: str) -> bool:
    try:
        return path.read_bytes() == text.encode(errors="surrogateescape") and bool(path.stat().st_mode & 0o100)
    except OSError:
        return False
