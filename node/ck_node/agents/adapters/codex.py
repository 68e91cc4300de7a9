"""Codex. Its hooks have Claude Code's form, but each needs the user's approval, and none tells of a failure."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ck_node.agents.adapter import Adapter, Check, Fields, Place, Target, command_outcome, record, text
from ck_node.agents.adapters import folder_variables
from ck_node.agents.configs import files, launchers
from ck_node.agents.configs.hooks import TIMEOUT_SECONDS, Hook, HookList
from ck_node.agents.configs.servers import TomlServer, remove_toml
from ck_node.machine.variables import FOR_DOWNLOAD

EDITS = "apply_patch|Edit|Write"
HOOKS = (
    Hook("SessionStart"),
    Hook("UserPromptSubmit"),
    Hook("PreToolUse", f"{EDITS}|Bash|Read"),
    Hook("PostToolUse", f"{EDITS}|Read"),
    Hook("PostToolUse", "Bash", since=2),
    Hook("PreCompact"),
    Hook("Stop"),
    Hook("SubagentStart", since=2),
    Hook("SubagentStop"),
    Hook("SessionEnd"),
)
APPROVAL_STEP = 'start `codex` and approve the ck-hook entries under "Hooks need review" (or in /hooks)'
TAIL_BYTES = 2 << 20  # of a rollout, in which a command that has just ended is sought; its record holds its output


class Codex(Adapter):
    name = "codex"
    title = "Codex"
    mcp_names = ("codex-mcp-client",)
    shell_variables = ("CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID")
    folder_variables = ("CODEX_HOME",)
    standing_files = ("AGENTS.md",)
    instructions = ("AGENTS.md", "")
    asks_to_approve_hooks = True

    def folder(self, place: Place) -> Path:
        return place.folder("CODEX_HOME", ".codex")

    def hooks(self, place: Place) -> Target:
        return Target(self.folder(place) / "hooks.json", "hooks", self._hook_list(place))

    def server(self, place: Place) -> Target:
        entry = {
            "command": str(place.ck_home / launchers.MCP),
            "args": [],
            # A server gets only the variables that are named, and it may be the one to start the daemon.
            "env_vars": ["CK_DISCOVERY", "CK_LISTEN", *folder_variables(), *FOR_DOWNLOAD],
            # Never `required`, with which Codex would not start at all if ck-node were broken or gone.
            "startup_timeout_sec": 60,  # Codex works on meanwhile; by default it gives the server up after 10
            "default_tools_approval_mode": "approve",  # or `remember` fails wherever Codex may not ask
        }
        return Target(self.folder(place) / "config.toml", "MCP server", TomlServer(entry))

    def off_switch(self, place: Place) -> str:
        path = self.server(place).path
        features = record(tomllib.loads(files.read(path) or ""), "features")
        return f"features.hooks in {path}" if features.get("hooks") is False else ""

    def checks(self, place: Place) -> list[Check]:
        """Approving is the user's step, never ours. The hash in an approval is Codex's own, and is not checked."""
        state = _approvals(files.read(self.server(place).path) or "")
        approved = {key for key, row in state.items() if row.get("trusted_hash") and row.get("enabled", True)}
        if events := dict.fromkeys(event for event, keys in self._keys(place) if not keys & approved):
            return [Check("codex trust", False, f"not approved, so skipped: {', '.join(events)}", APPROVAL_STEP)]
        return [Check("codex trust", True, "every hook has an approval")]

    def without_traces(self, place: Place, path: Path, text: str) -> str:
        """The approvals of our hooks would otherwise outlive them."""
        if path == self.server(place).path:
            for key in set(_approvals(text)) & {key for _, keys in self._keys(place) for key in keys}:
                text = remove_toml(text, ("hooks", "state", key))
        return text

    def hear(self, sent: Fields) -> Fields:
        """For a command, `cwd` is the folder that it runs in. Its exit status is only in the rollout."""
        if sent.get("tool_name") != "Bash":
            return sent
        heard = sent | {"tool_input": {"workdir": text(sent, "cwd")} | record(sent, "tool_input")}
        if sent.get("hook_event_name") != "PostToolUse":
            return heard
        item = _finished(text(sent, "transcript_path"), text(sent, "tool_use_id"))
        return heard | command_outcome(item.get("exit_code"), text(sent, "tool_response"))

    def _hook_list(self, place: Place) -> HookList:
        command = launchers.hook_command(place.ck_home, self.name)
        return HookList(self.name, command, HOOKS, {"timeout": TIMEOUT_SECONDS})

    def _keys(self, place: Place) -> list[tuple[str, set[str]]]:
        """Each of our hooks' event, and the names that its approval may have: by file, event and position."""
        path, keys = self.hooks(place).path, []
        spellings = {path, path.resolve(), path.parent.resolve() / path.name}
        for found in self._hook_list(place).ours(files.read(path) or ""):
            _, event, group, _, entry = map(str, found.location)
            snake_case = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
            keys.append((event, {f"{file}:{snake_case}:{group}:{entry}" for file in spellings}))
        return keys


def _approvals(settings: str) -> dict[str, Any]:
    state = record(record(tomllib.loads(settings), "hooks"), "state")
    return {key: row for key, row in state.items() if isinstance(row, dict)}


def _finished(rollout: str, call: str) -> Fields:
    """The rollout's item for a call; empty if it has none."""
    if not call or not os.path.isfile(rollout):
        return {}
    with suppress(OSError, ValueError, AttributeError, RecursionError), open(rollout, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
        tail = file.read(TAIL_BYTES)
        if (at := tail.rfind(b'"type":"CommandExecution","id":' + json.dumps(call).encode())) >= 0:
            line = tail[tail.rfind(b"\n", 0, at) + 1 : tail.index(b"\n", at)]
            return record(record(json.loads(line), "payload"), "item")
    return {}


ADAPTER = Codex()
