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
LETTERS = dict(zip("nmdhsxft", LABELS, strict=True))


@dataclass(frozen=True)
class Mark:
    start: int
    end: int
    label: str
    lead: bool | None = None  # whether it is its memory's best sentence, where a labeller chose among several


@dataclass(frozen=True)
class Conversation:
    name: str
    turns: list[Turn]
    marks: dict[str, list[Mark]]  # by turn id; what is unmarked is noise

    def labelled(self) -> Iterator[tuple[Said, Mark]]:
        for said in script_of(self.turns):
            start, end = said.sentence.start, said.sentence.end
            marks = self.marks.get(said.turn.id, [])
            over = [m for m in marks if 2 * (min(end, m.end) - max(start, m.start)) > min(end - start, m.end - m.start)]
            yield said, max(over, key=lambda mark: mark.label in KINDS, default=Mark(start, end, "noise"))


def rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def split_of(project: str, name: str) -> str:
    """For the data folder's own labels: all of one project and two fifths of another are for development."""
    if project == TEST_PROJECT:
        return "test"
    return "development" if project == "agentv" or zlib.crc32(name.encode()) % 5 < 2 else "train"


def transcripts(data: Path, split: str) -> Iterator[Conversation]:
    """The transcripts that come labelled, read by the product's readers."""
    sentences = defaultdict(list)
    for row in rows(data / "conversations" / "sentences.jsonl"):
        sentences[row["project"], row["conversation"]].append(row)
    for (project, name), listed in sentences.items():
        if split_of(project, name) == split:
            chunks = read(data / "conversations" / project / name)
            turns = [event for chunk in chunks for event in chunk.events if isinstance(event, Turn)]
            yield Conversation(f"{project}/{name}", turns, _located(listed, turns))


def _located(listed: list[dict[str, Any]], turns: list[Turn]) -> dict[str, list[Mark]]:
    marks = defaultdict(list)
    for row in listed:
        for turn in turns:
            if row["label"] != "noise" and turn.role == row["role"] and (start := turn.text.find(row["text"])) >= 0:
                marks[turn.id].append(Mark(start, start + len(row["text"]), row["label"]))
    return marks


def loose_turns(data: Path) -> Iterator[Conversation]:
    """The data folder's unlabelled turns, with our labels."""
    marks = defaultdict(list)
    for memory in rows(OURS / "memories.jsonl"):
        for rank, (line, start, end) in enumerate(memory["sentences"]):
            lead = rank == 0 if len(memory["sentences"]) > 1 else None
            marks[str(line)].append(Mark(start, end, memory["kind"], lead))
    for row in rows(OURS / "maybe.jsonl"):
        marks[str(row["line"])] += [Mark(start, end, "maybe") for start, end in row["spans"]]
    conversations = defaultdict(list)
    for line, row in enumerate(rows(data / "unlabelled-turns.jsonl")):
        if row["project"] != TEST_PROJECT:
            conversations[f"{row['project']}/{row['conversation']}"].append(
                Turn(str(line), row["role"], row["text"], 0)
            )
    return (Conversation(name, turns, marks) for name, turns in conversations.items())


def synthetic(split: str) -> Iterator[Conversation]:
    """Invented conversations, rich in the rare kinds. One in six is for development."""
    for path in sorted((OURS / "synthetic").glob("*.txt")):
        for number, block in enumerate(path.read_text(encoding="utf-8").split("===== ")[1:]):
            name = f"{path.stem}/{number}"
            if split == ("development" if zlib.crc32(name.encode()) % 6 == 0 else "train"):
                yield _invented(name, block.strip().splitlines()[1:])


def plain() -> Conversation:
    """Invented one-sentence prompts, as someone types who means to be remembered, and their look-alikes."""
    return _invented("plain", (OURS / "plain.txt").read_text(encoding="utf-8").splitlines()[1:])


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
        marks[turn.id].append(Mark(len(before), len(before) + len(text), LETTERS[letter]))
    return Conversation(name, turns, marks)
