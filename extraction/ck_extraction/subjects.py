"""Says what a thought is about, where its own words do not, and drops the chatter that it opens with."""

import re
from collections.abc import Iterator, Sequence

from ck_extraction.context import EARLIER_PROMPTS
from ck_extraction.mentions import mentions
from ck_extraction.salience import RULES, THRESHOLD, Verdict
from ck_extraction.script import Said
from ck_extraction.topics import CLEAR_WORDS, particular, particularity
from ck_extraction.wording import length, stems

ABOUT = " (re: "
LONGEST_SUBJECT_WORDS = 15
LONGEST_SUBJECT_CHARS = 80
ROOMY_CHARS = 400  # a longer thought gets no subject
LOOK_BACK_SENTENCES = 120
SUBJECT_WORDS = 2  # particular ones. A heading with fewer seldom names what anyone would ask about
NEIGHBOURS = 5  # sentences, either way, that show which request is being answered
PROMPT_SENTENCES = 12  # a request is made in the first so many
LEAST_FIT = 0.21

_NUMBERING = re.compile(
    r"^(?:[^\w`.@/(\"“]+|\d+[a-z]?[.)] |(?:plan|(?:step|phase|part|task|fix|issue|bug|finding) #?\w{1,3}) ?[:.—–-] )+",
    re.I,
)
_ASIDE = re.compile(r" ?[(（][^()（）]*[)）]$")
_REFERS = re.compile(
    r"(?:the |one |another |both )?(?:\w+ ){0,2}?"
    r"(?:issue|problem|bug|fix|cause|culprit|reason|rationale|solution|workaround|difference|catch|result|decision"
    r"|recommendation|trade-?off|change|error|failure)s?(?: ?[:—–]| (?:is|was|here)\b)"
    r"|(?:it|this|that|these|those|they|both|now|instead)\b|根本原因|根因|原因|问题|問題|修法|修复|修正|解法|这|這|원인",
    re.I,
)
_KNOWN = re.compile(r"(?:[Tt]he|All) [a-z]")
_INTERJECTION = r"ok(?:ay)?|hmm+|ugh|oh|ah|well|alright|btw|好的|嗯"
_USERS_CHATTER = re.compile(
    rf"(?:(?:{_INTERJECTION}|(?:ok(?:ay)? )?now|(?:first|second|third|last|final)ly|note)(?:[,.!:]+ |，))+", re.I
)
_ASKING = re.compile(
    r"(?:(?:ok(?:ay)?|now|so|also|then|next),? )*(?:(?:please|let['’]?s|(?:can|could|would) (?:you|we)|help me"
    r"|(?:i|we)(?: want| need| would like|['’]d like)(?: you)? to),? |[请請]|[帮幫]我)+",
    re.I,
)
_TALK = re.compile(r"\b(?:i|me|my|you|your|we|let['’]s|here|two|three|four|five|few|some|following)\b|[我你幾几]", re.I)
# In a language that this does not know, every preference counts as standing.
_STANDING = re.compile(
    r"\b(?:always|never|ever\w*|dont|do not|stop|avoid|only|prefer|from now|in general)\b|n['’]t\b|^no |[^\x00-\x7f’]",
    re.I,
)
_LONG_PATH = re.compile(r"(?<![\w:/.@-])@?[\w.~-]*/(?:[\w.@()\[\]-]*/)+[\w.-]*", re.ASCII)
_ANY_FOLDER = re.compile(r"(?:index|page|layout|route|main|mod|lib|utils?|types|__init__|README|SKILL)\.\w+|[(\[].*")
_CLAUSE_END = re.compile(r"[,;:] | [—–-] |[，；：]")
_GAP = re.compile(r" |(?=[\u3040-\u9fff])")
_ATTACHED = re.compile(r"\[Image #\d+\] ?|https?://")
_AGENTS_CHATTER = re.compile(
    rf"(?:(?:{_INTERJECTION}|(?:good|great|fair|nice) (?:catch|question|point|call|news|idea|instinct)|done|perfect"
    r"|you(?:'re|’re| are) (?:\w+ly )?right|(?:i )?found (?:it|the \w+)"
    r"|(?:now )?i (?:see|understand)(?: the \w+| it)?(?: now)?"
    r"|got it|understood|exactly|right|agreed|confirmed|interesting|great|good|honestly|sorry"
    r"|in short|bottom line|tl;dr|net"
    r"|short answer|(?:one|a|quick) (?:more )?(?:thing|note)(?: to (?:note|flag|know)| worth \w+)?|heads.up|note|fyi"
    r"|找到了|找到问题了|找到問題了|没错|沒錯)(?:[,.!:]+ | ?[—–] ?| - |[，！：])|[✅✓✔⚠️❌🔴🟡🟢] ?"
    r"|\d\d?\. |(?:phase|step) \d\d? [—–] )+",
    re.I,
)


def trimmed(text: str, by_user: bool) -> str:
    chatter = (_USERS_CHATTER if by_user else _AGENTS_CHATTER).match(text)
    return text[chatter.end() :] if chatter else text


def with_subject(
    script: Sequence[Said], verdicts: Sequence[Verdict], at: int, text: str, kind: str
) -> tuple[str, list[int]]:
    """`text`, which starts at sentence `at`, with its subject, and the sentences that gave that.

    A standing rule that the user typed is left as it is: a subject would narrow what was meant for the whole project.
    """
    said, cited = script[at], []
    if said.speaker == "user" and kind in RULES and (kind == "hard_constraint" or _STANDING.search(text)):
        return text, []
    refers = bool(_REFERS.match(text))
    # However many words it has, an item leans on its list, and "the zoom effect" on what was being built.
    leans = (said.sentence.form in ("item", "row") or bool(_KNOWN.match(text))) and not mentions(text)[0]
    if len(text) > ROOMY_CHARS or (particularity(text) >= 2 * CLEAR_WORDS and not refers and not leans):
        return text, []
    for i in _above(script, at):
        if label := _label(script[i]):
            if _adds(label, text):
                text, refers, leans, cited = f"{label}: {text}", False, False, [i]
            break
    enough = CLEAR_WORDS - 1 if any(mentions(text)) else 2 * CLEAR_WORDS
    if not refers and not leans and particularity(text) >= enough:
        return text, cited
    matter = _matter(script, verdicts, at, text)
    if matter and _adds(matter[0], text):
        return f"{text}{ABOUT}{matter[0]})", [*cited, matter[1]]
    return text, cited


def without_subject(text: str) -> str:
    """Less the request or title that was added to it, whose words are no part of what it says."""
    return text.partition(ABOUT)[0] if text.endswith(")") else text


def as_compared(one: str, other: str) -> tuple[str, str]:
    """Two texts keep their added subjects only where each has its own, which may be all that tells them apart."""
    own = without_subject(one), without_subject(other)
    subjects = one.removeprefix(own[0]), other.removeprefix(own[1])
    return (one, other) if all(subjects) and subjects[0] != subjects[1] else own


def _adds(subject: str, text: str) -> bool:
    named = particular(subject)
    return 2 * len(named & stems(text)) <= len(named)


def _matter(script: Sequence[Said], verdicts: Sequence[Verdict], at: int, text: str) -> tuple[str, int] | None:
    """The work under way: of the latest prompts' titles and requests, the one that best fits the words around `at`."""
    here = script[at]
    around = script[max(0, at - NEIGHBOURS) : at + NEIGHBOURS]
    own = stems(text)
    near = stems(" ".join(said.text for said in around if not said.by_user and said.exchange <= here.exchange))
    best, most = None, LEAST_FIT
    for age, prompt in enumerate(_prompts(script, at)):
        offered = [(subject, i) for i in prompt if i < at and (subject := _request(script[i], verdicts[i]))]
        for rank, (subject, i) in enumerate(offered):
            named, said = particular(subject), script[i]
            shared = len(named & own) + len(named & near)
            names_work = said.sentence.form == "heading" or bool(mentions(subject)[0])
            carried_on = not stems(subject).isdisjoint(own | near) if names_work else shared
            if subject in text or (age and not carried_on and (here.by_user or not names_work)):
                continue  # the talk may have turned to something else
            fit = shared / (len(named) + 2) - 0.05 * rank
            if said.sentence.form == "heading":
                fit += 1 - 0.2 * age
            elif names_work:
                fit += 0.55 - 0.07 * age
            elif not rank and (said.exchange <= 1 or _ASKING.match(_words(said))):
                fit += 0.55 - 0.11 * age
            else:  # a remark, which seldom says what the work is
                fit -= 0.3 * age + 0.1 * said.turn.midway
            if fit > most:
                best, most = (subject, i), fit
    return best


def _prompts(script: Sequence[Said], at: int) -> Iterator[range]:
    """Where the latest prompts, newest first, and then the first of all make their request. A plan has its title."""
    here = script[at]
    starts = [i for i in range(at, -1, -1) if not script[i].index and script[i].by_user and not script[i].turn.chosen]
    for start in dict.fromkeys([*starts[: 1 + EARLIER_PROMPTS], *starts[-1:]]):
        turn = script[start].turn
        if not turn.private or turn is here.turn:
            opening = [i for i in range(start, min(len(script), start + PROMPT_SENTENCES)) if script[i].turn is turn]
            title = next((i for i in opening[:2] if script[i].sentence.form == "heading"), None)
            yield range(start, opening[-1] + 1) if title is None else range(title, title + 1)


def _request(said: Said, verdict: Verdict) -> str:
    """Its first clauses, less the words that only ask.

    A sentence that is a memory itself lends only its file, since its words would live on after it was replaced.
    """
    words = _words(said)
    if verdict.salience >= THRESHOLD and said.sentence.form != "heading":
        return next(iter(mentions(words)[0]), "")
    words = words[asking.end() :] if (asking := _ASKING.match(words)) else words
    ends = [len(words), *reversed([end.start() for end in _CLAUSE_END.finditer(words)])]
    clipped = next((words[:end] for end in ends if _is_short(words[:end])), "")
    if not _is_specific(clipped) and not _is_short(words):
        cuts = (words[: gap.start()] for gap in reversed([*_GAP.finditer(words, 0, LONGEST_SUBJECT_CHARS)]))
        clipped = next((cut.rstrip() + "…" for cut in cuts if _is_short(cut)), "")
    refers = said.sentence.form != "heading" and _REFERS.match(clipped)
    return clipped if _is_specific(clipped) and not refers else ""


def _label(said: Said) -> str:
    """A heading's or a lead-in's words if they name something, or else the file that it speaks of."""
    words = _words(said)
    if not _is_short(words):
        words = _ASIDE.sub("", words)
    if _is_short(words) and not _TALK.search(words):
        return words if _is_specific(words) else ""
    files, symbols = mentions(words)
    return next(iter(files or symbols), "")


def _words(said: Said) -> str:
    words = _NUMBERING.sub("", trimmed(_ATTACHED.sub("", _LONG_PATH.sub(_short_path, said.line.text)), said.by_user))
    return words.rstrip(":：.。\\ ")


def _short_path(path: re.Match[str]) -> str:
    """Its last name, with as many folders as it takes to tell it from others."""
    names = path[0].rstrip("/").split("/")
    first = next((i for i in range(len(names) - 1, 0, -1) if not _ANY_FOLDER.fullmatch(names[i])), 0)
    return "/".join(names[first:])


def _is_short(words: str) -> bool:
    return len(words) <= LONGEST_SUBJECT_CHARS and length(words) <= LONGEST_SUBJECT_WORDS


def _is_specific(words: str) -> bool:
    return particularity(words) >= SUBJECT_WORDS or any(mentions(words))


def _above(script: Sequence[Said], at: int) -> Iterator[int]:
    """What a sentence stands under in its turn, nearest first: a bold lead, an outer item, a lead-in, headings."""
    depth, listed, rank = _indent(script[at]), script[at].sentence.form in ("item", "row"), 8
    on_its_line = not script[at].sentence.opens_line or script[at].sentence.runs_on
    if script[at].sentence.form == "heading":
        rank = _rank(script[at])
    for i in range(at - 1, at - 1 - min(script[at].index, LOOK_BACK_SENTENCES), -1):
        said, sentence = script[i], script[i].sentence
        if sentence.form == "heading":
            if _rank(said) < rank:
                yield i
            rank, listed = min(rank, _rank(said)), False
        elif sentence.runs_on:
            continue
        elif on_its_line:
            on_its_line = not sentence.opens_line
            if sentence.opens_line:
                depth, listed = _indent(said), sentence.form in ("item", "row")
                if sentence.form == "item" or said.written.startswith("**"):
                    yield i
        elif listed and sentence.form == "item" and sentence.opens_line and _indent(said) < depth:
            depth = _indent(said)
            yield i
        elif listed and sentence.form == "prose":
            listed = False
            if said.line.text.endswith((":", "：")):
                yield i


def _margin(said: Said) -> str:
    """What stands before it on its line, or the last of that."""
    start = said.sentence.start
    return said.turn.text[max(0, start - 20) : start].rpartition("\n")[2]


def _indent(said: Said) -> int:
    return len(_margin(said)) - len(_margin(said).lstrip())


def _rank(heading: Said) -> int:
    return _margin(heading).count("#") or 7  # a bold line is below every heading
