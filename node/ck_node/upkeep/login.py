"""Starting the daemon at login on Windows: a value under the user's `Run` key, which needs no administrator."""

import subprocess
import sys
import winreg
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ck_node.agents.configs import executables

assert sys.platform == "win32"

KEY, NAME = r"Software\Microsoft\Windows\CurrentVersion\Run", "ck-node"
LAUNCHER = "bin/ck-login.exe"  # in CK_HOME. A value holds no variables, and at most 260 characters


def register(launcher: Path, variables: Mapping[str, str]) -> None:
    """The launcher opens no window. It runs a command, which starts the daemon as any other does."""
    command = [sys.executable, "-P", "-m", "ck_node.cli.main", "status"]
    script = (
        f"import os, subprocess, sys\nos.environ.update({dict(variables)!a})\n"
        f"sys.exit(subprocess.call({command!a}, creationflags={subprocess.CREATE_NO_WINDOW}))\n"
    )
    executables.write(launcher, executables.build("-I -S", script, windowless=True))
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, KEY) as key:
        winreg.SetValueEx(key, NAME, 0, winreg.REG_SZ, f'"{launcher}"')


def registered() -> Path | None:
    with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, KEY) as key:
        return Path(str(winreg.QueryValueEx(key, NAME)[0]).strip('"'))
    return None


def unregister() -> Path | None:
    if launcher := registered():
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, KEY) as key:
            winreg.DeleteValue(key, NAME)
        if launcher.match(LAUNCHER):
            launcher.unlink(missing_ok=True)
    return launcher
