"""Cursor's agent transcripts. They hold no ids, no folder and no results of tools, and at best a prompt's minute."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from ck_extraction.dialogue import Event, Header, Turn
from ck_extraction.readers import answers, speech, tools
from ck_extraction.readers.log import LogParser, derived_id
from ck_extraction.readers.records import Record, as_count, as_record, as_records, as_text, as_time

TRANSCRIPTS = "agent-transcripts"
QUERY_OPEN, QUERY_CLOSE = "<user_query>", "</user_query>"
CLIENT_QUERY = "Briefly inform the user about the task result"
PLAN_APPROVAL = "Implement the plan as specified, it is attached for your reference."
HIDDEN = "[REDACTED]"  # a line of its own, in the place of the model's thinking
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
TICK = 0.001  # seconds between turns whose order is all that is known

_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?), (\d{4}), (\d\d?):(\d\d)\s([AP])M \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_PLAN = re.compile(r'<code_selection path="[^"\n]{0,500}\.plan\.md"[^>\n]{0,100}>\n')
_SIGNS = re.compile("[^A-Za-z0-9]+")


class CursorParser(LogParser):
    agent, title = "cursor", "Cursor"
    erases = True

    @staticmethod
    def files(home: Path, environ: Mapping[str, str]) -> Iterable[Path]:
        return (home / ".cursor" / "projects").glob(f"*/{TRANSCRIPTS}/**/*.jsonl")

    @staticmethod
    def recognises(record: Record) -> bool:
        is_message = record.get("role") in ("user", "assistant") and "type" not in record
        return is_message and isinstance(as_record(record.get("message")).get("content"), list)

    @cached_property
    def _workspace(self) -> str:
        """The one folder of this machine that has the project's name, which is its path with dashes for signs."""
        above = self.path.absolute().parents if self.path else ()
        name = next((folder.parent.name for folder in above if folder.name == TRANSCRIPTS), "")
        drive, _, rest = name.partition("-")
        found = list(_named(Path(f"{drive}:\\"), rest) if os.name == "nt" else _named(Path("/"), name)) if name else []
        return str(found[0]) if len(found) == 1 else ""

    @cached_property
    def _written(self) -> tuple[float, float]:
        """When the conversation's own folder was made, and when the file last changed."""
        if not self.path:
            return 0, 0
        changed = self.path.stat().st_mtime
        return min(
            changed, self.path.parent.stat().st_mtime
        ) if self.path.parent.name == self.name else changed, changed

    def header(self) -> Header:
        if self.path and self.path.parent.name == "subagents":
            return Header(self.agent, self.name, self._workspace, self.path.parent.parent.name, "subagent")
        return Header(self.agent, self.name, self._workspace)

    def feed(self, record: Record) -> list[Event]:
        blocks = as_records(as_record(record.get("message")).get("content"))
        texts = [as_text(block.get("text")) for block in blocks if block.get("type") == "text"]
        if record.get("role") == "user":
            return [] if self.header().parent else self._prompt("\n".join(texts))
        if record.get("role") != "assistant":
            return []
        shown = "\n".join(line for line in "\n\n".join(texts).split("\n") if line != HIDDEN)
        turn = replace(self._next(speech.spoken(shown)), role="assistant")
        events: list[Event] = [turn] if turn.text else []
        for index, block in enumerate(blocks):
            if block.get("type") == "tool_use":
                tool, arguments = as_text(block.get("name")), tools.arguments_of(block.get("input"))
                events.append(tools.action(f"{turn.id}/{index}", tool, arguments, turn.at, self._workspace))
        return events

    def finish(self) -> list[Event]:
        self.state["read"] = self._written[1]
        return []

    def _prompt(self, message: str) -> list[Event]:
        context, opened, rest = message.partition(QUERY_OPEN)
        if not opened and message.lstrip().startswith("<"):
            return []  # the client's instructions
        typed = (rest.rpartition(QUERY_CLOSE)[0] or rest if opened else message).strip()
        self.state["minute"] = _minute(context)
        if PLAN_APPROVAL in typed:
            plan = "".join(_PLAN.split(context, 1)[1:]).partition("</code_selection>")[0]
            body = plan.partition("\n---\n")[2] if plan.startswith("---") else plan
            return [replace(one, midway=False) for one in answers.approval(self._next(body), body) if type(one) is Turn]
        is_command = "<manually_attached_skills>" in context or "<cursor_commands>" in context
        text, private = (
            speech.prompted(speech.without_command(typed) if is_command else typed),
            speech.is_private([typed]),
        )
        turn = replace(self._next(text), private=private)
        return [turn] if (text or private) and not text.startswith(CLIENT_QUERY) else []

    def _next(self, text: str) -> Turn:
        """A turn is dated as late as it can have been said, and after the one before."""
        count, minute = as_count(self.state.get("count")) + 1, as_time(self.state.get("minute"))
        begun, changed = self._written
        earliest, latest = (minute, minute + 59) if minute else (as_time(self.state.get("read")) or begun, changed)
        at = max(min(latest, max(changed, earliest)), as_time(self.state.get("at")) + TICK)
        self.state.update(count=count, at=at)
        key = derived_id(self.name, count, text)
        return Turn(key, "user", text, at, cwd=self._workspace, earliest=min(earliest, at))


def _minute(context: str) -> float:
    """From `Monday, Jul 27, 2026, 4:39 PM (UTC-4)`, which is English whatever this machine's locale is."""
    with suppress(ValueError):
        if found := _TIME.search(context):
            month, day, year, hour, minute, half, sign, hours, minutes = found.groups("0")
            clock = int(hour) % 12 + 12 * (half == "P"), int(minute)
            local = datetime(int(year), MONTHS.index(month) + 1, int(day), *clock, tzinfo=UTC).timestamp()
            return local - (int(hours) * 3600 + int(minutes) * 60) * (-1 if sign == "-" else 1)
    return 0


def _named(folder: Path, name: str) -> Iterator[Path]:
    with suppress(OSError):
        for child in folder.iterdir():
            part = _SIGNS.sub("-", child.name).strip("-")
            if part and name == part and child.is_dir():
                yield child
            elif part and name.startswith(f"{part}-"):
                yield from _named(child, name[len(part) + 1 :])
