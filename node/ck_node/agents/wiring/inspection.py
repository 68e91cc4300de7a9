"""Checks each agent's wiring for `doctor`. It changes nothing."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from ck_node.agents.wiring import codex_trust, files, jsontext
from ck_node.agents.wiring.clients import Client, Target, clients
from ck_node.agents.wiring.install import wired_agents
from ck_node.agents.wiring.launchers import outdated_launchers
from ck_node.agents.wiring.report import Check
from ck_node.errors import CkError


def inspect(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> list[Check]:
    """Checks for each agent that is installed or was wired."""
    wired = wired_agents(ck_home)
    checks = []
    for client in clients(ck_home, user_home, environ).values():
        if client.agent not in wired and not client.is_installed(environ):
            continue
        hooks, server = (_check_target(client, target) for target in client.targets)
        if hooks.ok and server.ok and (switch := _off_switch(client)):
            hooks = Check(hooks.name, False, f"turned off by {switch}", "remove that setting")
        checks += [hooks, server]
        if client.agent == "codex" and hooks.ok and server.ok:
            checks.append(_check_trust(client))
    if any(check.ok for check in checks):
        checks.append(_check_launchers(ck_home))
    return checks


def _check_target(client: Client, target: Target) -> Check:
    name, init = f"{client.agent} {target.what}", f"run `ck-node init --agent {client.agent}`"
    try:
        text = files.read(target.path)
        complete = target.entries.add(text) == text
    except (CkError, ValueError, RecursionError) as error:
        return Check(name, False, f"{target.path}: {error}", f"fix the file, then {init}")
    if complete:
        return Check(name, True, f"in {target.path}")
    return Check(name, False, f"missing from {target.path}, or wired to another CK_HOME", init)


def _off_switch(client: Client) -> str:
    """The setting, if any, with which the user has turned all of an agent's hooks off."""
    if client.agent == "claude" and jsontext.loads(files.read(client.hooks.path) or "{}").get("disableAllHooks"):
        return f"disableAllHooks in {client.hooks.path}"
    if client.agent == "codex":
        features = tomllib.loads(files.read(client.server.path) or "").get("features")
        if isinstance(features, dict) and features.get("hooks") is False:
            return f"features.hooks in {client.server.path}"
    return ""


def _check_trust(codex: Client) -> Check:
    if events := codex_trust.unapproved(codex):
        return Check("codex trust", False, f"not approved, so skipped: {', '.join(events)}", codex_trust.APPROVAL_STEP)
    return Check("codex trust", True, "every hook has an approval")


def _check_launchers(ck_home: Path) -> Check:
    if outdated := outdated_launchers(ck_home):
        names = ", ".join(map(str, outdated))
        return Check("launchers", False, f"missing, or from another installation: {names}", "run `ck-node init`")
    return Check("launchers", True, f"in {ck_home / 'bin'}")
