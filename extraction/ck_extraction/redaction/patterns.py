"""What the rules are made of.

Every pattern runs in linear time: it starts at a literal or at the edge of a word, and each repetition is bounded,
or possessive with nothing after it that can fail.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

JUDGED_CHARACTERS = 200  # of a value, so that judging one costs a bounded time

compiled = cache(re.compile)


@dataclass(frozen=True, slots=True)
class Rule:
    """The secret is the last group of `pattern` that matched, or else the whole match, if `accepts` agrees."""

    keywords: tuple[str, ...]  # in lower case; a text without any of them cannot match
    pattern: str
    accepts: Callable[[str], bool] = bool

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for match in compiled(self.pattern).finditer(text):
            if self.accepts(match[match.lastindex or 0][:JUDGED_CHARACTERS]):
                yield match.span(match.lastindex or 0)


FOREIGN_WORDS = (
    *("kennwort", "wachtwoord", "lösenord", "adgangskode", "salasana", "jelszó", "hasło", "haslo", "heslo", "lozinka"),
    *("contraseña", "contrasena", "senha", "palavra-passe", "parola", "parolă", "şifre", "sifre", "пароль", "парола"),
    *("κωδικός", "סיסמה", "كلمة المرور", "كلمة السر", "पासवर्ड", "รหัสผ่าน", "mật khẩu", "kata sandi"),
    *("密码", "密碼", "口令", "パスワード", "暗証番号", "비밀번호", "비번"),
)
PASSWORD_WORDS = (
    *("passw", "passp", "pass p", "pass-p", "passc", "passo", "pasw", "_pass", ".pass", "-pass", "requirepass"),
    *("de passe", "pw", "secret", "mdp", "clave", *FOREIGN_WORDS),
)
# Which of several it is, as in `DB_PASSWORD_STAGING`. Other endings name something else: `PASSWORD_FILE`.
_WHICH = r"(?:_?(?:\d|prod(?:uction)?|dev|test|staging|live|local|old|new))?"
_PASSWORD = (
    r"(?:pass(?:word|wd|[ -]?phrase|code|wort|ord|wrd|owrd|wrod)|pasword|\bmdp|\bclave"
    r"|(?<=[_.-])(?:pass|pwd)|(?<=;)pwd|\bpwd(?=:)|\bpw|requirepass|mot de passe"
    rf"|secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?|{'|'.join(FOREIGN_WORDS)}){_WHICH}"
)
TOKEN_WORDS = ("token", "key", "credential", "auth", "cookie", "_pat", "_salt")
_TOKEN_NAME = (
    r"(?:token|credentials?|auth|cookie|(?:api|access|account|admin|app|auth|client|deploy|encryption|licen[cs]e"
    r"|master|private|secret|service|signing|subscription)[ _-]?key(?:-data)?)"
)
# Looking at the first letter alone spares most places in a text the whole choice of words.
_FIRST_LETTERS = "".join(sorted({*"cmprs", *(word[0] for word in FOREIGN_WORDS)}))
ANY_PASSWORD = rf"(?i:(?=[{_FIRST_LETTERS}]){_PASSWORD})"
ANY_TOKEN = rf"(?:(?i:{_TOKEN_NAME})|(?<=[A-Z]_)(?:KEY|PAT|SALT))(?i:{_WHICH})"
NAME_END = r"""(?:\\?["'`]\]?|\*\*)?"""
ASSIGNED = rf"{NAME_END}(?:: ?\w{{1,12}} (?==))?[ \t]{{0,40}}(?:=>|:=|[:=：＝]|%3D)(?:\*\*(?= ))?[ \t]{{0,40}}"
QUOTED = (
    r"""(?:"((?>(?:[^"\\\n]++|\\.)+))"|'([^'\n]++)'|`([^`\n]++)`"""
    r"""|\\"([^"\\\n]++)\\"|[“„]([^”“\n]{1,500}+)[”“]|‘([^’\n]{1,500}+)’"""
    r"""|« ?([^»\n]{1,500}?) ?»|「([^」\n]{1,500}+)」)"""
)
# Up to white space, without the punctuation of the sentence or the code around it.
# Repeated groups are atomic, never possessive: before Python 3.11.5 a possessive group could match too much.
BARE = r"""((?>(?:[^\s"'`.,;:)}\]&，。]|[.,:)}\]]{1,3}+(?=[^\s"'`.,;，。])|[;&](?![\w ]{1,30}=|[\s&]|$))+))"""
SHORT_BARE = BARE.removesuffix("+))") + "{1,100}))"  # for where something must follow
# The words between the name and the value, as in `the password for the staging database is`.
OF_WHAT = r"(?: (?i:for|of|to|on|in|at|i|we|you)(?: [^\s,;]{1,60}+){1,5}?)?"
IS = (
    r" (?i:is|was|are|would be|(?:will|should) be|(?:is |was |has been )?(?:set|changed|reset|rotated) to)"
    r"(?: now| still| just| always| currently| simply)?:?"
)
# In prose, a value also ends at a dash, a curly quote, or a script that needs no space before its next word.
WORD = BARE.replace("，。", r"«»\u0590-\u1dff\u2010-\u2027\u3000-\uffef")
SPOKEN_VALUE = rf"(?:{QUOTED}|\*{{0,2}}\(?{WORD})"
VALUE = rf"(?:{QUOTED}|\*{{0,2}}{BARE})"
