"""Coverage-guided fuzzing of what arrives on the daemon's socket, against a real node. Needs `pip install atheris`.

    python tests/fuzz/fuzz_requests.py -max_total_time=60

A request may be refused with a CkError; any other exception is a fault. Operations that listen, dial, run commands or
write outside the node are left out.
"""

import json
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import get_args, get_origin

import atheris

with atheris.instrument_imports(include=["ck_node", "ck_crdt"]):
    from ck_node.daemon.node import Node
    from ck_node.daemon.server import Server
    from ck_node.errors import CkError
    from ck_node.home import Home
    from ck_node.operations import table

    table.load()

LEFT_OUT = {"invite", "join", "ui", "backup", "stop", "allow", "off", "reset", "gc", "import", "capture", "init"}
OPERATIONS = sorted(table._OPERATIONS.keys() - LEFT_OUT)
WORDS = ["", "task", "dead_end", "local", "me", "because", "2026-03-31", "0001-01-01", "HEAD", "a.py", "*", "\ud800"]
EVENTS = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact"]
TOOLS = ["Read", "Edit", "Write", "Bash", "apply_patch"]
FIELDS = ["file_path", "command", "offset", "limit", "old_string", "new_string", "content"]


def value(given, kind, ids):
    if get_origin(kind) is dict:
        return {value(given, str, ids): value(given, str, ids)}
    if get_args(kind):
        inner = value(given, get_args(kind)[0], ids)
        return inner if type(None) in get_args(kind) else [inner]
    if kind is str:
        return given.PickValueInList(WORDS + ids) if given.ConsumeBool() else given.ConsumeUnicode(30)
    return {bool: given.ConsumeBool, float: given.ConsumeFloat}.get(kind, lambda: given.ConsumeInt(9))()


def request(node, folder, ids, data):
    given = atheris.FuzzedDataProvider(data)
    choice = given.ConsumeIntInRange(0, len(OPERATIONS) + 9)
    if choice > len(OPERATIONS):
        fields = {given.PickValueInList(FIELDS): value(given, given.PickValueInList([str, int]), ids) for _ in range(3)}
        payload = {"hook_event_name": given.PickValueInList(EVENTS), "cwd": str(folder), "tool_input": fields}
        payload |= {name: value(given, str, ids) for name in ("session_id", "prompt", "source")}
        return node.hook("claude", json.dumps(payload | {"tool_name": given.PickValueInList(TOOLS)}).encode())
    line = data
    if choice < len(OPERATIONS):
        parameters = list(table._OPERATIONS[OPERATIONS[choice]][1].parameters.values())[1:]
        chosen = [one for one in parameters if one.default is one.empty or given.ConsumeBool()]
        arguments = {one.name: value(given, one.annotation, ids) for one in chosen}
        line = json.dumps({"operation": OPERATIONS[choice], "arguments": arguments, "cwd": str(folder)}).encode()
    return json.dumps(Server(node, None)._perform(line, lambda _: None))


def main(folder):
    os.environ.update(HOME=str(folder), CK_ENCODER="/none", CK_DISCOVERY="off", CK_LISTEN="127.0.0.1:0")
    (home := Home(folder / "state")).create()
    (project := folder / "shop").mkdir()
    node = Node(home)
    table.perform(table.Call(node, project), "init", {})
    ids = [table.perform(table.Call(node, project), "remember", {"text": text})["id"] for text in ("One", "Two")]

    def target(data):
        with suppress(CkError):
            request(node, project, ids, data)

    atheris.Setup(sys.argv, target)
    atheris.Fuzz()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
