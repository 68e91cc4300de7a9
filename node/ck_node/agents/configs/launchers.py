"""The small programs in CK_HOME/bin that agents' settings point at, and the commands that call them.

Their paths never change, so an upgrade or a move of the installation rewrites only them, and Codex, which trusts a
hook by the hash of its entry, does not ask again. Exit status 2 would block an agent's tool call, and Python gives
it for a missing script, so the hook launcher looks before it runs.
"""

import re
import sys
from pathlib import Path
from shlex import quote

from ck_node.agents.configs import files
from ck_node.machine.errors import CkError

ON_WINDOWS = sys.platform == "win32"
HOOK = "bin/ck-hook" + ".exe" * ON_WINDOWS
MCP = "bin/ck-mcp" + ".exe" * ON_WINDOWS

_SOURCES = Path(__file__).resolve().parent.parent


def hook_command(ck_home: Path, agent: str, cannot_fail: bool = False) -> str:
    """`cannot_fail` is for an agent that blocks a call when its hook fails, as it would once CK_HOME was deleted."""
    if ON_WINDOWS:
        # Agents run it in PowerShell, and some at times in cmd.exe. A plain path means the same in both.
        path = (ck_home / HOOK).as_posix()
        call = path if re.fullmatch(r"[\w.:/-]+", path) else "& '" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", path) + "'"
        return f"{call} {agent}" + "; exit 0" * cannot_fail
    return f"{quote(str(ck_home / HOOK))} {agent}" + " 2>/dev/null || true" * cannot_fail


def calls_hook(command: str, agent: str) -> bool:
    """Whether it is such a command, of whichever CK_HOME."""
    if ON_WINDOWS:
        return bool(re.search(rf"/{HOOK}('? {agent}(; exit 0)?)?$", command))
    return bool(re.search(rf"/{HOOK}'? {agent}( 2>/dev/null \|\| true)?$", command))


def refresh_launchers(ck_home: Path) -> None:
    """Point the launchers at the installation that is running."""
    try:
        for path, content in outdated_launchers(ck_home).items():
            if isinstance(content, str):
                files.write(path, content, mode=0o700)
            else:
                from ck_node.agents.configs import executables

                executables.write(path, content)
    except OSError as error:
        raise CkError(f"cannot write in {ck_home}/bin ({error.strerror}); fix it, or set CK_HOME") from None


def outdated_launchers(ck_home: Path) -> dict[Path, str | bytes]:
    """The launchers that are missing or differ, each with what it should hold."""
    wanted: dict[str, str | bytes] = {**(_programs if ON_WINDOWS else _scripts)(ck_home)}
    wanted |= {f"bin/{plugin.name}": plugin.read_text(encoding="utf-8") for plugin in _SOURCES.glob("adapters/*.mjs")}
    return {ck_home / name: content for name, content in wanted.items() if not _is_current(ck_home / name, content)}


def _scripts(ck_home: Path) -> dict[str, str]:
    python, script = quote(sys.executable), quote(str(_SOURCES / "hook.py"))
    head = f"#!/bin/sh\n# Written by ck-node, again at each start.\nexport CK_HOME={quote(str(ck_home.absolute()))}\n"
    gone = "ck-node has moved or was removed; run `ck-node init` again"
    # -P keeps the project's folder off the import path, where a cloned `json.py` would otherwise be run.
    return {
        HOOK: f'{head}[ -x {python} ] && [ -r {script} ] || exit 0\nexec {python} -I -S {script} "$1"\n',
        MCP: f"{head}[ -x {python} ] || {{ echo {quote(gone)} >&2; exit 1; }}\n"
        f'exec {python} -P -m ck_node.cli.main mcp "$@"\n',
    }


def _programs(ck_home: Path) -> dict[str, bytes]:
    from ck_node.agents.configs import executables

    head = f"import os, sys\nos.environ['CK_HOME'] = {str(ck_home.absolute())!a}\n"
    hook = (
        f"sys.path.append({str(_SOURCES.parent.parent)!a})\n"
        "try:\n"
        "    from ck_node.agents.hook_win32 import main\n"
        "    main(sys.argv[1], os.environ['CK_HOME'])\n"
        "finally:\n"
        "    os._exit(0)\n"
    )
    mcp = "from ck_node.cli.main import main\nsys.argv.insert(1, 'mcp')\nsys.exit(main())\n"
    return {HOOK: executables.build("-I -S", head + hook), MCP: executables.build("-P", head + mcp)}


def _is_current(path: Path, content: str | bytes) -> bool:
    wanted = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    try:
        return path.read_bytes() == wanted and (ON_WINDOWS or bool(path.stat().st_mode & 0o100))
    except OSError:
        return False
