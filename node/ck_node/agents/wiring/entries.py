"""ck-node's entries in each kind of settings file, as functions from text to text.

`add` puts ours in, or brings them up to date where they stand, and is idempotent. `remove` takes out only what points
at this CK_HOME. Both raise ValueError for a file that they cannot understand. None is a file that does not exist.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ck_node.agents.wiring import jsontext, launchers

SERVER = "ck"
# The client gives up after one second by itself. Three is the most that Codex allows SessionEnd.
HOOK_TIMEOUT_SECONDS = 3


class Entries(Protocol):
    def add(self, text: str | None) -> str: ...

    def remove(self, text: str) -> str | None: ...


@dataclass(frozen=True)
class Hooks:
    """The document that Claude Code and Codex share. Ours go last: Codex trusts the user's by their positions."""

    ck_home: Path
    agent: str
    matchers: Mapping[str, str]  # by event; empty for events that have no tool

    @property
    def command(self) -> str:
        return shlex.join([str(self.ck_home / launchers.HOOK), self.agent])

    def add(self, text: str | None) -> str:
        text = _or_empty(text)
        for event, matcher in self.matchers.items():
            handler = {"type": "command", "command": self.command, "timeout": HOOK_TIMEOUT_SECONDS}
            groups = _groups(text, event)
            present = [(g, h, found) for g, h, found in _handlers(groups) if self._is_launcher(found)]
            if not present:
                group = {"matcher": matcher, "hooks": [handler]} if matcher else {"hooks": [handler]}
                text = jsontext.put(text, ("hooks", event, len(groups)), group)
            for g, h, found in present:
                if found != self.command:
                    text = jsontext.put(text, ("hooks", event, g, "hooks", h, "command"), self.command)
        return text

    def remove(self, text: str) -> str:
        for event, g, h in reversed(self.positions(text)):
            text = _prune(text, ("hooks", event, g, "hooks", h), whole=3)
        return text

    def positions(self, text: str) -> list[tuple[str, int, int]]:
        """The event, group and handler of each of our hooks."""
        return [
            (event, g, h)
            for event in self.matchers
            for g, h, command in _handlers(_groups(_or_empty(text), event))
            if command == self.command
        ]

    def _is_launcher(self, command: str) -> bool:
        return bool(re.search(rf"/{launchers.HOOK}'? {self.agent}$", command))


@dataclass(frozen=True)
class JsonServer:
    """The MCP server in Claude Code's or OpenCode's settings."""

    section: str
    entry: Mapping[str, object]

    def add(self, text: str | None) -> str:
        text = _or_empty(text)
        present = _section(jsontext.loads(text), self.section).get(SERVER)
        if present is None:
            return jsontext.put(text, (self.section, SERVER), self.entry)
        if _launcher_of(present) == _launcher_of(self.entry):
            return text
        return jsontext.put(text, (self.section, SERVER, "command"), self.entry["command"])

    def remove(self, text: str) -> str:
        present = _section(jsontext.loads(_or_empty(text)), self.section).get(SERVER)
        ours = isinstance(present, dict) and present.get("command") == self.entry["command"]
        return _prune(text, (self.section, SERVER)) if ours else text


@dataclass(frozen=True)
class TomlServer:
    """The MCP server in Codex's settings."""

    entry: Mapping[str, object]

    def add(self, text: str | None) -> str:
        text = text or ""
        present = _section(tomllib.loads(text), "mcp_servers").get(SERVER)
        if present is not None and _launcher_of(present) == self.entry["command"]:
            return text
        import tomlkit

        if present is None:
            table = tomlkit.dumps({"mcp_servers": {SERVER: dict(self.entry)}})
            appended = f"{text}\n{table}" if text else table
            with suppress(ValueError):  # an inline table cannot be extended from outside
                tomllib.loads(appended)
                return appended
        document: Any = tomlkit.parse(text)
        if present is None:
            document["mcp_servers"][SERVER] = tomlkit.inline_table()
        for key, value in self.entry.items():
            document["mcp_servers"][SERVER][key] = value
        edited = tomlkit.dumps(document)
        # A table beside dotted keys can capture the keys that follow it, so the result is read back.
        before, after = tomllib.loads(text), tomllib.loads(edited)
        for settings in (before, after):
            settings.setdefault("mcp_servers", {}).pop(SERVER, None)
        if before != after:
            raise ValueError("its mcp_servers must be written as [mcp_servers.NAME] tables")
        return edited

    def remove(self, text: str) -> str:
        present = _section(tomllib.loads(text), "mcp_servers").get(SERVER)
        ours = isinstance(present, dict) and present.get("command") == self.entry["command"]
        return remove_toml(text, ("mcp_servers", SERVER)) if ours else text


@dataclass(frozen=True)
class Plugin:
    """A stub that loads the OpenCode plugin from CK_HOME, where upgrades refresh it."""

    ck_home: Path

    HEAD = "// Written by `ck-node init`, removed by `ck-node uninstall`.\n"

    def add(self, text: str | None) -> str:
        if text is not None and not text.startswith(self.HEAD):
            raise ValueError("another plugin has this name")
        return (
            f"{self.HEAD}export const CkNode = async ({{ directory }}) => {{\n"
            "  try {\n"
            f"    const {{ createHooks }} = await import({json.dumps(str(self.ck_home / launchers.PLUGIN))})\n"
            f"    return createHooks({json.dumps(str(self.ck_home / launchers.HOOK))}, directory)\n"
            "  } catch {\n"
            "    return {}\n"
            "  }\n"
            "}\n"
        )

    def remove(self, text: str) -> str | None:
        ours = text.startswith(self.HEAD) and json.dumps(str(self.ck_home / launchers.HOOK)) in text
        return None if ours else text


def remove_toml(text: str, location: tuple[str, ...]) -> str:
    """Remove a table. Comments after its last key stay: they are about what follows."""
    import tomlkit

    expected = tomlkit.parse(text)
    table: Any = expected
    for key in location[:-1]:
        table = table[key]
    del table[location[-1]]
    # tomlkit drops those comments with the table, so the lines are cut by hand wherever that means the same.
    name = r"\.".join(f'"?{re.escape(key)}"?' for key in location)
    section = rf"(?:^\r?\n)?^\[{name}(?:\..*)?\].*\n(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*\n?)*"
    cut = re.sub(section, "", text, flags=re.MULTILINE)
    with suppress(ValueError):
        if _without_empty(tomllib.loads(cut)) == _without_empty(expected.unwrap()):
            return cut
    return tomlkit.dumps(expected)


def _without_empty(table: object) -> object:
    if not isinstance(table, dict):
        return table
    return {key: kept for key, value in table.items() if (kept := _without_empty(value)) != {}}


def _or_empty(text: str | None) -> str:
    return text if text and text.strip() else "{}\n"


def _section(settings: object, key: str) -> dict[str, Any]:
    if not isinstance(settings, dict):
        raise ValueError("it does not hold an object")
    section = settings.get(key, {})
    if not isinstance(section, dict):
        raise ValueError(f'its "{key}" is not an object')
    return section


def _groups(text: str, event: str) -> list[Any]:
    groups = _section(jsontext.loads(text), "hooks").get(event, [])
    if not isinstance(groups, list):
        raise ValueError(f'its "hooks.{event}" is not a list')
    return groups


def _handlers(groups: list[Any]) -> list[tuple[int, int, str]]:
    return [
        (g, h, str(handler.get("command")))
        for g, group in enumerate(groups)
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for h, handler in enumerate(group["hooks"])
        if isinstance(handler, dict)
    ]


def _launcher_of(server: object) -> str:
    command = server.get("command") if isinstance(server, Mapping) else None
    program = command[0] if isinstance(command, list) and command else command
    if not isinstance(program, str) or not program.endswith("/" + launchers.MCP):
        raise ValueError(f'another MCP server is named "{SERVER}"')
    return program


def _prune(text: str, location: jsontext.Location, whole: int = 0) -> str:
    """Remove a value, with each container that held nothing else. The one at depth `whole` goes with its content."""
    values = [jsontext.loads(text)]
    for key in location:
        values.append(values[-1][key])
    depth = len(location)
    while depth > 1 and (len(values[depth - 1]) == 1 or depth - 1 == whole):
        depth -= 1
    return jsontext.remove(text, location[:depth])
