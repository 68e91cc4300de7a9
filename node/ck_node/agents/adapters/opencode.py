"""OpenCode. It has no command hooks: the plugin in opencode.mjs runs inside it, and speaks Claude Code's form."""

import json
from dataclasses import dataclass
from pathlib import Path

from ck_node.agents.adapter import Adapter, Fields, Place, Target, text
from ck_node.agents.configs import launchers
from ck_node.agents.configs.servers import JsonServer

PLUGIN = "bin/opencode.mjs"  # in CK_HOME, where it is refreshed with the launchers
STUB_HEAD = "// Written by `ck-node init`, removed by `ck-node uninstall`.\n"


@dataclass(frozen=True)
class Stub:
    """Loads the plugin."""

    ck_home: Path

    def add(self, text: str | None) -> str:
        if text is not None and not text.startswith(STUB_HEAD):
            raise ValueError("another plugin has this name")
        return (
            f"{STUB_HEAD}export const CkNode = async ({{ directory }}) => {{\n"
            "  try {\n"
            f"    const {{ createHooks }} = await import({json.dumps(str(self.ck_home / PLUGIN))})\n"
            f"    return createHooks({json.dumps(str(self.ck_home / launchers.HOOK))}, directory)\n"
            "  } catch {\n"
            "    return {}\n"
            "  }\n"
            "}\n"
        )

    def remove(self, text: str) -> str | None:
        ours = text.startswith(STUB_HEAD) and json.dumps(str(self.ck_home / launchers.HOOK)) in text
        return None if ours else text


class OpenCode(Adapter):
    name = "opencode"
    title = "OpenCode"
    shell_variables = ("OPENCODE",)
    folder_variables = ("XDG_DATA_HOME",)

    def folder(self, place: Place) -> Path:
        return place.folder("XDG_CONFIG_HOME", ".config") / "opencode"

    def hooks(self, place: Place) -> Target:
        return Target(self.folder(place) / "plugins" / "ck-node.js", "plugin", Stub(place.ck_home))

    def server(self, place: Place) -> Target:
        paths = [self.folder(place) / name for name in ("opencode.json", "opencode.jsonc")]
        entry = {"type": "local", "command": [str(place.ck_home / launchers.MCP)]}
        return Target(next((path for path in paths if path.exists()), paths[0]), "MCP server", JsonServer("mcp", entry))

    def subagent_transcripts(self, heard: Fields) -> dict[str, str]:
        """One database holds every conversation."""
        return super().subagent_transcripts(heard | {"agent_transcript_path": text(heard, "transcript_path")})


ADAPTER = OpenCode()
