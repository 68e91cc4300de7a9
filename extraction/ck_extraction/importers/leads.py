"""Which text introduces the blocks after it. An item without its lead can say the opposite: "Never:" "Push to main"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ck_extraction.importers.blocks import ENDS, Block
from ck_extraction.importers.kinds import forbids, only_forbids
from ck_models.language import language

MAX_LABEL_WORDS = 4  # a text this short only names what is under it
MAX_LEAD_CHARACTERS = 200
MAX_LEADS = 8  # of one block
MAX_ASIDES = 2  # paragraphs between a lead and its list

_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+(?=[^a-z])")
_POINTS_ON = re.compile(r"\b(?:following|follows?|below|these|those|any of this|here|list|listed|things|above)\b", re.I)
_SAYS_FOLLOWING = re.compile(r"\b(?:following|below)\b[^:]*$", re.I)
_ONLY_POINTS = re.compile(r"[^.:;!?]*\bthe (?:following|above)[.!]", re.I)
_OWN_RULE = re.compile(r"(?:always|prefer|instead)\b", re.I)
_POINTS_BACK = re.compile(r"\b(?:above|preceding|these|those|them)\b", re.I)
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:no|not|never|none|nothing|nobody|cannot|avoid\w*|refrain|stay away|stop\w*|bad|wrong|mistakes?"
    r"|broke|breaks?|fail\w*|reject\w*|deprecated|obsolete|dangerous|unsafe|discouraged|tried)\b|[❌🚫⛔]",
    re.I,
)
_COLONS = (":", "：")


@dataclass(frozen=True, slots=True)
class Lead:
    text: str
    binds: bool = True  # it says what the blocks are. Otherwise it only might, and stays a sentence of its own


def with_leads(found: list[Block]) -> Iterator[tuple[Block, list[Lead]]]:
    """Each block with its leads, the outermost first. One that is no more than a lead is left out."""
    found = _with_verdicts_first(found)
    active: list[tuple[range, Lead]] = []
    for index, block in enumerate(found):
        active = [(led, lead) for led, lead in active if index < led.stop]
        led = _led_by(found, index)
        lead = _lead(block, found[led[0]]) if led else None
        if not (lead and lead.text == block.text and (is_label(block.text) or _ONLY_POINTS.fullmatch(block.text))):
            yield block, [lead for led, lead in active if index in led][-MAX_LEADS:]
        if lead:
            active.append((led, lead))


def _rank(block: Block) -> float:
    """A table's rows stand under the paragraph before them, as a list's items do."""
    return -1 if block.type == "heading" else block.depth + 0.5 * (block.type == "row")


def is_label(text: str) -> bool:
    return _announces(text) or (len(text.split()) <= MAX_LABEL_WORDS and not text.endswith(ENDS))


def _announces(text: str) -> bool:
    return text.endswith(_COLONS) or (not text.endswith(ENDS) and only_forbids(text))


def _led_by(found: list[Block], index: int) -> range:
    """The blocks that this one could introduce."""
    block, rank = found[index], _rank(found[index])
    if block.type in ("heading", "row"):
        return range(0)
    announces = block.type == "text" and not block.depth and _announces(block.text)
    bans = (
        not block.depth and forbids(block.text) and (announces or _POINTS_ON.search(block.text[-MAX_LEAD_CHARACTERS:]))
    )
    start = index + 1
    while bans and start < min(len(found), index + 1 + MAX_ASIDES) and _is_aside(found[start]):
        start += 1
    end = start
    while end < len(found) and _rank(found[end]) > rank:
        end += 1
    if end > start:
        return range(start, end)
    end = index + 1  # there is no list, so it may lead the lines that follow without a gap
    while (announces or (bans and _SAYS_FOLLOWING.search(block.text))) and end < len(found):
        line = found[end]
        gap = announces and (end == index + 1 or (_is_fragment(line) and found[end - 1].line > found[end - 2].line + 1))
        starts_anew = line.text.endswith(_COLONS) or forbids(line.text) or _OWN_RULE.match(line.text)
        if (
            _rank(line) != rank
            or line.line > found[end - 1].line + 1 + gap
            or (starts_anew and (bans or end > index + 1))
        ):
            break
        end += 1
    return range(index + 1, end)


def _is_aside(block: Block) -> bool:
    return _rank(block) == 0 and not is_label(block.text)


def _is_fragment(block: Block) -> bool:
    return not block.text.endswith(ENDS)


def _lead(block: Block, first: Block) -> Lead | None:
    text = block.text.partition("\n")[0]  # without its code
    if len(text) > MAX_LEAD_CHARACTERS:
        sentences = _SENTENCE_END.split(text)
        text = " ".join(dict.fromkeys([*[s for s in sentences if forbids(s)][-1:], sentences[-1]]))
        text = text[-2 * MAX_LEAD_CHARACTERS :]
    if block.depth or is_label(text) or _POINTS_ON.search(text):
        return Lead(text)
    if forbids(text):  # a ban on things in the plural may list them. Any other is more likely one rule among others
        return Lead(text, binds=_is_fragment(first) and text.rstrip(".!").endswith("s"))
    last = _SENTENCE_END.split(text)[-1]
    return Lead(last, binds=False) if _NEGATIVE.search(last) or language(text) != "en" else None


def _with_verdicts_first(found: list[Block]) -> list[Block]:
    """A ban may follow its list, as in "Never do any of the above"."""
    found = list(found)
    for index, block in enumerate(found):
        ends_list = index and _rank(block) == 0 < _rank(found[index - 1])
        starts_list = index + 1 < len(found) and _rank(found[index + 1]) > 0
        if ends_list and not starts_list and forbids(block.text) and _POINTS_BACK.search(block.text):
            start = index
            while start and _rank(found[start - 1]) > 0:
                start -= 1
            found[start : index + 1] = [block, *found[start:index]]
    return found
