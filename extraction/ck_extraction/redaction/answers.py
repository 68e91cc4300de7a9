"""Secrets that only the turns around them give away: an answer to a question, and a repetition."""

import re
from collections.abc import Iterator, Sequence

from ck_extraction.redaction import values
from ck_extraction.redaction.homes import user_names, without_user_names
from ck_extraction.redaction.numbers import CODE_NAME
from ck_extraction.redaction.patterns import ANY_PASSWORD, FOREIGN_WORDS, JUDGED_CHARACTERS, SPOKEN_VALUE, compiled
from ck_extraction.redaction.prose import CLAUSE_END, PHRASE, words
from ck_extraction.redaction.scan import MARK, redact, taken_apart, without

QUESTION_CHARACTERS = 1500  # at the end of a turn, where a question that awaits an answer stands
PROMPT_CHARACTERS = 120  # the same for a bare `Password?`
ANSWER_CHARACTERS = 400  # at the start of the next
NEARBY_TURNS = 2  # how far a secret that is also an ordinary word or number is followed
MIN_REPEATED_CHARACTERS = 4
MAX_REPEATED = 2000  # distinct secrets, each of which costs a search of every turn

_SECRET = (
    rf"(?:{ANY_PASSWORD}|{CODE_NAME}|(?i:\b(?:pin|pwd|token|creds|credentials?|login|cv[vc]|iban"
    r"|(?:api|access|licen[cs]e|secret|signing|encryption|the|your)[ _-]?key|(?:recovery|backup) codes?"
    r"|(?:account|card|routing) number|(?:seed|recovery) phrase"
    r"|code(?= (?:from|sent|(?:that )?you (?:got|rec)|on your)))"
    r")|(?<=[A-Z]_)(?:KEY|TOKEN))"
)
# The secret itself is asked for, and not `the password policy` or `a token bucket`.
_ITSELF = (
    rf"{_SECRET}(?:s|['’]s value| value)?[`*\"']{{0,2}}(?=\s*(?:[?？.,:;!()—]|$)|\n| (?i:for|of|to|on|in|so|and|or|is"
    r"|do|did|does|should|shall|you|that|from|sent|here|again|please|pls|then|now|before|first|when|if|was|i|we)\b)"
)
_ASKS = (
    r"(?i:\b(?:what|whats|which|give|send|paste|provide|enter|type|tell|share|supply|need|needs|require[sd]?|remind"
    r"|have|got|know|remember|asks? for|asking for|prompt(?:s|ing)? for|waiting for)\b)"
)
_QUESTION = rf"{_ASKS}(?:[^.?!\n]|\.(?=\w)){{0,80}}?(?<![a-z]){_ITSELF}"
_PROMPT = rf"{_SECRET}(?:, | )?(?:\?|(?i:please|pls|is (?:needed|required))\b)|(?m:^(?:\w{{1,20}} )?{_SECRET}:\s*\Z)"
_FOREIGN_WORDS = (*FOREIGN_WORDS, "passwort", "mot de passe")
_FOREIGN_QUESTION = (
    rf"(?i:{'|'.join(_FOREIGN_WORDS)})[^.\n]{{0,60}}[?？]"
    r"|[请請][^。\n]{0,30}密[码碼]|パスワードを[^。\n]{0,20}ください"
)
_OPENING = (
    r"(?im)\A\W{0,3}?(?:(?:sure|ok(?:ay)?|yes|yeah|yep|oh|ah|sorry|right|hm+|i think|here you go|here it is)\b"
    r"[ ,.:!-]{0,3}){0,3}(?:(?:it|that|mine)(?:['’]?s| is| was| would be| should be)|they(?:['’]re| are)"
    r"|(?:just )?(?:use|try)|es ist|c['’]est|es|é|это)?(?: just| still| now)?[:是]?\s{0,3}(?:```\w{0,9}\n)?(?-i:"
)
_NUMBER = r"(\d(?:[ -]?\d){2,33})(?![\w%]|[.,]\d)"
_REPLIES = frozenset(
    """added already cancel commit continue done dunno forget great hello idk ignore later mine neither never nevermind
    next nope nothing okay please proceed push retry saved skip sorry stop sure thanks that them unchanged wait
    whatever yeah yours""".split()  # noqa: SIM905
)
_DEFAULTS = (
    "admin",
    "changeme",
    "example",
    "guest",
    "mysql",
    "password",
    "postgres",
    "redis",
    "root",
    "secret",
    "test",
)


def redact_dialogue(texts: Sequence[str]) -> list[str]:
    """Consecutive turns, each redacted and without users' names in paths. Earlier ones may be redacted already.

    A secret also goes where it answers the turn before, and where any turn repeats it.
    """
    cleaned: list[str] = []
    asked: list[bool] = []
    found: dict[str, list[int]] = {}
    for index, raw in enumerate(texts):
        text, secrets = taken_apart(raw)
        if spans := list(_given(text, cleaned[-1:], asked[-2:])):
            secrets += (text[start:end] for start, end in spans)
            text = without(text, spans)
        cleaned.append(text)
        asked.append(_asks(text))
        for form in sorted(set().union(*map(_forms, secrets))):
            found.setdefault(form, []).append(index)
    for secret, places in sorted(list(found.items())[:MAX_REPEATED], key=lambda item: -len(item[0])):
        everywhere = len(secret) >= values.MIN_CHOSEN_CHARACTERS and (values.is_unusual(secret) or " " in secret)
        for index, text in enumerate(cleaned):
            if secret in text and (everywhere or any(abs(index - at) <= NEARBY_TURNS for at in places)):
                bare = rf"(?<![A-Za-z0-9\[]){re.escape(secret)}(?![A-Za-z0-9])|(?<=-p|\\n){re.escape(secret)}\b"
                cleaned[index] = redact(re.sub(bare, MARK, text))
    names = set().union(*map(user_names, cleaned))
    return [without_user_names(text, names) for text in cleaned]


def _asks(text: str) -> bool:
    end = text[-QUESTION_CHARACTERS:]
    if any(map(end.lower().__contains__, _FOREIGN_WORDS)) and compiled(_FOREIGN_QUESTION).search(end):
        return True
    return bool(compiled(_QUESTION).search(end) or compiled(_PROMPT).search(end[-PROMPT_CHARACTERS:]))


def _given(text: str, before: list[str], asked: list[bool]) -> Iterator[tuple[int, int]]:
    if any(asked):  # a remark such as "one moment" may stand between a question and its answer
        yield from _answer(text, plain=asked[-1])
    # A turn that was redacted earlier no longer says which secret its reply might repeat.
    if before and (asked[-1] or (MARK in before[-1] and len(before[-1]) <= ANSWER_CHARACTERS)):
        for start, end in words(text, 0, ANSWER_CHARACTERS):
            if values.looks_chosen(text[start:end]) or values.looks_generated(text[start:end]):
                yield start, end


def _answer(text: str, plain: bool) -> Iterator[tuple[int, int]]:
    """The value with which a reply opens. With `plain`, it may be made of ordinary words."""
    for pattern, accepts in (
        (rf"[`\"'“‘]?{_NUMBER}[`\"'”’]?(?:{CLAUSE_END}| (?:for|on|but|from|i think)\b)", bool),
        (SPOKEN_VALUE, lambda value: values.is_unusual(value) and (_is_secret(value) or _alone(text, value))),
        (rf"[\w.@+-]{{1,100}}+(?: / |:|/| and ){SPOKEN_VALUE}", values.looks_chosen),
        (rf"{SPOKEN_VALUE}{CLAUSE_END}", lambda value: plain and _is_plain_answer(value)),
        (rf"{PHRASE}{CLAUSE_END}", lambda value: plain and value.islower() and _is_plain_answer(value)),
    ):
        match = compiled(f"{_OPENING}{pattern})").match(text[: ANSWER_CHARACTERS + 4 * JUDGED_CHARACTERS])
        if match and match.lastindex and accepts(match[match.lastindex]):
            yield match.span(match.lastindex)


def _alone(text: str, value: str) -> bool:
    if "=" in value.rstrip("="):
        return False
    return bool(compiled(f"(?m)[`\"'”’]?{CLAUSE_END}").match(text, text.find(value) + len(value)))


def _is_secret(value: str) -> bool:
    return values.looks_chosen(value) or (len(value) >= values.MIN_RANDOM_CHARACTERS and values.is_token(value))


def _is_plain_answer(value: str) -> bool:
    if not re.fullmatch(r"[^\W\d_][\w -]{3,}!?", value) or value.lower().strip("!").split()[0] in _REPLIES:
        return False
    return values.is_chosen_phrase(value) if " " in value else values.is_chosen_word(value.strip("!"))


def _forms(secret: str) -> set[str]:
    """How another turn might repeat it."""
    if secret.lower().startswith("<private"):
        inside = (secret[start:end] for start, end in words(secret, 0, len(secret)))
        return {word for word in inside if _is_secret(word) or (word.isdigit() and len(word) > MIN_REPEATED_CHARACTERS)}
    forms = {secret, secret.rstrip("!?*")}
    if re.fullmatch(r"[\d -]+", secret):
        forms.add(re.sub(r"\D", "", secret))
    return {form for form in forms if len(form) >= MIN_REPEATED_CHARACTERS and form.lower() not in _DEFAULTS}
