"""Scores the extractor's findings, before supersession, as the replay scorer would. Needs no torch.

python models/train/salience_report.py DATA [--test] [--weights FOLDER] [--sample FILE]
"""

import argparse
import json
import random
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from salience_data import DEVELOPMENT, TEST, Conversation, projects, tool, typed

from ck_extraction.context import context
from ck_extraction.dialogue import Turn
from ck_extraction.extract import Extractor, Finding
from ck_extraction.findings import Embed
from ck_extraction.salience import BIAS, RULE_BIAS, RULES
from ck_models.encoder import Encoder
from ck_models.runtime import WEIGHTS
from ck_models.salience import KINDS, RECORD, SalienceModel

SAMPLED = 100


def live(conversation: Conversation, extractor: Extractor, embed: Embed | None) -> Iterator[Finding]:
    """An exchange at a time, after the turns before it."""
    earlier: list[Turn] = []
    for _, script in groupby(conversation.script, lambda said: said.exchange):
        turns = [turn for turn, _ in groupby(said.turn for said in script)]
        yield from extractor.extract(turns, context(earlier), embed).findings
        earlier += turns


def truth_of(data: Path, project: str) -> Any:
    sheet, folder = tool(data, "sheet"), data / "projects" / project
    talks = {path.stem: list(sheet.lines(path)) for path in sheet.transcripts(folder)}
    return tool(data, "score_replay").Truth(folder, talks)


def counted(truth: Any, found: Iterable[Finding]) -> Counter[str]:
    count: Counter[str] = Counter()
    captured = set()

    def tally(figure: str, holds: object) -> None:
        count.update({figure: bool(holds), f"of {figure}": 1})

    for finding in found:
        stated, counts = truth.judge(finding.text)
        captured |= stated
        if counts:
            tally("precision", stated)
        if stated:
            tally("kind", finding.kind in {truth.memories[memory]["kind"] for memory in stated})
        if finding.kind == "decision":
            tally("reasoned", "because" in dict(finding.reasons))
    for name, memory in truth.memories.items():
        tally("recall", name in captured)
        if memory["kind"] in RULES:
            tally("rules", name in captured)
    return count


def figures(count: Counter[str]) -> dict[str, float]:
    names = "precision", "recall", "rules", "kind", "reasoned"
    share = {name: count[name] / max(1, count[f"of {name}"]) for name in names}
    share["f1"] = 2 * share["precision"] * share["recall"] / (share["precision"] + share["recall"] or 1)
    return {name: round(value, 2) for name, value in share.items()} | {"memories": count["of recall"]}


def typed_figures(conversations: Sequence[Conversation], extractor: Extractor) -> dict[str, list[int]]:
    """For one-sentence turns: how many came out right, and of how many."""
    outcomes: dict[str, list[bool]] = {"rules kept as rules": [], "other memories kept": [], "noise dropped": []}
    for conversation in conversations:
        kinds, name = {one.kind for one in live(conversation, extractor, None)}, conversation.labels[0][0].name
        if name in RULES:
            outcomes["rules kept as rules"].append(not kinds.isdisjoint(RULES))
        else:
            outcomes["other memories kept" if name in KINDS else "noise dropped"].append(bool(kinds) == (name in KINDS))
    return {name: [sum(right), len(right)] for name, right in outcomes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds projects/")
    parser.add_argument("--test", action="store_true", help="the test projects, in place of the development ones")
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help=f"the figures are added to its {RECORD}")
    parser.add_argument("--sample", type=Path, help=f"write {SAMPLED} of the findings here, drawn at random")
    given = parser.parse_args()

    extractor, embed = Extractor(SalienceModel.load(given.weights)), Encoder.load().embed
    scores: dict[str, object] = {"bias": BIAS, "rule bias": RULE_BIAS}
    texts: list[str] = []
    for project in TEST if given.test else DEVELOPMENT:
        conversations, began = list(projects(given.data, [project])), time.process_time()
        found = {one.text: one for conversation in conversations for one in live(conversation, extractor, embed)}
        each = (time.process_time() - began) / sum(len(conversation.script) for conversation in conversations)
        scored = figures(counted(truth_of(given.data, project), found.values()))
        scores[project] = scored | {"ms a sentence": round(1000 * each, 1)}
        texts += found
    if not given.test:
        scores["typed, held out"] = typed_figures(list(typed("development")), extractor)
    print(*(f"{name}: {value}" for name, value in scores.items()), sep="\n")
    record = json.loads((given.weights / RECORD).read_text(encoding="utf-8"))
    record["test" if given.test else "development"] = scores
    (given.weights / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    if given.sample:
        given.sample.write_text("".join(f"{text}\n" for text in random.Random(0).sample(texts, SAMPLED)), "utf-8")


if __name__ == "__main__":
    main()
