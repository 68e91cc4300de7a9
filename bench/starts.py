"""How soon the thin clients answer, as ratios to `python -c pass` in the same run. Run `python bench/starts.py`."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from stores import environment, serving

ROUNDS = 21
COMMAND = [sys.executable, "-m", "ck_node.cli.main"]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
OPENING = (
    {"id": 1, "method": "initialize", "params": HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
)


def until_ended(command: list[str], **options: Any) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, **options)
    return time.perf_counter() - began


def until_listed(command: list[str], **options: Any) -> float:
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options) as server:
        for message in OPENING:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline()) if "id" in message else {}
        assert reply["result"]["tools"]
        return time.perf_counter() - began


def measure() -> dict[str, Any]:
    clients = {
        "python": (until_ended, [sys.executable, "-c", "pass"]),
        "mcp_tools_listed": (until_listed, [*COMMAND, "mcp"]),
        "status": (until_ended, [*COMMAND, "status"]),
    }
    with tempfile.TemporaryDirectory() as folder, serving(root := Path(folder)):
        options = {"env": environment(root), "cwd": root / "shop"}
        rounds = [{name: run(command, **options) for name, (run, command) in clients.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(one[name] for one in rounds) for name in clients}
    floor = medians.pop("python")
    return {"python_ms": round(floor * 1000, 1), "ratios": {name: round(s / floor, 2) for name, s in medians.items()}}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
