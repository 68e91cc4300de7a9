"""Finds the neighbours that a salient sentence needs in order to be understood alone. No word is ever rewritten."""

import re
from collections.abc import Sequence

from ck_extraction.salience import Verdict
from ck_extraction.script import Said

LONGEST_THOUGHT_CHARS = 600
FRAGMENT_WORDS = 8  # an item this short needs its lead-in
MOST_ANTECEDENTS = 2
MOST_ITEMS = 4
LOOK_BACK_SENTENCES = 40
SUPPORTING_SALIENCE = 0.3  # a continuation at least this salient is kept with the sentence before it

_OPENER = r"(?:(?:no|nope|hmm|well|ok|okay|yes|yeah|actually|unfortunately|and|also|but|so)\W+)*"
_POINTS_BACK = re.compile(
    rf"{_OPENER}(?:this(?! (?:project|repo|repository|codebase|team|app)\b)|that|these|those|they|both|neither|which"
    r"|it(?! (?:turns out|is (?:important|forbidden))\b)|otherwise|instead(?! of)|the (?:former|latter|same)"
    r"|(?:(?:we|i) (?:already )?tried|(?:don't|do not|never) (?:do|use)) (?:that|this|it))\b"
    r"|(?:so|but|because|therefore|hence)\b",
    re.I,
)
_BARE_ANSWER = re.compile(r"(?:yes|no|nope)[.!]", re.I)
_ASSENT = re.compile(
    r"(?:yes|yeah|yep|ok|okay|sure|agreed|sounds good|makes sense|go ahead|perfect|great|do (?:it|that))\b"
    r"|let'?s (?:do|go with) (?:it|that|this)\b",
    re.I,
)
_DISSENT = re.compile(r"\b(?:but|no|not|never|wait|instead|except)\b|n['’]t\b|\?", re.I)
_ORDINALS = ("first", "second", "third", "fourth")
_CHOICE = re.compile(
    r"\b(?:option|approach|go with|let'?s do) #?([1-9]|(?-i:[A-D])|[b-d]|a(?! \w))\b"
    rf"|\bthe ({'|'.join(_ORDINALS)}) (?:one|option|approach)\b|^([1-9a-d])(?:,? please)?[.!]?$",
    re.I,
)
_PROPOSAL = re.compile(r"\b(?:recommend|suggest|propose|i'd|we could|we can|should|shall|want me to|how about)\b", re.I)


def widened(script: Sequence[Said], verdicts: Sequence[Verdict], at: int) -> list[int]:
    """The sentence at `at` and those that it needs, in the order said."""
    parts = [at]

    def take(i: int | None) -> bool:
        if i is None or sum(len(script[j].text) + 2 for j in (*parts, i)) > LONGEST_THOUGHT_CHARS:
            return False
        parts.append(i)
        return True

    for _ in range(MOST_ANTECEDENTS):
        if not take(_antecedent(script, verdicts, min(parts))) or not _points_back(script[min(parts)]):
            break
    for i in _continuation(script, verdicts, at):
        if not take(i):
            break
    return sorted(parts)


def assents(said: Said) -> bool:
    """Whether the user only agrees, or picks from what was offered."""
    short = len(said.text.split()) <= FRAGMENT_WORDS
    agrees = _ASSENT.match(said.text) or _CHOICE.search(said.text)
    return said.by_user and short and bool(agrees) and not _DISSENT.search(said.text)


def _points_back(said: Said) -> bool:
    return bool(_POINTS_BACK.match(said.text.replace("’", "'")) or _BARE_ANSWER.fullmatch(said.text))


def _answers(script: Sequence[Said], at: int) -> bool:
    """Whether it is a bare yes or no to the question that ended the turn before."""
    said = script[at]
    asked = at > 0 and not said.index and script[at - 1].text.endswith("?")
    return asked and not said.by_user and bool(_BARE_ANSWER.fullmatch(said.text))


def _antecedent(script: Sequence[Said], verdicts: Sequence[Verdict], at: int) -> int | None:
    said = script[at]
    if _answers(script, at):
        return at - 1
    if said.by_user and (choice := _CHOICE.search(said.text)):
        name = choice[choice.lastindex or 0].lower()
        return _option(script, at, str(_ORDINALS.index(name) + 1) if name in _ORDINALS else name)
    if not said.index:
        refers = assents(said) or (_points_back(said) and not said.text.lower().startswith(("so", "but")))
        return _proposal(script, verdicts, at) if refers else None
    if said.sentence.form in ("item", "row") and said.sentence.opens_line:
        return _lead_in(script, at) if len(said.text.split()) <= FRAGMENT_WORDS or _points_back(said) else None
    return at - 1 if _points_back(said) else None


def _turn_before(script: Sequence[Said], at: int) -> range:
    end = at - script[at].index
    return range(end - 1 - min(script[end - 1].index, LOOK_BACK_SENTENCES), end) if end else range(0)


def _option(script: Sequence[Said], at: int, name: str) -> int | None:
    offered = [i for i in _turn_before(script, at) if script[i].sentence.opens_line]
    label = f"[{name}{'abcdefghi'[int(name) - 1]}]" if name.isdigit() else name  # "the second one" is also option B
    named = [i for i in offered if re.match(rf"(?:(?:option|approach) {label}\b|{label}[.):])", script[i].text, re.I)]
    numbered = [i for i in offered if script[i].sentence.number == name]
    return next(iter(named or numbered[::-1]), None)


def _proposal(script: Sequence[Said], verdicts: Sequence[Verdict], at: int) -> int | None:
    """What a reply is about: the turn before's proposal, else its most salient sentence; the later, the likelier."""

    def likelihood(i: int) -> float:
        text = script[i].text
        substance = min(len(text.split()), FRAGMENT_WORDS) / FRAGMENT_WORDS
        return (verdicts[i].salience + 0.5 * bool(_PROPOSAL.search(text)) + 0.2) * substance - 0.01 * (at - i)

    return max(_turn_before(script, at), key=likelihood, default=None)


def _lead_in(script: Sequence[Said], at: int) -> int | None:
    for i in range(at - 1, at - 1 - min(script[at].index, LOOK_BACK_SENTENCES), -1):
        sentence = script[i].sentence
        if sentence.form == "heading" or sentence.text.endswith(":"):
            return i
        if sentence.form == "prose":
            break
    return None


def _continuation(script: Sequence[Said], verdicts: Sequence[Verdict], at: int) -> list[int]:
    """The items that a lead-in announces, or the next sentence if it carries this one on."""
    sentence = script[at].sentence
    rest = [i for i in range(at + 1, min(len(script), at + 1 + MOST_ITEMS)) if script[i].index > i - at - 1]
    if not rest:
        return []
    following = script[rest[0]]
    if sentence.form == "heading" or sentence.text.endswith(":"):
        between = following.turn.text[sentence.end : following.sentence.start]
        if following.sentence.form == "heading" or "```" in between:  # what it announced was code
            return []
        listed = [i for i in rest if script[i].sentence.paragraph == following.sentence.paragraph]
        return listed if following.sentence.form == "item" else rest[:1]
    carries_on = following.sentence.paragraph == sentence.paragraph and _points_back(following)
    return rest[:1] if carries_on and verdicts[rest[0]].salience >= SUPPORTING_SALIENCE else []
