"""Checks each agent's wiring for `doctor`. It changes nothing."""

from collections.abc import Mapping
from pathlib import Path

from ck_node.agents.adapter import Adapter, Check, Place, Target
from ck_node.agents.adapters import adapters
from ck_node.agents.configs import files
from ck_node.agents.configs.launchers import outdated_launchers
from ck_node.agents.wiring.install import is_installed, wired_agents
from ck_node.machine.errors import CkError


def inspect(ck_home: Path, user_home: Path, environ: Mapping[str, str]) -> list[Check]:
    """Checks for each agent that is installed or was wired."""
    place, wired = Place(ck_home.absolute(), user_home, environ), wired_agents(ck_home)
    checks = []
    for adapter in adapters().values():
        if adapter.name not in wired and not is_installed(adapter, place):
            continue
        hooks, server = (_check_target(adapter, target) for target in (adapter.hooks(place), adapter.server(place)))
        if hooks.ok and server.ok and (switch := adapter.off_switch(place)):
            hooks = Check(hooks.name, False, f"turned off by {switch}", "remove that setting")
        checks += [hooks, server]
        if hooks.ok and server.ok:
            checks += adapter.checks(place)
    if any(check.ok for check in checks):
        checks.append(_check_launchers(ck_home))
    return checks


def _check_target(adapter: Adapter, target: Target) -> Check:
    name, init = f"{adapter.name} {target.what}", f"run `ck-node init --agent {adapter.name}`"
    try:
        text = files.read(target.path)
        if target.entries.add(text) == text:
            return Check(name, True, f"in {target.path}")
        if text and target.entries.remove(text) != text:
            return Check(name, False, f"in {target.path}, but without all that this version needs", init)
    except (CkError, ValueError, RecursionError) as error:
        return Check(name, False, f"{target.path}: {error}", f"fix the file, then {init}")
    return Check(name, False, f"missing from {target.path}, or wired to another CK_HOME", init)


def _check_launchers(ck_home: Path) -> Check:
    if outdated := outdated_launchers(ck_home):
        names = ", ".join(map(str, outdated))
        return Check("launchers", False, f"missing, or from another installation: {names}", "run `ck-node init`")
    return Check("launchers", True, f"in {ck_home / 'bin'}")
