"""Coverage-guided fuzzing of the transcript readers, the importers and redaction. Needs `pip install atheris`.

python tests/fuzz/fuzz_parsers.py TARGET [CORPUS] -max_total_time=60

TARGET is a key of TARGETS. `transcript` is Claude Code's and Codex's, and `mdc` an agent's rule file.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import atheris
from harness import fuzz, json_mutations, lines, rows_of, text_mutations

with atheris.instrument_imports(include=["ck_extraction"]):
    from ck_crdt.thoughts import KINDS
    from ck_extraction.dialogue import BLOCK_CLOSE, BLOCK_OPEN, Turn
    from ck_extraction.importers import MAX_INPUT_BYTES, BadImport
    from ck_extraction.importers.formats import load
    from ck_extraction.readers import TranscriptError, read
    from ck_extraction.readers.tail import latest_figures
    from ck_extraction.redaction import redact

from extraction.test_importers import GUIDE, ROWS
from extraction.test_importers_stores import adr
from extraction.test_readers import CLAUDE, NEW_CODEX, OLD_CODEX, claude, codex
from extraction.test_readers_opencode import SCHEMA, TOOLS
from extraction.test_readers_speech import REWOUND, SPEECH, copilot, document, gemini, query
from extraction.test_redaction import HARMLESS, KEYS, PARTS, PLACES

AT = 1_773_446_400_000


def spoken(*agents):
    return [lines(rows) for name, (rows, _) in (*SPEECH.items(), *REWOUND.items()) if name.startswith(agents)]


TRANSCRIPTS = [
    *map(lines, (CLAUDE, OLD_CODEX, NEW_CODEX)),
    *spoken("claude", "codex"),
    lines([claude("user", "u", "<system-reminder>Be brief.</system-reminder>Go.", isSidechain=True, agentId="7")]),
    lines(
        [CLAUDE[1], {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Lint."}, "uuid": "q"}]
    ),
    lines([codex("session_meta", id="t2", parent_thread_id="t1", source={"subagent": {}}), *NEW_CODEX[4:7]]),
    lines([codex("session_meta", id="t2", forked_from_id="t1"), *OLD_CODEX[:6]]),
]
GEMINI = [
    {"sessionId": "g2", "projectHash": "0f", "kind": "main"},
    gemini("user", "u1", "User steering update: <user_input>Lint.</user_input>"),
    gemini("gemini", "a1", [{"text": "Hm.", "thought": True}], model="m", tokens={"input": 9, "cached": 3}),
    {"$set": {"messages": [gemini("user", "k", "<state_snapshot>So far.")]}},
]
COPILOT = [
    copilot("session.resume", "s", sessionId="p1", context={"cwd": "/shop", "headCommit": "0f"}),
    copilot("session.model_change", "m", newModel="m"),
    copilot("user.message", "u1", content="Lint."),
    copilot("assistant.message", "a1", content="Yes.", outputTokens=2),
    copilot("session.usage_record", "t", usage={"inputTokens": 9, "cacheReadTokens": 3, "maxPromptTokens": 99}),
    copilot("session.snapshot_rewind", "r", upToEventId="u1"),
    copilot("session.compaction_complete", "k", success=True),
]
CURSOR = [query("Go.", "<timestamp>Saturday, Mar 14, 2026, 3:00 PM (UTC+5:30)</timestamp>"), query("Lint.")]
TOOL = {"status": "completed", "input": {"command": "make", "filePath": "a.py"}, "metadata": {"exit": 2}}
REPLY = {"role": "assistant", "time": {"completed": AT}, "modelID": "m", "tokens": {"input": 7, "cache": {"read": 3}}}
OPENCODE = [
    ["session", "ses_a", None, "/shop", AT, AT],
    ["session", "ses_b", "ses_a", "/shop", AT, AT],
    ["message", "msg_1", "ses_a", AT, AT, {"role": "user"}],
    ["part", "prt_1", "msg_1", "ses_a", AT, {"type": "text", "text": '"Use tabs."', "synthetic": False}],
    ["message", "msg_2", "ses_a", AT + 1, AT + 1, REPLY | {"summary": False}],
    ["part", "prt_2", "msg_2", "ses_a", AT + 1, {"type": "text", "text": "Building."}],
    *(
        ["part", f"prt_{tool}", "msg_2", "ses_a", AT + 1, {"type": "tool", "tool": tool, "callID": tool, "state": TOOL}]
        for tool in ("bash", "edit")
    ),
    *(["part", f"prt_3{index}", "msg_2", "ses_a", AT + 1, part] for index, part in enumerate(TOOLS)),
]
EVENTS = "CREATE TABLE events (id, session_id, created_at, event_type, payload, superseded_by, archived)"
COGNIKERNEL = [
    ["events", key, "s1", AT, kind, {"description": kind, "rationale": "Locks", "affected_files": ["a.py"]}, after, 0]
    for key, kind, after in ((1, "DECISION", 2), (2, "CONSTRAINT_HARD", None), (3, "THREAD_OPEN", None))
]
COGSESSION = {
    "manifest.json": {"created_at": "2026-03-14T00:00:00+00:00", "one_liner": "Half moved"},
    "decisions.json": [{"decision": "Push jobs", "reasoning": "Less waiting"}],
    "tasks.json": {"next_priority": "Test retries", "remaining": ["Drop the table"], "blocked": ["Ship"]},
    "dead_ends.md": "## [2026-03-14] Poll\n**Tried:** Poll\n**Why it failed:** Locks\n**Use instead:** Push\n",
    "assumptions.md": "## [HIGH] One\n**Full assumption:** One clock\n**How to verify:** Ask\n",
    "danger_zones.md": "# Zones\n\n- bill.py rounds twice\n",
    "claims.json": {"claims": [{"claim": "One queue", "verified_by": "true"}]},
    "environment.json": {"test_command": "make test"},
    "session_log.jsonl": {"type": "dead_end", "content": "DEAD END: Cron"},
}
NOTE = {"text": "Use tabs", "kind": "fact", "at": AT, "author": "a", "conversation": "c", "ref": 7, "why": "Habit"}
NOTES = [ROWS.encode(), lines([NOTE | {"files": ["a.py"]}]), lines([[NOTE, {"type": "thought", "statements": []}]])]
DOCUMENTS = [
    GUIDE,
    adr(1, "Poll", "Superseded by [2](0002-push.md)"),
    "---\nstatus: rejected\n---\n# A\n## Decision\nB",
]
MARKUP = [*GUIDE.splitlines(True), *DOCUMENTS[1].splitlines(True), BLOCK_OPEN, BLOCK_CLOSE, "<private>", "字" * 900]
ENTITY = {"name": "Ana", "entityType": "person", "observations": ["Must never log names"]}
RELATION = {"from": "Ana", "to": "Cart", "relationType": "works_on"}
GRAPHS = [
    lines([{"type": "entity"} | ENTITY, {"type": "relation"} | RELATION]),
    lines([{"entities": [ENTITY], "relations": [RELATION]}]),
]
RULE_FILES = [
    '---\nglobs: *.{ts,tsx}, !a.ts\nalwaysApply: false\npaths:\n  - "src/**"\ntype: user\n---\nNever:\n\n- Push\n',
    '+++\ndate = 2026-03-14\nkind = "fact"\nfiles = ["a.py"]\n+++\n# Rules\nAvoid the following.\n\n1. Tabs\n',
    "<!-- BEGIN tool -->\nIts own\n<!-- END tool -->\n<acme-mem-context>\nIts own\n</acme-mem-context>\n- Lint\n",
]
FIELDS = [*"".join(RULE_FILES).splitlines(True), "&a ", "*a", "!!int ", "? ", '"\\ud800"', "\\U9", *"{}[],:|>'\"\n\t"]
DATES = [
    "2026-03-14T09:30:00+01:00",
    "3/14/26 9:30 AM",
    "March 14th, 2026 at 9:30 a.m.",
    "Sat, 14 Mar 2026 04:30 -0500",
]
DATES += ["14.03.2026", "14-Mar-2026 09:30 UTC", str(AT)]
SECRETS = [*KEYS, *HARMLESS, *(place.format(secret) for place, secret in PLACES)]


def check_transcript(path):
    with suppress(TranscriptError):
        for chunk in read(path):
            assert all(event.text.encode() or event.private for event in chunk.events if isinstance(event, Turn))
            assert next(read(path, chunk.cursor), None) != chunk


def check_import(path):
    with suppress(BadImport):
        for index, note in enumerate(load(path).notes):
            assert 0 < len(note.text.encode()) <= MAX_INPUT_BYTES
            assert note.kind in KINDS and all(name.encode() for name in note.files)
            assert all(older < index for older in note.replaces)


def file(name, check, folder, data):
    (folder / name).write_bytes(data)
    check(folder / name)


def changing(agent, folder, data):
    """A transcript that is read on as it grows, and as its client cuts it short."""
    path, rows, cursor = folder / "talk.jsonl", data.splitlines(True), ""
    for kept in (rows[: len(rows) // 2], rows, rows[:-1]):
        path.write_bytes(b"".join(kept))
        latest_figures(agent, path, "talk")
        with suppress(TranscriptError):
            for chunk in read(path, cursor):
                assert all(event.text.encode() or event.private for event in chunk.events if isinstance(event, Turn))
                cursor = chunk.cursor
            assert not list(read(path, cursor))


def markdown(folder, data):
    """Beside a decision record, which it may replace or be replaced by."""
    (folder / "0002-push.md").write_text(adr(2, "Push", "Accepted"))
    (folder / "0001-poll.md").write_bytes(data)
    check_import(folder)


def date(folder, data):
    file("notes.jsonl", check_import, folder, lines([{"text": "x", "at": data.decode(errors="ignore")}]))


def database(schema, check, folder, data):
    """Each line is a table's name and a row of it."""
    (path := folder / "store.db").unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; {schema}")
        for row in rows_of(data) or ():
            if isinstance(row, list) and row[:1] in (["session"], ["message"], ["part"], ["events"]):
                values = [json.dumps(value) if isinstance(value, dict | list) else value for value in row[1:]]
                with suppress(sqlite3.Error, OverflowError, UnicodeError):
                    connection.execute(f"INSERT INTO {row[0]} VALUES ({', '.join('?' * len(values))})", values)
    check(path)


def cogsession(folder, data):
    """The first line maps a session's files to their content."""
    shutil.rmtree(session := folder / ".cogsessions/sess_1", ignore_errors=True)
    session.mkdir(parents=True)
    files = (rows_of(data) or [None])[0]
    for name in sorted(files.keys() & COGSESSION.keys()) if isinstance(files, dict) else ():
        (session / name).write_text(
            files[name] if isinstance(files[name], str) else json.dumps(files[name]), errors="replace"
        )
    check_import(session.parent)


def secrets(_folder, data):
    once = redact(data.decode(errors="ignore"))
    assert redact(once) == once


def as_json(target, samples):
    return target, samples, json_mutations(samples)


def as_text(target, samples, pieces):
    return target, [sample.encode() for sample in samples], text_mutations(pieces)


TARGETS = {
    "transcript": as_json(partial(file, "transcript.jsonl", check_transcript), TRANSCRIPTS),
    "opencode": as_json(partial(database, SCHEMA, check_transcript), [lines(OPENCODE)]),
    "gemini": as_json(
        partial(changing, "gemini"), [*spoken("gemini"), lines(GEMINI), lines([json.loads(document("Go.", "Lint."))])]
    ),
    "copilot": as_json(partial(changing, "copilot"), [*spoken("copilot"), lines(COPILOT)]),
    "cursor": as_json(partial(changing, "cursor"), [*spoken("cursor"), lines(CURSOR)]),
    "graph": as_json(partial(file, "memory.json", check_import), GRAPHS),
    "mdc": as_text(partial(file, "rules.mdc", check_import), RULE_FILES, FIELDS),
    "jsonl": as_json(partial(file, "notes.jsonl", check_import), NOTES),
    "md": as_text(markdown, DOCUMENTS, MARKUP),
    "txt": as_text(partial(file, "notes.txt", check_import), DOCUMENTS, MARKUP),
    "date": as_text(date, DATES, [*" ".join(DATES).split(), "0000", "9999", "+99:99", "²", "٣"]),
    "cognikernel": as_json(partial(database, EVENTS, check_import), [lines(COGNIKERNEL)]),
    "cogsession": as_json(cogsession, [lines([COGSESSION])]),
    "redact": as_text(secrets, SECRETS, PARTS),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        target, samples, mutate = TARGETS[sys.argv.pop(1)]
        fuzz(partial(target, Path(scratch)), Path(scratch), samples, mutate)
