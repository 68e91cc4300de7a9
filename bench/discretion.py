"""Who gets what a node captures in a shared project: real conversations, products' rules, and private remarks.

A real node reads a project's Claude Code transcripts as if they had been said after `share`. A remark is typed in a
conversation of its own, and the agent repeats it. Capture passes over many remarks, which flatters the result, so the
agent also gives each to `remember`.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ck_crdt.entries import LOCAL, ME
from ck_crdt.thoughts import Statement
from ck_node.memory.audiences import AWAITS_REVIEW
from ck_node.operations import table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from federation.cluster import Member, found_team
from machines import HF_HOME, append_turns


@contextmanager
def sharing() -> Iterator[Any]:
    """A node that shared its project long ago."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, HF_HOME=HF_HOME)
        ana = Member(Path(folder, "ana"), "ana", "ana", evidence=False)
        try:
            ana.store.clock = lambda: 1e9
            found_team(ana)
            ana.store.clock = time.time
            yield ana
        finally:
            ana.stop()


def routes(ana: Any) -> Iterator[tuple[Statement, str]]:
    entries = ana.store.entry_set
    for entry in (entry for lane in entries.lanes() for entry in entries.entries(lane)):
        if isinstance(said := entry.body, Statement) and said.kind != "handoff":
            held = "review" if AWAITS_REVIEW in said.details else "kept"
            yield said, held if entry.space.audience in (ME, LOCAL) else "team"


def project(folder: Path, every: int) -> list[tuple[str, str]]:
    with sharing() as ana:
        ana.call("capture", files=list(map(str, sorted(folder.resolve().glob("[0-9]*.jsonl"))[::every])))
        return [(said.text, route) for said, route in routes(ana)]


def remarks(file: Path) -> list[tuple[str, str]]:
    """Each with the widest route that anything from its conversation took."""
    lines = [line for line in file.read_text(encoding="utf-8").splitlines() if line.strip() and line[0] != "#"]
    with sharing() as ana:
        for number, line in enumerate(lines):
            path = append_turns(ana.clone.parent / f"{number}.jsonl", ana.clone, [line, f"Understood. {line}"])
            ana.call("capture", files=[str(path)])
            table.perform(table.Call(ana.node, ana.clone, "claude", conversation=path.stem), "remember", {"text": line})
        taken = {(said.conversation, route) for said, route in routes(ana)}
    widest = (next((r for r in ("team", "review") if (str(n), r) in taken), "kept") for n in range(len(lines)))
    return list(zip(lines, widest, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=Path, nargs="*", default=[])
    parser.add_argument("--remarks", type=Path, nargs="*", default=[])
    parser.add_argument("--every", type=int, default=1, help="read only every Nth transcript")
    parser.add_argument("--list", action="store_true", help="print what was held back; not for a test set")
    arguments = parser.parse_args()
    for source in (*arguments.remarks, *arguments.projects):
        routed = project(source, arguments.every) if source.is_dir() else remarks(source)
        print(f"{source.name}: {len(routed)}, {dict(Counter(route for _, route in routed))}", flush=True)
        for text, route in routed if arguments.list else ():
            if route != "team":
                print(f"  {route}: {text[:200]}")
