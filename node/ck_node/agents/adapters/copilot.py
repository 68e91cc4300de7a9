"""GitHub Copilot CLI. Hooks that are registered under Claude Code's names get nearly its payloads."""

import os
import re
from pathlib import Path

from ck_node.agents.adapter import (
    Adapter,
    Fields,
    Place,
    Target,
    command_outcome,
    line_range,
    record,
    text,
    tool_input,
)
from ck_node.agents.configs import files, jsontext, launchers
from ck_node.agents.configs.hooks import TIMEOUT_SECONDS, Hook, HookList
from ck_node.agents.configs.servers import JsonServer

TOOLS = "Bash|Edit|Read|Write|apply_patch"
HOOKS = (
    *(Hook(event, TOOLS) for event in ("PreToolUse", "PostToolUse", "PostToolUseFailure")),
    *map(Hook, ("SessionStart", "UserPromptSubmit", "subagentStart", "PreCompact", "Stop", "SessionEnd")),
)
ARGUMENTS = {
    "path": "file_path",
    "old_str": "old_string",
    "new_str": "new_string",
    "file_text": "content",
    "command": "command",
}
TRANSCRIPT = "events.jsonl"

_STATUS = re.compile(r"\n?<(?:shellId: \S{1,100} completed|exited) with exit code (-?[0-9]{1,9})>\s{0,9}\Z")


class CopilotCli(Adapter):
    name = "copilot"
    title = "Copilot CLI"
    mcp_names = ("copilot-cli", "github-copilot-developer")
    shell_variables = ("COPILOT_AGENT_SESSION_ID", "COPILOT_CLI")
    folder_variables = ("COPILOT_HOME",)
    needs_block_after_compaction = True
    transcript_lag_seconds = 2

    def folder(self, place: Place) -> Path:
        return place.folder("COPILOT_HOME", ".copilot")

    def hooks(self, place: Place) -> Target:
        command = launchers.hook_command(place.ck_home, self.name, cannot_fail=True)
        fields, shell = {"timeoutSec": TIMEOUT_SECONDS}, "powershell" if launchers.ON_WINDOWS else "bash"
        hooks = HookList(self.name, command, HOOKS, fields, key=shell, grouped=False, header={"version": 1})
        return Target(self.folder(place) / "hooks" / "ck-node.json", "hooks", hooks)

    def server(self, place: Place) -> Target:
        entry = {"type": "local", "command": str(place.ck_home / launchers.MCP), "args": [], "tools": ["*"]}
        return Target(self.folder(place) / "mcp-config.json", "MCP server", JsonServer("mcpServers", entry))

    def off_switch(self, place: Place) -> str:
        for path in (self.hooks(place).path, self.folder(place) / "settings.json"):
            if jsontext.loads(jsontext.or_empty(files.read(path))).get("disableAllHooks"):
                return f"disableAllHooks in {path}"
        return ""

    def borrows(self, agent: str, sent: Fields) -> bool:
        """It runs the hooks in a project's .claude/settings.json. Claude Code itself always names its transcript."""
        is_ours = "timestamp" in sent and Path(text(sent, "transcript_path") or TRANSCRIPT).name == TRANSCRIPT
        return agent == "claude" and is_ours

    def hear(self, sent: Fields) -> Fields | None:
        if "agentName" in sent and "hook_event_name" not in sent:  # the one event that has no such form
            start = {"hook_event_name": "SubagentStart", "cwd": sent.get("cwd"), "agent_type": sent["agentName"]}
            subagent = text(sent, "agentId") or text(sent, "agentName")
            return start | {"session_id": text(sent, "parentAgentId") or text(sent, "sessionId"), "agent_id": subagent}
        event, parent = text(sent, "hook_event_name"), text(sent, "parent_agent_id")
        if parent and event in ("UserPromptSubmit", "Stop"):  # its parent's words, in its parent's transcript
            return None
        conversation = parent or text(sent, "session_id")
        heard = {"transcript_path": self._transcript(conversation, event)} | sent | {"session_id": conversation}
        if heard.get("source") == "new":
            heard["source"] = "startup"
        if "tool_name" in sent:
            heard |= _call(sent)
        if (event, heard.get("tool_name")) == ("PostToolUse", "Bash"):
            told = text(sent.get("tool_result"), "text_result_for_llm")
            status = _STATUS.search(told)
            heard |= command_outcome(int(status[1]), told[: status.start()]) if status else command_outcome(0, told)
        return heard

    def context(self, sent: Fields, block: str, message: str) -> Fields:
        return {"additionalContext": block}

    def refusal(self, block: str) -> Fields:
        return {"permissionDecision": "deny", "permissionDecisionReason": block}

    def _transcript(self, conversation: str, event: str) -> str:
        """Only Stop and PreCompact name it. A short conversation's is first written after its SessionEnd."""
        path = self.folder(Place(Path(), Path.home(), os.environ)) / "session-state" / conversation / TRANSCRIPT
        is_there = os.path.isdir(path.parent) if event == "SessionEnd" else os.path.isfile(path)
        return str(path) if re.fullmatch(r"[\w-]{1,100}", conversation) and is_there else ""


def _call(sent: Fields) -> Fields:
    given = record(sent, "tool_input")
    patch = text(sent, "tool_input") or text(given, "input") or text(given, "patch")
    if patch.lstrip().startswith("*** Begin Patch"):
        return {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    shown = given.get("view_range")
    lines = line_range(*shown) if isinstance(shown, list) and len(shown) == 2 else {}
    return {"tool_input": tool_input(given, ARGUMENTS, text(sent, "cwd")) | lines}


ADAPTER = CopilotCli()
