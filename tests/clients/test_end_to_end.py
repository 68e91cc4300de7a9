"""Real agents and real daemons: a decision made in one conversation is in the model's request in the next."""

import json
import time

import pytest

from ck_node.agents.wiring import AGENTS
from clients.harness import Machine, require

DECISION = "We decided to use PostgreSQL for the order ledger, because it needs row-level locks."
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


@pytest.mark.parametrize("agent", AGENTS)
def test_a_decision_reaches_the_next_conversation(island, agent):
    require(agent)
    machine = opted_in(island, "home", agent)
    decide(machine, agent)
    await_decision(machine)
    assert KEYWORD in machine.converse(agent, "What comes next?", {"say": "The tests."})[0]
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
