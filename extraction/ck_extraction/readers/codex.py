"""Codex's rollouts, in both forms: `item_completed` events, and the older `user_message` and `agent_message`.

Dialogue comes from events only. The `response_item` messages are a second copy, mixed with instructions.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ck_extraction.dialogue import Action, Compaction, Event, Header, Role, Turn, Usage
from ck_extraction.readers import answers, speech, tools
from ck_extraction.readers.log import LogParser, derived_id
from ck_extraction.readers.records import Record, as_count, as_list, as_record, as_records, as_text, as_time, decoded

RECORD_TYPES = ("session_meta", "event_msg", "response_item", "turn_context", "token_usage_record", "compacted")
ROLES: dict[str, Role] = {
    "UserMessage": "user",
    "user_message": "user",
    "AgentMessage": "assistant",
    "agent_message": "assistant",
}
FAILED = ("failed", "declined")
STATUS_CHARACTERS = 300  # a tool's output states its exit code within these
FILES = ("sessions/**/rollout-*.jsonl", "sessions/**/rollout-*.jsonl.zst", "archived_sessions/**/rollout-*")
QUESTION_TOOL = "request_user_input"
NOTE, NO_OPTION = "user_note: ", "None of the above"  # among a question's answers
PLAN_OPEN, PLAN_CLOSE = "<proposed_plan>", "</proposed_plan>"
PLAN_APPROVAL = "Implement the plan."  # the prompt that the client sends for its button

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)


class CodexParser(LogParser):
    agent, title = "codex", "Codex"

    @staticmethod
    def files(home: Path, environ: Mapping[str, str]) -> Iterable[Path]:
        root = Path(environ.get("CODEX_HOME") or home / ".codex")
        return [path for pattern in FILES for path in root.glob(pattern)]

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("type") in RECORD_TYPES and isinstance(record.get("payload"), dict)

    def header(self) -> Header:
        thread, cwd, parent, branch, commit = map(self.known, ("thread", "cwd", "parent", "branch", "commit"))
        header = Header(self.agent, thread or self.name, cwd, parent, "fork" if parent else "", branch, commit)
        return replace(header, relation="subagent") if self.state.get("subagent") else header

    def feed(self, record: Record) -> list[Event]:
        kind, payload = record.get("type"), as_record(record.get("payload"))
        if kind == "session_meta":
            if "thread" not in self.state:  # a later one belongs to a copied history
                self._begin(payload)
            return []
        if "ordinal" in record and as_count(record["ordinal"]) < as_count(self.state.get("first")):
            return []
        at = as_time(record.get("timestamp"))
        if kind == "event_msg":
            return self._event(payload, at)
        if kind == "response_item":
            said = self._through_tool(payload, at)
            return said if self.state.get("items") else self._call(payload, at) + said
        if kind == "turn_context":
            self.state["model"] = as_text(payload.get("model"))
            self.state["folder"] = as_text(payload.get("cwd")) or self.folder
        elif kind == "compacted":
            return [Compaction(derived_id("compaction", self.known("turn"), at), at)]
        elif kind == "token_usage_record":
            self.state["metered"] = True
            response = as_text(payload.get("response_id")) or derived_id("usage", at, payload.get("usage"))
            return self._usage(response, at, as_text(payload.get("model")), as_record(payload.get("usage")))
        return []

    def looks_back(self, record: Record) -> bool:
        return as_record(record.get("payload")).get("type") == "thread_rolled_back"

    def _through_tool(self, item: Record, at: float) -> list[Event]:
        """Forms and plans are in no event of the older form."""
        call = as_text(item.get("call_id"))
        if item.get("name") == QUESTION_TOOL:
            self.hold(f"form {call}", decoded(item.get("arguments")))
        elif item.get("role") == "assistant":
            text = "".join(as_text(block.get("text")) for block in as_records(item.get("content")))
            if plan := text.partition(PLAN_OPEN)[2].partition(PLAN_CLOSE)[0]:
                self.hold("plan", {"text": plan})
        elif form := self.pending.pop(f"form {call}", None):
            questions = as_records(form.details.get("questions"))
            given = as_record(decoded(item.get("output")).get("answers"))
            lists = [as_list(as_record(given.get(as_text(one.get("id")))).get("answers")) for one in questions]
            chosen = [[as_text(one).removeprefix(NOTE) for one in found if one != NO_OPTION] for found in lists]
            return answers.answered(self.here(derived_id("result", call), at), questions, chosen)
        return []

    def _begin(self, meta: Record) -> None:
        git, source = as_record(meta.get("git")), as_record(meta.get("source"))
        spawn = as_record(as_record(source.get("subagent")).get("thread_spawn"))
        parent = meta.get("parent_thread_id") or spawn.get("parent_thread_id") or meta.get("forked_from_id")
        self.state.update(
            thread=as_text(meta.get("id")),
            cwd=as_text(meta.get("cwd")),
            folder=as_text(meta.get("cwd")),
            parent=as_text(parent),
            branch=as_text(git.get("branch")),
            commit=as_text(git.get("commit_hash")),
            subagent="subagent" in source or meta.get("thread_source") == "subagent",
            first=as_count(meta.get("subagent_history_start_ordinal")),
            items=meta.get("history_mode") == "paginated",
        )

    def _event(self, event: Record, at: float) -> list[Event]:
        kind = as_text(event.get("type"))
        if kind == "item_completed":
            return self._item(as_record(event.get("item")), at)
        if kind in ROLES:
            return self._turn("", kind, [as_text(event.get("message"))], at)
        if kind == "token_count":
            return self._token_count(as_record(event.get("info")), at)
        if kind in ("exec_command_end", "patch_apply_end"):
            failed = bool(event.get("exit_code")) or event.get("success") is False
            return self.returned(as_text(event.get("call_id")), failed)
        if kind == "thread_rolled_back":
            self.pending.pop("plan", None)
            return self.trail.undo_prompts(as_count(event.get("num_turns")), at)
        if kind == "task_started":
            window = as_count(event.get("model_context_window"))
            self.state.update(turn=as_text(event.get("turn_id")), said=0, window=window)
        return []

    def _item(self, item: Record, at: float) -> list[Event]:
        kind, cwd = as_text(item.get("type")), self.folder
        if kind in ROLES:
            blocks = [block for block in as_records(item.get("content")) if block.get("type") in ("text", "Text")]
            return self._turn(as_text(item.get("id")), kind, [as_text(block.get("text")) for block in blocks], at)
        if kind == "Plan":
            self.hold("plan", {"text": as_text(item.get("text"))})
        call = as_text(item.get("id")) or derived_id(kind, at)
        failed = item.get("status") in FAILED or bool(item.get("exit_code"))
        if kind == "CommandExecution":
            reads = [as_text(p.get("path")) for p in as_records(item.get("parsed_cmd")) if p.get("type") == "read"]
            action = tools.action(call, "shell", item, at, cwd, failed)
            return [replace(action, paths=action.paths + tools.absolute(reads, cwd))]
        if kind == "FileChange":
            changes = as_record(item.get("changes"))
            paths = [*changes, *(as_record(change).get("move_path") for change in changes.values())]
            return [Action(call, "edit", at, tools.absolute(list(map(as_text, paths)), cwd), failed=failed, cwd=cwd)]
        return [Action(call, "other", at, failed=failed, cwd=cwd)] if kind == "McpToolCall" else []

    def _turn(self, item: str, kind: str, blocks: list[str], at: float) -> list[Event]:
        role = ROLES[kind]
        text = speech.joined(blocks, role)
        if role == "user" and self.state.get("subagent"):
            return []
        private = role == "user" and speech.is_private(blocks)
        if role == "user" and not any(map(str.strip, blocks)):
            self.trail.step("", is_prompt=True)  # a picture alone, which a rollback counts too
        if not text:  # it takes no place in the count, on which the ids of later turns rest
            turn = item or derived_id("private", self.known("turn") or at, self.state.get("said"))
            return [Turn(turn, role, "", at, self.known("branch"), cwd=self.folder, private=True)] if private else []
        # A rollout that holds both forms gives each message twice in a row.
        last = self.state.pop("last", None)
        if last == derived_id(role, text, not item):
            return []
        self.state["last"] = derived_id(role, text, bool(item))
        if not item:
            # The older form has no ids. A fork writes new timestamps on its copy, but keeps the turn's id.
            self.state["said"] = as_count(self.state.get("said")) + 1
            item = derived_id(self.known("turn") or at, self.state["said"], role, text)
        context = as_count(self.state.get("context")) if role == "assistant" else 0
        said = Turn(item, role, text, at, self.known("branch"), context, self.folder, private)
        if role != "user":
            return [said]
        self.trail.step(item, is_prompt=True)
        plan = self.pending.pop("plan", None)
        if plan and text == PLAN_APPROVAL:
            return [said, *answers.approval(self.here(f"{item}/plan", at), plan.details["text"])]
        return [replace(said, approved=speech.is_plan(text))]

    def _call(self, item: Record, at: float) -> list[Event]:
        kind, call = as_text(item.get("type")), as_text(item.get("call_id"))
        if kind in ("function_call_output", "custom_tool_call_output"):
            return self.returned(call, _failed(as_text(item.get("output"))))
        if kind == "function_call":
            arguments = decoded(item.get("arguments"))
        elif kind in ("custom_tool_call", "local_shell_call"):
            arguments = as_record(item.get("action")) or item
        else:
            return []
        tool = as_text(item.get("name")) or "local_shell"
        return self.called(tools.action(call or derived_id(kind, at), tool, arguments, at, self.folder))

    def _token_count(self, info: Record, at: float) -> list[Event]:
        """The older form's only usage. It repeats, so one counts only if the running total has moved."""
        if window := as_count(info.get("model_context_window")):
            self.state["window"] = window
        total = as_count(as_record(info.get("total_token_usage")).get("total_tokens"))
        if self.state.get("metered") or self.state.get("items") or total in (0, self.state.get("total")):
            return []
        self.state["total"] = total
        response = derived_id("usage", self.known("turn") or at, total)
        return self._usage(response, at, "", as_record(info.get("last_token_usage")))

    def _usage(self, response: str, at: float, model: str, usage: Record) -> list[Event]:
        sent, output, read, written = (
            as_count(usage.get(f"{key}_tokens")) for key in ("input", "output", "cached_input", "cache_write_input")
        )
        self.state["context"] = sent
        fresh, window = max(0, sent - read - written), as_count(self.state.get("window"))
        return [Usage(response, at, model or self.known("model"), fresh, output, read, written, window)]


def _failed(output: str) -> bool:
    if output.startswith("{"):
        return bool(as_record(decoded(output).get("metadata")).get("exit_code"))
    code = _EXIT_CODE.search(output, 0, STATUS_CHARACTERS)
    return code[1] != "0" if code else output.startswith("apply_patch verification failed")
