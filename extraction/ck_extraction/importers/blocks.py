"""Markdown or plain text as a flat run of blocks of plain text. Code keeps its backticks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ck_extraction.importers.front_matter import FRONT_MATTER

WRAPPED_CHARACTERS = 50  # a shorter line of plain text was ended by its writer, not by the margin
ENDS = (".", "!", "?", ":", "。", "：")

_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 40}).enable(["table", "strikethrough"])
_COMMENT = re.compile(r"^ {0,3}<!--.*?(?:-->|\Z)|<!--[^\n<]{0,500}?-->", re.DOTALL | re.MULTILINE)
_LAYOUT_TAG = re.compile(r"</?(?:details|summary|div|p|br|img|center|sub|sup|kbd)(?: [^<>\n]{0,300})?/?>(?!`)")
_PASTED_BULLET = re.compile(r"^([ \t]*)[•◦▪–][ \t]", re.MULTILINE)
_ALERT = re.compile(r"^(> ?)\[!(\w+)\]", re.MULTILINE)
_SECTION_TAG = re.compile(r"^[ \t]*<(/?)([a-z][\w-]{0,60})(?: [^<>\n]{0,300})?>[ \t]*$", re.MULTILINE | re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*+•◦▪–]|\d{1,3}[.)])\s+")
_MARKDOWN = re.compile(
    r"^(?:#{1,6}[ \xa0]+\S|```|\|? ?:?-{3,}:? ?\||={3,}$|</[a-z][\w-]*>$)|\*\*\w[^*\n]*\*\*", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Block:
    type: Literal["heading", "text", "code", "row"]
    text: str
    line: int
    depth: int  # a heading's level, or the number of lists around any other block
    links: tuple[str, ...] = ()


def looks_like_markdown(document: str) -> bool:
    return bool(_MARKDOWN.search(document) or FRONT_MATTER.match(document))


def plain_blocks(document: str) -> Iterator[Block]:
    """One for each line, with lines that the margin broke joined again. Bullets and indents make lists."""
    raw = document.split("\n")
    indents: list[float] = []
    for first, text in _unwrapped([" ".join(line.split()) for line in raw]):
        line, bullet = raw[first].expandtabs(4), _BULLET.match(text)
        indent = len(line) - len(line.lstrip()) + 0.5 * bool(bullet)
        indents = [*(outer for outer in indents if outer < indent), indent]
        yield Block("text", text[bullet.end() if bullet else 0 :], first + 1, sum(map(bool, indents)))


def blocks(document: str, by_line: bool = False) -> Iterator[Block]:
    """`by_line` is for a file whose writer meant each line as a paragraph."""
    document = document.replace("\xa0", " ")  # pasted from a page, it would hide a bullet or a heading
    document = _ALERT.sub(lambda alert: f"{alert[1]}{alert[2].capitalize()}:", document)
    if front := FRONT_MATTER.match(document):
        document = _blank(front) + document[front.end() :]
    tokens = _PARSER.parse(_PASTED_BULLET.sub(r"\1- ", _with_tags_as_headings(_COMMENT.sub(_blank, document))))
    depth = line = 0
    columns: list[str] = []
    cells: list[str] = []
    for index, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else line
        opener = tokens[index - 1]
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type in ("fence", "code_block") and token.content.strip():
            yield Block("code", "\n".join(map(str.rstrip, token.content.strip().split("\n"))), line, depth)
        elif token.type == "table_open":
            columns = []
        elif token.type == "tr_close" and any(cells):
            named = (f"{name}: {cell}" if name else cell for name, cell in zip(columns, cells, strict=False) if cell)
            yield Block("row", "; ".join(named), line, depth)
        elif token.type == "tr_open":
            cells = []
        elif token.type == "inline":
            lines = _plain(token.children or [])
            text = " ".join(filter(None, lines))
            links = tuple(str(child.attrs["href"]) for child in token.children or [] if child.type == "link_open")
            if opener.type in ("th_open", "td_open"):
                (columns if opener.type == "th_open" else cells).append(text)
            elif opener.type == "heading_open":
                yield Block("heading", text, line, int(opener.tag[1]))
            elif text:
                for offset, part in _unwrapped(lines) if by_line and not depth else _labelled(lines):
                    yield Block("text", part, line + offset, depth, links)


def _unwrapped(lines: list[str]) -> list[tuple[int, str]]:
    """Each run of lines that only the margin broke, with the index of its first."""
    runs: list[tuple[int, list[str]]] = []
    for index, (before, line) in enumerate(zip(["", *lines], lines, strict=False)):
        wrapped = len(before) >= WRAPPED_CHARACTERS and not before.endswith(ENDS) and not _BULLET.match(line)
        if line and wrapped and (not line[0].isupper() or before.endswith(",") or len(runs[-1][1]) > 1):
            runs[-1][1].append(line)
        elif line:
            runs.append((index, [line]))
    return [(index, " ".join(run)) for index, run in runs]


def _labelled(lines: list[str]) -> list[tuple[int, str]]:
    """A paragraph stays whole, but for a short last line that introduces what follows it."""
    last = len(lines) - 1
    if last and lines[last].endswith(":") and lines[last][:1].isupper() and len(lines[last - 1]) < WRAPPED_CHARACTERS:
        return [(0, " ".join(filter(None, lines[:last]))), (last, lines[last])]
    return [(0, " ".join(filter(None, lines)))]


def _with_tags_as_headings(document: str) -> str:
    """Prompts mark sections with tags, as in `<never>`. Tags in code stay."""

    def heading(tag: re.Match[str]) -> str:
        name = "" if tag[1] else re.sub("[_-]", " ", tag[2]).capitalize()
        return f"###### {name}" if tag[2] in closed and not _LAYOUT_TAG.match(tag[0].strip()) else tag[0]

    closed = {tag[2] for tag in _SECTION_TAG.finditer(document) if tag[1]}
    parts = re.split(r"(^[ \t]*(?:```|~~~))", document, flags=re.MULTILINE)  # text, fence, code, fence, text…
    return "".join(part if index % 4 else _SECTION_TAG.sub(heading, part) for index, part in enumerate(parts))


def _blank(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _plain(tokens: list[Token]) -> list[str]:
    """Line by line."""
    parts = []
    struck = 0
    address = ""
    for token in tokens:
        if token.type in ("s_open", "s_close"):
            struck += token.nesting
        elif struck or token.type == "image":
            continue
        elif token.type == "code_inline":
            parts.append(f"`{token.content}`")
        elif token.type in ("softbreak", "hardbreak"):
            parts.append("\n")
        elif token.type == "link_open":
            address = str(token.attrs["href"])
        elif token.type == "link_close":
            parts.append(f" ({address})" if parts and parts[-1] != address and address[:1] not in ("", "#") else "")
        elif token.markup == "__":  # far more often a name such as __init__.py than bold text
            parts.append("__")
        else:
            parts.append(_LAYOUT_TAG.sub(" ", token.content))
    return [" ".join(line.split()) for line in "".join(parts).split("\n")]
