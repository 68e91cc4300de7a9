"""ck-node's MCP server in a JSON or TOML settings file."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ck_node.agents.configs import jsontext, launchers

SERVER = "ck"


@dataclass(frozen=True)
class JsonServer:
    section: str
    entry: Mapping[str, object]

    def add(self, text: str | None) -> str:
        text = jsontext.or_empty(text)
        present = jsontext.section(text, self.section).get(SERVER)
        if present is None:
            return jsontext.put(text, (self.section, SERVER), self.entry)
        is_by_hand = PurePath(_program(present)).stem == "ck-node"  # as for any other MCP client, and as good
        if is_by_hand or _launcher_of(present) == _launcher_of(self.entry):
            return text
        return jsontext.put(text, (self.section, SERVER, "command"), self.entry["command"])

    def remove(self, text: str) -> str:
        present = jsontext.section(text, self.section).get(SERVER)
        ours = isinstance(present, dict) and present.get("command") == self.entry["command"]
        return jsontext.prune(text, (self.section, SERVER)) if ours else text


@dataclass(frozen=True)
class TomlServer:
    entry: Mapping[str, Any]

    def add(self, text: str | None) -> str:
        text = text or ""
        present = _toml_servers(text).get(SERVER)
        entry = self.entry
        if present is not None and _launcher_of(present) == entry["command"]:
            passed, needed = present.get("env_vars", []), entry["env_vars"]
            if not isinstance(passed, list) or not (missing := [name for name in needed if name not in passed]):
                return text
            entry = {"env_vars": [*passed, *missing]}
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
        for key, value in entry.items():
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
        present = _toml_servers(text).get(SERVER)
        ours = isinstance(present, dict) and present.get("command") == self.entry["command"]
        return remove_toml(text, ("mcp_servers", SERVER)) if ours else text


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


def _toml_servers(text: str) -> dict[str, Any]:
    servers = tomllib.loads(text).get("mcp_servers", {})
    if not isinstance(servers, dict):
        raise ValueError('its "mcp_servers" is not a table')
    return servers


def _program(server: object) -> str:
    command = server.get("command") if isinstance(server, Mapping) else None
    return str(command[0] if isinstance(command, list) and command else command)


def _launcher_of(server: object) -> str:
    if not PurePath(_program(server)).as_posix().endswith("/" + launchers.MCP):
        raise ValueError(f'another MCP server is named "{SERVER}"')
    return _program(server)
