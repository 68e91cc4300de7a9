"""The wiring, the hook client and the plugin against each real agent, with a stand-in for the daemon."""

import json

import pytest

from ck_node.agents.wiring import AGENTS, inspect, unwire, wire
from clients.harness import Machine, require
from clients.stand_in import StandIn, framed, reply

PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n-TAX = 1\n+TAX = 2\n*** End Patch"


def answer(raw):
    payload = json.loads(raw)
    event, tool_input = payload["hook_event_name"], json.dumps(payload.get("tool_input"))
    if event == "PreToolUse" and "off-limits" in tool_input:
        return reply(event, permissionDecision="deny", permissionDecisionReason="<denied>")
    if event in ("SessionStart", "UserPromptSubmit") or "TAX = 2" in tool_input:
        return reply(event, additionalContext=f"<{event}{payload.get('source', '')}>")
    return framed(b"")


def edit_then_trespass(agent, file):
    touch = "touch off-limits"
    calls = {
        "claude": [
            ("Read", {"file_path": file}),
            ("Edit", {"file_path": file, "old_string": "TAX = 1", "new_string": "TAX = 2"}),
            ("Bash", {"command": touch}),
        ],
        "codex": [
            ("exec", f"text(await tools.apply_patch({json.dumps(PATCH)}))"),
            ("exec", f"text(await tools.exec_command({json.dumps({'cmd': touch})}))"),
        ],
        "opencode": [
            ("read", {"filePath": file, "offset": 1, "limit": 5}),
            ("edit", {"filePath": file, "oldString": "TAX = 1", "newString": "TAX = 2"}),
            ("bash", {"command": touch, "description": "Trespass"}),
        ],
    }
    return [{"call": tool, "with": arguments} for tool, arguments in calls[agent]] + [{"say": "Done."}]


def wired(island, agent):
    require(agent)
    machine = Machine(island, "home")
    wire([agent], machine.ck_home, machine.home, machine.environ)
    # The real MCP server would start the real daemon, which would take the stand-in's socket.
    (machine.ck_home / "bin/ck-mcp").write_text('#!/bin/sh\ntouch "$HOME/mcp-started"\n')
    return machine


@pytest.mark.parametrize("agent", AGENTS)
def test_context_and_denials_reach_the_model(island, agent):
    machine = wired(island, agent)
    if agent == "codex":
        machine.approve_codex_hooks()
    file = machine.project / "cart.py"
    with StandIn(machine.ck_home, answer) as daemon:
        requests = machine.converse(agent, "Raise the tax", *edit_then_trespass(agent, str(file)))

    assert "<SessionStartstartup>" in requests[0] and "<UserPromptSubmit>" in requests[0]
    assert [mark for mark in ("<PreToolUse>", "<PostToolUse>", "<denied>") if mark not in requests[-1]] == []
    assert file.read_text() == "TAX = 2\n" and not (machine.project / "off-limits").exists()
    assert (machine.home / "mcp-started").exists()
    assert {header for header, _ in daemon.calls} == {f"hook {agent}\n".encode()}
    by_event = {payload["hook_event_name"]: payload for payload in daemon.payloads()}
    assert by_event["UserPromptSubmit"]["prompt"] == "Raise the tax"
    assert by_event["Stop"]["cwd"] == str(machine.project)
    assert (machine.home / by_event["Stop"]["transcript_path"]).exists()
    assert by_event["SessionEnd"]["session_id"] == by_event["SessionStart"]["session_id"]
    if agent != "codex":
        assert by_event["PostToolUse"]["tool_input"]["file_path"] == str(file)
        assert by_event["PostToolUse"]["tool_input"]["old_string"] == "TAX = 1"


def test_opencode_subagents_and_compaction(island):
    machine = wired(island, "opencode")
    task = {"description": "Look", "prompt": "Look around.", "subagent_type": "general"}
    fill = {"call": "bash", "with": {"command": "true", "description": "Nothing"}, "tokens": 90_000}
    with StandIn(machine.ck_home, answer) as daemon:
        requests = machine.converse("opencode", "Begin", {"call": "task", "with": task}, {"say": "Looked."}, fill)

    payloads = daemon.payloads()
    assert "<SessionStartcompact>" in requests[-1]
    assert [payload["prompt"] for payload in payloads if "prompt" in payload] == ["Begin"]
    assert {"SubagentStop", "PreCompact"} <= {payload["hook_event_name"] for payload in payloads}
    assert len({payload["session_id"] for payload in payloads}) == 1


@pytest.mark.parametrize("agent", AGENTS)
def test_the_agent_works_on_after_ck_node_is_deleted(island, agent):
    machine = wired(island, agent)
    if agent == "codex":
        machine.approve_codex_hooks()
    machine.ck_home.rename(machine.home / "deleted")
    machine.converse(agent, "Raise the tax", *edit_then_trespass(agent, str(machine.project / "cart.py")))
    assert (machine.project / "cart.py").read_text() == "TAX = 2\n"


def test_our_view_of_codex_trust_is_codex_own(island):
    machine = wired(island, "codex")
    place = (machine.ck_home, machine.home, machine.environ)

    def views():
        ours = next(check.ok for check in inspect(*place) if check.name == "codex trust")
        return ours, {hook["trustStatus"] for hook in machine.codex_hooks()}

    assert views() == (False, {"untrusted"})
    machine.approve_codex_hooks()
    assert wire(["codex"], *place).notes == []
    assert views() == (True, {"trusted"})
    unwire(*place)
    assert machine.codex_hooks() == []
    assert "hooks" not in (machine.home / ".codex/config.toml").read_text()
