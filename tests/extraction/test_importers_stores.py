"""Folders of decision records, and small stores laid out as CogniKernel 0.1.3 and CogSession 0.1.0 write them."""

import json
import sqlite3
from contextlib import closing

import pytest

from ck_extraction.importers import MAX_INPUT_BYTES, BadImport, Note
from ck_extraction.importers.formats import load

MARCH_14 = 1773446400.0


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def adr(number, title, status, date="2026-03-14"):
    sections = f"## Status\n\n{status}\n\n## Context\n\nJobs wait.\n\n## Decision\n\nWe will {title.lower()}.\n"
    return f"# {number}. {title}\n\nDate: {date}\n\n{sections}"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Superseded by [2. Push](0002-push.md)", "Accepted"),
        ("Superceded by ADR-0002", "Accepted"),
        ("**Superseded** by: 2", "Accepted"),
        ("Superseded", "Accepted\n\nSupersedes [1. Poll](./0001-poll.md)"),
        ("Accepted", "Accepted, replaces ADR 1"),
    ],
)
def test_a_superseded_record_is_replaced(tmp_path, older, newer):
    files = {"0001-poll.md": adr(1, "Poll", older), "0002-push.md": adr(2, "Push", newer)}
    imported = load(fill(tmp_path, files | {"README.md": "- An index", "template.md": adr(0, "Title", "", "YYYY")}))
    assert imported.format == "adr"
    assert imported.notes == [
        Note("Poll: We will poll.", at=MARCH_14, ref="0001-poll.md", why="Jobs wait.", line=1),
        Note("Push: We will push.", at=MARCH_14, ref="0002-push.md", why="Jobs wait.", replaces=(0,), line=1),
    ]


def test_front_matter_and_a_successor_that_sorts_first(tmp_path):
    record = "---\nstatus: {}\ndate: 2026-03-14\n---\n# {}\n\n## Decision Outcome\n\nChosen.\n"
    files = {"a.md": record.format("accepted", "Push"), "b.md": record.format("superseded by [x](a.md)", "Poll")}
    notes = load(fill(tmp_path, files)).notes
    assert [(note.text, note.replaces) for note in notes] == [("Poll: Chosen.", ()), ("Push: Chosen.", (0,))]


def test_a_record_that_is_not_in_force_says_so_and_replaces_nothing(tmp_path):
    statuses = ["Accepted", "Proposed, supersedes ADR-1", "Rejected", "Superseded by ADR-9"]
    notes = load(fill(tmp_path, {f"{n}-x.md": adr(n, "Poll", status) for n, status in enumerate(statuses, 1)})).notes
    assert [(note.kind, note.text.partition(":")[0], note.replaces) for note in notes] == [
        ("decision", "Poll", ()),
        ("task", "Proposed", ()),
        ("dead_end", "Rejected", ()),
        ("dead_end", "No longer in force", ()),
    ]


def test_a_circle_of_records_or_an_ambiguous_date_is_refused(tmp_path):
    files = {"1-a.md": adr(1, "A", "Superseded by 2"), "2-b.md": adr(2, "B", "Superseded by 1")}
    with pytest.raises(BadImport, match="supersede each other"):
        load(fill(tmp_path, files))
    with pytest.raises(BadImport, match=r"2-b\.md, line 3: .*--date-order"):
        load(fill(tmp_path, {"2-b.md": adr(2, "B", "Accepted", "03/04/2026")}))


def cognikernel(path, *events):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "CREATE TABLE events (id, session_id, created_at, event_type, payload, superseded_by, archived)"
        )
        for key, (event_type, text, successor, archived) in enumerate(events, 1):
            payload = json.dumps({"description": text, "rationale": "Locks", "affected_files": ["jobs.py"]})
            row = (key, "s1", int(MARCH_14 * 1000), event_type, payload, successor, archived)
            connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    return path


def test_cognikernel_keeps_replacements_and_revives_nothing(tmp_path):
    cognikernel(
        tmp_path / "projects" / "a.db",
        ("DECISION", "Poll the table", 2, 0),
        ("CONSTRAINT_HARD", "Never poll", None, 0),
        ("COMPONENT_STATUS", "jobs.py changed", None, 0),
        ("DECISION", "Replaced by an archived one", 5, 0),
        ("DECISION", "Archived", None, 1),
    )
    assert load(tmp_path).notes == [
        Note("Poll the table", "decision", MARCH_14, "", "s1", "cognikernel:1", "Locks", ("jobs.py",)),
        Note("Never poll", "hard_constraint", MARCH_14, "", "s1", "cognikernel:2", "Locks", ("jobs.py",), (0,)),
    ]
    cognikernel(tmp_path / "projects" / "b.db")
    with pytest.raises(BadImport, match="stores of 2 projects"):
        load(tmp_path)


def test_an_event_without_an_id_is_left_out(tmp_path):
    store = cognikernel(tmp_path / "a.db", ("DECISION", "Poll", None, 0), ("DECISION", "Push", None, 0))
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.execute("UPDATE events SET id = NULL WHERE id = 1")
    assert [note.text for note in load(store).notes] == ["Push"]


def test_every_piece_of_a_long_event_is_replaced(tmp_path):
    store = cognikernel(tmp_path / "a.db", ("DECISION", "x " * MAX_INPUT_BYTES, 2, 0), ("DECISION", "Short", None, 0))
    assert [note.replaces for note in load(store).notes] == [(), (), (0, 1)]


def test_cogsession_gives_checkpoints_and_what_was_logged_after_them(tmp_path):
    log = [("decision", "Push jobs"), ("task_complete", "Test retries"), ("dead_end", "DEAD END: Cron"), ("error", "x")]
    files = {
        "sess_1/manifest.json": {"created_at": "2026-03-14T00:00:00+00:00", "one_liner": "Half moved"},
        "sess_1/decisions.json": [{"decision": "Push jobs", "reasoning": "Less waiting"}],
        "sess_1/tasks.json": {"next_priority": "Test retries", "remaining": ["Test retries", "Drop the table"]},
        "sess_1/dead_ends.md": "## [2026-03-14] Poll\n**Tried:** Poll\nfast\n**Why it failed:** Locks\n"
        "**Use instead:** Push\n_Context when recorded: 5%_\n",
        "sess_1/assumptions.md": "## [HIGH] One\n**Full assumption:** One clock\n**How to verify:** Ask\n",
        "sess_1/danger_zones.md": "# Zones\n\n_Careful._\n\n\n- bill.py rounds twice\n",
        "sess_1/claims.json": {"claims": [{"claim": "One queue", "verified_by": "true"}]},
        "sess_1/environment.json": {"test_command": "make test"},
        "sess_2/manifest.json": {"created_at": "2026-03-15T00:00:00+00:00"},
        "sess_2/session_log.jsonl": "".join(json.dumps({"type": kind, "content": text}) + "\n" for kind, text in log),
    }
    store = fill(tmp_path / ".cogsessions", files)
    assert load(tmp_path) == load(store)
    assert [(note.kind, note.text, note.why, note.conversation) for note in load(store).notes] == [
        ("decision", "Push jobs", "Less waiting", "sess_1"),
        ("dead_end", "Poll\nfast", "Locks\nUse instead: Push", "sess_1"),
        ("assumption", "One clock", "To verify: Ask", "sess_1"),
        ("danger_zone", "bill.py rounds twice", "", "sess_1"),
        ("task", "Drop the table", "", "sess_1"),
        ("fact", "One queue", "Checked with: true", "sess_1"),
        ("fact", "Run the tests with: make test", "", "sess_1"),
        ("handoff", "Half moved", "", "sess_1"),
        ("dead_end", "Cron", "", "sess_2"),
    ]
    with pytest.raises(BadImport, match=r"tasks\.json, line 2: not valid JSON"):
        load(fill(store, {"sess_1/tasks.json": "{\nbroken"}))
