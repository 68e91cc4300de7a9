"""Splits a turn into plain sentences. Code fences are left out; markdown's marks go and its words stay.

Sentences keep their place in the turn, because labels and forgotten spans point at them by position.
Every pattern here is bounded, so a pasted megabyte on one line costs time in proportion to its length.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ck_models.salience import Form

LONGEST_SENTENCE_CHARS = 560  # a longer run of text is cut at a space, so that it fits one passage
WRAPPED_LINE_CHARS = range(56, 131)

_FENCE = re.compile(r"\s*(?:[-*>]\s+)?(`{3,}(?=[^`]*$)|~{3,})")
_ONE_LINE_FENCED = re.compile(r"\s{1,20}(```|~~~)[\w -]{0,20}\r?\n(.{1,120})\n[ \t]{0,20}\1")
_LEADS: tuple[tuple[Form, re.Pattern[str]], ...] = (
    ("heading", re.compile(r"\s*#{1,6}\s+")),
    ("item", re.compile(r"\s*(?:[-*+•]|(?P<number>\d{1,3})[.)])\s+(?:\[[ xX]\]\s+)?")),
    ("quote", re.compile(r"\s*(?:>\s?)+")),
    ("row", re.compile(r"\s*\|")),
)
_BOLD_LINE = re.compile(r"\s*\*\*[^*]{1,80}(?<![.!?])\*\*:?\s*")
_CODE = re.compile(r"(`{1,3})(?!`)(.{1,400}?)(?<!`)\1(?!`)")
_END = re.compile(r"[.!?][\"'”’)*_]{0,3}\s+|[。！？；][」』）”*]{0,3}\s*|[।؟]\s+")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|etc|cf|approx|incl|z\.b|bzw|mr|mrs|dr)|\.\.|^\W*\d+)\.$", re.I)
_LINK = re.compile(r"(?<![\w\]])!?\[([^\[\]]{0,200})\]\(([^()\s]{1,500})\)", re.ASCII)
_STRUCK = re.compile(r"~~[^~\x00]{1,300}~~")  # struck words were taken back
_EMPHASIS = re.compile(r"(?<![\w*/])(\*)(?=[^\s*.])([^*]{1,300}?)(?<=[^\s/])\1(?![\w*])")
_UNDERLINED = re.compile(r"(?<![\w.])(_{1,2})([^\W_][^_]{0,300}? [^_]{0,300}?[^\s_])\1(?!\w)")
_UNDERLINED_WORD = re.compile(r"(?<!\S)_([^\W\d_]{1,40})_(?=[\s,:;!?]|\.?$)")
_STRONG = re.compile(r"(?<![/*\s])\*\*(?![/*\d])|(?<![/*\w])\*\*(?![/*\s])")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_LETTER = re.compile(r"[^\W\d_]")
_CLOSED = re.compile(r"[.!?:。！？：][\"'”’)]?$")
_OPEN_END = re.compile(r"(?:[,;—]| (?:a|an|and|as|at|by|for|from|in|is|of|on|or|that|the|to|with))$")
_HANGING = re.compile(r"\s{1,8}[^\s*]|[(`]")
_UNSPACED_END = "。！？；：」』"
_HELD = "\x00"  # stands for a code span while the marks around it are removed


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    start: int  # `turn.text[start:end]` is the sentence as it was written
    end: int
    form: Form
    paragraph: int  # grows at each blank line, heading and code fence
    opens_line: bool
    number: str = ""  # of a numbered item
    runs_on: bool = False  # it is the rest of the sentence before, which a hard line break cut


def split(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    above = ""
    for offset, line, paragraph in _prose_lines(text):
        form, skip, number = _form(line)
        opens_line = True
        runs_on = bool(sentences) and _wraps(sentences[-1], above, line[skip:], form, paragraph)
        above = line
        for start, end in _bounds(line, skip, whole=form in ("heading", "row")):
            words = plain(line[start:end], row=form == "row")[:LONGEST_SENTENCE_CHARS]
            if _LETTER.search(words):
                place = offset + start, offset + end
                sentences.append(Sentence(words, *place, form, paragraph, opens_line, number, runs_on))
                opens_line = runs_on = False
    return sentences


def plain(text: str, row: bool = False) -> str:
    """One line without markdown. What stood between backticks is kept to the letter."""
    text = _CONTROL.sub(" ", text)
    spans = iter([match[2] for match in _CODE.finditer(text)])
    text = _STRUCK.sub("", _CODE.sub(_HELD, text))
    text = _LINK.sub(lambda link: link[0] if _HELD in link[2] else link[1], text)
    text = _UNDERLINED.sub(r"\2", _EMPHASIS.sub(r"\2", _STRONG.sub("", text)))
    text = _UNDERLINED_WORD.sub(r"\1", text)
    if row:
        text = "; ".join(cell.strip() for cell in text.split("|") if cell.strip())
    return " ".join(re.sub(_HELD, lambda _: next(spans), text).split())


def announced(text: str, sentence: Sentence) -> str:
    """The one short line of code, fenced, that a sentence of `text` leads up to without ending."""
    is_open = sentence.form != "heading" and sentence.text[-1] not in ".!?。！？"
    found = _ONE_LINE_FENCED.match(text, sentence.end) if is_open else None
    return " ".join(_CONTROL.sub(" ", found[2]).split()) if found else ""


def joined(sentences: list[Sentence]) -> str:
    """The sentences as one line. A heading or item that had only its line break to end it gains a mark."""
    parts = []
    for sentence, following in pairwise(sentences):
        last = sentence.text[-1]
        if last in _UNSPACED_END:
            parts.append(sentence.text)
        elif last in ".!?:;," or not following.opens_line or following.runs_on:
            parts.append(sentence.text + " ")
        else:
            parts.append(sentence.text + {"heading": ": ", "prose": ". "}.get(sentence.form, "; "))
    return "".join(parts) + sentences[-1].text


def _prose_lines(text: str) -> Iterator[tuple[int, str, int]]:
    offset = paragraph = 0
    fence = ""
    for line in text.splitlines(keepends=True):
        mark = _FENCE.match(line)
        if fence:
            if mark and mark[1].startswith(fence):
                fence = ""
        elif mark or not line.strip():
            fence = mark[1] if mark else ""
            paragraph += 1
        else:
            paragraph += line.startswith("#")
            yield offset, line.rstrip(), paragraph
        offset += len(line)


def _wraps(last: Sentence, above: str, line: str, form: Form, paragraph: int) -> bool:
    """Whether the line above ended only because it was full."""
    fits = last.form not in ("heading", "row") and (form == "prose" or form == last.form == "quote")
    if not fits or paragraph != last.paragraph or len(above) not in WRAPPED_LINE_CHARS or _CLOSED.search(last.text):
        return False
    return bool(_OPEN_END.search(above) or line[:1].islower() or _HANGING.match(line))


def _form(line: str) -> tuple[Form, int, str]:
    for form, lead in _LEADS:
        if match := lead.match(line):
            return form, match.end(), match.groupdict().get("number") or ""
    return "heading" if _BOLD_LINE.fullmatch(line) else "prose", 0, ""


def _bounds(line: str, start: int, whole: bool) -> Iterator[tuple[int, int]]:
    masked = _CODE.sub(lambda match: "x" * len(match[0]), line)
    ends = [] if whole else [m.end() for m in _END.finditer(masked, start) if not _abbreviated(masked, m.start())]
    for end in [*ends, len(line)]:
        while end - start > LONGEST_SENTENCE_CHARS:
            limit = start + LONGEST_SENTENCE_CHARS
            cut = max(masked.rfind(mark, start + LONGEST_SENTENCE_CHARS // 2, limit) for mark in " ，、") + 1 or limit
            yield start, cut
            start = cut
        yield start, start + len(line[start:end].rstrip())
        start = end


def _abbreviated(line: str, stop: int) -> bool:
    return bool(_ABBREVIATION.search(line[max(0, stop - 8) : stop + 1])) and (stop <= 8 or not line[stop - 1].isdigit())
