"""Finds the neighbours that a salient sentence needs in order to be understood alone. No word is ever rewritten."""

import re
from collections.abc import Iterable, Sequence

from ck_extraction.mentions import mentions
from ck_extraction.options import option_at
from ck_extraction.reasons import explains
from ck_extraction.salience import RULES, THRESHOLD, Verdict
from ck_extraction.script import Said, answers_form, whole
from ck_extraction.topics import CLEAR_WORDS, particular, particularity
from ck_extraction.wording import length

LONGEST_THOUGHT_CHARS = 480  # before its subject; a single sentence may be longer
POINT_CHARS = 400
FRAGMENT_WORDS = 8
MOST_ANTECEDENTS = 2
MOST_ITEMS = 4
LOOK_BACK_SENTENCES = 40
SUPPORTING_SALIENCE = 0.2  # a continuation at least this salient is kept with the sentence before it

_OPENER = r"(?:(?:no|nope|hmm|well|ok|okay|yes|yeah|actually|unfortunately|and|also|but|so)\W+)*"
_POINTS_BACK = re.compile(
    rf"{_OPENER}(?:this(?! (?:project|repo|repository|codebase|team|app)\b)|that|these|those|they|both|neither|which"
    r"|it(?! (?:turns out|is (?:important|forbidden))\b)|otherwise|instead(?! of)|the (?:former|latter|same)"
    r"|(?:(?:we|i) (?:already )?tried|(?:don't|do not|never) (?:do|use)) (?:that|this|it))\b(?!:)"
    r"|(?:so|but|because|therefore|hence|deshalb|daher|dadurch|damit|por eso|por isso|isso|eso|esto)\b"
    r"|所以|因此|这样|這樣|这会|這會|但是?|そのため|これ[はにで]|それ|그래서|따라서|이렇게",
    re.I,
)
# A sentence that opens like this is the second half of the one before it.
_CARRIES_ON = re.compile(
    r"(?:however|meanwhile|whereas|without|not|like|same|even|basically|in.fact|as such|given (?:this|that))\b"
    r"|不[过過]|而且",
    re.I,
)
_PRONOUN = re.compile(
    r"\b(?:it|them|those|these)\b|\b(?:this|that)\b(?=\W*$|,| (?:is|was|one|to|in|for|from|with|as|a|the|too)\b)", re.I
)
_BARE_REFUSAL = re.compile(r"(?:(?:never|ever|again|not|don['’]?t|do not|stop|please|pls)\b\W*)+", re.I)
_ANSWER = re.compile(r"(?:yes|yeah|yep|no|nope|nah)\b[,.!]", re.I)
_BARE_ANSWER = re.compile(r"(?:yes|no|nope)[.!]", re.I)
_ASSENT = re.compile(
    r"(?:yes|yeah|yep|ok|okay|sure|agreed|sounds good|makes sense|go ahead|perfect|great|do (?:it|that))\b"
    r"|let'?s (?:do|go with) (?:it|that|this)\b"
    r"|(?:lgtm|approved|ja|genau|einverstanden|s[ií]|sim|vale|de acuerdo)(?:[,.!]|$)"
    r"|(?:好的?|可以|同意|对|對|行|はい|了解|いいね|네|응|좋아요?)(?:[，。！、,.! ]|$)|就[这這]|それで|お願いします",
    re.I,
)
_DISSENT = re.compile(
    r"\b(?:but|no|not|dont|never|wait|instead|except|aber|nicht|pero|mas|n[aã]o)\b|n['’]t\b|[?？不但别別]|でも|けど|말고",
    re.I,
)
# What may follow a yes that is only a yes. "ok now the checkout page" agrees to nothing.
_AGREEING = re.compile(
    r"\W|\b(?:yes|yeah|yep|ok|okay|sure|agreed?|sounds|looks|good|makes|sense|go|ahead|perfect|great|do|it|that"
    r"|this|so|let'?s|with|for|please|pls|thanks|then|and|i|me|to|fine|your?|plan|idea|proceed|implement|make|the|them"
    r"|changes?|apply|both|all|way|lgtm|approved|ja|genau|einverstanden|mach|das|bitte|s[ií]|sim|vale|de|acuerdo|hazlo"
    r"|pode|fazer|네|응|좋아요?|그렇게|해줘|하자)\b|[好的可以同意对對行就这這样樣么麼做办辦吧改请請始开開はい了解ねそれでお願します]",
    re.I,
)
_ORDINALS = ("first", "second", "third", "fourth")
_CHOICE = re.compile(
    r"\b(?:option|approach|go with|let'?s do) #?([1-9]|(?-i:[A-D])|[b-d]|a(?! \w))\b"
    rf"|\bthe ({'|'.join(_ORDINALS)}) (?:one|option|approach)\b|^([1-9a-d])(?:,? please)?[.!]?$",
    re.I,
)
_OPTION = re.compile(r"(?:option |approach |方案 ?)[1-9A-D]\b", re.I)
_WHICH = re.compile(r"(?:^which\b|\bwhich (?:one|option|approach)\b|哪|どれ|どちら|어느).*[?？]$", re.I)
_PROPOSAL = re.compile(r"\b(?:recommend|suggest|propose|i'd|we could|we can|should|shall|want me to|how about)\b", re.I)


def widened(script: Sequence[Said], verdicts: Sequence[Verdict], at: int) -> list[int]:
    """The sentence at `at` and those that it needs, in the order said."""
    parts = set(whole(script, at))

    def take(i: int | None, room: int = LONGEST_THOUGHT_CHARS) -> bool:
        if i is None or (script[i].turn.private and script[i].turn is not script[at].turn):
            return False
        if not fits(script, {*parts, *whole(script, i)}, room):
            return False
        parts.update(whole(script, i))
        return True

    if script[at].turn.chosen:
        option = option_at(script, at)
        take(option.question)
        for sentence in option.sentences:
            if not take(sentence, POINT_CHARS):
                break
        return sorted(parts)
    for _ in range(MOST_ANTECEDENTS):
        if not take(_antecedent(script, verdicts, min(parts))) or not _points_back(script[min(parts)]):
            break
    for i in _continuation(script, verdicts, max(parts)):
        if not take(i):
            break
    # The sentences of one line make one point, if each is worth something.
    for edge, step in ((max, 1), (min, -1)):
        while _supports(script, verdicts, edge(parts), edge(parts) + step) and take(edge(parts) + step, POINT_CHARS):
            pass
    return sorted(parts)


def fits(script: Sequence[Said], parts: Iterable[int], room: int) -> bool:
    return sum(len(script[i].text) + 2 for i in parts) <= room


def needs_antecedent(script: Sequence[Said], verdicts: Sequence[Verdict], at: int) -> bool:
    return _antecedent(script, verdicts, at) is not None


def _supports(script: Sequence[Said], verdicts: Sequence[Verdict], at: int, beside: int) -> bool:
    if not 0 <= beside < len(script) or script[max(at, beside)].sentence.opens_line:
        return False
    if script[at].speaker == "user" or script[beside].line.text.endswith(("?", "？", ":", "：")):
        return False  # a user's sentences are often separate rules, and each must be able to end by itself
    if verdicts[beside].salience >= THRESHOLD and (verdicts[beside].kind in RULES) != (verdicts[at].kind in RULES):
        return False
    return verdicts[beside].salience >= SUPPORTING_SALIENCE


def on_offer(script: Sequence[Said], at: int) -> bool:
    """Whether it names one of the options among which the agent, at the end of its turn, asks the user to choose."""
    said = script[at]
    if said.by_user or not (said.sentence.opens_line and (said.sentence.number or _OPTION.match(said.text))):
        return False
    last = [one for one in script[at : at + LOOK_BACK_SENTENCES] if one.turn is said.turn][-1]
    return last is not said and bool(_WHICH.search(last.text)) and "recommend" not in said.text.lower()


def assents(said: Said) -> bool:
    """Whether the user only agrees, or picks from what was offered."""
    if not said.by_user or length(said.text) > FRAGMENT_WORDS or _DISSENT.search(said.text):
        return False
    first_clause = re.split(r"[,，、]", said.text)[0]
    return bool((_ASSENT.match(said.text) and only_agrees(first_clause)) or _CHOICE.search(said.text))


def only_agrees(text: str) -> bool:
    """Whether nothing is lost if these words are left out of what they agree to."""
    return not _AGREEING.sub("", text)


def _points_back(said: Said) -> bool:
    text = said.line.text.replace("’", "'")
    # Across turns, only a few words that a user typed are surely about what was just said.
    short = length(text) <= FRAGMENT_WORDS * (2 if said.index else said.by_user)
    pronoun = _PRONOUN.search(text) if short else None
    leans = (
        pronoun and not text.endswith((":", "：")) and not particular(text[: pronoun.start()]) and not mentions(text)[0]
    )
    return bool(_POINTS_BACK.match(text) or _BARE_ANSWER.fullmatch(text) or _BARE_REFUSAL.fullmatch(text) or leans)


def _vague(said: Said, verdict: Verdict) -> bool:
    """Whether it needs the sentence beside it to say what it is about. What a user types is short, and meant whole."""
    if said.speaker == "user":
        return particularity(said.line.text) < 2 and verdict.kind not in RULES
    return particularity(said.line.text) < CLEAR_WORDS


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
        if answers_form(script, at):
            return at - 1
        asked = at > 0 and script[at - 1].text.endswith(("?", "？")) and not assents(said)
        if asked and said.by_user and _ANSWER.match(said.text) and particularity(said.text) < CLEAR_WORDS:
            return at - 1
        refers = assents(said) or (_points_back(said) and not said.text.lower().startswith(("so", "but")))
        return _proposal(script, verdicts, at) if refers else None
    if said.sentence.form in ("item", "row") and said.sentence.opens_line:
        return None  # what it stands under is its subject
    before = script[at - 1]
    if before.sentence.form == "heading":
        return None
    leans = not said.sentence.opens_line and _vague(said, verdicts[at]) and particularity(before.line.text) >= 1
    if said.speaker == "user" and not said.sentence.opens_line and before.text.endswith(("?", "？", "?!")):
        return at - 1  # "why is this in moment? use date-fns"
    leans = leans or bool(_CARRIES_ON.match(said.text))
    return at - 1 if _points_back(said) or leans or explains(said.line.text) else None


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
        substance = min(length(text), FRAGMENT_WORDS) / FRAGMENT_WORDS
        return (verdicts[i].salience + 0.5 * bool(_PROPOSAL.search(text)) + 0.2) * substance - 0.01 * (at - i)

    return max(_turn_before(script, at), key=likelihood, default=None)


def _continuation(script: Sequence[Said], verdicts: Sequence[Verdict], at: int) -> list[int]:
    """The items that a lead-in announces, or the next sentence if it carries this one on or gives its reason."""
    sentence = script[at].sentence
    rest = [i for i in range(at + 1, min(len(script), at + 1 + MOST_ITEMS)) if script[i].index > i - at - 1]
    if not rest:
        return []
    following = script[rest[0]]
    if sentence.form == "heading" or sentence.text.endswith((":", "：")):
        between = following.turn.text[sentence.end : following.sentence.start]
        if following.sentence.form == "heading" or "```" in between:  # what it announced was code
            return []
        listed = [i for i in rest if script[i].sentence.paragraph == following.sentence.paragraph]
        return listed if following.sentence.form == "item" else rest[:1]
    if following.sentence.form == "heading" or following.line.text.endswith(("?", "？", ":", "：")):
        return []
    same_line = not following.sentence.opens_line
    if same_line and verdicts[at].kind in RULES and _BARE_REFUSAL.fullmatch(following.text):
        return rest[:1]
    if verdicts[rest[0]].salience >= THRESHOLD and verdicts[rest[0]].kind in RULES and verdicts[at].kind not in RULES:
        return []  # a rule is a thought of its own
    if explains(following.line.text) and (same_line or following.sentence.paragraph <= sentence.paragraph + 1):
        return rest[:1]
    salience = verdicts[rest[0]].salience
    # A question or a few words in bold only open a point, which the rest of the line makes.
    written = script[at].written
    opens = sentence.text.endswith(("?", "？")) or (
        written.startswith("**") and length(sentence.text) <= FRAGMENT_WORDS
    )
    curt = _vague(script[at], verdicts[at]) and salience >= SUPPORTING_SALIENCE
    carries_on = following.sentence.paragraph == sentence.paragraph and _points_back(following)
    return rest[:1] if (same_line and (opens or curt)) or (carries_on and salience >= SUPPORTING_SALIENCE) else []
