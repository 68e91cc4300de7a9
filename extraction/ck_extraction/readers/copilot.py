"""GitHub Copilot CLI's event log. A rewind cuts the file short, and subagents write into their parent's."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ck_extraction.dialogue import Compaction, Event, Header, Turn, Usage
from ck_extraction.readers import answers, speech, tools
from ck_extraction.readers.log import LogParser, derived_id
from ck_extraction.readers.records import Record, as_count, as_record, as_text, as_time

RECORD_TYPES = ("session.start", "session.resume", "user.message", "assistant.message")
QUESTION_TOOL, PLAN_TOOL = "ask_user", "exit_plan_mode"
REFUSAL = "The user rejected this tool call. User feedback: "
PLAN_FEEDBACK, PLAN_FOOTER = "Plan not approved. User feedback:", "Please update the plan based on this feedback"
NO_FEEDBACK = "User requested changes but did not provide specific feedback."

_ANSWER = re.compile(r"User (?:selected|responded): (.*)", re.DOTALL)


class CopilotParser(LogParser):
    agent, title = "copilot", "Copilot CLI"
    erases = True

    @staticmethod
    def files(home: Path, environ: Mapping[str, str]) -> Iterable[Path]:
        root = Path(environ.get("COPILOT_HOME") or home / ".copilot") / "session-state"
        return [*root.glob("*/events.jsonl"), *root.glob("*.jsonl")]

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("type") in RECORD_TYPES and isinstance(record.get("data"), dict)

    def header(self) -> Header:
        name = self.path.absolute().parent.name if self.path and self.name == "events" else self.name
        session, cwd, branch, commit = map(self.known, ("session", "cwd", "branch", "commit"))
        return Header(self.agent, session or name, cwd, branch=branch, commit=commit)

    def looks_back(self, record: Record) -> bool:
        return record.get("type") == "session.snapshot_rewind"

    def feed(self, record: Record) -> list[Event]:
        kind, data, at = record.get("type"), as_record(record.get("data")), as_time(record.get("timestamp"))
        key = as_text(record.get("id")) or derived_id(kind, at, data.get("content"))
        self.trail.step(key)
        if kind == "tool.execution_start":
            tool, arguments = as_text(data.get("toolName")), tools.arguments_of(data.get("arguments"))
            action = tools.action(as_text(data.get("toolCallId")) or key, tool, arguments, at, self.folder)
            return self.called(action, {tool: arguments} if tool in (QUESTION_TOOL, PLAN_TOOL) else {})
        if kind == "tool.execution_complete":
            call = as_text(data.get("toolCallId"))
            said = _through_tool(self.here(key, at), self.held(call), data)
            return self.returned(call, data.get("success") is False) + said
        if record.get("agentId") or data.get("parentToolCallId"):
            return []
        if kind == "user.message":
            return self._prompt(data, self.here(key, at))
        if kind == "assistant.message":
            return self._reply(data, key, at)
        if kind == "session.usage_record":
            return self._usage(as_record(data.get("usage")), key, at)
        if kind == "session.snapshot_rewind":
            return self.trail.undo_from(as_text(data.get("upToEventId")), at)
        if kind == "session.compaction_complete" and data.get("success"):
            return [Compaction(key, at)]
        if kind in ("session.start", "session.resume", "session.context_changed"):
            self._locate(data, as_record(data.get("context")) or data)
        elif kind == "session.model_change":
            self.state["model"] = as_text(data.get("newModel"))
        return []

    def _locate(self, data: Record, context: Record) -> None:
        self.state["session"] = self.known("session") or as_text(data.get("sessionId"))
        if folder := as_text(context.get("cwd")):
            self.state.update(cwd=self.known("cwd") or folder, folder=folder, branch=as_text(context.get("branch")))
            self.state["commit"] = as_text(context.get("headCommit"))

    def _prompt(self, data: Record, where: Turn) -> list[Event]:
        """A message with a source is a skill's, the client's or another agent's."""
        if data.get("source") not in (None, "", "user") or data.get("isAutopilotContinuation"):
            return []
        words = as_text(data.get("content"))
        text, private = speech.prompted(words), speech.is_private([words])
        midway = data.get("delivery") == "steering"
        return [replace(where, text=text, private=private, midway=midway)] if text or private else []

    def _usage(self, usage: Record, key: str, at: float) -> list[Event]:
        self.state["metered"] = True
        sent, output, read, written, window = (
            as_count(usage.get(f"{name}Tokens")) for name in ("input", "output", "cacheRead", "cacheWrite", "maxPrompt")
        )
        return [
            Usage(key, at, as_text(usage.get("model")), max(0, sent - read - written), output, read, written, window)
        ]

    def _reply(self, data: Record, key: str, at: float) -> list[Event]:
        """Versions that write no usage records count only what the model wrote."""
        events: list[Event] = []
        if (output := as_count(data.get("outputTokens"))) and not self.state.get("metered"):
            events.append(Usage(key, at, as_text(data.get("model")) or self.known("model"), 0, output))
        if text := speech.spoken(as_text(data.get("content"))):
            events.append(replace(self.here(key, at), role="assistant", text=text))
        return events


def _through_tool(where: Turn, call: Record, data: Record) -> list[Event]:
    error = as_text(as_record(data.get("error")).get("message"))
    if error.startswith(REFUSAL):
        return answers.remark(where, error.removeprefix(REFUSAL))
    text = as_text(as_record(data.get("result")).get("content")) or error
    if QUESTION_TOOL in call and (answer := _ANSWER.match(text)):
        asked = call[QUESTION_TOOL]
        question = {"question": asked.get("question") or asked.get("message"), "options": asked.get("choices")}
        return answers.answered(where, [question], [[answer[1]]])
    if PLAN_TOOL in call and text.startswith("Plan approved"):
        return answers.approval(where, as_text(call[PLAN_TOOL].get("summary")))
    if PLAN_TOOL in call and text.startswith(PLAN_FEEDBACK) and NO_FEEDBACK not in text:
        return answers.remark(where, text.removeprefix(PLAN_FEEDBACK).partition(PLAN_FOOTER)[0])
    return []
