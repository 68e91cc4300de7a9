"""Which words of a typed rule name what is forbidden, and which name what is wanted.

Only those count. "Use httpx, never requests" is broken by `import requests` and not by `import httpx`, though both are
equally near it in words and in meaning.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from ck_extraction.importers.kinds import only_affirms, only_forbids
from ck_node.agents.adapters import AGENTS
from ck_node.guards.idioms import PROGRAMS, WORDINGS, kind_of_file, pattern
from ck_node.guards.places import places_in

MAX_TEXT_CHARACTERS = 1000
MAX_SUBJECT_WORDS = 5  # of what "don't touch it" may point back to
HELD_SPACE = "␣"  # stands for a space inside quotes, where nothing may be cut


class Cue(Enum):
    ACT = auto()  # "never run X": a verb follows
    THING = auto()  # "no X"
    CONTRAST = auto()  # "use Y, not X"
    WANTED = auto()  # "use X"
    ONLY = auto()  # "only use X", "we use X"
    TRIED = auto()  # "we tried X"


@dataclass(frozen=True, slots=True)
class Clause:
    cue: Cue
    phrase: str
    doubtful: bool = False  # it holds on a condition, or for a while, that a call does not show
    unless_asked: bool = False


def _compiled(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_EAST_ASIAN = re.compile("[\u3001-\ud7af\uff01-\uff1b]")
_QUOTED = re.compile(r"""`([^`]{1,100})`|(?<![\w=(])["“']([^"”'`]{1,100})["”'](?![\w)])""")
_SENTENCE = re.compile(r"(?<=[^\s.][.!?])\s+|(?<=[.!?]{2})\s+|\s*\n\s*")
_BREAK = _compiled(
    r"[,;:](?:\s|$)|\s\(|(?<!\()\)(?:\s|$)(?<!\(\)\s)|\s?[—–]\s?|\s-\s|\.{2,}\s"
    r"|\s(?=(?:because|bc|cause|cuz|since|so|but|even (?:if|when|for)|otherwise|or else|it['’]?s"
    r"|(?<!as )it (?:is|was|\w+s)"
    r"|(?<!as )they(?:['’]?re| \w+)|that['’]?s|which|like (?:a|an|that|this|you)|as (?:it|they|we|that)(?! is\b| are\b)"
    r"|and (?:then|never|don't|stop|no|use|always|only|not)|(?<!don't )(?<!never )(?:just|always) use)\b)"
)
_LIST = _compiled(r"(?:, [^\s,]+(?: [^\s,]+){0,2}){1,6}?,? (?=n?or )")
_NOISE = _compiled(
    r"\b(?:ffs|w?tf(?! files)|omg|ugh+|jfc|jesus|christ|dude|bro|man|lol|smh|seriously|literally|please|pl[sz]|kindly"
    r"|thanks|thx"
    r"|(?:the )?f[u*]+c?k\w*|on earth|freaking|frigging|bloody|(?:god ?)?damn\w*|the hell|absolutely|really|strictly"
    r"|ever again|(?:(?:\w+ )?(?:weeks|months|years)|ages|long|a while) ago"
    r"|(?<=\w )from now on(?=.)|^from now on|going forward|in (?:the )?future|any ?more"
    r"|for (?:the )?(?:last time|love of god|\w+ time|record|real|once|\S+ sake|god['’]?s sake))\b(?![-.]\w)(?<!\.tf)"
)
_LIFTED = _compiled(
    r"\b(?:no longer (?:appl|hold|need|true|banned|forbidden|off)|forget (?:what|that|about|the)"
    r"|(?:ignore|scrap|drop|lift"
    r"\w*) (?:that|the|my) .{0,40}\brule|rule .{0,40}\b(?:lifted|gone)|never ?mind|used to|take (?:that|it) back)"
)
_ASKING = _compiled(
    r"\b(?:without|unless|until|before|if)\b.{0,40}?\b(?:ask|permission|approv|told|tell|say|said|confirm|consent"
    r"|check(?:ing)? with|request|instruct|go-?ahead|ok\b|okay|sign-?off).*"
    r"|\b(?:on your own|automatically|unprompted)\b"
)
_CONDITION = _compiled(
    r"\b(?:unless|until|till|if|while|before|after|during|yet|for now|right now|now$|this time|today|tonight|as.is"
    r"|(?:in|for|on) this (?:pr|task|commit|change|step|phase|one|case|session|run|branch|round|ticket|file"
    r"|function))\b.*"
)
_EXCEPTION = _compiled(
    r"(?:but |and )?(?:unless|except|until|without|other than|apart from|outside|only (?:if|when))\b"
)
_SETTING = _compiled(r"(?:in|for|inside|under|on|when|if|while|until|during)\b(?!.*\b(?:you|i) )|(?:if|when|until) ")
_MUST_NOT = (
    r"(?:(?:must|should|may|shall|can|will) (?:never|not)|ca not|cannot"
    r"|(?:is|are|['’]re) (?:not|never) (?:allowed|supposed|permitted) to)"
)
_GOES_ON = (  # "no use pnpm"
    r"(?:use|run|do|try|keep|just|only|always|i|we|you|it|its|that|this|the|let['’]?s|no|not|wait)\b(?![.-]\w)"
)
_RUN_ON = _compiled(
    r"(?<!\bif)(?<!unless)(?<!until)(?<!when)(?<!while)(?<!before)(?<!after)(?<!\bto)(?<!\bor)(?<!\bever)(?<!\beven)"
    r"(?<!\bmy) (?=(?:we|i|im|you|use|never|don't|stop (?:\w+ing)|ok|okay|got it|understood|this is"
    r"|there (?:is|are))\b(?![./␣-]))"
)
_QUESTION = _compiled(
    r"(?!(?:can|could|will|would) you|how many|did)(?:wh|how|should|shall|do|does|is|are|can|could|would|maybe).*\?$"
)
_PREAMBLE = _compiled(
    r"^(?:(?:ever|even|just|again|blindly|randomly|go|going|start|keep|bother|be)(?: and| around| off| about)? "
    r"(?=\w+ing |use |run )"
    r"|(?:ever|even|just|again|blindly|randomly|automatically|constantly) |think (?:about|of) "
    r"|try(?:ing)? (?:to|and) )+"
)
_PERSON = _compiled(rf"(?:^|\b(?:you|we|i|agents?|{'|'.join(AGENTS)}|one|and|but|also|so|just|ok|okay|then|now))\s*$")
_DESCRIBES = _compiled(r"\b(?:they|that|which|who|why|these|those|(?!always|yes|this|guys)\w{2,}[^s\W]s)\s+$")

# The first that fits a clause reads it. Its phrase is the template, filled from the groups.
_CUES = [
    (cue, _compiled(source), template)
    for cue, source, template in (
        (
            Cue.ACT,
            r"\b(?:leave|keep) (.+?) (?:alone|be|untouched|unchanged|as(?: it| they)?[- ](?:is|are))\b",
            r"touch \1",
        ),
        (
            Cue.ACT,
            r"(?:\bhands off(?: of)?|(?:^|\b(?:and|so|just|you|to|said) )(?:stay|keep|steer) "
            r"(?:out of|outta|away from|clear of|off)) (.+)",
            r"touch \1",
        ),
        (
            Cue.ACT,
            r"^(.+?) (?:is |are )?(?:off.limits\b.*|read.only|frozen|sacred|untouchable|not yours\b.*)$",
            r"touch \1",
        ),
        (Cue.ACT, r"^no (?:more )?(\S+) (?:updates|changes|edits)\b(.*)", r"change \1\2"),
        (Cue.ACT, r"\b(?:nobody|no one) (\w+?)e?s (.+?)(?: but .*)?$", r"\1ing \2"),
        (
            Cue.ACT,
            rf"^(.+?) (?:{_MUST_NOT} be|(?:is|are) (?:not|never) to be) (?!\w+ing )(\w+?)(?:ed)?\b(.*)",
            r"\2ed \1\3",
        ),
        (Cue.THING, r"^(.+?) (?:is|are) (?:never|not) (?:ok|okay|acceptable|allowed|an option|the answer)\b", r"\1"),
        (Cue.THING, r"^(\S+(?: \S+)?) (?:is|are) (?:never|not) used (?:here|anywhere|in (?:this|our) \w+)$", r"\1"),
        (Cue.ACT, r"\b(?:i|we) (?:don't|never) (?:want|wanna) (?:you (?:to )?|to )(?!see)(.+)", r"\1"),
        (
            Cue.THING,
            r"\b(?:i|we) (?:(?:don't|never) (?:want|wanna|like|allow)(?:(?: to)? see)?|hate|banned) (.+)",
            r"\1",
        ),
        (Cue.ACT, rf"(?:\b|(?=['’]))(?:{_MUST_NOT}|(?:nobody|no one) (?:may|should)) (.+)", r"\1"),
        (Cue.ACT, r"\b(?:never|don't|(?:told|asked|said|remember|try|sure)(?: you)? not to|refrain from) (.+)", r"\1"),
        (
            Cue.THING,
            r"\b(?:(?:stop|quit|enough) with|enough|no more|(?:sick|tired) of|avoid|ban|ditch|cut out"
            r"|(?:hard|big|say) no (?:on|to)) (.+)",
            r"\1",
        ),
        (
            Cue.ACT,
            r"\b(?:stop|quit|(?:we(?:['’]re| are)) not|we no longer|we stopped) (\w+ing\b.*|use .+|force.+)",
            r"\1",
        ),
        (
            Cue.THING,
            r"^(.+?) (?:(?:is|are) )?(?:\w+ly |now )?(?:forbidden|banned|prohibited|not (?:allowed|permitted|ok)"
            r"|(?<=is )(?:dead|evil)|= (?:no|never)|not (?:something|a thing) we (?:do|use)"
            r"|disallowed|off the table|a (?:hard |big )?no(?:.(?:no|go))?)\b(.*)",
            r"\1\2",
        ),
        (
            Cue.THING,
            rf"(?:^|\b(?:said|and|but|also|so|ok|again|means|rule|remember|say it|you) )(?:no|zero) (?!{_GOES_ON})(.+)",
            r"\1",
        ),
        (Cue.CONTRAST, r"\b(?:instead of|rather than|in place of) (.+?)(?: (?:we )?use .*)?$", r"\1"),
        (Cue.CONTRAST, r"\bprefer .+? (?:over|to) (.+)", r"\1"),
        (
            Cue.CONTRAST,
            r"^(?:and |but |.*\b(?:use|using|on|it['’]?s|run|with) (?:\S+ ){1,4}"
            r"|(?:\S+ ){1,2})?not (?!(?:just|only|an?|at|yet) )(.+)",
            r"\1",
        ),
    )
]
_NO_CONTRAST = _compiled(r"\b(?:is|are|was|were|does|did|do|has|have|will|wo|could|would|why|am|if|or|\w+['’]\w+|im) $")
_REPROACH = _compiled(
    r"\b(?:why (?:did|do|would|are) you(?: keep| still)?|(?:who|nobody|no one) (?:told|asked) you to"
    r"|you keep) (.+)"
    r"|\bwhy (?:is|are) there (.+)|\bget rid of (.+)|\bwe (?:dropped|removed|got rid of"
    r"|(?:moved|migrated) (?:away from|off(?: of)?)) (.+)"
)
_POINTS_BACK = _compiled(
    r"(?:so |and |but )?(?:never|don't|stop|quit|we(?:['’]?re| are) not)(?: (?:do|doing|bring"
    r"|(?P<verb>use|using|run|running|add|touch|edit|modify|change|delete"
    r"|commit|write to)))?(?: (?:it|that|this|them|those|there)(?: (?:files?|folder|dir|command))?)?"
    r"(?: (?:again|back|ever|by hand|manually|directly))?$"
)
_DONE = _compiled(  # what a complaint says was done
    r".*\b(?:by|when you|you(?: just| keep)?|about) (?=\S+$|\w+ \S)"
    r"(?:(?P<verb>(?:add|edit|chang|touch|delet)(?:e|ed|ing)?) |(?:us(?:e|ed|ing)|r[au]n(?:ning)?) )?(?P<thing>.+)"
)
_SUBJECT = _compiled(r"^(?P<thing>.+?) (?:is|are|was|wiped|broke|deleted|destroyed|nuked|killed|\w+s (?:my|the|our))\b")
_WANTED = _compiled(
    r"(?:\b(?P<only>only|always|we|must|repo|project|codebase) |^"
    r"|\b(?:just|no|ok|so|and|said|should|you|you to|let['’]?s) )"
    r"(?:only |always )?(?:uses?|stick (?:to|with)|prefer) (?P<a>.+)"
    r"|\b(?:we['’]?re|we are) (?:on|using) (?P<b>.+)|\b(?:switched|moved|migrated) to (?P<c>.+)"
    r"|\b(?:repo|project|codebase) is (?:on )?(?P<g>\S+)$"
    r"|\bis an? (?P<d>\S+) (?:project|repo|shop|monorepo|workspace)|^(?P<e>.+?) (?:only|always|from now on)\b"
    r"|^(?:only|always) (?P<f>.+)"
)
_ALLOWED_IN = _compiled(  # where the forbidden thing has its place
    r"(?<!not )(?<!never )\b(?:(?:fine|ok|okay|allowed|only) (?:in|inside|under)|go(?:es)? through) (?:the )?(\S*[\w/])"
    r"|(\S+) (?:is|are) (?:fine|ok|okay|exempt)\b"
)
_CROSSED_OUT = re.compile("[❌🚫⛔]\ufe0f? ?")
_OPENS_WITH_CUE = _compiled(r"\W*(?:no|never|do ?n[o'’]?t|avoid|stop|always|prefer|only)\b")
_TRIED = [
    _compiled(r"\b(?:tried|attempted|abandoned|dropped|rejected|reverted|ruled out|gave up on|i did not)(?: to)? (.+)"),
    _compiled(
        r"^(.+?) (?:(?:did|does|wo|will) not (?:work|help|scale|fit|support|handle)|fail(?:ed|s)|br(?:oke|eaks)"
        r"|caus(?:ed|es)|(?:was|is|were|are) (?:too|a dead end|abandoned|dropped|rejected|reverted|ruled out|tried))\b"
    ),
]


def clauses(text: str, dead_end: bool = False) -> list[Clause]:
    sentences = _SENTENCE.split(_plain(_without_labels(text)))
    found, before = list[Clause](), ""
    for at, sentence in enumerate(sentences):
        if _LIFTED.search(sentence):
            continue
        parts, setting = _parts(sentence), ""
        is_question = _QUESTION.match(sentence) and not sentence.lower().startswith("don't")
        for place, part in enumerate(parts):
            following = parts[place + 1] if place + 1 < len(parts) else ""
            whole = f"{part} {following}" if _EXCEPTION.match(following) else part
            if reproach := _REPROACH.search(part):
                said = reproach[reproach.lastindex or 0]
                # "Why did you use X?" may be no more than a question.
                answer = " ".join([*parts[place + 1 :], *sentences[at + 1 :]])
                if (
                    re.search(r"(?i)\b(?:use|using|stop|don't|never|said|told|only|we|here)\b|^\S+$", answer)
                    or "??" in sentence
                ):
                    found.append(Clause(Cue.CONTRAST, said))
                part = said
            elif not is_question:
                found += (_conditioned(one, setting) for one in _read(whole, before))
            if not place and _SETTING.match(part):
                setting = part
            before = part
    if allowed := next(filter(None, map(_ALLOWED_IN.search, sentences)), None):
        where = allowed[allowed.lastindex or 0]
        if (places_in(where) or kind_of_file(where)) and not any(where in one.phrase for one in found):
            found = [replace(one, phrase=f"{one.phrase} except in {where}") for one in found if one.phrase]
    if dead_end:
        found += _tried([part for sentence in sentences for part in _parts(sentence)])
    return [one for one in found if one.phrase]


def requests(prompt: str) -> str:
    """The parts of a prompt that forbid nothing."""
    parts = (part for sentence in _SENTENCE.split(_plain(prompt)) for part in _parts(sentence))
    return " ".join(part for part in parts if not any(cue.search(part) for _, cue, _ in _CUES))


def _without_labels(text: str) -> str:
    """An item of a list or a table has its headings before it: "Never: Git: Force-push" says "never force-push"."""
    cells = []
    for cell in re.split(r"; (?=[^\s:;]+(?: \w+)?: )", text[:MAX_TEXT_CHARACTERS]):
        *labels, item = re.split(r"(?<=\S): (?=(?:[^`]*`[^`]*`)*[^`]*$)", cell)
        at = max((at for at, one in enumerate(labels) if only_forbids(one) or only_affirms(one)), default=-1)
        if at >= 0 and only_forbids(labels[at]):
            between = [one for one in labels[at + 1 :] if not (one.lower() in PROGRAMS or kind_of_file(one))]
            item = ": ".join([*between, item])
            verb = "touch " * bool(re.search("(?i)limits|bounds", labels[at]) and " " not in item)
            is_own = _OPENS_WITH_CUE.match(item) or (between and " " not in between[0])  # "Fix:" may turn it round
            cell = item if is_own else f"never {verb}{item}"
        elif (cross := _CROSSED_OUT.match(item)) and not _OPENS_WITH_CUE.match(item):
            cell = f"never {item[cross.end() :]}"
        cells.append(cell)
    return "; ".join(cells)


def _plain(text: str) -> str:
    text = text[:MAX_TEXT_CHARACTERS].replace("**", "" if re.search(r"\*\*\w[^*/]*\*\*", text) else "**")
    is_east_asian = _EAST_ASIAN.search(text)
    for said, english in WORDINGS.items():
        if is_east_asian or said.isascii() or said.startswith(r"\b"):  # the others need that script, and are slow
            text = pattern(said, True).sub(english, text)
    text = _QUOTED.sub(lambda quoted: (quoted[1] or quoted[2]).replace(" ", HELD_SPACE), text)
    return re.sub(r"[^\S\n]+", " ", _NOISE.sub("", text)).strip()


def _parts(sentence: str) -> list[str]:
    sentence = re.sub(r"(?<=[^\s.])\.+$|(?<=\s\.)\.$|(?<=[\w\s)])[!?]+\s*$", "", sentence)
    listed = _LIST.sub(lambda found: found[0].rstrip(", ").replace(", ", " or ") + " ", sentence)
    return [part for cut in _BREAK.split(listed) if (part := re.sub(r"^[-*•] |^\d+[.)] |^[.!?]+ ", "", cut.strip()))]


def _read(part: str, before: str) -> Iterator[Clause]:
    if back := _POINTS_BACK.match(part.strip()):
        about = found.groupdict() if (found := _DONE.match(before) or _SUBJECT.match(before)) else {"thing": before}
        subject = about["thing"]
        if 0 < len(subject.split()) <= MAX_SUBJECT_WORDS and not any(says.search(subject) for _, says, _ in _CUES):
            yield Clause(Cue.ACT, f"{back['verb'] or about.get('verb') or 'use'} {subject}")
        return
    rest = part
    for cue, says, template in _CUES:
        if not (found := says.search(part)):
            continue
        lead, phrase, rest = part[: found.start()], found.expand(template), part[: found.start(1)]
        if cue == Cue.CONTRAST and (_NO_CONTRAST.search(rest[:-4]) or not (before or rest[:-4].strip())):
            return
        if re.match(r"(?i)don't|never", found[0]) and _DESCRIBES.search(lead) and not _PERSON.search(lead):
            return  # "the tests don't use Docker"
        if re.match(rf"(?i){_MUST_NOT}", found[0]) and not _PERSON.search(lead):
            phrase += f" in {lead}"  # "components must not import axios"
        elif _SETTING.match(lead):
            phrase += f" {lead}"
        if cue == Cue.ACT and found[0].lower().startswith("never") and " " not in phrase:
            cue = Cue.CONTRAST
        phrase, *more = _RUN_ON.split(_PREAMBLE.sub("", phrase), 1)
        yield Clause(cue, phrase)
        yield from (one for run_on in more for one in _read(run_on, phrase))
        rest = rest if cue == Cue.CONTRAST else lead
        break
    if wanted := _WANTED.search(re.sub(r"(?i) (?:not|never|instead|rather|over)\b.*", "", rest)):
        is_plain = wanted["a"] and not wanted["only"] and "only" not in rest.lower()
        yield Clause(Cue.WANTED if is_plain else Cue.ONLY, _RUN_ON.split(wanted[wanted.lastgroup or "a"])[0])


def _conditioned(clause: Clause, setting: str) -> Clause:
    phrase = f"{clause.phrase} {setting}" if setting and setting not in clause.phrase else clause.phrase
    phrase, asking = _ASKING.subn("", phrase.removesuffix(" from now on"))
    phrase, conditions = _CONDITION.subn("", phrase)
    return replace(clause, phrase=phrase.strip(), doubtful=bool(conditions), unless_asked=bool(asking))


def _tried(parts: list[str]) -> list[Clause]:
    """A dead end may also be its bare name: "Caching with Redis"."""
    found = next(filter(None, ([one for part in parts for one in cue.findall(part)] for cue in _TRIED)), parts[:1])
    named = (re.sub(r"(?i)^(\w+ing) (?:with|via|using|in) (.+)| and .*", lambda m: m[2] or "", one) for one in found)
    return [Clause(Cue.TRIED, phrase, doubtful=True) for phrase in named]
