"""Scores the judge as it ships (int8, thresholds and guards), or lists the choice of thresholds. Needs no torch.

python models/train/supersession_report.py DATA [--split development]
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from sklearn.metrics import roc_auc_score
from supersession_pairs import REPLACES, Conversations, Pair, read_lines, written_pairs

from ck_extraction.supersession import Judge
from ck_models.supersession import CrossEncoder

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.96, 0.97)


def relations(judge: Judge, pairs: Sequence[tuple[str, str]]) -> list[str]:
    return [verdict.relation for verdict in judge.compare(pairs)]


def share(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.3f} ({part}/{whole})"


def report_pairs(judge: Judge, pairs: Sequence[Pair]) -> None:
    said = list(zip(pairs, relations(judge, [(pair.older, pair.newer) for pair in pairs]), strict=True))
    for source in sorted({pair.source for pair in pairs}):
        counts = Counter(relation for pair, relation in said if pair.source == source)
        print(f"{source}: {counts.total()} pairs, {dict(counts.most_common())}")
    for kind in sorted({pair.kind for pair in pairs} - {""}):
        of_kind = [(pair, relation == "replaces") for pair, relation in said if pair.kind == kind]
        right = [pair.label == REPLACES for pair, replaced in of_kind if replaced]
        wanted = [replaced for pair, replaced in of_kind if pair.label == REPLACES]
        print(f"{kind} replaces: precision {share(sum(right), len(right))}, recall {share(sum(wanted), len(wanted))}")
    for name in ("replaces", "restates", "refines"):
        right = [name in pair.label for pair, relation in said if relation == name]
        wanted = [relation == name for pair, relation in said if pair.label == {name}]
        print(f"{name}: precision {share(sum(right), len(right))}, recall {share(sum(wanted), len(wanted))}")


def report_thresholds(model: CrossEncoder, written: Sequence[Pair], real: Sequence[Pair]) -> None:
    scores, real_scores = ([model.probabilities(p.older, p.newer) for p in pairs] for pairs in (written, real))
    print(f"replaces AUC {roc_auc_score([p.label == REPLACES for p in written], [s['replaces'] for s in scores]):.3f}")
    for name, threshold in product(("replaces", "restates", "refines", "unrelated"), THRESHOLDS):
        said = [pair for pair, score in zip(written, scores, strict=True) if score[name] >= threshold]
        found, wanted = (sum(pair.label == {name} for pair in pairs) for pairs in (said, written))
        wrong = sum(s[name] >= threshold and name not in p.label for p, s in zip(real, real_scores, strict=True))
        print(
            f"{name} from {threshold}: precision {share(sum(name in pair.label for pair in said), len(said))},"
            f" recall {share(found, wanted)}, wrong on real pairs {share(wrong, len(real))}"
        )


def report_outside(judge: Judge, conversations: Conversations, data: Path) -> None:
    memories = [relations(judge, list(product(older, newer))) for older, newer in conversations.replacements()]
    found = sum("replaces" in memory for memory in memories)
    print(f"real replacements found by any pair of sentences: {share(found, len(memories))}")
    linked = sum(any(relation != "unrelated" for relation in memory) for memory in memories)
    print(f"real replacements found or linked: {share(linked, len(memories))}")
    updates = read_lines(data / "public" / "longmemeval-evidence" / "update_pairs.jsonl")
    print(f"LongMemEval updates: {dict(Counter(relations(judge, [(u['old'], u['new']) for u in updates])))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds conversations/ and public/")
    parser.add_argument("--split", choices=["development", "test"], default="test")
    parser.add_argument("--thresholds", action="store_true", help="list the model's figures at each threshold")
    options = parser.parse_args()

    model, conversations = CrossEncoder(), Conversations(options.data)
    written, real = written_pairs(options.split), conversations.pairs(options.split)
    if options.thresholds:
        report_thresholds(model, written, real)
        return
    judge = Judge(model)
    for title, pairs in (("Written pairs", written), ("Real near neighbours", real)):
        print(title)
        report_pairs(judge, pairs)
    if options.split == "test":
        report_outside(judge, conversations, options.data)


if __name__ == "__main__":
    main()
