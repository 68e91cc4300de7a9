"""The page: memory as Markdown, and back. It does no I/O.

A text's further lines are indented, and whatever in it could pass for structure or disturb an editor is written as a
character reference. So any text comes back as it was, and none can stand for another item.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

# Claims, handoffs and skills hold more than a text, and have commands of their own.
HEADINGS = {
    "hard_constraint": "Hard constraints",
    "soft_constraint": "Soft constraints",
    "danger_zone": "Danger zones",
    "decision": "Decisions",
    "dead_end": "Dead ends",
    "fact": "Facts",
    "assumption": "Assumptions",
    "task": "Tasks",
    "document": "Documents",
}
END = "<!-- End of memory. Keep this line: it shows that the file is whole. -->"
GUIDE = (
    'To remember something, add a line that starts with "- ". Indent its further lines by two spaces.',
    "To replace an item, change its text and keep its [id]. To change its kind, move it under another heading.",
    'To give a reason, add "  - because: ..." or "  - instead of: ..." under the item.',
    "To forget an item, delete it. To change nothing, empty the file.",
)

_TAG = r"\[(?P<tag>[0-9a-f]{4,64})(?:[,\s][^\]\n]*)?\]"
_ITEM = re.compile(rf"[-*+](?:\s+|$)(?:{_TAG}[ \t\xa0]?)?(?P<text>.*)", re.I)
_TAGGED = re.compile(rf"\s*[-*+]\s+{_TAG}", re.I)
_REASON = re.compile(r"\s+[-*+]\s+(because|instead of):(.*)", re.I)
_REFERENCE = re.compile(r"&#x([0-9a-f]{1,4});")
_UNSAFE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]|&(?=#x)")


class BadLine(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@dataclass(frozen=True)
class Item:
    kind: str
    text: str
    reasons: tuple[tuple[str, str], ...] = ()  # (relation, words)
    tag: str = ""  # the start of its thought's id; empty for a new item
    remark: str = ""  # shown beside the tag, and never read back
    line: int = 0


def render(title: str, items: Sequence[Item], kinds: Iterable[str], left_out: int) -> str:
    guide = [*GUIDE, *[f"Older thoughts that are not shown, and stay as they are: {left_out}."] * bool(left_out)]
    lines = [f"# Memory of {_escaped(title)}", "", *(f"<!-- {line} -->" for line in guide), ""]
    for kind in kinds:
        listed = [line for item in items if item.kind == kind for line in lines_of(item)]
        lines += [f"## {HEADINGS[kind]}", "", *listed, *[""] * bool(listed)]
    return "\n".join([*lines, END, ""])


def lines_of(item: Item) -> list[str]:
    first, *further = map(_escaped, item.text.split("\n"))
    remark = " ".join(re.findall(r"[\w.,@'-]+", item.remark))[:60]
    return [
        f"- [{item.tag}{f', {remark}' * bool(remark)}] {first}",
        *(f"  {_unlike_structure(line)}" if line else "" for line in further),
        *(f"  - {relation.replace('_', ' ')}: {_escaped(words)}" for relation, words in item.reasons),
    ]


def _reference(found: re.Match[str]) -> str:
    return f"&#x{ord(found[0]):x};"


def _escaped(line: str) -> str:
    return _UNSAFE.sub(_reference, line)


def _unlike_structure(line: str) -> str:
    structural = _TAGGED.match(line) or _REASON.match(f" {line}")
    return re.sub(r"[-*+]", _reference, line, count=1) if structural else line


def unescaped(text: str) -> str:
    return _REFERENCE.sub(lambda found: chr(int(found[1], 16)), text)


def blocks(page: str) -> Iterator[tuple[int, list[str]]]:
    """Each unindented line with the indented and blank ones after it, and its number. Any text can be cut so."""
    start, lines = 0, page.split("\n")
    for index, line in enumerate(lines):
        if index and line[:1].strip():
            yield start + 1, lines[start:index]
            start = index
    yield start + 1, lines[start:]


def tag_in(line: str) -> str:
    return found["tag"].lower() if (found := _TAGGED.match(line)) else ""


def parse(page: str) -> list[Item]:
    """Raises BadLine. Nothing that the user typed is passed over in silence, but for comments."""
    items, kind, whole = [], "", False
    for number, (first, *rest) in blocks(page):
        first = first.rstrip() if first[:1] in "#<" else first
        if found := _ITEM.fullmatch(first):
            if not kind:
                raise BadLine(number, "this item is under no heading; move it under one, such as ## Decisions")
            items.append(_item(kind, found, rest, number))
            continue
        if first.startswith("##"):
            kind = _kind(first, number)
        elif first.startswith("<!--") and first.endswith("-->"):
            whole |= first.casefold().split()[1:4] == END.casefold().split()[1:4]
        elif first.strip() and not (first.split()[0] == "#" and not kind):
            raise BadLine(number, 'this is no item or heading; start it with "- ", or indent it to continue an item')
        if stray := next((offset for offset, line in enumerate(rest, 1) if line.strip()), 0):
            raise BadLine(number + stray, 'this indented line belongs to no item; start it with "- " at the margin')
    if not whole:
        last = page.rstrip().count("\n") + 1
        raise BadLine(last, "the file may be cut short; if it is whole, add the line <!-- End of memory. -->")
    return items


def _kind(heading: str, number: int) -> str:
    name = "_".join(re.findall(r"[^\W_]+", heading.casefold())).removesuffix("s")
    if name not in HEADINGS:
        raise BadLine(number, f"this heading names no kind; use one of {', '.join(HEADINGS.values())}")
    return name


def _item(kind: str, first: re.Match[str], rest: list[str], number: int) -> Item:
    lines, reasons = [first["text"]], list[tuple[str, str]]()
    for at, line in enumerate(rest, number + 1):
        if _TAGGED.match(line):
            raise BadLine(at, "an item with an id is indented; move it to the margin")
        if found := _REASON.fullmatch(line):
            reasons.append((found[1].lower().replace(" ", "_"), unescaped(found[2]).strip()))
        elif reasons and line.strip():  # a reason that the editor wrapped
            reasons[-1] = reasons[-1][0], f"{reasons[-1][1]} {unescaped(line).strip()}"
        else:
            lines.append(re.sub(r"^(?:\t|\s{1,2})", "", line))
    if not (text := unescaped("\n".join(lines)).strip()):
        raise BadLine(number, "this item has no text; write one, or delete the line")
    return Item(kind, text, tuple(reason for reason in reasons if reason[1]), (first["tag"] or "").lower(), line=number)
