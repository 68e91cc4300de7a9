"""Markdown as a flat run of blocks of plain text. Code keeps its backticks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 40}).enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*\n(?=[\w-]+ ?:)(.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"^ {0,3}<!--.*?(?:-->|\Z)|<!--[^\n<]{0,500}?-->", re.DOTALL | re.MULTILINE)
_LAYOUT_TAG = re.compile(r"</?(?:details|summary|div|p|br|img|center|sub|sup|kbd)(?: [^<>\n]{0,300})?/?>(?!`)")
_PASTED_BULLET = re.compile(r"^([ \t]*)[•◦▪–][ \t]", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Block:
    type: Literal["heading", "text", "code", "row"]
    text: str
    line: int
    depth: int  # a heading's level, or the number of lists around any other block
    links: tuple[str, ...] = ()


def front_matter(document: str) -> dict[str, tuple[int, str]]:
    """The one-line fields between `---` lines at the top, each with its line."""
    match = _FRONT_MATTER.match(document)
    if not match:
        return {}
    lines = enumerate((line.partition(":") for line in match[1].split("\n")), document.count("\n", 0, match.start(1)))
    return {key.strip().lower(): (index + 1, value.strip(" \t\"'")) for index, (key, _, value) in lines}


def blocks(document: str) -> Iterator[Block]:
    if front := _FRONT_MATTER.match(document):
        document = _blank(front) + document[front.end() :]
    tokens = _PARSER.parse(_PASTED_BULLET.sub(r"\1- ", _COMMENT.sub(_blank, document)))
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
            text = _plain(token.children or [])
            links = tuple(str(child.attrs["href"]) for child in token.children or [] if child.type == "link_open")
            if opener.type in ("th_open", "td_open"):
                (columns if opener.type == "th_open" else cells).append(text)
            elif opener.type == "heading_open":
                yield Block("heading", text, line, int(opener.tag[1]))
            elif text:
                yield Block("text", text, line, depth, links)


def _blank(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _plain(tokens: list[Token]) -> str:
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
            parts.append(" ")
        elif token.type == "link_open":
            address = str(token.attrs["href"])
        elif token.type == "link_close":
            parts.append(f" ({address})" if parts and parts[-1] != address and address[:1] not in ("", "#") else "")
        elif token.markup == "__":  # far more often a name such as __init__.py than bold text
            parts.append("__")
        else:
            parts.append(_LAYOUT_TAG.sub(" ", token.content))
    return " ".join("".join(parts).split())
