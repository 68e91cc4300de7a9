"""The daemon's socket on Windows: a named pipe, with as much of a socket's interface as ck-node uses.

Pipes share one namespace among all users. So each daemon takes a new random name, which nobody can have taken before
it, and leaves that in CK_HOME. Anyone can take the name of a daemon that died, so a client sends nothing to a pipe
that its user does not own. The hook client imports this module.
"""

import _thread
import _winapi
import io
import os
import sys
import time

from ck_node.machine import win32

assert sys.platform == "win32"

PREFIX = r"\\.\pipe\ck-node-"
BUFFER_BYTES = 1 << 16
END = b"\0"  # a pipe cannot be half closed, so this byte, which JSON never holds, ends a stream
_REJECT_REMOTE_CLIENTS = 0x8
_FORBID_IMPERSONATION = 0x0010_0000  # SECURITY_SQOS_PRESENT, at the anonymous level
_WAIT_MILLISECONDS = 20


class Pipe(io.RawIOBase):
    def __init__(self, handle: int) -> None:
        self._handle, self._milliseconds, self._ended = handle, _winapi.INFINITE, False

    def settimeout(self, seconds: float) -> None:
        self._milliseconds = max(0, int(seconds * 1000))

    def makefile(self, _mode: str) -> "io.BufferedReader[Pipe]":
        """For reading. Closing it closes the pipe."""
        return io.BufferedReader(self, BUFFER_BYTES)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if self._ended:
            return 0
        try:
            reading, status = _winapi.ReadFile(self._handle, len(buffer), overlapped=True)
            self._finish(reading, status)
        except BrokenPipeError:
            return 0
        data, end, _ = (reading.getbuffer() or b"").partition(END)
        buffer[: len(data)], self._ended = data, bool(end)
        return len(data)

    def recv(self, size: int) -> bytes:
        return self.read(size) or b""

    def sendall(self, data: bytes) -> None:
        sent = 0
        while sent < len(data):
            sent += self._finish(*_winapi.WriteFile(self._handle, data[sent : sent + BUFFER_BYTES], overlapped=True))

    def _finish(self, operation: "_winapi.Overlapped", status: int) -> int:
        try:
            if status == _winapi.ERROR_IO_PENDING:
                _winapi.WaitForMultipleObjects([operation.event], False, self._milliseconds)
        finally:
            operation.cancel()  # which does nothing to one that is done
        size, status = operation.GetOverlappedResult(True)
        if status == _winapi.ERROR_OPERATION_ABORTED:
            raise TimeoutError
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            _winapi.CloseHandle(self._handle)


class Listener:
    """One instance of the pipe is always open, or its name would be free for another user."""

    def __init__(self) -> None:
        self.name, self._accepting = PREFIX + os.urandom(16).hex(), _thread.allocate_lock()
        self._waiting = self._instance(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)

    def _instance(self, flags: int = 0) -> int:
        mode = _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags
        sizes = _winapi.PIPE_UNLIMITED_INSTANCES, BUFFER_BYTES, BUFFER_BYTES
        with win32.owner_only() as attributes:
            return _winapi.CreateNamedPipe(self.name, mode, _REJECT_REMOTE_CLIENTS, *sizes, 0, attributes)

    def accept(self) -> tuple[Pipe, None]:
        with self._accepting:
            try:
                connecting = _winapi.ConnectNamedPipe(self._waiting, overlapped=True)
                _winapi.WaitForMultipleObjects([connecting.event], False, _winapi.INFINITE)
                connecting.GetOverlappedResult(True)
            except BrokenPipeError:  # the client has come and gone, and what it sent can still be read
                pass
            connected, self._waiting = self._waiting, self._instance()
        return Pipe(connected), None


def connect(address_file: str, seconds: float) -> Pipe:
    """Raises FileNotFoundError if nobody listens, PermissionError if another user does, and TimeoutError."""
    with open(address_file, encoding="ascii", errors="replace") as file:
        name = file.read(200)
    if not (name.startswith(PREFIX) and name.removeprefix(PREFIX).isalnum()):
        raise FileNotFoundError
    handle = _open(name, time.monotonic() + seconds)
    pipe = Pipe(handle)
    if not win32.is_ours(handle):
        pipe.close()
        raise PermissionError(0, "its pipe is another user's")
    return pipe


def _open(name: str, deadline: float) -> int:
    access, flags = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE, _winapi.FILE_FLAG_OVERLAPPED | _FORBID_IMPERSONATION
    while time.monotonic() < deadline:
        try:
            _winapi.WaitNamedPipe(name, _WAIT_MILLISECONDS)
            return _winapi.CreateFile(name, access, 0, _winapi.NULL, _winapi.OPEN_EXISTING, flags, _winapi.NULL)
        except OSError as error:
            if error.winerror not in (_winapi.ERROR_PIPE_BUSY, _winapi.ERROR_SEM_TIMEOUT):
                raise
    raise TimeoutError
