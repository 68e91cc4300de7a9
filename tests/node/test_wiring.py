"""Wiring keeps what is the user's, is the same twice as once, and can be undone."""

import json
import re
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_node.agents.adapters import AGENTS
from ck_node.agents.configs import files, jsontext
from ck_node.agents.wiring import inspect, unwire, wire, write_instructions
from ck_node.machine.errors import CkError

OWN_HOOKS = '{\n\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},\n\t"név": 1.50\n}'
OWN = {
    ".claude/settings.json": OWN_HOOKS,
    ".claude.json": '{\r\n  "mcpServers": {\r\n    "db": {"command": "db"}\r\n  }\r\n}\r\n',
    ".codex/hooks.json": OWN_HOOKS,
    ".codex/config.toml": 'model = "x"  # mine\n\n[mcp_servers.db]\ncommand = "db"\n\n# my theme\n[tui]\ntheme = "y"\n',
    ".config/opencode/opencode.jsonc": '// mine\n{\n  "share": "a//b", /* , } */\n  "theme": "z", // dark\n}\n',
    ".copilot/mcp-config.json": '{\n  "mcpServers": {\n    "db": {"command": "db"}\n  }\n}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "say done"}]}}',
    ".gemini/settings.json": '{\n  // mine\n  "ui": {"theme": "z"}\n}\n',
}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def place(tmp_path, home):
    return tmp_path / "ck home", home, {}


def fill(home, texts):
    for name, text in texts.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())


def tree(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("own", [{}, OWN], ids=["fresh", "used"])
def test_twice_is_once_and_unwire_restores_every_byte(home, place, own):
    fill(home, own)
    before = tree(home)
    first = wire(AGENTS, *place)
    wired = tree(home)
    assert len(first.changes) == 11 and any("approve" in note for note in first.notes)
    assert wire(AGENTS, *place).changes == [] and tree(home) == wired
    assert [check.name for check in inspect(*place) if not check.ok] == ["codex trust"]
    assert unwire(*place).agents == list(AGENTS)
    assert tree(home) == before
    assert unwire(*place).changes == []


def test_settings_and_comments_are_kept_and_backed_up(home, place):
    fill(home, OWN)
    (home / ".claude.json").chmod(0o640)
    assert wire(None, *place).agents == list(AGENTS)
    stop = json.loads((home / ".codex/hooks.json").read_text())["hooks"]["Stop"]
    assert [group["hooks"][0]["command"] for group in stop] == ["say done", f"'{place[0]}/bin/ck-hook' codex"]
    assert set(tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]) == {"db", "ck"}
    assert '"theme": "z", // dark\n' in (home / ".config/opencode/opencode.jsonc").read_text()
    assert (home / ".claude.json").stat().st_mode & 0o777 == 0o640
    assert {text.encode() for text in OWN.values()} <= set(tree(place[0]).values())


def test_changes_made_since_survive_unwire(home, place):
    fill(home, OWN)
    wire(AGENTS, *place)
    for name in OWN:
        (home / name).write_bytes(b"\n" + (home / name).read_bytes())
    unwire(*place)
    for name, text in OWN.items():
        assert (home / name).read_text().split() == text.split() or name.endswith(("settings.json", "hooks.json"))
        if not name.endswith(".toml"):
            assert jsontext.loads((home / name).read_text()) == jsontext.loads(text)


def test_an_upgrade_rewrites_only_the_launchers(home, place, monkeypatch):
    wire(AGENTS, *place)
    wired = tree(home)
    monkeypatch.setattr(sys, "executable", "/elsewhere/python")
    assert "launchers" in [check.name for check in inspect(*place) if not check.ok]
    wire(AGENTS, *place)
    assert tree(home) == wired and "/elsewhere/python" in (place[0] / "bin/ck-hook").read_text()


def test_codex_passes_on_the_proxy_by_name_also_after_an_upgrade(home, place):
    wire(["codex"], *place)
    settings = home / ".codex/config.toml"
    settings.write_text(re.sub(r"env_vars = .*", 'env_vars = ["MINE", "HF_HOME"]', settings.read_text()))
    wire(["codex"], *place)
    passed = tomllib.loads(settings.read_text())["mcp_servers"]["ck"]["env_vars"]
    assert {"MINE", "HTTPS_PROXY", "https_proxy", "HF_ENDPOINT", "HF_HUB_OFFLINE"} < set(passed)


def test_another_ck_home_takes_over_without_doubling(tmp_path, home, place):
    wire(AGENTS, *place)
    wire(AGENTS, tmp_path / "other", home, {})
    taken = tree(home)
    assert not any(b"ck home" in text for text in taken.values() if text)
    assert len(json.loads(taken[".codex/hooks.json"])["hooks"]["Stop"]) == 1
    assert unwire(*place).changes == [] and tree(home) == taken


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".codex/config.toml", "model = "),
        (".codex/config.toml", '[mcp_servers.ck]\ncommand = "seek"\n'),
        (".codex/hooks.json", '{"hooks": {"Stop": {}}}'),
        (".claude/settings.json", "[]"),
        (".cursor/hooks.json", "[]"),
        (".gemini/settings.json", '{"mcpServers": {"ck": {"command": "seek"}}}'),
        (".config/opencode/opencode.json", '{"a": 1'),
        (".config/opencode/plugins/ck-node.js", "// mine"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_everything(tmp_path, home, place, name, text):
    fill(home, {name: text})
    before = tree(tmp_path)
    with pytest.raises(CkError, match=name):
        wire(AGENTS, *place)
    assert tree(tmp_path) == before
    assert any(name in check.detail and check.remedy for check in inspect(*place))


@pytest.mark.parametrize("text", ['mcp_servers = {db = {command = "db"}}\n', 'mcp_servers.db.command = "db"\nx = 1\n'])
def test_other_ways_to_write_toml(home, place, text):
    fill(home, {".codex/config.toml": text})
    wire(["codex"], *place)
    path = home / ".codex/config.toml"
    assert set(tomllib.loads(path.read_text())["mcp_servers"]) == {"db", "ck"}
    path.write_text("# new\n" + path.read_text())
    unwire(*place)
    assert tomllib.loads(path.read_text()) == tomllib.loads(text)


def test_a_failed_write_puts_the_rest_back(home, place):
    fill(home, {".claude.json": "{}", ".config": "a file where a folder should be"})
    before = tree(home)
    with pytest.raises(CkError, match="nothing was changed"):
        wire(AGENTS, *place)
    assert tree(home) == before


def test_links_are_followed_but_not_into_tracked_files(tmp_path, home, place):
    dotfiles = tmp_path / "dotfiles"
    fill(dotfiles, {"tracked.json": "{}", "loose.json": "{}"})
    git(dotfiles, "init")
    git(dotfiles, "add", "tracked.json")
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to(dotfiles / "tracked.json")
    (home / ".claude.json").symlink_to(dotfiles / "loose.json")
    assert "git tracks" in wire(None, *place).notes[0]
    assert (dotfiles / "tracked.json").read_text() == "{}"
    assert (home / ".claude.json").is_symlink() and "ck-mcp" in (dotfiles / "loose.json").read_text()


def test_moved_settings_are_found_and_remembered(tmp_path, home, place):
    moved = {"CLAUDE_CONFIG_DIR": f"{home}/a", "CODEX_HOME": f"{home}/b", "XDG_CONFIG_HOME": f"{home}/c"}
    moved |= {"GEMINI_CLI_HOME": f"{home}/d", "COPILOT_HOME": f"{home}/e"}
    wire(AGENTS, place[0], home, moved)
    assert {"a/.claude.json", "b/hooks.json", "c/opencode/opencode.json"} <= set(tree(home))
    assert {"d/.gemini/settings.json", "e/hooks/ck-node.json"} <= set(tree(home))
    unwire(*place)
    assert tree(home) == {}


def test_a_server_that_was_added_by_hand_stays(home, place):
    own = '{"mcpServers": {"ck": {"command": "/opt/bin/ck-node", "args": ["-C", "${workspaceFolder}", "mcp"]}}}'
    fill(home, {".cursor/mcp.json": own})
    assert wire(None, *place).agents == ["cursor"] and all(check.ok for check in inspect(*place))
    unwire(*place)
    assert tree(home) == {".cursor": False, ".cursor/mcp.json": own.encode()}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/settings.json", '{"disableAllHooks": true}'),
        (".codex/config.toml", "[features]\nhooks = false\n"),
        (".copilot/settings.json", '{"disableAllHooks": true}'),
        (".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
        (".gemini/settings.json", '{"hooksConfig": {"disabled": ["ck-node"]}}'),
    ],
)
def test_doctor_sees_hooks_that_are_turned_off(home, place, name, text):
    fill(home, {name: text})
    wire(None, *place)
    (failed,) = [check for check in inspect(*place) if not check.ok]
    assert "turned off" in failed.detail and name in failed.detail


def test_no_agent_and_an_unknown_one(place):
    assert "no agent" in wire(None, *place).notes[0]
    with pytest.raises(CkError, match="choose from"):
        wire(["emacs"], *place)


@pytest.mark.parametrize("own", [{}, {"AGENTS.md": "Ours."}])
def test_instruction_files_are_invisible_to_git_and_removed(tmp_path, place, own):
    root = tmp_path / "shop"
    fill(root, {"a.py": "", **own})
    git(root, "init")
    before, status = tree(root), git(root, "status", "--porcelain")
    assert write_instructions(root, place[0]).agents == (["cursor"] if own else ["codex", "cursor"])
    assert "recall" in files.read(root / ".cursor/rules/ck-node.mdc")
    assert git(root, "status", "--porcelain") == status
    assert write_instructions(root, place[0]).changes == []
    unwire(*place)
    assert tree(root) == before


GAPS = st.sampled_from(["", " ", "\n  ", ' /* "a", } */ ', " // ], \n", "\r\n"])


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.dictionaries(st.text('ab/"\\,}', max_size=3), st.lists(st.text('/*"]', max_size=2)), max_size=3), st.data())
def test_json_edits_keep_values_and_comments(members, data):
    def gap():
        return data.draw(GAPS)

    rows = [f"{gap()}{json.dumps(key)}:{json.dumps(value)}{gap()}" for key, value in members.items()]
    text = f"{gap()}{{{','.join(rows)}{data.draw(st.sampled_from(['', ','])) if rows else ''}{gap()}}}{gap()}"
    added = jsontext.put(text, ("new", "list", 0), 1)
    assert jsontext.loads(added) == members | {"new": {"list": [1]}}
    for key in members:
        removed = jsontext.remove(text, (key,))
        assert jsontext.loads(removed) == {other: value for other, value in members.items() if other != key}
        assert removed.count('/* "a"') == text.count('/* "a"') and removed.count("// ],") == text.count("// ],")
    assert jsontext.loads(jsontext.remove(added, ("new",))) == members
