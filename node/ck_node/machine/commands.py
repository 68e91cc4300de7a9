"""Running a POSIX shell command so that nothing that it starts outlives it, or this process.

On Windows the shell is the one that comes with git, so a command means the same on each teammate's machine.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

if sys.platform == "win32":
    import _winapi
    import msvcrt
    import shutil
    import time

    from ck_node.machine import git, win32

    # Without these, few programs start.
    SYSTEM_VARIABLES: tuple[str, ...] = (
        *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERNAME", "USERPROFILE"),
        *("APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"),
    )

    def _shell(root: Path) -> str:
        """Git for Windows puts `git` on the PATH, and leaves `sh` off it."""
        beside_git = (folder / "bin/sh.exe" for folder in Path(git.ask(root, "--exec-path")).parents[2:3])
        if not (found := next(filter(Path.is_file, beside_git), None) or shutil.which("sh")):
            raise FileNotFoundError(0, "there is no `sh`, which comes with Git for Windows")
        return str(found)

    @contextmanager
    def started(command: str, root: Path, environ: Mapping[str, str]) -> Iterator["Popen[bytes]"]:
        """The command travels in a variable, since that shell splits a command line by rules of its own."""
        words, flags = [_shell(root), "-c", 'eval "$CK_COMMAND"'], subprocess.CREATE_NO_WINDOW | win32.CREATE_SUSPENDED
        environ = {**environ, "CK_COMMAND": command}
        with Popen(words, cwd=root, env=environ, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, creationflags=flags) as child:
            try:
                with win32.confined(child.pid):
                    yield child
            finally:
                child.kill()

    def readable(descriptors: Sequence[int], seconds: float) -> list[int]:
        """Those with data or at their end. It waits only if there is none."""
        if not (ready := list(filter(_is_readable, descriptors))):
            time.sleep(seconds / 10)
        return ready

    def _is_readable(descriptor: int) -> bool:
        with suppress(BrokenPipeError):
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0])
        return True

else:
    import selectors
    import signal

    SYSTEM_VARIABLES: tuple[str, ...] = ()
    # Runs $1 beside a watcher of this process's pipe, which ends the whole group when that closes, as after `kill -9`.
    _WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec /bin/sh -c "$1" 3<&-'

    @contextmanager
    def started(command: str, root: Path, environ: Mapping[str, str]) -> Iterator["Popen[bytes]"]:
        words = ["/bin/sh", "-c", _WATCHED, "sh", command]
        with Popen(words, cwd=root, env=environ, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True) as child:
            try:
                yield child
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)

    def readable(descriptors: Sequence[int], seconds: float) -> list[int]:
        """Those with data or at their end. It waits only if there is none."""
        with selectors.DefaultSelector() as selector:
            for descriptor in descriptors:
                selector.register(descriptor, selectors.EVENT_READ)
            return [key.fd for key, _ in selector.select(seconds)]
