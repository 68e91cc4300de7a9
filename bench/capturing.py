"""`ck-node capture` of real conversations into an empty node, by today's code and by the first release's."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from release import release
from stores import PROJECT, environment
from timing import await_quiet, cpu_seconds


def run(root: Path, search_path: str, *words: str) -> Any:
    command = [sys.executable, "-m", "ck_node.cli.main", *words, "--json"]
    environ = environment(root) | {"PYTHONPATH": search_path}
    return json.loads(
        subprocess.run(command, cwd=root / "shop", env=environ, stdout=subprocess.PIPE, check=True).stdout
    )


def measure(transcripts: list[Path]) -> dict[str, Any]:
    """The two take each conversation in turn. CPU time is the daemon's, with what it leaves to the background."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        nodes = {}
        for name, search_path in (("today", ""), ("release", release(Path(folder, "code")))):
            for made in ("home", "shop"):
                Path(folder, name, made).mkdir(parents=True)
            nodes[name] = node = partial(run, Path(folder, name), search_path)
            running.callback(node, "stop")
            node("init", "--agent", "claude", "--identity", PROJECT)
        pids = {name: node("status")["pid"] for name, node in nodes.items()}
        for pid in pids.values():
            await_quiet(pid)
        seconds, before = dict.fromkeys(nodes, 0.0), {name: cpu_seconds(pid) for name, pid in pids.items()}
        for transcript in transcripts:
            for name, node in nodes.items():
                began = time.perf_counter()
                node("capture", str(transcript))
                seconds[name] += time.perf_counter() - began
        for pid in pids.values():
            await_quiet(pid)
        used = {name: cpu_seconds(pid) - before[name] for name, pid in pids.items()}
        thoughts = {name: node("status")["thoughts"]["hot"] for name, node in nodes.items()}
    return {
        "seconds_cpu_and_thoughts": {n: [round(seconds[n], 1), round(used[n], 1), thoughts[n]] for n in nodes},
        "times_the_release": round(seconds["today"] / seconds["release"], 2),
        "the_same_in_cpu_time": round(used["today"] / used["release"], 2),
    }
