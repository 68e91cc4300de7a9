"""How many labelled memories redaction damages.

Run `python bench/redaction.py PROJECTS SHEET`: the folder of projects, and the `sheet.py` that numbers their sentences.
Each conversation is redacted whole. A memory is damaged if any sentence that states it is changed. A sentence that only
lost a user's name from a path is counted apart.
"""

import runpy
import sys
from pathlib import Path

from ck_extraction.redaction import redact_dialogue, without_user_names


def main(projects: Path, sheet_script: str) -> None:
    sheet = runpy.run_path(sheet_script)
    for labels in sorted(projects.glob("*/labels.jsonl")):
        damaged, renamed = set(), set()
        for transcript in sheet["transcripts"](labels.parent):
            turns = [line for line in sheet["lines"](transcript) if line.text]
            for turn, left in zip(turns, redact_dialogue([turn.text for turn in turns]), strict=True):
                for number, sentence in turn.sentences.items():
                    if sentence in turn.text and sentence not in left:
                        (renamed if without_user_names(sentence) in left else damaged).add(number)
        memories = [set(row["sentences"]) for row in sheet["labels"](labels.parent) if "sentences" in row]
        counts = [sum(bool(memory & changed) for memory in memories) for changed in (damaged, renamed)]
        print(f"{labels.parent.name}: {len(memories)} memories, {counts[0]} damaged, {counts[1]} lost a user's name")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
