"""Three nodes under a steady mixed load. Memory, threads, open files and disk should level off.

python bench/soak.py [MINUTES]
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from timing import disk_bytes, resident_mb

from chaos.load import Load
from machines import Machine, until

PAUSE_SECONDS = 0.5
SAMPLES = 6


def gauges(machine: Machine) -> dict[str, int]:
    process = Path(f"/proc/{(pid := machine.call('status')['pid'])}")
    return {
        "memory_mb": resident_mb(pid),
        "threads": len(os.listdir(process / "task")),
        "open_files": len(os.listdir(process / "fd")),
        "disk_kb": disk_bytes(machine.state) // 1000,
    }


def step(load: Load, turn: int) -> None:
    load.write()
    load.recall()
    if turn % 10 == 0:
        load.capture()
        load.machine.hook("SessionStart", session_id=f"s{turn}", source="startup")
    if turn % 40 == 0:
        load.forget()


def measure(minutes: float = 30) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        machines = [Machine(Path(folder) / name, name, hot_budget=500, evidence_limit=100) for name in "abc"]
        try:
            for machine in machines:
                machine.call("init")
            for machine in machines[1:]:
                machine.call("join", token=machines[0].call("invite")["token"])
            loads, pids = [Load(m, n) for n, m in enumerate(machines)], [m.call("status")["pid"] for m in machines]
            began, turn, samples = time.monotonic(), 0, list[dict[str, Any]]()
            while len(samples) < SAMPLES:
                step(loads[turn % 3], turn // 3)
                turn += 1
                time.sleep(PAUSE_SECONDS)
                if (elapsed := (time.monotonic() - began) / 60) >= minutes * (len(samples) + 1) / SAMPLES:
                    now = list(map(gauges, machines))
                    held = {"minute": round(elapsed), "thoughts": len(machines[0].thoughts())}
                    samples.append(held | {name: max(one[name] for one in now) for name in now[0]})
                    print(samples[-1], file=sys.stderr, flush=True)
            until(lambda: machines[0].export() == machines[1].export() == machines[2].export())
            assert pids == [machine.call("status")["pid"] for machine in machines], "a daemon died"
            logs = [path.read_text() for machine in machines for path in machine.state.glob("logs/daemon.log*")]
            return {"steps": turn, "largest_of_three": samples, "errors": sum(log.count("ERROR") for log in logs)}
        finally:
            for machine in machines:
                machine.stop()


if __name__ == "__main__":
    print(json.dumps(measure(*map(float, sys.argv[1:])), indent=1))
