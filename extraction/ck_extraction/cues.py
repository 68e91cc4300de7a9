"""The simple head: kinds by cue words. It judges when the model cannot be loaded, and what the model cannot read."""

import re

from ck_extraction.script import Said

SHORTEST_CHARS = 12
SHORTEST_UNSPACED_CHARS = 6

# The first row that matches gives the kind, and how likely the sentence is to be a memory.
_ENGLISH = (
    (
        "dead_end",
        0.7,
        r"\b(?:we|i) tried\b.{8,}\b(?:but|so|failed|broke|too|didn't|did not)\b|\bdead end\b|\bruled out\b"
        r"|\b(?:didn't|did not|won't|doesn't) work,? (?:because|since|either|out|for us)\b",
    ),
    (
        "hard_constraint",
        0.8,
        r"(?:^|[,:;] |\b(?:we|you|please|should|must) )(?:never(?! mind)|always)\b"
        r"|(?<!you )\bmust(?! (?:have|be a)\b)\b"
        r"|\b(?:don't|do not) ever\b|\bunder no circumstances\b|\b(?:is|are) (?:forbidden|not allowed)\b",
    ),
    ("soft_constraint", 0.7, r"\b(?:i|we) (?:\w+ly )?prefer\b|^prefer\b|\bconvention is\b|\bfrom now on\b"),
    (
        "decision",
        0.7,
        r"\b(?:we|i)(?:'ve| have)? (?:decided|chose|settled on|switched|went with)\b|^decision:"
        r"|\b(?:we'll|we will|let's|we're going to) (?:use|go with|switch to|stick with|standardi[sz]e on)"
        r" (?!the |this|that|it\b|wh)"
        r"|\b(?:use|uses|using)\b.{1,80}\b(?:instead of|rather than)\b",
    ),
    ("task", 0.6, r"^todo\b|\bstill (?:needs?|have to|to do)\b|\b(?:in|as) a follow-up\b|\bleft for later\b"),
    ("fact", 0.6, r"\broot cause(?: is| was|:)|\bturns out\b|\bgotcha\b|\bsilently\b"),
)
# Chinese, Japanese and Korean; then Russian, German, Spanish, French and Portuguese.
_OTHER = (
    (
        "dead_end",
        0.7,
        r"行不通|试过.{1,40}(?:不行|失败)|試したが|うまくいかなかった|시도했지만"
        r"|\b(?:не сработал\w?|hat nicht funktioniert|no funcionó|n'a pas (?:marché|fonctionné)|não funcionou)\b",
    ),
    (
        "hard_constraint",
        0.8,
        r"必须|必須|禁止|严禁|永远不要|绝不|绝对不|一律|絶対に|必ず|てはいけ|てはなら|절대|반드시|금지"
        r"|\b(?:никогда не|запрещено|niemals|darf (?:nie|nicht)|dürfen (?:nie|nicht)|nunca|jamás|prohibido|proibido"
        r"|jamais|interdit)\b",
    ),
    (
        "soft_constraint",
        0.7,
        r"我更喜欢|尽量|なるべく|선호|\b(?:предпочита\w+|bevorzugen?|prefiero|preferimos|je préfère|prefiro)\b",
    ),
    (
        "decision",
        0.7,
        r"决定|決定|改用|采用|而不是|ことにし|採用|기로 했|결정했"
        r"|\b(?:решили|будем использовать|entschieden|wir (?:verwenden|nutzen)|decidimos|decidido|usaremos"
        r"|vamos (?:a )?usar|décidé|nous utiliserons)\b",
    ),
)
_ENGLISH_CUES, _OTHER_CUES = (
    [(kind, likelihood, re.compile(pattern, re.I)) for kind, likelihood, pattern in table]
    for table in (_ENGLISH, _OTHER)
)
_NARRATION = re.compile(r"(?:now,? )?(?:let me|i'll (?:check|look|run|read)|i'm (?:check|look|runn|read)ing)\b", re.I)
_OTHER_SCRIPT = re.compile(r"[^\W\d_a-zA-Z\u00c0-\u024f]")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_ENGLISH_WORD = re.compile(
    r"\b(?:the|and|is|are|to|of|for|with|that|this|it|we|not|be|from|never|always|should|must)\b", re.I
)
_OTHER_WORD = re.compile(
    r"\b(?:der|das|und|nicht|wir|ist|für|mit|weil|niemals|ein|eine|el|los|las|que|para|porque|una|nunca|en|de|la|le|les"
    r"|des|est|pas|nous|pour|une|jamais|dans|não|uma|che|della|het|een|niet|auf|von|zu|dem|wird|keine|sobre|sur|avec)\b",
    re.I,
)


def english(text: str) -> bool:
    """Whether the model can read this. An English sentence may quote a few foreign words."""
    if not text.isascii() and len(_OTHER_SCRIPT.findall(text)) > 8 * len(_ENGLISH_WORD.findall(text)) + 2:
        return False
    return len(_OTHER_WORD.findall(text)) < 2 * len(_ENGLISH_WORD.findall(text)) + 2


def cued(said: Said) -> tuple[str, float]:
    """The kind that the sentence's cue words suggest, and how likely it is to be a memory at all."""
    text = said.text.replace("’", "'")
    shortest = SHORTEST_UNSPACED_CHARS if _UNSPACED.search(text) else SHORTEST_CHARS
    if len(text) < shortest or text[-1] in "?？؟" or said.sentence.form == "heading" or _NARRATION.match(text):
        return "fact", 0.0
    for kind, likelihood, pattern in _ENGLISH_CUES if english(text) else _OTHER_CUES:
        if pattern.search(text):
            return kind, likelihood + 0.1 * said.by_user
    return "fact", 0.1
