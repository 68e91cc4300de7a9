"""These run on Windows, and under Wine through `test_under_wine.py`."""

import json
import os
import subprocess
import sys

import pytest

from machines import COMMAND, Machine, until

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]


class WindowsMachine(Machine):
    """Its paths hold a space, a quote and letters outside the ANSI code page. It needs no git, which Wine lacks."""

    def __init__(self, root):
        super().__init__(root / "Zoë O'Neil 太郎", project_identity="example.com/acme/shop")
        self.env |= {"USERPROFILE": str(self.user_home)}
        (self.project / ".git").mkdir()
        (self.project / ".git/HEAD").write_text("ref: refs/heads/main\n")

    def git(self, *words):
        pass

    def attempt(self, *words, stdin="", program=COMMAND):
        options = {"cwd": self.project, "env": self.env, "capture_output": True, "timeout": 120}
        return subprocess.run([*program, *map(str, words)], input=stdin, encoding="utf-8", **options)

    def hook(self, event, **payload):
        """Through the launcher, as Claude Code calls it."""
        payload = {"hook_event_name": event, "session_id": os.urandom(8).hex(), "cwd": str(self.project)} | payload
        printed = self.run("claude", program=[self.state / "bin/ck-hook.exe"], stdin=json.dumps(payload))
        return json.loads(printed)["hookSpecificOutput"] if printed else {}

    def kill(self):
        connection = self.connection()
        os.kill(connection.call("status")["pid"], 9)
        until(lambda: not connection.running())

    def log(self):
        return "".join(path.read_text("utf-8")[-3000:] for path in self.state.glob("logs/*.log"))


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    """Opted in, with every agent wired."""
    from ck_node.agents.adapters import AGENTS

    one = WindowsMachine(tmp_path_factory.mktemp("windows"))
    one.run("init", *(f"--agent={agent}" for agent in AGENTS))
    yield one
    one.stop()
