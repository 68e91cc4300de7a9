"""Runs the real agents apart from the host: loopback only, an empty environment, a scratch home, a made-up key."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from patience.launchers import stretch_launchers
from patience.sitecustomize import LONG_SECONDS

COMMAND_SECONDS = 150
CLAUDE_TOOLS = "Read,Edit,Bash,Agent,mcp__ck"
HOOK_FILES = {  # with the units of a time limit in a second
    ".claude/settings.json": 1,
    ".codex/hooks.json": 1,
    ".copilot/hooks/ck-node.json": 1,
    ".gemini/settings.json": 1000,
}
IS_ROOT = os.geteuid() == 0
UNSHARE = ["unshare", "--net"] if IS_ROOT else ["unshare", "--net", "--map-root-user"]


def require(*agents):
    folder = os.environ.get("CK_TEST_CLIENTS")
    if not folder:
        pytest.skip("CK_TEST_CLIENTS is not set: install tests/clients/package.json and name its node_modules/.bin")
    for agent in agents:
        if not shutil.which(agent, path=folder):
            pytest.skip(f"{agent} is not in CK_TEST_CLIENTS")


def namespace_refusal():
    for program in ("unshare", "nsenter", "node", "git"):
        if not shutil.which(program):
            return f"{program} is not installed"
    probe = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    return f"cannot make a network namespace: {probe.stderr.strip()}" if probe.returncode else None


class Island:
    """A network namespace that holds the scripted model and every process of one test."""

    def __init__(self, folder):
        self.folder = folder
        command = [*UNSHARE, sys.executable, str(Path(__file__).with_name("scripted_model.py")), str(folder)]
        self.model = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=bare_environ())
        self.url = f"http://127.0.0.1:{int(self.model.stdout.readline())}"
        self.namespace = os.readlink(f"/proc/{self.model.pid}/ns/net")
        assert self.namespace != os.readlink("/proc/self/ns/net")
        as_user = [] if IS_ROOT else ["--user", "--preserve-credentials"]
        self.enter = [shutil.which("nsenter"), f"--target={self.model.pid}", "--net", *as_user]

    def script(self, moves):
        (self.folder / "moves.json").write_text(json.dumps(list(moves)))
        (self.folder / "requests.jsonl").write_text("")

    def requests(self):
        """The text of each request that the model has had since the script was set."""
        return (self.folder / "requests.jsonl").read_text().split("\n")[:-1]

    def close(self):
        """End what the test started, detached daemons included: exactly the processes in its namespace."""
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(entry / "ns/net") == self.namespace and int(entry.name) != self.model.pid:
                    os.kill(int(entry.name), signal.SIGKILL)
        self.model.communicate()


def bare_environ():
    tools = [str(Path(shutil.which(program)).parent) for program in ("node", "git", "unshare")]
    folders = [os.path.abspath(os.environ["CK_TEST_CLIENTS"]), *tools, "/usr/bin", "/bin"]
    return {"PATH": ":".join(dict.fromkeys(folders)), "LANG": "C.UTF-8", "SHELL": "/bin/bash"}


class Machine:
    """One user's home on the island, with a clone of the project and each agent pointed at the scripted model."""

    def __init__(self, island, name):
        self.island = island
        self.home = island.folder / name
        self.ck_home = self.home / ".ck-node"
        self.project = self.home / "shop"
        for folder in (self.project, self.home / "tmp"):
            folder.mkdir(parents=True)
        self.environ = bare_environ() | {
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "CK_HOME": str(self.ck_home),
            "PYTHONPATH": os.environ["PYTHONPATH"],  # tests/patience
            "CK_LISTEN": "127.0.0.1:0",
            "CK_DISCOVERY": "off",
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "ANTHROPIC_BASE_URL": island.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "GOOGLE_GEMINI_BASE_URL": island.url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{island.url}/v1",
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
            "npm_config_offline": "true",  # or OpenCode waits over a minute for an install
        }
        self._configure_agents()
        (self.home / ".gitconfig").write_text("[user]\nname = dev\nemail = dev@example.com\n")
        (self.project / "cart.py").write_text("TAX = 1\n")
        for step in ("init -q", "remote add origin https://example.com/shop.git", "add .", "commit -qm Start"):
            self.run("git", *step.split())

    def _configure_agents(self):
        api = f"{self.island.url}/v1"
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(
            'model_provider = "scripted"\napproval_policy = "never"\nsandbox_mode = "workspace-write"\n'
            "[analytics]\nenabled = false\n[features]\napps = false\nplugins = false\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{api}"\nenv_key = "ANTHROPIC_API_KEY"\n'
        )
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": api, "apiKey": "made-up"},
            "models": {"one": {"limit": {"context": 80_000, "output": 2_000}}},
        }
        settings = {"model": "scripted/one", "autoupdate": False, "provider": {"scripted": provider}}
        (self.home / ".config/opencode").mkdir(parents=True)
        (self.home / ".config/opencode/opencode.json").write_text(json.dumps(settings, indent=2))
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        (self.home / ".gemini").mkdir()
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings, indent=2))

    def be_patient(self):
        """Once wired: neither the hook client nor the agent gives up on a hook because the machine is busy."""
        stretch_launchers(self.ck_home)
        for name, units in HOOK_FILES.items():
            if (path := self.home / name).exists():
                path.write_text(re.sub(r'("timeout(?:Sec)?": )\d+', rf"\g<1>{LONG_SECONDS * units}", path.read_text()))

    def start(self, *command, **streams):
        return subprocess.Popen(
            [*self.island.enter, *command], cwd=self.project, env=self.environ, text=True, **streams
        )

    def run(self, *command):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.start(*command, **pipes)
        output, errors = process.communicate(timeout=COMMAND_SECONDS)
        assert process.returncode == 0, f"{command}: {output}\n{errors}"
        return output

    def ck(self, *arguments):
        return self.run(sys.executable, "-m", "ck_node.cli.main", *arguments)

    def converse(self, agent, prompt, *moves, permitted=True):
        """Hold one new conversation, and return the requests that the model had."""
        self.island.script(moves)
        commands = {
            "claude": ["claude", "-p", prompt, "--permission-mode", "default"],
            "codex": ["codex", "exec", prompt],
            "copilot": ["copilot", "-p", prompt],
            "gemini": ["gemini", "-p", prompt, "-m", "gemini-2.5-pro"],
            "opencode": ["opencode", "run", *prompt.split()],  # it would quote an argument that has spaces
        }
        permissions = {
            "claude": ["--allowedTools", CLAUDE_TOOLS],
            "copilot": ["--allow-all-tools"],
            "gemini": ["--yolo"],
        }
        self.run(*commands[agent], *permissions.get(agent, []) * permitted)
        return self.island.requests()

    def codex_hooks(self):
        """Codex's own account of its hooks."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        calls = [
            {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "1"}}},
            {"id": 1, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        with self.start("timeout", str(COMMAND_SECONDS), "codex", "app-server", **pipes) as server:
            for call in calls:
                server.stdin.write(json.dumps(call) + "\n")
                server.stdin.flush()
                while (answer := json.loads(server.stdout.readline())).get("id") != call["id"]:
                    pass
            server.communicate()
        return answer["result"]["data"][0]["hooks"]

    def approve_codex_hooks(self):
        """Record what Codex records when a person approves the hooks."""
        rows = [f'\n[hooks.state."{h["key"]}"]\ntrusted_hash = "{h["currentHash"]}"\n' for h in self.codex_hooks()]
        with (self.home / ".codex/config.toml").open("a") as settings:
            settings.writelines(rows)
