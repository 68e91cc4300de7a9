"""Running the daemon from login on, as a systemd user unit or a launchd agent. `login.py` does it on Windows."""

import json
import os
import plistlib
import subprocess
import sys
from collections.abc import Mapping
from html import escape
from pathlib import Path

from ck_node.agents.adapters import folder_variables
from ck_node.machine.client import Connection
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home, write_atomically
from ck_node.machine.variables import FOR_DOWNLOAD, PRIVATE_FILE

if sys.platform == "win32":
    from ck_node.upkeep import login

UNIT, LABEL = "ck-node.service", "ck-node"
COMMAND = (sys.executable, "-P", "-m", "ck_node.cli.main", "serve", "--replace")


def default_manager() -> str:
    return {"darwin": "launchd", "win32": "Windows"}.get(sys.platform, "systemd")


def _path(manager: str) -> Path:
    if manager == "launchd":
        return Path.home() / f"Library/LaunchAgents/{LABEL}.plist"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user" / UNIT


def _variables(home: Home) -> dict[str, str]:
    """The settings of this shell, so that the service is the same node.

    A service's file is often kept with one's dotfiles, and its manager shows its variables. So a key stays out, and an
    address with a password in it goes to a file in CK_HOME, which no backup takes.
    """
    kept = ("CK_", *FOR_DOWNLOAD, *folder_variables(), "PATH")
    found = {name: value for name, value in os.environ.items() if name.startswith(kept) and not name.endswith("_KEY")}
    private = {name: found.pop(name) for name in FOR_DOWNLOAD if "@" in found.get(name, "")}
    home.service_variables.unlink(missing_ok=True)
    if private:
        write_atomically(home.service_variables, json.dumps(private).encode())
        found[PRIVATE_FILE] = str(home.service_variables)
    return dict(sorted((found | {"CK_HOME": str(home.root)}).items()))


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%") + '"'


def unit(variables: Mapping[str, str]) -> bytes:
    lines = [
        "[Unit]",
        "Description=ck-node: shared memory for AI coding agents",
        "",
        "[Service]",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        f"ExecStart={' '.join(_quoted(word).replace('$', '$$') for word in COMMAND)}",
        "Restart=on-failure",
        "RestartSec=10",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return os.fsencode("\n".join(lines) + "\n")


def plist(variables: Mapping[str, str]) -> bytes:
    return plistlib.dumps(
        {
            "Label": LABEL,
            "ProgramArguments": list(COMMAND),
            "EnvironmentVariables": dict(variables),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 10,
        }
    )


def _run(*commands: list[str]) -> str:
    """Why the first command that failed did so; empty if none did."""
    for command in commands:
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"{command[0]} cannot be run ({error})"
        if done.returncode:
            return f"`{' '.join(command)}` failed: {done.stderr.strip()[:200]}"
    return ""


def _launchd_domain() -> str:
    if sys.platform == "win32":
        raise CkError("Windows has no launchd; leave --manager out")
    return f"gui/{os.getuid()}"


def _switch_off(manager: str) -> None:
    if manager == "launchd":
        _run(["launchctl", "bootout", f"{_launchd_domain()}/{LABEL}"])
    else:
        _run(["systemctl", "--user", "disable", "--now", UNIT])


def install(home: Home, manager: str, start: bool) -> tuple[Path, str]:
    """The file written, and why the service did not start, if it did not."""
    if sys.platform == "win32" and manager == "Windows":
        login.register(launcher := home.root / login.LAUNCHER, _variables(home))
        if start:
            Connection(home.root, home).stop()
        return launcher, _run([str(launcher)]) if start else ""
    path = _path(manager)
    write_atomically(path, (plist if manager == "launchd" else unit)(_variables(home)))
    if not start:
        return path, ""
    if manager == "launchd":
        _switch_off(manager)
        return path, _run(["launchctl", "bootstrap", _launchd_domain(), str(path)])
    steps = (["daemon-reload"], ["enable", UNIT], ["restart", UNIT])
    return path, _run(*(["systemctl", "--user", *step] for step in steps))


def uninstall(manager: str) -> Path | None:
    if sys.platform == "win32" and manager == "Windows":
        return login.unregister()
    if not (path := _path(manager)).exists():
        return None
    _switch_off(manager)
    path.unlink()
    return path


def uninstall_for(home: Home) -> list[Path]:
    """Remove the service if it runs this node. One of another CK_HOME stays."""
    marks = {"systemd": _quoted(f"CK_HOME={home.root}"), "launchd": f"<string>{escape(str(home.root), False)}</string>"}
    ours = [
        name for name, mark in marks.items() if _path(name).is_file() and os.fsencode(mark) in _path(name).read_bytes()
    ]
    if sys.platform == "win32" and login.registered() == home.root / login.LAUNCHER:
        ours.append("Windows")
    return list(filter(None, map(uninstall, ours)))
