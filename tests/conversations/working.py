"""A Claude Code conversation that edits files and runs commands, with the hooks that it would fire."""

import json
import time
import uuid
from datetime import UTC, datetime

from agents.talking import context


class Work:
    def __init__(self, machine):
        self.machine, self.id = machine, str(uuid.uuid4())
        self.path = machine.user_home / ".claude/projects/shop" / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def _write(self, role, content, **message):
        record = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": self.id, "cwd": str(self.machine.project)}
        record |= {"timestamp": datetime.fromtimestamp(time.time(), UTC).isoformat()}
        with self.path.open("a") as file:
            print(json.dumps(record | {"message": {"role": role, "content": content} | message}), file=file)
        return self

    def asks(self, text):
        return self._write("user", text)

    def says(self, text, tokens=1000):
        usage = {"input_tokens": 10, "cache_read_input_tokens": tokens - 10, "output_tokens": 5}
        return self._write("assistant", [{"type": "text", "text": text}], id=str(uuid.uuid4()), usage=usage)

    def _uses(self, tool, arguments, failed=False):
        call = str(uuid.uuid4())
        self._write("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}])
        return self._write("user", [{"type": "tool_result", "tool_use_id": call, "content": "", "is_error": failed}])

    def edits(self, path):
        return self._uses("Edit", {"file_path": str(self.machine.project / path)})

    def runs(self, command, failed=False):
        return self._uses("Bash", {"command": command}, failed)

    def fork(self):
        other = Work(self.machine)
        other.path.write_text(self.path.read_text().replace(self.id, other.id))
        return other

    def hook(self, event, **payload):
        return context(self.machine, event, session_id=self.id, transcript_path=str(self.path), **payload)

    def call(self, operation, **arguments):
        return self.machine.connection(agent="claude", conversation=self.id).call(operation, **arguments)

    def capture(self, **options):
        self.machine.call("capture", files=[str(self.path)], **options)
        return self

    def record(self):
        return self.machine.call("conversation", id=self.id)


def handoffs(machine):
    return [one["text"] for one in machine.call("show", kinds=["handoff"])["thoughts"]]
