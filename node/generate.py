"""Writes what follows from the operations' declarations, for the clients that cannot afford to import them."""

import inspect
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, get_args, get_origin

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCRequest, JSONRPCResponse
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from ck_node.cli.table import DECLARED
from ck_node.machine.home import Home
from ck_node.mcp import relay
from ck_node.operations import table

PACKAGE = Path(__file__).parent / "ck_node"
LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
METHODS = '''\
# Written by node/generate.py from the operations. Do not edit.
# mypy: disable-error-code="empty-body"
"""Each operation's signature, as a method. `Client` gives them their bodies."""

from collections.abc import Sequence

from ck_node import results


class Methods:
'''


def methods() -> str:
    written = []
    for name, operation in sorted(table.load().items()):
        if name not in ("export", "stop"):  # the client has more to do for these
            signature = re.sub(r"\b(ck_node|collections\.abc)\.", "", str(operation.signature))[1:]
            head = f"    def {operation.run.__name__}(self{', ' * (signature[0] != ')')}{signature}:"
            doc = inspect.getdoc(operation.run)
            summary = doc and " ".join(doc.partition("\n\n")[0].split())
            written.append(f'{head}\n        """{summary}"""\n' if doc else f"{head} ...\n")
    return METHODS + "".join(written)


def _flag(parameter: inspect.Parameter) -> tuple[str, dict]:
    """What `add_argument` takes, from a spelling such as `--all`, `--kind K`, `ID`, or `QUERY...` for several words."""
    kind, spelling, *described = get_args(parameter.annotation)
    default, is_list = parameter.default, get_origin(kind) is not None
    options = {} if default is parameter.empty else {"default": default}
    if described:
        options["help"] = described[0] + f" ({default})" * (kind is int)
    if kind is int:
        options["type"] = "int"
    if spelling.endswith("..."):
        return parameter.name, options | {"metavar": spelling.removesuffix("..."), "nargs": "+", "action": "words"}
    if not spelling.startswith("-"):
        several = {"nargs": "*" if is_list else "?"} if "default" in options else {}
        return parameter.name, options | {"metavar": spelling} | several
    name, _, value = spelling.partition(" ")
    options["dest"] = parameter.name
    if kind is bool:
        return name, options | {"action": "store_false" if default else "store_true"}
    return name, options | {"metavar": value} | ({"action": "append"} if is_list else {})


def flags() -> str:
    """One line for each operation that spells some of its arguments for the command line."""
    rows = []
    for name, operation in sorted(table.load().items()):
        parameters = inspect.signature(operation.run).parameters.values()
        if spelt := dict(_flag(one) for one in parameters if get_origin(one.annotation) is Annotated):
            rows.append(f'"{name}": {json.dumps(spelt)}')
    return "{\n" + ",\n".join(rows) + "\n}\n"


def opening_requests(version: str) -> list[dict]:
    if version in MODERN_PROTOCOL_VERSIONS:
        stamped = {"_meta": {relay.VERSION_KEY: version, "io.modelcontextprotocol/clientCapabilities": {}}}
        asked = dict.fromkeys(("server/discover", *LISTS), stamped)
    else:
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "any", "version": "1"}}
        asked = {"initialize": hello} | {method: {} for method in LISTS}
    return [{"jsonrpc": "2.0", "id": method, "method": method, "params": params} for method, params in asked.items()]


def opening() -> str:
    """What the MCP library's server answers to a client's first requests, in each version of the protocol."""
    from ck_node.mcp.server import build  # only now, since it imports the methods that are written first

    server, versions = build(Path(), Home())._lowlevel_server, defaultdict(list)

    async def record(version: str) -> None:
        (ask, asked), (answer, answers) = (anyio.create_memory_object_stream() for _ in range(2))
        async with anyio.create_task_group() as tasks, ask:
            tasks.start_soon(server.run, asked, answer, server.create_initialization_options())
            for request in opening_requests(version):
                await ask.send(SessionMessage(JSONRPCRequest(**request)))
                reply = (await answers.receive()).message
                assert isinstance(reply, JSONRPCResponse), reply
                versions[request["method"], json.dumps(reply.result)].append(version)

    for version in KNOWN_PROTOCOL_VERSIONS:
        anyio.run(record, version)
    rows = (
        {"method": method, "versions": some, "result": json.loads(result)}
        for (method, result), some in versions.items()
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


GENERATED = {PACKAGE / "api/methods.py": methods, DECLARED: flags, relay.RECORDED: opening}

if __name__ == "__main__":
    for path, write in GENERATED.items():
        path.write_text(write())
