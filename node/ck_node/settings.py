"""Settings: defaults, then the user's TOML, then the project's, then `CK_*` variables."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ck_node.errors import CkError
from ck_node.home import Home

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
    block_bytes: int = 8_000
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
    project = root / PROJECT_FILE if root else None
    return _load(home.config, file_version(home.config), project, file_version(project))


def ignored(home: Home, root: Path | None) -> list[str]:
    """What the files name to no effect, for `doctor`."""
    found = [f"{home.config}: unknown setting {name!r}" for name in _read(home.config) if name not in _DEFAULTS]
    if root:
        given = _read(root / PROJECT_FILE)
        allowed = _allowed_in_project(given)
        found += [f"{root / PROJECT_FILE}: a project cannot set {name!r}" for name in given if name not in allowed]
    return found


@lru_cache(maxsize=256)
def _load(user: Path, _user_version: object, project: Path | None, _project_version: object) -> Settings:
    settings = _apply(Settings(), _read(user), str(user))
    if project:
        settings = _apply(settings, _allowed_in_project(_read(project)), str(project))
    variables = {name: os.environ[key] for name in _DEFAULTS if os.environ.get(key := f"CK_{name.upper()}")}
    return _apply(settings, variables, "the CK_ variables")


def _allowed_in_project(given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in given.items()
        if name in PROJECT_MAY_SET or (name in PROJECT_MAY_ONLY_SET_TO and PROJECT_MAY_ONLY_SET_TO[name] == value)
    }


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
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise CkError(f"cannot read {path}: {error}; correct the file") from error


def _apply(settings: Settings, given: Mapping[str, Any], source: str) -> Settings:
    return replace(settings, **{name: _typed(name, given[name], source) for name in given if name in _DEFAULTS})


def _typed(name: str, value: Any, source: str) -> Any:
    kind = type(_DEFAULTS[name])
    if kind is bool:
        value, expected = _SWITCH.get(str(value).lower()), "on or off"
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
