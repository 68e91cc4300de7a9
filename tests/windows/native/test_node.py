"""One daemon, used as a person and their agents use it. A hook has a deadline, so a busy machine may need retries."""

import asyncio
import json
import subprocess
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from ck_node.agents.adapters import AGENTS
from ck_node.upkeep import login
from machines import until


def settings(windows, name):
    text = (windows.user_home / name).read_text("utf-8")
    return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)


def context(windows, event, **payload):
    return windows.hook(event, **payload).get("additionalContext", "")


def test_every_agent_is_wired_and_the_doctor_is_content(windows):
    hook, server = (windows.state / "bin/ck-hook.exe").as_posix(), str(windows.state / "bin/ck-mcp.exe")
    called = "& '" + hook.replace("'", "''") + "'"
    claude = settings(windows, ".claude/settings.json")["hooks"]["Stop"][0]["hooks"][0]
    assert (claude["command"], claude["args"]) == (hook, ["claude"])
    assert settings(windows, ".codex/hooks.json")["hooks"]["Stop"][0]["hooks"][0]["command"] == f"{called} codex"
    copilot = settings(windows, ".copilot/hooks/ck-node.json")["hooks"]["Stop"][0]
    assert copilot["powershell"] == f"{called} copilot; exit 0" and "bash" not in copilot
    assert settings(windows, ".codex/config.toml")["mcp_servers"]["ck"]["command"] == server
    checks = {check["name"]: check for check in windows.json("doctor")["checks"]}
    assert {f"{agent} MCP server" for agent in AGENTS} | {"launchers", "encoder", "indexes"} <= checks.keys()
    assert [name for name, check in checks.items() if check["remedy"]] == ["codex trust"]


def test_text_passes_through_pipes_as_utf_8(windows):
    text = "Größen heißen 寸法 im Katalog"
    windows.run("remember", text)
    assert text in windows.run("recall", "Größen im Katalog") and text in windows.thoughts()


def test_hooks_tell_guard_and_capture(windows):
    (file := windows.project / "src/ledger.py").parent.mkdir()
    file.touch()
    windows.remember("Never edit src/ledger.py by hand", kind="hard_constraint", files=[str(file)])
    assert windows.thoughts()["Never edit src/ledger.py by hand"]["statements"][0]["files"] == ["src/ledger.py"]
    until(lambda: "src/ledger.py" in context(windows, "SessionStart", source="startup"))
    edit = {"tool_name": "Write", "tool_input": {"file_path": str(file), "content": "x" * 200_000}}
    until(lambda: "Never edit src/ledger.py" in str(windows.hook("PreToolUse", **edit)))

    said = "We decided to use PostgreSQL for the orders table because we need transactions."
    transcript = windows.transcript([said, "Understood."], "talk")
    stop = {"session_id": "talk", "transcript_path": str(transcript)}
    until(lambda: not windows.hook("Stop", **stop) and "PostgreSQL" in "".join(windows.thoughts()), 120)


def test_a_hook_fails_open(windows):
    launcher = [windows.state / "bin/ck-hook.exe"]
    assert windows.run("claude", program=launcher, stdin="not JSON") == windows.run(program=launcher) == ""
    with subprocess.Popen([*launcher, "claude"], stdin=subprocess.PIPE, env=windows.env) as never_fed:
        assert never_fed.wait(60) == 0
    start = {"hook_event_name": "SessionStart", "session_id": "marked", "cwd": str(windows.project)}
    windows.remember("Invoices are rendered by WeasyPrint")
    until(lambda: "WeasyPrint" in windows.run("hook", "claude", stdin="\ufeff" + json.dumps(start)))  # as Cursor sends


def test_mcp_through_the_launcher(windows):
    command = settings(windows, ".claude.json")["mcpServers"]["ck"]["command"]
    text = "Déploiements passent par la préproduction"

    async def use():
        server = StdioServerParameters(command=command, env=windows.env, cwd=windows.project)
        async with asyncio.timeout(120), Client(server) as client:
            assert "recall" in {tool.name for tool in (await client.list_tools()).tools}
            assert not (await client.call_tool("remember", {"text": text})).is_error
            return (await client.call_tool("recall", {"query": "déploiements préproduction"})).content[0].text

    assert text in asyncio.run(use())


def test_after_a_kill_a_hook_serves_the_digest_and_starts_a_daemon_that_has_lost_nothing(windows):
    windows.remember("Never log card numbers", kind="hard_constraint")
    until(lambda: "card numbers" in "".join(digests(windows)))
    windows.remember("Refunds are idempotent")
    windows.kill()
    until(lambda: "Never log card numbers" in context(windows, "SessionStart", source="startup"))
    until(lambda: windows.hook("Stop") or windows.attempt("ping").returncode == 0, 120)
    assert "Refunds are idempotent" in windows.recall("refunds")
    assert "daemon absent" in windows.log()


def digests(windows):
    try:
        return [path.read_text("utf-8") for path in windows.state.glob("digests/*.md")]
    except OSError:  # it is being replaced
        return []


def test_forget_leaves_nothing_and_a_backup_restores(windows):
    backup = windows.root / "node.tar"
    kept = windows.remember("Carts expire after a week")
    gone = windows.remember("The vendor is called zanzibarquux")
    windows.call("gc")
    windows.run("backup", backup)
    windows.run("forget", gone, "--yes")
    windows.stop()
    assert windows.files_holding("zanzibarquux") == []
    windows.run("restore", backup, "--yes")
    held = {thought["id"] for thought in windows.thoughts().values()}
    assert kept in held and gone not in held


def test_start_at_login_and_uninstall(windows):
    if login.registered():
        pytest.skip("this user's own node starts at login")
    before = windows.call("status")["pid"]
    try:
        launcher = windows.json("service", "install")["file"]
        assert str(login.registered()) == launcher
        status = windows.json("ping") and windows.call("status")
        assert status["pid"] != before and status["name"] == windows.name
        windows.run("uninstall")
        assert login.registered() is None
    finally:
        login.unregister()
    assert [path for path in windows.user_home.rglob("*") if path.is_file() and path.suffix != ".jsonl"] == []


def test_the_demo(windows):
    shown = windows.json("demo")
    assert "queue" in shown["hits"][0]["text"] and shown["peers"][0]["in_sync"]
