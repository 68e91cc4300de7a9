"""Memory once capture has run and the node has been left alone, and what the hooks cost before and after that."""

import json
import statistics
import time
from pathlib import Path
from typing import Any

from scale import prompt_hook
from stores import Text, serving
from timing import await_quiet, milliseconds, resident_mb

IDLE_TICKS = 10
TURNS = (
    "We'll sign release builds with the hardware key instead, as it is safer.",
    "Actually, sign release builds with the cloud key, not the hardware key.",
    "Wir verwenden für die Warteschlange immer Redis, weil das Team es schon betreibt.",
)


def measure(root: Path, text: Text, in_team: bool, tick_seconds: int = 60) -> dict[str, Any]:
    """`root` is a copy of a built node. Idleness is counted in ticks, so a shorter tick only saves waiting."""
    (root / "state/config.toml").write_text(f"tick_seconds = {tick_seconds}\n")
    with serving(root) as daemon:

        def prompts(first: int) -> list[float]:
            return milliseconds(lambda n: prompt_hook(root, text.questions[n], n), range(first, first + 21))

        if in_team:  # so that the network and the discretion model are loaded too
            daemon.call("team_create", name="acme")
            daemon.call("share", team="acme")
            daemon.call("invite", team="acme")
        with (root / "turns.jsonl").open("w") as file:
            for number, said in enumerate((*TURNS, *text.sentences[:40])):
                message = {"role": "user", "content": said}
                turn = {"type": "user", "uuid": str(number), "sessionId": "bench", "cwd": str(root / "shop")}
                now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
                print(json.dumps(turn | {"timestamp": now, "message": message}), file=file)
        daemon.call("capture", files=[str(root / "turns.jsonl")])
        pid = daemon.call("status")["pid"]
        await_quiet(pid)
        busy, before = resident_mb(pid), prompts(0)
        time.sleep(IDLE_TICKS * tick_seconds)
        idle, private, after = resident_mb(pid), resident_mb(pid, "RssAnon"), prompts(21)
    return {
        "after_capture_mb": busy,
        "idle_mb": idle,
        "idle_without_mapped_files_mb": private,
        "prompt_hook_after_over_before": round(statistics.median(after) / statistics.median(before), 2),
        "first_prompt_hook_after_over_before": round(after[0] / statistics.median(before), 2),
    }
