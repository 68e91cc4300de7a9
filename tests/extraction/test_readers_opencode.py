"""OpenCode's database and its older JSON files, which must read alike."""

import json
import random
import sqlite3
import time
from contextlib import closing
from unittest.mock import ANY

import pytest

from ck_extraction.dialogue import Action, Compaction, Turn, Usage
from ck_extraction.readers import TranscriptError, discover, read
from extraction.test_readers_speech import ASKED, CHOSEN, PLAN, QUESTION, assert_sound, damaged, heard, standing

NOW = int(time.time()) * 1000
DONE = {"role": "assistant", "time": {"completed": NOW}}
USER = {"role": "user"}
SCHEMA = """
    CREATE TABLE session (id PRIMARY KEY, parent_id, directory, time_created, time_updated);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_updated, data);
"""


class Database:
    def __init__(self, root):
        self.path = root / "opencode.db"
        self.changes = 0
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(f"PRAGMA journal_mode = WAL; {SCHEMA}")

    def put(self, table, *row):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute(f"REPLACE INTO {table} VALUES (?, ?, ?, ?, ?)", row)

    def session(self, key, parent=None, folder="/shop"):
        self.put("session", key, parent, folder, NOW, NOW)

    def message(self, session, number, record, *parts):
        """Numbers that are 100 apart have the same time."""
        self.changes += 1
        self.put("message", f"msg_{number}", session, NOW + number % 100, NOW + self.changes, json.dumps(record))
        for index, part in enumerate(parts):
            self.put("part", f"prt_{number}_{index}", f"msg_{number}", session, NOW + self.changes, json.dumps(part))


class Files:
    def __init__(self, root):
        self.path = root / "storage"

    def put(self, name, record):
        path = self.path / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record, indent=2))

    def session(self, key, parent=None):
        self.put(f"session/project/{key}", {"id": key, "parentID": parent, "directory": "/shop"})

    def message(self, session, number, record, *parts):
        self.put(
            f"message/{session}/msg_{number}", record | {"time": record.get("time", {}) | {"created": NOW + number}}
        )
        for index, part in enumerate(parts):
            self.put(f"part/msg_{number}/prt_{index}", part)


def text(words, **flags):
    return {"type": "text", "text": words, **flags}


def read_on(store, cursor="", conversation=""):
    chunks = list(read(store.path, cursor, conversation))
    turns = [event.text for chunk in chunks for event in chunk.events if isinstance(event, Turn)]
    return turns, chunks[-1].cursor if chunks else cursor


@pytest.fixture(params=[Database, Files])
def store(request, tmp_path):
    (tmp_path / "opencode").mkdir()
    store = request.param(tmp_path / "opencode")
    store.session("ses_a")
    store.message("ses_a", 1, USER | {"summary": {"diffs": []}}, text('"Use tabs."'), text("Hook.", synthetic=True))
    return store


def test_a_session_gives_dialogue_actions_and_usage(store):
    state = {"status": "completed", "input": {"command": "make"}, "output": "contents", "metadata": {"exit": 2}}
    tool = {"type": "tool", "tool": "bash", "callID": "c1", "state": state}
    tokens = {"modelID": "model-c", "tokens": {"input": 70, "output": 4, "cache": {"read": 30}}}
    store.message("ses_a", 2, DONE | tokens, text("Building."), tool)
    store.message("ses_a", 3, DONE | {"summary": True}, text("A summary."))
    (chunk,) = read(store.path)
    first, second, third = ((NOW + number) / 1000 for number in (1, 2, 3))
    assert (chunk.header.agent, chunk.header.conversation, chunk.header.cwd) == ("opencode", "ses_a", "/shop")
    assert chunk.events == [
        Turn(ANY, "user", "Use tabs.", first, cwd="/shop"),
        Usage(ANY, second, "model-c", 70, 4, 30),
        Turn(ANY, "assistant", "Building.", second, context_tokens=100, cwd="/shop"),
        Action("c1", "command", second, command="make", failed=True, cwd="/shop"),
        Compaction(ANY, third),
    ]


def test_one_session_or_all_and_a_subagents_prompt_is_left_out(store):
    store.session("ses_b", parent="ses_a")
    store.message("ses_b", 2, USER, text("Check it."))
    store.message("ses_b", 3, DONE, text("Checked."))
    assert read_on(store, conversation="ses_b")[0] == ["Checked."]
    turns, cursor = read_on(store)
    assert turns == ["Use tabs.", "Checked."]
    assert list(read(store.path, cursor)) == []
    with pytest.raises(TranscriptError, match="no conversation 'ses_z'"):
        read_on(store, conversation="ses_z")


def test_a_prompt_is_said_in_its_replys_folder_and_may_be_private(store):
    store.message("ses_a", 2, DONE, text("Yes."))
    store.message("ses_a", 3, USER, text("<private>I am ill.</private>"))
    store.message("ses_a", 4, DONE | {"path": {"cwd": "/bank"}}, text("Sorry."))
    (chunk,) = read(store.path)
    assert [turn.cwd for turn in chunk.events] == ["/shop", "/shop", "/bank", "/bank"]
    assert [turn.private for turn in chunk.events] == [False, False, True, False]


def test_a_reply_waits_until_it_is_finished(store):
    store.message("ses_a", 2, {"role": "assistant"}, text("Swi"))
    store.message("ses_a", 3, USER, text("And lint."))
    turns, cursor = read_on(store)
    assert turns == ["Use tabs."]
    store.message("ses_a", 2, DONE, text("Switched."))
    assert read_on(store, cursor)[0] == ["Switched.", "And lint."]


def test_a_reply_cut_off_by_a_crash_holds_nothing_up(store):
    store.message("ses_a", 2, {"role": "assistant"})
    store.message("ses_a", 3, DONE, text("Switched."))
    assert read_on(store)[0] == ["Use tabs.", "Switched."]


def test_a_row_changed_in_place_is_read_again(tmp_path):
    store = Database(tmp_path)
    store.session("ses_a")
    store.message("ses_a", 1, USER, text("Use tabs."))
    store.message("ses_a", 2, DONE, text("Yes."))
    _, cursor = read_on(store)
    store.message("ses_a", 1, USER, text("Use spaces."))
    assert read_on(store, cursor)[0] == ["Use spaces."]


def test_ids_survive_a_fork_and_differ_within_one_millisecond(tmp_path):
    store = Database(tmp_path)
    for session, first in (("ses_a", 100), ("ses_fork", 300)):
        store.session(session)
        store.message(session, first + 1, USER, text("Use tabs."))
        store.message(session, first + 101, USER, text("Use tabs."))
        store.message(session, first + 2, DONE | {"tokens": {"input": 7}}, text("Yes."))
    parent, fork = read(store.path)
    assert parent.events == fork.events and len({event.id for event in fork.events}) == 4


def test_what_is_discovered_can_be_read(store, tmp_path):
    environ = {"XDG_DATA_HOME": str(tmp_path)}
    (source,) = discover(tmp_path, environ)
    assert (source.agent, source.conversation, source.cwd) == ("opencode", "ses_a", "/shop")
    assert next(read(source.path, conversation=source.conversation)).events[0].text == "Use tabs."
    assert list(discover(tmp_path, environ, since=source.modified + 1)) == []


def test_another_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE orders (id)")
    with pytest.raises(TranscriptError, match="OpenCode's database"):
        list(read(tmp_path / "other.db"))


def used(tool, status="completed", **state):
    return {"type": "tool", "tool": tool, "state": {"status": status, **state}}


REFUSED = "The user rejected permission to use this specific tool call with the following feedback: Use just."
TOOLS = [
    used("question", input={"questions": [QUESTION]}, metadata={"answers": [["Disk (Recommended)"]]}),
    used("bash", "error", error=REFUSED),
    used("write", input={"filePath": "/shop/.opencode/plans/a.md", "content": PLAN.replace("bucket", "box")}),
    used("edit", input={"filePath": "/shop/.opencode/plans/a.md", "oldString": "box", "newString": "bucket"}),
    used("plan_exit"),
]


def test_what_the_user_says_through_tools_is_heard(store):
    for number, part in enumerate(TOOLS, 2):
        store.message("ses_a", number, DONE, part)
    (chunk,) = read(store.path)
    assert heard(chunk.events) == [("user", "Use tabs."), ASKED, CHOSEN, ("midway", "Use just."), ("approved", PLAN)]


def test_a_revert_undoes_turns_until_it_is_taken_back_and_for_good_once_they_are_deleted(tmp_path):
    store, found, cursors = Database(tmp_path), [], [""]
    store.session("ses_a")
    for number, words in enumerate(["One.", "Two."], 1):
        store.message("ses_a", number, USER, text(words))
    store.message("ses_a", 3, DONE, text("Yes."), TOOLS[1])

    def after(script):
        with closing(sqlite3.connect(store.path)) as connection:
            connection.executescript(script)
        for chunk in read(store.path, cursors[-1]):
            found.extend(chunk.events)
            cursors.append(chunk.cursor)
        assert not list(read(store.path, cursors[-1]))
        return standing(found)

    everything = ["One.", "Two.", "Yes.", "Use just."]
    assert after("ALTER TABLE session ADD revert") == everything
    assert after("""UPDATE session SET revert = '{"messageID": "msg_2"}'""") == ["One."]
    assert after("UPDATE session SET revert = NULL") == everything
    store.message("ses_a", 4, USER, text("Three."))
    assert after("DELETE FROM message WHERE id IN ('msg_2', 'msg_3')") == ["One.", "Three."]


def test_no_damage_breaks_the_reader(tmp_path):
    store, chance, cursor = Files(tmp_path), random.Random(1), ""
    store.session("ses_a")
    for _ in range(20):
        for number, record in enumerate([USER, DONE, DONE]):
            store.message("ses_a", number, record, *[damaged(part, chance) for part in (text("Go."), *TOOLS)])
        cursor = assert_sound(store.path, cursor)
        assert_sound(store.path)
