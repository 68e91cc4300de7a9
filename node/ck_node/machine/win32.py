"""The Windows calls that the standard library lacks: owners, access lists, jobs and the console."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_ulong, c_void_p
from typing import Any

assert sys.platform == "win32"

_advapi, _kernel = (ctypes.WinDLL(name, use_last_error=True) for name in ("advapi32", "kernel32"))

_THIS_PROCESS = c_void_p(-1)
_TOKEN_QUERY, _TOKEN_ADJUST_DEFAULT = 0x8, 0x80
_TOKEN_USER, _TOKEN_OWNER = 1, 4
_FILE_OBJECT, _KERNEL_OBJECT = 1, 6
_OWNER, _ACCESS_LIST, _INHERITS_NOTHING = 0x1, 0x4, 0x8000_0000
_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000
_SET_QUOTA_TERMINATE_RESUME = 0x100 | 0x1 | 0x800
_STANDARD_OUTPUT, _ESCAPE_SEQUENCES = -11, 0x4
CREATE_SUSPENDED = 0x4


class _Attributes(ctypes.Structure):
    _fields_ = (("size", c_ulong), ("descriptor", c_void_p), ("inherit", ctypes.c_int))


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", c_ulong),
        ("basic", c_size_t * 4),
        ("classes", c_ulong * 2),
        ("counters", ctypes.c_int64 * 6),
        ("memory", c_size_t * 4),
    )


def _check(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _check_status(status: int) -> None:
    if status:
        raise ctypes.WinError(status)


@contextmanager
def _closing(handle: int | None) -> Iterator[c_void_p]:
    try:
        yield c_void_p(handle)
    finally:
        _kernel.CloseHandle(c_void_p(handle))


@contextmanager
def _allocated() -> Iterator[c_void_p]:
    """A pointer for the system to fill."""
    pointer = c_void_p()
    try:
        yield pointer
    finally:
        _kernel.LocalFree(pointer)


@contextmanager
def _user(access: int = 0) -> Iterator[tuple[c_void_p, c_void_p]]:
    """This process's token, and the SID of its user."""
    opened, found = c_void_p(), (c_void_p * 32)()
    _check(_advapi.OpenProcessToken(_THIS_PROCESS, _TOKEN_QUERY | access, byref(opened)))
    with _closing(opened.value) as token:
        _check(_advapi.GetTokenInformation(token, _TOKEN_USER, found, ctypes.sizeof(found), byref(c_ulong())))
        yield token, c_void_p(found[0])


@contextmanager
def _descriptor(template: str) -> Iterator[c_void_p]:
    with _user() as (_, user), _allocated() as name, _allocated() as descriptor:
        _check(_advapi.ConvertSidToStringSidW(user, byref(name)))
        text = template.format(user=ctypes.wstring_at(name))
        _check(_advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW(text, 1, byref(descriptor), None))
        yield descriptor


@contextmanager
def owner_only() -> Iterator[int]:
    """The address of security attributes for an object that this user owns, and that nobody else may open."""
    with _descriptor("O:{user}D:P(A;;GA;;;{user})") as descriptor:
        attributes = _Attributes(ctypes.sizeof(_Attributes), descriptor, False)
        yield ctypes.addressof(attributes)


def is_ours(handle: int) -> bool:
    """Whether this user owns the object. Only an administrator can make one in another's name."""
    with _user() as (_, user), _allocated() as descriptor:
        owner = c_void_p()
        arguments = _KERNEL_OBJECT, _OWNER, byref(owner), None, None, None, byref(descriptor)
        _check_status(_advapi.GetSecurityInfo(c_void_p(handle), *arguments))
        return bool(owner and _advapi.EqualSid(owner, user))


def make_private(path: str) -> None:
    """Only this user and the system may open it, or what it holds."""
    with _descriptor("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)") as descriptor:
        allowed, ignored = c_void_p(), ctypes.c_int()
        _check(_advapi.GetSecurityDescriptorDacl(descriptor, byref(ignored), byref(allowed), byref(ignored)))
        parts = c_ulong(_ACCESS_LIST | _INHERITS_NOTHING)
        _check_status(_advapi.SetNamedSecurityInfoW(path, _FILE_OBJECT, parts, None, None, allowed, None))


def own_new_files() -> None:
    """An elevated process gives its files to Administrators, which shuts the same user's other processes out."""
    with _user(_TOKEN_ADJUST_DEFAULT) as (token, user):
        _advapi.SetTokenInformation(token, _TOKEN_OWNER, byref(user), ctypes.sizeof(user))


def _handle(function: Any, *arguments: object) -> int:
    function.restype = c_void_p
    return _check(function(*arguments))


@contextmanager
def confined(suspended_pid: int) -> Iterator[None]:
    """Let a process run. It ends, with all that it started, when the block does or this process dies."""
    with _closing(_handle(_kernel.CreateJobObjectW, None, None)) as job:
        limits = _Limits(flags=_KILL_ON_CLOSE)
        _check(_kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, byref(limits), ctypes.sizeof(limits)))
        with _closing(_handle(_kernel.OpenProcess, _SET_QUOTA_TERMINATE_RESUME, False, suspended_pid)) as process:
            _check(_kernel.AssignProcessToJobObject(job, process))
            ctypes.WinDLL("ntdll").NtResumeProcess(process)  # Popen keeps no handle of the thread
        yield


def allow_colours() -> None:
    """The classic console shows escape sequences as text until it is asked."""
    _kernel.GetStdHandle.restype = c_void_p
    console, mode = c_void_p(_kernel.GetStdHandle(_STANDARD_OUTPUT)), c_ulong()
    if _kernel.GetConsoleMode(console, byref(mode)):
        _kernel.SetConsoleMode(console, mode.value | _ESCAPE_SEQUENCES)
