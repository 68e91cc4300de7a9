"""What counts as a secret.

Every pattern runs in linear time: it starts at a literal or at the edge of a word, and each repetition is bounded,
or possessive with nothing after it that can fail.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from ck_extraction.redaction import values

JUDGED_CHARACTERS = 200  # of a value, so that judging one costs a bounded time

_compiled = cache(re.compile)


@dataclass(frozen=True, slots=True)
class Rule:
    """The secret is the last group of `pattern` that matched, or else the whole match, if `accepts` agrees."""

    keywords: tuple[str, ...]  # in lower case; a text without any of them cannot match
    pattern: str
    accepts: Callable[[str], bool] = bool

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for match in _compiled(self.pattern).finditer(text):
            if self.accepts(match[match.lastindex or 0][:JUDGED_CHARACTERS]):
                yield match.span(match.lastindex or 0)


class PrivateSpans(Rule):
    """`<private>` spans, which may nest. One left open runs to the end."""

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        depth = start = 0
        for tag in _compiled(self.pattern).finditer(text):
            if not tag[1]:
                if not depth and text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]:
                    continue  # the tag is being talked about
                start = start if depth else tag.start()
                depth += 1
            elif depth:
                depth -= 1
                if not depth:
                    yield start, tag.end()
        if depth:
            yield start, len(text)


def _prefixed(prefixes: str, least: int, characters: str = r"[\w-]") -> Rule:
    names = prefixes.split()
    pattern = rf"(?a)(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:{'|'.join(map(re.escape, names))}){characters}{{{least},}}+"
    return Rule(tuple(name.lower() for name in names), pattern, values.is_key)


_FOREIGN_WORDS = ("kennwort", "contraseña", "senha", "пароль", "密码", "密碼", "パスワード", "비밀번호")
_PASSWORD_WORDS = ("pass", "pw", "secret", *_FOREIGN_WORDS)
# Which of several it is, as in `DB_PASSWORD_STAGING`. Other endings name something else: `PASSWORD_FILE`.
_WHICH = r"(?:_?(?:\d|prod(?:uction)?|dev|test|staging|live|local|old|new))?"
_PASSWORD = (
    r"(?:pass(?:word|wd|phrase|code|wort)|(?<=[_.-])(?:pass|pwd)|(?<=;)pwd|\bpwd(?=:)|\bpw|requirepass|mot de passe"
    rf"|secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?|{'|'.join(_FOREIGN_WORDS)}){_WHICH}"
)
_TOKEN_WORDS = ("token", "key", "credential", "auth", "cookie", "_pat", "_salt")
_TOKEN_NAME = (
    r"(?:token|credentials?|auth|cookie|(?:api|access|account|admin|app|auth|client|deploy|encryption|licen[cs]e"
    r"|master|private|secret|service|signing|subscription)[ _-]?key(?:-data)?)"
)
_ANY_PASSWORD = rf"(?i:{_PASSWORD})"
_ANY_TOKEN = rf"(?:(?i:{_TOKEN_NAME})|(?<=[A-Z]_)(?:KEY|PAT|SALT))(?i:{_WHICH})"
_NAME_END = r"""(?:\\?["'`]\]?|\*\*)?"""
_ASSIGNED = rf"{_NAME_END}(?:: ?\w{{1,12}} (?==))?[ \t]{{0,40}}(?:=>|:=|[:=：＝]|%3D)(?:\*\*(?= ))?[ \t]{{0,40}}"
_QUOTED = (
    r"""(?:"((?>(?:[^"\\\n]++|\\.)+))"|'([^'\n]++)'|`([^`\n]++)`"""
    r"""|\\"([^"\\\n]++)\\"|“([^”\n]{1,500}+)”)"""
)
# Up to white space, without the punctuation of the sentence or the code around it.
# Repeated groups are atomic, never possessive: before Python 3.11.5 a possessive group could match too much.
_BARE = r"""((?>(?:[^\s"'`.,;:)}\]&，。]|[.,:)}\]]{1,3}+(?=[^\s"'`.,;，。])|[;&](?![\w ]{1,30}=|[\s&]|$))+))"""
_SHORT_BARE = _BARE.removesuffix("+))") + "{1,100}))"  # for where something must follow
_CLAUSE_END = r"(?=[.,;!)](?!\S)|[ \r]?$| and | for now)"
# The words between the name and the value, as in `the password for the staging database is`.
_OF_WHAT = r"(?: (?i:for|of|to|on|in|at|i|we|you)(?: [^\s,;]{1,60}+){1,5}?)?"
_IS = r" (?i:is|was|(?:will|should) be|(?:is |was |has been )?(?:set|changed|reset|rotated) to)(?: now| still| just)?:?"
_TOLD = rf"{_NAME_END}{_OF_WHAT}{_IS} "
_SAID = rf"(?:{_NAME_END}(?:{_OF_WHAT}(?:{_IS}|:| =)| to| ist| lautet| est| es|'s| -|s are|[는은])|) "
_VALUE = rf"(?:{_QUOTED}|\*{{0,2}}{_BARE})"
# Between a name and its value where they are no assignment: two arguments, two fields, two cells or two lines.
_BESIDE = (
    r"""(?:["']?,?\s{1,40}["']?value["']?(?:: ?|=)|["'], ?(?=["'])|\((?=["'])|`? {0,40}\| {1,40}| --body """
    r"|(?: is)?:(?:\*\*)?[ \r]{0,9}\n\s{0,9}(?:```\w{0,9}\r?\n)?(?=[^\s:=]{1,200}\r?(?:\n|$)))"
)
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_KEY_LINE = (
    r"(?>(?:\s|\\[nr]|[\"'>,]){0,40})"
    r"(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+)"
)

RULES: tuple[Rule, ...] = (
    PrivateSpans(("<private",), r"(?i)<(/?)private(?: [^<>\n]{0,100})?>"),
    # A private key up to its last line, or as far as it looks like one if that is missing.
    Rule(
        ("private key",),
        rf"-{{4,5}} ?BEGIN {_KEY_LABEL}(?:(?>(?:[^-]++|-(?!---))*)-{{4,5}} ?END {_KEY_LABEL}|(?>(?:{_KEY_LINE})+))",
    ),
    Rule(("private-lines",), rf"Private-Lines: \d{{1,3}}((?>(?:{_KEY_LINE})+))"),
    # Keys that their issuers mark with a prefix.
    _prefixed("sk- xai- pplx- nvapi- tvly- glpat- xoxb- xoxp- xoxa- xoxs- xapp- tskey- AGE-SECRET-KEY-", 20),
    _prefixed("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ sk_live_ sk_test_ rk_live_ rk_test_ whsec_ GOCSPX-", 16),
    _prefixed("hf_ npm_ gsk_ r8_ sbp_ ntn_ shpat_ lin_api_ dop_v1_", 28, "[A-Za-z0-9]"),
    _prefixed("AIza ya29. hvs. dckr_pat_ pypi-Ag sntrys_ glsa_", 24),
    Rule(("akia", "asia"), r"(?<![A-Z0-9])A[KS]IA[A-Z0-9]{16}(?![A-Z0-9])"),
    Rule(
        ("akia", "asia"), r"A[KS]IA[A-Z0-9]{16}(?s:.{0,100}?)(?<![\w/+])([A-Za-z0-9/+]{40})(?![\w/+])", values.is_base64
    ),
    Rule(("eyj",), r"(?a)(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]++){0,3}"),
    Rule((":aa",), r"(?a)(?<!\d)\d{8,10}:AA[\w-]{33,}+"),  # a Telegram bot's
    Rule(("hooks.slack.com",), r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,}+)"),
    Rule(("/api/webhooks/",), r"/api/webhooks/\d{1,30}/([\w-]{30,}+)"),
    # Places that only hold secrets.
    Rule(
        ("://",),
        r"://[^\s:/@\[]{0,100}+:(?!\d{1,5}(?:[/?#]|[,;\"']))([^\s\"'`]{1,200})@(?=[\w\[$<{])",
        values.is_literal,
    ),
    Rule(("://",), r"://([\w-]{20,200}+)@", values.is_token),
    Rule(
        ("sig=", "signature=", "key="), r"(?i)[?&](?:sig|(?:x-\w{1,8}-)?signature|key)=([\w%+/=-]++)", values.is_token
    ),
    Rule(("bearer ",), r"(?i)bearer ([\w.~+/=-]++)", values.is_token),
    Rule(
        ("authorization",),
        rf"(?i)authorization{_ASSIGNED}[\"']?(?:basic|token|bot) ([\w.+/=-]{{8,}}+)",
        values.is_password,
    ),
    Rule(
        ("curl ",), r"curl [^\n]{0,300}?(?<= )(?:-u ?|--user[ =])[\"']?[^\s:]{0,100}+:([^\s\"'`]++)", values.is_literal
    ),
    Rule(
        ("mysql", "mariadb"),
        rf"(?:mysql|mariadb)\w{{0,5}} [^\n]{{0,200}}?(?<= )-p(?:{_QUOTED}|{_BARE})",
        values.is_literal,
    ),
    Rule(
        ("sshpass", "docker login", "redis-cli"),
        rf"(?:(?:sshpass|docker login)[^\n]{{0,100}}? -p|redis-cli[^\n]{{0,100}}? -a) (?:{_QUOTED}|{_BARE})",
        values.is_literal,
    ),
    Rule(
        ("identified by", "password '"),
        r"(?:(?i:identified by|with password)|PASSWORD) '([^'\n]{1,200}+)'",
        values.is_literal,
    ),
    Rule(
        ("mongo", "sqlcmd", "vault login", "pass:"),
        rf"(?:(?:mongo\w{{0,7}}|sqlcmd) [^\n]{{0,200}}?(?<= )-[pP] |vault login |-pass(?:in|out)? pass:){_VALUE}",
        values.is_unusual,
    ),
    Rule(("@tcp(", "@unix("), r"(?<=\w):([^\s:\"'`]{1,200})@(?:tcp|unix)\(", values.is_literal),
    Rule(("jdbc:oracle",), r"jdbc:oracle:\w{1,8}:\w{1,100}/([^\s@]{1,200}+)@", values.is_literal),
    Rule(("auth",), rf"""(?i:auth)=?\(["'][^"'\n]{{1,100}}+["'], ?{_QUOTED}\)""", values.is_quoted_password),
    Rule(
        ("cookie:",),
        r"(?i)cookie: ([\w.-]{1,100}+=[^\s;\"'`]++(?>(?:; [\w.-]{1,100}+=[^\s;\"'`]++)+))",
        values.has_token,
    ),
    Rule(("</pass", "</secret"), r"(?i)<(?:password|secret)>([^<\n]{1,200}+)</", values.is_literal),
    # Assignments, in code, settings and command lines.
    Rule(
        ("pass", "secret", "token", "key"),
        rf"(?:PASSWORD|SECRET|TOKEN|API_?KEY)=(?:{_QUOTED}|{_BARE})",
        values.is_setting,
    ),
    Rule(_PASSWORD_WORDS, rf"{_ANY_PASSWORD}{_ASSIGNED}{_QUOTED}", values.is_quoted_password),
    Rule(_PASSWORD_WORDS, rf"{_ANY_PASSWORD}=(?!=){_BARE}", values.is_password),
    Rule(
        _PASSWORD_WORDS,
        rf"(?m){_ANY_PASSWORD}{_ASSIGNED}(?!=){_SHORT_BARE}(?=[,;.]?[ \t\r]{{0,40}}(?:$|#)|, )",
        values.is_password,
    ),
    Rule(_TOKEN_WORDS, rf"{_ANY_TOKEN}{_ASSIGNED}(?:{_QUOTED}|{_BARE})", values.is_token),
    Rule(_PASSWORD_WORDS, rf"{_ANY_PASSWORD}{_BESIDE}{_VALUE}", values.is_unusual),
    Rule(_TOKEN_WORDS, rf"{_ANY_TOKEN}{_BESIDE}{_VALUE}", values.is_random),
    # Prose.
    Rule(
        _PASSWORD_WORDS,
        rf"{_ANY_PASSWORD}(?:{_ASSIGNED}|{_SAID}|是|为|は){_VALUE}",
        values.is_unusual,
    ),
    Rule(("pass",), rf"(?i:pass(?:word|phrase|code)){_TOLD}{_QUOTED}", values.is_quoted_password),
    Rule(
        ("pass",),
        rf"(?m)(?i:pass(?:word|phrase|code)){_TOLD}([A-Za-z][A-Za-z_-]{{3,80}}+){_CLAUSE_END}",
        values.is_chosen_word,
    ),
    Rule(("token", "key"), rf"{_ANY_TOKEN}{_SAID}{_VALUE}", values.is_token),
    Rule(("key",), rf"(?<![\w-])(?<!public )(?<!cache )(?i:key){_OF_WHAT}(?:{_IS}|:) {_VALUE}", values.is_random),
    Rule(
        ("password",),
        r"(?<!\S)[`\"']?([^\s`\"']{4,100}+)[`\"']? (?i:as|is) (?i:the|my|our|your|its) (?:\w{1,20} ){0,2}password"
        r"(?=[.,;!)]|\s*$| (?:for|of|to|on|and)\b)",
        values.is_unusual,
    ),
    Rule(
        ("cred", "login", "log in", "sign in"),
        rf"(?i:(?:creds|credentials|login){_OF_WHAT}(?: are| is|:)|(?:log ?|sign )in (?:as|with))"
        rf" `?[\w.@+-]{{1,100}}+`?(?::| / )(?!\d{{1,5}}\b){_VALUE}",
        values.is_unusual,
    ),
    Rule(("pin",), rf"\bPIN(?: code)?{_OF_WHAT}(?:{_IS}|:) (\d{{4,12}})\b"),
)
