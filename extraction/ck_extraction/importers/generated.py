"""Blocks that another tool keeps up to date in a person's file. They are that tool's output, and nobody's rules."""

import re
from itertools import islice

from ck_extraction.instructions import INSTRUCTIONS

# Both begin a line, and code is passed over: a file may show such markers.
_OPENING = re.compile(
    r"^[ \t]*(?:(?P<fence>```|~~~)(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
    r"|<(?P<tag>[a-z][\w-]{0,60})(?: [^<>\n]{0,300})?>"
    r"|<!--(?P<comment>[^\n<>]{1,400})-->|# ?>{3} ?(?P<arrows>[^\n>]{1,100}?) ?>{3})",
    re.IGNORECASE | re.MULTILINE,
)
_BEGINS = re.compile(r"(?<![a-z])(?:begin|start)(?![a-z])", re.IGNORECASE)
_END_COMMENT = re.compile(r"<!--((?: ?/|[^\n<>]{0,200}?(?<![a-z])(?:end|stop)(?![a-z]))[^\n<>]{0,200})-->", re.I)
_NAME = re.compile(r"(?<![a-z])(?!(?:begin|start|end|stop|of|the)(?![a-z]))[a-z]+")
# People write tags too, such as <rules> and <project_context>, and tools mark the place for people's own words.
_TOOLS_TAG = re.compile(
    r"(?:.*[_-])?(?:\w*mem0?|recall(?:ed)?|(?:auto-?)?generated|activity|history)(?:[_-].*)?"
    r"|\w+[_-](?:.*[_-])?memor(?:y|ies)(?:[_-].*)?|memor(?:y|ies)[_-](?:context|bank|index|block)"
    r"|(?!(?:project|business|domain|tech\w*|repo\w*|code\w*|team|product|app\w*|system|user|extra|additional"
    r"|important|general|background|architecture)[_-]).+[_-]context"
)
_SAYS_SO = re.compile(r"auto(?:matically)?[ -]?(?:generated|managed)|(?:generated|managed) (?:by|automatically)", re.I)
_PEOPLES_PART = re.compile(r"manual(?!ly)|custom|user|ignore|lint|spell|prettier")
_NAMES_NO_TOOL = re.compile(r"(?:(?:our|my|team|project|repo|coding|hard|rules?|conventions|guidelines|section) )+")
MAX_BLOCKS = 100  # that are looked at in one file


def without_generated(document: str) -> tuple[str, list[int]]:
    """The document with those blocks' lines emptied, and the line at which each began."""
    kept, lines, start = [], [], 0
    document = document.replace(INSTRUCTIONS, "\n" * INSTRUCTIONS.count("\n"))
    closed = {name.lower() for name in re.findall(r"<!-- ?/([A-Za-z]+)", document)}
    for opening in islice((one for one in _OPENING.finditer(document) if _is_marker(one, closed)), MAX_BLOCKS):
        if opening.start() >= start and (end := _end(document, opening)):
            kept += [document[start : opening.start()], "\n" * document.count("\n", opening.start(), end)]
            lines.append(document.count("\n", 0, opening.start()) + 1)
            start = end
    return "".join([*kept, document[start:]]), lines


def _is_marker(opening: re.Match[str], closed: set[str]) -> bool:
    """`closed` are the names in comments that end a block as a tag would: `<!-- /name -->`."""
    if comment := opening["comment"]:
        is_closed = comment.lstrip()[:1] != "/" and not closed.isdisjoint(_NAME.findall(comment.lower())[:1])
        return is_closed or bool(_BEGINS.search(comment))
    return not opening["fence"]


def _end(document: str, opening: re.Match[str]) -> int:
    """Where the generated block that opens here ends; 0 if none does."""
    if tag := opening["tag"]:
        closing = document.find(f"</{tag}>", opening.end())
        if closing < 0:
            return len(document) if "-" in tag and _TOOLS_TAG.fullmatch(tag.lower()) else 0
        head = document[opening.end() : min(closing, opening.end() + 300)]
        announced = any(_SAYS_SO.search(line) for line in head.split("\n") if re.match(r"\s*(?:<!--|[>_(]|\*\S)", line))
        return closing + len(tag) + 3 if announced or _TOOLS_TAG.fullmatch(tag.lower()) else 0
    if name := opening["arrows"]:
        closing_line = re.compile(rf"<<< ?{re.escape(name)} ?<<<").search(document, opening.end())
        return closing_line.end() if closing_line else 0
    names = _NAME.findall(opening["comment"].lower())
    if not names or _PEOPLES_PART.search(" ".join(names[:3])) or _NAMES_NO_TOOL.fullmatch(" ".join(names) + " "):
        return 0
    ends = _END_COMMENT.finditer(document, opening.end())
    return next((end.end() for end in ends if _NAME.findall(end[1].lower())[:1] == names[:1]), 0)
