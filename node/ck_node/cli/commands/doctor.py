"""Checking an installation. What does not need the daemon is checked here, and so even when it cannot start."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ck_node import __version__, system, times
from ck_node.cli.table import command, flag
from ck_node.cli.terminal import Terminal
from ck_node.client import Json
from ck_node.errors import CkError
from ck_node.home import Home

ANSWER_SECONDS = 5
RECENT_SECONDS = 86_400
COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def _check(name: str, state: str, detail: str, remedy: str = "") -> Json:
    return {"name": name, "state": state, "detail": detail, "remedy": remedy}


def _failure(name: str, error: CkError, remedy: str) -> Json:
    cause, _, step = str(error).rpartition("; ")
    return _check(name, "fail", cause or step, step if cause else remedy)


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


def _daemon(terminal: Terminal) -> Iterator[Json]:
    try:
        _require_answer(terminal.connection.home)
        checks = terminal.call("doctor")["checks"]
    except CkError as error:
        yield _failure("daemon", error, "run `ck-node serve` to see why")
    else:
        yield _check("daemon", "ok", f"serves {terminal.connection.home.root}")
        yield from checks


def _settings(home: Home, folder: Path) -> Iterator[Json]:
    from ck_node import git, settings

    root = git.top(folder) or folder
    try:
        settings.load(home, root)
        ignored = settings.ignored(home, root)
    except CkError as error:
        yield _failure("settings", error, "correct them")
        return
    yield from (_check("settings", "warn", what, "remove or correct that line") for what in ignored)
    if not ignored:
        yield _check("settings", "ok", "all are understood")


def _agents(home: Home) -> Iterator[Json]:
    from ck_node.agents import wiring

    try:
        checks = wiring.inspect(home.root, Path.home(), os.environ)
    except CkError as error:
        yield _failure("agents", error, "run `ck-node init`")
        return
    yield from (_check(check.name, "ok" if check.ok else "warn", check.detail, check.remedy) for check in checks)
    if not checks:
        yield _check("agents", "ok", "none is installed; `ck-node init` wires those that it finds")


def _hooks(home: Home) -> Iterator[Json]:
    """A hook that finds no daemon starts one, which is no fault."""
    path = home.logs / "hooks.log"
    logged = path.read_text(errors="replace").splitlines() if os.access(path, os.R_OK) else []
    recent = [line for line in logged if (times.parse(line.partition(" ")[0]) or 0) > time.time() - RECENT_SECONDS]
    if failed := [line for line in recent if not line.endswith("daemon absent")]:
        detail = f"{len(failed)} got no answer in the last day; the last: {failed[-1].rpartition(': ')[2]}"
        yield _check("hook calls", "warn", detail, f"if it goes on, run `ck-node stop` and see {home.logs}/daemon.log")
    else:
        yield _check("hook calls", "ok", "none failed in the last day")


@command("doctor", "The node", "ck-node doctor --strict", flag("--strict", "exit with 1 for a warning too"))
def doctor(terminal: Terminal, options: Namespace) -> int:
    """Check the store, models, capture, agents and peers, and say how to fix what is wrong."""
    home, folder = terminal.connection.home, terminal.connection.cwd
    checks = [*_daemon(terminal), *_settings(home, folder), *_agents(home), *_hooks(home)]
    wrong = [check for check in checks if check["state"] == "fail" or (options.strict and check["state"] == "warn")]

    def render(result: Json) -> None:
        width = max(len(check["name"]) for check in checks) + 2
        for check in checks:
            terminal.say(
                (f"{check['state']:<6}", COLOURS[check["state"]]), f"{check['name']:<{width}}", check["detail"]
            )
            if check["remedy"]:
                terminal.say((f"-> {check['remedy']}", "bold"), indent=6 + width)

    terminal.answer({"ok": not wrong, "checks": checks}, render)
    if wrong:
        raise CkError(f"{wrong[0]['name']}: {wrong[0]['detail']}; {wrong[0]['remedy']}")
    return 0
