"""Cursor, the editor and its CLI. It follows Cursor's documentation and others' recordings: no test can run Cursor."""

import json
import re
from contextlib import suppress
from pathlib import Path

from ck_node.agents.adapter import Adapter, Fields, Place, Target, command_outcome, text, tool_input
from ck_node.agents.configs import launchers
from ck_node.agents.configs.hooks import TIMEOUT_SECONDS, Hook, HookList
from ck_node.agents.configs.servers import JsonServer

# One name that Cursor does not know voids the whole file. Its subagentStart takes no context, so that is not here.
EVENTS = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "preToolUse": "PreToolUse",
    "postToolUse": "PostToolUse",
    "postToolUseFailure": "PostToolUseFailure",
    "preCompact": "PreCompact",
    "stop": "Stop",
    "subagentStop": "SubagentStop",
    "sessionEnd": "SessionEnd",
}
TOOLS = {"Shell": "Bash", "Write": "Write", "Delete": "Write", "Read": "Read"}
MATCHERS = {
    "preToolUse": "Shell|Write|Delete",  # a read is not known to name its range, so none could be judged a reread
    **dict.fromkeys(("postToolUse", "postToolUseFailure"), "|".join(TOOLS)),
}
ARGUMENTS = {
    **dict.fromkeys(("path", "file_path"), "file_path"),
    **dict.fromkeys(("contents", "content"), "content"),
    **dict.fromkeys(("cwd", "working_directory"), "workdir"),
    **{name: name for name in ("old_string", "new_string", "command", "offset", "limit")},
}


class Cursor(Adapter):
    name = "cursor"
    title = "Cursor"
    mcp_names = ("Cursor", "cursor-vscode")
    shell_variables = ("CURSOR_AGENT",)
    instructions = (".cursor/rules/ck-node.mdc", "---\ndescription: Project memory\nalwaysApply: true\n---\n")
    announces_reads = False
    transcript_lag_seconds = 2  # a precaution: its documentation does not say when it writes

    def folder(self, place: Place) -> Path:
        return place.user_home / ".cursor"

    def hooks(self, place: Place) -> Target:
        # On Windows it may use cmd.exe, and no failure there has the status that blocks a call.
        command = launchers.hook_command(place.ck_home, self.name, cannot_fail=not launchers.ON_WINDOWS)
        hooks, fields = [Hook(event, MATCHERS.get(event, "")) for event in EVENTS], {"timeout": TIMEOUT_SECONDS}
        entries = HookList(self.name, command, hooks, fields, grouped=False, header={"version": 1})
        return Target(self.folder(place) / "hooks.json", "hooks", entries)

    def server(self, place: Place) -> Target:
        # The editor does not start a user's servers in the project's folder.
        entry = {"command": str(place.ck_home / launchers.MCP), "args": ["-C", "${workspaceFolder}"]}
        return Target(self.folder(place) / "mcp.json", "MCP server", JsonServer("mcpServers", entry))

    def borrows(self, agent: str, sent: Fields) -> bool:
        """It also runs the hooks in ~/.claude/settings.json."""
        return agent != self.name and "cursor_version" in sent

    def hear(self, sent: Fields) -> Fields | None:
        event, roots = EVENTS.get(text(sent, "hook_event_name")), sent.get("workspace_roots")
        roots = [_native(root) for root in roots if isinstance(root, str)] if isinstance(roots, list) else []
        cwd = _native(text(sent, "cwd"))  # of a command, and often empty
        root = next((root for root in roots if Path(cwd).is_relative_to(root)), roots[0] if roots else cwd)
        if not root or sent.get("failure_type") == "permission_denied":  # a window with no folder; a call never made
            return None
        conversation = text(sent, "conversation_id") or text(sent, "session_id")
        heard = sent | {"hook_event_name": event, "session_id": conversation, "cwd": root}
        if event == "SessionStart":
            heard["source"] = "startup"
        elif event == "SubagentStop":
            heard["agent_id"] = Path(text(sent, "agent_transcript_path")).stem
        elif "tool_name" in sent:
            if not (tool := TOOLS.get(text(sent, "tool_name"))):
                return None
            given = {"cwd": cwd} | {
                key: value for key, value in _decoded(sent.get("tool_input")).items() if value != ""
            }
            heard |= {"tool_name": tool, "tool_input": tool_input(given, ARGUMENTS, root)}
            if event == "PostToolUseFailure":
                heard["error"] = text(sent, "error_message")
            elif (event, tool) == ("PostToolUse", "Bash"):
                result = _decoded(sent.get("tool_output"))
                output = text(result, "output") or "\n".join(text(result, name) for name in ("stdout", "stderr"))
                heard |= command_outcome(result.get("exitCode"), output)
        return heard

    def delivers(self, sent: Fields) -> bool:
        return bool(sent["hook_event_name"] != "preToolUse")

    def context(self, sent: Fields, block: str, message: str) -> Fields:
        goes_on = {"continue": True} if sent["hook_event_name"] == "beforeSubmitPrompt" else {}
        return goes_on | {"additional_context": block}

    def refusal(self, block: str) -> Fields:
        return {"permission": "deny", "agent_message": block, "user_message": block}


def _native(path: str) -> str:
    return re.sub(r"^/(?=[A-Za-z]:)", "", path)


def _decoded(value: object) -> Fields:
    """An object, which may come as JSON text."""
    with suppress(ValueError):
        value = json.loads(value) if isinstance(value, str) else value
    return value if isinstance(value, dict) else {}


ADAPTER = Cursor()
