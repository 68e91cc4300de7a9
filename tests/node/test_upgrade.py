"""What the first release installed, from its real code, keeps working once this version is installed over it."""

import json
import shutil
import subprocess
import sysconfig
import venv
from itertools import pairwise
from pathlib import Path

import anyio
import pytest
from mcp import StdioServerParameters

import ck_node
from agents.talking import connected
from ck_node.agents import wiring
from ck_node.agents.adapters import AGENTS
from ck_node.machine.client import version_key
from machines import Machine, until
from patience.launchers import stretch_script

RELEASE = "131375f"
CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("crdt", "extraction", "models", "node", "retrieval")
RULE = "Never force-push to main."


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    paths = [f"{name}/ck_{name}" for name in PACKAGES]
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", RELEASE, *paths], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history does not hold {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


class Installation:
    """A virtual environment with this one's libraries, and ck-node's packages from either version."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.python = str(folder / "bin/python")
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        (self.packages / "libraries.pth").write_text(str(Path(pytest.__file__).parents[1]))

    def install(self, tree):
        """As pip does it: the old files go, and the new ones are written now, at the same paths."""
        for name in PACKAGES:
            shutil.rmtree(self.packages / f"ck_{name}", ignore_errors=True)
            shutil.copytree(tree / name / f"ck_{name}", self.packages / f"ck_{name}", copy_function=shutil.copyfile)

    def run(self, machine, *words):
        command = [self.python, "-m", "ck_node.cli.main", *words, "--json"]
        done = subprocess.run(command, cwd=machine.project, env=machine.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


def starts(machine):
    return machine.log().count(" serves ")


def call(machine, command, payload):
    return subprocess.run(command, shell=True, input=payload, env=machine.env, capture_output=True, text=True).stdout


def by_a_hook(machine):
    (group,) = json.loads((machine.user_home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(machine.project)})
    return call(machine, group["hooks"][0]["command"], payload)


def by_an_mcp_tool(machine):
    async def recall():
        command = json.loads((machine.user_home / ".claude.json").read_text())["mcpServers"]["ck"]["command"]
        async with connected(StdioServerParameters(command=command, env=machine.env, cwd=machine.project)) as tools:
            return await tools("recall", query="force-push")

    return anyio.run(recall)


@pytest.mark.parametrize("use", [by_a_hook, by_an_mcp_tool])
@pytest.mark.slow
def test_the_first_use_after_an_upgrade_works_and_replaces_the_daemon(release, tmp_path, use):
    machine, installation = Machine(tmp_path / "a"), Installation(tmp_path / "venv")
    place, settings = (machine.state, machine.user_home, {}), machine.user_home / ".claude/settings.json"
    installation.install(release)
    try:
        installation.run(machine, "init", "--agent", "claude", "--agent", "codex", "--agent", "opencode")
        installation.run(machine, "remember", RULE, "--kind", "hard_constraint")
        until(lambda: any(RULE in path.read_text() for path in (machine.state / "digests").glob("[!.]*")))
        approved = (machine.user_home / ".codex/hooks.json").read_text()
        assert starts(machine) == 1 and "SubagentStart" not in settings.read_text()

        installation.install(CHECKOUT)
        stretch_script(installation.packages / "ck_node/agents/hook.py")
        assert RULE in use(machine)
        until(lambda: starts(machine) == 2)
        assert RULE in use(machine)
        assert installation.run(machine, "recall", "force-push")["hits"] and starts(machine) == 2
    finally:
        machine.stop()

    assert "SubagentStart" in (machine.state / "bin/opencode.mjs").read_text()
    assert (machine.user_home / ".codex/hooks.json").read_text() == approved
    failed = {check.name: check.remedy for check in wiring.inspect(*place) if not check.ok}
    assert "claude hooks" not in failed and failed["codex hooks"] == "run `ck-node init --agent codex`"
    wiring.wire(["codex"], *place)
    now = json.loads((machine.user_home / ".codex/hooks.json").read_text())["hooks"]
    assert all(now[event][: len(groups)] == groups for event, groups in json.loads(approved)["hooks"].items())
    wiring.unwire(*place)
    assert not [path for path in machine.user_home.rglob("*") if path.is_file() and b"/bin/ck-" in path.read_bytes()]


def test_an_upgrade_puts_back_nothing_that_the_user_took_out(tmp_path):
    place, path = (tmp_path / "state", tmp_path, {}), tmp_path / ".claude/settings.json"
    record = tmp_path / "state/wiring/record.json"
    wiring.wire(AGENTS, *place)

    def upgraded(*events):
        hooks = json.loads(path.read_text())["hooks"]
        path.write_text(json.dumps({"hooks": {event: hooks[event] for event in events}}))
        wiring.upgrade(*place)
        return set(json.loads(path.read_text())["hooks"])

    def as_the_first_release_left_it():
        record.write_text(record.read_text().replace('"revision": 2', '"revision": 1'))

    as_the_first_release_left_it()
    assert upgraded("Stop") == {"Stop", "PostToolUse", "PostToolUseFailure", "SubagentStart"}
    assert upgraded("Stop") == {"Stop"}
    as_the_first_release_left_it()
    assert upgraded() == set()


def test_builds_are_ordered_by_version_and_then_by_installation():
    builds = ["0.1.0", "1!0.1.0+1700000000", "1!0.1.0+1800000000", "1!0.2.0+1", "1!0.10.0+1"]
    assert all(version_key(older) < version_key(newer) for older, newer in pairwise(builds))
    assert version_key(ck_node.BUILD)[-1] == int(Path(ck_node.__file__).stat().st_mtime)
