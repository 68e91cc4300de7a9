"""The MCP server, through the official client."""

import json
import subprocess
import sys
import urllib.error
import urllib.request

import anyio
import pytest

from agents.talking import connected, context, hook, over_stdio
from ck_extraction.dialogue import BLOCK_CLOSE, BLOCK_OPEN
from ck_node.agents.lines import ids_in
from ck_node.machine.home import Home
from ck_node.mcp.server import build
from machines import COMMAND, until

LEDGER = "We decided to use PostgreSQL for the order ledger."


def in_process(machine, scenario, name="cursor"):
    async def run():
        async with connected(build(machine.project, Home(machine.state)), name) as tools:
            await scenario(tools)

    anyio.run(run)


def test_every_tool_answers_inside_a_block(node):
    (node.project / "tax.py").write_text("def rate(region):\n    return 1\n")
    (node.project / "cart.py").write_text("from tax import rate\n")

    async def scenario(tools):
        hints = {tool.name: tool.annotations.read_only_hint for tool in (await tools.client.list_tools()).tools}
        assert all(hints[name] for name in ("recall", "why", "find_related", "skeleton", "peers", "get_session_state"))
        assert not any(hints[name] for name in ("remember", "link", "archive"))
        listed = (await tools.client.list_tools()).tools
        destructive = {tool.name for tool in listed if tool.annotations.destructive_hint}
        assert {"remember", "archive", "checkpoint"} <= destructive and not {"recall", "link"} & destructive
        assert "recall" in tools.client.instructions

        (ledger,) = ids_in(await tools("remember", text=LEDGER, why="it needs row locks", instead="MongoDB"))
        (zone,) = ids_in(await tools("remember", text="Rates are audited.", kind="danger_zone", files=["tax.py"]))
        found = await tools("recall", query="order ledger")
        assert found.startswith(BLOCK_OPEN) and found.endswith(BLOCK_CLOSE)
        assert f"[{ledger} ana's agent, just now, decision] {LEDGER} (because: it needs row locks)" in found
        assert "holds nothing" in await tools("recall", query="volcano eruptions")
        await tools("link", source=ledger, target=zone, relation="because")
        story = await tools("why", id=ledger)
        assert "in cursor" in story and "Rates are audited." in story
        assert ids_in(await tools("find_related", thought=ledger)) == [ledger, zone]
        assert zone in ids_in(await tools("why", id="tax.py:1"))
        near = await tools("find_related", file="cart.py")
        assert ids_in(near) == [zone] and "Related files: tax.py" in near
        assert "| 1-2 def rate(region)" in await tools("skeleton", path="tax.py")
        assert "n1 --> n0" in await tools("skeleton", diagram=True)
        assert "no peers" in await tools("peers")
        await tools("archive", id=zone)
        assert ids_in(await tools("get_session_state")) == [ledger]

        assert "no file or folder" in await tools("skeleton", error=True, path="../..")
        assert "empty" in await tools("remember", error=True, text=" ")
        await tools("remember", error=True, text="Share this.", audience="team")

    in_process(node, scenario)
    assert node.run("skeleton").startswith("tax.py: rate()") and node.run("diagram").startswith("flowchart")


def test_a_write_belongs_to_the_conversation_that_the_hooks_last_saw(node, monkeypatch):
    def conversation_of(text, client):
        async def scenario(tools):
            await tools("remember", text=text)

        in_process(node, scenario, client)
        return node.call("why", thought=text)["conversation"].rpartition("-")[2]

    context(node, "SessionStart", "open", agent="opencode")
    assert conversation_of("Thumbnails are resized nightly.", "opencode") == "open"
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", f"{node.project.parent.name}-old")
    hook(node, "SessionEnd", "old", reason="clear")
    context(node, "SessionStart", "new", source="clear")
    context(node, "SessionStart", "parallel", source="startup")
    assert conversation_of(LEDGER, "claude-code") == "new"


def test_the_server_imports_nothing_heavy():
    code = "import sys, ck_node.cli.parsing as m, ck_node.mcp.server as s; m.load_commands(); s.build('.', s.Home())"
    heavy = "{'faiss', 'onnxruntime', 'grpc', 'numpy', 'rocksdict', 'tantivy'}"
    subprocess.run([sys.executable, "-c", f"{code}; assert not {heavy} & set(sys.modules)"], check=True)


@pytest.mark.slow
def test_http_needs_the_token_and_a_loopback_origin(node):
    node.remember(LEDGER)
    command = [*COMMAND, "mcp", "--http", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=node.project, env=node.env, stdout=subprocess.PIPE) as server:
        try:
            served = json.loads(server.stdout.readline())
            bearer = {"Authorization": f"Bearer {served['token']}"}
            assert served["url"].startswith("http://127.0.0.1:")
            for headers, status in (
                ({}, 401),
                ({"Authorization": "Bearer é"}, 401),
                (bearer | {"Origin": "null"}, 403),
            ):
                request = urllib.request.Request(served["url"], b"{}", headers | {"Content-Type": "application/json"})
                with pytest.raises(urllib.error.HTTPError, match=str(status)):
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)
            assert LEDGER in anyio.run(recall_over_http, served["url"], bearer)
            assert "--port" in node.fails("mcp", "--http", "--port", served["url"].split(":")[2].removesuffix("/mcp"))
        finally:
            server.terminate()


async def recall_over_http(url, headers):
    from mcp.client.streamable_http import streamable_http_client
    from mcp.shared._httpx_utils import create_mcp_http_client

    async with (
        create_mcp_http_client(headers) as http,
        connected(streamable_http_client(url, http_client=http)) as tools,
    ):
        return await tools("recall", query="order ledger")


@pytest.mark.slow
def test_what_one_node_settles_reaches_an_agent_on_another(machine):
    a, b = machine("a"), machine("b", person="ben")
    a.run("team", "create", "shop")
    b.run("join", a.json("invite", "--team", "shop")["token"])
    a.run("share", "shop")
    old = a.remember("We decided to keep the order ledger in a spreadsheet.")
    until(lambda: b.recall("order ledger"))
    assert "## Settled by teammates since last time\n" in context(b, "SessionStart", "first")
    assert "## Decisions\n" in context(b, "SessionStart", "second")

    a.remember(LEDGER, replaces=[old])
    until(lambda: b.recall("order ledger") == [LEDGER])
    news = context(b, "UserPromptSubmit", "second", prompt="Good morning")
    assert f"ana from team shop, just now, decision] {LEDGER}" in news and f"No longer current: {old[:8]} (We " in news
    assert context(b, "UserPromptSubmit", "second", prompt="Good morning") == ""

    async def scenario(tools):
        return await tools("recall", query="order ledger"), await tools("peers")

    found, peers = over_stdio(b, scenario)
    assert LEDGER in found and "Peer a of ana: online" in peers
    assert {"name": "peer a", "state": "ok"}.items() <= named(b.json("doctor"), "peer a").items()


def named(report, name):
    return next(check for check in report["checks"] if check["name"] == name)
