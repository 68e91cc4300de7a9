"""Settings: defaults, then the user's TOML, then the project's, then `CK_*` variables."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from ck_extraction.text import text_of
from ck_node.machine import git
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home

PROJECT_FILE = ".ck-node.toml"
MAX_FILE_BYTES = 100_000
_SWITCH = {"on": True, "true": True, "1": True, "yes": True, "off": False, "false": False, "0": False, "no": False}


@dataclass(frozen=True)
class Settings:
    """docs/settings.md says what each one does."""

    name: str = ""
    person: str = ""
    project_identity: str = ""
    listen: str = "[::]:7477"
    advertise: tuple[str, ...] = ()
    health_listen: str = ""
    join_file: str = ""
    discovery: bool = True
    peers: tuple[str, ...] = ()
    encoder: str = "Xenova/all-MiniLM-L6-v2"
    download: bool = True
    capture: bool = True
    review: bool = False
    evidence: bool = True
    evidence_limit: int = 50_000
    hot_budget: int = 100_000
    tick_seconds: int = 60
    metrics_listen: str = ""
    block_bytes: int = 6_500
    context_window: int = 200_000
    proof_seconds: int = 30
    prompt_memories: int = 3
    guards: bool = True
    strict: bool = False
    llm_url: str = ""
    llm_model: str = ""
    llm_api_key: str = field(default="", repr=False)
    llm_distil: bool = True
    llm_daily_tokens: int = 200_000
    llm_request_tokens: int = 4_000
    llm_seconds: int = 120


# A project's file arrives by `git clone`, so it can never set an endpoint, a command, a peer or an audience.
PROJECT_MAY_SET = frozenset({"project_identity", "block_bytes"})
PROJECT_MAY_ONLY_SET_TO = {"capture": False, "evidence": False, "review": True}  # the more private choice
_DEFAULTS: dict[str, Any] = {one.name: one.default for one in fields(Settings)}


def load(home: Home, root: Path | None = None) -> Settings:
    """The settings in force, inside the checkout `root` if one is given. A changed file applies at once."""
    project = tuple((path, file_version(path)) for path in project_files(root))
    return _load(home.config, file_version(home.config), project)


def project_files(root: Path | None) -> list[Path]:
    """A worktree obeys its main checkout's file before its own, since git gives it no copy of an untracked one."""
    if not root:
        return []
    common = git.common_folder(root)
    return [one / PROJECT_FILE for one in dict.fromkeys([common.parent if common.name == ".git" else root, root])]


def turns_capture_off(path: Path | None) -> bool:
    """Whether one file does, or with None the variables. Raises CkError."""
    return _given(path, file_version(path)).get("capture") is False


def ignored(home: Home, root: Path | None) -> list[str]:
    """What the files name to no effect, for `doctor`."""
    found = [f"{home.config}: unknown setting {name!r}" for name in _read(home.config) if name not in _DEFAULTS]
    if root:
        path = root / PROJECT_FILE
        allowed = _allowed_in_project(_given(path, file_version(path)))
        found += [f"{path}: a project cannot set {name!r}" for name in _read(path) if name not in allowed]
    return found


@lru_cache(maxsize=256)
def _load(user: Path, user_version: object, project: tuple[tuple[Path, object], ...]) -> Settings:
    """A variable does not undo the more private choice of a project."""
    of_project = {name: value for file in project for name, value in _allowed_in_project(_given(*file)).items()}
    private = {name: value for name, value in of_project.items() if name in PROJECT_MAY_ONLY_SET_TO}
    return Settings(**_given(user, user_version) | of_project | _given(None, None) | private)


def _given(path: Path | None, version: object) -> dict[str, Any]:
    """The known settings of a file, or with None of the variables, each with its type."""
    if path:
        return _in_file(path, version)
    variables = {name: os.environ[key] for name in _DEFAULTS if os.environ.get(key := f"CK_{name.upper()}")}
    return {name: _typed(name, value, "the CK_ variables") for name, value in variables.items()}


@lru_cache(maxsize=256)
def _in_file(path: Path, _version: object) -> dict[str, Any]:
    given = _read(path)
    for name, value in given.items():
        for meant in _misplaced(name, value) if name not in _DEFAULTS else ():
            raise CkError(f"{path} sets {name!r}, which cannot be obeyed; write {meant!r} at the top of the file")
    known = PROJECT_MAY_SET | PROJECT_MAY_ONLY_SET_TO.keys() if path.name == PROJECT_FILE else _DEFAULTS
    return {name: _typed(name, value, str(path)) for name, value in given.items() if name in known}


def _misplaced(name: str, value: object) -> list[str]:
    """An unknown name may be a later version's. But to pass over a misspelt wish for privacy would be a leak."""
    from difflib import get_close_matches

    names = [name, *(value if isinstance(value, dict) else ())]
    return [meant for one in names for meant in get_close_matches(one.lower(), PROJECT_MAY_ONLY_SET_TO, 1, 0.8)]


def _allowed_in_project(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if PROJECT_MAY_ONLY_SET_TO.get(name, value) == value}


def file_version(path: Path | None) -> object:
    try:
        stat = path.stat() if path else None
    except OSError:
        return None
    return stat and (stat.st_mtime_ns, stat.st_size, stat.st_ino)


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES} bytes")
        given = tomllib.loads(text_of(path.read_bytes()))
        return {name.lower().replace("-", "_"): value for name, value in given.items()}
    except (OSError, ValueError, RecursionError) as error:
        raise CkError(f"cannot read {path}: {error}; correct the file") from error


def _typed(name: str, value: Any, source: str) -> Any:
    kind = type(_DEFAULTS[name])
    if kind is bool:
        value, expected = _SWITCH.get(str(value).strip().lower()), "on or off"
    elif kind is int:
        value, expected = int(value) if re.fullmatch("[0-9]{1,15}", str(value)) else None, "a whole number"
    elif kind is tuple:
        value, expected = value.replace(",", " ").split() if isinstance(value, str) else value, "a list of strings"
        value = tuple(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else None
    else:
        expected = "a string"
    if not isinstance(value, kind):
        raise CkError(f"the setting {name} in {source} must be {expected}; correct it")
    return value
