"""Writes docs/commands.md from the commands themselves."""

# ruff: noqa: E501 - a row of a Markdown table cannot be wrapped

import sys
from pathlib import Path

from ck_node.cli.parsing import load_commands
from ck_node.cli.table import COMMANDS, GROUPS

PAGE = Path(__file__).parents[2] / "docs/commands.md"
HEAD = """# Commands

Commands act on the project of the current folder, or of `-C DIR`, and take `--json`. A failure is one line on stderr
and a non-zero exit. Destructive commands ask on a terminal; **without one they go ahead unasked**. The first four digits
of an id are enough. `NO_COLOR` is honoured, and `ck-node COMMAND --help` explains each argument and gives an example.
"""
TAIL = """
## JSON

Ignore the fields that you do not know. Times are ISO 8601, in UTC. Those that this manual shows
[will stay](contributing.md#what-is-public), and `ck_node.results` lists all of today's.

| Command | Gives |
|---|---|
| `remember` | `{id, audience, replaced, contradicts, related}` |
| `recall` | `{hits: [{id, text, kind, author, at, score, cold, evidence, refs, conflicts}]}`. A hit that is no evidence also has `reasons`, `files` and `audience` |
| `export` | JSON Lines: `{type: "thought", id, text, kind, current, statements}`, then its `reason`, `replacement` and `mark` rows. Nodes that hold the same entries export the same bytes |
| `invite` | `{token}` |
| `peers` | `{peers: [{id, name, person, state, in_sync, last_sync, address, found_by}]}` |
| `status` | `{node, pid, encoder, thoughts: {hot, cold}}` |

## From Python

`ck_node.api.Client` has a typed method for each operation, and returns what `--json` prints, as a TypedDict of
`ck_node.results`. It leaves out what a command does besides: `init` wires no agent, and `doctor` makes only the
daemon's checks.

```python
from ck_node.api import Client

memory = Client(".")
memory.remember("Exports go through a queue", why="the request timed out at 30 s")
for hit in memory.recall("exports")["hits"]:
    print(hit["author"], hit["text"])
```

It starts the daemon if need be, and raises `ck_node.api.CkError` with the line that the command would print.
"""


def usage(names, options):
    name = names[-1]
    value = options.get("metavar") or "|".join(options.get("choices", ())) or name.strip("-").upper()
    if not name.startswith("-"):
        return {"?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}.get(options.get("nargs"), value)
    return f"[{name}]" if options.get("action", "").startswith("store_") else f"[{name} {value}]"


def page():
    load_commands()
    lines = [HEAD.rstrip()]
    for group in GROUPS:
        lines += ["", f"## {group}", "", "| Command | |", "|---|---|"]
        for command in (command for command in COMMANDS.values() if command.group == group):
            words = " ".join([command.name, *(usage(*argument) for argument in command.arguments)])
            lines.append("| `{}` | {} |".format(words.replace("|", "\\|"), command.summary))
    return "\n".join(lines) + "\n" + TAIL


if __name__ == "__main__":
    (Path(sys.argv[1]) if sys.argv[1:] else PAGE).write_text(page())
