"""The wiring, the hook client and the adapters against each real agent, with stand-ins for the daemon's handlers."""

import json
from collections import defaultdict
from types import SimpleNamespace

import pytest

from ck_node.agents.adapters import adapters
from ck_node.agents.events import Hooks, Refusal
from ck_node.agents.wiring import inspect, unwire, wire
from clients import moves
from clients.harness import Machine, require
from clients.moves import DONE, RUNNABLE
from clients.stand_in import StandIn, framed
from patience.launchers import stretch_launchers


class Daemon(StandIn):
    """Answers each event with a mark that names it, and stops what is off limits."""

    def __init__(self, machine):
        hooks, self.events = Hooks(lambda _: SimpleNamespace(on=True)), []
        hooks.handlers = SimpleNamespace(get=lambda *_: [self.handle])
        super().__init__(machine.ck_home, lambda payload: framed(hooks.answer(self.agent(), payload)))

    def agent(self):
        return self.calls[-1][0].decode().split()[1]

    def handle(self, event):
        self.events.append(event)
        if event.name == "PreToolUse" and "off-limits" in json.dumps(event.payload["tool_input"]):
            return Refusal(["mark:denied"])
        return [f"mark:{event.name}:{event.text('source') or event.text('tool_name')}:{len(self.events)}"]

    def named(self):
        found = defaultdict(list)
        for event in self.events:
            found[event.name].append(event)
        return found

    def undelivered(self, requests):
        """The events whose mark the model never got."""
        answered = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
        return [
            (event.name, event.payload.get("tool_input"))
            for number, event in enumerate(self.events, 1)
            if event.name.startswith(answered) and "off-limits" not in json.dumps(event.payload.get("tool_input"))
            if f"{event.name}:{event.text('source') or event.text('tool_name')}:{number}" not in "".join(requests)
        ]


def wired(island, agent):
    require(agent)
    machine = Machine(island, "home")
    wire([agent], machine.ck_home, machine.home, machine.environ)
    machine.be_patient()
    # The real MCP server would start the real daemon, which would take the stand-in's socket.
    (machine.ck_home / "bin/ck-mcp").write_text('#!/bin/sh\ntouch "$HOME/mcp-started"\n')
    if agent == "codex":
        machine.approve_codex_hooks()
    return machine


@pytest.mark.parametrize("agent", RUNNABLE)
def test_every_event_is_heard_in_one_form_and_its_answer_reaches_the_model(island, agent, monkeypatch):
    machine = wired(island, agent)
    monkeypatch.setenv("HOME", str(machine.home))  # as a daemon's would be
    file, folder = machine.project / "cart.py", machine.project / "billing"
    folder.mkdir()
    script = [moves.read(agent, str(file)), moves.raise_tax(agent, str(file)), moves.read(agent, f"{file}.gone")]
    script += [moves.run(agent, command, "billing") for command in ("ls nothing", "touch off-limits", "echo fine")]
    with Daemon(machine) as daemon:
        requests = machine.converse(agent, "Raise the tax", *script, DONE)

    assert "mark:SessionStart:startup" in requests[0] and "mark:UserPromptSubmit" in requests[0]
    assert daemon.undelivered(requests) == [] and "mark:denied" in requests[-1]
    assert file.read_text() == "TAX = 2\n" and not list(machine.project.rglob("off-limits"))
    assert (machine.home / "mcp-started").exists()
    assert {header for header, _ in daemon.calls} == {f"hook {agent}\n".encode()}
    heard = daemon.named()
    assert [event.text("prompt") for event in heard["UserPromptSubmit"]] == ["Raise the tax"]
    assert heard["Stop"][-1].text("cwd") == str(machine.project)
    assert (machine.home / heard["SessionEnd"][-1].job.transcript).is_file()
    assert len({event.conversation for event in daemon.events}) == 1
    missing, failed = heard["PostToolUseFailure"]
    assert "cart.py.gone" in json.dumps(missing.payload["tool_input"]) and missing.text("error")
    assert (failed.text("tool_name"), failed.payload["tool_input"]["command"]) == ("Bash", "ls nothing")
    assert failed.text("error").strip() == "Exit code 2\nls: cannot access 'nothing': No such file or directory"
    _, edit, fine = (event.payload for event in heard["PostToolUse"])
    assert (fine["tool_name"], fine["tool_response"]["stdout"].strip()) == ("Bash", "fine")
    if agent != "codex":
        assert (edit["tool_input"]["file_path"], edit["tool_input"]["old_string"]) == (str(file), "TAX = 1")
    if agent in ("codex", "gemini", "opencode"):
        assert heard["PreToolUse"][-1].payload["tool_input"]["workdir"] == str(folder)


@pytest.mark.parametrize("agent", [agent for agent in RUNNABLE if agent != "codex"])
def test_a_subagent_is_briefed_and_its_calls_are_its_own(island, agent):
    machine = wired(island, agent)
    script = [*moves.delegate(agent, "Look around.", moves.run(agent, "echo inner")), moves.run(agent, "echo outer")]
    with Daemon(machine) as daemon:
        requests = machine.converse(agent, "Begin", *script, DONE)

    assert "mark:SubagentStart" in requests[1] and "Look around." in requests[1]
    heard = daemon.named()
    (start,) = heard["SubagentStart"]
    assert start.subagent and [event.subagent for event in heard["PostToolUse"]] == [start.subagent, ""]
    assert [event.text("prompt") for event in heard["UserPromptSubmit"]] == ["Begin"]
    assert len({event.conversation for event in daemon.events}) == 1
    if agent != "copilot":  # whose subagents write into their parent's transcript
        (path,) = adapters()[agent].subagent_transcripts(heard["SubagentStop"][0].payload).values()
        assert (machine.home / path).is_file()


def test_a_subagent_of_codex_is_briefed(island):
    machine = wired(island, "codex")
    with Daemon(machine) as daemon:
        requests = machine.converse("codex", "Begin", *moves.spawn("Look.", "mark:SubagentStart"))
    assert "mark:SubagentStart" in "".join(requests) and daemon.named()["SubagentStart"][0].subagent


@pytest.mark.parametrize("agent", ["claude", "copilot", "gemini"])
def test_a_hook_grants_no_permission(island, agent):
    machine = wired(island, agent)
    file = machine.project / "cart.py"
    script = [moves.read(agent, str(file)), moves.raise_tax(agent, str(file)), moves.run(agent, "touch made"), DONE]
    if agent == "gemini":  # with nobody to ask, it would not offer the tools at all
        (machine.home / ".gemini/policies").mkdir()
        rule = '[[rule]]\ntoolName = "{}"\ndecision = "allow"\nargsPattern = "harmless"\npriority = 100\n'
        (machine.home / ".gemini/policies/some.toml").write_text(
            "".join(map(rule.format, ("replace", "run_shell_command")))
        )
    with Daemon(machine) as daemon:
        machine.converse(agent, "Raise the tax", *script, permitted=False)
    assert [event.text("tool_name") for event in daemon.named()["PreToolUse"]] == ["Read", "Edit", "Bash"]
    assert file.read_text() == "TAX = 1\n" and not (machine.project / "made").exists()


def test_copilot_acts_once_where_a_project_holds_claude_code_s_hooks(island):
    machine = wired(island, "copilot")
    wire(["claude"], machine.ck_home, machine.project, {})
    stretch_launchers(machine.ck_home)
    (machine.ck_home / "bin/ck-mcp").write_text("#!/bin/sh\n")
    (machine.home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [str(machine.project)]}))
    with Daemon(machine) as daemon:
        machine.converse("copilot", "Begin", moves.run("copilot", "echo fine"), DONE)
    assert {header for header, _ in daemon.calls} == {b"hook copilot\n", b"hook claude\n"}
    assert [event.name for event in daemon.events] == [
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
    ]


def test_opencode_gets_the_start_block_again_after_compaction(island):
    machine = wired(island, "opencode")
    with Daemon(machine) as daemon:
        requests = machine.converse("opencode", "Begin", moves.run("opencode", "true") | {"tokens": 90_000})
    assert "mark:SessionStart:compact" in requests[-1] and daemon.named()["PreCompact"]


@pytest.mark.parametrize("agent", RUNNABLE)
def test_the_agent_works_on_after_ck_node_is_deleted(island, agent):
    machine = wired(island, agent)
    machine.ck_home.rename(machine.home / "deleted")
    file = machine.project / "cart.py"
    machine.converse(agent, "Raise the tax", moves.read(agent, str(file)), moves.raise_tax(agent, str(file)), DONE)
    assert file.read_text() == "TAX = 2\n"


def test_our_view_of_codex_trust_is_codex_own(island):
    require("codex")
    machine = Machine(island, "home")
    place = (machine.ck_home, machine.home, machine.environ)
    wire(["codex"], *place)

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
