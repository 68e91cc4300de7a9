"""Scores the judge as it ships (int8, thresholds and guards). Needs no torch.

python models/train/supersession_report.py DATA                 scores the test splits, and rewrites the record and card
python models/train/supersession_report.py DATA --development   prints the same figures for the development splits
"""

import argparse
import json
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from supersession_pairs import ENDS, RESTATES, Conversations, Pair, typed_pairs, written_pairs

from ck_extraction import supersession
from ck_extraction.remarks import is_passing
from ck_extraction.supersession import Judge
from ck_models.runtime import WEIGHTS

RECORD = WEIGHTS / "supersession.json"
CARD = Path(__file__).parents[2] / "docs" / "models" / "supersession.md"
TYPED = {"en": "changes of mind as typed", "other-languages": "the same in six other languages", "work": "ended work"}

Counts = dict[str, int]


def _outcomes(judge: Judge, pairs: Sequence[Pair]) -> list[str]:
    """As the node takes a verdict: "finishes" ends only a passing state, which an open piece of written work is."""
    outcomes = []
    for pair, verdict in zip(pairs, judge.compare([(pair.older, pair.newer) for pair in pairs]), strict=True):
        kind = pair.kind if pair.source == "real" else "fact"
        finished = verdict.relation == "finishes" and is_passing(kind, pair.older)
        relation = verdict.relation if pair.source in ("real", "typed", "") else verdict.if_stated
        outcomes.append("ends" if finished or relation == "replaces" else verdict.relation)
    return outcomes


def _counted(judge: Judge, pairs: Sequence[Pair]) -> Counts:
    said = list(zip(pairs, _outcomes(judge, pairs), strict=True))
    return {
        "should end": sum(pair.label <= ENDS for pair in pairs),
        "ended": sum(pair.label <= ENDS and outcome == "ends" for pair, outcome in said),
        "should stand": sum(not pair.label <= ENDS for pair in pairs),
        "wrongly ended": sum(not pair.label <= ENDS and outcome == "ends" for pair, outcome in said),
        "restatements": sum(pair.label == RESTATES for pair in pairs),
        "merged": sum(pair.label == RESTATES and outcome == "restates" for pair, outcome in said),
        "wrongly merged": sum("restates" not in pair.label and outcome == "restates" for pair, outcome in said),
    }


def figures(judge: Judge, data: Path, split: str) -> dict[str, Counts]:
    conversations, typed = Conversations(data), typed_pairs(split)
    sets = {title: [pair for pair in typed if pair.kind == kind] for kind, title in TYPED.items()}
    sets |= {"plain statements, by `remember`": written_pairs(split), "real neighbours": conversations.pairs(split)}
    found = {title: _counted(judge, pairs) for title, pairs in sets.items()}
    if split == "test":
        pairs = [[Pair(*texts, ENDS, "") for texts in product(*sides)] for sides in conversations.replacements()]
        ended = sum("ends" in _outcomes(judge, one) for one in pairs)
        found["real replacements, by any pair of sentences"] = {"should end": len(pairs), "ended": ended}
    return found


def table(found: dict[str, Counts]) -> str:
    def share(counts: Counts, part: str, whole: str) -> str:
        return f"{counts[part]:,} of {counts[whole]:,}" if counts.get(whole) else ""

    rows = ["| pairs | ended | wrongly ended | merged | wrongly merged |", "|---|---|---|---|---|"]
    for title, counts in found.items():
        cells = [share(counts, "ended", "should end"), share(counts, "wrongly ended", "should stand")]
        cells += [share(counts, "merged", "restatements"), str(counts.get("wrongly merged", ""))]
        rows.append(f"| {' | '.join([title, *cells])} |")
    return "\n".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds conversations/")
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    found = figures(Judge.load(), options.data, "development" if options.development else "test")
    print(table(found))
    if options.development:
        return
    thresholds = {name: value for name, value in vars(supersession).items() if name.endswith("_FROM")}
    record = json.loads(RECORD.read_text(encoding="utf-8")) | {"thresholds": thresholds, "figures": found}
    RECORD.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    different = {name: f"{count:,}" for name, count in record["data"]["different real pairs"].items()}
    sources = ["| source | share | different pairs |", "|---|---|---|"]
    sources += [
        f"| {name} | {share}% | {different.get(name, '')} |" for name, share in record["data"]["shares"].items()
    ]
    card = CARD.read_text(encoding="utf-8")
    for start, text in ((r"\| pairs \|", table(found)), (r"\| source \|", "\n".join(sources))):
        card = re.sub(rf"^{start}.*(?:\n\|.*)*", text, card, flags=re.M)
    CARD.write_text(card, encoding="utf-8")


if __name__ == "__main__":
    main()
