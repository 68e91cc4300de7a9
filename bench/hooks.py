"""What each hook costs, as a ratio to `python -c pass` in the same run, through the installed launcher and a daemon.

Run `python bench/hooks.py [FOLDER]`. FOLDER is a node made by `stores.build`; without it a small one is made.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

from stores import environment, serving
from timing import await_quiet, cpu_seconds

ROUNDS = 31
SETTLE_SECONDS = 1.0
PARTS = ("ledger", "checkout", "catalogue", "search page", "mailer", "importer", "scheduler", "gateway")
TOOLS = ("Redis", "Kafka", "SQLite", "Celery", "GraphQL", "pickle", "cron", "Docker")
WORDINGS = {
    "decision": "The {} is built on {}, because the team already runs it in production.",
    "hard_constraint": "Never use {1} in the {0}, because its licence was not approved.",
    "dead_end": "We tried {1} for the {0}, and it lost data under load.",
    "fact": "The {} reports its errors to {} once a minute.",
}
CODE = "".join(f"def total_{n}(items):\n    return sum(item.price * {n} for item in items)\n\n\n" for n in range(20))
OUTPUT = """\
>       assert ledger.total(items) == 1250
E       ConnectionError: Error 111 connecting to localhost:6379. Connection refused.
FAILED tests/test_cart.py::test_total - redis.exceptions.ConnectionError
1 failed, 41 passed in 3.18s"""


def payloads(root: Path, number: int) -> dict[str, dict[str, Any]]:
    """One conversation's hooks. Each round is a new conversation, so nothing is skipped as already shown."""
    file, prompt = str(root / "shop/cart.py"), f"Why does the {PARTS[number % 8]} report so many errors under load?"
    edit = {"tool_name": "Edit", "tool_input": {"file_path": file, "old_string": "pass", "new_string": CODE[:600]}}
    read = {"tool_name": "Read", "tool_input": {"file_path": file}}
    command = {"tool_name": "Bash", "tool_input": {"command": "cd app && pytest -q tests/test_cart.py | tail -5"}}
    events = {
        "start": ("SessionStart", {"source": "startup"}),
        "prompt": ("UserPromptSubmit", {"prompt": prompt}),
        "before_read": ("PreToolUse", read),
        "after_read": ("PostToolUse", read),
        "before_edit": ("PreToolUse", edit),
        "before_command": ("PreToolUse", command),
        "after_edit": ("PostToolUse", edit | {"tool_response": {"filePath": file}}),
        "after_command": ("PostToolUse", command | {"tool_response": {"stdout": OUTPUT, "stderr": ""}}),
        "after_failure": ("PostToolUseFailure", command | {"error": f"Exit code 1\n{OUTPUT}"}),
        "subagent_start": ("SubagentStart", {"agent_id": "a1", "agent_type": "Explore"}),
        "stop": ("Stop", {"transcript_path": str(root / "conversation.jsonl")}),
    }
    common = {"session_id": f"{time.time()}-{number}", "cwd": str(root / "shop")}
    return {name: common | fields | {"hook_event_name": event} for name, (event, fields) in events.items()}


def measure(root: Path | None = None) -> dict[str, Any]:
    if root is None:
        with tempfile.TemporaryDirectory() as folder:
            return measure(Path(folder))
    environ, taken, used = environment(root), dict[str, list[float]](), dict[str, list[float]]()
    (log := root / "state/logs/hooks.log").unlink(missing_ok=True)

    def run(name: str, command: list[str], given: bytes = b"") -> bytes:
        before, began = cpu(), time.perf_counter()
        printed = subprocess.run(command, input=given, env=environ, stdout=subprocess.PIPE, check=True).stdout
        taken.setdefault(name, []).append(time.perf_counter() - began)
        used.setdefault(name, []).append(cpu() - before)
        return printed

    def cpu() -> float:
        """Of the hooks and the daemon together. On a busy machine it says more than the clock does."""
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + cpu_seconds(status["pid"])

    with serving(root) as daemon:
        (root / "shop/cart.py").write_text(CODE)
        said = {"type": "user", "uuid": "1", "sessionId": "1", "message": {"content": "Good morning."}}
        (root / "conversation.jsonl").write_text(json.dumps(said) + "\n")
        rows = [{"kind": k, "text": WORDINGS[k].format(*names)} for k in WORDINGS for names in product(PARTS, TOOLS)]
        (root / "thoughts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        daemon.call("import", file=str(root / "thoughts.jsonl"))
        daemon.call("capture", files=[str(root / "conversation.jsonl")])
        while (status := daemon.call("status"))["encoder"] and status["without_vectors"]:
            time.sleep(SETTLE_SECONDS)
        await_quiet(status["pid"])
        for number in range(ROUNDS):
            for name, payload in payloads(root, number).items():
                run("python", [sys.executable, "-c", "pass"])
                printed = run(name, [str(root / "state/bin/ck-hook"), "claude"], json.dumps(payload).encode())
                assert printed or name != "start"
    floor, cpu_floor = statistics.median(taken.pop("python")), statistics.median(used.pop("python"))
    return {
        "thoughts": status["thoughts"]["current"],
        "python_ms": round(floor * 1000, 1),
        "ratios": {name: round(statistics.median(seconds) / floor, 2) for name, seconds in taken.items()},
        "cpu_ratios": {name: round(statistics.median(seconds) / cpu_floor, 2) for name, seconds in used.items()},
        "unanswered": len(log.read_text().splitlines()) if log.exists() else 0,
    }


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]).resolve() if sys.argv[1:] else None), indent=2))
