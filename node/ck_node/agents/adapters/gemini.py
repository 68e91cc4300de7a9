"""Gemini CLI. It has its own names for events and tools, and no event for a subagent or a failure."""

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
from ck_node.agents.configs import Together, files, jsontext, launchers
from ck_node.agents.configs.hooks import TIMEOUT_SECONDS, Hook, HookList
from ck_node.agents.configs.servers import JsonServer

EVENTS = {
    "SessionStart": "SessionStart",
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "PreCompress": "PreCompact",
    "AfterAgent": "Stop",
    "SessionEnd": "SessionEnd",
}
TOOLS = {"read_file": "Read", "replace": "Edit", "write_file": "Write", "run_shell_command": "Bash"}
DELEGATION = "invoke_agent"
ARGUMENTS = {name: name for name in ("file_path", "old_string", "new_string", "content", "command")} | {
    "allow_multiple": "replace_all",
    "dir_path": "workdir",
}
MATCHERS = {
    **dict.fromkeys(("BeforeTool", "AfterTool"), "|".join([*TOOLS, DELEGATION])),
    "PreCompress": "manual",  # "auto" comes before every request, whether or not anything is then compressed
}
WINDOW_TOKENS = 1 << 20  # of its models; it is in no payload or transcript
MAX_DELEGATING = 100  # conversations

_INJECTED = re.compile(r"<hook_context>[^<]*</hook_context>\s*")  # it escapes the brackets of what is inside
_STATUS = re.compile(r"^Exit Code: (-?[0-9]{1,9})$", re.MULTILINE)
_WRAPPING = re.compile(r"^(?:</?untrusted_context>|Exit Code: .*|Process Group PGID: .*)$\n?|^Output: ", re.MULTILINE)


class GeminiCli(Adapter):
    name = "gemini"
    title = "Gemini CLI"
    mcp_names = ("gemini-cli-mcp-client",)
    shell_variables = ("GEMINI_CLI",)
    folder_variables = ("GEMINI_CLI_HOME",)
    needs_block_after_compaction = True

    def __init__(self) -> None:
        # By conversation, the subagents at work. Their calls look like their parent's, which meanwhile makes none.
        self._delegating: dict[str, list[str]] = {}

    def folder(self, place: Place) -> Path:
        return place.folder("GEMINI_CLI_HOME", "") / ".gemini"

    def hooks(self, place: Place) -> Target:
        command = launchers.hook_command(place.ck_home, self.name, cannot_fail=True)
        hooks = [Hook(event, MATCHERS.get(event, "")) for event in EVENTS]
        fields = {"name": "ck-node", "timeout": 1000 * TIMEOUT_SECONDS}
        return Target(self.folder(place) / "settings.json", "hooks", HookList(self.name, command, hooks, fields))

    def server(self, place: Place) -> Target:
        entry = {"command": str(place.ck_home / launchers.MCP), "args": []}
        return Target(self.folder(place) / "settings.json", "MCP server", JsonServer("mcpServers", entry))

    def targets(self, place: Place) -> tuple[Target]:
        hooks, server = self.hooks(place), self.server(place)
        return (Target(hooks.path, "hooks and MCP server", Together(hooks.entries, server.entries)),)

    def off_switch(self, place: Place) -> str:
        path = self.hooks(place).path
        switches = record(jsontext.loads(files.read(path) or "{}"), "hooksConfig")
        if switches.get("enabled") is False:
            return f"hooksConfig.enabled in {path}"
        return f"hooksConfig.disabled in {path}" if "ck-node" in str(switches.get("disabled")) else ""

    def hear(self, sent: Fields) -> Fields | None:
        event, tool = EVENTS.get(text(sent, "hook_event_name")), text(sent, "tool_name")
        heard = sent | {"hook_event_name": event, "context_window": {"context_window_size": WINDOW_TOKENS}}
        if event not in ("PreToolUse", "PostToolUse"):
            self._delegating.pop(text(sent, "session_id"), None)
            prompt = {"prompt": _INJECTED.sub("", text(sent, "prompt"))} if "prompt" in sent else {}
            return heard | prompt
        if tool == DELEGATION:
            return heard | self._delegate(text(sent, "session_id"), event == "PreToolUse", text(sent, "timestamp"))
        if tool not in TOOLS:
            return None
        given = record(sent, "tool_input")
        lines = line_range(given.get("start_line"), given.get("end_line"))
        heard |= {"tool_name": TOOLS[tool], "tool_input": tool_input(given, ARGUMENTS, text(sent, "cwd")) | lines}
        if working := self._delegating.get(text(sent, "session_id")):
            heard["agent_id"] = working[-1]
        return heard | _outcome(TOOLS[tool], record(sent, "tool_response")) if event == "PostToolUse" else heard

    def _delegate(self, conversation: str, begins: bool, now: str) -> Fields:
        working = self._delegating.pop(conversation, [])
        subagent = f"subagent {now}" if begins or not working else working[0]
        if working := [*working, subagent] if begins else working[1:]:
            self._delegating = dict([*self._delegating.copy().items(), (conversation, working)][-MAX_DELEGATING:])
        return {"hook_event_name": "SubagentStart" if begins else "SubagentStop", "agent_id": subagent}

    def delivers(self, sent: Fields) -> bool:
        if sent["hook_event_name"] == "BeforeTool":
            return sent.get("tool_name") == DELEGATION
        return not record(sent, "tool_response").get("error")

    def context(self, sent: Fields, block: str, message: str) -> Fields:
        if sent.get("tool_name") != DELEGATION:
            return super().context(sent, block, message)
        given = record(sent, "tool_input")  # a subagent is told nothing but its task
        return {"hookSpecificOutput": {"tool_input": given | {"prompt": f"{block}\n\n{text(given, 'prompt')}"}}}

    def refusal(self, block: str) -> Fields:
        return {"decision": "deny", "reason": block}

    def subagent_transcripts(self, heard: Fields) -> dict[str, str]:
        """The hook does not say which has ended. Those that have not grown cost little."""
        transcript, conversation = Path(text(heard, "transcript_path")), text(heard, "session_id")
        if not transcript.is_absolute() or not re.fullmatch(r"[\w-]{1,100}", conversation):
            return {}
        return {path.stem: str(path) for path in (transcript.parent / conversation).glob("*.jsonl")}


def _outcome(tool: str, response: Fields) -> Fields:
    if error := response.get("error"):
        return {
            "hook_event_name": "PostToolUseFailure",
            "error": text(error, "message") or text(response, "llmContent"),
        }
    if tool != "Bash":
        return {}
    told = text(response, "llmContent")
    return command_outcome(int([0, *_STATUS.findall(told)][-1]), _WRAPPING.sub("", told))


ADAPTER = GeminiCli()
