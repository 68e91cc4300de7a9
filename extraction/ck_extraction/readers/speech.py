"""What the speaker said, without the text that a client or ck-node put into the message."""

import re

from ck_extraction.dialogue import BLOCK_CLOSE, BLOCK_OPEN
from ck_extraction.redaction import holds_private

CLIENT_TAGS = (
    "bash-input",
    "bash-stderr",
    "bash-stdout",
    "command-args",
    "command-message",
    "command-name",
    "environment_context",
    "hook_context",
    "hook_prompt",
    "ide_diagnostics",
    "ide_opened_file",
    "ide_selection",
    "local-command-caveat",
    "local-command-stderr",
    "local-command-stdout",
    "oai-mem-citation",
    "persisted-output",
    "session-start-hook",
    "session_context",
    "skill-context",
    "state_snapshot",
    "subagent_notification",
    "system-reminder",
    "system_reminder",
    "task-notification",
    "teammate-message",
    "turn_aborted",
    "user-prompt-submit-hook",
    "user_instructions",
    "user_shell_command",
)
# A prompt that starts like this is the client's from end to end.
CLIENT_PROMPTS = (
    "# AGENTS.md instructions for ",
    '<context ref="',  # a file that the user named, which an editor attaches as a block of its own
    "Base directory for this skill:",
    "Caveat: The messages below were generated",
    "Read the output file to retrieve the result:",
    "Stop hook feedback:",
    "This session is being continued from a previous conversation",
    "Tool loaded.",
    "[Request interrupted by user",
)
# A client hands an approved plan to a fresh context between one of these and advice for the model.
PLAN_HEADERS = ("Implement the following plan:", "PLEASE IMPLEMENT THIS PLAN:", "A previous agent produced the plan")
PLAN_FOOTER = "\nIf you need specific details from before exiting plan mode"
# An editor or an app puts the open files, or a review's instructions or results, before the user's words.
EDITOR_CONTEXT = ("# Context from my IDE setup:", "## Code review guidelines:", "# Review findings:")
# What follows these slash commands is a setting, or is not meant for the conversation.
CLIENT_COMMANDS = re.compile(
    "add-dir|advisor|agents|btw|bug|cd|clear|color|config|effort|export|fast|feedback|login|mcp|model|output-style"
    "|permissions|plugins?|rename|resume|statusline|theme"
)

_BLOCK = re.compile(rf"(?<!`){re.escape(BLOCK_OPEN)}.*?(?:{re.escape(BLOCK_CLOSE)}|\Z)", re.DOTALL)
_OTHER_AGENT = re.compile(r"(?:Another \w+ session|A peer session|The coordinator) sent a message|<\w+_delegation>")
_TYPED_TAG = re.compile("</?(?:bash-input|command-args|user_shell_command)>")  # the client's tags on the user's words
_EDITOR_REQUEST = re.compile(r"## My request for \w+:")
_COMMAND = re.compile(r"<command-name>/?([^<>\s]{1,200})</command-name>")
_TYPED_COMMAND = re.compile(r"/([\w:.-]{1,200})(?:\s+|\Z)")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")  # in what was pasted from a terminal
_OPENING = re.compile(rf"{re.escape(BLOCK_OPEN)}|<({'|'.join(CLIENT_TAGS)})(?: [^<>\n]{{0,300}})?>")


def spoken(text: str) -> str:
    """`text` without colour codes and tagged spans. A span left open runs to the end: clients cut long ones."""
    text = _COLOUR.sub("", text)
    kept = []
    start = position = 0
    while opening := _OPENING.search(text, position):
        position = opening.end()
        if text[opening.start() - 1 : opening.start()] == "`" == text[position : position + 1]:
            continue  # the tag is being talked about
        closing = f"</{opening[1]}>" if opening[1] else BLOCK_CLOSE
        end = text.find(closing, position)
        kept.append(text[start : opening.start()])
        start = position = len(text) if end < 0 else end + len(closing)
    kept.append(text[start:])
    return "".join(kept).strip()


def prompted(text: str) -> str:
    """The user's own words in one block of a prompt."""
    if text.lstrip().startswith("<command-") and (command := _COMMAND.search(text)):
        return _arguments(command[1], text.partition("<command-args>")[2].rpartition("</command-args>")[0])
    text = spoken(text)
    if text.startswith(CLIENT_PROMPTS) or _OTHER_AGENT.match(text):
        return ""
    if text.startswith(EDITOR_CONTEXT):
        text = "".join(_EDITOR_REQUEST.split(text, 1)[1:])
    return text.partition(PLAN_FOOTER)[0].strip()


def without_command(text: str) -> str:
    """A prompt that is known to be a slash command as it was typed."""
    command = _TYPED_COMMAND.match(text)
    return _arguments(command[1], text[command.end() :]) if command else text


def _arguments(command: str, text: str) -> str:
    """One word alone is a path, a number or a switch."""
    words = spoken(text)
    return "" if CLIENT_COMMANDS.fullmatch(command) or (words.isascii() and len(words.split()) < 2) else words


def is_plan(prompt: str) -> bool:
    return prompt.startswith(PLAN_HEADERS)


def joined(blocks: list[str], role: str) -> str:
    """One message from its text blocks."""
    words = prompted if role == "user" else spoken
    return "\n\n".join(filter(None, map(words, blocks)))


def is_private(blocks: list[str]) -> bool:
    """Whether the user typed a `<private>` tag. One in the client's or ck-node's own text does not count."""
    return any(holds_private(prompted(_TYPED_TAG.sub("", _COMMAND.sub("", block)))) for block in blocks)


def without_injections(document: str) -> str:
    """A document without ck-node's blocks, and with every other line at its number."""
    return _BLOCK.sub(lambda block: "\n" * block[0].count("\n"), document)
