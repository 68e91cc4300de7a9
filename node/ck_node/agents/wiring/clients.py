"""The table of agents: where each keeps its user-level settings, and what ck-node puts there."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ck_node.agents.wiring import launchers
from ck_node.agents.wiring.entries import Entries, Hooks, JsonServer, Plugin, TomlServer

# Codex gives an MCP server only the variables that are named, and that server may be the one to start the daemon.
_DAEMON_VARIABLES = ("CK_DISCOVERY", "CK_LISTEN", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "HF_HOME", "XDG_DATA_HOME")


@dataclass(frozen=True)
class Target:
    """One settings file."""

    path: Path
    what: str
    entries: Entries


@dataclass(frozen=True)
class Client:
    agent: str  # also the name of its program
    title: str
    hooks: Target
    server: Target
    folder: Path

    @property
    def targets(self) -> tuple[Target, Target]:
        return self.hooks, self.server

    def is_installed(self, environ: Mapping[str, str]) -> bool:
        return self.folder.is_dir() or shutil.which(self.agent, path=environ.get("PATH", "")) is not None


def _matchers(edits: str) -> dict[str, str]:
    return {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": f"{edits}|Bash|Read",
        "PostToolUse": f"{edits}|Read",
        "PreCompact": "",
        "Stop": "",
        "SubagentStop": "",
        "SessionEnd": "",
    }


def _claude(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> Client:
    moved = environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(moved or user_home / ".claude")
    hooks = Hooks(ck_home, "claude", _matchers("Edit|MultiEdit|NotebookEdit|Write"))
    server = {"type": "stdio", "command": str(ck_home / launchers.MCP), "args": [], "alwaysLoad": True}
    return Client(
        "claude",
        "Claude Code",
        Target(folder / "settings.json", "hooks", hooks),
        Target(Path(moved or user_home) / ".claude.json", "MCP server", JsonServer("mcpServers", server)),
        folder,
    )


def _codex(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> Client:
    folder = Path(environ.get("CODEX_HOME") or user_home / ".codex")
    server = {
        "command": str(ck_home / launchers.MCP),
        "args": [],
        "env_vars": list(_DAEMON_VARIABLES),
        # Never `required`, with which Codex would not start at all if ck-node were broken or gone.
        "startup_timeout_sec": 60,  # Codex works on meanwhile; by default it gives the server up after 10
        "default_tools_approval_mode": "approve",  # or `remember` fails wherever Codex may not ask
    }
    return Client(
        "codex",
        "Codex",
        Target(folder / "hooks.json", "hooks", Hooks(ck_home, "codex", _matchers("apply_patch|Edit|Write"))),
        Target(folder / "config.toml", "MCP server", TomlServer(server)),
        folder,
    )


def _opencode(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> Client:
    folder = Path(environ.get("XDG_CONFIG_HOME") or user_home / ".config") / "opencode"
    names = [folder / "opencode.json", folder / "opencode.jsonc"]
    settings = next((path for path in names if path.exists()), names[0])
    server = {"type": "local", "command": [str(ck_home / launchers.MCP)]}
    return Client(
        "opencode",
        "OpenCode",
        Target(folder / "plugins" / "ck-node.js", "plugin", Plugin(ck_home)),
        Target(settings, "MCP server", JsonServer("mcp", server)),
        folder,
    )


_CLIENTS: dict[str, Callable[[Path, Path, Mapping[str, str]], Client]] = {
    "claude": _claude,
    "codex": _codex,
    "opencode": _opencode,
}
AGENTS = tuple(_CLIENTS)


def clients(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> dict[str, Client]:
    return {agent: describe(ck_home.absolute(), user_home, environ) for agent, describe in _CLIENTS.items()}
