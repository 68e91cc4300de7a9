"""Gemini CLI's chats: JSON Lines in which a message is written again whenever it grows, or one older document."""

import io
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ck_extraction.dialogue import Compaction, Event, Header, Turn, Usage
from ck_extraction.readers import answers, speech, tools
from ck_extraction.readers.appended import LogReader
from ck_extraction.readers.lines import EDGE_BYTES, MAX_LINE_BYTES, Lines, open_lines
from ck_extraction.readers.log import LogParser, derived_id
from ck_extraction.readers.records import (
    Record,
    TranscriptError,
    as_count,
    as_list,
    as_record,
    as_records,
    as_text,
    as_time,
    decoded,
)

FAILED = ("error", "cancelled")
ATTACHED_FILES = "--- Content from referenced files ---"
CLIENT_PROMPTS = ("System: Please continue.", "This is the Gemini CLI. We are setting up")
HINT, HINT_OPEN, HINT_CLOSE = "User steering update:", "<user_input>", "</user_input>"  # typed in mid-turn
PLAN_FEEDBACK, PLAN_FOOTER = "Plan rejected. User feedback: ", "\n\nThe plan is stored at:"
PLAN_APPROVED = "The approved implementation plan is stored at:"
SUMMARY = "<state_snapshot>"
MAX_GIVEN = 256  # events remembered, so that a message that is written again gives only what is new

_DOCUMENT = re.compile(rb'\{\s*"sessionId":[^{}]*"projectHash":[^{}]*"messages":')
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)


class GeminiParser(LogParser):
    agent, title = "gemini", "Gemini CLI"
    erases = True  # from the older document

    @staticmethod
    def files(home: Path, environ: Mapping[str, str]) -> Iterable[Path]:
        """A document that is resumed is left behind, beside its copy in lines."""
        root = Path(environ.get("GEMINI_CLI_HOME") or home) / ".gemini" / "tmp"
        older = (path for path in root.glob("*/chats/session-*.json") if not path.with_suffix(".jsonl").exists())
        return [*older, *root.glob("*/chats/**/*.jsonl")]

    @staticmethod
    def recognises(record: Record) -> bool:
        return "sessionId" in record and "projectHash" in record

    @cached_property
    def _root(self) -> str:
        """The project's folder is named beside `chats`, and nowhere in the transcript."""
        for folder in self.path.absolute().parents if self.path else ():
            if folder.name == "chats":
                with suppress(OSError), (folder.parent / ".project_root").open("rb") as file:
                    return as_text(file.read(EDGE_BYTES).decode(errors="replace").strip())
                break
        return ""

    def header(self) -> Header:
        header = Header(self.agent, self.known("session") or self.name, self._root)
        if not self.state.get("subagent"):
            return header
        above = self.path.absolute().parent if self.path else Path()
        return replace(header, relation="subagent", parent=above.name if above.parent.name == "chats" else "")

    def looks_back(self, record: Record) -> bool:
        return "$rewindTo" in record

    def feed(self, record: Record) -> list[Event]:
        self.state["folder"] = self._root
        if "$rewindTo" in record:
            return self.trail.undo_from(as_text(record["$rewindTo"]), as_time(self.state.get("at")))
        if "$set" in record:  # the history as the model now gets it, of which only a summary is news
            messages = as_records(as_record(record["$set"]).get("messages"))
            summaries = (one for one in messages if "".join(_texts(one.get("content"))).lstrip().startswith(SUMMARY))
            return self._new([Compaction(as_text(one.get("id")), as_time(one.get("timestamp"))) for one in summaries])
        if self.recognises(record):
            self.state.update(session=as_text(record["sessionId"]), subagent=record.get("kind") == "subagent")
            return []
        key, at = as_text(record.get("id")), as_time(record.get("timestamp"))
        if not key:
            return []
        self.state["at"] = at
        if key not in self.trail:
            self.trail.step(key)
        if record.get("type") == "user":
            return self._new([] if self.state.get("subagent") else self._prompt(record, self.here(key, at)))
        return self._new(self._reply(record, key, at)) if record.get("type") == "gemini" else []

    def _new(self, events: list[Event]) -> list[Event]:
        given = as_list(self.state.get("given"))
        marks = {derived_id(_without_figures(event))[:12]: event for event in events}
        fresh = {mark: event for mark, event in marks.items() if mark not in given}
        self.state["given"] = [*given, *fresh][-MAX_GIVEN:]
        return list(fresh.values())

    def _prompt(self, record: Record, where: Turn) -> list[Event]:
        """`displayContent` is what was typed, where the client made more of it."""
        typed = "\n".join(_texts(record.get("displayContent")))
        words = speech.spoken("\n".join(_texts(record.get("content"))).partition(ATTACHED_FILES)[0])
        if words.startswith(HINT):
            return answers.remark(where, words.partition(HINT_OPEN)[2].rpartition(HINT_CLOSE)[0])
        if typed:
            words = typed if speech.spoken(typed) == words else speech.without_command(typed)
        text, private = speech.prompted(words), speech.is_private([typed or words])
        is_clients = text.startswith(CLIENT_PROMPTS)
        return [replace(where, text=text, private=private)] if (text or private) and not is_clients else []

    def _reply(self, record: Record, key: str, at: float) -> list[Event]:
        events: list[Event] = []
        sent, read, output, thought = (
            as_count(as_record(record.get("tokens")).get(name)) for name in ("input", "cached", "output", "thoughts")
        )
        if sent or output:
            events.append(Usage(key, at, as_text(record.get("model")), max(0, sent - read), output + thought, read))
        if text := speech.joined(_texts(record.get("content")), "assistant"):
            events.append(Turn(key, "assistant", text, at, context_tokens=sent, cwd=self.folder))
        for index, call in enumerate(as_records(record.get("toolCalls"))):
            events += self._call(call, as_text(call.get("id")) or derived_id(key, index), at)
        return events

    def _call(self, call: Record, key: str, at: float) -> list[Event]:
        tool, arguments, at = (
            as_text(call.get("name")),
            as_record(call.get("args")),
            as_time(call.get("timestamp")) or at,
        )
        responses = (as_record(part.get("functionResponse")).get("response") for part in as_records(call.get("result")))
        output = as_text(as_record(next(responses, None)).get("output"))
        failed = call.get("status") in FAILED or (tool == "run_shell_command" and bool(_EXIT_CODE.search(output)))
        action, where = tools.action(key, tool, arguments, at, self.folder, failed), self.here(derived_id(key), at)
        if tool == "ask_user":
            questions, given = as_records(arguments.get("questions")), as_record(decoded(output).get("answers"))
            chosen = [[as_text(given.get(str(index)))] for index in range(len(questions))]
            return [action, *answers.answered(where, questions, chosen)]
        if tool == "exit_plan_mode" and output.startswith(PLAN_FEEDBACK):
            return [action, *answers.remark(where, output.removeprefix(PLAN_FEEDBACK).partition(PLAN_FOOTER)[0])]
        if tool == "exit_plan_mode" and PLAN_APPROVED in output and (plan := self.pending.pop("plan", None)):
            return [action, *answers.approval(where, plan.details["text"])]
        if action.kind == "edit" and not failed and any(map(answers.is_plan_file, action.paths)):
            self._draft(key, arguments)
        return [action]

    def _draft(self, call: str, arguments: Record) -> None:
        """An edit keeps the draft's place in the file, from which it is put together again."""
        if "content" in arguments and call not in self.held("plan").get("calls", ()):
            self.hold("plan", {"text": "", "calls": []})
        if (plan := self.held("plan")) and call not in plan["calls"]:
            plan["text"] = answers.revised(plan["text"], arguments, "old_string", "new_string")
            plan["calls"].append(call)


class GeminiReader(LogReader):
    def __init__(self) -> None:
        super().__init__(GeminiParser)

    def owns(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(_DOCUMENT.match(file.read(EDGE_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()))

    def open(self, path: Path) -> AbstractContextManager[Lines]:
        """A document is read as the lines that today's client would write."""
        if not self.owns(path):
            return open_lines(path)
        with path.open("rb") as file:
            chat = decoded(file.read(MAX_LINE_BYTES))
        if not chat:
            raise TranscriptError(f"{path} is cut short, or larger than {MAX_LINE_BYTES >> 20} MiB; leave it out")
        opening = {key: chat.get(key) for key in ("sessionId", "projectHash", "kind")}
        rows = "".join(f"{json.dumps(row)}\n" for row in (opening, *as_records(chat.get("messages"))))
        return nullcontext(Lines(io.BytesIO(rows.encode())))


def _without_figures(event: Event) -> Event:
    """The tokens are added to a message after its text."""
    return replace(event, context_tokens=0) if isinstance(event, Turn) else event


def _texts(content: object) -> list[str]:
    parts = as_list(content) or [content]
    return [
        as_text(part) or as_text(as_record(part).get("text")) for part in parts if not as_record(part).get("thought")
    ]
