"""`ck-node mcp` answers a client's opening by itself, exactly as the library's server would, and relays the rest."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

from agents.talking import over_stdio
from machines import COMMAND

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "codex-mcp-client", "version": "1"},
}
STAMP = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


@contextmanager
def speaking(machine, command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, **pipes) as process:

        def ask(method, params=None, line=None):
            message = {"jsonrpc": "2.0", "method": method} | ({} if params is None else {"params": params})
            is_request = not method.startswith("notifications/")
            print(line or json.dumps(message | ({"id": 0} if is_request else {})), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline()) if is_request else None

        yield ask
        process.stdin.close()
        assert (process.stdout.read(), process.wait()) == ("", 0)


@pytest.mark.parametrize(
    "script",
    [
        [
            ("initialize", HELLO),
            ("notifications/initialized",),
            ("tools/list",),
            ("prompts/list", {"_meta": {"progressToken": 1}}),
            ("tools/list", {"_meta": STAMP}),
            ("notifications/malformed", None, "[1]"),  # which gets no answer
            ("malformed", None, '{"jsonrpc": "2.0", "id": 0, "method": "tools/list", "params": 3}'),
            ("tools/call", {"name": "absent"}),
            ("resources/list", {}),
        ],
        [
            ("server/discover", {"_meta": STAMP}),
            ("tools/list", {"_meta": STAMP}),
            ("tools/list",),
            ("initialize", HELLO),
        ],
        [("tools/list",), ("initialize", HELLO | {"protocolVersion": "2099-01-01"}), ("tools/list",)],
    ],
    ids=["handshake", "stamped", "unforeseen"],
)
@pytest.mark.slow
def test_a_client_cannot_tell_the_relay_from_the_library(machine, script):
    one, heard = machine(init=False), []
    for command in ([*COMMAND, "mcp"], [sys.executable, "-m", "ck_node.mcp", one.project]):
        with speaking(one, command) as ask:
            heard.append([ask(*step) for step in script])
    assert heard[0] == heard[1] and "get_session_state" in str(heard[0])
    assert not one.state.exists()  # no daemon was started


def test_the_tools_are_listed_without_the_library(machine, tmp_path):
    one = machine(init=False)
    (tmp_path / "mcp.py").write_text("import time; time.sleep(600)")  # it never finishes loading
    one.env["PYTHONPATH"] = str(tmp_path)
    with speaking(one, [*COMMAND, "mcp"]) as ask:
        ask("initialize", HELLO), ask("notifications/initialized")
        assert "recall" in [tool["name"] for tool in ask("tools/list")["result"]["tools"]]
        assert ask("prompts/list")["result"] == {"prompts": []}


@pytest.mark.slow
def test_a_call_starts_the_daemon_again_and_comes_from_the_client_that_opened(node):
    async def scenario(tools):
        await tools("remember", text="Thumbnails are resized nightly.")
        node.stop()
        return await tools("why", id="thumbnails")

    assert "in codex" in over_stdio(node, scenario, "codex-mcp-client")
    with speaking(node, [*COMMAND, "mcp"]) as ask:
        ask("initialize", HELLO), ask("notifications/initialized")
        ask("tools/call", {"name": "remember", "arguments": {"text": "Invoices have no gaps."}})
    assert node.call("why", thought="invoices")["agent"] == "codex"
