"""Real agents and real daemons: a decision made in one conversation is in the model's request in the next."""

import json
import time

import pytest

from ck_node.agents.guards import STOPPED
from ck_node.agents.wiring import AGENTS
from clients.harness import Machine, require
from clients.test_contracts import PATCH

DECISION = "We decided to use PostgreSQL for the order ledger, because it needs row-level locks."
FACT = "Thumbnails are resized by a nightly job."
KEYWORD = "PostgreSQL"
PATIENCE_SECONDS = 60


def opted_in(island, name, agent):
    machine = Machine(island, name)
    machine.ck("init", "--agent", agent)
    assert machine.run("git", "status", "--porcelain") == ""
    if agent == "codex":
        machine.approve_codex_hooks()
    return machine


def decide(machine, agent):
    requests = machine.converse(agent, "Say hello", {"say": "Hello."})
    assert KEYWORD not in requests[0]
    machine.converse(agent, DECISION, {"say": "Understood."})


def await_decision(machine):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        hits = json.loads(machine.ck("recall", "which database holds the order ledger", "--json"))["hits"]
        if any(KEYWORD in hit["text"] and not hit["evidence"] for hit in hits):
            return
        assert time.monotonic() < deadline, f"the decision never arrived: {hits}"
        time.sleep(0.5)


def mcp_calls(agent):
    if agent == "codex":  # it does not wait for a server to start, and a scripted model takes no time to think
        yield {"call": "exec", "with": "text(await tools.exec_command({cmd: 'sleep 8', yield_time_ms: 9000}))"}
    for tool, arguments in (("recall", {"query": "order ledger"}), ("remember", {"text": FACT, "kind": "fact"})):
        yield {
            "claude": {"call": f"mcp__ck__{tool}", "with": arguments},
            "codex": {"call": "exec", "with": f"text(await tools.mcp__ck__{tool}({json.dumps(arguments)}))"},
            "opencode": {"call": f"ck_{tool}", "with": arguments},
        }[agent]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_decision_reaches_the_next_conversation(island, agent):
    require(agent)
    machine = opted_in(island, "home", agent)
    decide(machine, agent)
    await_decision(machine)
    first, *_, last = machine.converse(agent, "What comes next?", *mcp_calls(agent), {"say": "The tests."})
    assert KEYWORD in first
    assert f"decision] {DECISION}" in last  # only `recall` names the kind
    story = json.loads(machine.ck("why", FACT, "--json"))
    assert (story["text"], story["agent"], story["by_user"]) == (FACT, agent, False)
    assert not story["conversation"].startswith("mcp-")
    assert json.loads(machine.ck("telemetry", "--json"))["agents"][agent]["responses"] >= 2
    machine.ck("stop")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_danger_zone_and_a_reread_are_each_stopped_once(island, agent):
    require(agent)
    machine = opted_in(island, "home", agent)
    machine.ck("remember", "The tax rate is audited.", "--kind", "danger_zone", "--file", "cart.py")
    file = str(machine.project / "cart.py")
    read, edit = {
        "claude": (
            {"call": "Read", "with": {"file_path": file}},
            {"call": "Edit", "with": {"file_path": file, "old_string": "TAX = 1", "new_string": "TAX = 2"}},
        ),
        "codex": (
            {"call": "exec", "with": "text(await tools.exec_command({cmd: 'cat cart.py'}))"},
            {"call": "exec", "with": f"text(await tools.apply_patch({json.dumps(PATCH)}))"},
        ),
        "opencode": (
            {"call": "read", "with": {"filePath": file}},
            {"call": "edit", "with": {"filePath": file, "oldString": "TAX = 1", "newString": "TAX = 2"}},
        ),
    }[agent]
    last = machine.converse(agent, "Raise it", read, read, edit, edit, {"say": "Done."})[-1]
    assert "has already read this file" in last and STOPPED in last
    assert (machine.project / "cart.py").read_text() == "TAX = 2\n"
    machine.ck("stop")


def test_a_decision_in_codex_on_one_node_reaches_claude_code_on_another(island):
    require("codex", "claude")
    a, b = opted_in(island, "a", "codex"), opted_in(island, "b", "claude")
    b.ck("join", json.loads(a.ck("invite", "--json"))["token"])
    decide(a, "codex")
    await_decision(b)
    assert KEYWORD in b.converse("claude", "What comes next?", {"say": "The tests."})[0]
    for machine in (a, b):
        machine.ck("stop")


def test_an_opencode_fork_states_its_history_once(island):
    require("opencode")
    machine = opted_in(island, "home", "opencode")
    machine.converse("opencode", DECISION, {"say": "Understood."})
    island.script([{"say": "Hello."}])
    machine.run("opencode", "run", "--continue", "--fork", "Say", "hello")
    machine.ck("capture")
    assert len(json.loads(machine.ck("why", DECISION, "--json"))["statements"]) == 1
    assert [one["relation"] for one in json.loads(machine.ck("tree", "--json"))["conversations"]] == ["", "fork"]
    machine.ck("stop")
