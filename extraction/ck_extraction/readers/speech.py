"""What the speaker said, without the text that a client or ck-node put into the message."""

import re

from ck_extraction.dialogue import BLOCK_CLOSE, BLOCK_OPEN

CLIENT_TAGS = (
    "bash-input",
    "bash-stderr",
    "bash-stdout",
    "command-args",
    "command-message",
    "command-name",
    "environment_context",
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
    "subagent_notification",
    "system-reminder",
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
    "Base directory for this skill:",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "This session is being continued from a previous conversation",
    "Tool loaded.",
    "[Request interrupted by user",
)
# Claude Code ends an accepted plan with this and more advice for the model.
PLAN_FOOTER = "\nIf you need specific details from before exiting plan mode"
# Codex's editor extension puts the open files and the selection before the user's words.
EDITOR_CONTEXT = "# Context from my IDE setup:"
EDITOR_REQUEST = "## My request for Codex:"

_BLOCK = re.compile(rf"(?<!`){re.escape(BLOCK_OPEN)}.*?(?:{re.escape(BLOCK_CLOSE)}|\Z)", re.DOTALL)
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
    text = spoken(text)
    if text.startswith(CLIENT_PROMPTS):
        return ""
    if text.startswith(EDITOR_CONTEXT):
        text = text.partition(EDITOR_REQUEST)[2]
    return text.partition(PLAN_FOOTER)[0].strip()


def joined(blocks: list[str], role: str) -> str:
    """One message from its text blocks."""
    words = prompted if role == "user" else spoken
    return "\n\n".join(filter(None, map(words, blocks)))


def without_injections(document: str) -> str:
    """A document without ck-node's blocks, and with every other line at its number."""
    return _BLOCK.sub(lambda block: "\n" * block[0].count("\n"), document)
