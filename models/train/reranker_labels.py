"""The labelled projects of `DATA/projects`, and the model-written questions in seven languages."""

import importlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

HERE = Path(__file__).parent
DEVELOPMENT = ("lightfast", "monodreams", "xi")
TEST = ("forge", "lock_code_manager", "cee")
LANGUAGES = ("en", "zh", "ja", "ko", "de", "es", "pt")


def training_projects() -> list[str]:
    return sorted({path.stem for path in (HERE / "labels" / "projects").glob("*.jsonl")} - {*DEVELOPMENT, *TEST})


def _sheet(data: Path) -> ModuleType:
    """The script beside the data folder that numbers the sentences at which labels point."""
    if (tools := str(data.resolve().parent / "tools")) not in sys.path:
        sys.path.append(tools)
    return importlib.import_module("sheet")


def transcripts(data: Path, project: str) -> list[Path]:
    return _sheet(data).transcripts(data / "projects" / project)


def sentences(data: Path, project: str) -> dict[str, str]:
    lines = (line for path in transcripts(data, project) for line in _sheet(data).lines(path))
    return {number: text for line in lines for number, text in line.sentences.items()}


def labellings(data: Path, project: str) -> list[list[dict[str, Any]]]:
    """The rows of each labelling: two of ours, or the one that comes with the data."""
    ours = [HERE / "labels" / folder / f"{project}.jsonl" for folder in ("projects", "relabelled")]
    return [rows(path) for path in (ours if ours[0].exists() else [data / "projects" / project / "labels.jsonl"])]


def memories(data: Path, project: str) -> list[dict[str, Any]]:
    return [row for row in labellings(data, project)[0] if "id" in row]


def rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


@dataclass(frozen=True)
class Telling:
    thoughts: list[str]
    questions: list[str]  # one for each thought
    unrelated: list[str]  # questions that no thought answers


def tellings() -> dict[str, Telling]:
    found = {name: Telling([], [], []) for name in LANGUAGES}
    for line in (HERE / "questions" / "languages.txt").read_text(encoding="utf-8").splitlines():
        for one, text in zip(found.values(), line.lstrip("?! ").split(" | "), strict=True):
            {"?": one.questions, "!": one.unrelated}.get(line[0], one.thoughts).append(text)
    return found
