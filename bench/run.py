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
import gossip
import hooks
import interruptions
import page
import rivals
import scale
import soak
from stores import Text, build

import federation


def parts(data: Path, work: Path, text: Text) -> dict[str, Callable[[], object]]:
    def hooks_at_scale() -> object:
        shutil.rmtree(root := work / "hooks", ignore_errors=True)
        return hooks.measure(scale.copy_of(build(work / "hot", text, 100_000), root))

    def interrupted() -> object:
        shutil.rmtree(root := work / "interruptions", ignore_errors=True)
        return interruptions.measure(data, "agentv", root)

    return {
        "recall": lambda: scale.recall(build(work / "hot", text, 100_000), text, 100_000),
        "recall_million": lambda: scale.recall(build(work / "large", text, 100_000, 900_000), text, 1_000_000),
        "hooks": hooks_at_scale,
        "import": lambda: scale.importing(work, text),
        "projects": lambda: scale.small_projects(work, text),
        "federation": lambda: federation.measure(100_000, text),
        "cognikernel": lambda: rivals.cognikernel(work, data, text),
        "chroma": lambda: rivals.chroma(work, text),
        "aging": lambda: aging.measure(work, text),
        "gossip": gossip.measure,
        "page": lambda: page.measure(work, text),
        "interruptions": interrupted,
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
