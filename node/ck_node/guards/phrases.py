"""From a rule's words to its prohibitions. A phrase is read as an idiom, else as a place, else by the names in it.

A word that is not understood must be found in the call too, so a rule that is half understood matches less, never more.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ck_node.agents.programs import Act
from ck_node.guards import idioms
from ck_node.guards.calls import stems
from ck_node.guards.clauses import HELD_SPACE, Clause, Cue, clauses
from ck_node.guards.idioms import FAMILIES, IDIOMS, pattern
from ck_node.guards.places import places_in
from ck_node.guards.prohibitions import Limit, Prohibition
from ck_node.guards.targets import WRITING, Code, Known, Name, Place, Saying, Symbol, Target, Words
from ck_retrieval.terms import STOP_WORDS

MAX_COMMAND_WORDS = 6

_FILLER = frozenset(
    """a again all allowed altogether an annoying another any anything anyway anywhere app around at back blindly block
    blocks box branch branches by call calls classes cli client cmd code codebase command commands comment comments
    computer constantly crap crappy dependency dir direct directly directory dumb dumbass either else ever every
    everything everywhere extra file files flag flags folder function functions garbage hack hacks hand helpers here
    imports just keyword laptop left lib library line lines local locally machine macro macros manually me method
    methods module more my myself needlessly new nonsense now of option or our over own package period place plain
    project random randomly raw repeatedly repo repository script shit shitty silly single spam statement statements
    still straight stuff stupid syntax tag tags that the these thing things this those time times too tool trailer
    trailers type types ugly unnecessarily ur urself us useless utils whatsoever your yourself crate monorepo workspace
    """.split()  # noqa: SIM905
)
_USING = re.compile(
    r"(?:(?:directly|manually) )*(?:\w+ (?:(?:files?|things|stuff|everything|anything|code|it|packages|deps|the|my) )+"
    r"(?:with|using|via) |"
    r"(?:(?P<runs>run|running|runned|execut(?:e|ed|ing)|invok(?:e|ing)|do|doing|launch(?:ing)?)|us(?:e|ed|ing)"
    r"|call(?:ed|ing)?|import(?:ed|ing)?(?:(?: anything)? from)?|install(?:ed|ing)?|add(?:ed|ing)?"
    r"|(?:re)?introduc(?:e|ed|ing)|includ(?:e|ing)"
    r"|put(?:ting)?|writ(?:e|ing)|leav(?:e|ing)|pass(?:ing)?|slap(?:ping)?|sprinkl(?:e|ing)|spam(?:ming)?"
    r"|insert(?:ing)?"
    r"|stick(?:ing)?|throw(?:ing)? in|(?:pull|bring)(?:ing)? (?:in|back)|reach(?:ing)? for|(?:rely|depend)(?:ing)? on"
    r"|switch(?:ing)? to|suggest(?:ing)?|commit(?:t?ing)?(?= \w*[^\w\s])|ship(?:ping)?|append(?:ing)?|set(?:ting)?"
    r"|(?:wrap|litter|fill|pepper|clutter|pollut|cast|solv|fix)\w* (?:\w+ ){1,2}(?:in|with)|declar(?:e|ing)"
    r"|defin(?:e|ing)"
    r"|want|(?P<says>mention(?:ing)?|say(?:ing)?|referenc(?:e|ing))) )",
    re.IGNORECASE,
)
_TOUCHING = [
    (re.compile(rf"(?:(?:ever|just|manually|directly|hand)[ -])*(?:{verbs}) (.+)", re.IGNORECASE), acts, takes_a_word)
    for verbs, acts, takes_a_word in (
        (r"touch\w*|(?:mess|fiddl|tamper|screw)\w* (?:with|up)|go\w* (?:near|into)", WRITING, True),
        (r"edit\w*|modif\w+|overwrit\w+|(?:mak\w+ )?(?:any )?(?:changes|edits) (?:to|in|under)", WRITING, True),
        (
            r"chang\w+|updat\w+|alter\w*|rewrit\w+|re(?:format|generat|factor)\w*|patch\w*|writ\w+ (?:to|in|into)",
            WRITING,
            False,
        ),
        (r"delet\w+|remov\w+|rm|wip\w+", frozenset({Act.DELETE}), False),
        (r"renam\w+|mov\w+", frozenset({Act.MOVE}), False),
        (r"creat\w+|add\w*|mak\w+|generat\w+|writ\w+|put\w*", frozenset({Act.CREATE}), False),
        (r"read\w*|open\w*|look\w* (?:at|in|into)|cat|print\w*|access\w*", frozenset({Act.READ}), False),
        (r"commit\w*|stag\w+|check\w* in|git add|push\w*", frozenset({Act.COMMIT}), False),
    )
]
_PREPOSITION = re.compile(
    r"(?:^| )(for|in|inside|within|into|on|onto|to|from|under|against|when|with|without|via|through|across|as"
    r"|(?:except|outside|other than|apart from)(?: (?:in|for|of))?)(?= )",
    re.IGNORECASE,
)
_PURPOSE = re.compile(
    r"(?:make|get|fix|run|install|manage|bypass|silence|hide|shut|work|avoid|save|do|debug|throw|undo|solve|force|clean"
    r"|stage|resolve|discard|revert|start|skip|pass|handle|speed)\b",
    re.IGNORECASE,
)
_MESSAGE = re.compile(r"(?i)\b(?:commits?|committing|prs?|pull requests?)\b(?! hooks?)|\bgit (?:log|history)")
_CODE_LIKE = re.compile(r"[^\w\s'’/-]|_|[a-z][A-Z]")
_FOLDER = re.compile(r"(?i)\b(?:folder|dir|directory)\b")
_SLASHED = re.compile(r"[\w-]+(?:/[\w-]+)+")
_INSIDE = re.compile(
    r"^(?:the |any |new )*(?:anything|files?|code|stuff|things|(?:auto-?)?generated)"
    r"(?:(?: \w+)? (?:in|under|inside)| from| to| of) ",
    re.IGNORECASE,
)
_ADVISED = re.compile(r"(?i)(?:^|[.:;,] |\b(?:always|must|first|so) )(?:run|use|call) `([^`]+)`")
_OLD = "existing|old|already|applied|past|merged|committed|shipped"
_EXISTING = re.compile(rf"\b(?:{_OLD})\b|^migration", re.IGNORECASE)  # a migration is edited by adding another
_WHICHEVER = re.compile(
    rf"\b(?:{_OLD}|the|my|our|any|an?|new|more|extra|random|these|those|failing|by hand|manually|directly|yourself"
    r"|again|ever|nobody.*|no one.*|at all|everywhere)(?: |$)",
    re.IGNORECASE,
)


def prohibitions(text: str, kind: str = "hard_constraint") -> list[Prohibition]:
    read, is_rule = clauses(text, kind == "dead_end"), kind in ("hard_constraint", "soft_constraint", "danger_zone")
    wanted = {word.lower() for one in read if one.cue in (Cue.WANTED, Cue.ONLY) for word in _split(one.phrase)[:4]}
    forbidden = " ".join(one.phrase for one in read if one.cue not in (Cue.WANTED, Cue.ONLY)).lower()
    options = re.findall(r"(?<=--)\w[\w-]+|\b\w+(?:-\w+){2,}", text.lower())
    allowed = frozenset(one for one in [*options, *(wanted & {*idioms.PROGRAMS, "npx"})] if one not in forbidden)
    found = []
    for clause in read:
        is_wanted = clause.cue in (Cue.WANTED, Cue.ONLY)
        for one in _opposites(clause, wanted, is_rule) if is_wanted else _forbidden(clause):
            # "Call parse() instead of split()" is how people describe one change.
            passing = not is_rule and clause.cue == Cue.CONTRAST and isinstance(one.target, Code)
            asked = stems(" ".join(_meant(clause.phrase))) if clause.unless_asked else frozenset()
            found.append(replace(one, allowed=allowed, doubtful=clause.doubtful or passing, unless_asked=asked))
    return list(dict.fromkeys(found))


def zone(text: str, places: Sequence[str], symbols: Sequence[str]) -> list[Prohibition]:
    """A danger zone guards the places that it names. If it names none, it guards its symbols and what it forbids."""
    advised = _ADVISED.findall(text)
    commands = [one for one in re.findall(r"`([\w./-]+ [^`]{1,100})`", text) if one not in advised]
    symbols = [one for one in symbols if one not in advised]
    targets: list[Target] = [*map(Place, places), *map(Symbol, [*commands, *(() if places else symbols)])]
    return [*map(Prohibition, targets), *([] if places else prohibitions(text, "danger_zone"))]


def _split(phrase: str) -> list[str]:
    return phrase.replace(HELD_SPACE, " ").split()


def _meant(phrase: str) -> list[str]:
    return [word for word in phrase.split() if word.lower() not in _FILLER]


def _parted(phrase: str, about: str = "") -> tuple[list[str], tuple[Limit, ...]]:
    """The words of the thing, and what narrows it. What the thing is always `about` narrows nothing."""
    thing, *rest = _PREPOSITION.split(
        re.sub(r"(?i)\b(?:all over(?: the place)?|at all|by hand|by yourself)\b", "", phrase)
    )
    usual, limits = stems(about), []
    for preposition, tail in zip(map(str.lower, rest[::2]), rest[1::2], strict=True):
        said = " ".join(word for word in _split(tail) if word.lower() not in ("the", "my", "our", "a", "an", "your"))
        words = stems(" ".join(_meant(said))) - usual
        if _MESSAGE.search(said) and preposition in ("in", "to", "on", "into", "from", "when", "for", "with"):
            limits.append(Limit(preposition, said, is_message=True))
        elif (words or said[:1] in "-.") and not (preposition == "to" and _PURPOSE.match(said)):
            limits.append(Limit(preposition, said, words, places_in(said), idioms.kind_of_file(said)))
    return [word for word in _meant(thing) if not (usual and stems(word) and stems(word) <= usual)], tuple(limits)


def _opposites(clause: Clause, wanted: set[str], is_rule: bool) -> Iterator[Prohibition]:
    phrase = clause.phrase.replace(HELD_SPACE, " ")
    for idiom in IDIOMS:
        if idiom.wants and (found := pattern(rf"(?:{idiom.wants})(?!\w)", True).match(phrase)):
            yield Prohibition(Known(idiom), (), _parted(phrase[found.end() :], "test script python string commit")[1])
    name = "".join(_meant(phrase)[:1]).lower()
    if (family := FAMILIES.get(name)) and (family.manages or is_rule or clause.cue == Cue.ONLY or " " not in phrase):
        limits = _parted(phrase, f"{family.about} install dep deps dependency package manager management script")[1]
        for rival in sorted({*family.members.split()} - wanted):
            if family.manages or rival != "fetch":
                yield Prohibition(Name(rival, is_rival=family.manages), (), limits)


def _forbidden(clause: Clause) -> Iterator[Prohibition]:
    """Alternatives share the first one's verb, and the last one's object and limits."""
    start = using.end() if (using := _USING.match(clause.phrase)) else 0
    head = clause.phrase[:start] + _PREPOSITION.split(clause.phrase[start:], 1)[0]
    tail = re.sub(r"(?i) n?or ", " ", clause.phrase[len(head) :])
    first, *others = re.split(r"(?i) (?:n?or|and|/) |(?<=\bcommit)/", _SLASHED.sub(_alternatives, head))
    using, last = _USING.match(first), [first, *others][-1]
    verb = using[0] if using else f"{first.split(' ')[0]} " * (clause.cue == Cue.ACT and " " in first)
    shared = last.partition(" ")[2] if _as_places(last + tail) else ""
    for one in (first, *others):
        if shared and " " not in one and _is_verb(one):
            one = f"{one} {shared}"
        elif one != first and not _is_verb(one) and not (clause.cue == Cue.ACT and _as_idiom(Cue.ACT, one)):
            one = verb + one
        if one == first or clause.cue == Cue.ACT or one.lower() not in ("merge", "push", "commit"):
            yield from _one(clause.cue, one + tail)


def _alternatives(found: re.Match[str]) -> str:
    """Tools may be listed like a path: "npm/yarn"."""
    names = found[0].lower().split("/")
    return " or ".join(names) if {*names} <= {*idioms.PROGRAMS, *FAMILIES} else found[0]


def _is_verb(phrase: str) -> bool:
    return any(verbs.match(f"{phrase} x") for verbs in (_USING, *(verbs for verbs, _, _ in _TOUCHING)))


def _one(cue: Cue, phrase: str) -> list[Prohibition]:
    phrase = re.sub(r"(?i)^add(?:ing)? (.+) to git$", r"commit \1", phrase)
    example = re.fullmatch(r"(?i)(us\w+ )?.+ (?:like|such as) (\S+)", phrase)
    if example and (example[1] or cue == Cue.THING) and (_CODE_LIKE.search(example[2]) or example[2] in FAMILIES):
        phrase = f"use {example[2]}"
    using = _USING.match(phrase)
    rest = phrase[using.end() :] if using else phrase
    if found := _as_idiom(cue, phrase):
        return [found]
    places = _as_places(phrase)
    name = "".join(_meant(rest)[:1]).lower()
    words, limits = _parted(rest, FAMILIES[name].about if name in FAMILIES else "")
    words = words or [name] * (name in FAMILIES)  # "requests" is also what it is for
    if places or not words or len(words) > MAX_COMMAND_WORDS:
        return places
    if any(limit.is_message for limit in limits) and words[0][0] != "-" and (using or cue != Cue.ACT):
        return [Prohibition(Saying(" ".join(_split(" ".join(words)))), (), limits)]
    if using and using["says"]:
        return []
    is_meant = bool(using or re.search(r"(?i) (?:calls?|statements?)\b", phrase))
    is_meant |= cue == Cue.CONTRAST and " " not in phrase
    return [Prohibition(target, (), limits) for target in _as_named(words, cue, using, is_meant)]


def _as_idiom(cue: Cue, phrase: str) -> Prohibition | None:
    """Nothing but a verb of using, and words that mean nothing, may stand before it."""
    using, phrase = _USING.match(phrase), phrase.replace(HELD_SPACE, " ")
    starts, at = [0], using.end() if using else 0
    for word in phrase[at:].split(" ") if using or cue != Cue.ACT else ():
        starts.append(at)
        at += len(word) + 1
        if word.lower() not in _FILLER:
            break
    for idiom, says in idioms.sayings():
        for found in filter(None, (says.match(phrase, start) for start in dict.fromkeys(starts))):
            needs, limits = _parted(phrase[found.end() :], idiom.about)
            needs += filter(None, [found.groupdict().get("which")])
            if (idiom.is_verb and any(word[0] != "-" for word in needs)) or (idiom.needs_object and not needs):
                continue
            is_code = not (idiom.command or idiom.message or idiom.in_prose)  # "no console.log in commits"
            limits = tuple(one for one in limits if not (is_code and one.is_message))
            return Prohibition(Known(idiom), tuple(needs), limits)
    return None


def _as_places(phrase: str) -> list[Prohibition]:
    for verbs, acts, takes_a_word in _TOUCHING:
        if found := verbs.match(phrase):
            said, is_inside = _INSIDE.subn("", found[1].replace(HELD_SPACE, " "))
            thing = _PREPOSITION.split(said, 1)[0]
            if acts == WRITING and _EXISTING.search(thing) and "touch" not in phrase.lower():
                acts -= {Act.CREATE}
            is_marked = bool(is_inside or re.search(r"(?i)\b(?:folder|dir|directory|files?)\b", thing))
            limits = tuple(one for one in _parted(said, "git")[1] if not one.is_message)
            places = _places(_WHICHEVER.sub("", thing).strip(), acts, takes_a_word, is_marked)
            return [Prohibition(place, (), limits) for place in places]
    return []


def _places(name: str, acts: frozenset[Act], takes_a_word: bool, is_marked: bool) -> list[Place]:
    """A plain word is a place after "touch", or where it is marked as one. "The API" may be changed anywhere."""
    words = [word for word in _meant(name) if word.removesuffix(".js") not in FAMILIES or is_marked or takes_a_word]
    dotted = [word for word in words if re.match(r"\.\w", word) and acts != {Act.CREATE}]
    if len(words) == 1 and re.fullmatch(r"\.\w+", words[0]) and is_marked and not _FOLDER.search(name):
        return [Place(name, acts, idioms.kind_of_file(name) or rf"{re.escape(words[0])}$")]  # a suffix, or a dotfile
    if named := list(dict.fromkeys([*places_in(" ".join(words)), *dotted])):
        return [Place(place, acts) for place in named if len(words) - len(named) <= 1]
    word = words[0] if len(words) == 1 else ""
    if paths := idioms.kind_of_file(name) or idioms.kind_of_file(word) * (takes_a_word and not is_marked):
        return [Place(name, acts, paths)] * (paths != idioms.kind_of_file("application code"))  # nearly all there is
    if tool := re.fullmatch(r"([\w-]+) config\w*(?: files?)?", name.lower()):
        return [Place(name, acts, rf"(^|/)\.?{tool[1]}(\.config\.\w+|rc[\w.]*|\.(json|toml|ya?ml|ini|conf))$")]
    if word and word.lower() not in STOP_WORDS and (takes_a_word or is_marked or "_" in word):
        return [Place(word, acts, is_word=True, is_folder=bool(_FOLDER.search(name)))]
    return [Place("*", acts)] * (acts == {Act.DELETE} and name.lower() in ("anything", "files"))


def _as_named(words: list[str], cue: Cue, using: re.Match[str] | None, is_meant: bool) -> Iterator[Target]:
    """By the names that the rule itself gives. `is_meant` if they are plainly names, and no everyday words."""
    parts, first = _split(" ".join(words)), _split(words[0])[0].lower()
    is_code, has_option = any(map(_CODE_LIKE.search, words)), any(re.match(r"--?\w", part) for part in parts)
    if not using and cue == Cue.ACT:  # the first word is the verb
        first = next((verb for verb in idioms.OPERATIONS if stems(verb) == stems(first)), first)
        if not (
            has_option
            or first in idioms.PROGRAMS
            or (first in idioms.OPERATIONS and len(parts) > 1)
            or _CODE_LIKE.search(first)
        ):
            return
        parts[0] = first if first.isalpha() else parts[0]
    elif has_option and parts[1:] and first not in idioms.PROGRAMS and parts[1] in idioms.PROGRAMS and not using:
        parts = parts[1:]  # "no yolo rm -rf"
    is_run = bool(using and using["runs"])
    if len(parts) > 1 or has_option or is_run or re.search(r"\w:\w|\.(?:sh|py|ps1)$", first):
        yield Words(tuple(parts))
    if has_option or is_run:
        return
    name = (
        first[:-2] if first.endswith("js") and first[:-2] in FAMILIES else "-".join(parts).lower().removesuffix(".js")
    )
    if len(parts) <= 2 and re.fullmatch(r"@?[a-z][\w./-]*", name) and name not in STOP_WORDS - {"just"}:
        yield Name(name, is_meant or name not in idioms.ORDINARY, is_meant and not is_code)
    if is_code and (len(words) == 1 or any(mark in "".join(words) for mark in "(=")) and not first.endswith(".js"):
        yield Code(" ".join(parts))
