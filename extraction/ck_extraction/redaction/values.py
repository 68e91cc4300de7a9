"""Whether the value beside a name such as `password` is a secret, or only code or prose about one."""

import re

MARK = "[REDACTED]"
MIN_TOKEN_CHARACTERS = 8
MIN_LETTERS_ONLY_TOKEN_CHARACTERS = 16
MIN_RANDOM_CHARACTERS = 20
MIN_CHOSEN_CHARACTERS = 6
MAX_CHOSEN_CHARACTERS = 40

# Stands for a secret that is kept elsewhere: a variable, a template, a path, an address, or a mask.
_REFERENCE = re.compile(
    r"""\$[A-Z_][A-Z0-9_]*$ | \$[a-z_]+$ | \$[{(] | \{ | <[^<>]*>?$ | %[\w(]+[%)]s?$ | %[sv]$ | \[.*\]$ | \\?\$env:
      | (?:~|\.\.?)/ | /[a-z][a-z_.-]*(?:/[\w.-]*)*$ | [a-z][a-z0-9+]*:// | arn: | [A-Z]:\\ | --?[a-z][a-z-]*$
      | (?i: .*(?:\*\*\*|xxxx|\.\.\.|…|redacted|placeholder) | your[-_ ] | x+$ | [\W_]*$ )""",
    re.VERBOSE,
)
# A call, an index, an attribute, a type with parameters, or the name of a variable.
_CODE = re.compile(
    r"""[&*!]?[A-Za-z_][A-Za-z_.:]*(?:64|32|256)?(?:[(\[<]|$(?<=[a-z]64|[a-z]32))
      | [&*!]?[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_][A-Za-z_]*\d?)+!?$
      | [A-Z][A-Z]*\d?(?:_[A-Z]+\d?)+$
      | (?i:[a-z_]*(?:password|passwd|token|api_?key|_key|_secret)[a-z_]*$)""",
    re.VERBOSE,
)
# Words and numbers that describe a secret: `bcrypt-hashed`, `12+`, `argon2id`, `64-character`, `24h`.
_DESCRIPTION = re.compile(
    r"""(?<![^-/]) (?: [a-z]++ | \d{1,4}(?:\+|[a-z]{1,2})? | 1password | auth0
          | (?:argon|base|sha|md|utf|aes|pbkdf|oauth|[rhe]s|ed|v|u?int)\d+[a-z]{0,2} ) (?:[-/]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
_LAST_ALPHABETIC = "\u052f"  # of Latin, Greek and Cyrillic; in a script without spaces, a value is a whole clause
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
# A file, a relative path, or a package at a version.
_FILE = re.compile(
    r"""[\w./-]+\.(?:json|ya?ml|toml|txt|env|pem|key|md|py|go|tsx?|js|rs)(?::\d+)?$
      | (?:[a-z\d_.-]{1,20}/){2,}[a-z\d_.-]{0,20}$ | @?[a-z/-]+@\^?\d+\.\d+\.\d+$""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_RANDOM_RUN = re.compile(r"(?:[A-Za-z]+\d+){3}")
# Names of the trade that hold a number.
_TECHNICAL = re.compile(
    r"""(?:argon|base|sha|sha-|md|utf|aes|pbkdf|oauth|auth|[rhe]s|ed|int|float|ipv|http|tls|ssl|rsa|fido|pkcs|rfc|iso
          |win|windows|python|node|java|postgres|pg|mysql|sqlite|ubuntu|route|arm|amd|log|neo|gpt|saml|boto|psycopg|web
          |ecma|cp|ec|fp|bf)-?\d+ | (?<![a-z])x\d+ | [eb]2[ebc] | i18n | l10n | a11y | k[38]s | p2p | [12]fa | 1password
      | (?-i:[SVDR]\d(?=[A-Z]|\b)|(?<![A-Za-z])v\d+|\bs3\b)""",
    re.VERBOSE | re.IGNORECASE,
)
_WORDS_AND_NUMBER = re.compile(r"(?:[A-Za-z]{3,}-)+\d{2,}")
_CHOSEN = re.compile(
    r"""[^\W\d_]{3}[-_.!@#$%&*]?\d{2} | [^\W\d_]{5}\d[!?#$*]*$ | [^\W\d_]\d+[^\W\d_] | ^\d{2,}[A-Z][a-z]{3}
      | [^\W_][!@#$%^&*]+[^\W_] | [^\W\d_]\d+[!#$%&*]""",
    re.VERBOSE,
)
_NOT_CHOSEN = re.compile(
    r"""[/\\=:(<>\[|,] | @[\w-]+\.\w | \d\.\d | \.[A-Za-z]{2} | ^[#@.-]  # code, an address, a version or a file
      | ^[A-Z]+[-#]?\d+$ | ^[a-z-]+\#\d+$ | ^[0-9a-f-]{6,}$ | \d{4}-\d\d  # a ticket, a commit or a date
      | ^[A-Z\d]+(?:_[A-Z\d]+)+$ | ^\d+x\d+$ | ^(?:[a-z]+-)+\d+$ | ^(?:[a-z\d]+-){3}  # a constant, a size or a branch
    """,
    re.VERBOSE,
)
_NOT_GENERATED = re.compile(r"/.*/|[:(]|^(?:req|msg|toolu|call|ses|user|org)_")  # a path, or the id of something
# What follows `password:` in a type, a schema or a remark.
_NO_VALUE = frozenset(
    """a an and any at await bool boolean bytes char const done empty false from function hashed if in int
    invalid is missing must new nil no none not null number of ok optional or required same secretstr see self
    set should str string text the this to todo true undefined unknown unset use used varchar with yes""".split()  # noqa: SIM905
)
_DESCRIBING = _NO_VALUE | frozenset(
    """above absent bad below blank broken case clear common correct default different elsewhere enough fine forgotten
    given gone good here hidden identical important insecure kept known lengthy local long lost mandatory necessary
    okay only plain plaintext present private public random read ready right safe secret secure sent shared short shown
    simple specific stale static stolen strong temporary there time
    user username email unique unknown unsafe valid weak what written
    wrong""".split()  # noqa: SIM905
)
_DESCRIBING_ENDINGS = ("ed", "ing", "ble", "ly", "ive", "less", "rrect", "ant", "ous")


def is_literal(value: str) -> bool:
    """For a place that can only hold a secret, such as the password in a URL."""
    return MARK not in value and not _REFERENCE.match(value) and value.lower() not in ("pass", "password", "token")


def is_setting(value: str) -> bool:
    """For an environment variable, whose value is never code, though a constant's may be."""
    return is_quoted_password(value) and len(value) >= MIN_TOKEN_CHARACTERS and not re.search(r"[(\[ ]|\.env\.", value)


def is_key(value: str) -> bool:
    """Tells a key from a name that starts like one, such as `sk-learn-compatible-estimators`."""
    return not re.fullmatch(r"(?:[a-z]{1,15}[_.-]){2,}[a-z]{1,15}", value)


def is_base64(value: str) -> bool:
    """Tells forty random characters from a commit hash or a path."""
    return sum(map(str.isupper, value)) >= len(value) // 8 and not value.isupper()


def is_password(value: str) -> bool:
    """For an unquoted assignment, where any word may be a password, but code is not."""
    plain = value.lower() in _NO_VALUE or (value.isdigit() and len(value) < 4)
    return is_literal(value) and not plain and not _CODE.match(value) and not _FILE.match(value)


def is_quoted_password(value: str) -> bool:
    return is_literal(value) and value.lower() not in _NO_VALUE and not (value.isupper() and _CODE.match(value))


def is_unusual(value: str) -> bool:
    """For prose, where a password must differ from the words that could describe one."""
    if len(value) < 4 or any(c > _LAST_ALPHABETIC and c.isalpha() for c in value) or not is_password(value):
        return False
    if value.isdigit() or (any(map(str.isdigit, value)) and _DESCRIPTION.sub("", value)):
        return True
    if _WORDS_AND_NUMBER.fullmatch(value) and not _TECHNICAL.search(value) and not re.fullmatch(r"[A-Z]+-\d+", value):
        return True
    return bool(re.search(r"[A-Za-z][!@#$%^&*+=]+[A-Za-z]", value)) or (value.isascii() and _is_random_letters(value))


def is_chosen_word(value: str) -> bool:
    """For `the password is sunflower.`, where the word is the password unless it is one that describes passwords."""
    last = value.lower().rstrip("-").rpartition("-")[2]
    return is_password(value) and last not in _DESCRIBING and not last.endswith(_DESCRIBING_ENDINGS)


def is_chosen_phrase(words: str) -> bool:
    """For several plain words after `the passphrase is`, unless they begin as a description does."""
    first = words.lower().split()[0]
    return first not in _NO_VALUE and not re.search(r"...(?:ed|ing|ly|ible|able)$", first) and not _describes(words)


def _describes(words: str) -> bool:
    found = words.lower().split()
    return 2 * sum(word in _DESCRIBING or word.endswith(_DESCRIBING_ENDINGS) for word in found) > len(found)


def looks_chosen(word: str) -> bool:
    """For a word that only stands near a hint: made as people make passwords, and as programs do not make names."""
    if not MIN_CHOSEN_CHARACTERS <= len(word) <= MAX_CHOSEN_CHARACTERS or _NOT_CHOSEN.search(word):
        return False
    return is_unusual(word) and bool(_CHOSEN.search(_TECHNICAL.sub(" ", word)))


def looks_composed(word: str) -> bool:
    """For a word with no hint near it: made to satisfy a password policy, of both cases, a digit and a sign."""
    sorts = ("[a-z]", "[A-Z]", r"\d", r"[!@#$&*]|%(?![0-9A-F]{2})")
    return len(word) >= MIN_TOKEN_CHARACTERS and all(re.search(sort, word) for sort in sorts) and looks_chosen(word)


def is_token(value: str) -> bool:
    """For names such as `token` and `key`, which programs also give to harmless things."""
    if len(value) < MIN_TOKEN_CHARACTERS or value.isdigit() or " " in value or "](" in value:
        return False
    return is_unusual(value)


def is_random(value: str) -> bool:
    """For a weak hint, such as the bare word `key`, beside which a commit hash or a UUID is no secret."""
    plain = len(value) < MIN_RANDOM_CHARACTERS or _IDENTIFIER.search(value) or not re.fullmatch(r"[\w+/=.-]+", value)
    return not plain and is_token(value) and bool(_RANDOM_RUN.search(value))


def looks_generated(word: str) -> bool:
    """For a word that only stands near `key` or `token`: it has a long stretch in which no name can be read."""
    runs = (run for run in re.findall(r"[A-Za-z0-9]{16,}", word) if _RANDOM_RUN.search(run) or _has_no_words(run))
    return any(runs) and is_token(word) and not _IDENTIFIER.search(word) and not _NOT_GENERATED.search(word)


def has_token(cookies: str) -> bool:
    return any(is_token(cookie.partition("=")[2]) for cookie in cookies.split("; "))


def _has_no_words(run: str) -> bool:
    return 2 * len("".join(re.findall("[A-Z]?[a-z]{3,}|[A-Z]{5,}", run))) < len(run)


def _is_random_letters(value: str) -> bool:
    if len(value) < MIN_LETTERS_ONLY_TOKEN_CHARACTERS:
        return False
    words = _WORD.findall(value)
    return len(words) == 1 == value.isalpha() or len(value) > 1.25 * sum(map(len, words)) + value.count("-")
