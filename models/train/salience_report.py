"""Scores the extractor's findings, before supersession, by project and by kind. Needs no torch.

python models/train/salience_report.py DATA [--split development --weights FILE]
"""

import argparse
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from salience_data import Conversation, invented, transcripts

from ck_extraction.dialogue import Turn
from ck_extraction.extract import Extractor
from ck_models.encoder import Encoder
from ck_models.runtime import WEIGHTS, open_session
from ck_models.salience import KINDS, Packer, SalienceModel


def report(title: str, conversations: Iterable[Conversation], extractor: Extractor, encoder: Encoder) -> None:
    """An invented sentence counts as a memory of its own."""
    findings: Counter[str] = Counter()
    kinds: dict[object, str] = {}
    found: set[object] = set()
    for conversation in conversations:
        places = [(said.turn.id, said.index) for said in conversation.script]
        labels = {place: label for place, (label,) in zip(places, conversation.labels, strict=True)}
        memory = {at: one.memory or (conversation.name, at) for at, one in labels.items() if one.name in KINDS}
        kinds |= {key: labels[place].name for place, key in memory.items()}
        turns = [turn for turn, _ in groupby(said.turn for said in conversation.script)]
        for finding in extractor.extract(turns, embed=encoder.embed).findings:
            names = {labels[place].name for place in finding.spans}
            findings["good" if names & set(KINDS) else "ignored" if "maybe" in names else "junk"] += 1
            findings["right kind"] += finding.kind in names
            found |= {memory[place] for place in finding.spans if place in memory}
    precision = findings["good"] / max(1, findings["good"] + findings["junk"])
    print(f"{title}: precision {precision:.2f}, recall {len(found) / len(kinds):.2f} of {len(kinds)}; {dict(findings)}")
    for kind, count in sorted(Counter(kinds.values()).items()):
        print(f"  {kind}: {sum(kinds[key] == kind for key in found)} of {count}")


def report_time(conversations: Iterable[Conversation], extractor: Extractor, encoder: Encoder) -> None:
    """An exchange at a time, after the turns before it, as in a live conversation."""
    seconds = []
    for conversation in conversations:
        earlier: list[Turn] = []
        for _, script in groupby(conversation.script, lambda said: said.exchange):
            turns, began = [turn for turn, _ in groupby(said.turn for said in script)], time.thread_time()
            extractor.extract(turns, earlier, encoder.embed)
            seconds.append(time.thread_time() - began)
            earlier += turns
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    print(f"{len(seconds)} exchanges: {median:.2f} s of one core at the median, {slow:.2f} s at the 95th percentile")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds conversations/")
    parser.add_argument("--split", choices=["development", "test"], default="test")
    parser.add_argument("--weights", type=Path, default=WEIGHTS / "salience.onnx")
    options = parser.parse_args()

    extractor, encoder = Extractor(SalienceModel(open_session(options.weights), Packer())), Encoder.load()
    projects = defaultdict(list)
    for conversation in transcripts(options.data, options.split):
        projects[conversation.project].append(conversation)
    for project, conversations in projects.items():
        report(project, conversations, extractor, encoder)
        report(f"{project}, by cue words alone", conversations, Extractor(None), encoder)
        report_time(conversations, extractor, encoder)
    report("invented, held out", invented("development"), extractor, encoder)


if __name__ == "__main__":
    main()
