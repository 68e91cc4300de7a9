"""Passwords, passphrases and keys as people say them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ck_extraction.redaction import values
from ck_extraction.redaction.patterns import (
    ANY_PASSWORD,
    ANY_TOKEN,
    ASSIGNED,
    FOREIGN_WORDS,
    IS,
    JUDGED_CHARACTERS,
    NAME_END,
    OF_WHAT,
    PASSWORD_WORDS,
    QUOTED,
    SPOKEN_VALUE,
    WORD,
    Rule,
    compiled,
)

REACH_CHARACTERS = 60  # how far a secret may stand from the word that hints at it

CLAUSE_END = r"(?=[.,;!)](?!\S)|[ \r]?$| and | for now| [-–—] )"
_GRAMMAR = (
    "a about after again all also always an and any are as at be because been before but by can characters do does each"
    " every for from has have i if in into is it its just like more must my never no not now of on once only or our per"
    " please should since so still than that the their then there this through to too until use very via was we what"
    " when where which while will with without you your"
)
_PLAIN_WORD = rf"(?!(?i:{_GRAMMAR.replace(' ', '|')})\b)[A-Za-z]{{2,15}}+(?![\w'’/-])"
PHRASE = rf"((?>{_PLAIN_WORD}(?: {_PLAIN_WORD}){{2,23}})(?: \d{{1,6}}\b)?)"

_FOREIGN_IS = "ist|lautet|est|es|é|è|är|er|on|to|je|jest|este|это|là|adalah"
_TOLD = rf"{NAME_END}(?:{OF_WHAT}{IS}|['’]s) {{1,3}}"
_LINK = rf"{OF_WHAT}(?:{IS}| ?:| =| [-–—→]| [-=]>)| (?:{_FOREIGN_IS}):?|['’]s|s are|[는은?]"
_SAID = rf"(?:{NAME_END}(?:{_LINK})|)[ \u00a0]{{1,3}}"
_PASSWORD = rf"(?i:pass(?:word|[ -]?phrase|code|wort)|{'|'.join(FOREIGN_WORDS)}|mot de passe)"
_PHRASE_NAME = r"(?i:pass(?:word|[ -]?phrase)|(?:seed|recovery|secret|backup) (?:phrase|words)|mnemonic(?: phrase)?)"
_SIGN_IN_WORDS = ("creds", "credential", "login", "log in", "signin", "sign in")
_LOGIN_WORDS = ("cred", "log", "sign", "account", "user", "auth", "ssh", "connect")
_ENTERS = r"\b(?:(?:log(?:ged|ging|s)?|sign(?:ed|ing|s)?)[ -]?(?:in|on)(?:to)?|auth(?:enticate)?|ssh|connect)\b"
_LOGIN = rf"(?i:\b(?:cred(?:s|entials?)|account|user(?:name)?)\b|{_ENTERS})"
_NO_PASSWORD = (  # after "log in as owner /" or "the credentials are id /": another role, or the name of a field
    r"(?i:(?:non-)?(?:admin|root|user)|guest|staff|owner|member|viewer|editor|manager|moderator|customer|client|seller"
    r"|teacher|student|e-?mail|secret|key)s?"
)
_ABOUT_PASSWORDS = (
    r"(?:tion|ment|er|or|ers|ors|ity|ness)$|^(?:policy|policies|prompt|fields|column|change|length|screen|dialog|header"
    r"|method|module|option|recovery|strength|string|update|variable|instead|scheme|service|endpoint|hashes|value)"
)
_NAME = r"[`\"'“‘]?[\w.@+\\-]{1,100}+[`\"'”’]?"
_USUAL_NAME = (
    r"(?:(?i:admin(?:istrator)?|root|postgres|sa|guest|demo|test|deploy|dev|qa|user|superuser|ubuntu|pi|elastic)"
    r"\w{0,8}|[\w.+-]{1,60}+@[\w-]{1,60}+\.[\w.]{2,40}+)"
)
_WORDS = rf"(?<![\w$/\\@.:=-])\*{{0,2}}(?=\w){WORD}"
_SENTENCE_END = r"[.?!;](?=\s+[A-Z])|\n|。"


@dataclass(frozen=True, slots=True)
class Near(Rule):
    """Each word that `accepts` agrees to, in the sentence of a hint that `pattern` finds and within reach of it."""

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for hint in compiled(self.pattern).finditer(text):
            start, end = max(0, hint.start() - REACH_CHARACTERS), hint.end() + REACH_CHARACTERS
            for stop in compiled(_SENTENCE_END).finditer(text, start, end):
                if stop.start() >= hint.end():
                    end = stop.start()
                    break
                start = stop.end()
            for first, last in words(text, start, end):
                if (last <= hint.start() or first >= hint.end()) and self.accepts(text[first:last]):
                    yield first, last


class Pairs(Rule):
    """A match of `pattern` shortly after a word about logging in."""

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for hint in compiled(_LOGIN).finditer(text):
            reach = hint.end() + REACH_CHARACTERS
            for pair in compiled(self.pattern).finditer(text, hint.end(), reach + JUDGED_CHARACTERS):
                if pair.start() < reach and pair.lastindex and self.accepts(pair[pair.lastindex]):
                    yield pair.span(pair.lastindex)


def words(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The words that begin in a range, without the quotes and punctuation around them."""
    for word in compiled(rf"(?a){_WORDS}").finditer(text, start, end + JUDGED_CHARACTERS):
        if word.start() >= end:
            return
        yield word.start(1), word.start(1) + len(word[1].removesuffix("**").removesuffix("?"))


def _is_paired_word(value: str) -> bool:
    return values.is_unusual(value) or (len(value) >= values.MIN_CHOSEN_CHARACTERS and values.is_chosen_word(value))


RULES: tuple[Rule, ...] = (
    # A name, then its value.
    Rule(PASSWORD_WORDS, rf"{ANY_PASSWORD}(?:{ASSIGNED}|{_SAID}|[是为為は] ?){SPOKEN_VALUE}", values.is_unusual),
    Rule((" pass", "pwd"), rf"(?i:\b(?:pwd|(?:the|my|and|with) pass)){_SAID}{SPOKEN_VALUE}", values.looks_chosen),
    Rule(("pass", "pwd"), rf"(?i:\b(?:pass|pwd)) ?[:=] ?{SPOKEN_VALUE}", values.looks_chosen),
    Rule(PASSWORD_WORDS, rf"{_PASSWORD}(?:{_TOLD}| (?:{_FOREIGN_IS}) ){QUOTED}", values.is_quoted_password),
    Rule(
        ("pass",),
        rf"(?i:(?:with|use|using|enter|type|and)(?: the)? pass(?:word|[ -]?phrase)) (?!`){QUOTED}",
        values.is_quoted_password,
    ),
    Rule(
        ("pass", "pw"),
        rf"(?m)(?i:pass(?:word|phrase|code)|\bpwd?){_TOLD}([A-Za-z][A-Za-z_-]{{3,80}}+){CLAUSE_END}",
        values.is_chosen_word,
    ),
    Rule(
        ("password",),
        rf"(?m)(?i:(?:with|using|use|enter|type) the password) ([a-z]{{6,30}}+)(?:{CLAUSE_END}| (?:for|on|to)\b)",
        lambda word: values.is_chosen_word(word) and not re.search(_ABOUT_PASSWORDS, word),
    ),
    Rule(
        ("pass", "phrase", "words", "mnemonic"),
        rf"{_PHRASE_NAME}(?:{_TOLD}|:\s{{1,3}}){PHRASE}",
        values.is_chosen_phrase,
    ),
    Rule(("phrase",), rf"(?i:(?:with|use|using|enter)(?: the)? pass[ -]?phrase) {PHRASE}", values.is_chosen_phrase),
    Rule(("phrase",), rf"(?i:pass[ -]?phrase) (?!`){QUOTED}", values.is_quoted_password),
    Rule(("phrase",), r"(?i:pass[ -]?phrase) ([A-Za-z]{2,15}+(?:-[A-Za-z]{2,15}+){2,11})\b", values.is_chosen_word),
    Rule(
        ("phrase", "words", "mnemonic", "seed"),
        rf"(?:{_PHRASE_NAME}|(?i:wallet seed))(?:{_TOLD}|:?\s{{1,3}})"
        rf"[\"'“‘`]?((?:[a-z]{{3,8}},? ){{11,23}}[a-z]{{3,8}})\b",
        lambda seed: not {"the", "and", "for", "are", "with"} & set(seed.split()),  # no wallet's word list has these
    ),
    Rule(("token", "key"), rf"{ANY_TOKEN}{_SAID}{SPOKEN_VALUE}", values.is_token),
    Rule(
        ("key",),
        rf"(?<![\w-])(?<!public )(?<!cache )(?i:key){OF_WHAT}(?:{IS}|:|['’]s) {SPOKEN_VALUE}",
        values.is_random,
    ),
    # As an error quotes one.
    Rule(
        ("token", "key", "secret", "credential"),
        rf"(?:{ANY_TOKEN}|(?i:secret)) (?i:(?:is |was |has )?(?:provided|given|supplied|received|rejected"
        rf"|revoked|expired|invalid|not (?:valid|found|recogni[sz]ed)))(?::| -)? {SPOKEN_VALUE}",
        values.is_token,
    ),
    # A value, then its name.
    Rule(
        ("password",),
        r"(?<!\S)[`\"']?([^\s`\"']{4,100}+)[`\"']? (?i:as|is) (?i:the|my|our|your|its) (?:\w{1,20} ){0,2}password"
        r"(?=[.,;!)]|\s*$| (?:for|of|to|on|and)\b)",
        values.is_unusual,
    ),
    # A user and a password.
    Rule(
        _SIGN_IN_WORDS,
        rf"(?i:(?:creds|credentials|login){OF_WHAT}(?: are| is|:)|(?:log ?|sign )in (?:as|with))"
        rf" {_NAME}(?::| / )(?!\d{{1,5}}\b){SPOKEN_VALUE}",
        values.is_unusual,
    ),
    Rule(
        (*_SIGN_IN_WORDS, "account"),
        rf"(?i:cred(?:s|entials)|(?:log ?|sign )in|account)\b[^\n.]{{0,40}}? `?{_USUAL_NAME}`? / {SPOKEN_VALUE}",
        _is_paired_word,
    ),
    Rule(
        ("cred", "log", "sign", "auth", "connect", "ssh"),
        rf"(?i:\bcred(?:s|entials){OF_WHAT}(?: are| is|:)|{_ENTERS}(?: [^\s,;]{{1,60}}+){{0,4}}? as)"
        rf" {_NAME} / (?!{_NO_PASSWORD}\b){SPOKEN_VALUE}(?!\S* /)",
        values.is_password,
    ),
    Pairs(
        _LOGIN_WORDS,
        rf"(?<![^ (])(?={_NAME}(?::| ?/ ?| \| |,? (?:with|and|using|pass) ){SPOKEN_VALUE})",
        values.looks_chosen,
    ),
    Rule(("/", ":"), rf"(?<![^\s(`\"'“‘]){_USUAL_NAME}`?(?::|/| / ){SPOKEN_VALUE}", values.looks_chosen),
    Rule(tuple("!@#$%&*"), rf"\b{_USUAL_NAME}`?(?:,| -| with| and|) {SPOKEN_VALUE}", values.looks_composed),
    Rule((" / ",), rf"(?<=[a-z\d`]) / {SPOKEN_VALUE}", values.looks_composed),
    Rule(
        tuple("!@#$%&*"),
        rf"(?<![^\s(`\"'“‘])(?=[A-Za-z0-9]{{1,30}}+[!@#$%&*]++[A-Za-z0-9]){WORD}",
        values.looks_composed,
    ),
    # Any other wording, in any language, where the value speaks for itself.
    Near(PASSWORD_WORDS, rf"(?!(?i:secret)){ANY_PASSWORD}(?![A-Z_])", values.looks_chosen),
    Near(
        (*_SIGN_IN_WORDS, "unlock", "decrypt", "auth ", "wifi", "wi-fi"),
        r"(?i:\b(?:creds|credentials|(?:unlock|decrypt)(?:s|ed)?|auth (?:string|code)|wi-?fi"
        r"|(?:log ?|sign )in(?:to)?\b[^\n.]{0,40}? (?:with|using))\b)",
        values.looks_chosen,
    ),
    Near(
        (
            "key",
            "token",
            "secret",
            "cred",
            "unauthori",
            "authentication",
            "密钥",
            "金鑰",
            "キー",
            "トークン",
            "ключ",
            "токен",
        ),
        r"(?i:(?<![a-z])(?<!public )(?<!cache )(?<!publishable )(?<!idempotency )(?<!site )"
        r"(?:(?:api)?key|token|secret|credential|unauthori[sz]ed|authentication failed)s?(?![a-z])"
        r"|密钥|金鑰|キー|トークン|ключ|токен)",
        values.looks_generated,
    ),
)
