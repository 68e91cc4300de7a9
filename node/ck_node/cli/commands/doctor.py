"""Checking an installation. What does not need the daemon is checked here, and so even when it cannot start."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ck_node import __version__
from ck_node.cli.table import command, flag
from ck_node.cli.terminal import Terminal
from ck_node.machine import system, times
from ck_node.machine.checks import check, failure
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home
from ck_node.machine.rows import Json

ANSWER_SECONDS = 5
RECENT_SECONDS = 86_400
COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def _require_answer(home: Home) -> None:
    """Other commands wait long for a daemon that is busy. This one must tell that it is frozen."""
    if connection := system.connect(home):
        with connection:
            connection.settimeout(ANSWER_SECONDS)
            try:
                connection.sendall(b"call %s\n{}\n" % __version__.encode())
                connection.recv(1)
            except OSError:
                raise CkError(f"it does not answer; end the process that holds {home.lock}") from None


def _daemon(terminal: Terminal, thorough: bool) -> Iterator[Json]:
    try:
        _require_answer(terminal.connection.home)
        checks = terminal.call("doctor", thorough=thorough)["checks"]
    except CkError as error:
        yield failure("daemon", error, "run `ck-node serve` to see why")
    else:
        yield check("daemon", f"serves {terminal.connection.home.root}")
        yield from checks


def _settings(home: Home, folder: Path) -> Iterator[Json]:
    from ck_node.machine import git, settings

    root = git.top(folder) or folder
    try:
        settings.load(home, root)
        ignored = settings.ignored(home, root)
    except CkError as error:
        yield failure("settings", error, "correct them")
        return
    yield from (check("settings", what, "remove or correct that line") for what in ignored)
    if not ignored:
        yield check("settings", "all are understood")


def _agents(home: Home) -> Iterator[Json]:
    from ck_node.agents import wiring

    try:
        checks = wiring.inspect(home.root, Path.home(), os.environ)
    except CkError as error:
        yield failure("agents", error, "run `ck-node init`")
        return
    yield from (check(one.name, one.detail, one.remedy) for one in checks)
    if not checks:
        yield check("agents", "none is installed; `ck-node init` wires those that it finds")


def _hooks(home: Home) -> Iterator[Json]:
    """A hook that finds no daemon starts one, which is no fault."""
    path = home.logs / "hooks.log"
    logged = path.read_text(errors="replace").splitlines() if os.access(path, os.R_OK) else []
    recent = [line for line in logged if (times.parse(line.partition(" ")[0]) or 0) > time.time() - RECENT_SECONDS]
    if failed := [line for line in recent if not line.endswith("daemon absent")]:
        detail = f"{len(failed)} got no answer in the last day; the last: {failed[-1].rpartition(': ')[2]}"
        yield check("hook calls", detail, f"if it goes on, run `ck-node stop` and see {home.logs}/daemon.log")
    else:
        yield check("hook calls", "none failed in the last day")


@command(
    "doctor",
    "The node",
    "ck-node doctor --strict",
    flag("--strict", "exit with 1 for a warning too"),
    flag("--thorough", "read the whole store, however large"),
)
def doctor(terminal: Terminal, options: Namespace) -> int:
    """Check the store, models, capture, agents and peers, and say how to fix what is wrong."""
    home, folder = terminal.connection.home, terminal.connection.cwd
    checks = [*_daemon(terminal, options.thorough), *_settings(home, folder), *_agents(home), *_hooks(home)]
    wrong = [one for one in checks if one["state"] == "fail" or (options.strict and one["state"] == "warn")]

    def render(result: Json) -> None:
        width = max(len(one["name"]) for one in checks) + 2
        for one in checks:
            terminal.say((f"{one['state']:<6}", COLOURS[one["state"]]), f"{one['name']:<{width}}", one["detail"])
            if one["remedy"]:
                terminal.say((f"-> {one['remedy']}", "bold"), indent=6 + width)

    terminal.answer({"ok": not wrong, "checks": checks}, render)
    if wrong:
        raise CkError(f"{wrong[0]['name']}: {wrong[0]['detail']}; {wrong[0]['remedy']}")
    return 0
