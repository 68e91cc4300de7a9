"""What happens before an edit, a command or a read."""

import pytest

from agents.talking import hook
from ck_node.guards.rules import WARNED
from ck_node.machine import git


def outcome(reply):
    assert reply.get("permissionDecision", "deny") == "deny"
    return "stopped" if "permissionDecision" in reply else "warned" if WARNED in str(reply) else "passed"


def call(machine, tool, conversation="s1", extra=None, **given):
    return hook(machine, "PreToolUse", conversation, tool_name=tool, tool_input=given, **(extra or {}))


def read(machine, path, extra=None, **given):
    given["file_path"] = str(path)
    if (result := outcome(call(machine, "Read", extra=extra, **given))) == "passed":
        hook(machine, "PostToolUse", tool_name="Read", tool_input=given, **(extra or {}))
    return result


def run(machine, command, conversation="s1", **given):
    return outcome(call(machine, "Bash", conversation, command=command, **given))


def test_a_rule_stops_each_call_that_breaks_it_until_one_is_repeated(node):
    rule = node.remember("NEVER run prisma migrate reset", kind="hard_constraint", why="it wipes my db")
    assert run(node, "bunx prisma migrate status") == "passed"
    reason = call(node, "Bash", command="bunx prisma migrate reset")["permissionDecisionReason"]
    assert "NEVER run prisma migrate reset" in reason and "it wipes my db" in reason
    assert run(node, "bash -c 'npx prisma migrate reset -f'") == "stopped"
    assert run(node, "bunx prisma migrate reset", description="Again") == "passed"
    assert run(node, "pnpm prisma migrate reset") == "passed"
    assert run(node, "pnpm prisma migrate reset", "other") == "stopped"
    guards = node.json("why", rule)["guards"]
    assert guards["stops"] == ["a command with `prisma migrate reset`"]
    assert (guards["stopped"], guards["overridden"]) == (3, 1)
    assert "Stops a command with `prisma migrate reset`" in node.run("why", rule)
    node.remember("The database may be reset at will.", replaces=[rule])
    assert run(node, "pnpm prisma migrate reset", "later") == "passed"
    assert node.json("why", rule)["guards"]["stops"] == []


def test_what_a_person_forbade_stops_under_any_kind_and_the_rest_only_warns(node):
    node.remember("Release flow: dont use sudo", kind="decision")
    node.remember("no default exports pls", kind="soft_constraint")
    node.remember("We tried Redis for the session cache, and it lost data.", kind="dead_end", instead="use SQLite")
    node.remember("Never use pickle for the queue.", kind="hard_constraint")
    assert run(node, "sudo make install") == "stopped"
    assert outcome(call(node, "Write", file_path="a.ts", content="export default 1")) == "stopped"
    (node.project / "b.ts").write_text("export default 1\n")
    assert outcome(call(node, "Write", "s2", file_path="b.ts", content="export default 2\n")) == "passed"
    edit = {"file_path": "cache.py", "old_string": "import redis\n", "new_string": "import os\nimport redis\n"}
    assert outcome(call(node, "Edit", **edit)) == "passed"
    assert outcome(call(node, "Write", file_path="NOTES.md", content="Redis lost data.")) == "passed"
    assert "use SQLite" in call(node, "Write", file_path="cache.py", content="import redis")["additionalContext"]
    writes = [call(node, "Write", file_path=name, content="import pickle") for name in ("a.py", "b.py", "queue.py")]
    assert ["permissionDecision" in reply for reply in writes] == [False, False, True]
    assert "may go against" in writes[0]["additionalContext"] and "may go against" not in str(writes[1])


def test_a_rule_knows_the_branch_and_what_the_user_just_asked_for(node):
    node.remember(f"never commit to {git.branch(node.project)}", kind="hard_constraint")
    node.remember("dont push unless i ask", kind="hard_constraint")
    assert run(node, "git checkout -b topic && git commit -m x") != "stopped"
    assert run(node, "git commit -m x") == "stopped"
    for prompt, stops in (("fix it, and dont push unless i ask", True), ("looks good, push it", False)):
        hook(node, "UserPromptSubmit", prompt, prompt=prompt)
        assert (run(node, "git push origin topic", prompt) == "stopped") == stops


def test_a_person_corrects_what_a_rule_guards_against(node):
    rule = node.remember("never wipe the database", kind="hard_constraint")
    assert run(node, "just fresh", "a") != "stopped"
    said = node.run("guard", rule, "--command", "just fresh", "--path", "seeds/")
    assert "Stops a command with `just fresh`" in said and "Stops changing `seeds`" in said
    assert run(node, "just fresh", "b") == run(node, "rm seeds/a.sql", "b") == "stopped"
    node.run("guard", rule, "--off")
    assert "stopped" not in (run(node, "just fresh", "c"), run(node, "dropdb shop", "c"))
    assert node.json("guard", rule, "--reset")["guards"]["stops"] == ["wiping a database"]
    assert run(node, "dropdb shop", "d") == "stopped"
    assert "exclude each other" in node.attempt("guard", rule, "--off", "--code", "x").stderr
    assert "1 to 200 characters" in node.attempt("guard", rule, "--code", " ").stderr


def test_a_danger_zone_stops_the_first_attempt_of_each_agent(node):
    (node.project / "billing").mkdir()
    zone = node.remember("Rounding here is audited.", kind="danger_zone", files=["billing"], why="a cent breaks it")
    patch = "*** Begin Patch\n*** Update File: billing/tax.py\n@@\n-A = 1\n+A = 2\n*** End Patch"
    attempts = [
        ("Edit", {"file_path": str(node.project / "billing/tax.py"), "old_string": "1", "new_string": "2"}),
        ("apply_patch", {"command": patch}),
        ("Bash", {"command": "echo 1 > ./billing/rate.txt"}),
        ("Bash", {"command": "rm -rf billing"}),
        ("Bash", {"command": "rm round.py", "workdir": str(node.project / "billing")}),
        ("PowerShell", {"command": r"Set-Location billing; Remove-Item -Force .\round.py"}),
    ]
    for n, (tool, given) in enumerate(attempts):
        assert "a cent breaks it" in call(node, tool, f"c{n}", **given)["permissionDecisionReason"]
        assert outcome(call(node, tool, f"c{n}", **given)) == "passed"
    assert outcome(call(node, "Bash", command="ls billing && pytest billing")) == "passed"
    assert outcome(call(node, "Write", file_path="rebilling/tax.py", content="")) == "passed"
    node.call("archive", thought=zone)
    assert outcome(call(node, "Bash", command="rm -rf billing")) == "passed"


def test_an_unchanged_range_is_turned_back_once(node):
    file = node.project / "cart.py"
    file.write_text("TAX = 1\n" * 100)
    assert [read(node, file, offset=10, limit=20) for _ in range(4)] == ["passed", "stopped", "passed", "passed"]
    assert [read(node, file, offset=start, limit=5) for start in (12, 28)] == ["stopped", "passed"]
    assert read(node, file, {"agent_id": "helper"}, offset=14, limit=5) == "passed"
    assert read(node, file) == "passed"
    file.write_text("TAX = 22\n" * 100)
    assert read(node, file) == "passed"
    hook(node, "PreCompact")
    assert [read(node, file), read(node, file)] == ["passed", "stopped"]
    by_shell = [outcome(call(node, "Bash", "codex", command="sed -n '1,40p' cart.py")) for _ in range(3)]
    assert by_shell == ["passed", "stopped", "passed"]
    assert node.json("telemetry")["agents"]["claude"]["rereads_saved"] == 4


def test_a_read_that_failed_or_was_cut_short_is_not_held_against_the_next(node):
    file = node.project / "big.py"
    file.write_text("TAX = 1\n" * 3000)
    assert [outcome(call(node, "Read", file_path=str(file))) for _ in range(2)] == ["passed", "passed"]
    cut_short = {"tool_response": {"file": {"startLine": 1, "numLines": 500, "totalLines": 3000}}}
    assert read(node, file, cut_short) == "passed"
    assert [read(node, file, offset=start, limit=50) for start in (100, 490)] == ["stopped", "passed"]


@pytest.mark.slow
def test_the_strict_policy_and_first_attempts_across_a_restart(machine):
    a = machine(strict="on")
    file = a.project / "cart.py"
    file.write_text("def total(items):\n    return sum(items)\n")
    a.remember("Never force-push to main.", kind="hard_constraint")
    assert "| 1-2 def total(items)" in call(a, "Read", file_path=str(file))["permissionDecisionReason"]
    assert outcome(call(a, "Bash", command="git push -f origin main")) == "stopped"
    a.stop()
    assert read(a, file) == outcome(call(a, "Bash", command="git push -f origin main")) == "passed"
