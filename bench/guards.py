"""How often rules stop the calls of real conversations.

Run `python bench/guards.py DATA [PROJECT ...]`. DATA/projects has the transcripts, and DATA/../tools/sheet.py numbers
their sentences. Every sentence of a user's that a label takes for a memory is a rule from then until the label ends it.
A stopped call did run, so it counts as repeated. Each stop is printed on stderr.
"""

import importlib
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ck_extraction.readers.tools import KINDS
from ck_node.agents.attempts import attempt_of
from ck_node.agents.events import HookEvent
from ck_node.guards.calls import Call
from ck_node.guards.phrases import prohibitions
from ck_node.guards.prohibitions import Match, Prohibition
from ck_node.projects import Project

LABELS = Path(__file__).parents[1] / "models/train/labels/projects"


def calls(record: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """In a line of Claude Code's or of Codex's, as a hook would get them."""
    content, body = (record.get("message") or {}).get("content"), record.get("payload") or {}
    for block in content if isinstance(content, list) else ():
        if block.get("type") == "tool_use" and block["name"].lower() in KINDS:
            yield block["name"], block["input"]
    if body.get("name") == "apply_patch":
        yield "apply_patch", {"command": body.get("input", "")}
    elif body.get("name") in ("exec_command", "shell_command") and body.get("arguments", "").startswith("{"):
        given = json.loads(body["arguments"])
        yield "Bash", given | {"command": given.get("cmd") or given.get("command")}


def replay(sheet: Any, folder: Path) -> Counter[str]:
    labels = folder / "labels.jsonl" if (folder / "labels.jsonl").exists() else LABELS / f"{folder.name}.jsonl"
    memories = [row for line in labels.read_text().split("\n") if line and "id" in (row := json.loads(line))]
    stating = {sentence: row for row in memories if row["kind"] != "task" for sentence in row["sentences"]}
    rules, counts = dict[str, list[tuple[str, Prohibition]]](), Counter[str]()
    for path in sheet.transcripts(folder):
        root, cwd, asked, overridden = None, "", "", set()
        for line in sheet.lines(path):
            cwd = line.record.get("cwd") or (line.record.get("payload") or {}).get("cwd") or cwd
            root, asked = root or (cwd and Path(cwd)), line.text if line.prompt else asked
            for number, text in line.sentences.items():
                if line.role == "user" and (row := stating.get(number)):
                    read = [(text, one) for one in prohibitions(text, row["kind"])]
                    counts.update(sentences=1, guarding=bool(read))
                    rules.setdefault(row["id"], []).extend(read)
                for ended in (row["id"] for row in memories if row["ends"] == number):
                    rules.pop(ended, None)
            for tool, given in calls(line.record):
                payload = {"cwd": cwd, "tool_name": tool, "tool_input": given}
                project = Project(folder.name, root or None, True, (folder.name,), "me")
                attempt = attempt_of(HookEvent("claude", "PreToolUse", path.stem, project, payload))
                here = "", cwd.removeprefix(f"{root}/")
                branches = defaultdict(str, dict.fromkeys(here, line.record.get("gitBranch") or ""))
                call = Call(attempt, branches.__getitem__, asked)
                broken = {
                    memory: text
                    for memory, read in rules.items()
                    for text, one in read
                    if not call.keys.isdisjoint(one.keys) and one.match(call) == Match.CERTAIN
                }
                new = broken.keys() - overridden
                counts.update({"calls": 1, KINDS[tool.lower()]: 1, "breaking": bool(broken), "stopped": bool(new)})
                overridden |= new
                for memory in new:
                    print(folder.name, path.stem, broken[memory][:200], json.dumps(given)[:200], file=sys.stderr)
    return counts


def measure(data: Path, projects: list[str] | None = None) -> dict[str, Any]:
    """`breaking` also counts the calls that go through because the rule was already overridden."""
    sys.path.append(str(data.parent / "tools"))
    sheet = importlib.import_module("sheet")
    folders = [
        one for one in sorted((data / "projects").iterdir()) if one.is_dir() and one.name in (projects or [one.name])
    ]
    return {"projects": len(folders), **sum((replay(sheet, folder) for folder in folders), Counter[str]())}


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]).resolve(), sys.argv[2:]), indent=2))
