"""What happens before an edit, a command or a read."""

import pytest

from agents.talking import hook
from ck_node.agents import shell
from ck_node.agents.attempts import Attempt
from ck_node.agents.prohibitions import match, prohibitions, terms_of


def outcome(reply):
    assert reply.get("permissionDecision", "deny") == "deny"
    return "stopped" if "permissionDecision" in reply else "warned" if reply else "passed"


def call(machine, tool, conversation="s1", extra=None, **given):
    return hook(machine, "PreToolUse", conversation, tool_name=tool, tool_input=given, **(extra or {}))


def read(machine, path, extra=None, **given):
    given["file_path"] = str(path)
    if (result := outcome(call(machine, "Read", extra=extra, **given))) == "passed":
        hook(machine, "PostToolUse", tool_name="Read", tool_input=given, **(extra or {}))
    return result


def breaks(text, act):
    """An act is `$ COMMAND`, or `PATH: ADDED TEXT`. A dead end starts with `!`."""
    path, _, added = act.partition(": ")
    command = shell.understand(act[2:])
    attempt = Attempt(command.changed, command.acting, is_command=True) if act[0] == "$" else Attempt((path,), added)
    terms = terms_of(attempt.text), terms_of(" ".join(attempt.changed))
    return any(match(one, attempt, *terms) for one in prohibitions(text.lstrip("!"), text[0] == "!"))


@pytest.mark.parametrize(
    ("text", "breaking", "keeping"),
    [
        ("Never force-push to main.", "$ git push -f origin main", "$ git push origin main"),
        ("Never push to main.", "$ cd app && git push origin main", "$ git push origin topic"),
        ("Never git push to main.", "$ git push origin main", "$ git push origin topic"),
        ("!I did not push to main because the origin forbids it.", "$ git push origin main", "$ git push origin topic"),
        ("!We tried deploying from main, and it broke.", "$ ./deploy main", "$ ./deploy release"),
        ("Use httpx, never requests.", "api.py: import requests", "api.py: import httpx"),
        ("Use uv instead of pip.", "$ pip install rich", "$ uv add rich"),
        ("Do not use eval or exec.", "a.py: exec(code)", "$ grep -rn eval ."),
        ("Never run git commit --no-verify.", "$ git commit --no-verify", "$ git commit -m 'Drop --no-verify'"),
        ("Never edit files in generated/ by hand.", "$ sed -i s/a/b/ generated/api.py", "$ cat generated/api.py"),
        ("Don't modify package-lock.json.", "web/package-lock.json: {}", "package.json: {}"),
        ("Passwords must never be logged.", "auth.py: logger.info(password)", "auth.py: check(password)"),
        ("No print statements in src/.", "src/cart.py: print(total)", "tools/dump.py: print(total)"),
        ("Pickle is not allowed.", "store.py: pickle.dumps(x)", "store.py: json.dumps(x)"),
        ("!We tried Redis for the session cache, and it lost data.", "$ pip install redis", "cache.py: session = {}"),
        ("!Switching to Celery did not work because of the broker.", "jobs.py: import celery", "jobs.py: broker = 1"),
    ],
)
def test_only_the_forbidden_clause_counts(text, breaking, keeping):
    assert breaks(text, breaking) and not breaks(text, keeping)


def test_a_rule_or_dead_end_is_brought_up_once_and_a_decision_never(node):
    node.remember("Never force-push to main.", kind="hard_constraint", why="others build on it")
    node.remember("We tried Redis for the session cache, and it lost data.", kind="dead_end", instead="use SQLite")
    node.remember("We chose Flask, not Django.")
    warning = call(node, "Bash", command="git push --force origin main")
    assert outcome(warning) == "warned" and "others build on it" in warning["additionalContext"]
    assert outcome(call(node, "Bash", command="git push --force origin main")) == "passed"
    assert outcome(call(node, "Bash", "other", command="git push --force origin main")) == "warned"
    assert outcome(call(node, "Bash", command="pip install django")) == "passed"
    edit = {"file_path": "cache.py", "old_string": "import redis\n", "new_string": "import os\nimport redis\n"}
    assert outcome(call(node, "Edit", **edit)) == "passed"
    assert outcome(call(node, "Write", file_path="NOTES.md", content="Redis lost data.")) == "passed"
    assert "use SQLite" in call(node, "Write", file_path="cache.py", content="import redis")["additionalContext"]


def test_a_danger_zone_stops_the_first_attempt_of_each_agent(node):
    (node.project / "billing").mkdir()
    zone = node.remember("Rounding here is audited.", kind="danger_zone", files=["billing"], why="a cent breaks it")
    patch = "*** Begin Patch\n*** Update File: billing/tax.py\n@@\n-A = 1\n+A = 2\n*** End Patch"
    attempts = [
        ("Edit", {"file_path": str(node.project / "billing/tax.py"), "old_string": "1", "new_string": "2"}),
        ("apply_patch", {"command": patch}),
        ("Bash", {"command": "echo 1 > ./billing/rate.txt"}),
        ("Bash", {"command": "rm -rf billing"}),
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


def test_the_strict_policy_and_first_attempts_across_a_restart(machine):
    a = machine(strict="on")
    file = a.project / "cart.py"
    file.write_text("def total(items):\n    return sum(items)\n")
    a.remember("Never force-push to main.", kind="hard_constraint")
    assert "| 1-2 def total(items)" in call(a, "Read", file_path=str(file))["permissionDecisionReason"]
    assert outcome(call(a, "Bash", command="git push -f origin main")) == "stopped"
    a.stop()
    assert read(a, file) == outcome(call(a, "Bash", command="git push -f origin main")) == "passed"
