"""CogniKernel's store: one SQLite file per project, whose `events` table holds the memories."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ck_extraction.importers.notes import BadImport, Imported, LeftOut, Note, fitted, in_order
from ck_extraction.readers.records import as_list, as_text, as_time, decoded

# COMPONENT_STATUS, which only records that a file was touched, is left out.
KINDS = {
    "DECISION": "decision",
    "CONSTRAINT_HARD": "hard_constraint",
    "CONSTRAINT_SOFT": "soft_constraint",
    "APPROACH_ABANDONED": "dead_end",
    "APPROACH_ABANDONED_DO_NOT_RETRY": "dead_end",
    "THREAD_OPEN": "task",
    "THREAD_CLOSE": "fact",
}
EVENTS = "SELECT id, session_id, created_at, event_type, payload, superseded_by FROM events WHERE NOT archived"


def stores_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.db" if folder.name == "projects" else "projects/*.db"))


def load_cognikernel(path: Path) -> Imported:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            rows = connection.execute(f"{EVENTS} ORDER BY id").fetchall()
    except sqlite3.Error as error:
        cause = f"cannot be read as a CogniKernel store ({error}); name a file in ~/.cognikernel/projects"
        raise BadImport(path, 0, cause) from error
    notes: dict[object, Note] = {}
    successors = {}
    for key, session, created, event_type, payload, successor in rows:
        if key is None or event_type not in KINDS:  # with no id, it would pass for the successor of all that have none
            continue
        event = decoded(payload)
        text = as_text(event.get("description")).strip()
        if not event:
            raise BadImport(path, 0, f"event {key} is not valid JSON; delete that row from a copy of the store")
        if text:
            files = tuple(filter(None, map(as_text, as_list(event.get("affected_files")))))
            why = as_text(event.get("rationale"))
            at = as_time(created) or None
            notes[key] = Note(text, KINDS[event_type], at, "", as_text(session), f"cognikernel:{key}", why, files)
            successors[key] = successor
    rest = LeftOut(path, 0, "all but its decisions, constraints, approaches and threads that are not archived")
    return Imported("cognikernel", fitted(in_order(_linked(notes, successors), path)), left_out=[rest])


def _linked(notes: dict[object, Note], successors: dict[object, object]) -> list[Note]:
    """An event whose successor was left out goes too, or it would come back as current."""
    older: dict[object, list[object]] = {}
    for key, successor in successors.items():
        older.setdefault(successor, []).append(key)
    kept = list(older.get(None, []))
    for key in kept:
        kept.extend(older.get(key, []))
    reached = set(kept)
    place = {key: index for index, key in enumerate(key for key in notes if key in reached)}
    return [replace(notes[key], replaces=tuple(place[old] for old in older.get(key, []))) for key in place]
