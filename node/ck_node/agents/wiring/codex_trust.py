"""Reads which of our hooks the user has approved in Codex. Approving them is the user's step, never ours."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ck_node.agents.wiring import files
from ck_node.agents.wiring.clients import Client
from ck_node.agents.wiring.entries import Hooks, remove_toml

APPROVAL_STEP = 'start `codex` and approve the ck-hook entries under "Hooks need review" (or in /hooks)'


def unapproved(codex: Client) -> list[str]:
    """The events whose hook Codex has no approval for. The hash in an approval is Codex's own, and is not checked."""
    state = _state(files.read(codex.server.path) or "")
    approved = {key for key, row in state.items() if row.get("trusted_hash") and row.get("enabled", True)}
    return [event for event, keys in _keys(codex).items() if not keys & approved]


def without_approvals(codex: Client, settings: str) -> str:
    """Codex's settings without the approvals of our hooks, which would otherwise outlive them."""
    for key in set(_state(settings)) & set().union(*_keys(codex).values()):
        settings = remove_toml(settings, ("hooks", "state", key))
    return settings


def _state(settings: str) -> dict[str, Any]:
    hooks = tomllib.loads(settings).get("hooks")
    state = hooks.get("state") if isinstance(hooks, dict) else None
    return {key: row for key, row in state.items() if isinstance(row, dict)} if isinstance(state, dict) else {}


def _keys(codex: Client) -> dict[str, set[str]]:
    """Codex names a hook by file, event and position."""
    hooks, path = codex.hooks.entries, codex.hooks.path
    assert isinstance(hooks, Hooks)
    spellings: set[Path] = {path, path.resolve(), path.parent.resolve() / path.name}
    return {
        event: {f"{file}:{re.sub(r'(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{handler}" for file in spellings}
        for event, group, handler in hooks.positions(files.read(path) or "")
    }
