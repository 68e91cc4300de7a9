"""Coverage-guided fuzzing of what arrives on the daemon's socket, against a real node. Needs `pip install atheris`.

    python tests/fuzz/fuzz_requests.py call|hook|export [CORPUS] -max_total_time=60

`export` is the import of an export's rows. A request may be refused with a CkError. Any other exception is a fault,
even one that is only logged. TMPDIR=/dev/shm spares it the syncs to disk.
"""

import json
import logging
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import get_args, get_origin
from unittest.mock import patch

import atheris
from harness import fuzz, json_mutations, lines, rows_of

with atheris.instrument_imports(include=["ck_node", "ck_crdt"]):
    from ck_node.assembly.node import Node
    from ck_node.daemon.server import Server
    from ck_node.machine import git
    from ck_node.machine.errors import CkError
    from ck_node.machine.home import Home
    from ck_node.memory.exporting import export
    from ck_node.operations import table

    table.load()

# These listen, dial, run commands, read or write outside the node, or end the project for every later request.
LEFT_OUT = {"invite", "join", "team_create", "ui", "allow", "backup", "import", "capture", "doctor"}
LEFT_OUT |= {"stop", "off", "reset", "gc", "init"}
RESET_EVERY = 500  # inputs: a store that only grew would slow the run
TOOLS = {
    "Read": {"file_path": "cart.py", "offset": 1, "limit": 5},
    "Edit": {"file_path": "cart.py", "old_string": "pass", "new_string": "import pickle"},
    "Write": {"file_path": "tax.py", "content": "A = 1"},
    "Bash": {"command": "cd app && A=1 sed -n '1,4p' cart.py > tax.py; git push -f origin main <<EOF\nx\nEOF"},
    "apply_patch": {"command": "*** Begin Patch\n*** Update File: tax.py\n@@\n-A = 1\n+A = 2\n*** End Patch"},
}


class Faults(logging.Handler):
    """Hooks and workers log an exception and go on."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def emit(self, record):
        self.seen += [record.exc_info[1]] if record.exc_info else []


class Served:
    def __init__(self, folder):
        os.environ.update(HOME=str(folder), CK_ENCODER="/none", CK_DISCOVERY="off", CK_LISTEN="127.0.0.1:0")
        git.attempt = lambda *_: None  # as where git is not installed: a process costs more than most requests
        (home := Home(folder / "state")).create()
        self.folder, self.node, self.faults, self.inputs = folder / "shop", Node(home), Faults(), 0
        self.folder.mkdir()
        (self.folder / "cart.py").write_text("def total():\n    pass\n" * 9)
        logging.basicConfig(handlers=[self.faults])
        self.node.transcripts.worker.start()  # a checkpoint waits for it
        self.left_out = {name: table.OPERATIONS.pop(name) for name in LEFT_OUT}
        self.do("init")
        self.fill()

    def do(self, operation, /, **arguments):
        with patch.dict(table.OPERATIONS, self.left_out):
            return table.perform(table.Call(self.node, self.folder), operation, arguments)

    def fill(self):
        old = self.do("remember", text="Sessions live in Redis", why="it was running")["id"]
        new = self.do("remember", text="Sessions live in Postgres", replaces=[old], files=["cart.py"])["id"]
        rule = self.do("remember", text="Never use pickle or force-push to main.", kind="hard_constraint")["id"]
        self.do("remember", text="Rates are audited.", kind="danger_zone", files=["tax.py"])
        self.do("link", source=new, target=rule, relation="contradicts")
        self.do("pin", thought=new)
        self.hook(lines([{"hook_event_name": "SessionStart", "session_id": "s1"}]))
        self.do("checkpoint", summary="Halfway", tasks={"Quote commas": "open"}, to="s1")
        self.do("skill_add", text="Tag, then upload.", name="release")
        self.ids = old, new, rule

    def attempt(self, target, data):
        with suppress(CkError):
            target(data)
        if self.faults.seen:
            raise self.faults.seen[0]
        shutil.rmtree(self.node.home.root / "edits", ignore_errors=True)  # each open one is read at every forget
        self.inputs += 1
        if self.inputs % RESET_EVERY == 0:
            self.do("reset")
            self.fill()

    def call(self, data):
        json.dumps(Server(self.node, None)._perform(self._here(data), lambda _: None))

    def hook(self, data):
        self.node.hooks.answer("claude", self._here(data))

    def export(self, data):
        (self.folder / "export.jsonl").write_bytes(data)
        self.do("import", file="export.jsonl")

    def _here(self, data):
        """A request comes from the project's folder, and names no transcript outside it."""
        rows = rows_of(data)
        if not (rows and isinstance(rows[0], dict)):
            return data
        return lines(
            [{key: value for key, value in rows[0].items() if "transcript" not in key} | {"cwd": str(self.folder)}]
        )

    def call_samples(self):
        """Each operation with only what it needs, and then with each further argument."""
        old, new, rule = self.ids
        texts = {"thought": new, "source": new, "target": rule, "replaces": old, "missed": old, "name": "release"}
        texts |= {
            "kind": "task",
            "kinds": "decision",
            "audience": "local",
            "relation": "because",
            "other": "a.example/b",
        }
        texts |= dict.fromkeys(("as_of", "since", "until"), "2026-03-31") | {"expect": "1", "pattern": "pass"}
        texts |= dict.fromkeys(("file", "files", "path", "depends"), "cart.py") | {"tasks": "done", "symbol": "total"}
        texts |= dict.fromkeys(("conversation", "id", "to"), "s1")

        def value(name, kind):
            if parts := get_args(kind):
                inner = value(name, parts[0])
                return (
                    {"Quote commas": inner} if get_origin(kind) is dict else inner if type(None) in parts else [inner]
                )
            return {str: texts.get(name, "sessions live"), bool: True}.get(kind, 3)

        for name, operation in sorted(table.OPERATIONS.items()):
            given = list(operation.signature.parameters.values())
            needed = [one for one in given if one.default is one.empty]
            for chosen in (needed, given, *([*needed, one] for one in given if one not in needed)):
                arguments = {one.name: value(one.name, one.annotation) for one in chosen}
                yield lines([{"operation": name, "arguments": arguments, "agent": "", "conversation": "s1"}])

    def hook_samples(self):
        response = {"file": {"startLine": 1, "numLines": 5, "totalLines": 18}}
        events = [("SessionStart", {"source": source}) for source in ("startup", "compact", "resume", "clear")]
        events += [
            ("UserPromptSubmit", {"prompt": "Where do sessions live?", "context_window": {"context_window_size": 9}})
        ]
        events += [
            (name, {"reason": "clear", "agent_id": "7"}) for name in ("PreCompact", "SubagentStop", "SessionEnd")
        ]
        events += [("Stop", {"last_assistant_message": "Done."})]
        for tool, given in TOOLS.items():
            fields = {"tool_name": tool, "tool_input": given, "tool_response": response}
            events += [("PreToolUse", fields), ("PostToolUse", fields)]
        return (lines([{"hook_event_name": name, "session_id": "s1"} | fields]) for name, fields in events)

    def export_samples(self):
        return (lines([row]) for row in export(self.node.store, self.node.projects.at(self.folder).ids))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        served, name = Served(Path(scratch)), sys.argv.pop(1)
        target, samples = getattr(served, name), list(getattr(served, f"{name}_samples")())
        fuzz(lambda data: served.attempt(target, data), Path(scratch), samples, json_mutations(samples))
