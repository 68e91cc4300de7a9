"""One line of `doctor`: what was found and, if that is wrong, what to do."""

from typing import Any


def check(name: str, detail: str, remedy: str = "", fatal: bool = False) -> dict[str, Any]:
    state = ("fail" if fatal else "warn") if remedy else "ok"
    return {"name": name, "state": state, "detail": detail, "remedy": remedy}


def failure(name: str, error: object, remedy: str, fatal: bool = True) -> dict[str, Any]:
    """From a message of the form "cause; next step". `remedy` is for one that names no step."""
    cause, _, step = str(error).rpartition("; ")
    return check(name, cause or step, step if cause else remedy, fatal)
