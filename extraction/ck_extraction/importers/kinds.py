"""The kind of a note in prose, from its wording and the headings above it. The cues are English."""

import re

# In both tables the first match wins.
HEADINGS = (
    ("dead_end", r"dead[ -]?ends?|(?:did ?n[o']t|does ?n[o']t) work|failed|rejected|abandoned|(?:we|already) tried"),
    ("danger_zone", r"danger|gotchas?|pitfalls?|warnings?|caveats?|fragile|known issues|with care"),
    ("assumption", r"assumptions?"),
    (
        "task",
        r"to-?dos?|^\W*(?:(?:things|still|left|work) )?to dos?|next steps?|backlog"
        r"|open (?:questions|items|threads|tasks)|^tasks|roadmap",
    ),
    ("soft_constraint", r"soft constraints?|preferences?|conventions?|style|guidelines?|best practices|avoid"),
    ("hard_constraint", r"constraints?|rules?|requirements?|never|always|must|don'?ts?|do not|forbidden"),
    ("decision", r"decisions?|decided|choices"),
)
WORDING = (
    ("task", r"^(?:todo|to do:|fixme)"),
    ("dead_end", r"(?:we|i) tried|^tried|did ?n[o']t work|dead end|abandoned|gave up on"),
    ("danger_zone", r"^(?:warning|caution|danger|careful|be careful|beware|gotcha)"),
    ("hard_constraint", r"never|always|must(?:n't)?|forbidden|not allowed|(?:^|[.:;!] )(?:do not|don't)"),
    ("assumption", r"(?:we|i) assume|^assum(?:e|ing|ption)"),
    ("soft_constraint", r"prefer(?:s|red|ably)?|should(?:n't)?|avoid|ideally|(?:where|when) possible"),
    ("decision", r"decided|chose|chosen|switched to|moved to|instead of|we use|^use|^decision"),
)
# These sections say what their notes are, whatever the words; under the others, a rule is still a rule.
BINDING = ("dead_end", "danger_zone", "assumption", "task")

_HEADINGS = [(kind, re.compile(rf"\b(?:{cues})\b")) for kind, cues in HEADINGS]
_WORDING = [(kind, re.compile(rf"\b(?:{cues})\b")) for kind, cues in WORDING]
# In "Rules engine" and "Todo app" the cue is part of a name.
_IN_A_NAME = re.compile(
    r"\b(?:rules?|constraints?|requirements?|to-? ?dos?|warnings?|backlog|roadmap|decisions?|preferences?) (?=[a-z])"
    r"(?!(?:and|or|for|of|to|in|on|about|from|by|at|that|when|before|we|i|you|list|log|items|made|taken|records?)\b)"
)
_BAN = re.compile(
    r"(?:^|[.:;,!] )\W*(?:(?:please|you|we|agents?) )?(?:never(?! \w+ed\b| had\b)|do ?n[o']ts?|avoid)\b"
    r"|\b(?:(?:must|may|should|shall) (?:not|never)|mustn't|shouldn't|never do|not (?:to )?do|don't do|no-gos?|taboo"
    r"|forbidden|prohibited|banned|disallowed|off[ -]limits|not (?:allowed|permitted)|under no circumstances"
    r"|to avoid|anti-?patterns?|refrain from|out of bounds|never to do|you are not to)\b"
)
# The words of a ban that names nothing itself, and so is about what follows it.
_BARE = frozenset(
    """a absolutely actions agent agents ai allowed an and anti antipatterns any are assistant avoid banned bounds
    circumstances commands critical disallowed do don't don'ts dont donts ever following for forbidden from go gos hard
    here important is it limits list may must mustn't never no not of off operations out pattern patterns permitted
    please practices prohibited refrain rules shall should shouldn't strictly taboo that the these things this those to
    under we what you""".split()  # noqa: SIM905
)
_AFFIRMS = re.compile(r"\W*(?:always(?: do)?|do['’]?s?|do this|(?:do |use )?instead|prefer|must|allowed|good)\W*", re.I)
_IMPERATIVE = re.compile(
    r"(?:(?:before|after|when|if|for|in) [^,:]{1,80}[,:] )?(?:no|only|add|ask|call|check|commit|create|delete|do"
    r"|document|ensure|follow|format|give|handle|include|keep|leave|let|limit|lint|log|make|name|pin|place|put|read"
    r"|remove|return|run|store|test|treat|update|use|validate|verify|wrap|write) (?!is |are )"
)


def kind_of(text: str, headings: list[str], title: str = "") -> str:
    """`headings` run from the outermost to the nearest, and leave out the `title` of the whole file."""
    above = [(_first(_HEADINGS, _IN_A_NAME.sub("", heading.lower())), heading) for heading in (title, *headings)]
    distance, (section, heading) = next(((n, one) for n, one in enumerate(reversed(above)) if one[0]), (0, ("", "")))
    wording = _first(_WORDING, text)
    if section in BINDING:
        return section
    if wording == "hard_constraint" or wording in BINDING:
        return wording
    if not section and any(map(forbids, headings)):
        return "hard_constraint"
    # A file called "Rules" also describes the project, so from afar the word only reaches what tells one what to do.
    if (distance or not headings) and section.endswith("constraint") and not forbids(heading):
        return wording if wording == "soft_constraint" else section if _is_order(text, headings) else wording or "fact"
    return section or wording or "fact"


def forbids(text: str) -> bool:
    return _BAN.search(text.lower().replace("’", "'")) is not None


def only_forbids(text: str) -> bool:
    """As "Never" and "What not to do" do, and "Never use sudo" does not."""
    return forbids(text) and _BARE.issuperset(re.findall(r"\w[\w']*", text.lower().replace("’", "'")))


def only_affirms(text: str) -> bool:
    return _AFFIRMS.fullmatch(text) is not None


def _is_order(text: str, headings: list[str]) -> bool:
    return _IMPERATIVE.match(text.lower()) is not None or any(map(forbids, headings))


def _first(table: list[tuple[str, re.Pattern[str]]], text: str) -> str:
    text = text.lower().replace("’", "'")
    return next((kind for kind, cues in table if cues.search(text)), "")
