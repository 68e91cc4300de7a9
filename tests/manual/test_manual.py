"""The manual is true: its walk-throughs run, and every command, setting and link that it names exists."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from dataclasses import fields
from itertools import pairwise
from pathlib import Path

import pytest

from ck_node.cli.parsing import load_commands
from ck_node.cli.table import COMMANDS
from ck_node.machine.settings import Settings
from federation.namespaces import bridged
from machines import until
from manual import reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
ONLY_READS = re.compile(r"ck-node (recall|show|why|projects|team list|conflicts$)")  # repeated until sync has caught up


def steps(page):
    """(machine, command, the lines that it prints) from a page's console blocks."""
    for block in re.findall(r"```console\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        for name, command, printed in re.findall(r"^(\w+)\$ (.*)\n((?:(?!\w+\$ ).*\n)*)", block, re.MULTILINE):
            yield name, command, printed.splitlines()


def follow(page, machines):
    """Returns what the last run of each command printed."""
    printed, token, served = {}, "", []
    for name, command, expected in steps(page):
        machine = machines[name]
        shell = [*machine.prefix, "bash", "-c", command.replace("TOKEN", token).removesuffix(" &")]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": machine.project, "env": machine.env | {"PATH": path}, "stdin": subprocess.DEVNULL}
        if command.endswith(" &"):
            served.append(subprocess.Popen(shell, **options))
            until((machine.state / "daemon.sock").exists)
            continue

        def matches(shell=shell, options=options, expected=expected, command=command):
            done = subprocess.run(shell, capture_output=True, text=True, **options)
            printed[command] = done.stdout
            patterns = [".*".join(map(re.escape, line.split("…"))) for line in expected]
            shown = done.returncode == 0 and all(re.search(pattern, done.stdout) for pattern in patterns)
            assert shown or ONLY_READS.match(command), f"{command}\n{done.stdout}{done.stderr}"
            return shown

        try:
            until(matches)
        except AssertionError as error:
            raise AssertionError(f"{name}$ {command}\n{printed[command]}") from error
        token = printed[command].strip() if " invite" in command and "ck-node" in command.split()[0] else token
    return printed


@pytest.mark.slow
def test_two_machines(machine):
    printed = follow("two-machines.md", {name: machine(name, init=False) for name in ("laptop", "desktop")})
    assert "online" in printed["ck-node peers"]


@pytest.mark.slow
def test_a_team(machine):
    printed = follow(
        "team.md", {name: machine(name, init=False, person=name) for name in ("ana", "ben", "cy", "server")}
    )
    assert "http://127.0.0.1:" in printed["ck-node ui --no-open"]


@pytest.mark.slow
def test_a_team_in_namespaces_sees_the_recovered_store_in_the_page(machine, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with bridged() as bridge:
        machines = {
            name: machine(name, init=False, person=name, **bridge.add(name, f"10.77.0.{n}"))
            for n, name in enumerate(("ana", "ben", "cy", "server"), 1)
        }
        address = re.search(r"http://\S+", follow("team.md", machines)["ck-node ui --no-open"])[0]
        flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--virtual-time-budget=10000"]
        flags += [f"--user-data-dir={tmp_path / 'browser'}", *["--no-sandbox"] * (os.geteuid() == 0)]
        page = subprocess.run(
            [*machines["cy"].prefix, chromium, *flags, "--dump-dom", address],
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Support agents may pay money back up to 50 euros" in page.stdout


def test_the_command_reference_is_fresh(tmp_path):
    """Written by a new process, since the commands stand in the order in which they were imported."""
    subprocess.run([sys.executable, reference.__file__, fresh := tmp_path / "commands.md"], check=True)
    assert reference.PAGE.read_text() == fresh.read_text(), "run `python tests/manual/reference.py`"


def test_every_setting_is_documented():
    documented = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE))
    assert documented == {field.name for field in fields(Settings)}


def unknown_flags(command, words):
    actions = COMMANDS[command].add_arguments(ArgumentParser())
    named = (re.match(r"\[?(--?[a-zA-Z][\w-]*)", word) for word in words)
    return {flag[1] for flag in named if flag} - {"--help", *(name for one in actions for name in one.option_strings)}


def test_the_start_of_a_flag_is_no_flag():
    load_commands()
    words = ["--as", "--as-of", "[--kin", "[--kind]", "--file=a.py", "-k", "-n", "-"]
    assert unknown_flags("recall", words) == {"--as", "--kin", "-n"}


def test_the_files_on_the_way_of_one_sentence_each_name_the_next():
    way = (ROOT / "docs/how-it-works.md").read_text().partition("## One sentence")[2].partition("\n## ")[0]
    files = re.findall(r"^\| \[`(.+?)`\]\((.+?)\)", way, re.MULTILINE)
    assert len(files) > 1
    for (_, path), (following, _) in pairwise(files):
        assert f"`{following}`" in ast.get_docstring(ast.parse((ROOT / "docs" / path).read_text())), path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_flags_and_files_that_a_page_names_exist(page):
    load_commands()
    text = page.read_text()
    for line in re.findall(
        r"(?:^|`|\$ )ck-node ([a-z][^`\n#|]*)", "\n".join(re.findall(r"```.*?```|`[^`]+`", text, re.S)), re.M
    ):
        words = shlex.split(line.replace("'", ""), posix=False) if line.count('"') % 2 == 0 else line.split()
        name = next((name for name in (" ".join(words[:2]), words[0]) if name in COMMANDS), None)
        assert name, line
        assert not unknown_flags(name, words), line
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
