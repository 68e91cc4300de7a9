"""What a user says outside a plain prompt, and takes back, in each agent's transcript: whole, and as it grows."""

import json
import os
import random
import tracemalloc
from pathlib import Path

import pytest

from ck_extraction.dialogue import Action, Rewind, Turn, Usage
from ck_extraction.readers import READERS, TranscriptError, discover, lines, read
from extraction.test_readers import AT, META, SECONDS, call, claude, codex, encoded, events, item, reply, text

OTHER_AGENTS = Path(__file__).parents[3] / "shared" / "data" / "other-agents"
QUESTION = {
    "id": "where",
    "question": "Where do uploads go?",
    "options": [{"label": "Disk (Recommended)", "description": "One folder a tenant."}, {"label": "Bucket"}],
}
ASKED, CHOSEN = ("assistant", "Where do uploads go?"), ("approved", "Disk: One folder a tenant.")
PLAN = "# Uploads\n\nKeep them in a bucket."


def chain(*records):
    """Each hangs from the one before, unless it names a parent."""
    leaf = None
    for record in records:
        if "uuid" in record:
            record["parentUuid"], leaf = record.pop("parent", leaf), record["uuid"]
    return list(records)


def outcome(key, content, failed=False, **fields):
    block = {"type": "tool_result", "tool_use_id": key, "content": content, "is_error": failed}
    return claude("user", f"r-{key}", [block], **fields)


def refusal(words):
    return (
        f"The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{words}"
        "\n\nNote: The user's next message may contain a correction."
    )


def queue(operation, content=None, **fields):
    return {"type": "queue-operation", "operation": operation, "content": content, "timestamp": AT, **fields}


def attached(key, words):
    return {"type": "attachment", "uuid": key, "attachment": {"type": "queued_command", "prompt": words}}


def command(name, words):
    named = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
    return f"{named}\n<command-args>{words}</command-args>"


def prompt(words):
    return codex("event_msg", "user_message", message=words)


def gemini(kind, key, content="", **fields):
    return {"id": key, "timestamp": AT, "type": kind, "content": content, **fields}


def tool(key, name, output="", **arguments):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {"id": key, "name": name, "args": arguments, "result": result, "status": "success"}


def copilot(kind, key, **data):
    return {"type": kind, "id": key, "timestamp": AT, "data": data}


def copilot_call(key, name, arguments, **result):
    start = copilot("tool.execution_start", f"s-{key}", toolCallId=key, toolName=name, arguments=arguments)
    return start, copilot(
        "tool.execution_complete", f"e-{key}", toolCallId=key, success="error" not in result, **result
    )


def cursor(role, *blocks):
    return {"role": role, "message": {"content": [text(one) if isinstance(one, str) else one for one in blocks]}}


def query(words, context=""):
    return cursor("user", f"{context}<user_query>\n{words}\n</user_query>")


GEMINI_START = {"sessionId": "g1", "projectHash": "0f"}
COPILOT_START = copilot("session.start", "s", sessionId="p1", context={"cwd": "/shop", "branch": "main"})
DRAFT = tool("c3", "write_file", file_path="/tmp/plans/a.md", content=PLAN.replace("bucket", "box"))
REDRAFT = tool("c4", "replace", file_path="/tmp/plans/a.md", old_string="box", new_string="bucket")
SPEECH = {
    "claude": (
        chain(
            claude("user", "u0", command("model", "opus with more")),
            claude("user", "u1", command("feature", "Add uploads, never inline.")),
            reply("a1", call("c1", "AskUserQuestion", questions=[QUESTION])),
            outcome("c1", "Cut.", toolUseResult={"answers": {QUESTION["question"]: "Disk (Recommended)"}}),
            reply("a2", call("c2", "AskUserQuestion", questions=[QUESTION, {"question": "Why?"}])),
            outcome("c2", 'Answered: "Where do uploads go?"="In "S3", I think", "Why?"=(no option selected)'
                    " notes: Cost. You can now continue with these answers in mind."),
            reply("a3", call("c3", "Bash", command="make")),
            outcome("c3", refusal("Use just."), failed=True),
            reply("a4", call("c4", "Read", file_path="/shop/log")),
            outcome("c4", refusal("A file says this.")),
            queue("enqueue", "And lint."),
            queue("remove"),
            attached("q1", "And lint."),
            queue("enqueue", "Taken back."),
            queue("popAll", "Taken back."),
            attached("q2", "And test."),
            queue("remove", "And test.", reason="absorbed_mid_turn"),
            reply("a5", call("c5", "ExitPlanMode", plan="A plan that is refused.")),
            outcome("c5", refusal("The user wants to clarify these questions."), failed=True),
            reply("a6", call("c6", "ExitPlanMode", plan=PLAN)),
            outcome("c6", "User has approved your plan."),
            queue("enqueue", "Next."),
            queue("dequeue"),
            claude("user", "u2", "Next."),
        ),
        [
            ("user", "Add uploads, never inline."), ASKED, CHOSEN, ASKED, ("midway", 'In "S3", I think'),
            ("assistant", "Why?"), ("midway", "Cost"), ("midway", "Use just."), ("midway", "And lint."),
            ("midway", "And test."), ("approved", PLAN), ("user", "Next."),
        ],
    ),
    "codex": (
        [
            codex("session_meta", id="t1", cwd="/shop", history_mode="paginated"),
            codex("response_item", "function_call", name="request_user_input", call_id="c1",
                  arguments=json.dumps({"questions": [QUESTION, QUESTION | {"id": "again"}]})),
            codex("response_item", "function_call_output", call_id="c1", output=json.dumps({"answers": {
                "where": {"answers": ["Disk (Recommended)"]},
                "again": {"answers": ["None of the above", "user_note: In S3."]},
            }})),
            item("Plan", "p1", text="A plan that is refused."),
            prompt("Think again."),
            codex("response_item", "message", role="assistant",
                  content=[text(f"<proposed_plan>{PLAN}</proposed_plan>")]),
            prompt("Implement the plan."),
        ],
        [
            ASKED, CHOSEN, ASKED, ("midway", "In S3."), ("user", "Think again."), ("user", "Implement the plan."),
            ("approved", PLAN),
        ],
    ),
    "gemini": (
        [
            GEMINI_START,
            gemini("user", "u0", [{"text": "<session_context>Today is Friday.</session_context>"}]),
            gemini("user", "u1", [{"text": "Add uploads."}, {"text": "<hook_context>Injected.</hook_context>"}]),
            gemini("gemini", "a1", "I will ask."),
            gemini("gemini", "a1", "I will ask.", tokens={"input": 9, "output": 1}, toolCalls=[
                tool("c1", "ask_user", '{"answers": {"0": "Disk (Recommended)"}}', questions=[QUESTION]),
            ]),
            {"$set": {"lastUpdated": AT}},
            gemini("user", "u2", [{"text": "A template."}], displayContent=[{"text": "/feature Never inline them."}]),
            gemini("gemini", "a2", toolCalls=[tool("c2", "exit_plan_mode", "Plan rejected. User feedback: No disks.")]),
            gemini("gemini", "a3", toolCalls=[DRAFT]),
            gemini("gemini", "a3", toolCalls=[DRAFT, REDRAFT]),
            gemini("gemini", "a4", toolCalls=[
                tool("c5", "exit_plan_mode", "Go.\n\nThe approved implementation plan is stored at: a.md"),
            ]),
        ],
        [
            ("user", "Add uploads."), ("assistant", "I will ask."), ASKED, CHOSEN, ("user", "Never inline them."),
            ("midway", "No disks."), ("approved", PLAN),
        ],
    ),
    "copilot": (
        [
            COPILOT_START,
            copilot("user.message", "u1", content="Add uploads.", transformedContent="Injected. Add uploads."),
            copilot("user.message", "u2", content="A skill's text.", source="skill-plan"),
            copilot("assistant.message", "a1", content="A subagent's.") | {"agentId": "7"},
            *copilot_call("c1", "ask_user", {"question": ASKED[1]}, result={"content": "User responded: In S3."}),
            *copilot_call("c2", "bash", {"command": "make"},
                          error={"message": "The user rejected this tool call. User feedback: Use just."}),
            copilot("user.message", "u3", content="And lint.", delivery="steering"),
            *copilot_call("c3", "exit_plan_mode", {},
                          result={"content": "Plan not approved. User feedback:\nNo disks."}),
            *copilot_call("c4", "exit_plan_mode", {"summary": PLAN}, result={"content": "Plan approved! Exited."}),
        ],
        [
            ("user", "Add uploads."), ASKED, ("midway", "In S3."), ("midway", "Use just."), ("midway", "And lint."),
            ("midway", "No disks."), ("approved", PLAN),
        ],
    ),
    "cursor": (
        [
            cursor("user", "<mcp_server_catalog>Servers.</mcp_server_catalog>"),
            query("/plan Add uploads.", "<manually_attached_skills>A skill.</manually_attached_skills>"),
            cursor("assistant", "Reading.\n\n[REDACTED]", call("", "Shell", command="make")),
            query("Implement the plan as specified, it is attached for your reference.",
                  f'<code_selection path="a.plan.md" lines="1-9">\n---\nname: x\n---\n{PLAN}\n</code_selection>'),
            query("Briefly inform the user about the task result."),
        ],
        [("user", "Add uploads."), ("assistant", "Reading."), ("approved", PLAN)],
    ),
}  # fmt: skip


def exchange(number, **fields):
    return claude("user", f"u{number}", f"Ask {number}.", **fields), reply(f"a{number}", text(f"Say {number}."))


REWOUND = {
    "claude": (
        chain(*exchange(1), *exchange(2), *exchange(3), *exchange(4, parent="a1")),
        ["Ask 1.", "Say 1.", "Ask 4.", "Say 4."],
    ),
    "claude, to the start": (chain(*exchange(1), *exchange(2, parent=None)), ["Ask 2.", "Say 2."]),
    "claude, behind a hook's record": (
        chain(*exchange(1), *exchange(2), {"type": "attachment", "uuid": "h", "parent": "a1"}, *exchange(3)),
        ["Ask 1.", "Say 1.", "Ask 3.", "Say 3."],
    ),
    "claude, in two terminals": (
        chain(*exchange(1), *exchange(2), *exchange(3, parent="a1"), *exchange(4, parent="a2"),
              *exchange(5, parent="a3")),
        [f"{verb} {number}." for number in range(1, 6) for verb in ("Ask", "Say")],
    ),
    "claude, forked by a call or compacted": (
        chain(*exchange(1), reply("b", text("More.")), *exchange(2, parent="a1"),
              {"type": "system", "subtype": "compact_boundary", "uuid": "k", "parent": None}, *exchange(3),
              *exchange(4, parent="absent")),
        ["Ask 1.", "Say 1.", "More.", *(f"{verb} {number}." for number in (2, 3, 4) for verb in ("Ask", "Say"))],
    ),
    "codex": (
        [META, prompt("One."), prompt("Two."), codex("event_msg", "agent_message", message="Yes."), prompt("Three."),
         codex("event_msg", "thread_rolled_back", num_turns=1), codex("event_msg", "thread_rolled_back", num_turns=1),
         prompt("Four.")],
        ["One.", "Four."],
    ),
    "gemini": (
        [GEMINI_START, gemini("user", "u1", "One."), gemini("user", "u2", "Two."), gemini("gemini", "a2", "Yes."),
         {"$rewindTo": "u2"}, gemini("user", "u3", "Three.")],
        ["One.", "Three."],
    ),
}  # fmt: skip


def heard(found):
    turns = (event for event in found if isinstance(event, Turn))
    return [("approved" if turn.approved else "midway" if turn.midway else turn.role, turn.text) for turn in turns]


def standing(found):
    texts, undone = {}, set()
    for event in found:
        if isinstance(event, Turn):
            texts[event.id] = event.text
        elif isinstance(event, Rewind):
            undone = undone - set(event.turns) if event.restores else undone | set(event.turns)
    return [words for turn, words in texts.items() if turn not in undone]


def versions(path, *contents):
    """The events of a file that is read on after each change."""
    found, position = [], ""
    for content in contents:
        path.write_bytes(content if isinstance(content, bytes) else encoded(content))
        for chunk in read(path, position):
            assert not chunk.skipped and "upload" not in chunk.cursor.lower() and "lint" not in chunk.cursor
            found, position = found + chunk.events, chunk.cursor
    assert not list(read(path, position))
    return found


def readings(path, records):
    yield versions(path, records)
    yield versions(path, *(records[: count + 1] for count in range(len(records))))


@pytest.mark.parametrize("agent", SPEECH)
def test_all_that_the_user_says_is_heard_once(tmp_path, agent):
    records, expected = SPEECH[agent]
    for found in readings(path := tmp_path / "talk.jsonl", records):
        assert heard(found) == expected
    assert next(read(path)).header.agent == agent


@pytest.mark.parametrize("case", REWOUND)
def test_a_rewind_names_the_turns_that_it_undoes(tmp_path, case):
    records, expected = REWOUND[case]
    for found in readings(tmp_path / "talk.jsonl", records):
        assert standing(found) == expected


def test_a_rewind_that_an_older_release_read_past_is_given(tmp_path):
    first = versions(path := tmp_path / "talk.jsonl", REWOUND["codex"][0])
    older = json.loads(next(read(path)).cursor) | {"form": 2}
    assert events(path, cursor=json.dumps(older)) == [event for event in first if isinstance(event, Rewind)]


def document(*prompts):
    messages = [gemini("user", words, [{"text": words}]) for words in prompts]
    return json.dumps(GEMINI_START | {"lastUpdated": str(len(prompts)), "messages": messages}, indent=2).encode()


@pytest.mark.parametrize(
    "file",
    [
        document,
        lambda *prompts: [COPILOT_START, *(copilot("user.message", words, content=words) for words in prompts)],
        lambda *prompts: list(map(query, prompts)),
    ],
    ids=["gemini", "copilot", "cursor"],
)
def test_turns_that_a_client_erases_are_undone_until_they_return(tmp_path, file):
    path, whole = tmp_path / "talk.json", file("One.", "Two.", "Three.")
    assert standing(versions(path, whole, file("One."), file("One.", "Four."))) == ["One.", "Four."]
    assert standing(versions(path, whole, file("One."), whole)) == ["One.", "Two.", "Three."]
    assert standing(versions(path, whole, file("Two.", "Three.")))[:3] == ["One.", "Two.", "Three."]


def test_the_newer_agents_are_found_with_their_folders_and_times(tmp_path):
    project = tmp_path / "my_shop.v2"
    project.mkdir()
    slug = "".join(sign if sign.isalnum() else "-" for sign in str(project)).strip("-")
    moved = copilot("session.context_changed", "m", cwd="/bank")
    stamp = "<timestamp>Saturday, Mar 14, 2026, 3:00 PM (UTC+5:30)</timestamp>"
    files = {
        ".gemini/tmp/shop/.project_root": str(project).encode(),
        ".gemini/tmp/shop/chats/session-1.json": document("Left behind."),
        ".gemini/tmp/shop/chats/session-1.jsonl": encoded([GEMINI_START, gemini("user", "u", "Go.")]),
        ".copilot/session-state/p1/events.jsonl": encoded([COPILOT_START, moved, *SPEECH["copilot"][0][1:2]]),
        f".cursor/projects/{slug}/agent-transcripts/c1/c1.jsonl": encoded([query("Go.", stamp)]),
        ".cursor/projects/no-such-folder/agent-transcripts/c2/c2.jsonl": encoded([query("Go.")]),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    found = [(one, events(one.path, Turn)[0]) for one in discover(tmp_path, {})]
    assert [(one.agent, one.conversation, one.cwd, turn.cwd, turn.earliest or turn.at) for one, turn in found] == [
        ("gemini", "g1", str(project), str(project), SECONDS),
        ("copilot", "p1", "/shop", "/bank", SECONDS),
        ("cursor", "c1", str(project), str(project), SECONDS),
    ]


def test_undated_turns_keep_their_order_and_the_files_time(tmp_path):
    (path := tmp_path / "talk.jsonl").write_bytes(encoded([query("One."), query("Two.")]))
    os.utime(path, (SECONDS, SECONDS))
    one, two = events(path, Turn)
    assert SECONDS == one.at < two.at < SECONDS + 1


@pytest.mark.parametrize(("start", "cause"), [(b"", "zero bytes"), (b'{"a": "', "not a transcript of")])
def test_a_huge_file_of_zeros_is_refused_unread(tmp_path, start, cause):
    (path := tmp_path / "zeros.jsonl").write_bytes(start)
    os.truncate(path, 1500 * 2**20)
    tracemalloc.start()
    with pytest.raises(TranscriptError, match=cause):
        list(read(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (3 * lines.MAX_LINE_BYTES if start else 4 * lines.OPENING_BYTES)


def damaged(value, chance):
    """`value` with some of its parts missing, or of another type."""
    if chance.random() < 0.04:
        return chance.choice([None, True, -1, 1e308, 10**30, "", "a1", "\ud83d\0", [], [None, {}], {}, {"type": []}])
    if isinstance(value, dict):
        return {key: damaged(part, chance) for key, part in value.items() if chance.random() > 0.02}
    return [damaged(part, chance) for part in value] if isinstance(value, list) else value


def assert_sound(path, position=""):
    """Returns the last cursor."""
    for chunk in read(path, position):
        position = chunk.cursor
        for event in chunk.events:
            assert event.at >= 0
            if isinstance(event, Turn):
                assert event.id.encode() and (event.text.encode() or event.private)
    assert not list(read(path, position))
    return position


@pytest.mark.parametrize("records", [records for records, _ in (*SPEECH.values(), *REWOUND.values())])
def test_no_damage_breaks_a_reader(tmp_path, records):
    chance, path = random.Random(1), tmp_path / "talk.jsonl"
    for _ in range(25):
        rest = [damaged(record, chance) for record in records * 2]
        position = ""
        for kept in (rest[: len(rest) // 2], rest, chance.sample(rest, len(rest) // 2)):
            path.write_bytes(encoded([records[0], *kept]))
            position = assert_sound(path, position)


def test_no_file_but_its_reader_names_an_agent():
    package = Path(lines.__file__).parents[1]
    for path in [*package.glob("*.py"), *package.glob("readers/*.py")]:
        source = path.read_text(encoding="utf-8").lower()
        named = {
            reader.agent for reader in READERS if reader.agent in source and not path.stem.startswith(reader.agent)
        }
        assert path.name == "registry.py" or named <= {"cursor"}, path  # which is also a place in a file


@pytest.mark.skipif(not OTHER_AGENTS.is_dir(), reason="needs ../shared/data/other-agents")
@pytest.mark.parametrize("folder", ["gemini-cli", "copilot-cli", "cursor"])
def test_real_conversations_give_dialogue_without_the_clients_text(folder):
    paths = list((OTHER_AGENTS / folder).glob("*.json*"))
    found = [event for path in paths for event in events(path)]
    prompts = [event.text for event in found if isinstance(event, Turn) and event.role == "user"]
    assert {next(read(path)).header.agent for path in paths} == {folder.removesuffix("-cli")}
    assert prompts and not [words for words in prompts if words.startswith("<")]
    assert {event.kind for event in found if isinstance(event, Action)} >= {"read", "edit", "command"}
    assert any(isinstance(event, Usage) for event in found) == (folder != "cursor")


@pytest.mark.parametrize(
    ("blocks", "typed"),
    [
        (["Another Claude session sent a message:\n<teammate-message>hi</teammate-message>\nNever edit settings."], []),
        (["The coordinator sent a message while you were working:\nNever push."], []),
        (["<task-notification>done</task-notification>\nRead the output file to retrieve the result: /tmp/a"], []),
        (["<codex_delegation>\n<input>Do not commit.</input>\n</codex_delegation>"], []),
        (["## Code review guidelines:\nDo not return JSON.\n## My request for Codex:\nReview it"], ["Review it"]),
        (["Shorten it", '\n<context ref="file:///repo/NOTES.md">\nNever use tabs.\n</context>'], ["Shorten it"]),
    ],
)
def test_what_a_client_puts_in_the_users_turn_is_not_the_users(tmp_path, blocks, typed):
    record = claude("user", "u", [{"type": "text", "text": block} for block in blocks])
    (path := tmp_path / "talk.jsonl").write_bytes(encoded([record]))
    assert [event.text for event in events(path) if isinstance(event, Turn)] == typed
