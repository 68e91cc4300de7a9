"""Measures recall stage by stage: `python models/train/reranker_measure.py DATA CACHE [--locomo]`.

Run it after training. It adds its figures to the record beside the weights, and resumes from CACHE.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import reranker_sources
from reranker_captured import captured, judged
from reranker_labels import DEVELOPMENT, HERE, memories
from reranker_projects import SCOPES, Cache, Project, Query, write_record

from ck_models.reranker import RECORD, SHIPPED, Reranker
from ck_retrieval.corpus import Item
from ck_retrieval.recall import Recall
from ck_retrieval.subgraph import Search

DEPTHS = (1, 5, 10)
OTHER_PROJECT = "dsa110-flits"  # on astronomy; its questions should find nothing elsewhere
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


def as_captured(data: Path, name: str, cache: Cache) -> Iterator[Project]:
    yield captured(reranker_sources.project(data, name), "development", judged(cache))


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


def silence(project: Project, others: list[str], recall: Recall, cache: Cache) -> Tally:
    """How often anything comes back for the project's own questions, and for those of another project."""

    def silent(text: str) -> list[bool]:
        vector = cache.embed([text]) if cache.encoder.reads(text) else None
        return [not recall.search(text, project, SCOPES, project.allowed, 3, 0.0, vector).hits]

    return {
        "own questions, nothing returned": [silent(query.text) for query in project.queries],
        "another project's questions, nothing returned": [silent(text) for text in others],
    }


def measured(projects: Iterator[Project], others: list[str], cache: Cache, folder: Path, split: str) -> dict[str, list]:
    """For each figure, the number of questions and its share at each depth."""
    rerankers = {"no reranker": None, "no edges": Reranker(folder / "no-edges.onnx"), "the network": Reranker()}
    total: Tally = defaultdict(list)
    for project in projects:
        with tempfile.TemporaryDirectory() as scratch:
            recall = replace(project.index(cache, Path(scratch)), reranker=Reranker())
            tally = stages(project, recall, cache, rerankers, split)
            if project.shape == "captured":
                tally |= silence(project, others, recall, cache)
        for name, rows in tally.items():
            total[name] += rows
    return {name: [len(rows), *np.mean(rows, axis=0).round(3).tolist()] for name, rows in total.items() if rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("cache", type=Path, help="the folder that training was given")
    parser.add_argument("--locomo", action="store_true", help="measure on this test set, not on development projects")
    arguments = parser.parse_args()
    data, cache, split = arguments.data, Cache(arguments.cache), "test" if arguments.locomo else "development"
    sources = {name: as_captured(data, name, cache) for name in DEVELOPMENT}
    if arguments.locomo:
        sources = {"LoCoMo": locomo(data / "locomo")}
    others = [row["question"] for row in memories(data, OTHER_PROJECT)]
    root = HERE.parents[1]
    code = [*root.glob("retrieval/*/*.py"), *root.glob("extraction/*/*.py"), *HERE.glob("reranker*.py")]
    key = cache.digest([*code, SHIPPED, *SHIPPED.parent.glob("salience*")]) + cache.encoder.fingerprint
    record = json.loads(RECORD.read_bytes())
    for name, projects in sources.items():
        figures = cache.once(key + name, partial(measured, projects, others, cache, arguments.cache, split))
        record.setdefault("stages", {})[name] = figures
        write_record(record)
        print(f"\n{name}: questions, and the share at depths {DEPTHS}", flush=True)
        for stage, numbers in figures.items():
            print(f"  {stage:50}", *numbers, flush=True)


if __name__ == "__main__":
    main()
