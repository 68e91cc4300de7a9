"""The kind of a note in prose, from its wording and the headings above it. The cues are English."""

import re

# In both tables the first match wins.
HEADINGS = (
    ("dead_end", r"dead[ -]?ends?|(?:did ?n[o']t|does ?n[o']t) work|failed|rejected|abandoned|(?:we|already) tried"),
    ("danger_zone", r"danger|gotchas?|pitfalls?|warnings?|caveats?|fragile|known issues|with care"),
    ("assumption", r"assumptions?"),
    ("task", r"to-? ?dos?|next steps?|backlog|open (?:questions|items|threads|tasks)|^tasks|roadmap"),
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


def kind_of(text: str, headings: list[str]) -> str:
    """`headings` run from the outermost to the nearest."""
    section = next(filter(None, (_first(_HEADINGS, heading) for heading in reversed(headings))), "")
    wording = _first(_WORDING, text)
    if section in BINDING:
        return section
    if wording == "hard_constraint" or wording in BINDING:
        return wording
    return section or wording or "fact"


def _first(table: list[tuple[str, re.Pattern[str]]], text: str) -> str:
    text = text.lower().replace("’", "'")
    return next((kind for kind, cues in table if cues.search(text)), "")
