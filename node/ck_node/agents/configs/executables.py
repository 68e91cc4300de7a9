"""Launchers for Windows, made as pip makes a command: distlib's small program, a line that names Python, and a zip.

A batch file would not do. Node starts none without a shell, and cmd.exe reads one in the console's code page.
"""

import io
import sys
import zipfile
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from ck_node.machine.home import write_atomically


def build(options: str, script: str, windowless: bool = False) -> bytes:
    """The same arguments give the same bytes."""
    python = Path(sys.executable).with_name("pythonw.exe") if windowless else sys.executable
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr(zipfile.ZipInfo("__main__.py"), script)
    program = files("distlib").joinpath("w64.exe" if windowless else "t64.exe").read_bytes()
    return program + f'#!"{python}" {options}\n'.encode() + archive.getvalue()


def write(path: Path, program: bytes) -> None:
    """A program that is running, as an agent's MCP server is, cannot be replaced or deleted. It can be renamed."""
    with suppress(FileNotFoundError):
        path.replace(path.with_name(f".{path.name}.{path.stat().st_mtime_ns}.old"))
    write_atomically(path, program)
    for old in path.parent.glob(f".{path.name}.*.old"):
        with suppress(OSError):
            old.unlink()
