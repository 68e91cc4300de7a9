"""Claude Code's and Codex's transcripts, whole and as they grow."""

import json
import os
import tracemalloc
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_extraction.dialogue import BLOCK_CLOSE, BLOCK_OPEN, Action, Compaction, Header, Turn, Usage
from ck_extraction.readers import TranscriptError, batch, discover, lines, read

AT = "2026-03-14T09:30:00Z"
SECONDS = 1773480600.0
SESSION = "11111111-2222-3333-4444-555555555555"
CONVERSATIONS = Path(__file__).parents[3] / "shared" / "data" / "conversations"


def claude(role, uuid, content, message=None, **fields):
    return {
        "parentUuid": None,
        "type": role,
        "uuid": uuid,
        "sessionId": SESSION,
        "cwd": "/shop",
        "gitBranch": "main",
        "timestamp": AT,
        "message": {"role": role, "content": content, **(message or {})},
        **fields,
    }


def reply(uuid, block, response="m1", output=5):
    usage = {"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 200}
    return claude("assistant", uuid, [block], {"id": response, "model": "model-a", "usage": usage})


def text(words):
    return {"type": "text", "text": words}


def call(key, name, **arguments):
    return {"type": "tool_use", "id": key, "name": name, "input": arguments}


def result(key, failed=False):
    return claude("user", f"r-{key}", [{"type": "tool_result", "tool_use_id": key, "content": "x", "is_error": failed}])


def codex(outer, kind=None, at=AT, **payload):
    return {"timestamp": at, "type": outer, "payload": {"type": kind, **payload} if kind else payload}


def item(kind, key, **fields):
    return codex("event_msg", "item_completed", item={"type": kind, "id": key, **fields})


def encoded(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def events(path, of=object, cursor=""):
    return [event for chunk in read(path, cursor) for event in chunk.events if isinstance(event, of)]


def said(path, cursor=""):
    return [turn.text for turn in events(path, Turn, cursor)]


def cursor_of(path, cursor=""):
    return list(read(path, cursor))[-1].cursor


@pytest.fixture
def write(tmp_path):
    def write(records, name="transcript.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(records if isinstance(records, bytes) else encoded(records))
        return path

    return write


CLAUDE = [
    {"type": "queue-operation", "sessionId": SESSION, "content": "Round at the end."},
    claude("user", "u1", "Round at the end."),
    reply("a1", text("I will move the rounding.")),
    reply("a2", call("c1", "Edit", file_path="/shop/bill.py", new_string="contents"), output=40),
    result("c1"),
    reply("a3", call("c2", "Bash", command="make check"), "m2"),
    result("c2", failed=True),
    {"type": "api-request-blob", "message": {"role": "user", "content": "A copy."}},
    {"type": "system", "subtype": "compact_boundary", "uuid": "k1", "timestamp": AT},
    claude("user", "u2", "A summary.", isCompactSummary=True),
    claude("user", "u3", "Gracias, señor 你好"),
]
META = codex("session_meta", id="t1", cwd="/shop", git={"branch": "main", "commit_hash": "abc"})
TOKENS = {"input_tokens": 100, "cached_input_tokens": 30, "output_tokens": 7, "total_tokens": 107}
COUNT = codex("event_msg", "token_count", info={"total_token_usage": TOKENS, "last_token_usage": TOKENS})
OLD_CODEX = [
    META,
    codex("event_msg", "task_started", turn_id="n1", model_context_window=1000),
    codex("turn_context", model="model-b"),
    codex("response_item", "message", role="user", content=[{"type": "input_text", "text": "Instructions."}]),
    codex("event_msg", "user_message", message="Round at the end."),
    codex("response_item", "function_call", name="exec_command", call_id="c1", arguments='{"cmd": "make check"}'),
    codex("response_item", "function_call_output", call_id="c1", output="Process exited with code 2\nOutput:"),
    codex("response_item", "custom_tool_call", name="apply_patch", call_id="c2", input="*** Update File: bill.py\n"),
    COUNT,
    COUNT,
    codex("event_msg", "agent_message", message="Moved."),
    codex("compacted", message="A summary."),
]
NEW_CODEX = [
    codex("session_meta", id="t1", cwd="/shop", history_mode="paginated"),
    *OLD_CODEX[1:4],
    item("UserMessage", "u1", content=[text("Round at the end.")]),
    codex("response_item", "custom_tool_call", name="exec", call_id="script", input="await tools.run()"),
    item("CommandExecution", "c1", command=["/bin/bash", "-lc", "make check"], exit_code=2),
    item("FileChange", "c2", changes={"/shop/bill.py": {"unified_diff": "contents"}}, status="completed"),
    codex("token_usage_record", response_id="r1", model="model-b", usage=TOKENS),
    COUNT,
    item("HookPrompt", "h1", content=[text("From a hook.")]),
    item("AgentMessage", "a1", content=[{"type": "Text", "text": "Moved."}]),
    codex("compacted", message="A summary."),
    item("ContextCompaction", "k1"),
]


def test_claude_gives_dialogue_actions_and_each_responses_final_usage(write):
    (chunk,) = read(write(CLAUDE))
    assert chunk.header == Header("claude", SESSION, "/shop", branch="main")
    assert chunk.events == [
        Turn("u1", "user", "Round at the end.", SECONDS, "main", cwd="/shop"),
        Turn("a1", "assistant", "I will move the rounding.", SECONDS, "main", 210, "/shop"),
        Action("c1", "edit", SECONDS, ("/shop/bill.py",), cwd="/shop"),
        Usage("m1", SECONDS, "model-a", 10, 40, 200),
        Action("c2", "command", SECONDS, command="make check", failed=True, cwd="/shop"),
        Usage("m2", SECONDS, "model-a", 10, 5, 200),
        Compaction("k1", SECONDS),
        Turn("u3", "user", "Gracias, señor 你好", SECONDS, "main", cwd="/shop"),
    ]


@pytest.mark.parametrize("records", [OLD_CODEX, NEW_CODEX], ids=["old", "new"])
@pytest.mark.parametrize("pack", [bytes, zstandard.compress], ids=["plain", "zstd"])
def test_both_forms_of_a_rollout_give_the_same(write, records, pack):
    path = write(pack(encoded(records)))
    assert [(t.role, t.text, t.context_tokens) for t in events(path, Turn)] == [
        ("user", "Round at the end.", 0),
        ("assistant", "Moved.", 100),
    ]
    assert events(path, Action) == [
        Action("c1", "command", SECONDS, command="make check", failed=True, cwd="/shop"),
        Action("c2", "edit", SECONDS, ("/shop/bill.py",), cwd="/shop"),
    ]
    assert [(u.model, u.input, u.cache_read, u.window) for u in events(path, Usage)] == [("model-b", 70, 30, 1000)]
    assert len(events(path, Compaction)) == 1


def test_a_message_in_both_forms_counts_once_but_a_repeated_one_twice(write):
    old, new = codex("event_msg", "user_message", message="Go."), item("UserMessage", "u", content=[text("Go.")])
    assert said(write([META, old, new])) == ["Go."]
    assert len({turn.id for turn in events(write([META, old, old]), Turn)}) == 2


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("<command-name>/clear</command-name>\n<command-args>x</command-args>", None),
        ("<local-command-stdout>Bye</local-command-stdout>", None),
        ("[Request interrupted by user]", None),
        ("<system-reminder>Be brief.</system-reminder>Use tabs.", "Use tabs."),
        (f"Use tabs.{BLOCK_OPEN}\n- Use spaces.\n{BLOCK_CLOSE}", "Use tabs."),
        (f"Use tabs.\n{BLOCK_OPEN}\n- cut off by the cli", "Use tabs."),
        (f"Keep the `{BLOCK_OPEN}` tag short.", f"Keep the `{BLOCK_OPEN}` tag short."),
        ("<div>Use tabs.</div>", "<div>Use tabs.</div>"),
        ("Half a pair \ud83d", "Half a pair \ufffd"),
    ],
)
def test_only_the_users_own_words_are_kept(write, prompt, words):
    assert said(write([claude("user", "u1", prompt)])) == ([words] if words else [])


def test_injected_text_is_dropped_but_a_queued_prompt_is_kept(write):
    records = [
        claude("user", "u1", "Feedback.", isMeta=True),
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": ["Injected."]}},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And lint."}, "uuid": "q"},
        reply("a1", text(f"I recall {BLOCK_OPEN}an old rule{BLOCK_CLOSE}")),
        claude("assistant", "a2", [text("API Error")], {"model": "<synthetic>"}),
    ]
    assert said(write(records)) == ["And lint.", "I recall"]


def test_a_command_holds_no_here_document(write):
    path = write([reply("a", call("c", "Bash", command="cat <<'EOF' > .env\ncontents\nEOF"))])
    assert events(path, Action)[0].command == "cat <<'EOF' > .env"


def test_a_subagents_prompt_and_copied_history_are_not_the_users(write):
    side = {"isSidechain": True, "agentId": "a7"}
    (chunk,) = read(write([claude("user", "u", "Check it.", **side), claude("assistant", "a", "Checked.", **side)]))
    assert (chunk.header.conversation, chunk.header.parent, chunk.header.relation) == ("agent-a7", SESSION, "subagent")
    assert [turn.text for turn in chunk.events] == ["Checked."]

    meta = codex("session_meta", id="t2", parent_thread_id="t1", source={"subagent": {}})
    meta["payload"]["subagent_history_start_ordinal"] = 3
    messages = [("AgentMessage", "Copied."), ("UserMessage", "Check it."), ("AgentMessage", "Checked.")]
    records = [meta, META, *(item(kind, words, content=[text(words)]) for kind, words in messages)]
    (chunk,) = read(write([{**record, "ordinal": index} for index, record in enumerate(records)]))
    assert (chunk.header.conversation, chunk.header.parent, chunk.header.relation) == ("t2", "t1", "subagent")
    assert [turn.text for turn in chunk.events] == ["Checked."]


def test_ids_survive_a_fork(write):
    copy = [{**record, "timestamp": "2026-04-01T00:00:00Z"} for record in OLD_CODEX]
    fork = write([codex("session_meta", id="t2", forked_from_id="t1"), *copy], "fork.jsonl")
    assert next(read(fork)).header.relation == "fork"
    assert [turn.id for turn in events(fork, Turn)] == [turn.id for turn in events(write(OLD_CODEX), Turn)]


@pytest.mark.parametrize("records", [CLAUDE, OLD_CODEX, NEW_CODEX], ids=["claude", "old", "new"])
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1), max_size=8))
def test_reading_as_it_grows_equals_reading_it_whole(tmp_path_factory, records, cuts):
    path, data = tmp_path_factory.getbasetemp() / "growing.jsonl", encoded(records)
    seen, cursor = [], ""
    for cut in [*sorted(cuts), 1]:
        path.write_bytes(data[: int(cut * len(data))])
        for chunk in read(path, cursor):
            assert not chunk.skipped
            assert "Round" not in chunk.cursor and "make" not in chunk.cursor
            seen, cursor = seen + chunk.events, chunk.cursor
    assert [event for event in seen if isinstance(event, Turn)] == events(path, Turn)
    assert list({event.id: event for event in seen if isinstance(event, Action)}.values()) == events(path, Action)
    assert [event.id for event in seen if isinstance(event, Usage)] == [usage.id for usage in events(path, Usage)]
    assert list(read(path, cursor)) == []


MOVED_CLAUDE = [
    claude("user", "u1", "Here."),
    reply("a1", call("c1", "Bash", command="make")),
    claude("user", "u2", "There.", cwd="/bank"),
    result("c1", failed=True) | {"cwd": "/bank"},
    reply("a2", text("Yes.")) | {"cwd": "/bank"},
]
MOVED_CODEX = [
    META,
    codex("event_msg", "user_message", message="Here."),
    codex("response_item", "function_call", name="exec_command", call_id="c1", arguments='{"cmd": "make"}'),
    codex("turn_context", cwd="/bank"),
    codex("event_msg", "user_message", message="There."),
    codex("response_item", "function_call_output", call_id="c1", output="Exit code: 2"),
    codex("event_msg", "agent_message", message="Yes."),
]


@pytest.mark.parametrize("records", [MOVED_CLAUDE, MOVED_CODEX], ids=["claude", "codex"])
@pytest.mark.parametrize("released", [False, True], ids=["cursor", "cursor of 0.1"])
def test_each_record_has_its_own_folder_wherever_reading_resumes(write, records, released):
    for cut in range(1, len(records)):
        first = events(path := write(records[:cut]), Turn | Action)
        cursor = json.loads(cursor_of(path))
        if released:
            del cursor["form"], cursor["calls_in"], cursor["state"]["folder"]
        found = first + events(write(records), Turn | Action, json.dumps(cursor))
        assert [turn.cwd for turn in found if isinstance(turn, Turn)] == ["/shop", "/bank", "/bank"]
        assert {action.cwd for action in found if isinstance(action, Action)} == {"/shop"}
        assert [action for action in found if isinstance(action, Action)][-1].failed


@pytest.mark.parametrize(
    ("prompt", "private"),
    [
        ("Use tabs. <PRIVATE>I am ill.</PRIVATE>", [True]),
        ("<bash-input>echo <private>ill</private></bash-input>", [True]),
        ("Keep the `<private>` tag.", [False]),
        (f"Use tabs.{BLOCK_OPEN}Wrap it in <private> tags.{BLOCK_CLOSE}", [False]),
        ("<system-reminder>Mind <private> tags.</system-reminder>", []),
    ],
)
def test_a_turn_is_private_if_the_user_typed_the_tag(write, prompt, private):
    for records in ([claude("user", "u", prompt)], [META, codex("event_msg", "user_message", message=prompt)]):
        assert [turn.private for turn in events(write(records), Turn)] == private


def test_a_private_turn_without_text_leaves_later_ids_alone(write):
    shell = codex("event_msg", "user_message", message="<user_shell_command><private>x</user_shell_command>")
    go = codex("event_msg", "user_message", message="Go.")
    assert events(write([META, shell, go]), Turn)[1] == events(write([META, go]), Turn)[0]


def prompts(count, words="Step"):
    return [claude("user", f"u{index}", f"{words} {index}.") for index in range(count)]


@pytest.mark.parametrize("after", [prompts(3), prompts(200, "Stop"), prompts(300, "Other"), prompts(201)[1:]])
def test_a_rewritten_file_is_read_from_the_start(write, after):
    cursor = cursor_of(write(prompts(200)))
    assert len(said(write(after), cursor)) == len(after)


def test_a_cursor_outlives_compression(write):
    cursor = cursor_of(write(prompts(200)))
    assert said(write(zstandard.compress(encoded(prompts(201))), "t.jsonl.zst"), cursor) == ["Step 200."]


@pytest.mark.parametrize("cursor", ["nonsense", "[1]", '{"position": [5, null, {}]}', '{"sessions": {}}'])
def test_a_foreign_cursor_means_the_start(write, cursor):
    assert len(said(write(prompts(2)), cursor)) == 2


def test_a_compressed_file_is_read_across_frames_and_refused_if_cut_short(write):
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0size"
    whole = b"".join(skippable + zstandard.compress(encoded([record])) for record in prompts(3))
    assert len(said(write(whole, "t.jsonl.zst"))) == 3
    with pytest.raises(TranscriptError, match="ends too early"):
        said(write(whole[:-9], "t.jsonl.zst"))


def test_colour_codes_are_left_out(write):
    assert said(write([claude("user", "u", "It says \x1b[1;31mfailed\x1b[0m.")])) == ["It says failed."]


def test_every_record_after_a_stump_is_read_and_none_inside_it(write):
    one, two, inner = prompts(3)
    del two["parentUuid"]
    stump = json.dumps({"type": "progress", "data": inner, "rest": "cut off"})[:-5]
    assert said(write(f"{stump}{json.dumps(one)}{json.dumps(two)}\n".encode())) == ["Step 0.", "Step 1."]


def test_damage_is_named_by_line_and_costs_only_itself(write, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 20_000)
    one, two, three, four, five = (json.dumps(record).encode() for record in prompts(5))
    huge = json.dumps(claude("user", "big", "x" * 200_000)).encode()
    rows = [b"\xef\xbb\xbf" + one + two, b"\xff garbage", b"[" * 5000, huge, three[:40] + four + b"\r", b"", five, b""]
    path = write(b"\n".join(rows))
    (chunk,) = read(path)
    assert [turn.id for turn in chunk.events] == ["u0", "u1", "u3", "u4"]
    assert [note.partition(":")[0] for note in chunk.skipped] == ["line 2", "line 3", "line 4", "line 5"]
    assert list(read(path, chunk.cursor)) == []


def test_chunks_end_before_a_prompt_and_each_cursor_reads_on(write, monkeypatch):
    monkeypatch.setattr(batch, "CHUNK_TURNS", 4)
    replies = [[reply(f"a{i}{j}", text("Yes."), f"m{i}{j}") for j in range(2)] for i in range(9)]
    path = write([record for prompt, rest in zip(prompts(9), replies, strict=True) for record in (prompt, *rest)])
    chunks = list(read(path))
    assert len(chunks) == 5
    for index, chunk in enumerate(chunks):
        assert next(event for event in chunk.events if isinstance(event, Turn)).role == "user"
        assert list(read(path, chunk.cursor)) == chunks[index + 1 :]


def test_memory_does_not_grow_with_the_file(write):
    path = write(prompts(3000, "word " * 2000))
    tracemalloc.start()
    count = sum(len(chunk.events) for chunk in read(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 3000
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("data", [b"# Notes\n", b"no line end", b'{"text": "a note"}\n', b"\x89PNG\r\n\0"])
def test_other_files_are_refused(write, data):
    with pytest.raises(TranscriptError, match="is not a transcript"):
        list(read(write(data)))


def test_what_cannot_be_opened_is_refused(write, tmp_path):
    damaged = write(zstandard.FRAME_HEADER + b"\xff" * 50)
    for path, cause in [(tmp_path / "gone", "does not exist"), (tmp_path, "not a file"), (damaged, "damaged zstd")]:
        with pytest.raises(TranscriptError, match=cause):
            list(read(path))


def test_discovery_follows_the_clients_variables_and_the_time(write, tmp_path):
    old = write(CLAUDE, f".claude/projects/-shop/{SESSION}.jsonl")
    os.utime(old, (1000, 1000))
    write(b"junk\n", ".claude/projects/-shop/junk.jsonl")
    write(zstandard.compress(encoded(OLD_CODEX)), "elsewhere/sessions/2026/03/14/rollout-1.jsonl.zst")
    environ = {"CODEX_HOME": str(tmp_path / "elsewhere")}
    found = [(source.agent, source.conversation, source.cwd) for source in discover(tmp_path, environ)]
    assert found == [("claude", SESSION, "/shop"), ("codex", "t1", "/shop")]
    assert [source.agent for source in discover(tmp_path, environ, since=2000)] == ["codex"]
    assert list(discover(tmp_path, {"CLAUDE_CONFIG_DIR": str(tmp_path / "none")})) == []


@pytest.mark.skipif(not CONVERSATIONS.is_dir(), reason="needs ../shared/data/conversations")
def test_every_labelled_sentence_of_real_conversations_is_read():
    spoken = {}
    for path in CONVERSATIONS.glob("*/*.jsonl"):
        turns = events(path, Turn)
        for role in ("user", "assistant"):
            spoken[path.name, role] = " ".join(" ".join(turn.text for turn in turns if turn.role == role).split())
    rows = map(json.loads, (CONVERSATIONS / "sentences.jsonl").read_text().splitlines())
    wanted = [row for row in rows if row["label"] != "noise"]
    assert wanted
    assert [r["id"] for r in wanted if " ".join(r["text"].split()) not in spoken[r["conversation"], r["role"]]] == []


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_cursor_holds_no_secret_from_a_branchs_name(write, agent):
    branch = "déjà/" + (secret := "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8")
    meta = codex("session_meta", id="t1", git={"branch": branch})
    cursor = cursor_of(write([claude("user", "u", "Hello.", gitBranch=branch) if agent == "claude" else meta]))
    assert "[REDACTED]" in cursor and secret not in cursor
