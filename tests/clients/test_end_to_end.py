"""Real agents and real daemons: what memory knows is in the model's request when it is needed."""

import json
import re
import time

import pytest

from ck_node.delivery import occasions
from ck_node.guards.rules import STOPPED
from clients import moves
from clients.harness import Machine, require
from clients.moves import DONE, RUNNABLE

DECISION = "We decided to use PostgreSQL for the order ledger, because it needs row-level locks."
FACT = "Thumbnails are resized by a nightly job."
KEYWORD = "PostgreSQL"
PATIENCE_SECONDS = 60
RULE = "dont use mkdir here"
RULES_ALONE = rf"## Hard rules[^#]{{0,60}}{RULE}\\n(?:<|&lt;)/ck-memory"  # a start block has more after its rules
ERROR = "fatal: the certificate of the payment gateway has expired"
KNOWN = {  # by the title that each comes under; none fits into the smallest start block beside the rule
    occasions.file_title("cart.py"): "The amounts in cart.py are whole cents, since the accountants reconcile them "
    "with the bank statement every Friday.",
    occasions.COMMAND_TITLE: "Here git status lists the generated thumbnails as untracked, and they are meant to "
    "stay that way until the designers sign off.",
    occasions.FAILURE_TITLE: "When the certificate of the payment gateway has expired, the cause is the clock of "
    "the sandbox, which drifts after each suspend.",
}


def opted_in(island, name, agent):
    machine = Machine(island, name)
    machine.ck("init", "--agent", agent)
    machine.be_patient()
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
    for tool, arguments in (("recall", {"query": "order ledger"}), ("remember", {"text": FACT, "kind": "fact"})):
        yield moves.mcp(agent, tool, arguments)


@pytest.mark.parametrize("agent", RUNNABLE)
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
    if agent in ("copilot", "gemini"):  # their replies have forms of their own, also without the daemon
        (machine.ck_home / "bin/ck-mcp").write_text("#!/bin/sh\n")
        assert KEYWORD in machine.converse(agent, "What comes next?", {"say": "The tests."})[0]
        assert "daemon absent" in (machine.ck_home / "logs/hooks.log").read_text()


@pytest.mark.parametrize("agent", RUNNABLE)
def test_a_danger_zone_and_a_reread_are_each_stopped_once(island, agent):
    require(agent)
    machine = opted_in(island, "home", agent)
    machine.ck("remember", "The tax rate is audited.", "--kind", "danger_zone", "--file", "cart.py")
    file = str(machine.project / "cart.py")
    read, edit = moves.read(agent, file), moves.raise_tax(agent, file)
    last = machine.converse(agent, "Raise it", read, read, edit, edit, {"say": "Done."})[-1]
    assert "has already read this file" in last and STOPPED in last
    assert (machine.project / "cart.py").read_text() == "TAX = 2\n"
    machine.ck("stop")


@pytest.mark.parametrize("agent", RUNNABLE)
def test_memory_comes_at_each_moment_of_need_and_a_rule_stops_a_command(island, agent):
    require(agent)
    machine = opted_in(island, "home", agent)
    (machine.ck_home / "config.toml").write_text("block_bytes = 400\n")
    (machine.project / "deploy").write_text(f"echo '{ERROR}' >&2; exit 1\n")
    machine.ck("remember", RULE, "--kind", "hard_constraint")
    for text in KNOWN.values():
        machine.ck("remember", text, "--kind", "fact")
    needs = [moves.read(agent, str(machine.project / "cart.py"))]
    needs += [moves.run(agent, command) for command in ("git status", "sh deploy")]
    near, first, second = (moves.run(agent, one) for one in ("touch mkdir.txt", "mkdir first", "mkdir second"))
    calls = [*needs, near, first, second, second]
    ending = moves.spawn("Look.", RULES_ALONE) if agent == "codex" else (*moves.delegate(agent, "Look."), DONE)
    requests = machine.converse(agent, "Begin", *calls, *ending)

    for number, (title, text) in enumerate(KNOWN.items()):
        assert text not in requests[number], title
        assert re.search(f"## {title}[^#]*{text}", requests[number + 1]), title
    before, after = requests[len(calls)], requests[len(calls) + 1 :]
    assert [before.count(text) for text in KNOWN.values()] == [1, 1, 1]
    assert not re.search(RULES_ALONE, before)
    assert re.search(RULES_ALONE, "".join(after) if agent == "codex" else after[0])
    assert before.count(STOPPED) >= 2
    assert [(machine.project / name).exists() for name in ("mkdir.txt", "first", "second")] == [True, False, True]
    guards = json.loads(machine.ck("why", RULE, "--json"))["guards"]
    assert (guards["stopped"], guards["overridden"]) == (2, 1)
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
