"""What a shell command is about, and what went wrong in it, as the moments that memory is held against."""

import re
from dataclasses import replace

from ck_extraction.readers.speech import spoken
from ck_node.agents import shell
from ck_node.agents.programs import Run
from ck_retrieval.offers import moments
from ck_retrieval.offers.moments import Moment

REPORTS = 5  # lines that stand for a long output
SEARCHED_CHARACTERS = 100_000  # at each end of an output

# The shell's own vocabulary. It is no project's tool, and much of it is everyday English.
_PLUMBING = re.compile(
    "(?:ba|z)?sh|chmod|cp|curl|cut|date|env|exit|export|false|kill|make|mkdir|mv|node|open|pwd|python[0-9.]*|read|rm"
    "|set|sleep|sort|source|tee|time|touch|tr|true|uniq|wait|which|yes|.?"
)
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*")
# As programs report a failure, and not as the name of a test or a count of zero mentions one.
_REPORT = re.compile(
    r"^\W*(?:E  |(?i:error|fatal|panic)(?:\[\w+\]| \w+)?:)|\b(?:\w*(?:Error|Exception):|ERROR\b|ERR!|FAIL(?:ED)?\b)"
    r"|: (?:fatal )?error\b|command not found|Permission denied"
)
_HIDES_STATUS = re.compile(r"[|;\n]")


def running(command: str) -> Moment:
    """Of a script, every line counts, but no comment and no here-document."""
    runs = [run for run in shell.runs(command) if run.path]
    if "\n" in command or len(command) > moments.COMMAND_CHARACTERS:
        steps = sorted(runs, key=lambda run: run.only_looks)  # the cut takes these first
        command = "; ".join(" ".join([run.path, *run.arguments[:5], *run.written]).partition("\n")[0] for run in steps)
    return replace(moments.running(command), tools=frozenset(run.program for run in runs if _is_tool(run)))


def _is_tool(run: Run) -> bool:
    """One that its name alone identifies. `npm publish` is another tool than `npm test`."""
    has_subcommand = any(map(_SUBCOMMAND.fullmatch, run.arguments[:1]))
    return not (run.only_looks or has_subcommand or _PLUMBING.fullmatch(run.program) or run.program == "git")


def failure(error: str) -> str:
    """The cause is in a few lines, which may be anywhere in a long output."""
    return (len(error) > moments.PIECE_CHARACTERS and _reports(error)) or error


def hidden_failure(command: str, output: str) -> str:
    """`pytest 2>&1 | tail` succeeds whatever the tests do. What a search or a log only quotes is no failure."""
    if not _HIDES_STATUS.search(command) or not (reports := _reports(output)):
        return ""
    runs = shell.runs(command)
    return reports * any(not (run.only_looks or run.after or run.program == "git") for run in runs)


def _reports(output: str) -> str:
    if len(output) > 2 * SEARCHED_CHARACTERS:
        output = f"{output[:SEARCHED_CHARACTERS]}\n{output[-SEARCHED_CHARACTERS:]}"
    lines = [line[: moments.PIECE_CHARACTERS] for line in spoken(output).split("\n")]
    found = {
        line: following * (line.rstrip().endswith(":") or following[:1].isspace())  # with its detail
        for line, following in zip(lines, [*lines[1:], ""], strict=True)
        if _REPORT.search(line)
    }
    return "\n".join(f"{line} {detail}".strip() for line, detail in list(found.items())[:REPORTS])
