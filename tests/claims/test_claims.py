"""Claims and stale thoughts, through the command line, hooks and MCP."""

import os
import pty
import subprocess

import pytest

from agents.talking import context, hook, over_stdio
from ck_node.agents.adapters import adapters
from ck_node.claims import checking
from machines import COMMAND, until

RETRIES = "The client retries in one place only"


def as_person(machine):
    marks = ["AI_AGENT", *(name for adapter in adapters().values() for name in adapter.shell_variables)]
    machine.env = {name: value for name, value in machine.env.items() if name not in marks}
    return machine


def statuses(machine, **caller):
    return [claim["status"] for claim in machine.connection(**caller).call("claim_list")["claims"]]


def test_the_next_conversation_hears_what_broke_and_nothing_of_what_holds(node):
    client = node.project / "client.py"
    client.write_text("def send():\n    retry()\n")
    claim = node.json("claim", "record", RETRIES, "--file", "client.py", "--pattern", "retry(", "--expect", "1")
    node.call("claim_record", text="Sending has a function of its own", file="client.py", symbol="send")
    assert (claim["status"], claim["where"], claim["depends"]) == ("passed", "main", ["client.py"])
    assert RETRIES not in context(node, "SessionStart")

    client.write_text("def send():\n    retry()\n    retry()\n")
    block = context(node, "SessionStart", "s2")
    assert RETRIES in block and "expected 1, found 2" in block and "function of its own" not in block
    assert RETRIES not in context(node, "UserPromptSubmit", "s2", prompt="go on")
    assert "found 2" in context(node, "UserPromptSubmit", prompt="go on")
    assert RETRIES not in context(node, "UserPromptSubmit", prompt="go on")
    checked = node.attempt("claim", "check")
    assert checked.returncode == 1 and "expected 1, found 2" in checked.stdout

    client.write_text("def send():\n    retry()\n")
    assert RETRIES not in context(node, "SessionStart", "s3")


def test_results_belong_to_a_checkout(node):
    (node.project / "LICENSE").write_text("MIT")
    node.git("add", "."), node.git("commit", "-m", "Begin")
    node.git("worktree", "add", other := node.project.parent / "other")
    node.call("claim_record", text="The project has a licence", file="LICENSE")
    (other / "LICENSE").unlink()
    assert (statuses(node), statuses(node, cwd=other)) == (["passed"], ["broken"])


def test_a_bad_proof_is_refused_and_stores_nothing(node):
    for words, cause in (
        ((), "a proof is"),
        (("--file", "../x"), "outside the project"),
        (("--command", "true", "--depends", "/"), "outside the project"),
        (("--file", "a", "--pattern", "b", "--expect", "many"), "is no count"),
        (("--command", "psql postgres://app:hunter2hunter2@db/shop"), "secret"),
    ):
        assert cause in node.fails("claim", "record", "It works", *words)
    assert not node.thoughts()


def test_an_agents_command_runs_only_once_a_person_allows_that_very_command(node):
    ran, command = node.project / "ran", "touch ran; cat src/limit"
    (node.project / "src").mkdir()
    (node.project / "src/limit").write_text("3")

    async def scenario(tools):
        proof = {"command": command, "expect": 3, "depends": ["src/**/*"]}
        assert "ck-node allow" in await tools("claim_record", text="The limit is three", **proof)
        assert "0 of 1 claims hold" in await tools("claim_check")

    over_stdio(as_person(node), scenario)
    assert "needs a terminal" in node.fails("allow", command)
    assert "name its claim" in node.fails("allow", "--yes")
    node.env["CLAUDECODE"] = "1"
    assert "only a person" in node.fails("allow", command, "--yes")
    assert not ran.exists()

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    options = {"cwd": node.project, "env": as_person(node).env, "stdin": terminal, "stderr": terminal}
    assert b"passed" in subprocess.check_output([*COMMAND, "allow"], timeout=60, **options)
    assert command.encode() in os.read(keyboard, 4096) and ran.exists()
    os.close(keyboard), os.close(terminal)

    context(node, "SessionStart")
    (node.project / "src/limit").write_text("40")
    hook(node, "Stop")
    until(lambda: "expected 3, found 40" in context(node, "UserPromptSubmit", prompt="go on"))

    node.call("claim_check", force=False)  # a run that began while the file was written is followed by another
    ran.unlink()
    assert node.call("claim_record", text="The limit is 40", command=command + " ;")["status"] == "unallowed"
    node.run("allow", command, "--revoke")
    assert {claim["status"] for claim in node.call("claim_check")["claims"]} == {"unallowed"}
    assert not ran.exists()


def test_a_thought_is_stale_when_its_file_or_symbol_has_gone(node):
    (node.project / "src").mkdir()
    (node.project / "src/tax.py").write_text("def round_tax():\n    pass\n")
    (node.project / "src/cart.py").write_text("def add_line():\n    pass\n")
    (node.project / "NOTES.md").write_text("round_tax")
    node.git("add", "."), node.git("commit", "-m", "Begin")
    by_symbol = node.remember("Banker's rounding is done by round_tax()", kind="fact")
    by_file = node.remember("Baskets are kept in cart.py", kind="fact")
    node.remember("Refunds will go into src/refunds.py, as refund_order()")

    def missing():
        return {one["id"]: one["missing"] for one in node.call("show")["thoughts"] if one["stale"]}

    assert missing() == {}
    (node.project / "src/cart.py").unlink()
    (node.project / "src/tax.py").rename(node.project / "src/money.py")
    until(lambda: missing() == {by_file: ["cart.py"]})
    node.call("gc")  # which sights the symbol in a file that is never committed
    (node.project / "src/money.py").write_text("def round_money():\n    pass\n")
    until(lambda: missing() == {by_file: ["cart.py"], by_symbol: ["round_tax"]})
    node.call("gc")
    assert "possibly stale" in node.run("recall", "round_tax")
    assert context(node, "SessionStart").count("possibly stale") == 2
    node.git("checkout", ".")
    until(lambda: missing() == {})


@pytest.mark.slow
def test_a_teammates_claim_breaks_here_and_their_command_does_not_run(machine):
    ana, ben = machine("a"), as_person(machine("b", person="ben"))
    ana.call("team_create", name="shop")
    ben.call("join", token=ana.call("invite", team="shop")["token"])
    ana.call("share", team="shop")
    for one in (ana, ben):
        (one.project / "client.py").write_text("retry()\n")
    ana.call("claim_record", text=RETRIES, file="client.py", pattern="retry(", expect="1")
    built = ana.call("claim_record", text="The build works", command="touch ran")
    assert ana.call("allow", command="touch ran")["claims"][0]["status"] == "passed"
    until(lambda: sorted(statuses(ben)) == ["passed", "unallowed"])

    (ben.project / "client.py").write_text("retry()\nretry()\n")
    block = context(ben, "SessionStart")
    assert f"ana from team shop, just now] {RETRIES}" in block and "expected 1, found 2" in block
    assert RETRIES not in context(ana, "SessionStart")
    ben.call("claim_check"), ben.call("gc")
    assert not (ben.project / "ran").exists()
    ben.run("allow", built["id"][:8], "--yes")
    assert (ben.project / "ran").exists()


@pytest.mark.parametrize("seen_first", ["retry()\n", "retry() retry()\n"])
def test_a_proof_that_another_run_overtakes_does_not_make_a_breaking_new(member, monkeypatch, seen_first):
    ana, prove, overtaking = member("ana"), checking.prove, []
    claims, project, file = ana.node.claims, ana.node.projects.at(ana.clone), ana.clone / "client.py"
    claims.worker.stop()
    claims.worker.stopping.clear()
    file.write_text("retry() # at first\n")
    ana.call("claim_record", text=RETRIES, file="client.py", pattern="retry(", expect="1")
    (claim,) = claims.of(project)

    def overtaken(*arguments):
        outcome = prove(*arguments)
        monkeypatch.setattr(checking, "prove", prove)
        if file.read_text().count("retry") == 1:
            file.write_text("retry() retry()\n")
        overtaking.append(claims.check(project, claim))
        return outcome

    file.write_text(seen_first)
    monkeypatch.setattr(checking, "prove", overtaken)
    claims.check(project, claim)
    result = claims.check(project, claim)
    assert (result.status, result.since) == ("broken", overtaking[0].since)
