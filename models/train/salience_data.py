"""Labelled conversations for the salience model, from the data folder and from `labels/`.

Labels point at characters of a turn, so they hold however the product comes to split sentences.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ck_extraction.dialogue import Turn
from ck_extraction.readers import read
from ck_extraction.script import Said, script_of
from ck_models.salience import KINDS, LABELS

OURS = Path(__file__).parent / "labels"
TEST_PROJECT = "amytis"  # never trained on, and never used to choose anything
HELD_OUT_ONE_IN = 6
REFERENCE_REPEATS = 2
DEVELOPMENT_PROJECT = "agentv"
LABELLERS = ("reference", "first", "second", "invented")  # the data folder's own, then ours
LETTERS = dict(zip("nmdhsxft", LABELS, strict=True))


@dataclass(frozen=True)
class Label:
    labeller: str
    name: str
    lead: bool | None = None  # whether it is its memory's best sentence, where the labeller chose among several
    memory: str = ""  # the id of the memory that it states, in the reference labels


Marks = dict[str, list[tuple[int, int, Label]]]  # ranges of characters, by turn id; what is unmarked is noise


@dataclass(frozen=True)
class Conversation:
    project: str
    name: str
    script: list[Said]
    labels: list[list[Label]]  # for each sentence, one from each labeller


def _conversation(project: str, name: str, turns: list[Turn], marks: dict[str, Marks]) -> Conversation:
    script = script_of(turns)
    return Conversation(project, name, script, [[_label(said, *by) for by in marks.items()] for said in script])


def _label(said: Said, labeller: str, marks: Marks) -> Label:
    start, end = said.sentence.start, said.sentence.end
    over = [
        label
        for first, last, label in marks.get(said.turn.id, [])
        if 2 * (min(end, last) - max(start, first)) > min(end - start, last - first)
    ]
    return max(over, key=lambda label: label.name in KINDS, default=Label(labeller, "noise"))


def rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def split_of(project: str, name: str) -> str:
    """For the data folder's own labels: all of one project and two fifths of another are for development."""
    if project == TEST_PROJECT:
        return "test"
    return "development" if project == DEVELOPMENT_PROJECT or zlib.crc32(name.encode()) % 5 < 2 else "train"


def transcripts(data: Path, split: str) -> Iterator[Conversation]:
    """The transcripts that come labelled, read by the product's readers."""
    stated = {key: m["id"] for m in rows(data / "conversations" / "memories.jsonl") for key in m["sentences"]}
    sentences = defaultdict(list)
    for row in rows(data / "conversations" / "sentences.jsonl"):
        sentences[row["project"], row["conversation"]].append(row | {"memory": stated.get(row["id"], "")})
    for (project, name), listed in sentences.items():
        if split_of(project, name) == split:
            chunks = read(data / "conversations" / project / name)
            turns = [event for chunk in chunks for event in chunk.events if isinstance(event, Turn)]
            yield _conversation(project, name, turns, {"reference": _located(listed, turns)})


def _located(listed: list[dict[str, Any]], turns: list[Turn]) -> Marks:
    marks = defaultdict(list)
    for row in listed:
        for turn in turns:
            if row["label"] != "noise" and turn.role == row["role"] and (start := turn.text.find(row["text"])) >= 0:
                marks[turn.id].append(
                    (start, start + len(row["text"]), Label("reference", row["label"], memory=row["memory"]))
                )
    return marks


def loose_turns(data: Path) -> Iterator[Conversation]:
    """The data folder's unlabelled turns, with our two independent labellings."""
    marks = {labeller: _ours(labeller) for labeller in ("first", "second")}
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


def plain() -> Iterator[Conversation]:
    """Invented one-sentence prompts, as someone types who means to be remembered, and their look-alikes."""
    return (_invented("plain", [line]) for line in (OURS / "plain.txt").read_text(encoding="utf-8").splitlines()[1:])


def _invented(name: str, lines: list[str]) -> Conversation:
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
        marks[turn.id].append((len(before), len(before) + len(text), Label("invented", LETTERS[letter])))
    return _conversation("invented", name, turns, {"invented": marks})


def training_set(data: Path) -> list[Conversation]:
    return [*[*transcripts(data, "train")] * REFERENCE_REPEATS, *loose_turns(data), *invented("train"), *plain()]
