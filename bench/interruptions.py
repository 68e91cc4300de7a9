"""How often the prompt hook and the guards speak up on real conversations, through the daemon's socket.

Run `python bench/interruptions.py DATA PROJECT FOLDER`. A node in FOLDER captures the project's transcripts, and hears
the prompts of conversations that it never read: what another project's prompt brings is a false alarm. It is then given
every labelled rule and dead end, and hears every transcript's commands. FOLDER/shown.jsonl lists all that was shown.
"""

import json
import secrets
import socket
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stores import serving

from ck_extraction.dialogue import Action
from ck_extraction.readers import read
from ck_node import system
from ck_node.client import Connection


def hook(daemon: Connection, event: str, conversation: str, **fields: Any) -> list[str]:
    """The thoughts that a hook shows."""
    payload = {"hook_event_name": event, "session_id": conversation, "cwd": str(daemon.cwd)} | fields
    connection = system.connect(daemon.home)
    assert connection
    with connection, connection.makefile("rb") as reply:
        connection.sendall(f"hook claude\n{json.dumps(payload)}".encode())
        connection.shutdown(socket.SHUT_WR)
        output = json.loads(reply.read().partition(b"\n")[2] or "{}").get("hookSpecificOutput", {})
    block = output.get("additionalContext") or output.get("permissionDecisionReason", "")
    return [line for line in block.split("\n") if line.startswith("- [")]


def rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def prohibitions(data: Path) -> Iterator[dict[str, str]]:
    sentences = {row["id"]: row["text"] for row in rows(data / "conversations/sentences.jsonl")}
    for memory in rows(data / "conversations/memories.jsonl"):
        if memory["kind"] in ("hard_constraint", "soft_constraint", "dead_end"):
            yield {"kind": memory["kind"], "text": sentences[memory["sentences"][0]]}


def prompts(daemon: Connection, data: Path, project: str, run: str) -> Iterator[tuple[str, str, list[str]]]:
    started = set()
    for turn in rows(data / "unlabelled-turns.jsonl"):
        if (conversation := run + turn["conversation"]) not in started:
            started.add(conversation)
            hook(daemon, "SessionStart", conversation)
        if turn["role"] == "user":
            sort = "own_prompts" if turn["project"] == project else "other_prompts"
            yield sort, turn["text"], hook(daemon, "UserPromptSubmit", conversation, prompt=turn["text"])


def commands(daemon: Connection, data: Path, run: str) -> Iterator[tuple[str, str, list[str]]]:
    for path in sorted(data.glob("conversations/*/*.jsonl")):
        for event in (event for chunk in read(path, "", "") for event in chunk.events):
            if isinstance(event, Action) and event.command:
                given = {"tool_name": "Bash", "tool_input": {"command": event.command}}
                yield "commands", event.command, hook(daemon, "PreToolUse", run + path.name, **given)


def measure(data: Path, project: str, root: Path) -> dict[str, Any]:
    run = secrets.token_hex(4)  # FOLDER may be used again, and nothing is shown twice to one conversation
    with serving(root) as daemon:
        daemon.call("capture", files=sorted(map(str, data.glob(f"conversations/{project}/*.jsonl"))))
        thoughts = daemon.call("status")["thoughts"]["current"]
        heard = list(prompts(daemon, data, project, run))
        (root / "rules.jsonl").write_text("".join(json.dumps(row) + "\n" for row in prohibitions(data)))
        daemon.call("import", file=str(root / "rules.jsonl"))
        heard += commands(daemon, data, run)
    (root / "shown.jsonl").write_text("".join(json.dumps(row) + "\n" for row in heard if row[2]))
    asked, answered = Counter(sort for sort, _, _ in heard), Counter(sort for sort, _, shown in heard if shown)
    return {"thoughts": thoughts} | {sort: {"heard": asked[sort], "answered": answered[sort]} for sort in asked}


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]).resolve(), sys.argv[2], Path(sys.argv[3]).resolve()), indent=2))
