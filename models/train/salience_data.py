"""Labelled conversations for the salience model, from the data folder and from `labels/`.

Labels point at characters of a turn, so they hold however the product comes to split sentences.
"""

import importlib
import json
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any

from ck_extraction.dialogue import Turn
from ck_extraction.script import Said, script_of
from ck_models.salience import KINDS, LABELS

OURS = Path(__file__).parent / "labels"
TEST_PROJECT = "amytis"  # never trained on, and never used to choose anything
HELD_OUT_ONE_IN = 6
TYPED_HELD_OUT_ONE_IN = 10
# Folders of `DATA/projects`. The rest train.
DEVELOPMENT = ("lightfast", "monodreams")
NOT_ENGLISH = ("agent-stuff", "agent-tail", "reef-coder", "xi")
TEST = ("forge", "lock_code_manager", "cee")
LABELLINGS = ("projects", "relabelled")  # folders of `labels/`, made in the same way and each without the other
LABELLERS = ("projects", "reference", "first", "second", "invented")
LETTERS = dict(zip("nmdhsxft", LABELS, strict=True))


@dataclass(frozen=True)
class Label:
    labeller: str
    name: str
    lead: bool | None = None  # whether it is its memory's best sentence, where the labeller chose among several
    memory: str = ""  # the id of the memory that it states, in a project's labels


Marks = dict[str, list[tuple[int, int, Label]]]  # ranges of characters, by turn id; what is unmarked is noise


@dataclass(frozen=True)
class Conversation:
    project: str
    name: str
    script: list[Said]
    labels: list[list[Label]]  # for each sentence, one from each labeller


def _conversation(project: str, name: str, turns: list[Turn], marks: list[tuple[str, Marks]]) -> Conversation:
    script = script_of(turns)
    labels: list[list[Label]] = []
    for _, group in groupby(script, lambda said: id(said.line)):  # the parts of a wrapped sentence share its label
        parts = list(group)
        labels += [[_label(parts, *by) for by in marks]] * len(parts)
    return Conversation(project, name, script, labels)


def _label(parts: list[Said], labeller: str, marks: Marks) -> Label:
    start, end = parts[0].sentence.start, parts[-1].sentence.end
    over = [
        label
        for first, last, label in marks.get(parts[0].turn.id, [])
        if 2 * (min(end, last) - max(start, first)) > min(end - start, last - first)
    ]
    return max(over, key=lambda label: (label.name in KINDS, bool(label.lead)), default=Label(labeller, "noise"))


def rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


@cache
def tool(data: Path, name: str) -> ModuleType:
    """A script from the `tools` folder beside the data folder. Labels point at the sentences that `sheet` numbers."""
    sys.path.append(str(data.resolve().parent / "tools"))
    return importlib.import_module(name)


def _said(data: Path, transcript: Path) -> list[tuple[Turn, dict[str, str]]]:
    """Each turn as its labeller saw it, with its numbered sentences."""
    lines = enumerate(tool(data, "sheet").lines(transcript))
    return [(Turn(str(at), line.role, line.text, 0), line.sentences) for at, line in lines if line.role]


def labellings(data: Path, project: str) -> list[Path]:
    ours = [path for folder in LABELLINGS if (path := OURS / folder / f"{project}.jsonl").exists()]
    return ours or [data / "projects" / project / "labels.jsonl"]


def training_projects() -> list[str]:
    return sorted({path.stem for path in (OURS / "projects").glob("*.jsonl")} - {*DEVELOPMENT, *TEST})


def projects(data: Path, names: Iterable[str]) -> Iterator[Conversation]:
    """The conversations of these folders of `DATA/projects`."""
    for project in names:
        labels = [_numbered(rows(path)) for path in labellings(data, project)]
        for path in tool(data, "sheet").transcripts(data / "projects" / project):
            said = _said(data, path)
            marks = [("projects", _marked(said, one)) for one in labels]
            yield _conversation(project, path.stem, [turn for turn, _ in said], marks)


def _numbered(listed: list[dict[str, Any]]) -> dict[str, Label]:
    labels = {number: Label("projects", "maybe") for row in listed for number in row.get("maybe", ())}
    for memory in (row for row in listed if "id" in row):
        for rank, number in enumerate(memory["sentences"]):
            labels[number] = Label("projects", memory["kind"], rank == 0, memory["id"])
    return labels


def _marked(said: list[tuple[Turn, dict[str, str]]], labels: dict[str, Label]) -> Marks:
    marks = defaultdict(list)
    for turn, sentences in said:
        end = 0
        for number, text in sentences.items():
            if (start := turn.text.find(text, end)) >= 0:
                end = start + len(text)
                marks[turn.id] += [(start, end, labels[number])] if number in labels else []
    return marks


def transcripts(data: Path) -> Iterator[Conversation]:
    """The transcripts of `DATA/conversations`, which come labelled."""
    sentences = defaultdict(list)
    for row in rows(data / "conversations" / "sentences.jsonl"):
        sentences[row["project"], row["conversation"]].append(row)
    for (project, name), listed in sentences.items():
        if project != TEST_PROJECT:
            turns = [turn for turn, _ in _said(data, data / "conversations" / project / name)]
            yield _conversation(project, name, turns, [("reference", _located(listed, turns))])


def _located(listed: list[dict[str, Any]], turns: list[Turn]) -> Marks:
    marks = defaultdict(list)
    for row in listed:
        for turn in turns:
            if row["label"] != "noise" and turn.role == row["role"] and (start := turn.text.find(row["text"])) >= 0:
                marks[turn.id].append((start, start + len(row["text"]), Label("reference", row["label"])))
    return marks


def loose_turns(data: Path) -> Iterator[Conversation]:
    """The data folder's unlabelled turns, with our two independent labellings."""
    marks = [(labeller, _ours(labeller)) for labeller in ("first", "second")]
    conversations = defaultdict(list)
    for line, row in enumerate(rows(data / "unlabelled-turns.jsonl")):
        if row["project"] != TEST_PROJECT:
            conversations[row["project"], row["conversation"]].append(Turn(str(line), row["role"], row["text"], 0))
    return (_conversation(project, name, turns, marks) for (project, name), turns in conversations.items())


def _ours(labeller: str) -> Marks:
    marks = defaultdict(list)
    for memory in rows(OURS / labeller / "memories.jsonl"):
        for rank, (line, start, end) in enumerate(memory["sentences"]):
            lead = rank == 0 if len(memory["sentences"]) > 1 else None
            marks[str(line)].append((start, end, Label(labeller, memory["kind"], lead)))
    for row in rows(OURS / labeller / "maybe.jsonl"):
        marks[str(row["line"])] += [(start, end, Label(labeller, "maybe")) for start, end in row["spans"]]
    return marks


def invented(split: str) -> Iterator[Conversation]:
    """Conversations in other domains, richer in the rare kinds. Some are held out, for development."""
    for path in sorted((OURS / "invented").glob("*.txt")):
        for number, block in enumerate(path.read_text(encoding="utf-8").split("===== ")[1:]):
            name = f"{path.stem}/{number}"
            if split == ("development" if zlib.crc32(name.encode()) % HELD_OUT_ONE_IN == 0 else "train"):
                yield _invented(name, block.strip().splitlines()[1:])


def lookalikes() -> Iterator[Conversation]:
    """Invented prompts, replies and long texts in which most of the noise looks like a memory."""
    for path in sorted((OURS / "lookalikes").glob("*.txt")):
        for number, block in enumerate(path.read_text(encoding="utf-8").split("===== ")[1:]):
            yield _invented(f"{path.stem}/{number}", [line for line in block.splitlines()[1:] if line.strip()])


def typed(split: str) -> Iterator[Conversation]:
    """Invented one-sentence turns in nine languages: rules as people type them, and their look-alikes.

    Each comes as written, and again with the opposite habit of capitals and full stops, which must not matter.
    """
    for path in sorted((OURS / "typed").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines()[1:]:
            if split == ("development" if zlib.crc32(line.encode()) % TYPED_HELD_OUT_ONE_IN == 0 else "train"):
                head, text = line[:4], line[4:]
                stop = "" if not text[-1].isalnum() else "。" if path.stem in ("zh", "ja") else "."
                other = text[0].lower() + text[1:-1] if text[-1] in ".。" else text[0].upper() + text[1:] + stop
                yield from (_invented(path.stem, [head + one], "projects") for one in (text, other))


def _invented(name: str, lines: list[str], labeller: str = "invented") -> Conversation:
    turns: list[Turn] = []
    marks = defaultdict(list)
    for opener, letter, text in (line.split(" ", 2) for line in lines):
        if opener != "+":
            turns.append(Turn(str(len(turns)), "user" if opener == "U" else "assistant", "", 0))
        turn = turns.pop()
        last_line = turn.text.rpartition("\n")[2]
        runs_on = last_line[:1].isalpha() and last_line[-1] in ".!?" and text[0].isalpha()
        before = turn.text and turn.text + (" " if runs_on else "\n")
        turns.append(Turn(turn.id, turn.role, before + text, 0))
        marks[turn.id].append((len(before), len(before) + len(text), Label(labeller, LETTERS[letter])))
    return _conversation("invented", name, turns, [(labeller, marks)])
