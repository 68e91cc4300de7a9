"""Real coding conversations, with the memories that were labelled in them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import reranker_labels as labels
from reranker_invented import DAY_SECONDS, FIRST_DAY

from ck_extraction.dialogue import Turn
from ck_extraction.readers import read

LOOSE_PROJECT = "entire"  # of `unlabelled-turns.jsonl`
LOOSE_PARTS = 8  # into which its conversations are dealt, each about as large as a project


@dataclass(frozen=True)
class Memory:
    sentences: list[str]  # the best first
    questions: list[str]
    stands: bool


@dataclass(frozen=True)
class Labelling:
    memories: list[Memory]
    marks: dict[str, list[tuple[str, str]]]  # by conversation: sentences, each "lead", "stating" or "maybe"


@dataclass(frozen=True)
class Source:
    name: str
    conversations: dict[str, list[Turn]]
    labellings: list[Labelling]


def project(data: Path, name: str) -> Source:
    """One folder of `DATA/projects`."""
    said, labellings = labels.sentences(data, name), []
    for rows in labels.labellings(data, name):
        memories, marks = [], defaultdict(list)
        for row in rows:
            stating = row.get("sentences", [])
            for number in [*stating, *row.get("maybe", ())]:
                mark = "lead" if number in stating[:1] else "stating" if stating else "maybe"
                marks[number.partition(".")[0]].append((said[number], mark))
            if stating:
                memories.append(Memory([said[number] for number in stating], [row["question"]], not row.get("ends")))
        labellings.append(Labelling(memories, marks))
    conversations = {
        path.stem: [event for chunk in read(path) for event in chunk.events if isinstance(event, Turn)]
        for path in labels.transcripts(data, name)
    }
    return Source(name, conversations, labellings)


def loose(data: Path) -> Iterator[Source]:
    """These turns come without times, so each conversation is given a day of its own."""
    turns, folder = labels.rows(data / "unlabelled-turns.jsonl"), labels.HERE / "labels" / "first"
    conversations: dict[str, list[Turn]] = defaultdict(list)
    for line, row in enumerate(turns):
        if row["project"] == LOOSE_PROJECT:
            said = conversations[row["conversation"]]
            at = said[-1].at + 1 if said else FIRST_DAY + 2 * DAY_SECONDS * len(conversations)
            said.append(Turn(str(line), row["role"], row["text"], at))
    memories, marks = defaultdict(list), defaultdict(list)
    for row in labels.rows(folder / "memories.jsonl"):
        stating = [
            (turns[line]["conversation"], turns[line]["text"][start:end]) for line, start, end in row["sentences"]
        ]
        memories[stating[0][0]].append(Memory([text for _, text in stating], row["questions"], True))
        for rank, (conversation, text) in enumerate(stating):
            marks[conversation].append((text, "stating" if rank else "lead"))
    for row in labels.rows(folder / "maybe.jsonl"):
        turn = turns[row["line"]]
        marks[turn["conversation"]] += [(turn["text"][start:end], "maybe") for start, end in row["spans"]]
    for part in range(LOOSE_PARTS):
        names = list(conversations)[part::LOOSE_PARTS]
        labelling = Labelling([memory for name in names for memory in memories[name]], marks)
        yield Source(f"{LOOSE_PROJECT}-{part}", {name: conversations[name] for name in names}, [labelling])
