"""What this version offers, by name. Running this file lists what is not pinned, to choose from at a release."""

import inspect
import json
import sys
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

sys.path.append(str(Path(__file__).parents[1]))

from ck_node import api
from ck_node.cli.parsing import load_commands
from ck_node.cli.table import COMMANDS
from ck_node.machine.settings import Settings
from ck_node.mcp import table as tools
from ck_node.operations import table
from ck_node.proto import entries_pb2, peers_pb2
from llm.conftest import scripted

PINNED = [Path(__file__).with_name(name) for name in ("surface.txt", "wire.txt")]
KEYED_BY_DATA = ("details", "days", "today")
RULE = "Never log card numbers, not even in debug builds."


def pinned():
    """Pairs of a part and one of its names."""
    rows = (line.partition(": ") for path in PINNED for line in path.read_text().splitlines())
    return {(part, name) for part, _, names in rows for name in names.split()}


def _parameters(function):
    """By name, and with their places, since a caller may leave the names out."""
    given = list(inspect.signature(function).parameters.values())[1:]
    return [word for place, one in enumerate(given) for word in (one.name, f"{place}:{one.name}")]


def _fields(messages):
    for message in messages:
        for one in message.fields:
            kind = one.message_type.name if one.message_type else one.type
            yield f"message {message.full_name}", f"{one.number}:{one.name}:{kind}{'*' * one.is_repeated}"
        yield from _fields(message.nested_types)


def declared():
    load_commands()
    for name, command in COMMANDS.items():
        yield "commands", name.replace(" ", "/")
        for names, options in command.arguments:
            for word in (*(one for one in names if one.startswith("-")), *options.get("choices", ())):
                yield f"command {name}", word
    for name, method in inspect.getmembers(api.Client, inspect.isfunction):
        yield "methods", name
        yield from ((f"method {name}", one) for one in _parameters(method))
    for name, tool in tools.load().items():
        yield "tools", name
        yield from ((f"tool {name}", one.name) for one in tool.parameters)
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


def check_type(value, kind, where):
    """mypy cannot see what came through an `Any`, such as a stored row."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType or (origin and type(None) in parts):
        for part in parts[:-1]:
            with suppress(AssertionError):
                return check_type(value, part, where)
        return check_type(value, parts[-1], where)
    if is_typeddict(kind):
        hints = get_type_hints(kind)
        assert isinstance(value, dict) and kind.__required_keys__ <= value.keys() <= hints.keys(), (where, kind, value)
        for key, item in value.items():
            check_type(item, hints[key], f"{where}.{key}")
    elif kind is not Any:
        assert isinstance(value, (int, float) if kind is float else origin or kind), (where, kind, value)
        for item in value.values() if origin is dict else value if origin else ():
            check_type(item, parts[-1], where)


@contextmanager
def _llm(member, answer):
    with scripted(None) as server:
        server.script = lambda _: answer
        member.configure(llm_url=f"{server.url}/v1", llm_model="scripted", llm_distil=False)
        yield
        member.configure(llm_url="")


def answered(ana, ben):
    """The JSON fields that a short working life brings out. Each result must be of its declared type."""
    found = set()

    def call(operation, one=ana, /, **arguments):
        sent = []
        result = table.perform(table.Call(one.node, one.clone, emit=sent.append), operation, arguments)
        check_type(json.loads(json.dumps(result)), table.OPERATIONS[operation].signature.return_annotation, operation)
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
    call(
        "edit_apply", open_edit=opened["open_edit"], agreed=call("edit_apply", open_edit=opened["open_edit"])["summary"]
    )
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
    return found


if __name__ == "__main__":
    for part, name in sorted(set(declared()) - pinned()):
        print(f"{part}: {name}")
