"""Every benchmark, in one run: `python bench/run.py DATA WORK [PART ...]`. Linux only.

DATA holds `conversations/`. WORK gets about 4 GB of stores and environments, which a later run uses again.
"""

import argparse
import json
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import aging
import capturing
import checkouts
import gossip
import hooks
import page
import resting
import rivals
import scale
import soak
import starts
from stores import Text, build

import federation
import guards


def parts(data: Path, work: Path, text: Text) -> dict[str, Callable[[], object]]:
    def copy(name: str, thoughts: int) -> Path:
        shutil.rmtree(root := work / f"{name}-copy", ignore_errors=True)
        return scale.copy_of(build(work / name, text, thoughts), root)

    return {
        "recall": lambda: scale.recall(copy("hot", 100_000), text, 100_000),
        "recall_million": lambda: scale.recall(build(work / "large", text, 100_000, 900_000), text, 1_000_000),
        "capture": lambda: capturing.measure(sorted((data / "conversations/amytis").glob("*.jsonl"))[::2]),
        "checkouts": checkouts.measure,
        "hooks": lambda: hooks.measure(copy("hot", 100_000)),
        "resting": lambda: resting.measure(copy("10000", 10_000), text, in_team=False),
        "resting_in_team": lambda: resting.measure(copy("10000", 10_000), text, in_team=True),
        "forget": lambda: scale.forgetting(work, text, {"1000": 1000, "10000": 10_000, "hot": 100_000}),
        "starts": starts.measure,
        "import": lambda: scale.importing(work, text),
        "projects": lambda: scale.small_projects(work, text),
        "catch_up": lambda: federation.catch_up(work, copy("20000", 20_000), text, 20_000),
        "federation": lambda: federation.measure(100_000, text),
        "cognikernel": lambda: rivals.cognikernel(work, data, text),
        "chroma": lambda: rivals.chroma(work, text),
        "aging": lambda: aging.measure(work, text),
        "gossip": gossip.measure,
        "page": lambda: page.measure(work, text),
        "guards": lambda: guards.measure(data),
        "soak": soak.measure,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    data, work = options.data.resolve(), options.work.resolve()
    known = parts(data, work, Text(data, work))
    if unknown := set(options.parts) - known.keys():
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(known)}")
    for name in options.parts or known:
        began = time.monotonic()
        print(json.dumps({name: known[name](), "took_s": round(time.monotonic() - began)}), flush=True)


if __name__ == "__main__":
    main()
