"""Labelled projects as a node would meet them: for each conversation, what was known before it, and its moments."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest.mock import patch

import salience_data as data

from ck_extraction.findings import findings
from ck_extraction.mentions import mentions
from ck_extraction.salience import Verdict
from ck_retrieval.offers import moments
from ck_retrieval.offers.moments import Embed, Moment
from ck_retrieval.offers.pool import Known, Pool

FILE_TOOLS = ("Read", "Edit", "Write", "MultiEdit")
Judge = Callable[[data.Conversation], Sequence[Verdict]]


@dataclass(frozen=True)
class Labelling:
    """What one labelling says of a conversation."""

    states: dict[int, frozenset[str]]  # the memories of each thought, by its number; one that is only `maybe` is absent
    standing: frozenset[str]
    needs: list[tuple[int, str]]  # the number of a prompt, and a memory
    useful: frozenset[str]


@dataclass(frozen=True)
class Conversation:
    project: str
    name: str
    thoughts: list[Known]  # captured before it; each one's number is its place here
    branch: str
    at: float
    moments: list[tuple[int, Moment]]  # each under its prompt's number, which is negative if it only sets the topic
    labellings: list[Labelling]

    def pool(self) -> Pool:
        return Pool(self.thoughts, len(self.thoughts[0].vector))


def conversations(folder: Path, project: str, judge: Judge, embed: Embed) -> Iterator[Conversation]:
    """Thoughts are what capture makes of `judge`'s verdicts, mistakes and restatements included. None ever ends."""
    sheet = data.tool(folder, "sheet")
    talks = {path.stem: list(sheet.lines(path)) for path in sheet.transcripts(folder / "projects" / project)}
    truths = [truth_of(folder, talks, data.rows(path)) for path in data.labellings(folder, project)]
    known, states = dict[str, Known](), [dict[int, frozenset[str]]() for _ in truths]
    for one in data.projects(folder, [project]):
        talk = talks[one.name]
        if known and (opening := next((line.record for line in talk if line.role), None)):
            labellings = [_labelling(truth, stated, one.name) for truth, stated in zip(truths, states, strict=True)]
            begun = opening.get("gitBranch") or "", time_of(opening)
            yield Conversation(project, one.name, [*known.values()], *begun, [*moments_of(talk, embed)], labellings)
        for found in findings(one.script, judge(one), embed):
            record, text = talk[int(found.turn.id)].record, found.text
            if earlier := known.get(text):
                again = earlier.said_again or earlier.conversation != one.name
                known[text] = replace(earlier, at=time_of(record), conversation=one.name, said_again=again)
                continue
            words = "\n".join([text, *(reason for _, reason in found.reasons if reason not in text)])
            said = found.kind, found.by_user, time_of(record), one.name, record.get("gitBranch") or "", found.files
            known[text] = Known(len(known), words, embed([text])[0], *said, salience=found.salience)
            for truth, stated in zip(truths, states, strict=True):
                memories, counts = truth.judge(text)
                stated |= {known[text].number: frozenset(memories)} if counts else {}


def truth_of(folder: Path, talks: dict[str, Any], rows: list[dict[str, Any]]) -> Any:
    """The replay scorer's own matching, over the labelled sentences alone, since the others change nothing."""
    scorer = data.tool(folder, "score_replay")
    with patch.object(scorer, "labels", lambda _: rows):
        truth = scorer.Truth(folder, talks)
    labelled = truth.maybe | {number for memory in truth.memories.values() for number in memory["sentences"]}
    truth._grams = {number: truth._grams[number] for number in labelled}
    return truth


def _labelling(truth: Any, states: dict[int, frozenset[str]], name: str) -> Labelling:
    asked = [row for row in truth.prompts if row["prompt"].startswith(f"{name}.")]
    return Labelling(
        states,
        frozenset(memory for memory in truth.memories if truth.stood(memory, name)),
        [(prompt_number(row["prompt"]), memory) for row in asked for memory in row.get("needs", [])],
        frozenset(memory for row in asked for memory in (*row.get("needs", []), *row.get("helps", []))),
    )


def moments_of(talk: list[Any], embed: Embed) -> Iterator[tuple[int, Moment]]:
    """The agent's words are read while a call runs, so they come after that call, or before the next prompt."""
    prompt, words, seen = 0, "", set[str]()
    root = next((line.record["cwd"] for line in talk if line.record.get("cwd")), "") + "/"
    for line in talk:
        if line.prompt:
            prompt = prompt_number(line.prompt)
            if reply := moments.said("words", words, embed) if words else None:
                yield -prompt, reply
            files = mentions(line.text[: moments.TERM_CHARACTERS])[0]
            yield prompt, moments.answering(moments.said("prompt", line.text, embed, files), reply)
        words = line.text if line.role == "assistant" else "" if line.prompt else words
        for path, command in () if line.record.get("isSidechain") else _calls(line.record):
            if (path or command) not in seen:
                seen.add(path or command)
                yield prompt, moments.touching([path.removeprefix(root)]) if path else moments.running(command)
                if words:
                    yield prompt, moments.said("words", words, embed)
                    words = ""


def _calls(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    content, payload = (record.get("message") or {}).get("content"), record.get("payload") or {}
    for call in content if isinstance(content, list) else ():
        if call.get("name") in (*FILE_TOOLS, "Bash"):
            yield call["input"].get("file_path", ""), call["input"].get("command", "")
    if payload.get("type") == "function_call" and '"cmd"' in payload.get("arguments", ""):
        yield "", payload["arguments"].partition('"cmd"')[2].lstrip(': "').partition('",')[0]


def prompt_number(prompt: str) -> int:
    return int(prompt.partition("p")[2])


def time_of(record: dict[str, Any]) -> float:
    return datetime.fromisoformat(record["timestamp"]).timestamp()
