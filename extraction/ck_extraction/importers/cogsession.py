"""CogSession's store: `.cogsessions/`, with a folder of JSON and Markdown files per conversation."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ck_extraction.importers.files import read_text
from ck_extraction.importers.notes import BadImport, Imported, LeftOut, Note, fitted
from ck_extraction.readers.records import Record, as_list, as_record, as_records, as_text, as_time

LOG = "session_log.jsonl"
# What CogSession writes for a field that was left empty.
UNSTATED = ("Not specified", "Unknown — needs investigation", "Manual inspection")
LOGGED_KINDS = ("decision", "dead_end", "assumption", "danger_zone")

_LOG_PREFIX = re.compile(r"^(?:DEAD END: |\[(?:HIGH|MEDIUM|LOW)\] )")
_LABEL = re.compile(r"^(?:\*\*([A-Z][a-z ]{1,20}):\*\* ?|## .*|_Context when recorded.*)", re.MULTILINE)


def sessions_in(folder: Path) -> list[Path]:
    """For a project, its `.cogsessions` folder, or one conversation's folder."""
    candidates = [folder, *folder.glob("sess_*"), *folder.glob(".cogsessions/sess_*")]
    return sorted(
        path
        for path in candidates
        if path.name.startswith("sess_") and ((path / "manifest.json").is_file() or (path / LOG).is_file())
    )


def load_cogsession(sessions: list[Path]) -> Imported:
    """A conversation inherits from its parent, so each text is taken once, from where it was first written."""
    manifests = {folder: as_record(_json(folder / "manifest.json")) for folder in sessions}
    notes: dict[tuple[str, str], Note] = {}
    done: set[str] = set()
    for folder in sorted(sessions, key=lambda folder: as_time(manifests[folder].get("created_at"))):
        manifest, log = manifests[folder], _log(folder / LOG)
        times = {text: at for _, text, at in log}
        tasks = as_record(_json(folder / "tasks.json"))
        done -= set(_strings(tasks.get("remaining")))
        done |= {*_strings(tasks.get("completed")), *(text for kind, text, _ in log if kind == "task_complete")}
        # The log also has what was recorded after the last checkpoint, but without its reasons.
        logged = [Note(text, kind) for kind, text, _ in log if kind in LOGGED_KINDS]
        for note in [*_checkpointed(folder, manifest, tasks), *logged]:
            if note.text:
                at = note.at or times.get(note.text) or as_time(manifest.get("created_at")) or None
                placed = replace(note, at=at, conversation=folder.name, ref=folder.name)
                notes.setdefault((note.kind, note.text), placed)
    standing = [note for note in notes.values() if not (note.kind == "task" and note.text in done)]
    rest = LeftOut(sessions[0].parent, 0, "any finished tasks, broken claims, handoff pages and logs of activity")
    return Imported("cogsession", fitted(standing), left_out=[rest])


def _checkpointed(folder: Path, manifest: Record, tasks: Record) -> Iterator[Note]:
    for decision in as_records(_json(folder / "decisions.json")):
        at = as_time(decision.get("timestamp"))
        yield Note(_text(decision.get("decision")), "decision", at, why=_text(decision.get("reasoning")))
    for entry in _entries(folder / "dead_ends.md", "Tried"):
        why = _labelled(entry, {"Why it failed": "", "Use instead": "Use instead: "})
        yield Note(entry["Tried"], "dead_end", why=why)
    for entry in _entries(folder / "assumptions.md", "Full assumption"):
        yield Note(entry["Full assumption"], "assumption", why=_labelled(entry, {"How to verify": "To verify: "}))
    for warning in _optional(folder / "danger_zones.md").split("\n\n- ")[1:]:
        yield Note(warning.strip(), "danger_zone")
    for task in _strings(
        [tasks.get("next_priority"), *as_list(tasks.get("remaining")), *as_list(tasks.get("blocked"))]
    ):
        yield Note(task, "task")
    # A claim's proof is a shell command, which an import must never bring in as something to run.
    for claim in as_records(as_record(_json(folder / "claims.json")).get("claims")):
        if claim.get("last_status") != "broken":
            why = _text(claim.get("verified_by")) and f"Checked with: {_text(claim.get('verified_by'))}"
            at, files = as_time(claim.get("recorded_at")), tuple(_strings(claim.get("watches")))
            yield Note(_text(claim.get("claim")), "fact", at, why=why, files=files)
    environment = as_record(_json(folder / "environment.json"))
    if commands := _strings(environment.get("start_commands")):
        yield Note(f"Start the project with: {'; '.join(commands)}", "fact")
    if command := _text(environment.get("test_command")):
        yield Note(f"Run the tests with: {command}", "fact")
    yield Note(_text(manifest.get("one_liner")), "handoff", as_time(manifest.get("closed_at")))


def _text(value: object) -> str:
    return as_text(value).strip()


def _strings(value: object) -> list[str]:
    return list(filter(None, map(_text, as_list(value))))


def _optional(path: Path) -> str:
    return read_text(path) if path.is_file() else ""


def _json(path: Path) -> object:
    return _parsed(read_text(path), path, 1) if path.is_file() else None


def _parsed(text: str, path: Path, line: int) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += error.lineno - 1 if isinstance(error, json.JSONDecodeError) else 0
        raise BadImport(path, line, "not valid JSON; correct or remove it") from error


def _log(path: Path) -> list[tuple[str, str, float]]:
    lines = enumerate(_optional(path).split("\n"), 1)
    rows = [as_record(_parsed(line, path, number)) for number, line in lines if line.strip()]
    return [
        (_text(row.get("type")), _LOG_PREFIX.sub("", _text(row.get("content"))), as_time(row.get("ts"))) for row in rows
    ]


def _entries(path: Path, first: str) -> list[dict[str, str]]:
    """Runs of `**Label:** value` lines, each starting at the label `first`."""
    parts = _LABEL.split(_optional(path))
    entries: list[dict[str, str]] = []
    for label, value in zip(parts[1::2], parts[2::2], strict=True):
        if label == first:
            entries.append({})
        if label and entries:
            entries[-1][label] = value.strip()
    return entries


def _labelled(entry: dict[str, str], labels: dict[str, str]) -> str:
    return "\n".join(
        lead + entry[label] for label, lead in labels.items() if entry.get(label, "") not in ("", *UNSTATED)
    )
