"""Claude Code's transcripts: one record per content block, among many records that are no dialogue."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import astuple, replace
from pathlib import Path

from ck_extraction.dialogue import Compaction, Event, Header, Turn, Usage
from ck_extraction.readers import answers, speech, tools
from ck_extraction.readers.log import LogParser, derived_id
from ck_extraction.readers.records import Record, as_count, as_list, as_record, as_records, as_text, as_time
from ck_extraction.readers.trail import ROOT

# Flags on a `user` record that the client wrote itself.
CLIENT_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSynthetic")
CLIENT_MODEL = "<synthetic>"  # "replies" such as an API error
TOKEN_KEYS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
OTHER_ORIGINS = ("peer", "task-notification")  # of a prompt that no person typed

QUESTION_TOOL, PLAN_TOOL = "AskUserQuestion", "ExitPlanMode"
REFUSALS = ("The user doesn't want to proceed with this tool use.", "Permission for this tool use was denied.")
FEEDBACK, FEEDBACK_FOOTER = "the user said:\n", "\n\nNote: The user's next message"
CLARIFY = "The user wants to clarify these questions."  # the client's own words, in the place of feedback
ABSORBED = "absorbed_mid_turn"
MAX_QUEUED = 32

_APPROVED_PLAN = re.compile(r"^## Approved Plan[^\n]*\n", re.MULTILINE)
_ANSWERS_END = re.compile(r"\. You can now continue with |\.?\Z")
_NOTES = re.compile(r" (?:user )?notes: ")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class ClaudeParser(LogParser):
    agent, title = "claude", "Claude Code"

    @staticmethod
    def files(home: Path, environ: Mapping[str, str]) -> Iterable[Path]:
        projects = Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "projects"
        return [*projects.glob("*/*.jsonl"), *projects.glob("*/*/subagents/**/*.jsonl")]

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        if kind in ("user", "assistant") and isinstance(record.get("message"), dict):
            return True
        return isinstance(kind, str) and any(key in record for key in ("sessionId", "leafUuid", "snapshot"))

    def header(self) -> Header:
        session, cwd, branch, forked, agent = map(self.known, ("session", "cwd", "branch", "forked", "agent"))
        if agent:
            return Header(self.agent, agent, cwd, session, "subagent", branch)
        # A resumed conversation's file starts with records of the one before, so the file's name knows better.
        conversation = self.name if _UUID.fullmatch(self.name) else session or self.name
        if forked:
            return Header(self.agent, conversation, cwd, forked, "fork", branch)
        if session and session != conversation:
            return Header(self.agent, conversation, cwd, session, "resume", branch)
        return Header(self.agent, conversation, cwd, branch=branch)

    def feed(self, record: Record) -> list[Event]:
        kind, at = record.get("type"), as_time(record.get("timestamp"))
        if kind == "queue-operation":
            return self._queue(record, at)
        if kind in ("user", "assistant", "system", "attachment"):
            self._locate(record)
        if record.get("isSidechain") and not self.state.get("agent"):
            return []  # early versions wrote a subagent's dialogue into its parent's file
        return self._follow(record, at) + self._content(record, at)

    def _content(self, record: Record, at: float) -> list[Event]:
        kind, message = record.get("type"), as_record(record.get("message"))
        if kind == "assistant":
            return self._reply(record, message, at)
        if kind == "user":
            return self._results(record, message, at) + self._prompt(record, message.get("content"), at)
        if record.get("subtype") == "compact_boundary":
            return [*self.finish(), Compaction(as_text(record.get("uuid")) or derived_id("compaction", at), at)]
        queued = as_record(record.get("attachment"))
        if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
            return self._prompt(queued | record, queued.get("prompt"), at)
        return []

    def looks_back(self, record: Record) -> bool:
        return _is_prompt(record) and self._parent(record) not in (None, self.state.get("leaf"))

    def _follow(self, record: Record, at: float) -> list[Event]:
        """A rewind leaves no mark of its own: the next prompt names an earlier record as its parent."""
        key, parent = as_text(record.get("uuid")), self._parent(record)
        if not key:
            return []
        is_step = record.get("type") in ("user", "assistant") or record.get("subtype") == "compact_boundary"
        # The leaf is lost when a record that is no dialogue goes off on its own, since a prompt may hang from it.
        self.state["leaf"] = key if is_step or parent == self.state.get("leaf") else None
        self.state["linked"] = bool(parent)
        if key in self.trail:
            return []
        if not is_step:
            self.trail.aside(key, parent)
            return []
        rewinds = self.trail.branch(parent, at) if _is_prompt(record) else []
        self.trail.step(key, _is_prompt(record), parent)
        return rewinds

    def _parent(self, record: Record) -> str | None:
        """None if the record does not say. No parent means a new start only where the records before had one."""
        if parent := as_text(record.get("parentUuid")) or as_text(record.get("logicalParentUuid")):
            return parent
        carries_on = record.get("subtype") == "compact_boundary" or "planContent" in record
        carries_on |= speech.is_plan("".join(_texts(as_record(record.get("message")).get("content"))))
        return ROOT if "parentUuid" in record and self.state.get("linked") and not carries_on else None

    def _queue(self, record: Record, at: float) -> list[Event]:
        """What is typed in mid-turn waits in a queue. `dequeue` makes it a prompt; `remove` gives it to the model."""
        operation, words = record.get("operation"), "\n\n".join(_texts(record.get("content")))
        if operation == "enqueue":
            self.hold(f"queued {self.offset}", {"queued": words, "at": at})
            return []
        waiting = [key for key in self.pending if "queued" in self.held(key)]
        named = [key for key in waiting if not words or self.held(key)["queued"] == words]
        typed = self.held(named[0]) if named else {"queued": words, "at": at}
        for key in waiting if operation == "popAll" else named[:1]:
            del self.pending[key]
        if operation != "remove" or record.get("reason", ABSORBED) != ABSORBED:
            return []
        at = as_time(typed["at"]) or at  # consent goes by when it was typed
        return self._prompt({"type": "queue-operation"}, typed["queued"], at)

    def _is_copy(self, form: str, text: str) -> bool:
        """A message typed in mid-turn may be in the queue's records, in an attachment, or in both, in either order."""
        queued, mark = as_list(self.state.get("queued")), derived_id(text)
        other = ["attachment" if form == "queue-operation" else "queue-operation", mark]
        if other in queued:
            index = queued.index(other)
            self.state["queued"] = queued[:index] + queued[index + 1 :]
            return True
        self.state["queued"] = [*queued, [form, mark]][-MAX_QUEUED:]
        return False

    def finish(self) -> list[Event]:
        held = as_list(self.state.pop("usage", None))
        if len(held) != 3 + len(TOKEN_KEYS):
            return []
        self.state["counted"] = held[0]
        return [Usage(as_text(held[0]), as_time(held[1]), as_text(held[2]), *map(as_count, held[3:]))]

    def _locate(self, record: Record) -> None:
        state = self.state
        if "session" not in state:
            state["session"] = as_text(record.get("sessionId"))
            state["forked"] = as_text(as_record(record.get("forkedFrom")).get("sessionId"))
            if record.get("isSidechain"):
                agent = as_text(record.get("agentId"))
                state["agent"] = f"agent-{agent}" if agent else self.name
        state["cwd"] = state.get("cwd") or as_text(record.get("cwd"))
        state["folder"] = as_text(record.get("cwd")) or self.folder
        state["branch"] = state.get("branch") or as_text(record.get("gitBranch"))

    def _results(self, record: Record, message: Record, at: float) -> list[Event]:
        events: list[Event] = []
        for block in as_records(message.get("content")):
            if block.get("type") == "tool_result":
                call = as_text(block.get("tool_use_id"))
                where = replace(self.here(derived_id("result", call), at), branch=as_text(record.get("gitBranch")))
                said = _through_tool(where, self.held(call), block, as_record(record.get("toolUseResult")))
                events += self.returned(call, bool(block.get("is_error"))) + said
        return events

    def _prompt(self, record: Record, content: object, at: float) -> list[Event]:
        if self.state.get("agent") or any(record.get(flag) for flag in CLIENT_FLAGS):
            return []
        blocks, form = _texts(content), as_text(record.get("type"))
        text, private = speech.joined(blocks, "user"), speech.is_private(blocks)
        if (not text and not private) or as_record(record.get("origin")).get("kind") in OTHER_ORIGINS:
            return []
        if form != "user" and self._is_copy(form, text):
            return []
        turn = self.here(as_text(record.get("uuid")) or derived_id("user", at, text), at)
        branch, midway = as_text(record.get("gitBranch", turn.branch)), not _is_prompt(record)
        said = replace(turn, text=text, branch=branch, private=private, midway=midway, approved=speech.is_plan(text))
        return [*self.finish(), said]

    def _reply(self, record: Record, message: Record, at: float) -> list[Event]:
        if record.get("isApiErrorMessage") or message.get("model") == CLIENT_MODEL:
            return []
        text = speech.joined(_texts(message.get("content")), "assistant")
        turn = as_text(record.get("uuid")) or derived_id("assistant", at, text)
        tokens = [as_count(as_record(message.get("usage")).get(key)) for key in TOKEN_KEYS]
        usage = Usage(as_text(message.get("id")) or turn, at, as_text(message.get("model")), *tokens)
        events = self._count(usage) if any(tokens) else []
        if text:
            context = usage.input + usage.cache_read + usage.cache_write
            events.append(Turn(turn, "assistant", text, at, as_text(record.get("gitBranch")), context, self.folder))
        for index, block in enumerate(as_records(message.get("content"))):
            if block.get("type") == "tool_use":
                call = as_text(block.get("id")) or derived_id(turn, index)
                tool, arguments = as_text(block.get("name")), as_record(block.get("input"))
                details = {tool: arguments} if tool in (QUESTION_TOOL, PLAN_TOOL) else {}
                events += self.called(tools.action(call, tool, arguments, at, self.folder), details)
        return events

    def _count(self, usage: Usage) -> list[Event]:
        """Every block of a response repeats its usage, and the last has the final output, so usage is held back."""
        if usage.id == self.state.get("counted"):
            return []
        events = [] if as_list(self.state.get("usage"))[:1] == [usage.id] else self.finish()
        self.state["usage"] = list(astuple(usage)[: 3 + len(TOKEN_KEYS)])
        return events


def _is_prompt(record: Record) -> bool:
    blocks = as_records(as_record(record.get("message")).get("content"))
    return record.get("type") == "user" and not any(block.get("type") == "tool_result" for block in blocks)


def _through_tool(where: Turn, call: Record, block: Record, result: Record) -> list[Event]:
    """Any other result is a program's output, whatever it says."""
    if not call and not block.get("is_error"):
        return []
    text = "\n".join(_texts(block.get("content")))
    if block.get("is_error"):
        words = text.partition(FEEDBACK)[2].partition(FEEDBACK_FOOTER)[0] if text.startswith(REFUSALS) else ""
        return [] if words.startswith(CLARIFY) else answers.remark(where, words)
    if PLAN_TOOL in call:
        shown = "".join(_APPROVED_PLAN.split(text, 1)[1:])
        plan = as_text(result.get("plan")) or shown or as_text(call[PLAN_TOOL].get("plan"))
        return answers.approval(where, plan) if text.startswith("User has approved") else []
    questions = as_records(call[QUESTION_TOOL].get("questions")) or as_records(result.get("questions"))
    asked = [as_text(question.get("question")) for question in questions]
    if given := as_record(result.get("answers")):
        notes = [as_record(as_record(result.get("annotations")).get(one)).get("notes") for one in asked]
        chosen = [[as_text(given.get(one)), as_text(note)] for one, note in zip(asked, notes, strict=True)]
        return answers.answered(where, questions, chosen)
    return answers.answered(where, questions, [_answer_in(text, one, asked) for one in asked])


def _answer_in(text: str, question: str, asked: list[str]) -> list[str]:
    """From `"question"="answer" notes: more, "question"=…`, in which nothing is escaped."""
    rest = text.partition(f'"{question}"=')[2]
    for other in asked:
        rest = rest.partition(f', "{other}"=')[0]
    answer, *notes = _NOTES.split(_ANSWERS_END.split(rest, 1)[0], 1)
    answer = answer.partition(" selected preview:")[0]
    return [answer[1:].removesuffix('"') if answer.startswith('"') else "", *notes]


def _texts(content: object) -> list[str]:
    if isinstance(content, str):
        return [as_text(content)]
    return [as_text(block.get("text")) for block in as_records(content) if block.get("type") == "text"]
