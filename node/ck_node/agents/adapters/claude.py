"""Claude Code. Its payloads and replies are the common form, so there is nothing to translate."""

from pathlib import Path

from ck_node.agents.adapter import Adapter, Place, Target
from ck_node.agents.configs import files, jsontext, launchers
from ck_node.agents.configs.hooks import TIMEOUT_SECONDS, Hook, HookList
from ck_node.agents.configs.servers import JsonServer

EDITS = "Edit|MultiEdit|NotebookEdit|Write"
SHELLS = "Bash|PowerShell" if launchers.ON_WINDOWS else "Bash"
HOOKS = (
    Hook("SessionStart"),
    Hook("UserPromptSubmit"),
    Hook("PreToolUse", f"{EDITS}|{SHELLS}|Read"),
    Hook("PostToolUse", f"{EDITS}|Read"),
    Hook("PostToolUse", SHELLS, since=2),
    Hook("PostToolUseFailure", f"{EDITS}|{SHELLS}|Read", since=2),
    Hook("PreCompact"),
    Hook("Stop"),
    Hook("SubagentStart", since=2),
    Hook("SubagentStop"),
    Hook("SessionEnd"),
)


class ClaudeCode(Adapter):
    name = "claude"
    standing_files = ("CLAUDE.md", ".claude/CLAUDE.md")
    title = "Claude Code"
    has_bash_on_windows = True
    mcp_names = ("claude-code",)
    conversation_variable = "CLAUDE_CODE_SESSION_ID"
    shell_variables = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID")
    folder_variables = ("CLAUDE_CONFIG_DIR",)

    def folder(self, place: Place) -> Path:
        return place.folder("CLAUDE_CONFIG_DIR", ".claude")

    def hooks(self, place: Place) -> Target:
        command = launchers.hook_command(place.ck_home, self.name)
        fields: dict[str, object] = {"timeout": TIMEOUT_SECONDS}
        if launchers.ON_WINDOWS:  # with `args` it uses no shell, which would be Git Bash or PowerShell
            command, fields["args"] = (place.ck_home / launchers.HOOK).as_posix(), [self.name]
        hooks = HookList(self.name, command, HOOKS, fields)
        return Target(self.folder(place) / "settings.json", "hooks", hooks)

    def server(self, place: Place) -> Target:
        entry = {"type": "stdio", "command": str(place.ck_home / launchers.MCP), "args": [], "alwaysLoad": True}
        path = place.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return Target(path, "MCP server", JsonServer("mcpServers", entry))

    def off_switch(self, place: Place) -> str:
        path = self.hooks(place).path
        return f"disableAllHooks in {path}" if jsontext.loads(files.read(path) or "{}").get("disableAllHooks") else ""


ADAPTER = ClaudeCode()
