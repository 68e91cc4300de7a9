"""Steps that the tests of tending share. A `member` is a whole node in this process."""

import json

from ck_crdt.thoughts import thought_id
from machines import append_turns, until


def capture(member, text, reply="Understood."):
    path = member.clone.parent / f"{thought_id(text).hex()[:8]}.jsonl"
    member.call("capture", files=[str(append_turns(path, member.clone, [text, reply]))])
    return thought_id(text).hex()


def story(member, thought):
    return member.call("why", thought=thought, use=False)


def waiting(member):
    return {one["text"] for one in member.call("review")["queue"]}


def in_conflict(member, one, other):
    until(lambda: {one, other} <= {thought["id"] for thought in member.call("show")["thoughts"]})
    member.call("link", source=one, target=other, relation="contradicts")


def hook(member, event, conversation, **payload):
    """What the agent is told."""
    payload = {"hook_event_name": event, "session_id": conversation, "cwd": str(member.clone)} | payload
    return member.node.hooks.answer("claude", json.dumps(payload).encode()).decode()


def edit(member, conversation, file):
    given = {"file_path": str(member.clone / file), "old_string": "a", "new_string": "b"}
    return hook(member, "PreToolUse", conversation, tool_name="Edit", tool_input=given)


def run(member, conversation, command):
    return hook(member, "PreToolUse", conversation, tool_name="Bash", tool_input={"command": command})
