"""Talking to a machine as agents do: through hooks, and through the official MCP client."""

import json
import socket
from contextlib import asynccontextmanager

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from ck_node.machine import system
from ck_node.machine.home import Home
from machines import COMMAND


def hook(machine, event, conversation="s1", agent="claude", **payload):
    """As `Machine.hook`, but straight to the socket: no deadline can pass on a busy machine."""
    machine.connection()
    session = f"{machine.project.parent.name}-{conversation}"
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(machine.project)} | payload
    with system.connect(Home(machine.state)) as connection, connection.makefile("rb") as reply:
        connection.sendall(f"hook {agent}\n{json.dumps(payload)}".encode())
        connection.shutdown(socket.SHUT_WR)
        body = reply.read().partition(b"\n")[2]
    return json.loads(body)["hookSpecificOutput"] if body else {}


def context(machine, event, conversation="s1", **payload):
    return hook(machine, event, conversation, **payload).get("additionalContext", "")


class Tools:
    def __init__(self, client):
        self.client = client

    async def __call__(self, name, error=False, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert bool(result.is_error) == error, result
        return result.content[0].text


@asynccontextmanager
async def connected(server, name="cursor"):
    async with Client(server, client_info=Implementation(name=name, version="1")) as client:
        yield Tools(client)


def over_stdio(machine, scenario, name="cursor"):
    """Run `await scenario(tools)` against `ck-node mcp`."""

    async def run():
        command = StdioServerParameters(
            command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=machine.env, cwd=machine.project
        )
        async with connected(command, name) as tools:
            return await scenario(tools)

    return anyio.run(run)
