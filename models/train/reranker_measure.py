"""Measures recall stage by stage: `python models/train/reranker_measure.py DATA CACHE [--test]`, after training."""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from reranker_captured import real_projects
from reranker_invented import invented_projects
from reranker_projects import SCOPES, Cache, Project, Query

from ck_models.reranker import SHIPPED, Reranker
from ck_retrieval.corpus import Item
from ck_retrieval.recall import Recall
from ck_retrieval.subgraph import Search

DEPTHS = (1, 5, 10)
Tally = dict[str, list[list[bool]]]


def locomo(folder: Path) -> Iterator[Project]:
    """For measuring only: its licence is non-commercial."""
    for path in sorted(folder.glob("*.turns.jsonl")):
        turns = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
        held = [
            Item(
                n,
                t["text"],
                t["kind"],
                t["author"],
                True,
                datetime.fromisoformat(t["at"]).timestamp(),
                t["conversation"],
            )
            for n, t in enumerate(turns)
        ]
        asked = path.with_name(path.name.replace("turns", "questions")).read_text(encoding="utf-8").splitlines()
        queries = [
            Query(row["question"], frozenset(n for n, t in enumerate(turns) if t["ref"] in row["evidence"]), "test")
            for row in map(json.loads, asked)
        ]
        yield Project(path.stem, "LoCoMo", [replace(item, heat=0.0) for item in held], queries)


def stages(project: Project, recall: Recall, cache: Cache, rerankers: dict[str, Reranker | None], split: str) -> Tally:
    """Whether each stage puts an answer within each depth. From `rerankers` on, abstention and diversity apply."""
    tally = defaultdict(list)
    search = Search(recall.words, recall.vectors, project, SCOPES, project.allowed, recall.read)
    for query in project.queries:
        if query.split == split:
            vector = cache.embed([query.text])
            graph = search.subgraph(recall.read(query.text, vector), max(DEPTHS))
            ranked = {name: list(getattr(graph.seeds, name)) for name in ("words", "meaning", "fused")}
            for name, reranker in rerankers.items():
                ranking = replace(recall, reranker=reranker).search(
                    query.text, project, SCOPES, project.allowed, max(DEPTHS), 0.0, vector
                )
                ranked[name] = [hit.item.number for hit in ranking.hits]
            for name, numbers in ranked.items():
                tally[name].append([not query.answers.isdisjoint(numbers[:k]) for k in DEPTHS])
            tally["among the candidates"].append([any(item.number in query.answers for item in graph.items)])
    return tally


def silence(project: Project, other: Project, recall: Recall, cache: Cache) -> Tally:
    """How often anything comes back for the project's own questions, and for what was said in another project."""
    thoughts = np.array([item.kind != "evidence" for item in project.held])

    def found(text: str, strict: bool) -> set[int]:
        vector = cache.embed([text]) if cache.encoder.reads(text) else None
        ranking = recall.search(text, project, SCOPES, thoughts if strict else project.allowed, 3, 0.0, vector, strict)
        return {hit.item.number for hit in ranking.hits}

    held = [query for query in project.queries if thoughts[list(query.answers)].any()]
    return {
        "own questions, nothing returned": [[not found(query.text, False)] for query in project.queries],
        "another project's questions, nothing returned": [[not found(query.text, False)] for query in other.queries],
        "strict: own questions, answer injected": [[bool(found(query.text, True) & query.answers)] for query in held],
        "strict: another project's prompts, false alarm": [[bool(found(text, True))] for text in other.prompts],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("cache", type=Path, help="the folder that training was given")
    parser.add_argument("--test", action="store_true", help="measure on the test sets, not on development")
    parser.add_argument("--model", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    split = "test" if arguments.test else "development"
    cache, model = Cache(arguments.cache), Reranker(arguments.model)
    rerankers = {"no reranker": None, "no edges": Reranker(arguments.cache / "no-edges.onnx"), "graph network": model}
    projects = list(real_projects(arguments.data, cache, {split}))
    projects += locomo(arguments.data / "locomo") if arguments.test else invented_projects()
    other = next(real_projects(arguments.data, cache, {"train"}))
    totals: dict[str, Tally] = defaultdict(lambda: defaultdict(list))
    for project in projects:
        with tempfile.TemporaryDirectory() as folder:
            recall = replace(project.index(cache, Path(folder)), reranker=model)
            tally = stages(project, recall, cache, rerankers, split)
            if project.shape == "captured":
                tally |= silence(project, other, recall, cache)
        for name, rows in tally.items():
            totals[project.shape][name] += rows
    for shape, tally in totals.items():
        print(f"\n{shape}, at depths {DEPTHS}")
        for name, rows in tally.items():
            print(f"  {name:48} n={len(rows):<5}", *(f"{share:.3f}" for share in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
