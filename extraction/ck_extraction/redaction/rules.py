"""Secrets as programs hold them: in vendors' formats, addresses, settings and command lines."""

import re
from collections.abc import Iterator

from ck_extraction.redaction import values
from ck_extraction.redaction.patterns import (
    ANY_PASSWORD,
    ANY_TOKEN,
    ASSIGNED,
    BARE,
    PASSWORD_WORDS,
    QUOTED,
    SHORT_BARE,
    TOKEN_WORDS,
    VALUE,
    Rule,
    compiled,
)


class PrivateSpans(Rule):
    """`<private>` spans, which may nest. One left open runs to the end."""

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        depth = start = 0
        for tag in compiled(self.pattern).finditer(text):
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

PRIVATE = PrivateSpans(("<private",), r"(?i)<(/?)private(?: [^<>\n]{0,100})?>")

RULES: tuple[Rule, ...] = (
    PRIVATE,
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
        rf"(?i)authorization{ASSIGNED}[\"']?(?:basic|token|bot) ([\w.+/=-]{{8,}}+)",
        values.is_password,
    ),
    Rule(
        ("curl ",), r"curl [^\n]{0,300}?(?<= )(?:-u ?|--user[ =])[\"']?[^\s:]{0,100}+:([^\s\"'`]++)", values.is_literal
    ),
    Rule(
        ("mysql", "mariadb"),
        rf"(?:mysql|mariadb)\w{{0,5}} [^\n]{{0,200}}?(?<= )-p(?:{QUOTED}|{BARE})",
        values.is_literal,
    ),
    Rule(
        ("sshpass", "docker login", "redis-cli"),
        rf"(?:(?:sshpass|docker login)[^\n]{{0,100}}? -p|redis-cli[^\n]{{0,100}}? -a) (?:{QUOTED}|{BARE})",
        values.is_literal,
    ),
    Rule(
        ("identified by", "password '"),
        r"(?:(?i:identified by|with password)|PASSWORD) '([^'\n]{1,200}+)'",
        values.is_literal,
    ),
    Rule(
        ("mongo", "sqlcmd", "vault login", "pass:"),
        rf"(?:(?:mongo\w{{0,7}}|sqlcmd) [^\n]{{0,200}}?(?<= )-[pP] |vault login |-pass(?:in|out)? pass:){VALUE}",
        values.is_unusual,
    ),
    Rule(("@tcp(", "@unix("), r"(?<=\w):([^\s:\"'`]{1,200})@(?:tcp|unix)\(", values.is_literal),
    Rule(("jdbc:oracle",), r"jdbc:oracle:\w{1,8}:\w{1,100}/([^\s@]{1,200}+)@", values.is_literal),
    Rule(("auth",), rf"""(?i:auth)=?\(["'][^"'\n]{{1,100}}+["'], ?{QUOTED}\)""", values.is_quoted_password),
    Rule(
        ("cookie:",),
        r"(?i)cookie: ([\w.-]{1,100}+=[^\s;\"'`]++(?>(?:; [\w.-]{1,100}+=[^\s;\"'`]++)+))",
        values.has_token,
    ),
    Rule(("</pass", "</secret"), r"(?i)<(?:password|secret)>([^<\n]{1,200}+)</", values.is_literal),
    # Assignments, in code, settings and command lines.
    Rule(
        ("pass", "secret", "token", "key"),
        rf"(?:PASSWORD|SECRET|TOKEN|API_?KEY)=(?:{QUOTED}|{BARE})",
        values.is_setting,
    ),
    Rule(PASSWORD_WORDS, rf"{ANY_PASSWORD}{ASSIGNED}{QUOTED}", values.is_quoted_password),
    Rule(PASSWORD_WORDS, rf"{ANY_PASSWORD}=(?!=){BARE}", values.is_password),
    Rule(
        PASSWORD_WORDS,
        rf"(?m){ANY_PASSWORD}{ASSIGNED}(?!=){SHORT_BARE}(?=[,;.]?[ \t\r]{{0,40}}(?:$|#)|, )",
        values.is_password,
    ),
    Rule(TOKEN_WORDS, rf"{ANY_TOKEN}{ASSIGNED}(?:{QUOTED}|{BARE})", values.is_token),
    Rule(PASSWORD_WORDS, rf"{ANY_PASSWORD}{_BESIDE}{VALUE}", values.is_unusual),
    Rule(TOKEN_WORDS, rf"{ANY_TOKEN}{_BESIDE}{VALUE}", values.is_random),
)
