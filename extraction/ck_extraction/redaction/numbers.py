"""Secrets that are numbers or short codes: known by their check digits, or by the name before them."""

import re
from collections.abc import Iterator

from ck_extraction.redaction.patterns import IS, NAME_END, OF_WHAT, Rule, compiled

MIN_IBAN_CHARACTERS = 15
DOCUMENTED_CARD = "4242424242424242"  # payment services' test card, which projects rightly write down

_START = r"(?<![A-Za-z0-9_/#=-])(?<!\d[.,])"
_END = r"(?![A-Za-z0-9_%]|[.,:/-]\d)"
_NO_COUNT = r"(?! (?i:digit|char|bit|byte|time|row|user|request|attempt|code|ms|sec|min)s?\b)"
_CARD = r"(?:\d{4}(?:[ .\u00a0-]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{13,19})"
_ISSUED = re.compile(r"4\d{12}|3[0468]\d{12}|3[47]\d{13}|(?:2[2-7]|35|[456]\d)\d{14}(?:\d{3})?")
_LINK = rf"{OF_WHAT}(?:{IS}| ?[:=])|['’]s| [-–—]| ist| est| es| é|[是为は：]"
_BEFORE_VALUE = rf"{NAME_END}(?:{_LINK})? {{0,2}}[(#`\"'“‘*]{{0,2}}"
DIGITS = rf"(\d{{3,4}}(?:[ -]\d{{3,4}}){{1,2}}|\d(?: \d){{3,7}}|\d{{4,12}}){_END}{_NO_COUNT}"
CODE_NAME = (
    r"(?<![A-Za-z])(?:(?:PIN|PUK)(?![A-Za-z])(?i:[ _-]?(?:code|number))?|(?i:\bpin[ _-]?(?:code|number)|passcode"
    r"|\b(?:my|the|our|with|enter|type|use|using|sim|card|door|admin|device|phone|yubikey) pin"
    r"|\bt?otp(?: code)?"
    r"|\b(?:2fa|mfa)(?: code| token)?"
    r"|(?:one[ -]time|two[ -]factor|verification|sms|auth(?:enticat(?:ion|or))?"
    r"|security|confirmation|login|access|unlock|door|alarm|gate|safe|pairing|\d-digit) code"
    r"|验证码|驗證碼|認証コード|인증번호|пин-?код))"
)
_CODE_WORDS = ("pin", "puk", " code", "passcode", "otp", "2fa", "mfa", "码", "碼", "コード", "번호", "код")
_ACCOUNT_WORDS = (
    *("acc", "a/c", "routing", "card", "passport", "licen", "insurance", "social", "sort code", "iban", "bsb", "ssn"),
    *("tax id", "konto", "compte", "cuenta", "号", "계좌"),
)
_ACCOUNT_NAME = (
    r"(?i:(?<!aws )\b(?:account|acct\.?|a/c|routing|card|passport|licen[cs]e|insurance|social security)"
    r" ?(?:number|num|no\b\.?|nr\b\.?|#)|\b(?:bank|checking|savings|current) account|\b(?:sort code|routing|iban|bsb"
    r"|ssn|tax id|kontonummer|numéro de compte|número de cuenta)|银行卡号|口座番号|계좌번호)"
)
_SPARE_CODE = r"(?:[A-Za-z0-9]{4,8}+(?:-[A-Za-z0-9]{4,8}+){1,7}|\d{4} \d{4}|(?=[A-Za-z]{0,20}\d)[A-Za-z0-9]{6,32}+)\b"


def _is_card(number: str) -> bool:
    digits = re.sub(r"\D", "", number)
    luhn = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return luhn % 10 == 0 and digits != DOCUMENTED_CARD and bool(_ISSUED.fullmatch(digits))


def _is_undocumented(number: str) -> bool:
    return re.sub(r"\D", "", number) != DOCUMENTED_CARD


class Ibans(Rule):
    """A short word after an IBAN looks like its last group, so the check digits say where it ends."""

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for match in compiled(self.pattern).finditer(text):
            groups = match[0].split(" ")
            while len(plain := "".join(groups)) >= MIN_IBAN_CHARACTERS and not re.fullmatch("[0-9a-f]+", plain):
                if int("".join(str(int(sign, 36)) for sign in plain[4:] + plain[:4])) % 97 == 1:
                    yield match.start(), match.start() + len(" ".join(groups))
                    break
                groups.pop()


RULES: tuple[Rule, ...] = (
    Rule(tuple("23456"), rf"(?=[2-6]){_START}{_CARD}(?![A-Za-z0-9_]|[.-]\d)", _is_card),
    Rule(
        ("card", "visa", "amex"),
        rf"(?i:\b(?:card|visa|mastercard|amex)){_BEFORE_VALUE}({_CARD}){_END}",
        _is_undocumented,
    ),
    Rule(("cvv", "cvc", "security code"), rf"(?i:\bcv[vc]2?|security code){_BEFORE_VALUE}(\d{{3,4}}){_END}"),
    Ibans(
        tuple("0123456789"),
        r"(?a)\b(?:[A-Z]{2}\d\d[A-Z0-9]{11,30}|[a-z]{2}\d\d[a-z]{0,4}\d{8,30}"
        r"|[A-Za-z]{2}\d\d(?: [A-Za-z0-9]{4}){2,7}(?: [A-Za-z0-9]{1,3})?)\b",
    ),
    Rule(
        _ACCOUNT_WORDS,
        rf"{_ACCOUNT_NAME}{_BEFORE_VALUE}((?:[A-Z]{{1,2}} ?)?\d(?:[ -]?\d){{5,33}}(?: ?[A-D]\b)?){_END}",
        _is_undocumented,
    ),
    # Twelve digits are a cloud account's id, which is no secret.
    Rule(("acc",), rf"(?i:\bacc(?:oun)?t)(?: is|:)? (\d{{8,11}}|\d{{13,17}}){_END}"),
    Rule(("-",), rf"(?=\d){_START}\d{{3}}-\d\d-\d{{4}}{_END}"),  # a social security number
    Rule(
        _CODE_WORDS,
        rf"(?:{CODE_NAME}|\b[Pp]in(?= is|:)){_BEFORE_VALUE}{DIGITS}",
    ),
    Rule(
        ("pin", "code", "otp"),
        rf"(?=\d){_START}{DIGITS}[`\"']? (?i:is|as|for) (?:(?i:the|my|our|your) (?:\w{{1,20}} ){{0,2}}?)?{CODE_NAME}",
    ),
    Rule(
        ("recovery", "backup", "scratch", "licen", "product key", "activation"),
        rf"(?i:(?:recovery|backup|scratch|activation) (?:code|key)s?|(?:licen[cs]e|product) key){_BEFORE_VALUE}"
        rf"\s{{0,4}}(?:[-*] |1\. )?({_SPARE_CODE}(?:(?:[,;\s`*-]|and|or|\d\d?\.){{1,8}}{_SPARE_CODE}){{0,20}})",
        lambda codes: (
            bool(re.search(r"\d|^[A-Z]{4}|^[a-z]{4,5}-[a-z]{4,5}(?:[-,]|$)", codes))
            and not re.match(r"[a-z]+-(?:[a-z]+ed|only|time|use|free|safe)\b", codes)
        ),
    ),
)
