"""An agent is one adapter and one reader, and handlers cannot tell which one is calling."""

import ast
import json
import re
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ck_node
from ck_extraction.readers import READERS
from ck_node.agents.adapters import AGENTS, adapters
from ck_node.agents.events import Hooks, Refusal
from ck_node.machine.errors import CkError
from machines import until
from patience.launchers import stretch_launchers

SOURCES = Path(ck_node.__file__).parent
RELEASED_NAMES = {"codex-sync", "ck-node codex-sync", "codex_sync"}  # a command that the docs have shown


def spelled(path):
    """The names and strings in a file's code. Comments and docstrings may give an agent as a reason."""
    tree = ast.parse(path.read_text())
    prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in prose:
            yield node.value
        for field in ("id", "attr", "name", "arg", "module"):
            if isinstance(name := getattr(node, field, None), str):
                yield name.lower().replace("cursor", "") if field != "module" else name  # also a place in a file


def test_no_other_file_spells_an_agent_s_name():
    found = {
        (str(path.relative_to(SOURCES)), word)
        for path in SOURCES.rglob("*.py")
        for word in set(spelled(path)) - RELEASED_NAMES
        for agent in AGENTS
        if re.search(rf"{agent}(?!s\b)", word, re.IGNORECASE) and path != SOURCES / f"agents/adapters/{agent}.py"
    }
    assert found == {("agents/adapters/copilot.py", "claude")}  # whose hooks Copilot also runs


def test_each_adapter_has_a_reader_of_its_name():
    assert {(name, adapter.name, adapter.title) for name, adapter in adapters().items()} == {
        (reader.agent, reader.agent, reader.title) for reader in READERS
    }


def test_the_hook_client_can_load_every_adapter_without_a_library():
    code = f"import sys; sys.path.append({str(SOURCES.parent)!r}); import ck_node.agents.fallback as f; f.adapters()"
    code += "; print(*{name.partition('.')[0] for name in sys.modules} - sys.stdlib_module_names)"
    loaded = subprocess.run([sys.executable, "-I", "-S", "-c", code], capture_output=True, text=True, check=True)
    assert set(loaded.stdout.split()) == {"__main__", "ck_node"}


class Agent:
    """Sends an agent's own payloads to handlers that say what they are told to."""

    def __init__(self, name, **common):
        self.name, self.common, self.events, self.lost, self.says = name, common, [], [], {}
        self.hooks = Hooks(lambda _: SimpleNamespace(on=True))
        self.hooks.handlers = SimpleNamespace(get=lambda *_: [self.handle])
        self.hooks.loss_listeners = [lambda _, block: self.lost.append(block)]

    def handle(self, event):
        self.events.append(event)
        return self.says.get(event.name)

    def send(self, event, **fields):
        printed = self.hooks.answer(self.name, json.dumps(self.common | fields | {"hook_event_name": event}).encode())
        return json.loads(printed or "{}")

    @property
    def heard(self):
        return self.events[-1].payload


@pytest.fixture
def gemini():
    return Agent("gemini", session_id="s", cwd="/shop", transcript_path="/t.jsonl", timestamp="2026-12-31T00:00:00Z")


@pytest.fixture
def cursor():
    return Agent("cursor", conversation_id="c", workspace_roots=["/shop"], cursor_version="3.11", transcript_path=None)


def test_what_cannot_be_delivered_waits_for_the_next_reply_and_is_lost_with_the_turn(gemini):
    gemini.says = {"PreToolUse": ["careful"], "PostToolUseFailure": ["as last time"]}
    read = {"tool_name": "read_file", "tool_input": {"file_path": "a.py", "start_line": 3, "end_line": 7}}
    assert gemini.send("BeforeTool", **read) == {}
    assert gemini.heard["tool_input"] == {"file_path": "/shop/a.py", "offset": 3, "limit": 5}
    assert gemini.send("AfterTool", **read, tool_response={"error": {"message": "No such file"}}) == {}
    assert gemini.heard["error"] == "No such file"
    assert "careful\nas last time" in gemini.send("AfterTool", **read)["hookSpecificOutput"]["additionalContext"]
    assert gemini.send("AfterTool", **read) == {} and gemini.lost == []
    gemini.send("BeforeTool", **read)
    gemini.send("AfterAgent")
    assert gemini.send("BeforeAgent", prompt="Next") == {} and "careful" in gemini.lost[0]


@pytest.mark.parametrize(
    ("name", "events"),
    [("gemini", "PreCompress AfterAgent BeforeAgent"), ("copilot", "PreCompact Stop UserPromptSubmit")],
)
def test_the_start_block_comes_once_more_after_compaction(name, events):
    agent, (*unanswered, prompt) = Agent(name, session_id="s", cwd="/shop"), events.split()
    agent.says = {"SessionStart": ["the rules"]}
    assert [agent.send(event) for event in unanswered] == [{}, {}]
    assert "the rules" in json.dumps(agent.send(prompt, prompt="Go on")) and agent.heard["source"] == "compact"
    assert agent.send(prompt, prompt="Go on") == {}


def test_a_subagent_that_never_reports_back_ends_with_gemini_s_turn(gemini):
    command = {"tool_name": "run_shell_command", "tool_input": {"command": "ls"}}
    gemini.send("BeforeTool", tool_name="invoke_agent", tool_input={"prompt": "Look"})
    gemini.send("BeforeTool", **command)
    gemini.send("BeforeAgent", prompt="Never mind")
    gemini.send("BeforeTool", **command)
    assert [bool(event.subagent) for event in gemini.events] == [True, True, False, False]


def test_a_patch_of_copilot_s_is_one_for_the_guards():
    copilot, patch = Agent("copilot", session_id="s", cwd="/shop"), "*** Begin Patch\n*** Delete File: a.py\n"
    copilot.send("PreToolUse", tool_name="Edit", tool_input=patch)
    assert (copilot.heard["tool_name"], copilot.heard["tool_input"]) == ("apply_patch", {"command": patch})


def test_copilot_s_transcript_is_read_only_once_it_can_have_been_written():
    for name, waits in (("copilot", True), ("claude", False)):
        (agent := Agent(name, session_id="s", cwd="/shop")).send("Stop")
        assert (agent.events[0].job.due > time.time()) is waits


def test_cursor_s_recorded_shapes(cursor):
    cursor.says = {name: [name] for name in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUseFailure")}
    assert list(cursor.send("sessionStart", session_id="c")) == ["additional_context"]
    assert (cursor.events[0].conversation, cursor.heard["cwd"], cursor.events[0].job.transcript) == ("c", "/shop", "")
    assert cursor.send("beforeSubmitPrompt", prompt="Go")["continue"] is True

    shell = {"tool_name": "Shell", "tool_input": {"command": "make", "cwd": "", "timeout": 30000}, "cwd": ""}
    assert cursor.send("preToolUse", **shell) == {} and cursor.heard["tool_input"] == {"command": "make"}
    told = cursor.send("postToolUse", **shell, tool_output='{"output":"no rule\\n","exitCode":2}')
    assert "PreToolUse\nPostToolUseFailure" in told["additional_context"]
    assert cursor.heard["error"] == "Exit code 2\nno rule"
    cursor.send("postToolUseFailure", **shell, error_message="timed out", failure_type="timeout")
    assert (cursor.events[-1].name, cursor.heard["error"]) == ("PostToolUseFailure", "timed out")

    cursor.says = {"PreToolUse": Refusal(["audited"])}
    denial = cursor.send(
        "preToolUse", tool_name="Shell", tool_input={"command": "rm a", "working_directory": "billing"}
    )
    assert denial["permission"] == "deny" and "audited" in denial["agent_message"]
    assert cursor.heard["tool_input"]["workdir"] == "/shop/billing"
    assert cursor.send("postToolUseFailure", **shell, failure_type="permission_denied") == {}
    assert cursor.events[-1].name == "PreToolUse"
    cursor.send("preToolUse", tool_name="Delete", tool_input={"file_path": "a.py"})
    assert (cursor.heard["tool_name"], cursor.heard["tool_input"]) == ("Write", {"file_path": "/shop/a.py"})

    cursor.send("subagentStop", agent_transcript_path="/c/subagents/s7.jsonl")
    assert adapters()["cursor"].subagent_transcripts(cursor.heard) == {"s7": "/c/subagents/s7.jsonl"}
    cursor.send("stop", workspace_roots=["/C:/shop"])
    assert cursor.heard["cwd"] == "C:/shop"
    assert cursor.send("stop", workspace_roots=[]) == {}


@pytest.mark.slow
def test_cursor_is_captured_guarded_and_briefed_by_a_real_daemon_and_without_one(machine, encoder_cached):
    ana, decision = machine(), "We decided to use PostgreSQL for the order ledger, because it needs row-level locks."
    ana.user_home.joinpath(".cursor").mkdir()
    assert "cursor" in ana.json("init")["agents"]
    stretch_launchers(ana.state)
    ana.remember("The tax rate is audited.", kind="danger_zone", files=["cart.py"])
    transcript = ana.user_home / ".cursor/projects/shop/agent-transcripts/c1/c1.jsonl"
    transcript.parent.mkdir(parents=True)
    said = {"role": "user", "message": {"content": [{"type": "text", "text": f"<user_query>{decision}</user_query>"}]}}
    transcript.write_text(json.dumps(said) + "\n")

    def hook(event, **fields):
        (entry,) = json.loads((ana.user_home / ".cursor/hooks.json").read_text())["hooks"][event]
        fields |= {"hook_event_name": event, "workspace_roots": [str(ana.project)], "cursor_version": "3.11"}
        payload = json.dumps({"conversation_id": "c1", "transcript_path": str(transcript)} | fields)
        done = subprocess.run(entry["command"], shell=True, input=payload.encode(), env=ana.env, capture_output=True)
        return json.loads(done.stdout or "{}")

    edit = {"tool_name": "Write", "tool_input": {"file_path": str(ana.project / "cart.py"), "content": "TAX = 2"}}
    assert "audited" in hook("preToolUse", **edit)["agent_message"] and hook("preToolUse", **edit) == {}
    hook("stop")
    until(lambda: decision in ana.thoughts())
    until(lambda: any("audited" in path.read_text() for path in (ana.state / "digests").glob("[!.]*")))
    ana.stop()
    assert "audited" in hook("sessionStart", conversation_id="c2")["additional_context"]
    until(lambda: ana.log().count(" serves ") == 2)


@pytest.mark.parametrize("event", ["preToolUse", "PreToolUse"])
def test_cursor_running_claude_code_s_hooks_does_nothing(cursor, event):
    cursor.name, cursor.says = "claude", {"PreToolUse": Refusal(["audited"])}
    assert cursor.send(event, session_id="c", cwd="/shop", tool_name="Shell", tool_input={"command": "rm a"}) == {}
    assert cursor.events == []


EVENTS = ("SessionStart", "sessionStart", "PreToolUse", "preToolUse", "BeforeTool", "PostToolUse", "postToolUse")
EVENTS += ("AfterTool", "postToolUseFailure", "BeforeAgent", "SubagentStop", "subagentStop")
TOOLS = ("Bash", "Shell", "run_shell_command", "Read", "read_file", "Edit", "invoke_agent")
KEYS = ("tool_input", "tool_response", "tool_result", "tool_output", "transcript_path", "agent_transcript_path")
KEYS += ("session_id", "workspace_roots", "agentName", "prompt", "tool_use_id", "parent_agent_id", "timestamp")
INNER = ("file_path", "path", "view_range", "start_line", "dir_path", "cwd", "error", "llmContent", "exitCode")
LEAVES = st.none() | st.integers() | st.sampled_from(["", "a\0", "/", "[", "\ud800", "x" * 5000])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(INNER), inner), max_leaves=5
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(*map(st.sampled_from, (AGENTS, EVENTS, TOOLS)), st.dictionaries(st.sampled_from(KEYS), VALUES), st.booleans())
def test_no_shape_of_payload_breaks_an_adapter_or_earns_a_permission(name, event, tool, fields, refuses):
    agent = Agent(name, cwd="/shop", tool_name=tool)
    agent.says = SimpleNamespace(get=lambda _: Refusal(["no"]) if refuses else ["note"])
    try:
        reply = agent.send(event, **fields)
    except CkError:
        return
    flat = reply | reply.get("hookSpecificOutput", {})
    assert {flat.get(key, "deny") for key in ("decision", "permission", "permissionDecision")} == {"deny"}
