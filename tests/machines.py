"""Machines for tests: each has its own CK_HOME, home folder and clone, and a real daemon on loopback."""

import json
import os
import re
import signal
import stat
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import zstandard

from ck_node.machine.client import Connection
from ck_node.machine.home import Home

REMOTE = "https://example.com/acme/shop.git"
HF_HOME = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
COMMAND = [sys.executable, "-m", "ck_node.cli.main"]


class Machine:
    """`run` and `json` go through the command line. `call` goes straight to the socket, which is quicker."""

    def __init__(self, root, name="a", person="ana", remote=REMOTE, prefix=(), **settings):
        self.root, self.name, self.prefix = root, name, list(prefix)
        self.state, self.project, self.user_home = root / "state", root / "shop", root / "home"
        self.user_home.mkdir(parents=True)
        foreign = (
            "CK_",
            "CLAUDE",
            "CODEX",
            "COPILOT",
            "CURSOR",
            "GEMINI",
            "OPENCODE",
            "XDG_",
            "GIT_",
        )  # or a real agent's
        foreign += ("PYTHONDONTWRITEBYTECODE",)  # compiling anew is a third of a daemon's start
        settings = {"listen": "127.0.0.1:0", "discovery": "off", "name": name, "person": person} | settings
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(foreign)}
        self.env |= {"HOME": str(self.user_home), "CK_HOME": str(self.state), "HF_HOME": HF_HOME}
        self.env |= {f"CK_{key.upper()}": str(value) for key, value in settings.items()}
        self.project.mkdir()
        self.git("init", "-q", "-b", "main")
        if remote:
            self.git("remote", "add", "origin", remote)

    def git(self, *words, cwd=None):
        command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", *map(str, words)]
        done = subprocess.run(
            command, cwd=cwd or self.project, env=self.env, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def attempt(self, *words, stdin="", cwd=None):
        command = [*self.prefix, *COMMAND, *map(str, words)]
        return subprocess.run(
            command, cwd=cwd or self.project, env=self.env, input=stdin, text=True, capture_output=True, timeout=600
        )

    def run(self, *words, **options):
        done = self.attempt(*words, **options)
        assert done.returncode == 0, f"{words}: {done.stderr}\n{self.log()}"
        return done.stdout

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options))

    def fails(self, *words, **options):
        """The one line that a failing command prints."""
        done = self.attempt(*words, **options)
        assert done.returncode != 0, done.stdout
        assert done.stderr.count("\n") == 1 and "internal error" not in done.stderr, done.stderr + self.log()
        return done.stderr

    def connection(self, **caller):
        connection = Connection(caller.pop("cwd", self.project), Home(self.state), **caller)
        if not connection.running():
            self.run("status")  # so that the daemon starts with this machine's environment, not the test's
        return connection

    def call(self, operation, /, **arguments):
        return self.connection().call(operation, **arguments)

    def remember(self, text, **arguments):
        return self.call("remember", text=text, **arguments)["id"]

    def recall(self, query, **arguments):
        return [hit["text"] for hit in self.call("recall", query=query, **arguments)["hits"]]

    def export(self):
        rows, connection = [], self.connection()
        connection.on_rows = rows.extend
        connection.call("export")
        return rows

    def thoughts(self):
        """By text."""
        return {row["text"]: row for row in self.export() if row["type"] == "thought"}

    def load(self, rows):
        path = self.root / "import.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return self.call("import", file=str(path))

    def hook(self, event, agent="claude", **payload):
        """The `hookSpecificOutput` that an agent would get; empty if the hook prints nothing."""
        payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(self.project)} | payload
        printed = self.run("hook", agent, stdin=json.dumps(payload))
        return json.loads(printed)["hookSpecificOutput"] if printed else {}

    def transcript(self, turns, conversation="s1", at=None):
        """Append turns to a transcript where Claude Code would keep it."""
        path = self.user_home / ".claude/projects/shop" / f"{conversation}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        return append_turns(path, self.project, turns, at)

    def files_holding(self, marker):
        return files_holding(self.state, marker)

    def log(self):
        path = self.state / "logs/daemon.log"
        return path.read_text()[-4000:] if path.exists() else ""

    def kill(self):
        connection = self.connection()
        os.kill(connection.call("status")["pid"], signal.SIGKILL)
        until(lambda: not connection.running())

    def stop(self):
        Connection(self.root, Home(self.state)).stop()


def append_turns(path, cwd, turns, at=None):
    """To a Claude Code transcript that is named after its conversation. The user's turn is first."""
    with path.open("a") as file:
        for index, text in enumerate(turns):
            role = "assistant" if index % 2 else "user"
            content = [{"type": "text", "text": text}] if index % 2 else text
            when = datetime.fromtimestamp((at or time.time()) + index / 1000, UTC).isoformat()
            record = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": path.stem, "cwd": str(cwd)}
            print(json.dumps(record | {"timestamp": when, "message": {"role": role, "content": content}}), file=file)
    return path


def files_holding(folder, marker):
    """The files in which a marker can be read. If one goes during the search, its text may have moved: look again."""
    while True:
        paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
        with suppress(FileNotFoundError):
            regular = (path for path in paths if stat.S_ISREG(path.lstat().st_mode))
            return [path for path in regular if marker.lower().encode() in readable(path).lower()]


def readable(path):
    """A file's bytes, and its zstd blocks unpacked: the store's entries and cold tier would hide any marker."""
    parts = [data := path.read_bytes()]
    for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with suppress(zstandard.ZstdError):
            parts.append(zstandard.ZstdDecompressor().decompressobj().decompress(data[frame.start() :]))
    return b"\n".join(parts)


def until(holds, seconds=60):
    """Wait for something that must come. The limit only ends a hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
