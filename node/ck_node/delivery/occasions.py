"""The occasions on which a line is injected, by the heading that it stands under. "Not here" names one of them."""

import re

from ck_crdt.thoughts import derived_id
from ck_extraction.readers.records import as_record, as_text
from ck_node.agents import lines
from ck_node.agents.attempts import files_of
from ck_node.agents.events import HookEvent

START, TALK, FAILURE = "start", "talk", "failure"
FILE, COMMAND, CALL = "file ", "command ", "call "  # before a path, a program's name, and a hash of the call

PROMPT_TITLE, WORDS_TITLE = "Related to this prompt", "Related to the work in hand"
COMMAND_TITLE, FAILURE_TITLE = "Related to this command", "Known about this failure"
NEWS_TITLE = "Arrived since this conversation began"
_FILE_TITLE = "Related to "
_BY_TITLE = {PROMPT_TITLE: TALK, WORDS_TITLE: TALK, NEWS_TITLE: TALK, FAILURE_TITLE: FAILURE}
_PROGRAM = re.compile(r"(?:^|[;&|(\n])[ \t]*(?:\w+=\S*\s+)*(?:\S*/)?([A-Za-z][\w.-]{0,30})(?!\S)")
_PREPARING = ("cd", "export", "set", "source")
MAX_COMMAND_CHARACTERS = 2000


def file_title(path: str) -> str:
    return _FILE_TITLE + lines.inert(path)[-100:]


def occasion_of(event: HookEvent, title: str) -> str:
    """A guard's lines have no title."""
    if title in _BY_TITLE:
        return _BY_TITLE[title]
    if title == COMMAND_TITLE:
        programs = _PROGRAM.findall(_command(event))
        return COMMAND + next((program for program in programs if program not in _PREPARING), "")
    if title.startswith(_FILE_TITLE):
        return FILE + title.removeprefix(_FILE_TITLE)
    if not title and event.text("tool_name"):
        return CALL + derived_id(call_of(event)).hex()[:16]
    return START


def call_of(event: HookEvent) -> str:
    """A tool call in brief: its command, or its tool and files. It is not yet redacted."""
    command = _command(event)
    if command and "*** Begin Patch" not in command:
        return command
    return " ".join([event.text("tool_name"), *files_of(event)])


def in_words(occasion: str) -> str:
    if occasion.startswith(FILE):
        return f"with the file {occasion.removeprefix(FILE)}"
    if occasion.startswith(COMMAND):
        return f"with {occasion.removeprefix(COMMAND) or 'such'} commands"
    known = {START: "at the start", TALK: "with prompts and the agent's words", FAILURE: "after a failed call"}
    return known.get(occasion, "before this very call")


def _command(event: HookEvent) -> str:
    return as_text(as_record(event.payload.get("tool_input")).get("command"))[:MAX_COMMAND_CHARACTERS].strip()
