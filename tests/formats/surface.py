"""The public surface, by name. Running this file adds what is new to surface.txt, and removes nothing."""

import inspect
import json
import os
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from ck_node import api
from ck_node.cli.parsing import load_commands
from ck_node.cli.table import COMMANDS
from ck_node.mcp import table as tools
from ck_node.operations import table
from ck_node.proto import entries_pb2, peers_pb2
from ck_node.settings import Settings
from federation.cluster import Member
from llm.conftest import scripted

PINNED = Path(__file__).with_name("surface.txt")
KEYED_BY_DATA = ("details", "days", "today")
RULE = "Never log card numbers, not even in debug builds."


def pinned():
    """Pairs of a part and one of its names."""
    rows = (line.partition(": ") for line in PINNED.read_text().splitlines())
    return {(part, name) for part, _, names in rows for name in names.split()}


def _parameters(function):
    """With their places, since a caller may leave the names out."""
    given = list(inspect.signature(function).parameters.values())[1:]
    return [f"{place}:{one.name}" for place, one in enumerate(given)]


def _fields(messages):
    for message in messages:
        for one in message.fields:
            kind = one.message_type.name if one.message_type else one.type
            yield f"message {message.full_name}", f"{one.number}:{one.name}:{kind}{'*' * one.is_repeated}"
        yield from _fields(message.nested_types)


def declared():
    load_commands()
    table.load()
    for name, command in COMMANDS.items():
        yield "commands", name.replace(" ", "/")
        for names, options in command.arguments:
            for word in (*(one for one in names if one.startswith("-")), *options.get("choices", ())):
                yield f"command {name}", word
    for name, (function, _) in table._OPERATIONS.items():
        yield "operations", name
        yield from ((f"operation {name}", one) for one in _parameters(function))
    for name, tool in tools.load().items():
        yield "tools", name
        yield from ((f"tool {name}", one.partition(":")[2]) for one in _parameters(tool.run))
    yield from (("settings", one.name) for one in fields(Settings))
    yield from (("api", name) for name in api.__all__)
    for module in (entries_pb2, peers_pb2):
        yield from _fields(module.DESCRIPTOR.message_types_by_name.values())
    yield from (("calls", one.full_name) for one in peers_pb2.DESCRIPTOR.services_by_name["Peers"].methods)


def _keys(part, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(part, item)
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield part, key
        yield from () if key in KEYED_BY_DATA else _keys(f"{part}.{key}", inner)


@contextmanager
def _llm(member, answer):
    with scripted(None) as server:
        server.script = lambda _: answer
        member.configure(llm_url=f"{server.url}/v1", llm_model="scripted", llm_distil=False)
        yield
        member.configure(llm_url="")


def answered(ana, ben):
    """The JSON fields that a short working life brings out, and the metrics."""
    found = set()

    def call(operation, one=ana, /, **arguments):
        sent = []
        result = table.perform(table.Call(one.node, one.clone, emit=sent.append), operation, arguments)
        found.update(_keys(f"json {operation}", [result, *(part for part in sent if "rows" in part)]))
        return result

    (ana.clone / "cart.py").write_text("def total(): ...\n")
    (notes := ana.clone / "notes.txt").write_text("Shards move on Mondays\n")
    usage = {"usage": {"input_tokens": 9}}
    turns = [("user", RULE, {}), ("assistant", "Let me check the flamingo file.", usage)]
    rows = (
        {"type": role, "sessionId": "s1", "timestamp": "2026-03-01T00:00:00Z", "message": {"content": text} | more}
        for role, text, more in turns
    )
    (transcript := ana.clone / "s1.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    call("init")
    key = call("team_create", name="acme")["recovery_key"]
    call("join", ben, token=call("invite", team="acme")["token"])
    old = call("remember", text="Sessions live in Redis", why="it was running")["id"]
    new = call("remember", text="Sessions live in Postgres", why="it locks rows", files=["cart.py"], replaces=[old])[
        "id"
    ]
    rival = call("remember", text="Cookies hold everything")["id"]
    call("link", source=new, target=rival, relation="contradicts")
    call("pin", thought=new)
    call("share", team="acme", existing=True)
    ana.configure(review=True)
    call("capture", files=[str(transcript)], dry_run=True)
    call("capture", files=[str(transcript)])
    call("import", file=str(notes))
    call("checkpoint", summary="Halfway", tasks={"Quote commas": "open"}, to="s1")
    call("claim_record", text="Totals exist", file="cart.py", symbol="total")
    call("skill_add", text="Tag, then upload.", name="release")
    call("skill_share", name="release", team="acme")
    ana.syncs_with(ben)
    for query in ("sessions", "flamingo"):
        call("recall", query=query)
    call("why", thought=new)
    call("find_related", file="cart.py")
    call("conversation", id="s1")
    call("log", query="halfway", tree=True)
    plain = "status show export conflicts review projects peers team_list skills claim_list claim_check start_block"
    for operation in f"{plain} skeleton path telemetry llm drop topics gc".split():
        call(operation)
    call("claim_record", text="The shell works", command="true")
    call("allow", command="true")
    call("ui")
    page = Path((opened := call("edit_open"))["path"])
    page.write_text(page.read_text().replace("## Facts", "## Facts\n- Typed in the editor"))
    call("edit_apply", sheet=opened["sheet"], agreed=call("edit_apply", sheet=opened["sheet"])["summary"])
    with _llm(ana, f"In Postgres [{new[:8]}]."):
        call("ask", question="sessions", hyde=True)
    call("review_settle", approve=True, everything=True)
    call("keep", thought=new)
    call("archive", thought=new)
    call("undo", thought=new)
    call("skill_remove", name="release")
    call("project_link", other="example.com/acme/old")
    call("backup", file=str(ana.clone / "backup.tar"))
    call("team_admin", who="ben")
    call("team_recover", key=key, admin="ben")
    call("revoke", node="ben", dry_run=True)
    call("forget", thought=rival)
    call("leave", ben)
    for operation in ("doctor", "unshare", "reset", "off"):
        call(operation)
    return found | {("metrics", metric.name) for metric in ana.node.metrics.collect()}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        ana, ben = (Member(Path(scratch, name), name, name) for name in ("ana", "ben"))
        try:
            surface = pinned() | set(declared()) | answered(ana, ben)
        finally:
            ana.stop(), ben.stop()
    parts = defaultdict(list)
    for part, name in sorted(surface):
        parts[part].append(name)
    PINNED.write_text("".join(f"{part}: {' '.join(names)}\n" for part, names in parts.items()))


if __name__ == "__main__":
    main()
