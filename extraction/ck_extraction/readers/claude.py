"""Claude Code's transcripts: one record per content block, among many records that are no dialogue."""

import re
from dataclasses import astuple

from ck_extraction.dialogue import Compaction, Event, Header, Turn, Usage
from ck_extraction.readers import speech, tools
from ck_extraction.readers.log import LogParser, derived_id
from ck_extraction.readers.records import Record, as_count, as_list, as_record, as_records, as_text, as_time

# Flags on a `user` record that the client wrote itself.
CLIENT_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSynthetic")
CLIENT_MODEL = "<synthetic>"  # "replies" such as an API error
TOKEN_KEYS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class ClaudeParser(LogParser):
    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        if kind in ("user", "assistant") and isinstance(record.get("message"), dict):
            return True
        return isinstance(kind, str) and any(key in record for key in ("sessionId", "leafUuid", "snapshot"))

    def header(self) -> Header:
        session, cwd, branch, forked, agent = (
            as_text(self.state.get(key)) for key in ("session", "cwd", "branch", "forked", "agent")
        )
        if agent:
            return Header("claude", agent, cwd, session, "subagent", branch)
        # A resumed conversation's file starts with records of the one before, so the file's name knows better.
        conversation = self.name if _UUID.fullmatch(self.name) else session or self.name
        if forked:
            return Header("claude", conversation, cwd, forked, "fork", branch)
        if session and session != conversation:
            return Header("claude", conversation, cwd, session, "resume", branch)
        return Header("claude", conversation, cwd, branch=branch)

    def feed(self, record: Record) -> list[Event]:
        kind = record.get("type")
        if kind not in ("user", "assistant", "system", "attachment"):
            return []
        self._locate(record)
        if record.get("isSidechain") and not self.state.get("agent"):
            return []  # early versions wrote a subagent's dialogue into its parent's file
        at = as_time(record.get("timestamp"))
        message = as_record(record.get("message"))
        if kind == "assistant":
            return self._reply(record, message, at)
        if kind == "user":
            return self._results(message) + self._prompt(record, message.get("content"), at)
        if record.get("subtype") == "compact_boundary":
            return [*self.finish(), Compaction(as_text(record.get("uuid")) or derived_id("compaction", at), at)]
        queued = as_record(record.get("attachment"))
        if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
            return self._prompt(queued | record, queued.get("prompt"), at)  # typed while the agent was working
        return []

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
        state["branch"] = state.get("branch") or as_text(record.get("gitBranch"))

    def _results(self, message: Record) -> list[Event]:
        events: list[Event] = []
        for block in as_records(message.get("content")):
            if block.get("type") == "tool_result":
                events += self.returned(as_text(block.get("tool_use_id")), bool(block.get("is_error")))
        return events

    def _prompt(self, record: Record, content: object, at: float) -> list[Event]:
        if self.state.get("agent") or any(record.get(flag) for flag in CLIENT_FLAGS):
            return []
        text = speech.joined(_texts(content), "user")
        if not text:
            return []
        turn = as_text(record.get("uuid")) or derived_id("user", at, text)
        return [*self.finish(), Turn(turn, "user", text, at, as_text(record.get("gitBranch")))]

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
            events.append(Turn(turn, "assistant", text, at, as_text(record.get("gitBranch")), context))
        for index, block in enumerate(as_records(message.get("content"))):
            if block.get("type") == "tool_use":
                call = as_text(block.get("id")) or derived_id(turn, index)
                tool, arguments = as_text(block.get("name")), as_record(block.get("input"))
                events += self.called(tools.action(call, tool, arguments, at, as_text(record.get("cwd"))))
        return events

    def _count(self, usage: Usage) -> list[Event]:
        """Every block of a response repeats its usage, and the last has the final output, so usage is held back."""
        if usage.id == self.state.get("counted"):
            return []
        events = [] if as_list(self.state.get("usage"))[:1] == [usage.id] else self.finish()
        self.state["usage"] = list(astuple(usage)[: 3 + len(TOKEN_KEYS)])
        return events


def _texts(content: object) -> list[str]:
    if isinstance(content, str):
        return [as_text(content)]
    return [as_text(block.get("text")) for block in as_records(content) if block.get("type") == "text"]
