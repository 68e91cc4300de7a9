"""Untracked instruction files that point an agent without working hooks at the MCP tools."""

import json
import re
from pathlib import Path

from ck_extraction.instructions import INSTRUCTIONS
from ck_node.agents.adapters import adapters
from ck_node.agents.configs import files
from ck_node.agents.wiring.report import Report
from ck_node.agents.wiring.tracking import tracked
from ck_node.machine import git

_RECORD = "wiring/instructions.json"
_EXCLUDE_MARK = "# ck-node\n"
_FILES = {
    agent: (adapter.instructions[0], adapter.instructions[1] + INSTRUCTIONS)
    for agent, adapter in adapters().items()
    if adapter.instructions
}


def write_instructions(root: Path, ck_home: Path) -> Report:
    """Write them in a checkout, never over a file of the project's. They are listed in CK_HOME for `unwire`."""
    root = root.resolve()
    report = Report()
    record = _read_record(ck_home)
    exclude = _exclude_file(root)
    texts: dict[Path, str | None] = {}
    for agent, (name, text) in _FILES.items():
        path = root / name
        # A link in a cloned project could lead anywhere.
        if path.resolve() != path or tracked(path) or files.read(path) not in (None, text):
            report.notes.append(f"{path} is the project's own, so it was left alone; mention the `ck` tools in it")
            continue
        report.agents.append(agent)
        if not path.exists():
            texts[path] = text
            report.changes.append(f"wrote {path}, which git will ignore")
        if exclude:
            lines = texts.get(exclude) or files.read(exclude) or ""
            if (pattern := _pattern(root, name)) not in lines:
                texts[exclude] = lines + ("\n" if lines and not lines.endswith("\n") else "") + pattern
    if texts:
        record[str(root)] = record.get(str(root), []) + [str(f) for path in texts for f in files.missing_folders(path)]
        files.write_all({ck_home / _RECORD: json.dumps(record, indent=2), **texts})
    return report


def remove_instructions(ck_home: Path) -> list[str]:
    """Remove those that are as we wrote them. One that the user has edited stays, and git sees it again."""
    record = _read_record(ck_home)
    texts: dict[Path, str | None] = {}
    for root in map(Path, record):
        exclude = _exclude_file(root)
        for name, text in _FILES.values():
            if files.read(root / name) == text and not tracked(root / name):
                texts[root / name] = None
            lines = (texts[exclude] if exclude in texts else files.read(exclude)) if exclude else None
            if exclude and lines and _pattern(root, name) in lines:
                texts[exclude] = lines.replace(_pattern(root, name), "")
    files.write_all({**texts, ck_home / _RECORD: None})
    files.remove_empty([Path(folder) for folders in record.values() for folder in folders])
    return [f"removed {path}" for path, text in texts.items() if text is None]


def _exclude_file(root: Path) -> Path | None:
    path = git.ask(root, "rev-parse", "--git-path", "info/exclude")
    return (root / path).resolve() if path else None


def _pattern(root: Path, name: str) -> str:
    prefix = re.sub(r"[][*?\\]", r"\\\g<0>", git.ask(root, "rev-parse", "--show-prefix"))
    return f"{_EXCLUDE_MARK}/{prefix}{name}\n"


def _read_record(ck_home: Path) -> dict[str, list[str]]:
    """The folders that were made, by checkout."""
    try:
        return dict(json.loads(files.read(ck_home / _RECORD) or "{}"))
    except (ValueError, TypeError):
        return {}
